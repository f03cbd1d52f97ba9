/* What the rows of creation.def call. */
#pragma once

#include "ops/numpy/creation.h"

static ambi_tensor *arange_row(const ambi_py_call *call) {
    int stop = IS_NONE(1) ? 0 : 1;
    if (ambi_is_kind(ambi_result_type(AMBI_TENSORS(TENSOR(0), TENSOR(stop), TENSOR(2))),
                     AMBI_EXACT))
        return ambi_arange(stop ? SIZE(0) : 0, SIZE(stop), INTEGER(2), DTYPE(3));
    return ambi_arange_between(stop ? FLOAT(0) : ambi_scalar(0), FLOAT(stop), FLOAT(2), DTYPE(3));
}
