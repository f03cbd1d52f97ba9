/* The functions that rows of the elementwise table call, each chosen by its argument's lane. */
#pragma once

#include "kernels/scalar/special.h"

/* A function of this folder, and one that the compiler knows. */
#define MATH(f, x) _Generic((x), f32 : f##_f32((f32)(x)), default : f##_f64(x))
#define MATH2(f, x, y) _Generic((x), f32 : f##_f32((f32)(x), (f32)(y)), default : f##_f64(x, y))
#define BUILTIN(f_, x) _Generic((x), f32 : __builtin_##f_##f((f32)(x)), default : __builtin_##f_(x))
#define BUILTIN2(f_, x, y)                                                                         \
    _Generic((x), f32 : __builtin_##f_##f((f32)(x), (f32)(y)), default : __builtin_##f_(x, y))

/* Some functions vectorise for all but rare operands, such as the sine of a huge angle. A loop over
 * one takes a block of elements at a time. It first probes the block, which leaves only the tests,
 * as nothing is stored. It then takes the quick path, or the careful one if any element was rare.
 * An element gets the same bits on both. `path`, a constant, and `rare` are the loop's variables.
 */
enum { PATH_PROBE, PATH_QUICK, PATH_CAREFUL };
enum { PATH_BLOCK = 512 };

#define RARELY(test, slow, quick)                                                                  \
    (path == PATH_CAREFUL && (test)                                                                \
         ? (T)(slow)                                                                               \
         : ((void)(path == PATH_PROBE ? rare |= (test) : 0), (T)(quick)))

/* Integers */

#define IS_NEGATIVE(x) ((x) < 1 && (x) != 0) /* in a form that suits unsigned lanes too */
#define BIT_WIDTH(x) (8 * sizeof(x))
#define MAGNITUDE(x) (IS_NEGATIVE(x) ? 0 - (u64)(x) : (u64)(x))

/* A float64 holds an integer that is not long, and its quotient rounds to the right side of every
 * whole number. So does a float32 for 16 bits. Vector instructions can divide only floats. */
#define IS_LONG(x)                                                                                 \
    _Generic((x), i64                                                                              \
             : (((u64)(x) + (1ULL << 51)) >> 52 != 0), u64                                         \
             : ((u64)(x) >> 51 != 0), default : 0)
#define QUOTIENT(rounding, x, y) BUILTIN(rounding, (y) == 0 ? 0 : (x) / (y))
#define SHORT_QUOTIENT(rounding, x, y)                                                             \
    (sizeof(x) < 4 ? (T)(i32)QUOTIENT(rounding, (f32)(x), (f32)(y))                                \
     : sizeof(x) == 4 && IS_NEGATIVE((T)-1)                                                        \
         ? (T)i32_of_real(QUOTIENT(rounding, (f64)(x), (f64)(y)))                                  \
         : (T)integer_of_whole(                                                                    \
               QUOTIENT(rounding, whole_of_integer((u64)(x)), whole_of_integer((u64)(y)))))

/* Conversions of integers that are not long, which most instruction sets lack for vectors. */

AMBI_INLINE f64 whole_of_integer(u64 x) {
    return f64_of_bits(x + bits_of_f64(ROUNDER_f64)) - ROUNDER_f64;
}

AMBI_INLINE u64 integer_of_whole(f64 x) {
    return bits_of_f64(x + ROUNDER_f64) - bits_of_f64(ROUNDER_f64);
}

AMBI_INLINE i64 long_quotient_trunc(i64 x, i64 y) {
    return y == 0 ? 0 : y == -1 ? (i64)(0 - (u64)x) : x / y;
}

AMBI_INLINE i64 long_quotient_floor(i64 x, i64 y) {
    i64 whole = long_quotient_trunc(x, y);
    return whole - (y != 0 && (u64)whole * (u64)y != (u64)x && (x < 0) != (y < 0));
}

/* `rounding` is floor or trunc. Both give 0 where y is 0. */
#define INTEGER_QUOTIENT(rounding, x, y)                                                           \
    RARELY(IS_LONG(x) | IS_LONG(y),                                                                \
           _Generic((x), u64                                                                       \
                    : (y) ? (u64)(x) / (u64)(y) : 0, default                                       \
                    : long_quotient_##rounding((i64)(x), (i64)(y))),                               \
           SHORT_QUOTIENT(rounding, x, y))
#define INTEGER_REST(rounding, x, y) (((y) ? (x) : 0) - INTEGER_QUOTIENT(rounding, x, y) * (y))

/* A shift by less than the width. Vectors of narrow integers can shift only by constants. */
#define SHIFT(x, way, y)                                                                           \
    (sizeof(x) >= 4 ? (T)((x)way(y)) : __extension__({                                             \
        T by_1 = (T)((y)&1 ? (T)((x)way 1) : (T)(x));                                              \
        T by_2 = (T)((y)&2 ? (T)(by_1 way 2) : by_1);                                              \
        T by_4 = (T)((y)&4 ? (T)(by_2 way 4) : by_2);                                              \
        sizeof(x) > 1 && (y)&8 ? (T)(by_4 way 8) : by_4;                                           \
    }))
#define IS_WITHIN_WIDTH(y) (((y) & (T) - (i64)BIT_WIDTH(y)) == 0)

/* A negative exponent gives the power's whole part. */
AMBI_INLINE u64 integer_power(u64 base, u64 exponent, i32 negative) {
    if (negative)
        return base == 1 || base + 1 == 0 ? (exponent & 1 ? base : 1) : 0;
    u64 result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

/* Stein's algorithm, which needs no division. */
AMBI_OUTLINE u64 greatest_common_divisor(u64 a, u64 b) {
    if (a == 0 || b == 0)
        return a | b;
    int twos = __builtin_ctzll(a | b);
    for (a >>= __builtin_ctzll(a); b != 0;) {
        b >>= __builtin_ctzll(b);
        u64 smaller = a < b ? a : b;
        b = (a < b ? b : a) - smaller;
        a = smaller;
    }
    return a << twos;
}

/* Sums of ever wider fields, which vectorise on every instruction set. */
AMBI_INLINE u32 count_bits(u64 x) {
    x -= x >> 1 & 0x5555555555555555U;
    x = (x & 0x3333333333333333U) + (x >> 2 & 0x3333333333333333U);
    u32 nibbles = (u32)x + (u32)(x >> 32);
    return ((nibbles & 0x0f0f0f0fU) + (nibbles >> 4 & 0x0f0f0f0fU)) * 0x01010101U >> 24;
}

/* nextafter in a half type, for operands that it holds. */
#define NEXT_HALF(type, x, y)                                                                      \
    (__builtin_isunordered(x, y) ? (x) + (y)                                                       \
     : (x) == (y)                ? (y)                                                             \
                  : f32_of_##type(step_bits(type##_of_f32((f32)(x)), (f32)(x), (f32)(y))))

AMBI_INLINE u16 step_bits(u16 bits, f32 x, f32 toward) {
    return (u16)(x == 0                    ? (toward < 0 ? 0x8001 : 1)
                 : (x < toward) == (x > 0) ? bits + 1
                                           : bits - 1);
}

/* Real division that rounds down, for any operands. */

AMBI_OUTLINE f64 slow_remainder(f64 x, f64 y) {
    f64 rest = __builtin_fmod(x, y);
    return rest == 0 ? __builtin_copysign(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

AMBI_OUTLINE f64 slow_floor_divide(f64 x, f64 y) {
    if (y == 0 || __builtin_isinf(x) || __builtin_isinf(y))
        return x / y;
    f64 rest = __builtin_fmod(x, y);
    f64 quotient = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0));
    return quotient == 0 ? __builtin_copysign(0, x / y) : __builtin_rint(quotient);
}

#define slow_fmod __builtin_fmod
#define REAL_DIVISION(f, x, y)                                                                     \
    RARELY(MATH2(is_hard_division, x, y), slow_##f(x, y), MATH2(quick_##f, x, y))

#define ERF_SLOPE 1.12837916709551257390    /* 2 / sqrt(pi) */
#define NORMAL_PEAK 0.39894228040143267794  /* 1 / sqrt(2 pi) */
#define GELU_LINEAR 1.59576912160573071176  /* 2 sqrt(2 / pi) */
#define GELU_CUBIC (0.044715 * GELU_LINEAR) /* the tanh form of GELU is x sigmoid(a x + b x^3) */
