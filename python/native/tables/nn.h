/* For the rows of nn.def. */
#pragma once

#include <float.h>

#include "native/binding.h"
#include "ops/nn/real.h"

#define LOSS_REDUCTION(i) ((ambi_loss_reduction)CHOICE(i, "mean", "sum", "none"))

/* The distance from 1 to the next number in the lane of `x`. */
static inline double lane_epsilon(ambi_tensor *x) {
    return ambi_dtype_of(x) == AMBI_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
}

static inline ambi_tensor *rms_norm_row(const ambi_py_call *call) {
    ambi_tensor *x = TENSOR(0);
    return ambi_rms_norm(x, DIMS(1), OPTIONAL_TENSOR(2), IS_NONE(3) ? lane_epsilon(x) : REAL(3));
}

static inline void require_shape_row(const ambi_py_call *call) {
    const char *layer = PyUnicode_AsUTF8(OBJECT(0));
    const char *role = layer ? PyUnicode_AsUTF8(OBJECT(1)) : NULL;
    if (role)
        ambi_require_shape(layer, role, TENSOR(2), DIMS(3));
    else
        ambi_py_fail();
}
