/* Python values as tensors and sizes, and tensors as Python values. */
#include "kernels/convert.h"
#include "native/native.h"
#include "native/options.h"
#include "native/static/lists.h"
#include "native/static/number.h"
#include "ops/control/numbers.h"

static ambi_tensor *weak_integer(PyObject *object) {
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow)
        return ambi_integer(value);
    uint64_t large = PyLong_AsUnsignedLongLong(object);
    if (PyErr_Occurred()) {
        PyErr_Clear();
        return AMBI_RAISE(AMBI_OVERFLOW_ERROR, "a Python integer does not fit in 64 bits");
    }
    ambi_tensor *x = ambi_integer((int64_t)large);
    if (ambi_ok())
        x->array.dtype = AMBI_UINT64;
    return x;
}

static bool is_beyond_int64(PyObject *object) {
    int overflow = 0;
    if (PyLong_Check(object))
        PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow;
}

static ambi_tensor *integer_as_float(PyObject *object) {
    double value = PyLong_AsDouble(object);
    if (value == -1)
        ambi_py_fail();
    return ambi_scalar(value);
}

/* NULL unless `object` is a Python number. NumPy's scalars, which may be subclasses, are not. */
static ambi_tensor *weak_scalar(PyObject *object) {
    if (PyFloat_CheckExact(object))
        return ambi_scalar(PyFloat_AS_DOUBLE(object));
    if (PyBool_Check(object))
        return ambi_boolean(object == Py_True);
    if (PyLong_Check(object))
        return weak_integer(object);
    if (PyComplex_CheckExact(object))
        return ambi_complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
    return ambi_py_is_symbolic(object) ? ambi_py_number_tensor(object) : NULL;
}

/* The tensor in what stands for a NumPy array or scalar in a trace, or NULL. */
static ambi_tensor *behind_lazy_array(PyObject *object) {
    if (!ambi_is_tracing() || !PyObject_HasAttrString(object, "_lazy_tensor"))
        return NULL;
    PyObject *inner = ambi_py_check(PyObject_GetAttrString(object, "_lazy_tensor"));
    ambi_tensor *tensor = inner ? ambi_scope_hold(ambi_py_to_tensor(inner)) : ambi_poison();
    Py_XDECREF(inner);
    return tensor;
}

ambi_tensor *ambi_py_lazy_operand(PyObject *object) {
    ambi_tensor *x = ambi_py_unwrap(object);
    return x                             ? x
           : ambi_py_is_symbolic(object) ? ambi_py_number_tensor(object)
                                         : behind_lazy_array(object);
}

enum { HOLDS_TENSORS = 1, HOLDS_ARRAYS = 2 };

/* What nested lists hold besides Python numbers. */
static int survey(PyObject *object, int depth) {
    if (PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object))
        return 0;
    if (ambi_py_is_tensor_array(object))
        return HOLDS_TENSORS;
    if (!ambi_py_is_list(object))
        return ambi_py_unwrap(object) || ambi_py_is_symbolic(object) || behind_lazy_array(object)
                   ? HOLDS_TENSORS
                   : HOLDS_ARRAYS;
    if (depth == AMBI_MAX_DIMS)
        ambi_fail(AMBI_VALUE_ERROR, "lists are nested more than %d deep", AMBI_MAX_DIMS);
    int found = 0;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object) && ambi_ok(); i++)
        found |= survey(PySequence_Fast_GET_ITEM(object, i), depth + 1);
    return found;
}

/* Stacking keeps the items' gradients. With a dtype, no item passes through another. */
static ambi_tensor *stack_items(PyObject *sequence, ambi_dtype dtype) {
    PyObject *typed = ambi_py_check(PySequence_List(sequence));
    for (Py_ssize_t i = 0; typed && dtype != AMBI_DEFAULT_DTYPE && i < PyList_GET_SIZE(typed);
         i++) {
        PyObject *item = ambi_py_wrap(ambi_py_as_tensor(PyList_GET_ITEM(typed, i), dtype, false));
        if (!item || PyList_SetItem(typed, i, item) < 0)
            Py_CLEAR(typed);
    }
    if (!typed)
        return ambi_poison();
    ambi_py_tensors items = ambi_py_tensors_argument(&(ambi_py_call){"asarray", NULL, &typed}, 0);
    Py_DECREF(typed);
    return ambi_stack(items.at, items.count, 0);
}

