/* A Tensor's operators. */
#include "native/data.h"
#include "native/native.h"
#include "ops/primitives/elementwise.h"

typedef ambi_tensor *(*binary_function)(ambi_tensor *, ambi_tensor *);

/* NULL for an object that is nothing like an array. */
static ambi_tensor *operand(PyObject *object, PyObject *other) {
    ambi_tensor *x = ambi_py_to_operand_among(object, &other, 1);
    return x ? ambi_py_beside(object, x, &other, 1) : NULL;
}

static PyObject *operate(binary_function function, PyObject *a, PyObject *b) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = operand(a, b), *y = x ? operand(b, a) : NULL;
    if (!y)
        return ambi_py_finish(scope, Py_NewRef(Py_NotImplemented));
    return ambi_py_return(scope, function(x, y));
}

static PyObject *in_place(ambi_row row, PyObject *a, PyObject *b) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = ambi_py_unwrap(a), *y = operand(b, a);
    if (!y)
        return ambi_py_finish(scope, Py_NewRef(Py_NotImplemented));
    ambi_apply_row_into(row, x, y);
    return ambi_py_finish(scope, Py_NewRef(a));
}

#define OPERATOR(name)                                                                             \
    static PyObject *name##_operator(PyObject *a, PyObject *b) {                                   \
        return operate(ambi_##name, a, b);                                                         \
    }                                                                                              \
    static PyObject *name##_in_place(PyObject *a, PyObject *b) {                                   \
        return in_place(AMBI_ROW_##name, a, b);                                                    \
    }
OPERATOR(add)
OPERATOR(subtract)
OPERATOR(multiply)
OPERATOR(divide)
OPERATOR(floor_divide)
OPERATOR(remainder)
OPERATOR(power)
OPERATOR(bitwise_and)
OPERATOR(bitwise_or)
OPERATOR(bitwise_xor)
OPERATOR(left_shift)
OPERATOR(right_shift)

