/* Diagonals, triangles and the matrices made of them. */
#include "native/options.h"
#include "native/table.h"
#include "ops/global/layouts.h"
#include "ops/numpy/index.h"

/* The number of columns, which is that of the rows, in argument 0, unless it is given. */
#define COLUMNS(i) SIZE(IS_NONE(i) ? 0 : (i))

/* Which diagonal. All that lie far outside the matrix are alike. */
#define OFFSET(i) (PyLong_Check(OBJECT(i)) ? ambi_py_to_dim(OBJECT(i), true) : SIZE(i))

static PyObject *diagonal_indices(const ambi_py_call *call, ambi_tensor *range, int64_t ndim) {
    ambi_tensor **indices = result_list(call, ndim);
    for (int i = 0; indices && i < ndim; i++)
        indices[i] = range;
    return indices ? ambi_py_wrap_tuple(indices, (int)ndim) : NULL;
}

static PyObject *diagonal_indices_of(const ambi_py_call *call, ambi_tensor *x) {
    return ambi_require_cube(call->function, x)
               ? diagonal_indices(call, ambi_placed_with(ambi_iota(ambi_axis_size(x, 0)), x),
                                  ambi_ndim(x))
               : NULL;
}

static PyObject *triangle_indices_of(const ambi_py_call *call,
                                     ambi_tensor *(*indices)(ambi_dim, ambi_dim, ambi_dim)) {
    ambi_tensor *x = TENSOR(0);
    if (ambi_ndim(x) != 2)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs a matrix, not shape %s", call->function,
                  AMBI_SHAPE_TEXT(&x->array));
    ambi_tensor *found = indices(ambi_axis_size(x, 0), ambi_axis_size(x, 1), OFFSET(1));
    return unstack_row(call, ambi_placed_with(found, x), 0);
}

static ambi_tensor *vander_row(const ambi_py_call *call, ambi_tensor *x) {
    return ambi_vander(x, IS_NONE(1) ? ambi_element_count(x) : SIZE(1), FLAG(2));
}

static ambi_tensor *fill_diagonal_row(const ambi_py_call *call, ambi_tensor *x) {
    return ambi_fill_diagonal(x, VALUES(1, ambi_dtype_of(x)), FLAG(2));
}

FUNCTION(ARRAY, eye, "N, M=None, k=0, dtype=None, *, device=None",
         "A matrix with ones on diagonal `k`.",
         ON_DEVICE(4, ambi_eye(SIZE(0), COLUMNS(1), OFFSET(2), DTYPE(3))))
FUNCTION(ARRAY, identity, "n, dtype=None, *, device=None", "The identity matrix.",
         ON_DEVICE(2, ambi_eye(SIZE(0), SIZE(0), 0, DTYPE(1))))
FUNCTION(ARRAY, tri, "N, M=None, k=0, dtype=None, *, device=None",
         "A matrix with ones on and below diagonal `k`.",
         ON_DEVICE(4, ambi_tri(SIZE(0), COLUMNS(1), OFFSET(2), DTYPE(3))))
FUNCTION(ARRAY, vander, "x, N=None, increasing=False",
         "The powers of a vector from `N` - 1 down to 0, or upward, as the columns of a matrix.",
         vander_row(call, OPERAND))

FUNCTION(METHOD, diagonal, "a, offset=0, axis1=0, axis2=1",
         "A read-only view in which two axes give way to a last one that runs along a diagonal.",
         ambi_diagonal(OPERAND, OFFSET(1), INTEGER(2), INTEGER(3)))
FUNCTION(METHOD, trace, "a, offset=0, axis1=0, axis2=1, dtype=None, out=None",
         "The sum along a diagonal of two axes.",
         deliver(call, 5, ambi_matrix_trace(OPERAND, OFFSET(1), INTEGER(2), INTEGER(3), DTYPE(4))))
FUNCTION(LINALG, diagonal, "x, /, *, offset=0",
         "A read-only view of a diagonal of each matrix in the last two axes.",
         ambi_diagonal(OPERAND, OFFSET(1), -2, -1))
FUNCTION(LINALG, trace, "x, /, *, offset=0, dtype=None",
         "The sum along a diagonal of each matrix in the last two axes.",
         ambi_matrix_trace(OPERAND, OFFSET(1), -2, -1, DTYPE(2)))
FUNCTION(ARRAY, diag, "v, k=0",
         "Diagonal `k` of a matrix, or the matrix that has a vector as that diagonal.",
         ambi_diag(OPERAND, SIZE(1)))
FUNCTION(ARRAY, diagflat, "v, k=0", "A square matrix with the elements of `v` on diagonal `k`.",
         ambi_diagflat(OPERAND, SIZE(1)))
FUNCTION(ARRAY, fill_diagonal, "a, val, wrap=False -> None",
         "Writes `val`, repeated as needed, to a[i, i, ...].\n\n"
         "With `wrap`, the diagonal of a tall matrix starts again below each square.",
         NOTHING(fill_diagonal_row(call, TARGET(0))))
FUNCTION(ARRAY, tril, "m, k=0", "A copy with zeros above diagonal `k` of the last two axes.",
         ambi_tril(OPERAND, OFFSET(1)))
FUNCTION(ARRAY, triu, "m, k=0", "A copy with zeros below diagonal `k` of the last two axes.",
         ambi_triu(OPERAND, OFFSET(1)))

FUNCTION(ARRAY, diag_indices, "n, ndim=2 -> tuple[Tensor, ...]",
         "Indices of the main diagonal of `ndim` axes of size `n`.",
         diagonal_indices(call, ambi_arange(0, SIZE(0), 1, AMBI_INT64), INTEGER(1)))
FUNCTION(ARRAY, diag_indices_from, "arr -> tuple[Tensor, ...]",
         "Indices of the main diagonal of `arr`, whose axes have one size.",
         diagonal_indices_of(call, TENSOR(0)))
FUNCTION(ARRAY, tril_indices, "n, k=0, m=None -> tuple[Tensor, Tensor]",
         "Indices of the elements on and below diagonal `k` of an `n` by `m` matrix.",
         unstack_row(call, ambi_tril_indices(SIZE(0), COLUMNS(2), OFFSET(1)), 0))
FUNCTION(ARRAY, triu_indices, "n, k=0, m=None -> tuple[Tensor, Tensor]",
         "Indices of the elements on and above diagonal `k` of an `n` by `m` matrix.",
         unstack_row(call, ambi_triu_indices(SIZE(0), COLUMNS(2), OFFSET(1)), 0))
FUNCTION(ARRAY, tril_indices_from, "arr, k=0 -> tuple[Tensor, Tensor]",
         "Indices of the elements of a matrix on and below diagonal `k`.",
         triangle_indices_of(call, ambi_tril_indices))
FUNCTION(ARRAY, triu_indices_from, "arr, k=0 -> tuple[Tensor, Tensor]",
         "Indices of the elements of a matrix on and above diagonal `k`.",
         triangle_indices_of(call, ambi_triu_indices))
