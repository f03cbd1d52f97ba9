#include "native/layouts.h"

#include "native/native.h"

/* Calls a function of the module, and takes over `arguments`. NULL after an error. */
static PyObject *call_helper(const char *function, PyObject *arguments) {
    PyObject *cache = NULL;
    PyObject *result =
        ambi_py_check(arguments) && ambi_py_import(&cache, "ambi._placement", function)
            ? ambi_py_check(PyObject_CallObject(cache, arguments))
            : NULL;
    Py_XDECREF(cache);
    Py_XDECREF(arguments);
    return result;
}

static PyObject *tuple_of(const int64_t *numbers, int64_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int64_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(numbers[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

const ambi_placement *ambi_py_to_placement(const char *name, PyObject *object) {
    PyObject *parts = object != Py_None && ambi_ok()
                          ? call_helper("ranks_and_mesh", Py_BuildValue("sO", name, object))
                          : NULL;
    if (!parts)
        return NULL;
    PyObject *given = PyTuple_GET_ITEM(parts, 0);
    int64_t *ranks = AMBI_TEMPORARY(int64_t, PyTuple_GET_SIZE(given));
    for (Py_ssize_t i = 0; ranks && i < PyTuple_GET_SIZE(given); i++)
        ranks[i] = ambi_py_to_dim(PyTuple_GET_ITEM(given, i), false);
    ambi_dims mesh = ambi_py_to_dims(PyTuple_GET_ITEM(parts, 1));
    Py_DECREF(parts);
    return ambi_ok() ? ambi_make_placement(AMBI_CPU, ranks, mesh) : NULL;
}

ambi_dims ambi_py_to_sbp(const char *name, PyObject *object) {
    PyObject *codes = object != Py_None && ambi_ok()
                          ? call_helper("codes_of", Py_BuildValue("sO", name, object))
                          : NULL;
    ambi_dims sbp = codes ? ambi_py_to_dims(codes) : AMBI_NO_DIMS;
    Py_XDECREF(codes);
    return sbp;
}

PyObject *ambi_py_wrap_placement(const ambi_placement *placement) {
    if (!placement)
        Py_RETURN_NONE;
    const ambi_dims *mesh = &placement->mesh;
    return call_helper("placement_from",
                       Py_BuildValue("NN", tuple_of(placement->ranks, placement->count),
                                     tuple_of(mesh->at, mesh->count)));
}

PyObject *ambi_py_wrap_sbp(const ambi_dims *sbp) {
    if (!sbp->count)
        Py_RETURN_NONE;
    return call_helper("sbp_from", Py_BuildValue("(N)", tuple_of(sbp->at, sbp->count)));
}
