/* Checks and arithmetic on shapes and axes. All of it works on symbols. `name` is the operator to
 * blame in an error. */
#pragma once

#include "base/printable.h"
#include "kernels/array.h"

/* Such as "(3, batch)". */
ambi_label ambi_dims_label(const ambi_dim *dims, int64_t count);
ambi_label ambi_dim_label(ambi_dim dim);

#define AMBI_SHAPE_TEXT(array) (ambi_dims_label((array)->shape, (array)->ndim).chars)
#define AMBI_DIMS_TEXT(dims) (ambi_dims_label((dims).at, (dims).count).chars)
#define AMBI_DIM_TEXT(dim) (ambi_dim_label(dim).chars)

static inline ambi_dims ambi_array_shape(const ambi_array *array) {
    ambi_dims shape;
    shape.count = array->ndim;
    for (int axis = 0; axis < array->ndim; axis++)
        shape.at[axis] = array->shape[axis];
    return shape;
}

/* Appends `dim`, or fails if there would be more than AMBI_MAX_DIMS. */
void ambi_dims_push(const char *name, ambi_dims *dims, ambi_dim dim);

/* Whether the shapes are known to be the same. */
bool ambi_same_shape(const ambi_array *a, const ambi_array *b);

/* Fails unless the shapes are the same, now or when the program runs. */
bool ambi_require_same_shape(const char *name, const ambi_array *a, const ambi_array *b);

/* Fails unless `shape` has a valid rank and no negative size. */
bool ambi_check_shape(const char *name, const ambi_dims *shape);

/* An axis from 0 to ndim - 1, given one that may count from the end. 0 after an error. */
int ambi_check_axis(const char *name, int64_t axis, int ndim);

/* The axes as bits. Repeats are an error; AMBI_ALL_AXES gives all. 0 after an error. */
uint32_t ambi_check_axes(const char *name, const ambi_dims *axes, int ndim);

/* Stores the shape that the arrays broadcast to. A symbol counts as a size other than 1. */
bool ambi_broadcast_shapes(const char *name, const ambi_array *arrays, int count, ambi_dims *shape);

/* Stores the strides of C order. */
void ambi_dense_strides(const ambi_dim *shape, int ndim, ambi_dim *strides);

/* Whether the strides are known to be those of C order. */
bool ambi_has_dense_strides(const ambi_array *array);
