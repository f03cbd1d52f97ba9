/* Exponentials, logarithms and what is built on them. With x = n log 2 + r, e^x = 2^n e^r. */

AMBI_INLINE REAL_T REAL_NAME(less_doublings)(REAL_T x, REAL_T n) {
    return REAL_FMA(n, -REAL_NAME(LN2_LOW), REAL_FMA(n, -REAL_NAME(LN2_HIGH), x));
}

/* For |r| <= log(2) / 2. */
AMBI_INLINE REAL_T REAL_NAME(small_expm1)(REAL_T r) {
    return REAL_FMA(REAL_NAME(exp_series)(r), r * r, r);
}

typedef struct {
    REAL_T n, first, second;
} REAL_NAME(scale);

/* The whole n nearest x * factor, for |n| up to twice the bias. 2^n comes as two factors, so that
 * it may overflow or be subnormal. At the lower end both are zero, which spares masked values the
 * processor's slow path for underflow. */
AMBI_INLINE REAL_NAME(scale) REAL_NAME(nearest_scale)(REAL_T x, REAL_T factor) {
    const REAL_T rounder = REAL_ROUNDER + 2 * REAL_BIAS;
    REAL_T rounded = REAL_FMA(x, factor, rounder);
    REAL_BITS bits = REAL_BITS_OF(rounded), half = bits >> 1 << REAL_MANTISSA;
    return (REAL_NAME(scale)){rounded - rounder, REAL_OF_BITS(half),
                              REAL_OF_BITS((bits << REAL_MANTISSA) - half)};
}

AMBI_INLINE REAL_T REAL_NAME(clamp)(REAL_T x, REAL_T limit) {
    return REAL_ABS(x) > limit ? REAL_COPYSIGN(limit, x) : x;
}

AMBI_INLINE REAL_T REAL_NAME(exp)(REAL_T x) {
    x = REAL_NAME(clamp)(x, (REAL_T)(2 * REAL_BIAS / LOG2_E));
    REAL_NAME(scale) scale = REAL_NAME(nearest_scale)(x, (REAL_T)LOG2_E);
    REAL_T reduced = REAL_NAME(small_expm1)(REAL_NAME(less_doublings)(x, scale.n));
    return REAL_FMA(reduced, scale.first, scale.first) * scale.second;
}

AMBI_INLINE REAL_T REAL_NAME(exp2)(REAL_T x) {
    x = REAL_NAME(clamp)(x, 2 * REAL_BIAS);
    REAL_NAME(scale) scale = REAL_NAME(nearest_scale)(x, 1);
    REAL_T reduced = REAL_NAME(small_expm1)((x - scale.n) * (REAL_T)LOG_OF_2);
    return REAL_FMA(reduced, scale.first, scale.first) * scale.second;
}

/* Half of the result is computed, because 2^n itself may overflow where the result does not. */
AMBI_INLINE REAL_T REAL_NAME(expm1)(REAL_T x) {
    const REAL_T rounder = REAL_ROUNDER + REAL_BIAS - 1;
    const REAL_T high = (REAL_T)((REAL_BIAS + 1.25) / LOG2_E);
    REAL_T clamped = x < -40 ? -40 : x;
    clamped = clamped > high ? high : clamped;
    REAL_T rounded = REAL_FMA(clamped, (REAL_T)LOG2_E, rounder);
    REAL_T scale = REAL_OF_BITS(REAL_BITS_OF(rounded) << REAL_MANTISSA);
    REAL_T reduced = REAL_NAME(small_expm1)(REAL_NAME(less_doublings)(clamped, rounded - rounder));
    REAL_T result = 2 * REAL_FMA(reduced, scale, scale - (REAL_T)0.5);
    return REAL_ABS(x) < (REAL_T)0x1p-60 ? x : result;
}

