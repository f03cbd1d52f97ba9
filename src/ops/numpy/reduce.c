/* Reductions, of all the elements or of some. */
#include "ops/primitives/reduce.h"

#include <math.h>

#include "ops/numpy/cast.h"
#include "ops/numpy/norm.h"
#include "ops/numpy/reduce.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"
#include "ops/primitives/elementwise.h"
#include "tensor/symbols.h"

/* Shapes */

ambi_dim ambi_count_over(const ambi_tensor *x, uint32_t axes) {
    ambi_dim count = 1;
    for (int axis = 0; axis < x->array.ndim; axis++)
        if (axes >> axis & 1)
            count = ambi_dim_multiply(count, x->array.shape[axis]);
    return count;
}

ambi_dims ambi_reduced_shape(const ambi_tensor *x, uint32_t axes, bool keepdims) {
    ambi_dims shape = AMBI_NO_DIMS;
    for (int axis = 0; axis < x->array.ndim; axis++)
        if (keepdims || !(axes >> axis & 1))
            shape.at[shape.count++] = axes >> axis & 1 ? 1 : x->array.shape[axis];
    return shape;
}

ambi_tensor *ambi_as_rows(ambi_tensor *x, uint32_t axes) {
    ambi_dims order = AMBI_NO_DIMS;
    for (uint32_t reduced = 0; reduced < 2; reduced++)
        for (int axis = 0; axis < ambi_ndim(x); axis++)
            if ((axes >> axis & 1) == reduced)
                order.at[order.count++] = axis;
    return ambi_reshape(ambi_transpose(x, order),
                        AMBI_DIMS(ambi_count_over(x, ~axes), ambi_count_over(x, axes)));
}

ambi_tensor *ambi_fill_if_empty(ambi_tensor *x, int axis, ambi_tensor *fill) {
    ambi_dims shape = ambi_shape(x);
    shape.at[axis] = ambi_dim_max(ambi_dim_subtract(1, shape.at[axis]), 0);
    if (shape.at[axis] == 0)
        return x;
    return ambi_concatenate(AMBI_TENSORS(x, ambi_full(shape, fill, ambi_dtype_of(x))), axis);
}

/* The elements that take part */

typedef struct {
    const char *name;
    ambi_tensor *x;
    ambi_tensor *mask; /* of the shape of `x`, or NULL for all */
    uint32_t axes;
} elements;

static elements elements_of(const char *name, ambi_subset subset, const ambi_dims *axes) {
    elements e = {name, subset.x, NULL, ambi_check_axes(name, axes, ambi_ndim(subset.x))};
    if (subset.where) {
        if (ambi_dtype_of(subset.where) != AMBI_BOOL)
            ambi_fail(AMBI_TYPE_ERROR, "%s: `where` must hold bools, not %s", name,
                      ambi_dtype_name(ambi_dtype_of(subset.where)));
        e.mask = ambi_broadcast_to(subset.where, ambi_shape(e.x));
    }
    if (subset.skip_nan && ambi_is_of_kind(e.x, AMBI_INEXACT)) {
        ambi_tensor *is_number = ambi_equal(e.x, e.x);
        e.mask = e.mask ? ambi_logical_and(e.mask, is_number) : is_number;
    }
    return e;
}

/* `values`, with `filler` for the elements that are left out. */
static ambi_tensor *masked(const elements *e, ambi_tensor *values, ambi_tensor *filler) {
    return e->mask ? ambi_where(e->mask, values, filler) : values;
}

static ambi_tensor *reduce(const ambi_primitive *primitive, ambi_tensor *x, uint32_t axes,
                           ambi_dtype dtype) {
    return ambi_apply(primitive, &(ambi_reduce_attributes){axes, dtype}, &x, 1);
}

static ambi_tensor *count_of(const elements *e) {
    return e->mask ? reduce(&ambi_sum_primitive, e->mask, e->axes, AMBI_INT64)
                   : ambi_dim_scalar(ambi_count_over(e->x, e->axes));
}

/* Removes the reduced axes, unless they are to be kept. */
static ambi_tensor *finish(ambi_tensor *result, uint32_t axes, bool keepdims) {
    return keepdims || axes == 0 ? result
                                 : ambi_reshape(result, ambi_reduced_shape(result, axes, false));
}

