#include "base/locks.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/blocking.h"
#include "base/error.h"

/* Yielding alone would never let a holder of lower priority run. */
static void back_off(int64_t tries) {
    enum { YIELDS = 64, SHORT_SLEEPS = 256 };
    if (tries < YIELDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, tries < SHORT_SLEEPS ? 50000 : 2000000}, NULL);
}

/* Locks. A mutex would cost a second atomic write, several times in each recorded operation. */

enum { STRIPE_BITS = 5, STRIPES = 1 << STRIPE_BITS, LOCKS = AMBI_LOCK_KINDS * STRIPES };

static struct { _Alignas(64) _Atomic bool taken; } locks[LOCKS];

static size_t lock_for(ambi_lock_kind kind, const void *owner) {
    return (size_t)kind * STRIPES + ((uintptr_t)owner * 0x9e3779b97f4a7c15 >> (64 - STRIPE_BITS));
}

static void acquire(size_t lock) {
    for (int64_t tries = 0;
         atomic_exchange_explicit(&locks[lock].taken, true, memory_order_acquire); tries++)
        back_off(tries);
    ambi_context.locks++;
}

static void release(size_t lock) {
    ambi_context.locks--;
    atomic_store_explicit(&locks[lock].taken, false, memory_order_release);
}

void ambi_lock(ambi_lock_kind kind, const void *owner) {
    acquire(lock_for(kind, owner));
}

void ambi_unlock(ambi_lock_kind kind, const void *owner) {
    release(lock_for(kind, owner));
}

/* Turns. One that is taken holds this number, which is greater in a child than in its parent. */

static uint32_t generation = 1;

bool ambi_try_turn(ambi_turn *turn) {
    return atomic_exchange(turn, generation) != generation;
}

bool ambi_take_turn(ambi_turn *turn) {
    if (ambi_try_turn(turn))
        return true;
    bool taken = false;
    void *blocked = ambi_blocking_begin(INT64_MAX);
    for (int64_t tries = 0; !taken && ambi_ok(); tries++) {
        back_off(tries);
        ambi_poll();
        taken = ambi_ok() && ambi_try_turn(turn);
    }
    ambi_blocking_end(blocked);
    return taken;
}

void ambi_end_turn(ambi_turn *turn) {
    atomic_store_explicit(turn, 0, memory_order_release);
}

/* Forking */

static void acquire_all(void) {
    for (size_t lock = 0; lock < LOCKS; lock++)
        acquire(lock);
}

static void release_all(void) {
    for (size_t lock = 0; lock < LOCKS; lock++)
        release(lock);
}

static void begin_child(void) {
    generation++;
    release_all();
}

__attribute__((constructor)) static void prepare_for_fork(void) {
    pthread_atfork(acquire_all, release_all, begin_child);
}
