/* Backends from Python: optimize_for, and a Python object as a target.
 * python/ambi/static/_backends.py has the object. */
#include <ambi/optimize.h>

#include "compiler/backends/registry.h"
#include "compiler/native/native.h"
#include "compiler/simplify/simplify.h"
#include "dispatch/trace.h"
#include "kernels/loop.h"
#include "native/interpreter.h"
#include "native/native.h"
#include "native/static/graphs.h"
#include "native/static/program.h"
#include "native/static/static.h"

/* A Python callable as an object of the library. It may be a runner. */

/* The copy of a weight that the callable was last given. */
typedef struct {
    bool is_weight;
    ambi_sighting seen;
    ambi_tensor *copy; /* owned */
} input;

typedef struct {
    ambi_runner runner;
    PyObject *callable;
    const char *backend;
    int count;
    input inputs[];
} callback;

static void destroy_callback(void *self) {
    const callback *c = self;
    for (int i = 0; i < c->count; i++)
        ambi_release(c->inputs[i].copy);
    ambi_py_release(c->callable);
}

/* Stores the tensors of a list that the adapter has made. */
static void take_tensors(const char *backend, PyObject *list, ambi_tensor **tensors, int count) {
    if (PyList_GET_SIZE(list) != count)
        ambi_fail(AMBI_RUNTIME_ERROR, "the backend '%s' gave %d outputs instead of %d", backend,
                  (int)PyList_GET_SIZE(list), count);
    for (int i = 0; i < count && ambi_ok(); i++)
        tensors[i] = ambi_scope_hold(ambi_py_to_tensor(PyList_GET_ITEM(list, i)));
}

static void copy_output(const char *backend, int index, ambi_tensor *x, const ambi_array *to) {
    const ambi_array *given = &ambi_prepare(x)->array;
    if (ambi_ok() && (given->dtype != to->dtype || !ambi_same_shape(given, to)))
        ambi_fail(
            AMBI_RUNTIME_ERROR,
            "the backend '%s' gave %s with shape %s as output %d, instead of %s with shape %s",
            backend, ambi_dtype_name(given->dtype), AMBI_SHAPE_TEXT(given), index,
            ambi_dtype_name(to->dtype), AMBI_SHAPE_TEXT(to));
    if (ambi_ok())
        ambi_array_copy(to, given);
}

/* The callable may keep what it gets. A weight is read-only, and is the same tensor until it
 * changes.
 */
static ambi_tensor *copy_input(input *in, const ambi_launch *call, int index) {
    ambi_sighting now = {call->stamps ? call->stamps[index] : 0, call->in[index].data};
    if (in->is_weight && ambi_is_unchanged(in->seen, now))
        return ambi_scope_hold(in->copy);
    ambi_tensor *copy = ambi_tensor_clone(&call->in[index], call->in[index].dtype);
    if (in->is_weight && ambi_ok()) {
        copy->read_only = true;
        in->seen = now;
        AMBI_REPLACE(in->copy, copy);
    }
    return copy;
}

static bool run_callback(ambi_runner *self, const ambi_launch *call) {
    callback *c = (callback *)self;
    ambi_py_visit visit = ambi_py_enter();
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **tensors = AMBI_TEMPORARY(ambi_tensor *, call->in_count + call->out_count);
    for (int i = 0; i < call->in_count && ambi_ok(); i++)
        tensors[i] = copy_input(&c->inputs[i], call, i);
    PyObject *inputs = ambi_ok() ? ambi_py_wrap_tuple(tensors, call->in_count) : NULL;
    PyObject *outputs = ambi_py_check(inputs ? PyObject_CallObject(c->callable, inputs) : NULL);
    if (outputs)
        take_tensors(c->backend, outputs, tensors, call->out_count);
    for (int i = 0; i < call->out_count && ambi_ok(); i++)
        copy_output(c->backend, i, tensors[i], &call->out[i]);
    Py_XDECREF(inputs);
    Py_XDECREF(outputs);
    ambi_scope_close(scope);
    ambi_resume(mode);
    ambi_py_leave(visit);
    return true;
}

