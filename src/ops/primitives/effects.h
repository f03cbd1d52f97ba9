/* `print` and `raise`, as a language binding makes them.
 *
 * A node is data: a text, a status and its tensors. While the program stays in the process that
 * traced it, a handler may do the job instead, in its language's own way. */
#pragma once

#include <ambi/control.h>

typedef struct {
    /* Gets copies of the tensors. It may be called from a blocking section (base/blocking.h). */
    void (*run)(void *context, ambi_tensor *const *tensors, int count);
    void (*release)(void *context);
    void *context;
} ambi_effect_handler;

/* Prints if `status` is AMBI_OK, and otherwise raises. It takes over `handler`, which may be NULL.
 */
void ambi_apply_effect(ambi_status status, const char *text, const ambi_effect_handler *handler,
                       ambi_tensor *const *tensors, int count);

/* How an operator checks its data: fails with "name: text" if any of `faults` is true, now or when
 * the program runs. In `text`, {0} stands for the elements of `shown`, which may be NULL. Unlike
 * ambi_assert it needs no branch, and a capture can tell it from the user's own `raise`. */
void ambi_refuse_if(ambi_tensor *faults, ambi_status status, const char *name, const char *text,
                    ambi_tensor *shown);