/* Has NumPy read the object. With `numbers_only`, floats take Ambi's default width. */
static ambi_tensor *through_numpy(PyObject *object, ambi_dtype dtype, bool numbers_only) {
    static PyObject *to_array;
    if (!ambi_py_import(&to_array, "ambi._interchange", "to_array"))
        return ambi_poison();
    const char *name = dtype == AMBI_DEFAULT_DTYPE ? NULL : ambi_dtype_name(dtype);
    PyObject *array = ambi_py_check(
        PyObject_CallFunction(to_array, "OzO", object, name, numbers_only ? Py_True : Py_False));
    ambi_tensor *tensor = array ? ambi_py_import_buffer(array) : ambi_poison();
    Py_XDECREF(array);
    return tensor;
}

/* What is written out in Python mixes with global tensors, as a number does. */
static ambi_tensor *like_a_number(ambi_tensor *x) {
    if (ambi_ok())
        x->per_rank = false;
    return x;
}

static ambi_tensor *from_lists(PyObject *object, ambi_dtype dtype) {
    if (ambi_py_is_tensor_array(object))
        return ambi_py_array_as_tensor(object, dtype);
    int holds = survey(object, 0);
    if (holds & HOLDS_TENSORS)
        return stack_items(object, dtype);
    ambi_tensor *x = ambi_copy(through_numpy(object, dtype, !holds));
    return holds ? x : like_a_number(x);
}

ambi_tensor *ambi_py_to_operand(PyObject *object) {
    ambi_tensor *tensor = ambi_py_unwrap(object);
    if (tensor || (tensor = weak_scalar(object)))
        return tensor;
    if (!ambi_ok())
        return ambi_poison();
    if (ambi_py_is_list(object))
        return from_lists(object, AMBI_DEFAULT_DTYPE);
    if (PyBytes_Check(object) || PyUnicode_Check(object))
        return NULL;
    if (PyObject_CheckBuffer(object)) {
        tensor = ambi_py_import_buffer(object);
        /* A NumPy scalar is a value, not memory to share. */
        return ambi_ndim(tensor) == 0 && !PySequence_Check(object)
                   ? like_a_number(ambi_copy(tensor))
                   : tensor;
    }
    /* A value whose kind only a run can tell has operators of its own. */
    if (ambi_is_tracing() && PyObject_HasAttrString((PyObject *)Py_TYPE(object), "_which"))
        return NULL;
    if ((tensor = behind_lazy_array(object)))
        return tensor;
    if (PyRange_Check(object) || PyFloat_Check(object))
        return like_a_number(through_numpy(object, AMBI_DEFAULT_DTYPE, PyFloat_Check(object)));
    if (PyObject_HasAttrString(object, "__array__"))
        return through_numpy(object, AMBI_DEFAULT_DTYPE, false);
    return NULL;
}

ambi_tensor *ambi_py_to_operand_among(PyObject *object, PyObject *const *others, Py_ssize_t count) {
    if (!is_beyond_int64(object))
        return ambi_py_to_operand(object);
    for (Py_ssize_t i = 0; i < count; i++) {
        const ambi_tensor *other = ambi_py_unwrap(others[i]);
        if (other && ambi_is_kind(ambi_dtype_of(other), AMBI_INEXACT))
            return integer_as_float(object);
    }
    return weak_integer(object);
}

