/* Conversions to and from tensors, and when they copy. */
#include "native/memory.h"
#include "native/options.h"
#include "native/table.h"
#include "ops/control/numbers.h"
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/cast.h"

#define ORDER(i) ambi_py_order_argument(call, i)

static ambi_tensor *in_order(ambi_tensor *x, ambi_py_order order) {
    if (order != AMBI_PY_FORTRAN_ORDER)
        return order == AMBI_PY_C_ORDER ? ambi_itself_if_dense(x) : x;
    ambi_tensor *turned = ambi_transpose(x, AMBI_ALL_AXES), *dense = ambi_itself_if_dense(turned);
    return dense == turned ? x : ambi_transpose(dense, AMBI_ALL_AXES);
}

/* Argument 0 as a tensor of this dtype and order. */
static ambi_tensor *convert(const ambi_py_call *call, ambi_dtype dtype, ambi_py_order order,
                            ambi_copying copy) {
    if (copy == AMBI_ALWAYS_VIEW) {
        ambi_tensor *x = ambi_py_shared_tensor(OBJECT(0));
        if (x && ambi_py_has_order(x, order) &&
            (dtype == AMBI_DEFAULT_DTYPE || dtype == ambi_dtype_of(x)))
            return x;
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: copy=False, but this %s has to be copied",
                          call->function, Py_TYPE(OBJECT(0))->tp_name);
    }
    bool copies_last = copy == AMBI_ALWAYS_COPY && order == AMBI_PY_FORTRAN_ORDER;
    ambi_tensor *x = ambi_py_as_tensor(OBJECT(0), dtype, copy == AMBI_ALWAYS_COPY && !copies_last);
    return copies_last ? ambi_py_copy_in_order(x, order) : in_order(x, order);
}

static ambi_tensor *astype_row(const ambi_py_call *call) {
    ambi_dtype to = ambi_dtype_or("astype", DTYPE(1), AMBI_FLOAT32);
    if (CASTING_RULE(3) != AMBI_CAST_UNSAFE)
        ambi_py_require_casting("astype", CASTING_RULE(3), OPERAND, to);
    return convert(call, to, ORDER(2), FLAG(4) ? AMBI_ALWAYS_COPY : AMBI_VIEW_OR_COPY);
}

static ambi_tensor *fromiter_row(const ambi_py_call *call) {
    static PyObject *take_items;
    ambi_dtype dtype = DTYPE(1);
    long long count = INTEGER(2);
    PyObject *items = ambi_py_import(&take_items, "ambi._interchange", "take_items")
                          ? ambi_py_check(PyObject_CallFunction(take_items, "OL", OBJECT(0), count))
                          : NULL;
    ambi_tensor *x = items ? ambi_py_as_tensor(items, dtype, false) : ambi_poison();
    Py_XDECREF(items);
    return x;
}

/* The element that NumPy's arguments to `item` name: a position in C order, or coordinates. */
static ambi_tensor *element_at(ambi_tensor *x, PyObject *arguments) {
    if (PyTuple_GET_SIZE(arguments) == 0)
        return x;
    ambi_dims at = ambi_py_to_spread_dims(arguments);
    x = at.count == 1 ? ambi_as_vector(x) : x;
    if (at.count != ambi_ndim(x))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "item: %s are not coordinates in shape %s",
                          AMBI_DIMS_TEXT(at), AMBI_SHAPE_TEXT(&x->array));
    for (int axis = 0; axis < at.count; axis++)
        x = ambi_slice_at(x, 0, at.at[axis]);
    return x;
}

static PyObject *item_row(ambi_tensor *x) {
    return ambi_is_tracing() ? ambi_py_wrap(ambi_number_of("item", x)) : ambi_py_item(x, "item");
}

static PyObject *complex_row(ambi_tensor *x) {
    Py_complex value;
    return ambi_read_one("complex", x, &value, AMBI_COMPLEX128) ? PyComplex_FromCComplex(value)
                                                                : NULL;
}

