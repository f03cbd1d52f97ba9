/* Guards: checks that Python state is as a capture found it. Each is a tuple
 * (kind, owner, key, expected). */
#include "native/static/number.h"
#include "native/static/static.h"

enum {
    GUARD_ITEM,      /* owner[key] of a dict */
    GUARD_ATTRIBUTE, /* owner.key */
    GUARD_CELL,      /* the contents of a closure's cell */
    GUARD_LIST,      /* all items of a list */
    GUARD_DICT,      /* the keys and values, in turn, of an object's namespace; `key` is its type */
    GUARD_BUFFER,    /* the shape, type and bytes of an array */
    GUARD_PROBE,     /* key(owner) */
};

static PyObject *missing;      /* stands for an absent item or attribute */
static PyObject *anything;     /* as an expected value, matches all */
static PyObject *numpy_scalar; /* numpy.generic */

static bool same_bytes(const Py_buffer *a, const Py_buffer *b) {
    if (PyBuffer_IsContiguous(a, 'C'))
        return !memcmp(a->buf, b->buf, (size_t)b->len);
    void *dense = PyMem_Malloc((size_t)b->len);
    bool same = dense && PyBuffer_ToContiguous(dense, a, b->len, 'C') == 0 &&
                !memcmp(dense, b->buf, (size_t)b->len);
    PyMem_Free(dense);
    return same;
}

/* `expected` is C-contiguous. */
static bool same_buffer(PyObject *actual, PyObject *expected) {
    Py_buffer a = {0}, b = {0};
    bool same = PyObject_GetBuffer(actual, &a, PyBUF_RECORDS_RO) == 0 &&
                PyObject_GetBuffer(expected, &b, PyBUF_RECORDS_RO) == 0 && a.len == b.len &&
                a.ndim == b.ndim && !strcmp(a.format, b.format);
    for (int axis = 0; same && axis < a.ndim; axis++)
        same = a.shape[axis] == b.shape[axis];
    same = same && same_bytes(&a, &b);
    PyBuffer_Release(&a);
    PyBuffer_Release(&b);
    PyErr_Clear();
    return same;
}

static bool same_bits(double a, double b) {
    uint64_t first, second;
    memcpy(&first, &a, sizeof first);
    memcpy(&second, &b, sizeof second);
    return first == second;
}

static bool same_items(PyObject *actual, PyObject *expected) {
    if (Py_SIZE(actual) != Py_SIZE(expected))
        return false;
    PyObject **items = PySequence_Fast_ITEMS(actual);
    for (Py_ssize_t i = 0; i < Py_SIZE(expected); i++)
        if (!ambi_py_same(items[i], PyTuple_GET_ITEM(expected, i)))
            return false;
    return true;
}

static bool same_value(PyObject *a, PyObject *b) {
    if (PyFloat_CheckExact(a))
        return same_bits(PyFloat_AS_DOUBLE(a), PyFloat_AS_DOUBLE(b));
    if (PyComplex_CheckExact(a))
        return same_bits(PyComplex_RealAsDouble(a), PyComplex_RealAsDouble(b)) &&
               same_bits(PyComplex_ImagAsDouble(a), PyComplex_ImagAsDouble(b));
    if (PyLong_CheckExact(a) || PyUnicode_CheckExact(a) || PyBytes_CheckExact(a) ||
        PyRange_Check(a) || PyCFunction_Check(a)) {
        int equal = PyObject_RichCompareBool(a, b, Py_EQ);
        if (equal < 0)
            PyErr_Clear();
        return equal > 0;
    }
    if (PyTuple_Check(a))
        return same_items(a, b);
    if (PySlice_Check(a)) {
        const PySliceObject *first = (PySliceObject *)a, *second = (PySliceObject *)b;
        return ambi_py_same(first->start, second->start) &&
               ambi_py_same(first->stop, second->stop) && ambi_py_same(first->step, second->step);
    }
    if (ambi_py_is_symbolic(a))
        return ambi_py_same_number(a, b);
    if (PyMethod_Check(a))
        return PyMethod_GET_FUNCTION(a) == PyMethod_GET_FUNCTION(b) &&
               PyMethod_GET_SELF(a) == PyMethod_GET_SELF(b);
    return PyObject_TypeCheck(a, (PyTypeObject *)numpy_scalar) && same_buffer(a, b);
}

bool ambi_py_same(PyObject *a, PyObject *b) {
    return a == b || b == anything || (Py_TYPE(a) == Py_TYPE(b) && same_value(a, b));
}

