/* Hooks around work long enough that a language binding should let its other threads run, and
 * should be able to stop it. Between beginning and ending, no tensor is touched. */
#pragma once

#include <ambi/base.h>

/* `enter` returns what `leave` is given. `poll` may be called between the two or not, and stops the
 * work by recording an error. */
void ambi_set_blocking_hooks(void *(*enter)(void), void (*leave)(void *state), void (*poll)(void));

/* `elements` is how many the work reads and writes. Returns NULL if that is too few to matter. */
void *ambi_blocking_begin(int64_t elements);
void ambi_blocking_end(void *state);

/* For each turn of a loop that may never end. Now and then it calls the hook. */
void ambi_poll(void);
