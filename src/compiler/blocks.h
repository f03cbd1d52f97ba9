/* Simplifying `cond` and `while`.
 *
 * A round looks at a program's nodes, and finds a better node for each of control flow that allows
 * one. A replay then puts those in their place. Rounds are repeated until there is nothing to do.
 *
 *     liveness.c   which outputs, carried values and inputs are needed
 *     reblock.c    a node with only those, and with its blocks simplified; or one node for two
 *     motion.c     what may run earlier: invariants before their loop, and a node with its twin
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

static inline bool ambi_is_loop(const ambi_node *node) {
    return node->primitive == &ambi_while_primitive;
}

static inline bool ambi_has_blocks(const ambi_node *node) {
    return ambi_is_loop(node) || node->primitive == &ambi_cond_primitive;
}

/* A node, and which of its inputs and outputs are needed. */
typedef struct {
    const ambi_node *node;
    bool *in, *out;
    ambi_replacement *replacement; /* once there is one, in place of all of the above */
} ambi_use;

/* By position. Only a node that has blocks and is needed has a use with a `node`. */
ambi_use *ambi_find_uses(const ambi_replay_plan *plan);

/* NULL if the node is as simple as it can be. */
ambi_replacement *ambi_reblock(ambi_simplifier *simplifier, const ambi_use *use);

/* One node that does the work of two. NULL if they are loops that might make other turns. */
ambi_replacement *ambi_reblock_pair(ambi_simplifier *simplifier, const ambi_use *pair);

/* The node as it is. */
ambi_replacement *ambi_unchanged(const ambi_node *node);

/* NULL if the node is no loop, or its body has nothing to move out. */
ambi_replacement *ambi_hoist(const ambi_node *node);

/* Given a copy of the program's nodes, leaves one of each pair of twins, and gives its use a
 * replacement. Returns whether there were any. */
bool ambi_merge_twins(ambi_simplifier *simplifier, const ambi_program *program,
                      ambi_node_list *nodes, ambi_use *uses);
