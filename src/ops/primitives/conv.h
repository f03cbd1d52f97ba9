/* Three primitives that are each other's gradients. With x [batch, height, width, in],
 * weight [out, in / groups, height, width] and y [batch, height, width, out]:
 *
 *     conv(x, weight) -> y
 *     conv_input_grad(y, weight) -> x      which is also the transposed convolution
 *     conv_weight_grad(x, y) -> weight
 */
#pragma once

#include "kernels/conv/conv.h"
#include "ops/primitives/window.h"

typedef struct {
    ambi_pair stride, dilation;
    ambi_pair before, after; /* padding; a negative `after` leaves the end of x unused */
    int64_t groups;
    ambi_dims size; /* the height and width of the result; empty for conv, where they follow */
} ambi_conv_attributes;

#define AMBI_CONV_FIELDS                                                                           \
    AMBI_PAIR_FIELDS("stride"), AMBI_PAIR_FIELDS("dilation"), AMBI_PAIR_FIELDS("before"),          \
        AMBI_PAIR_FIELDS("after"), {"groups", AMBI_FIELD_INT}, {                                   \
        "size", AMBI_FIELD_DIMS                                                                    \
    }

extern const ambi_primitive ambi_conv_primitive, ambi_conv_input_grad_primitive,
    ambi_conv_weight_grad_primitive;

/* What the kernels are told of a launch of ambi_conv_primitive. */
ambi_conv ambi_conv_of(const ambi_launch *call);

/* Checks all but `size`. */
bool ambi_check_conv_attributes(const char *name, const ambi_conv_attributes *options);

/* The size of y along spatial axis 0 or 1, given those of x and of the kernel. */
ambi_dim ambi_conv_output_size(const char *name, const ambi_conv_attributes *options, int axis,
                               ambi_dim input, ambi_dim kernel);
