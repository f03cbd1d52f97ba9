#include "ops/numpy/real.h"

#include <assert.h>
#include <math.h>

ambi_real_call ambi_real_begin(const char *name, ambi_tensor **const *tensors, int count) {
    ambi_tensor *given[4];
    assert(count <= AMBI_COUNT(given));
    for (int i = 0; i < count; i++)
        given[i] = *tensors[i];
    ambi_real_call call = {ambi_scope_open(), ambi_inexact_type(ambi_result_type(given, count))};
    ambi_require_kind(name, call.dtype, AMBI_REAL);
    for (int i = 0; i < count; i++)
        if (given[i])
            *tensors[i] = ambi_astype(given[i], ambi_dtypes[call.dtype].lane);
    return call;
}

ambi_tensor *ambi_real_end(ambi_real_call call, ambi_tensor *result) {
    return ambi_scope_return(call.scope, ambi_astype(result, call.dtype));
}

bool ambi_require_shape(const char *name, const char *role, const ambi_tensor *x, ambi_dims shape) {
    if (!x || !ambi_ok())
        return ambi_ok();
    bool same = x->array.ndim == shape.count;
    for (int axis = 0; axis < shape.count && same; axis++)
        same = ambi_dim_require_equal(x->array.shape[axis], shape.at[axis]);
    if (!same)
        ambi_fail(AMBI_VALUE_ERROR, "%s: %s must have shape %s, not %s", name, role,
                  AMBI_DIMS_TEXT(shape), AMBI_SHAPE_TEXT(&x->array));
    return same;
}

ambi_tensor *ambi_along_channels(ambi_tensor *vector, int ndim) {
    if (!vector || ndim <= 2)
        return vector;
    ambi_dims shape = {ndim, {0}};
    for (int axis = 0; axis < ndim; axis++)
        shape.at[axis] = axis == 1 ? ambi_axis_size(vector, 0) : 1;
    return ambi_reshape(vector, shape);
}

ambi_tensor *ambi_norm_of_order(const char *name, ambi_tensor *x, double order, ambi_dims axes,
                                bool keepdims) {
    if (!(order > 0))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: the order of the norm must be positive, not %g",
                          name, order);
    if (isinf(order) && ambi_element_count(x) != 0)
        return ambi_max(ambi_abs(x), axes, keepdims);
    if (isinf(order) || order == 1)
        return ambi_sum(ambi_abs(x), axes, AMBI_DEFAULT_DTYPE, keepdims);
    ambi_tensor *powers = order == 2 ? ambi_square(x) : ambi_power(ambi_abs(x), ambi_scalar(order));
    ambi_tensor *total = ambi_sum(powers, axes, AMBI_DEFAULT_DTYPE, keepdims);
    ambi_tensor *vanishes = ambi_equal(total, ambi_scalar(0));
    total = ambi_where(vanishes, ambi_scalar(1), total);
    return ambi_where(vanishes, ambi_scalar(0),
                      order == 2 ? ambi_sqrt(total) : ambi_power(total, ambi_scalar(1 / order)));
}
