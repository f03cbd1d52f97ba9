/* Many dot products, of any dtype and strides, summed in uint64, float64 or complex128. */
#pragma once

#include "kernels/walk.h"

typedef struct {
    ambi_dtype dtype; /* of the operands and the results */
    const char *operands[2];
    int64_t steps[2], length;      /* along a vector of each operand; steps count bytes */
    ambi_walk pairs;               /* from one pair of vectors to the next; not empty */
    char *out;                     /* dense, with an element for each pair */
    const ambi_epilogue *epilogue; /* or NULL; it sees the results as a column */
} ambi_dots;

void ambi_dots_run(const ambi_dots *dots);
