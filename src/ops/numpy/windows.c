/* Windows for signals, as functions of a position that runs from -1 to 1. */
#include <math.h>

#include "ops/ops.h"

/* Whole numbers over one divisor, so that a window is exactly symmetric. A single position is 0. */
static ambi_tensor *positions(const char *name, ambi_dim count, ambi_dtype *dtype) {
    *dtype = ambi_dtype_or(name, *dtype, AMBI_FLOAT32);
    ambi_require_kind(name, *dtype, AMBI_INEXACT);
    ambi_dim gaps = ambi_dim_subtract(count, 1);
    return ambi_divide(ambi_arange(ambi_dim_multiply(gaps, -1), count, 2, AMBI_FLOAT64),
                       ambi_dim_scalar(ambi_dim_max(gaps, 1)));
}

static ambi_tensor *wave(double amplitude, double half_turns, ambi_tensor *position) {
    ambi_tensor *angle = ambi_multiply(position, ambi_scalar(half_turns * M_PI));
    return ambi_multiply(ambi_cos(angle), ambi_scalar(amplitude));
}

/* level + first * cos(pi * position) + second * cos(2 * pi * position) */
static ambi_tensor *cosine_window(const char *name, ambi_dim count, double level, double first,
                                  double second, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *position = positions(name, count, &dtype), *window = ambi_scalar(level);
    if (second != 0)
        window = ambi_add(window, wave(second, 2, position));
    return ambi_scope_return(scope, ambi_astype(ambi_add(window, wave(first, 1, position)), dtype));
}

ambi_tensor *ambi_hanning(ambi_dim count, ambi_dtype dtype) {
    return cosine_window("hanning", count, 0.5, 0.5, 0, dtype);
}

ambi_tensor *ambi_hamming(ambi_dim count, ambi_dtype dtype) {
    return cosine_window("hamming", count, 0.54, 0.46, 0, dtype);
}

ambi_tensor *ambi_blackman(ambi_dim count, ambi_dtype dtype) {
    return cosine_window("blackman", count, 0.42, 0.5, 0.08, dtype);
}

ambi_tensor *ambi_bartlett(ambi_dim count, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *distance = ambi_abs(positions("bartlett", count, &dtype));
    return ambi_scope_return(scope, ambi_astype(ambi_subtract(ambi_scalar(1), distance), dtype));
}

ambi_tensor *ambi_kaiser(ambi_dim count, ambi_tensor *beta, ambi_dtype dtype) {
    if (ambi_ndim(beta) != 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "kaiser: beta must be a scalar, not shape %s",
                          AMBI_SHAPE_TEXT(&beta->array));
    ambi_scope scope = ambi_scope_open();
    ambi_require_kind("kaiser", ambi_dtype_of(beta), AMBI_EXACT | AMBI_REAL);
    dtype = ambi_dtype_or("kaiser", dtype, ambi_inexact_type(ambi_result_type(&beta, 1)));
    ambi_tensor *position = positions("kaiser", count, &dtype);
    ambi_tensor *arc = ambi_sqrt(ambi_subtract(ambi_scalar(1), ambi_square(position)));
    beta = ambi_full(AMBI_NO_DIMS, beta, AMBI_FLOAT64);
    ambi_tensor *window = ambi_divide(ambi_i0(ambi_multiply(beta, arc)), ambi_i0(beta));
    return ambi_scope_return(scope, ambi_astype(window, dtype));
}
