/* Copies with slices taken out of an axis, or put into it. */
#include "ops/global/layouts.h"
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/index.h"
#include "ops/numpy/masks.h"
#include "ops/ops.h"
#include "ops/primitives/gather.h"

/* An array of no axes is an integer, unless it is a bool. */
static ambi_index_item checked(const char *name, ambi_index_item where) {
    if (where.kind == AMBI_ITEM_NEW_AXIS || where.kind == AMBI_ITEM_ELLIPSIS)
        ambi_fail(AMBI_INDEX_ERROR, "%s: positions are an integer, a slice or an array", name);
    if (where.kind != AMBI_ITEM_ARRAY || !ambi_ok())
        return ambi_ok() ? where : AMBI_AT(0);
    ambi_dtype dtype = ambi_dtype_of(where.array);
    if (!ambi_is_kind(dtype, AMBI_EXACT))
        ambi_fail(AMBI_INDEX_ERROR, "%s: positions must be integers or bools, not %s", name,
                  ambi_dtype_name(dtype));
    if (dtype == AMBI_BOOL && ambi_ndim(where.array) != 1)
        ambi_fail(AMBI_VALUE_ERROR, "%s: a mask must be a vector, not shape %s", name,
                  AMBI_SHAPE_TEXT(&where.array->array));
    return ambi_ndim(where.array) == 0 || !ambi_ok() ? AMBI_AT(ambi_to_dim(where.array)) : where;
}

/* `index` counted from the start of the axis, where there are `beyond` more places than it has. */
static ambi_dim position_on(const char *name, const ambi_tensor *x, int axis, ambi_dim index,
                            int beyond) {
    ambi_dim size = ambi_axis_size(x, axis), position = ambi_from_start(index, size);
    if (!ambi_require_position(position, ambi_dim_add(size, beyond), NULL))
        ambi_fail(AMBI_INDEX_ERROR, "%s: index %s is out of bounds for axis %d with size %s", name,
                  AMBI_DIM_TEXT(index), axis, AMBI_DIM_TEXT(size));
    return position;
}

/* `x` with `middle`, unless that is NULL, in place of `count` slices from `start`. */
static ambi_tensor *spliced(ambi_tensor *x, int axis, ambi_dim start, ambi_dim count,
                            ambi_tensor *middle) {
    ambi_dim stop = ambi_dim_add(start, count);
    ambi_tensor *front = ambi_slice(x, axis, 0, start, 1);
    ambi_tensor *back =
        ambi_slice(x, axis, stop, ambi_dim_subtract(ambi_axis_size(x, axis), stop), 1);
    return middle ? ambi_concatenate(AMBI_TENSORS(front, middle, back), axis)
                  : ambi_concatenate(AMBI_TENSORS(front, back), axis);
}

/* The mask of the positions on an axis of `size` that are not among `indices`. */
static ambi_tensor *all_but(ambi_tensor *indices, ambi_dim size, int axis) {
    ambi_tensor *all = ambi_broadcast_to(ambi_boolean(true), AMBI_DIMS(size));
    all = ambi_with_leading_ones(all, axis + 1); /* so that an error names the right axis */
    indices = ambi_flatten(indices, 0, -1);
    return ambi_flatten(
        ambi_scatter_over(all, ambi_along(axis, AMBI_FOR_DELETE), &indices, ambi_boolean(false)), 0,
        -1);
}

/* The same as indices, if none of `indices` is there twice. */
static ambi_tensor *other_positions(ambi_tensor *indices, ambi_dim size) {
    ambi_dim count = ambi_dim_subtract(size, ambi_element_count(indices));
    return ambi_slice_at(ambi_nonzero_counted(all_but(indices, size, 0), count), 0, 0);
}

static ambi_tensor *positions_of_slice(ambi_slice_attributes slice) {
    return ambi_add(ambi_multiply(ambi_iota(slice.count), ambi_integer(slice.step)),
                    ambi_dim_scalar(slice.start));
}