ambi_tensor *ambi_py_to_tensor(PyObject *object) {
    ambi_tensor *tensor = ambi_py_to_operand(object);
    return tensor ? tensor
                  : AMBI_RAISE(AMBI_TYPE_ERROR,
                               "expected a tensor, an array, a list or a number, "
                               "not %s",
                               Py_TYPE(object)->tp_name);
}

ambi_tensor *ambi_py_to_values(PyObject *object, ambi_dtype dtype) {
    if (ambi_py_is_list(object) && ambi_ok()) {
        ambi_tensor *x = from_lists(object, dtype);
        return dtype == AMBI_DEFAULT_DTYPE ? x : ambi_astype(x, dtype);
    }
    bool is_inexact = dtype != AMBI_DEFAULT_DTYPE && ambi_is_kind(dtype, AMBI_INEXACT);
    return is_inexact && is_beyond_int64(object) ? integer_as_float(object)
                                                 : ambi_py_to_tensor(object);
}

ambi_tensor *ambi_py_shared_tensor(PyObject *object) {
    ambi_tensor *x = ambi_py_lazy_operand(object);
    if (x)
        return x->weak ? NULL : x;
    if (!ambi_ok() || PyBytes_Check(object))
        return NULL;
    if (PyObject_CheckBuffer(object)) /* of which a NumPy scalar is the one that is no sequence */
        return PySequence_Check(object) ? ambi_py_share_buffer(object) : NULL;
    static PyObject *shared_array;
    if (!PyObject_HasAttrString(object, "__array__") ||
        !ambi_py_import(&shared_array, "ambi._interchange", "shared_array"))
        return NULL;
    PyObject *array = ambi_py_check(PyObject_CallOneArg(shared_array, object));
    x = array ? ambi_py_share_buffer(array) : NULL;
    Py_XDECREF(array);
    return x;
}

ambi_tensor *ambi_py_as_tensor(PyObject *object, ambi_dtype dtype, bool copy) {
    ambi_tensor *x = ambi_py_to_values(object, dtype);
    if (x->weak)
        return ambi_full(AMBI_NO_DIMS, x, dtype);
    if (dtype != AMBI_DEFAULT_DTYPE && dtype != ambi_dtype_of(x))
        return ambi_astype(x, dtype);
    return copy && !ambi_py_is_list(object) ? ambi_copy(x) : x;
}

/* Sizes */

/* The tensor of an integer whose value a trace does not have, or NULL for any other object. */
static ambi_tensor *lazy_integer(PyObject *object) {
    ambi_tensor *x = ambi_py_lazy_operand(object);
    int kinds = x && x->weak ? AMBI_EXACT : AMBI_INTEGER; /* Python's bools are ints */
    return x && ambi_ndim(x) == 0 && ambi_is_kind(ambi_dtype_of(x), kinds) ? x : NULL;
}

ambi_dim ambi_py_to_dim(PyObject *object, bool clamp) {
    if (Py_IS_TYPE(object, &ambi_py_size_type))
        return ambi_py_symbol_of(object);
    if (!ambi_ok())
        return 1;
    ambi_tensor *lazy = !PyLong_Check(object) && ambi_is_tracing() ? lazy_integer(object) : NULL;
    if (lazy)
        return ambi_to_dim(lazy);
    PyObject *integer = ambi_py_check(PyNumber_Index(object));
    int overflow = 0;
    int64_t value = integer ? PyLong_AsLongLongAndOverflow(integer, &overflow) : 1;
    Py_XDECREF(integer);
    if (!overflow && value >= -AMBI_DIM_LIMIT && value <= AMBI_DIM_LIMIT)
        return value;
    if (clamp)
        return (overflow ? overflow : value) > 0 ? AMBI_DIM_LIMIT / 2 : -AMBI_DIM_LIMIT / 2;
    ambi_fail(AMBI_VALUE_ERROR, "a size, axis or index is beyond 2**62");
    return 1;
}

