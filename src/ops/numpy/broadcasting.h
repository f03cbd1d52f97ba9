/* Broadcasting in a trace. A symbol never broadcasts, so one that is meant to be 1, such as the
 * length of x[:1], must give way to the number first. The program then insists that it is 1. */
#pragma once

#include <ambi/tensor.h>

/* `x`, or a view of it, ready to be broadcast with `shape` in all but the last `kept` axes. */
ambi_tensor *ambi_settle_ones_for(ambi_tensor *x, ambi_dims shape, int kept);

/* The same for operands that are broadcast together, in their array. */
void ambi_settle_ones(ambi_tensor **operands, int count, int kept);

/* The shape that operands broadcast to, which are settled for it in their array. */
ambi_dims ambi_common_shape(const char *name, ambi_tensor **operands, int count);

/* `x` with axes of size 1 in front, until it has `ndim`. */
ambi_tensor *ambi_with_leading_ones(ambi_tensor *x, int64_t ndim);

/* ambi_broadcast_to, whose error names the function that the user called. */
ambi_tensor *ambi_broadcast_for(const char *name, ambi_tensor *x, ambi_dims shape);
