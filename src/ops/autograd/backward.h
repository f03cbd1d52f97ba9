/* Differentiating functions, as opposed to tensors that were computed already. */
#pragma once

#include "ops/autograd/presence.h"

/* Adds the gradient for each input to its item of `totals`, which is masked, and stays so. Tensors
 * are prepared, and a head has its output's type or is absent. The results may be views. Rules
 * are shown `nesting`, which may be NULL. */
void ambi_pull_back(ambi_tensor *const *outputs, const ambi_gradient *heads, int output_count,
                    ambi_tensor *const *inputs, ambi_gradient *totals, int input_count, int flags,
                    struct ambi_nesting *nesting);

/* A rule's result, in the shape and dtype of the input that it is for. */
ambi_tensor *ambi_fit_gradient(const char *name, ambi_tensor *gradient, const ambi_tensor *input);

/* Computes the outputs of `back` from `in`, with public operators. */
typedef void (*ambi_function)(const ambi_pullback *back, ambi_tensor *const *in, ambi_tensor **out);

/* Runs `function` on a fresh stretch of tape, and stores the gradients that `back` needs; with
 * `for_outputs`, those of the outputs themselves. */
void ambi_differentiate(ambi_function function, const ambi_pullback *back, bool for_outputs,
                        ambi_tensor **gradients);

/* Makes `x`, which has no history, a leaf that gradients can be asked for but that keeps none.
 * Unlike a gradient request, this hides nothing from the gradients of a program being traced. */
void ambi_watch(ambi_tensor *x);

/* Whether the history of `y` leads to any leaf but these. */
bool ambi_reaches_beyond(ambi_tensor *y, ambi_tensor *const *leaves, int count);
