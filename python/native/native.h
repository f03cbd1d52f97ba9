/* What the files of the extension share beyond binding.h. */
#pragma once

#include "native/binding.h"

typedef struct {
    PyObject_HEAD
    ambi_tensor *tensor; /* owned; its `wrapper` points back here */
    PyObject *weak_references;
} ambi_py_tensor;

extern PyTypeObject ambi_py_tensor_type;
extern PyNumberMethods ambi_py_tensor_as_number;
extern PyBufferProcs ambi_py_tensor_as_buffer;
extern PyGetSetDef ambi_py_tensor_properties[];

/* Each adds its part to the module, and returns 0, or -1 with an exception set. */
int ambi_py_add_errors(PyObject *module);
int ambi_py_add_dtypes(PyObject *module, PyObject *array_namespace);
int ambi_py_add_size(PyObject *module);
int ambi_py_add_tensor(PyObject *module);
int ambi_py_add_functions(PyObject *module);

/* Closes `scope`, and returns `tensor` as a Python object, or raises the pending error. */
PyObject *ambi_py_return(ambi_scope scope, ambi_tensor *tensor);

/* The same for a setter: 0, or -1. */
int ambi_py_finish_status(ambi_scope scope);

/* Passes `object` on, and records the sticky error if it is NULL. */
PyObject *ambi_py_check(PyObject *object);

/* Clears an exception that answers a question with no. A MemoryError or an interrupt answers none,
 * and becomes the sticky error. */
void ambi_py_forgive(void);

/* An attribute of a module, imported on first use into `*cache`. Borrowed; NULL after an error. */
PyObject *ambi_py_import(PyObject **cache, const char *module, const char *name);

PyObject *ambi_py_wrap_dtype(ambi_dtype dtype);
ambi_dtype ambi_py_to_dtype(PyObject *object);
ambi_dims ambi_py_to_dims(PyObject *object);
ambi_dims ambi_py_to_spread_dims(PyObject *arguments); /* given as one sequence, or one by one */

/* Like ambi_py_to_tensor, but NULL with no error for an object that is nothing like an array. */
ambi_tensor *ambi_py_to_operand(PyObject *object);

/* The same for an operand beside others. If one is an inexact Tensor, an int may have any size. */
ambi_tensor *ambi_py_to_operand_among(PyObject *object, PyObject *const *others, Py_ssize_t count);

/* The same for only what a trace cannot read: a tensor, or a lazy number or array. */
ambi_tensor *ambi_py_lazy_operand(PyObject *object);

/* NumPy's asarray; with `copy`, its array. */
ambi_tensor *ambi_py_as_tensor(PyObject *object, ambi_dtype dtype, bool copy);

/* The same with no copy. NULL, with no error, if it would take one. */
ambi_tensor *ambi_py_shared_tensor(PyObject *object);

/* A tensor on the memory of an object with the buffer protocol. If that cannot be used as it is,
 * the first gives NULL with no error, and the second a copy. */
ambi_tensor *ambi_py_share_buffer(PyObject *object);
ambi_tensor *ambi_py_import_buffer(PyObject *object);

/* For a function of the public interface, which gives a tensor even if it is handed a number. */
PyObject *ambi_py_wrap_as_tensor(ambi_tensor *tensor);

/* Calls a function of a module, imported as above, as a method of `self`. */
PyObject *ambi_py_call_method(PyObject **cache, const char *module, const char *name,
                              PyObject *self, PyObject *arguments, PyObject *keywords);

#define AMBI_PY_PROTOCOL(name, function)                                                           \
    { name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, NULL }

PyObject *ambi_py_compare(PyObject *a, PyObject *b, int comparison);
PyObject *ambi_py_item(ambi_tensor *x, const char *name);
PyObject *ambi_py_to_list(ambi_tensor *x);

/* Releases a Python object from any thread. */
void ambi_py_release(void *object);

/* Objects of the library other than tensors travel in capsules. */
PyObject *ambi_py_wrap_initializer(ambi_initializer *initializer);
ambi_initializer *
ambi_py_to_initializer(PyObject *object); /* of an ambi.init.Initializer, or None */

/* The outputs, with `backward(inputs, outputs, heads, needed)` as their gradient rule. */
PyObject *ambi_py_custom_gradient(PyObject *backward, ambi_py_tensors inputs,
                                  ambi_py_tensors outputs);

/* The spellings of ambi_grad_req, ending with NULL. */
extern const char *const ambi_py_grad_requests[];
