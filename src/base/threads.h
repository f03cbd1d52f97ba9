/* The thread pool.
 *
 * A region is cut into parts. Which thread runs a part varies, and parts may run one after another
 * (inside another region, or while another caller has the pool), so a part never waits for another.
 * The cuts depend only on the sizes and the thread count, so results are repeatable. An error
 * recorded in a part reaches the caller. */
#pragma once

#include <ambi/base.h>

#define AMBI_MAX_THREADS 256

/* How many parts `work` is worth, if each should have at least `grain` of it. Waking a thread
 * costs about a microsecond, so a grain should take several. */
int ambi_parts(int64_t work, int64_t grain);

/* Where `part` starts when `count` items are cut into `parts`; part == parts gives `count`. */
static inline int64_t ambi_part_start(int64_t count, int part, int parts) {
    return count / parts * part + (part < count % parts ? part : count % parts);
}

/* Runs body(context, part, parts) for each of at most AMBI_MAX_THREADS parts. */
void ambi_parallel(int parts, void (*body)(void *context, int part, int parts), void *context);

/* Runs body(context, begin, end) over ranges that cover [0, count), each of at least `grain`. */
void ambi_parallel_for(int64_t count, int64_t grain,
                       void (*body)(void *context, int64_t begin, int64_t end), void *context);

/* Takes this process's share of the cores, unless a number of threads has been asked for. */
void ambi_share_cores(int processes);

/* Another library's threads: it calls work(i) on them for some or all i below `threads`, and waits.
 * While ambi_context.team is set, this thread's regions run on those instead of the pool's. */
typedef void (*ambi_team)(int threads, void (*work)(int thread));
