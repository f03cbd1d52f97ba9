#include "base/blocking.h"

enum { LONG_WORK = 1 << 16 };

static void *(*enter_hook)(void);
static void (*leave_hook)(void *);

void ambi_set_blocking_hooks(void *(*enter)(void), void (*leave)(void *state)) {
    enter_hook = enter;
    leave_hook = leave;
}

void *ambi_blocking_begin(int64_t elements) {
    return elements >= LONG_WORK && enter_hook ? enter_hook() : NULL;
}

void ambi_blocking_end(void *state) {
    if (state)
        leave_hook(state);
}
