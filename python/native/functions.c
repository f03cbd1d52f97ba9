/* Turns the binding tables into Python functions and Tensor methods. */
#include "native/native.h"
#include "native/tables/helpers.h"

enum { MAX_PARAMETERS = 16 };

typedef struct {
    const char *name, *parameters;
    PyObject *(*body)(const ambi_py_call *call);

    /* Read from `parameters` on first use: */
    PyObject *names;
    int positional_only, positional, count;
    PyObject *defaults[MAX_PARAMETERS];
} row;

/* Python itself parses the parameter list. */
static bool read_parameters(row *self) {
    PyObject *source = PyBytes_FromFormat("lambda %s: 0", self->parameters), *scope = PyDict_New();
    PyObject *lambda = source && scope
                           ? PyRun_String(PyBytes_AS_STRING(source), Py_eval_input, scope, scope)
                           : NULL;
    PyCodeObject *code = lambda ? (PyCodeObject *)PyFunction_GetCode(lambda) : NULL;
    PyObject *names = code ? PyCode_GetVarnames(code) : NULL;
    if (names) {
        PyObject *trailing = PyFunction_GetDefaults(lambda);
        PyObject *by_name = PyFunction_GetKwDefaults(lambda);
        self->positional_only = code->co_posonlyargcount;
        self->positional = code->co_argcount;
        self->count = code->co_argcount + code->co_kwonlyargcount;
        Py_ssize_t first = self->positional - (trailing ? PyTuple_GET_SIZE(trailing) : 0);
        for (Py_ssize_t i = first; i < self->count; i++)
            self->defaults[i] =
                Py_XNewRef(i < self->positional ? PyTuple_GetItem(trailing, i - first)
                           : by_name ? PyDict_GetItem(by_name, PyTuple_GET_ITEM(names, i))
                                     : NULL);
        self->names = names;
    }
    Py_XDECREF(source);
    Py_XDECREF(scope);
    Py_XDECREF(lambda);
    return names != NULL;
}

static bool place_keyword(const row *self, PyObject *keyword, PyObject *value, PyObject **values) {
    for (int i = self->positional_only; i < self->count; i++) {
        PyObject *name = PyTuple_GET_ITEM(self->names, i);
        if (name != keyword && PyUnicode_Compare(name, keyword) != 0)
            continue;
        if (values[i])
            return PyErr_Format(PyExc_TypeError, "%s() got two values for %R", self->name, keyword);
        values[i] = value;
        return true;
    }
    const char *hint =
        PyUnicode_CompareWithASCIIString(keyword, "dim") == 0       ? "; the word is 'axis'"
        : PyUnicode_CompareWithASCIIString(keyword, "keepdim") == 0 ? "; the word is 'keepdims'"
                                                                    : "";
    return PyErr_Format(PyExc_TypeError, "%s(%s) has no keyword %R%s", self->name, self->parameters,
                        keyword, hint);
}

/* `first` is the receiver of a method, or NULL. */
static PyObject *invoke(row *self, PyObject *first, PyObject *const *arguments, Py_ssize_t count,
                        PyObject *keywords) {
    PyObject *values[MAX_PARAMETERS] = {first};
    int given = first != NULL;
    if (!self->names && !read_parameters(self))
        return NULL;
    if (given + count > self->positional)
        return PyErr_Format(PyExc_TypeError,
                            "%s(%s) takes at most %d positional arguments, not %zd", self->name,
                            self->parameters, self->positional, given + count);
    for (Py_ssize_t i = 0; i < count; i++)
        values[given++] = arguments[i];
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (!place_keyword(self, PyTuple_GET_ITEM(keywords, i), arguments[count + i], values))
            return NULL;
    for (int i = given; i < self->count; i++)
        if (!values[i] && !(values[i] = self->defaults[i]))
            return PyErr_Format(PyExc_TypeError, "%s(%s) is missing the argument %R", self->name,
                                self->parameters, PyTuple_GET_ITEM(self->names, i));
    ambi_scope scope = ambi_scope_open();
    return ambi_py_finish(scope, self->body(&(ambi_py_call){self->name, self->names, values}));
}

