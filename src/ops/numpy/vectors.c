#include "ops/numpy/vectors.h"

bool ambi_require_vector(const char *name, const char *role, const ambi_tensor *x) {
    if (ambi_ndim(x) != 1)
        ambi_fail(AMBI_VALUE_ERROR, "%s: %s must have one axis, not shape %s", name, role,
                  AMBI_SHAPE_TEXT(&x->array));
    return ambi_ok();
}

static ambi_dim count_pairs(const ambi_tensor *x, int64_t axis) {
    return ambi_dim_max(ambi_dim_subtract(ambi_axis_size(x, axis), 1), 0);
}

ambi_tensor *ambi_all_but_last(ambi_tensor *x, int64_t axis) {
    return ambi_slice(x, axis, 0, count_pairs(x, axis), 1);
}

ambi_tensor *ambi_all_but_first(ambi_tensor *x, int64_t axis) {
    ambi_dim count = count_pairs(x, axis);
    return ambi_slice(x, axis, ambi_dim_subtract(ambi_axis_size(x, axis), count), count, 1);
}
