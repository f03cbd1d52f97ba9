/* Weighted averages and correlations. */
#include "ops/numpy/statistics.h"
#include "ops/numpy/cast.h"
#include "ops/numpy/reduce.h"
#include "ops/ops.h"

#include "ops/primitives/effects.h"
#include "tensor/examples.h"

/* Whether the weights are one for each element, and not one for each place along `axes`. If those
 * are all the axes in another order, only the sizes can tell. */
static bool weighs_each(const char *name, const ambi_tensor *x, const ambi_tensor *weights,
                        const ambi_dims *axes) {
    if (ambi_ndim(weights) != ambi_ndim(x))
        return false;
    bool permutes = false;
    for (int i = 0; axes->count == ambi_ndim(x) && i < axes->count; i++)
        permutes |= ambi_check_axis(name, axes->at[i], ambi_ndim(x)) != i;
    for (int axis = 0; axis < ambi_ndim(x); axis++) {
        ambi_dim size = ambi_axis_size(x, axis), given = ambi_axis_size(weights, axis);
        if (permutes && size != given &&
            ambi_dim_specialize(size, name) != ambi_dim_specialize(given, name))
            return false;
        if (!ambi_dim_require_equal(size, given))
            return false;
    }
    return true;
}

ambi_tensor *ambi_align_weights(const char *name, ambi_tensor *x, ambi_tensor *weights,
                                const ambi_dims *axes) {
    uint32_t bits = ambi_check_axes(name, axes, ambi_ndim(x));
    if (!ambi_ok() || weighs_each(name, x, weights, axes))
        return weights;
    if (axes->count < 0)
        return AMBI_RAISE(AMBI_TYPE_ERROR,
                          "%s: weights of shape %s for data of shape %s need an axis to lie along",
                          name, AMBI_SHAPE_TEXT(&weights->array), AMBI_SHAPE_TEXT(&x->array));
    ambi_dims order = *axes, sizes = *axes;
    bool fits = axes->count == ambi_ndim(weights);
    for (int i = 0; i < axes->count; i++) {
        int axis = ambi_check_axis(name, axes->at[i], ambi_ndim(x));
        order.at[__builtin_popcount(bits & ((1U << axis) - 1))] = i;
        sizes.at[i] = ambi_axis_size(x, axis);
        fits = fits && ambi_dim_require_equal(sizes.at[i], ambi_axis_size(weights, i));
    }
    if (!fits)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: the weights must have the data's shape %s or the axes' sizes %s, "
                          "not %s",
                          name, AMBI_SHAPE_TEXT(&x->array), AMBI_DIMS_TEXT(sizes),
                          AMBI_SHAPE_TEXT(&weights->array));
    return ambi_reshape(ambi_transpose(weights, order), ambi_reduced_shape(x, ~bits, true));
}

ambi_tensor *ambi_average(ambi_tensor *x, ambi_tensor *weights, ambi_dims axes, bool keepdims,
                          ambi_tensor **totals) {
    ambi_scope scope = ambi_scope_open();
    uint32_t bits = ambi_check_axes("average", &axes, ambi_ndim(x));
    ambi_dtype own = ambi_result_type(AMBI_TENSORS(x, weights)), dtype = ambi_inexact_type(own);
    ambi_tensor *mean, *total;
    if (weights) {
        ambi_dtype wide = ambi_difference_type(own);
        weights = ambi_settle_as(ambi_align_weights("average", x, weights, &axes), wide);
        total = ambi_sum(weights, axes, wide, keepdims);
        ambi_refuse_if(ambi_logical_not(total), AMBI_ZERO_DIVISION_ERROR, "average",
                       "the weights sum to zero, so they cannot be normalised", NULL);
        mean = ambi_divide(ambi_sum(ambi_multiply(x, weights), axes, wide, keepdims), total);
    } else {
        total = ambi_dim_scalar(ambi_count_over(x, bits));
        mean = ambi_mean(x, axes, dtype, keepdims);
    }
    ambi_tensor *results[] = {ambi_astype(mean, dtype),
                              totals ? ambi_full_like(mean, total, dtype) : NULL};
    ambi_scope_return_many(scope, results, 2);
    if (totals)
        *totals = results[1];
    return results[0];
}

/* [variables, observations] */
static ambi_tensor *variables_of(const char *name, ambi_tensor *x, bool in_rows, ambi_dtype dtype) {
    if (ambi_ndim(x) > 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: the data must be a vector or a matrix, not shape %s", name,
                          AMBI_SHAPE_TEXT(&x->array));
    x = ambi_settle_as(x, dtype);
    if (ambi_ndim(x) < 2)
        return ambi_reshape(x, AMBI_DIMS(1, ambi_element_count(x)));
    return in_rows ? x : ambi_transpose(x, AMBI_ALL_AXES);
}

