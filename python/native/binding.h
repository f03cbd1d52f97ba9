/* Conversions between Python's objects and the library's, mostly for the rows of binding tables
 * (see table.h). One that fails records the sticky error and returns a harmless value. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "ops/ops.h"

typedef struct {
    const char *function;
    PyObject *names;   /* of the parameters, as a tuple */
    PyObject **values; /* borrowed, with defaults filled in */
    PyObject *self;    /* of a method, or a function's module */
} ambi_py_call;

typedef struct {
    ambi_tensor **at;
    int count;
} ambi_py_tensors;

/* Converters of the current call's argument i. */
#define OBJECT(i) (call->values[i])
#define IS_NONE(i) (OBJECT(i) == Py_None)
#define TENSOR(i) ambi_py_tensor_argument(call, i) /* also an array, a list or a scalar */
#define OPTIONAL_TENSOR(i) (IS_NONE(i) ? NULL : TENSOR(i))
#define TARGET(i) ambi_py_to_target(call, i, OBJECT(i)) /* a Tensor or an array, never a copy */
#define TENSORS(i) ambi_py_tensors_argument(call, i)    /* a sequence; belongs to the scope */
#define INTEGER(i) ambi_py_integer_argument(call, i)    /* never a symbol */
#define SIZE(i) ambi_py_size_argument(call, i)          /* an ambi_dim */
#define REAL(i) ambi_py_real_argument(call, i)
#define FLOAT(i) ambi_py_float_argument(call, i) /* a REAL as a weak tensor, which may be lazy */
#define FLAG(i) ambi_py_flag_argument(call, i)
#define DTYPE(i) ambi_py_dtype_argument(call, i) /* None gives AMBI_DEFAULT_DTYPE */
#define DIMS(i) ambi_py_dims_argument(call, i)   /* one size, or a sequence of them */
#define AXES(i) (IS_NONE(i) ? AMBI_ALL_AXES : DIMS(i))
/* The position of a string among the given ones. */
#define CHOICE(i, ...) ambi_py_choice_argument(call, i, (const char *const[]){__VA_ARGS__, NULL})
/* Checks the device in argument i, and gives `tensor`. */
#define ON_DEVICE(i, tensor) (ambi_py_device_argument(call, i), (tensor))

ambi_tensor *ambi_py_tensor_argument(const ambi_py_call *call, int index);
ambi_tensor *ambi_py_to_target(const ambi_py_call *call, int index, PyObject *object);
ambi_py_tensors ambi_py_tensors_argument(const ambi_py_call *call, int index);
int64_t ambi_py_integer_argument(const ambi_py_call *call, int index);
ambi_dim ambi_py_size_argument(const ambi_py_call *call, int index);
double ambi_py_real_argument(const ambi_py_call *call, int index);
ambi_tensor *ambi_py_float_argument(const ambi_py_call *call, int index);
bool ambi_py_flag_argument(const ambi_py_call *call, int index);
ambi_dtype ambi_py_dtype_argument(const ambi_py_call *call, int index);
ambi_dims ambi_py_dims_argument(const ambi_py_call *call, int index);
int ambi_py_choice_argument(const ambi_py_call *call, int index, const char *const *choices);
ambi_device ambi_py_device_argument(const ambi_py_call *call, int index);

/* Results other than one tensor. Each gives a new reference, or NULL after an error. */
#define NOTHING(statement) ((statement), Py_NewRef(Py_None))
PyObject *ambi_py_wrap(ambi_tensor *tensor); /* None for NULL; a Number if lazy and weak */
PyObject *ambi_py_wrap_dim(ambi_dim dim);    /* an int, or a symbolic size */
PyObject *ambi_py_wrap_tuple(ambi_tensor *const *tensors, int count);
PyObject *ambi_py_wrap_list(ambi_tensor *const *tensors, int count);

/* Outside tables: conversions that record the sticky error, and the way back to Python's. */

/* A tuple counts as a list. */
static inline bool ambi_py_is_list(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

/* The tensor inside a Tensor, or NULL for any other object. */
ambi_tensor *ambi_py_unwrap(PyObject *object);

/* A Tensor's tensor, a weak scalar for a Python number, or a tensor of an array or nested lists. */
ambi_tensor *ambi_py_to_tensor(PyObject *object);

/* An int, anything with __index__, or a lazy integer, which gives a symbol. An int beyond +-2^62 is
 * an error, unless `clamp` is set. */
ambi_dim ambi_py_to_dim(PyObject *object, bool clamp);

/* Turns the Python exception just set into the sticky error; it is raised as it is. */
void ambi_py_fail(void);

/* Closes `scope`. Returns `result`, or releases it and raises the pending error. */
PyObject *ambi_py_finish(ambi_scope scope, PyObject *result);
