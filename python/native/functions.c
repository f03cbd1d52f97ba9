/* Turns the rows of the binding tables into Python functions and Tensor methods. */
#include "native/functions.h"

#include "native/generator.h"
#include "native/native.h"

static ambi_py_row *rows;

void ambi_py_register(ambi_py_row *row, bool gives_a_tensor) {
    /* A private row's tensor may come out as None or as a lazy number. */
    row->result_type = gives_a_tensor && row->places != IN_PRIVATE ? "Tensor" : NULL;
    row->next = rows;
    rows = row;
}

/* Takes over a new bytes object for good, and gives its text. */
static const char *kept(PyObject *bytes) {
    static PyObject *texts;
    bool held = bytes && (texts || (texts = PyList_New(0))) && PyList_Append(texts, bytes) == 0;
    const char *text = held ? PyBytes_AS_STRING(bytes) : NULL;
    Py_XDECREF(bytes);
    return text;
}

/* A docstring that opens with a signature gives `inspect` that signature; $ marks the receiver. */
static bool define(const ambi_py_row *row, const char *receiver, PyMethodDef *definition) {
    const char *doc = kept(PyBytes_FromFormat("%s(%s%s)\n--\n\n%s", row->name, receiver,
                                              row->parameter_text, row->doc));
    *definition = (PyMethodDef){row->name, (PyCFunction)(void (*)(void))row->entry,
                                METH_FASTCALL | METH_KEYWORDS, doc};
    return doc != NULL;
}

static bool read_signature(ambi_py_row *row) {
    const char *arrow = strstr(row->signature, " -> ");
    if (arrow)
        row->result_type = arrow + strlen(" -> ");
    row->parameter_text =
        arrow ? kept(PyBytes_FromStringAndSize(row->signature, arrow - row->signature))
              : row->signature;
    return row->parameter_text && define(row, "", &row->function) &&
           define(row, row->places & IN_GENERATOR ? "$self, " : "$", &row->method);
}

/* Where functions are put. */
typedef struct {
    int place;
    PyObject *holder; /* a module, or a class */
    PyObject *names;  /* its dict */
    PyObject *home;   /* the name of the module through which users, and pickle, find them */
    PyObject *types;  /* each function's result type, for tools/stubs.py */
} destination;

/* Consumes `value`. Two tables cannot know that they use one name, so it is checked here. */
static bool add(const destination *space, const char *name, PyObject *value) {
    bool taken = value && PyDict_GetItemString(space->names, name);
    if (taken)
        PyErr_Format(PyExc_SystemError, "two binding rows are named %s", name);
    bool added = value && !taken && PyDict_SetItemString(space->names, name, value) == 0;
    Py_XDECREF(value);
    return added;
}

/* Makes the class for a result type of the form `Name(field, field)`. */
static bool add_named_tuple(const destination *space, ambi_py_row *row) {
    const char *type = row->result_type, *fields = type + strcspn(type, " [(");
    if (*fields != '(' || row->named_tuple)
        return true;
    const char *name = kept(PyBytes_FromStringAndSize(type, fields - type));
    PyObject *collections = name ? PyImport_ImportModule("collections") : NULL;
    PyObject *made = collections ? PyObject_CallMethod(collections, "namedtuple", "ss#", name,
                                                       fields + 1, (Py_ssize_t)strlen(fields) - 2)
                                 : NULL;
    Py_XDECREF(collections);
    row->named_tuple = (PyTypeObject *)made;
    return made && PyObject_SetAttrString(made, "__module__", space->home) == 0 &&
           add(space, name, Py_NewRef(made));
}

static bool add_function(const destination *space, ambi_py_row *row) {
    PyObject *function = PyType_Check(space->holder)
                             ? PyDescr_NewMethod((PyTypeObject *)space->holder, &row->method)
                             : PyCFunction_NewEx(&row->function, space->holder, space->home);
    if (!add(space, row->name, function))
        return false;
    if (!row->result_type)
        return true;
    PyObject *text = PyUnicode_FromString(row->result_type);
    bool noted = text && PyDict_SetItem(space->types, function, text) == 0;
    Py_XDECREF(text);
    return noted && add_named_tuple(space, row);
}

static bool add_alias(const destination *space, const ambi_py_row *row) {
    PyObject *original = PyDict_GetItemString(space->names, row->original);
    if (!original)
        return PyErr_Format(PyExc_SystemError, "%s is an alias of %s, which is not beside it",
                            row->name, row->original);
    return add(space, row->name, Py_NewRef(original));
}

static bool fill(PyObject *holder, int place, const char *home, PyObject *types) {
    if (!holder)
        return false;
    PyObject *names =
        PyType_Check(holder) ? ((PyTypeObject *)holder)->tp_dict : PyModule_GetDict(holder);
    destination space = {place, holder, names, PyUnicode_FromString(home), types};
    bool filled = space.home != NULL;
    for (ambi_py_row *row = rows; row && filled; row = row->next)
        filled = !(row->places & place) || row->original || add_function(&space, row);
    for (ambi_py_row *row = rows; row && filled; row = row->next)
        filled = !(row->places & place) || !row->original || add_alias(&space, row);
    Py_XDECREF(space.home);
    return filled;
}

/* A borrowed reference, or NULL. */
static PyObject *submodule(PyObject *module, const char *full_name) {
    PyObject *added = PyImport_AddModule(full_name);
    return added && PyModule_AddObjectRef(module, strrchr(full_name, '.') + 1, added) == 0 ? added
                                                                                           : NULL;
}

static bool add_random(PyObject *random, PyObject *types) {
    bool filled = fill(random, IN_RANDOM, "ambi.random", types) &&
                  PyModule_AddType(random, &ambi_py_generator_type) == 0 &&
                  fill((PyObject *)&ambi_py_generator_type, IN_GENERATOR, "ambi.random", types);
    PyType_Modified(&ambi_py_generator_type);
    return filled;
}

int ambi_py_add_functions(PyObject *module) {
    for (ambi_py_row *row = rows; row; row = row->next)
        if (!row->original && !read_signature(row))
            return -1;
    PyObject *array = submodule(module, "ambi._native.array");
    PyObject *types = array ? PyDict_New() : NULL;
    bool filled = types && PyModule_AddObjectRef(module, "_result_types", types) == 0 &&
                  fill(array, IN_ARRAY, "ambi", types) && ambi_py_add_dtypes(module, array) == 0 &&
                  fill(submodule(module, "ambi._native.linalg"), IN_LINALG, "ambi.linalg", types) &&
                  fill(submodule(module, "ambi._native.nn"), IN_NN, "ambi.nn.functional", types) &&
                  add_random(submodule(module, "ambi._native.random"), types) &&
                  fill((PyObject *)&ambi_py_tensor_type, IN_METHOD_ONLY, "ambi", types) &&
                  fill(module, IN_PRIVATE, "ambi._native", types);
    PyType_Modified(&ambi_py_tensor_type);
    Py_XDECREF(types);
    return filled ? 0 : -1;
}
