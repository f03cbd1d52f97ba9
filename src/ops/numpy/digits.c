/* Elementwise functions that work on the digits of numbers: rounding, and the parts of a float. */
#include <float.h>
#include <math.h>

#include "ops/numpy/real.h"
#include "ops/ops.h"
#include "ops/primitives/elementwise.h"

static double highest_of(ambi_dtype dtype) {
    return dtype == AMBI_FLOAT16    ? 0x1.ffcp15
           : dtype == AMBI_BFLOAT16 ? 0x1.fep127
           : dtype == AMBI_FLOAT32  ? FLT_MAX
                                    : DBL_MAX;
}

/* real + i imaginary. Each term has -0 for its other part, which leaves any number as it is. */
static ambi_tensor *from_parts(ambi_tensor *real, ambi_tensor *imaginary, ambi_dtype dtype) {
    return ambi_subtract(ambi_conj(ambi_astype(real, dtype)),
                         ambi_rotate(ambi_astype(imaginary, dtype)));
}

/* Rounding */

/* In 64 bits and without a float, so that it is exact until the result wraps. */
static ambi_tensor *round_integer(ambi_tensor *x, int64_t zeros) {
    ambi_dtype wide = ambi_dtype_of(x) == AMBI_UINT64 ? AMBI_UINT64 : AMBI_INT64;
    if (zeros > 19)
        return ambi_zeros_like(x, AMBI_DEFAULT_DTYPE);
    int64_t half = 5; /* of the unit, which may itself be too large */
    for (int64_t i = 1; i < zeros; i++)
        half *= 10;
    ambi_tensor *one = ambi_integer(1), *step = ambi_integer(half), *value = ambi_astype(x, wide);
    ambi_tensor *halves = ambi_floor_divide(value, step);
    ambi_tensor *is_tie = ambi_equal(ambi_multiply(halves, step), value);
    ambi_tensor *units = ambi_right_shift(ambi_add(halves, one), one);
    ambi_tensor *odd_tie = ambi_bitwise_and(ambi_bitwise_and(halves, units), is_tie);
    ambi_tensor *rounded = ambi_multiply(ambi_subtract(units, odd_tie), step);
    return ambi_astype(ambi_add(rounded, rounded), ambi_dtype_of(x));
}

static ambi_tensor *round_real(ambi_tensor *x, int64_t decimals) {
    ambi_real_call call = AMBI_REAL_BEGIN("round", &x);
    double factor = pow(10, fabs((double)decimals));
    if (decimals < 0) {
        ambi_tensor *units = ambi_rint(ambi_divide(x, ambi_scalar(factor)));
        factor = fmin(factor, highest_of(ambi_dtype_of(x)));
        return ambi_real_end(call, ambi_multiply(units, ambi_scalar(factor)));
    }
    return ambi_real_end(call, ambi_round_scaled(x, ambi_scalar(factor)));
}

ambi_tensor *ambi_round(ambi_tensor *x, int64_t decimals) {
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = ambi_promote(&x, 1, false);
    if (decimals == 0 || (decimals > 0 && ambi_is_kind(dtype, AMBI_EXACT)))
        x = ambi_rint(x);
    else if (ambi_is_kind(dtype, AMBI_EXACT))
        x = round_integer(x, decimals < -20 ? 20 : -decimals);
    else if (ambi_is_kind(dtype, AMBI_REAL))
        x = round_real(x, decimals);
    else
        x = from_parts(round_real(ambi_real(x), decimals), round_real(ambi_imag(x), decimals),
                       dtype);
    return ambi_scope_return(scope, x);
}

/* The parts of a float */

/* From the limit on, and at infinity, there is no fraction. */
void ambi_modf(ambi_tensor *x, ambi_tensor **fraction, ambi_tensor **whole) {
    ambi_dtype dtype = ambi_promote(&x, 1, true);
    ambi_require_kind("modf", dtype, AMBI_REAL);
    double limit = dtype == AMBI_FLOAT64 ? 0x1p52 : dtype == AMBI_FLOAT16 ? 0x1p10 : 0x1p23;
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *bounded = ambi_clip(x, ambi_scalar(-limit), ambi_scalar(limit));
    *fraction = ambi_scope_return(scope, ambi_fmod(bounded, ambi_scalar(1)));
    *whole = ambi_trunc(x);
}

