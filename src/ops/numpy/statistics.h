/* The weights of averages and quantiles. */
#pragma once

#include <ambi/tensor.h>

/* Weights as ambi_average takes them, with the rank of `x`, so that they broadcast to it. */
ambi_tensor *ambi_align_weights(const char *name, ambi_tensor *x, ambi_tensor *weights,
                                const ambi_dims *axes);
