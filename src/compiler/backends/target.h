/* A backend with its options, as the passes see it. `native`, plug-ins and a language binding's
 * backends are each one of these. Any hook may be NULL, and fails with the sticky error. */
#pragma once

#include "compiler/survey.h"
#include "ops/primitives/partition.h"

typedef struct ambi_target ambi_target;
typedef struct ambi_selection ambi_selection;

struct ambi_target {
    const char *name;
    ambi_target *first; /* NULL, or a target whose `rewrite` comes before this one's passes */

    /* Called in a trace, for each node that is offered. `tensors` has, by id, those for the values
     * that it is computed from. To replace it, this stores its outputs and returns true. */
    bool (*rewrite)(ambi_target *self, ambi_survey *block, int position,
                    ambi_tensor *const *tensors, ambi_tensor **out);

    void (*select)(ambi_target *self, ambi_survey *block, ambi_selection *selection);
    bool (*review)(ambi_target *self, ambi_survey *subgraph);

    /* The runner belongs to the scope. Without this hook, Ambi's own compiler runs the subgraph. */
    ambi_runner *(*compile)(ambi_target *self, ambi_survey *subgraph);
};

/* Takes one node, or a pattern that must stay together. */
void ambi_take_nodes(ambi_selection *selection, const int *positions, int count);

/* The passes. Each gives a new program, which belongs to the scope and has passed the verifier, or
 * NULL after an error; given NULL, it returns NULL. */

/* Runs `rewrite`, and leaves the nodes that it has made needless. Sets `changed` if it did. */
ambi_program *ambi_rewrite_for(const ambi_program *program, ambi_target *target, bool *changed);

/* Grows subgraphs of the selected nodes, and makes each a node of `primitive`, which has the
 * attributes of a partition. */
ambi_program *ambi_partition_for(const ambi_program *program, ambi_target *target,
                                 const ambi_primitive *primitive);

/* Has a backend compile its partitions of a loaded program again. `target` is NULL for the one that
 * has this name. If that fails, it warns, and gives the program as it is. */
ambi_program *ambi_reopen_for(ambi_program *program, const char *backend, ambi_target *target);

/* All that optimize_for does. */
ambi_program *ambi_optimize(const ambi_program *program, ambi_target *target);
