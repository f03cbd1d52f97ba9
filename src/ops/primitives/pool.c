#include "ops/primitives/pool.h"

#include "kernels/pool.h"
#include "ops/global/rules.h"

static const ambi_field fields[] = {{"adaptive", AMBI_FIELD_INT},
                                    AMBI_PAIR_FIELDS("window"),
                                    AMBI_PAIR_FIELDS("stride"),
                                    AMBI_PAIR_FIELDS("dilation"),
                                    AMBI_PAIR_FIELDS("padding"),
                                    {"ceil_mode", AMBI_FIELD_INT},
                                    {"count_padding", AMBI_FIELD_INT},
                                    {"divisor", AMBI_FIELD_INT},
                                    {"narrow", AMBI_FIELD_INT},
                                    {"size", AMBI_FIELD_DIMS},
                                    {0}};

/* Shapes */

static bool check_size(const char *name, const ambi_dims *size) {
    if (size->count != 2)
        ambi_fail(AMBI_VALUE_ERROR, "%s: size must have two numbers", name);
    return ambi_ok() && ambi_check_shape(name, size);
}

static ambi_dim count_windows(const char *name, const ambi_pool_attributes *options, int axis,
                              ambi_dim length) {
    ambi_dim window = options->window.at[axis], stride = options->stride.at[axis];
    ambi_dim padding = options->padding.at[axis];
    if (!ambi_dim_require_at_most(ambi_dim_multiply(padding, 2), window))
        ambi_fail(AMBI_VALUE_ERROR, "%s: padding %s must be at most half of kernel_size %s", name,
                  AMBI_DIM_TEXT(padding), AMBI_DIM_TEXT(window));
    ambi_dim overhang = options->ceil_mode ? ambi_dim_subtract(stride, 1) : 0;
    ambi_dim reach = ambi_dim_add(length, ambi_dim_add(padding, overhang));
    ambi_dim count = ambi_count_windows(name, ambi_dim_add(reach, padding), window, stride,
                                        options->dilation.at[axis]);
    /* No window starts beyond the input. */
    return overhang ? ambi_dim_min(count, ambi_dim_divide(reach, stride)) : count;
}

ambi_dims ambi_pool_output_size(const char *name, const ambi_pool_attributes *options,
                                ambi_dim height, ambi_dim width) {
    if (!ambi_dim_require_at_most(1, height) || !ambi_dim_require_at_most(1, width))
        ambi_fail(AMBI_VALUE_ERROR, "%s: cannot pool along an empty axis", name);
    if (options->divisor < -INT32_MAX || options->divisor > INT32_MAX)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the divisor must be a 32-bit constant, not %s", name,
                  AMBI_DIM_TEXT(options->divisor));
    if (options->adaptive)
        return check_size(name, &options->size) ? options->size : AMBI_DIMS(0, 0);
    if (!ambi_check_window_option(name, "kernel_size", &options->window, 1) ||
        !ambi_check_window_option(name, "stride", &options->stride, 1) ||
        !ambi_check_window_option(name, "dilation", &options->dilation, 1) ||
        !ambi_check_window_option(name, "padding", &options->padding, 0))
        return AMBI_DIMS(0, 0);
    ambi_dim rows = count_windows(name, options, 0, height);
    return AMBI_DIMS(rows, count_windows(name, options, 1, width));
}

bool ambi_suits_narrow_places(ambi_dtype dtype, ambi_dim height, ambi_dim width) {
    ambi_dim pixels = ambi_dim_multiply(height, width);
    return dtype == AMBI_FLOAT32 && !ambi_dim_is_symbol(pixels) && pixels <= INT32_MAX;
}

static ambi_dtype places_type(const ambi_pool_attributes *options) {
    return options->narrow ? AMBI_INT32 : AMBI_INT64;
}

