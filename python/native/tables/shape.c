/* Views. */
#include "native/options.h"
#include "native/table.h"

static ambi_tensor *transpose_row(ambi_tensor *x, PyObject *axes) {
    bool reverse = PyTuple_GET_SIZE(axes) == 0 ||
                   (PyTuple_GET_SIZE(axes) == 1 && PyTuple_GET_ITEM(axes, 0) == Py_None);
    if (PyTuple_GET_SIZE(axes) == 2 && ambi_ndim(x) > 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "transpose: takes an order of all %d axes; to exchange two, use swapaxes",
                          ambi_ndim(x));
    return ambi_transpose(x, reverse ? AMBI_ALL_AXES : ambi_py_to_spread_dims(axes));
}

static ambi_tensor *flatten_row(const ambi_py_call *call, ambi_tensor *x) {
    if (PyLong_Check(OBJECT(1)))
        return AMBI_RAISE(AMBI_TYPE_ERROR,
                          "flatten: takes an order; to keep some axes, use reshape or nn.Flatten");
    return ambi_reshape_with(x, AMBI_DIMS(-1), ELEMENT_ORDER(1), AMBI_ALWAYS_COPY);
}

static ambi_tensor *rot90_row(const ambi_py_call *call) {
    ambi_dims plane = DIMS(2);
    if (plane.count != 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "rot90: needs two axes, not %s", AMBI_DIMS_TEXT(plane));
    return ambi_rot90(OPERAND, INTEGER(1), plane.at[0], plane.at[1]);
}

static ambi_tensor *flip_row(const ambi_py_call *call, int axis) {
    ambi_tensor *x = OPERAND;
    return ambi_flip(x, AMBI_DIMS(ambi_check_axis(call->function, axis, ambi_ndim(x))));
}

static ambi_tensor *trim_zeros_row(const ambi_py_call *call) {
    int ends = CHOICE(1, "f", "b", "fb", "bf", "F", "B", "FB", "BF") % 4;
    return ambi_trim_zeros(OPERAND, ends != 1, ends != 0, AXES(2));
}

static PyObject *atleast_row(ambi_py_tensors tensors, int ndim) {
    for (int i = 0; i < tensors.count; i++)
        tensors.at[i] = ambi_atleast(tensors.at[i], ndim);
    return tensors.count == 1 ? ambi_py_wrap(tensors.at[0])
                              : ambi_py_wrap_tuple(tensors.at, tensors.count);
}

static PyObject *broadcast_arrays_row(ambi_py_tensors tensors) {
    ambi_broadcast_arrays(tensors.at, tensors.count);
    return ambi_py_wrap_tuple(tensors.at, tensors.count);
}

