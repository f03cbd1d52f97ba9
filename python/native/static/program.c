/* Tracing from Python, and the handle on the program that it gives. */
#include "native/static/program.h"

#include "compiler/calls/call.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ir/attributes.h"
#include "ir/dot.h"
#include "native/interpreter.h"
#include "native/native.h"
#include "native/recording.h"
#include "native/static/static.h"
#include "ops/state/variables.h"

typedef struct {
    PyObject_HEAD
    ambi_program *program;
    PyObject *rules;  /* a list of the cells of ambi_py_note_rule */
    PyObject *origin; /* NULL, or a handle whose rules this program has too */
} program_object;

static PyTypeObject program_type;
static PyObject *user_files; /* the set of file names whose lines a node may name */
static _Thread_local PyObject *traced_rules;
static _Thread_local int64_t traced_nodes;

ambi_program *ambi_py_unwrap_program(PyObject *object) {
    return ((program_object *)object)->program;
}

static bool is_usable(PyObject *self) {
    return ambi_py_unwrap_program(self) ||
           PyErr_Format(PyExc_RuntimeError, "the garbage collector has freed the program");
}

ambi_program *ambi_py_to_program(PyObject *object) {
    if (!PyObject_TypeCheck(object, &program_type))
        ambi_fail(AMBI_TYPE_ERROR, "expected a native program");
    else if (!is_usable(object))
        ambi_py_fail();
    return ambi_ok() ? ambi_py_unwrap_program(object) : NULL;
}

static bool has_rules(PyObject *object) {
    const program_object *self = (program_object *)object;
    return self->origin || PyList_GET_SIZE(self->rules);
}

static void tell_watcher(PyObject **cache, const char *name, ambi_tensor *constant,
                         PyObject *object) {
    if (ambi_py_import(cache, "ambi.static._outside.watcher", name))
        Py_XDECREF(ambi_py_check(
            PyObject_CallFunction(*cache, "NO", PyLong_FromVoidPtr(constant->value), object)));
}

void ambi_py_note_array(ambi_tensor *constant, PyObject *array) {
    static PyObject *function;
    tell_watcher(&function, "note_array", constant, array);
}

void ambi_py_note_tensor(ambi_tensor *tensor, PyObject *object) {
    static PyObject *function;
    if (ambi_base_of(tensor)->read_only)
        tell_watcher(&function, "note_tensor", ambi_base_of(tensor), object);
}

void ambi_py_note_rule(PyObject *cell) {
    if (traced_rules && ambi_is_tracing() && PyList_Append(traced_rules, cell) < 0)
        ambi_py_fail();
}

/* The innermost frame of the user's code. The file's name lives as long as that frame. */
static ambi_location locate(void) {
    ambi_location location = {0};
    ambi_py_visit visit = ambi_py_enter();
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef(PyEval_GetFrame());
    while (frame && !location.file) {
        PyCodeObject *code = PyFrame_GetCode(frame);
        if (PySet_Contains(user_files, code->co_filename) > 0) {
            location.line = PyFrame_GetLineNumber(frame);
            if (!(location.file = PyUnicode_AsUTF8(code->co_filename)))
                PyErr_Clear();
        }
        Py_DECREF(code);
        Py_SETREF(frame, PyFrame_GetBack(frame));
    }
    Py_XDECREF(frame);
    ambi_py_leave(visit);
    return location;
}

ambi_location ambi_py_locate_node(void) {
    traced_nodes++;
    return locate();
}

/* A weak result comes from arithmetic on sizes, which eagerly gives a Python number. */
static PyObject *wrap_results(ambi_tensor *const *results, int count) {
    PyObject *tuple = ambi_py_wrap_tuple(results, count);
    for (int i = 0; tuple && i < count; i++)
        if (results[i]->weak && !ambi_is_lazy(results[i])) {
            PyObject *number = ambi_py_item(results[i], "result");
            if (!number || PyTuple_SetItem(tuple, i, number) < 0)
                Py_CLEAR(tuple);
        }
    return ambi_py_check(tuple);
}

