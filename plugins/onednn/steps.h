/* The patterns that oneDNN runs as one primitive each. */
#pragma once

#include <ambi/backend.h>
#include <oneapi/dnnl/dnnl.h>

enum { NONE = -1 };

typedef enum { NO_STEP, CONVOLUTION, PRODUCT, POOLING, ACTIVATION } step_kind;

/* result = activation(first + bias + residual). Values and nodes are the graph's, or NONE. */
typedef struct {
    step_kind kind;
    int nodes[4], node_count; /* the first is of its kind */
    int bias, residual, result;
    dnnl_alg_kind_t activation; /* or dnnl_alg_kind_undef */
} step;

/* By node, the step that ends there. The caller frees the array; it is NULL if memory ran out. */
step *find_steps(const ambi_graph *graph);

/* The first number of an attribute that the node has. */
static inline int64_t integer(const ambi_graph_node *node, const char *name) {
    return ambi_graph_find(node, name)->integers[0];
}
