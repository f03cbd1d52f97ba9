/* Exact arithmetic, and the parts of a floating-point number. */

/* A number of twice the precision: the sum of the two. */
typedef struct {
    REAL_T high, low;
} REAL_NAME(pair);

/* Exact if |a| >= |b|, or if `a` is a multiple of the last place of `b`. */
AMBI_INLINE REAL_NAME(pair) REAL_NAME(exact_sum)(REAL_T a, REAL_T b) {
    REAL_T sum = a + b;
    return (REAL_NAME(pair)){sum, (a - sum) + b};
}

/* a * b + c where c nearly cancels the product, which must therefore enter unrounded. Without fused
 * multiply-add, products of half significands are exact. */
AMBI_INLINE REAL_T REAL_NAME(cancel)(REAL_T a, REAL_T b, REAL_T c) {
#if defined(__FMA__) || defined(__aarch64__)
    return REAL_BUILTIN(fma)(a, b, c);
#else
    const REAL_BITS half = (REAL_BITS)1 << (REAL_MANTISSA / 2), upper = 0 - 2 * half;
    REAL_T a_high = REAL_OF_BITS(REAL_BITS_OF(a) & upper), a_low = a - a_high, product = a * b;
    REAL_T b_high = REAL_OF_BITS((REAL_BITS_OF(b) + half) & upper), b_low = b - b_high;
    REAL_T error = a_high * b_high - product + a_low * b_high + a_high * b_low + a_low * b_low;
    return (product + c) + error;
#endif
}

AMBI_INLINE REAL_NAME(pair) REAL_NAME(exact_product)(REAL_T a, REAL_T b) {
    REAL_T product = a * b;
    return (REAL_NAME(pair)){product, REAL_NAME(cancel)(a, b, -product)};
}

/* 1 / x to six bits, for x from 1 to 2^60, and better the nearer x is to 1. It spares a division
 * where a correction is wanted. */
AMBI_INLINE REAL_T REAL_NAME(rough_reciprocal)(REAL_T x) {
    REAL_T guess = REAL_OF_BITS(2 * REAL_BITS_OF(1) - REAL_BITS_OF(x));
    return guess * REAL_FMA(-x, guess, 2);
}

/* -x if the lowest bit of `flip` is set. */
AMBI_INLINE REAL_T REAL_NAME(flip_sign)(REAL_T x, REAL_BITS flip) {
    return REAL_OF_BITS(REAL_BITS_OF(x) ^ flip << (8 * sizeof flip - 1));
}

AMBI_INLINE REAL_BITS REAL_NAME(sign_bit)(REAL_T x) {
    return REAL_BITS_OF(x) >> (8 * sizeof x - 1);
}

/* For a whole `n` whose power is a normal number. */
AMBI_INLINE REAL_T REAL_NAME(power_of_two)(REAL_T n) {
    return REAL_OF_BITS(REAL_BITS_OF(n + (REAL_ROUNDER + REAL_BIAS)) << REAL_MANTISSA);
}

typedef struct {
    REAL_T n, f;
} REAL_NAME(parts);

/* A positive, finite x as 2^n (1 + f), where 1 + f is from sqrt(1/2) to sqrt(2). */
AMBI_INLINE REAL_NAME(parts) REAL_NAME(take_apart)(REAL_T x) {
    const REAL_BITS root = REAL_BITS_OF((REAL_T)0.70710678118654752440);
    const REAL_BITS unit = (REAL_BITS)1 << REAL_MANTISSA;
    const REAL_T smallest = REAL_OF_BITS(unit);
    REAL_T normal = x * (x < smallest ? (REAL_T)0x1p60 : 1);
    REAL_BITS bits = REAL_BITS_OF(normal) + (REAL_BITS_OF(1) - root);
    REAL_T n = REAL_OF_BITS(REAL_BITS_OF(REAL_ROUNDER) | bits >> REAL_MANTISSA) -
               (REAL_ROUNDER + REAL_BIAS + (x < smallest ? (REAL_T)60 : 0));
    return (REAL_NAME(parts)){n, REAL_OF_BITS((bits & (unit - 1)) + root) - 1};
}

