/* Errors, scopes, the allocator and the thread pool. */
#include <pthread.h>
#include <stdatomic.h>

#include <ambi/ambi.h>

#include "base/memory.h"
#include "base/threads.h"
#include "check.h"

static void the_first_error_sticks_and_stops_writes(void) {
    ambi_tensor *x = ambi_ones(AMBI_DIMS(2, 3), AMBI_FLOAT32);
    ambi_tensor *bad = ambi_add(x, ambi_ones(AMBI_DIMS(4), AMBI_FLOAT32));
    ambi_tensor *worse =
        ambi_matmul(ambi_transpose(bad, AMBI_DIMS(5, 6)), ambi_slice_at(bad, 3, 9));
    ambi_assign(x, ambi_scalar(7));
    CHECK(ambi_ndim(worse) == 0 && ambi_axis_size(worse, 2) == 1 && isnan(ambi_item(worse)));
    CHECK_ERROR(AMBI_VALUE_ERROR, "add: shapes (2, 3) and (4,)");
    CHECK(ambi_item(ambi_sum(x, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false)) == 6);
    ambi_exp(bad);
    CHECK_ERROR(AMBI_VALUE_ERROR, "failed call");
}

static void count_release(void *count) {
    ++*(int *)count;
}

static ambi_tensor *watched(int *releases) {
    static float data[2] = {1, 2};
    return ambi_from_memory(&(ambi_memory){data, AMBI_FLOAT32, AMBI_DIMS(2), AMBI_DIMS(1), true,
                                           count_release, releases});
}

static void scopes_own_results(void) {
    int closed = 0, returned = 0, retained = 0, dropped = 0;
    ambi_scope outer = ambi_scope_open();
    watched(&closed);
    ambi_scope inner = ambi_scope_open();
    ambi_tensor *kept = ambi_retain(watched(&retained));
    ambi_drop(watched(&dropped));
    CHECK(dropped == 1);
    ambi_tensor *view = ambi_scope_return(inner, ambi_slice_at(watched(&returned), 0, 1));
    CHECK(closed == 0 && returned == 0 && ambi_item(view) == 2);
    ambi_scope_close(outer);
    CHECK(closed == 1 && returned == 1 && retained == 0);
    ambi_release(kept);
    CHECK(retained == 1 && dropped == 1);
}

static void memory_is_released_when_its_import_fails(void) {
    int releases = 0;
    ambi_from_memory(&(ambi_memory){NULL, AMBI_FLOAT32, AMBI_DIMS(2), AMBI_DIMS(1), false,
                                    count_release, &releases});
    CHECK_ERROR(AMBI_VALUE_ERROR, "NULL");
    CHECK(releases == 1);
}

static void reused_buffers_are_zeroed_on_request(void) {
    for (int64_t bytes = 1; bytes < 1 << 24; bytes = bytes * 7 + 3) {
        char *dirty = ambi_buffer_new(bytes);
        CHECK((uintptr_t)dirty % AMBI_ALIGNMENT == 0);
        memset(dirty, 1, (size_t)bytes);
        ambi_buffer_free(dirty, bytes);
        char *clean = ambi_buffer_zeros(bytes);
        CHECK(!memchr(clean, 1, (size_t)bytes));
        ambi_buffer_free(clean, bytes);
    }
    CHECK(!ambi_buffer_new(INT64_C(1) << 50));
    CHECK_ERROR(AMBI_MEMORY_ERROR, "1125899906842624 bytes");
}

static void add_indices(void *total, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++)
        atomic_fetch_add((_Atomic int64_t *)total, i);
}

static void add_nested(void *total, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++)
        ambi_parallel_for(10, 1, add_indices, total);
}

static void *run_regions(void *total) {
    for (int i = 0; i < 500; i++)
        ambi_parallel_for(7, 1, add_nested, total);
    return NULL;
}

static void regions_cover_their_range_once_from_any_thread(void) {
    for (int threads = 1; threads <= 5; threads += 2) {
        _Atomic int64_t total = 0;
        pthread_t other;
        ambi_set_num_threads(threads);
        pthread_create(&other, NULL, run_regions, &total);
        run_regions(&total);
        pthread_join(other, NULL);
        CHECK(total == 2L * 500 * 7 * 45);
    }
}

static void fail_last(void *context, int part, int parts) {
    (void)context;
    if (part == parts - 1)
        ambi_fail(AMBI_INDEX_ERROR, "part %d", part);
}

static void a_part_s_error_reaches_the_caller(void) {
    ambi_set_num_threads(3);
    for (int i = 0; i < 100; i++) {
        ambi_parallel(3, fail_last, NULL);
        CHECK_ERROR(AMBI_INDEX_ERROR, "part 2");
    }
}

int main(void) {
    RUN(the_first_error_sticks_and_stops_writes);
    RUN(scopes_own_results);
    RUN(memory_is_released_when_its_import_fails);
    RUN(reused_buffers_are_zeroed_on_request);
    RUN(regions_cover_their_range_once_from_any_thread);
    RUN(a_part_s_error_reaches_the_caller);
    return FINISH();
}
