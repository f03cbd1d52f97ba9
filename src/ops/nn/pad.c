#include "ops/ops.h"

static const char *const mode_names[] = {"constant", "reflect", "replicate", "circular"};

/* The `width` elements that go before or after `x` along `axis`. */
static ambi_tensor *margin(ambi_tensor *x, int axis, ambi_dim width, bool after, ambi_pad_mode mode,
                           ambi_tensor *value) {
    ambi_dims shape = ambi_shape(x);
    ambi_dim size = shape.at[axis];
    shape.at[axis] = width;
    ambi_dim any = ambi_dim_min(width, 1); /* a symbolic width may be 0, and then needs nothing */
    ambi_dim needed = mode == AMBI_PAD_REFLECT     ? ambi_dim_add(width, any)
                      : mode == AMBI_PAD_CIRCULAR  ? width
                      : mode == AMBI_PAD_REPLICATE ? any
                                                   : 0;
    if (!ambi_dim_require_at_most(needed, size))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "pad: %s padding by %s needs a size of at least %s, and axis %d has %s",
                          mode_names[mode], AMBI_DIM_TEXT(width), AMBI_DIM_TEXT(needed), axis,
                          AMBI_DIM_TEXT(size));
    switch (mode) {
    case AMBI_PAD_REFLECT:
        return ambi_flip(
            ambi_slice(x, axis, after ? ambi_dim_subtract(size, needed) : any, width, 1),
            AMBI_DIMS(axis));
    case AMBI_PAD_REPLICATE:
        return ambi_broadcast_to(ambi_slice(x, axis, after ? ambi_dim_subtract(size, 1) : 0, 1, 1),
                                 shape);
    case AMBI_PAD_CIRCULAR:
        return ambi_slice(x, axis, after ? 0 : ambi_dim_subtract(size, width), width, 1);
    default:
        return ambi_broadcast_to(value, shape);
    }
}

static ambi_tensor *pad_axis(ambi_tensor *x, int axis, ambi_dim before, ambi_dim after,
                             ambi_pad_mode mode, ambi_tensor *value) {
    ambi_dim added_before = ambi_dim_max(before, 0), added_after = ambi_dim_max(after, 0);
    ambi_dim start = ambi_dim_subtract(added_before, before);
    ambi_dim cropped = ambi_dim_add(start, ambi_dim_subtract(added_after, after));
    ambi_dim kept = ambi_dim_subtract(ambi_axis_size(x, axis), cropped);
    if (!ambi_dim_require_at_most(0, kept))
        return AMBI_RAISE(
            AMBI_VALUE_ERROR, "pad: widths %s and %s crop more than axis %d of %s has",
            AMBI_DIM_TEXT(before), AMBI_DIM_TEXT(after), axis, AMBI_SHAPE_TEXT(&x->array));
    ambi_tensor *middle = kept == ambi_axis_size(x, axis) ? x : ambi_slice(x, axis, start, kept, 1);
    /* As in PyTorch, only circular padding wraps around what the cropping leaves. */
    ambi_tensor *source = mode == AMBI_PAD_CIRCULAR ? middle : x, *pieces[3];
    int count = 0;
    if (added_before != 0)
        pieces[count++] = margin(source, axis, added_before, false, mode, value);
    pieces[count++] = middle;
    if (added_after != 0)
        pieces[count++] = margin(source, axis, added_after, true, mode, value);
    return count == 1 ? ambi_copy(middle) : ambi_concatenate(pieces, count, axis);
}

ambi_tensor *ambi_pad(ambi_tensor *x, ambi_dims before, ambi_dims after, ambi_pad_mode mode,
                      ambi_tensor *value) {
    int first = ambi_ndim(x) - (int)before.count;
    if (before.count != after.count || before.count < 0 || before.count > ambi_ndim(x))
        return AMBI_RAISE(
            AMBI_VALUE_ERROR, "pad: shape %s cannot take %lld widths before and %lld after",
            AMBI_SHAPE_TEXT(&x->array), (long long)before.count, (long long)after.count);
    if ((unsigned)mode > AMBI_PAD_CIRCULAR)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "pad: there is no mode %d", (int)mode);
    if (value && (mode != AMBI_PAD_CONSTANT || ambi_ndim(value) != 0))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "pad: a value must be a scalar, for constant padding");
    ambi_scope scope = ambi_scope_open();
    value = ambi_astype(value ? value : ambi_boolean(false), ambi_dtype_of(x));
    ambi_tensor *padded = x;
    for (int i = (int)before.count - 1; i >= 0 && ambi_ok(); i--)
        if (before.at[i] != 0 || after.at[i] != 0)
            padded = pad_axis(padded, first + i, before.at[i], after.at[i], mode, value);
    return ambi_scope_return(scope, padded == x ? ambi_copy(x) : padded);
}
