/* What language bindings need for their parameters, beyond the public headers. */
#pragma once

#include <ambi/init.h>

/* A new leaf on the memory of `x`, or with its recipe. */
ambi_tensor *ambi_new_leaf(ambi_tensor *x);

/* The tensor whose sizes the recipe of `x` waits for, or NULL. A deep copy of `x` must be given a
 * copy of that tensor instead; it keeps its place in the random stream. */
ambi_tensor *ambi_recipe_source(ambi_tensor *x);
void ambi_set_recipe_source(ambi_tensor *x, ambi_tensor *source);

/* Converts a leaf and its gradient in place. It stops sharing memory with other tensors. */
void ambi_set_dtype(ambi_tensor *x, ambi_dtype dtype);

/* The values of `inner`, with zeros in one row. */
ambi_initializer *ambi_init_zero_row(ambi_initializer *inner, int64_t row);

/* The memory of `x` itself, once that is determined. */
ambi_initializer *ambi_init_shared(ambi_tensor *x);

/* Fails if it is already plain that the initializer's array does not fit `x`. */
void ambi_check_initializer(const ambi_initializer *initializer, const ambi_tensor *x);

/* Gives the ranks of a global recipe the constant or the random key that the first of them has. */
void ambi_share_recipe(ambi_tensor *x);
