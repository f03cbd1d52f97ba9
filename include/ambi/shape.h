/* Views, which share memory with their argument. Negative axes count from the end. */
#ifndef AMBI_SHAPE_H
#define AMBI_SHAPE_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* One size may be -1. A view where the strides allow it, otherwise a copy. */
ambi_tensor *ambi_reshape(ambi_tensor *x, ambi_dims shape);

/* An order in which to count the elements. */
typedef enum {
    AMBI_LAST_AXIS_FASTEST,  /* C's order */
    AMBI_FIRST_AXIS_FASTEST, /* Fortran's */
} ambi_element_order;

/* NumPy's copy=None, True and False. */
typedef enum { AMBI_VIEW_OR_COPY, AMBI_ALWAYS_COPY, AMBI_ALWAYS_VIEW } ambi_copying;

/* The same, reading and placing the elements in `order`. A view that cannot be had is an error. */
ambi_tensor *ambi_reshape_with(ambi_tensor *x, ambi_dims shape, ambi_element_order order,
                               ambi_copying copying);

/* The elements as a contiguous vector: a view if they lie in that order, otherwise a copy. */
ambi_tensor *ambi_ravel(ambi_tensor *x, ambi_element_order order);

/* Merges the axes from `first` to `last`, both included. */
ambi_tensor *ambi_flatten(ambi_tensor *x, int64_t first, int64_t last);

/* AMBI_ALL_AXES reverses the axes. */
ambi_tensor *ambi_transpose(ambi_tensor *x, ambi_dims axes);
ambi_tensor *ambi_swapaxes(ambi_tensor *x, int64_t a, int64_t b);
ambi_tensor *ambi_moveaxis(ambi_tensor *x, int64_t source, int64_t destination);
ambi_tensor *ambi_moveaxes(ambi_tensor *x, ambi_dims sources, ambi_dims destinations);
ambi_tensor *ambi_matrix_transpose(ambi_tensor *x); /* swaps the last two axes */

/* Moves `axis` to just before the one that is now at `start`, which may be the rank. */
ambi_tensor *ambi_rollaxis(ambi_tensor *x, int64_t axis, int64_t start);

ambi_tensor *ambi_expand_dims(ambi_tensor *x, ambi_dims axes);
ambi_tensor *ambi_squeeze(ambi_tensor *x, ambi_dims axes); /* AMBI_ALL_AXES: each of size 1 */
ambi_tensor *ambi_flip(ambi_tensor *x, ambi_dims axes);

/* Quarter turns in the plane of two axes, from the first toward the second. */
ambi_tensor *ambi_rot90(ambi_tensor *x, int64_t turns, int64_t axis1, int64_t axis2);

/* `x` itself if it has `ndim` axes or more. Otherwise axes of size 1 are added, in front up to a
 * matrix, and then behind. */
ambi_tensor *ambi_atleast(ambi_tensor *x, int ndim);

/* A read-only view. */
ambi_tensor *ambi_broadcast_to(ambi_tensor *x, ambi_dims shape);

/* Replaces each tensor that lacks the shape that all broadcast to with such a view. */
void ambi_broadcast_arrays(ambi_tensor **tensors, int count);

/* `count` elements along `axis`, at start, start + step, ... All must be in range. */
ambi_tensor *ambi_slice(ambi_tensor *x, int64_t axis, ambi_dim start, ambi_dim count, int64_t step);

/* Element `index` along `axis`, which goes away. A negative index counts from the end. */
ambi_tensor *ambi_slice_at(ambi_tensor *x, int64_t axis, ambi_dim index);

/* Without the slices of nothing but zeros at the front, the back or both of each of `axes`. */
ambi_tensor *ambi_trim_zeros(ambi_tensor *x, bool front, bool back, ambi_dims axes);

AMBI_END_API
#endif