PyObject *ambi_py_run_accepted(ambi_program *program, ambi_tensor *const *arguments) {
    int count = ambi_program_result_count(program);
    ambi_tensor *few[8];
    ambi_tensor **results = count <= AMBI_COUNT(few) ? few : AMBI_TEMPORARY(ambi_tensor *, count);
    if (ambi_ok())
        ambi_program_call_accepted(program, arguments, results);
    if (ambi_context.status == AMBI_CONVERSION_ERROR) {
        ambi_location caller = locate();
        if (caller.file)
            ambi_explain("\n  File \"%s\", line %d", caller.file, caller.line);
    }
    return wrap_results(results, count);
}

static ambi_py_tensors to_tensors(PyObject *list) {
    if (!PyList_Check(list)) {
        ambi_fail(AMBI_TYPE_ERROR, "expected a list of tensors");
        return (ambi_py_tensors){0};
    }
    ambi_py_tensors tensors = {AMBI_TEMPORARY(ambi_tensor *, PyList_GET_SIZE(list)), 0};
    for (; ambi_ok() && tensors.count < PyList_GET_SIZE(list); tensors.count++)
        tensors.at[tensors.count] = ambi_py_to_tensor(PyList_GET_ITEM(list, tensors.count));
    return tensors;
}

static PyObject *program_call(PyObject *self, PyObject *list) {
    if (!is_usable(self))
        return NULL;
    ambi_program *program = ambi_py_unwrap_program(self);
    int count = ambi_program_result_count(program);
    ambi_scope scope = ambi_scope_open();
    ambi_py_tensors arguments = to_tensors(list);
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, count);
    if (ambi_ok())
        ambi_program_call(program, arguments.at, arguments.count, results, count);
    return ambi_py_finish(scope, wrap_results(results, count));
}

static PyObject *program_objection(PyObject *self, PyObject *list) {
    if (!ambi_py_unwrap_program(self))
        return PyUnicode_FromString("the garbage collector had freed its program");
    ambi_scope scope = ambi_scope_open();
    ambi_py_tensors arguments = to_tensors(list);
    const char *reason = "";
    bool accepted = !ambi_ok() || ambi_program_accepts(ambi_py_unwrap_program(self), arguments.at,
                                                       arguments.count, &reason);
    return ambi_py_finish(scope, accepted ? Py_NewRef(Py_None) : PyUnicode_FromString(reason));
}

static PyObject *program_compiled_text(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    if (!is_usable(self))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    const char *text = ambi_program_text(ambi_py_unwrap_program(self), true);
    return ambi_py_finish(scope, ambi_ok() ? PyUnicode_FromString(text) : NULL);
}

