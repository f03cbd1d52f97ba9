/* Pooling of x [batch, height, width, channels] into y [batch, height, width, channels]:
 *
 *     max_pool(x) -> y, places      places has each maximum's pixel in its image
 *     max_pool_grad(y, places) -> x
 *     avg_pool(x) -> y
 *     avg_pool_grad(y) -> x
 */
#pragma once

#include "ops/primitives/window.h"

typedef struct {
    int64_t adaptive; /* if set, the next six are ignored */
    ambi_pair window, stride, dilation, padding;
    int64_t ceil_mode, count_padding;
    int64_t divisor; /* of an average; 0 for the window's count */
    int64_t narrow;  /* places are int32, not int64; for float32 images of fewer than 2^31 pixels */
    ambi_dims size;  /* the height and width of the result; empty where they follow from x */
} ambi_pool_attributes;

extern const ambi_primitive ambi_max_pool_primitive, ambi_max_pool_grad_primitive,
    ambi_avg_pool_primitive, ambi_avg_pool_grad_primitive;

/* The height and width of y. Checks the attributes. */
ambi_dims ambi_pool_output_size(const char *name, const ambi_pool_attributes *options,
                                ambi_dim height, ambi_dim width);

bool ambi_suits_narrow_places(ambi_dtype dtype, ambi_dim height, ambi_dim width);
