/* Reductions of strided memory along any axes, pairwise, with no large temporary. */
#pragma once

#include "kernels/array.h"
#include "kernels/isa.h"

typedef enum {
    AMBI_REDUCE_SUM,
    AMBI_REDUCE_PROD,
    AMBI_REDUCE_MAX,
    AMBI_REDUCE_MIN,
    AMBI_REDUCE_ARGMAX,
    AMBI_REDUCE_ARGMIN,
    AMBI_REDUCTION_COUNT,
} ambi_reduction;

/* `out` is dense, and has the shape of `in` with size 1 along `axes`, which are given by bit. Sums
 * and products are computed in the lane of its dtype. Complex numbers have no extremes. */
void ambi_reduce(ambi_reduction reduction, const ambi_array *in, uint32_t axes,
                 const ambi_array *out);

/* A matrix with adjacent columns. `position` is that of its first element among those reduced. */
typedef struct {
    const char *data;
    int64_t row_bytes, rows, columns, position;
} ambi_reduce_tile;

/* One reduction in one lane. It keeps an accumulator of `size` bytes for each result, which is the
 * accumulator's first member. */
typedef struct {
    int64_t size;
    int64_t lanes; /* elements in a vector */
    void (*start)(void *accumulators, int64_t count);
    void (*fold_rows)(void *accumulators, const ambi_reduce_tile *tile);    /* one for each row */
    void (*fold_columns)(void *accumulators, const ambi_reduce_tile *tile); /* and each column */
    void (*merge)(void *accumulators, const void *later, int64_t count);
    bool (*is_settled)(const void *accumulator); /* optional: no element can change it any more */
} ambi_reducer;

typedef struct {
    const ambi_reducer *of[AMBI_DTYPE_COUNT][AMBI_REDUCTION_COUNT]; /* by lane, or narrower */
} ambi_reduce_kernels;

AMBI_ISA_DECLARE(ambi_reduce_kernels, ambi_reducers);
