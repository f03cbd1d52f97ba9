/* Runs a scenario once for each allocation in it, which is then refused.
 *
 * A scenario is straight-line code whose steps are marked with ATTEMPT. A step in which memory runs
 * out must report that, leave what is watched as it was, and succeed when it is tried again. The
 * scenario must end with the usual values in what is watched, and give back all that it took. Each
 * trial has a new thread, so a thread's first allocations and its end are tried too. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>

#include <ambi/ambi.h>

#include "allocations.h"
#include "base/containers.h"
#include "base/memory.h"
#include "check.h"

enum { MOST_WATCHED = 64 };

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

static struct trial {
    const scenario *scenario;
    ambi_tensor *watched[MOST_WATCHED];
    int watched_count, tries;
    const char *watched_file;
    uint64_t before, outcome; /* digests */
    bool erred;
} trial;

#define FAULT(format, ...)                                                                         \
    REPORT("%s, allocation %lld%s: " format, trial.scenario->name,                                 \
           (long long)allocations.first_refused,                                                   \
           allocations.last_refused > allocations.first_refused ? " and all later" : "",           \
           __VA_ARGS__)

/* What is watched */

static ambi_tensor *watch(ambi_tensor *x) {
    trial.watched[trial.watched_count++] = x;
    return x;
}

static uint64_t with_tensor(uint64_t digest, ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    size_t bytes = (size_t)(ambi_element_count(x) * ambi_dtype_size(ambi_dtype_of(x)));
    const void *data = ambi_data(ambi_contiguous(x));
    digest = ambi_hash(digest, data, data ? bytes : 0);
    ambi_scope_close(scope);
    return digest;
}

static uint64_t with_file(uint64_t digest, const char *path) {
    char part[4096];
    int file = open(path, O_RDONLY);
    for (ssize_t count; (count = read(file, part, sizeof part)) > 0;)
        digest = ambi_hash(digest, part, (size_t)count);
    close(file);
    return digest;
}

static uint64_t digest_of_watched(void) {
    uint64_t digest = trial.watched_file ? with_file(0, trial.watched_file) : 0;
    for (int i = 0; i < trial.watched_count; i++)
        digest = with_tensor(digest, trial.watched[i]);
    return digest;
}

/* Steps */

static bool was_refused(void) {
    return allocations.requests > allocations.first_refused;
}

static void begin_attempt(void) {
    trial.before = digest_of_watched();
    trial.tries = 0;
    allocations.counting = !was_refused();
}

static bool needs_try(int line) {
    if (trial.tries++ == 0)
        return true;
    bool excused = atomic_exchange(&allocations.counting, false) && was_refused();
    const char *message;
    ambi_status status = ambi_take_error(&message);
    if (status == AMBI_OK)
        return false;
    trial.erred = true;
    bool is_apt =
        status == AMBI_MEMORY_ERROR || (status == AMBI_OS_ERROR && ambi_os_error() == ENOMEM);
    if (!excused || !is_apt || !*message)
        FAULT("try %d of line %d gave error %d, \"%s\"", trial.tries - 1, line, status, message);
    if (ambi_is_tracing() || !ambi_is_recording())
        FAULT("line %d left the thread in another mode", line);
    if (digest_of_watched() != trial.before)
        FAULT("line %d failed, and changed what is watched", line);
    return excused;
}

#define ATTEMPT for (begin_attempt(); needs_try(__LINE__);)

/* Trials */

static void *run_scenario(void *unused) {
    ambi_scope scope = ambi_scope_open();
    ambi_random_seed(NULL, &(uint64_t){1});
    trial.scenario->run();
    trial.outcome = digest_of_watched();
    const char *message;
    if (ambi_take_error(&message) != AMBI_OK)
        FAULT("it left the error \"%s\"", message);
    ambi_scope_close(scope);
    return unused;
}

typedef struct {
    long long blocks, mapped_bytes, handles, files;
} holdings;

static holdings current_holdings(void) {
    enum { LOWEST_FILES = 16 };
    if (allocations.mapped_bytes && !ambi_buffer_fits(INT64_MAX)) /* which empties the cache */
        ambi_take_error(NULL);
    holdings held = {allocations.blocks, allocations.mapped_bytes, allocations.handles};
    for (int file = 0; file < LOWEST_FILES; file++)
        held.files += fcntl(file, F_GETFD) >= 0;
    return held;
}

/* What is made once and kept, such as a pool thread's scratch memory, does not come again. */
static void run_trial(const scenario *s, int64_t first_refused, int64_t last_refused) {
    enum { MOST_REPEATS = 4 };
    static holdings before;
    allocations.first_refused = first_refused;
    allocations.last_refused = last_refused;
    for (int repeat = 1; repeat <= MOST_REPEATS; repeat++) {
        trial = (struct trial){s};
        allocations.requests = 0;
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, run_scenario, NULL) && !pthread_join(thread, NULL));
        holdings after = current_holdings();
        bool is_level = memcmp(&before, &after, sizeof after) == 0;
        if (!is_level && repeat == MOST_REPEATS)
            FAULT("it leaks %lld blocks, %lld mapped bytes, %lld libraries and %lld files",
                  after.blocks - before.blocks, after.mapped_bytes - before.mapped_bytes,
                  after.handles - before.handles, after.files - before.files);
        before = after;
        if (is_level)
            return;
    }
}

/* Of the allocations that have the same innermost callers, the first stands for all. */
static bool is_sampled(int64_t request) {
    static ambi_map tried;
    uint64_t hash = allocations.callers[request % MOST_REQUESTS];
    return ambi_map_get(&tried, hash) < 0 && ambi_map_set(&tried, hash, 0);
}

/* An allocation is refused alone, or, every other time, with all that follow it in its step. With a
 * `depth` of 0 all are tried, and else one for each chain of that many callers. */
static void try_allocations(const scenario *s, int depth) {
    run_trial(s, INT64_MAX, INT64_MAX);
    uint64_t expected = trial.outcome;
    allocations.depth = depth;
    run_trial(s, INT64_MAX, INT64_MAX);
    allocations.depth = 0;
    long long count = allocations.requests, trials = 0, errors = 0;
    for (int64_t request = 0; request < count; request++) {
        if (depth && request && !is_sampled(request))
            continue;
        run_trial(s, request, trials++ % 2 ? INT64_MAX : request);
        errors += trial.erred;
        if (trial.outcome != expected)
            FAULT("it ended with other values, %s an error", trial.erred ? "after" : "without");
    }
    printf("%s: %lld allocations, %lld trials, %lld errors\n", s->name, count, trials, errors);
    fflush(stdout);
    CHECK(errors > 0);
}
