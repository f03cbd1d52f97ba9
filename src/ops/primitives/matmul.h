/* matmul(a, b): operands of one dtype with at least two axes, of which the leading ones broadcast.
 */
#pragma once

#include "ops/ops.h"

typedef struct {
    int64_t transpose_a, transpose_b; /* whether the last two axes are swapped first */
} ambi_matmul_attributes;

extern const ambi_primitive ambi_matmul_primitive;

/* An operand as the product reads it. */
static inline ambi_tensor *ambi_oriented(ambi_tensor *x, bool transposed) {
    return transposed ? ambi_swapaxes(x, -1, -2) : x;
}

ambi_tensor *ambi_apply_matmul(ambi_tensor *a, bool transpose_a, ambi_tensor *b, bool transpose_b);

/* The sum of a.T @ b over two stacks, as a single product with a longer inner axis. */
ambi_tensor *ambi_sum_of_products(ambi_tensor *a, ambi_tensor *b);
