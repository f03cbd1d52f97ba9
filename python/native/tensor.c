/* The Tensor type. Its operators, properties and most methods are in files and tables of their
 * own; the protocols that are Python by nature are in the package's private modules. */
#include "native/data.h"
#include "native/indexing.h"
#include "native/native.h"
#include "native/static/number.h"
#include "native/static/static.h"
#include "ops/state/state.h"

ambi_tensor *ambi_py_unwrap(PyObject *object) {
    return PyObject_TypeCheck(object, &ambi_py_tensor_type) ? ((ambi_py_tensor *)object)->tensor
                                                            : NULL;
}

static PyObject *attach(PyObject *object, ambi_tensor *tensor) {
    if (ambi_py_check(object)) {
        ((ambi_py_tensor *)object)->tensor = ambi_retain(tensor);
        ((ambi_py_tensor *)object)->weak_references = NULL;
        tensor->wrapper = object;
        tensor->per_rank = true; /* the user may have made it from anything */
        if (tensor->value)
            ambi_py_note_tensor(tensor, object);
    }
    return object;
}

PyObject *ambi_py_wrap(ambi_tensor *tensor) {
    if (tensor && tensor->literal)
        tensor = ambi_full(AMBI_NO_DIMS, tensor, AMBI_DEFAULT_DTYPE);
    if (!ambi_ok())
        return NULL;
    if (!tensor)
        Py_RETURN_NONE;
    /* A subclass's finalizers run with a count of zero, before the link is cut. */
    if (tensor->wrapper && Py_REFCNT(tensor->wrapper) > 0)
        return Py_NewRef(tensor->wrapper);
    if (tensor->weak && tensor->value)
        return ambi_py_wrap_number(tensor);
    return attach((PyObject *)PyObject_New(ambi_py_tensor, &ambi_py_tensor_type), tensor);
}

PyObject *ambi_py_wrap_as_tensor(ambi_tensor *tensor) {
    return ambi_py_wrap(tensor && tensor->weak ? ambi_full(AMBI_NO_DIMS, tensor, AMBI_DEFAULT_DTYPE)
                                               : tensor);
}

PyObject *ambi_py_wrap_tuple(ambi_tensor *const *tensors, int count) {
    PyObject *tuple = ambi_ok() ? ambi_py_check(PyTuple_New(count)) : NULL;
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = ambi_py_wrap(tensors[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *ambi_py_wrap_list(ambi_tensor *const *tensors, int count) {
    PyObject *tuple = ambi_py_wrap_tuple(tensors, count);
    PyObject *list = tuple ? ambi_py_check(PySequence_List(tuple)) : NULL;
    Py_XDECREF(tuple);
    return list;
}

static PyObject *tensor_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *data;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:Tensor", (char *[]){"data", NULL},
                                     &data))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *leaf = ambi_new_leaf(ambi_py_to_tensor(data));
    return ambi_py_finish(scope, ambi_ok() ? attach(type->tp_alloc(type, 0), leaf) : NULL);
}

static void tensor_dealloc(PyObject *object) {
    ambi_py_tensor *self = (ambi_py_tensor *)object;
    if (self->tensor->wrapper == object)
        self->tensor->wrapper = NULL;
    if (self->weak_references)
        PyObject_ClearWeakRefs(object);
    ambi_release(self->tensor);
    Py_TYPE(object)->tp_free(object);
}

static Py_hash_t tensor_hash(PyObject *self) {
    return (Py_hash_t)((uintptr_t)self >> 4);
}

/* As a sequence of rows */

static Py_ssize_t tensor_length(PyObject *self) {
    const ambi_tensor *x = ambi_py_unwrap(self);
    ambi_scope scope = ambi_scope_open();
    ambi_dim length = ambi_ndim(x) ? ambi_axis_size(x, 0) : 0;
    if (ambi_ndim(x) == 0)
        ambi_fail(AMBI_TYPE_ERROR, "a 0-d tensor has no length, and no rows to iterate over");
    else if (length == AMBI_UNKNOWN_SIZE)
        ambi_fail(AMBI_RUNTIME_ERROR, "the tensor's length is not known yet");
    if (ambi_dim_is_symbol(length))
        ambi_py_require_own_sizes(x);
    length = ambi_dim_specialize(length, "len() or iteration");
    return ambi_py_finish_status(scope) < 0 ? -1 : length;
}

static PyObject *tensor_row(PyObject *self, Py_ssize_t index) {
    ambi_scope scope = ambi_scope_open();
    return ambi_py_return(scope, ambi_slice_at(ambi_py_unwrap(self), 0, index));
}

/* Python's iterator ends at an IndexError, which a symbolic length would leave to the run. */
static PyObject *tensor_iterate(PyObject *self) {
    ambi_tensor *x = ambi_py_unwrap(self);
    Py_ssize_t length = tensor_length(self);
    if (length < 0)
        return NULL;
    if (!ambi_dim_is_symbol(ambi_axis_size(x, 0)))
        return PySeqIter_New(self);
    return PyObject_CallFunction((PyObject *)&PyMap_Type, "NN",
                                 PyObject_GetAttrString(self, "__getitem__"),
                                 PyObject_CallFunction((PyObject *)&PyRange_Type, "n", length));
}

