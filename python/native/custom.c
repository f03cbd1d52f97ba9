/* Gradient rules written in Python. */
#include "base/memory.h"
#include "native/native.h"
#include "native/static/effects.h"
#include "native/static/static.h"

typedef struct {
    PyObject *cell; /* holds the function; a program's handle may share it */
    int inputs, outputs;
} python_rule;

static PyObject *flags_of(const bool *flags, int count) {
    PyObject *tuple = ambi_py_check(PyTuple_New(count));
    for (int i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, PyBool_FromLong(flags[i]));
    return tuple;
}

/* The function gives a tuple with a tensor or None for each input. */
static void run_rule(void *context, ambi_tensor *const *inputs, ambi_tensor *const *outputs,
                     ambi_tensor *const *heads, const bool *needed, ambi_tensor **gradients) {
    const python_rule *rule = context;
    PyObject *arguments[] = {
        ambi_py_wrap_tuple(inputs, rule->inputs), ambi_py_wrap_tuple(outputs, rule->outputs),
        ambi_py_wrap_tuple(heads, rule->outputs), flags_of(needed, rule->inputs)};
    PyObject *function = PyCell_GET(rule->cell);
    PyObject *results =
        ambi_ok() ? ambi_py_check(PyObject_Vectorcall(function, arguments, 4, NULL)) : NULL;
    for (int i = 0; results && i < rule->inputs && ambi_ok(); i++) {
        PyObject *item = ambi_py_check(PyTuple_GetItem(results, i));
        if (item && item != Py_None)
            gradients[i] = ambi_scope_hold(ambi_py_to_tensor(item));
    }
    Py_XDECREF(results);
    for (int i = 0; i < AMBI_COUNT(arguments); i++)
        Py_XDECREF(arguments[i]);
}

static void release_rule(void *context) {
    ambi_py_release_cell(((python_rule *)context)->cell);
    free(context);
}

PyObject *ambi_py_custom_gradient(PyObject *backward, ambi_py_tensors inputs,
                                  ambi_py_tensors outputs) {
    PyObject *cell = ambi_ok() ? ambi_py_check(PyCell_New(backward)) : NULL;
    python_rule *rule = cell ? ambi_allocate(sizeof *rule) : NULL;
    if (!rule) {
        Py_XDECREF(cell);
        return NULL;
    }
    *rule = (python_rule){cell, inputs.count, outputs.count};
    ambi_py_note_rule(cell);
    ambi_custom_gradient(&(ambi_gradient_rule){run_rule, release_rule, rule}, inputs.at,
                         inputs.count, outputs.at, outputs.count);
    return ambi_py_wrap_tuple(outputs.at, outputs.count);
}
