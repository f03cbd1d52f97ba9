/* Stacks of matrix products, in every dtype. */
#pragma once

#include "kernels/array.h"
#include "kernels/routine.h"

/* out = a b. All have one dtype and at least two axes, the leading ones broadcast, and `out` is
 * dense and not empty. `epilogue` may be NULL. */
void ambi_multiply_stacks(const ambi_array *out, const ambi_array *a, bool transpose_a,
                          const ambi_array *b, bool transpose_b, const ambi_epilogue *epilogue);

/* The same as a routine, or NULL; see ambi_gemm_prepare. */
ambi_routine *ambi_multiply_stacks_prepare(const ambi_array *out, const ambi_array *a,
                                           bool transpose_a, const ambi_array *b, bool transpose_b,
                                           bool fixed_a, bool fixed_b);

/* Both again for one b of float32 or float64, as ambi_gemm_pack has packed it. */
void ambi_multiply_by_panels(const ambi_array *out, const ambi_array *a, bool transpose_a,
                             const void *panels, const ambi_epilogue *epilogue);
ambi_routine *ambi_multiply_by_panels_prepare(const ambi_array *out, const ambi_array *a,
                                              bool transpose_a);