/* Takes over `callable`, which is NULL after an error. The caller owns the result. */
static callback *new_callback(const char *backend, PyObject *callable, int inputs) {
    size_t bytes = sizeof(callback) + (size_t)inputs * sizeof(input), name = strlen(backend) + 1;
    callback *c = ambi_py_check(callable) ? ambi_object_new(bytes + name, destroy_callback) : NULL;
    if (!c) {
        Py_XDECREF(callable);
        return NULL;
    }
    c->runner.run = run_callback;
    c->callable = callable;
    c->backend = memcpy((char *)c + bytes, backend, name);
    c->count = inputs;
    return c;
}

/* The target */

typedef struct {
    ambi_target target;
    PyObject *adapter;
} python_target;

/* Takes over `argument`, which is NULL after an error. */
static PyObject *ask(const ambi_target *self, const char *method, PyObject *argument) {
    PyObject *adapter = ((const python_target *)self)->adapter;
    PyObject *answer = argument ? PyObject_CallMethod(adapter, method, "(O)", argument) : NULL;
    ambi_py_check(answer);
    Py_XDECREF(argument);
    return answer;
}

static bool rewrite(ambi_target *self, ambi_survey *block, int position,
                    ambi_tensor *const *tensors, ambi_tensor **out) {
    if (!block->view)
        block->view =
            new_callback(self->name, ask(self, "rewriter", ambi_py_describe_block(block)), 0);
    const ambi_node *node = block->program->block.nodes.at[position];
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, node->in_count);
    for (int i = 0; i < node->in_count && ambi_ok(); i++)
        in[i] = ambi_trace_tensor(tensors[node->in[i]->id]->value);
    PyObject *made = ambi_ok()
                         ? PyObject_CallFunction(((callback *)block->view)->callable, "iN",
                                                 position, ambi_py_wrap_tuple(in, node->in_count))
                         : NULL;
    bool replaces = ambi_py_check(made) && made != Py_None;
    if (replaces)
        take_tensors(self->name, made, out, node->out_count);
    Py_XDECREF(made);
    return replaces && ambi_ok();
}

static void select_nodes(ambi_target *self, ambi_survey *block, ambi_selection *selection) {
    PyObject *patterns = ask(self, "select", ambi_py_describe_block(block));
    for (Py_ssize_t p = 0; patterns && p < PyList_GET_SIZE(patterns) && ambi_ok(); p++) {
        PyObject *pattern = PyList_GET_ITEM(patterns, p);
        int count = (int)PyList_GET_SIZE(pattern), *positions = AMBI_TEMPORARY(int, count);
        for (int i = 0; positions && i < count; i++)
            positions[i] = (int)PyLong_AsLong(PyList_GET_ITEM(pattern, i));
        if (positions)
            ambi_take_nodes(selection, positions, count);
    }
    Py_XDECREF(patterns);
}

static PyObject *wrap_body(const ambi_survey *subgraph) {
    PyObject *graph = ambi_py_describe_block(subgraph);
    return graph
               ? Py_BuildValue("NN", ambi_py_wrap_program((ambi_program *)subgraph->program), graph)
               : NULL;
}

static bool review(ambi_target *self, ambi_survey *subgraph) {
    PyObject *answer = ask(self, "review", wrap_body(subgraph));
    Py_XDECREF(answer);
    return answer == Py_True;
}

static ambi_runner *compile(ambi_target *self, ambi_survey *subgraph) {
    const ambi_block *body = &subgraph->program->block;
    callback *c =
        new_callback(self->name, ask(self, "compile", wrap_body(subgraph)), body->inputs.count);
    for (int i = 0; c && i < c->count; i++)
        c->inputs[i].is_weight = ambi_facts_of(subgraph, body->inputs.at[i])->is_weight;
    return ambi_scope_adopt(c);
}

/* The module's functions */

/* A list of strings as an array that ends with NULL, and lasts as long as the scope and the list.
 */
static const char *const *to_strings(PyObject *list) {
    const char **strings = AMBI_TEMPORARY(const char *, PyList_GET_SIZE(list) + 1);
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list) && ambi_ok(); i++)
        if (!PyArg_Parse(PyList_GET_ITEM(list, i), "s", &strings[i]))
            ambi_py_fail();
    return strings;
}

static PyObject *check_backend(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *options, *others;
    if (!PyArg_ParseTuple(arguments, "sO!O!", &name, &PyList_Type, &options, &PyList_Type, &others))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    const char *const *known = to_strings(others), *const *given = to_strings(options);
    if (ambi_ok() && ambi_require_backend(name, known))
        ambi_find_target(name, given);
    return ambi_py_finish(scope, Py_NewRef(Py_None));
}

