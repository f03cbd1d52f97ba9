/* Copies in which elements repeat or move along an axis. */
#include "ops/numpy/repeat.h"

#include "ops/numpy/broadcasting.h"
#include "ops/numpy/masks.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

ambi_tensor *ambi_repeat(ambi_tensor *x, ambi_dim repeats, int64_t axis) {
    int along = ambi_check_axis("repeat", axis, ambi_ndim(x));
    if (!ambi_dim_require_at_most(0, repeats))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "repeat: cannot repeat %s times",
                          AMBI_DIM_TEXT(repeats));
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *single = ambi_expand_dims(x, AMBI_DIMS(along + 1));
    ambi_dims apart = ambi_shape(single);
    if (ambi_ok())
        apart.at[along + 1] = repeats;
    ambi_tensor *repeated = ambi_copy(ambi_broadcast_to(single, apart));
    return ambi_scope_return(scope, ambi_flatten(repeated, along, along + 1));
}

ambi_tensor *ambi_repeat_each(ambi_tensor *x, ambi_tensor *counts, int64_t axis) {
    int along = ambi_check_axis("repeat", axis, ambi_ndim(x));
    ambi_require_kind("repeat", ambi_dtype_of(counts), AMBI_EXACT);
    if (ambi_ndim(counts) <= 1 && ambi_element_count(counts) == 1)
        return ambi_repeat(x, ambi_to_dim(counts), along);
    if (ambi_ndim(counts) != 1 ||
        !ambi_dim_require((ambi_condition){ambi_axis_size(counts, 0), ambi_axis_size(x, along),
                                           true, AMBI_CONVERSION_ERROR}))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "repeat: counts of shape %s are not one for each position on axis %d of "
                          "shape %s",
                          AMBI_SHAPE_TEXT(&counts->array), along, AMBI_SHAPE_TEXT(&x->array));
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *wide = ambi_astype(counts, AMBI_INT64), *ends = ambi_cumsum(wide, 0, AMBI_INT64);
    ambi_refuse_first(ambi_less(ambi_minimum(wide, ends), ambi_integer(0)), counts,
                      AMBI_VALUE_ERROR, "repeat", "a count is negative or too large");
    ambi_dims shape = ambi_shape(x);
    ambi_dim total = ambi_dim_max(ambi_to_dim(ambi_sum(wide, AMBI_ALL_AXES, AMBI_INT64, false)), 0);
    shape.at[along] = total;
    ambi_require_room("repeat", shape, ambi_dtype_of(x));
    /* An element's source is the number of runs that end at it or before it. */
    ambi_tensor *none = ambi_zeros_view(AMBI_DIMS(ambi_dim_add(total, 1)), AMBI_INT64);
    ambi_tensor *ending = ambi_index_add(none, ends, ambi_integer(1), 0);
    ambi_tensor *sources = ambi_cumsum(ambi_slice(ending, 0, 0, total, 1), 0, AMBI_INT64);
    sources = ambi_scope_return(scope, sources); /* frees the rest before the result is made */
    return ambi_scope_return(scope, ambi_take(x, sources, along));
}

ambi_tensor *ambi_tile(ambi_tensor *x, ambi_dims repeats) {
    if (!ambi_check_shape("tile", &repeats))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    x = ambi_with_leading_ones(x, (int)repeats.count);
    /* Each axis that repeats gets one before it, along which the elements are broadcast. */
    ambi_dims shape = ambi_shape(x), single = AMBI_NO_DIMS, apart = AMBI_NO_DIMS;
    for (int64_t axis = 0, i = repeats.count - shape.count; axis < shape.count; axis++, i++) {
        if (i >= 0 && repeats.at[i] != 1) {
            ambi_dims_push("tile", &single, 1);
            ambi_dims_push("tile", &apart, repeats.at[i]);
        }
        if (shape.at[axis] != 1) {
            ambi_dims_push("tile", &single, shape.at[axis]);
            ambi_dims_push("tile", &apart, shape.at[axis]);
        }
        shape.at[axis] = ambi_dim_multiply(shape.at[axis], i >= 0 ? repeats.at[i] : 1);
    }
    ambi_tensor *tiled = ambi_copy(ambi_broadcast_to(ambi_reshape(x, single), apart));
    return ambi_scope_return(scope, ambi_reshape(tiled, shape));
}

