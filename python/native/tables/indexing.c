/* Reading and writing by indices and masks. */
#include "native/options.h"
#include "native/table.h"
#include "ops/numpy/masks.h"

#define INDEX_MODE(i) ((ambi_index_mode)CHOICE(i, "raise", "wrap", "clip"))

/* Argument i, which is to be written into argument 0. */
#define WRITTEN(i) VALUES(i, ambi_dtype_of(TARGET(0)))

/* By indices */

static ambi_tensor *put_along_axis_row(const ambi_py_call *call) {
    int64_t axis = AXIS_OR_FLAT(3);
    return ambi_put_along_axis(TARGET(0), INDICES(1), WRITTEN(2), IS_NONE(3) ? NULL : &axis);
}

static ambi_tensor *choose_row(const ambi_py_call *call) {
    ambi_py_tensors choices = TENSORS(1);
    return ambi_choose(INDICES(0), choices.at, choices.count, INDEX_MODE(3));
}

static ambi_index_mode mode_named(PyObject *name) {
    const ambi_py_call *call = &(ambi_py_call){"ravel_multi_index", NULL, &name};
    return INDEX_MODE(0);
}

static ambi_tensor *ravel_multi_index_row(const ambi_py_call *call) {
    ambi_py_tensors coordinates = TENSORS(0);
    ambi_dims shape = DIMS(1);
    PyObject *names = PyUnicode_Check(OBJECT(2)) ? NULL : items_of(OBJECT(2));
    if (coordinates.count != shape.count || (names && PyTuple_GET_SIZE(names) != shape.count))
        ambi_fail(AMBI_VALUE_ERROR,
                  "ravel_multi_index: shape %s needs a coordinate for each axis, and one mode for "
                  "all or for each",
                  AMBI_DIMS_TEXT(shape));
    ambi_index_mode modes[AMBI_MAX_DIMS] = {0};
    for (int axis = 0; axis < shape.count && ambi_ok(); axis++)
        modes[axis] = names ? mode_named(PyTuple_GET_ITEM(names, axis)) : INDEX_MODE(2);
    Py_XDECREF(names);
    return ambi_ok() ? ambi_ravel_multi_index(coordinates.at, shape, modes, ELEMENT_ORDER(3))
                     : ambi_poison();
}

static PyObject *unravel_index_row(const ambi_py_call *call) {
    ambi_dims shape = DIMS(1);
    ambi_tensor *coordinates[AMBI_MAX_DIMS];
    ambi_unravel_index(INDICES(0), shape, ELEMENT_ORDER(2), coordinates);
    return ambi_py_wrap_tuple(coordinates, (int)shape.count);
}

FUNCTION(METHOD, take, "a, indices, axis=None, out=None, mode='raise'",
         "The elements at `indices` along `axis`, or along the flattened tensor.\n\n"
         "`mode` says what an index outside the axis does: 'raise', 'wrap' or 'clip'.",
         deliver(call, 3,
                 ambi_take_with(ambi_atleast(FLAT_UNLESS(2), 1), INDICES(1), AXIS_OR_FLAT(2),
                                INDEX_MODE(4))))
FUNCTION(METHOD, put, "a, ind, v, mode='raise' -> None",
         "Writes `v`, repeated as needed, at positions that count in C order. `mode` is `take`'s.",
         NOTHING(ambi_put(TARGET(0), INDICES(1), WRITTEN(2), INDEX_MODE(3))))
FUNCTION(ARRAY, take_along_axis, "arr, indices, axis=-1",
         "From each line along `axis`, the elements that the same line of `indices` names.",
         ambi_take_along_axis(FLAT_UNLESS(2), INDICES(1), AXIS_OR_FLAT(2)))
FUNCTION(ARRAY, put_along_axis, "arr, indices, values, axis -> None",
         "Writes `values`, broadcast, where `take_along_axis` would read.",
         NOTHING(put_along_axis_row(call)))
FUNCTION(ARRAY, index_add, "a, indices, values, axis=0",
         "A copy of `a` with `values` added at `indices` along `axis`. Duplicates add up.",
         ambi_index_add(OPERAND, INDICES(1), TENSOR(2), INTEGER(3)))
