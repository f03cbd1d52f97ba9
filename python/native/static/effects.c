/* Effects that Python carries out when a program runs. */
#include "ops/primitives/effects.h"

#include "native/interpreter.h"
#include "native/native.h"
#include "native/static/effects.h"
#include "native/static/static.h"

static void run_function(void *cell, ambi_tensor *const *tensors, int count) {
    ambi_py_visit visit = ambi_py_enter();
    PyObject *values = ambi_py_wrap_tuple(tensors, count);
    PyObject *function = PyCell_GET((PyObject *)cell);
    if (values && function)
        Py_XDECREF(ambi_py_check(PyObject_CallOneArg(function, values)));
    Py_XDECREF(values);
    ambi_py_leave(visit);
}

static ambi_status status_for(PyObject *kind) {
    const struct {
        PyObject *kind;
        ambi_status status;
    } known[] = {{PyExc_IndexError, AMBI_INDEX_ERROR},
                 {PyExc_ValueError, AMBI_VALUE_ERROR},
                 {PyExc_TypeError, AMBI_TYPE_ERROR},
                 {PyExc_OverflowError, AMBI_OVERFLOW_ERROR},
                 {PyExc_ZeroDivisionError, AMBI_ZERO_DIVISION_ERROR}};
    for (int i = 0; i < AMBI_COUNT(known); i++)
        if (PyErr_GivenExceptionMatches(kind, known[i].kind))
            return known[i].status;
    return kind == Py_None ? AMBI_OK : AMBI_RUNTIME_ERROR;
}

void ambi_py_effect(PyObject *kind, PyObject *text, PyObject *function, ambi_py_tensors tensors) {
    const char *chars = ambi_ok() ? PyUnicode_AsUTF8(text) : NULL;
    PyObject *cell = chars ? PyCell_New(function) : NULL;
    if (!ambi_py_check(cell))
        return;
    ambi_py_note_rule(cell);
    ambi_apply_effect(status_for(kind), chars,
                      &(ambi_effect_handler){run_function, ambi_py_release_cell, cell}, tensors.at,
                      tensors.count);
}

void ambi_py_release_cell(void *cell) {
    if (!Py_IsInitialized())
        return;
    ambi_py_visit visit = ambi_py_enter();
    PyCell_Set(cell, NULL);
    Py_DECREF((PyObject *)cell);
    ambi_py_leave(visit);
}
