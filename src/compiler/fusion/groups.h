/* Choosing which nodes become one generated loop. */
#pragma once

#include "ir/program.h"

typedef struct {
    int merged;              /* the group that it has joined, or itself */
    int last;                /* the position of its last node, where the loop goes */
    int size;                /* at least its number of operands */
    int nodes;               /* its number of nodes */
    const ambi_array *shape; /* that the loop runs over */
    const ambi_node *anchor; /* a kernel whose epilogue the loop is, or NULL */
    bool reduces;            /* along the last axis */
    bool closed;             /* a node outside has read it */
} ambi_group;

typedef struct {
    ambi_group *groups; /* by the position of the node that began each */
    int *group_of;      /* by value: the group of its producer, or -1 */
} ambi_grouping;

/* The arrays belong to the scope. Every group in `group_of` is worth a loop. */
ambi_grouping ambi_find_groups(const ambi_program *program);

/* Whether a composite over rows would join the loop that makes its input, if it were decomposed. */
bool ambi_joins_input_loop(const ambi_node *node);
