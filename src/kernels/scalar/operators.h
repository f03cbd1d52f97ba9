/* The functions that rows of the elementwise table call, each chosen by its argument's lane. */
#pragma once

#include "kernels/scalar/math.h"

/* A function of this folder, and one that the compiler knows. */
#define MATH(f, x) _Generic((x), f32 : f##_f32((f32)(x)), default : f##_f64(x))
#define MATH2(f, x, y) _Generic((x), f32 : f##_f32((f32)(x), (f32)(y)), default : f##_f64(x, y))
#define BUILTIN(f_, x) _Generic((x), f32 : __builtin_##f_##f((f32)(x)), default : __builtin_##f_(x))
#define BUILTIN2(f_, x, y)                                                                         \
    _Generic((x), f32 : __builtin_##f_##f((f32)(x), (f32)(y)), default : __builtin_##f_(x, y))

#define IS_NEGATIVE(x) ((x) < 1 && (x) != 0) /* in a form that suits unsigned lanes too */
#define BIT_WIDTH(x) (8 * sizeof(x))

/* Division that rounds down, as Python's does. */

AMBI_INLINE i64 remainder_i64(i64 x, i64 y) {
    i64 rest = y == 0 || y == -1 ? 0 : x % y;
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

AMBI_INLINE i64 floor_divide_i64(i64 x, i64 y) {
    if (y == 0 || y == -1)
        return y ? (i64)(0 - (u64)x) : 0;
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

#define INTEGER_REMAINDER(x, y)                                                                    \
    _Generic((x), u64 : (y) ? (u64)(x) % (u64)(y) : 0, default : remainder_i64((i64)(x), (i64)(y)))
#define INTEGER_DIVIDE(x, y)                                                                       \
    _Generic((x), u64                                                                              \
             : (y) ? (u64)(x) / (u64)(y) : 0, default                                              \
             : floor_divide_i64((i64)(x), (i64)(y)))

AMBI_INLINE f64 real_remainder(f64 x, f64 y) {
    f64 rest = __builtin_fmod(x, y);
    return rest == 0 ? __builtin_copysign(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

AMBI_INLINE f64 real_floor_divide(f64 x, f64 y) {
    if (y == 0)
        return x / y;
    f64 rest = __builtin_fmod(x, y);
    f64 quotient = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0));
    return quotient == 0 ? __builtin_copysign(0, x / y) : __builtin_rint(quotient);
}

/* A negative exponent gives the power's whole part. */
AMBI_INLINE u64 integer_power(u64 base, u64 exponent, i32 negative) {
    if (negative)
        return base == 1 || base + 1 == 0 ? (exponent & 1 ? base : 1) : 0;
    u64 result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

#define ERF_SLOPE 1.12837916709551257390    /* 2 / sqrt(pi) */
#define NORMAL_PEAK 0.39894228040143267794  /* 1 / sqrt(2 pi) */
#define GELU_LINEAR 1.59576912160573071176  /* 2 sqrt(2 / pi) */
#define GELU_CUBIC (0.044715 * GELU_LINEAR) /* the tanh form of GELU is x sigmoid(a x + b x^3) */
#define LOG_OF_2 0.69314718055994530942
#define LOG_OF_10 2.30258509299404568402
