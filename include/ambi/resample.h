/* Copies of a tensor that are padded, resized, repeated, rolled or packed into bits. */
#ifndef AMBI_RESAMPLE_H
#define AMBI_RESAMPLE_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* What fills the margins. */
typedef enum {
    AMBI_PAD_CONSTANT,      /* 0 0 | a b c | 0 0 */
    AMBI_PAD_REFLECT,       /* c b | a b c | b a */
    AMBI_PAD_REPLICATE,     /* a a | a b c | c c */
    AMBI_PAD_CIRCULAR,      /* b c | a b c | a b */
    AMBI_PAD_SYMMETRIC,     /* b a | a b c | c b */
    AMBI_PAD_REFLECT_ODD,   /* twice the edge, less the reflection */
    AMBI_PAD_SYMMETRIC_ODD, /* likewise */
    AMBI_PAD_RAMP,          /* a straight line from the edge to a given end */
    AMBI_PAD_MAXIMUM,       /* a statistic of the elements at that end, rounded for integers */
    AMBI_PAD_MINIMUM,
    AMBI_PAD_MEAN,
    AMBI_PAD_MEDIAN,
} ambi_pad_mode;

/* Of each pair, the first is for the front of the axes and the second for their back. */
typedef struct {
    ambi_pad_mode mode;
    ambi_dims widths[2];  /* one for each axis */
    ambi_dims lengths[2]; /* how many elements a statistic covers at most; if empty, all */
    ambi_tensor *values;  /* constants or ends of ramps, broadcast to [ndim, 2]; NULL for zeros */
} ambi_padding;

/* As NumPy's: axis by axis, so that later ones fill the corners, and by any width. */
ambi_tensor *ambi_pad_with(ambi_tensor *x, const ambi_padding *padding);

/* As PyTorch's, in the first four modes: pads the last `before.count` axes, listed in their order,
 * by no more than they have. A negative width crops. `value` is the constant, or NULL for zero. */
ambi_tensor *ambi_pad(ambi_tensor *x, ambi_dims before, ambi_dims after, ambi_pad_mode mode,
                      ambi_tensor *value);

/* As PyTorch's "nearest" and "linear", the latter without and with align_corners. */
typedef enum {
    AMBI_INTERPOLATE_NEAREST,
    AMBI_INTERPOLATE_LINEAR,
    AMBI_INTERPOLATE_LINEAR_CORNERS
} ambi_interpolation;

/* Resizes the last `sizes.count` axes. */
ambi_tensor *ambi_interpolate(ambi_tensor *x, ambi_dims sizes, ambi_interpolation method);

/* Scales the last `count` axes, rounding the sizes down. */
ambi_tensor *ambi_interpolate_by(ambi_tensor *x, const double *factors, int count,
                                 ambi_interpolation method);

/* As NumPy's. Rolling AMBI_ALL_AXES rolls the elements in C order. */
ambi_tensor *ambi_tile(ambi_tensor *x, ambi_dims repeats);
ambi_tensor *ambi_repeat(ambi_tensor *x, ambi_dim repeats, int64_t axis);
ambi_tensor *ambi_roll(ambi_tensor *x, ambi_dims shifts, ambi_dims axes);

/* Repeats each element along `axis` as often as its own item of `counts` says, or all as often as
 * the only item does. In a trace the new size is a symbol. */
ambi_tensor *ambi_repeat_each(ambi_tensor *x, ambi_tensor *counts, int64_t axis);

/* The elements in C order, repeated or cut short to fill `shape`; zeros if there are none. */
ambi_tensor *ambi_resize(ambi_tensor *x, ambi_dims shape);

/* Which bit of a byte comes from the first of its eight elements. */
typedef enum { AMBI_HIGH_BIT_FIRST, AMBI_LOW_BIT_FIRST } ambi_bit_order;

/* Whether each element is not zero, eight to a uint8 along `axis`. The last is filled with zeros.
 */
ambi_tensor *ambi_packbits(ambi_tensor *x, int64_t axis, ambi_bit_order order);

/* The reverse, as zeros and ones. `count`, unless NULL, is the new size of the axis, or if it is
 * negative, how many of the last bits to leave out. */
ambi_tensor *ambi_unpackbits(ambi_tensor *x, int64_t axis, const ambi_dim *count,
                             ambi_bit_order order);

AMBI_END_API
#endif
