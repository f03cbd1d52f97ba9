/* The distributions, a tile at a time. */
#include "kernels/random/tile.h"

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include "base/memory.h"

/* Nothing here is fused, and nothing calls the C library's approximations, so that every
 * instruction set gives the same bits. One bit could change which attempt is accepted. */
#undef muladd_f32
#undef muladd_f64
#define muladd_f32(a, b, c) ((a) * (b) + (c))
#define muladd_f64(a, b, c) ((a) * (b) + (c))
#include "kernels/scalar/math.h"

#define PI 3.14159265358979323846
#define NOT_YET __builtin_nan("")
#define EACH(i, count) _Pragma("omp simd") for (int i = 0; i < (count); i++)

enum { TILE = AMBI_RANDOM_TILE };

/* Tells the compiler that a loop over the tile leaves no array unwritten. */
AMBI_INLINE int count_of(const ambi_random_tile *tile) {
    if (tile->count < 1)
        __builtin_unreachable();
    return tile->count;
}

static bool any_below(const f64 *values, int count, f64 limit) {
    f64 found = 0;
#pragma omp simd reduction(+ : found)
    for (int i = 0; i < count; i++)
        found += values[i] < limit ? 1 : 0;
    return found > 0;
}

#include "kernels/simd/random_words.inc"

#include "kernels/simd/random_rejection.inc"

/* Uniform */

AMBI_INLINE bool round_alike(f64 x, f64 y, ambi_dtype dtype) {
    return dtype == AMBI_FLOAT32 ? (f32)x == (f32)y
           : dtype == AMBI_FLOAT16
               ? f32_of_float16(store_float16(x)) == f32_of_float16(store_float16(y))
               : f32_of_bfloat16(store_bfloat16(x)) == f32_of_bfloat16(store_bfloat16(y));
}

AMBI_INLINE void narrow_uniform(const ambi_random_tile *tile, const word *words, ambi_dtype dtype) {
    const int count = count_of(tile);
    const f64 *low = tile->a, *high = tile->b;
    f64 *out = tile->out;
    EACH (i, count) {
        f64 start = low[i], x = start + (high[i] - start) * ((i32)(words[i] >> 8) * 0x1p-24);
        out[i] = round_alike(x, high[i], dtype) ? start : x;
    }
}

/* Rounding gives each bound half a cell of the dtype. The upper one's goes to the lower one, so
 * that `high` is never reached. */
static void make_uniform(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    word_room room;
    if (tile->dtype == AMBI_FLOAT32) {
        narrow_uniform(tile, single_words(&room, tile->key, count), AMBI_FLOAT32);
    } else if (tile->dtype != AMBI_FLOAT64) {
        narrow_uniform(tile, single_words(&room, tile->key, count), tile->dtype);
    } else {
        const u64 *bits = double_words(&room, tile->key, count, PLAIN_LAYER);
        const f64 *low = tile->a, *high = tile->b;
        f64 *out = tile->out;
        EACH (i, count) {
            f64 last_bit = f64_of_bits(-(bits[i] >> 11 & 1) & bits_of_f64(0x1p-53));
            f64 unit = open_fraction(bits[i]) - 0x1p-53 + last_bit;
            f64 start = low[i], x = start + (high[i] - start) * unit;
            out[i] = x >= high[i] ? start : x;
        }
    }
}

/* Normal, by Box and Muller's transform */

/* The logarithm's argument is never 0. The angle lies in a quarter of the circle, where short
 * series suffice, and two more bits mirror it into the other quarters. */
static void narrow_normal_pairs(f64 *to, const word *words, int pairs) {
    f32 values[TILE + 2];
    EACH (i, pairs) {
        f32 tail = ((f32)(i32)(words[2L * i] >> 1) + 0.5F) * 0x1p-31F;
        f32 radius = __builtin_sqrtf(-2 * log_f32(tail));
        u32 bits = words[2L * i + 1];
        f32 x = (f32)(i32)bits * (f32)(PI * 0x1p-33), z = x * x;
        f32 sine = x + x * z * POLY4(f32, z, -1.F / 6, 1.F / 120, -1.F / 5040, 1.F / 362880);
        f32 cosine = POLY5(f32, z, 1.F, -1.F / 2, 1.F / 24, -1.F / 720, 1.F / 40320);
        cosine = bits & 1 ? -cosine : cosine;
        values[2L * i] = radius * (bits & 2 ? sine : cosine);
        values[2L * i + 1] = radius * (bits & 2 ? cosine : sine);
    }
    EACH (i, 2 * pairs)
        to[i] = values[i];
}

