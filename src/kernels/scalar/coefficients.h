/* The polynomials and split constants of the vectorised functions, in both precisions.
 *
 * Coefficients are minimax ones for the relative error of the function that they serve, rounded one
 * at a time with the others refitted. A constant's parts add up to more digits than one number has.
 */
#pragma once

#include "kernels/scalar/types.h"

/* Horner's rule in type T, with the coefficients from the constant one upward. */
#define POLY2(T, x, a, b) muladd_##T(b, x, a)
#define POLY3(T, x, a, ...) muladd_##T(POLY2(T, x, __VA_ARGS__), x, a)
#define POLY4(T, x, a, ...) muladd_##T(POLY3(T, x, __VA_ARGS__), x, a)
#define POLY5(T, x, a, ...) muladd_##T(POLY4(T, x, __VA_ARGS__), x, a)
#define POLY6(T, x, a, ...) muladd_##T(POLY5(T, x, __VA_ARGS__), x, a)
#define POLY7(T, x, a, ...) muladd_##T(POLY6(T, x, __VA_ARGS__), x, a)
#define POLY8(T, x, a, ...) muladd_##T(POLY7(T, x, __VA_ARGS__), x, a)
#define POLY9(T, x, a, ...) muladd_##T(POLY8(T, x, __VA_ARGS__), x, a)
#define POLY10(T, x, a, ...) muladd_##T(POLY9(T, x, __VA_ARGS__), x, a)
#define POLY11(T, x, a, ...) muladd_##T(POLY10(T, x, __VA_ARGS__), x, a)
#define POLY12(T, x, a, ...) muladd_##T(POLY11(T, x, __VA_ARGS__), x, a)

/* Exponentials and logarithms */

#define LOG2_E 1.44269504088896340736
#define LOG10_E 0.43429448190325182765
#define LOG_OF_2 0.69314718055994530942

/* What rounding to each precision takes from those. */
#define LOG2_E_LOW_f32 0x1.4ae0cp-26F
#define LOG2_E_LOW_f64 0x1.777d0ffda0d24p-56
#define LOG10_E_LOW_f32 (-0x1.5b235ep-27F)
#define LOG10_E_LOW_f64 0x1.95355baaafad3p-57
#define TWO_THIRDS_LOW_f32 (-0x1.555556p-26F)
#define TWO_THIRDS_LOW_f64 0x1.5555555555555p-55

/* The first part of each is short enough that its product with an exponent is exact. */
#define LN2_HIGH_f32 0x1.62e4p-1F
#define LN2_LOW_f32 1.42860682e-6F
#define LN2_HIGH_f64 0x1.62e42feep-1
#define LN2_LOW_f64 1.90821492927058770002e-10
#define LOG10_2_HIGH_f32 0x1.344p-2F
#define LOG10_2_LOW_f32 0x1.3509f8p-18F
#define LOG10_2_HIGH_f64 0x1.34413509f8p-2
#define LOG10_2_LOW_f64 (-0x1.80433b83b532ap-44)

/* (e^r - 1 - r) / r^2, for |r| <= log(2) / 2. */
AMBI_INLINE f32 exp_series_f32(f32 r) {
    return POLY5(f32, r, 0.49999997F, 0.16666546F, 0.041667435F, 8.366265e-3F, 1.3870675e-3F);
}

AMBI_INLINE f64 exp_series_f64(f64 r) {
    return POLY11(f64, r, 0.5, 0.16666666666666677, 0.04166666666666661, 0.008333333333321414,
                  0.0013888888888923831, 0.00019841269886700124, 2.4801587237543344e-05,
                  2.755724360111657e-06, 2.755735275759961e-07, 2.5109260240889943e-08,
                  2.0889593414514085e-09);
}

/* (sinh(r) - r) / r^3 in z = r^2, for the same r. */
AMBI_INLINE f32 sinh_series_f32(f32 z) {
    return POLY3(f32, z, 0.16666667F, 0.008333191F, 0.00019959269F);
}

AMBI_INLINE f64 sinh_series_f64(f64 z) {
    return POLY5(f64, z, 0.16666666666666677, 0.0083333333333214, 0.0001984126988675415,
                 2.7557243535681464e-06, 2.510928536114306e-08);
}

/* (cosh(r) - 1) / r^2 in z = r^2, for the same r. */
AMBI_INLINE f32 cosh_series_f32(f32 z) {
    return POLY3(f32, z, 0.5F, 0.041666456F, 0.0013935793F);
}

AMBI_INLINE f64 cosh_series_f64(f64 z) {
    return POLY5(f64, z, 0.5000000000000013, 0.0416666666665109, 0.0013888888948164757,
                 2.4801488765738344e-05, 2.7631699728677194e-07);
}

