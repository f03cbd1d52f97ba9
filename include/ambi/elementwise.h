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
ambi_tensor *ambi_remainder(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_power(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_copysign(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_negative(ambi_tensor *x);
ambi_tensor *ambi_abs(ambi_tensor *x);
ambi_tensor *ambi_sign(ambi_tensor *x);
ambi_tensor *ambi_square(ambi_tensor *x);
ambi_tensor *ambi_reciprocal(ambi_tensor *x);

/* NaN wins, and ties share the gradient evenly. */
ambi_tensor *ambi_maximum(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_minimum(ambi_tensor *x, ambi_tensor *y);

/* Either bound may be NULL. A value on a bound keeps its whole gradient. */
ambi_tensor *ambi_clip(ambi_tensor *x, ambi_tensor *low, ambi_tensor *high);

/* Rounding */

ambi_tensor *ambi_floor(ambi_tensor *x);
ambi_tensor *ambi_ceil(ambi_tensor *x);
ambi_tensor *ambi_trunc(ambi_tensor *x);
ambi_tensor *ambi_rint(ambi_tensor *x);

/* Roots, exponentials and logarithms */

ambi_tensor *ambi_sqrt(ambi_tensor *x);
ambi_tensor *ambi_rsqrt(ambi_tensor *x);
ambi_tensor *ambi_exp(ambi_tensor *x);
ambi_tensor *ambi_expm1(ambi_tensor *x);
ambi_tensor *ambi_log(ambi_tensor *x);
ambi_tensor *ambi_log1p(ambi_tensor *x);
ambi_tensor *ambi_log2(ambi_tensor *x);
ambi_tensor *ambi_log10(ambi_tensor *x);
ambi_tensor *ambi_erf(ambi_tensor *x);
ambi_tensor *ambi_erfinv(ambi_tensor *x);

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

/* Activations */

ambi_tensor *ambi_relu(ambi_tensor *x);
ambi_tensor *ambi_sigmoid(ambi_tensor *x);
ambi_tensor *ambi_silu(ambi_tensor *x);
ambi_tensor *ambi_softplus(ambi_tensor *x);
ambi_tensor *ambi_gelu(ambi_tensor *x);
ambi_tensor *ambi_gelu_tanh(ambi_tensor *x);

/* Complex parts, which are read-only. conj and real give a tensor that is not complex back itself.
 */

ambi_tensor *ambi_conj(ambi_tensor *x);
ambi_tensor *ambi_real(ambi_tensor *x);
ambi_tensor *ambi_imag(ambi_tensor *x);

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

ambi_tensor *ambi_where(ambi_tensor *condition, ambi_tensor *x, ambi_tensor *y);

AMBI_END_API
#endif
