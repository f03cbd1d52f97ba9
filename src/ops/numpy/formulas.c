/* Elementwise functions that are formulas in the rows of the table. */
#include "kernels/scalar/coefficients.h"
#include "ops/numpy/real.h"
#include "ops/ops.h"
#include "ops/primitives/elementwise.h"

/* `x` as a real float, or an error that blames `name`. */
static ambi_tensor *as_real(const char *name, ambi_tensor *x) {
    ambi_require_kind(name, ambi_promote(&x, 1, true), AMBI_REAL);
    return x;
}

/* Arithmetic */

ambi_tensor *ambi_positive(ambi_tensor *x) {
    ambi_require_kind("positive", ambi_promote(&x, 1, false), AMBI_NUMBER);
    return ambi_copy(x);
}

ambi_tensor *ambi_fabs(ambi_tensor *x) {
    return ambi_abs(as_real("fabs", x));
}

void ambi_divmod(ambi_tensor *x, ambi_tensor *y, ambi_tensor **quotient, ambi_tensor **rest) {
    *quotient = ambi_floor_divide(x, y);
    *rest = ambi_remainder(x, y);
}

ambi_tensor *ambi_float_power(ambi_tensor *x, ambi_tensor *y) {
    ambi_dtype dtype = ambi_promote_types(ambi_result_type(AMBI_TENSORS(x, y)), AMBI_FLOAT64);
    /* Two weak numbers would settle in float32 again, and a copy is not weak. */
    x = x->weak && y->weak ? ambi_copy(x) : x;
    return ambi_power(ambi_astype(x, dtype), ambi_astype(y, dtype));
}

ambi_tensor *ambi_lcm(ambi_tensor *x, ambi_tensor *y) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *both[] = {x, y};
    ambi_require_kind("lcm", ambi_promote(both, 2, false), AMBI_INTEGER);
    ambi_tensor *own_factors = ambi_floor_divide(ambi_abs(both[0]), ambi_gcd(both[0], both[1]));
    return ambi_scope_return(scope, ambi_multiply(own_factors, ambi_abs(both[1])));
}

ambi_tensor *ambi_heaviside(ambi_tensor *x, ambi_tensor *at_zero) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *both[] = {x, at_zero};
    ambi_require_kind("heaviside", ambi_promote(both, 2, true), AMBI_REAL);
    ambi_tensor *step = ambi_relu(ambi_sign(both[0]));
    return ambi_scope_return(scope, ambi_where(ambi_logical_not(both[0]), both[1], step));
}

static ambi_tensor *natural_lead(ambi_tensor *x, ambi_tensor *shift) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, ambi_multiply(ambi_subtract(x, shift), ambi_scalar(LOG_OF_2)));
}

/* The larger operand is drawn out first, so that only the small rest meets the rounded log 2. */
ambi_tensor *ambi_logaddexp2(ambi_tensor *x, ambi_tensor *y) {
    ambi_real_call call = AMBI_REAL_BEGIN("logaddexp2", &x, &y);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *larger = ambi_detach(ambi_maximum(x, y));
    ambi_tensor *shift =
        ambi_scope_return(scope, ambi_where(ambi_isfinite(larger), larger, ambi_scalar(0)));
    scope = ambi_scope_open();
    ambi_tensor *rest =
        ambi_scope_return(scope, ambi_logaddexp(natural_lead(x, shift), natural_lead(y, shift)));
    return ambi_real_end(call, ambi_add(shift, ambi_divide(rest, ambi_scalar(LOG_OF_2))));
}

/* Special functions */

ambi_tensor *ambi_digamma(ambi_tensor *x) {
    return ambi_polygamma(ambi_scalar(0), as_real("digamma", x));
}

ambi_tensor *ambi_i0(ambi_tensor *x) {
    return ambi_bessel_i(ambi_scalar(0), as_real("i0", x));
}

/* sin(y) / y by its Taylor series, for |y| <= 1/8. */
static ambi_tensor *sine_ratio_near_zero(ambi_tensor *y) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *square = ambi_square(y), *sum = ambi_scalar(1.0 / 362880);
    const double coefficients[] = {-1.0 / 5040, 1.0 / 120, -1.0 / 6, 1};
    ambi_scope turn = ambi_scope_open();
    for (int i = 0; i < AMBI_COUNT(coefficients); i++)
        sum = ambi_scope_return(turn,
                                ambi_add(ambi_multiply(sum, square), ambi_scalar(coefficients[i])));
    return ambi_scope_return(scope, sum);
}