static PyObject *power_slot(PyObject *a, PyObject *b, PyObject *modulus) {
    return modulus == Py_None ? power_operator(a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *power_in_place_slot(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
    return power_in_place(a, b);
}

static PyObject *matmul_operator(PyObject *a, PyObject *b) {
    return operate(ambi_matmul, a, b);
}

static ambi_tensor *matmul_into(ambi_tensor *x, ambi_tensor *y) {
    ambi_tensor *product = ambi_matmul(x, y);
    if (ambi_ok() && !ambi_casts_within_kind(ambi_dtype_of(product), ambi_dtype_of(x)))
        return AMBI_RAISE(
            AMBI_TYPE_ERROR, "matmul: a result of dtype %s cannot be stored in place as %s",
            ambi_dtype_name(ambi_dtype_of(product)), ambi_dtype_name(ambi_dtype_of(x)));
    ambi_require_same_shape("matmul in place", &product->array, &x->array);
    return ambi_assign(x, product);
}

static PyObject *matmul_in_place(PyObject *a, PyObject *b) {
    return operate(matmul_into, a, b);
}

static PyObject *divmod_operator(PyObject *a, PyObject *b) {
    PyObject *quotient = floor_divide_operator(a, b);
    if (!quotient || quotient == Py_NotImplemented)
        return quotient;
    return Py_BuildValue("NN", quotient, remainder_operator(a, b));
}

PyObject *ambi_py_compare(PyObject *a, PyObject *b, int comparison) {
    static ambi_tensor *(*const comparisons[])(ambi_tensor *, ambi_tensor *) = {
        [Py_LT] = ambi_less,      [Py_LE] = ambi_less_equal, [Py_EQ] = ambi_equal,
        [Py_NE] = ambi_not_equal, [Py_GT] = ambi_greater,    [Py_GE] = ambi_greater_equal};
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = operand(a, b), *y = x ? operand(b, a) : NULL;
    if (!y)
        return ambi_py_finish(scope, Py_NewRef(Py_NotImplemented));
    return ambi_py_return(scope, comparisons[comparison](x, ambi_py_compared(b, y, x)));
}

#define UNARY_OPERATOR(name)                                                                       \
    static PyObject *name##_operator(PyObject *self) {                                             \
        ambi_scope scope = ambi_scope_open();                                                      \
        return ambi_py_return(scope, ambi_##name(ambi_py_unwrap(self)));                           \
    }
UNARY_OPERATOR(negative)
UNARY_OPERATOR(copy)
UNARY_OPERATOR(abs)
UNARY_OPERATOR(invert)

/* Applies `convert` to the only element. */
static PyObject *to_number(PyObject *self, const char *name, PyObject *(*convert)(PyObject *)) {
    ambi_scope scope = ambi_scope_open();
    PyObject *item = ambi_py_finish(scope, ambi_py_item(ambi_py_unwrap(self), name));
    PyObject *number = item ? convert(item) : NULL;
    Py_XDECREF(item);
    return number;
}

static PyObject *to_int(PyObject *self) {
    return to_number(self, "int", PyNumber_Long);
}

static PyObject *to_float(PyObject *self) {
    return to_number(self, "float", PyNumber_Float);
}

static PyObject *to_index(PyObject *self) {
    const ambi_tensor *x = ambi_py_unwrap(self);
    if (ambi_ndim(x) != 0 || !ambi_is_kind(ambi_dtype_of(x), AMBI_INTEGER))
        return PyErr_Format(PyExc_TypeError, "only a 0-d integer tensor can serve as an integer");
    return to_int(self);
}

static int to_bool(PyObject *self) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = ambi_py_unwrap(self);
    u8 truth = 0;
    if (!ambi_is_tracing() && ambi_element_count(ambi_prepare(x)) != 1)
        ambi_fail(AMBI_VALUE_ERROR,
                  "the truth of a tensor of shape %s is ambiguous; use any() or all()",
                  AMBI_SHAPE_TEXT(&x->array));
    ambi_read_one("bool", x, &truth, AMBI_BOOL);
    return ambi_py_finish_status(scope) < 0 ? -1 : truth != 0;
}

PyNumberMethods ambi_py_tensor_as_number = {
    .nb_add = add_operator,
    .nb_subtract = subtract_operator,
    .nb_multiply = multiply_operator,
    .nb_true_divide = divide_operator,
    .nb_floor_divide = floor_divide_operator,
    .nb_remainder = remainder_operator,
    .nb_divmod = divmod_operator,
    .nb_power = power_slot,
    .nb_and = bitwise_and_operator,
    .nb_or = bitwise_or_operator,
    .nb_xor = bitwise_xor_operator,
    .nb_lshift = left_shift_operator,
    .nb_rshift = right_shift_operator,
    .nb_matrix_multiply = matmul_operator,
    .nb_inplace_add = add_in_place,
    .nb_inplace_subtract = subtract_in_place,
    .nb_inplace_multiply = multiply_in_place,
    .nb_inplace_true_divide = divide_in_place,
    .nb_inplace_floor_divide = floor_divide_in_place,
    .nb_inplace_remainder = remainder_in_place,
    .nb_inplace_power = power_in_place_slot,
    .nb_inplace_and = bitwise_and_in_place,
    .nb_inplace_or = bitwise_or_in_place,
    .nb_inplace_xor = bitwise_xor_in_place,
    .nb_inplace_lshift = left_shift_in_place,
    .nb_inplace_rshift = right_shift_in_place,
    .nb_inplace_matrix_multiply = matmul_in_place,
    .nb_negative = negative_operator,
    .nb_positive = copy_operator,
    .nb_absolute = abs_operator,
    .nb_invert = invert_operator,
    .nb_bool = to_bool,
    .nb_int = to_int,
    .nb_float = to_float,
    .nb_index = to_index,
};
