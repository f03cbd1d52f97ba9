/* Stopping a run from another thread, from a signal handler, or after some time.
 *
 * A thread that watches a cancellation fails with AMBI_CANCELLED_ERROR once that is cancelled:
 * before a program's next kernel, a loop's next turn or a backward pass's next operation, and while
 * the C compiler runs, which is ended. A kernel that has begun runs to its end. A cancelled call
 * has written none of the program's variables, and the program can be called again.
 *
 *     ambi_scope request = ambi_scope_open();
 *     ambi_cancellation *stop = ambi_cancellation_new();
 *     ambi_cancel_after(stop, 0.5);
 *     ambi_watch_cancellation(stop);
 *     ambi_program_call(program, &x, 1, &y, 1);
 *     ...
 *     ambi_scope_close(request);
 */
#ifndef AMBI_CANCEL_H
#define AMBI_CANCEL_H

#include <ambi/base.h>

AMBI_BEGIN_API

typedef struct ambi_cancellation ambi_cancellation; /* an object; see base.h */

/* One that is not cancelled yet, or NULL after an error. */
ambi_cancellation *ambi_cancellation_new(void);

/* The calling thread watches it until its innermost scope closes. A thread may watch several, and
 * several threads one. */
void ambi_watch_cancellation(ambi_cancellation *cancellation);

/* Cancels it for good. Any thread or signal handler may call this, even with an error pending. */
void ambi_cancel(ambi_cancellation *cancellation);

/* Cancels it when `seconds` have passed, unless something else does so sooner. */
void ambi_cancel_after(ambi_cancellation *cancellation, double seconds);

AMBI_END_API
#endif
