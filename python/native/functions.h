/* A row of a binding table, as the macros of table.h hand it over. */
#pragma once

#include "native/binding.h"

enum {
    IN_PRIVATE = 1,
    IN_ARRAY = 2,
    IN_NN = 4,
    IN_RANDOM = 8,
    IN_LINALG = 16,
    IN_METHOD_ONLY = 32,
    IN_GENERATOR = 64,
    IN_SAMPLER = IN_RANDOM | IN_GENERATOR,
    IN_METHOD = IN_ARRAY | IN_METHOD_ONLY,
    IN_ARRAY_AND_NN = IN_ARRAY | IN_NN,
    IN_METHOD_AND_NN = IN_METHOD | IN_NN,
};

enum { AMBI_PY_MAX_PARAMETERS = 16 };

typedef struct {
    PyObject *names; /* NULL until the first call has read the list */
    int count, positional_only, positional;
    bool has_rest; /* `*rest` follows the positional ones */
    PyObject *defaults[AMBI_PY_MAX_PARAMETERS];
} ambi_py_parameters;

typedef struct ambi_py_row {
    int places;
    const char *name;
    const char *original; /* of an alias, which has nothing more */
    const char *signature, *doc;
    PyObject *(*body)(const ambi_py_call *call);
    PyObject *(*entry)(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                       PyObject *keywords);

    /* Filled in by functions.c, and kept for good: */
    struct ambi_py_row *next;
    const char *parameter_text, *result_type; /* the two parts of the signature */
    ambi_py_parameters parameters;
    PyTypeObject *named_tuple;
    PyMethodDef function, method;
} ambi_py_row;

/* Runs before Python knows the module, and so may not call it. */
void ambi_py_register(ambi_py_row *row, bool gives_a_tensor);

/* Matches a call's arguments to the row's parameters, and runs the row. */
PyObject *ambi_py_invoke(ambi_py_row *row, PyObject *self, PyObject *const *arguments,
                         Py_ssize_t count, PyObject *keywords);
