/* Scalar types, and conversions between them.
 *
 * The files in this folder are compiled into the built-in kernels, and their text also heads every
 * generated kernel, so that both give the same bits. They therefore include no system header, and
 * are written without branches, so that loops over them vectorise. */
#pragma once

typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef float f32;
typedef double f64;
typedef float _Complex c64;
typedef double _Complex c128;

#define AMBI_INLINE static inline __attribute__((always_inline, unused))

AMBI_INLINE u32 bits_of_f32(f32 x) {
    u32 bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits;
}

AMBI_INLINE f32 f32_of_bits(u32 bits) {
    f32 x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

AMBI_INLINE u64 bits_of_f64(f64 x) {
    u64 bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits;
}

AMBI_INLINE f64 f64_of_bits(u64 bits) {
    f64 x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

/* a * b + c, rounded once where the instruction set can. The compiler contracts nothing itself. */
#if defined(__FMA__) || defined(__aarch64__)
#define muladd_f32(a, b, c) __builtin_fmaf(a, b, c)
#define muladd_f64(a, b, c) __builtin_fma(a, b, c)
#else
#define muladd_f32(a, b, c) ((a) * (b) + (c))
#define muladd_f64(a, b, c) ((a) * (b) + (c))
#endif

AMBI_INLINE f32 f32_of_float16(u16 half) {
    u32 magnitude = half & 0x7fffU, shifted = magnitude << 13;
    u32 normal = shifted + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    u32 subnormal = bits_of_f32((f32)(i32)magnitude * 0x1p-24F);
    return f32_of_bits((half & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

/* Rounds to nearest, ties to even. */
AMBI_INLINE u16 float16_of_f32(f32 x) {
    u32 bits = bits_of_f32(x), magnitude = bits & 0x7fffffffU;
    u32 normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* Beside 0.5, the last bit of a float32 is worth that of a subnormal half. */
    u32 subnormal = bits_of_f32(f32_of_bits(magnitude) + 0.5F) - bits_of_f32(0.5F);
    u32 half = magnitude < 113U << 23 ? subnormal : normal;
    half = magnitude >= 143U << 23 ? 0x7c00 : half;
    half = magnitude > 0x7f800000U ? 0x7e00 : half;
    return (u16)((bits >> 16 & 0x8000) | half);
}

AMBI_INLINE f32 f32_of_bfloat16(u16 half) {
    return f32_of_bits((u32)half << 16);
}

AMBI_INLINE u16 bfloat16_of_f32(f32 x) {
    u32 bits = bits_of_f32(x);
    return (u16)((x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Rounds to odd, so that rounding the result to a half type is as good as rounding `x` once. */
AMBI_INLINE f32 sticky_f32(f64 x) {
    f32 nearest = (f32)x;
    u32 toward_zero = bits_of_f32(nearest) - (__builtin_fabs(nearest) > __builtin_fabs(x));
    return f32_of_bits(toward_zero | ((f64)nearest != x));
}

/* C leaves a float outside the integer's range undefined. Here it gives the lowest integer. */
#define i32_of_real(x) ((i32)((x) >= -0x1p31F && (x) < 0x1p31F ? (x) : -0x1p31F))
#define i64_of_real(x) ((i64)((x) >= -0x1p63F && (x) < 0x1p63F ? (x) : -0x1p63F))

AMBI_INLINE u64 u64_of_real(f64 x) {
    return x >= 0x1p63 && x < 0x1p64 ? (u64)x : (u64)i64_of_real(x);
}

/* store_D(x) converts a value of any lane to what dtype D stores; load_D gives that in D's lane. */

#define IF_REAL(x, real, other)                                                                    \
    _Generic((x), f32 : (real), f64 : (real), c128 : (real), default : (other))
#define AS_REAL(x) _Generic((x), f32 : (f32)(x), default : (f64)(x))
#define AS_HALF_SOURCE(x) _Generic((x), f32 : (f32)(x), default : sticky_f32((f64)(x)))

#define store_bool(x) ((u8)((x) != 0))
#define store_int8(x) ((i8)store_int32(x))
#define store_int16(x) ((i16)store_int32(x))
#define store_int32(x) IF_REAL(x, i32_of_real(AS_REAL(x)), (i32)(x))
#define store_int64(x) IF_REAL(x, i64_of_real(AS_REAL(x)), (i64)(x))
#define store_uint8(x) ((u8)store_int32(x))
#define store_uint16(x) ((u16)store_int32(x))
#define store_uint32(x) ((u32)store_int64(x))
#define store_uint64(x) IF_REAL(x, u64_of_real((f64)(x)), (u64)(x))
#define store_float16(x) float16_of_f32(AS_HALF_SOURCE(x))
#define store_bfloat16(x) bfloat16_of_f32(AS_HALF_SOURCE(x))
#define store_float32(x) ((f32)(x))
#define store_float64(x) ((f64)(x))
#define store_complex64(x) ((c64)(x))
#define store_complex128(x) ((c128)(x))

#define load_bool(x) ((i32)((x) != 0))
#define load_int8(x) ((i32)(x))
#define load_int16(x) ((i32)(x))
#define load_int32(x) (x)
#define load_int64(x) (x)
#define load_uint8(x) ((i32)(x))
#define load_uint16(x) ((i32)(x))
#define load_uint32(x) ((i64)(x))
#define load_uint64(x) (x)
#define load_float16(x) f32_of_float16(x)
#define load_bfloat16(x) f32_of_bfloat16(x)
#define load_float32(x) (x)
#define load_float64(x) (x)
#define load_complex64(x) ((c128)(x))
#define load_complex128(x) (x)
