/* Samples from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
 *
 * The seed is Philox's key. Its counter is the number of a block of four 32-bit words, then the
 * number of the draw, each in 64 bits with the low word first. Element i of a draw is made from
 * word i, or for 64-bit dtypes from words 2i and 2i + 1; a pair of normal values shares its words.
 */
#pragma once

#include "kernels/array.h"
#include "kernels/isa.h"

typedef struct {
    uint64_t seed, draw;
} ambi_key;

typedef enum {
    AMBI_SAMPLE_BITS,      /* int64 or uint64 */
    AMBI_SAMPLE_UNIFORM,   /* a real dtype, in [0, 1) */
    AMBI_SAMPLE_NORMAL,    /* a real dtype */
    AMBI_SAMPLE_BERNOULLI, /* bool */
} ambi_distribution;

/* Fills `out`, which is dense. Only the Bernoulli distribution reads `probability`. */
void ambi_sample(ambi_key key, ambi_distribution distribution, double probability,
                 const ambi_array *out);

/* Fills dense int64 `out` from `low` up to `high`, which broadcast to it. Fails if a range is empty
 * or goes beyond what `dtype` holds. For uint64, the values are stored as its bits. */
void ambi_sample_integers(ambi_key key, const ambi_array *low, const ambi_array *high,
                          ambi_dtype dtype, const ambi_array *out);

/* Each function but the first makes `count` values from words. A normal count is even. */
typedef struct {
    void (*philox)(u32 *words, ambi_key key, u64 first_block, int64_t blocks);
    void (*uniform_f32)(f32 *to, const u32 *words, int64_t count, int significant_bits);
    void (*uniform_f64)(f64 *to, const u32 *words, int64_t count);
    void (*normal_f32)(f32 *to, const u32 *words, int64_t count);
    void (*normal_f64)(f64 *to, const u32 *words, int64_t count);
    void (*bernoulli)(u8 *to, const u32 *words, int64_t count, f64 probability);
} ambi_random_kernels;

AMBI_ISA_DECLARE(ambi_random_kernels, ambi_samplers);
