#include "kernels/pool.h"

#include "base/threads.h"

enum { GRAIN = 1 << 15, BAND_ELEMENTS = 4096, LONGEST_TABLE = 1 << 16 };

typedef struct {
    ambi_pool_job job;
    ambi_pool_loop loop;
    const ambi_epilogue *epilogue;
} walk;

/* The parts of an axis of length `to` that overlap part i of one of length `from`. */
static ambi_range overlapping(int64_t i, int64_t from, int64_t to) {
    __int128 start = (__int128)i * to;
    return (ambi_range){(int64_t)(start / from), (int64_t)((start + to + from - 1) / from)};
}

/* From the first tap of window i that is inside the input to the end of the window or the input. */
static ambi_range window_range(const ambi_window *window, int64_t i) {
    if (window->size == 0)
        return overlapping(i, window->output, window->input);
    int64_t first = ambi_window_input(window, i, 0), end = first + ambi_window_span(window, 1);
    if (first < 0)
        first += ambi_round_up(-first, window->dilation);
    return (ambi_range){first, ambi_min64(end, window->input)};
}

/* The windows that span input i. */
static ambi_range spanning_windows(const ambi_window *window, int64_t i) {
    if (window->size == 0)
        return overlapping(i, window->input, window->output);
    return ambi_window_outputs(window, 0, (ambi_range){i - ambi_window_span(window, 1) + 1, i + 1});
}

ambi_range ambi_pool_range(const ambi_pool_axis *axis, int64_t i) {
    return axis->spreading ? spanning_windows(axis->window, i) : window_range(axis->window, i);
}

int64_t ambi_pool_count(const ambi_pool_axis *axis, int64_t i) {
    const ambi_window *window = axis->window;
    if (axis->pool->divisor)
        return window == &axis->pool->rows ? axis->pool->divisor : 1;
    if (axis->pool->count_padding && window->size)
        return ambi_min64(window->size,
                          window->input + window->before - ambi_window_input(window, i, 0));
    ambi_range range = window_range(window, i);
    return range.end - range.first;
}

/* Either is NULL if it would be too long. */
typedef struct {
    ambi_range *ranges;
    int64_t *counts;
    int64_t range_bytes, count_bytes;
} tables;

static tables tabulate(const ambi_pool_axis *axis, int64_t results) {
    int64_t windows = axis->window->output;
    tables t = {NULL, NULL, results * (int64_t)sizeof *t.ranges,
                windows * (int64_t)sizeof *t.counts};
    t.ranges = results <= LONGEST_TABLE ? ambi_buffer_new(t.range_bytes) : NULL;
    t.counts = windows <= LONGEST_TABLE ? ambi_buffer_new(t.count_bytes) : NULL;
    for (int64_t i = 0; t.ranges && i < results; i++)
        t.ranges[i] = ambi_pool_range(axis, i);
    for (int64_t i = 0; t.counts && i < windows; i++)
        t.counts[i] = ambi_pool_count(axis, i);
    return t;
}

static void free_tables(const tables *t) {
    ambi_buffer_free(t->ranges, t->range_bytes);
    ambi_buffer_free(t->counts, t->count_bytes);
}

static void run_pixels(void *context, int64_t begin, int64_t end) {
    const walk *w = context;
    int64_t channels = w->job.pool->channels;
    for (ambi_range pixels = {begin, end}; pixels.first < pixels.end;) {
        ambi_range band =
            ambi_take_band(&pixels, w->job.width, ambi_ceil_div(BAND_ELEMENTS, channels));
        for (ambi_range rest = band; rest.first < rest.end;) {
            ambi_area region = ambi_take_area(&rest, w->job.height, w->job.width);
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
    const ambi_pool_axis axes[] = {{pool, rows, spreading}, {pool, columns, spreading}};
    tables down = tabulate(&axes[0], job->height), across = tabulate(&axes[1], job->width);
    job->axes = axes;
    job->rows = down.ranges;
    job->columns = across.ranges;
    job->row_counts = down.counts;
    job->column_counts = across.counts;

    int64_t area = job->height * job->width;
    int64_t cost = pool->channels * (1 + job->source_height * job->source_width / area);
    ambi_parallel_for(pool->batch * area, ambi_ceil_div(GRAIN, cost), run_pixels, &w);
    free_tables(&down);
    free_tables(&across);
}

static const ambi_pool_kernels *kernels_for(const ambi_pool *pool) {
    const ambi_pool_table *table = AMBI_ISA_PICK(ambi_pools);
    if (pool->dtype == AMBI_INT64)
        return &table->i64;
    return pool->dtype == AMBI_FLOAT64 ? &table->f64
           : pool->narrow              ? &table->narrow_f32
                                       : &table->f32;
}

void ambi_pool_max(const ambi_pool *pool, const void *x, void *y, void *places) {
    run((walk){{pool, x, y, places}, kernels_for(pool)->max}, false);
}

void ambi_pool_mean(const ambi_pool *pool, const void *x, void *y) {
    run((walk){{pool, x, y}, kernels_for(pool)->mean}, false);
}

void ambi_pool_spread(const ambi_pool *pool, const void *y, const void *places, void *x,
                      const ambi_epilogue *epilogue) {
    ambi_pool_loop loop = places ? kernels_for(pool)->spread_max : kernels_for(pool)->spread_mean;
    run((walk){{pool, y, x, (void *)places}, loop, epilogue}, true);
}
