/* Differences, integrals and interpolation of sampled functions, with NumPy's meaning.
 *
 * A result that must be floating is float32 for integers, though it is computed in float64. */
#ifndef AMBI_CALCULUS_H
#define AMBI_CALCULUS_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Each element less the one before it, `order` times over; for bools, whether the two differ.
 * `before` and `after` are joined to `x` first. Each is NULL, 0-d, or of the rank of `x`. */
ambi_tensor *ambi_diff(ambi_tensor *x, int64_t order, int64_t axis, ambi_tensor *before,
                       ambi_tensor *after);

/* The differences of the flattened `x`, between `before` and `after`, which may be NULL. */
ambi_tensor *ambi_ediff1d(ambi_tensor *x, ambi_tensor *before, ambi_tensor *after);

/* The derivative of samples along `axis`: central differences, and at the two ends one-sided ones
 * of order 1 or 2. `spacing` is a 0-d step, a vector of coordinates, or NULL for steps of 1. */
ambi_tensor *ambi_sample_gradient(ambi_tensor *y, ambi_tensor *spacing, int64_t axis,
                                  int64_t edge_order);

/* The integral along `axis` by the trapezoidal rule. `x` holds the coordinates, as a vector or
 * broadcast with `y`. If it is NULL, the samples are `step` apart. */
ambi_tensor *ambi_trapezoid(ambi_tensor *y, ambi_tensor *x, ambi_tensor *step, int64_t axis);

/* The piecewise linear function through the vectors (xp, fp), at `x`. `xp` must not decrease.
 * Beyond it the function is `left` or `right`, or for NULL the nearest of `fp`. At a knot, the
 * gradient is that of the piece to its right, if there is one. */
ambi_tensor *ambi_interp(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp, ambi_tensor *left,
                         ambi_tensor *right);

/* The same for a function that repeats after the 0-d `period`. Here `xp` may have any order. */
ambi_tensor *ambi_interp_periodic(ambi_tensor *x, ambi_tensor *xp, ambi_tensor *fp,
                                  ambi_tensor *period);

AMBI_END_API
#endif
