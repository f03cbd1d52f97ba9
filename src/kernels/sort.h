/* Stable sorting of strided memory along one axis.
 *
 * NaN is above every number, and the two zeros are equal. `x` is not complex, and the result is
 * dense and not empty. Results do not depend on the number of threads. A whole sort along the last
 * axis works in the result's own memory; otherwise each thread needs room for one line. */
#pragma once

#include "kernels/array.h"

/* Stores the elements in sorted order from rank `first` on, as many as `values` has room for along
 * `axis`. A few ranks take linear time. */
void ambi_sort_values(const ambi_array *x, int axis, bool descending, int64_t first,
                      const ambi_array *values);

/* Stores the positions of the elements in sorted order, or of as many of the first as int64
 * `positions` has room for along `axis`. A few take linear time, and no room for a line. */
void ambi_sort_positions(const ambi_array *x, int axis, bool descending,
                         const ambi_array *positions);
