/* Binary search in strided memory. */
#pragma once

#include "kernels/array.h"

/* For each element of a row of `values`, stores how many elements of that row of `sorted` come
 * before it, or with `right`, do not come after it. The order is that of a sort. The three are
 * matrices, the first two of one dtype, and `places` is dense int64. A result is within the row's
 * length even if the row is not sorted. */
void ambi_search(const ambi_array *sorted, const ambi_array *values, bool right,
                 const ambi_array *places);