FUNCTION(ARRAY_AND_NN, one_hot, "indices, num_classes, *, dtype=None",
         "Adds a last axis that holds 1 at each index and 0 elsewhere, by default as int64.",
         ambi_one_hot(INDICES(0), SIZE(1), DTYPE(2)))
FUNCTION(METHOD, choose, "a, choices, out=None, mode='raise'",
         "Each element from the choice that `a` names there. All broadcast together.",
         deliver(call, 2, choose_row(call)))
FUNCTION(ARRAY, ravel_multi_index, "multi_index, dims, mode='raise', order='C'",
         "Flat positions in the shape `dims`, from a coordinate for each axis.",
         ravel_multi_index_row(call))
FUNCTION(ARRAY, unravel_index, "indices, shape, order='C' -> tuple[Tensor, ...]",
         "A coordinate for each axis of `shape`, from flat positions in it.",
         unravel_index_row(call))

/* By masks */

static ambi_tensor *compress_row(const ambi_py_call *call, ambi_tensor *mask, ambi_tensor *x) {
    x = IS_NONE(2) ? ambi_as_vector(x) : x;
    return deliver(call, 3, ambi_compress(mask, x, AXIS_OR_FLAT(2)));
}

static ambi_tensor *select_row(const ambi_py_call *call) {
    ambi_py_tensors masks = TENSORS(0), choices = TENSORS(1);
    if (masks.count != choices.count)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "select: there are %d conditions for %d choices",
                          masks.count, choices.count);
    return ambi_select(masks.at, choices.at, masks.count, TENSOR(2));
}

static ambi_tensor *copyto_row(const ambi_py_call *call) {
    ambi_tensor *target = TARGET(0), *mask = TENSOR(3);
    ambi_py_require_casting("copyto", CASTING_RULE(2), TENSOR(1), ambi_dtype_of(target));
    ambi_require_kind("copyto", ambi_dtype_of(mask), AMBI_BOOLEAN);
    return OBJECT(3) == Py_True ? ambi_index_assign(target, &AMBI_ELLIPSIS, 1, WRITTEN(1))
                                : ambi_assign_where(target, mask, WRITTEN(1));
}

FUNCTION(METHOD, nonzero, "a -> tuple[Tensor, ...]",
         "The coordinates of the elements that are not zero, axis by axis.", nonzero_row(call))
FUNCTION(ARRAY, argwhere, "a", "The coordinates of the elements that are not zero, a row for each.",
         ambi_argwhere(OPERAND))
FUNCTION(ARRAY, flatnonzero, "a", "The positions, in C order, of the elements that are not zero.",
         ambi_flatnonzero(OPERAND))
FUNCTION(ARRAY, compress, "condition, a, axis=None, out=None",
         "The slices along `axis`, or the elements, for which the vector `condition` is true.",
         compress_row(call, TENSOR(0), settled(TENSOR(1))))
FUNCTION(METHOD_ONLY, compress, "self, condition, axis=None, out=None",
         "The slices along `axis`, or the elements, for which the vector `condition` is true.",
         compress_row(call, TENSOR(1), TENSOR(0)))
FUNCTION(ARRAY, extract, "condition, arr",
         "The elements of `arr` for which `condition` is true, both flattened.",
         ambi_compress(ambi_as_vector(OPERAND), ambi_as_vector(settled(TENSOR(1))), 0))
FUNCTION(ARRAY, select, "condlist, choicelist, default=0",
         "Each element from the first choice whose condition is true there, or from `default`.",
         select_row(call))
FUNCTION(ARRAY, putmask, "a, /, mask, values -> None",
         "Lays `values` over `a` in C order, repeated as needed, and writes where `mask` is true.",
         NOTHING(ambi_putmask(TARGET(0), TENSOR(1), WRITTEN(2))))
FUNCTION(ARRAY, place, "arr, mask, vals -> None",
         "Writes `vals` in turn, repeated as needed, to the elements where `mask` is true.",
         NOTHING(ambi_deal(TARGET(0), TENSOR(1), WRITTEN(2))))
FUNCTION(ARRAY, copyto, "dst, src, casting='same_kind', where=True -> None",
         "Writes `src`, broadcast, into `dst` where `where` is true.", NOTHING(copyto_row(call)))
