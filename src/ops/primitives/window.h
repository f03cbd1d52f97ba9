/* What the convolution and pooling primitives have in common. Their images are channels-last,
 * [batch, height, width, channels], and their options are pairs: one number for each spatial axis.
 * `name` is the operator to blame in an error. */
#pragma once

#include "ops/ops.h"

typedef struct {
    ambi_dim at[2]; /* along the height, then the width */
} ambi_pair;

/* A pair's entries in a schema. */
#define AMBI_PAIR_FIELDS(name) AMBI_SIZE_FIELD(name "_h"), AMBI_SIZE_FIELD(name "_w")

/* Fails unless the option has two numbers from `least` to 2^31 - 1. That bound keeps all
 * arithmetic on windows within 64 bits. */
bool ambi_check_window_option(const char *name, const char *option, const ambi_pair *pair,
                              int64_t least);

/* Fails unless the arrays all have four axes, and one dtype, float32 or float64. */
bool ambi_check_images(const char *name, const ambi_array *arrays, int count);

/* How many windows of `size` taps fit in `length`, which includes the padding. Fails if none does.
 */
ambi_dim ambi_count_windows(const char *name, ambi_dim length, ambi_dim size, ambi_dim stride,
                            ambi_dim dilation);

/* (size - 1) * dilation + 1 */
ambi_dim ambi_dilated_size(ambi_dim size, ambi_dim dilation);
