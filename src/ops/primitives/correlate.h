/* correlate(a, v): for k below `count`, the sum of a[start + k + j] * v[j] over the j for which
 * both exist. The operands are vectors of one dtype, and none of their elements goes unused.
 *
 * It is a primitive because no view has windows that overlap, so a product would need a copy of
 * each window; and `conv` takes only floats, and multiplies its padding. It is its own gradient. */
#pragma once

#include "ops/ops.h"

typedef struct {
    ambi_dim start, count;
} ambi_correlate_attributes;

extern const ambi_primitive ambi_correlate_primitive;

ambi_tensor *ambi_apply_correlate(ambi_tensor *a, ambi_tensor *v, ambi_dim start, ambi_dim count);