static ambi_tensor *initial_in(ambi_dtype dtype, const char *name, ambi_tensor *initial) {
    if (ambi_ndim(initial) != 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: `initial` must be a scalar, not shape %s", name,
                          AMBI_SHAPE_TEXT(&initial->array));
    return ambi_astype(initial, dtype);
}

/* Sums and products */

ambi_dtype ambi_total_type(const char *name, const ambi_tensor *x, ambi_dtype dtype) {
    ambi_dtype own = ambi_dtype_of(x);
    if (ambi_is_kind(own, AMBI_EXACT))
        own = ambi_is_kind(own, AMBI_UNSIGNED) ? AMBI_UINT64 : AMBI_INT64;
    return ambi_dtype_or(name, dtype, own);
}

static ambi_tensor *total(const char *name, const ambi_primitive *primitive, ambi_subset subset,
                          ambi_tensor *initial, const ambi_dims *axes, ambi_dtype dtype,
                          bool keepdims) {
    bool multiplies = primitive == &ambi_prod_primitive;
    dtype = ambi_total_type(name, subset.x, dtype);
    ambi_scope scope = ambi_scope_open();
    elements e = elements_of(name, subset, axes);
    ambi_tensor *terms = e.mask ? masked(&e, e.x, ambi_boolean(multiplies)) : e.x;
    ambi_tensor *result = reduce(primitive, terms, e.axes, dtype);
    if (initial)
        result = (multiplies ? ambi_multiply : ambi_add)(result, initial_in(dtype, name, initial));
    return ambi_scope_return(scope, finish(result, e.axes, keepdims));
}

ambi_tensor *ambi_sum_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes,
                           ambi_dtype dtype, bool keepdims) {
    const char *name = subset.skip_nan ? "nansum" : "sum";
    return total(name, &ambi_sum_primitive, subset, initial, &axes, dtype, keepdims);
}

ambi_tensor *ambi_prod_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes,
                            ambi_dtype dtype, bool keepdims) {
    const char *name = subset.skip_nan ? "nanprod" : "prod";
    return total(name, &ambi_prod_primitive, subset, initial, &axes, dtype, keepdims);
}

ambi_tensor *ambi_any_with(ambi_subset subset, ambi_dims axes, bool keepdims) {
    return total("any", &ambi_sum_primitive, subset, NULL, &axes, AMBI_BOOL, keepdims);
}

ambi_tensor *ambi_all_with(ambi_subset subset, ambi_dims axes, bool keepdims) {
    return total("all", &ambi_prod_primitive, subset, NULL, &axes, AMBI_BOOL, keepdims);
}

ambi_tensor *ambi_sum(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims) {
    return ambi_sum_with((ambi_subset){x}, NULL, axes, dtype, keepdims);
}

ambi_tensor *ambi_prod(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims) {
    return ambi_prod_with((ambi_subset){x}, NULL, axes, dtype, keepdims);
}

ambi_tensor *ambi_any(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return ambi_any_with((ambi_subset){x}, axes, keepdims);
}

ambi_tensor *ambi_all(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return ambi_all_with((ambi_subset){x}, axes, keepdims);
}

ambi_tensor *ambi_count_nonzero(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    ambi_scope scope = ambi_scope_open();
    ambi_subset truths = {ambi_astype(x, AMBI_BOOL)};
    return ambi_scope_return(scope, total("count_nonzero", &ambi_sum_primitive, truths, NULL, &axes,
                                          AMBI_INT64, keepdims));
}

ambi_tensor *ambi_sum_to_shape(ambi_tensor *x, ambi_dims shape) {
    int added = x->array.ndim - (int)shape.count;
    if (added < 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "sum: shape %s does not broadcast to %s",
                          AMBI_DIMS_TEXT(shape), AMBI_SHAPE_TEXT(&x->array));
    uint32_t axes = 0;
    for (int axis = 0; axis < x->array.ndim; axis++)
        if (x->array.shape[axis] != 1 && (axis < added || shape.at[axis - added] == 1))
            axes |= 1U << axis;
    ambi_tensor *sum = axes ? reduce(&ambi_sum_primitive, x, axes, x->array.dtype) : x;
    return added ? ambi_reshape(sum, shape) : sum;
}

/* Extremes */

