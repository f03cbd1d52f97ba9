/* Passes over the tape, for the library's own use. */
#pragma once

#include "ops/autograd/presence.h"

/* Adds the gradient for each input to its item of `totals`, which is masked, and stays so. Tensors
 * are prepared, and a head has its output's type or is absent. The results may be views. Rules
 * are shown `nesting`, which may be NULL. */
void ambi_pull_back(ambi_tensor *const *outputs, const ambi_gradient *heads, int output_count,
                    ambi_tensor *const *inputs, ambi_gradient *totals, int input_count, int flags,
                    struct ambi_nesting *nesting);

/* A head as the user gave it, or NULL for ones, in the type of its output. */
ambi_gradient ambi_head_for(ambi_tensor *output, ambi_tensor *head);

/* A rule's result, in the shape and dtype of the input that it is for. */
ambi_tensor *ambi_fit_gradient(const char *name, ambi_tensor *gradient, const ambi_tensor *input);

/* Makes `x`, which has no history, a leaf that gradients can be asked for but that keeps none.
 * Unlike a gradient request, this hides nothing from the gradients of a program being traced. */
void ambi_watch(ambi_tensor *x);

/* Whether the history of `y` leads to any leaf but these. */
bool ambi_reaches_beyond(ambi_tensor *y, ambi_tensor *const *leaves, int count);
