#include "ops/numpy/real.h"

#include <inttypes.h>

#include "ops/numpy/index.h"

static ambi_tensor *normalized_rows(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias,
                                    double eps, bool centered) {
    ambi_layer_norm_attributes attributes = {eps, centered, weight != NULL, bias != NULL};
    ambi_tensor *inputs[] = {x, weight ? weight : bias, bias};
    int count = 1 + (weight != NULL) + (bias != NULL);
    ambi_promote(inputs, count, true);
    return ambi_apply(&ambi_layer_norm_primitive, &attributes, inputs, count);
}

static bool ends_with(ambi_tensor *x, const ambi_dims *shape) {
    bool fits = shape->count >= 1 && shape->count <= ambi_ndim(x);
    for (int64_t axis = 0; axis < shape->count && fits; axis++)
        fits = ambi_dim_require_equal(ambi_axis_size(x, axis - shape->count), shape->at[axis]);
    return fits;
}

static ambi_tensor *over_last_axes(const char *name, ambi_tensor *x, ambi_dims shape,
                                   ambi_tensor *weight, ambi_tensor *bias, double eps,
                                   bool centered) {
    if (!ambi_check_shape(name, &shape) || !ends_with(x, &shape))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: normalized_shape %s is not the end of the input's shape %s", name,
                          AMBI_DIMS_TEXT(shape), AMBI_SHAPE_TEXT(&x->array));
    if (!ambi_require_shape(name, "weight", weight, shape) ||
        !ambi_require_shape(name, "bias", bias, shape))
        return ambi_poison();
    if (shape.count == 1)
        return normalized_rows(x, weight, bias, eps, centered);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *y = normalized_rows(ambi_flatten(x, -shape.count, -1),
                                     weight ? ambi_flatten(weight, 0, -1) : NULL,
                                     bias ? ambi_flatten(bias, 0, -1) : NULL, eps, centered);
    return ambi_scope_return(scope, ambi_reshape(y, ambi_shape(x)));
}

ambi_tensor *ambi_layer_norm(ambi_tensor *x, ambi_dims shape, ambi_tensor *weight,
                             ambi_tensor *bias, double eps) {
    return over_last_axes("layer_norm", x, shape, weight, bias, eps, true);
}

ambi_tensor *ambi_rms_norm(ambi_tensor *x, ambi_dims shape, ambi_tensor *weight, double eps) {
    return over_last_axes("rms_norm", x, shape, weight, NULL, eps, false);
}

/* Checks that `x` has channels, and that the weight and the bias have as many. */
static bool check_channels(const char *name, ambi_tensor *x, ambi_tensor *weight,
                           ambi_tensor *bias) {
    if (ambi_ndim(x) < 2)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the input must be [batch, channels, ...], not %s", name,
                  AMBI_SHAPE_TEXT(&x->array));
    return ambi_ok() &&
           ambi_require_shape(name, "weight", weight, AMBI_DIMS(ambi_axis_size(x, 1))) &&
           ambi_require_shape(name, "bias", bias, AMBI_DIMS(ambi_axis_size(x, 1)));
}

static ambi_tensor *scale_and_shift(ambi_tensor *x, ambi_tensor *scale, ambi_tensor *shift) {
    x = scale ? ambi_multiply(x, scale) : x;
    return shift ? ambi_add(x, shift) : x;
}

/* The elements of one channel of one sample. */
static ambi_dim plane_size(ambi_tensor *x) {
    return ambi_dim_product(x->array.shape + 2, ambi_ndim(x) - 2);
}

