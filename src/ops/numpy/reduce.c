#include "ops/primitives/reduce.h"

#include "ops/ops.h"
#include "ops/primitives/scan.h"
#include "tensor/symbols.h"

static ambi_tensor *reduce(const ambi_primitive *primitive, ambi_tensor *x, uint32_t axes,
                           ambi_dtype dtype) {
    return ambi_apply(primitive, &(ambi_reduce_attributes){axes, dtype}, &x, 1);
}

/* Removes the reduced axes, unless they are to be kept. */
static ambi_tensor *finish(ambi_tensor *result, uint32_t axes, bool keepdims) {
    if (keepdims || axes == 0)
        return result;
    ambi_dims shape = AMBI_NO_DIMS;
    for (int axis = 0; axis < result->array.ndim; axis++)
        if (!(axes >> axis & 1))
            shape.at[shape.count++] = result->array.shape[axis];
    return ambi_reshape(result, shape);
}

static ambi_tensor *reduce_over(const char *name, const ambi_primitive *primitive, ambi_tensor *x,
                                const ambi_dims *axes, ambi_dtype dtype, bool keepdims) {
    uint32_t bits = ambi_check_axes(name, axes, ambi_ndim(x));
    return finish(reduce(primitive, x, bits, dtype), bits, keepdims);
}

static ambi_dim count_over(const ambi_tensor *x, uint32_t axes) {
    ambi_dim count = 1;
    for (int axis = 0; axis < x->array.ndim; axis++)
        if (axes >> axis & 1)
            count = ambi_dim_multiply(count, x->array.shape[axis]);
    return count;
}

static ambi_dtype total_type(const char *name, const ambi_tensor *x, ambi_dtype dtype) {
    ambi_dtype own = ambi_dtype_of(x);
    if (ambi_is_kind(own, AMBI_EXACT))
        own = ambi_is_kind(own, AMBI_UNSIGNED) ? AMBI_UINT64 : AMBI_INT64;
    return ambi_dtype_or(name, dtype, own);
}

/* The dtype of the intermediate values of a result in `dtype`. */
static ambi_dtype working_type(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_REAL) ? ambi_dtypes[dtype].lane : dtype;
}

ambi_tensor *ambi_sum(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims) {
    return reduce_over("sum", &ambi_sum_primitive, x, &axes, total_type("sum", x, dtype), keepdims);
}

ambi_tensor *ambi_prod(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims) {
    dtype = total_type("prod", x, dtype);
    return reduce_over("prod", &ambi_prod_primitive, x, &axes, dtype, keepdims);
}

ambi_tensor *ambi_any(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return reduce_over("any", &ambi_sum_primitive, x, &axes, AMBI_BOOL, keepdims);
}

ambi_tensor *ambi_all(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return reduce_over("all", &ambi_prod_primitive, x, &axes, AMBI_BOOL, keepdims);
}

ambi_tensor *ambi_max(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return reduce_over("max", &ambi_max_primitive, x, &axes, ambi_dtype_of(x), keepdims);
}

ambi_tensor *ambi_min(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return reduce_over("min", &ambi_min_primitive, x, &axes, ambi_dtype_of(x), keepdims);
}

ambi_tensor *ambi_argmax(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return reduce_over("argmax", &ambi_argmax_primitive, x, &axes, AMBI_INT64, keepdims);
}

ambi_tensor *ambi_argmin(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return reduce_over("argmin", &ambi_argmin_primitive, x, &axes, AMBI_INT64, keepdims);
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
    ambi_tensor *total = axes ? reduce(&ambi_sum_primitive, x, axes, x->array.dtype) : x;
    return added ? ambi_reshape(total, shape) : total;
}

static ambi_tensor *mean_in(ambi_dtype dtype, ambi_tensor *x, uint32_t axes) {
    ambi_tensor *total = reduce(&ambi_sum_primitive, x, axes, dtype);
    if (ambi_is_kind(dtype, AMBI_EXACT))
        total = ambi_astype(total, AMBI_FLOAT64);
    return ambi_divide(total, ambi_dim_scalar(count_over(x, axes)));
}

ambi_tensor *ambi_mean(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims) {
    uint32_t bits = ambi_check_axes("mean", &axes, ambi_ndim(x));
    dtype = ambi_dtype_or("mean", dtype, ambi_inexact_type(ambi_dtype_of(x)));
    return finish(ambi_astype(mean_in(working_type(dtype), x, bits), dtype), bits, keepdims);
}

/* The square root, with gradient 0 at 0, so that constant data gives no NaN. */
static ambi_tensor *guarded_root(ambi_tensor *x) {
    if (!ambi_requires_grad(x))
        return ambi_sqrt(x);
    ambi_tensor *is_zero = ambi_equal(x, ambi_integer(0));
    return ambi_where(is_zero, ambi_integer(0), ambi_sqrt(ambi_where(is_zero, ambi_integer(1), x)));
}

