/* Convolution and pooling, with PyTorch's layouts and arguments.
 *
 * An input is [batch, channels, length] or [batch, channels, height, width], and may lack the batch
 * axis. A size, stride, padding or dilation has one number for each spatial axis, or one for all.
 * AMBI_NO_DIMS gives the default: no padding, no dilation, and a stride of 1 for a convolution and
 * of the window's size for pooling. Half types compute in float32. */
#ifndef AMBI_CONV_H
#define AMBI_CONV_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* The padding with which a convolution of stride 1 keeps the input's size. */
#define AMBI_SAME_PADDING ((ambi_dims){-1, {0}})

/* `weight` is [out, in / groups, kernel...], and `bias` is [out] or NULL. */
ambi_tensor *ambi_conv1d(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias, ambi_dims stride,
                         ambi_dims padding, ambi_dims dilation, int64_t groups);
ambi_tensor *ambi_conv2d(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias, ambi_dims stride,
                         ambi_dims padding, ambi_dims dilation, int64_t groups);

/* The gradient of ambi_conv2d for its input; `weight` is [in, out / groups, height, width]. Several
 * sizes convolve to the same one, and `output_padding` is added to the least of them. */
ambi_tensor *ambi_conv_transpose2d(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias,
                                   ambi_dims stride, ambi_dims padding, ambi_dims output_padding,
                                   ambi_dims dilation, int64_t groups);

/* NaN wins, and the first of equal maxima gets the gradient. `ceil_mode` keeps a last window that
 * overhangs the input. Unless `indices` is NULL, it receives each maximum's flat position in its
 * channel, as int64. */
ambi_tensor *ambi_max_pool1d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             ambi_dims dilation, bool ceil_mode, ambi_tensor **indices);
ambi_tensor *ambi_max_pool2d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             ambi_dims dilation, bool ceil_mode, ambi_tensor **indices);

/* `count_padding` makes padding count as zeros. A `divisor` other than 0 replaces the count. */
ambi_tensor *ambi_avg_pool1d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             bool ceil_mode, bool count_padding);
ambi_tensor *ambi_avg_pool2d(ambi_tensor *x, ambi_dims size, ambi_dims stride, ambi_dims padding,
                             bool ceil_mode, bool count_padding, int64_t divisor);

/* Window i of n spans an axis of length L from floor(i L / n) to ceil((i + 1) L / n). */
ambi_tensor *ambi_adaptive_max_pool1d(ambi_tensor *x, ambi_dims output_size, ambi_tensor **indices);
ambi_tensor *ambi_adaptive_max_pool2d(ambi_tensor *x, ambi_dims output_size, ambi_tensor **indices);
ambi_tensor *ambi_adaptive_avg_pool1d(ambi_tensor *x, ambi_dims output_size);
ambi_tensor *ambi_adaptive_avg_pool2d(ambi_tensor *x, ambi_dims output_size);

AMBI_END_API
#endif
