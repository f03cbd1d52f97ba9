/* Winograd's method for a float32 convolution with a 3x3 window, no stride, dilation or groups.
 *
 * The output is cut into tiles with `side` 2 or 4. The (side + 2)^2 inputs under a tile, and the
 * weights, are turned into values at as many points; there the convolution is one matrix product
 * for each point; and those are turned into the tile. That takes 1/2.25 or 1/4 of the
 * multiplications. docs/accuracy.md has its error. */
#pragma once

#include "kernels/conv/conv.h"
#include "kernels/isa.h"

/* The side that is fastest, or 0 where the direct method is. A size that is not known is -1. */
int ambi_winograd_side(int64_t batch, int64_t height, int64_t width, int64_t inputs,
                       int64_t outputs);

/* Transforms and packs a dense weight into so many elements. */
int64_t ambi_winograd_count(int side, int64_t inputs, int64_t outputs);
void ambi_winograd_pack(int side, float *to, const float *weight, int64_t inputs, int64_t outputs);

/* As ambi_conv_forward. The method would spread an infinity or NaN over its tile, so `weight` is
 * for doing it all again directly, if there is one. */
void ambi_winograd_forward(const ambi_conv *conv, int side, const float *x, const float *packed,
                           const float *weight, float *y, const ambi_epilogue *epilogue);

/* The points are 0, +-near, +-far and infinity, or for a side of 2, 0, +-1 and infinity. These two
 * give about half the error of the usual 1 and 2. */
#define AMBI_WINOGRAD_NEAR 0.625f
#define AMBI_WINOGRAD_FAR 1.5f

/* For one tile. Pixels are listed row by row, and the values of point p begin at p * stride. */
typedef struct {
    void (*to_points)(float *points, int64_t stride, const float *const *pixels, int64_t channels);
    /* Says whether all that it stored is finite. */
    bool (*to_pixels)(float *const *pixels, const float *points, int64_t stride, int64_t channels);
} ambi_winograd_transforms;

typedef struct {
    ambi_winograd_transforms side_2, side_4;
} ambi_winograd_table;

AMBI_ISA_DECLARE(ambi_winograd_table, ambi_winograd);