static int tensor_contains(PyObject *self, PyObject *value) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *sought = ambi_py_to_operand(value);
    if (sought)
        sought =
            ambi_py_compared(value, ambi_py_beside(value, sought, &self, 1), ambi_py_unwrap(self));
    u8 found = 0;
    if (sought)
        ambi_read_one("in",
                      ambi_any(ambi_equal(ambi_py_unwrap(self), sought), AMBI_ALL_AXES, false),
                      &found, AMBI_BOOL);
    return ambi_py_finish_status(scope) < 0 ? -1 : found != 0;
}

/* Methods written in Python */

PyObject *ambi_py_call_method(PyObject **cache, const char *module, const char *name,
                              PyObject *self, PyObject *arguments, PyObject *keywords) {
    ambi_scope scope = ambi_scope_open();
    if (!ambi_py_import(cache, module, name))
        return ambi_py_finish(scope, NULL);
    PyObject *bound = PyMethod_New(*cache, self);
    PyObject *result = !bound      ? NULL
                       : arguments ? PyObject_Call(bound, arguments, keywords)
                                   : PyObject_CallNoArgs(bound);
    Py_XDECREF(bound);
    return result;
}

#define IN_PYTHON(module, name)                                                                    \
    static PyObject *python_##name(PyObject *self, PyObject *arguments, PyObject *keywords) {      \
        static PyObject *function;                                                                 \
        return ambi_py_call_method(&function, module, #name, self, arguments, keywords);           \
    }
IN_PYTHON("ambi._interchange", to_numpy)
IN_PYTHON("ambi._numpy_dispatch", array_ufunc)
IN_PYTHON("ambi._numpy_dispatch", array_function)
IN_PYTHON("ambi._interchange", reduce)
IN_PYTHON("ambi._interchange", deep_copy)
IN_PYTHON("ambi.static._values.arrays", lazy_array)
IN_PYTHON("ambi._printing", describe)
IN_PYTHON("ambi._printing", show)
IN_PYTHON("ambi._printing", format_tensor)

static PyObject *tensor_repr(PyObject *self) {
    return python_describe(self, NULL, NULL);
}

static PyObject *tensor_str(PyObject *self) {
    return python_show(self, NULL, NULL);
}

static PyObject *tensor_numpy(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return (ambi_is_tracing() ? python_lazy_array : python_to_numpy)(self, NULL, NULL);
}

/* The error for a missing name says what Ambi calls it. */
static PyObject *tensor_attribute(PyObject *self, PyObject *name) {
    PyObject *value = PyObject_GenericGetAttr(self, name);
    if (value || !PyErr_ExceptionMatches(PyExc_AttributeError) ||
        _PyType_Lookup(Py_TYPE(self), name) || PyUnicode_FindChar(name, '_', 0, 1, 1) == 0)
        return value;
    PyErr_Clear();
    PyObject *spellings = PyImport_ImportModule("ambi._spellings");
    PyObject *error =
        spellings ? PyObject_CallMethod(spellings, "missing", "sO", "Tensor", name) : NULL;
    if (error)
        PyErr_SetObject(PyExc_AttributeError, error);
    Py_XDECREF(spellings);
    Py_XDECREF(error);
    return NULL;
}

static PyMethodDef methods[] = {
    {"numpy", tensor_numpy, METH_NOARGS,
     "numpy($self, /)\n--\n\nA NumPy array on the same memory. Gradients do not see its writes.\n\n"
     "Of a global tensor it is a copy of the whole value, which every rank must ask for."},
    AMBI_PY_PROTOCOL("__array__", python_to_numpy),
    AMBI_PY_PROTOCOL("__array_ufunc__", python_array_ufunc),
    AMBI_PY_PROTOCOL("__array_function__", python_array_function),
    AMBI_PY_PROTOCOL("__reduce__", python_reduce),
    AMBI_PY_PROTOCOL("__deepcopy__", python_deep_copy),
    AMBI_PY_PROTOCOL("__format__", python_format_tensor),
    {0},
};

PyTypeObject ambi_py_tensor_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ambi.Tensor",
    .tp_doc =
        "Tensor(data)\n--\n\nAn array that can have gradients and be captured in programs.\n\n"
        "Make one with `ambi.asarray` or a creation function. The constructor is for "
        "subclasses: it gives a new leaf on the memory of `data`.",
    .tp_basicsize = sizeof(ambi_py_tensor),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = tensor_new,
    .tp_dealloc = tensor_dealloc,
    .tp_weaklistoffset = offsetof(ambi_py_tensor, weak_references),
    .tp_repr = tensor_repr,
    .tp_str = tensor_str,
    .tp_hash = tensor_hash,
    .tp_getattro = tensor_attribute,
    .tp_richcompare = ambi_py_compare,
    .tp_iter = tensor_iterate,
    .tp_as_number = &ambi_py_tensor_as_number,
    .tp_as_buffer = &ambi_py_tensor_as_buffer,
    .tp_as_mapping = &(PyMappingMethods){tensor_length, ambi_py_getitem, ambi_py_setitem},
    .tp_as_sequence = &(PySequenceMethods){.sq_length = tensor_length,
                                           .sq_item = tensor_row,
                                           .sq_contains = tensor_contains},
    .tp_methods = methods,
    .tp_getset = ambi_py_tensor_properties,
};

int ambi_py_add_tensor(PyObject *module) {
    return PyModule_AddType(module, &ambi_py_tensor_type);
}
