/* Whether a lazy tensor has its history on every path.
 *
 * On a trace's tape, a tensor has a history if any path gives it one. That is all that gradients
 * need, but code that asks would be told something that holds only for some runs. */
#pragma once

#include "dispatch/tape.h"

/* Fails if only a run can tell whether `x` has a history. `what` names the question. A program's
 * result may have one that its run did not give it; after this, a pass from it does not complain,
 * so that `if x.requires_grad: x.backward()` does what it does eagerly. */
void ambi_check_history_is_known(const char *what, ambi_tensor *x);

/* The same for whether `x` is a leaf. */
void ambi_check_leaf_is_known(const char *what, ambi_tensor *x);

/* An answer in a loop's body may rest on a history that the first turn begins with. Fails unless
 * `next`, which the turn leaves in the place of `start`, has one too. Returns whether it had to
 * look, which may make other starts matter. */
bool ambi_check_history_lasts(const ambi_tensor *start, const ambi_tensor *next);
