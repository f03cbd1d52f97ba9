/* The types and shapes of reductions, for the composites that reduce in ways of their own. */
#pragma once

#include <ambi/tensor.h>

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
