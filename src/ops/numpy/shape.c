/* The public views. */
#include "dispatch/view.h"
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/cast.h"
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

bool ambi_is_view_of(const ambi_tensor *reshaped, const ambi_tensor *x) {
    if (reshaped->value || ambi_is_remote(reshaped))
        return reshaped->view != NULL;
    return ambi_own_part(reshaped)->storage == ambi_own_part(x)->storage;
}

static ambi_tensor *reshape_and_copy(ambi_tensor *x, ambi_dims shape, ambi_copying copying) {
    x = copying == AMBI_ALWAYS_COPY ? ambi_copy(x) : ambi_prepare(x);
    ambi_tensor *y = ambi_reshape(x, shape);
    if (copying == AMBI_ALWAYS_VIEW && !ambi_is_view_of(y, x))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "reshape: shape %s with strides %s has no view in shape %s; allow a copy",
                          AMBI_SHAPE_TEXT(&x->array), AMBI_DIMS_TEXT(ambi_strides(x)),
                          AMBI_SHAPE_TEXT(&y->array));
    return y;
}

ambi_tensor *ambi_reshape_with(ambi_tensor *x, ambi_dims shape, ambi_element_order order,
                               ambi_copying copying) {
    if (order == AMBI_LAST_AXIS_FASTEST || shape.count > AMBI_MAX_DIMS)
        return reshape_and_copy(x, shape, copying);
    ambi_dims reversed = shape;
    for (int64_t axis = 0; axis < shape.count; axis++)
        reversed.at[axis] = shape.at[shape.count - 1 - axis];
    ambi_tensor *y = reshape_and_copy(ambi_transpose(x, AMBI_ALL_AXES), reversed, copying);
    return ambi_transpose(y, AMBI_ALL_AXES);
}

