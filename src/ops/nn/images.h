/* Between the images that users pass, channels-first with `rank` spatial axes and perhaps no batch,
 * and those that primitives take: [batch, height, width, channels]. A signal is an image one pixel
 * high. In a program, the compiler cancels the changes of layout between layers. */
#pragma once

#include "ops/primitives/window.h"

/* Checks the number of axes. */
ambi_tensor *ambi_to_channels_last(const char *name, ambi_tensor *x, int rank);

/* Gives `y` the axes that `x`, the user's image, has. */
ambi_tensor *ambi_to_channels_first(ambi_tensor *y, const ambi_tensor *x, int rank);

/* An option as a pair for height and width. `neutral` is its default, and a signal's height. */
ambi_pair ambi_spatial_pair(const char *name, const char *option, ambi_dims given, int rank,
                            int64_t neutral);

/* The dtype that a real `dtype` is convolved or averaged in. */
ambi_dtype ambi_image_lane(const char *name, ambi_dtype dtype);