/* (2 atanh(s) - 2 s) / s^3 in z = s^2, for |s| <= 3 - 2 sqrt(2). */
AMBI_INLINE f32 atanh_series_f32(f32 z) {
    return POLY3(f32, z, 0.66666776F, 0.3997757F, 0.2987135F);
}

AMBI_INLINE f64 atanh_series_f64(f64 z) {
    return POLY7(f64, z, 0.6666666666666735, 0.3999999999940986, 0.2857142874349585,
                 0.22222198454872322, 0.18183570732005247, 0.15313879905189726,
                 0.14797725087632543);
}

/* The same less 2/3, over z, to the further digits that a power needs. */
AMBI_INLINE f32 atanh_rest_f32(f32 z) {
    return POLY3(f32, z, 0.40000153F, 0.28547087F, 0.23419763F);
}

AMBI_INLINE f64 atanh_rest_f64(f64 z) {
    return POLY8(f64, z, 0.3999999999999998, 0.28571428571443813, 0.22222222217798102,
                 0.18181818843019434, 0.15384558484394048, 0.1333626285740278, 0.11675803216375594,
                 0.11981654580911899);
}

/* (1 + f)^(-1/3) to 17 bits, for 1 + f from sqrt(1/2) to sqrt(2). */
AMBI_INLINE f32 rough_inverse_cbrt_f32(f32 f) {
    return POLY6(f32, f, 1.0000038F, -0.33326086F, 0.2216069F, -0.17582355F, 0.1603995F,
                 -0.108017884F);
}

/* Trigonometric functions */

#define HALF_TURN 3.14159265358979323846

/* The second and third parts of pi / 2. */
#define HALF_PI_2_f32 (-0x1.777a5cp-25F)
#define HALF_PI_3_f32 (-0x1.ee59dap-50F)
#define HALF_PI_2_f64 0x1.1a62633145c07p-54
#define HALF_PI_3_f64 (-0x1.f1976b7ed8fbcp-110)

/* The first part is short enough that its product with 0 to 4 is exact. */
#define QUARTER_PI_HIGH_f32 0x1.921fbp-1F
#define QUARTER_PI_LOW_f32 0x1.5110b4p-23F
#define QUARTER_PI_HIGH_f64 0x1.921fb54442d18p-1
#define QUARTER_PI_LOW_f64 0x1.1a62633145c07p-55

/* (sin(r) - r) / r^3 in z = r^2, for |r| up to a little over pi / 4. */
AMBI_INLINE f32 sin_series_f32(f32 z) {
    return POLY3(f32, z, -0.16666654F, 0.008332098F, -0.00019506023F);
}

AMBI_INLINE f64 sin_series_f64(f64 z) {
    return POLY6(f64, z, -0.16666666666666632, 0.00833333333332249, -0.000198412698298569,
                 2.7557313706331324e-06, -2.5050760081738514e-08, 1.5896897018838726e-10);
}

/* (cos(r) - 1 + r^2 / 2) / r^4 in z = r^2, for the same r. */
AMBI_INLINE f32 cos_series_f32(f32 z) {
    return POLY3(f32, z, 0.04166664F, -0.0013887141F, 2.4414061e-05F);
}

AMBI_INLINE f64 cos_series_f64(f64 z) {
    return POLY6(f64, z, 0.041666666666666595, -0.001388888888887335, 2.4801587289009614e-05,
                 -2.7557314219399377e-07, 2.0875705713706444e-09, -1.1358764791968877e-11);
}

/* (asin(s) - s) / s^3 in z = s^2, for |s| <= 1/2. */
AMBI_INLINE f32 asin_series_f32(f32 z) {
    return POLY5(f32, z, 0.16666754F, 0.07495253F, 0.045475908F, 0.024152853F, 0.042210422F);
}

AMBI_INLINE f64 asin_series_f64(f64 z) {
    return POLY12(f64, z, 0.16666666666665383, 0.07500000000342895, 0.044642856823606844,
                  0.030381959326123, 0.022371753645735445, 0.017359769277859052,
                  0.013884616288222533, 0.01217316435451664, 0.006511340804930486,
                  0.01957259953320356, -0.01629206604867661, 0.03195761826157145);
}

/* (atan(t) - t) / t^3 in z = t^2, for |t| <= 1/2. */
AMBI_INLINE f32 atan_series_f32(f32 z) {
    return POLY5(f32, z, -0.33333236F, 0.19994296F, -0.14175878F, 0.101642326F, -0.051396154F);
}

AMBI_INLINE f64 atan_series_f64(f64 z) {
    return POLY12(f64, z, -0.33333333333332993, 0.19999999999905663, -0.1428571427659072,
                  0.111111106678441, -0.0909089643596928, 0.07692076715658032, -0.06663837543796648,
                  0.05858470974759684, -0.05122730567504493, 0.041884377924784257,
                  -0.02746455029688849, 0.010136659294591554);
}