ambi_dim ambi_fillable(ambi_dim count, const ambi_tensor *values) {
    return ambi_dim_multiply(count, ambi_dim_min(ambi_element_count(values), 1));
}

ambi_tensor *ambi_cycled(ambi_tensor *x, ambi_dim count) {
    ambi_tensor *flat = ambi_flatten(x, 0, -1);
    ambi_dim size = ambi_element_count(x), missing = ambi_dim_subtract(1, ambi_dim_min(size, 1));
    if (size == 1)
        return ambi_broadcast_to(flat, AMBI_DIMS(count));
    if (ambi_dim_holds((ambi_condition){count, size}))
        return ambi_slice(flat, 0, 0, count, 1);
    if (missing != 0) {
        ambi_tensor *zero = ambi_zeros_view(AMBI_DIMS(missing), ambi_dtype_of(x));
        flat = ambi_concatenate(AMBI_TENSORS(flat, zero), 0);
    }
    ambi_dim period = ambi_axis_size(flat, 0);
    ambi_dim rounds = ambi_dim_add(ambi_dim_divide(ambi_dim_subtract(count, 1), period), 1);
    return ambi_slice(ambi_tile(flat, AMBI_DIMS(rounds)), 0, 0, count, 1);
}

ambi_tensor *ambi_resize(ambi_tensor *x, ambi_dims shape) {
    if (!ambi_check_shape("resize", &shape))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_dim count = ambi_dim_product(shape.at, shape.count), size = ambi_element_count(x);
    ambi_tensor *flat = ambi_cycled(x, count);
    bool is_new = size != 1 && !ambi_dim_holds((ambi_condition){count, size});
    return ambi_scope_return(scope, ambi_reshape(is_new ? flat : ambi_copy(flat), shape));
}

static ambi_tensor *roll_axis(ambi_tensor *x, ambi_dim shift, int axis) {
    ambi_dim size = ambi_axis_size(x, axis), period = ambi_dim_max(size, 1);
    ambi_dim moved =
        ambi_dim_subtract(shift, ambi_dim_multiply(ambi_dim_divide(shift, period), period));
    ambi_dim rest = ambi_dim_subtract(size, moved);
    ambi_tensor *rolled = ambi_concatenate(
        AMBI_TENSORS(ambi_slice(x, axis, rest, moved, 1), ambi_slice(x, axis, 0, rest, 1)), axis);
    /* A symbolic size comes back as a sum, which this names as it was. */
    return ambi_dim_is_symbol(ambi_axis_size(rolled, axis)) ? ambi_reshape(rolled, ambi_shape(x))
                                                            : rolled;
}

ambi_tensor *ambi_roll(ambi_tensor *x, ambi_dims shifts, ambi_dims axes) {
    if (axes.count < 0) {
        ambi_tensor *flat = ambi_reshape(x, AMBI_DIMS(ambi_element_count(x)));
        return ambi_reshape(ambi_roll(flat, shifts, AMBI_DIMS(0)), ambi_shape(x));
    }
    int64_t count = shifts.count == 1 ? axes.count : shifts.count;
    if (count < 0 || count > AMBI_MAX_DIMS || (axes.count != 1 && axes.count != count))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "roll: there are %lld shifts for %lld axes",
                          (long long)shifts.count, (long long)axes.count);
    ambi_scope scope = ambi_scope_open();
    for (int i = 0; i < count; i++) {
        int axis = ambi_check_axis("roll", axes.at[axes.count == 1 ? 0 : i], ambi_ndim(x));
        x = ambi_scope_return(scope, roll_axis(x, shifts.at[shifts.count == 1 ? 0 : i], axis));
    }
    return ambi_scope_return(scope, count ? x : ambi_copy(x));
}
