/* Random numbers, from the counter-based generator Philox4x32-10. They are not for secrets.
 *
 * Each call of a sampler is one draw. A value depends only on the seed, the number of the draw and
 * the element's index in C order, so it is the same eagerly and in a program, on any number of
 * threads and any instruction set. A NULL generator stands for the default one, which the system
 * seeds. Threads may share a generator. */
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

/* Samplers. Their parameters broadcast to `shape`, or with AMBI_NO_DIMS, to one another. One
 * outside its domain is an AMBI_VALUE_ERROR; in a program, that of a tensor comes when the program
 * runs. */

/* Real values. The default dtype is the parameters', or float32. Gradients of any order reach a
 * location or a scale. The other parameters have a first derivative, and asking for a second is an
 * error. */

/* In [0, 1). */
ambi_tensor *ambi_random(ambi_generator *generator, ambi_dims shape, ambi_dtype dtype);

/* In [low, high), with both bounds rounded to the dtype. */
ambi_tensor *ambi_random_uniform(ambi_generator *generator, ambi_tensor *low, ambi_tensor *high,
                                 ambi_dims shape, ambi_dtype dtype);

ambi_tensor *ambi_random_normal(ambi_generator *generator, ambi_tensor *mean, ambi_tensor *std,
                                ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_random_laplace(ambi_generator *generator, ambi_tensor *location,
                                 ambi_tensor *scale, ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_random_logistic(ambi_generator *generator, ambi_tensor *location,
                                  ambi_tensor *scale, ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_random_gumbel(ambi_generator *generator, ambi_tensor *location,
                                ambi_tensor *scale, ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_random_exponential(ambi_generator *generator, ambi_tensor *scale, ambi_dims shape,
                                     ambi_dtype dtype);

/* The exponential of a normal value with these parameters. */
ambi_tensor *ambi_random_lognormal(ambi_generator *generator, ambi_tensor *mean, ambi_tensor *std,
                                   ambi_dims shape, ambi_dtype dtype);

/* The mean is `concentration` times `scale`. */
ambi_tensor *ambi_random_gamma(ambi_generator *generator, ambi_tensor *concentration,
                               ambi_tensor *scale, ambi_dims shape, ambi_dtype dtype);

ambi_tensor *ambi_random_beta(ambi_generator *generator, ambi_tensor *a, ambi_tensor *b,
                              ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_random_chisquare(ambi_generator *generator, ambi_tensor *degrees, ambi_dims shape,
                                   ambi_dtype dtype);
ambi_tensor *ambi_random_standard_t(ambi_generator *generator, ambi_tensor *degrees,
                                    ambi_dims shape, ambi_dtype dtype);

/* Vectors that add up to 1. The last axis of `alpha` is theirs, and comes after those of `shape`.
 * Their sums round as any sum does, so only here the last bits may depend on the machine. */
ambi_tensor *ambi_random_dirichlet(ambi_generator *generator, ambi_tensor *alpha, ambi_dims shape,
                                   ambi_dtype dtype);

/* Whole numbers, through which no gradient flows. The default dtype is int64. */

/* From `low` to `high` - 1, or to `high`. Every value is exactly as likely. */
ambi_tensor *ambi_random_integers(ambi_generator *generator, ambi_tensor *low, ambi_tensor *high,
                                  ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_random_integers_through(ambi_generator *generator, ambi_tensor *low,
                                          ambi_tensor *high, ambi_dims shape, ambi_dtype dtype);

/* True with probability `p`. The default dtype is bool. */
ambi_tensor *ambi_random_bernoulli(ambi_generator *generator, ambi_tensor *p, ambi_dims shape,
                                   ambi_dtype dtype);

/* The number of trials up to and including the first success. */
ambi_tensor *ambi_random_geometric(ambi_generator *generator, ambi_tensor *p, ambi_dims shape,
                                   ambi_dtype dtype);

ambi_tensor *ambi_random_poisson(ambi_generator *generator, ambi_tensor *mean, ambi_dims shape,
                                 ambi_dtype dtype);
ambi_tensor *ambi_random_binomial(ambi_generator *generator, ambi_tensor *trials, ambi_tensor *p,
                                  ambi_dims shape, ambi_dtype dtype);

/* How often each class comes up. The last axis of `p` is theirs, and comes after those of `shape`;
 * along it, `p` adds up to 1. */
ambi_tensor *ambi_random_multinomial(ambi_generator *generator, ambi_tensor *trials, ambi_tensor *p,
                                     ambi_dims shape, ambi_dtype dtype);

/* A position along `axis`, as likely as its weight, or the exponential of its logit, makes it. One
 * of the two is NULL. Its other axes broadcast to `shape`. */
ambi_tensor *ambi_random_categorical(ambi_generator *generator, ambi_tensor *logits,
                                     ambi_tensor *weights, int64_t axis, ambi_dims shape,
                                     ambi_dtype dtype);

/* Selections. Gradients reach the elements that are selected. */

/* Positions from 0 to count - 1 as int64, with the probabilities in the vector `p`, or equal ones
 * if that is NULL. Without `replace` they all differ. */
ambi_tensor *ambi_random_positions(ambi_generator *generator, ambi_dim count, ambi_dims shape,
                                   bool replace, ambi_tensor *p);

/* What `x` has at such positions along `axis`, which the axes of `shape` replace. */
ambi_tensor *ambi_random_choice(ambi_generator *generator, ambi_tensor *x, ambi_dims shape,
                                bool replace, ambi_tensor *p, int64_t axis);

/* 0, 1, ... count - 1 as int64, shuffled. */
ambi_tensor *ambi_random_permutation(ambi_generator *generator, ambi_dim count);

/* `x` with its slices along `axis` in random order: as a copy, or in place. */
ambi_tensor *ambi_random_shuffled(ambi_generator *generator, ambi_tensor *x, int64_t axis);
void ambi_random_shuffle(ambi_generator *generator, ambi_tensor *x, int64_t axis);

/* Zeroes each element with probability `p` and divides the others by 1 - p, drawing from the
 * default generator. If `p` is 0 it draws nothing, and returns `x` itself. */
ambi_tensor *ambi_dropout(ambi_tensor *x, double p);

AMBI_END_API
#endif
