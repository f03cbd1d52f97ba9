/* A call of a static function: find the capture that fits, run its program, build its result. No
 * Python frame runs unless no capture fits, or the call holds objects of the user's own classes. */
#include "native/static/static.h"

#include <structmember.h>

#include "base/containers.h"
#include "compiler/calls/call.h"
#include "native/native.h"

/* The leading fields of a Capture. */
enum {
    CAPTURE_KEY,
    CAPTURE_READERS,
    CAPTURE_RIVALS,
    CAPTURE_GUARDS,
    CAPTURE_PROGRAM,
    CAPTURE_STEPS
};

typedef AMBI_LIST(PyObject *) object_list; /* it owns its items */

/* A call's arguments, taken apart. Two calls with the same key differ in their tensors alone. */
typedef struct {
    object_list key;
    object_list nodes; /* containers and tensors, in the order met */
    AMBI_LIST(ambi_tensor *) tensors;
    ambi_map positions; /* of the mutable nodes, by address */
} flat_call;

static PyObject *array_types; /* a tuple of the types that are converted to tensors */
static PyObject *contents_of; /* a function from a container to (keys, items), or to None */

/* Takes the reference to `object`, which is NULL if making it raised. */
static void push(object_list *list, PyObject *object) {
    if (!object)
        ambi_py_fail();
    else if (!AMBI_PUSH(*list, object))
        Py_DECREF(object);
}

static void free_list(object_list *list) {
    for (int i = 0; i < list->count; i++)
        Py_DECREF(list->at[i]);
    free(list->at);
}

static void free_call(flat_call *call) {
    free_list(&call->key);
    free_list(&call->nodes);
    free(call->tensors.at);
    ambi_map_free(&call->positions);
    *call = (flat_call){0};
}

/* Flattening */

static void flatten(flat_call *call, PyObject *value);

static void flatten_items(flat_call *call, PyObject *sequence) {
    push(&call->key, PyLong_FromSsize_t(Py_SIZE(sequence)));
    if (Py_EnterRecursiveCall(" in the arguments of a static function")) {
        ambi_py_fail();
        return;
    }
    for (Py_ssize_t i = 0; ambi_ok() && i < Py_SIZE(sequence); i++) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(sequence, i));
        flatten(call, item);
        Py_DECREF(item);
    }
    Py_LeaveRecursiveCall();
}

static void flatten_dict(flat_call *call, PyObject *dict) {
    PyObject *key, *values = PyDict_Values(dict);
    if (!values) {
        ambi_py_fail();
        return;
    }
    push(&call->key, PyLong_FromSsize_t(PyDict_GET_SIZE(dict)));
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, NULL);)
        push(&call->key, Py_NewRef(key));
    flatten_items(call, values);
    Py_DECREF(values);
}

/* Lists a node, and says whether it is new. One met before is keyed by its position. */
static bool add_node(flat_call *call, PyObject *node) {
    int position = PyTuple_Check(node) ? -1 : ambi_map_get(&call->positions, (uintptr_t)node);
    if (position >= 0) {
        push(&call->key, PyLong_FromLong(position));
        return false;
    }
    if (!PyTuple_Check(node))
        ambi_map_set(&call->positions, (uintptr_t)node, call->nodes.count);
    push(&call->key, Py_NewRef(Py_TYPE(node)));
    push(&call->nodes, Py_NewRef(node));
    return true;
}

static void add_value(flat_call *call, PyObject *value) {
    push(&call->key, Py_NewRef(Py_None));
    push(&call->key, Py_NewRef(value));
}

static void flatten_other(flat_call *call, PyObject *value) {
    PyObject *contents = PyObject_CallOneArg(contents_of, value);
    if (!contents) {
        ambi_py_fail();
    } else if (contents == Py_None) {
        add_value(call, value);
    } else if (add_node(call, value)) {
        push(&call->key, Py_NewRef(PyTuple_GET_ITEM(contents, 0)));
        flatten_items(call, PyTuple_GET_ITEM(contents, 1));
    }
    Py_XDECREF(contents);
}

