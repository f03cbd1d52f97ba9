/* Clocks that never go back, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t ambi_read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int64_t ambi_now(void) {
    return ambi_read_clock(CLOCK_MONOTONIC);
}

/* Cheaper, and up to a few milliseconds behind. */
static inline int64_t ambi_roughly_now(void) {
    return ambi_read_clock(CLOCK_MONOTONIC_COARSE);
}
