/* A subgraph that a backend has taken, as one node.
 *
 * The node keeps the subgraph as its body: a closed program, as the blocks of control flow are.
 * That is its meaning, its gradient, and what runs wherever the backend does not. */
#pragma once

#include "base/threads.h"
#include "ir/program.h"

/* What a backend has made of a body. It is an object. */
typedef struct ambi_runner {
    ambi_object object;
    /* Fills the outputs, or returns false to have the body do that. Threads may call it at once. */
    bool (*run)(struct ambi_runner *self, const ambi_launch *call);
    ambi_team team; /* or NULL */
} ambi_runner;

typedef struct {
    ambi_tensor *backend; /* its name */
    ambi_program *body;
    ambi_runner *runner; /* NULL leaves the body to Ambi's own compiler */
} ambi_partition_attributes;

extern const ambi_primitive ambi_partition_primitive;

/* The same node for a body that reads only weights. The executor keeps its outputs until those
 * change (runtime/derived.h). It is for running, and has no gradient. */
extern const ambi_primitive ambi_derive_primitive;

/* NULL for a node of another primitive. */
static inline const ambi_partition_attributes *ambi_as_partition(const ambi_primitive *primitive,
                                                                 const void *attributes) {
    return primitive == &ambi_partition_primitive ? attributes : NULL;
}