/* A 0-d tensor stands where NumPy has a scalar, which `round` takes. */
static PyObject *round_row(const ambi_py_call *call, ambi_tensor *x) {
    if (ambi_ndim(x) != 0)
        ambi_fail(AMBI_TYPE_ERROR,
                  "round() takes a 0-d tensor, not one of shape %s; use ambi.round",
                  AMBI_SHAPE_TEXT(&x->array));
    if (!IS_NONE(1))
        return ambi_py_wrap(ambi_round(x, INTEGER(1)));
    PyObject *item = item_row(x);
    PyObject *whole = item ? PyObject_CallMethod(item, "__round__", NULL) : NULL;
    Py_XDECREF(item);
    return whole;
}

FUNCTION(ARRAY, asarray, "a, dtype=None, order=None, *, device=None, copy=None",
         "`a` as a tensor, sharing memory with an array if the dtype and the order allow.\n\n"
         "Python floats give float32. `copy=True` always copies, and `copy=False` never does.",
         ON_DEVICE(3, convert(call, DTYPE(1), ORDER(2), COPYING(4))))
ALIAS(ARRAY, asanyarray, asarray)
FUNCTION(ARRAY, array, "object, dtype=None, *, copy=True, order='K', ndmin=0, device=None",
         "A copy of `object` as a tensor of at least `ndmin` axes. `copy` is as for `asarray`.",
         ON_DEVICE(5, ambi_with_leading_ones(convert(call, DTYPE(1), ORDER(3), COPYING(2)),
                                             INTEGER(4))))
FUNCTION(ARRAY, ascontiguousarray, "a, dtype=None",
         "`a` if it is C-contiguous, otherwise a copy. It has at least one axis.",
         ambi_with_leading_ones(convert(call, DTYPE(1), AMBI_PY_C_ORDER, AMBI_VIEW_OR_COPY), 1))
FUNCTION(ARRAY, asfortranarray, "a, dtype=None",
         "`a` if its first axis is the fastest in memory, with no gaps, otherwise such a copy. It "
         "has at least one axis.",
         ambi_with_leading_ones(convert(call, DTYPE(1), AMBI_PY_FORTRAN_ORDER, AMBI_VIEW_OR_COPY),
                                1))
FUNCTION(ARRAY, fromiter, "iter, dtype, count=-1",
         "A tensor of the first `count` items of an iterable, or of all.", fromiter_row(call))
FUNCTION(METHOD, copy, "a, order='C'",
         "A copy through which gradients flow. It is C-contiguous unless `order` is 'F'.",
         ambi_py_copy_in_order(TENSOR(0), ORDER(1)))
FUNCTION(METHOD_ONLY, __copy__, "self", "", ambi_copy(TENSOR(0)))
FUNCTION(METHOD, astype, "x, dtype, order='K', casting='unsafe', *, copy=True, device=None",
         "The elements in another dtype. With `copy=False`, `x` itself if it has that dtype.",
         ON_DEVICE(5, astype_row(call)))

FUNCTION(METHOD_ONLY, item, "self, *args -> Any",
         "One element as a Python number: the only one, or that at a position or at coordinates.",
         item_row(element_at(TENSOR(0), OBJECT(1))))
FUNCTION(METHOD_ONLY, tolist, "self -> Any", "The elements as nested lists of Python numbers.",
         ambi_py_to_list(TENSOR(0)))
FUNCTION(METHOD_ONLY, __complex__, "self -> complex", "", complex_row(TENSOR(0)))
FUNCTION(METHOD_ONLY, __round__, "self, ndigits=None, / -> int if ndigits is None else Tensor", "",
         round_row(call, TENSOR(0)))
FUNCTION(METHOD_ONLY, fill, "self, value -> None", "Sets every element to `value`.",
         NOTHING(ambi_assign(TENSOR(0), TENSOR(1))))
