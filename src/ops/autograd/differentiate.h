/* Differentiating functions, as opposed to tensors that were computed already. */
#pragma once

#include "ops/autograd/presence.h"

/* Computes the outputs of `back` from `in`, with public operators. */
typedef void (*ambi_function)(const ambi_pullback *back, ambi_tensor *const *in, ambi_tensor **out);

/* Runs `function` on a fresh stretch of tape, and stores the gradients that `back` needs; with
 * `for_outputs`, those of the outputs themselves. */
void ambi_differentiate(ambi_function function, const ambi_pullback *back, bool for_outputs,
                        ambi_tensor **gradients);
