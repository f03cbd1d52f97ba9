/* What the backward engine needs of gradient slots. */
#pragma once

#include "dispatch/tape.h"

/* Applies the slot's request to the sum of a pass's gradients. The slot may keep its memory. */
void ambi_slot_deliver(ambi_grad_slot *slot, ambi_tensor *gradient);

/* A handle on the value and history of `x` that is no view, and so keeps no other handle alive. */
ambi_tensor *ambi_plain(ambi_tensor *x);

/* Whether writing into `x` could be seen through no other tensor. */
bool ambi_is_exclusive(const ambi_tensor *x);
