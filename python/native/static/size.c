/* What Sizes can do beyond other Numbers: stay symbols, and take the value of an example call. */
#include "dispatch/trace.h"
#include "native/native.h"
#include "native/static/number.h"
#include "tensor/symbols.h"

static void fail_outside_trace(void) {
    ambi_fail(AMBI_CONVERSION_ERROR, "a symbolic size was used outside the trace that made it");
}

static PyObject *new_symbol(PyTypeObject *type, ambi_program *program, ambi_dim symbol,
                            int comparison) {
    if (!program)
        fail_outside_trace();
    ambi_py_number *self = ambi_ok() ? PyObject_New(ambi_py_number, type) : NULL;
    if (self) {
        self->tensor = NULL;
        self->symbol = symbol;
        self->program = ambi_retain(program);
        self->comparison = comparison;
        self->value = AMBI_UNSET;
    }
    return ambi_py_check((PyObject *)self);
}

static PyObject *wrap_symbol(PyTypeObject *type, ambi_dim symbol, int comparison) {
    return new_symbol(type, ambi_is_tracing() ? ambi_context.trace->program : NULL, symbol,
                      comparison);
}

PyObject *ambi_py_wrap_dim_of(const ambi_tensor *x, ambi_dim dim) {
    return x->program && ambi_dim_is_symbol(dim)
               ? new_symbol(&ambi_py_size_type, x->program, dim, 0)
               : ambi_py_wrap_dim(dim);
}

PyObject *ambi_py_wrap_dim(ambi_dim dim) {
    return ambi_dim_is_symbol(dim) ? wrap_symbol(&ambi_py_size_type, dim, 0)
                                   : ambi_py_check(PyLong_FromLongLong(dim));
}

static bool is_being_traced(const ambi_program *program) {
    return ambi_is_tracing() && ambi_context.trace->program == program;
}

void ambi_py_require_own_sizes(const ambi_tensor *x) {
    for (int axis = 0; x->program && axis < ambi_ndim(x); axis++)
        if (ambi_dim_is_symbol(ambi_axis_size(x, axis)) && !is_being_traced(x->program))
            fail_outside_trace();
}

ambi_dim ambi_py_symbol_of(PyObject *object) {
    const ambi_py_number *self = (ambi_py_number *)object;
    if (is_being_traced(self->program))
        return ambi_ok() ? self->symbol : 1;
    if (self->value == AMBI_UNSET)
        fail_outside_trace();
    return ambi_ok() ? self->value : 1;
}

/* Arithmetic */

/* A larger int is no size, and a product with it would soon leave the range of sizes. */
#define LARGEST_FACTOR (INT64_C(1) << 24)

/* Whether `object` is a Size, or an int of at most this magnitude. */
static bool is_size(PyObject *object, int64_t largest) {
    if (!PyLong_Check(object))
        return Py_IS_TYPE(object, &ambi_py_size_type);
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow && value >= -largest && value <= largest;
}

static bool is_positive(ambi_dim dim) {
    return ambi_dim_min(dim, 1) == 1;
}

static ambi_dim magnitude(ambi_dim dim) {
    return ambi_dim_max(dim, ambi_dim_multiply(dim, -1));
}

/* The algebra cancels a divisor without asking whether it is zero. */
static bool require_divisor(ambi_dim dim) {
    return ambi_dim_require((ambi_condition){1, magnitude(dim), .status = AMBI_ZERO_DIVISION_ERROR,
                                             .message = "division by zero"});
}

static ambi_dim power(ambi_dim base, int64_t exponent) {
    ambi_dim product = 1;
    for (int64_t i = 0; i < exponent; i++)
        product = ambi_dim_multiply(product, base);
    return product;
}

