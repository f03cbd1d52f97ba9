/* Reductions. Each keeps the reduced axes, with size 1. */
#pragma once

#include "ir/primitive.h"

typedef struct {
    int64_t axes; /* by bit */
    int64_t dtype;
} ambi_reduce_attributes;

/* Elements are converted to `dtype` as they are read. In bool, these are "any" and "all". */
extern const ambi_primitive ambi_sum_primitive, ambi_prod_primitive;

/* `dtype` is the input's. */
extern const ambi_primitive ambi_max_primitive, ambi_min_primitive;

/* `dtype` is int64. */
extern const ambi_primitive ambi_argmax_primitive, ambi_argmin_primitive;
