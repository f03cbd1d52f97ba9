/* Views, which share memory with their argument, and joins. Negative axes count from the end. */
#ifndef AMBI_SHAPE_H
#define AMBI_SHAPE_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* One size may be -1. A view where the strides allow it, otherwise a copy. */
ambi_tensor *ambi_reshape(ambi_tensor *x, ambi_dims shape);

/* Merges the axes from `first` to `last`, both included. */
ambi_tensor *ambi_flatten(ambi_tensor *x, int64_t first, int64_t last);

/* AMBI_ALL_AXES reverses the axes. */
ambi_tensor *ambi_transpose(ambi_tensor *x, ambi_dims axes);
ambi_tensor *ambi_swapaxes(ambi_tensor *x, int64_t a, int64_t b);
ambi_tensor *ambi_moveaxis(ambi_tensor *x, int64_t source, int64_t destination);

ambi_tensor *ambi_expand_dims(ambi_tensor *x, ambi_dims axes);
ambi_tensor *ambi_squeeze(ambi_tensor *x, ambi_dims axes); /* AMBI_ALL_AXES: each of size 1 */
ambi_tensor *ambi_flip(ambi_tensor *x, ambi_dims axes);

/* A read-only view. */
ambi_tensor *ambi_broadcast_to(ambi_tensor *x, ambi_dims shape);

/* `count` elements along `axis`, at start, start + step, ... All must be in range. */
ambi_tensor *ambi_slice(ambi_tensor *x, int64_t axis, ambi_dim start, ambi_dim count, int64_t step);

/* Element `index` along `axis`, which goes away. A negative index counts from the end. */
ambi_tensor *ambi_select(ambi_tensor *x, int64_t axis, ambi_dim index);

ambi_tensor *ambi_concatenate(ambi_tensor *const *tensors, int count, int64_t axis);
ambi_tensor *ambi_stack(ambi_tensor *const *tensors, int count, int64_t axis);

AMBI_END_API
#endif
