/* Finding the elements of strided memory that are not zero. */
#pragma once

#include "kernels/array.h"
#include "kernels/isa.h"

/* Stores the coordinates of the first `capacity` of them, in C order, as a dense [ndim, capacity]
 * matrix, and returns how many it stored. With a capacity of 0, it counts them all instead. */
int64_t ambi_find_nonzero(const ambi_array *x, int64_t *coordinates, int64_t capacity);

enum { AMBI_TRUTH_BLOCK = 64 };

/* These take whole blocks of bytes, and count those that are not zero. */
typedef struct {
    int64_t (*count)(const u8 *truths, int64_t blocks);
    /* Stores their positions, counted from `first`. `positions` has room for one a byte. */
    int64_t (*list)(const u8 *truths, int64_t blocks, int64_t first, int64_t *positions);
} ambi_truth_kernels;

AMBI_ISA_DECLARE(ambi_truth_kernels, ambi_truth_finders);
