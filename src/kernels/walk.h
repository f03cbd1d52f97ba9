/* A walk in C order over some axes of up to three arrays, for kernels that treat the other axes in
 * a way of their own. Axes are merged where every array allows it. Strides and offsets count bytes.
 */
#pragma once

#include "base/memory.h"
#include "kernels/array.h"

enum { AMBI_WALKERS = 3 };

typedef struct {
    int64_t size, strides[AMBI_WALKERS];
} ambi_axis;

typedef struct {
    int64_t count; /* of places */
    ambi_axis inner;
    int outer_count;
    ambi_axis outer[AMBI_MAX_DIMS];
} ambi_walk;

/* Places that are adjacent along a walk's inner axis. */
typedef struct {
    int64_t length, offsets[AMBI_WALKERS];
} ambi_stretch;

static inline int64_t ambi_byte_stride(const ambi_array *array, int axis) {
    return array->shape[axis] == 1 ? 0 : array->strides[axis] * ambi_dtypes[array->dtype].size;
}

/* The stride of `array` along an axis of the `ndim` that it broadcasts to. */
static inline int64_t ambi_broadcast_stride(const ambi_array *array, int axis, int ndim) {
    axis -= ndim - array->ndim;
    return axis < 0 ? 0 : ambi_byte_stride(array, axis);
}

/* Makes a walk over no axes, which has one place. */
static inline void ambi_walk_start(ambi_walk *walk) {
    walk->count = 1;
    walk->inner = (ambi_axis){1, {0}};
    walk->outer_count = 0;
}

/* Adds an axis inside the others. */
static inline void ambi_walk_add(ambi_walk *walk, ambi_axis axis) {
    if (axis.size == 1)
        return;
    walk->count *= axis.size;
    bool merges = true;
    for (int i = 0; i < AMBI_WALKERS; i++)
        merges = merges && walk->inner.strides[i] == axis.strides[i] * axis.size;
    if (merges || walk->inner.size == 1)
        axis.size *= walk->inner.size;
    else
        walk->outer[walk->outer_count++] = walk->inner;
    walk->inner = axis;
}

/* The longest stretch that starts at `place` and has at most `limit` places. */
static inline ambi_stretch ambi_walk_at(const ambi_walk *walk, int64_t place, int64_t limit) {
    int64_t rest = place < walk->inner.size ? 0 : place / walk->inner.size;
    int64_t along = place - rest * walk->inner.size;
    ambi_stretch stretch = {ambi_min64(walk->inner.size - along, limit), {0}};
    for (int i = 0; i < AMBI_WALKERS; i++)
        stretch.offsets[i] = along * walk->inner.strides[i];
    for (int axis = walk->outer_count - 1; axis >= 0 && rest; rest /= walk->outer[axis--].size)
        for (int i = 0; i < AMBI_WALKERS; i++)
            stretch.offsets[i] += rest % walk->outer[axis].size * walk->outer[axis].strides[i];
    return stretch;
}

/* That stretch, and those like it that follow along the next axis out within the limit. */
static inline ambi_axis ambi_walk_rows(const ambi_walk *walk, int64_t place, int64_t limit) {
    int64_t length = walk->inner.size;
    if (walk->outer_count == 0 || limit / 2 < length || place % length != 0)
        return (ambi_axis){1, {0}};
    ambi_axis rows = walk->outer[walk->outer_count - 1];
    rows.size = ambi_min64(rows.size - place / length % rows.size, limit / length);
    return rows;
}

/* Makes a walk over one array, broadcast to `shape`. */
void ambi_walk_over(ambi_walk *walk, const ambi_array *array, int ndim, const int64_t *shape);

/* The elements at `count` places of such a walk, adjacent and as `dtype`. They are where they lie
 * if that will do, and otherwise in `tile`. */
const void *ambi_walk_read(const ambi_walk *walk, const ambi_array *array, int64_t first,
                           int64_t count, void *tile, ambi_dtype dtype);
