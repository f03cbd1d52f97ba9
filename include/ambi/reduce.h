/* Reductions and scans, with NumPy's meaning.
 *
 * `axes` may be AMBI_ALL_AXES, and `keepdims` leaves the reduced axes with size 1. Sums are
 * pairwise along every axis, and half types accumulate in float32. With AMBI_DEFAULT_DTYPE, sums
 * and products of bools and integers are 64 bits wide, and their means and variances are float32.
 */
#ifndef AMBI_REDUCE_H
#define AMBI_REDUCE_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

ambi_tensor *ambi_sum(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims);
ambi_tensor *ambi_prod(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims);
ambi_tensor *ambi_mean(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, bool keepdims);
ambi_tensor *ambi_any(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_all(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_count_nonzero(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* NaN wins, ties share the gradient evenly, and an empty axis is an error. */
ambi_tensor *ambi_max(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_min(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_ptp(ambi_tensor *x, ambi_dims axes, bool keepdims); /* max - min */

/* The position of the first extreme or NaN, counted in C order over `axes`. */
ambi_tensor *ambi_argmax(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_argmin(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* The same among the elements that are not NaN. It is an error if there is none. */
ambi_tensor *ambi_nanargmax(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_nanargmin(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* The divisor is the number of elements less `ddof`. */
ambi_tensor *ambi_var(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof, bool keepdims);
ambi_tensor *ambi_std(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof, bool keepdims);

/* log(sum(exp(x))), without overflow. */
ambi_tensor *ambi_logsumexp(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* Reductions of some of the elements. Those left out get a gradient of zero, whatever they hold.
 * NumPy's nanmean(x) is
 *
 *     ambi_mean_with((ambi_subset){x, .skip_nan = true}, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false)
 *
 * `initial` is 0-d and counts as one more element; it may be NULL, except for an extreme with
 * `where`. The mean or spread of no elements is NaN, as is the extreme of nothing but NaN. */
typedef struct {
    ambi_tensor *x;
    ambi_tensor *where; /* bools that broadcast to the shape of `x`, or NULL for all */
    bool skip_nan;
} ambi_subset;

/* Each is the function above, on a subset. */
ambi_tensor *ambi_sum_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes,
                           ambi_dtype dtype, bool keepdims);
ambi_tensor *ambi_prod_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes,
                            ambi_dtype dtype, bool keepdims);
ambi_tensor *ambi_max_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_min_with(ambi_subset subset, ambi_tensor *initial, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_any_with(ambi_subset subset, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_all_with(ambi_subset subset, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_mean_with(ambi_subset subset, ambi_dims axes, ambi_dtype dtype, bool keepdims);

/* The spread is taken around `mean`, which broadcasts to the shape of `x`, unless that is NULL. */
ambi_tensor *ambi_var_with(ambi_subset subset, ambi_tensor *mean, ambi_dims axes, ambi_dtype dtype,
                           double ddof, bool keepdims);
ambi_tensor *ambi_std_with(ambi_subset subset, ambi_tensor *mean, ambi_dims axes, ambi_dtype dtype,
                           double ddof, bool keepdims);

/* Running sums and products, carried in 64 bits. */
ambi_tensor *ambi_cumsum(ambi_tensor *x, int64_t axis, ambi_dtype dtype);
ambi_tensor *ambi_cumprod(ambi_tensor *x, int64_t axis, ambi_dtype dtype);

/* The same, passing over NaN. */
ambi_tensor *ambi_nancumsum(ambi_tensor *x, int64_t axis, ambi_dtype dtype);
ambi_tensor *ambi_nancumprod(ambi_tensor *x, int64_t axis, ambi_dtype dtype);

/* With `include_initial`, these begin with the total of no elements, and so are one longer. */
ambi_tensor *ambi_cumulative_sum(ambi_tensor *x, int64_t axis, ambi_dtype dtype,
                                 bool include_initial);
ambi_tensor *ambi_cumulative_prod(ambi_tensor *x, int64_t axis, ambi_dtype dtype,
                                  bool include_initial);

AMBI_END_API
#endif
