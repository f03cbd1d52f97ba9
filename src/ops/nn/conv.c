#include "ops/primitives/conv.h"
#include "ops/nn/images.h"

/* A convolution or a transposed one, as the user asked for it. */
typedef struct {
    const char *name;
    int rank;
    bool transposed;
    ambi_tensor *x, *weight, *bias;
    ambi_conv_attributes options;
} layer;

static void set_options(layer *l, ambi_dims stride, ambi_dims padding, ambi_dims dilation,
                        int64_t groups) {
    l->options.stride = ambi_spatial_pair(l->name, "stride", stride, l->rank, 1);
    l->options.dilation = ambi_spatial_pair(l->name, "dilation", dilation, l->rank, 1);
    l->options.before = ambi_spatial_pair(l->name, "padding", padding, l->rank, 0);
    l->options.after = l->options.before;
    l->options.groups = groups;
    ambi_check_conv_attributes(l->name, &l->options);
    if (ambi_ndim(l->weight) != l->rank + 2)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the weight must be (%s / groups, %s), not %s", l->name,
                  l->transposed ? "in, out" : "out, in", l->rank == 1 ? "length" : "height, width",
                  AMBI_SHAPE_TEXT(&l->weight->array));
}

static ambi_dim kernel_size(const layer *l, int axis) {
    return axis == 0 && l->rank == 1 ? 1 : ambi_axis_size(l->weight, axis - 2);
}

/* The primitives check all this too, but in terms of a layout that the user never sees. */
static void check_channels(const layer *l, ambi_dim channels) {
    int64_t groups = l->options.groups;
    ambi_dim first = ambi_axis_size(l->weight, 0),
             second = ambi_dim_multiply(ambi_axis_size(l->weight, 1), groups);
    ambi_dim inputs = l->transposed ? first : second, outputs = l->transposed ? second : first;
    if (!ambi_dim_require_equal(first, ambi_dim_multiply(ambi_dim_divide(first, groups), groups)))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: the first axis of weight %s does not divide into %d groups", l->name,
                  AMBI_SHAPE_TEXT(&l->weight->array), (int)groups);
    if (!ambi_dim_require_equal(channels, inputs))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: input %s has %s channels, but weight %s with groups=%d takes %s", l->name,
                  AMBI_SHAPE_TEXT(&l->x->array), AMBI_DIM_TEXT(channels),
                  AMBI_SHAPE_TEXT(&l->weight->array), (int)groups, AMBI_DIM_TEXT(inputs));
    if (l->bias &&
        (ambi_ndim(l->bias) != 1 || !ambi_dim_require_equal(ambi_axis_size(l->bias, 0), outputs)))
        ambi_fail(AMBI_VALUE_ERROR, "%s: the bias must have shape (%s,), not %s", l->name,
                  AMBI_DIM_TEXT(outputs), AMBI_SHAPE_TEXT(&l->bias->array));
}

/* The size of a transposed convolution's result: the least that convolves to `input`. */
static ambi_dim transposed_size(const layer *l, int axis, ambi_dim input) {
    const ambi_conv_attributes *options = &l->options;
    ambi_dim span = ambi_dilated_size(kernel_size(l, axis), options->dilation.at[axis]);
    ambi_dim steps = ambi_dim_multiply(ambi_dim_subtract(input, 1), options->stride.at[axis]);
    ambi_dim size = ambi_dim_subtract(
        ambi_dim_add(steps, span), ambi_dim_add(options->before.at[axis], options->after.at[axis]));
    if (!ambi_dim_require_at_most(1, input) || !ambi_dim_require_at_most(1, size))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: input %s and weight %s leave no output after a padding of %s", l->name,
                  AMBI_SHAPE_TEXT(&l->x->array), AMBI_SHAPE_TEXT(&l->weight->array),
                  AMBI_DIM_TEXT(options->before.at[axis]));
    return size;
}

