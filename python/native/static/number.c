/* The types Number and Size, which share their operators. */
#include "native/static/number.h"

#include "ir/program.h"
#include "native/native.h"
#include "ops/control/numbers.h"
#include "tensor/symbols.h"

PyObject *ambi_py_wrap_number(ambi_tensor *tensor) {
    ambi_py_number *self = PyObject_New(ambi_py_number, &ambi_py_number_type);
    if (self) {
        self->tensor = ambi_retain(tensor);
        self->program = NULL;
        tensor->wrapper = self;
    }
    return ambi_py_check((PyObject *)self);
}

static void number_dealloc(PyObject *object) {
    ambi_py_number *self = (ambi_py_number *)object;
    if (self->tensor && self->tensor->wrapper == self)
        self->tensor->wrapper = NULL;
    ambi_release(self->tensor);
    ambi_release(self->program);
    PyObject_Free(object);
}

static bool is_size(PyObject *object) {
    return Py_IS_TYPE(object, &ambi_py_size_type);
}

static const ambi_row comparison_rows[] = {
    [Py_LT] = AMBI_ROW_less,      [Py_LE] = AMBI_ROW_less_equal, [Py_EQ] = AMBI_ROW_equal,
    [Py_NE] = AMBI_ROW_not_equal, [Py_GT] = AMBI_ROW_greater,    [Py_GE] = AMBI_ROW_greater_equal};

/* A symbol makes its nodes at each use, as a node inside a block could not serve after it. */
ambi_tensor *ambi_py_number_tensor(PyObject *object) {
    const ambi_py_number *self = (ambi_py_number *)object;
    if (self->tensor)
        return self->tensor;
    ambi_tensor *size = ambi_dim_scalar(ambi_py_symbol_of(object));
    return is_size(object)
               ? size
               : ambi_number_operate(comparison_rows[self->comparison], size, ambi_integer(0));
}

ambi_dtype ambi_py_number_dtype(PyObject *object) {
    const ambi_tensor *tensor = ((ambi_py_number *)object)->tensor;
    return tensor ? ambi_dtype_of(tensor) : is_size(object) ? AMBI_INT64 : AMBI_BOOL;
}

bool ambi_py_same_number(PyObject *a, PyObject *b) {
    const ambi_py_number *first = (ambi_py_number *)a, *second = (ambi_py_number *)b;
    if (first->tensor || second->tensor)
        return first->tensor == second->tensor;
    return Py_TYPE(a) == Py_TYPE(b) && first->program == second->program &&
           first->symbol == second->symbol && first->comparison == second->comparison;
}

static PyTypeObject *class_of(PyObject *self) {
    ambi_dtype dtype = ambi_py_number_dtype(self);
    return dtype == AMBI_BOOL ? &PyBool_Type : dtype == AMBI_INT64 ? &PyLong_Type : &PyFloat_Type;
}

/* Operators */

/* NumPy's scalars are not, though some are floats: they have rules of their own. */
static bool is_python_number(PyObject *object) {
    return ambi_py_is_symbolic(object) || PyLong_Check(object) || PyComplex_CheckExact(object) ||
           (PyFloat_Check(object) && !PyObject_CheckBuffer(object));
}

/* An int beyond 64 bits serves only where Python would make a float of it. */
static ambi_tensor *operand(PyObject *object, bool as_float) {
    int overflow = 0;
    if (PyLong_Check(object))
        PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow && !as_float)
        return AMBI_RAISE(AMBI_CONVERSION_ERROR,
                          "a program computes with ints of 64 bits, and this one is longer; make "
                          "it a float");
    if (!overflow && !PyFloat_Check(object))
        return ambi_py_to_tensor(object);
    double value = PyFloat_AsDouble(object);
    if (PyErr_Occurred())
        ambi_py_fail();
    return ambi_scalar(value);
}

static PyObject *on_tensors(ambi_row row, PyObject *a, PyObject *b) {
    if (!is_python_number(a) || (b && !is_python_number(b)))
        Py_RETURN_NOTIMPLEMENTED;
    bool as_float = ambi_py_number_dtype(b && !ambi_py_is_symbolic(a) ? b : a) == AMBI_FLOAT64 ||
                    row == AMBI_ROW_divide || ambi_elementwise_rows[row].test;
    ambi_tensor *x = operand(a, as_float);
    return ambi_py_wrap(ambi_number_operate(row, x, b ? operand(b, as_float) : NULL));
}

