/* Exponentials, logarithms and what is built on them, in the type that math.h describes. */

/* expm1(x - n log 2) */
AMBI_INLINE REAL_T REAL_NAME(reduced_expm1)(REAL_T x, REAL_T n) {
    REAL_T r = REAL_NAME(muladd)(n, -REAL_NAME(LN2_HIGH), x);
    return REAL_NAME(small_expm1)(REAL_NAME(muladd)(n, -REAL_NAME(LN2_LOW), r));
}

/* 2^n is applied in two halves, so that it may overflow or be subnormal. At the lower clamp both
 * halves are zero, which spares masked values the processor's slow path for underflow. */
AMBI_INLINE REAL_T REAL_NAME(exp)(REAL_T x) {
    const REAL_T rounder = REAL_NAME(ROUNDER) + 2 * REAL_BIAS;
    const REAL_T limit = (REAL_T)(2 * REAL_BIAS / LOG2_E);
    x = REAL_BUILTIN(fabs)(x) > limit ? REAL_BUILTIN(copysign)(limit, x) : x;
    REAL_T rounded = REAL_NAME(muladd)(x, (REAL_T)LOG2_E, rounder);
    REAL_BITS bits = REAL_NAME(bits_of)(rounded), half = bits >> 1 << REAL_MANTISSA;
    REAL_T first = REAL_OF_BITS(half), second = REAL_OF_BITS((bits << REAL_MANTISSA) - half);
    return REAL_NAME(muladd)(REAL_NAME(reduced_expm1)(x, rounded - rounder), first, first) * second;
}

/* Half of the result is computed, because 2^n itself may overflow where the result does not. */
AMBI_INLINE REAL_T REAL_NAME(expm1)(REAL_T x) {
    const REAL_T rounder = REAL_NAME(ROUNDER) + REAL_BIAS - 1;
    const REAL_T high = (REAL_T)((REAL_BIAS + 1.25) / LOG2_E);
    REAL_T clamped = x < -40 ? -40 : x;
    clamped = clamped > high ? high : clamped;
    REAL_T rounded = REAL_NAME(muladd)(clamped, (REAL_T)LOG2_E, rounder);
    REAL_T scale = REAL_OF_BITS(REAL_NAME(bits_of)(rounded) << REAL_MANTISSA);
    REAL_T reduced = REAL_NAME(reduced_expm1)(clamped, rounded - rounder);
    REAL_T result = 2 * REAL_NAME(muladd)(reduced, scale, scale - (REAL_T)0.5);
    return REAL_BUILTIN(fabs)(x) < (REAL_T)0x1p-60 ? x : result;
}

/* log(x) + nudge. With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh(s). */
AMBI_INLINE REAL_T REAL_NAME(nudged_log)(REAL_T x, REAL_T nudge) {
    const REAL_BITS root = REAL_NAME(bits_of)((REAL_T)0.70710678118654752440);
    const REAL_BITS unit = (REAL_BITS)1 << REAL_MANTISSA;
    const REAL_T infinity = REAL_BUILTIN(inf)(), smallest = REAL_OF_BITS(unit);
    REAL_T normal = x * (x < smallest ? (REAL_T)0x1p60 : 1);
    REAL_BITS bits = REAL_NAME(bits_of)(normal) + (REAL_NAME(bits_of)(1) - root);
    REAL_T n = REAL_OF_BITS(REAL_NAME(bits_of)(REAL_NAME(ROUNDER)) | bits >> REAL_MANTISSA) -
               (REAL_NAME(ROUNDER) + REAL_BIAS + (x < smallest ? (REAL_T)60 : 0));
    REAL_T f = REAL_OF_BITS((bits & (unit - 1)) + root) - 1, s = f / (2 + f), z = s * s;
    REAL_T rest = REAL_NAME(muladd)(s, REAL_NAME(muladd)(z, REAL_NAME(atanh_series)(z), -f),
                                    REAL_NAME(muladd)(n, REAL_NAME(LN2_LOW), nudge));
    REAL_T result = REAL_NAME(muladd)(n, REAL_NAME(LN2_HIGH), f + rest);
    result = x < infinity ? result : x;
    result = x == 0 ? -infinity : result;
    return x < 0 ? REAL_BUILTIN(nan)("") : result;
}

AMBI_INLINE REAL_T REAL_NAME(log)(REAL_T x) {
    return REAL_NAME(nudged_log)(x, 0);
}

/* The nudge makes up for the rounding of 1 + x. */
AMBI_INLINE REAL_T REAL_NAME(log1p)(REAL_T x) {
    REAL_T sum = 1 + x, result = REAL_NAME(nudged_log)(sum, (x - (sum - 1)) / sum);
    return x == 0 ? x : result;
}

AMBI_INLINE REAL_T REAL_NAME(tanh)(REAL_T x) {
    const REAL_T rounder = REAL_NAME(ROUNDER) + REAL_BIAS;
    REAL_T twice = -2 * REAL_BUILTIN(fabs)(x);
    twice = twice < -40 ? -40 : twice;
    REAL_T rounded = REAL_NAME(muladd)(twice, (REAL_T)LOG2_E, rounder);
    REAL_T scale = REAL_OF_BITS(REAL_NAME(bits_of)(rounded) << REAL_MANTISSA);
    REAL_T reduced = REAL_NAME(reduced_expm1)(twice, rounded - rounder);
    REAL_T expm1_twice = REAL_NAME(muladd)(reduced, scale, scale - 1);
    return REAL_BUILTIN(copysign)(expm1_twice / (expm1_twice + 2), x);
}

AMBI_INLINE REAL_T REAL_NAME(sigmoid)(REAL_T x) {
    REAL_T small = REAL_NAME(exp)(-REAL_BUILTIN(fabs)(x));
    return (x < 0 ? small : 1) / (1 + small);
}

#undef REAL_T
#undef REAL_BITS
#undef REAL_NAME
#undef REAL_BUILTIN
#undef REAL_OF_BITS
#undef REAL_MANTISSA
#undef REAL_BIAS