ambi_tensor *ambi_group_norm(ambi_tensor *x, int64_t groups, ambi_tensor *weight, ambi_tensor *bias,
                             double eps) {
    if (!check_channels("group_norm", x, weight, bias))
        return ambi_poison();
    ambi_dim channels = ambi_axis_size(x, 1),
             each = groups > 0 ? ambi_dim_divide(channels, groups) : 0;
    if (groups <= 0 || !ambi_dim_require_equal(ambi_dim_multiply(each, groups), channels))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "group_norm: %s channels do not divide into %" PRId64 " groups",
                          AMBI_DIM_TEXT(channels), groups);
    int ndim = ambi_ndim(x);
    ambi_dims rows =
        AMBI_DIMS(ambi_axis_size(x, 0), groups, ambi_dim_multiply(each, plane_size(x)));
    ambi_real_call call = AMBI_REAL_BEGIN("group_norm", &x, &weight, &bias);
    ambi_tensor *y = normalized_rows(ambi_reshape(x, rows), NULL, NULL, eps, true);
    y = scale_and_shift(ambi_reshape(y, ambi_shape(x)), ambi_along_channels(weight, ndim),
                        ambi_along_channels(bias, ndim));
    return ambi_real_end(call, y);
}

/* Batch normalisation. The statistics are [channels], so that only three operations in training,
 * and two otherwise, write a tensor of the input's size, besides the squares. */

/* A symbolic `count` may turn out to be 0. Then no NaN is to reach the gradients. */
static ambi_tensor *channel_mean(ambi_tensor *x, ambi_dim count) {
    ambi_dims axes = {ambi_ndim(x) - 1, {0}};
    for (int i = 1; i < axes.count; i++)
        axes.at[i] = i + 1;
    ambi_tensor *total = ambi_sum(x, axes, AMBI_DEFAULT_DTYPE, false);
    return ambi_divide(total, ambi_dim_scalar(ambi_dim_max(count, 1)));
}

static ambi_tensor *channel_scale(ambi_tensor *variance, ambi_tensor *weight, double eps) {
    return scale_and_shift(ambi_rsqrt(ambi_add(variance, ambi_scalar(eps))), weight, NULL);
}

static void move_toward(ambi_tensor *running, ambi_tensor *observed, ambi_tensor *momentum) {
    ambi_tensor *kept =
        ambi_multiply(ambi_in_lane(running), ambi_subtract(ambi_scalar(1), momentum));
    ambi_assign(running, ambi_add(kept, ambi_multiply(observed, momentum)));
}

static void track(ambi_tensor *const *running, ambi_tensor *mean, ambi_tensor *variance,
                  ambi_dim count, ambi_tensor *momentum) {
    bool was_recording = ambi_set_recording(false);
    ambi_tensor *excess = ambi_divide(variance, ambi_dim_scalar(ambi_dim_subtract(count, 1)));
    momentum = ambi_full(AMBI_NO_DIMS, momentum, ambi_dtype_of(mean));
    if (ambi_dim_is_symbol(count))
        momentum = ambi_multiply(momentum, ambi_dim_scalar(ambi_dim_min(count, 1)));
    move_toward(running[0], mean, momentum);
    move_toward(running[1], ambi_add(variance, excess), momentum);
    ambi_set_recording(was_recording);
}

static ambi_tensor *by_batch_statistics(ambi_tensor *x, ambi_tensor *const *running,
                                        ambi_tensor *weight, ambi_tensor *bias,
                                        ambi_tensor *momentum, double eps) {
    int ndim = ambi_ndim(x);
    ambi_dim count = ambi_dim_multiply(ambi_axis_size(x, 0), plane_size(x));
    ambi_tensor *scale = weight;
    if (count != 0) {
        if (!ambi_require_not_one(count, AMBI_VALUE_ERROR,
                                  "batch_norm: training needs more than one value per channel"))
            return AMBI_RAISE(AMBI_VALUE_ERROR,
                              "batch_norm: training needs more than one value per channel, but the "
                              "input has shape %s; use a larger batch, or eval mode",
                              AMBI_SHAPE_TEXT(&x->array));
        ambi_tensor *mean = channel_mean(x, count);
        x = ambi_subtract(x, ambi_along_channels(mean, ndim));
        ambi_tensor *variance = channel_mean(ambi_square(x), count);
        if (running[0])
            track(running, mean, variance, count, momentum);
        scale = channel_scale(variance, weight, eps);
    }
    return scale_and_shift(x, scale ? ambi_along_channels(scale, ndim) : ambi_scalar(1),
                           ambi_along_channels(bias, ndim));
}

