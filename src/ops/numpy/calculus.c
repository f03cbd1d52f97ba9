/* Differences, integrals and interpolation of samples. */
#include <math.h>

#include "ops/numpy/calculus.h"
#include "ops/numpy/cast.h"
#include "ops/numpy/reduce.h"
#include "ops/numpy/vectors.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"

/* Element `index` along `axis`, which stays. A negative one counts from the end. */
static ambi_tensor *layer(ambi_tensor *x, int axis, int64_t index) {
    return ambi_slice(x, axis, index < 0 ? ambi_dim_add(ambi_axis_size(x, axis), index) : index, 1,
                      1);
}

static ambi_tensor *steps_along(ambi_tensor *x, int64_t axis) {
    return (ambi_dtype_of(x) == AMBI_BOOL ? ambi_not_equal : ambi_subtract)(
        ambi_all_but_first(x, axis), ambi_all_but_last(x, axis));
}

/* The vector `x` along one of `ndim` axes. */
static ambi_tensor *lying_along(ambi_tensor *x, int axis, int ndim) {
    ambi_dims shape = {ndim, {0}};
    for (int other = 0; other < ndim; other++)
        shape.at[other] = other == axis ? ambi_element_count(x) : 1;
    return ambi_reshape(x, shape);
}

/* Differences */

/* Joins those of three parts that are not NULL, in `dtype`. */
static ambi_tensor *join_present(ambi_tensor *const *parts, int axis, ambi_dtype dtype) {
    ambi_tensor *present[3];
    int count = 0;
    for (int i = 0; i < 3; i++)
        if (parts[i])
            present[count++] = ambi_settle_as(parts[i], dtype);
    return count == 1 ? present[0] : ambi_concatenate(present, count, axis);
}

ambi_tensor *ambi_diff(ambi_tensor *x, int64_t order, int64_t axis, ambi_tensor *before,
                       ambi_tensor *after) {
    if (order == 0)
        return x;
    if (order < 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "diff: the order, %lld, is negative", (long long)order);
    if (ambi_ndim(x) == 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "diff: a 0-d tensor has no neighbours");
    ambi_scope scope = ambi_scope_open();
    int along = ambi_check_axis("diff", axis, ambi_ndim(x));
    ambi_tensor *parts[] = {before, x, after};
    ambi_dtype dtype = ambi_result_type(parts, 3);
    /* As in NumPy, a weak integer counts as int64 here, so that narrow differences do not wrap. */
    for (int i = 0; i < 3; i++)
        if (parts[i] && ambi_is_kind(dtype, AMBI_INTEGER))
            dtype = ambi_promote_types(dtype, ambi_dtype_of(parts[i]));
    for (int i = 0; i < 3; i++)
        if (parts[i] && ambi_ndim(parts[i]) == 0)
            parts[i] = ambi_broadcast_to(ambi_settle_as(parts[i], dtype),
                                         ambi_reduced_shape(x, 1U << along, true));
    x = join_present(parts, along, dtype);
    do
        x = ambi_scope_return(scope, steps_along(x, along));
    while (--order && ambi_ok() && ambi_axis_size(x, along) != 0);
    return x;
}

ambi_tensor *ambi_ediff1d(ambi_tensor *x, ambi_tensor *before, ambi_tensor *after) {
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = ambi_dtype_of(x);
    ambi_require_kind("ediff1d", dtype, AMBI_NUMBER);
    ambi_tensor *parts[] = {before, steps_along(ambi_as_vector(x), 0), after};
    for (int i = 0; i < 3; i += 2) {
        if (!parts[i])
            continue;
        if (!ambi_casts_within_kind(ambi_result_type(AMBI_TENSORS(x, parts[i])), dtype))
            ambi_fail(AMBI_TYPE_ERROR, "ediff1d: %s cannot be joined to differences in %s",
                      ambi_dtype_name(ambi_result_type(&parts[i], 1)), ambi_dtype_name(dtype));
        parts[i] = ambi_as_vector(ambi_settle_as(parts[i], dtype));
    }
    return ambi_scope_return(scope, join_present(parts, 0, dtype));
}

