/* Products and norms, with NumPy's meaning.
 *
 * Every sum of products is a matrix product, which reads operands of any layout in place. Half
 * types accumulate in float32, integers wrap, and bools use `or` and `and`. */
#ifndef AMBI_LINALG_H
#define AMBI_LINALG_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* The last two axes hold matrices, and the others broadcast. A vector counts as a row on the left
 * and as a column on the right, and the result lacks that axis. */
ambi_tensor *ambi_matmul(ambi_tensor *a, ambi_tensor *b);

/* x weight^T + bias, for x [..., in] and weight [out, in]. `bias` may be NULL. */
ambi_tensor *ambi_linear(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias);

/* Products of stacks of vectors and matrices, whose other axes broadcast. A vector on the left is
 * conjugated. The vectors of ambi_vecdot lie along `axis` of each operand. */
ambi_tensor *ambi_vecdot(ambi_tensor *a, ambi_tensor *b, int64_t axis);
ambi_tensor *ambi_matvec(ambi_tensor *matrices, ambi_tensor *vectors);
ambi_tensor *ambi_vecmat(ambi_tensor *vectors, ambi_tensor *matrices);

/* Sums over the given pairs of axes. The result has the other axes of `a`, then those of `b`. */
ambi_tensor *ambi_tensordot(ambi_tensor *a, ambi_tensor *b, ambi_dims a_axes, ambi_dims b_axes);

/* The same over the last axis of `a` and one of `b`: its last for ambi_inner, and for ambi_dot the
 * one before, if there is one. A 0-d operand scales the other. */
ambi_tensor *ambi_dot(ambi_tensor *a, ambi_tensor *b);
ambi_tensor *ambi_inner(ambi_tensor *a, ambi_tensor *b);

/* These flatten their operands. ambi_vdot conjugates the first. */
ambi_tensor *ambi_vdot(ambi_tensor *a, ambi_tensor *b);
ambi_tensor *ambi_outer(ambi_tensor *a, ambi_tensor *b);

/* A copy of `b` for each element of `a`, scaled by it. */
ambi_tensor *ambi_kron(ambi_tensor *a, ambi_tensor *b);

/* Cross products of the vectors along `a_axis` and `b_axis`, which go along `axis` of the result.
 * A vector of two elements has 0 for a third. If both are such, the result is its third alone. */
ambi_tensor *ambi_cross(ambi_tensor *a, ambi_tensor *b, int64_t a_axis, int64_t b_axis,
                        int64_t axis);

/* The product of a chain of matrices, in the order that takes the least work. The first and the
 * last may be vectors. */
ambi_tensor *ambi_multi_dot(ambi_tensor *const *matrices, int count);

/* The last two axes hold square matrices. The exponent must not be negative. */
ambi_tensor *ambi_matrix_power(ambi_tensor *x, int64_t exponent);

/* The largest `count` of ambi_einsum. */
#define AMBI_MAX_EINSUM_OPERANDS 256

/* A sum of products in Einstein's notation, such as "bij,bjk->bik". The operands are cast to
 * `dtype` and multiplied in pairs, in an order that keeps the intermediate results small. With one
 * operand and nothing to sum or cast, the result is a view. */
ambi_tensor *ambi_einsum(const char *subscripts, ambi_tensor *const *operands, int count,
                         ambi_dtype dtype);

/* Norms are real, and float32 for bools and integers. Where one is 0, so is its gradient. */

/* sum(|x|^order)^(1 / order) over `axes`; order 2 over two axes is the Frobenius norm. An infinite
 * order gives the largest or the smallest magnitude, and 0 counts the elements other than 0. */
ambi_tensor *ambi_vector_norm(ambi_tensor *x, double order, ambi_dims axes, bool keepdims);

/* The largest sum of magnitudes in a column, for order 1, or in a row, for infinity. Their
 * negatives give the smallest. `axes` are those that count the rows and the columns. */
ambi_tensor *ambi_matrix_norm(ambi_tensor *x, double order, ambi_dims axes, bool keepdims);

AMBI_END_API
#endif