static PyObject *optimize(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *handle, *options;
    if (!PyArg_ParseTuple(arguments, "OsO!", &handle, &name, &PyList_Type, &options))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    const char *const *given = to_strings(options);
    ambi_program *program = ambi_program_optimize_for(ambi_py_to_program(handle), name, given);
    return ambi_py_finish(scope, ambi_py_wrap_derived(program, handle));
}

static PyObject *optimize_with(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle, *native_options;
    python_target t = {{.review = review, .compile = compile}};
    int rewrites, selects;
    if (!PyArg_ParseTuple(arguments, "OsOppO", &handle, &t.target.name, &t.adapter, &rewrites,
                          &selects, &native_options))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    t.target.rewrite = rewrites ? rewrite : NULL;
    t.target.select = selects ? select_nodes : NULL;
    const char *const *options = PyList_Check(native_options) ? to_strings(native_options) : NULL;
    t.target.first = options && ambi_ok() ? ambi_native_new(options) : NULL;
    ambi_program *program = ambi_optimize(ambi_py_to_program(handle), &t.target);
    return ambi_py_finish(scope, ambi_py_wrap_derived(program, handle));
}

static PyObject *reopen_with(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle;
    python_target t = {{.select = select_nodes, .review = review, .compile = compile}};
    if (!PyArg_ParseTuple(arguments, "OsO", &handle, &t.target.name, &t.adapter))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    ambi_program *program = ambi_reopen_for(ambi_py_to_program(handle), t.target.name, &t.target);
    return ambi_py_finish(scope, ambi_py_wrap_derived(program, handle));
}

static PyObject *specialize(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle, *list;
    if (!PyArg_ParseTuple(arguments, "OO!", &handle, &PyList_Type, &list))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    ambi_program *program = ambi_py_to_program(handle);
    int count = ambi_program_argument_count(program);
    ambi_dims *given = AMBI_TEMPORARY(ambi_dims, count);
    const ambi_dims **shapes = AMBI_TEMPORARY(const ambi_dims *, count);
    for (int i = 0; i < count && i < PyList_GET_SIZE(list) && ambi_ok(); i++) {
        if (PyList_GET_ITEM(list, i) == Py_None)
            continue;
        given[i] = ambi_py_to_dims(PyList_GET_ITEM(list, i));
        shapes[i] = &given[i];
    }
    program = ambi_ok() ? ambi_program_specialize(program, shapes) : NULL;
    return ambi_py_finish(scope, ambi_py_wrap_derived(program, handle));
}

static PyObject *tidy(PyObject *Py_UNUSED(module), PyObject *handle) {
    ambi_scope scope = ambi_scope_open();
    ambi_program *program = ambi_tidy(ambi_py_to_program(handle));
    return ambi_py_finish(scope, ambi_py_wrap_derived(program, handle));
}

static PyObject *backend_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    ambi_scope scope = ambi_scope_open();
    PyObject *list = PyList_New(0);
    for (const char *const *name = ambi_backend_names(); list && *name; name++) {
        PyObject *text = PyUnicode_DecodeFSDefault(*name);
        if (!text || PyList_Append(list, text) < 0)
            Py_CLEAR(list);
        Py_XDECREF(text);
    }
    return ambi_py_finish(scope, list);
}

static PyObject *load_backend(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    const char *name = ambi_backend_load(path);
    return ambi_py_finish(scope, name ? PyUnicode_DecodeFSDefault(name) : NULL);
}

static PyMethodDef functions[] = {
    {"check_backend", check_backend, METH_VARARGS,
     "check_backend(name, options, known): raise unless the library's backend takes the options."},
    {"optimize", optimize, METH_VARARGS, "optimize(program, name, options)"},
    {"optimize_with", optimize_with, METH_VARARGS,
     "optimize_with(program, name, adapter, rewrites, selects, options for native or None)"},
    {"reopen_with", reopen_with, METH_VARARGS, "reopen_with(program, name, adapter)"},
    {"specialize", specialize, METH_VARARGS, "specialize(program, a shape or None for each input)"},
    {"tidy", tidy, METH_O, "A copy of a program without its dead nodes, copies and idle views."},
    {"backend_names", backend_names, METH_NOARGS, "The backends that the library knows."},
    {"load_backend", load_backend, METH_VARARGS, "Load a plug-in, given its path as bytes."},
    {0},
};

int ambi_py_add_backends(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
