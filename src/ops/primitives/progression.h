/* Evenly spaced values. */
#pragma once

#include <ambi/tensor.h>

/* start + i * step for each i below `count`, rounded once to `dtype`. `start` and `step` are 0-d,
 * and both int64 or both uint64, which wrap, or both float64. */
ambi_tensor *ambi_progression(ambi_tensor *start, ambi_tensor *step, ambi_dim count,
                              ambi_dtype dtype);
