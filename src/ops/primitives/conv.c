#include "ops/primitives/conv.h"

#include "kernels/conv/conv.h"
#include "ops/global/rules.h"

static const ambi_field fields[] = {AMBI_CONV_FIELDS, {0}};

/* Shapes */

bool ambi_check_conv_attributes(const char *name, const ambi_conv_attributes *options) {
    if (options->groups < 1 || options->groups > INT32_MAX)
        ambi_fail(AMBI_VALUE_ERROR, "%s: groups must be from 1 to %d, not %s", name, INT32_MAX,
                  AMBI_DIM_TEXT(options->groups));
    return ambi_check_window_option(name, "stride", &options->stride, 1) &&
           ambi_check_window_option(name, "dilation", &options->dilation, 1) &&
           ambi_check_window_option(name, "padding", &options->before, 0) &&
           ambi_check_window_option(name, "padding", &options->after, -INT32_MAX);
}

ambi_dim ambi_conv_output_size(const char *name, const ambi_conv_attributes *options, int axis,
                               ambi_dim input, ambi_dim kernel) {
    ambi_dim padding = ambi_dim_add(options->before.at[axis], options->after.at[axis]);
    return ambi_count_windows(name, ambi_dim_add(input, padding), kernel, options->stride.at[axis],
                              options->dilation.at[axis]);
}

static bool check_call(const ambi_launch *call, int64_t size_count) {
    const ambi_conv_attributes *options = call->attributes;
    const char *name = call->primitive->name;
    if (options->size.count != size_count)
        ambi_fail(AMBI_VALUE_ERROR, "%s: size must have %d numbers", name, (int)size_count);
    return ambi_check_images(name, call->in, 2) && ambi_check_conv_attributes(name, options) &&
           ambi_check_shape(name, &options->size);
}

/* Each primitive works out the shape that it lacks, and then the three must agree. */
static void check_shapes(const ambi_launch *call, const ambi_dim *x, const ambi_dim *weight,
                         const ambi_dim *y) {
    const ambi_conv_attributes *options = call->attributes;
    const char *name = call->primitive->name;
    ambi_dim outputs = ambi_dim_divide(weight[0], options->groups);
    bool agree = ambi_dim_require_equal(x[0], y[0]) && ambi_dim_require_equal(weight[0], y[3]) &&
                 ambi_dim_require_equal(x[3], ambi_dim_multiply(weight[1], options->groups)) &&
                 ambi_dim_require_equal(weight[0], ambi_dim_multiply(outputs, options->groups));
    for (int axis = 0; axis < 2 && agree; axis++)
        agree = ambi_dim_require_equal(
            y[1 + axis], ambi_conv_output_size(name, options, axis, x[1 + axis], weight[2 + axis]));
    if (!agree)
        ambi_fail(AMBI_VALUE_ERROR, "%s: input %s and weight %s in %d groups do not give output %s",
                  name, ambi_dims_label(x, 4).chars, ambi_dims_label(weight, 4).chars,
                  (int)options->groups, ambi_dims_label(y, 4).chars);
}

static void infer_output(const ambi_launch *call, ambi_type *types) {
    if (!check_call(call, 0))
        return;
    const ambi_dim *x = call->in[0].shape, *weight = call->in[1].shape;
    ambi_dim height = ambi_conv_output_size("conv", call->attributes, 0, x[1], weight[2]);
    ambi_dim width = ambi_conv_output_size("conv", call->attributes, 1, x[2], weight[3]);
    *types = (ambi_type){call->in->dtype, AMBI_DIMS(x[0], height, width, weight[0])};
    check_shapes(call, x, weight, types->shape.at);
}

static void infer_input(const ambi_launch *call, ambi_type *types) {
    if (!check_call(call, 2))
        return;
    const ambi_conv_attributes *options = call->attributes;
    const ambi_dim *y = call->in[0].shape, *weight = call->in[1].shape, *size = options->size.at;
    ambi_dim channels = ambi_dim_multiply(weight[1], options->groups);
    *types = (ambi_type){call->in->dtype, AMBI_DIMS(y[0], size[0], size[1], channels)};
    check_shapes(call, types->shape.at, weight, y);
}

