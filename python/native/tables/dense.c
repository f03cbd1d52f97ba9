/* Linear layers, convolution and pooling. */
#include "native/table.h"

static ambi_dims conv_padding(const ambi_py_call *call, int index) {
    if (!PyUnicode_Check(OBJECT(index)))
        return DIMS(index);
    return CHOICE(index, "valid", "same") ? AMBI_SAME_PADDING : AMBI_NO_DIMS;
}

static ambi_dims pool_stride(const ambi_py_call *call, int index) {
    return IS_NONE(index) ? AMBI_NO_DIMS : DIMS(index);
}

static int64_t pool_divisor(const ambi_py_call *call, int index) {
    if (IS_NONE(index))
        return 0;
    int64_t divisor = INTEGER(index);
    if (divisor == 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: divisor_override must not be 0", call->function);
    return divisor;
}

/* Argument 1. None in a pair stands for the size that `x` has. */
static ambi_dims adaptive_size(const ambi_py_call *call, const ambi_tensor *x) {
    PyObject *given = OBJECT(1);
    if (!ambi_py_is_list(given) || PySequence_Fast_GET_SIZE(given) != 2 || ambi_ndim(x) < 2)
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

static PyObject *maxima_and_indices(ambi_tensor *maxima, ambi_tensor *indices) {
    return indices ? ambi_py_wrap_tuple(AMBI_TENSORS(maxima, indices)) : ambi_py_wrap(maxima);
}

static PyObject *max_pool(const ambi_py_call *call, int rank) {
    ambi_tensor *indices = NULL;
    ambi_tensor *maxima = (rank == 1 ? ambi_max_pool1d : ambi_max_pool2d)(
        TENSOR(0), DIMS(1), pool_stride(call, 2), DIMS(3), DIMS(4), FLAG(5),
        FLAG(6) ? &indices : NULL);
    return maxima_and_indices(maxima, indices);
}

static PyObject *adaptive_max_pool(const ambi_py_call *call, int rank) {
    ambi_tensor *x = TENSOR(0), *indices = NULL;
    ambi_tensor *maxima = (rank == 1 ? ambi_adaptive_max_pool1d : ambi_adaptive_max_pool2d)(
        x, adaptive_size(call, x), FLAG(2) ? &indices : NULL);
    return maxima_and_indices(maxima, indices);
}

static ambi_tensor *adaptive_avg_pool(const ambi_py_call *call, int rank) {
    ambi_tensor *x = TENSOR(0);
    return (rank == 1 ? ambi_adaptive_avg_pool1d
                      : ambi_adaptive_avg_pool2d)(x, adaptive_size(call, x));
}

FUNCTION(NN, linear, "input, weight, bias=None", "input @ weight.T + bias.",
         ambi_linear(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2)))

FUNCTION(NN, conv1d, "input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1",
         "Convolves (batch, in, length) with a weight of (out, in / groups, length).",
         ambi_conv1d(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2), DIMS(3), conv_padding(call, 4),
                     DIMS(5), INTEGER(6)))
FUNCTION(NN, conv2d, "input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1",
         "Convolves (batch, in, height, width) with a weight of (out, in / groups, height, width).",
         ambi_conv2d(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2), DIMS(3), conv_padding(call, 4),
                     DIMS(5), INTEGER(6)))
FUNCTION(NN, conv_transpose2d,
         "input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1",
         "The gradient of conv2d for its input. The weight is (in, out / groups, height, width).",
         ambi_conv_transpose2d(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2), DIMS(3), DIMS(4), DIMS(5),
                               DIMS(7), INTEGER(6)))

FUNCTION(NN, max_pool1d,
         "input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, "
         "return_indices=False -> tuple[Tensor, Tensor] if return_indices else Tensor",
         "The maximum of each window. The stride defaults to the kernel's size.", max_pool(call, 1))
FUNCTION(NN, max_pool2d,
         "input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, "
         "return_indices=False -> tuple[Tensor, Tensor] if return_indices else Tensor",
         "The maximum of each window. The stride defaults to the kernel's size.", max_pool(call, 2))
FUNCTION(NN, avg_pool1d,
         "input, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True",
         "The mean of each window. The stride defaults to the kernel's size.",
         ambi_avg_pool1d(TENSOR(0), DIMS(1), pool_stride(call, 2), DIMS(3), FLAG(4), FLAG(5)))
FUNCTION(NN, avg_pool2d,
         "input, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True, "
         "divisor_override=None",
         "The mean of each window. The stride defaults to the kernel's size.",
         ambi_avg_pool2d(TENSOR(0), DIMS(1), pool_stride(call, 2), DIMS(3), FLAG(4), FLAG(5),
                         pool_divisor(call, 6)))

FUNCTION(NN, adaptive_max_pool1d,
         "input, output_size, return_indices=False -> tuple[Tensor, Tensor] if return_indices else "
         "Tensor",
         "The maxima of windows that are sized to give `output_size`.", adaptive_max_pool(call, 1))
FUNCTION(NN, adaptive_max_pool2d,
         "input, output_size, return_indices=False -> tuple[Tensor, Tensor] if return_indices else "
         "Tensor",
         "The maxima of windows that are sized to give `output_size`, in which None keeps a size.",
         adaptive_max_pool(call, 2))
FUNCTION(NN, adaptive_avg_pool1d, "input, output_size",
         "The means of windows that are sized to give `output_size`.", adaptive_avg_pool(call, 1))
FUNCTION(NN, adaptive_avg_pool2d, "input, output_size",
         "The means of windows that are sized to give `output_size`, in which None keeps a size.",
         adaptive_avg_pool(call, 2))
