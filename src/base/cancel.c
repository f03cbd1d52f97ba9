#include "base/cancel.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/object.h"

/* Deadlines are in nanoseconds of the monotonic clock. */
#define NEVER INT64_MAX
#define AT_ONCE 0

struct ambi_cancellation {
    ambi_object object;
    _Atomic int64_t deadline;
};

/* Only a scope holds one, so it is destroyed on the thread that made it. */
typedef struct watch {
    ambi_object object;
    ambi_cancellation *cancellation;
    struct watch *outer;
} watch;

static _Thread_local watch *innermost __attribute__((tls_model("initial-exec")));

static void holds_nothing(void *self) {
    (void)self;
}

ambi_cancellation *ambi_cancellation_new(void) {
    ambi_cancellation *cancellation =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *cancellation, holds_nothing)) : NULL;
    if (cancellation)
        cancellation->deadline = NEVER;
    return cancellation;
}

static void stop_watching(void *self) {
    watch **link = &innermost;
    while (*link != self)
        link = &(*link)->outer;
    ambi_release((*link)->cancellation);
    *link = (*link)->outer;
}

void ambi_watch_cancellation(ambi_cancellation *cancellation) {
    if (!cancellation)
        ambi_fail(AMBI_VALUE_ERROR, "watch_cancellation: the cancellation is NULL");
    watch *new = ambi_ok() ? ambi_object_new(sizeof *new, stop_watching) : NULL;
    if (!new)
        return;
    new->cancellation = ambi_retain(cancellation);
    new->outer = innermost;
    innermost = new;
    ambi_scope_adopt(new);
}

void ambi_cancel(ambi_cancellation *cancellation) {
    if (cancellation)
        cancellation->deadline = AT_ONCE;
}

void ambi_cancel_after(ambi_cancellation *cancellation, double seconds) {
    if (!cancellation)
        ambi_fail(AMBI_VALUE_ERROR, "cancel_after: the cancellation is NULL");
    else if (seconds != seconds)
        ambi_fail(AMBI_VALUE_ERROR, "cancel_after: the time is NaN");
    if (!cancellation || !ambi_ok() || seconds > 1e9)
        return;
    /* A time that is up already must not wait for the coarse clock to catch up. */
    int64_t wanted = seconds > 0 ? ambi_now() + (int64_t)(seconds * 1e9) : AT_ONCE + 1;
    int64_t old = cancellation->deadline;
    while (wanted < old && !atomic_compare_exchange_weak(&cancellation->deadline, &old, wanted))
        continue;
}

bool ambi_is_cancellable(void) {
    return innermost != NULL;
}

void ambi_check_cancellation(void) {
    for (const watch *each = innermost; each; each = each->outer) {
        int64_t deadline = each->cancellation->deadline;
        if (deadline == AT_ONCE)
            ambi_fail(AMBI_CANCELLED_ERROR, "the run was cancelled");
        else if (deadline != NEVER && ambi_roughly_now() >= deadline)
            ambi_fail(AMBI_CANCELLED_ERROR, "the run was cancelled, as its time was up");
    }
}
