/* A tensor's shape, and its memory as bytes. */
#include "dispatch/determine.h"
#include "native/memory.h"
#include "native/static/number.h"
#include "native/table.h"

/* Shapes */

static PyObject *attribute_of(ambi_tensor *x, const char *name) {
    PyObject *tensor = ambi_py_wrap_as_tensor(x);
    PyObject *value = tensor ? PyObject_GetAttrString(tensor, name) : NULL;
    Py_XDECREF(tensor);
    return value;
}

static PyObject *size_row(const ambi_py_call *call, ambi_tensor *x) {
    if (IS_NONE(1))
        return attribute_of(x, "size");
    ambi_dims axes = DIMS(1);
    uint32_t chosen = ambi_check_axes("size", &axes, ambi_ndim(x));
    ambi_dim size = 1;
    x = ambi_has_known_shape(&x->array) ? x : ambi_determine(x);
    ambi_py_require_own_sizes(x);
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        size = chosen >> axis & 1 ? ambi_dim_multiply(size, ambi_axis_size(x, axis)) : size;
    return ambi_py_wrap_dim(size);
}

FUNCTION(ARRAY, shape, "a -> tuple[int, ...]", "The size of each axis.",
         attribute_of(TENSOR(0), "shape"))
FUNCTION(ARRAY, ndim, "a -> int", "The number of axes.", PyLong_FromLong(ambi_ndim(TENSOR(0))))
FUNCTION(ARRAY, size, "a, axis=None -> int",
         "The number of elements, or that along the given axes.", size_row(call, TENSOR(0)))

/* Bytes */

static ambi_tensor *view_row(const ambi_py_call *call, ambi_tensor *x) {
    if (PyLong_Check(OBJECT(1)) || PyTuple_Check(OBJECT(1)))
        return AMBI_RAISE(AMBI_TYPE_ERROR, "view: takes a dtype; for another shape, use reshape");
    ambi_dtype dtype = ambi_dtype_or("view", DTYPE(1), ambi_dtype_of(x));
    if (dtype == ambi_dtype_of(x))
        return ambi_index(x, &AMBI_ELLIPSIS, 1);
    if (ambi_is_tracing())
        return AMBI_RAISE(AMBI_CONVERSION_ERROR, "view: a program cannot read %s as %s; use astype",
                          ambi_dtype_name(ambi_dtype_of(x)), ambi_dtype_name(dtype));
    if (ambi_is_kind(dtype, AMBI_INEXACT) && ambi_is_recording() && ambi_requires_grad(x))
        return AMBI_RAISE(AMBI_TYPE_ERROR,
                          "view: no gradient would flow from %s to %s; detach() it",
                          ambi_dtype_name(dtype), ambi_dtype_name(ambi_dtype_of(x)));
    return ambi_py_reinterpret(x, dtype);
}

static PyObject *tobytes_row(const ambi_py_call *call, ambi_tensor *x) {
    enum { C, F, A, K };
    int order = CHOICE(1, "C", "F", "A", "K");
    if (order == F || (order == A && ambi_py_has_order(x, AMBI_PY_FORTRAN_ORDER)))
        x = ambi_transpose(x, AMBI_ALL_AXES);
    const ambi_array *array = ambi_read("tobytes", ambi_contiguous(x));
    return array ? PyBytes_FromStringAndSize(array->data, ambi_array_count(array) *
                                                              ambi_dtype_size(array->dtype))
                 : NULL;
}

static ambi_tensor *frombuffer_row(const ambi_py_call *call) {
    static PyObject *frombuffer;
    ambi_dtype dtype = ambi_dtype_or("frombuffer", DTYPE(1), AMBI_FLOAT32);
    long long count = INTEGER(2), offset = INTEGER(3);
    const char *name = ambi_dtype_name(dtype == AMBI_BFLOAT16 ? AMBI_UINT16 : dtype);
    if (!ambi_py_import(&frombuffer, "numpy", "frombuffer"))
        return ambi_poison();
    PyObject *array =
        ambi_py_check(PyObject_CallFunction(frombuffer, "OsLL", OBJECT(0), name, count, offset));
    ambi_tensor *x = array ? ambi_py_import_buffer(array) : ambi_poison();
    Py_XDECREF(array);
    return dtype == AMBI_BFLOAT16 ? ambi_py_reinterpret(x, dtype) : x;
}

/* An array of integers in the place and layout of argument `index`, whatever its dtype is. */
static PyObject *footprint(const ambi_py_call *call, int index) {
    ambi_tensor *x = ambi_to_local(TENSOR(index));
    ambi_read(call->function, x);
    return ambi_py_wrap(ambi_dtype_of(x) == AMBI_BFLOAT16 ? ambi_py_reinterpret(x, AMBI_UINT16)
                                                          : x);
}

/* The exact answer takes integer programming, which NumPy has. */
static PyObject *shares_memory_row(const ambi_py_call *call) {
    static PyObject *function;
    PyObject *a = footprint(call, 0), *b = footprint(call, 1);
    PyObject *answer = ambi_py_import(&function, "ambi._interchange", "shares_memory")
                           ? PyObject_CallFunctionObjArgs(function, a, b, NULL)
                           : NULL;
    Py_XDECREF(a);
    Py_XDECREF(b);
    return answer;
}

static bool ranges_meet(ambi_tensor *a, ambi_tensor *b) {
    const ambi_array *first = ambi_read("may_share_memory", ambi_to_local(a));
    const ambi_array *second = ambi_read("may_share_memory", ambi_to_local(b));
    return first && second && ambi_arrays_overlap(first, second);
}

static PyObject *layout_row(ambi_tensor *x) {
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "flags: a program runs on any layout, and cannot ask for it");
    x = ambi_prepare(x);
    if (!ambi_ok())
        return NULL;
    return Py_BuildValue("NNNN", PyBool_FromLong(ambi_py_has_order(x, AMBI_PY_C_ORDER)),
                         PyBool_FromLong(ambi_py_has_order(x, AMBI_PY_FORTRAN_ORDER)),
                         PyBool_FromLong(!x->view && !ambi_own_part(x)->storage->foreign),
                         PyBool_FromLong(!x->read_only));
}

FUNCTION(METHOD_ONLY, view, "self, dtype=None",
         "A view of the same bytes as another dtype. Only the last axis may change its size.",
         view_row(call, TENSOR(0)))
FUNCTION(METHOD_ONLY, tobytes, "self, order='C' -> bytes", "A copy of the elements' bytes.",
         tobytes_row(call, TENSOR(0)))
FUNCTION(ARRAY, frombuffer, "buffer, dtype=None, count=-1, offset=0",
         "A vector on the memory of `buffer`, from byte `offset` on. By default it is float32.",
         frombuffer_row(call))
FUNCTION(ARRAY, shares_memory, "a, b, / -> bool", "Whether the two have a byte in common.",
         shares_memory_row(call))
FUNCTION(ARRAY, may_share_memory, "a, b, / -> bool",
         "Whether the ranges of memory that the two span meet.",
         PyBool_FromLong(ranges_meet(TENSOR(0), TENSOR(1))))
FUNCTION(PRIVATE, layout, "x -> tuple[bool, bool, bool, bool]", "The fields of `x.flags`.",
         layout_row(TARGET(0)))