/* Returns false with an exception set. */
static bool list_ops(PyObject *entries, const ambi_program *program, bool nested) {
    for (int n = 0; n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        PyObject *entry =
            Py_BuildValue("s(zi)", node->primitive->name, node->location.file, node->location.line);
        bool listed = entry && PyList_Append(entries, entry) == 0;
        Py_XDECREF(entry);
        const ambi_program *inner;
        for (int i = 0; listed && nested &&
                        (inner = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            listed = list_ops(entries, inner, true);
        if (!listed)
            return false;
    }
    return true;
}

static PyObject *ops_of(PyObject *self, bool nested) {
    PyObject *entries = is_usable(self) ? PyList_New(0) : NULL;
    if (entries && !list_ops(entries, ambi_py_unwrap_program(self), nested))
        Py_CLEAR(entries);
    return entries;
}

static PyObject *program_ops(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return ops_of(self, false);
}

static PyObject *program_all_ops(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return ops_of(self, true);
}

static PyObject *program_dtypes(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    if (!is_usable(self))
        return NULL;
    const ambi_program *program = ambi_py_unwrap_program(self);
    PyObject *dtypes = PyTuple_New(program->argument_count);
    for (int i = 0; dtypes && i < program->argument_count; i++)
        PyTuple_SET_ITEM(dtypes, i, ambi_py_wrap_dtype(program->block.inputs.at[i]->type.dtype));
    return dtypes;
}

static PyObject *program_variables(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    if (!is_usable(self))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    int count;
    ambi_tensor **variables = ambi_program_variables(ambi_py_unwrap_program(self), &count);
    return ambi_py_finish(scope, ambi_py_wrap_tuple(variables, count));
}

/* The text lasts as long as `names`, a dict from tensors to strings, does. */
static const char *name_in(PyObject *names, const ambi_tensor *variable) {
    PyObject *name =
        variable && variable->wrapper ? PyDict_GetItem(names, variable->wrapper) : NULL;
    const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
    if (name && !text)
        ambi_py_fail();
    return text;
}

static PyObject *describe(PyObject *self, PyObject *names,
                          void (*write)(ambi_text *, const ambi_program *, const char *const *)) {
    if (!is_usable(self))
        return NULL;
    const ambi_program *program = ambi_py_unwrap_program(self);
    ambi_scope scope = ambi_scope_open();
    const char **labels = AMBI_TEMPORARY(const char *, program->ports.count);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++)
        labels[i] = name_in(names, program->ports.at[i].variable);
    ambi_text text = {0};
    write(&text, program, labels);
    const char *written = ambi_text_finish(&text);
    return ambi_py_finish(scope, ambi_ok() ? PyUnicode_FromString(written) : NULL);
}

static PyObject *program_text(PyObject *self, PyObject *names) {
    return describe(self, names, ambi_program_print);
}

static PyObject *program_dot(PyObject *self, PyObject *names) {
    return describe(self, names, ambi_program_draw);
}

static PyObject *program_profile(PyObject *self, PyObject *list) {
    if (!is_usable(self))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    ambi_py_tensors arguments = to_tensors(list);
    int count = 0;
    const ambi_kernel_time *times =
        ambi_program_profile(ambi_py_unwrap_program(self), arguments.at, arguments.count, &count);
    PyObject *rows = ambi_ok() ? PyList_New(count) : NULL;
    for (int i = 0; rows && i < count; i++) {
        PyObject *row =
            Py_BuildValue("sdLzis", times[i].name, times[i].seconds, (long long)times[i].count,
                          times[i].file, times[i].line, times[i].backend);
        if (!row || PyList_SetItem(rows, i, row) < 0)
            Py_CLEAR(rows);
    }
    return ambi_py_finish(scope, rows);
}

/* While nothing else holds the program, the library's references to its rules count as ours. */
static int program_traverse(PyObject *object, visitproc visit, void *arg) {
    const program_object *self = (program_object *)object;
    Py_VISIT(self->rules);
    Py_VISIT(self->origin);
    bool alone = self->program && ambi_is_unshared(self->program);
    for (Py_ssize_t i = 0; alone && i < PyList_GET_SIZE(self->rules); i++)
        if (PyCell_GET(PyList_GET_ITEM(self->rules, i)))
            Py_VISIT(PyList_GET_ITEM(self->rules, i));
    return 0;
}

/* A tape may hold a rule without its program. Letting go of the program before the collector clears
 * anything leaves just such references, so it sees them and spares what they reach. */
static void program_finalize(PyObject *object) {
    program_object *self = (program_object *)object;
    if (has_rules(object))
        AMBI_REPLACE(self->program, NULL);
}

static void program_dealloc(PyObject *object) {
    program_object *self = (program_object *)object;
    PyObject_GC_UnTrack(object);
    ambi_release(self->program);
    Py_DECREF(self->rules);
    Py_XDECREF(self->origin);
    PyObject_GC_Del(object);
}

static PyMethodDef program_methods[] = {
    {"call", program_call, METH_O, "Run on a list of tensors, and return a tuple."},
    {"objection", program_objection, METH_O, "Why a list of tensors is not accepted, or None."},
    {"text", program_text, METH_O, "The program as traced, given a dict of the variables' names."},
    {"compiled_text", program_compiled_text, METH_NOARGS, "The program as compiled."},
    {"ops", program_ops, METH_NOARGS, "Each top-level node's primitive, with its file and line."},
    {"all_ops", program_all_ops, METH_NOARGS, "The same, with the nodes of nested programs."},
    {"dtypes", program_dtypes, METH_NOARGS, "The dtype of each argument."},
    {"variables", program_variables, METH_NOARGS, "The tensors that it reads from outside."},
    {"profile", program_profile, METH_O, "Run on a list of tensors, and time each kernel."},
    {"dot", program_dot, METH_O, "Graphviz's text, given a dict of the variables' names."},
    {0},
};

static PyTypeObject program_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ambi._native.Program",
    .tp_basicsize = sizeof(program_object),
    .tp_dealloc = program_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = program_traverse,
    .tp_finalize = program_finalize,
    .tp_methods = program_methods,
};

