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