static ambi_tensor *spread(bool root, ambi_tensor *x, const ambi_dims *axes, ambi_dtype dtype,
                           double ddof, bool keepdims) {
    const char *name = root ? "std" : "var";
    uint32_t bits = ambi_check_axes(name, axes, ambi_ndim(x));
    ambi_dtype own = ambi_inexact_type(ambi_dtype_of(x));
    dtype = ambi_dtype_or(name, dtype, ambi_real_type(own));
    if (!ambi_require_kind(name, dtype, AMBI_INEXACT))
        return ambi_poison();
    /* Large integers that are close together would lose their differences in float32. */
    bool exact = ambi_is_kind(ambi_dtype_of(x), AMBI_EXACT);
    ambi_dtype wide = exact ? AMBI_FLOAT64 : working_type(ambi_promote_types(own, dtype));

    ambi_scope scope = ambi_scope_open();
    ambi_tensor *gaps = ambi_subtract(x, mean_in(wide, x, bits));
    ambi_tensor *squares = ambi_is_kind(wide, AMBI_COMPLEX)
                               ? ambi_real(ambi_multiply(gaps, ambi_conj(gaps)))
                               : ambi_square(gaps);
    ambi_tensor *total = reduce(&ambi_sum_primitive, squares, bits, ambi_real_type(wide));
    ambi_tensor *divisor = ambi_dim_scalar(count_over(x, bits));
    if (ddof != 0) {
        divisor = ambi_subtract(ambi_astype(divisor, ambi_real_type(wide)), ambi_scalar(ddof));
        divisor = ambi_maximum(divisor, ambi_integer(0));
    }
    ambi_tensor *variance = ambi_divide(total, divisor);
    ambi_tensor *result = ambi_astype(root ? guarded_root(variance) : variance, dtype);
    return ambi_scope_return(scope, finish(result, bits, keepdims));
}

ambi_tensor *ambi_var(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof,
                      bool keepdims) {
    return spread(false, x, &axes, dtype, ddof, keepdims);
}

ambi_tensor *ambi_std(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof,
                      bool keepdims) {
    return spread(true, x, &axes, dtype, ddof, keepdims);
}

/* The maximum, where a size that only a run can tell may be 0. */
static ambi_tensor *peak_of(ambi_tensor *x, uint32_t axes) {
    for (int axis = 0; axis < ambi_ndim(x); axis++) {
        ambi_dims filler = ambi_shape(x);
        if (!(axes >> axis & 1) || !ambi_dim_is_from_data(filler.at[axis]))
            continue;
        filler.at[axis] = ambi_dim_max(ambi_dim_subtract(1, filler.at[axis]), 0);
        x = ambi_concatenate(AMBI_TENSORS(x, ambi_zeros(filler, ambi_dtype_of(x))), axis);
    }
    return reduce(&ambi_max_primitive, x, axes, ambi_dtype_of(x));
}

ambi_tensor *ambi_logsumexp(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    uint32_t bits = ambi_check_axes("logsumexp", &axes, ambi_ndim(x));
    if (!ambi_require_kind("logsumexp", ambi_dtype_of(x), AMBI_ORDERED))
        return ambi_poison();
    ambi_dtype dtype = ambi_inexact_type(ambi_dtype_of(x)), wide = working_type(dtype);

    ambi_scope scope = ambi_scope_open();
    ambi_tensor *shift = ambi_zeros(AMBI_NO_DIMS, wide);
    if (count_over(x, bits) != 0) {
        ambi_tensor *peak = peak_of(ambi_detach(x), bits);
        shift = ambi_where(ambi_isfinite(peak), peak, shift);
    }
    ambi_tensor *total = reduce(&ambi_sum_primitive, ambi_exp(ambi_subtract(x, shift)), bits, wide);
    ambi_tensor *result = ambi_astype(ambi_add(ambi_log(total), shift), dtype);
    return ambi_scope_return(scope, finish(result, bits, keepdims));
}

static ambi_tensor *scan(const ambi_primitive *primitive, ambi_tensor *x, int64_t axis,
                         ambi_dtype dtype) {
    ambi_scan_attributes attributes = {ambi_check_axis(primitive->name, axis, ambi_ndim(x)), false,
                                       total_type(primitive->name, x, dtype)};
    if (dtype == AMBI_BOOL)
        x = ambi_astype(x, AMBI_BOOL);
    return ambi_apply(primitive, &attributes, &x, 1);
}

ambi_tensor *ambi_cumsum(ambi_tensor *x, int64_t axis, ambi_dtype dtype) {
    return scan(&ambi_cumsum_primitive, x, axis, dtype);
}

ambi_tensor *ambi_cumprod(ambi_tensor *x, int64_t axis, ambi_dtype dtype) {
    return scan(&ambi_cumprod_primitive, x, axis, dtype);
}
