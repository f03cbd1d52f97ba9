#include "ops/nn/images.h"

ambi_tensor *ambi_to_channels_last(const char *name, ambi_tensor *x, int rank) {
    if (ambi_ndim(x) != rank + 1 && ambi_ndim(x) != rank + 2)
        return AMBI_RAISE(
            AMBI_VALUE_ERROR,
            "%s: the input must be (batch, channels, %s), with or without the batch, not %s", name,
            rank == 1 ? "length" : "height, width", AMBI_SHAPE_TEXT(&x->array));
    if (ambi_ndim(x) == rank + 1)
        x = ambi_expand_dims(x, AMBI_DIMS(0));
    if (rank == 1)
        x = ambi_expand_dims(x, AMBI_DIMS(2));
    return ambi_contiguous(ambi_transpose(x, AMBI_DIMS(0, 2, 3, 1)));
}

ambi_tensor *ambi_to_channels_first(ambi_tensor *y, const ambi_tensor *x, int rank) {
    y = ambi_transpose(y, AMBI_DIMS(0, 3, 1, 2));
    if (rank == 1)
        y = ambi_squeeze(y, AMBI_DIMS(2));
    if (ambi_ndim(x) == rank + 1)
        y = ambi_squeeze(y, AMBI_DIMS(0));
    return ambi_contiguous(y);
}

ambi_pair ambi_spatial_pair(const char *name, const char *option, ambi_dims given, int rank,
                            int64_t neutral) {
    if (given.count < 0 || given.count > rank)
        ambi_fail(AMBI_VALUE_ERROR, "%s: %s must be one number%s, not %s", name, option,
                  rank == 1 ? "" : " or two", given.count < 0 ? "\"same\"" : AMBI_DIMS_TEXT(given));
    if (given.count == 0 || !ambi_ok())
        return (ambi_pair){{neutral, neutral}};
    return (ambi_pair){{rank == 1 ? neutral : given.at[0], given.at[given.count - 1]}};
}

ambi_dtype ambi_image_lane(const char *name, ambi_dtype dtype) {
    ambi_require_kind(name, dtype, AMBI_ORDERED);
    return dtype == AMBI_FLOAT64 ? AMBI_FLOAT64 : AMBI_FLOAT32;
}
