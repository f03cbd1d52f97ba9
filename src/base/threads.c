#include "base/threads.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"

/* How long an idle worker stays awake: longer than the gaps between a model's kernels, and short
 * enough not to be noticed once the work has stopped. */
#define SPIN_NANOSECONDS 500000

/* Part i is offered to thread i first, so that successive kernels find their data in its cache. A
 * thread that has finished takes any part still on offer, so a sleeping or descheduled worker
 * delays nothing. The region's fields are read only by a thread that has claimed a part. */
static struct {
    _Alignas(64) _Atomic uint32_t epoch; /* counts regions; the word that workers sleep on */
    _Atomic int parts;
    void (*body)(void *, int, int);
    void *context;
    _Alignas(64) _Atomic int unfinished;
    _Alignas(64) _Atomic int sleepers;
    _Atomic int thread_count;
    _Atomic bool count_was_set, busy;
    int workers;
    _Atomic ambi_status status;
    char message[AMBI_MESSAGE_SIZE];
    struct {
        _Alignas(64) _Atomic bool offered;
    } part[AMBI_MAX_THREADS];
} pool;

/* Pauses, and now and then lets another thread have the core. Returns true when it did that. */
static bool relax(int turn) {
    if (turn % 128 == 0) {
        sched_yield();
        return true;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
    return false;
}

static void hand_over_error(void) {
    const char *message;
    ambi_status status = ambi_take_error(&message), none = AMBI_OK;
    if (atomic_compare_exchange_strong(&pool.status, &none, status))
        snprintf(pool.message, sizeof pool.message, "%s", message);
}

static void run_offered_parts(int first) {
    int parts = pool.parts;
    for (int i = 0; i < parts; i++) {
        int part = (first + i) % parts;
        if (!pool.part[part].offered || !atomic_exchange(&pool.part[part].offered, false))
            continue;
        pool.body(pool.context, part, pool.parts);
        if (!ambi_ok())
            hand_over_error();
        pool.unfinished--;
    }
}

static void await_region(int index, uint32_t seen) {
    int64_t deadline = index < pool.thread_count ? ambi_now() + SPIN_NANOSECONDS : 0;
    for (int turn = 1; pool.epoch == seen; turn++) {
        if (relax(turn) && ambi_now() > deadline) {
            pool.sleepers++;
            syscall(SYS_futex, &pool.epoch, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
            pool.sleepers--;
        }
    }
}

static void *work(void *own_part) {
    int index = (int)(((char *)own_part - (char *)pool.part) / (ptrdiff_t)sizeof pool.part[0]);
    ambi_context.in_parallel = true;
    for (;;) {
        uint32_t epoch = pool.epoch;
        if (index < pool.thread_count)
            run_offered_parts(index);
        await_region(index, epoch);
    }
    return NULL;
}

/* If a thread cannot be started, the others take its parts. Workers receive no signals. */
static void start_workers(int count) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    while (pool.workers < count &&
           pthread_create(&thread, NULL, work, &pool.part[pool.workers + 1]) == 0) {
        pthread_detach(thread);
        pool.workers++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void work_as_guest(int thread) {
    bool nested = ambi_context.in_parallel;
    ambi_context.in_parallel = true;
    run_offered_parts(thread);
    ambi_context.in_parallel = nested;
}

static void wake_workers(int parts) {
    int helpers = (int)ambi_min64(parts, pool.thread_count) - 1;
    if (pool.workers < helpers)
        start_workers(helpers);
    pool.epoch++;
    if (pool.sleepers)
        syscall(SYS_futex, &pool.epoch, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void run_region(int parts, void (*body)(void *, int, int), void *context) {
    pool.body = body;
    pool.context = context;
    atomic_store_explicit(&pool.parts, parts, memory_order_relaxed);
    atomic_store_explicit(&pool.unfinished, parts, memory_order_relaxed);
    for (int part = 0; part < parts; part++)
        atomic_store_explicit(&pool.part[part].offered, true, memory_order_release);
    if (ambi_context.team)
        ambi_context.team(pool.thread_count, work_as_guest);
    else
        wake_workers(parts);
    run_offered_parts(0);
    for (int turn = 1; pool.unfinished; turn++)
        relax(turn);
    if (pool.status != AMBI_OK)
        ambi_fail(atomic_exchange(&pool.status, AMBI_OK), "%s", pool.message);
}

void ambi_parallel(int parts, void (*body)(void *context, int part, int parts), void *context) {
    bool nested = ambi_context.in_parallel;
    ambi_context.in_parallel = nested || parts > 1;
    if (parts > 1 && !nested && ambi_ok() && !atomic_exchange(&pool.busy, true)) {
        run_region(parts, body, context);
        atomic_store_explicit(&pool.busy, false, memory_order_release);
    } else {
        for (int part = 0; part < parts && ambi_ok(); part++)
            body(context, part, parts);
    }
    ambi_context.in_parallel = nested;
}

int ambi_parts(int64_t work, int64_t grain) {
    if (work / 2 < grain || ambi_context.in_parallel)
        return 1;
    return (int)ambi_max64(1, ambi_min64(work / ambi_max64(grain, 1), pool.thread_count));
}

typedef struct {
    int64_t count;
    void (*body)(void *, int64_t, int64_t);
    void *context;
} range_loop;

static void run_range(void *context, int part, int parts) {
    const range_loop *loop = context;
    loop->body(loop->context, ambi_part_start(loop->count, part, parts),
               ambi_part_start(loop->count, part + 1, parts));
}

void ambi_parallel_for(int64_t count, int64_t grain,
                       void (*body)(void *context, int64_t begin, int64_t end), void *context) {
    if (count > 0)
        ambi_parallel(ambi_parts(count, grain), run_range, &(range_loop){count, body, context});
}

void ambi_set_num_threads(int count) {
    if (count < 1 || count > AMBI_MAX_THREADS)
        ambi_fail(AMBI_VALUE_ERROR, "set_num_threads: %d is not between 1 and %d", count,
                  AMBI_MAX_THREADS);
    if (!ambi_ok())
        return;
    pool.thread_count = count;
    pool.count_was_set = true;
}

void ambi_share_cores(int processes) {
    if (!pool.count_was_set && processes > 0)
        pool.thread_count =
            (int)ambi_min64(ambi_max64(ambi_cpu.cores / processes, 1), AMBI_MAX_THREADS);
}

int ambi_get_num_threads(void) {
    return pool.thread_count;
}

/* A forked child has only the thread that forked. */
static void forget_workers(void) {
    pool.workers = 0;
    pool.sleepers = 0;
    pool.busy = false;
    pool.status = AMBI_OK;
    for (int part = 0; part < pool.parts; part++)
        pool.part[part].offered = false;
}

__attribute__((constructor(102))) static void start_pool(void) {
    const char *setting = getenv("AMBI_NUM_THREADS");
    int64_t count = setting ? strtoll(setting, NULL, 10) : 0;
    pool.thread_count = (int)ambi_min64(count > 0 ? count : ambi_cpu.cores, AMBI_MAX_THREADS);
    pool.count_was_set = count > 0;
    pthread_atfork(NULL, NULL, forget_workers);
}
