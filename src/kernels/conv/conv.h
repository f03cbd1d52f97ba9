/* Convolution and its two gradients, in float32 or float64. Everything is dense:
 *
 *     x       [batch, rows.input, columns.input, groups * inputs]
 *     weight  [groups * outputs, inputs, rows.size, columns.size]
 *     y       [batch, rows.output, columns.output, groups * outputs]
 *
 * Each function fills its last array, which is not empty. An epilogue may be NULL. */
#pragma once

#include "kernels/window.h"

typedef struct {
    ambi_dtype dtype;
    int64_t batch, groups;
    int64_t inputs, outputs; /* channels of one group */
    ambi_window rows, columns;
    /* For the forward kernel: the weight is each group's [inputs * taps, outputs] in turn, as
     * ambi_gemm_pack has packed it. */
    bool is_packed;
} ambi_conv;

void ambi_conv_forward(const ambi_conv *conv, const void *x, const void *weight, void *y,
                       const ambi_epilogue *epilogue);
void ambi_conv_to_input(const ambi_conv *conv, const void *y, const void *weight, void *x,
                        const ambi_epilogue *epilogue);
void ambi_conv_to_weight(const ambi_conv *conv, const void *x, const void *y, void *weight);
