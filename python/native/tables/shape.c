/* Views, joining, splitting and repeating. */
#include "native/table.h"

static ambi_tensor *concatenate_row(const ambi_py_call *call, ambi_py_tensors parts) {
    for (int i = 0; IS_NONE(1) && i < parts.count; i++)
        parts.at[i] = ambi_flatten(parts.at[i], 0, -1);
    return ambi_concatenate(parts.at, parts.count, IS_NONE(1) ? 0 : INTEGER(1));
}

static ambi_tensor *stack_row(ambi_py_tensors parts, int64_t axis) {
    return ambi_stack(parts.at, parts.count, axis);
}

static PyObject *split_row(const ambi_py_call *call) {
    ambi_dim *cuts = NULL, count = 0;
    if (PySequence_Check(OBJECT(1))) {
        PyObject *items = items_of(OBJECT(1));
        count = items ? PyTuple_GET_SIZE(items) + 1 : 1;
        cuts = AMBI_TEMPORARY(ambi_dim, count);
        for (int64_t i = 0; i + 1 < count && cuts; i++)
            cuts[i] = ambi_py_to_dim(PyTuple_GET_ITEM(items, i), true);
        Py_XDECREF(items);
    } else {
        count = INTEGER(1);
    }
    ambi_tensor **pieces = result_list(call, count);
    if (!pieces)
        return NULL;
    ambi_split(OPERAND, cuts, (int)count, INTEGER(2), pieces);
    return ambi_py_wrap_list(pieces, (int)count);
}

FUNCTION(ARRAY, reshape, "a, /, shape",
         "A view in another shape if the strides allow, else a copy.",
         ambi_reshape(TENSOR(0), DIMS(1)))
FUNCTION(METHOD, ravel, "a",
         "The elements in one axis: a view if they are contiguous, else a copy.",
         ambi_flatten(ambi_contiguous(TENSOR(0)), 0, -1))
FUNCTION(METHOD_ONLY, flatten, "self", "A copy of the elements in one axis.",
         ambi_flatten(ambi_copy(TENSOR(0)), 0, -1))
FUNCTION(PRIVATE, flatten, "x, first, last -> Tensor", "",
         ambi_flatten(TENSOR(0), INTEGER(1), INTEGER(2)))
FUNCTION(ARRAY, transpose, "a, axes=None",
         "A view with the axes in this order, by default reversed.",
         ambi_transpose(TENSOR(0), AXES(1)))
FUNCTION(METHOD, swapaxes, "a, axis1, axis2", "A view with two axes swapped.",
         ambi_swapaxes(TENSOR(0), INTEGER(1), INTEGER(2)))
FUNCTION(ARRAY, moveaxis, "a, source, destination", "A view with one axis moved.",
         ambi_moveaxis(TENSOR(0), INTEGER(1), INTEGER(2)))
FUNCTION(ARRAY, expand_dims, "a, axis", "A view with new axes of size 1.",
         ambi_expand_dims(TENSOR(0), DIMS(1)))
FUNCTION(METHOD, squeeze, "a, axis=None", "A view without the given axes of size 1, or all such.",
         ambi_squeeze(TENSOR(0), AXES(1)))
FUNCTION(ARRAY, flip, "m, axis=None", "A view with the given axes, or all, reversed.",
         ambi_flip(TENSOR(0), AXES(1)))
FUNCTION(ARRAY, broadcast_to, "array, shape", "A read-only view in a larger shape.",
         ambi_broadcast_to(TENSOR(0), DIMS(1)))

FUNCTION(ARRAY, concatenate, "arrays, /, axis=0, out=None",
         "Joins tensors along an axis that they have, or flattened if `axis` is None.",
         deliver(call, 2, JOIN(concatenate_row(call, TENSORS(0)))))
FUNCTION(ARRAY, stack, "arrays, axis=0, out=None", "Joins tensors of one shape along a new axis.",
         deliver(call, 2, JOIN(stack_row(TENSORS(0), INTEGER(1)))))
FUNCTION(ARRAY, split, "ary, indices_or_sections, axis=0 -> list[Tensor]",
         "A list of views: so many equal parts of `axis`, or the parts between the given indices.",
         split_row(call))
FUNCTION(ARRAY, unstack, "x, *, axis=0 -> tuple[Tensor, ...]",
         "A tuple of views, one for each position along `axis`.",
         unstack_row(call, OPERAND, INTEGER(1)))

FUNCTION(ARRAY, tile, "A, reps", "Copies of a tensor side by side, `reps` along its last axes.",
         ambi_tile(OPERAND, DIMS(1)))
FUNCTION(METHOD, repeat, "a, repeats, axis=None",
         "Each element `repeats` times, along `axis` or along the flattened tensor.",
         ambi_repeat(FLAT_UNLESS(2), SIZE(1), AXIS_OR_FLAT(2)))
FUNCTION(ARRAY, roll, "a, shift, axis=None",
         "Shifts the elements along the given axes, or in C order, wrapping around.",
         ambi_roll(OPERAND, DIMS(1), AXES(2)))
