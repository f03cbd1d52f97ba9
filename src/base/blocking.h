/* Hooks around work long enough that a language binding should let its other threads run, and
 * should be able to stop it. Between beginning and ending, no tensor is touched but those that the
 * work alone knows of: another thread may give any other new data, and free the old. */
#pragma once

#include <ambi/base.h>

/* `enter` returns what `leave` is given. `poll` may be called between the two or not, and stops the
 * work by recording an error. */
void ambi_set_blocking_hooks(void *(*enter)(void), void (*leave)(void *state), void (*poll)(void));

/* `elements` is how many the work reads and writes. */
static inline bool ambi_is_long_work(int64_t elements) {
    return elements >= 1 << 16;
}

/* Returns NULL if no other thread gets to run, as for work that is not long. */
void *ambi_blocking_begin(int64_t elements);
void ambi_blocking_end(void *state);

/* For each turn of a loop that may never end. Now and then it calls the hook. */
void ambi_poll(void);

/* A cheap clock that never goes back, and moves in steps of a few. */
int64_t ambi_milliseconds(void);
