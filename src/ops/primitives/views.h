/* The view primitives, and the two that put tensors together. */
#pragma once

#include "ir/primitive.h"

/* For reshape and broadcast a shape; for transpose, the input's axis for each of the result's. */
typedef struct {
    ambi_dims dims;
} ambi_dims_attributes;

static inline const ambi_dims *ambi_view_dims(const void *attributes) {
    return &((const ambi_dims_attributes *)attributes)->dims;
}

extern const ambi_primitive ambi_reshape_primitive, ambi_transpose_primitive,
    ambi_broadcast_primitive;

typedef struct {
    int64_t axis;
    ambi_dim start, count;
    int64_t step;
} ambi_slice_attributes;

extern const ambi_primitive ambi_slice_primitive;

/* Input 0, with input 1 in place of the slice. */
extern const ambi_primitive ambi_slice_update_primitive;

typedef struct {
    int64_t axis;
} ambi_concatenate_attributes;

extern const ambi_primitive ambi_concatenate_primitive;

/* The transposition that undoes `axes`. */
ambi_dims ambi_inverse_axes(const ambi_dims *axes);