static bool is_array(PyObject *value) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(array_types); i++)
        if ((PyObject *)Py_TYPE(value) == PyTuple_GET_ITEM(array_types, i))
            return true;
    return false;
}

static void flatten(flat_call *call, PyObject *value) {
    if (ambi_py_unwrap(value) || is_array(value)) {
        if (add_node(call, value))
            (void)AMBI_PUSH(call->tensors, ambi_py_to_tensor(value));
    } else if (PyTuple_CheckExact(value) || PyList_CheckExact(value)) {
        if (add_node(call, value))
            flatten_items(call, value);
    } else if (PyDict_CheckExact(value)) {
        if (add_node(call, value))
            flatten_dict(call, value);
    } else if (value == Py_None || PyLong_Check(value) || PyFloat_Check(value) ||
               PyUnicode_Check(value) || PyCallable_Check(value)) {
        add_value(call, value);
    } else {
        flatten_other(call, value);
    }
}

/* `readers`, a tuple or NULL, give the outside state that a capture takes as further arguments. */
static void flatten_call(flat_call *call, PyObject *arguments, PyObject *keywords,
                         PyObject *readers) {
    push(&call->key, PyBool_FromLong(ambi_is_recording()));
    flatten_items(call, arguments);
    if (keywords && PyDict_GET_SIZE(keywords))
        flatten_dict(call, keywords);
    for (Py_ssize_t i = 0; readers && ambi_ok() && i < PyTuple_GET_SIZE(readers); i++) {
        PyObject *value = PyObject_CallNoArgs(PyTuple_GET_ITEM(readers, i));
        if (value)
            flatten(call, value);
        else
            ambi_py_fail();
        Py_XDECREF(value);
    }
}

/* Building the result */

static PyObject *to_tuple(PyObject *const *objects, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(objects[i]));
    return tuple;
}

/* A step is (None, constant), or (function, positions) to call a function on earlier values. The
 * function `tuple` gathers them. */
static PyObject *run_step(PyObject *step, const object_list *values) {
    PyObject *function = PyTuple_GET_ITEM(step, 0), *operand = PyTuple_GET_ITEM(step, 1);
    if (function == Py_None)
        return Py_NewRef(operand);
    PyObject *operands = PyTuple_New(PyTuple_GET_SIZE(operand));
    for (Py_ssize_t i = 0; operands && values->at && i < PyTuple_GET_SIZE(operand); i++) {
        PyObject *value = values->at[PyLong_AsLong(PyTuple_GET_ITEM(operand, i))];
        PyTuple_SET_ITEM(operands, i, Py_NewRef(value));
    }
    if (operands && function != (PyObject *)&PyTuple_Type)
        Py_SETREF(operands, PyObject_Call(function, operands, NULL));
    return operands;
}

/* Appends the program's results, a tuple, then the value of each step. Gives the last value. */
static PyObject *run_steps(PyObject *steps, object_list *values, PyObject *results) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(results); i++)
        push(values, Py_NewRef(PyTuple_GET_ITEM(results, i)));
    for (Py_ssize_t i = 0; ambi_ok() && i < PyTuple_GET_SIZE(steps); i++)
        push(values, run_step(PyTuple_GET_ITEM(steps, i), values));
    return ambi_ok() && values->count ? Py_NewRef(values->at[values->count - 1]) : NULL;
}

/* Calling */

static bool fits(PyObject *capture, const flat_call *call) {
    PyObject *key = PyTuple_GET_ITEM(capture, CAPTURE_KEY);
    if (!ambi_ok() || PyTuple_GET_SIZE(key) != call->key.count)
        return false;
    for (int i = 0; i < call->key.count; i++)
        if (!ambi_py_same(call->key.at[i], PyTuple_GET_ITEM(key, i)))
            return false;
    for (int i = 0; i < call->tensors.count; i++)
        if (call->tensors.at[i]->value) /* put there by another thread's capture, until it ends */
            return false;
    PyObject *rivals = PyTuple_GET_ITEM(capture, CAPTURE_RIVALS);
    for (int i = 0; PySet_GET_SIZE(rivals) && i < call->nodes.count; i++)
        if (ambi_py_unwrap(call->nodes.at[i]) && PySet_Contains(rivals, call->nodes.at[i]))
            return false;
    ambi_program *program = ambi_py_unwrap_program(PyTuple_GET_ITEM(capture, CAPTURE_PROGRAM));
    if (!program || !ambi_program_accepts(program, call->tensors.at, call->tensors.count, NULL))
        return false;
    int holds = ambi_py_guards_hold(PyTuple_GET_ITEM(capture, CAPTURE_GUARDS));
    if (holds < 0)
        ambi_py_fail();
    return holds > 0;
}

