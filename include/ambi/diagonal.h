/* Diagonals, triangles and the matrices made of them, with NumPy's meaning.
 *
 * Diagonal `offset` holds the elements [i, i + offset], so a positive one is above the main one. */
#ifndef AMBI_DIAGONAL_H
#define AMBI_DIAGONAL_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* A read-only view, in which the two axes give way to a last one that runs along the diagonal. */
ambi_tensor *ambi_diagonal(ambi_tensor *x, ambi_dim offset, int64_t axis1, int64_t axis2);

/* The sum along that view, as by ambi_sum. */
ambi_tensor *ambi_matrix_trace(ambi_tensor *x, ambi_dim offset, int64_t axis1, int64_t axis2,
                               ambi_dtype dtype);

/* A square matrix with the elements of `x`, in C order, on a diagonal. */
ambi_tensor *ambi_diagflat(ambi_tensor *x, ambi_dim offset);

/* That for a vector, and the diagonal of a matrix. */
ambi_tensor *ambi_diag(ambi_tensor *x, ambi_dim offset);

/* Writes `values`, repeated as needed, to x[i, i, ...]. With `wrap`, the diagonal of a tall matrix
 * starts again after each square and one more row. Returns `x`. */
ambi_tensor *ambi_fill_diagonal(ambi_tensor *x, ambi_tensor *values, bool wrap);

/* Ones on a diagonal, or on and below it. The default dtype is float32. */
ambi_tensor *ambi_eye(ambi_dim rows, ambi_dim columns, ambi_dim offset, ambi_dtype dtype);
ambi_tensor *ambi_tri(ambi_dim rows, ambi_dim columns, ambi_dim offset, ambi_dtype dtype);

/* Zeros above, or below, a diagonal of the last two axes. */
ambi_tensor *ambi_tril(ambi_tensor *x, ambi_dim offset);
ambi_tensor *ambi_triu(ambi_tensor *x, ambi_dim offset);

/* The coordinates of the elements that those keep, as [2, count]. */
ambi_tensor *ambi_tril_indices(ambi_dim rows, ambi_dim columns, ambi_dim offset);
ambi_tensor *ambi_triu_indices(ambi_dim rows, ambi_dim columns, ambi_dim offset);

/* The powers of a vector from `columns` - 1 down to 0, or upward, as the columns of a matrix. */
ambi_tensor *ambi_vander(ambi_tensor *x, ambi_dim columns, bool increasing);

AMBI_END_API
#endif