/* The distances between samples: 0-d, or with the rank of `y`. */
static ambi_tensor *widths_of(ambi_tensor *y, ambi_tensor *spacing, int axis) {
    ambi_dtype dtype = ambi_real_type(ambi_dtype_of(y));
    ambi_require_kind("gradient", ambi_dtype_of(spacing), AMBI_ORDERED);
    if (ambi_ndim(spacing) == 0)
        return ambi_settle_as(spacing, dtype);
    if (ambi_ndim(spacing) != 1 ||
        !ambi_dim_require_equal(ambi_axis_size(spacing, 0), ambi_axis_size(y, axis)))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "gradient: coordinates of shape %s do not fit axis %d of shape %s",
                          AMBI_SHAPE_TEXT(&spacing->array), axis, AMBI_SHAPE_TEXT(&y->array));
    spacing = ambi_astype(spacing, ambi_difference_type(ambi_dtype_of(spacing)));
    return lying_along(ambi_astype(steps_along(spacing, 0), dtype), axis, ambi_ndim(y));
}

static ambi_tensor *inner_slopes(ambi_tensor *y, ambi_tensor *widths, int axis) {
    if (ambi_ndim(widths) == 0) {
        ambi_dim count = ambi_dim_subtract(ambi_axis_size(y, axis), 2);
        ambi_tensor *rise =
            ambi_subtract(ambi_slice(y, axis, 2, count, 1), ambi_slice(y, axis, 0, count, 1));
        return ambi_divide(rise, ambi_add(widths, widths));
    }
    /* The parabola through three samples: the slope of each side, weighted by the other's width. */
    ambi_tensor *slopes = ambi_divide(steps_along(y, axis), widths);
    ambi_tensor *left = ambi_all_but_last(widths, axis), *right = ambi_all_but_first(widths, axis);
    return ambi_divide(ambi_add(ambi_multiply(ambi_all_but_last(slopes, axis), right),
                                ambi_multiply(ambi_all_but_first(slopes, axis), left)),
                       ambi_add(left, right));
}

/* The slope of the first or last piece. For order 2, that of the parabola at its outer end, which
 * is as far from the piece's slope as that at its inner end is. */
static ambi_tensor *edge_slope(ambi_tensor *y, ambi_tensor *widths, ambi_tensor *inner, int axis,
                               bool is_last, int64_t order) {
    int64_t end = is_last ? -1 : 0;
    ambi_tensor *rise = ambi_subtract(layer(y, axis, is_last ? -1 : 1), layer(y, axis, 2 * end));
    ambi_tensor *slope = ambi_divide(rise, ambi_ndim(widths) ? layer(widths, axis, end) : widths);
    return order == 1 ? slope : ambi_subtract(ambi_add(slope, slope), layer(inner, axis, end));
}

ambi_tensor *ambi_sample_gradient(ambi_tensor *y, ambi_tensor *spacing, int64_t axis,
                                  int64_t edge_order) {
    int along = ambi_check_axis("gradient", axis, ambi_ndim(y));
    if (edge_order != 1 && edge_order != 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "gradient: edge_order must be 1 or 2, not %lld",
                          (long long)edge_order);
    if (!ambi_dim_require_at_most(edge_order + 1, ambi_axis_size(y, along)))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "gradient: axis %d of shape %s needs at least %d samples", along,
                          AMBI_SHAPE_TEXT(&y->array), (int)edge_order + 1);
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = ambi_inexact_type(ambi_dtype_of(y));
    y = ambi_astype(y, ambi_difference_type(ambi_dtype_of(y)));
    ambi_tensor *widths = widths_of(y, spacing ? spacing : ambi_integer(1), along);
    ambi_tensor *inner = inner_slopes(y, widths, along);
    ambi_tensor *parts[] = {edge_slope(y, widths, inner, along, false, edge_order), inner,
                            edge_slope(y, widths, inner, along, true, edge_order)};
    return ambi_scope_return(scope, ambi_reshape(join_present(parts, along, dtype), ambi_shape(y)));
}

/* Integrals */

