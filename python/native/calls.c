/* Calling a row of a binding table: Python's rules for parameters. */
#include "native/functions.h"
#include "native/native.h"

/* Python lists `*rest` last, and a row where it stands. */
static PyObject *names_in_order(PyCodeObject *code, bool has_rest) {
    PyObject *names = PyCode_GetVarnames(code);
    if (!names || !has_rest)
        return names;
    Py_ssize_t last = PyTuple_GET_SIZE(names) - 1;
    PyObject *ordered = PyTuple_New(last + 1);
    for (Py_ssize_t i = 0; ordered && i <= last; i++) {
        Py_ssize_t source = i < code->co_argcount ? i : i == code->co_argcount ? last : i - 1;
        PyTuple_SET_ITEM(ordered, i, Py_NewRef(PyTuple_GET_ITEM(names, source)));
    }
    Py_DECREF(names);
    return ordered;
}

static bool read_function(PyObject *function, ambi_py_parameters *self) {
    PyCodeObject *code = (PyCodeObject *)PyFunction_GetCode(function);
    self->has_rest = code->co_flags & CO_VARARGS;
    self->positional_only = code->co_posonlyargcount;
    self->positional = code->co_argcount;
    self->count = code->co_argcount + self->has_rest + code->co_kwonlyargcount;
    if (self->count > AMBI_PY_MAX_PARAMETERS || code->co_flags & CO_VARKEYWORDS)
        return PyErr_Format(PyExc_SystemError, "a binding row has too many parameters");
    PyObject *names = names_in_order(code, self->has_rest);
    PyObject *trailing = PyFunction_GetDefaults(function);
    PyObject *by_name = PyFunction_GetKwDefaults(function);
    Py_ssize_t first = self->positional - (trailing ? PyTuple_GET_SIZE(trailing) : 0);
    for (Py_ssize_t i = first; names && i < self->count; i++)
        self->defaults[i] =
            Py_XNewRef(i < self->positional ? PyTuple_GetItem(trailing, i - first)
                       : by_name            ? PyDict_GetItem(by_name, PyTuple_GET_ITEM(names, i))
                                            : NULL);
    self->names = names;
    return names != NULL;
}

/* Python itself parses the parameter list. */
static bool read_parameters(ambi_py_row *row) {
    PyObject *source = PyBytes_FromFormat("lambda %s: 0", row->parameter_text);
    PyObject *scope = source ? PyDict_New() : NULL;
    PyObject *lambda =
        scope ? PyRun_String(PyBytes_AS_STRING(source), Py_eval_input, scope, scope) : NULL;
    bool read = lambda && read_function(lambda, &row->parameters);
    Py_XDECREF(source);
    Py_XDECREF(scope);
    Py_XDECREF(lambda);
    return read;
}

static bool is_rest(const ambi_py_parameters *parameters, int index) {
    return parameters->has_rest && index == parameters->positional;
}

/* Raises `message`, which it consumes, with any advice on the function or on the unknown keyword.
 */
static void *misfit(const ambi_py_row *row, PyObject *unknown, PyObject *message) {
    PyObject *spellings = message ? PyImport_ImportModule("ambi._spellings") : NULL, *advice = NULL;
    if (spellings)
        advice = unknown ? PyObject_CallMethod(spellings, "advice", "sO", "keyword", unknown)
                         : PyObject_CallMethod(spellings, "advice", "ss", "call", row->name);
    if (advice)
        PyErr_Format(PyExc_TypeError, "%s(%s) %U%S", row->name, row->parameter_text, message,
                     advice);
    Py_XDECREF(spellings);
    Py_XDECREF(message);
    Py_XDECREF(advice);
    return NULL;
}

