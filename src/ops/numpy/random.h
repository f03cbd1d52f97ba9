/* What the library itself uses of the samplers. First, the two halves of a draw, for code that
 * takes its place in the stream now and samples later. */
#pragma once

#include <ambi/random.h>

/* Takes the next place in the stream of `generator`, or of the default one if that is NULL. */
ambi_tensor *ambi_random_key(ambi_generator *generator);

/* The tensor that holds the state of the default generator. */
ambi_tensor *ambi_default_random_state(void);

/* Pure functions of the key, in the shape and layout of `like` and a real dtype. Uniform values are
 * in [0, 1). */
ambi_tensor *ambi_uniform_from_key(ambi_tensor *key, ambi_tensor *like, ambi_dtype dtype);
ambi_tensor *ambi_normal_from_key(ambi_tensor *key, ambi_tensor *like, ambi_dtype dtype);

/* Moves a generator's concrete state past `draws` places, as one step, and returns a copy of what
 * it was. A program draws from that copy, so threads that run at once get different numbers. */
ambi_tensor *ambi_reserve_draws(ambi_tensor *state, int64_t draws);

/* The same where only the run can count the draws. When the scope closes, the state becomes what
 * the copy then is, unless another thread has drawn meanwhile and the copy has not been seeded
 * anew. */
ambi_tensor *ambi_reserve_stretch(ambi_tensor *state);

/* `dtype`, or int64 by default. Fails unless it holds every position below `count` exactly. */
ambi_dtype ambi_position_type(const char *name, ambi_dtype dtype, ambi_dim count);
