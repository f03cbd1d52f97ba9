/* The dtype objects. */
#include "native/native.h"

typedef struct {
    PyObject_HEAD
    ambi_dtype dtype;
} dtype_object;

static PyTypeObject dtype_type;
static dtype_object dtypes[AMBI_DTYPE_COUNT];

PyObject *ambi_py_wrap_dtype(ambi_dtype dtype) {
    return Py_NewRef((PyObject *)&dtypes[dtype]);
}

static ambi_dtype dtype_named(PyObject *name) {
    for (int dtype = 0; PyUnicode_Check(name) && dtype < AMBI_DTYPE_COUNT; dtype++)
        if (PyUnicode_CompareWithASCIIString(name, ambi_dtype_name(dtype)) == 0)
            return dtype;
    return AMBI_DEFAULT_DTYPE;
}

static PyObject *numpy_dtype(PyObject *description) {
    static PyObject *constructor;
    return ambi_py_import(&constructor, "numpy", "dtype")
               ? PyObject_CallOneArg(constructor, description)
               : NULL;
}

/* AMBI_DEFAULT_DTYPE, with no error, if `object` describes none. */
static ambi_dtype find_dtype(PyObject *object) {
    if (Py_IS_TYPE(object, &dtype_type))
        return ((dtype_object *)object)->dtype;
    if (object == (PyObject *)&PyFloat_Type)
        return AMBI_FLOAT32;
    if (object == (PyObject *)&PyComplex_Type)
        return AMBI_COMPLEX64;
    ambi_dtype dtype = dtype_named(object);
    if (dtype != AMBI_DEFAULT_DTYPE || object == Py_None || ambi_py_unwrap(object))
        return dtype;
    PyObject *known = numpy_dtype(object);
    PyObject *name = known ? PyObject_GetAttrString(known, "name") : NULL;
    dtype = name ? dtype_named(name) : dtype;
    ambi_py_forgive();
    Py_XDECREF(known);
    Py_XDECREF(name);
    return dtype;
}

ambi_dtype ambi_py_to_dtype(PyObject *object) {
    ambi_dtype dtype = find_dtype(object);
    if (dtype == AMBI_DEFAULT_DTYPE && object != Py_None)
        ambi_py_check(PyErr_Format(
            PyExc_TypeError, "%R is not a dtype that Ambi has%s", object,
            PyLong_Check(object) ? "; give a shape as one tuple, as in zeros((2, 3))" : ""));
    return dtype;
}

static ambi_dtype unwrap(PyObject *self) {
    return ((dtype_object *)self)->dtype;
}

static PyObject *dtype_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *description;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:dtype", (char *[]){"", NULL},
                                     &description))
        return NULL;
    (void)type;
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = ambi_dtype_or("dtype", ambi_py_to_dtype(description), AMBI_FLOAT32);
    return ambi_py_finish(scope, ambi_py_wrap_dtype(dtype));
}

/* `float32(x)` converts, as NumPy's classes of scalars do. */
static PyObject *dtype_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    PyObject *value;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:dtype", (char *[]){"", NULL}, &value))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    return ambi_py_return(scope, ambi_py_as_tensor(value, unwrap(self), true));
}

static PyObject *dtype_name(PyObject *self) {
    return PyUnicode_FromString(ambi_dtype_name(unwrap(self)));
}

static PyObject *dtype_repr(PyObject *self) {
    return PyUnicode_FromFormat("ambi.%s", ambi_dtype_name(unwrap(self)));
}

static Py_hash_t dtype_hash(PyObject *self) {
    return unwrap(self) + 1;
}

static PyObject *dtype_compare(PyObject *self, PyObject *other, int comparison) {
    if (comparison != Py_EQ && comparison != Py_NE)
        Py_RETURN_NOTIMPLEMENTED;
    ambi_scope scope = ambi_scope_open();
    bool same = find_dtype(other) == unwrap(self);
    return ambi_py_finish(scope, PyBool_FromLong(same == (comparison == Py_EQ)));
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure)) {
    return dtype_name(self);
}

static PyObject *get_itemsize(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(ambi_dtype_size(unwrap(self)));
}

static PyObject *get_kind(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromOrdinal("biufc"[__builtin_ctz(ambi_dtypes[unwrap(self)].kind)]);
}

static PyObject *get_numpy_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    if (unwrap(self) == AMBI_BFLOAT16)
        return PyErr_Format(PyExc_AttributeError, "NumPy has no bfloat16");
    ambi_scope scope = ambi_scope_open();
    PyObject *name = dtype_name(self), *known = name ? numpy_dtype(name) : NULL;
    Py_XDECREF(name);
    return ambi_py_finish(scope, known);
}

static PyObject *dtype_reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return Py_BuildValue("O(N)", &dtype_type, dtype_name(self));
}

static PyTypeObject dtype_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ambi.dtype",
    .tp_doc =
        "dtype(description, /)\n--\n\nAn element type. It equals its name and NumPy's dtype.\n\n"
        "Calling one converts a value to it.",
    .tp_basicsize = sizeof(dtype_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = dtype_new,
    .tp_call = dtype_call,
    .tp_repr = dtype_repr,
    .tp_str = dtype_name,
    .tp_hash = dtype_hash,
    .tp_richcompare = dtype_compare,
    .tp_methods = (PyMethodDef[]){{"__reduce__", dtype_reduce, METH_NOARGS, NULL}, {0}},
    .tp_getset = (PyGetSetDef[]){{"name", get_name, NULL, "The name, such as 'float32'.", NULL},
                                 {"itemsize", get_itemsize, NULL, "The bytes in an element.", NULL},
                                 {"kind", get_kind, NULL,
                                  "NumPy's letter for its kind: b, i, u, f or c.", NULL},
                                 {"dtype", get_numpy_dtype, NULL,
                                  "NumPy's dtype, through which NumPy takes this.", NULL},
                                 {0}},
};

int ambi_py_add_dtypes(PyObject *module, PyObject *array_namespace) {
    if (PyModule_AddType(module, &dtype_type) < 0)
        return -1;
    for (int dtype = 0; dtype < AMBI_DTYPE_COUNT; dtype++) {
        PyObject *object = PyObject_Init((PyObject *)&dtypes[dtype], &dtype_type);
        dtypes[dtype].dtype = dtype;
        if (PyModule_AddObjectRef(array_namespace, ambi_dtype_name(dtype), object) < 0)
            return -1;
    }
    return 0;
}
