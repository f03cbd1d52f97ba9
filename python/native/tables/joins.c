/* Putting tensors together, and taking them apart. */
#include "native/options.h"
#include "native/table.h"
#include "ops/numpy/cast.h"

/* Joins */

typedef struct {
    const ambi_py_call *call;
    ambi_dtype dtype; /* of the result, if it is asked for */
    ambi_py_casting casting;
} join_options;

/* The rule for casting follows the dtype. */
static join_options options_at(const ambi_py_call *call, int dtype_index) {
    return (join_options){call, DTYPE(dtype_index), CASTING_RULE(dtype_index + 1)};
}

/* For the functions whose `out` is argument 2, and gives the dtype. */
static join_options options_with_out(const ambi_py_call *call) {
    join_options options = options_at(call, 3);
    if (!IS_NONE(2) && !IS_NONE(3))
        ambi_fail(AMBI_TYPE_ERROR, "%s: give only one of out and dtype", call->function);
    options.dtype = IS_NONE(2) ? options.dtype : ambi_dtype_of(TARGET(2));
    return options;
}

static ambi_tensor *cast(join_options options, ambi_tensor *x) {
    if (options.dtype == AMBI_DEFAULT_DTYPE)
        return x;
    ambi_py_require_casting(options.call->function, options.casting, x, options.dtype);
    return ambi_settle_as(x, options.dtype);
}

/* A list of Python floats is read as float32, so one that is to be wider is read again. */
static ambi_tensor *in_full(PyObject *object, ambi_tensor *x, ambi_dtype dtype) {
    bool is_list = ambi_py_is_list(object);
    return is_list && ambi_is_kind(ambi_dtype_of(x), AMBI_INEXACT) && ambi_dtype_of(x) != dtype &&
                   ambi_promote_types(ambi_dtype_of(x), dtype) == dtype
               ? ambi_scope_hold(ambi_py_to_values(object, dtype))
               : x;
}

/* The items of argument 0, in the dtype of the result. */
static ambi_py_tensors parts_of(join_options options) {
    const ambi_py_call *call = options.call;
    ambi_py_tensors parts = TENSORS(0);
    if (parts.count && options.dtype == AMBI_DEFAULT_DTYPE)
        options.dtype = ambi_result_type(parts.at, parts.count);
    PyObject *items = ambi_py_is_list(OBJECT(0)) ? OBJECT(0) : NULL;
    for (int i = 0; i < parts.count; i++) {
        if (items && i < PySequence_Fast_GET_SIZE(items))
            parts.at[i] = in_full(PySequence_Fast_GET_ITEM(items, i), parts.at[i], options.dtype);
        parts.at[i] = cast(options, parts.at[i]);
    }
    return parts;
}

/* `axis` is an argument, which may be None. */
static ambi_tensor *concatenated(const ambi_py_call *call, ambi_py_tensors parts, int axis) {
    for (int i = 0; IS_NONE(axis) && i < parts.count; i++)
        parts.at[i] = ambi_flatten(parts.at[i], 0, -1);
    return ambi_concatenate(parts.at, parts.count, AXIS_OR_FLAT(axis));
}

static ambi_tensor *stacked(ambi_py_tensors parts, int64_t axis) {
    return ambi_stack(parts.at, parts.count, axis);
}

static ambi_tensor *concatenate_row(const ambi_py_call *call) {
    join_options options = options_with_out(call);
    return deliver(call, 2, cast(options, JOIN(concatenated(call, parts_of(options), 1))));
}

static ambi_tensor *stack_row(const ambi_py_call *call) {
    join_options options = options_with_out(call);
    return deliver(call, 2, cast(options, JOIN(stacked(parts_of(options), INTEGER(1)))));
}

static ambi_tensor *join_row(const ambi_py_call *call,
                             ambi_tensor *(*join)(ambi_tensor *const *, int)) {
    join_options options = options_at(call, 1);
    if (ambi_py_joins_itself(OBJECT(0)))
        return cast(options, ambi_py_join_array(OBJECT(0), call->function, Py_None));
    ambi_py_tensors parts = parts_of(options);
    return join(parts.at, parts.count);
}

static ambi_tensor *append_row(const ambi_py_call *call) {
    ambi_tensor *parts[] = {TENSOR(0), TENSOR(1)};
    ambi_dtype dtype = ambi_result_type(parts, 2);
    for (int i = 0; i < 2; i++)
        parts[i] = ambi_settle_as(parts[i], dtype);
    return concatenated(call, (ambi_py_tensors){parts, 2}, 2);
}

static ambi_nest nest_of(PyObject *object, int depth) {
    if (PyTuple_Check(object))
        ambi_fail(AMBI_TYPE_ERROR, "block: only lists can arrange blocks, and this is a tuple");
    if (ambi_py_is_tensor_array(object))
        ambi_fail(AMBI_CONVERSION_ERROR, "block: a list of varying length needs concatenate");
    if (!PyList_Check(object))
        return (ambi_nest){ambi_scope_hold(ambi_py_to_tensor(object))};
    PyObject *items = depth < AMBI_MAX_DIMS ? items_of(object) : NULL;
    int count = items ? (int)Py_MIN(PyTuple_GET_SIZE(items), INT_MAX) : 0;
    ambi_nest *nests = AMBI_TEMPORARY(ambi_nest, count + 1);
    for (int i = 0; nests && i < count; i++)
        nests[i] = nest_of(PyTuple_GET_ITEM(items, i), depth + 1);
    Py_XDECREF(items);
    return (ambi_nest){NULL, nests, nests ? count : 0};
}

