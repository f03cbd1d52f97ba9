/* Copies in which elements repeat or move along an axis. */
#include "ops/ops.h"

/* Repeats the whole axis, or each element along it. */
static ambi_tensor *repeat_axis(const char *name, ambi_tensor *x, int axis, ambi_dim repeats,
                                bool each) {
    if (!ambi_dim_require_at_most(0, repeats))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: cannot repeat %s times", name,
                          AMBI_DIM_TEXT(repeats));
    ambi_scope scope = ambi_scope_open();
    ambi_dims merged = ambi_shape(x);
    merged.at[axis] = ambi_dim_multiply(merged.at[axis], repeats);
    ambi_tensor *single = ambi_expand_dims(x, AMBI_DIMS(axis + each));
    ambi_dims apart = ambi_shape(single);
    if (ambi_ok())
        apart.at[axis + each] = repeats;
    return ambi_scope_return(scope,
                             ambi_reshape(ambi_copy(ambi_broadcast_to(single, apart)), merged));
}

ambi_tensor *ambi_repeat(ambi_tensor *x, ambi_dim repeats, int64_t axis) {
    return repeat_axis("repeat", x, ambi_check_axis("repeat", axis, ambi_ndim(x)), repeats, true);
}

ambi_tensor *ambi_tile(ambi_tensor *x, ambi_dims repeats) {
    if (!ambi_check_shape("tile", &repeats))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    while (ambi_ndim(x) < repeats.count && ambi_ok())
        x = ambi_expand_dims(x, AMBI_DIMS(0));
    ambi_tensor *tiled = x;
    for (int i = (int)repeats.count - 1, axis = ambi_ndim(x) - 1; i >= 0 && ambi_ok(); i--, axis--)
        if (repeats.at[i] != 1)
            tiled = repeat_axis("tile", tiled, axis, repeats.at[i], false);
    return ambi_scope_return(scope, tiled == x ? ambi_copy(x) : tiled);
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
        x = roll_axis(x, shifts.at[shifts.count == 1 ? 0 : i], axis);
    }
    return ambi_scope_return(scope, count ? x : ambi_copy(x));
}