static bool place_keyword(const ambi_py_row *row, PyObject *keyword, PyObject *value,
                          PyObject **values) {
    const ambi_py_parameters *parameters = &row->parameters;
    for (int i = parameters->positional_only; i < parameters->count; i++) {
        PyObject *name = PyTuple_GET_ITEM(parameters->names, i);
        if (is_rest(parameters, i) || (name != keyword && PyUnicode_Compare(name, keyword) != 0))
            continue;
        if (values[i])
            return misfit(row, NULL, PyUnicode_FromFormat("got two values for %R", keyword));
        values[i] = value;
        return true;
    }
    return misfit(row, keyword, PyUnicode_FromFormat("has no keyword %R", keyword));
}

/* Fills the places that positional arguments left. `given` has the values of the keywords. */
static bool place_others(const ambi_py_row *row, PyObject *keywords, PyObject *const *given,
                         PyObject **values) {
    const ambi_py_parameters *parameters = &row->parameters;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (!place_keyword(row, PyTuple_GET_ITEM(keywords, i), given[i], values))
            return false;
    for (int i = 0; i < parameters->count; i++)
        if (!values[i] && !(values[i] = parameters->defaults[i]))
            return PyErr_Format(PyExc_TypeError, "%s(%s) is missing the argument %R", row->name,
                                row->parameter_text, PyTuple_GET_ITEM(parameters->names, i));
    return true;
}

static PyObject *tuple_of(PyObject *const *items, Py_ssize_t first, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(items[first + i]));
    return tuple;
}

/* Consumes `tuple`. The class's own constructor is Python code, which a capture would follow. */
static PyObject *as_named_tuple(PyTypeObject *type, PyObject *tuple) {
    PyObject *arguments = Py_BuildValue("(N)", tuple);
    PyObject *named = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    return named;
}

/* Has the pending error begin with the name of the function that the user called. A refusal to
 * convert names the user's line instead, and a Python exception passes as it is. */
static void blame(const ambi_py_row *row) {
    ambi_status status = ambi_context.status;
    if (row->places == IN_PRIVATE || row->name[0] == '_' || status == AMBI_CONVERSION_ERROR ||
        status == AMBI_CALLBACK_ERROR)
        return;
    const char *message;
    ambi_take_error(&message);
    size_t length = strlen(row->name);
    bool named = strncmp(message, row->name, length) == 0 && strchr(":( ", message[length]);
    ambi_fail(status, "%s%s%s", named ? "" : row->name, named ? "" : ": ", message);
}

static PyObject *run(const ambi_py_row *row, PyObject *self, PyObject **values) {
    ambi_scope scope = ambi_scope_open();
    const ambi_py_call call = {row->name, row->parameters.names, values, self};
    PyObject *result = row->body(&call);
    if (!ambi_ok())
        blame(row);
    result = ambi_py_finish(scope, result);
    return result && row->named_tuple ? as_named_tuple(row->named_tuple, result) : result;
}

PyObject *ambi_py_invoke(ambi_py_row *row, PyObject *self, PyObject *const *arguments,
                         Py_ssize_t count, PyObject *keywords) {
    const ambi_py_parameters *parameters = &row->parameters;
    if (!parameters->names && !read_parameters(row))
        return NULL;
    /* The `self` of a Tensor method is the row's first argument; a module or a generator is not. */
    int first = row->places & IN_METHOD_ONLY && !PyModule_CheckExact(self);
    PyObject *values[AMBI_PY_MAX_PARAMETERS] = {first ? self : NULL}, *rest = NULL;
    Py_ssize_t named = Py_MIN(count, parameters->positional - first);
    if (named < count && !parameters->has_rest)
        return misfit(row, NULL,
                      PyUnicode_FromFormat("takes at most %d positional arguments, not %zd",
                                           parameters->positional, first + count));
    for (Py_ssize_t i = 0; i < named; i++)
        values[first + i] = arguments[i];
    if (parameters->has_rest) {
        values[parameters->positional] = rest = tuple_of(arguments, named, count - named);
        if (!rest)
            return NULL;
    }
    bool placed = place_others(row, keywords, keywords ? arguments + count : NULL, values);
    PyObject *result = placed ? run(row, self, values) : NULL;
    Py_XDECREF(rest);
    return result;
}
