/* Checks and promotion rules for dtypes. `name` is the operator to blame in an error. */
#pragma once

#include <ambi/tensor.h>

#include "kernels/array.h"

/* `dtype`, or `fallback` for AMBI_DEFAULT_DTYPE. Fails on a number that is no dtype. */
ambi_dtype ambi_dtype_or(const char *name, ambi_dtype dtype, ambi_dtype fallback);

/* Fails unless `dtype` is of one of `kinds`, a mask of ambi_kind. */
bool ambi_require_kind(const char *name, ambi_dtype dtype, int kinds);

/* Fails unless all the arrays have one dtype. */
bool ambi_require_same_dtype(const char *name, const ambi_array *arrays, int count);

/* The dtype that the tensors promote to, minding weak scalars. NULL items are skipped. */
ambi_dtype ambi_result_type(ambi_tensor *const *tensors, int count);

/* `dtype` if it is floating or complex, otherwise float32. */
ambi_dtype ambi_inexact_type(ambi_dtype dtype);

/* The dtype of a complex number's parts; any other dtype itself. */
ambi_dtype ambi_real_type(ambi_dtype dtype);

/* NumPy's "same_kind" rule, which in-place operators follow. */
bool ambi_casts_within_kind(ambi_dtype from, ambi_dtype to);
