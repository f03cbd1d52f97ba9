/* The gradient of a tensor that control flow has merged.
 *
 * The result of a branch, what a loop carries and an item of a tensor array have places of their
 * own on the tape. Eagerly each may be an older tensor, and then has the gradient of all its uses.
 * And a pass in a loop's body ends at the start of the turn, where eagerly it would go on. */
#pragma once

#include "dispatch/tape.h"

static inline bool ambi_begins_turn(const ambi_tape_node *node) {
    return node->boundary && node->region > 0;
}

/* Whether the tensor with this history may eagerly be a leaf that requires gradients. */
bool ambi_may_be_leaf(ambi_edge history);

/* For a pass in a trace: fails if the gradient at `target` might miss such uses. */
void ambi_check_whole_gradient(ambi_edge target, ambi_tensor *const *outputs, int count);

/* For a pass that gets to `start`: fails if a target might lie behind it. With NULL `targets`,
 * every leaf is one. Whether one carried tensor lies behind another shows only at the end of the
 * turn. */
void ambi_check_start_of_turn(ambi_tape_node *start, ambi_tensor *const *targets, int count);

/* For that end, given two tensors that the turn began with, and what it leaves in their places. */
void ambi_check_end_of_turn(const ambi_tensor *a, const ambi_tensor *next_a, const ambi_tensor *b,
                            const ambi_tensor *next_b);
