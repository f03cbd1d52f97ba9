/* Arguments of convolution and pooling that take more than one converter. */
#pragma once

#include "../binding.h"

static inline ambi_dims conv_padding(const ambi_py_call *call, int index) {
    if (!PyUnicode_Check(OBJECT(index)))
        return DIMS(index);
    return CHOICE(index, "valid", "same") ? AMBI_SAME_PADDING : AMBI_NO_DIMS;
}

static inline ambi_dims pool_stride(const ambi_py_call *call, int index) {
    return IS_NONE(index) ? AMBI_NO_DIMS : DIMS(index);
}

static inline int64_t pool_divisor(const ambi_py_call *call, int index) {
    if (IS_NONE(index))
        return 0;
    int64_t divisor = INTEGER(index);
    if (divisor == 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: divisor_override must not be 0", call->function);
    return divisor;
}

/* Argument 1. None in a pair stands for the size that `x` has. */
static inline ambi_dims adaptive_size(const ambi_py_call *call, const ambi_tensor *x) {
    PyObject *given = OBJECT(1);
    if (!(PyTuple_Check(given) || PyList_Check(given)) || PySequence_Fast_GET_SIZE(given) != 2 ||
        ambi_ndim(x) < 2)
        return DIMS(1);
    /* Converting one item may run code that changes a list, so both are held first. */
    PyObject *items[] = {Py_NewRef(PySequence_Fast_GET_ITEM(given, 0)),
                         Py_NewRef(PySequence_Fast_GET_ITEM(given, 1))};
    ambi_dims size = {2};
    for (int axis = 0; axis < 2; axis++) {
        size.at[axis] = items[axis] == Py_None ? ambi_axis_size(x, axis - 2)
                                               : ambi_py_to_dim(items[axis], false);
        Py_DECREF(items[axis]);
    }
    return size;
}

static inline PyObject *maxima_and_indices(ambi_tensor *maxima, ambi_tensor *indices) {
    return indices ? ambi_py_wrap_tuple(AMBI_TENSORS(maxima, indices)) : ambi_py_wrap(maxima);
}

static inline PyObject *max_pool(const ambi_py_call *call, int rank) {
    ambi_tensor *indices = NULL;
    ambi_tensor *maxima = (rank == 1 ? ambi_max_pool1d : ambi_max_pool2d)(
        TENSOR(0), DIMS(1), pool_stride(call, 2), DIMS(3), DIMS(4), FLAG(5),
        FLAG(6) ? &indices : NULL);
    return maxima_and_indices(maxima, indices);
}

static inline PyObject *adaptive_max_pool(const ambi_py_call *call, int rank) {
    ambi_tensor *x = TENSOR(0), *indices = NULL;
    ambi_tensor *maxima = (rank == 1 ? ambi_adaptive_max_pool1d : ambi_adaptive_max_pool2d)(
        x, adaptive_size(call, x), FLAG(2) ? &indices : NULL);
    return maxima_and_indices(maxima, indices);
}

static inline ambi_tensor *adaptive_avg_pool(const ambi_py_call *call, int rank) {
    ambi_tensor *x = TENSOR(0);
    return (rank == 1 ? ambi_adaptive_avg_pool1d
                      : ambi_adaptive_avg_pool2d)(x, adaptive_size(call, x));
}
