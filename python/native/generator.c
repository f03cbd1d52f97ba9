#include "native/generator.h"

#include "native/native.h"

typedef struct {
    PyObject_HEAD
    ambi_generator *generator; /* owned, and the same for life, so programs may hold its state */
    PyObject *weak_references;
} generator_object;

ambi_generator *ambi_py_generator_of(PyObject *object) {
    return Py_IS_TYPE(object, &ambi_py_generator_type) ? ((generator_object *)object)->generator
                                                       : NULL;
}

/* Seeds */

/* A step of SplitMix64. Users keep their seeds, so this must never change. */
static uint64_t stir(uint64_t seed, uint64_t word) {
    seed = (seed ^ word) + 0x9E3779B97F4A7C15U;
    seed = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9U;
    seed = (seed ^ seed >> 27) * 0x94D049BB133111EBU;
    return seed ^ seed >> 31;
}

/* An int below 2^64 is its own seed. */
static uint64_t seed_of_integer(PyObject *object) {
    if (!PyIndex_Check(object))
        ambi_fail(AMBI_TYPE_ERROR, "seed: a seed is an integer or a sequence of them, not %s",
                  Py_TYPE(object)->tp_name);
    PyObject *rest = ambi_ok() ? ambi_py_check(PyNumber_Index(object)) : NULL;
    uint64_t seed = 0;
    for (bool first = true; rest && ambi_ok(); first = false) {
        int overflow;
        long long small = PyLong_AsLongLongAndOverflow(rest, &overflow);
        if (overflow ? overflow < 0 : small < 0)
            ambi_py_check(PyErr_Format(PyExc_ValueError, "seed: %R is negative", rest));
        if (!ambi_ok() || small == 0)
            break;
        uint64_t word = PyLong_AsUnsignedLongLongMask(rest);
        seed = first ? word : stir(stir(0, seed), word);
        Py_SETREF(rest, ambi_py_check(PyObject_CallMethod(rest, "__rshift__", "i", 64)));
    }
    Py_XDECREF(rest);
    return seed;
}

/* Tensors and arrays are sequences by their class, even with no axis. */
static bool has_items(PyObject *object) {
    if (!PySequence_Check(object) || PyUnicode_Check(object))
        return false;
    bool sized = PySequence_Size(object) >= 0;
    ambi_py_forgive();
    return sized;
}

const uint64_t *ambi_py_to_seed(PyObject *object, uint64_t *room) {
    if (object == Py_None || !ambi_ok())
        return NULL;
    *room = 0;
    if (!has_items(object)) {
        *room = seed_of_integer(object);
        return room;
    }
    PyObject *items = ambi_py_check(PySequence_Tuple(object));
    for (Py_ssize_t i = 0; items && i < PyTuple_GET_SIZE(items); i++)
        *room = stir(*room, seed_of_integer(PyTuple_GET_ITEM(items, i)));
    Py_XDECREF(items);
    return room;
}

/* The class */

static PyObject *generator_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *seed = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O:Generator", (char *[]){"seed", NULL},
                                     &seed))
        return NULL;
    ambi_scope scope = ambi_scope_open();
    ambi_generator *generator = ambi_generator_new(ambi_py_to_seed(seed, &(uint64_t){0}));
    PyObject *self = generator ? type->tp_alloc(type, 0) : NULL;
    if (self)
        ((generator_object *)self)->generator = ambi_retain(generator);
    return ambi_py_finish(scope, self);
}

static void generator_dealloc(PyObject *self) {
    if (((generator_object *)self)->weak_references)
        PyObject_ClearWeakRefs(self);
    ambi_release(((generator_object *)self)->generator);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *generator_reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return Py_BuildValue("O(i)N", Py_TYPE(self), 0, PyObject_CallMethod(self, "get_state", NULL));
}

static PyObject *generator_setstate(PyObject *self, PyObject *state) {
    return PyObject_CallMethod(self, "set_state", "(O)", state);
}

PyTypeObject ambi_py_generator_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ambi.random.Generator",
    .tp_doc = "Generator(seed=None)\n--\n\n"
              "A stream of its own, whose methods are the functions of `ambi.random`.",
    .tp_basicsize = sizeof(generator_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_weaklistoffset = offsetof(generator_object, weak_references),
    .tp_new = generator_new,
    .tp_dealloc = generator_dealloc,
    .tp_methods = (PyMethodDef[]){{"__reduce__", generator_reduce, METH_NOARGS, NULL},
                                  {"__setstate__", generator_setstate, METH_O, NULL},
                                  {0}},
};
