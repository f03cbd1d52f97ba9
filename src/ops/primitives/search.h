/* Binary search. It is a primitive because a composition would take a full gather for each step,
 * or compare every value with every element. */
#pragma once

#include "ir/primitive.h"

/* For matrices of one dtype, with as many rows: where each of `values` belongs in its row of
 * `sorted`, before or with `right` after the elements that equal it. */
ambi_tensor *ambi_search_rows(ambi_tensor *sorted, ambi_tensor *values, bool right);
