#include "kernels/pool.h"

#include "base/threads.h"

enum { GRAIN = 1 << 15, BAND_ELEMENTS = 4096 };

typedef struct {
    ambi_pool_job job;
    ambi_pool_loop loop;
    const ambi_epilogue *epilogue;
} walk;

/* From the first tap of window i that is inside the input to the end of the window or the input. */
static ambi_range window_range(const ambi_window *window, int64_t i) {
    if (window->size == 0) {
        __int128 start = (__int128)i * window->input;
        return (ambi_range){(int64_t)(start / window->output),
                            (int64_t)((start + window->input - 1) / window->output + 1)};
    }
    int64_t first = ambi_window_input(window, i, 0), end = first + ambi_window_span(window, 1);
    if (first < 0)
        first += ambi_round_up(-first, window->dilation);
    return (ambi_range){first, ambi_min64(end, window->input)};
}

static int64_t window_count(const ambi_window *window, int64_t i, bool count_padding) {
    if (count_padding && window->size)
        return ambi_min64(window->size,
                          window->input + window->before - ambi_window_input(window, i, 0));
    ambi_range range = window_range(window, i);
    return range.end - range.first;
}

/* For each input, the windows from the first that spans it to the last. */
static void find_spanning_windows(const ambi_window *window, ambi_range *ranges) {
    for (int64_t i = 0; i < window->input; i++)
        ranges[i] = (ambi_range){0, 0};
    for (int64_t output = 0; output < window->output; output++) {
        ambi_range range = window_range(window, output);
        for (int64_t i = range.first; i < range.end; i += window->dilation)
            ranges[i] = (ambi_range){ranges[i].end ? ranges[i].first : output, output + 1};
    }
}

static void describe_axis(const ambi_pool *pool, const ambi_window *window, bool spreading,
                          ambi_range *ranges, int64_t *counts) {
    for (int64_t i = 0; i < window->output; i++) {
        counts[i] = window_count(window, i, pool->count_padding);
        if (pool->divisor)
            counts[i] = window == &pool->rows ? pool->divisor : 1;
        if (!spreading)
            ranges[i] = window_range(window, i);
    }
    if (spreading)
        find_spanning_windows(window, ranges);
}

static void run_pixels(void *context, int64_t begin, int64_t end) {
    const walk *w = context;
    int64_t channels = w->job.pool->channels;
    for (ambi_range pixels = {begin, end}; pixels.first < pixels.end;) {
        ambi_range band =
            ambi_take_band(&pixels, w->job.width, ambi_ceil_div(BAND_ELEMENTS, channels));
        for (ambi_range rest = band; rest.first < rest.end;) {
            ambi_region region = ambi_take_region(&rest, w->job.height, w->job.width);
            w->loop(&w->job, &region);
        }
        if (w->epilogue)
            w->epilogue->run(w->epilogue->context, band.first, band.end - band.first, 0, channels);
    }
}

static void run(walk w, bool spreading) {
    ambi_pool_job *job = &w.job;
    const ambi_pool *pool = job->pool;
    const ambi_window *rows = &pool->rows, *columns = &pool->columns;
    job->height = spreading ? rows->input : rows->output;
    job->width = spreading ? columns->input : columns->output;
    job->source_height = spreading ? rows->output : rows->input;
    job->source_width = spreading ? columns->output : columns->input;
    int64_t bytes = (job->height + job->width) * (int64_t)sizeof(ambi_range) +
                    (rows->output + columns->output) * (int64_t)sizeof(int64_t);
    ambi_range *ranges = ambi_buffer_new(bytes);
    if (!ranges)
        return;
    int64_t *counts = (int64_t *)(ranges + job->height + job->width);
    describe_axis(pool, rows, spreading, ranges, counts);
    describe_axis(pool, columns, spreading, ranges + job->height, counts + rows->output);
    job->rows = ranges;
    job->columns = ranges + job->height;
    job->row_counts = counts;
    job->column_counts = counts + rows->output;

    int64_t area = job->height * job->width;
    int64_t cost = pool->channels * (1 + job->source_height * job->source_width / area);
    ambi_parallel_for(pool->batch * area, ambi_ceil_div(GRAIN, cost), run_pixels, &w);
    ambi_buffer_free(ranges, bytes);
}

static const ambi_pool_kernels *kernels_for(const ambi_pool *pool) {
    const ambi_pool_table *table = AMBI_ISA_PICK(ambi_pools);
    if (pool->dtype == AMBI_INT64)
        return &table->i64;
    return pool->dtype == AMBI_FLOAT64 ? &table->f64 : &table->f32;
}

void ambi_pool_max(const ambi_pool *pool, const void *x, void *y, int32_t *places) {
    run((walk){{pool, x, y, places}, kernels_for(pool)->max}, false);
}

void ambi_pool_mean(const ambi_pool *pool, const void *x, void *y) {
    run((walk){{pool, x, y}, kernels_for(pool)->mean}, false);
}

void ambi_pool_spread(const ambi_pool *pool, const void *y, const int32_t *places, void *x,
                      const ambi_epilogue *epilogue) {
    ambi_pool_loop loop = places ? kernels_for(pool)->spread_max : kernels_for(pool)->spread_mean;
    run((walk){{pool, y, x, (int32_t *)places}, loop, epilogue}, true);
}