ambi_dims ambi_py_to_dims(PyObject *object) {
    const ambi_tensor *tensor = ambi_py_unwrap(object);
    if (!PySequence_Check(object) || (tensor && ambi_ndim(tensor) == 0) || PyUnicode_Check(object))
        return AMBI_DIMS(ambi_py_to_dim(object, false));
    ambi_dims dims = {0};
    PyObject *items = ambi_ok() ? ambi_py_check(PySequence_Tuple(object)) : NULL;
    for (Py_ssize_t i = 0; items && i < PyTuple_GET_SIZE(items) && ambi_ok(); i++)
        ambi_dims_push("shape", &dims, ambi_py_to_dim(PyTuple_GET_ITEM(items, i), false));
    Py_XDECREF(items);
    return dims;
}

ambi_dims ambi_py_to_spread_dims(PyObject *arguments) {
    return ambi_py_to_dims(PyTuple_GET_SIZE(arguments) == 1 ? PyTuple_GET_ITEM(arguments, 0)
                                                            : arguments);
}

/* Tensors as Python values */

static PyObject *number_at(const void *element, ambi_dtype dtype) {
    union {
        int64_t integer;
        uint64_t natural;
        Py_complex number;
    } value;
    ambi_kind kind = ambi_dtypes[dtype].kind;
    ambi_convert(&value, kind & AMBI_INEXACT ? AMBI_COMPLEX128 : AMBI_INT64, element, dtype, 1);
    return kind == AMBI_BOOLEAN    ? PyBool_FromLong(value.integer)
           : kind == AMBI_SIGNED   ? PyLong_FromLongLong(value.integer)
           : kind == AMBI_UNSIGNED ? PyLong_FromUnsignedLongLong(value.natural)
           : kind == AMBI_REAL     ? PyFloat_FromDouble(value.number.real)
                                   : PyComplex_FromCComplex(value.number);
}

PyObject *ambi_py_item(ambi_tensor *x, const char *name) {
    c128 element;
    return ambi_read_one(name, x, &element, ambi_dtype_of(x))
               ? number_at(&element, ambi_dtype_of(x))
               : NULL;
}

static PyObject *list_from(const ambi_array *array, int axis, const char *start) {
    if (axis == array->ndim)
        return number_at(start, array->dtype);
    PyObject *list = PyList_New(array->shape[axis]);
    int64_t step = array->strides[axis] * ambi_dtype_size(array->dtype);
    for (int64_t i = 0; list && i < array->shape[axis]; i++) {
        PyObject *item = list_from(array, axis + 1, start + i * step);
        if (item)
            PyList_SET_ITEM(list, i, item);
        else
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *listed_rows(ambi_tensor *x) {
    static PyObject *function;
    PyObject *tensor = ambi_py_import(&function, "ambi.static._converted.folds", "listed_rows")
                           ? ambi_py_wrap(x)
                           : NULL;
    PyObject *list = tensor ? PyObject_CallOneArg(function, tensor) : NULL;
    Py_XDECREF(tensor);
    return list;
}

static PyObject *lazy_list(ambi_tensor *x) {
    if (ambi_ndim(x) == 0)
        return ambi_py_wrap(ambi_number_of("tolist", x));
    ambi_dim length = ambi_axis_size(x, 0);
    if (ambi_dim_is_symbol(length) && !ambi_example_decides(length))
        return listed_rows(x);
    length = ambi_dim_specialize(length, "tolist()");
    PyObject *list = ambi_ok() ? PyList_New(length) : NULL;
    for (int64_t i = 0; list && i < length; i++) {
        PyObject *item = lazy_list(ambi_slice_at(x, 0, i));
        if (item)
            PyList_SET_ITEM(list, i, item);
        else
            Py_CLEAR(list);
    }
    return list;
}

PyObject *ambi_py_to_list(ambi_tensor *x) {
    if (ambi_is_tracing())
        return lazy_list(ambi_prepare(x));
    const ambi_array *array = ambi_read("tolist", x);
    return array ? list_from(array, 0, array->data) : NULL;
}
