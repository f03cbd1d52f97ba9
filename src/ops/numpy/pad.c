/* Padding. The result is made once, and its margins are written axis by axis.
 *
 * A margin spans the whole of the other axes. What it holds in the corners of later axes is
 * overwritten by theirs. Every mode is the same in a mirror, so each is written for the back alone,
 * and the front is the back of the flipped tensor. */
#include "ops/global/layouts.h"
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/index.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

typedef struct {
    ambi_pad_mode mode;
    ambi_tensor *line; /* what the margin follows */
    int axis;
    ambi_dim size, width; /* of the line and of the margin, along the axis */
    ambi_dim length;      /* of the elements that a statistic covers */
    ambi_tensor *value;
} margin;

/* The line's last `count` elements. */
static ambi_tensor *last(const margin *m, ambi_dim count) {
    return ambi_slice(m->line, m->axis, ambi_dim_subtract(m->size, count), count, 1);
}

/* Where the margin's elements lie, counted from the start of the line. */
static ambi_tensor *positions(const margin *m) {
    return ambi_arange(m->size, ambi_dim_add(m->size, m->width), 1, AMBI_INT64);
}

/* A vector as a tensor that broadcasts along all axes but the margin's. */
static ambi_tensor *along(const margin *m, ambi_tensor *vector) {
    for (int axis = m->axis + 1; axis < ambi_ndim(m->line); axis++)
        vector = ambi_expand_dims(vector, AMBI_DIMS(-1));
    return vector;
}

static ambi_tensor *twice(ambi_tensor *x) {
    return ambi_multiply(x, ambi_integer(2));
}

static ambi_tensor *wrapped(const margin *m) {
    if (ambi_dim_holds((ambi_condition){m->width, m->size}))
        return ambi_slice(m->line, m->axis, 0, m->width, 1);
    return ambi_take_with(m->line, positions(m), m->axis, AMBI_INDEX_WRAP);
}

/* The line goes back and forth, without or with its ends repeated. If it is `odd`, each way back is
 * turned over, so that each round adds twice the rise from the first element to the last. */
static ambi_tensor *reflected(const margin *m, bool repeats_ends, bool odd) {
    ambi_dim reach = ambi_dim_subtract(m->size, !repeats_ends);
    if (ambi_dim_holds((ambi_condition){m->width, reach})) {
        ambi_tensor *image =
            ambi_slice(m->line, m->axis, ambi_dim_subtract(reach, 1), m->width, -1);
        return odd ? ambi_subtract(twice(last(m, 1)), image) : image;
    }
    ambi_dim period = ambi_dim_max(ambi_dim_multiply(reach, 2), 1);
    ambi_tensor *position = positions(m),
                *phase = ambi_remainder(position, ambi_dim_scalar(period));
    ambi_tensor *back =
        ambi_subtract(ambi_dim_scalar(ambi_dim_subtract(period, repeats_ends)), phase);
    ambi_tensor *image = ambi_take(m->line, ambi_minimum(phase, back), m->axis);
    if (!odd)
        return image;
    ambi_tensor *top = twice(last(m, 1)), *bottom = twice(ambi_slice(m->line, m->axis, 0, 1, 1));
    ambi_tensor *returning = along(m, ambi_greater_equal(phase, ambi_dim_scalar(m->size)));
    image = ambi_where(returning, ambi_subtract(top, image), image);
    ambi_tensor *rounds = along(m, ambi_floor_divide(position, ambi_dim_scalar(period)));
    ambi_tensor *rise =
        ambi_multiply(ambi_astype(rounds, ambi_dtype_of(top)), ambi_subtract(top, bottom));
    return ambi_where(rounds, ambi_add(image, rise), image);
}

static ambi_tensor *ramp(const margin *m) {
    ambi_interval inward = {.start = m->value,
                            .stop = ambi_squeeze(last(m, 1), AMBI_DIMS(m->axis)),
                            .count = m->width,
                            .axis = m->axis};
    return ambi_flip(ambi_linspace_with(inward, ambi_dtype_of(m->line), NULL), AMBI_DIMS(m->axis));
}

static ambi_tensor *statistic(const margin *m) {
    ambi_tensor *sample = last(m, ambi_dim_min(m->length, m->size));
    ambi_dims axes = AMBI_DIMS(m->axis);
    if (m->mode == AMBI_PAD_MAXIMUM || m->mode == AMBI_PAD_MINIMUM)
        return (m->mode == AMBI_PAD_MAXIMUM ? ambi_max : ambi_min)(sample, axes, true);
    ambi_dtype own = ambi_dtype_of(sample);
    ambi_dtype dtype = ambi_is_kind(own, AMBI_EXACT) ? AMBI_FLOAT64 : own;
    ambi_tensor *middle = m->mode == AMBI_PAD_MEAN
                              ? ambi_mean(sample, axes, dtype, true)
                              : ambi_median(ambi_astype(sample, dtype), axes, true);
    return ambi_is_kind(own, AMBI_INTEGER) ? ambi_rint(middle) : middle;
}