ambi_tensor *ambi_trapezoid(ambi_tensor *y, ambi_tensor *x, ambi_tensor *step, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    int along = ambi_check_axis("trapezoid", axis, ambi_ndim(y));
    ambi_dtype own = ambi_result_type(AMBI_TENSORS(y, x ? x : step));
    ambi_dtype wide = ambi_difference_type(own);
    if (x) {
        x = ambi_astype(x, ambi_promote_types(ambi_difference_type(ambi_dtype_of(x)), wide));
        int own_axis = ambi_ndim(x) == 1 ? 0 : ambi_check_axis("trapezoid", axis, ambi_ndim(x));
        if (!ambi_dim_require_equal(ambi_axis_size(x, own_axis), ambi_axis_size(y, along)))
            ambi_fail(AMBI_VALUE_ERROR,
                      "trapezoid: coordinates of shape %s do not fit axis %d of shape %s",
                      AMBI_SHAPE_TEXT(&x->array), along, AMBI_SHAPE_TEXT(&y->array));
        step = steps_along(x, own_axis);
        step = ambi_ndim(x) == 1 ? lying_along(step, along, ambi_ndim(y)) : step;
    }
    y = ambi_astype(y, wide);
    ambi_tensor *sides = ambi_add(ambi_all_but_last(y, along), ambi_all_but_first(y, along));
    ambi_tensor *twice = ambi_sum(ambi_multiply(sides, ambi_astype(step, wide)),
                                  AMBI_DIMS(along - ambi_ndim(y)), wide, false);
    return ambi_scope_return(
        scope, ambi_astype(ambi_multiply(twice, ambi_scalar(0.5)), ambi_inexact_type(own)));
}

/* Interpolation */

ambi_tensor *ambi_lerp(ambi_tensor *a, ambi_tensor *b, ambi_tensor *share) {
    ambi_scope scope = ambi_scope_open();
    /* From the nearer end, by at most half the gap. */
    ambi_tensor *is_late = ambi_greater_equal(share, ambi_scalar(0.5));
    ambi_tensor *end = ambi_where(is_late, b, a), *away = ambi_subtract(share, is_late);
    ambi_tensor *gap = ambi_subtract(b, a), *is_finite = ambi_isfinite(gap);
    ambi_tensor *near =
        ambi_add(end, ambi_multiply(away, ambi_where(is_finite, gap, ambi_integer(0))));
    /* A gap that is not finite must stay out of the products that the gradient goes through. */
    ambi_tensor *fixed = ambi_detach(share);
    ambi_tensor *limit =
        ambi_add(ambi_multiply(a, ambi_subtract(ambi_integer(1), fixed)), ambi_multiply(b, fixed));
    ambi_tensor *is_near = ambi_logical_or(is_finite, ambi_logical_not(away));
    return ambi_scope_return(scope, ambi_where(is_near, near, limit));
}

static bool check_knots(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp) {
    ambi_require_kind("interp", ambi_result_type(AMBI_TENSORS(x, xp)), AMBI_ORDERED);
    ambi_require_vector("interp", "xp", xp);
    ambi_require_same_shape("interp", &xp->array, &fp->array);
    if (!ambi_dim_require_at_most(1, ambi_element_count(xp)))
        ambi_fail(AMBI_VALUE_ERROR, "interp: xp is empty, so there is nothing to interpolate");
    return ambi_ok();
}

/* How far `x` is from `low` to `high`. A piece that has no width, or no beginning, is at its end.
 */
static ambi_tensor *share_of_piece(ambi_tensor *x, ambi_tensor *low, ambi_tensor *high) {
    ambi_tensor *has_width =
        ambi_logical_and(ambi_less(low, high), ambi_greater(low, ambi_scalar(-INFINITY)));
    return ambi_divide(ambi_where(has_width, ambi_subtract(x, low), ambi_integer(1)),
                       ambi_where(has_width, ambi_subtract(high, low), ambi_integer(1)));
}

static ambi_tensor *value_beyond(ambi_tensor *given, ambi_tensor *fp, int64_t end,
                                 ambi_dtype dtype) {
    if (given && ambi_ndim(given) != 0)
        return AMBI_RAISE(AMBI_TYPE_ERROR, "interp: left and right are scalars, not of shape %s",
                          AMBI_SHAPE_TEXT(&given->array));
    return ambi_settle_as(given ? given : ambi_slice_at(fp, 0, end), dtype);
}

