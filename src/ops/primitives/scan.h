/* Scans along one axis, from its start or, with `reverse`, from its end. */
#pragma once

#include "ir/primitive.h"

typedef struct {
    int64_t axis, reverse, dtype;
} ambi_scan_attributes;

extern const ambi_primitive ambi_cumsum_primitive, ambi_cumprod_primitive;

/* (x, factors) gives y[i] = y[i - 1] * factors[i] + x[i], from y[0] = x[0]. It is the gradient of
 * cumprod and of itself, so both are exact at zeros to any order. */
extern const ambi_primitive ambi_recurrence_primitive;

/* The product of all the other elements along `axis`, computed with no division. */
ambi_tensor *ambi_product_of_others(ambi_tensor *x, int axis);
