/* Growing the nodes that a backend selects into subgraphs. */
#pragma once

#include "compiler/backends/target.h"

/* A block's nodes in an order that can be run, in which each subgraph's lie together. */
typedef struct {
    int count;
    int *order;       /* positions */
    int *subgraph_of; /* by position: a number that its subgraph's nodes share, or -1 */
} ambi_subgraphs;

/* Each subgraph is connected, but for patterns, and is as large as it can be without making a cycle
 * or changing the order of effects. The arrays belong to the scope. */
ambi_subgraphs ambi_find_subgraphs(ambi_survey *block, ambi_target *target);

/* Where in `order` the subgraph, or the node outside any, that begins at `first` ends. */
int ambi_subgraph_end(const ambi_subgraphs *found, int first);