/* The value of `dtype` that loses to every other. */
static ambi_tensor *least_extreme(ambi_dtype dtype, bool largest) {
    if (ambi_is_kind(dtype, AMBI_INEXACT))
        return ambi_scalar(largest ? -INFINITY : INFINITY);
    int64_t top = INT64_MAX >> (64 - 8 * ambi_dtype_size(dtype));
    ambi_tensor *lowest =
        ambi_astype(ambi_integer(ambi_is_kind(dtype, AMBI_SIGNED) ? -top - 1 : 0), dtype);
    return largest ? lowest : ambi_invert(lowest);
}

static ambi_tensor *extreme(const elements *e, bool largest, ambi_tensor *initial) {
    ambi_dtype dtype = ambi_dtype_of(e->x);
    if (!ambi_require_kind(e->name, dtype, AMBI_ORDERED))
        return ambi_poison();
    ambi_tensor *values = e->mask ? masked(e, e->x, least_extreme(dtype, largest)) : e->x;
    for (int axis = 0; initial && axis < ambi_ndim(values); axis++)
        if (e->axes >> axis & 1)
            values = ambi_fill_if_empty(values, axis, least_extreme(dtype, largest));
    ambi_tensor *result =
        reduce(largest ? &ambi_max_primitive : &ambi_min_primitive, values, e->axes, dtype);
    if (initial)
        return (largest ? ambi_maximum : ambi_minimum)(result, initial_in(dtype, e->name, initial));
    if (e->mask)
        return ambi_where(reduce(&ambi_sum_primitive, e->mask, e->axes, AMBI_BOOL), result,
                          ambi_nan());
    return result;
}

static ambi_tensor *extreme_of(const char *name, bool largest, ambi_subset subset,
                               ambi_tensor *initial, const ambi_dims *axes, bool keepdims) {
    if (subset.where && !initial)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: `where` may leave no element, so it needs `initial` too", name);
    ambi_scope scope = ambi_scope_open();
    elements e = elements_of(name, subset, axes);
    return ambi_scope_return(scope, finish(extreme(&e, largest, initial), e.axes, keepdims));
}

ambi_tensor *ambi_max_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes,
                           bool keepdims) {
    return extreme_of(subset.skip_nan ? "nanmax" : "max", true, subset, initial, &axes, keepdims);
}

ambi_tensor *ambi_min_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes,
                           bool keepdims) {
    return extreme_of(subset.skip_nan ? "nanmin" : "min", false, subset, initial, &axes, keepdims);
}

ambi_tensor *ambi_max(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return ambi_max_with((ambi_subset){x}, NULL, axes, keepdims);
}

ambi_tensor *ambi_min(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return ambi_min_with((ambi_subset){x}, NULL, axes, keepdims);
}

ambi_tensor *ambi_ptp(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    ambi_require_kind("ptp", ambi_dtype_of(x), AMBI_INTEGER | AMBI_REAL);
    elements e = elements_of("ptp", (ambi_subset){x}, &axes);
    ambi_tensor *highest = extreme(&e, true, NULL);
    return finish(ambi_subtract(highest, extreme(&e, false, NULL)), e.axes, keepdims);
}

static ambi_tensor *position(const char *name, bool largest, ambi_subset subset,
                             const ambi_dims *axes, bool keepdims) {
    ambi_scope scope = ambi_scope_open();
    elements e = elements_of(name, subset, axes);
    if (e.mask) {
        /* Looking for the extreme's value tells a true infinity from one that stands for NaN. */
        ambi_tensor *value = extreme(&e, largest, NULL);
        ambi_refuse_if(ambi_isnan(value), AMBI_VALUE_ERROR, name,
                       "a slice holds nothing but NaN, so it has no extreme", NULL);
        e.x = ambi_equal(e.x, value);
    }
    const ambi_primitive *first =
        largest || e.mask ? &ambi_argmax_primitive : &ambi_argmin_primitive;
    return ambi_scope_return(scope,
                             finish(reduce(first, e.x, e.axes, AMBI_INT64), e.axes, keepdims));
}

ambi_tensor *ambi_argmax(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return position("argmax", true, (ambi_subset){x}, &axes, keepdims);
}

ambi_tensor *ambi_argmin(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return position("argmin", false, (ambi_subset){x}, &axes, keepdims);
}