static PyObject *run(PyObject *capture, flat_call *call) {
    ambi_program *program = ambi_py_unwrap_program(PyTuple_GET_ITEM(capture, CAPTURE_PROGRAM));
    PyObject *results = ambi_py_run_accepted(program, call->tensors.at);
    if (results)
        Py_SETREF(results,
                  run_steps(PyTuple_GET_ITEM(capture, CAPTURE_STEPS), &call->nodes, results));
    return results;
}

/* Runs the first capture that fits. Gives NULL if none does, or after a sticky error. */
static PyObject *run_first_fit(PyObject *captures, PyObject *arguments, PyObject *keywords) {
    flat_call call = {0};
    PyObject *result = NULL, *flattened_with = NULL;
    for (Py_ssize_t i = 0; !result && ambi_ok() && i < PyTuple_GET_SIZE(captures); i++) {
        PyObject *capture = PyTuple_GET_ITEM(captures, i);
        PyObject *readers = PyTuple_GET_ITEM(capture, CAPTURE_READERS);
        if (readers != flattened_with) {
            if (flattened_with)
                free_call(&call);
            flatten_call(&call, arguments, keywords, flattened_with = readers);
        }
        if (fits(capture, &call))
            result = run(capture, &call);
    }
    free_call(&call);
    return result;
}

typedef struct {
    PyObject_HEAD
    PyObject *function;
    PyObject *captures; /* a tuple, which is replaced and never changed */
} static_callable;

/* Passes `result` on. If it is NULL, the exception loses Ambi's frames and gains its source. */
static PyObject *for_user(PyObject *result) {
    static PyObject *tidy;
    if (result || !PyErr_ExceptionMatches(PyExc_Exception))
        return result;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyException_SetTraceback(error, traceback ? traceback : Py_None);
    if (ambi_py_import(&tidy, "ambi.static._outside.tracebacks", "for_user"))
        Py_XDECREF(PyObject_CallOneArg(tidy, error));
    ambi_take_error(NULL);
    Py_XSETREF(traceback, PyException_GetTraceback(error));
    PyErr_Restore(type, error, traceback);
    return NULL;
}

static PyObject *call_in_python(PyObject *self, const char *method, PyObject *arguments,
                                PyObject *keywords) {
    return PyObject_CallMethod(self, method, "OO", arguments, keywords ? keywords : Py_None);
}

static PyObject *callable_call(PyObject *object, PyObject *arguments, PyObject *keywords) {
    const static_callable *self = (static_callable *)object;
    if (!self->function || !self->captures || !PyTuple_Check(self->captures))
        return PyErr_Format(PyExc_TypeError, "the static function is not initialised");
    if (ambi_is_tracing())
        return call_in_python(object, "_call_traced", arguments, keywords);
    ambi_scope scope = ambi_scope_open();
    PyObject *captures = Py_NewRef(self->captures);
    PyObject *result = run_first_fit(captures, arguments, keywords);
    Py_DECREF(captures);
    if (result || !ambi_ok())
        return for_user(ambi_py_finish(scope, result));
    ambi_scope_close(scope);
    return for_user(call_in_python(object, "_call_cold", arguments, keywords));
}

static int callable_traverse(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(((static_callable *)object)->function);
    Py_VISIT(((static_callable *)object)->captures);
    return 0;
}

static int callable_clear(PyObject *object) {
    Py_CLEAR(((static_callable *)object)->function);
    Py_CLEAR(((static_callable *)object)->captures);
    return 0;
}

