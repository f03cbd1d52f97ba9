/* Feeding a program's nodes back through apply. That runs them eagerly, or inlines them in the
 * current trace, and records them on the tape if inputs need gradients. */
#pragma once

#include "ir/program.h"

/* Says what a node becomes. `in` holds the tensors for its inputs. */
typedef void (*ambi_rewriter)(void *context, const ambi_node *node, const void *attributes,
                              ambi_tensor *const *in, ambi_tensor **out);

typedef struct {
    const ambi_program *program;
    ambi_value *const *inputs, *const *outputs; /* any values; only what lies between is replayed */
    int input_count, output_count;
    const ambi_dim *sizes; /* for the program's symbols; NULL keeps those of the inputs */
    ambi_rewriter rewrite; /* NULL applies each node as it is */
    void *context;
    const ambi_node_list *nodes; /* instead of the program's, if given */
    bool effects;                /* without them, nested programs lose theirs too */
    bool borrows_sizes;          /* no node is replayed merely to define a size */
} ambi_replay_plan;

/* The plan for the program's whole block, with its effects. */
ambi_replay_plan ambi_whole_block(const ambi_program *program, const ambi_dim *sizes);

/* What a plan needs. The arrays belong to the scope. */
typedef struct {
    bool *nodes;   /* by position: it is replayed */
    int *uses;     /* by value */
    bool *symbols; /* it is used */
    bool *known;   /* by symbol: a free one that an input, `sizes` or a node gives its value */
} ambi_needs;

bool ambi_find_needs(const ambi_replay_plan *plan, ambi_needs *needs);

/* A size that depends on data gets a new symbol, so a rewriter goes by the shapes of `in`, not by
 * the node's types. */
void ambi_replay(const ambi_replay_plan *plan, ambi_tensor *const *inputs, ambi_tensor **outputs);

/* Replays the whole of a closed program, with the sizes that these inputs give it. */
void ambi_replay_block(const ambi_program *program, ambi_tensor *const *inputs,
                       ambi_tensor **outputs);
