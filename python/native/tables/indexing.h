/* What the rows of indexing.def call. */
#pragma once

#include "native/indexing.h"
#include "tensor/examples.h"

static PyObject *unstack_row(const ambi_py_call *call, ambi_tensor *x, int64_t axis) {
    axis = ambi_check_axis(call->function, axis, ambi_ndim(x));
    int64_t count = ambi_dim_specialize(ambi_axis_size(x, axis), call->function);
    ambi_tensor **pieces = result_list(call, count);
    if (!pieces)
        return NULL;
    for (int i = 0; i < count; i++)
        pieces[i] = ambi_select(x, axis, i);
    return ambi_py_wrap_tuple(pieces, (int)count);
}

static PyObject *nonzero_row(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND;
    if (ambi_ndim(x) == 0)
        ambi_fail(AMBI_VALUE_ERROR, "nonzero: a 0-d tensor has no coordinates; reshape it first");
    return unstack_row(call, ambi_nonzero(x), 0);
}

static ambi_tensor *embedding_row(const ambi_py_call *call) {
    int64_t padding_row = IS_NONE(2) ? 0 : INTEGER(2);
    return ambi_embedding(ambi_py_to_indices(OBJECT(0)), TENSOR(1),
                          IS_NONE(2) ? NULL : &padding_row);
}
