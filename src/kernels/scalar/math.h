/* Real functions in float32 and float64. See types.h for the rules of this folder. */
#pragma once

#include "kernels/scalar/types.h"

#define exp_f32(x) __builtin_expf(x)
#define expm1_f32(x) __builtin_expm1f(x)
#define log_f32(x) __builtin_logf(x)
#define log1p_f32(x) __builtin_log1pf(x)
#define log2_f32(x) __builtin_log2f(x)
#define log10_f32(x) __builtin_log10f(x)
#define erf_f32(x) __builtin_erff(x)
#define sin_f32(x) __builtin_sinf(x)
#define cos_f32(x) __builtin_cosf(x)
#define tan_f32(x) __builtin_tanf(x)
#define asin_f32(x) __builtin_asinf(x)
#define acos_f32(x) __builtin_acosf(x)
#define atan_f32(x) __builtin_atanf(x)
#define sinh_f32(x) __builtin_sinhf(x)
#define cosh_f32(x) __builtin_coshf(x)
#define tanh_f32(x) __builtin_tanhf(x)
#define asinh_f32(x) __builtin_asinhf(x)
#define acosh_f32(x) __builtin_acoshf(x)
#define atanh_f32(x) __builtin_atanhf(x)
#define pow_f32(x, y) __builtin_powf(x, y)
#define atan2_f32(x, y) __builtin_atan2f(x, y)
#define sigmoid_f32(x) (1 / (1 + exp_f32(-(x))))
#define normal_cdf_f32(x) (__builtin_erfcf(-(x) * (f32)0.70710678118654752440) / 2)
AMBI_INLINE f32 erfinv_f32(f32 y) {
    f64 low = -6, high = 6;
    for (int i = 0; i < 70; i++)
        *(__builtin_erf((low + high) / 2) < y ? &low : &high) = (low + high) / 2;
    return (f32)low;
}

#define exp_f64(x) __builtin_exp(x)
#define expm1_f64(x) __builtin_expm1(x)
#define log_f64(x) __builtin_log(x)
#define log1p_f64(x) __builtin_log1p(x)
#define log2_f64(x) __builtin_log2(x)
#define log10_f64(x) __builtin_log10(x)
#define erf_f64(x) __builtin_erf(x)
#define sin_f64(x) __builtin_sin(x)
#define cos_f64(x) __builtin_cos(x)
#define tan_f64(x) __builtin_tan(x)
#define asin_f64(x) __builtin_asin(x)
#define acos_f64(x) __builtin_acos(x)
#define atan_f64(x) __builtin_atan(x)
#define sinh_f64(x) __builtin_sinh(x)
#define cosh_f64(x) __builtin_cosh(x)
#define tanh_f64(x) __builtin_tanh(x)
#define asinh_f64(x) __builtin_asinh(x)
#define acosh_f64(x) __builtin_acosh(x)
#define atanh_f64(x) __builtin_atanh(x)
#define pow_f64(x, y) __builtin_pow(x, y)
#define atan2_f64(x, y) __builtin_atan2(x, y)
#define sigmoid_f64(x) (1 / (1 + exp_f64(-(x))))
#define normal_cdf_f64(x) (__builtin_erfc(-(x) * (f64)0.70710678118654752440) / 2)
AMBI_INLINE f64 erfinv_f64(f64 y) {
    f64 low = -6, high = 6;
    for (int i = 0; i < 70; i++)
        *(__builtin_erf((low + high) / 2) < y ? &low : &high) = (low + high) / 2;
    return (f64)low;
}