static void wide_normal_pairs(f64 *to, const u64 *bits, int pairs) {
    EACH (i, pairs) {
        f64 radius = normal_radius(bits[2L * i]), turn = 2 * open_fraction(bits[2L * i + 1]) - 1;
        to[2L * i] = with_sign(radius * quarter_sine(1 - __builtin_fabs(turn)), bits[2L * i + 1]);
        to[2L * i + 1] = radius * quarter_sine(turn);
    }
}

/* Makes whole pairs in `room`, and returns where the tile's first value is. */
static const f64 *standard_normals(f64 room[TILE + 2], const ambi_random_tile *tile, bool wide) {
    int skipped = (int)(tile->key.first % 2), pairs = (skipped + tile->count + 1) / 2;
    ambi_key key = tile->key;
    key.first -= skipped;
    word_room words;
    if (wide)
        wide_normal_pairs(room, double_words(&words, key, 2 * pairs, SECOND_PLAIN_LAYER), pairs);
    else
        narrow_normal_pairs(room, single_words(&words, key, 2 * pairs), pairs);
    return room + skipped;
}

static void make_normal(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    f64 room[TILE + 2], *out = tile->out;
    const f64 *standard = standard_normals(room, tile, tile->dtype == AMBI_FLOAT64);
    const f64 *location = tile->a, *scale = tile->b;
    EACH (i, count)
        out[i] = location[i] + scale[i] * standard[i];
}

static void exponentiate(f64 *x, int count, f64 shift) {
    EACH (i, count)
        x[i] = exp_f64(x[i] - shift);
}

static void make_lognormal(const ambi_random_tile *tile) {
    make_normal(tile);
    exponentiate(tile->out, tile->count, 0);
}

/* Inverses of distribution functions, at a fraction u in (0, 1) */

#define BY_INVERSION(name, value)                                                                  \
    static void make_##name(const ambi_random_tile *tile) {                                        \
        const int count = count_of(tile);                                                          \
        const f64 *a = tile->a, *b __attribute__((unused)) = tile->b;                              \
        f64 *out = tile->out;                                                                      \
        word_room room;                                                                            \
        const u64 *bits = double_words(&room, tile->key, count, PLAIN_LAYER);                      \
        EACH (i, count) {                                                                          \
            f64 u = open_fraction(bits[i]);                                                        \
            out[i] = (value);                                                                      \
        }                                                                                          \
    }

BY_INVERSION(exponential, a[i] * -log_f64(u))
BY_INVERSION(laplace, a[i] + b[i] * with_sign(log_f64(u), bits[i]))
BY_INVERSION(logistic, a[i] + b[i] * log_f64(u / (1 - u)))
BY_INVERSION(gumbel, a[i] - b[i] * log_f64(-log_f64(u)))
BY_INVERSION(failures, log_f64(u) / log1p_f64(-a[i]))

/* As in NumPy, a count beyond int64 is cut to its highest value. */
static void make_geometric(const ambi_random_tile *tile) {
    f64 failures[TILE];
    ambi_random_tile real = *tile;
    real.out = failures;
    make_failures(&real);
    for (int i = 0; i < real.count; i++)
        ((i64 *)tile->out)[i] = failures[i] < 0x1p63 ? (i64)failures[i] + 1 : INT64_MAX;
}

/* What is made of gamma variables */

/* out = the first gamma variable. The absolute value is for a shape of -0. */
static void standard_gammas(const ambi_random_tile *tile, const f64 *shapes) {
    const int count = count_of(tile);
    f64 *out = tile->out;
    ambi_gamma_parts x;
    gamma_parts(&x, tile, shapes, 0);
    if (any_below(shapes, count, 1)) {
        EACH (i, count)
            x.base[i] *= exp_f64(x.boost[i] / __builtin_fabs(shapes[i]));
    }
    EACH (i, count)
        out[i] = x.base[i];
}

static void make_gamma(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    const f64 *scale = tile->b;
    f64 *out = tile->out;
    standard_gammas(tile, tile->a);
    EACH (i, count)
        out[i] *= scale[i];
}