static ambi_tensor *block_row(const ambi_py_call *call) {
    ambi_nest nest = nest_of(OBJECT(0), 0);
    return ambi_join_nested(&nest);
}

FUNCTION(ARRAY, concatenate, "arrays, /, axis=0, out=None, *, dtype=None, casting='same_kind'",
         "Joins tensors along an axis that they have, or flattened if `axis` is None.",
         concatenate_row(call))
ALIAS(ARRAY, concat, concatenate)
FUNCTION(ARRAY, stack, "arrays, axis=0, out=None, *, dtype=None, casting='same_kind'",
         "Joins tensors of one shape along a new axis.", stack_row(call))
FUNCTION(ARRAY, vstack, "tup, *, dtype=None, casting='same_kind'",
         "Joins tensors along axis 0. A vector counts as a row.", join_row(call, ambi_vstack))
FUNCTION(ARRAY, hstack, "tup, *, dtype=None, casting='same_kind'",
         "Joins tensors along axis 1, or vectors end to end.", join_row(call, ambi_hstack))
FUNCTION(ARRAY, dstack, "tup, *, dtype=None, casting='same_kind'",
         "Joins tensors along axis 2, after `atleast_3d`.", join_row(call, ambi_dstack))
FUNCTION(ARRAY, column_stack, "tup, *, dtype=None, casting='same_kind'",
         "Joins tensors along axis 1. A vector counts as a column.",
         join_row(call, ambi_column_stack))
FUNCTION(ARRAY, block, "arrays",
         "Joins nested lists: the innermost along the last axis, the next along the one before.",
         block_row(call))
FUNCTION(ARRAY, append, "arr, values, axis=None",
         "A copy with `values` after the end of `axis`, or of the flattened tensor.",
         append_row(call))

/* Insertion and deletion */

static ambi_tensor *insert_row(const ambi_py_call *call, ambi_tensor *x) {
    return ambi_insert(x, ambi_py_to_index_item(OBJECT(1)), VALUES(2, ambi_dtype_of(x)),
                       AXIS_OR_FLAT(3));
}

FUNCTION(ARRAY, insert, "arr, obj, values, axis=None",
         "A copy with `values` before the positions `obj`: an integer, a slice or an array.",
         insert_row(call, FLAT_UNLESS(3)))
FUNCTION(ARRAY, delete, "arr, obj, axis=None",
         "A copy without the positions `obj`: an integer, a slice, indices or a mask.",
         ambi_delete(FLAT_UNLESS(2), ambi_py_to_index_item(OBJECT(1)), AXIS_OR_FLAT(2)))

/* Splits */

static PyObject *split_row(const ambi_py_call *call, ambi_tensor *x, int64_t axis, bool evenly) {
    axis = ambi_check_axis(call->function, axis, ambi_ndim(x));
    ambi_dim *cuts = NULL, count = 0;
    if (ambi_py_has_items(OBJECT(1))) {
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
    if (cuts || evenly)
        ambi_split(x, cuts, (int)count, axis, pieces);
    else
        ambi_array_split(x, (int)count, axis, pieces);
    return ambi_py_wrap_list(pieces, (int)count);
}

static PyObject *hsplit_row(const ambi_py_call *call, ambi_tensor *x) {
    return split_row(call, x, ambi_ndim(x) > 1, true);
}

static PyObject *vsplit_row(const ambi_py_call *call, ambi_tensor *x) {
    if (ambi_ndim(x) < 2)
        ambi_fail(AMBI_VALUE_ERROR, "vsplit: needs at least two axes, not shape %s",
                  AMBI_SHAPE_TEXT(&x->array));
    return split_row(call, x, 0, true);
}

FUNCTION(ARRAY, split, "ary, indices_or_sections, axis=0 -> list[Tensor]",
         "A list of views: so many equal parts of `axis`, or the parts between the given indices.",
         split_row(call, OPERAND, INTEGER(2), true))
FUNCTION(ARRAY, array_split, "ary, indices_or_sections, axis=0 -> list[Tensor]",
         "As `split`, but if the axis does not divide evenly, the first parts have one more.",
         split_row(call, OPERAND, INTEGER(2), false))
FUNCTION(ARRAY, vsplit, "ary, indices_or_sections -> list[Tensor]", "`split` along axis 0.",
         vsplit_row(call, OPERAND))
FUNCTION(ARRAY, hsplit, "ary, indices_or_sections -> list[Tensor]",
         "`split` along axis 1, or along a vector.", hsplit_row(call, OPERAND))
FUNCTION(ARRAY, dsplit, "ary, indices_or_sections -> list[Tensor]", "`split` along axis 2.",
         split_row(call, OPERAND, 2, true))
FUNCTION(ARRAY, unstack, "x, /, *, axis=0 -> tuple[Tensor, ...]",
         "A tuple of views, one for each position along `axis`.",
         unstack_row(call, OPERAND, INTEGER(1)))
