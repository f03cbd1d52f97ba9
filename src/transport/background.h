/* A thread that makes collectives while the caller goes on computing. It takes them in order, and
 * a collective of any other thread waits until it has none left. */
#pragma once

#include <ambi/base.h>

/* Has `work` run on a copy of `context`. `key` names it until it is awaited. Where MPI allows no
 * other thread, it runs at once. */
void ambi_background_start(const void *key, void (*work)(const void *context), const void *context,
                           size_t size);

/* Waits for that work, and takes over its error. */
void ambi_background_await(const void *key);

/* Waits until nothing is left to do. What has failed is kept for whoever awaits it. */
void ambi_background_drain(void);

/* Waits for all that this thread has started and not awaited, as after an error, and forgets it. */
void ambi_background_abandon(void);

bool ambi_is_in_background(void);
