/* Trigonometric functions and their inverses. */

/* Whether three parts of pi / 2 are too few for x, so that the quick functions are wrong. */
AMBI_INLINE i32 REAL_NAME(is_hard_angle)(REAL_T x) {
    return REAL_ABS(x) > (REAL_MANTISSA == 23 ? (REAL_T)0x1p17 : (REAL_T)0x1p32);
}

/* An angle as quarter turns, of which the low two bits count, and the sine and cosine of the rest.
 */
typedef struct {
    REAL_BITS quarters;
    REAL_T sine, cosine;
} REAL_NAME(angle);

AMBI_INLINE REAL_NAME(angle) REAL_NAME(reduce_angle)(REAL_T a) {
    REAL_T rounded = REAL_FMA(a, (REAL_T)(2 / HALF_TURN), REAL_ROUNDER), n = REAL_ROUNDER - rounded;
    REAL_T first = REAL_NAME(cancel)(n, (REAL_T)(HALF_TURN / 2), a);
    REAL_NAME(pair) second = REAL_NAME(exact_product)(n, REAL_NAME(HALF_PI_2));
    REAL_NAME(pair) rest = REAL_NAME(exact_sum)(first, second.high);
    REAL_T r = rest.high, low = REAL_FMA(n, REAL_NAME(HALF_PI_3), rest.low + second.low);
    REAL_T z = r * r, parabola = REAL_FMA(z, (REAL_T)-0.5, 1);
    REAL_T sine = r + REAL_FMA(r * z, REAL_NAME(sin_series)(z), low * parabola);
    REAL_T lost = REAL_FMA(-r, low, REAL_FMA(z, (REAL_T)-0.5, 1 - parabola));
    REAL_T cosine = parabola + REAL_FMA(z * z, REAL_NAME(cos_series)(z), lost);
    return (REAL_NAME(angle)){REAL_BITS_OF(rounded), sine, cosine};
}

AMBI_INLINE REAL_T REAL_NAME(quick_sin)(REAL_T x) {
    REAL_NAME(angle) angle = REAL_NAME(reduce_angle)(REAL_ABS(x));
    return REAL_NAME(flip_sign)(angle.quarters & 1 ? angle.cosine : angle.sine,
                                angle.quarters >> 1 ^ REAL_NAME(sign_bit)(x));
}

AMBI_INLINE REAL_T REAL_NAME(quick_cos)(REAL_T x) {
    REAL_NAME(angle) angle = REAL_NAME(reduce_angle)(x);
    return REAL_NAME(flip_sign)(angle.quarters & 1 ? angle.sine : angle.cosine,
                                (angle.quarters + 1) >> 1);
}

AMBI_INLINE REAL_T REAL_NAME(quick_tan)(REAL_T x) {
    REAL_NAME(angle) angle = REAL_NAME(reduce_angle)(REAL_ABS(x));
    REAL_T above = angle.quarters & 1 ? angle.cosine : angle.sine;
    REAL_T below = angle.quarters & 1 ? angle.sine : angle.cosine;
    return REAL_NAME(flip_sign)(above / below, angle.quarters ^ REAL_NAME(sign_bit)(x));
}

/* Each inverse function is some eighths of a turn plus a short series, t + t z series. */
AMBI_INLINE REAL_T REAL_NAME(from_eighths)(REAL_T eighths, REAL_T t, REAL_T z, REAL_T series) {
    REAL_T low = REAL_FMA(t * z, series, eighths * REAL_NAME(QUARTER_PI_LOW));
    return REAL_FMA(eighths, REAL_NAME(QUARTER_PI_HIGH), t + low);
}

/* Beyond a half, acos(a) = 2 asin(sqrt((1 - a) / 2)). */
AMBI_INLINE REAL_T REAL_NAME(asin)(REAL_T x) {
    const REAL_T half = (REAL_T)0.5;
    REAL_T a = REAL_ABS(x), z = a < half ? a * a : REAL_FMA(a, -half, half);
    REAL_T far = -2 * REAL_BUILTIN(sqrt)(z), series = REAL_NAME(asin_series)(z);
    REAL_T size = REAL_NAME(from_eighths)(a < half ? 0 : (REAL_T)2, a < half ? a : far, z, series);
    return REAL_COPYSIGN(size, x);
}

AMBI_INLINE REAL_T REAL_NAME(acos)(REAL_T x) {
    const REAL_T half = (REAL_T)0.5;
    REAL_T a = REAL_ABS(x), z = a <= half ? a * a : REAL_FMA(a, -half, half);
    REAL_T two = REAL_COPYSIGN(2, x), far = two * REAL_BUILTIN(sqrt)(z);
    return REAL_NAME(from_eighths)(a <= half ? 2 : 2 - two, a <= half ? -x : far, z,
                                   REAL_NAME(asin_series)(z));
}

AMBI_INLINE REAL_T REAL_NAME(atan)(REAL_T x) {
    const REAL_T half = (REAL_T)0.5;
    REAL_T a = REAL_ABS(x), passed = a > half ? 1 : (REAL_T)0;
    REAL_T t = (a > 2 ? -1 : a - passed) / (a > 2 ? a : REAL_FMA(a, passed, 1)), z = t * t;
    REAL_T size = REAL_NAME(from_eighths)(a > 2 ? 2 : passed, t, z, REAL_NAME(atan_series)(z));
    return REAL_COPYSIGN(size, x);
}

/* The angle is found in the first eighth of the turn, from its nearer end, and then mirrored. */
AMBI_INLINE REAL_T REAL_NAME(atan2)(REAL_T y, REAL_T x) {
    REAL_T across = REAL_ABS(x), up = REAL_ABS(y);
    REAL_T small = across < up ? across : up, large = across < up ? up : across;
    small = across == up ? (up == 0 ? 0 : (REAL_T)1) : small;
    large = across == up ? 1 : large;
    REAL_T scale = large > 1 ? (REAL_T)0.5 : 1; /* so that the sum does not overflow */
    REAL_T gap = small - large, eighths = small > -gap ? 1 : (REAL_T)0;
    REAL_T t = (small > -gap ? gap * scale : small) /
               (small > -gap ? REAL_FMA(small, scale, large * scale) : large);
    REAL_T z = t * t, side = REAL_COPYSIGN(1, x);
    eighths = REAL_FMA(across < up ? -eighths : eighths - 2, side, 2);
    t = (across < up ? -t : t) * side;
    return REAL_COPYSIGN(REAL_NAME(from_eighths)(eighths, t, z, REAL_NAME(atan_series)(z)), y);
}
