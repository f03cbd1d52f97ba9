/* The elementwise primitives that ONNX lacks, or that ONNX Runtime has only for float32. Halves are
 * computed in float32. */
#include <math.h>
#include <string.h>

#include "native/export/lowering.h"
#include "ops/primitives/rows.h"

#define PI 3.14159265358979323846
#define LOG_OF_2 0.69314718055994530942
#define ROOT_OF_2 1.41421356237309504880
#define ROOT_OF_PI 1.77245385090551602730

#define FORMULA(name)                                                                              \
    static ambi_tensor *formula_##name(ambi_tensor *x, ambi_tensor *y __attribute__((unused)))

/* Tests and signs */

FORMULA(itself) {
    return x;
}
FORMULA(never) {
    return ambi_zeros_like(x, AMBI_BOOL);
}
FORMULA(always) {
    return ambi_ones_like(x, AMBI_BOOL);
}
FORMULA(is_negative) {
    return ambi_less(x, N(0));
}
FORMULA(is_zero) {
    return ambi_equal(x, N(0));
}
FORMULA(not_equal) {
    return ambi_logical_not(ambi_equal(x, y));
}
FORMULA(isinf) {
    return ambi_equal(ambi_abs(x), K(INFINITY));
}
FORMULA(isfinite) {
    return ambi_less(ambi_abs(x), K(INFINITY));
}
FORMULA(signbit) {
    return ambi_less(ADD(x, ambi_reciprocal(x)), K(0));
}
FORMULA(copysign) {
    return MUL(ambi_abs(x), SUB(K(1), MUL(K(2), ambi_astype(ambi_signbit(y), ambi_dtype_of(x)))));
}
FORMULA(fmax) {
    return IF(OR(ambi_greater(x, y), ambi_isnan(y)), x, y);
}
FORMULA(fmin) {
    return IF(OR(ambi_less(x, y), ambi_isnan(y)), x, y);
}

/* Rounding and division */

FORMULA(trunc) {
    return IF(ambi_less(x, K(0)), ambi_ceil(x), ambi_floor(x));
}
FORMULA(round_scaled) {
    ambi_tensor *scaled = MUL(x, y);
    return IF(ambi_isfinite(scaled), DIV(ambi_rint(scaled), y), x);
}

static ambi_tensor *is_on_other_side(ambi_tensor *rest, ambi_tensor *y) {
    return AND(ambi_not_equal(rest, K(0)),
               ambi_not_equal(ambi_less(rest, K(0)), ambi_less(y, K(0))));
}

FORMULA(remainder) {
    ambi_tensor *rest = ambi_fmod(x, y);
    return IF(is_on_other_side(rest, y), ADD(rest, y), rest);
}
FORMULA(floor_divide) {
    ambi_tensor *rest = ambi_fmod(x, y);
    ambi_tensor *whole = ambi_rint(SUB(DIV(SUB(x, rest), y), is_on_other_side(rest, y)));
    return IF(OR(ambi_isnan(rest), ambi_isinf(y)), DIV(x, y), whole);
}

/* Powers and logarithms */

FORMULA(rsqrt) {
    return ambi_reciprocal(ambi_sqrt(x));
}
FORMULA(cbrt) {
    ambi_tensor *size = ambi_abs(x), *root = ambi_power(size, K(1.0 / 3));
    ambi_tensor *step = DIV(SUB(DIV(size, ambi_square(root)), root), K(3));
    return ambi_copysign(IF(ambi_isnan(step), root, ADD(root, step)), x);
}
FORMULA(hypot) {
    ambi_tensor *a = ambi_abs(x), *b = ambi_abs(y), *larger = ambi_maximum(a, b);
    ambi_tensor *ratio = IF(ambi_equal(a, b), K(1), DIV(ambi_minimum(a, b), larger));
    return IF(OR(ambi_isinf(x), ambi_isinf(y)), K(INFINITY),
              MUL(larger, ambi_sqrt(ADD(K(1), ambi_square(ratio)))));
}
FORMULA(exp2) {
    return ambi_power(K(2), x);
}
FORMULA(scale_by_two) {
    y = ambi_clip(ambi_astype(y, AMBI_FLOAT64), K(-3000), K(3000));
    ambi_tensor *third = ambi_rint(DIV(y, K(3))), *factor = ambi_exp2(third);
    return MUL(MUL(MUL(x, factor), factor), ambi_exp2(SUB(y, ADD(third, third))));
}
FORMULA(log2) {
    return DIV(ambi_log(x), K(LOG_OF_2));
}
FORMULA(log10) {
    return DIV(ambi_log(x), K(log(10)));
}

