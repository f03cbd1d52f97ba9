/* Samplers, as pure functions of a key: a uint64 tensor that holds a seed and a draw's number.
 *
 * Whole distributions are primitive, rather than composed from uniform values, because rejection
 * takes a number of steps that differs from element to element, because a composition would round
 * differently on each instruction set, and because it would need full-size temporaries. */
#pragma once

#include "ir/primitive.h"
#include "kernels/random/random.h"

/* One draw from a row of kernels/random/distributions.def. Its parameters broadcast to `shape`. */
typedef struct {
    ambi_distribution distribution;
    ambi_tensor *parameters[2]; /* the second is NULL if there is only one */
    ambi_dims shape;
    ambi_dtype dtype;
} ambi_draw;

/* Fails if the draw is wrong in a way that shows without reading a tensor. */
void ambi_check_draw(const ambi_draw *draw);

/* Gradients reach the parameters of a real distribution. */
ambi_tensor *ambi_draw_from_key(ambi_tensor *key, const ambi_draw *draw);

/* These give int64; kernels/random/random.h describes them. Their checks can be made before a key
 * is taken, so that a refused call leaves the stream as it was. */

typedef struct {
    int64_t odds; /* an ambi_odds */
    int64_t distinct;
    ambi_dims shape;
} ambi_categorical_attributes;

/* Fails unless the last axis of `odds` has classes, and the others broadcast to `rows`. */
bool ambi_check_classes(const char *name, const ambi_array *odds, const ambi_dims *rows);

/* (key, odds) */
extern const ambi_primitive ambi_categorical_primitive;

typedef struct {
    int64_t fits; /* the dtype that must be able to hold the counts */
    ambi_dims shape;
} ambi_multinomial_attributes;

void ambi_check_multinomial(const ambi_multinomial_attributes *how, const ambi_array *trials,
                            const ambi_array *p);

/* (key, trials, probabilities) */
extern const ambi_primitive ambi_multinomial_primitive;

typedef struct {
    ambi_dim population, count;
} ambi_permutation_attributes;

/* (key) */
extern const ambi_primitive ambi_permutation_primitive;
