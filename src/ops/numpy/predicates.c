/* Tests and comparisons that are composed from the rows of the elementwise table. */
#include <math.h>

#include "ops/global/layouts.h"
#include "ops/numpy/cast.h"
#include "ops/ops.h"
#include "tensor/examples.h"

static ambi_tensor *is_infinity(const char *name, ambi_tensor *x, double infinity) {
    ambi_require_kind(name, ambi_dtype_of(x), AMBI_ORDERED);
    return ambi_is_kind(ambi_dtype_of(x), AMBI_EXACT) ? ambi_zeros_like(x, AMBI_BOOL)
                                                      : ambi_equal(x, ambi_scalar(infinity));
}

ambi_tensor *ambi_isposinf(ambi_tensor *x) {
    return is_infinity("isposinf", x, INFINITY);
}

ambi_tensor *ambi_isneginf(ambi_tensor *x) {
    return is_infinity("isneginf", x, -INFINITY);
}

ambi_tensor *ambi_isreal(ambi_tensor *x) {
    return ambi_is_kind(ambi_dtype_of(x), AMBI_COMPLEX) ? ambi_logical_not(ambi_imag(x))
                                                        : ambi_ones_like(x, AMBI_BOOL);
}

ambi_tensor *ambi_iscomplex(ambi_tensor *x) {
    return ambi_is_kind(ambi_dtype_of(x), AMBI_COMPLEX) ? ambi_astype(ambi_imag(x), AMBI_BOOL)
                                                        : ambi_zeros_like(x, AMBI_BOOL);
}

static ambi_tensor *same_values(ambi_tensor *x, ambi_tensor *y, bool equal_nan) {
    ambi_tensor *same = ambi_equal(x, y);
    return equal_nan ? ambi_bitwise_or(same, ambi_bitwise_and(ambi_isnan(x), ambi_isnan(y))) : same;
}

/* `x` in the dtype that closeness is judged in. Integers and lone Python numbers are judged in 64
 * bits, since the answer is a bool, which float32 would only make wrong. */
static ambi_tensor *as_judged(ambi_tensor *x, ambi_tensor *other) {
    ambi_dtype dtype = ambi_result_type(AMBI_TENSORS(x, other));
    bool follows_float = (!x->weak && ambi_is_kind(ambi_dtype_of(x), AMBI_INEXACT)) ||
                         (!other->weak && ambi_is_kind(ambi_dtype_of(other), AMBI_INEXACT));
    if (x->weak && follows_float)
        x = ambi_astype(x, dtype);
    return ambi_settle_as(x,
                          ambi_promote_types(dtype, follows_float ? AMBI_FLOAT32 : AMBI_FLOAT64));
}

ambi_tensor *ambi_isclose(ambi_tensor *x, ambi_tensor *y, ambi_tensor *relative,
                          ambi_tensor *absolute, bool equal_nan) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *value = as_judged(x, y), *reference = as_judged(y, x);
    ambi_scope inner = ambi_scope_open();
    ambi_tensor *limit = ambi_scope_return(inner, ambi_multiply(ambi_abs(reference), relative));
    limit = ambi_scope_return(inner, ambi_add(limit, absolute));
    ambi_tensor *near =
        ambi_scope_return(inner, ambi_less_equal(ambi_abs(ambi_subtract(value, reference)), limit));
    near = ambi_bitwise_and(near, ambi_isfinite(reference));
    return ambi_scope_return(scope,
                             ambi_bitwise_or(near, same_values(value, reference, equal_nan)));
}

ambi_tensor *ambi_allclose(ambi_tensor *x, ambi_tensor *y, ambi_tensor *relative,
                           ambi_tensor *absolute, bool equal_nan) {
    return ambi_all(ambi_isclose(x, y, relative, absolute, equal_nan), AMBI_ALL_AXES, false);
}

static ambi_tensor *never(ambi_tensor *x) {
    return ambi_placed_with(ambi_zeros(AMBI_NO_DIMS, AMBI_BOOL), x);
}

/* Symbolic sizes are compared when the program runs, and the elements where both have them. */
ambi_tensor *ambi_array_equal(ambi_tensor *x, ambi_tensor *y, bool equal_nan) {
    if (ambi_ndim(x) != ambi_ndim(y))
        return never(x);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *same_shape = NULL;
    for (int axis = 0; axis < ambi_ndim(x); axis++) {
        ambi_dim a = ambi_axis_size(x, axis), b = ambi_axis_size(y, axis);
        if (a == b)
            continue;
        if (!ambi_dim_is_symbol(a) && !ambi_dim_is_symbol(b))
            return ambi_scope_return(scope, never(x));
        ambi_tensor *same_size = ambi_equal(ambi_dim_scalar(a), ambi_dim_scalar(b));
        same_shape = same_shape ? ambi_bitwise_and(same_shape, same_size) : same_size;
        x = ambi_slice(x, axis, 0, ambi_dim_min(a, b), 1);
        y = ambi_slice(y, axis, 0, ambi_dim_min(a, b), 1);
    }
    ambi_tensor *same = ambi_all(same_values(x, y, equal_nan), AMBI_ALL_AXES, false);
    return ambi_scope_return(scope, same_shape ? ambi_bitwise_and(same, same_shape) : same);
}

/* Whether a symbol is 1 decides how it broadcasts, so sizes that differ are made known. */
ambi_tensor *ambi_array_equiv(ambi_tensor *x, ambi_tensor *y) {
    for (int back = 1; back <= ambi_ndim(x) && back <= ambi_ndim(y); back++) {
        ambi_dim a = ambi_axis_size(x, -back), b = ambi_axis_size(y, -back);
        if (a != 1 && b != 1 && !ambi_dim_require_equal(a, b) &&
            ambi_dim_specialize(a, "array_equiv") != 1 &&
            ambi_dim_specialize(b, "array_equiv") != 1)
            return never(x);
    }
    return ambi_all(ambi_equal(x, y), AMBI_ALL_AXES, false);
}