static PyObject *operate(ambi_row row, PyObject *a, PyObject *b) {
    ambi_scope scope = ambi_scope_open();
    PyObject *result = ambi_py_operate_on_sizes(row, a, b);
    return ambi_py_finish(scope, result || !ambi_ok() ? result : on_tensors(row, a, b));
}

static PyObject *number_compare(PyObject *a, PyObject *b, int comparison) {
    ambi_scope scope = ambi_scope_open();
    PyObject *result = ambi_py_compare_sizes(a, b, comparison);
    return ambi_py_finish(
        scope, result || !ambi_ok() ? result : on_tensors(comparison_rows[comparison], a, b));
}

#define BINARY(name)                                                                               \
    static PyObject *number_##name(PyObject *a, PyObject *b) {                                     \
        return operate(AMBI_ROW_##name, a, b);                                                     \
    }
BINARY(add)
BINARY(subtract)
BINARY(multiply)
BINARY(divide)
BINARY(floor_divide)
BINARY(remainder)
BINARY(bitwise_and)
BINARY(bitwise_or)
BINARY(bitwise_xor)
BINARY(left_shift)
BINARY(right_shift)

#define UNARY(name)                                                                                \
    static PyObject *number_##name(PyObject *self) {                                               \
        return operate(AMBI_ROW_##name, self, NULL);                                               \
    }
UNARY(negative)
UNARY(abs)
UNARY(invert)

static PyObject *number_positive(PyObject *self) {
    if (ambi_py_number_dtype(self) != AMBI_BOOL)
        return Py_NewRef(self);
    ambi_scope scope = ambi_scope_open();
    return ambi_py_return(scope, ambi_number_cast(ambi_py_number_tensor(self), AMBI_INT64));
}

static PyObject *number_divmod(PyObject *a, PyObject *b) {
    PyObject *quotient = number_floor_divide(a, b);
    if (!quotient || quotient == Py_NotImplemented)
        return quotient;
    return Py_BuildValue("NN", quotient, number_remainder(a, b));
}

/* What needs the value */

static PyObject *real_value(PyObject *self) {
    if (!ambi_py_is_symbolic(self))
        return Py_NewRef(self);
    ambi_scope scope = ambi_scope_open();
    if (((ambi_py_number *)self)->tensor)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "this %s is known only when the program runs, but the code needs its value now; "
                  "compute with it instead, or return it and use it outside",
                  class_of(self)->tp_name);
    return ambi_py_finish(scope, ambi_ok() ? ambi_py_specialize(self) : NULL);
}

static PyObject *with_value(PyObject *self, PyObject *(*function)(PyObject *)) {
    PyObject *value = real_value(self), *result = value ? function(value) : NULL;
    Py_XDECREF(value);
    return result;
}

static PyObject *number_int(PyObject *self) {
    return with_value(self, PyNumber_Long);
}

static PyObject *number_float(PyObject *self) {
    return with_value(self, PyNumber_Float);
}

static PyObject *number_str(PyObject *self) {
    return with_value(self, PyObject_Str);
}

static PyObject *number_index(PyObject *self) {
    if (ambi_py_number_dtype(self) == AMBI_FLOAT64)
        return PyErr_Format(PyExc_TypeError, "'float' object cannot be interpreted as an integer");
    return number_int(self);
}

/* A size need only stay on its side of 0. */
static int number_bool(PyObject *self) {
    PyObject *test = is_size(self) ? number_compare(self, Py_False, Py_NE) : Py_NewRef(self);
    PyObject *value = test ? real_value(test) : NULL;
    int truth = value ? PyObject_IsTrue(value) : -1;
    Py_XDECREF(test);
    Py_XDECREF(value);
    return truth;
}

static Py_hash_t number_hash(PyObject *self) {
    PyObject *value = real_value(self);
    Py_hash_t hash = value ? PyObject_Hash(value) : -1;
    Py_XDECREF(value);
    return hash;
}