/* A dict itself, or the dict that holds the attributes of a class or an instance. */
static PyObject *namespace_of(PyObject *owner) {
    if (PyDict_Check(owner) && !Py_TYPE(owner)->tp_dictoffset)
        return Py_NewRef(owner);
    if (PyType_Check(owner) && ((PyTypeObject *)owner)->tp_dict)
        return Py_NewRef(((PyTypeObject *)owner)->tp_dict);
    return PyObject_GenericGetDict(owner, NULL);
}

static int dict_holds(PyObject *owner, PyObject *expected) {
    PyObject *dict = namespace_of(owner), *key, *value;
    if (!dict)
        return -1;
    bool same = 2 * PyDict_GET_SIZE(dict) == PyTuple_GET_SIZE(expected);
    PyObject **next = PySequence_Fast_ITEMS(expected);
    for (Py_ssize_t position = 0; same && PyDict_Next(dict, &position, &key, &value); next += 2)
        same = ambi_py_same(key, next[0]) && ambi_py_same(value, next[1]);
    Py_DECREF(dict);
    return same;
}

/* Takes the reference to `actual`, which is NULL if reading it raised. */
static int result_holds(PyObject *actual, PyObject *expected) {
    if (!actual) {
        if (!PyErr_ExceptionMatches(PyExc_AttributeError))
            return -1;
        PyErr_Clear();
        return expected == missing;
    }
    bool same = ambi_py_same(actual, expected);
    Py_DECREF(actual);
    return same;
}

static int guard_holds(PyObject *guard) {
    PyObject *owner = PyTuple_GET_ITEM(guard, 1), *key = PyTuple_GET_ITEM(guard, 2);
    PyObject *expected = PyTuple_GET_ITEM(guard, 3), *actual;
    switch (PyLong_AsLong(PyTuple_GET_ITEM(guard, 0))) {
    case GUARD_ITEM:
        actual = PyDict_GetItem(owner, key);
        return ambi_py_same(actual ? actual : missing, expected);
    case GUARD_ATTRIBUTE:
        return result_holds(PyObject_GetAttr(owner, key), expected);
    case GUARD_CELL:
        actual = PyCell_GET(owner);
        return ambi_py_same(actual ? actual : missing, expected);
    case GUARD_LIST:
        return same_items(owner, expected);
    case GUARD_DICT:
        return (PyObject *)Py_TYPE(owner) == key ? dict_holds(owner, expected) : 0;
    case GUARD_BUFFER:
        return same_buffer(owner, expected);
    default:
        return result_holds(PyObject_CallOneArg(key, owner), expected);
    }
}

int ambi_py_guards_hold(PyObject *guards) {
    int holds = 1;
    for (Py_ssize_t i = 0; holds > 0 && i < PyTuple_GET_SIZE(guards); i++)
        holds = guard_holds(PyTuple_GET_ITEM(guards, i));
    return holds;
}

static PyObject *py_guards_hold(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *guards;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &guards))
        return NULL;
    int holds = ambi_py_guards_hold(guards);
    return holds < 0 ? NULL : PyBool_FromLong(holds);
}

static PyObject *py_same(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *a, *b;
    return PyArg_ParseTuple(arguments, "OO", &a, &b) ? PyBool_FromLong(ambi_py_same(a, b)) : NULL;
}

static PyObject *py_namespace_of(PyObject *Py_UNUSED(module), PyObject *owner) {
    return namespace_of(owner);
}

static PyMethodDef functions[] = {
    {"guards_hold", py_guards_hold, METH_VARARGS, "Whether all guards of a tuple hold."},
    {"same", py_same, METH_VARARGS, "Whether two values are one, or alike in type and bits."},
    {"namespace_of", py_namespace_of, METH_O, "The dict that holds an object's attributes."},
    {0},
};

int ambi_py_add_guards(PyObject *module) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    numpy_scalar = numpy ? PyObject_GetAttrString(numpy, "generic") : NULL;
    Py_XDECREF(numpy);
    bool failed =
        !numpy_scalar || !(missing = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type)) ||
        !(anything = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type)) ||
        PyModule_AddObjectRef(module, "MISSING", missing) ||
        PyModule_AddObjectRef(module, "ANYTHING", anything) ||
        PyModule_AddIntMacro(module, GUARD_ITEM) || PyModule_AddIntMacro(module, GUARD_ATTRIBUTE) ||
        PyModule_AddIntMacro(module, GUARD_CELL) || PyModule_AddIntMacro(module, GUARD_LIST) ||
        PyModule_AddIntMacro(module, GUARD_DICT) || PyModule_AddIntMacro(module, GUARD_BUFFER) ||
        PyModule_AddIntMacro(module, GUARD_PROBE);
    return failed ? -1 : PyModule_AddFunctions(module, functions);
}
