/* Differentiating a function by running it again, for rules that have no formula. */
#pragma once

#include "ir/primitive.h"

/* Computes the outputs of `back` from `in`, with public operators. */
typedef void (*ambi_function)(const ambi_pullback *back, ambi_tensor *const *in, ambi_tensor **out);

/* Runs `function` on a fresh stretch of tape, and stores the gradients that `back` needs. */
void ambi_differentiate(ambi_function function, const ambi_pullback *back, ambi_tensor **gradients);
