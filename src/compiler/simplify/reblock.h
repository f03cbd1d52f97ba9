/* A branch or a loop with only what is needed of it, and with its blocks simplified. */
#pragma once

#include "compiler/simplify/simplifier.h"

/* NULL if the node is as simple as it can be. */
ambi_replacement *ambi_reblock(ambi_simplifier *simplifier, const ambi_use *use);

/* One node that does the work of two. NULL if they are loops that might make other turns. */
ambi_replacement *ambi_reblock_pair(ambi_simplifier *simplifier, const ambi_use *pair);

/* The node as it is. */
ambi_replacement *ambi_unchanged(const ambi_node *node);