/* What the margin holds, or something that broadcasts to it. */
static ambi_tensor *content(const margin *m) {
    switch (m->mode) {
    case AMBI_PAD_CONSTANT:
        return ambi_as_written("pad", m->value, ambi_dtype_of(m->line));
    case AMBI_PAD_REPLICATE:
        return last(m, 1);
    case AMBI_PAD_CIRCULAR:
        return wrapped(m);
    case AMBI_PAD_REFLECT:
    case AMBI_PAD_REFLECT_ODD:
        return reflected(m, false, m->mode == AMBI_PAD_REFLECT_ODD);
    case AMBI_PAD_SYMMETRIC:
    case AMBI_PAD_SYMMETRIC_ODD:
        return reflected(m, true, m->mode == AMBI_PAD_SYMMETRIC_ODD);
    case AMBI_PAD_RAMP:
        return ramp(m);
    default:
        return statistic(m);
    }
}

static ambi_tensor *value_for(const ambi_padding *padding, int axis, int side) {
    ambi_tensor *values = padding->values;
    if (!values || ambi_ndim(values) == 0)
        return values ? values : ambi_integer(0);
    values = ambi_broadcast_for("pad", values, AMBI_DIMS(padding->widths->count, 2));
    return ambi_slice_at(ambi_slice_at(values, 0, axis), 0, side);
}

static void fill_margin(ambi_tensor *padded, const ambi_padding *padding, int axis, ambi_dim size,
                        int side) {
    ambi_scope scope = ambi_scope_open();
    ambi_dim before = padding->widths[0].at[axis], width = padding->widths[side].at[axis];
    /* Both are read away from the middle. */
    int step = side ? 1 : -1;
    ambi_dim end = ambi_dim_add(before, size);
    ambi_dim line_start = side ? before : ambi_dim_subtract(end, 1);
    ambi_dim margin_start = side ? end : ambi_dim_subtract(before, 1);
    margin m = {padding->mode,
                ambi_slice(padded, axis, line_start, size, step),
                axis,
                size,
                width,
                padding->lengths[side].count ? padding->lengths[side].at[axis] : size,
                value_for(padding, axis, side)};
    ambi_tensor *values = content(&m);
    ambi_assign(ambi_slice(padded, axis, margin_start, width, step), values);
    ambi_scope_close(scope);
}

static void fill_margins(ambi_tensor *padded, const ambi_padding *padding, const ambi_tensor *x) {
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        for (int side = 0; side < 2; side++)
            if (padding->widths[side].at[axis] != 0 && ambi_ok())
                fill_margin(padded, padding, axis, ambi_axis_size(x, axis), side);
}

static bool are_counts(const ambi_dims *dims, int ndim) {
    bool fit = dims->count == ndim;
    for (int axis = 0; axis < ndim && fit; axis++)
        fit = ambi_dim_require_at_most(0, dims->at[axis]);
    return fit;
}

static bool check_padding(const ambi_tensor *x, const ambi_padding *padding) {
    static const char empty[] = "pad: an empty axis can be padded only with constants";
    if ((unsigned)padding->mode > AMBI_PAD_MEDIAN)
        ambi_fail(AMBI_VALUE_ERROR, "pad: there is no mode %d", (int)padding->mode);
    for (int side = 0; side < 2; side++) {
        const ambi_dims *widths = &padding->widths[side], *lengths = &padding->lengths[side];
        if (!are_counts(widths, ambi_ndim(x)))
            ambi_fail(AMBI_VALUE_ERROR, "pad: widths %s must be 0 or more, one for each axis of %s",
                      AMBI_DIMS_TEXT(*widths), AMBI_SHAPE_TEXT(&x->array));
        if (lengths->count && !are_counts(lengths, ambi_ndim(x)))
            ambi_fail(AMBI_VALUE_ERROR,
                      "pad: lengths %s must be 0 or more, one for each axis of %s",
                      AMBI_DIMS_TEXT(*lengths), AMBI_SHAPE_TEXT(&x->array));
        for (int axis = 0; axis < ambi_ndim(x) && padding->mode != AMBI_PAD_CONSTANT; axis++)
            if (!ambi_dim_require((ambi_condition){ambi_dim_min(widths->at[axis], 1),
                                                   ambi_axis_size(x, axis), .message = empty}))
                ambi_fail(AMBI_VALUE_ERROR, "%s, and axis %d of %s is one", empty, axis,
                          AMBI_SHAPE_TEXT(&x->array));
    }
    return ambi_ok();
}

ambi_tensor *ambi_pad_with(ambi_tensor *x, const ambi_padding *padding) {
    if (!check_padding(ambi_prepare(x), padding))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    const ambi_dims *before = &padding->widths[0], *after = &padding->widths[1];
    ambi_dims shape = ambi_shape(x);
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] =
            ambi_dim_add(shape.at[axis], ambi_dim_add(before->at[axis], after->at[axis]));
    ambi_tensor *padded = ambi_zeros_for(x, shape, ambi_result_type(&x, 1)), *middle = padded;
    /* Constants come first, so that the gradient of `x` is a mere view. */
    bool is_constant = padding->mode == AMBI_PAD_CONSTANT;
    if (is_constant && padding->values)
        fill_margins(padded, padding, x);
    for (int axis = 0; axis < shape.count; axis++)
        if (shape.at[axis] != ambi_axis_size(x, axis))
            middle = ambi_slice(middle, axis, before->at[axis], ambi_axis_size(x, axis), 1);
    ambi_assign(middle, x);
    if (!is_constant)
        fill_margins(padded, padding, x);
    return ambi_scope_return(scope, ambi_ok() ? padded : ambi_poison());
}
