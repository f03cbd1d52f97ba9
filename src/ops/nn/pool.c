#include "ops/primitives/pool.h"
#include "ops/nn/images.h"

/* A pooling layer, as the user asked for it. */
typedef struct {
    const char *name;
    int rank;
    ambi_pool_attributes options;
} layer;

static layer sliding(const char *name, int rank, ambi_dims size, ambi_dims stride,
                     ambi_dims padding, ambi_dims dilation, bool ceil_mode) {
    layer l = {name, rank, {.ceil_mode = ceil_mode}};
    if (size.count == 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: kernel_size must not be empty", name);
    l.options.window = ambi_spatial_pair(name, "kernel_size", size, rank, 1);
    l.options.stride = ambi_spatial_pair(name, "stride", stride.count ? stride : size, rank, 1);
    l.options.padding = ambi_spatial_pair(name, "padding", padding, rank, 0);
    l.options.dilation = ambi_spatial_pair(name, "dilation", dilation, rank, 1);
    return l;
}

static layer adaptive(const char *name, int rank, ambi_dims size) {
    if (size.count == 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: output_size must not be empty", name);
    ambi_pair pair = ambi_spatial_pair(name, "output_size", size, rank, 1);
    return (layer){name, rank, {.adaptive = true, .size = AMBI_DIMS(pair.at[0], pair.at[1])}};
}

/* Checks the options here, so that an error names the function that the user called. */
static ambi_tensor *prepare_image(const layer *l, ambi_tensor *x, ambi_dtype lane) {
    ambi_tensor *image = ambi_to_channels_last(l->name, x, l->rank);
    ambi_pool_output_size(l->name, &l->options, ambi_axis_size(image, 1), ambi_axis_size(image, 2));
    return ambi_astype(image, lane);
}

static ambi_tensor *maximum(layer l, ambi_tensor *x, ambi_tensor **indices) {
    ambi_dtype dtype = ambi_dtype_of(x);
    if (dtype == AMBI_UINT64)
        ambi_fail(AMBI_TYPE_ERROR, "%s: uint64 is not supported; cast to int64 or float64", l.name);
    ambi_dtype lane = ambi_is_kind(dtype, AMBI_EXACT) ? AMBI_INT64 : ambi_image_lane(l.name, dtype);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *image = prepare_image(&l, x, lane), *results[2];
    l.options.narrow =
        ambi_suits_narrow_places(lane, ambi_axis_size(image, 1), ambi_axis_size(image, 2));
    ambi_apply_many(&ambi_max_pool_primitive, &l.options, &image, 1, results, 2);
    results[0] = ambi_to_channels_first(ambi_astype(results[0], dtype), x, l.rank);
    results[1] =
        indices ? ambi_to_channels_first(ambi_astype(results[1], AMBI_INT64), x, l.rank) : NULL;
    ambi_scope_return_many(scope, results, 2);
    if (indices)
        *indices = results[1];
    return results[0];
}

static ambi_tensor *average(layer l, ambi_tensor *x) {
    ambi_dtype dtype = ambi_inexact_type(ambi_dtype_of(x));
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *image = prepare_image(&l, x, ambi_image_lane(l.name, dtype));
    ambi_tensor *y = ambi_apply(&ambi_avg_pool_primitive, &l.options, &image, 1);
    return ambi_scope_return(scope, ambi_to_channels_first(ambi_astype(y, dtype), x, l.rank));
}

ambi_tensor *ambi_max_pool1d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             ambi_dims dilation, bool ceil_mode, ambi_tensor **indices) {
    return maximum(sliding("max_pool1d", 1, size, stride, padding, dilation, ceil_mode), x,
                   indices);
}

ambi_tensor *ambi_max_pool2d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             ambi_dims dilation, bool ceil_mode, ambi_tensor **indices) {
    return maximum(sliding("max_pool2d", 2, size, stride, padding, dilation, ceil_mode), x,
                   indices);
}

ambi_tensor *ambi_avg_pool1d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             bool ceil_mode, bool count_padding) {
    layer l = sliding("avg_pool1d", 1, size, stride, padding, AMBI_NO_DIMS, ceil_mode);
    l.options.count_padding = count_padding;
    return average(l, x);
}

ambi_tensor *ambi_avg_pool2d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             bool ceil_mode, bool count_padding, int64_t divisor) {
    layer l = sliding("avg_pool2d", 2, size, stride, padding, AMBI_NO_DIMS, ceil_mode);
    l.options.count_padding = count_padding;
    l.options.divisor = divisor;
    return average(l, x);
}

ambi_tensor *ambi_adaptive_max_pool1d(ambi_tensor *x, ambi_dims output_size,
                                      ambi_tensor **indices) {
    return maximum(adaptive("adaptive_max_pool1d", 1, output_size), x, indices);
}

ambi_tensor *ambi_adaptive_max_pool2d(ambi_tensor *x, ambi_dims output_size,
                                      ambi_tensor **indices) {
    return maximum(adaptive("adaptive_max_pool2d", 2, output_size), x, indices);
}

ambi_tensor *ambi_adaptive_avg_pool1d(ambi_tensor *x, ambi_dims output_size) {
    return average(adaptive("adaptive_avg_pool1d", 1, output_size), x);
}

ambi_tensor *ambi_adaptive_avg_pool2d(ambi_tensor *x, ambi_dims output_size) {
    return average(adaptive("adaptive_avg_pool2d", 2, output_size), x);
}
