/* PyTorch's padding: NumPy's, within narrower limits, and with cropping. */
#include "ops/ops.h"

static const char *const mode_names[] = {"constant", "reflect", "replicate", "circular"};

static void check_width(const ambi_tensor *x, int axis, ambi_dim width, ambi_pad_mode mode) {
    ambi_dim size = ambi_axis_size(x, axis);
    ambi_dim any = ambi_dim_min(width, 1); /* a symbolic width may be 0, and then needs nothing */
    ambi_dim needed = mode == AMBI_PAD_REFLECT     ? ambi_dim_add(width, any)
                      : mode == AMBI_PAD_CIRCULAR  ? width
                      : mode == AMBI_PAD_REPLICATE ? any
                                                   : 0;
    if (!ambi_dim_require_at_most(needed, size))
        ambi_fail(AMBI_VALUE_ERROR,
                  "pad: %s padding by %s needs a size of at least %s, and axis %d has %s",
                  mode_names[mode], AMBI_DIM_TEXT(width), AMBI_DIM_TEXT(needed), axis,
                  AMBI_DIM_TEXT(size));
}

/* A view of `x`, or `x` itself, less the negative ones of the widths of its last axes. */
static ambi_tensor *cropped(ambi_tensor *x, const ambi_dims *before, const ambi_dims *after) {
    for (int64_t i = 0, axis = ambi_ndim(x) - before->count; i < before->count && ambi_ok();
         i++, axis++) {
        ambi_dim start = ambi_dim_multiply(ambi_dim_min(before->at[i], 0), -1);
        ambi_dim change = ambi_dim_subtract(ambi_dim_min(after->at[i], 0), start);
        ambi_dim kept = ambi_dim_add(ambi_axis_size(x, axis), change);
        if (!ambi_dim_require_at_most(0, kept))
            return AMBI_RAISE(AMBI_VALUE_ERROR,
                              "pad: widths %s and %s crop more than axis %lld of %s has",
                              AMBI_DIM_TEXT(before->at[i]), AMBI_DIM_TEXT(after->at[i]),
                              (long long)axis, AMBI_SHAPE_TEXT(&x->array));
        x = change == 0 ? x : ambi_slice(x, axis, start, kept, 1);
    }
    return x;
}

ambi_tensor *ambi_pad(ambi_tensor *x, ambi_dims before, ambi_dims after, ambi_pad_mode mode,
                      ambi_tensor *value) {
    int ndim = ambi_ndim(x), first = ndim - (int)before.count;
    if (before.count != after.count || before.count < 0 || before.count > ndim)
        return AMBI_RAISE(
            AMBI_VALUE_ERROR, "pad: shape %s cannot take %lld widths before and %lld after",
            AMBI_SHAPE_TEXT(&x->array), (long long)before.count, (long long)after.count);
    if ((unsigned)mode > AMBI_PAD_CIRCULAR)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "pad: mode %d needs ambi_pad_with", (int)mode);
    if (value && (mode != AMBI_PAD_CONSTANT || ambi_ndim(value) != 0))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "pad: a value must be a scalar, for constant padding");
    ambi_scope scope = ambi_scope_open();
    /* As in PyTorch, reflections and copies of the edge draw on what is cropped away too. */
    bool crops_last = mode == AMBI_PAD_REFLECT || mode == AMBI_PAD_REPLICATE;
    ambi_tensor *source = crops_last ? x : cropped(x, &before, &after);
    ambi_padding padding = {mode, {{ndim, {0}}, {ndim, {0}}}, .values = value};
    for (int axis = first; axis < ndim; axis++)
        for (int side = 0; side < 2; side++) {
            ambi_dim width = ambi_dim_max((side ? after : before).at[axis - first], 0);
            check_width(source, axis, width, mode);
            padding.widths[side].at[axis] = width;
        }
    ambi_tensor *padded = ambi_pad_with(source, &padding);
    ambi_tensor *kept = crops_last ? cropped(padded, &before, &after) : padded;
    return ambi_scope_return(scope, kept == padded ? padded : ambi_copy(kept));
}
