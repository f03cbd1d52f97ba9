#include "native/static/lists.h"

#include "native/native.h"

static PyTypeObject *array_type; /* owned, once a list has had it */

static bool has_layout_of_list(const PyTypeObject *type) {
    return type->tp_base == &PyList_Type && type->tp_basicsize == PyList_Type.tp_basicsize &&
           !type->tp_dictoffset && !type->tp_weaklistoffset;
}

/* Python refuses to assign __class__ only because list is built in; the memory is the same. */
void ambi_py_retype_list(PyObject *list, PyObject *type) {
    PyTypeObject *old = Py_TYPE(list), *new = (PyTypeObject *)type;
    if (!array_type && PyType_Check(type) && has_layout_of_list(new))
        array_type = (PyTypeObject *)Py_NewRef(type);
    if ((old != &PyList_Type && old != array_type) || (new != &PyList_Type &&new != array_type)) {
        ambi_fail(AMBI_TYPE_ERROR, "only a plain list can become a tensor array, and the reverse");
        return;
    }
    if (new == array_type) /* an instance holds a reference to a class that is not built in */
        Py_INCREF(new);
    Py_SET_TYPE(list, new);
    if (old == array_type)
        Py_DECREF(old);
}

bool ambi_py_is_tensor_array(PyObject *object) {
    return Py_IS_TYPE(object, array_type);
}

bool ambi_py_joins_itself(PyObject *object) {
    return !PyList_CheckExact(object) && !PyTuple_CheckExact(object) && ambi_is_tracing()
               ? PyObject_HasAttrString((PyObject *)Py_TYPE(object), "_join_items")
               : ambi_py_is_tensor_array(object);
}

ambi_tensor *ambi_py_join_array(PyObject *array, const char *function, PyObject *option) {
    PyObject *joined =
        ambi_ok() ? ambi_py_check(PyObject_CallMethod(array, "_join_items", "sO", function, option))
                  : NULL;
    ambi_tensor *tensor = joined ? ambi_scope_hold(ambi_py_to_tensor(joined)) : ambi_poison();
    Py_XDECREF(joined);
    return tensor;
}

ambi_tensor *ambi_py_array_as_tensor(PyObject *array, ambi_dtype dtype) {
    PyObject *option = dtype == AMBI_DEFAULT_DTYPE ? Py_NewRef(Py_None) : ambi_py_wrap_dtype(dtype);
    ambi_tensor *tensor = option ? ambi_py_join_array(array, "asarray", option) : ambi_poison();
    Py_XDECREF(option);
    return tensor;
}
