/* Random numbers, from the counter-based generator Philox4x32-10. They are not for secrets.
 *
 * Each call of a sampler is one draw. A value depends only on the seed, the number of the draw and
 * the element's index in C order, so it is the same eagerly and in a program, on any number of
 * threads. A NULL generator stands for the default one, which the system seeds. Threads may share a
 * generator, except through programs. */
#ifndef AMBI_RANDOM_H
#define AMBI_RANDOM_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

typedef struct ambi_generator ambi_generator; /* an object; see base.h */

/* With a NULL `seed`, these two take one from the system, which cannot be traced. */
ambi_generator *ambi_generator_new(const uint64_t *seed);
void ambi_random_seed(ambi_generator *generator, const uint64_t *seed);

/* The state is two uint64: the seed, and the number of draws so far. Both functions copy it. */
ambi_tensor *ambi_random_get_state(ambi_generator *generator);
void ambi_random_set_state(ambi_generator *generator, ambi_tensor *state);

/* Samplers. Their parameters broadcast to `shape`, or with AMBI_NO_DIMS, to one another. */

/* In [0, 1). */
ambi_tensor *ambi_random(ambi_generator *generator, ambi_dims shape, ambi_dtype dtype);

/* Gradients reach the parameters of these two. A uniform value may round to `high`. */
ambi_tensor *ambi_random_uniform(ambi_generator *generator, ambi_tensor *low, ambi_tensor *high,
                                 ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_random_normal(ambi_generator *generator, ambi_tensor *mean, ambi_tensor *std,
                                ambi_dims shape, ambi_dtype dtype);

/* From `low` to `high` - 1. The default dtype is int64. */
ambi_tensor *ambi_random_integers(ambi_generator *generator, ambi_tensor *low, ambi_tensor *high,
                                  ambi_dims shape, ambi_dtype dtype);

/* True with probability `p`. The default dtype is bool. */
ambi_tensor *ambi_random_bernoulli(ambi_generator *generator, ambi_tensor *p, ambi_dims shape,
                                   ambi_dtype dtype);

/* 0, 1, ... count - 1 as int64, shuffled. */
ambi_tensor *ambi_random_permutation(ambi_generator *generator, ambi_dim count);

/* Zeroes each element with probability `p` and divides the others by 1 - p, drawing from the
 * default generator. If `p` is 0 it draws nothing, and returns `x` itself. */
ambi_tensor *ambi_dropout(ambi_tensor *x, double p);

AMBI_END_API
#endif
