/* The public views and joins. */
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/index.h"
#include "ops/ops.h"
#include "ops/primitives/views.h"
#include "tensor/symbols.h"

static ambi_tensor *view(const ambi_primitive *primitive, ambi_tensor *x, const ambi_dims *dims) {
    return ambi_apply(primitive, (const ambi_dims_attributes *)dims, &x, 1);
}

/* Eagerly it might be the open size. */
static void require_not_negative(ambi_dim symbol) {
    ambi_dim_require((ambi_condition){
        0, symbol, .status = AMBI_CONVERSION_ERROR,
        .message = "reshape: a size that varies is negative here; write -1 as a constant"});
}

ambi_tensor *ambi_reshape(ambi_tensor *x, ambi_dims shape) {
    int64_t open = -1;
    ambi_dim known = 1;
    for (int64_t axis = 0; axis < shape.count && axis < AMBI_MAX_DIMS; axis++) {
        if (ambi_dim_is_symbol(shape.at[axis]))
            require_not_negative(shape.at[axis]);
        if (shape.at[axis] == -1 && open < 0)
            open = axis;
        else
            known = ambi_dim_multiply(known, shape.at[axis]);
    }
    if (open >= 0) {
        ambi_dim total = ambi_element_count(ambi_prepare(x));
        ambi_dim size = ambi_dim_require_at_most(1, known) ? ambi_dim_divide(total, known) : -1;
        if (!ambi_dim_require_at_most(0, size) ||
            !ambi_dim_require_equal(ambi_dim_multiply(size, known), total))
            return AMBI_RAISE(AMBI_VALUE_ERROR, "reshape: cannot reshape %s to %s",
                              AMBI_SHAPE_TEXT(&x->array), AMBI_DIMS_TEXT(shape));
        shape.at[open] = size;
    }
    return view(&ambi_reshape_primitive, x, &shape);
}

ambi_tensor *ambi_flatten(ambi_tensor *x, int64_t first, int64_t last) {
    ambi_dims old = ambi_ndim(x) ? ambi_shape(x) : AMBI_DIMS(1), shape = {0};
    first = ambi_check_axis("flatten", first, (int)old.count);
    last = ambi_check_axis("flatten", last, (int)old.count);
    if (first > last)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "flatten: the first axis, %lld, is after the last, %lld",
                          (long long)first, (long long)last);
    for (int64_t axis = 0; axis < old.count; axis = axis == first ? last + 1 : axis + 1)
        shape.at[shape.count++] =
            axis == first ? ambi_dim_product(old.at + first, last - first + 1) : old.at[axis];
    return view(&ambi_reshape_primitive, x, &shape);
}

static ambi_dims identity_axes(int ndim) {
    ambi_dims axes = {ndim, {0}};
    for (int i = 0; i < ndim; i++)
        axes.at[i] = i;
    return axes;
}

ambi_tensor *ambi_transpose(ambi_tensor *x, ambi_dims axes) {
    int ndim = ambi_ndim(x);
    bool reverse = axes.count < 0;
    axes.count = reverse ? ndim : axes.count;
    for (int i = 0; i < ndim && axes.count == ndim; i++)
        axes.at[i] = reverse ? ndim - 1 - i : ambi_check_axis("transpose", axes.at[i], ndim);
    return view(&ambi_transpose_primitive, x, &axes);
}

ambi_tensor *ambi_swapaxes(ambi_tensor *x, int64_t a, int64_t b) {
    ambi_dims axes = identity_axes(ambi_ndim(x));
    a = ambi_check_axis("swapaxes", a, ambi_ndim(x));
    b = ambi_check_axis("swapaxes", b, ambi_ndim(x));
    axes.at[a] = b;
    axes.at[b] = a;
    return view(&ambi_transpose_primitive, x, &axes);
}

ambi_tensor *ambi_moveaxis(ambi_tensor *x, int64_t source, int64_t destination) {
    ambi_dims axes = identity_axes(ambi_ndim(x));
    source = ambi_check_axis("moveaxis", source, ambi_ndim(x));
    destination = ambi_check_axis("moveaxis", destination, ambi_ndim(x));
    for (int64_t i = source, step = source < destination ? 1 : -1; i != destination; i += step)
        axes.at[i] = i + step;
    axes.at[destination] = source;
    return view(&ambi_transpose_primitive, x, &axes);
}