static void infer_weight(const ambi_launch *call, ambi_type *types) {
    if (!check_call(call, 2))
        return;
    const ambi_conv_attributes *options = call->attributes;
    const ambi_dim *x = call->in[0].shape, *y = call->in[1].shape, *size = options->size.at;
    ambi_dim inputs = ambi_dim_divide(x[3], options->groups);
    *types = (ambi_type){call->in->dtype, AMBI_DIMS(y[3], inputs, size[0], size[1])};
    check_shapes(call, x, types->shape.at, y);
}

/* Kernels */

static ambi_conv describe(const ambi_launch *call, const ambi_array *x, const ambi_array *weight,
                          const ambi_array *y) {
    const ambi_conv_attributes *options = call->attributes;
    ambi_window windows[2];
    for (int axis = 0; axis < 2; axis++)
        windows[axis] = (ambi_window){x->shape[1 + axis],         y->shape[1 + axis],
                                      weight->shape[2 + axis],    options->stride.at[axis],
                                      options->dilation.at[axis], options->before.at[axis]};
    return (ambi_conv){x->dtype,
                       x->shape[0],
                       options->groups,
                       weight->shape[1],
                       weight->shape[0] / options->groups,
                       windows[0],
                       windows[1]};
}

ambi_conv ambi_conv_of(const ambi_launch *call) {
    return describe(call, &call->in[0], &call->in[1], call->out);
}

static void compute_output(const ambi_launch *call) {
    ambi_conv conv = ambi_conv_of(call);
    ambi_conv_forward(&conv, call->in[0].data, call->in[1].data, call->out->data, call->epilogue);
}

static void compute_input(const ambi_launch *call) {
    const ambi_array *y = &call->in[0], *weight = &call->in[1], *x = call->out;
    ambi_conv conv = describe(call, x, weight, y);
    ambi_conv_to_input(&conv, y->data, weight->data, x->data, call->epilogue);
}

static void compute_weight(const ambi_launch *call) {
    const ambi_array *x = &call->in[0], *y = &call->in[1], *weight = call->out;
    ambi_conv conv = describe(call, x, weight, y);
    ambi_conv_to_weight(&conv, x->data, y->data, weight->data);
}

/* Gradients. The sum of y * conv(x, weight) is linear in each of the three, and each primitive is
 * its derivative for one of them. So the head takes the result's place, and the gradient for either
 * operand is computed from the other two. */

static ambi_tensor *apply_sized(const ambi_primitive *primitive, const ambi_pullback *back,
                                ambi_dims size, ambi_tensor *a, ambi_tensor *b) {
    ambi_conv_attributes options = *(const ambi_conv_attributes *)back->attributes;
    options.size = size;
    return ambi_apply(primitive, &options, AMBI_TENSORS(a, b));
}

static ambi_tensor *for_y(const ambi_pullback *back, ambi_tensor *x, ambi_tensor *weight) {
    return apply_sized(&ambi_conv_primitive, back, AMBI_NO_DIMS, x, weight);
}

static ambi_tensor *for_x(const ambi_pullback *back, ambi_tensor *x, ambi_tensor *weight,
                          ambi_tensor *y) {
    ambi_dims size = AMBI_DIMS(ambi_axis_size(x, 1), ambi_axis_size(x, 2));
    return apply_sized(&ambi_conv_input_grad_primitive, back, size, y, weight);
}

static ambi_tensor *for_weight(const ambi_pullback *back, ambi_tensor *x, ambi_tensor *weight,
                               ambi_tensor *y) {
    ambi_dims size = AMBI_DIMS(ambi_axis_size(weight, 2), ambi_axis_size(weight, 3));
    return apply_sized(&ambi_conv_weight_grad_primitive, back, size, x, y);
}

