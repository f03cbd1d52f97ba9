/* The dtypes that composites compute in, and the cast that settles one. */
#pragma once

#include "tensor/dtype.h"

/* The dtype of the intermediate values of a result in `dtype`. */
static inline ambi_dtype ambi_working_type(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_REAL) ? ambi_dtypes[dtype].lane : dtype;
}

/* The dtype in which to take differences of such data. Large integers that are close together
 * would lose theirs in float32. */
static inline ambi_dtype ambi_difference_type(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_EXACT) ? AMBI_FLOAT64 : ambi_working_type(dtype);
}

/* The dtype in which to compare the two. Unlike promotion, it rounds no integer to float32. */
ambi_dtype ambi_comparison_type(ambi_tensor *a, ambi_tensor *b);

/* ambi_contiguous, for a caller who keeps `x`, and so could tell a copy from `x` itself. */
ambi_tensor *ambi_itself_if_dense(ambi_tensor *x);

/* ambi_astype, whose result is never weak. A weak float that is cast to float64 is still itself,
 * and would become float32 beside another such. */
ambi_tensor *ambi_settle_as(ambi_tensor *x, ambi_dtype dtype);
