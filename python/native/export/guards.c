/* Guards, for the operands on which ONNX's operators, or ONNX Runtime's, differ from primitives. */
#include <math.h>

#include "native/export/lowering.h"
#include "ops/primitives/gather.h"
#include "ops/primitives/number_checks.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/sort.h"

/* Integer division, which traps on a divisor of 0, and on the lowest number over -1. */

static ambi_tensor *is_minus_one(ambi_tensor *y) {
    return ambi_is_of_kind(y, AMBI_SIGNED) ? ambi_equal(y, N(-1)) : ambi_boolean(false);
}

static ambi_tensor *remainder_of(const ambi_site *site) {
    ambi_tensor *x = site->in[0], *y = site->in[1];
    if (!ambi_is_of_kind(x, AMBI_INTEGER) || ambi_constant_value(y) > 0)
        return NULL;
    ambi_tensor *safe = IF(OR(ambi_equal(y, N(0)), is_minus_one(y)), N(1), y);
    return ambi_apply_again(site, AMBI_TENSORS(x, safe));
}

static ambi_tensor *quotient_of(const ambi_site *site) {
    ambi_tensor *safe = remainder_of(site), *y = site->in[1];
    return safe ? MUL(safe, IF(OR(ambi_equal(y, N(0)), is_minus_one(y)), y, N(1))) : NULL;
}

static ambi_tensor *shift(const ambi_site *site) {
    ambi_tensor *fits = ambi_less(site->in[1], N(64));
    if (ambi_constant_value(site->in[1]) < 64)
        return NULL;
    return IF(fits, ambi_apply_again(site, AMBI_TENSORS(site->in[0], AND(site->in[1], N(63)))),
              N(0));
}

/* Sums */

static ambi_tensor *sum_in(ambi_tensor *x, int64_t axes, ambi_dtype dtype) {
    return ambi_apply(&ambi_sum_primitive, &(ambi_reduce_attributes){axes, dtype}, &x, 1);
}

/* ONNX Runtime adds floats one by one, and integers as float64. Its matrix product is exact. */
static ambi_tensor *sum(const ambi_site *site) {
    enum { MOST_TERMS_IN_FLOAT32 = 4096 };
    const ambi_reduce_attributes *a = site->attributes;
    ambi_dtype dtype = (ambi_dtype)a->dtype;
    if (ambi_dtype_of(site->in[0]) == AMBI_BOOL && ambi_is_kind(dtype, AMBI_INTEGER))
        return sum_in(site->in[0], a->axes, AMBI_INT64);
    ambi_tensor *x = ambi_astype(site->in[0], dtype), *rows = ambi_merge_axes(x, a->axes);
    ambi_dim terms = ambi_axis_size(rows, -1);
    if (ambi_is_kind(dtype, AMBI_INTEGER))
        return ambi_as_reduced(ambi_matmul(rows, ambi_ones(AMBI_DIMS(terms, 1), dtype)), x,
                               a->axes);
    bool is_short = !ambi_dim_is_symbol(terms) && terms <= MOST_TERMS_IN_FLOAT32;
    return sum_in(x, a->axes, is_short && dtype != AMBI_FLOAT64 ? AMBI_FLOAT32 : AMBI_FLOAT64);
}

/* Orders. ONNX does not say where NaN belongs, and ONNX Runtime cannot order uint64. */

/* Between uint64 and an int64 in the same order, either way. */
static ambi_tensor *with_sign_flipped(ambi_tensor *x) {
    return ambi_bitwise_xor(ambi_astype(x, AMBI_INT64), ambi_integer(INT64_MIN));
}

static ambi_tensor *extreme(const ambi_site *site) {
    ambi_tensor *x = site->in[0];
    ambi_reduce_attributes a = {ambi_attribute_of(site, "axes"), AMBI_INT64};
    if (ambi_dtype_of(x) == AMBI_UINT64)
        return with_sign_flipped(
            ambi_apply(site->node->primitive, &a, AMBI_TENSORS(with_sign_flipped(x))));
    if (!ambi_is_of_kind(x, AMBI_REAL))
        return NULL;
    return ADD(ambi_apply_again(site, &x, 1),
               sum_in(IF(ambi_isnan(x), x, K(0)), a.axes, ambi_dtype_of(x)));
}

static ambi_tensor *position_of_extreme(const ambi_site *site) {
    ambi_tensor *x = site->in[0];
    if (ambi_dtype_of(x) == AMBI_UINT64)
        return ambi_apply_again(site, AMBI_TENSORS(with_sign_flipped(x)));
    if (!ambi_is_of_kind(x, AMBI_REAL))
        return NULL;
    ambi_tensor *is_nan = ambi_astype(ambi_isnan(x), AMBI_INT32);
    return IF(sum_in(is_nan, ambi_attribute_of(site, "axes"), AMBI_INT32),
              ambi_apply(&ambi_argmax_primitive, site->attributes, &is_nan, 1),
              ambi_apply_again(site, &x, 1));
}