ambi_tensor *ambi_nanargmax(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return position("nanargmax", true, (ambi_subset){x, .skip_nan = true}, &axes, keepdims);
}

ambi_tensor *ambi_nanargmin(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return position("nanargmin", false, (ambi_subset){x, .skip_nan = true}, &axes, keepdims);
}

/* Means and spreads */

/* sum / count, or NaN where the count is not positive, with no gradient through that NaN. */
static ambi_tensor *share_or_nan(ambi_tensor *sum, ambi_tensor *count) {
    ambi_tensor *has_any = ambi_greater(count, ambi_integer(0));
    return ambi_where(has_any, ambi_divide(sum, ambi_where(has_any, count, ambi_integer(1))),
                      ambi_nan());
}

static ambi_tensor *mean_in(ambi_dtype dtype, const elements *e) {
    ambi_tensor *terms = e->mask ? masked(e, e->x, ambi_boolean(false)) : e->x;
    ambi_tensor *sum = reduce(&ambi_sum_primitive, terms, e->axes, dtype);
    if (e->mask)
        ambi_drop(terms);
    if (ambi_is_kind(dtype, AMBI_EXACT))
        sum = ambi_astype(sum, AMBI_FLOAT64);
    return (e->mask ? share_or_nan : ambi_divide)(sum, count_of(e));
}

ambi_tensor *ambi_mean_with(ambi_subset subset, ambi_dims axes, ambi_dtype dtype, bool keepdims) {
    ambi_scope scope = ambi_scope_open();
    elements e = elements_of(subset.skip_nan ? "nanmean" : "mean", subset, &axes);
    dtype = ambi_dtype_or(e.name, dtype, ambi_inexact_type(ambi_dtype_of(e.x)));
    if (subset.skip_nan && ambi_is_of_kind(e.x, AMBI_INEXACT))
        ambi_require_kind(e.name, dtype, AMBI_INEXACT);
    ambi_tensor *mean = ambi_astype(mean_in(ambi_working_type(dtype), &e), dtype);
    return ambi_scope_return(scope, finish(mean, e.axes, keepdims));
}

ambi_tensor *ambi_mean(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims) {
    return ambi_mean_with((ambi_subset){x}, axes, dtype, keepdims);
}

/* Whether no tape or program will look at a temporary again, so that it may be overwritten. */
static bool is_scratch(ambi_tensor *x) {
    return !ambi_requires_grad(x) && !ambi_is_lazy(x);
}

static ambi_tensor *sum_of_squares(const elements *e, ambi_tensor *mean) {
    ambi_tensor *gaps = masked(e, ambi_subtract(e->x, mean), ambi_boolean(false));
    ambi_tensor *squares = is_scratch(gaps) && ambi_is_of_kind(gaps, AMBI_REAL)
                               ? ambi_apply_row_into(AMBI_ROW_multiply, gaps, gaps)
                               : ambi_real(ambi_multiply(gaps, ambi_conj(gaps)));
    return reduce(&ambi_sum_primitive, squares, e->axes, ambi_dtype_of(squares));
}

static ambi_tensor *spread(const char *name, bool root, ambi_subset subset, ambi_tensor *mean,
                           const ambi_dims *axes, ambi_dtype dtype, double ddof, bool keepdims) {
    ambi_dtype own = ambi_inexact_type(ambi_dtype_of(subset.x));
    dtype = ambi_dtype_or(name, dtype, ambi_real_type(own));
    if (!ambi_require_kind(name, dtype, AMBI_INEXACT))
        return ambi_poison();
    ambi_dtype wide = ambi_promote_types(ambi_difference_type(ambi_dtype_of(subset.x)), dtype);

    ambi_scope scope = ambi_scope_open();
    elements e = elements_of(name, subset, axes);
    mean =
        mean ? ambi_broadcast_to(ambi_settle_as(mean, wide), ambi_shape(e.x)) : mean_in(wide, &e);
    ambi_tensor *divisor = count_of(&e);
    if (ddof != 0) {
        divisor = ambi_subtract(ambi_astype(divisor, AMBI_FLOAT64), ambi_scalar(ddof));
        divisor = ambi_astype(ambi_maximum(divisor, ambi_integer(0)), ambi_real_type(wide));
    }
    /* With too few elements, NumPy's var divides by zero, and its nanvar gives NaN. */
    bool gives_nan = e.mask && (subset.skip_nan || ddof == 0);
    ambi_tensor *sum = sum_of_squares(&e, mean);
    ambi_tensor *variance = (gives_nan ? share_or_nan : ambi_divide)(sum, divisor);
    ambi_tensor *result = ambi_astype(root ? ambi_guarded_power(variance, 0.5) : variance, dtype);
    return ambi_scope_return(scope, finish(result, e.axes, keepdims));
}