/* `x` and `xp` have one floating dtype, and the result has `dtype`. */
static ambi_tensor *interpolate(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp, ambi_tensor *left,
                                ambi_tensor *right, ambi_dtype dtype) {
    ambi_dtype wide = ambi_promote_types(ambi_dtype_of(x), dtype);
    ambi_tensor *first = ambi_slice_at(xp, 0, 0), *last = ambi_slice_at(xp, 0, -1);
    ambi_tensor *is_before = ambi_less(x, first), *is_after = ambi_greater(x, last);
    ambi_tensor *is_within =
        ambi_logical_and(ambi_greater_equal(x, first), ambi_less_equal(x, last));
    ambi_tensor *beyond =
        ambi_where(is_before, value_beyond(left, fp, 0, wide),
                   ambi_where(is_after, value_beyond(right, fp, -1, wide), ambi_nan()));
    x = ambi_where(is_within, x, ambi_detach(first));

    /* One knot alone is both ends of one piece. */
    ambi_dim pieces = ambi_dim_max(ambi_dim_subtract(ambi_element_count(xp), 1), 1);
    ambi_dim ends = ambi_dim_subtract(ambi_element_count(xp), pieces);
    ambi_tensor *piece =
        ambi_searchsorted(ambi_slice(xp, 0, ends, ambi_dim_subtract(pieces, 1), 1), x, true, NULL);
    ambi_tensor *share = share_of_piece(x, ambi_take(xp, piece, 0),
                                        ambi_take(ambi_slice(xp, 0, ends, pieces, 1), piece, 0));
    ambi_tensor *from = ambi_astype(ambi_take(fp, piece, 0), wide);
    ambi_tensor *to = ambi_astype(ambi_take(ambi_slice(fp, 0, ends, pieces, 1), piece, 0), wide);
    return ambi_astype(ambi_where(is_within, ambi_lerp(from, to, share), beyond), dtype);
}

static ambi_dtype interpolated_type(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp) {
    return ambi_inexact_type(ambi_result_type(AMBI_TENSORS(x, xp, fp)));
}

static ambi_dtype coordinate_type(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp) {
    ambi_dtype own = ambi_difference_type(ambi_comparison_type(x, xp));
    return ambi_promote_types(own, ambi_real_type(ambi_difference_type(ambi_dtype_of(fp))));
}

ambi_tensor *ambi_interp(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp, ambi_tensor *left,
                         ambi_tensor *right) {
    if (!check_knots(x, xp, fp))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = interpolated_type(x, xp, fp), real = coordinate_type(x, xp, fp);
    return ambi_scope_return(
        scope, interpolate(ambi_settle_as(x, real), ambi_astype(xp, real), fp, left, right, dtype));
}

/* The vector, with its last element less `shift` before it, and its first plus `shift` after it. */
static ambi_tensor *wrapped(ambi_tensor *x, ambi_tensor *shift) {
    ambi_tensor *before = layer(x, 0, -1), *after = layer(x, 0, 0);
    return ambi_concatenate(AMBI_TENSORS(shift ? ambi_subtract(before, shift) : before, x,
                                         shift ? ambi_add(after, shift) : after),
                            0);
}

ambi_tensor *ambi_interp_periodic(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp,
                                  ambi_tensor *period) {
    if (ambi_ndim(period) != 0)
        ambi_fail(AMBI_VALUE_ERROR, "interp: the period is a scalar, not of shape %s",
                  AMBI_SHAPE_TEXT(&period->array));
    if (!check_knots(x, xp, fp))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = interpolated_type(x, xp, fp), real = coordinate_type(x, xp, fp);
    ambi_refuse_if(ambi_logical_not(period), AMBI_VALUE_ERROR, "interp", "the period is zero",
                   NULL);
    period = ambi_abs(ambi_settle_as(period, real));
    ambi_tensor *phases = ambi_remainder(ambi_astype(xp, real), period);
    ambi_tensor *order = ambi_argsort(phases, 0, false);
    xp = wrapped(ambi_take(phases, order, 0), period);
    fp = wrapped(ambi_take(fp, order, 0), NULL);
    x = ambi_remainder(ambi_settle_as(x, real), period);
    return ambi_scope_return(scope, interpolate(x, xp, fp, NULL, NULL, dtype));
}
