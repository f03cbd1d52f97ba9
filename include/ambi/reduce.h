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

/* NaN wins, ties share the gradient evenly, and an empty axis is an error. */
ambi_tensor *ambi_max(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_min(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* The position of the first extreme or NaN, counted in C order over `axes`. */
ambi_tensor *ambi_argmax(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_argmin(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* The divisor is the number of elements less `ddof`. */
ambi_tensor *ambi_var(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof, bool keepdims);
ambi_tensor *ambi_std(ambi_tensor *x, ambi_dims axes, ambi_dtype dtype, double ddof, bool keepdims);

/* log(sum(exp(x))), without overflow. */
ambi_tensor *ambi_logsumexp(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* Running sums and products, carried in 64 bits. */
ambi_tensor *ambi_cumsum(ambi_tensor *x, int64_t axis, ambi_dtype dtype);
ambi_tensor *ambi_cumprod(ambi_tensor *x, int64_t axis, ambi_dtype dtype);

AMBI_END_API
#endif
