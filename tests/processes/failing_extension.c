/* Linked with the extension's objects, this makes the module that exhaustion_trials.py tries.
 * Beside the library's allocations, it can refuse the objects that the extension asks of Python. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../c/allocations.h"

/* An object that others refer to was there before, like a small integer. */
static PyObject *unless_refused(PyObject *object) {
    if (!object || Py_REFCNT(object) > 1 || !is_refused())
        return object;
    Py_DECREF(object);
    return PyErr_NoMemory();
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
#define WRAP_MAKER(name, type)                                                                     \
    WRAP(PyObject *, name, type argument) {                                                        \
        return unless_refused(__real_##name(argument));                                            \
    }

WRAP_MAKER(PyTuple_New, Py_ssize_t)
WRAP_MAKER(PyList_New, Py_ssize_t)
WRAP_MAKER(PySet_New, PyObject *)
WRAP_MAKER(PyCell_New, PyObject *)
WRAP_MAKER(PySeqIter_New, PyObject *)
WRAP_MAKER(PyLong_FromLong, long)
WRAP_MAKER(PyLong_FromLongLong, long long)
WRAP_MAKER(PyLong_FromUnsignedLongLong, unsigned long long)
WRAP_MAKER(PyLong_FromSsize_t, Py_ssize_t)
WRAP_MAKER(PyLong_FromVoidPtr, void *)
WRAP_MAKER(PyFloat_FromDouble, double)
WRAP_MAKER(PyComplex_FromCComplex, Py_complex)
WRAP_MAKER(PyUnicode_FromString, const char *)
WRAP_MAKER(PyUnicode_DecodeFSDefault, const char *)
WRAP_MAKER(PySequence_Tuple, PyObject *)
WRAP_MAKER(PySequence_List, PyObject *)
WRAP_MAKER(PyDict_Items, PyObject *)
WRAP_MAKER(PyDict_Values, PyObject *)
WRAP_MAKER(PyObject_GetIter, PyObject *)
WRAP_MAKER(PyMemoryView_FromObject, PyObject *)

WRAP(PyObject *, PyDict_New, void) {
    return unless_refused(__real_PyDict_New());
}

WRAP(PyObject *, PyBytes_FromStringAndSize, const char *bytes, Py_ssize_t count) {
    return unless_refused(__real_PyBytes_FromStringAndSize(bytes, count));
}

WRAP(PyObject *, PyObject_GetAttrString, PyObject *object, const char *name) {
    return is_refused() ? PyErr_NoMemory() : __real_PyObject_GetAttrString(object, name);
}

WRAP(PyObject *, PyObject_CallOneArg, PyObject *function, PyObject *argument) {
    return is_refused() ? PyErr_NoMemory() : __real_PyObject_CallOneArg(function, argument);
}

WRAP(PyObject *, PyCapsule_New, void *pointer, const char *name, PyCapsule_Destructor destroy) {
    return is_refused() ? PyErr_NoMemory() : __real_PyCapsule_New(pointer, name, destroy);
}

WRAP(PyObject *, _PyObject_New, PyTypeObject *type) {
    return is_refused() ? PyErr_NoMemory() : __real__PyObject_New(type);
}

WRAP(PyObject *, _PyObject_GC_New, PyTypeObject *type) {
    return is_refused() ? PyErr_NoMemory() : __real__PyObject_GC_New(type);
}

WRAP(void *, PyMem_Malloc, size_t bytes) {
    return is_refused() ? NULL : __real_PyMem_Malloc(bytes);
}

static int no_memory(void) {
    PyErr_NoMemory();
    return -1;
}

WRAP(int, PyList_Append, PyObject *list, PyObject *item) {
    return is_refused() ? no_memory() : __real_PyList_Append(list, item);
}

WRAP(int, PyDict_SetItem, PyObject *dict, PyObject *key, PyObject *value) {
    return is_refused() ? no_memory() : __real_PyDict_SetItem(dict, key, value);
}

WRAP(int, PyDict_SetItemString, PyObject *dict, const char *key, PyObject *value) {
    return is_refused() ? no_memory() : __real_PyDict_SetItemString(dict, key, value);
}

#define WRAP_BUILDER(name)                                                                         \
    WRAP(PyObject *, name, const char *format, ...) {                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        PyObject *built = Py_VaBuildValue(format, arguments);                                      \
        va_end(arguments);                                                                         \
        return unless_refused(built);                                                              \
    }

#if PY_VERSION_HEX < 0x030d0000
WRAP_BUILDER(_Py_BuildValue_SizeT)
#else
WRAP_BUILDER(Py_BuildValue)
#endif
// NOLINTEND(bugprone-reserved-identifier)

/* For ctypes, which finds the counts at this address. */
__attribute__((visibility("default"))) void *allocation_counts = &allocations;
