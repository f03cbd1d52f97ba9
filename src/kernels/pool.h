/* Pooling of dense, channels-last images, and its gradients.
 *
 *     x  [batch, rows.input, columns.input, channels]
 *     y  [batch, rows.output, columns.output, channels]
 *
 * `places` has y's shape, and holds each maximum's pixel within its image, or -1 for a window that
 * lies wholly in the padding. */
#pragma once

#include "kernels/isa.h"
#include "kernels/window.h"

typedef struct {
    ambi_dtype dtype; /* float32 or float64; for ambi_pool_max, also int64 */
    int64_t batch, channels;
    ambi_window rows, columns; /* padded alike at both ends; a size of 0 means adaptive */
    bool count_padding;
    int64_t divisor; /* or 0 for the window's count */
} ambi_pool;

void ambi_pool_max(const ambi_pool *pool, const void *x, void *y, int32_t *places);
void ambi_pool_mean(const ambi_pool *pool, const void *x, void *y);

/* The gradient for x: of the maximum if there are `places`, and otherwise of the mean. Places are
 * only ever compared, so any values are safe. `epilogue` may be NULL. */
void ambi_pool_spread(const ambi_pool *pool, const void *y, const int32_t *places, void *x,
                      const ambi_epilogue *epilogue);

/* The loops. Each pixel of the result draws on a rectangle of the source: a window of x, or the
 * pixels of y whose windows span it. */

typedef struct {
    const ambi_pool *pool;
    const void *source;
    void *result;
    int32_t *places;
    int64_t height, width; /* of the result */
    int64_t source_height, source_width;
    const ambi_range *rows, *columns;          /* of the source, for each of the result's */
    const int64_t *row_counts, *column_counts; /* a window's divisor is the product of the two */
} ambi_pool_job;

typedef void (*ambi_pool_loop)(const ambi_pool_job *job, const ambi_region *region);

typedef struct {
    ambi_pool_loop max, mean, spread_max, spread_mean;
} ambi_pool_kernels;

typedef struct {
    ambi_pool_kernels f32, f64, i64;
} ambi_pool_table;

AMBI_ISA_DECLARE(ambi_pool_table, ambi_pools);
