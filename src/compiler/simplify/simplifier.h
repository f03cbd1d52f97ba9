/* What the files that simplify `cond` and `while` share.
 *
 * A round looks at a program's nodes, and finds a better node for each of control flow that allows
 * one. A replay then puts those in their place. Rounds are repeated until there is nothing to do.
 *
 * Everything here belongs to the scope. */
#pragma once

#include "dispatch/extract.h"
#include "ops/primitives/control.h"

/* What all rounds of one simplification share. */
typedef struct {
    ambi_map simplified;              /* the blocks that are, by address */
    AMBI_LIST(ambi_program *) blocks; /* those; owned */
    ambi_map strangers;               /* pairs of nodes that are no twins, by a hash */
    int64_t budget; /* in nodes replayed; a search for twins within twins could take very long */
} ambi_simplifier;

/* Simplifies a nested program, and notes that it has. */
ambi_program *ambi_simplify_block(ambi_simplifier *simplifier, const ambi_program *block);

/* Replays a plan for a block, without reading the inputs that ambi_find_uses has no need for. */
void ambi_replay_pruned(ambi_simplifier *simplifier, ambi_replay_plan plan,
                        ambi_tensor *const *inputs, ambi_tensor **outputs);

/* A node to replay in place of one or two others, with their values as its operands. */
typedef struct {
    ambi_node node; /* after the new node's inputs come those that are handed on to outputs */
    union {
        ambi_cond_attributes sides;
        ambi_while_attributes loop;
    };
    int in_count, out_count; /* of the new node */
    int *sources;            /* for each of node.out: an output of the new node, or ~input */
    ambi_program *prologue;  /* or NULL: makes further inputs from all but the first */
} ambi_replacement;

/* A node, and which of its inputs and outputs are needed. */
typedef struct {
    const ambi_node *node;
    bool *in, *out;
    ambi_replacement *replacement; /* once there is one, in place of all of the above */
} ambi_use;
