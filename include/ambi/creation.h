/* Ranges, grids and windows, with NumPy's meaning. tensor.h has zeros and their kin.
 *
 * Values are computed in 64 bits and rounded once. AMBI_DEFAULT_DTYPE gives the dtype of the
 * bounds; where there are none, or they are weak, float32 or int64. */
#ifndef AMBI_CREATION_H
#define AMBI_CREATION_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Ranges */

/* start, start + step, ... up to but without `stop`. */
ambi_tensor *ambi_arange(ambi_dim start, ambi_dim stop, int64_t step, ambi_dtype dtype);
ambi_tensor *ambi_arange_real(double start, double stop, double step, ambi_dtype dtype);

/* `count` evenly spaced values, of which `stop` is the last, or else the first that is left out. */
ambi_tensor *ambi_linspace(double start, double stop, ambi_dim count, bool endpoint,
                           ambi_dtype dtype);

/* The same between tensors, which broadcast and are differentiated. */
typedef struct {
    ambi_tensor *start, *stop;
    ambi_dim count;
    bool endpoint;
    int64_t axis; /* of the result, along which the values run */
} ambi_interval;

/* An integer dtype rounds down. `step`, unless NULL, receives the distance between neighbours. */
ambi_tensor *ambi_linspace_with(ambi_interval spacing, ambi_dtype dtype, ambi_tensor **step);

/* `base` to the power of evenly spaced values. */
ambi_tensor *ambi_logspace(ambi_interval spacing, ambi_tensor *base, ambi_dtype dtype);

/* Each value is the same multiple of the one before. No bound may be zero. */
ambi_tensor *ambi_geomspace(ambi_interval spacing, ambi_dtype dtype);

/* Grids */

enum {
    AMBI_GRID_CARTESIAN = 1, /* the first two vectors swap axes, as x and y do in an image */
    AMBI_GRID_SPARSE = 2,    /* the other axes of a result keep size 1 */
    AMBI_GRID_VIEWS = 4,     /* the results are not copied */
};

/* Stores for each of the vectors its elements along its own axis, repeated along the others. */
void ambi_meshgrid(ambi_tensor *const *vectors, int count, int flags, ambi_tensor **grids);

/* The coordinates of each element of `shape`, as [ndim, *shape]. */
ambi_tensor *ambi_indices(ambi_dims shape, ambi_dtype dtype);

/* Stores indices that select each combination of the vectors, which hold integers or are masks. */
void ambi_ix(ambi_tensor *const *vectors, int count, ambi_tensor **indices);

/* Symmetric windows, whose middle is 1. A negative count is 0. */

ambi_tensor *ambi_bartlett(ambi_dim count, ambi_dtype dtype);
ambi_tensor *ambi_blackman(ambi_dim count, ambi_dtype dtype);
ambi_tensor *ambi_hamming(ambi_dim count, ambi_dtype dtype);
ambi_tensor *ambi_hanning(ambi_dim count, ambi_dtype dtype);
ambi_tensor *ambi_kaiser(ambi_dim count, ambi_tensor *beta, ambi_dtype dtype);

AMBI_END_API
#endif