static ambi_tensor *by_running_statistics(ambi_tensor *x, ambi_tensor *const *running,
                                          ambi_tensor *weight, ambi_tensor *bias, double eps) {
    ambi_tensor *scale = channel_scale(ambi_astype(running[1], ambi_dtype_of(x)), weight, eps);
    ambi_tensor *mean = ambi_astype(running[0], ambi_dtype_of(x));
    ambi_tensor *shift = scale_and_shift(ambi_negative(mean), scale, bias);
    return scale_and_shift(x, ambi_along_channels(scale, ambi_ndim(x)),
                           ambi_along_channels(shift, ambi_ndim(x)));
}

ambi_tensor *ambi_batch_norm(ambi_tensor *x, ambi_tensor *running_mean, ambi_tensor *running_var,
                             ambi_tensor *weight, ambi_tensor *bias, bool training,
                             ambi_tensor *momentum, double eps) {
    const char *name = "batch_norm";
    if (!running_mean != !running_var || (!training && !running_mean))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: pass both running_mean and running_var, or in training neither",
                          name);
    if (!check_channels(name, x, weight, bias) ||
        !ambi_require_shape(name, "running_mean", running_mean, AMBI_DIMS(ambi_axis_size(x, 1))) ||
        !ambi_require_shape(name, "running_var", running_var, AMBI_DIMS(ambi_axis_size(x, 1))) ||
        !ambi_require_shape(name, "momentum", momentum, AMBI_NO_DIMS))
        return ambi_poison();
    ambi_tensor *running[] = {running_mean, running_var};
    for (int i = 0; i < 2 && running_mean; i++)
        ambi_require_kind(name, ambi_dtype_of(running[i]), AMBI_REAL);
    ambi_real_call call = AMBI_REAL_BEGIN(name, &x, &weight, &bias);
    if (!ambi_ok())
        return ambi_real_end(call, x);
    return ambi_real_end(call, training
                                   ? by_batch_statistics(x, running, weight, bias, momentum, eps)
                                   : by_running_statistics(x, running, weight, bias, eps));
}

static ambi_tensor *unit_vectors(const char *name, ambi_tensor *x, double order, int64_t axis,
                                 double eps) {
    ambi_dims axes = AMBI_DIMS(ambi_check_axis(name, axis, ambi_ndim(x)));
    ambi_tensor *norm = ambi_norm_of_order(name, x, order, axes, true);
    return ambi_divide(x, ambi_clip(norm, ambi_scalar(eps), NULL));
}

ambi_tensor *ambi_normalize(ambi_tensor *x, double order, int64_t axis, double eps) {
    ambi_real_call call = AMBI_REAL_BEGIN("normalize", &x);
    return ambi_real_end(call, unit_vectors("normalize", x, order, axis, eps));
}

ambi_tensor *ambi_cosine_similarity(ambi_tensor *a, ambi_tensor *b, int64_t axis, double eps) {
    const char *name = "cosine_similarity";
    ambi_dims shape;
    if (!ambi_ok() || !ambi_broadcast_shapes(name, (ambi_array[]){a->array, b->array}, 2, &shape))
        return ambi_poison();
    ambi_real_call call = AMBI_REAL_BEGIN(name, &a, &b);
    a = unit_vectors(name, ambi_broadcast_to(a, shape), 2, axis, eps);
    b = unit_vectors(name, ambi_broadcast_to(b, shape), 2, axis, eps);
    return ambi_real_end(call,
                         ambi_sum(ambi_multiply(a, b), AMBI_DIMS(axis), AMBI_DEFAULT_DTYPE, false));
}