/* What holds for both directions of one kind of pooling. `size` is that of x. */
static void check_kind(const ambi_launch *call, const ambi_dim *size) {
    const ambi_pool_attributes *options = call->attributes;
    const ambi_primitive *primitive = call->primitive;
    if (primitive == &ambi_max_pool_primitive || primitive == &ambi_max_pool_grad_primitive) {
        if (options->narrow && !ambi_suits_narrow_places(call->in->dtype, size[0], size[1]))
            ambi_fail(AMBI_VALUE_ERROR, "%s: a %s image of %s cannot have narrow places",
                      primitive->name, ambi_dtype_name(call->in->dtype),
                      ambi_dims_label(size, 2).chars);
    } else if (!options->adaptive &&
               (options->dilation.at[0] != 1 || options->dilation.at[1] != 1)) {
        ambi_fail(AMBI_VALUE_ERROR, "%s: dilation must be 1", primitive->name);
    }
}

static void infer_pool(const ambi_launch *call, ambi_type *types) {
    const char *name = call->primitive->name;
    bool is_max = call->primitive == &ambi_max_pool_primitive;
    ambi_array x = call->in[0];
    if (is_max && x.dtype == AMBI_INT64)
        x.dtype = AMBI_FLOAT64; /* as good, for the check */
    if (!ambi_check_images(name, &x, 1))
        return;
    ambi_dims size = ambi_pool_output_size(name, call->attributes, x.shape[1], x.shape[2]);
    check_kind(call, x.shape + 1);
    types[0] =
        (ambi_type){call->in->dtype, AMBI_DIMS(x.shape[0], size.at[0], size.at[1], x.shape[3])};
    if (is_max)
        types[1] = (ambi_type){places_type(call->attributes), types[0].shape};
}

static void infer_spread(const ambi_launch *call, ambi_type *types) {
    const char *name = call->primitive->name;
    const ambi_array *y = &call->in[0];
    ambi_pool_attributes options = *(const ambi_pool_attributes *)call->attributes;
    if (!ambi_check_images(name, y, 1) || !check_size(name, &options.size))
        return;
    if (call->in_count == 2 && ambi_require_same_shape(name, y, &call->in[1]) &&
        call->in[1].dtype != places_type(&options))
        ambi_fail(AMBI_TYPE_ERROR, "%s: places must be %s, not %s", name,
                  ambi_dtype_name(places_type(&options)), ambi_dtype_name(call->in[1].dtype));
    ambi_dims size = options.size;
    options.size = AMBI_DIMS(y->shape[1], y->shape[2]);
    ambi_dims pooled = ambi_pool_output_size(name, &options, size.at[0], size.at[1]);
    if (!ambi_dim_require_equal(pooled.at[0], y->shape[1]) ||
        !ambi_dim_require_equal(pooled.at[1], y->shape[2]))
        ambi_fail(AMBI_VALUE_ERROR, "%s: an image of %s does not pool to shape %s", name,
                  AMBI_DIMS_TEXT(size), AMBI_SHAPE_TEXT(y));
    check_kind(call, size.at);
    *types = (ambi_type){y->dtype, AMBI_DIMS(y->shape[0], size.at[0], size.at[1], y->shape[3])};
}

/* Kernels */

static ambi_window window_along(const ambi_pool_attributes *options, int axis, const ambi_array *x,
                                const ambi_array *y) {
    int64_t input = x->shape[1 + axis], output = y->shape[1 + axis];
    if (options->adaptive)
        return (ambi_window){input, output, .dilation = 1};
    return (ambi_window){input,
                         output,
                         options->window.at[axis],
                         options->stride.at[axis],
                         options->dilation.at[axis],
                         options->padding.at[axis]};
}

static ambi_pool describe(const ambi_pool_attributes *options, const ambi_array *x,
                          const ambi_array *y) {
    return (ambi_pool){.dtype = x->dtype,
                       .batch = x->shape[0],
                       .channels = x->shape[3],
                       .rows = window_along(options, 0, x, y),
                       .columns = window_along(options, 1, x, y),
                       .count_padding = options->count_padding,
                       .divisor = options->divisor,
                       .narrow = options->narrow};
}

