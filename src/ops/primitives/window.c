#include "ops/primitives/window.h"

bool ambi_check_window_option(const char *name, const char *option, const ambi_pair *pair,
                              int64_t least) {
    for (int axis = 0; axis < 2 && ambi_ok(); axis++)
        if (!ambi_dim_require_at_most(least, pair->at[axis]) ||
            !ambi_dim_require_at_most(pair->at[axis], INT32_MAX))
            ambi_fail(AMBI_VALUE_ERROR, "%s: %s must be from %lld to %d, not %s", name, option,
                      (long long)least, INT32_MAX, AMBI_DIM_TEXT(pair->at[axis]));
    return ambi_ok();
}

bool ambi_check_images(const char *name, const ambi_array *arrays, int count) {
    for (int i = 0; i < count; i++)
        if (arrays[i].ndim != 4)
            ambi_fail(AMBI_VALUE_ERROR, "%s: shape %s does not have four axes", name,
                      AMBI_SHAPE_TEXT(&arrays[i]));
    if (arrays->dtype != AMBI_FLOAT32 && arrays->dtype != AMBI_FLOAT64)
        ambi_fail(AMBI_TYPE_ERROR, "%s: the dtype must be float32 or float64, not %s", name,
                  ambi_dtype_name(arrays->dtype));
    return ambi_ok() && ambi_require_same_dtype(name, arrays, count);
}

ambi_dim ambi_dilated_size(ambi_dim size, ambi_dim dilation) {
    return ambi_dim_add(ambi_dim_multiply(ambi_dim_subtract(size, 1), dilation), 1);
}

ambi_dim ambi_count_windows(const char *name, ambi_dim length, ambi_dim size, ambi_dim stride,
                            ambi_dim dilation) {
    ambi_dim span = ambi_dilated_size(size, dilation);
    if (!ambi_dim_require_at_most(1, size))
        ambi_fail(AMBI_VALUE_ERROR, "%s: the kernel must not be empty", name);
    else if (!ambi_dim_require_at_most(span, length))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: a window that spans %s does not fit in a padded input of %s; add padding or "
                  "use a smaller kernel",
                  name, AMBI_DIM_TEXT(span), AMBI_DIM_TEXT(length));
    return ambi_ok() ? ambi_dim_add(ambi_dim_divide(ambi_dim_subtract(length, span), stride), 1)
                     : 0;
}
