/* Hooks around work long enough that a language binding should let its other threads run. Between
 * the two calls, no tensor is touched. */
#pragma once

#include <ambi/base.h>

/* `enter` returns what `leave` is given. */
void ambi_set_blocking_hooks(void *(*enter)(void), void (*leave)(void *state));

/* `elements` is how many the work reads and writes. Returns NULL if that is too few to matter. */
void *ambi_blocking_begin(int64_t elements);
void ambi_blocking_end(void *state);
