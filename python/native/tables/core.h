/* Helpers for the rows of core.def and elementwise.def. */
#pragma once

#include "base/memory.h"
#include "compiler/library.h"
#include "dispatch/view.h"
#include "native/native.h"
#include "ops/autograd/backward.h"
#include "ops/control/numbers.h"
#include "ops/state/state.h"

/* For a function that may give its argument back. */
static ambi_tensor *new_tensor(ambi_tensor *(*function)(ambi_tensor *), ambi_tensor *x) {
    ambi_tensor *result = function(x);
    return result == x ? ambi_copy(x) : result;
}

static ambi_tensor *asarray_row(const ambi_py_call *call) {
    bool copy = !IS_NONE(3) && FLAG(3);
    if (IS_NONE(3) || copy)
        return ambi_py_as_tensor(OBJECT(0), DTYPE(1), copy);
    ambi_tensor *x = TENSOR(0);
    bool shares = ambi_py_unwrap(OBJECT(0)) || (x->storage && x->storage->foreign);
    if (!shares || ambi_dtype_or("asarray", DTYPE(1), ambi_dtype_of(x)) != ambi_dtype_of(x))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "asarray: copy=False, but a copy is needed");
    return x;
}

static PyObject *item_row(ambi_tensor *x) {
    return ambi_is_tracing() ? ambi_py_wrap(ambi_number_of("item", x)) : ambi_py_item(x, "item");
}

static PyObject *complex_row(ambi_tensor *x) {
    Py_complex value;
    return ambi_read_one("complex", x, &value, AMBI_COMPLEX128) ? PyComplex_FromCComplex(value)
                                                                : NULL;
}

static int graph_flags(bool retain, bool create) {
    return (retain ? AMBI_RETAIN_GRAPH : 0) | (create ? AMBI_CREATE_GRAPH : 0);
}

static PyObject *gradients_row(const ambi_py_call *call) {
    ambi_py_tensors outputs = TENSORS(0), heads = TENSORS(1), inputs = TENSORS(2);
    ambi_tensor **gradients = AMBI_TEMPORARY(ambi_tensor *, inputs.count);
    if (heads.count != outputs.count)
        ambi_fail(AMBI_VALUE_ERROR, "grad: %d outputs need as many grad_outputs, not %d",
                  outputs.count, heads.count);
    if (!ambi_ok())
        return NULL;
    ambi_gradients(outputs.at, heads.at, outputs.count, inputs.at, inputs.count,
                   graph_flags(FLAG(3), FLAG(4)), gradients);
    return ambi_py_wrap_tuple(gradients, inputs.count);
}

static PyObject *reaches_beyond_row(ambi_tensor *y, ambi_py_tensors leaves) {
    return PyBool_FromLong(ambi_reaches_beyond(y, leaves.at, leaves.count));
}

/* A number that changes when Ambi writes to the memory of `x`. */
static PyObject *write_count_row(ambi_tensor *x) {
    x = ambi_prepare(x);
    return PyLong_FromLongLong(x->storage ? x->storage->version - x->storage->loans
                                          : ambi_base_of(x)->generation);
}

static ambi_tensor *undetermined_row(const ambi_py_call *call) {
    bool sequence = PyTuple_Check(OBJECT(0)) || PyList_Check(OBJECT(0));
    ambi_dims shape = sequence ? AMBI_NO_DIMS : DIMS(0);
    ambi_check_shape("undetermined", &shape);
    for (Py_ssize_t i = 0; sequence && i < PySequence_Fast_GET_SIZE(OBJECT(0)) && ambi_ok(); i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(OBJECT(0), i);
        ambi_dim size = item == Py_None ? 1 : ambi_py_to_dim(item, false);
        ambi_check_shape("undetermined", &AMBI_DIMS(size));
        ambi_dims_push("undetermined", &shape, item == Py_None ? AMBI_UNKNOWN_SIZE : size);
    }
    ambi_tensor *x = ambi_undetermined(shape, DTYPE(1), ambi_py_to_initializer(OBJECT(2)));
    if (FLAG(3))
        ambi_set_grad_req(x, AMBI_GRAD_ADD);
    return x;
}
