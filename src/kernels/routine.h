/* A kernel call with all its decisions made, to be repeated on other data of the same layout.
 *
 * Small kernels spend longer choosing how to run than running, so a loop prepares them once. A
 * routine serves one caller at a time. */
#pragma once

#include "base/memory.h"

typedef struct ambi_routine {
    /* `data` has the inputs' first elements, then the outputs'. */
    void (*run)(struct ambi_routine *self, char *const *data);
    struct ambi_routine *parts[2]; /* owned, or NULL */
    int64_t bytes;
    bool holds_inputs; /* it has a copy of an input that was said to be fixed */
} ambi_routine;

/* Aligned memory of `bytes` that starts with a routine. NULL after an error. */
static inline void *ambi_routine_new(int64_t bytes, void (*run)(ambi_routine *, char *const *)) {
    ambi_routine *routine = ambi_buffer_new(bytes);
    if (routine)
        *routine = (ambi_routine){run, .bytes = bytes};
    return routine;
}

static inline void ambi_routine_free(ambi_routine *routine) {
    if (routine) {
        ambi_routine_free(routine->parts[0]);
        ambi_routine_free(routine->parts[1]);
        ambi_buffer_free(routine, routine->bytes);
    }
}
