#include "kernels/random.h"

#include "kernels/scalar/math.h"

#define TWO_PI 6.283185307179586476925

/* The blocks do not cross a multiple of 2^32, so they share the counter's second word. */
static void philox(u32 *words, ambi_key key, u64 first_block, int64_t blocks) {
    const u32 seed_low = (u32)key.seed, seed_high = (u32)(key.seed >> 32);
    const u32 draw_low = (u32)key.draw, draw_high = (u32)(key.draw >> 32);
#pragma omp simd
    for (int i = 0; i < (int)blocks; i++) {
        u32 a = (u32)first_block + (u32)i, b = (u32)(first_block >> 32), c = draw_low,
            d = draw_high;
#pragma GCC unroll 10
        for (u32 round = 0; round < 10; round++) {
            u64 left = (u64)a * 0xD2511F53U, right = (u64)c * 0xCD9E8D57U;
            a = (u32)(right >> 32) ^ b ^ (seed_low + round * 0x9E3779B9U);
            b = (u32)right;
            c = (u32)(left >> 32) ^ d ^ (seed_high + round * 0xBB67AE85U);
            d = (u32)left;
        }
        words[4L * i] = a;
        words[4L * i + 1] = b;
        words[4L * i + 2] = c;
        words[4L * i + 3] = d;
    }
}

/* Keeps only as many bits as the dtype holds exactly, so that nothing rounds up to 1. */
static void uniform_f32(f32 *to, const u32 *words, int64_t count, int significant_bits) {
    f32 unit = 1 / (f32)(1 << significant_bits);
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = (f32)(i32)(words[i] >> (32 - significant_bits)) * unit;
}

/* The top 53 bits of two words, as a fraction. */
AMBI_INLINE f64 fraction(const u32 *words) {
    return (f64)(i32)(words[1] >> 1) * 0x1p-31 +
           (f64)(i32)((words[1] & 1) << 21 | words[0] >> 11) * 0x1p-53;
}

static void uniform_f64(f64 *to, const u32 *words, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = fraction(words + 2 * i);
}

/* Box and Muller's transform. The logarithm's argument is never 0. The angle lies in a quarter of
 * the circle, where short series suffice, and two more bits mirror it into the other quarters. */
static void normal_f32(f32 *to, const u32 *words, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count / 2; i++) {
        f32 tail = ((f32)(i32)(words[2 * i] >> 1) + 0.5F) * 0x1p-31F;
        f32 radius = __builtin_sqrtf(-2 * log_f32(tail));
        u32 bits = words[2 * i + 1];
        f32 x = (f32)(i32)bits * (f32)(TWO_PI * 0x1p-34), xx = x * x;
        f32 sine =
            x + x * xx * (-1.F / 6 + xx * (1.F / 120 + xx * (-1.F / 5040 + xx * (1.F / 362880))));
        f32 cosine = 1 + xx * (-1.F / 2 + xx * (1.F / 24 + xx * (-1.F / 720 + xx * (1.F / 40320))));
        cosine = bits & 1 ? -cosine : cosine;
        to[2 * i] = radius * (bits & 2 ? sine : cosine);
        to[2 * i + 1] = radius * (bits & 2 ? cosine : sine);
    }
}

static void normal_f64(f64 *to, const u32 *words, int64_t count) {
    for (int64_t i = 0; i < count; i += 2) {
        f64 radius = __builtin_sqrt(-2 * log_f64(1 - fraction(words + 2 * i)));
        f64 angle = (fraction(words + 2 * i + 2) - 0.5) * TWO_PI;
        to[i] = radius * cos_f64(angle);
        to[i + 1] = radius * sin_f64(angle);
    }
}

static void bernoulli(u8 *to, const u32 *words, int64_t count, f64 probability) {
    u32 threshold = (u32)(probability * 0x1p31);
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = words[i] >> 1 < threshold;
}

const ambi_random_kernels AMBI_ISA_NAME(ambi_samplers) = {philox,     uniform_f32, uniform_f64,
                                                          normal_f32, normal_f64,  bernoulli};
