#include "native/data.h"

static bool is_rounded(PyObject *object, const ambi_tensor *converted) {
    return (PyList_Check(object) || PyTuple_Check(object)) &&
           ambi_real_type(ambi_dtype_of(converted)) == AMBI_FLOAT32;
}

static bool has_double_precision(PyObject *object) {
    ambi_tensor *x = ambi_py_unwrap(object);
    if (!x)
        x = PyObject_CheckBuffer(object) ? ambi_py_to_operand(object)
                                         : ambi_py_lazy_operand(object);
    return x && !x->weak && ambi_real_type(ambi_dtype_of(x)) == AMBI_FLOAT64;
}

ambi_tensor *ambi_py_unrounded(PyObject *object, ambi_tensor *converted) {
    if (!is_rounded(object, converted))
        return converted;
    ambi_dtype wide = ambi_promote_types(ambi_dtype_of(converted), AMBI_FLOAT64);
    return ambi_py_as_tensor(object, wide, false);
}

ambi_tensor *ambi_py_data(const ambi_py_call *call, PyObject *object, ambi_tensor *converted) {
    for (int i = 0; is_rounded(object, converted) && i < PyTuple_GET_SIZE(call->names); i++)
        if (has_double_precision(OBJECT(i)))
            return ambi_py_unrounded(object, converted);
    return converted;
}
