/* Arrays of small random integers in float32 or float64, whose sums are exact in any order. */
#pragma once

#include <stdlib.h>

#include "kernels/array.h"

static inline double get(const void *data, ambi_dtype dtype, int64_t i) {
    return dtype == AMBI_FLOAT32 ? ((const float *)data)[i] : ((const double *)data)[i];
}

static inline void set(void *data, ambi_dtype dtype, int64_t i, double value) {
    if (dtype == AMBI_FLOAT32)
        ((float *)data)[i] = (float)value;
    else
        ((double *)data)[i] = value;
}

static inline int64_t draw(int64_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 33) % limit;
}

static inline void *random_elements(ambi_dtype dtype, int64_t count) {
    void *data = malloc((size_t)((count ? count : 1) * ambi_dtypes[dtype].size));
    for (int64_t i = 0; i < count; i++)
        set(data, dtype, i, (double)(draw(9) - 4));
    return data;
}

typedef struct {
    void *data;
    ambi_dtype dtype;
    int64_t row_stride;
} marked_result;

/* An epilogue that shows in the result whether it ran once on each element, after that was final.
 */
static inline void double_and_add_one(const void *context, int64_t row, int64_t rows,
                                      int64_t column, int64_t columns) {
    const marked_result *result = context;
    for (int64_t i = row; i < row + rows; i++)
        for (int64_t j = column, at = i * result->row_stride + j; j < column + columns; j++, at++)
            set(result->data, result->dtype, at, 2 * get(result->data, result->dtype, at) + 1);
}