/* False if the result is no symbol. */
static bool combine(ambi_row row, ambi_dim a, ambi_dim b, ambi_dim *result) {
    bool divides = row == AMBI_ROW_floor_divide || row == AMBI_ROW_remainder;
    if (row == AMBI_ROW_add)
        *result = ambi_dim_add(a, b);
    else if (row == AMBI_ROW_subtract)
        *result = ambi_dim_subtract(a, b);
    else if (row == AMBI_ROW_multiply)
        *result = ambi_dim_multiply(a, b);
    else if (row == AMBI_ROW_negative)
        *result = ambi_dim_multiply(a, -1);
    else if (row == AMBI_ROW_abs)
        *result = magnitude(a);
    else if (row == AMBI_ROW_power && b >= 0 && b <= 2)
        *result = power(a, b);
    else if (divides && require_divisor(b))
        *result = ambi_dim_divide(a, b);
    else
        return false;
    if (row == AMBI_ROW_remainder)
        *result = ambi_dim_subtract(a, ambi_dim_multiply(*result, b));
    return true;
}

PyObject *ambi_py_operate_on_sizes(ambi_row row, PyObject *a, PyObject *b) {
    int64_t largest = row == AMBI_ROW_multiply ? LARGEST_FACTOR : AMBI_DIM_LIMIT / 4;
    ambi_dim result;
    if (!is_size(a, largest) || (b && !is_size(b, largest)) ||
        !combine(row, ambi_py_to_dim(a, false), b ? ambi_py_to_dim(b, false) : 0, &result))
        return NULL;
    return ambi_py_wrap_dim(result);
}

static bool holds(int64_t gap, int comparison) {
    const bool truths[] = {
        [Py_LT] =
            gap<0, [Py_LE] = gap <= 0, [Py_EQ] = gap == 0, [Py_NE] = gap != 0, [Py_GT] = gap> 0,
        [Py_GE] = gap >= 0};
    return truths[comparison];
}

/* The answer in the example call. The program insists on the answer, and not on the sizes. */
static PyObject *decide(ambi_dim gap, int comparison) {
    int64_t value = ambi_dim_example(gap);
    if (value == AMBI_UNSET) {
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a comparison of sizes that %s is known only when the program runs, but Python "
                  "needs its outcome now; use it in `if`, `while` or `assert`",
                  ambi_dim_is_from_data(gap) ? "depend on data" : "input_spec leaves open");
        return NULL;
    }
    bool answer = holds(value, comparison);
    bool may_be_below = holds(-1, comparison) == answer,
         may_be_above = holds(1, comparison) == answer;
    int64_t margin = holds(0, comparison) != answer;
    if (may_be_below && may_be_above)
        ambi_symbol_guard((ambi_condition){1, magnitude(gap)});
    else if (may_be_below)
        ambi_symbol_guard((ambi_condition){gap, -margin});
    else
        ambi_symbol_guard((ambi_condition){margin, gap, .equal = !may_be_above});
    return PyBool_FromLong(answer);
}

PyObject *ambi_py_compare_sizes(PyObject *a, PyObject *b, int comparison) {
    if (!is_size(a, AMBI_DIM_LIMIT / 4) || !is_size(b, AMBI_DIM_LIMIT / 4))
        return NULL;
    ambi_dim gap = ambi_dim_subtract(ambi_py_to_dim(a, false), ambi_py_to_dim(b, false));
    /* The range of the gap's sign. */
    int lowest = is_positive(gap) ? 1 : ambi_dim_min(gap, 0) == 0 ? 0 : -1;
    int highest = ambi_dim_max(gap, -1) == -1 ? -1 : ambi_dim_max(gap, 0) == 0 ? 0 : 1;
    bool is_open = false;
    for (int sign = lowest + 1; sign <= highest; sign++)
        is_open |= holds(sign, comparison) != holds(lowest, comparison);
    if (!is_open || !ambi_ok())
        return PyBool_FromLong(holds(lowest, comparison));
    return ambi_example_decides(gap) ? decide(gap, comparison)
                                     : wrap_symbol(&ambi_py_number_type, gap, comparison);
}

PyObject *ambi_py_specialize(PyObject *object) {
    ambi_py_number *self = (ambi_py_number *)object;
    ambi_dim symbol = ambi_py_symbol_of(object);
    if (!Py_IS_TYPE(object, &ambi_py_size_type))
        return decide(symbol, self->comparison);
    int64_t value = ambi_dim_specialize(symbol, "Python");
    self->value = ambi_ok() ? value : AMBI_UNSET;
    return PyLong_FromLongLong(value);
}
