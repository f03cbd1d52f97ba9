/* Reading the text of an einsum, which may come from anyone. */
#pragma once

#include "ops/numpy/contraction.h"

/* Stores the labels of `count` operands of the given ranks, each at most AMBI_MAX_DIMS, and those
 * of the result, fit for ambi_contract. A letter's label is its code, and the axes of an ellipsis
 * have 0, 1, ... from its end. It allocates nothing, and takes time linear in the text. */
bool ambi_parse_subscripts(const char *text, const int *ranks, int count, ambi_labels *inputs,
                           ambi_labels *output);
