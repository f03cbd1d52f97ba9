/* What the backward engine and program calls need of gradient slots. */
#pragma once

#include "dispatch/tape.h"
#include "ops/autograd/presence.h"

/* Cuts the history of `x`, as ambi_current gives it, and sets its request. */
void ambi_make_leaf(ambi_tensor *x, ambi_grad_req request);

/* Replaces what the slot keeps. `present` is NULL, or a lazy bool that says whether there is a
 * gradient; where there is none, `gradient` is zeros. */
void ambi_slot_store(ambi_grad_slot *slot, ambi_tensor *gradient, ambi_tensor *present);

/* ambi_set_grad, of `gradient` if the bool `present` is NULL or true, and else of none. */
void ambi_set_grad_if(ambi_tensor *x, ambi_tensor *gradient, ambi_tensor *present);

/* For what is None in the runs where `present` is false: a view, so that writes reach `x`, with the
 * flag for whoever uses it. */
ambi_tensor *ambi_conditional_view(ambi_tensor *x, ambi_tensor *present);

/* Replaces the gradient of `x` with new zeros, if it has one. */
void ambi_zero_grad_if_present(ambi_tensor *x);

/* Applies the slot's request to the masked sum of a pass's gradients. The slot may keep its memory.
 */
void ambi_slot_deliver(ambi_grad_slot *slot, ambi_gradient gradient);

/* A handle on the value and history of `x` that is no view, and so keeps no other handle alive. */
ambi_tensor *ambi_plain(ambi_tensor *x);

/* Whether writing into `x` could be seen through no other tensor. */
bool ambi_is_exclusive(const ambi_tensor *x);