enum {
    IN_PRIVATE = 1,
    IN_ARRAY = 2,
    IN_NN = 4,
    IN_RANDOM = 8,
    IN_METHOD_ONLY = 16,
    IN_METHOD = IN_ARRAY | IN_METHOD_ONLY,
    IN_ARRAY_AND_NN = IN_ARRAY | IN_NN,
    IN_METHOD_AND_NN = IN_METHOD | IN_NN,
};

static PyObject *as_it_is(PyObject *object) {
    return object;
}

#define TO_PYTHON(space, result)                                                                   \
    _Generic((result), ambi_tensor *                                                               \
             : IN_##space == IN_PRIVATE ? ambi_py_wrap : ambi_py_wrap_as_tensor, default           \
             : as_it_is)(result)

/* The module is a function's `self`, and a tensor a method's. */
#define FUNCTION(space, name, parameters, doc, ...)                                                \
    static PyObject *body_##space##_##name(const ambi_py_call *call __attribute__((unused))) {     \
        return TO_PYTHON(space, (__VA_ARGS__));                                                    \
    }                                                                                              \
    static PyObject *call_##space##_##name(PyObject *self, PyObject *const *arguments,             \
                                           Py_ssize_t count, PyObject *keywords) {                 \
        static row facts = {#name, parameters, body_##space##_##name};                             \
        return invoke(&facts, PyModule_Check(self) ? NULL : self, arguments, count, keywords);     \
    }
#include "native/tables/all.def"
#undef FUNCTION

/* A docstring that opens with a signature gives `inspect` that signature; $ marks the receiver. */
#define DEFINITION(space, name, signature, doc)                                                    \
    {                                                                                              \
        name, (PyCFunction)(void (*)(void))(space), METH_FASTCALL | METH_KEYWORDS,                 \
            name signature "\n--\n\n" doc                                                          \
    }

static struct {
    int places;
    PyMethodDef function, method;
} definitions[] = {
#define FUNCTION(space, name, parameters, doc, ...)                                                \
    {IN_##space, DEFINITION(call_##space##_##name, #name, "(" parameters ")", doc),                \
     DEFINITION(call_##space##_##name, #name, "($" parameters ")", doc)},
#include "native/tables/all.def"
};

static int set_new(PyObject *dict, const char *name, PyObject *value) {
    int status = value ? PyDict_SetItemString(dict, name, value) : -1;
    Py_XDECREF(value);
    return status;
}

/* `public_name` is the module through which users, and pickle, find the functions. */
static int fill(PyObject *module, int place, const char *public_name) {
    PyObject *owner = PyUnicode_FromString(public_name);
    int status = module && owner ? 0 : -1;
    for (int i = 0; i < AMBI_COUNT(definitions) && status == 0; i++)
        if (definitions[i].places & place)
            status = set_new(PyModule_GetDict(module), definitions[i].function.ml_name,
                             PyCFunction_NewEx(&definitions[i].function, module, owner));
    Py_XDECREF(owner);
    return status;
}

/* A borrowed reference, or NULL. */
static PyObject *add_namespace(PyObject *module, const char *full_name) {
    PyObject *namespace = PyImport_AddModule(full_name);
    return namespace && PyModule_AddObjectRef(module, strrchr(full_name, '.') + 1, namespace) == 0
               ? namespace
               : NULL;
}

int ambi_py_add_functions(PyObject *module) {
    PyTypeObject *type = &ambi_py_tensor_type;
    for (int i = 0; i < AMBI_COUNT(definitions); i++)
        if (definitions[i].places & IN_METHOD_ONLY &&
            set_new(type->tp_dict, definitions[i].method.ml_name,
                    PyDescr_NewMethod(type, &definitions[i].method)) < 0)
            return -1;
    PyType_Modified(type);
    PyObject *array = add_namespace(module, "ambi._native.array");
    if (fill(array, IN_ARRAY, "ambi") < 0 || ambi_py_add_dtypes(module, array) < 0 ||
        fill(add_namespace(module, "ambi._native.nn"), IN_NN, "ambi.nn.functional") < 0 ||
        fill(add_namespace(module, "ambi._native.random"), IN_RANDOM, "ambi.random") < 0)
        return -1;
    return fill(module, IN_PRIVATE, "ambi._native");
}
