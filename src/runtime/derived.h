/* What is computed from weights alone, such as packed panels, kept from run to run.
 *
 * The planner takes each `derive` node that reads only ports and constants out of the instruction
 * list. Before a run its body is replayed, unless those still have the stamps (tensor/storage.h)
 * that they had the last time. */
#pragma once

#include "runtime/planner.h"

/* Returns false for any other node. */
bool ambi_plan_derivation(ambi_frame *frame, const ambi_node *node);

/* `tensors` is by buffer, and has those that the derivation reads. This adds those that it makes,
 * which belong to the scope. */
void ambi_derive(ambi_derivation *derivation, ambi_tensor **tensors);

void ambi_derivation_release(const ambi_derivation *derivation);
