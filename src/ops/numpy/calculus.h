/* Interpolation between two values. */
#pragma once

#include <ambi/tensor.h>

/* The point at `share`, in [0, 1], of the way from `a` to `b`. It is exact at both ends, whatever
 * the other end holds, and an infinite end gives the limit. */
ambi_tensor *ambi_lerp(ambi_tensor *a, ambi_tensor *b, ambi_tensor *share);
