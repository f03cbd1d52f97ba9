/* Putting the twin of a nested `cond` or `while` in its place.
 *
 * A rule traces the twin long after the node. Left there, it would read what the node has written
 * over, and so cost a copy of each array in each turn of the loop around them. */
#pragma once

#include "ir/program.h"

typedef struct {
    ambi_node *node;
    int first, end;       /* positions of the nodes that make the twin */
    ambi_value **outputs; /* what they give for the node's; in the program's arena */
} ambi_twin;

/* What the rules that run in the trace of a joint know of it, and tell it. */
typedef struct ambi_nesting {
    bool repeated; /* its block is the body of a loop, or in one */
    AMBI_LIST(ambi_twin) twins;
} ambi_nesting;

static inline bool ambi_is_repeated(const ambi_nesting *nesting) {
    return nesting && nesting->repeated;
}

/* How many nodes the current block has. */
int ambi_node_position(void);

/* For a rule in a joint, which has traced a twin since `first`. */
void ambi_note_twin(const ambi_pullback *back, int first, ambi_tensor *const *outputs);

/* Moves each twin to its node, which then only hands on the twin's outputs and names their sizes.
 * Returns how many nodes were moved. */
int ambi_seat_twins(ambi_program *program, const ambi_nesting *nesting);

/* The rewriter that a program needs after that. */
void ambi_replay_seated(void *context, const ambi_node *node, const void *attributes,
                        ambi_tensor *const *in, ambi_tensor **out);