/* Half types hold every exponent of their own exactly. */
void ambi_frexp(ambi_tensor *x, ambi_tensor **mantissa, ambi_tensor **exponent) {
    ambi_require_kind("frexp", ambi_promote(&x, 1, true), AMBI_REAL);
    ambi_tensor *power = ambi_binary_exponent(ambi_detach(x));
    ambi_scope scope = ambi_scope_open();
    *mantissa = ambi_scope_return(scope, ambi_scale_by_two(x, ambi_negative(power)));
    *exponent = ambi_astype(power, AMBI_INT32);
}

ambi_tensor *ambi_ldexp(ambi_tensor *mantissa, ambi_tensor *exponent) {
    ambi_real_call call = AMBI_REAL_BEGIN("ldexp", &mantissa);
    if (!ambi_is_kind(ambi_dtype_of(exponent), AMBI_EXACT))
        ambi_fail(AMBI_TYPE_ERROR, "ldexp: the exponent must be an integer, not %s",
                  ambi_dtype_name(ambi_dtype_of(exponent)));
    return ambi_real_end(call, ambi_scale_by_two(mantissa, exponent));
}

/* A half type has a row of its own, since its lane would step by float32's unit. */
ambi_tensor *ambi_nextafter(ambi_tensor *x, ambi_tensor *y) {
    ambi_dtype dtype = ambi_result_type(AMBI_TENSORS(x, y));
    return ambi_apply_row(dtype == AMBI_FLOAT16    ? AMBI_ROW_next_float16
                          : dtype == AMBI_BFLOAT16 ? AMBI_ROW_next_bfloat16
                                                   : AMBI_ROW_nextafter,
                          x, y);
}

ambi_tensor *ambi_spacing(ambi_tensor *x) {
    ambi_require_kind("spacing", ambi_promote(&x, 1, true), AMBI_REAL);
    ambi_scope scope = ambi_scope_open();
    /* Adding 0 makes -0 positive. */
    ambi_tensor *next = ambi_copysign(ambi_scalar(INFINITY), ambi_add(x, ambi_scalar(0)));
    next = ambi_scope_return(scope, ambi_nextafter(x, next));
    return ambi_scope_return(scope, ambi_subtract(next, x));
}

static ambi_tensor *replaced(ambi_tensor *x, ambi_tensor *where, ambi_tensor *value) {
    ambi_require_kind("nan_to_num", ambi_dtype_of(value), AMBI_ORDERED);
    value = ambi_broadcast_to(ambi_astype(value, ambi_dtype_of(x)), ambi_shape(x));
    return ambi_where(where, value, x);
}

/* Each result replaces the one before in the scope. */
static ambi_tensor *make_finite(ambi_tensor *x, ambi_tensor *nan, ambi_tensor *positive_infinity,
                                ambi_tensor *negative_infinity) {
    ambi_scope scope = ambi_scope_open();
    double highest = highest_of(ambi_dtype_of(x));
    ambi_tensor *result = ambi_clip(x, ambi_scalar(-highest), ambi_scalar(highest));
    if (positive_infinity)
        result = ambi_scope_return(scope, replaced(result, ambi_isposinf(x), positive_infinity));
    if (negative_infinity)
        result = ambi_scope_return(scope, replaced(result, ambi_isneginf(x), negative_infinity));
    return ambi_scope_return(scope, replaced(result, ambi_isnan(x), nan ? nan : ambi_scalar(0)));
}

ambi_tensor *ambi_nan_to_num(ambi_tensor *x, ambi_tensor *nan, ambi_tensor *positive_infinity,
                             ambi_tensor *negative_infinity) {
    ambi_dtype dtype = ambi_promote(&x, 1, false);
    if (ambi_is_kind(dtype, AMBI_EXACT))
        return ambi_copy(x);
    if (ambi_is_kind(dtype, AMBI_REAL))
        return make_finite(x, nan, positive_infinity, negative_infinity);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *real = make_finite(ambi_real(x), nan, positive_infinity, negative_infinity);
    ambi_tensor *imaginary = make_finite(ambi_imag(x), nan, positive_infinity, negative_infinity);
    return ambi_scope_return(scope, from_parts(real, imaginary, dtype));
}