static void compute_max(const ambi_launch *call) {
    ambi_pool pool = describe(call->attributes, call->in, call->out);
    ambi_pool_max(&pool, call->in->data, call->out[0].data, call->out[1].data);
}

static void compute_mean(const ambi_launch *call) {
    ambi_pool pool = describe(call->attributes, call->in, call->out);
    ambi_pool_mean(&pool, call->in->data, call->out->data);
}

static void compute_spread(const ambi_launch *call) {
    ambi_pool pool = describe(call->attributes, call->out, call->in);
    const void *places = call->in_count == 2 ? call->in[1].data : NULL;
    ambi_pool_spread(&pool, call->in->data, places, call->out->data, call->epilogue);
}

/* Gradients */

/* The attributes for the way back to input 0. */
static ambi_pool_attributes reversed(const ambi_pullback *back) {
    ambi_pool_attributes options = *(const ambi_pool_attributes *)back->attributes;
    options.size = AMBI_DIMS(ambi_axis_size(back->in[0], 1), ambi_axis_size(back->in[0], 2));
    return options;
}

static void differentiate_max(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_pool_attributes options = reversed(back);
    gradients[0] = ambi_apply(&ambi_max_pool_grad_primitive, &options,
                              AMBI_TENSORS(back->heads[0], back->out[1]));
}

static void differentiate_max_grad(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *places = back->in[1]; /* as [batch, pixels, channels] below */
    ambi_tensor *taken =
        ambi_take_along_axis(ambi_flatten(back->heads[0], 1, 2), ambi_flatten(places, 1, 2), 1);
    gradients[0] = ambi_where(ambi_less(places, ambi_integer(0)), ambi_scalar(0),
                              ambi_reshape(taken, ambi_shape(places)));
}

static void differentiate_mean(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_pool_attributes options = reversed(back);
    gradients[0] = ambi_apply(&ambi_avg_pool_grad_primitive, &options, back->heads, 1);
}

static void differentiate_mean_grad(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_pool_attributes options = reversed(back);
    if (!options.adaptive)
        options.size = AMBI_NO_DIMS;
    gradients[0] = ambi_apply(&ambi_avg_pool_primitive, &options, back->heads, 1);
}

static void offer_images(const ambi_launch *call, ambi_signatures *list) {
    (void)call;
    ambi_offer_all(list, 0);
    ambi_offer_all(list, 3);
}

const ambi_primitive ambi_max_pool_primitive = {
    .name = "max_pool",
    .fields = fields,
    .inputs = 1,
    .outputs = 2,
    .flags = AMBI_DENSE_INPUTS,
    .infer = infer_pool,
    .kernel = {[AMBI_CPU] = compute_max},
    .gradient = differentiate_max,
    .reads = {AMBI_READS_OUT(1)},
    .sharding = {offer_images},
};

const ambi_primitive ambi_max_pool_grad_primitive = {
    .name = "max_pool_grad",
    .fields = fields,
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_TAKES_EPILOGUE,
    .infer = infer_spread,
    .kernel = {[AMBI_CPU] = compute_spread},
    .gradient = differentiate_max_grad,
    .reads = {AMBI_READS_IN(1)},
    .sharding = {offer_images},
};

const ambi_primitive ambi_avg_pool_primitive = {
    .name = "avg_pool",
    .fields = fields,
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS,
    .infer = infer_pool,
    .kernel = {[AMBI_CPU] = compute_mean},
    .gradient = differentiate_mean,
    .sharding = {offer_images},
};

const ambi_primitive ambi_avg_pool_grad_primitive = {
    .name = "avg_pool_grad",
    .fields = fields,
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_TAKES_EPILOGUE,
    .infer = infer_spread,
    .kernel = {[AMBI_CPU] = compute_spread},
    .gradient = differentiate_mean_grad,
    .sharding = {offer_images},
};
