/* For the rows of optim.def. */
#pragma once

#include "native/binding.h"

#define STATE(i) (IS_NONE(i) ? NULL : TARGET(i))

static inline ambi_tensor *clip_grad_norm_row(const ambi_py_call *call) {
    ambi_py_tensors parameters = TENSORS(0);
    return ambi_clip_grad_norm(parameters.at, parameters.count, TENSOR(1), REAL(2));
}

static inline void clip_grad_value_row(const ambi_py_call *call) {
    ambi_py_tensors parameters = TENSORS(0);
    ambi_clip_grad_value(parameters.at, parameters.count, TENSOR(1));
}