/* Whether a lazy int is meant to be negative, as `-i` is. */
static bool is_negated(PyObject *object) {
    const ambi_py_number *self = (ambi_py_number *)object;
    if (!ambi_py_is_symbolic(object) || class_of(object) != &PyLong_Type)
        return false;
    if (self->tensor) {
        const ambi_node *producer = self->tensor->value->producer;
        return producer && producer->primitive == AMBI_ROW_PRIMITIVE(negative);
    }
    return self->program->symbols == ambi_context.symbols && ambi_dim_max(self->symbol, 0) == 0;
}

/* The sign of the exponent decides whether that gives an int or a float. */
static PyObject *inverse_power(PyObject *base, PyObject *exponent) {
    static PyObject *function;
    PyObject *arguments = PyTuple_Pack(1, exponent);
    PyObject *result = arguments ? ambi_py_call_method(&function, "ambi.static._converted.folds",
                                                       "power", base, arguments, NULL)
                                 : NULL;
    Py_XDECREF(arguments);
    return result;
}

static PyObject *number_power(PyObject *a, PyObject *b, PyObject *modulus) {
    bool is_int = PyLong_Check(a) || (ambi_py_is_symbolic(a) && class_of(a) != &PyFloat_Type);
    if (modulus == Py_None && is_int && is_negated(b))
        return inverse_power(a, b);
    if (modulus == Py_None)
        return operate(AMBI_ROW_power, a, b);
    PyObject *x = real_value(a), *y = x ? real_value(b) : NULL, *m = y ? real_value(modulus) : NULL;
    PyObject *result = m ? PyNumber_Power(x, y, m) : NULL;
    Py_XDECREF(x);
    Py_XDECREF(y);
    Py_XDECREF(m);
    return result;
}

