/* What the composites on real numbers share. `name` is the function to blame in an error. */
#pragma once

#include "ops/primitives/rows.h"

/* A composite that computes in a lane, inside a scope, and rounds its result once. */
typedef struct {
    ambi_scope scope;
    ambi_dtype dtype; /* of the result */
} ambi_real_call;

/* Opens the scope, and casts the tensors that the pointers lead to into the lane of the real dtype
 * that they promote to. NULL tensors are skipped. */
ambi_real_call ambi_real_begin(const char *name, ambi_tensor **const *tensors, int count);
#define AMBI_REAL_BEGIN(name, ...)                                                                 \
    ambi_real_begin(name, (ambi_tensor * *[]){__VA_ARGS__},                                        \
                    (int)(sizeof((ambi_tensor **[]){__VA_ARGS__}) / sizeof(ambi_tensor **)))

ambi_tensor *ambi_real_end(ambi_real_call call, ambi_tensor *result);

/* Fails unless `x` is NULL or has this shape. `role` is what the message calls it. */
bool ambi_require_shape(const char *name, const char *role, const ambi_tensor *x, ambi_dims shape);

/* A [channels] vector, shaped to broadcast along axis 1 of `ndim` axes. NULL stays NULL. */
ambi_tensor *ambi_along_channels(ambi_tensor *vector, int ndim);

/* The norm of positive or infinite order, with a zero gradient where it is zero. */
ambi_tensor *ambi_norm_of_order(const char *name, ambi_tensor *x, double order, ambi_dims axes,
                                bool keepdims);
