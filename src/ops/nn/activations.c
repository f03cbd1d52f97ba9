#include "ops/numpy/real.h"

static ambi_tensor *along_axis(const ambi_primitive *primitive, ambi_tensor *x, int64_t axis) {
    int ndim = ambi_ndim(x);
    int checked = ambi_check_axis(primitive->name, axis, ndim > 0 ? ndim : 1);
    ambi_promote(&x, 1, true);
    if (checked == ndim - 1)
        return ambi_apply(primitive, NULL, &x, 1);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *rows = ndim ? ambi_moveaxis(x, checked, -1) : ambi_reshape(x, AMBI_DIMS(1));
    ambi_tensor *y = ambi_apply(primitive, NULL, &rows, 1);
    y = ndim ? ambi_moveaxis(y, -1, checked) : ambi_reshape(y, AMBI_NO_DIMS);
    return ambi_scope_return(scope, ambi_contiguous(y));
}

ambi_tensor *ambi_softmax(ambi_tensor *x, int64_t axis) {
    return along_axis(&ambi_softmax_primitive, x, axis);
}

ambi_tensor *ambi_log_softmax(ambi_tensor *x, int64_t axis) {
    return along_axis(&ambi_log_softmax_primitive, x, axis);
}

static ambi_tensor *is_positive(ambi_tensor *x) {
    return ambi_greater(x, ambi_scalar(0));
}

ambi_tensor *ambi_leaky_relu(ambi_tensor *x, double negative_slope) {
    ambi_real_call call = AMBI_REAL_BEGIN("leaky_relu", &x);
    ambi_tensor *leak = ambi_multiply(x, ambi_scalar(negative_slope));
    return ambi_real_end(call, ambi_where(is_positive(x), x, leak));
}

ambi_tensor *ambi_prelu(ambi_tensor *x, ambi_tensor *weight) {
    bool is_shared = ambi_ndim(weight) <= 1 && ambi_element_count(weight) == 1;
    ambi_dims channels = AMBI_DIMS(ambi_ndim(x) > 1 ? ambi_axis_size(x, 1) : 1);
    if (!is_shared && !ambi_require_shape("prelu", "weight", weight, channels))
        return ambi_poison();
    ambi_real_call call = AMBI_REAL_BEGIN("prelu", &x, &weight);
    ambi_tensor *slope =
        is_shared ? ambi_reshape(weight, AMBI_NO_DIMS) : ambi_along_channels(weight, ambi_ndim(x));
    ambi_tensor *positive = is_positive(x);
    /* An infinite x is kept from the slope, whose gradient it would make NaN. */
    ambi_tensor *leak = ambi_multiply(ambi_where(positive, ambi_scalar(0), x), slope);
    return ambi_real_end(call, ambi_where(positive, x, leak));
}

/* The exponential never sees a positive value, whose overflow would reach the gradient. */
ambi_tensor *ambi_elu(ambi_tensor *x, double alpha) {
    ambi_real_call call = AMBI_REAL_BEGIN("elu", &x);
    ambi_tensor *positive = is_positive(x);
    ambi_tensor *curve = ambi_expm1(ambi_where(positive, ambi_scalar(0), x));
    return ambi_real_end(call, ambi_where(positive, x, ambi_multiply(curve, ambi_scalar(alpha))));
}

static ambi_tensor *saturated(ambi_tensor *x, double low, double high) {
    x = ambi_where(ambi_less_equal(x, ambi_scalar(low)), ambi_scalar(low), x);
    return ambi_where(ambi_greater_equal(x, ambi_scalar(high)), ambi_scalar(high), x);
}

ambi_tensor *ambi_hardtanh(ambi_tensor *x, double low, double high) {
    if (!(low <= high))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "hardtanh: min_val %g is above max_val %g", low, high);
    ambi_real_call call = AMBI_REAL_BEGIN("hardtanh", &x);
    return ambi_real_end(call, saturated(x, low, high));
}

ambi_tensor *ambi_relu6(ambi_tensor *x) {
    ambi_real_call call = AMBI_REAL_BEGIN("relu6", &x);
    return ambi_real_end(call, saturated(x, 0, 6));
}

static ambi_tensor *ramp(ambi_tensor *x) {
    return ambi_divide(saturated(ambi_add(x, ambi_scalar(3)), 0, 6), ambi_scalar(6));
}

ambi_tensor *ambi_hardsigmoid(ambi_tensor *x) {
    ambi_real_call call = AMBI_REAL_BEGIN("hardsigmoid", &x);
    return ambi_real_end(call, ramp(x));
}

ambi_tensor *ambi_hardswish(ambi_tensor *x) {
    ambi_real_call call = AMBI_REAL_BEGIN("hardswish", &x);
    return ambi_real_end(call, ambi_multiply(x, ramp(x)));
}

ambi_tensor *ambi_mish(ambi_tensor *x) {
    ambi_real_call call = AMBI_REAL_BEGIN("mish", &x);
    return ambi_real_end(call, ambi_multiply(x, ambi_tanh(ambi_softplus(x))));
}

ambi_tensor *ambi_logsigmoid(ambi_tensor *x) {
    ambi_real_call call = AMBI_REAL_BEGIN("logsigmoid", &x);
    return ambi_real_end(call, ambi_negative(ambi_softplus(ambi_negative(x))));
}

ambi_tensor *ambi_scaled_softplus(ambi_tensor *x, double beta) {
    if (beta == 1)
        return ambi_softplus(x);
    ambi_real_call call = AMBI_REAL_BEGIN("softplus", &x);
    ambi_tensor *sharpened = ambi_softplus(ambi_multiply(x, ambi_scalar(beta)));
    return ambi_real_end(call, ambi_divide(sharpened, ambi_scalar(beta)));
}

ambi_tensor *ambi_glu(ambi_tensor *x, int64_t axis) {
    ambi_real_call call = AMBI_REAL_BEGIN("glu", &x);
    int checked = ambi_check_axis("glu", axis, ambi_ndim(x));
    ambi_dim size = ambi_axis_size(x, checked), half = ambi_dim_divide(size, 2);
    if (!ambi_dim_require_equal(ambi_dim_multiply(half, 2), size))
        ambi_fail(AMBI_VALUE_ERROR, "glu: axis %d has size %s, which cannot be halved", checked,
                  AMBI_DIM_TEXT(size));
    ambi_tensor *gate = ambi_sigmoid(ambi_slice(x, checked, half, half, 1));
    return ambi_real_end(call, ambi_multiply(ambi_slice(x, checked, 0, half, 1), gate));
}