static ambi_tensor *without(ambi_tensor *x, ambi_index_item where, int axis) {
    ambi_dim size = ambi_axis_size(x, axis);
    if (where.kind == AMBI_ITEM_INTEGER)
        return spliced(x, axis, position_on("delete", x, axis, where.start, 0), 1, NULL);
    if (where.kind == AMBI_ITEM_SLICE) {
        ambi_slice_attributes slice = ambi_clip_slice(size, where.start, where.stop, where.step);
        return slice.step == 1
                   ? spliced(x, axis, slice.start, slice.count, NULL)
                   : ambi_take(x, other_positions(positions_of_slice(slice), size), axis);
    }
    if (ambi_dtype_of(where.array) != AMBI_BOOL)
        return ambi_compress(all_but(where.array, size, axis), x, axis);
    if (!ambi_dim_require_equal(ambi_element_count(where.array), size))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "delete: a mask of shape %s does not match axis %d of %s",
                          AMBI_SHAPE_TEXT(&where.array->array), axis, AMBI_SHAPE_TEXT(&x->array));
    return ambi_compress(ambi_logical_not(where.array), x, axis);
}

ambi_tensor *ambi_delete(ambi_tensor *x, ambi_index_item where, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    int along = ambi_check_axis("delete", axis, ambi_ndim(x));
    return ambi_scope_return(scope, without(ambi_prepare(x), checked("delete", where), along));
}

/* As many slices as `values` has along `axis`, at one place. */
static ambi_tensor *with_run(ambi_tensor *x, ambi_dim index, ambi_tensor *values, int axis) {
    ambi_dim position = position_on("insert", x, axis, index, 1);
    ambi_dims shape = ambi_shape(x);
    shape.at[axis] = ambi_axis_size(values, axis);
    if (ambi_ndim(values) > shape.count)
        values = ambi_without_leading_ones(values);
    return spliced(x, axis, position, 0, ambi_broadcast_for("insert", values, shape));
}

/* One slice for each index. Those at one place keep their order. */
static ambi_tensor *with_each(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values, int axis) {
    ambi_dims shape = ambi_shape(x);
    ambi_tensor *size = ambi_dim_scalar(shape.at[axis]), *zero = ambi_integer(0);
    ambi_tensor *wide = ambi_astype(indices, AMBI_INT64);
    ambi_tensor *before = ambi_where(ambi_less(indices, zero), ambi_add(wide, size), wide);
    ambi_refuse_first(ambi_logical_or(ambi_less(before, zero), ambi_greater(before, size)), indices,
                      AMBI_INDEX_ERROR, "insert", "an index is out of bounds");
    /* Each moves on by the number of those that come before it. */
    ambi_dim count = ambi_element_count(indices);
    ambi_tensor *places =
        ambi_index_add(before, ambi_argsort(before, 0, false), ambi_iota(count), 0);
    shape.at[axis] = ambi_dim_add(shape.at[axis], count);
    ambi_tensor *longer = ambi_zeros_for(x, shape, ambi_dtype_of(x));
    ambi_tensor *old_places = other_positions(places, shape.at[axis]);
    ambi_gather_attributes how = ambi_along(axis, AMBI_FOR_INSERT);
    ambi_scatter_into(longer, how, &old_places, x);
    ambi_scatter_into(longer, how, &places, ambi_without_leading_ones(values));
    return ambi_ok() ? longer : ambi_poison();
}

static ambi_tensor *with(ambi_tensor *x, ambi_index_item where, ambi_tensor *values, int axis) {
    ambi_tensor *run = ambi_with_leading_ones(values, ambi_ndim(x)), *indices = where.array;
    if (where.kind == AMBI_ITEM_INTEGER)
        return with_run(x, where.start, ambi_moveaxis(run, 0, axis), axis);
    if (where.kind == AMBI_ITEM_SLICE)
        indices = positions_of_slice(
            ambi_clip_slice(ambi_axis_size(x, axis), where.start, where.stop, where.step));
    else if (ambi_dtype_of(indices) == AMBI_BOOL)
        indices = ambi_flatnonzero(indices);
    if (ambi_ndim(indices) != 1)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "insert: the positions must be a vector, not shape %s",
                          AMBI_SHAPE_TEXT(&indices->array));
    return ambi_element_count(indices) == 1 ? with_run(x, ambi_to_dim(indices), run, axis)
                                            : with_each(x, indices, values, axis);
}

ambi_tensor *ambi_insert(ambi_tensor *x, ambi_index_item where, ambi_tensor *values, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    int along = ambi_check_axis("insert", axis, ambi_ndim(x));
    values = ambi_astype(ambi_as_written("insert", values, ambi_dtype_of(x)), ambi_dtype_of(x));
    return ambi_scope_return(scope, with(ambi_prepare(x), checked("insert", where), values, along));
}