static PyObject *wrap_program(ambi_program *program, PyObject *rules) {
    program_object *handle = program ? PyObject_GC_New(program_object, &program_type) : NULL;
    if (handle) {
        handle->program = ambi_retain(program);
        handle->rules = Py_NewRef(rules);
        handle->origin = NULL;
        PyObject_GC_Track(handle);
    }
    return (PyObject *)handle;
}

PyObject *ambi_py_wrap_program(ambi_program *program) {
    PyObject *rules = PyList_New(0), *handle = rules ? wrap_program(program, rules) : NULL;
    Py_XDECREF(rules);
    return handle;
}

PyObject *ambi_py_wrap_derived(ambi_program *program, PyObject *origin) {
    PyObject *handle = program ? ambi_py_wrap_program(program) : NULL;
    if (handle && has_rules(origin))
        ((program_object *)handle)->origin = Py_NewRef(origin);
    return handle;
}

static PyObject *trace(PyObject *Py_UNUSED(module), PyObject *body) {
    PyObject *rules = PyList_New(0), *outer_rules = traced_rules;
    if (!rules)
        return NULL;
    traced_rules = rules;
    ambi_scope scope = ambi_scope_open();
    ambi_trace_begin();
    ambi_trace_set_locator(ambi_py_locate_node);
    Py_ssize_t depth = ambi_py_recording_depth();
    PyObject *list = ambi_ok() ? PyObject_CallNoArgs(body) : NULL;
    if (!list && ambi_ok()) {
        ambi_py_fail();
        ambi_py_leave_recording(depth); /* converted code leaves its blocks through Python */
    }
    ambi_py_tensors results = list ? to_tensors(list) : (ambi_py_tensors){0};
    ambi_program *program = ambi_trace_end(results.at, results.count);
    Py_XDECREF(list);
    traced_rules = outer_rules;
    PyObject *handle = wrap_program(program, rules);
    Py_DECREF(rules);
    return ambi_py_finish(scope, handle);
}

static PyObject *untraced(PyObject *Py_UNUSED(module), PyObject *function) {
    ambi_mode mode = ambi_suspend();
    PyObject *result = PyObject_CallNoArgs(function);
    ambi_resume(mode);
    return result;
}

/* An int, a symbol's name, or None for a new symbol. */
static ambi_dim to_declared_size(PyObject *size) {
    if (size == Py_None)
        return ambi_trace_symbol(NULL);
    if (!PyUnicode_Check(size))
        return ambi_py_to_dim(size, false);
    const char *name = PyUnicode_AsUTF8(size);
    if (!name)
        ambi_py_fail();
    return name ? ambi_trace_symbol(name) : 0;
}

static PyObject *trace_input(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *sizes, *example;
    int like;
    if (!PyArg_ParseTuple(arguments, "sO!Op", &name, &PyTuple_Type, &sizes, &example, &like))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    ambi_dims shape = AMBI_NO_DIMS;
    for (Py_ssize_t axis = 0; axis < PyTuple_GET_SIZE(sizes); axis++)
        ambi_dims_push("to_static", &shape, to_declared_size(PyTuple_GET_ITEM(sizes, axis)));
    ambi_tensor *tensor = ambi_py_to_tensor(example);
    ambi_tensor *input = like ? ambi_trace_input_like(name, shape, tensor)
                              : ambi_trace_input(name, shape, ambi_dtype_of(tensor));
    return ambi_py_finish(scope, ambi_py_wrap(input));
}

static PyObject *add_user_file(PyObject *Py_UNUSED(module), PyObject *name) {
    return PySet_Add(user_files, name) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *traced_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLongLong(traced_nodes);
}

static PyMethodDef functions[] = {
    {"traced_count", traced_count, METH_NOARGS, "How many nodes this thread has traced so far."},
    {"trace", trace, METH_O, "Trace a function that returns a list of tensors."},
    {"untraced", untraced, METH_O, "Call a function, whose operations run now and unrecorded."},
    {"trace_input", trace_input, METH_VARARGS,
     "trace_input(name, sizes, example, like): declare the next argument. It takes the example's "
     "dtype, and its gradient request too if `like`."},
    {"add_user_file", add_user_file, METH_O, "Let nodes name the lines of a file."},
    {0},
};

int ambi_py_add_programs(PyObject *module) {
    bool failed = !(user_files = PySet_New(NULL)) || PyModule_AddType(module, &program_type);
    return failed ? -1 : PyModule_AddFunctions(module, functions);
}
