#include "ops/control/numbers.h"

#include "ops/global/layouts.h"
#include "ops/ops.h"
#include "ops/primitives/number_checks.h"

/* `x` is a new tensor, or a number already. */
static ambi_tensor *as_number(ambi_tensor *x) {
    if (ambi_ok()) {
        x->weak = x->read_only = true;
        x->per_rank = false;
    }
    return x;
}

static bool is_float(const ambi_tensor *x) {
    return ambi_is_kind(ambi_dtype_of(x), AMBI_REAL);
}

static ambi_tensor *refuse_complex(void) {
    return AMBI_RAISE(AMBI_CONVERSION_ERROR,
                      "a complex Python number cannot wait until the program runs; keep the value "
                      "in a tensor");
}

ambi_tensor *ambi_number_of(const char *name, ambi_tensor *x) {
    if (x->weak)
        return x;
    x = ambi_prepare(x);
    if (!ambi_dim_require_equal(ambi_element_count(x), 1))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: needs a tensor with one element, not one of shape %s", name,
                          AMBI_SHAPE_TEXT(&x->array));
    ambi_dtype own = ambi_dtype_of(x);
    if (ambi_is_kind(own, AMBI_COMPLEX))
        return refuse_complex();
    ambi_dtype dtype = own == AMBI_BOOL ? own : is_float(x) ? AMBI_FLOAT64 : AMBI_INT64;
    x = ambi_to_layout(ambi_detach(ambi_ndim(x) ? ambi_reshape(x, AMBI_NO_DIMS) : x), NULL);
    if (own == AMBI_UINT64)
        ambi_check_number(AMBI_CHECK_INTEGER, x, x);
    return as_number(own == dtype ? ambi_copy(x) : ambi_astype(x, dtype));
}

ambi_tensor *ambi_number_cast(ambi_tensor *x, ambi_dtype dtype) {
    if (dtype == AMBI_INT64 && is_float(x))
        ambi_check_number(AMBI_CHECK_INTEGER, x, x);
    return as_number(ambi_astype(x, dtype));
}

static bool is_bitwise(ambi_row row) {
    return row == AMBI_ROW_bitwise_and || row == AMBI_ROW_bitwise_or || row == AMBI_ROW_bitwise_xor;
}

/* The type that an operator computes in. */
static ambi_dtype operand_type(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    ambi_dtype dtype = ambi_promote_types(ambi_dtype_of(x), ambi_dtype_of(y));
    bool inverts = row == AMBI_ROW_power && y->literal && ambi_item(y) < 0;
    if (ambi_is_kind(dtype, AMBI_COMPLEX))
        refuse_complex();
    if (row == AMBI_ROW_divide || inverts)
        return AMBI_FLOAT64;
    return dtype == AMBI_BOOL && !is_bitwise(row) ? AMBI_INT64 : dtype;
}

static void check_operands(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    bool is_positive = y->literal && ambi_item(y) > 0;
    switch (row) {
    case AMBI_ROW_divide:
    case AMBI_ROW_floor_divide:
    case AMBI_ROW_remainder:
        if (!is_positive)
            ambi_check_number(
                row == AMBI_ROW_remainder ? AMBI_CHECK_REMAINDER : AMBI_CHECK_QUOTIENT, x, y);
        return;
    case AMBI_ROW_power:
        ambi_check_number(AMBI_CHECK_POWER, x, y);
        return;
    default:
        break;
    }
    if (is_float(x))
        return;
    if (row == AMBI_ROW_add)
        ambi_check_number(AMBI_CHECK_SUM, x, y);
    else if (row == AMBI_ROW_subtract)
        ambi_check_number(AMBI_CHECK_DIFFERENCE, x, y);
    else if (row == AMBI_ROW_negative || row == AMBI_ROW_abs)
        ambi_check_number(AMBI_CHECK_DIFFERENCE, ambi_integer(0), x);
    else if (row == AMBI_ROW_multiply)
        ambi_check_number(AMBI_CHECK_PRODUCT, x, y);
    else if (row == AMBI_ROW_left_shift)
        ambi_check_number(AMBI_CHECK_LEFT_SHIFT, x, y);
    else if (row == AMBI_ROW_right_shift && !is_positive)
        ambi_check_number(AMBI_CHECK_RIGHT_SHIFT, x, y);
}

/* Where an operand is infinite, the row's quotient is the Array API's, and Python's differs. */
static ambi_tensor *as_python_floors(ambi_tensor *x, ambi_tensor *y, ambi_tensor *quotient) {
    ambi_tensor *rest = ambi_number_operate(AMBI_ROW_remainder, x, y);
    ambi_tensor *is_finite = ambi_number_math(AMBI_ROW_isfinite, rest, NULL);
    ambi_tensor *is_nan = ambi_number_math(AMBI_ROW_isnan, rest, NULL);
    return ambi_number_choose(is_finite, quotient,
                              ambi_number_choose(is_nan, rest, ambi_scalar(-1)));
}

