/* Real functions in float32 and float64. See types.h for the rules of this folder.
 *
 * They are written out, so that they vectorise. They are right on infinities, NaN, signed zeros and
 * subnormals; docs/accuracy.md states their error bounds, and tests/c/test_math.c checks them.
 * Functions named quick_ are right only where their comment says; see RARELY in operators.h. */
#pragma once

#include "kernels/scalar/coefficients.h"

/* Adding ROUNDER to a small number rounds it, and leaves the integer in the low bits of the sum. */
#define ROUNDER_f32 0x1.8p23F
#define ROUNDER_f64 0x1.8p52

/* Shorthands for the templates, which REAL_NAME and REAL_BUILTIN give their precision. */
#define REAL_FMA(a, b, c) REAL_NAME(muladd)(a, b, c)
#define REAL_ABS(x) REAL_BUILTIN(fabs)(x)
#define REAL_COPYSIGN(x, sign) REAL_BUILTIN(copysign)(x, sign)
#define REAL_BITS_OF(x) REAL_NAME(bits_of)(x)
#define REAL_ROUNDER REAL_NAME(ROUNDER)
#define REAL_INFINITY REAL_BUILTIN(inf)()
#define REAL_NAN REAL_BUILTIN(nan)("")

#define REAL_T f32
#define REAL_BITS u32
#define REAL_NAME(name) name##_f32
#define REAL_BUILTIN(name) __builtin_##name##f
#define REAL_OF_BITS f32_of_bits
#define REAL_MANTISSA 23
#define REAL_BIAS 127
#include "kernels/scalar/precision.inc"

#define REAL_T f64
#define REAL_BITS u64
#define REAL_NAME(name) name##_f64
#define REAL_BUILTIN(name) __builtin_##name
#define REAL_OF_BITS f64_of_bits
#define REAL_MANTISSA 52
#define REAL_BIAS 1023
#include "kernels/scalar/precision.inc"

/* The error function and its relatives */

AMBI_INLINE f32 erf_f32(f32 x) {
    f32 a = __builtin_fabsf(x), z = x * x;
    f32 near = POLY7(f32, z, 0.12837917F, -0.37612626F, 0.11283579F, -0.026853347F, 5.187162e-3F,
                     -7.997853e-4F, 7.806903e-5F);
    f32 beyond = (a > 4 ? 4 : a) - 1;
    f32 log_erfc = POLY6(f32, beyond, -1.8496057F, -2.638953F, -0.84328747F, -0.040819984F,
                         8.76591e-3F, -1.0445826e-3F);
    f32 small = muladd_f32(near, a, a), large = 1 - exp_f32(log_erfc);
    return __builtin_copysignf(a < 1 ? small : large, x);
}

/* The tail beyond a = |x| is exp(-a^2 / 2) times a rational function of a, which keeps its relative
 * accuracy however small it is. The power of two is kept 2^35 too large, so that it is normal
 * wherever the tail is not zero, and its bits are all zero at the clamp. */
AMBI_INLINE f32 normal_cdf_f32(f32 x) {
    const f32 rounder = ROUNDER_f32 + 127 + 35, tiny = 0x1p-35F;
    f32 a = __builtin_fabsf(x);
    a = a > 15 ? 15 : a;
    f32 rounded = muladd_f32(a * a, (f32)(-LOG2_E / 2), rounder), n = rounded - rounder;
    /* r = a^2 + 2 n log 2 is small, so the square must enter it unrounded. */
#if defined(__FMA__) || defined(__aarch64__)
    f32 r = muladd_f32(a, a, n * (2 * LN2_HIGH_f32));
#else
    f32 head = f32_of_bits(bits_of_f32(a) & 0xfffff000U);
    f32 r = head * head + n * (2 * LN2_HIGH_f32) + (a - head) * (a + head);
#endif
    r = muladd_f32(n, 2 * LN2_LOW_f32, r);
    f32 gauss =
        POLY6(f32, r, 1.0F, -0.49999985F, 0.12499787F, -0.020834561F, 2.6186374e-3F, -2.590516e-4F);
    f32 above = POLY5(f32, a, 0.5F * tiny, 0.43718675F * tiny, 0.18238826F * tiny,
                      0.0403402F * tiny, 4.070563e-3F * tiny);
    f32 below = POLY6(f32, a, 1.0F, 1.6722584F, 1.1990417F, 0.46722817F, 0.1011246F, 0.010203262F);
    f32 tail = above / below * (gauss * f32_of_bits(bits_of_f32(rounded) << 23));
    return x > 0 ? 1 - tail : tail;
}

/* erfinv(y) / y in w = -log(1 - y^2), for every w that a float64 can give. */
AMBI_INLINE f32 erfinv_ratio(f32 w) {
    f32 c = w - 2.5F, t = __builtin_sqrtf(w) - 4;
    f32 centre = POLY4(f32, c, -4.4005164e-6F, -3.5281396e-6F, 3.4403797e-7F, 2.8502942e-8F);
    centre =
        POLY6(f32, c, 1.5014094F, 0.24664071F, -4.177694e-3F, -1.253694e-3F, 2.1859705e-4F, centre);
    f32 tail = POLY6(f32, t, 1.37255065e-5F, -3.4196823e-5F, 4.1732874e-5F, -1.12098905e-5F,
                     -2.5958127e-6F, 1.082207e-6F);
    tail = POLY7(f32, t, 3.8397844F, 1.0094935F, 1.249088e-3F, -8.725178e-4F, 3.5576275e-4F,
                 -1.1159454e-4F, tail);
    return w < 5 ? centre : tail;
}

AMBI_INLINE f32 erfinv_f32(f32 y) {
    return y * erfinv_ratio(-log_f32((1 - y) * (1 + y)));
}

/* One step of Halley's method triples the digits of the float32 estimate. */
AMBI_INLINE f64 erfinv_f64(f64 y) {
    f64 a = __builtin_fabs(y), x = a * erfinv_ratio((f32)-log_f64((1 - a) * (1 + a)));
    f64 excess = a < 0.5 ? __builtin_erf(x) - a : 1 - a - __builtin_erfc(x);
    f64 step = excess * 0.88622692545275801365 * exp_f64(x * x);
    return __builtin_copysign(a == 1 ? x : x - step / (1 + x * step), y);
}

#define erf_f64(x) __builtin_erf(x)
#define normal_cdf_f64(x) (__builtin_erfc((x) * -0.70710678118654752440) / 2)
#define erfc_f32(x) __builtin_erfcf(x)
#define erfc_f64(x) __builtin_erfc(x)
