#include "base/tasks.h"

#include <stdatomic.h>

#include "base/memory.h"

/* The tasks that are left: the first in the low half, and the end in the high one. */
typedef struct {
    _Alignas(64) _Atomic uint64_t bounds;
} range;

struct ambi_tasks {
    range *ranges; /* or NULL, if there is one part */
    int own, parts, emptied;
    int64_t next, count; /* for that case */
};

typedef struct {
    void (*work)(void *context, ambi_tasks *tasks);
    void *context;
    range ranges[AMBI_MAX_THREADS];
} region;

static bool take(range *from, bool last, int64_t *task) {
    uint64_t bounds = atomic_load_explicit(&from->bounds, memory_order_relaxed);
    while ((uint32_t)bounds < bounds >> 32) {
        *task = (int64_t)(last ? (bounds >> 32) - 1 : (uint32_t)bounds);
        if (atomic_compare_exchange_weak_explicit(&from->bounds, &bounds,
                                                  last ? bounds - (UINT64_C(1) << 32) : bounds + 1,
                                                  memory_order_relaxed, memory_order_relaxed))
            return true;
    }
    return false;
}

bool ambi_next_task(ambi_tasks *tasks, int64_t *task) {
    if (!tasks->ranges)
        return (*task = tasks->next++) < tasks->count;
    for (; tasks->emptied < tasks->parts; tasks->emptied++)
        if (take(&tasks->ranges[(tasks->own + tasks->emptied) % tasks->parts], tasks->emptied,
                 task))
            return true;
    return false;
}

static void run_part(void *context, int part, int parts) {
    region *r = context;
    uint64_t bounds = atomic_load_explicit(&r->ranges[part].bounds, memory_order_relaxed);
    if ((uint32_t)bounds < bounds >> 32)
        r->work(r->context, &(ambi_tasks){r->ranges, part, parts});
}

static void share(int parts, int64_t count, void (*work)(void *, ambi_tasks *), void *context) {
    region r;
    r.work = work;
    r.context = context;
    for (int part = 0; part < parts; part++)
        atomic_init(&r.ranges[part].bounds, (uint64_t)ambi_part_start(count, part + 1, parts)
                                                    << 32 |
                                                (uint64_t)ambi_part_start(count, part, parts));
    ambi_parallel(parts, run_part, &r);
}

void ambi_parallel_tasks(int parts, int64_t count, void (*work)(void *context, ambi_tasks *tasks),
                         void *context) {
    if (parts > 1 && count > 1 && count <= UINT32_MAX)
        share((int)ambi_min64(parts, count), count, work, context);
    else if (count > 0)
        work(context, &(ambi_tasks){.count = count});
}
