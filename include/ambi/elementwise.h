/* Elementwise operators, with NumPy's names, broadcasting and promotion.
 *
 * Operators that need a floating type give float32 for integers. Half types compute in float32 and
 * round once. Integer arithmetic wraps, and division or remainder by zero gives 0. */
#ifndef AMBI_ELEMENTWISE_H
#define AMBI_ELEMENTWISE_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Arithmetic */

ambi_tensor *ambi_add(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_subtract(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_multiply(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_divide(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_floor_divide(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_remainder(ambi_tensor *x, ambi_tensor *y); /* with the sign of y */
ambi_tensor *ambi_fmod(ambi_tensor *x, ambi_tensor *y);      /* with the sign of x */
void ambi_divmod(ambi_tensor *x, ambi_tensor *y, ambi_tensor **quotient, ambi_tensor **rest);
ambi_tensor *ambi_power(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_float_power(ambi_tensor *x, ambi_tensor *y); /* in float64 or complex128 */
ambi_tensor *ambi_gcd(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_lcm(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_copysign(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_positive(ambi_tensor *x);
ambi_tensor *ambi_negative(ambi_tensor *x);
ambi_tensor *ambi_abs(ambi_tensor *x);
ambi_tensor *ambi_fabs(ambi_tensor *x); /* of a real number, as a float */
ambi_tensor *ambi_sign(ambi_tensor *x);
ambi_tensor *ambi_square(ambi_tensor *x);
ambi_tensor *ambi_reciprocal(ambi_tensor *x);

/* 0 below zero, 1 above it, and `at_zero` there. */
ambi_tensor *ambi_heaviside(ambi_tensor *x, ambi_tensor *at_zero);

/* NaN wins, and ties share the gradient evenly. */
ambi_tensor *ambi_maximum(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_minimum(ambi_tensor *x, ambi_tensor *y);

/* The same, but a number wins over NaN. */
ambi_tensor *ambi_fmax(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_fmin(ambi_tensor *x, ambi_tensor *y);

/* Either bound may be NULL. A value on a bound keeps its whole gradient. */
ambi_tensor *ambi_clip(ambi_tensor *x, ambi_tensor *low, ambi_tensor *high);

/* Rounding */

ambi_tensor *ambi_floor(ambi_tensor *x);
ambi_tensor *ambi_ceil(ambi_tensor *x);
ambi_tensor *ambi_trunc(ambi_tensor *x);
ambi_tensor *ambi_rint(ambi_tensor *x);

/* To a multiple of 10^-decimals, and halves to the even one. Integers keep their dtype. */
ambi_tensor *ambi_round(ambi_tensor *x, int64_t decimals);

/* The parts of a float */

/* Both parts have the sign of x. */
void ambi_modf(ambi_tensor *x, ambi_tensor **fraction, ambi_tensor **whole);

/* x = mantissa * 2^exponent, with the mantissa's size in [1/2, 1) and the exponent as int32. */
void ambi_frexp(ambi_tensor *x, ambi_tensor **mantissa, ambi_tensor **exponent);
ambi_tensor *ambi_ldexp(ambi_tensor *mantissa, ambi_tensor *exponent);

/* The neighbour of x in the direction of y, and the signed distance to the one away from zero. */
ambi_tensor *ambi_nextafter(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_spacing(ambi_tensor *x);

/* Replaces what is not finite. NULL stands for 0, or for the dtype's highest or lowest number. */
ambi_tensor *ambi_nan_to_num(ambi_tensor *x, ambi_tensor *nan, ambi_tensor *positive_infinity,
                             ambi_tensor *negative_infinity);

/* Roots, exponentials and logarithms */

ambi_tensor *ambi_sqrt(ambi_tensor *x);
ambi_tensor *ambi_rsqrt(ambi_tensor *x);
ambi_tensor *ambi_cbrt(ambi_tensor *x);
ambi_tensor *ambi_hypot(ambi_tensor *x, ambi_tensor *y); /* its gradient at (0, 0) is 0 */
ambi_tensor *ambi_exp(ambi_tensor *x);
ambi_tensor *ambi_exp2(ambi_tensor *x);
ambi_tensor *ambi_expm1(ambi_tensor *x);
ambi_tensor *ambi_log(ambi_tensor *x);
ambi_tensor *ambi_log1p(ambi_tensor *x);
ambi_tensor *ambi_log2(ambi_tensor *x);
ambi_tensor *ambi_log10(ambi_tensor *x);
ambi_tensor *ambi_logaddexp(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_logaddexp2(ambi_tensor *x, ambi_tensor *y);

/* Special functions of real numbers */

ambi_tensor *ambi_erf(ambi_tensor *x);
ambi_tensor *ambi_erfc(ambi_tensor *x);
ambi_tensor *ambi_erfinv(ambi_tensor *x);
ambi_tensor *ambi_gammaln(ambi_tensor *x); /* log |gamma(x)| */
ambi_tensor *ambi_digamma(ambi_tensor *x);
ambi_tensor *ambi_i0(ambi_tensor *x); /* the modified Bessel function of order 0 */

/* The xth derivative of digamma, at y. */
ambi_tensor *ambi_polygamma(ambi_tensor *x, ambi_tensor *y);

/* Trigonometric and hyperbolic functions */

ambi_tensor *ambi_sin(ambi_tensor *x);
ambi_tensor *ambi_cos(ambi_tensor *x);
ambi_tensor *ambi_tan(ambi_tensor *x);
ambi_tensor *ambi_asin(ambi_tensor *x);
ambi_tensor *ambi_acos(ambi_tensor *x);
ambi_tensor *ambi_atan(ambi_tensor *x);
ambi_tensor *ambi_atan2(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_sinh(ambi_tensor *x);
ambi_tensor *ambi_cosh(ambi_tensor *x);
ambi_tensor *ambi_tanh(ambi_tensor *x);
ambi_tensor *ambi_asinh(ambi_tensor *x);
ambi_tensor *ambi_acosh(ambi_tensor *x);
ambi_tensor *ambi_atanh(ambi_tensor *x);
ambi_tensor *ambi_sinc(ambi_tensor *x); /* sin(pi x) / (pi x) */
ambi_tensor *ambi_deg2rad(ambi_tensor *x);
ambi_tensor *ambi_rad2deg(ambi_tensor *x);

/* Adds multiples of `period` so that no step along `axis` is larger than half of it, or than
 * `threshold` if that is larger. NULL stands for 2 pi, and for no threshold. */
ambi_tensor *ambi_unwrap(ambi_tensor *x, ambi_tensor *threshold, int64_t axis, ambi_tensor *period);

/* Activations */

ambi_tensor *ambi_relu(ambi_tensor *x);
ambi_tensor *ambi_sigmoid(ambi_tensor *x);
ambi_tensor *ambi_silu(ambi_tensor *x);
ambi_tensor *ambi_softplus(ambi_tensor *x);
ambi_tensor *ambi_gelu(ambi_tensor *x);
ambi_tensor *ambi_gelu_tanh(ambi_tensor *x); /* its approximation by tanh */

/* Complex parts, which are read-only. conj and real give a tensor that is not complex back itself.
 */

ambi_tensor *ambi_conj(ambi_tensor *x);
ambi_tensor *ambi_real(ambi_tensor *x);
ambi_tensor *ambi_imag(ambi_tensor *x);

/* The angle from the positive real axis, from -pi to pi. */
ambi_tensor *ambi_angle(ambi_tensor *x);

/* Comparisons and tests, which give bool */

ambi_tensor *ambi_equal(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_not_equal(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_less(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_less_equal(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_greater(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_greater_equal(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_isnan(ambi_tensor *x);
ambi_tensor *ambi_isinf(ambi_tensor *x);
ambi_tensor *ambi_isfinite(ambi_tensor *x);
ambi_tensor *ambi_signbit(ambi_tensor *x);
ambi_tensor *ambi_isposinf(ambi_tensor *x);
ambi_tensor *ambi_isneginf(ambi_tensor *x);
ambi_tensor *ambi_isreal(ambi_tensor *x);
ambi_tensor *ambi_iscomplex(ambi_tensor *x);

/* Whether x == y, or y is finite and |x - y| <= absolute + relative * |y|. */
ambi_tensor *ambi_isclose(ambi_tensor *x, ambi_tensor *y, ambi_tensor *relative,
                          ambi_tensor *absolute, bool equal_nan);

/* Comparisons of whole tensors, which give a 0-d bool. array_equal needs the shapes to be the same,
 * and array_equiv needs them to broadcast; other shapes give false. */
ambi_tensor *ambi_allclose(ambi_tensor *x, ambi_tensor *y, ambi_tensor *relative,
                           ambi_tensor *absolute, bool equal_nan);
ambi_tensor *ambi_array_equal(ambi_tensor *x, ambi_tensor *y, bool equal_nan);
ambi_tensor *ambi_array_equiv(ambi_tensor *x, ambi_tensor *y);

/* Logic and bits */

ambi_tensor *ambi_logical_and(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_logical_or(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_logical_xor(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_logical_not(ambi_tensor *x);
ambi_tensor *ambi_bitwise_and(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_bitwise_or(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_bitwise_xor(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_left_shift(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_right_shift(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_invert(ambi_tensor *x);
ambi_tensor *ambi_bitwise_count(ambi_tensor *x); /* the ones in |x|, as uint8 */

ambi_tensor *ambi_where(ambi_tensor *condition, ambi_tensor *x, ambi_tensor *y);

AMBI_END_API
#endif
