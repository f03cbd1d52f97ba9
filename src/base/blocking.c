#include "base/blocking.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"

/* The hook may have to wait several for an interpreter's lock. */
enum { POLL_MILLISECONDS = 50 };

static void *(*enter_hook)(void);
static void (*leave_hook)(void *);
static void (*poll_hook)(void);

void ambi_set_blocking_hooks(void *(*enter)(void), void (*leave)(void *state), void (*poll)(void)) {
    enter_hook = enter;
    leave_hook = leave;
    poll_hook = poll;
}

void *ambi_blocking_begin(int64_t elements) {
    return ambi_is_long_work(elements) && enter_hook && !ambi_context.locks ? enter_hook() : NULL;
}

void ambi_blocking_end(void *state) {
    if (state)
        leave_hook(state);
}

int64_t ambi_milliseconds(void) {
    return ambi_roughly_now() / 1000000;
}

void ambi_poll(void) {
    static _Thread_local int64_t due __attribute__((tls_model("initial-exec")));
    ambi_check_cancellation();
    if (!poll_hook)
        return;
    int64_t now = ambi_milliseconds();
    if (now >= due && ambi_ok()) {
        due = now + POLL_MILLISECONDS;
        poll_hook();
    }
}
