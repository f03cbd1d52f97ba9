/* Resizing, one axis at a time, as gathers at computed positions. */
#include <math.h>

#include "ops/ops.h"

static ambi_tensor *ratio(ambi_dim a, ambi_dim b, ambi_dtype dtype) {
    return ambi_divide(ambi_astype(ambi_dim_scalar(a), dtype), ambi_dim_scalar(b));
}

/* The distance in the input between neighbours of the output. `factor` is 0 if none was given. */
static ambi_tensor *spacing(ambi_dim from, ambi_dim to, double factor, ambi_dtype dtype) {
    if (factor == 0)
        return ratio(from, to, dtype);
    /* As in PyTorch, a factor that leaves the size as it was changes nothing. */
    ambi_tensor *unchanged = ambi_equal(ambi_dim_scalar(from), ambi_dim_scalar(to));
    return ambi_where(unchanged, ambi_integer(1), ambi_astype(ambi_scalar(1 / factor), dtype));
}

static ambi_tensor *clamped_index(ambi_tensor *position, ambi_dim size) {
    return ambi_minimum(ambi_astype(position, AMBI_INT64),
                        ambi_dim_scalar(ambi_dim_subtract(size, 1)));
}

/* PyTorch rounds these positions to float32, and models trained there expect its choices. Beyond
 * 2^24, float32 would skip elements. */
static ambi_tensor *nearest(ambi_tensor *x, int axis, ambi_dim to, double factor) {
    ambi_dim from = ambi_axis_size(x, axis);
    ambi_dtype dtype = from > 1 << 24 || to > 1 << 24 ? AMBI_FLOAT64 : AMBI_FLOAT32;
    ambi_tensor *position = ambi_multiply(ambi_iota(to), spacing(from, to, factor, dtype));
    return ambi_take(x, clamped_index(position, from), axis);
}

static ambi_tensor *linear(ambi_tensor *x, int axis, ambi_dim to, double factor, bool corners) {
    ambi_dim from = ambi_axis_size(x, axis);
    ambi_tensor *position = ambi_astype(ambi_iota(to), AMBI_FLOAT64), *half = ambi_scalar(0.5);
    if (corners) {
        ambi_dim gaps = ambi_dim_max(ambi_dim_subtract(to, 1), 1);
        position = ambi_multiply(position, ratio(ambi_dim_subtract(from, 1), gaps, AMBI_FLOAT64));
    } else {
        position = ambi_multiply(ambi_add(position, half), spacing(from, to, factor, AMBI_FLOAT64));
        position = ambi_maximum(ambi_subtract(position, half), ambi_integer(0));
    }
    ambi_tensor *below = clamped_index(position, from);
    ambi_tensor *above = clamped_index(ambi_add(below, ambi_integer(1)), from);
    ambi_dims column = AMBI_DIMS(to);
    while (column.count < ambi_ndim(x) - axis)
        column.at[column.count++] = 1;
    ambi_tensor *weight =
        ambi_reshape(ambi_astype(ambi_subtract(position, below), ambi_dtype_of(x)), column);
    ambi_tensor *rest = ambi_subtract(ambi_integer(1), weight);
    ambi_tensor *lower = ambi_multiply(ambi_take(x, below, axis), rest);
    return ambi_add(lower, ambi_multiply(ambi_take(x, above, axis), weight));
}

static bool check_axis_count(const ambi_tensor *x, int64_t count) {
    if (count < 1 || count > ambi_ndim(x))
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: cannot resize %lld axes of shape %s",
                  (long long)count, AMBI_SHAPE_TEXT(&x->array));
    return ambi_ok();
}

static ambi_tensor *resize(ambi_tensor *x, const ambi_dims *sizes, const double *factors,
                           ambi_interpolation method) {
    int first = ambi_ndim(x) - (int)sizes->count;
    ambi_dtype dtype = ambi_dtype_of(x);
    if ((unsigned)method > AMBI_INTERPOLATE_LINEAR_CORNERS)
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: there is no method %d", (int)method);
    for (int i = 0; i < sizes->count; i++)
        if (!ambi_dim_require_at_most(1, sizes->at[i]) ||
            !ambi_dim_require_at_most(1, ambi_axis_size(x, first + i)))
            ambi_fail(AMBI_VALUE_ERROR,
                      "interpolate: cannot resize %s to %s; sizes must be positive",
                      AMBI_SHAPE_TEXT(&x->array), AMBI_DIMS_TEXT(*sizes));
    ambi_scope scope = ambi_scope_open();
    bool corners = method == AMBI_INTERPOLATE_LINEAR_CORNERS;
    ambi_tensor *y = x;
    if (method != AMBI_INTERPOLATE_NEAREST && ambi_require_kind("interpolate", dtype, AMBI_REAL))
        y = ambi_astype(x, ambi_dtypes[dtype].lane);
    for (int i = (int)sizes->count - 1; i >= 0 && ambi_ok(); i--) {
        double factor = factors ? factors[i] : 0;
        if (sizes->at[i] == ambi_axis_size(y, first + i))
            continue;
        ambi_scope turn = ambi_scope_open();
        y = ambi_scope_return(turn, method == AMBI_INTERPOLATE_NEAREST
                                        ? nearest(y, first + i, sizes->at[i], factor)
                                        : linear(y, first + i, sizes->at[i], factor, corners));
    }
    return ambi_scope_return(scope, y == x ? ambi_copy(x) : ambi_astype(y, dtype));
}

ambi_tensor *ambi_interpolate(ambi_tensor *x, ambi_dims sizes, ambi_interpolation method) {
    return check_axis_count(x, sizes.count) ? resize(x, &sizes, NULL, method) : ambi_poison();
}

/* floor(size * factor). A fraction that rounds as a double would keeps a symbol a formula. */
static ambi_dim scaled_size(ambi_dim size, double factor) {
    enum { FINEST = 1 << 16 };
    if (!(factor > 0 && factor * (ambi_dim_is_symbol(size) ? FINEST : (double)size) < 0x1p62)) {
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: cannot scale size %s by %g", AMBI_DIM_TEXT(size),
                  factor);
        return 1;
    }
    if (!ambi_dim_is_symbol(size))
        return (ambi_dim)((double)size * factor);
    for (int64_t denominator = 1; denominator <= FINEST; denominator *= 2) {
        double numerator = factor * (double)denominator;
        if (numerator == floor(numerator))
            return ambi_dim_divide(ambi_dim_multiply(size, (int64_t)numerator), denominator);
    }
    ambi_tensor *exact = ambi_astype(ambi_dim_scalar(size), AMBI_FLOAT64);
    return ambi_to_dim(ambi_astype(ambi_multiply(exact, ambi_scalar(factor)), AMBI_INT64));
}

ambi_tensor *ambi_interpolate_by(ambi_tensor *x, const double *factors, int count,
                                 ambi_interpolation method) {
    if (!check_axis_count(x, count))
        return ambi_poison();
    ambi_dims sizes = {count, {0}};
    for (int i = 0; i < count; i++)
        sizes.at[i] = scaled_size(ambi_axis_size(x, i - count), factors[i]);
    return resize(x, &sizes, factors, method);
}