/* Stores the result's dtype, and gives all the variables in the dtype to compute in. */
static ambi_tensor *observations(const char *name, ambi_tensor *x, ambi_tensor *y, bool in_rows,
                                 ambi_dtype *dtype) {
    ambi_dtype own = ambi_dtype_or(name, *dtype, ambi_result_type(AMBI_TENSORS(x, y)));
    if (*dtype != AMBI_DEFAULT_DTYPE)
        ambi_require_kind(name, own, AMBI_INEXACT);
    *dtype = ambi_inexact_type(own);
    x = variables_of(name, x, in_rows, ambi_difference_type(own));
    if (!y)
        return x;
    y = variables_of(name, y, in_rows, ambi_difference_type(own));
    if (!ambi_dim_require_equal(ambi_axis_size(x, 1), ambi_axis_size(y, 1)))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: the variables have %s and %s observations", name,
                          AMBI_DIM_TEXT(ambi_axis_size(x, 1)), AMBI_DIM_TEXT(ambi_axis_size(y, 1)));
    return ambi_concatenate(AMBI_TENSORS(x, y), 0);
}

static ambi_tensor *observation_weights(const char *role, ambi_tensor *weights, ambi_tensor *data) {
    if (!weights)
        return NULL;
    if (ambi_ndim(weights) != 1 ||
        !ambi_dim_require_equal(ambi_axis_size(weights, 0), ambi_axis_size(data, 1)))
        return AMBI_RAISE(AMBI_RUNTIME_ERROR, "cov: %s of shape %s do not fit %s observations",
                          role, AMBI_SHAPE_TEXT(&weights->array),
                          AMBI_DIM_TEXT(ambi_axis_size(data, 1)));
    ambi_refuse_if(ambi_less(weights, ambi_integer(0)), AMBI_VALUE_ERROR, "cov",
                   "a weight is negative", NULL);
    return ambi_astype(weights, ambi_real_type(ambi_dtype_of(data)));
}

/* Each observation counts as its item of `weights`, which may be NULL. */
static ambi_tensor *scatter_matrix(ambi_tensor *data, ambi_tensor *weights) {
    ambi_tensor *gaps = ambi_subtract(data, ambi_average(data, weights, AMBI_DIMS(1), true, NULL));
    ambi_tensor *weighted = weights ? ambi_multiply(gaps, weights) : gaps;
    return ambi_matmul(gaps, ambi_transpose(ambi_conj(weighted), AMBI_ALL_AXES));
}

static ambi_tensor *sum_in_float64(ambi_tensor *x) {
    return ambi_sum(x, AMBI_ALL_AXES, AMBI_FLOAT64, false);
}

ambi_tensor *ambi_cov(ambi_tensor *x, ambi_tensor *y, bool in_rows, int64_t ddof,
                      ambi_tensor *frequencies, ambi_tensor *weights, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *data = observations("cov", x, y, in_rows, &dtype);
    if (frequencies && ambi_is_of_kind(frequencies, AMBI_INEXACT))
        ambi_refuse_if(ambi_not_equal(frequencies, ambi_rint(frequencies)), AMBI_TYPE_ERROR, "cov",
                       "fweights must be whole numbers; others go in aweights", NULL);
    frequencies = observation_weights("fweights", frequencies, data);
    weights = observation_weights("aweights", weights, data);
    ambi_tensor *both = !weights      ? frequencies
                        : frequencies ? ambi_multiply(frequencies, weights)
                                      : weights;
    ambi_tensor *count = both ? sum_in_float64(both)
                              : ambi_astype(ambi_dim_scalar(ambi_axis_size(data, 1)), AMBI_FLOAT64);
    ambi_tensor *lost = ambi_integer(ddof);
    if (weights)
        lost =
            ambi_divide(ambi_multiply(lost, sum_in_float64(ambi_multiply(both, weights))), count);
    ambi_tensor *divisor = ambi_maximum(ambi_subtract(count, lost), ambi_integer(0));
    ambi_tensor *covariance = ambi_divide(
        scatter_matrix(data, both), ambi_astype(divisor, ambi_real_type(ambi_dtype_of(data))));
    return ambi_scope_return(scope, ambi_squeeze(ambi_astype(covariance, dtype), AMBI_ALL_AXES));
}

/* Undoes rounding beyond -1 and 1, in each part of a complex number, and leaves the gradient. */
static ambi_tensor *within_unit(ambi_tensor *x) {
    if (ambi_is_of_kind(x, AMBI_COMPLEX))
        return ambi_add(within_unit(ambi_real(x)),
                        ambi_multiply(within_unit(ambi_imag(x)), ambi_complex(0, 1)));
    ambi_tensor *value = ambi_detach(x);
    return ambi_add(x, ambi_subtract(ambi_clip(value, ambi_integer(-1), ambi_integer(1)), value));
}

ambi_tensor *ambi_corrcoef(ambi_tensor *x, ambi_tensor *y, bool in_rows, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *products = scatter_matrix(observations("corrcoef", x, y, in_rows, &dtype), NULL);
    ambi_tensor *diagonal = ambi_expand_dims(ambi_iota(ambi_axis_size(products, 0)), AMBI_DIMS(1));
    ambi_tensor *lengths = ambi_sqrt(ambi_real(ambi_take_along_axis(products, diagonal, 1)));
    ambi_tensor *cosines =
        ambi_divide(ambi_divide(products, lengths), ambi_transpose(lengths, AMBI_ALL_AXES));
    return ambi_scope_return(scope,
                             ambi_squeeze(ambi_astype(within_unit(cosines), dtype), AMBI_ALL_AXES));
}
