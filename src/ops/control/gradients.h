/* The gradient rules of `cond` and `while`. Their nodes are on the tape only in a trace; eagerly
 * they unfold into what they run. */
#pragma once

#include "ir/primitive.h"

void ambi_cond_gradient(const ambi_pullback *back, ambi_tensor **gradients);
void ambi_while_gradient(const ambi_pullback *back, ambi_tensor **gradients);

/* For both. It refuses to give the gradient of an output that another one is computed from. */
void ambi_control_complete_heads(const ambi_pullback *back, ambi_tensor **gradients);

/* Whether the pass would eagerly free something that each output's history needs. Otherwise some
 * output can have a pass of its own. */
bool ambi_spends_every_output(const ambi_pullback *back);
