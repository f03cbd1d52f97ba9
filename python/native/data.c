#include "native/data.h"

#include "native/native.h"
#include "native/static/lists.h"

bool ambi_py_is_rounded(PyObject *object, const ambi_tensor *converted) {
    return ambi_py_is_list(object) && ambi_real_type(ambi_dtype_of(converted)) == AMBI_FLOAT32;
}

ambi_tensor *ambi_py_unrounded(PyObject *object, ambi_tensor *converted) {
    if (!ambi_py_is_rounded(object, converted))
        return converted;
    ambi_dtype wide = ambi_promote_types(ambi_dtype_of(converted), AMBI_FLOAT64);
    return ambi_py_as_tensor(object, wide, false);
}

static bool is_double_precision(PyObject *object) {
    if (PyFloat_CheckExact(object) || PyLong_Check(object) || ambi_py_is_list(object))
        return false;
    ambi_tensor *x = ambi_py_lazy_operand(object);
    if (!x && PyObject_CheckBuffer(object))
        x = ambi_py_to_operand(object);
    return x && !x->weak && ambi_real_type(ambi_dtype_of(x)) == AMBI_FLOAT64;
}

static bool holds_double_precision(PyObject *object) {
    if (!ambi_py_is_list(object) || ambi_py_is_tensor_array(object))
        return is_double_precision(object);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); i++)
        if (is_double_precision(PySequence_Fast_GET_ITEM(object, i)))
            return true;
    return false;
}

ambi_tensor *ambi_py_beside(PyObject *object, ambi_tensor *converted, PyObject *const *others,
                            Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count && ambi_py_is_rounded(object, converted); i++)
        if (others[i] != object && holds_double_precision(others[i]))
            return ambi_py_unrounded(object, converted);
    return converted;
}

ambi_tensor *ambi_py_compared(PyObject *object, ambi_tensor *converted, const ambi_tensor *other) {
    return ambi_is_of_kind(other, AMBI_INTEGER) ? ambi_py_unrounded(object, converted) : converted;
}

ambi_tensor *ambi_py_compared_argument(const ambi_py_call *call, int index, int other) {
    ambi_tensor *x = TENSOR(index);
    return ambi_py_is_rounded(OBJECT(index), x) ? ambi_py_compared(OBJECT(index), x, TENSOR(other))
                                                : x;
}
