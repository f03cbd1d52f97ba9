#include "native/recording.h"

#include <ambi/autograd.h>

static PyTypeObject mode_type;

/* This thread's list of the modes to go back to, borrowed, or NULL if it has none yet. The list is
 * not an instance's, so that one object can be entered again, on any thread. */
static PyObject *outer_modes(void) {
    PyObject *locals = PyThreadState_GetDict();
    return locals ? PyDict_GetItem(locals, (PyObject *)&mode_type) : NULL;
}

static PyObject *new_outer_modes(void) {
    PyObject *locals = PyThreadState_GetDict(), *modes = locals ? PyList_New(0) : PyErr_NoMemory();
    int status = modes ? PyDict_SetItem(locals, (PyObject *)&mode_type, modes) : -1;
    Py_XDECREF(modes);
    return status < 0 ? NULL : modes;
}

Py_ssize_t ambi_py_recording_depth(void) {
    PyObject *modes = outer_modes();
    return modes ? PyList_GET_SIZE(modes) : 0;
}

void ambi_py_leave_recording(Py_ssize_t depth) {
    PyObject *modes = outer_modes();
    while (modes && PyList_GET_SIZE(modes) > depth) {
        Py_ssize_t last = PyList_GET_SIZE(modes) - 1;
        PyObject *mode = PyList_GET_ITEM(modes, last);
        ambi_set_recording(mode == Py_True);
        Py_SET_SIZE(modes, last); /* which, unlike deleting the item, cannot fail */
        Py_DECREF(mode);
    }
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *modes = outer_modes();
    modes = modes ? modes : new_outer_modes();
    PyObject *on = modes ? PyObject_GetAttrString(self, "_on") : NULL;
    bool entered = on && PyList_Append(modes, ambi_is_recording() ? Py_True : Py_False) == 0;
    if (entered)
        ambi_set_recording(on == Py_True);
    Py_XDECREF(on);
    return entered ? Py_NewRef(Py_None) : NULL;
}

static PyObject *leave(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(exception)) {
    Py_ssize_t depth = ambi_py_recording_depth();
    if (depth == 0)
        return PyErr_Format(PyExc_RuntimeError,
                            "this thread leaves a no_grad or a record that it has not entered");
    ambi_py_leave_recording(depth - 1);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"__enter__", enter, METH_NOARGS, "__enter__($self, /)\n--\n\n"},
    {"__exit__", leave, METH_VARARGS, "__exit__($self, /, *exception)\n--\n\n"},
    {0},
};

static PyTypeObject mode_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ambi._native.RecordingMode",
    .tp_doc = "A context in which this thread records if `_on` is True, and otherwise does not.",
    .tp_basicsize = sizeof(PyObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_methods = methods,
};

int ambi_py_add_recording(PyObject *module) {
    mode_type.tp_new = PyBaseObject_Type.tp_new; /* which refuses arguments */
    return PyModule_AddType(module, &mode_type);
}
