/* Stable sorting of strided memory along one axis. */
#pragma once

#include "kernels/array.h"

/* Stores the positions of the elements in sorted order, or of as many of the first as int64
 * `positions` has room for along `axis`. NaN is above every number, and the two zeros are equal.
 * `x` is not complex, and `positions` is not empty. */
void ambi_sort_positions(const ambi_array *x, int axis, bool descending,
                         const ambi_array *positions);