/* Both gradients read the head, so it is made dense once. */
static void differentiate_output(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *x = back->in[0], *weight = back->in[1], *y = ambi_contiguous(back->heads[0]);
    gradients[0] = back->needed[0] ? for_x(back, x, weight, y) : NULL;
    gradients[1] = back->needed[1] ? for_weight(back, x, weight, y) : NULL;
}

static void differentiate_input(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *y = back->in[0], *weight = back->in[1], *x = ambi_contiguous(back->heads[0]);
    gradients[0] = back->needed[0] ? for_y(back, x, weight) : NULL;
    gradients[1] = back->needed[1] ? for_weight(back, x, weight, y) : NULL;
}

static void differentiate_weight(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *x = back->in[0], *y = back->in[1], *weight = ambi_contiguous(back->heads[0]);
    gradients[0] = back->needed[0] ? for_x(back, x, weight, y) : NULL;
    gradients[1] = back->needed[1] ? for_y(back, x, weight) : NULL;
}

/* Sharding. The batch, the output channels, the input channels or whole groups can be split. Of x,
 * the weight and y, the one that lacks that axis is broadcast, or as the result a partial sum. */

enum { X, WEIGHT, Y };

static void offer_split(const ambi_launch *call, ambi_signatures *list, int x, int weight, int y) {
    static const int roles[][3] = {{X, WEIGHT, Y}, {Y, WEIGHT, X}, {X, Y, WEIGHT}};
    const int *role = roles[call->primitive == &ambi_conv_primitive              ? 0
                            : call->primitive == &ambi_conv_input_grad_primitive ? 1
                                                                                 : 2];
    const int axes[] = {x, weight, y};
    ambi_sbp *row = ambi_add_signature(list);
    for (int i = 0; i < 3; i++)
        row[i] = (ambi_sbp)(axes[role[i]] >= 0 ? axes[role[i]]
                            : i < 2            ? AMBI_BROADCAST
                                               : AMBI_PARTIAL_SUM);
}

static void offer(const ambi_launch *call, ambi_signatures *list) {
    int64_t groups = ((const ambi_conv_attributes *)call->attributes)->groups;
    offer_split(call, list, 0, -1, 0);
    if (groups == 1) {
        offer_split(call, list, -1, 0, 3);
        offer_split(call, list, 3, 1, -1);
    } else if (groups % list->ranks == 0) {
        offer_split(call, list, 3, 0, 3);
    }
}

static void run_on_pieces(ambi_sharded_call *call) {
    ambi_conv_attributes options = *(const ambi_conv_attributes *)call->launch->attributes;
    if (options.groups > 1)
        options.groups /= ambi_piece_count(call->in->sharding, 3);
    if (ambi_element_count(call->pieces[0]) == 0 || ambi_element_count(call->pieces[1]) == 0)
        call->results[0] = ambi_zeros(ambi_result_shape(call, 0), call->types->dtype);
    else
        ambi_run_on_pieces(call, &options);
}

const ambi_primitive ambi_conv_primitive = {
    .name = "conv",
    .fields = fields,
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_TAKES_EPILOGUE,
    .infer = infer_output,
    .kernel = {[AMBI_CPU] = compute_output},
    .gradient = differentiate_output,
    .reads = {AMBI_READS_IN(1), AMBI_READS_IN(0)},
    .sharding = {offer, .run = run_on_pieces},
};

const ambi_primitive ambi_conv_input_grad_primitive = {
    .name = "conv_input_grad",
    .fields = fields,
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_TAKES_EPILOGUE,
    .infer = infer_input,
    .kernel = {[AMBI_CPU] = compute_input},
    .gradient = differentiate_input,
    .reads = {AMBI_READS_IN(1), AMBI_READS_IN(0)},
    .sharding = {offer, .run = run_on_pieces},
};

const ambi_primitive ambi_conv_weight_grad_primitive = {
    .name = "conv_weight_grad",
    .fields = fields,
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS,
    .infer = infer_weight,
    .kernel = {[AMBI_CPU] = compute_weight},
    .gradient = differentiate_weight,
    .reads = {AMBI_READS_IN(1), AMBI_READS_IN(0)},
    .sharding = {offer, .run = run_on_pieces},
};