/* Methods such as `bit_length` are those of the value. */
static PyObject *number_attribute(PyObject *self, PyObject *name) {
    PyObject *result = PyObject_GenericGetAttr(self, name);
    if (result || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return result;
    PyErr_Clear();
    if (!PyObject_HasAttr((PyObject *)class_of(self), name))
        return PyErr_Format(PyExc_AttributeError, "'%s' object has no attribute %R",
                            class_of(self)->tp_name, name);
    PyObject *value = real_value(self);
    result = value ? PyObject_GetAttr(value, name) : NULL;
    Py_XDECREF(value);
    return result;
}

static PyObject *number_format(PyObject *self, PyObject *specification) {
    PyObject *value = real_value(self);
    PyObject *text = value ? PyObject_Format(value, specification) : NULL;
    Py_XDECREF(value);
    return text;
}

static PyObject *number_repr(PyObject *object) {
    const ambi_py_number *self = (ambi_py_number *)object;
    if (!is_size(object))
        return PyUnicode_FromFormat("<lazy %s>", class_of(object)->tp_name);
    if (self->program->symbols == ambi_context.symbols &&
        ambi_dim_example(self->symbol) != AMBI_UNSET)
        return number_str(object);
    ambi_scope scope = ambi_scope_open();
    ambi_text text = {0};
    ambi_dim_print(&text, self->program->symbols, self->symbol);
    return ambi_py_finish(scope, PyUnicode_FromString(ambi_text_finish(&text)));
}

/* Methods */

static PyObject *to_whole(PyObject *self, ambi_row row) {
    if (ambi_py_number_dtype(self) != AMBI_FLOAT64)
        return number_positive(self);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *whole = ambi_number_operate(row, ambi_py_number_tensor(self), NULL);
    return ambi_py_return(scope, ambi_number_cast(whole, AMBI_INT64));
}

#define WHOLE(name)                                                                                \
    static PyObject *number_##name(PyObject *self, PyObject *Py_UNUSED(unused)) {                  \
        return to_whole(self, AMBI_ROW_##name);                                                    \
    }
WHOLE(floor)
WHOLE(ceil)
WHOLE(trunc)

static PyObject *number_round(PyObject *self, PyObject *arguments) {
    PyObject *given = Py_None;
    if (!PyArg_ParseTuple(arguments, "|O", &given))
        return NULL;
    if (given == Py_None)
        return to_whole(self, AMBI_ROW_rint);
    Py_ssize_t digits = PyNumber_AsSsize_t(given, NULL);
    if (PyErr_Occurred())
        return NULL;
    if (digits >= 0 && ambi_py_number_dtype(self) != AMBI_FLOAT64)
        return number_positive(self);
    if (digits < 0 || digits > 22) {
        PyObject *value = real_value(self);
        PyObject *rounded = value ? PyObject_CallMethod(value, "__round__", "n", digits) : NULL;
        Py_XDECREF(value);
        return rounded;
    }
    ambi_scope scope = ambi_scope_open();
    return ambi_py_return(scope, ambi_number_round(ambi_py_number_tensor(self), (int)digits));
}

static PyObject *number_copy(PyObject *self, PyObject *Py_UNUSED(memo)) {
    return Py_NewRef(self);
}

static PyObject *number_array(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static PyObject *function;
    PyObject *value = real_value(self);
    PyObject *array = value ? ambi_py_call_method(&function, "ambi._interchange", "number_array",
                                                  value, arguments, keywords)
                            : NULL;
    Py_XDECREF(value);
    return array;
}

static PyObject *number_ufunc(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static PyObject *function;
    return ambi_py_call_method(&function, "ambi.static._values.arrays", "array_ufunc", self,
                               arguments, keywords);
}

static PyMethodDef methods[] = {
    {"__floor__", number_floor, METH_NOARGS, NULL},
    {"__ceil__", number_ceil, METH_NOARGS, NULL},
    {"__trunc__", number_trunc, METH_NOARGS, NULL},
    {"__round__", number_round, METH_VARARGS, NULL},
    {"__format__", number_format, METH_O, NULL},
    {"__copy__", number_copy, METH_NOARGS, NULL},
    {"__deepcopy__", number_copy, METH_O, NULL},
    AMBI_PY_PROTOCOL("__array__", number_array),
    AMBI_PY_PROTOCOL("__array_ufunc__", number_ufunc),
    {0},
};

/* This makes `isinstance` answer as it does eagerly. */
static PyObject *get_class(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(class_of(self));
}

static PyGetSetDef properties[] = {{"__class__", get_class, NULL, NULL, NULL}, {0}};

static PyNumberMethods operators = {
    .nb_add = number_add,
    .nb_subtract = number_subtract,
    .nb_multiply = number_multiply,
    .nb_true_divide = number_divide,
    .nb_floor_divide = number_floor_divide,
    .nb_remainder = number_remainder,
    .nb_divmod = number_divmod,
    .nb_power = number_power,
    .nb_and = number_bitwise_and,
    .nb_or = number_bitwise_or,
    .nb_xor = number_bitwise_xor,
    .nb_lshift = number_left_shift,
    .nb_rshift = number_right_shift,
    .nb_negative = number_negative,
    .nb_positive = number_positive,
    .nb_absolute = number_abs,
    .nb_invert = number_invert,
    .nb_bool = number_bool,
    .nb_int = number_int,
    .nb_float = number_float,
    .nb_index = number_index,
};

#define NUMBER_TYPE(name, doc)                                                                     \
    {                                                                                              \
        .ob_base = {PyObject_HEAD_INIT(NULL) 0}, .tp_name = (name), .tp_doc = (doc),               \
        .tp_basicsize = sizeof(ambi_py_number),                                                    \
        .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,                        \
        .tp_dealloc = number_dealloc, .tp_repr = number_repr, .tp_str = number_str,                \
        .tp_hash = number_hash, .tp_getattro = number_attribute, .tp_richcompare = number_compare, \
        .tp_as_number = &operators, .tp_methods = methods, .tp_getset = properties,                \
    }

PyTypeObject ambi_py_number_type = NUMBER_TYPE(
    "ambi._native.Number", "A bool, int or float that is known only when the program runs.");
PyTypeObject ambi_py_size_type =
    NUMBER_TYPE("ambi._native.Size", "A size that is known only when the program runs.");

int ambi_py_add_size(PyObject *module) {
    return PyModule_AddType(module, &ambi_py_size_type) < 0
               ? -1
               : PyModule_AddType(module, &ambi_py_number_type);
}
