#include "ops/primitives/number_checks.h"

#include <math.h>

#include "ops/ops.h"
#include "ops/primitives/catalog.h"

typedef struct {
    int64_t check;
} check_attributes;

static void infer_check(const ambi_launch *call, ambi_type *types) {
    (void)types;
    int64_t check = ((const check_attributes *)call->attributes)->check;
    if (check < 0 || check >= AMBI_CHECK_COUNT)
        ambi_fail(AMBI_VALUE_ERROR, "check_number: there is no check %lld", (long long)check);
    ambi_require_same_dtype("check_number", call->in, 2);
    if (call->in[0].ndim || call->in[1].ndim || ambi_dtype_size(call->in->dtype) != 8 ||
        !ambi_is_kind(call->in->dtype, AMBI_INTEGER | AMBI_REAL))
        ambi_fail(AMBI_TYPE_ERROR, "check_number: needs two real scalars of 64 bits");
}

static void fail_too_long(void) {
    ambi_fail(AMBI_CONVERSION_ERROR,
              "a program computes with ints of 64 bits, and this result is longer; use a float, "
              "or take a remainder sooner");
}

static void fail_division(void) {
    ambi_fail(AMBI_ZERO_DIVISION_ERROR, "division by zero");
}

static void fail_zero_power(void) {
    ambi_fail(AMBI_ZERO_DIVISION_ERROR, "0.0 cannot be raised to a negative power");
}

static bool power_overflows(int64_t base, int64_t exponent) {
    int64_t product = 1;
    for (int64_t i = 0; i < exponent && (base < -1 || base > 1); i++)
        if (__builtin_mul_overflow(product, base, &product))
            return true;
    return false;
}

static bool overflows(ambi_number_check check, int64_t x, int64_t y) {
    int64_t result;
    switch (check) {
    case AMBI_CHECK_SUM:
        return __builtin_add_overflow(x, y, &result);
    case AMBI_CHECK_DIFFERENCE:
        return __builtin_sub_overflow(x, y, &result);
    case AMBI_CHECK_PRODUCT:
        return __builtin_mul_overflow(x, y, &result);
    case AMBI_CHECK_QUOTIENT:
        return x == INT64_MIN && y == -1;
    case AMBI_CHECK_POWER:
        return power_overflows(x, y);
    case AMBI_CHECK_LEFT_SHIFT:
        return x != 0 && (y > 63 || (int64_t)((uint64_t)x << y) >> y != x);
    case AMBI_CHECK_INTEGER:
        return x < 0; /* it is a uint64 */
    default:
        return false;
    }
}

static void check_integers(ambi_number_check check, int64_t x, int64_t y) {
    if ((check == AMBI_CHECK_QUOTIENT || check == AMBI_CHECK_REMAINDER) && y == 0)
        fail_division();
    else if ((check == AMBI_CHECK_LEFT_SHIFT || check == AMBI_CHECK_RIGHT_SHIFT) && y < 0)
        ambi_fail(AMBI_VALUE_ERROR, "negative shift count");
    else if (check == AMBI_CHECK_POWER && y < 0 && x == 0)
        fail_zero_power();
    else if (check == AMBI_CHECK_POWER && y < 0)
        ambi_fail(AMBI_CONVERSION_ERROR, "an int to a negative power is a float, but the program "
                                         "has an int here; make the base a float");
    else if (check == AMBI_CHECK_EXPONENT && y < 0)
        ambi_fail(AMBI_VALUE_ERROR, "power: an integer cannot be raised to %lld", (long long)y);
    else if (check == AMBI_CHECK_FITS && y >= 0 && y < AMBI_DTYPE_COUNT &&
             !ambi_holds_integer((ambi_dtype)y, x))
        ambi_fail(AMBI_OVERFLOW_ERROR, "the integer %lld is out of bounds for %s", (long long)x,
                  ambi_dtype_name((ambi_dtype)y));
    else if (overflows(check, x, y))
        fail_too_long();
}

static void check_power(double x, double y, bool of_math) {
    if (!isfinite(x) || !isfinite(y))
        return;
    bool is_pole = x == 0 && y < 0, is_complex = x < 0 && y != floor(y);
    if (of_math && (is_pole || is_complex))
        ambi_fail(AMBI_VALUE_ERROR, "math domain error");
    else if (is_pole)
        fail_zero_power();
    else if (is_complex)
        ambi_fail(AMBI_CONVERSION_ERROR, "a negative number to a fractional power is complex, but "
                                         "the program has a float here; use a complex tensor");
    else if (isinf(pow(x, y)))
        ambi_fail(AMBI_OVERFLOW_ERROR, of_math ? "math range error" : "the power is out of range");
}

/* The functions' poles are at -1, 0 and 1, where none of them overflows. */
static void check_math(double x, double result) {
    bool leaves_range = isinf(result) && isfinite(x);
    if ((isnan(result) && !isnan(x)) || (leaves_range && fabs(x) <= 1))
        ambi_fail(AMBI_VALUE_ERROR, "math domain error");
    else if (leaves_range)
        ambi_fail(AMBI_OVERFLOW_ERROR, "math range error");
}

static void check_whole(double x) {
    if (isnan(x))
        ambi_fail(AMBI_VALUE_ERROR, "cannot convert float NaN to integer");
    else if (isinf(x))
        ambi_fail(AMBI_OVERFLOW_ERROR, "cannot convert float infinity to integer");
    else if (x < -0x1p63 || x >= 0x1p63)
        fail_too_long();
}

static void check_floats(ambi_number_check check, double x, double y) {
    if ((check == AMBI_CHECK_QUOTIENT || check == AMBI_CHECK_REMAINDER) && y == 0)
        fail_division();
    else if (check == AMBI_CHECK_POWER || check == AMBI_CHECK_MATH_POWER)
        check_power(x, y, check == AMBI_CHECK_MATH_POWER);
    else if (check == AMBI_CHECK_MATH)
        check_math(x, y);
    else if (check == AMBI_CHECK_INTEGER)
        check_whole(x);
}

static void run_check(const ambi_launch *call) {
    ambi_number_check check =
        (ambi_number_check)((const check_attributes *)call->attributes)->check;
    const void *x = call->in[0].data, *y = call->in[1].data;
    if (call->in->dtype == AMBI_FLOAT64)
        check_floats(check, *(const double *)x, *(const double *)y);
    else
        check_integers(check, *(const int64_t *)x, *(const int64_t *)y);
}

const ambi_primitive ambi_check_number_primitive = {
    .name = "check_number",
    .fields = (const ambi_field[]){{"check", AMBI_FIELD_INT}, {0}},
    .inputs = 2,
    .flags = AMBI_EFFECT,
    .infer = infer_check,
    .kernel = {[AMBI_CPU] = run_check},
};

void ambi_check_number(ambi_number_check check, ambi_tensor *x, ambi_tensor *y) {
    ambi_apply_many(&ambi_check_number_primitive, &(check_attributes){check}, AMBI_TENSORS(x, y),
                    NULL, 0);
}
