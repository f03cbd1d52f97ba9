/* Diagonals, triangles and the matrices made of them. */
#include "ops/primitives/diagonal.h"

#include "ops/global/layouts.h"
#include "ops/numpy/index.h"
#include "ops/numpy/masks.h"
#include "ops/numpy/repeat.h"
#include "ops/ops.h"

static ambi_tensor *diagonal_of(const char *name, ambi_tensor *x, ambi_dim offset, int64_t axis1,
                                int64_t axis2) {
    if (ambi_ndim(x) < 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: needs at least two axes, not shape %s", name,
                          AMBI_SHAPE_TEXT(&x->array));
    ambi_check_axes(name, &AMBI_DIMS(axis1, axis2), ambi_ndim(x));
    return ambi_diagonal_view(x, offset, ambi_check_axis(name, axis1, ambi_ndim(x)),
                              ambi_check_axis(name, axis2, ambi_ndim(x)));
}

ambi_tensor *ambi_diagonal(ambi_tensor *x, ambi_dim offset, int64_t axis1, int64_t axis2) {
    ambi_tensor *diagonal = diagonal_of("diagonal", x, offset, axis1, axis2);
    return ambi_broadcast_to(diagonal, ambi_shape(diagonal)); /* which is read-only, as NumPy's */
}

ambi_tensor *ambi_matrix_trace(ambi_tensor *x, ambi_dim offset, int64_t axis1, int64_t axis2,
                               ambi_dtype dtype) {
    return ambi_sum(diagonal_of("trace", x, offset, axis1, axis2), AMBI_DIMS(-1), dtype, false);
}

/* Zeros, with `values` on a diagonal. */
static ambi_tensor *diagonal_matrix(const char *name, ambi_dims shape, ambi_dim offset,
                                    ambi_tensor *values, ambi_dtype dtype) {
    if (!ambi_check_shape(name, &shape))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *matrix = ambi_zeros_for(values, shape, dtype);
    ambi_assign(ambi_diagonal_view(matrix, offset, 0, 1), values);
    return ambi_scope_return(scope, ambi_ok() ? matrix : ambi_poison());
}

ambi_tensor *ambi_eye(ambi_dim rows, ambi_dim columns, ambi_dim offset, ambi_dtype dtype) {
    return diagonal_matrix("eye", AMBI_DIMS(rows, columns), offset, ambi_integer(1),
                           ambi_dtype_or("eye", dtype, AMBI_FLOAT32));
}

ambi_tensor *ambi_diagflat(ambi_tensor *x, ambi_dim offset) {
    ambi_dim distance = ambi_dim_max(offset, ambi_dim_multiply(offset, -1));
    ambi_dim size = ambi_dim_add(ambi_element_count(ambi_prepare(x)), distance);
    return diagonal_matrix("diagflat", AMBI_DIMS(size, size), offset, ambi_flatten(x, 0, -1),
                           ambi_result_type(&x, 1));
}

ambi_tensor *ambi_diag(ambi_tensor *x, ambi_dim offset) {
    if (ambi_ndim(x) != 1 && ambi_ndim(x) != 2)
        return AMBI_RAISE(
            AMBI_VALUE_ERROR,
            "diag: needs a vector or a matrix, not shape %s; see diagonal and diagflat",
            AMBI_SHAPE_TEXT(&x->array));
    return ambi_ndim(x) == 1 ? ambi_diagflat(x, offset) : ambi_diagonal(x, offset, 0, 1);
}

/* In C order, the diagonal of a matrix is every (columns + 1)th element, and so are its wraps. */
static void fill_wrapped(ambi_tensor *x, ambi_tensor *values) {
    ambi_dim step = ambi_dim_add(ambi_axis_size(x, 1), 1);
    ambi_dim count =
        ambi_dim_divide(ambi_dim_add(ambi_element_count(x), ambi_axis_size(x, 1)), step);
    ambi_put(x, ambi_multiply(ambi_iota(count), ambi_dim_scalar(step)), values, AMBI_INDEX_CHECK);
}

bool ambi_require_cube(const char *name, const ambi_tensor *x) {
    bool fits = ambi_ndim(x) >= 2;
    for (int axis = 1; axis < ambi_ndim(x); axis++)
        fits = fits && ambi_dim_require_equal(ambi_axis_size(x, axis), ambi_axis_size(x, 0));
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs two or more axes of one size, not shape %s", name,
                  AMBI_SHAPE_TEXT(&x->array));
    return ambi_ok();
}

ambi_tensor *ambi_fill_diagonal(ambi_tensor *x, ambi_tensor *values, bool wrap) {
    int ndim = ambi_ndim(ambi_prepare(x));
    if (ndim != 2 && !ambi_require_cube("fill_diagonal", x))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    values = ambi_as_written("fill_diagonal", values, ambi_dtype_of(x));
    if (wrap && ndim == 2) {
        fill_wrapped(x, values);
        return ambi_end_write(scope, x);
    }
    ambi_tensor *diagonal = x;
    while (ambi_ndim(diagonal) > 1)
        diagonal = ambi_diagonal_view(diagonal, 0, 0, 1);
    ambi_dim count = ambi_fillable(ambi_element_count(diagonal), values);
    ambi_assign(ambi_slice(diagonal, 0, 0, count, 1), ambi_cycled(values, count));
    return ambi_end_write(scope, x);
}