/* In these two, the rounding error of `u` cancels between the factors. */
FORMULA(log1p) {
    ambi_tensor *u = ADD(x, K(1));
    return IF(OR(ambi_equal(u, K(1)), ambi_equal(u, K(INFINITY))), x,
              MUL(ambi_log(u), DIV(x, SUB(u, K(1)))));
}
FORMULA(expm1) {
    ambi_tensor *u = ambi_exp(x), *rough = SUB(u, K(1));
    return IF(ambi_less(ambi_abs(x), K(1)),
              IF(ambi_equal(u, K(1)), x, MUL(rough, DIV(x, ambi_log(u)))), rough);
}
FORMULA(logaddexp) {
    ambi_tensor *gap = IF(ambi_equal(x, y), K(0), ambi_abs(SUB(x, y)));
    return ADD(ambi_maximum(x, y), ambi_log1p(ambi_exp(ambi_negative(gap))));
}

/* Angles */

FORMULA(tan) {
    return DIV(ambi_sin(x), ambi_cos(x));
}
/* The angle in float32, and the tangent of what that misses. */
FORMULA(atan) {
    x = ambi_clip(x, K(-1e30), K(1e30));
    ambi_tensor *angle = ambi_astype(ambi_atan(ambi_astype(x, AMBI_FLOAT32)), AMBI_FLOAT64);
    ambi_tensor *sine = ambi_sin(angle), *cosine = ambi_cos(angle);
    return ADD(angle, DIV(SUB(MUL(x, cosine), sine), ADD(cosine, MUL(x, sine))));
}
FORMULA(atan2) {
    ambi_tensor *a = ambi_abs(x), *b = ambi_abs(y);
    ambi_tensor *angle = ambi_atan(IF(ambi_equal(a, b), ambi_sign(a), DIV(a, b)));
    return ambi_copysign(IF(ambi_signbit(y), SUB(K(PI), angle), angle), x);
}

static ambi_tensor *other_leg(ambi_tensor *x) {
    return ambi_sqrt(MUL(SUB(K(1), x), ADD(K(1), x)));
}

FORMULA(asin) {
    return ambi_atan2(x, other_leg(x));
}
FORMULA(acos) {
    return ambi_atan2(other_leg(x), x);
}
FORMULA(cosh) {
    ambi_tensor *root = ambi_exp(MUL(ambi_abs(x), K(0.5)));
    return ADD(MUL(MUL(root, K(0.5)), root), DIV(K(0.5), ambi_square(root)));
}
FORMULA(sinh) {
    return MUL(ambi_tanh(x), ambi_cosh(x));
}
FORMULA(asinh) {
    ambi_tensor *a = ambi_abs(x), *square = ambi_square(x);
    ambi_tensor *near = ambi_log1p(ADD(a, DIV(square, ADD(K(1), ambi_sqrt(ADD(K(1), square))))));
    return ambi_copysign(IF(ambi_greater(a, K(1e9)), ADD(ambi_log(a), K(LOG_OF_2)), near), x);
}
FORMULA(acosh) {
    return MUL(K(2), ambi_asinh(ambi_sqrt(MUL(SUB(x, K(1)), K(0.5)))));
}
FORMULA(atanh) {
    return MUL(K(0.5), SUB(ambi_log1p(x), ambi_log1p(ambi_negative(x))));
}

/* The error function: a series within 2 of zero, and a continued fraction beyond. */

static ambi_tensor *bell(ambi_tensor *x) {
    return DIV(ambi_exp(ambi_negative(ambi_square(x))), K(ROOT_OF_PI));
}

static ambi_tensor *erf_by_series(ambi_tensor *x) {
    ambi_tensor *square = ambi_square(x), *sum = K(1);
    for (int n = 32; n > 0; n--)
        sum = ADD(K(1), MUL(sum, DIV(square, K(n + 0.5))));
    return MUL(MUL(ADD(x, x), bell(x)), sum);
}

static ambi_tensor *erfc_by_fraction(ambi_tensor *x) {
    ambi_tensor *below = x;
    for (int n = ambi_dtype_of(x) == AMBI_FLOAT64 ? 50 : 12; n > 0; n--)
        below = ADD(x, DIV(K(0.5 * n), below));
    return DIV(bell(x), below);
}

FORMULA(erf) {
    ambi_tensor *a = ambi_abs(x);
    return IF(ambi_less(a, K(2)), erf_by_series(x),
              MUL(ambi_sign(x), SUB(K(1), erfc_by_fraction(a))));
}
FORMULA(erfc) {
    return IF(ambi_less(x, K(2)), SUB(K(1), ambi_erf(x)), erfc_by_fraction(x));
}
FORMULA(normal_cdf) {
    return MUL(K(0.5), ambi_erfc(DIV(x, K(-ROOT_OF_2))));
}

/* Activations. Those of GELU are spelt as runtimes recognise them. */