ambi_tensor *ambi_expand_dims(ambi_tensor *x, ambi_dims axes) {
    ambi_dims shape = {ambi_ndim(x) + axes.count, {0}};
    if (axes.count < 0 || !ambi_check_shape("expand_dims", &shape))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "expand_dims: needs a list of axes");
    uint32_t added = ambi_check_axes("expand_dims", &axes, (int)shape.count);
    for (int axis = 0, next = 0; axis < shape.count && ambi_ok(); axis++)
        shape.at[axis] = added >> axis & 1 ? 1 : x->array.shape[next++];
    return view(&ambi_reshape_primitive, x, &shape);
}

ambi_tensor *ambi_squeeze(ambi_tensor *x, ambi_dims axes) {
    uint32_t removed = ambi_check_axes("squeeze", &axes, ambi_ndim(x));
    ambi_dims shape = {0};
    for (int axis = 0; axis < ambi_ndim(x); axis++) {
        ambi_dim size = x->array.shape[axis];
        if (axes.count < 0 && ambi_dim_is_symbol(size))
            ambi_require_not_one(
                size, AMBI_CONVERSION_ERROR,
                "squeeze: a size that varies is 1 here, so the rank would vary too; give the axis");
        if (!(removed >> axis & 1) || (axes.count < 0 && size != 1))
            shape.at[shape.count++] = size;
        else if (!ambi_dim_require_equal(size, 1))
            return AMBI_RAISE(AMBI_VALUE_ERROR, "squeeze: axis %d of shape %s does not have size 1",
                              axis, AMBI_SHAPE_TEXT(&x->array));
    }
    return view(&ambi_reshape_primitive, x, &shape);
}

ambi_tensor *ambi_flip(ambi_tensor *x, ambi_dims axes) {
    uint32_t flipped = ambi_check_axes("flip", &axes, ambi_ndim(x));
    if (!flipped)
        return ambi_reshape(x, ambi_shape(x));
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        if (flipped >> axis & 1)
            x = ambi_slice(x, axis, ambi_dim_subtract(ambi_axis_size(x, axis), 1),
                           ambi_axis_size(x, axis), -1);
    return x;
}

ambi_tensor *ambi_broadcast_to(ambi_tensor *x, ambi_dims shape) {
    if (ambi_context.trace && shape.count <= AMBI_MAX_DIMS)
        x = ambi_settle_ones_for(x, shape, 0);
    return view(&ambi_broadcast_primitive, x, &shape);
}

ambi_tensor *ambi_slice(ambi_tensor *x, int64_t axis, ambi_dim start, ambi_dim count,
                        int64_t step) {
    ambi_slice_attributes slice = {ambi_check_axis("slice", axis, ambi_ndim(x)), start, count,
                                   step};
    return ambi_apply(&ambi_slice_primitive, &slice, &x, 1);
}

ambi_tensor *ambi_select(ambi_tensor *x, int64_t axis, ambi_dim index) {
    axis = ambi_check_axis("select", axis, ambi_ndim(x));
    ambi_dim size = ambi_axis_size(ambi_prepare(x), axis);
    ambi_dim start = ambi_from_start(index, size);
    if (!ambi_require_position(start, size, NULL))
        return AMBI_RAISE(AMBI_INDEX_ERROR, "index %s is out of bounds for axis %lld with size %s",
                          AMBI_DIM_TEXT(index), (long long)axis, AMBI_DIM_TEXT(size));
    return ambi_squeeze(ambi_slice(x, axis, start, 1, 1), AMBI_DIMS(axis));
}

/* Joins the tensors along `axis`; with `stacked`, a new one. */
static ambi_tensor *join(const char *name, ambi_tensor *const *tensors, int count, int64_t axis,
                         bool stacked) {
    if (count < 1)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: needs at least one tensor", name);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **parts = AMBI_TEMPORARY(ambi_tensor *, count);
    if (!parts)
        return ambi_poison();
    axis = ambi_check_axis(name, axis, ambi_ndim(tensors[0]) + stacked);
    for (int i = 0; i < count; i++)
        parts[i] = tensors[i];
    ambi_promote(parts, count, false);
    for (int i = 0; stacked && i < count; i++) {
        ambi_require_same_shape(name, &tensors[0]->array, &tensors[i]->array);
        parts[i] = ambi_expand_dims(parts[i], AMBI_DIMS(axis));
    }
    return ambi_scope_return(scope, ambi_apply(&ambi_concatenate_primitive,
                                               &(ambi_concatenate_attributes){axis}, parts, count));
}

ambi_tensor *ambi_concatenate(ambi_tensor *const *tensors, int count, int64_t axis) {
    return join("concatenate", tensors, count, axis, false);
}

ambi_tensor *ambi_stack(ambi_tensor *const *tensors, int count, int64_t axis) {
    return join("stack", tensors, count, axis, true);
}
