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
    const ambi_dim *sizes; /* for the program's symbols; NULL keeps them */
    ambi_rewriter rewrite; /* NULL applies each node as it is */
    void *context;
} ambi_replay_plan;

/* The plan for the program's whole block. */
ambi_replay_plan ambi_whole_block(const ambi_program *program, const ambi_dim *sizes);

void ambi_replay(const ambi_replay_plan *plan, ambi_tensor *const *inputs, ambi_tensor **outputs);
