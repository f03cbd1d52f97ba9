/* The library's sticky error and its warnings, as Python's exceptions and warnings. */
#include "native/native.h"

#include "io/file.h"
#include "native/interpreter.h"

static PyObject *conversion_error;

PyObject *ambi_py_import(PyObject **cache, const char *module, const char *name) {
    if (!ambi_ok())
        return NULL;
    if (!*cache) {
        PyObject *imported = PyImport_ImportModule(module);
        *cache = ambi_py_check(imported ? PyObject_GetAttrString(imported, name) : NULL);
        Py_XDECREF(imported);
    }
    return *cache;
}

static PyObject *exception_for(ambi_status status) {
    static PyObject *axis_error;
    switch (status) {
    case AMBI_VALUE_ERROR:
        return PyExc_ValueError;
    case AMBI_TYPE_ERROR:
        return PyExc_TypeError;
    case AMBI_INDEX_ERROR:
        return PyExc_IndexError;
    case AMBI_AXIS_ERROR:
        if (ambi_py_import(&axis_error, "numpy.exceptions", "AxisError"))
            return axis_error;
        ambi_take_error(NULL);
        return PyExc_IndexError;
    case AMBI_OVERFLOW_ERROR:
        return PyExc_OverflowError;
    case AMBI_ZERO_DIVISION_ERROR:
        return PyExc_ZeroDivisionError;
    case AMBI_MEMORY_ERROR:
        return PyExc_MemoryError;
    case AMBI_CONVERSION_ERROR:
        return conversion_error;
    default:
        return PyExc_RuntimeError;
    }
}

/* A Python exception waits here while C unwinds, so that no Python code runs with one set. */
static _Thread_local struct { PyObject *type, *value, *traceback; } waiting;

void ambi_py_fail(void) {
    if (!ambi_ok() || !PyErr_Occurred()) {
        PyErr_Clear();
        ambi_fail(AMBI_RUNTIME_ERROR, "a call into Python failed");
        return;
    }
    Py_CLEAR(waiting.type);
    Py_CLEAR(waiting.value);
    Py_CLEAR(waiting.traceback);
    PyErr_Fetch(&waiting.type, &waiting.value, &waiting.traceback);
    ambi_fail(AMBI_CALLBACK_ERROR, "a call into Python raised an exception");
}

void ambi_py_forgive(void) {
    if (PyErr_Occurred() &&
        (PyErr_ExceptionMatches(PyExc_MemoryError) || !PyErr_ExceptionMatches(PyExc_Exception)))
        ambi_py_fail();
    PyErr_Clear();
}

PyObject *ambi_py_check(PyObject *object) {
    if (!object)
        ambi_py_fail();
    return object;
}

/* An instance of the kind of OSError that suits the error's number. */
static PyObject *os_error(const char *message) {
    size_t length = (size_t)ambi_os_error_path_length();
    if (strlen(message) < length + 2)
        return PyObject_CallFunction(PyExc_OSError, "is", ambi_os_error(), message);
    const char *cause = message + length + 2;
    return PyObject_CallFunction(PyExc_OSError, "iNN", ambi_os_error(),
                                 PyUnicode_DecodeUTF8(cause, (Py_ssize_t)strlen(cause), "replace"),
                                 PyUnicode_DecodeFSDefaultAndSize(message, (Py_ssize_t)length));
}

/* The error is taken first, as closing the scope may run Python code that calls Ambi. */
static void raise_after_closing(ambi_scope scope, PyObject *discarded) {
    const char *message;
    ambi_status status = ambi_take_error(&message);
    PyObject *type = waiting.type, *value = waiting.value, *traceback = waiting.traceback;
    waiting.type = waiting.value = waiting.traceback = NULL;
    PyErr_Clear();
    if (status != AMBI_CALLBACK_ERROR || !type) {
        bool is_os = status == AMBI_OS_ERROR;
        Py_XSETREF(value,
                   is_os ? os_error(message)
                         : PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace"));
        Py_XSETREF(type,
                   Py_NewRef(is_os && value ? (PyObject *)Py_TYPE(value) : exception_for(status)));
        Py_CLEAR(traceback);
    }
    Py_XDECREF(discarded);
    ambi_scope_close(scope);
    if (traceback || (value && !PyUnicode_Check(value))) {
        PyErr_Restore(type, value, traceback);
        return;
    }
    PyErr_SetObject(type, value); /* which chains it to an exception being handled */
    Py_DECREF(type);
    Py_XDECREF(value);
}

PyObject *ambi_py_finish(ambi_scope scope, PyObject *result) {
    if (!result && ambi_ok())
        ambi_py_fail();
    if (!ambi_ok()) {
        raise_after_closing(scope, result);
        return NULL;
    }
    ambi_scope_close(scope);
    return result;
}

PyObject *ambi_py_return(ambi_scope scope, ambi_tensor *tensor) {
    return ambi_py_finish(scope, ambi_py_wrap(tensor));
}

int ambi_py_finish_status(ambi_scope scope) {
    PyObject *none = ambi_py_finish(scope, Py_NewRef(Py_None));
    Py_XDECREF(none);
    return none ? 0 : -1;
}

void ambi_py_release(void *object) {
    if (!Py_IsInitialized())
        return;
    ambi_py_visit visit = ambi_py_enter();
    Py_DECREF((PyObject *)object);
    ambi_py_leave(visit);
}

static void warn(const char *message) {
    ambi_py_visit visit = ambi_py_enter();
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", message) < 0)
        ambi_py_fail();
    ambi_py_leave(visit);
}

/* A refusal fails its capture even if it is caught, so the capture is told of each. */
static int init_refusal(PyObject *self, PyObject *args, PyObject *kwargs) {
    if (((PyTypeObject *)PyExc_RuntimeError)->tp_init(self, args, kwargs) < 0)
        return -1;
    PyObject *watcher = PyImport_ImportModule("ambi.static._outside.watcher");
    PyObject *result = watcher ? PyObject_CallMethod(watcher, "note_refusal", "O", self) : NULL;
    int status = result ? 0 : -1;
    Py_XDECREF(watcher);
    Py_XDECREF(result);
    return status;
}

int ambi_py_add_errors(PyObject *module) {
    ambi_set_warning_handler(warn);
    PyType_Slot slots[] = {
        {Py_tp_doc, "Code cannot become a static program that does the same."},
        {Py_tp_init, init_refusal},
        {0, NULL},
    };
    PyType_Spec spec = {.name = "ambi.ConversionError",
                        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                        .slots = slots};
    conversion_error = PyType_FromSpecWithBases(&spec, PyExc_RuntimeError);
    return conversion_error ? PyModule_AddObjectRef(module, "ConversionError", conversion_error)
                            : -1;
}