FORMULA(relu) {
    return ambi_maximum(x, N(0));
}
FORMULA(sigmoid) {
    return ambi_reciprocal(ADD(K(1), ambi_exp(ambi_negative(x))));
}
FORMULA(silu) {
    return MUL(x, ambi_sigmoid(x));
}
FORMULA(softplus) {
    return ambi_logaddexp(x, K(0));
}
FORMULA(gelu) {
    return MUL(MUL(x, ADD(ambi_erf(DIV(x, K(ROOT_OF_2))), K(1))), K(0.5));
}
FORMULA(gelu_tanh) {
    ambi_tensor *cubic = ADD(x, MUL(ambi_apply_row(AMBI_ROW_power, x, K(3)), K(0.044715)));
    return MUL(MUL(x, K(0.5)), ADD(ambi_tanh(MUL(cubic, K(ROOT_OF_2 / ROOT_OF_PI))), K(1)));
}

/* Integers */

static ambi_tensor *as_bits(ambi_tensor *x) {
    return ambi_astype(x, AMBI_UINT64);
}

static ambi_tensor *magnitude(ambi_tensor *x) {
    return as_bits(ambi_is_of_kind(x, AMBI_SIGNED) ? ambi_abs(ambi_astype(x, AMBI_INT64)) : x);
}

/* ONNX shifts only unsigned numbers. */
FORMULA(left_shift) {
    return ambi_dtype_of(x) == AMBI_UINT64 ? NULL : ambi_left_shift(as_bits(x), as_bits(y));
}
FORMULA(right_shift) {
    if (ambi_dtype_of(x) == AMBI_UINT64)
        return NULL;
    ambi_tensor *ones = as_bits(ambi_negative(ambi_astype(ambi_less(x, N(0)), AMBI_INT64)));
    return ambi_bitwise_xor(ambi_right_shift(ambi_bitwise_xor(as_bits(x), ones), as_bits(y)), ones);
}
FORMULA(bitwise_count) {
    x = magnitude(x);
    for (int width = 1; width < 64; width *= 2) {
        ambi_tensor *fields = ambi_integer((int64_t)(UINT64_MAX / ((UINT64_C(1) << width) + 1)));
        x = ADD(AND(x, fields), AND(ambi_right_shift(x, N(width)), fields));
    }
    return x;
}

static ambi_tensor *first_has_any(void *context, ambi_tensor *const *carried) {
    (void)context;
    return ambi_any(carried[0], AMBI_ALL_AXES, false);
}

static void step_of_euclid(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    (void)turn;
    ambi_tensor *divisor = carried[0], *dividend = carried[1];
    carried[0] = ambi_remainder(dividend, divisor);
    carried[1] = IF(ambi_equal(divisor, N(0)), dividend, divisor);
}

FORMULA(gcd) {
    ambi_tensor *pair[] = {magnitude(x), magnitude(y)};
    ambi_broadcast_arrays(pair, 2);
    ambi_while(first_has_any, step_of_euclid, NULL, pair, 2);
    return pair[1];
}

enum { EXPONENT, BASE, PRODUCT, FACTORS };

static void step_of_squaring(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    (void)turn;
    ambi_tensor *factor = IF(AND(carried[EXPONENT], N(1)), carried[BASE], N(1));
    carried[PRODUCT] = MUL(carried[PRODUCT], factor);
    carried[BASE] = ambi_square(carried[BASE]);
    carried[EXPONENT] = ambi_right_shift(carried[EXPONENT], N(1));
}

static ambi_tensor *constant_power(ambi_tensor *x, int64_t exponent) {
    ambi_tensor *product = ambi_ones_like(x, AMBI_DEFAULT_DTYPE);
    for (; exponent; exponent >>= 1, x = ambi_square(x))
        product = exponent & 1 ? MUL(product, x) : product;
    return product;
}

/* ONNX Runtime would go through float64. */
FORMULA(integer_power) {
    double exponent = ambi_constant_value(y);
    if (exponent >= 0 && exponent < 0x1p53)
        return constant_power(x, (int64_t)exponent);
    ambi_tensor *carried[] = {magnitude(y), x, ambi_ones_like(x, AMBI_DEFAULT_DTYPE)};
    ambi_broadcast_arrays(carried, FACTORS);
    ambi_while(first_has_any, step_of_squaring, NULL, carried, FACTORS);
    return IF(AND(ambi_less(y, N(0)), ambi_not_equal(magnitude(x), N(1))), N(0), carried[PRODUCT]);
}

/* The table. The first row that fits is taken. */

enum { ONLY_FLOAT64 = 1 << 16 }; /* beside the kinds of dtype */

