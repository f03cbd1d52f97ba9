/* Pooling of dense, channels-last images, and its gradients.
 *
 *     x  [batch, rows.input, columns.input, channels]
 *     y  [batch, rows.output, columns.output, channels]
 *
 * `places` has y's shape, and holds each maximum's pixel within its image, or -1 for a window that
 * lies wholly in the padding. They are int64, or int32 if the pool is `narrow`. */
#pragma once

#include "kernels/isa.h"
#include "kernels/window.h"

typedef struct {
    ambi_dtype dtype; /* float32 or float64; for ambi_pool_max, also int64 */
    int64_t batch, channels;
    ambi_window rows, columns; /* padded alike at both ends; a size of 0 means adaptive */
    bool count_padding;
    int64_t divisor; /* or 0 for the window's count */
    bool narrow;     /* only for float32 images of fewer than 2^31 pixels, where it is faster */
} ambi_pool;

void ambi_pool_max(const ambi_pool *pool, const void *x, void *y, void *places);
void ambi_pool_mean(const ambi_pool *pool, const void *x, void *y);

/* The gradient for x: of the maximum if there are `places`, and otherwise of the mean. Places are
 * only ever compared, so any values are safe. `epilogue` may be NULL. */
void ambi_pool_spread(const ambi_pool *pool, const void *y, const void *places, void *x,
                      const ambi_epilogue *epilogue);

/* The loops. Each pixel of the result draws on a rectangle of the source: a window of x, or the
 * pixels of y whose windows span it. */

/* The rows or the columns. A short axis gets tables of what the two functions below give. */
typedef struct {
    const ambi_pool *pool;
    const ambi_window *window;
    bool spreading;
} ambi_pool_axis;

/* The part of the source that position i of the result draws on. */
ambi_range ambi_pool_range(const ambi_pool_axis *axis, int64_t i);

/* The divisor of a window is the product of its row's count and its column's. */
int64_t ambi_pool_count(const ambi_pool_axis *axis, int64_t i);

typedef struct {
    const ambi_pool *pool;
    const void *source;
    void *result, *places;
    int64_t height, width; /* of the result */
    int64_t source_height, source_width;
    const ambi_pool_axis *axes;                /* rows, then columns */
    const ambi_range *rows, *columns;          /* their tables, or NULL */
    const int64_t *row_counts, *column_counts; /* likewise */
} ambi_pool_job;

typedef void (*ambi_pool_loop)(const ambi_pool_job *job, const ambi_area *region);

typedef struct {
    ambi_pool_loop max, mean, spread_max, spread_mean;
} ambi_pool_kernels;

typedef struct {
    ambi_pool_kernels narrow_f32, f32, f64, i64;
} ambi_pool_table;

AMBI_ISA_DECLARE(ambi_pool_table, ambi_pools);
