/* Powers and roots. They keep enough digits that a result which a float can hold comes out exact.
 */

/* log(x) for a positive, finite x, to about ten bits more than one number has, since a power
 * multiplies its error by as much as the largest exponent. */
AMBI_INLINE REAL_NAME(pair) REAL_NAME(long_log)(REAL_T x) {
    const REAL_T two_thirds = (REAL_T)(2.0 / 3);
    REAL_NAME(parts) parts = REAL_NAME(take_apart)(x);
    REAL_T f = parts.f, s = f / (2 + f);
    REAL_NAME(pair) square = REAL_NAME(exact_product)(s, s);
    REAL_NAME(pair) cube = REAL_NAME(exact_product)(square.high, s);
    REAL_NAME(pair) second_term = REAL_NAME(exact_product)(cube.high, two_thirds);
    REAL_T z = square.high;
    REAL_T later_terms = REAL_FMA(z, REAL_NAME(atanh_rest)(z), REAL_NAME(TWO_THIRDS_LOW));
    /* What rounding took from s, times the slope of 2 atanh(s), is `residue` / (1 + s). */
    REAL_T residue = REAL_NAME(cancel)(-s, f, REAL_FMA(s, -2, f));
    REAL_T low = REAL_FMA(REAL_FMA(square.low, s, cube.low), two_thirds, second_term.low);
    low = REAL_FMA(REAL_FMA(residue, -s, residue), 1 + z, low);
    REAL_NAME(pair) first = REAL_NAME(exact_sum)(parts.n * REAL_NAME(LN2_HIGH), 2 * s);
    REAL_NAME(pair) second = REAL_NAME(exact_sum)(first.high, second_term.high);
    low = REAL_FMA(parts.n, REAL_NAME(LN2_LOW), low + (first.low + second.low));
    return REAL_NAME(exact_sum)(second.high, REAL_FMA(cube.high, later_terms, low));
}

/* e^(high + low). Where `high` is out of range, `low` may be anything. */
AMBI_INLINE REAL_T REAL_NAME(long_exp)(REAL_T high, REAL_T low) {
    const REAL_T limit = (REAL_T)(2 * REAL_BIAS / LOG2_E);
    low = REAL_ABS(high) > limit ? 0 : low;
    high = REAL_NAME(clamp)(high, limit);
    REAL_NAME(scale) scale = REAL_NAME(nearest_scale)(high, (REAL_T)LOG2_E);
    high = REAL_FMA(scale.n, -REAL_NAME(LN2_HIGH), high);
    low = REAL_FMA(scale.n, -REAL_NAME(LN2_LOW), low);
    REAL_T r = high + low;
    REAL_NAME(pair) linear = REAL_NAME(exact_sum)(1, high);
    REAL_T rest = REAL_FMA(REAL_NAME(exp_series)(r), r * r, linear.low + low);
    return (linear.high + rest) * scale.first * scale.second;
}

AMBI_INLINE REAL_T REAL_NAME(pow)(REAL_T x, REAL_T y) {
    REAL_T a = REAL_ABS(x);
    REAL_NAME(pair) logarithm = REAL_NAME(long_log)(a);
    REAL_T high = a == 0 ? -REAL_INFINITY : a < REAL_INFINITY ? logarithm.high : a;
    REAL_NAME(pair) product = REAL_NAME(exact_product)(high, y);
    REAL_T size = REAL_NAME(long_exp)(product.high, REAL_FMA(logarithm.low, y, product.low));
    size = ((a == 1) | (y == 0)) ? 1 : size;
    REAL_T whole = REAL_BUILTIN(trunc)(y), even = 2 * REAL_BUILTIN(trunc)(y / 2);
    REAL_T result = REAL_ABS(y - even) == 1 ? REAL_COPYSIGN(size, x) : size;
    return ((x < 0) & (a < REAL_INFINITY) & (whole != y)) ? REAL_NAN : result;
}

/* With |x| = 2^(3 k) m, the inverse root w of m needs no division, and the root is m w^2. */
AMBI_INLINE REAL_T REAL_NAME(cbrt)(REAL_T x) {
    const REAL_T third = (REAL_T)(1.0 / 3);
    REAL_NAME(parts) parts = REAL_NAME(take_apart)(REAL_ABS(x));
    REAL_T k = REAL_FMA(parts.n, third, REAL_ROUNDER) - REAL_ROUNDER, left = parts.n - 3 * k;
    REAL_T m = (1 + parts.f) * REAL_NAME(power_of_two)(left);
    REAL_T w = rough_inverse_cbrt_f32((f32)parts.f) *
               REAL_FMA(left, REAL_FMA(left, (REAL_T)0.026810788, (REAL_T)-0.233110262), 1);
    w = REAL_FMA(w * third, REAL_FMA(-m * w, w * w, 1), w);
    REAL_T root = m * (w * w);
    REAL_NAME(pair) square = REAL_NAME(exact_product)(root, root);
    REAL_T residue = REAL_FMA(-square.low, root, REAL_NAME(cancel)(-square.high, root, m));
    root = REAL_FMA(residue, w * w * third, root) * REAL_NAME(power_of_two)(k);
    return ((x != 0) & (REAL_ABS(x) < REAL_INFINITY)) ? REAL_COPYSIGN(root, x) : x;
}

/* Both are scaled by a power of two that brings the larger near 1. An infinity wins over NaN. */
AMBI_INLINE REAL_T REAL_NAME(hypot)(REAL_T x, REAL_T y) {
    const REAL_BITS exponent_bits = REAL_BITS_OF(REAL_INFINITY);
    const REAL_T lowest = REAL_NAME(power_of_two)(1 - REAL_BIAS), highest = 1 / lowest;
    REAL_T a = REAL_ABS(x), b = REAL_ABS(y), large = a < b ? b : a, small = a < b ? a : b;
    REAL_T scale = REAL_OF_BITS(REAL_BITS_OF(large) & exponent_bits);
    scale = scale < lowest ? lowest : scale > highest ? highest : scale;
    REAL_T inverse = REAL_OF_BITS(2 * REAL_BITS_OF(1) - REAL_BITS_OF(scale));
    large *= inverse;
    small *= inverse;
    REAL_T result = REAL_BUILTIN(sqrt)(REAL_FMA(large, large, small * small)) * scale;
    return ((a == REAL_INFINITY) | (b == REAL_INFINITY)) ? REAL_INFINITY : result;
}