static ambi_tensor *run_layer(layer *l) {
    if (!ambi_ok())
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = ambi_inexact_type(ambi_result_type(AMBI_TENSORS(l->x, l->weight, l->bias)));
    ambi_dtype lane = ambi_image_lane(l->name, dtype);
    ambi_tensor *x = ambi_astype(ambi_to_channels_last(l->name, l->x, l->rank), lane);
    ambi_tensor *weight = ambi_astype(l->weight, lane);
    if (l->rank == 1)
        weight = ambi_expand_dims(weight, AMBI_DIMS(2));
    check_channels(l, ambi_axis_size(x, 3));
    for (int axis = 0; axis < 2; axis++) {
        ambi_dim input = ambi_axis_size(x, 1 + axis);
        if (l->transposed)
            ambi_dims_push(l->name, &l->options.size, transposed_size(l, axis, input));
        else
            ambi_conv_output_size(l->name, &l->options, axis, input, kernel_size(l, axis));
    }
    ambi_tensor *y =
        ambi_apply(l->transposed ? &ambi_conv_input_grad_primitive : &ambi_conv_primitive,
                   &l->options, AMBI_TENSORS(x, weight));
    if (l->bias)
        y = ambi_add(y, ambi_astype(l->bias, lane));
    return ambi_scope_return(scope, ambi_to_channels_first(ambi_astype(y, dtype), l->x, l->rank));
}

/* An odd total goes mostly after the input, as in PyTorch. */
static void pad_to_same_size(layer *l) {
    ambi_conv_attributes *options = &l->options;
    if (!ambi_dim_require_equal(options->stride.at[0], 1) ||
        !ambi_dim_require_equal(options->stride.at[1], 1))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: padding \"same\" needs a stride of 1; give the padding as numbers", l->name);
    for (int axis = 0; axis < 2 && ambi_ok(); axis++) {
        ambi_dim span = ambi_dilated_size(kernel_size(l, axis), options->dilation.at[axis]);
        ambi_dim total = ambi_dim_max(ambi_dim_subtract(span, 1), 0);
        options->before.at[axis] = ambi_dim_divide(total, 2);
        options->after.at[axis] = ambi_dim_subtract(total, options->before.at[axis]);
    }
    ambi_check_conv_attributes(l->name, options);
}

static ambi_tensor *convolve(layer l, ambi_dims stride, ambi_dims padding, ambi_dims dilation,
                             int64_t groups) {
    bool same = padding.count == AMBI_SAME_PADDING.count;
    set_options(&l, stride, same ? AMBI_NO_DIMS : padding, dilation, groups);
    if (same)
        pad_to_same_size(&l);
    return run_layer(&l);
}

ambi_tensor *ambi_conv1d(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias, ambi_dims stride,
                         ambi_dims padding, ambi_dims dilation, int64_t groups) {
    return convolve((layer){"conv1d", 1, false, x, weight, bias}, stride, padding, dilation,
                    groups);
}

ambi_tensor *ambi_conv2d(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias, ambi_dims stride,
                         ambi_dims padding, ambi_dims dilation, int64_t groups) {
    return convolve((layer){"conv2d", 2, false, x, weight, bias}, stride, padding, dilation,
                    groups);
}

ambi_tensor *ambi_conv_transpose2d(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias,
                                   ambi_dims stride, ambi_dims padding, ambi_dims output_padding,
                                   ambi_dims dilation, int64_t groups) {
    layer l = {"conv_transpose2d", 2, true, x, weight, bias};
    set_options(&l, stride, padding, dilation, groups);
    ambi_pair extra = ambi_spatial_pair(l.name, "output_padding", output_padding, 2, 0);
    ambi_check_window_option(l.name, "output_padding", &extra, 0);
    for (int axis = 0; axis < 2 && ambi_ok(); axis++) {
        ambi_dim limit = ambi_dim_max(l.options.stride.at[axis], l.options.dilation.at[axis]);
        if (!ambi_dim_require_at_most(ambi_dim_add(extra.at[axis], 1), limit))
            ambi_fail(AMBI_VALUE_ERROR,
                      "%s: output_padding %s must be less than the stride or the dilation", l.name,
                      ambi_dims_label(extra.at, 2).chars);
        l.options.after.at[axis] = ambi_dim_subtract(l.options.after.at[axis], extra.at[axis]);
    }
    return run_layer(&l);
}
