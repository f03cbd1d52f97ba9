/* What the reductions, statistics, differences and searches have in common. */
#pragma once

#include "ops/ops.h"

/* The dtype of the intermediate values of a result in `dtype`. */
static inline ambi_dtype ambi_working_type(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_REAL) ? ambi_dtypes[dtype].lane : dtype;
}

/* The dtype in which to take differences of such data. Large integers that are close together
 * would lose theirs in float32. */
static inline ambi_dtype ambi_difference_type(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_EXACT) ? AMBI_FLOAT64 : ambi_working_type(dtype);
}

static inline bool ambi_is_of_kind(const ambi_tensor *x, int kinds) {
    return ambi_is_kind(ambi_dtype_of(x), kinds);
}

/* Unlike ambi_astype, it never gives a weak scalar, whose arithmetic may be done in float32. */
static inline ambi_tensor *ambi_firm(ambi_tensor *x, ambi_dtype dtype) {
    return x->weak ? ambi_full(AMBI_NO_DIMS, x, dtype) : ambi_astype(x, dtype);
}

static inline ambi_tensor *ambi_nan(void) {
    return ambi_scalar(__builtin_nan(""));
}

static inline ambi_tensor *ambi_as_vector(ambi_tensor *x) {
    return ambi_reshape(x, AMBI_DIMS(ambi_element_count(x)));
}

/* Fails unless `x`, which the operator `name` calls `role`, has one axis. */
bool ambi_require_vector(const char *name, const char *role, const ambi_tensor *x);

/* `dtype`, or by default that of a sum or product of `x`. */
ambi_dtype ambi_total_type(const char *name, const ambi_tensor *x, ambi_dtype dtype);

/* In these three, the axes to reduce are given by bit. */

ambi_dim ambi_count_over(const ambi_tensor *x, uint32_t axes);

/* The shape that a reduction of `x` has in the end. */
ambi_dims ambi_reduced_shape(const ambi_tensor *x, uint32_t axes, bool keepdims);

/* A matrix with a row for each result of a reduction, which holds the elements to reduce. */
ambi_tensor *ambi_as_rows(ambi_tensor *x, uint32_t axes);

/* `x` with one element `fill` along `axis` if it has none, which perhaps only a run can tell. */
ambi_tensor *ambi_fill_if_empty(ambi_tensor *x, int axis, ambi_tensor *fill);

/* Views for work on neighbours. Those of an empty axis are empty. */
ambi_tensor *ambi_all_but_first(ambi_tensor *x, int64_t axis);
ambi_tensor *ambi_all_but_last(ambi_tensor *x, int64_t axis);

/* The point at `share`, in [0, 1], of the way from `a` to `b`. It is exact at both ends, whatever
 * the other end holds, and an infinite end gives the limit. */
ambi_tensor *ambi_lerp(ambi_tensor *a, ambi_tensor *b, ambi_tensor *share);

/* The dtype in which to compare the two. Unlike promotion, it rounds no integer to float32. */
ambi_dtype ambi_comparison_type(ambi_tensor *a, ambi_tensor *b);

/* ambi_argsort of complex numbers. */
ambi_tensor *ambi_argsort_complex(ambi_tensor *x, int axis, bool descending);

/* Weights as ambi_average takes them, with the rank of `x`, so that they broadcast to it. */
ambi_tensor *ambi_align_weights(const char *name, ambi_tensor *x, ambi_tensor *weights,
                                const ambi_dims *axes);