/* In float64 there is room above a narrower infinity. Otherwise a second sort moves the NaNs. */
static ambi_tensor *argsort(const ambi_site *site) {
    ambi_tensor *x = site->in[0];
    if (ambi_dtype_of(x) == AMBI_UINT64)
        return ambi_apply_again(site, AMBI_TENSORS(with_sign_flipped(x)));
    if (!ambi_is_of_kind(x, AMBI_REAL))
        return NULL;
    ambi_tensor *is_nan = ambi_isnan(x);
    if (ambi_dtype_of(x) != AMBI_FLOAT64) {
        ambi_tensor *finite = ambi_minimum(ambi_astype(x, AMBI_FLOAT64), K(1e300));
        return ambi_apply_again(site, AMBI_TENSORS(IF(is_nan, K(INFINITY), finite)));
    }
    ambi_argsort_attributes all = *(const ambi_argsort_attributes *)site->attributes;
    all.count = ambi_axis_size(x, all.axis);
    ambi_tensor *order =
        ambi_apply(&ambi_argsort_primitive, &all, AMBI_TENSORS(IF(is_nan, K(INFINITY), x)));
    ambi_tensor *moves =
        ambi_apply_again(site, AMBI_TENSORS(ambi_take_along_axis(is_nan, order, all.axis)));
    return ambi_take_along_axis(order, moves, all.axis);
}

/* Indices. ONNX counts every negative one from the end. */

static ambi_tensor *selection(const ambi_site *site) {
    const ambi_gather_attributes *how = site->attributes;
    if (how->wraps)
        return NULL;
    int last = site->node->in_count - 1;
    ambi_tensor *in[] = {site->in[0], site->in[1], NULL}, *indices = site->in[last];
    ambi_dim size = ambi_axis_size(in[0], __builtin_ctzll((uint64_t)how->axes));
    in[last] = IF(ambi_less(indices, N(0)), N(size), indices);
    return ambi_apply_again(site, in, last + 1);
}

/* Python's arithmetic. The size of an integer result is judged in float64. */

static ambi_tensor *is_too_long(ambi_tensor *estimate) {
    return ambi_logical_not(ambi_less_equal(ambi_abs(estimate), K(0x1p63)));
}

/* No loop counts as far as that. */
static bool is_small_step(const ambi_tensor *x, const ambi_tensor *y) {
    return fabs(ambi_constant_value(x)) < 0x1p16 || fabs(ambi_constant_value(y)) < 0x1p16;
}

static ambi_tensor *leaves_reals(ambi_tensor *result, ambi_tensor *x, ambi_tensor *y) {
    return AND(AND(ambi_isfinite(x), ambi_isfinite(y)), ambi_logical_not(ambi_isfinite(result)));
}

/* NULL if nothing can go wrong. */
static ambi_tensor *fault_of(ambi_number_check check, ambi_tensor *x, ambi_tensor *y) {
    ambi_tensor *a = ambi_astype(x, AMBI_FLOAT64), *b = ambi_astype(y, AMBI_FLOAT64);
    switch (check) {
    case AMBI_CHECK_SUM:
        return is_small_step(x, y) ? NULL : is_too_long(ADD(a, b));
    case AMBI_CHECK_DIFFERENCE:
        return is_small_step(x, y) ? NULL : is_too_long(SUB(a, b));
    case AMBI_CHECK_PRODUCT:
        return is_too_long(MUL(a, b));
    case AMBI_CHECK_QUOTIENT:
    case AMBI_CHECK_REMAINDER:
        return fabs(ambi_constant_value(y)) > 0 ? NULL : ambi_equal(y, N(0));
    case AMBI_CHECK_POWER:
    case AMBI_CHECK_MATH_POWER:
        return ambi_is_of_kind(x, AMBI_REAL)
                   ? leaves_reals(ambi_power(a, b), a, b)
                   : OR(ambi_less(y, N(0)), is_too_long(ambi_power(a, b)));
    case AMBI_CHECK_LEFT_SHIFT:
        return OR(ambi_less(y, N(0)), is_too_long(MUL(a, ambi_exp2(ambi_minimum(b, K(65))))));
    case AMBI_CHECK_MATH:
        return OR(leaves_reals(b, a, a), ambi_greater(ambi_isnan(b), ambi_isnan(a)));
    case AMBI_CHECK_INTEGER:
        return OR(is_too_long(a), ambi_equal(a, K(0x1p63)));
    case AMBI_CHECK_FITS: {
        double number = ambi_constant_value(y);
        ambi_dtype dtype =
            number >= 0 && number < AMBI_DTYPE_COUNT ? (ambi_dtype)number : AMBI_INT64;
        return dtype == AMBI_UINT64
                   ? ambi_less(x, N(0))
                   : ambi_not_equal(ambi_astype(ambi_astype(x, dtype), AMBI_INT64), x);
    }
    default:
        return ambi_less(y, N(0));
    }
}

static ambi_tensor *check_number(const ambi_site *site) {
    ambi_number_check check = (ambi_number_check)ambi_attribute_of(site, "check");
    ambi_tensor *fault = fault_of(check, site->in[0], site->in[1]);
    bool divides = check == AMBI_CHECK_QUOTIENT || check == AMBI_CHECK_REMAINDER;
    if (fault)
        ambi_refuse_if(fault, AMBI_VALUE_ERROR, "Python's arithmetic",
                       divides ? "division by zero" : "a number is out of range", NULL);
    return site->in[0];
}

const ambi_lowering_rule ambi_guards[] = {
    {"floor_divide", quotient_of},
    {"remainder", remainder_of},
    {"fmod", remainder_of},
    {"left_shift", shift},
    {"right_shift", shift},
    {"sum", sum},
    {"max", extreme},
    {"min", extreme},
    {"argmax", position_of_extreme},
    {"argmin", position_of_extreme},
    {"argsort", argsort},
    {"gather", selection},
    {"scatter", selection},
    {"check_number", check_number},
    {0},
};
