/* What may run earlier: invariants before their loop, and a node with its twin. */
#pragma once

#include "compiler/simplify/simplifier.h"

/* NULL if the node is no loop, or its body has nothing to move out. */
ambi_replacement *ambi_hoist(const ambi_node *node);

/* Given a copy of the program's nodes, leaves one of each pair of twins, and gives its use a
 * replacement. Returns whether there were any. */
bool ambi_merge_twins(ambi_simplifier *simplifier, const ambi_program *program,
                      ambi_node_list *nodes, ambi_use *uses);