/* Triangles */

static ambi_dim clamp(ambi_dim value, ambi_dim low, ambi_dim high) {
    return ambi_dim_min(ambi_dim_max(value, low), high);
}

/* The mask of the elements on and below a diagonal, or on and above it. */
static ambi_tensor *triangle(const char *name, ambi_dim rows, ambi_dim columns, ambi_dim offset,
                             bool lower) {
    ambi_dims shape = AMBI_DIMS(rows, columns);
    if (!ambi_check_shape(name, &shape) || !ambi_require_room(name, shape, AMBI_BOOL))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *edge = ambi_add(ambi_iota(rows), ambi_dim_scalar(offset));
    edge = ambi_expand_dims(edge, AMBI_DIMS(1));
    return ambi_scope_return(scope, lower ? ambi_less_equal(ambi_iota(columns), edge)
                                          : ambi_greater_equal(ambi_iota(columns), edge));
}

ambi_tensor *ambi_tri(ambi_dim rows, ambi_dim columns, ambi_dim offset, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *mask = triangle("tri", rows, columns, offset, true);
    return ambi_scope_return(scope, ambi_astype(mask, ambi_dtype_or("tri", dtype, AMBI_FLOAT32)));
}

static ambi_tensor *keep_triangle(const char *name, ambi_tensor *x, ambi_dim offset, bool lower) {
    if (ambi_ndim(x) == 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: a 0-d tensor has no diagonal", name);
    ambi_scope scope = ambi_scope_open();
    /* As in NumPy, a vector stands for the square matrix of which it is every row. */
    ambi_dim rows = ambi_axis_size(x, ambi_ndim(x) == 1 ? -1 : -2);
    ambi_tensor *kept = triangle(name, rows, ambi_axis_size(x, -1), offset, lower);
    return ambi_scope_return(scope, ambi_where(kept, x, ambi_boolean(false)));
}

ambi_tensor *ambi_tril(ambi_tensor *x, ambi_dim offset) {
    return keep_triangle("tril", x, offset, true);
}

ambi_tensor *ambi_triu(ambi_tensor *x, ambi_dim offset) {
    return keep_triangle("triu", x, offset, false);
}

/* 1 + 2 + ... + steps, where no term counts for more than `most`. */
static ambi_dim staircase(ambi_dim steps, ambi_dim most) {
    ambi_dim rising = clamp(steps, 0, most),
             level = ambi_dim_max(ambi_dim_subtract(steps, most), 0);
    return ambi_dim_add(ambi_dim_divide(ambi_dim_multiply(rising, ambi_dim_add(rising, 1)), 2),
                        ambi_dim_multiply(level, most));
}

/* The number of elements on and below a diagonal, of which row i has i + offset + 1 at most. */
static ambi_dim count_lower(ambi_dim rows, ambi_dim columns, ambi_dim offset) {
    offset = clamp(offset, ambi_dim_multiply(rows, -1), columns);
    return ambi_dim_subtract(staircase(ambi_dim_add(rows, offset), columns),
                             staircase(offset, columns));
}

ambi_tensor *ambi_tril_indices(ambi_dim rows, ambi_dim columns, ambi_dim offset) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *mask = triangle("tril_indices", rows, columns, offset, true);
    return ambi_scope_return(scope, ambi_nonzero_counted(mask, count_lower(rows, columns, offset)));
}

ambi_tensor *ambi_triu_indices(ambi_dim rows, ambi_dim columns, ambi_dim offset) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *mask = triangle("triu_indices", rows, columns, offset, false);
    ambi_dim count = count_lower(columns, rows, ambi_dim_multiply(offset, -1)); /* transposed */
    return ambi_scope_return(scope, ambi_nonzero_counted(mask, count));
}

ambi_tensor *ambi_vander(ambi_tensor *x, ambi_dim columns, bool increasing) {
    if (ambi_ndim(x) != 1)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "vander: needs a vector, not shape %s",
                          AMBI_SHAPE_TEXT(&x->array));
    ambi_dims shape = AMBI_DIMS(ambi_axis_size(x, 0), columns);
    ambi_dtype dtype = ambi_promote_types(ambi_dtype_of(x), AMBI_INT64);
    if (!ambi_check_shape("vander", &shape) || !ambi_require_room("vander", shape, dtype))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    /* A running product has exact gradients at zero, where those of a power are undefined. */
    ambi_tensor *factors =
        ambi_where(ambi_iota(columns), ambi_expand_dims(x, AMBI_DIMS(1)), ambi_boolean(true));
    ambi_tensor *powers = ambi_scope_return(scope, ambi_cumprod(factors, 1, dtype));
    return ambi_scope_return(scope,
                             increasing ? powers : ambi_copy(ambi_flip(powers, AMBI_DIMS(1))));
}