ambi_tensor *ambi_ravel(ambi_tensor *x, ambi_element_order order) {
    if (order == AMBI_FIRST_AXIS_FASTEST)
        x = ambi_transpose(x, AMBI_ALL_AXES);
    return ambi_flatten(ambi_itself_if_dense(ambi_prepare(x)), 0, -1);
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

ambi_tensor *ambi_matrix_transpose(ambi_tensor *x) {
    if (ambi_ndim(x) < 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "matrix_transpose: needs at least two axes, not shape %s",
                          AMBI_SHAPE_TEXT(&x->array));
    return ambi_swapaxes(x, -2, -1);
}

ambi_tensor *ambi_moveaxes(ambi_tensor *x, ambi_dims sources, ambi_dims destinations) {
    int ndim = ambi_ndim(x);
    if (sources.count != destinations.count || sources.count < 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "moveaxis: axes %s cannot move to as many places in %s",
                          AMBI_DIMS_TEXT(sources), AMBI_DIMS_TEXT(destinations));
    uint32_t moved = ambi_check_axes("moveaxis", &sources, ndim);
    uint32_t taken = ambi_check_axes("moveaxis", &destinations, ndim);
    ambi_dims axes = {ndim, {0}};
    for (int i = 0; i < sources.count && ambi_ok(); i++)
        axes.at[(destinations.at[i] + ndim) % ndim] = (sources.at[i] + ndim) % ndim;
    for (int place = 0, next = 0; place < ndim; place++) {
        while (moved >> next & 1)
            next++;
        if (!(taken >> place & 1))
            axes.at[place] = next++;
    }
    return view(&ambi_transpose_primitive, x, &axes);
}

ambi_tensor *ambi_moveaxis(ambi_tensor *x, int64_t source, int64_t destination) {
    return ambi_moveaxes(x, AMBI_DIMS(source), AMBI_DIMS(destination));
}

ambi_tensor *ambi_rollaxis(ambi_tensor *x, int64_t axis, int64_t start) {
    int ndim = ambi_ndim(x), source = ambi_check_axis("rollaxis", axis, ndim);
    int before = start == ndim ? ndim : ambi_check_axis("rollaxis", start, ndim);
    return ambi_moveaxis(x, source, before - (source < before));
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

ambi_tensor *ambi_atleast(ambi_tensor *x, int ndim) {
    if (x->weak)
        x = ambi_full(AMBI_NO_DIMS, x, AMBI_DEFAULT_DTYPE);
    while (ambi_ndim(x) < ndim && ambi_ok())
        x = ambi_expand_dims(x, AMBI_DIMS(ambi_ndim(x) < 2 ? 0 : -1));
    return x;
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

ambi_tensor *ambi_rot90(ambi_tensor *x, int64_t turns, int64_t axis1, int64_t axis2) {
    ambi_dims plane = AMBI_DIMS(axis1, axis2);
    if (!ambi_check_axes("rot90", &plane, ambi_ndim(x)))
        return ambi_poison();
    if (turns % 2 == 0)
        return ambi_flip(x, turns % 4 ? plane : AMBI_NO_DIMS);
    return ambi_swapaxes(ambi_flip(x, AMBI_DIMS(turns & 2 ? axis1 : axis2)), axis1, axis2);
}

ambi_tensor *ambi_broadcast_to(ambi_tensor *x, ambi_dims shape) {
    if (ambi_context.trace && shape.count <= AMBI_MAX_DIMS)
        x = ambi_settle_ones_for(x, shape, 0);
    return view(&ambi_broadcast_primitive, x, &shape);
}

void ambi_broadcast_arrays(ambi_tensor **tensors, int count) {
    ambi_dims shape = ambi_common_shape("broadcast_arrays", tensors, count);
    for (int i = 0; i < count; i++) {
        ambi_array wanted = {.ndim = (int)shape.count, .shape = shape.at};
        tensors[i] = ambi_atleast(tensors[i], 0);
        if (!ambi_ok() || !ambi_same_shape(&tensors[i]->array, &wanted))
            tensors[i] = ambi_broadcast_to(tensors[i], shape);
    }
}

ambi_tensor *ambi_slice(ambi_tensor *x, int64_t axis, ambi_dim start, ambi_dim count,
                        int64_t step) {
    ambi_slice_attributes slice = {ambi_check_axis("slice", axis, ambi_ndim(x)), start, count,
                                   step};
    return ambi_apply(&ambi_slice_primitive, &slice, &x, 1);
}

ambi_tensor *ambi_slice_at(ambi_tensor *x, int64_t axis, ambi_dim index) {
    axis = ambi_check_axis("select", axis, ambi_ndim(x));
    ambi_dim size = ambi_axis_size(ambi_prepare(x), axis);
    ambi_dim start = ambi_from_start(index, size);
    if (!ambi_require_position(start, size, NULL))
        return AMBI_RAISE(AMBI_INDEX_ERROR, "index %s is out of bounds for axis %lld with size %s",
                          AMBI_DIM_TEXT(index), (long long)axis, AMBI_DIM_TEXT(size));
    return ambi_squeeze(ambi_slice(x, axis, start, 1, 1), AMBI_DIMS(axis));
}

/* How many elements of a mask are false before the first that is true. */
static ambi_dim count_leading_false(ambi_tensor *mask) {
    ambi_tensor *ended =
        ambi_concatenate(AMBI_TENSORS(mask, ambi_ones(AMBI_DIMS(1), AMBI_BOOL)), 0);
    return ambi_dim_max(ambi_to_dim(ambi_argmax(ended, AMBI_ALL_AXES, false)), 0);
}

ambi_tensor *ambi_trim_zeros(ambi_tensor *x, bool front, bool back, ambi_dims axes) {
    ambi_scope scope = ambi_scope_open();
    uint32_t chosen = ambi_check_axes("trim_zeros", &axes, ambi_ndim(x));
    ambi_tensor *trimmed = x;
    for (int axis = 0; axis < ambi_ndim(x); axis++) {
        if (!(chosen >> axis & 1))
            continue;
        ambi_dims others = AMBI_NO_DIMS;
        for (int other = 0; other < ambi_ndim(x); other++)
            if (other != axis)
                others.at[others.count++] = other;
        ambi_tensor *used = ambi_any(x, others, false);
        ambi_dim start = front ? count_leading_false(used) : 0;
        ambi_dim dropped = back ? count_leading_false(ambi_flip(used, AMBI_ALL_AXES)) : 0;
        ambi_dim stop = ambi_dim_subtract(ambi_axis_size(x, axis), dropped);
        trimmed =
            ambi_slice(trimmed, axis, start, ambi_dim_max(ambi_dim_subtract(stop, start), 0), 1);
    }
    return ambi_scope_return(scope, ambi_ok() ? trimmed : ambi_poison());
}
