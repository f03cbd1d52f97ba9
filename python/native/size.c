/* Symbolic sizes, which `shape` holds in a trace. Integer arithmetic keeps them symbolic. */
#include "dispatch/trace.h"
#include "native/native.h"
#include "tensor/symbols.h"

typedef struct {
    PyObject_HEAD
    ambi_dim symbol;
    ambi_program *program; /* owned; whose symbol it is */
} size_object;

static PyTypeObject size_type;

PyObject *ambi_py_wrap_dim(ambi_dim dim) {
    if (!ambi_dim_is_symbol(dim))
        return ambi_py_check(PyLong_FromLongLong(dim));
    if (!ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "a symbolic size was used outside the trace that made it");
    size_object *size = ambi_ok() ? PyObject_New(size_object, &size_type) : NULL;
    if (size) {
        size->symbol = dim;
        size->program = ambi_retain(ambi_context.trace->program);
    }
    return ambi_py_check((PyObject *)size);
}

ambi_dim ambi_py_unwrap_size(PyObject *object) {
    if (!Py_IS_TYPE(object, &size_type))
        return 0;
    const size_object *size = (size_object *)object;
    if (!ambi_is_tracing() || ambi_context.trace->program != size->program)
        ambi_fail(AMBI_CONVERSION_ERROR, "a symbolic size was used outside the trace that made it");
    return size->symbol;
}

static void size_dealloc(PyObject *self) {
    ambi_release(((size_object *)self)->program);
    PyObject_Free(self);
}

static PyObject *size_repr(PyObject *self) {
    const size_object *size = (size_object *)self;
    ambi_scope scope = ambi_scope_open();
    ambi_text text = {0};
    ambi_dim_print(&text, size->program->symbols, size->symbol);
    return ambi_py_finish(scope, PyUnicode_FromString(ambi_text_finish(&text)));
}

static PyObject *refuse(PyObject *self) {
    ambi_scope scope = ambi_scope_open();
    ambi_dim symbol = ambi_py_unwrap_size(self);
    ambi_fail(AMBI_CONVERSION_ERROR,
              "the size %s is symbolic, so Python cannot use its value; give it a number in "
              "input_spec",
              AMBI_DIM_TEXT(symbol));
    return ambi_py_finish(scope, NULL);
}

static int size_bool(PyObject *self) {
    refuse(self);
    return -1;
}

static bool is_size(PyObject *object) {
    return Py_IS_TYPE(object, &size_type) || (PyIndex_Check(object) && !PySequence_Check(object));
}

static PyObject *compute(PyObject *a, PyObject *b, ambi_dim (*on_sizes)(ambi_dim, ambi_dim),
                         ambi_py_operator on_tensors) {
    if (PySequence_Check(a) || PySequence_Check(b)) /* a tensor takes it; a list would repeat */
        Py_RETURN_NOTIMPLEMENTED;
    if (!on_sizes || !is_size(a) || !is_size(b))
        return ambi_py_operate(on_tensors, a, b);
    ambi_scope scope = ambi_scope_open();
    return ambi_py_finish(
        scope, ambi_py_wrap_dim(on_sizes(ambi_py_to_dim(a, false), ambi_py_to_dim(b, false))));
}

static ambi_dim dim_remainder(ambi_dim a, ambi_dim b) {
    return ambi_dim_subtract(a, ambi_dim_multiply(ambi_dim_divide(a, b), b));
}

#define ARITHMETIC(name, on_sizes)                                                                 \
    static PyObject *size_##name(PyObject *a, PyObject *b) {                                       \
        return compute(a, b, on_sizes, ambi_##name);                                               \
    }
ARITHMETIC(add, ambi_dim_add)
ARITHMETIC(subtract, ambi_dim_subtract)
ARITHMETIC(multiply, ambi_dim_multiply)
ARITHMETIC(floor_divide, ambi_dim_divide)
ARITHMETIC(remainder, dim_remainder)
ARITHMETIC(divide, NULL)

static PyObject *size_power(PyObject *a, PyObject *b, PyObject *modulus) {
    if (modulus != Py_None || (!PyFloat_Check(a) && !PyFloat_Check(b)))
        return refuse(Py_IS_TYPE(a, &size_type) ? a : Py_IS_TYPE(b, &size_type) ? b : modulus);
    return ambi_py_operate(ambi_power, a, b);
}

/* This makes `isinstance(size, int)` true, as it is eagerly. */
static PyObject *size_class(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure)) {
    return Py_NewRef(&PyLong_Type);
}

static PyObject *size_negative(PyObject *self) {
    ambi_scope scope = ambi_scope_open();
    return ambi_py_finish(scope,
                          ambi_py_wrap_dim(ambi_dim_multiply(ambi_py_unwrap_size(self), -1)));
}

/* Answers where the symbols' algebra knows the answer. */
static PyObject *size_compare(PyObject *self, PyObject *other, int comparison) {
    if (!is_size(other))
        return PyFloat_Check(other) ? refuse(self) : Py_NewRef(Py_NotImplemented);
    ambi_scope scope = ambi_scope_open();
    ambi_dim gap = ambi_dim_subtract(ambi_py_unwrap_size(self), ambi_py_to_dim(other, false));
    bool not_below = ambi_dim_min(gap, 0) == 0, not_above = ambi_dim_max(gap, 0) == 0;
    bool above = ambi_dim_min(gap, 1) == 1, below = ambi_dim_max(gap, -1) == -1;
    if (ambi_py_finish_status(scope) < 0)
        return NULL;
    if (above || below || gap == 0)
        Py_RETURN_RICHCOMPARE(above - below, 0, comparison);
    if (not_below && (comparison == Py_GE || comparison == Py_LT))
        return PyBool_FromLong(comparison == Py_GE);
    if (not_above && (comparison == Py_LE || comparison == Py_GT))
        return PyBool_FromLong(comparison == Py_LE);
    return refuse(self);
}

static Py_hash_t size_hash(PyObject *self) {
    refuse(self);
    return -1;
}

static PyTypeObject size_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ambi._native.Size",
    .tp_doc = "A size that is known only when the program runs.",
    .tp_basicsize = sizeof(size_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = size_dealloc,
    .tp_repr = size_repr,
    .tp_str = refuse,
    .tp_getset = (PyGetSetDef[]){{"__class__", size_class, NULL, NULL, NULL}, {0}},
    .tp_hash = size_hash,
    .tp_richcompare = size_compare,
    .tp_as_number = &(PyNumberMethods){.nb_add = size_add,
                                       .nb_subtract = size_subtract,
                                       .nb_multiply = size_multiply,
                                       .nb_floor_divide = size_floor_divide,
                                       .nb_remainder = size_remainder,
                                       .nb_true_divide = size_divide,
                                       .nb_power = size_power,
                                       .nb_negative = size_negative,
                                       .nb_bool = size_bool,
                                       .nb_int = refuse,
                                       .nb_float = refuse,
                                       .nb_index = refuse},
};

int ambi_py_add_size(PyObject *module) {
    return PyModule_AddType(module, &size_type);
}