static void make_log_gamma(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    const f64 *shapes = tile->a;
    f64 *out = tile->out;
    ambi_gamma_parts x;
    gamma_parts(&x, tile, shapes, 0);
    EACH (i, count)
        out[i] = log_f64(x.base[i]) + x.boost[i] / __builtin_fabs(shapes[i]);
}

static void halve(f64 *to, const f64 *from, int count) {
    EACH (i, count)
        to[i] = from[i] / 2;
}

static void make_chisquare(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    f64 shapes[TILE], *out = tile->out;
    halve(shapes, tile->a, count);
    standard_gammas(tile, shapes);
    EACH (i, count)
        out[i] *= 2;
}

static void make_student_t(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    const f64 *degrees = tile->a;
    f64 shapes[TILE], room[TILE + 2], *out = tile->out;
    ambi_gamma_parts x;
    halve(shapes, degrees, count);
    gamma_parts(&x, tile, shapes, 0);
    const f64 *normal = standard_normals(room, tile, true);
    EACH (i, count)
        out[i] = normal[i] * __builtin_sqrt(__builtin_isinf(shapes[i]) ? 1 : shapes[i] / x.base[i]);
    if (any_below(shapes, count, 1)) {
        EACH (i, count)
            out[i] *= exp_f64(-x.boost[i] / degrees[i]);
    }
}

/* x / (x + y). The difference of the boosts is taken before it can overflow. */
static void make_beta(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    const f64 *a = tile->a, *b = tile->b;
    f64 *out = tile->out;
    ambi_gamma_parts x, y;
    gamma_parts(&x, tile, a, 0);
    gamma_parts(&y, tile, b, 1);
    EACH (i, count)
        out[i] = y.base[i] / x.base[i];
    if (any_below(a, count, 1) || any_below(b, count, 1)) {
        EACH (i, count) {
            f64 least = a[i] < b[i] ? a[i] : b[i];
            least = least < 1 ? least : 1;
            out[i] *= exp_f64((y.boost[i] * (least / b[i]) - x.boost[i] * (least / a[i])) / least);
        }
    }
    EACH (i, count)
        out[i] = 1 / (1 + out[i]);
}

/* Coins and integers */

/* A word settles the matter unless it agrees with the first 30 bits of the probability. */
static void make_bernoulli(const ambi_random_tile *tile) {
    const int count = count_of(tile);
    const f64 *p = tile->a;
    u8 *out = tile->out;
    word_room room;
    const word *words = single_words(&room, tile->key, count);
    i32 ties = 0;
#pragma omp simd reduction(| : ties)
    for (int i = 0; i < count; i++) {
        i32 threshold = (i32)(p[i] * 0x1p30), drawn = (i32)(words[i] >> 2);
        out[i] = drawn < threshold;
        ties |= -(drawn == threshold);
    }
    for (int i = 0; ties && i < count; i++) {
        f64 rest = p[i] * 0x1p30 - (words[i] >> 2);
        if (rest > 0 && rest < 1)
            out[i] = open_fraction(spare_words(tile, i, 1)) < rest;
    }
}

/* Lemire's method (2019): the high half of bits * width is the value, and the low half tells the
 * few products that would make some values likelier. A width of 2^64 has wrapped to 0. */
AMBI_INLINE void make_integers(const ambi_random_tile *tile, bool inclusive) {
    const u64 *low = tile->a, *high = tile->b;
    u64 *out = tile->out;
    word_room room;
    const u64 *bits = double_words(&room, tile->key, tile->count, PLAIN_LAYER);
    for (int i = 0, count = tile->count; i < count; i++) {
        u64 width = high[i] - low[i] + inclusive;
        __uint128_t product = (__uint128_t)bits[i] * width;
        for (u64 attempt = 1;
             __builtin_expect((u64)product < width, 0) && (u64)product < -width % width; attempt++)
            product = (__uint128_t)spare_words(tile, i, attempt) * width;
        out[i] = low[i] + (width == 0 ? bits[i] : (u64)(product >> 64));
    }
}

static void make_below(const ambi_random_tile *tile) {
    make_integers(tile, false);
}

static void make_through(const ambi_random_tile *tile) {
    make_integers(tile, true);
}

const ambi_random_kernels AMBI_ISA_NAME(ambi_samplers) = {
    .philox = philox,
    .make =
        {
#define DISTRIBUTION(name, ...) make_##name,
#include "kernels/random/distributions.def"
        },
    .gamma_parts = gamma_parts,
    .exponentiate = exponentiate,
};
