/* The gradient of a tensor that control flow has merged.
 *
 * The result of a branch, what a loop carries and an item of a tensor array have places of their
 * own on the tape. Eagerly each may be an older tensor, and then has the gradient of all its uses.
 */
#pragma once

#include "dispatch/tape.h"

static inline bool ambi_begins_turn(const ambi_tape_node *node) {
    return node->boundary && node->region > 0;
}

/* For a pass in a trace: fails if the gradient at `target` might miss such uses. */
void ambi_check_whole_gradient(ambi_edge target, ambi_tensor *const *outputs, int count);