/* Near 0 the derivatives of the quotient cancel, so a series takes its place. */
ambi_tensor *ambi_sinc(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = ambi_promote(&x, 1, true);
    ambi_tensor *y = ambi_astype(x, ambi_promote_types(dtype, AMBI_FLOAT32));
    y = ambi_scope_return(scope, ambi_multiply(y, ambi_scalar(HALF_TURN)));
    ambi_scope step = ambi_scope_open();
    ambi_tensor *is_near = ambi_scope_return(step, ambi_less(ambi_abs(y), ambi_scalar(0.125)));
    step = ambi_scope_open();
    ambi_tensor *near =
        ambi_scope_return(step, sine_ratio_near_zero(ambi_where(is_near, y, ambi_scalar(0))));
    step = ambi_scope_open();
    y = ambi_where(is_near, ambi_scalar(1), y);
    ambi_tensor *result = ambi_scope_return(step, ambi_divide(ambi_sin(y), y));
    result = ambi_scope_return(scope, ambi_where(is_near, near, result));
    return ambi_scope_return(scope, ambi_astype(result, dtype));
}

/* Angles */

ambi_tensor *ambi_deg2rad(ambi_tensor *x) {
    ambi_real_call call = AMBI_REAL_BEGIN("deg2rad", &x);
    return ambi_real_end(call, ambi_multiply(x, ambi_scalar(HALF_TURN / 180)));
}

ambi_tensor *ambi_rad2deg(ambi_tensor *x) {
    ambi_real_call call = AMBI_REAL_BEGIN("rad2deg", &x);
    return ambi_real_end(call, ambi_multiply(x, ambi_scalar(180 / HALF_TURN)));
}

ambi_tensor *ambi_angle(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    bool is_complex = ambi_is_kind(ambi_promote(&x, 1, true), AMBI_COMPLEX);
    ambi_tensor *height = is_complex ? ambi_imag(x) : ambi_scalar(0);
    return ambi_scope_return(scope, ambi_atan2(height, ambi_real(x)));
}

/* What must be added to each step to bring it within half a period. A step of just that much, up or
 * down, keeps its direction. */
static ambi_tensor *step_corrections(ambi_tensor *steps, ambi_tensor *threshold,
                                     ambi_tensor *period) {
    ambi_scope scope = ambi_scope_open();
    bool exact = ambi_is_kind(ambi_dtype_of(steps), AMBI_EXACT);
    ambi_tensor *half = (exact ? ambi_floor_divide : ambi_divide)(period, ambi_integer(2));
    ambi_tensor *size = ambi_abs(steps);
    ambi_tensor *beyond = ambi_remainder(ambi_subtract(half, size), period);
    ambi_tensor *shortened = ambi_multiply(ambi_subtract(half, beyond), ambi_sign(steps));
    ambi_tensor *stays = ambi_less_equal(size, half);
    if (threshold)
        stays = ambi_bitwise_or(stays, ambi_less(size, threshold));
    return ambi_scope_return(scope,
                             ambi_where(stays, ambi_integer(0), ambi_subtract(shortened, steps)));
}

ambi_tensor *ambi_unwrap(ambi_tensor *x, ambi_tensor *threshold, int64_t axis,
                         ambi_tensor *period) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *both[] = {x, period ? period : ambi_scalar(2 * HALF_TURN)};
    ambi_dtype dtype = ambi_promote(both, 2, false);
    ambi_require_kind("unwrap", dtype, AMBI_SIGNED | AMBI_REAL);
    axis = ambi_check_axis("unwrap", axis, ambi_ndim(x));
    x = both[0];
    ambi_dim length = ambi_axis_size(x, axis), first = ambi_dim_min(length, 1);
    ambi_dim count = ambi_dim_subtract(length, first);
    ambi_tensor *later = ambi_slice(x, axis, first, count, 1);
    ambi_tensor *steps = ambi_subtract(later, ambi_slice(x, axis, 0, count, 1));
    ambi_tensor *shifts = ambi_cumsum(step_corrections(steps, threshold, both[1]), axis, dtype);
    ambi_tensor *parts[] = {ambi_slice(x, axis, 0, first, 1), ambi_add(later, shifts)};
    return ambi_scope_return(scope, ambi_concatenate(parts, 2, axis));
}
