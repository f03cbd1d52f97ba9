/* Copies of a tensor that are padded, resized, repeated or rolled. */
#ifndef AMBI_RESAMPLE_H
#define AMBI_RESAMPLE_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

typedef enum {
    AMBI_PAD_CONSTANT,  /* 0 0 | a b c | 0 0 */
    AMBI_PAD_REFLECT,   /* c b | a b c | b a */
    AMBI_PAD_REPLICATE, /* a a | a b c | c c */
    AMBI_PAD_CIRCULAR,  /* b c | a b c | a b */
} ambi_pad_mode;

/* Pads the last `before.count` axes, listed in their order. A negative width crops. `value` is the
 * constant, or NULL for zero. */
ambi_tensor *ambi_pad(ambi_tensor *x, ambi_dims before, ambi_dims after, ambi_pad_mode mode,
                      ambi_tensor *value);

/* As PyTorch's "nearest" and "linear", the latter without and with align_corners. */
typedef enum { AMBI_NEAREST, AMBI_LINEAR, AMBI_LINEAR_CORNERS } ambi_interpolation;

/* Resizes the last `sizes.count` axes. */
ambi_tensor *ambi_interpolate(ambi_tensor *x, ambi_dims sizes, ambi_interpolation method);

/* Scales the last `count` axes, rounding the sizes down. */
ambi_tensor *ambi_interpolate_by(ambi_tensor *x, const double *factors, int count,
                                 ambi_interpolation method);

/* As NumPy's. Rolling AMBI_ALL_AXES rolls the elements in C order. */
ambi_tensor *ambi_tile(ambi_tensor *x, ambi_dims repeats);
ambi_tensor *ambi_repeat(ambi_tensor *x, ambi_dim repeats, int64_t axis);
ambi_tensor *ambi_roll(ambi_tensor *x, ambi_dims shifts, ambi_dims axes);

AMBI_END_API
#endif