AMBI_INLINE REAL_T REAL_NAME(sigmoid)(REAL_T x) {
    REAL_T small = REAL_NAME(exp)(-REAL_ABS(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* Logarithms. With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh(s). */

/* log(1 + f) - f + nudge */
AMBI_INLINE REAL_T REAL_NAME(log_rest)(REAL_T f, REAL_T nudge) {
    REAL_T s = f / (2 + f), z = s * s;
    return REAL_FMA(s, REAL_FMA(z, REAL_NAME(atanh_series)(z), -f), nudge);
}

/* A logarithm of x in any base, given its value if x is positive and finite. */
AMBI_INLINE REAL_T REAL_NAME(log_anywhere)(REAL_T x, REAL_T usual) {
    REAL_T result = x < REAL_INFINITY ? usual : x;
    result = x == 0 ? -REAL_INFINITY : result;
    return x < 0 ? REAL_NAN : result;
}

/* log(x) + nudge, for a positive, finite x. */
AMBI_INLINE REAL_T REAL_NAME(nudged_log)(REAL_T x, REAL_T nudge) {
    REAL_NAME(parts) parts = REAL_NAME(take_apart)(x);
    REAL_T rest = REAL_NAME(log_rest)(parts.f, REAL_FMA(parts.n, REAL_NAME(LN2_LOW), nudge));
    return REAL_FMA(parts.n, REAL_NAME(LN2_HIGH), parts.f + rest);
}

AMBI_INLINE REAL_T REAL_NAME(log)(REAL_T x) {
    return REAL_NAME(log_anywhere)(x, REAL_NAME(nudged_log)(x, 0));
}

/* The nudge makes up for the rounding of 1 + x. */
AMBI_INLINE REAL_T REAL_NAME(log1p)(REAL_T x) {
    REAL_T sum = 1 + x, nudge = (x - (sum - 1)) * REAL_NAME(rough_reciprocal)(sum);
    REAL_T result = REAL_NAME(nudged_log)(sum, x < (REAL_T)0x1p60 ? nudge : 0);
    return x == 0 ? x : REAL_NAME(log_anywhere)(sum, result);
}

AMBI_INLINE REAL_T REAL_NAME(log2)(REAL_T x) {
    REAL_NAME(parts) parts = REAL_NAME(take_apart)(x);
    REAL_T low = parts.f * (REAL_NAME(LOG2_E_LOW) / (REAL_T)LOG2_E);
    REAL_T rest = REAL_NAME(log_rest)(parts.f, low) * (REAL_T)LOG2_E;
    return REAL_NAME(log_anywhere)(x, parts.n + REAL_FMA(parts.f, (REAL_T)LOG2_E, rest));
}

AMBI_INLINE REAL_T REAL_NAME(log10)(REAL_T x) {
    REAL_NAME(parts) parts = REAL_NAME(take_apart)(x);
    REAL_T low = parts.f * (REAL_NAME(LOG10_E_LOW) / (REAL_T)LOG10_E);
    REAL_T rest = REAL_FMA(REAL_NAME(log_rest)(parts.f, low), (REAL_T)LOG10_E,
                           parts.n * REAL_NAME(LOG10_2_LOW));
    rest = REAL_FMA(parts.f, (REAL_T)LOG10_E, rest);
    return REAL_NAME(log_anywhere)(x, REAL_FMA(parts.n, REAL_NAME(LOG10_2_HIGH), rest));
}

/* Equal infinities have no difference, and are their own sum. */
AMBI_INLINE REAL_T REAL_NAME(logaddexp)(REAL_T x, REAL_T y) {
    REAL_T gap = x == y ? 0 : REAL_ABS(x - y);
    return (x > y ? x : y) + REAL_NAME(log1p)(REAL_NAME(exp)(-gap));
}

/* Hyperbolic functions */

/* (e^a + sign e^-a) / 2, by the addition theorem for a = n log 2 + r, which needs no division. A
 * quarter of it is computed, because 2^n itself may overflow. */
AMBI_INLINE REAL_T REAL_NAME(hyperbolic)(REAL_T a, REAL_T sign) {
    const REAL_T rounder = REAL_ROUNDER + REAL_BIAS - 3, high = (REAL_T)((REAL_BIAS + 3) / LOG2_E);
    a = a > high ? high : a;
    REAL_T rounded = REAL_FMA(a, (REAL_T)LOG2_E, rounder);
    REAL_T up = REAL_OF_BITS(REAL_BITS_OF(rounded) << REAL_MANTISSA);
    REAL_T down = REAL_OF_BITS(2 * REAL_BITS_OF((REAL_T)0.125) - REAL_BITS_OF(up));
    down = a > 20 ? 0 : sign * down;
    REAL_T r = REAL_NAME(less_doublings)(a, rounded - rounder), z = r * r;
    REAL_T own = up + down, other = up - down;
    REAL_T bend = REAL_FMA(own, REAL_NAME(cosh_series)(z), other * r * REAL_NAME(sinh_series)(z));
    return 4 * (own + REAL_FMA(other, r, bend * z));
}

AMBI_INLINE REAL_T REAL_NAME(sinh)(REAL_T x) {
    REAL_T result = REAL_COPYSIGN(REAL_NAME(hyperbolic)(REAL_ABS(x), -1), x);
    return REAL_ABS(x) < (REAL_T)0x1p-60 ? x : result;
}

AMBI_INLINE REAL_T REAL_NAME(cosh)(REAL_T x) {
    return REAL_NAME(hyperbolic)(REAL_ABS(x), 1);
}

AMBI_INLINE REAL_T REAL_NAME(tanh)(REAL_T x) {
    const REAL_T rounder = REAL_ROUNDER + REAL_BIAS;
    REAL_T twice = -2 * REAL_ABS(x);
    twice = twice < -40 ? -40 : twice;
    REAL_T rounded = REAL_FMA(twice, (REAL_T)LOG2_E, rounder);
    REAL_T scale = REAL_OF_BITS(REAL_BITS_OF(rounded) << REAL_MANTISSA);
    REAL_T reduced = REAL_NAME(small_expm1)(REAL_NAME(less_doublings)(twice, rounded - rounder));
    REAL_T expm1_twice = REAL_FMA(reduced, scale, scale - 1);
    return REAL_COPYSIGN(expm1_twice / (expm1_twice + 2), x);
}

/* The next two are log(a + root). Where the root is `a` to all its digits, that is log a + log 2.
 */

AMBI_INLINE REAL_T REAL_NAME(asinh)(REAL_T x) {
    REAL_T a = REAL_ABS(x), root = REAL_BUILTIN(sqrt)(REAL_FMA(a, a, 1));
    REAL_NAME(pair) sum = REAL_NAME(exact_sum)(root, a);
    REAL_T excess = REAL_FMA(1 - root, 1 + root, a * a);
    REAL_T lost = REAL_FMA(excess / 2, REAL_NAME(rough_reciprocal)(root), sum.low);
    REAL_T nudge = lost * REAL_NAME(rough_reciprocal)(sum.high);
    REAL_T result = REAL_NAME(nudged_log)(a < (REAL_T)0x1p30 ? sum.high : a,
                                          a < (REAL_T)0x1p30 ? nudge : (REAL_T)LOG_OF_2);
    return REAL_COPYSIGN(a < REAL_INFINITY ? result : a, x);
}

AMBI_INLINE REAL_T REAL_NAME(acosh)(REAL_T x) {
    REAL_T root = REAL_BUILTIN(sqrt)(REAL_FMA(x - 1, x, x - 1));
    REAL_NAME(pair) sum = REAL_NAME(exact_sum)(x, root);
    REAL_T nudge = sum.low * REAL_NAME(rough_reciprocal)(sum.high);
    REAL_T result = REAL_NAME(nudged_log)(x < (REAL_T)0x1p30 ? sum.high : x,
                                          x < (REAL_T)0x1p30 ? nudge : (REAL_T)LOG_OF_2);
    return x < 1 ? REAL_NAN : x < REAL_INFINITY ? result : x;
}

/* With (1 + a) / (1 - a) = 2^n (1 + s) / (1 - s), it is n log(2) / 2 + atanh(s). */
AMBI_INLINE REAL_T REAL_NAME(atanh)(REAL_T x) {
    const REAL_BITS root = REAL_BITS_OF((REAL_T)0.70710678118654752440);
    REAL_T a = REAL_ABS(x), ratio = (1 + a) / (1 - a);
    REAL_BITS exponent = (REAL_BITS_OF(ratio) + (REAL_BITS_OF(1) - root)) >> REAL_MANTISSA;
    REAL_T n = REAL_OF_BITS(REAL_BITS_OF(REAL_ROUNDER) | exponent) - (REAL_ROUNDER + REAL_BIAS);
    REAL_T scale = REAL_OF_BITS(exponent << REAL_MANTISSA);
    REAL_T exact = a < (REAL_T)0.5 ? REAL_FMA(a, scale, 1 - scale) : REAL_FMA(a - 1, scale, 1);
    REAL_T above = exact + a, below = REAL_FMA(1 - a, scale, 1 + a);
    REAL_T s = n == 0 ? a : above / below, z = s * s;
    REAL_T rest = REAL_FMA(s * z, REAL_NAME(atanh_series)(z), n * REAL_NAME(LN2_LOW));
    REAL_T result = REAL_FMA(n, REAL_NAME(LN2_HIGH) / 2, REAL_FMA(rest, (REAL_T)0.5, s));
    return REAL_COPYSIGN(a < 1 ? result : a == 1 ? REAL_INFINITY : REAL_NAN, x);
}