ambi_tensor *ambi_var_with(ambi_subset subset, ambi_tensor *mean, ambi_dims axes, ambi_dtype dtype,
                           double ddof, bool keepdims) {
    const char *name = subset.skip_nan ? "nanvar" : "var";
    return spread(name, false, subset, mean, &axes, dtype, ddof, keepdims);
}

ambi_tensor *ambi_std_with(ambi_subset subset, ambi_tensor *mean, ambi_dims axes, ambi_dtype dtype,
                           double ddof, bool keepdims) {
    const char *name = subset.skip_nan ? "nanstd" : "std";
    return spread(name, true, subset, mean, &axes, dtype, ddof, keepdims);
}

ambi_tensor *ambi_var(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof,
                      bool keepdims) {
    return ambi_var_with((ambi_subset){x}, NULL, axes, dtype, ddof, keepdims);
}

ambi_tensor *ambi_std(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof,
                      bool keepdims) {
    return ambi_std_with((ambi_subset){x}, NULL, axes, dtype, ddof, keepdims);
}

/* The maximum, where a size that only a run can tell may be 0. */
static ambi_tensor *peak_of(ambi_tensor *x, uint32_t axes) {
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        if (axes >> axis & 1 && ambi_dim_is_from_data(ambi_axis_size(x, axis)))
            x = ambi_fill_if_empty(x, axis, ambi_boolean(false));
    return reduce(&ambi_max_primitive, x, axes, ambi_dtype_of(x));
}

static ambi_tensor *log_of_sum(ambi_tensor *x, ambi_tensor *shift, uint32_t axes) {
    ambi_tensor *terms = ambi_subtract(x, shift);
    if (is_scratch(terms))
        ambi_apply_into(AMBI_ROW_PRIMITIVE(exp), NULL, &terms, 1, &terms, 1);
    else
        terms = ambi_exp(terms);
    ambi_tensor *sum = reduce(&ambi_sum_primitive, terms, axes, ambi_dtype_of(shift));
    return ambi_add(ambi_log(sum), shift);
}

/* Any program may be differentiated later. */
static bool may_differentiate_at_infinity(ambi_tensor *peak) {
    if (ambi_is_tracing())
        return ambi_is_of_kind(peak, AMBI_REAL);
    return ambi_requires_grad(peak) &&
           ambi_item(ambi_any(ambi_isinf(peak), AMBI_ALL_AXES, false)) != 0;
}

/* An infinite maximum is the result, and has the gradient that the formula has in the limit. */
static ambi_tensor *log_of_sum_about_peak(ambi_tensor *x, ambi_tensor *zero, uint32_t axes) {
    ambi_tensor *peak = peak_of(x, axes);
    ambi_tensor *shift = ambi_where(ambi_isfinite(peak), ambi_detach(peak), zero);
    if (!may_differentiate_at_infinity(peak))
        return log_of_sum(x, shift, axes);
    ambi_tensor *is_infinite = ambi_isinf(peak);
    x = ambi_where(is_infinite, ambi_integer(0), x);
    return ambi_where(is_infinite, peak, log_of_sum(x, shift, axes));
}

ambi_tensor *ambi_logsumexp(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    uint32_t bits = ambi_check_axes("logsumexp", &axes, ambi_ndim(x));
    if (!ambi_require_kind("logsumexp", ambi_dtype_of(x), AMBI_ORDERED))
        return ambi_poison();
    ambi_dtype dtype = ambi_inexact_type(ambi_dtype_of(x));
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *zero = ambi_zeros(AMBI_NO_DIMS, ambi_working_type(dtype));
    ambi_tensor *result = ambi_count_over(x, bits) == 0 ? log_of_sum(x, zero, bits)
                                                        : log_of_sum_about_peak(x, zero, bits);
    return ambi_scope_return(scope, finish(ambi_astype(result, dtype), bits, keepdims));
}
