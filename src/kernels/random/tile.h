/* The samplers' unit of work, and what the files of this folder share.
 *
 * The seed is Philox's key. Its counter is the number of a block of four 32-bit words, then the
 * number of the draw, each in 64 bits with the low word first. The top 12 bits of a block's number
 * are its layer. Element i of a draw owns word i of a layer, or words 2i and 2i + 1, or block i,
 * as its distribution needs; a pair of normal values shares its words. A rejected attempt is
 * repeated in a later layer, so no element ever takes another's words. */
#pragma once

#include "kernels/isa.h"
#include "kernels/random/random.h"

enum { AMBI_RANDOM_TILE = 512 };

typedef struct {
    ambi_key key;
    int count;              /* from 1 to AMBI_RANDOM_TILE */
    ambi_dtype dtype;       /* that the values will be rounded to */
    const void *a, *b;      /* the parameters of each element: float64, or the bits of a bound */
    void *out;              /* see ambi_sample_result */
    const int64_t *offsets; /* of the elements from key.first, if they are not adjacent; only the
                               binomial distribution takes them */
} ambi_random_tile;

/* Gamma variables in two parts, as they may be too small for a float64: a value is
 * base * exp(boost / shape). The boost is negative below a shape of 1, and otherwise zero. */
typedef struct {
    f64 base[AMBI_RANDOM_TILE], boost[AMBI_RANDOM_TILE];
} ambi_gamma_parts;

typedef struct {
    /* Stores two 64-bit halves of each block from `first_block` on, and up to 7 blocks more. */
    void (*philox)(u64 *halves, ambi_key key, u64 first_block, int blocks);
    void (*make[AMBI_DISTRIBUTION_COUNT])(const ambi_random_tile *tile);
    /* The first or second gamma variable of each element. */
    void (*gamma_parts)(ambi_gamma_parts *parts, const ambi_random_tile *tile, const f64 *shapes,
                        int which);
    /* x = exp(x - shift) */
    void (*exponentiate)(f64 *x, int count, f64 shift);
} ambi_random_kernels;

AMBI_ISA_DECLARE(ambi_random_kernels, ambi_samplers);

/* Fails unless all the values are in the domain. */
bool ambi_check_domain(const char *caller, const char *parameter, const ambi_domain *domain,
                       const f64 *values, int count);

/* Fails if one of these counts is beyond an integer `dtype`. */
void ambi_check_counts(const char *caller, const i64 *values, int64_t count, ambi_dtype dtype);

/* Like the distribution's `make`, for ambi_sample_slopes. */
void ambi_make_slopes(const ambi_random_tile *tile, ambi_distribution distribution, int parameter);