/* The exponent that frexp gives. */
AMBI_INLINE REAL_T REAL_NAME(exponent)(REAL_T x) {
    REAL_NAME(parts) parts = REAL_NAME(take_apart)(REAL_ABS(x));
    REAL_T n = parts.n + (parts.f < 0 ? 0 : (REAL_T)1);
    return ((x != 0) & (REAL_ABS(x) < REAL_INFINITY)) ? n : 0;
}

/* The part of the exponent `n` that ldexp must apply in a step of its own. A step downward stops
 * short, so that only the last one rounds. */
AMBI_INLINE REAL_T REAL_NAME(excess_exponent)(REAL_T n) {
    return n > REAL_BIAS       ? REAL_BIAS
           : n < 1 - REAL_BIAS ? REAL_MANTISSA + 2 - REAL_BIAS
                               : (REAL_T)0;
}

AMBI_INLINE REAL_T REAL_NAME(ldexp)(REAL_T x, REAL_T n) {
    REAL_T first = REAL_NAME(excess_exponent)(n), second = REAL_NAME(excess_exponent)(n - first);
    REAL_T last = n - first - second;
    last = last > REAL_BIAS ? REAL_BIAS : last < 1 - REAL_BIAS ? 1 - REAL_BIAS : last;
    return x * REAL_NAME(power_of_two)(first) * REAL_NAME(power_of_two)(second) *
           REAL_NAME(power_of_two)(last);
}

AMBI_INLINE REAL_T REAL_NAME(nextafter)(REAL_T x, REAL_T toward) {
    REAL_T outward = REAL_OF_BITS(REAL_BITS_OF(x) + 1), inward = REAL_OF_BITS(REAL_BITS_OF(x) - 1);
    REAL_T next = (x < toward) == (x > 0) ? outward : inward;
    next = x == 0 ? REAL_COPYSIGN(REAL_OF_BITS(1), toward) : next;
    next = x == toward ? toward : next;
    return __builtin_isunordered(x, toward) ? x + toward : next;
}

/* Division with a remainder */

/* Whether the quotient, and its product with y, are in the range where `divide` is exact. */
AMBI_INLINE i32 REAL_NAME(is_hard_division)(REAL_T x, REAL_T y) {
    const REAL_T longest = (REAL_BITS)1 << REAL_MANTISSA;
    REAL_T b = REAL_ABS(y);
    return (REAL_ABS(x) >= b * longest) | (b < (REAL_T)0x1p-80) | (b > (REAL_T)0x1p100);
}

typedef struct {
    REAL_T whole, rest;
} REAL_NAME(quotient);

/* Of the magnitudes. The rounded quotient may reach the next whole number, and no further. */
AMBI_INLINE REAL_NAME(quotient) REAL_NAME(divide)(REAL_T x, REAL_T y) {
    REAL_T a = REAL_ABS(x), b = REAL_ABS(y), whole = REAL_BUILTIN(trunc)(a / b);
    REAL_T rest = REAL_NAME(cancel)(-whole, b, a);
    return (REAL_NAME(quotient)){whole - (rest < 0 ? 1 : (REAL_T)0), rest + (rest < 0 ? b : 0)};
}

AMBI_INLINE REAL_T REAL_NAME(quick_fmod)(REAL_T x, REAL_T y) {
    return REAL_COPYSIGN(REAL_NAME(divide)(x, y).rest, x);
}

AMBI_INLINE REAL_T REAL_NAME(quick_remainder)(REAL_T x, REAL_T y) {
    REAL_T rest = REAL_NAME(divide)(x, y).rest;
    return REAL_COPYSIGN(((rest != 0) & ((x < 0) != (y < 0))) ? REAL_ABS(y) - rest : rest, y);
}

AMBI_INLINE REAL_T REAL_NAME(quick_floor_divide)(REAL_T x, REAL_T y) {
    REAL_NAME(quotient) quotient = REAL_NAME(divide)(x, y);
    REAL_T more = ((quotient.rest != 0) & ((x < 0) != (y < 0))) ? 1 : (REAL_T)0;
    return REAL_NAME(flip_sign)(quotient.whole + more,
                                REAL_NAME(sign_bit)(x) ^ REAL_NAME(sign_bit)(y));
}