static void callable_dealloc(PyObject *object) {
    PyObject_GC_UnTrack(object);
    callable_clear(object);
    Py_TYPE(object)->tp_free(object);
}

static PyMemberDef callable_members[] = {
    {"_function", T_OBJECT_EX, offsetof(static_callable, function)},
    {"_captures", T_OBJECT_EX, offsetof(static_callable, captures)},
    {0},
};

static PyTypeObject callable_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ambi._native.StaticCallable",
    .tp_doc = "Runs the first of `_captures` that fits a call, or else `_call_cold`.",
    .tp_basicsize = sizeof(static_callable),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = PyType_GenericNew,
    .tp_call = callable_call,
    .tp_traverse = callable_traverse,
    .tp_clear = callable_clear,
    .tp_dealloc = callable_dealloc,
    .tp_members = callable_members,
};

/* The same work piece by piece, for the cold path */

static PyObject *py_flatten_call(PyObject *Py_UNUSED(module), PyObject *parameters) {
    PyObject *arguments, *keywords, *readers, *result = NULL;
    if (!PyArg_ParseTuple(parameters, "O!O!O!", &PyTuple_Type, &arguments, &PyDict_Type, &keywords,
                          &PyTuple_Type, &readers))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    flat_call call = {0};
    flatten_call(&call, arguments, keywords, readers);
    if (ambi_ok())
        result = Py_BuildValue("NN", to_tuple(call.key.at, call.key.count),
                               to_tuple(call.nodes.at, call.nodes.count));
    free_call(&call);
    return ambi_py_finish(scope, result);
}

static PyObject *py_run_capture(PyObject *Py_UNUSED(module), PyObject *parameters) {
    PyObject *capture, *nodes;
    if (!PyArg_ParseTuple(parameters, "O!O!", &PyTuple_Type, &capture, &PyTuple_Type, &nodes))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    flat_call call = {0};
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(nodes); i++) {
        PyObject *node = PyTuple_GET_ITEM(nodes, i);
        push(&call.nodes, Py_NewRef(node));
        if (ambi_py_unwrap(node) || is_array(node))
            (void)AMBI_PUSH(call.tensors, ambi_py_to_tensor(node));
    }
    PyObject *result = ambi_ok() ? run(capture, &call) : NULL;
    free_call(&call);
    return ambi_py_finish(scope, result);
}

static PyObject *py_run_steps(PyObject *Py_UNUSED(module), PyObject *parameters) {
    PyObject *steps, *results;
    if (!PyArg_ParseTuple(parameters, "O!O!", &PyTuple_Type, &steps, &PyTuple_Type, &results))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    object_list values = {0};
    PyObject *result = run_steps(steps, &values, results);
    free_list(&values);
    return ambi_py_finish(scope, result);
}

static PyObject *py_set_containers(PyObject *Py_UNUSED(module), PyObject *parameters) {
    PyObject *types, *function;
    if (!PyArg_ParseTuple(parameters, "O!O", &PyTuple_Type, &types, &function))
        return NULL;
    Py_XSETREF(array_types, Py_NewRef(types));
    Py_XSETREF(contents_of, Py_NewRef(function));
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"flatten_call", py_flatten_call, METH_VARARGS,
     "flatten_call(args, kwargs, readers): the call's key and its nodes."},
    {"run_capture", py_run_capture, METH_VARARGS,
     "run_capture(capture, nodes): run a capture that is known to fit."},
    {"run_steps", py_run_steps, METH_VARARGS,
     "run_steps(steps, results): build a function's result from its program's."},
    {"set_containers", py_set_containers, METH_VARARGS,
     "set_containers(array_types, contents_of): say how arguments are taken apart."},
    {0},
};

int ambi_py_add_static(PyObject *module) {
    bool failed = ambi_py_add_guards(module) || ambi_py_add_programs(module) ||
                  ambi_py_add_backends(module) || ambi_py_add_graphs(module) ||
                  PyModule_AddType(module, &callable_type);
    return failed ? -1 : PyModule_AddFunctions(module, functions);
}
