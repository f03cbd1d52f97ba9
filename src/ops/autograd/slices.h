/* The gradients of many small slices of one tensor, in an eager pass that is recorded.
 *
 * Such a pass cannot add to a sum in place, so each slice would cost a whole tensor. They wait
 * instead, and are added at once. The gradient of that is again made of slices. */
#pragma once

#include "base/containers.h"
#include "ir/primitive.h"
#include "ops/primitives/views.h"

typedef struct {
    ambi_slice_attributes slice;
    ambi_tensor *head; /* owned */
} ambi_waiting_slice;

/* All along one axis. */
typedef AMBI_LIST(ambi_waiting_slice) ambi_waiting_slices;

/* Takes the place of the rule, if it is that of a slice which is worth it. Returns whether. */
bool ambi_slices_defer(ambi_waiting_slices *waiting, const ambi_pullback *back);

/* The sum of `total` and the slices, of which there is at least one. */
ambi_tensor *ambi_slices_add(const ambi_waiting_slices *waiting, ambi_tensor *total);

void ambi_slices_clear(ambi_waiting_slices *waiting);
