/* Values that NumPy's writes repeat as often as they are needed. */
#pragma once

#include <ambi/tensor.h>

/* A vector of `count` elements: those of `x` in C order, over and over, or zeros if it has none. It
 * may be a view of `x`. */
ambi_tensor *ambi_cycled(ambi_tensor *x, ambi_dim count);

/* How many of `count` places the values fill: all, or none if there are no values. */
ambi_dim ambi_fillable(ambi_dim count, const ambi_tensor *values);
