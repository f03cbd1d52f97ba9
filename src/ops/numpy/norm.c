/* Norms of vectors and of matrices. */
#include <math.h>

#include "ops/numpy/cast.h"
#include "ops/numpy/contraction.h"
#include "ops/numpy/norm.h"
#include "ops/numpy/reduce.h"
#include "ops/ops.h"

/* A dtype in which the squares of `dtype` do not overflow, for those that are narrow. */
static ambi_dtype squaring_type(ambi_dtype dtype) {
    bool has_wide_range =
        dtype == AMBI_BFLOAT16 || (ambi_is_kind(dtype, AMBI_EXACT) && ambi_dtype_size(dtype) >= 4);
    return has_wide_range ? AMBI_FLOAT64 : ambi_working_type(ambi_inexact_type(dtype));
}

static ambi_dtype norm_type(ambi_tensor *x) {
    return ambi_real_type(ambi_inexact_type(ambi_result_type(&x, 1)));
}

/* The cast comes first, since the most negative integer is its own absolute value. */
static ambi_tensor *magnitudes_of(ambi_tensor *x) {
    return ambi_abs(ambi_astype(x, ambi_inexact_type(ambi_result_type(&x, 1))));
}

/* Of magnitudes, so that of none is 0. */
static ambi_tensor *largest(ambi_tensor *x, ambi_dims axes) {
    for (int i = 0; i < axes.count; i++)
        x = ambi_fill_if_empty(x, (int)axes.at[i], ambi_boolean(false));
    return ambi_max(x, axes, true);
}

static ambi_tensor *extreme(ambi_tensor *magnitudes, ambi_dims axes, double sign) {
    for (int i = 0; i < axes.count && sign < 0; i++)
        if (!ambi_dim_require_at_most(1, ambi_axis_size(magnitudes, axes.at[i])))
            return AMBI_RAISE(AMBI_VALUE_ERROR,
                              "norm: axis %d is empty, so it has no smallest item",
                              (int)axes.at[i]);
    return sign > 0 ? largest(magnitudes, axes) : ambi_min(magnitudes, axes, true);
}

static ambi_tensor *power(ambi_tensor *x, double exponent) {
    return exponent == 0.5 ? ambi_sqrt(x) : ambi_power(x, ambi_scalar(exponent));
}

/* Any program may be differentiated later. */
ambi_tensor *ambi_guarded_power(ambi_tensor *x, double exponent) {
    if (!ambi_is_tracing() && !ambi_requires_grad(x))
        return power(x, exponent);
    ambi_tensor *is_zero = ambi_equal(x, ambi_integer(0));
    return ambi_where(is_zero, ambi_scalar(exponent > 0 ? 0 : INFINITY),
                      power(ambi_where(is_zero, ambi_integer(1), x), exponent));
}

/* A product needs no tensor of squares. Nor does a program that sums rows, and that can fuse. */
static ambi_tensor *sum_of_squares(ambi_tensor *x, ambi_dims axes) {
    if (ambi_is_tracing() && axes.count == 1 && axes.at[0] == ambi_ndim(x) - 1 && axes.at[0] > 0)
        return ambi_sum(ambi_real(ambi_multiply(ambi_conj(x), x)), axes, AMBI_DEFAULT_DTYPE, true);
    uint32_t summed = ambi_check_axes("norm", &axes, ambi_ndim(x));
    ambi_labels all = {ambi_ndim(x), {0}}, others = {0};
    for (int axis = 0; axis < all.count; axis++) {
        all.at[axis] = (uint8_t)axis;
        if (!(summed >> axis & 1))
            others.at[others.count++] = (uint8_t)axis;
    }
    ambi_tensor *total = ambi_contract("norm", (ambi_tensor *[]){ambi_conj(x), x},
                                       (ambi_labels[]){all, all}, 2, &others, ambi_dtype_of(x));
    return ambi_expand_dims(ambi_real(total), axes);
}

/* The magnitudes are divided by the one that matters most, so that no power overflows. The norm is
 * the same for any scale, which therefore needs no gradient. */
static ambi_tensor *power_norm(ambi_tensor *magnitudes, ambi_dims axes, double order) {
    ambi_tensor *peak = ambi_detach(magnitudes);
    peak = order > 0 ? largest(peak, axes) : ambi_reciprocal(largest(ambi_reciprocal(peak), axes));
    ambi_tensor *usable = ambi_logical_and(ambi_isfinite(peak), peak);
    ambi_tensor *scale = ambi_where(usable, peak, ambi_integer(1));
    ambi_tensor *powers = ambi_guarded_power(ambi_divide(magnitudes, scale), order);
    ambi_tensor *total = ambi_sum(powers, axes, AMBI_DEFAULT_DTYPE, true);
    return ambi_multiply(ambi_guarded_power(total, 1 / order), scale);
}

/* With the axes kept, which are given from 0 up. */
static ambi_tensor *vector_norm(ambi_tensor *x, double order, ambi_dims axes) {
    if (order == 0)
        return ambi_sum(ambi_astype(x, AMBI_BOOL), axes, AMBI_INT64, true);
    if (order == 1)
        return ambi_sum(magnitudes_of(x), axes, AMBI_DEFAULT_DTYPE, true);
    if (isinf(order))
        return extreme(magnitudes_of(x), axes, order);
    x = ambi_astype(x, squaring_type(ambi_result_type(&x, 1)));
    return order == 2 ? ambi_guarded_power(sum_of_squares(x, axes), 0.5)
                      : power_norm(ambi_abs(x), axes, order);
}

static ambi_tensor *finish(ambi_scope scope, ambi_tensor *norms, ambi_tensor *x, ambi_dims axes,
                           bool keepdims) {
    norms = ambi_astype(norms, norm_type(x));
    return ambi_scope_return(scope, keepdims ? norms : ambi_squeeze(norms, axes));
}

ambi_tensor *ambi_vector_norm(ambi_tensor *x, double order, ambi_dims axes, bool keepdims) {
    if (isnan(order))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "norm: the order is NaN");
    uint32_t bits = ambi_check_axes("norm", &axes, ambi_ndim(x));
    axes = AMBI_NO_DIMS;
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        if (bits >> axis & 1)
            axes.at[axes.count++] = axis;
    ambi_scope scope = ambi_scope_open();
    return finish(scope, vector_norm(x, order, axes), x, axes, keepdims);
}

ambi_tensor *ambi_matrix_norm(ambi_tensor *x, double order, ambi_dims axes, bool keepdims) {
    if (fabs(order) != 1 && !isinf(order))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "norm: for a matrix, order %g %s; use 'fro', 1, -1, inf or -inf", order,
                          fabs(order) == 2 ? "needs singular values, which Ambi does not compute"
                                           : "has no meaning");
    if (axes.count != 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "norm: a matrix has two axes");
    ambi_check_axes("norm", &axes, ambi_ndim(x));
    int summed = ambi_check_axis("norm", axes.at[isinf(order) != 0], ambi_ndim(x));
    int compared = ambi_check_axis("norm", axes.at[isinf(order) == 0], ambi_ndim(x));
    if (!ambi_ok())
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *sums = vector_norm(x, 1, AMBI_DIMS(summed));
    return finish(scope, extreme(sums, AMBI_DIMS(compared), order), x, axes, keepdims);
}