static ambi_tensor *apply_to_numbers(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    row = row == AMBI_ROW_power && is_float(x) ? AMBI_ROW_number_power : row;
    const ambi_primitive *primitive = &ambi_elementwise_rows[row].primitive;
    return ambi_apply(primitive, NULL, (ambi_tensor *[]){x, y}, primitive->inputs);
}

ambi_tensor *ambi_number_operate(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    ambi_dtype dtype = operand_type(row, x, y ? y : x);
    ambi_require_kind(ambi_elementwise_rows[row].primitive.name, dtype,
                      ambi_elementwise_rows[row].kinds);
    x = ambi_astype(x, dtype);
    y = y ? ambi_astype(y, dtype) : x;
    if (ambi_ok())
        check_operands(row, x, y);
    ambi_tensor *result = as_number(apply_to_numbers(row, x, y));
    return row == AMBI_ROW_floor_divide && is_float(x) ? as_python_floors(x, y, result) : result;
}

ambi_tensor *ambi_number_math(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    const ambi_elementwise *facts = &ambi_elementwise_rows[row];
    x = ambi_astype(x, AMBI_FLOAT64);
    y = y ? ambi_astype(y, AMBI_FLOAT64) : x;
    ambi_tensor *result = apply_to_numbers(row, x, y);
    if (row == AMBI_ROW_power)
        ambi_check_number(AMBI_CHECK_MATH_POWER, x, y);
    else if (facts->primitive.inputs == 1 && !facts->test)
        ambi_check_number(AMBI_CHECK_MATH, x, result);
    return as_number(result);
}

ambi_tensor *ambi_number_choose(ambi_tensor *condition, ambi_tensor *x, ambi_tensor *y) {
    ambi_dtype dtype = ambi_promote_types(ambi_dtype_of(x), ambi_dtype_of(y));
    ambi_tensor *operands[] = {condition, ambi_astype(x, dtype), ambi_astype(y, dtype)};
    return as_number(ambi_apply(&ambi_where_elementwise.primitive, NULL, operands, 3));
}

/* The upper half of the significand of `x`, so that products of halves are exact. */
static ambi_tensor *upper_half(ambi_tensor *x) {
    ambi_tensor *spread = ambi_multiply(x, ambi_scalar(0x1p27 + 1));
    return ambi_subtract(spread, ambi_subtract(spread, x));
}

/* What rounding took from `product`, which is a * b (Dekker, 1971). */
static ambi_tensor *product_error(ambi_tensor *a, ambi_tensor *b, ambi_tensor *product) {
    ambi_tensor *a_high = upper_half(a), *a_low = ambi_subtract(a, a_high);
    ambi_tensor *b_high = upper_half(b), *b_low = ambi_subtract(b, b_high);
    ambi_tensor *error = ambi_subtract(ambi_multiply(a_high, b_high), product);
    error = ambi_add(ambi_add(error, ambi_multiply(a_high, b_low)), ambi_multiply(a_low, b_high));
    return ambi_add(error, ambi_multiply(a_low, b_low));
}

/* Python rounds the exact value, so a tie that only scaling has made is none. */
ambi_tensor *ambi_number_round(ambi_tensor *x, int digits) {
    double power = 1;
    for (int i = 0; i < digits; i++)
        power *= 10;
    ambi_scope scope = ambi_scope_open();
    x = ambi_full(AMBI_NO_DIMS, x, AMBI_FLOAT64);
    ambi_tensor *scale = ambi_full(AMBI_NO_DIMS, ambi_scalar(power), AMBI_FLOAT64);
    ambi_tensor *scaled = ambi_multiply(x, scale), *whole = ambi_rint(scaled);
    ambi_tensor *is_tie = ambi_equal(ambi_abs(ambi_subtract(scaled, whole)), ambi_scalar(0.5));
    ambi_tensor *nudge =
        ambi_multiply(ambi_sign(product_error(x, scale, scaled)), ambi_scalar(0.5));
    whole = ambi_where(is_tie, ambi_rint(ambi_add(scaled, nudge)), whole);
    ambi_tensor *rounded = ambi_copysign(ambi_divide(whole, scale), x);
    ambi_tensor *has_digits = ambi_less(ambi_abs(scaled), ambi_scalar(0x1p53));
    return ambi_scope_return(scope, as_number(ambi_where(has_digits, rounded, x)));
}
