/* The sliding product of two vectors, in every dtype. */
#pragma once

#include "kernels/array.h"

/* out[k] is the sum of a[start + k + j] * v[j] over the j for which both exist, and there is
 * such a j for each k. All three are vectors of one dtype, and `out` is dense. */
void ambi_correlate_vectors(const ambi_array *out, const ambi_array *a, const ambi_array *v,
                            int64_t start);