static PyObject *broadcast_shapes_row(PyObject *shapes) {
    ambi_dims common = AMBI_NO_DIMS;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(shapes) && ambi_ok(); i++) {
        ambi_dims known = common, next = ambi_py_to_dims(PyTuple_GET_ITEM(shapes, i));
        ambi_array pair[] = {{.ndim = (int)known.count, .shape = known.at},
                             {.ndim = (int)next.count, .shape = next.at}};
        if (ambi_check_shape("broadcast_shapes", &next))
            ambi_broadcast_shapes("broadcast_shapes", pair, 2, &common);
    }
    PyObject *tuple = PyTuple_New(common.count);
    for (int axis = 0; tuple && axis < common.count; axis++) {
        PyObject *size = ambi_py_wrap_dim(common.at[axis]);
        if (size)
            PyTuple_SET_ITEM(tuple, axis, size);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

FUNCTION(ARRAY, reshape, "a, /, shape, order='C', *, copy=None",
         "A view in another shape if the strides allow, else a copy. One size may be -1.\n\n"
         "With `order='F'`, the first axis runs fastest. `copy=True` always copies, and\n"
         "`copy=False` never does.",
         ambi_reshape_with(OPERAND, DIMS(1), ELEMENT_ORDER(2), COPYING(3)))
FUNCTION(METHOD_ONLY, reshape, "self, /, *shape, order='C', copy=None",
         "As `ambi.reshape`, with the sizes as one sequence or one by one.",
         ambi_reshape_with(TENSOR(0), ambi_py_to_spread_dims(OBJECT(1)), ELEMENT_ORDER(2),
                           COPYING(3)))
FUNCTION(METHOD, ravel, "a, order='C'",
         "The elements in one axis: a view if they are contiguous, else a copy.",
         ambi_ravel(OPERAND, ELEMENT_ORDER(1)))
FUNCTION(METHOD_ONLY, flatten, "self, order='C'", "A copy of the elements in one axis.",
         flatten_row(call, TENSOR(0)))
FUNCTION(PRIVATE, flatten, "x, first, last -> Tensor", "",
         ambi_flatten(TENSOR(0), INTEGER(1), INTEGER(2)))

FUNCTION(ARRAY, transpose, "a, axes=None",
         "A view with the axes in this order, by default reversed.",
         ambi_transpose(OPERAND, AXES(1)))
ALIAS(ARRAY, permute_dims, transpose)
FUNCTION(METHOD_ONLY, transpose, "self, /, *axes",
         "A view with the axes in this order, by default reversed.",
         transpose_row(TENSOR(0), OBJECT(1)))
FUNCTION(LINALG, matrix_transpose, "x, /", "A view with the last two axes swapped.",
         ambi_matrix_transpose(OPERAND))
FUNCTION(ARRAY, matrix_transpose, "x, /", "A view with the last two axes swapped.",
         ambi_matrix_transpose(OPERAND))
FUNCTION(METHOD, swapaxes, "a, axis1, axis2", "A view with two axes swapped.",
         ambi_swapaxes(OPERAND, INTEGER(1), INTEGER(2)))
FUNCTION(ARRAY, moveaxis, "a, source, destination",
         "A view with one or several axes moved, and the others in their order.",
         ambi_moveaxes(OPERAND, DIMS(1), DIMS(2)))
FUNCTION(ARRAY, rollaxis, "a, axis, start=0",
         "A view with `axis` moved to just before the one that is at `start`.",
         ambi_rollaxis(OPERAND, INTEGER(1), INTEGER(2)))

FUNCTION(ARRAY, expand_dims, "a, axis", "A view with new axes of size 1.",
         ambi_expand_dims(OPERAND, DIMS(1)))
FUNCTION(METHOD, squeeze, "a, axis=None", "A view without the given axes of size 1, or all such.",
         ambi_squeeze(OPERAND, AXES(1)))
FUNCTION(ARRAY, atleast_1d, "*arys -> Any",
         "A view of each with at least one axis; a tuple for several.", atleast_row(TENSORS(0), 1))
FUNCTION(ARRAY, atleast_2d, "*arys -> Any",
         "A view of each with at least two axes, so that a vector is a row; a tuple for several.",
         atleast_row(TENSORS(0), 2))
FUNCTION(ARRAY, atleast_3d, "*arys -> Any",
         "As `atleast_2d`, and then with a third axis at the end if there is none.",
         atleast_row(TENSORS(0), 3))

FUNCTION(ARRAY, flip, "m, axis=None", "A view with the given axes, or all, reversed.",
         ambi_flip(OPERAND, AXES(1)))
FUNCTION(ARRAY, flipud, "m", "A view with axis 0 reversed.", flip_row(call, 0))
FUNCTION(ARRAY, fliplr, "m", "A view with axis 1 reversed.", flip_row(call, 1))
FUNCTION(ARRAY, rot90, "m, k=1, axes=(0, 1)",
         "A view turned `k` times by a quarter, from the first of two axes toward the second.",
         rot90_row(call))
FUNCTION(ARRAY, trim_zeros, "filt, trim='fb', axis=None",
         "A view without the zeros at the front ('f'), the back ('b') or both ends of the axes.",
         trim_zeros_row(call))

FUNCTION(ARRAY, broadcast_to, "array, shape", "A read-only view in a larger shape.",
         ambi_broadcast_to(OPERAND, DIMS(1)))
FUNCTION(ARRAY, broadcast_arrays, "*args -> tuple[Tensor, ...]",
         "Each in the shape that all broadcast to, as a read-only view unless it has that shape.",
         broadcast_arrays_row(TENSORS(0)))
FUNCTION(ARRAY, broadcast_shapes, "*args -> tuple[int, ...]",
         "The shape that the given shapes broadcast to.", broadcast_shapes_row(OBJECT(0)))