static const struct {
    const char *primitive;
    int kinds;
    ambi_tensor *(*formula)(ambi_tensor *x, ambi_tensor *y);
} formulas[] = {
#define OWN(name, kinds)                                                                           \
    { #name, kinds, formula_##name }
    {"add", AMBI_BOOLEAN, ambi_bitwise_or},
    {"maximum", AMBI_BOOLEAN, ambi_bitwise_or},
    {"multiply", AMBI_BOOLEAN, ambi_bitwise_and},
    {"minimum", AMBI_BOOLEAN, ambi_bitwise_and},
    {"abs", AMBI_BOOLEAN | AMBI_UNSIGNED, formula_itself},
    {"relu", AMBI_BOOLEAN | AMBI_UNSIGNED, formula_itself},
    {"floor", AMBI_EXACT, formula_itself},
    {"ceil", AMBI_EXACT, formula_itself},
    {"trunc", AMBI_EXACT, formula_itself},
    {"rint", AMBI_EXACT, formula_itself},
    {"isnan", AMBI_EXACT, formula_never},
    {"isinf", AMBI_EXACT, formula_never},
    {"isfinite", AMBI_EXACT, formula_always},
    {"signbit", AMBI_EXACT, formula_is_negative},
    {"logical_not", AMBI_INTEGER | AMBI_REAL, formula_is_zero},
    {"power", AMBI_INTEGER, formula_integer_power},
    {"number_power", AMBI_REAL, ambi_power},
    OWN(not_equal, AMBI_ORDERED),
    OWN(relu, AMBI_SIGNED),
    OWN(gcd, AMBI_INTEGER),
    OWN(left_shift, AMBI_INTEGER),
    OWN(right_shift, AMBI_INTEGER),
    OWN(bitwise_count, AMBI_INTEGER),
    OWN(isinf, AMBI_REAL),
    OWN(isfinite, AMBI_REAL),
    OWN(signbit, AMBI_REAL),
    OWN(copysign, AMBI_REAL),
    OWN(fmax, AMBI_REAL),
    OWN(fmin, AMBI_REAL),
    OWN(trunc, AMBI_REAL),
    OWN(round_scaled, AMBI_REAL),
    OWN(remainder, AMBI_REAL),
    OWN(floor_divide, AMBI_REAL),
    OWN(rsqrt, AMBI_REAL),
    OWN(cbrt, AMBI_REAL),
    OWN(hypot, AMBI_REAL),
    OWN(exp2, AMBI_REAL),
    OWN(scale_by_two, AMBI_REAL),
    OWN(log2, AMBI_REAL),
    OWN(log10, AMBI_REAL),
    OWN(log1p, AMBI_REAL),
    OWN(expm1, AMBI_REAL),
    OWN(logaddexp, AMBI_REAL),
    OWN(atan2, AMBI_REAL),
    OWN(erfc, AMBI_REAL),
    OWN(normal_cdf, AMBI_REAL),
    OWN(silu, AMBI_REAL),
    OWN(gelu, AMBI_REAL),
    OWN(gelu_tanh, AMBI_REAL),
    OWN(tan, ONLY_FLOAT64),
    OWN(atan, ONLY_FLOAT64),
    OWN(asin, ONLY_FLOAT64),
    OWN(acos, ONLY_FLOAT64),
    OWN(cosh, ONLY_FLOAT64),
    OWN(sinh, ONLY_FLOAT64),
    OWN(asinh, ONLY_FLOAT64),
    OWN(acosh, ONLY_FLOAT64),
    OWN(atanh, ONLY_FLOAT64),
    OWN(erf, ONLY_FLOAT64),
    OWN(sigmoid, ONLY_FLOAT64),
    OWN(softplus, ONLY_FLOAT64),
#undef OWN
};

/* ONNX's Clip takes only single bounds, and says nothing of NaN among them. */
static ambi_tensor *expand_clip(ambi_tensor *const *in) {
    for (int i = 1; i < 3; i++)
        if (isnan(ambi_constant_value(in[i])))
            return ambi_minimum(ambi_maximum(in[0], in[1]), in[2]);
    return NULL;
}

ambi_tensor *ambi_expand_formula(const ambi_site *site) {
    const ambi_primitive *primitive = site->node->primitive;
    if (primitive == &ambi_clip_elementwise.primitive)
        return expand_clip(site->in);
    ambi_tensor *x = site->in[0], *y = site->node->in_count > 1 ? site->in[1] : NULL;
    for (int i = 0; i < AMBI_COUNT(formulas); i++) {
        int kinds = formulas[i].kinds;
        if (strcmp(formulas[i].primitive, primitive->name) != 0 ||
            !(kinds == ONLY_FLOAT64 ? ambi_dtype_of(x) == AMBI_FLOAT64 : ambi_is_of_kind(x, kinds)))
            continue;
        return ambi_is_of_kind(x, AMBI_REAL) ? formulas[i].formula(ambi_in_lane(x), ambi_in_lane(y))
                                             : formulas[i].formula(x, y);
    }
    return NULL;
}
