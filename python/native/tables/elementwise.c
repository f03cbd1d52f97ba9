/* Elementwise functions. */
#include "native/data.h"
#include "native/table.h"
#include "native/ufunc.h"

#define UFUNC(space, name, operands, doc, ...)                                                     \
    static const ambi_py_ufunc name##_ufunc = {__VA_ARGS__};                                       \
    FUNCTION(space, name, operands ", " UFUNC_OPTIONS, doc, ambi_py_call_ufunc(call, &name##_ufunc))
#define PAIR(name, operands, doc, ...)                                                             \
    static const ambi_py_ufunc name##_ufunc = {__VA_ARGS__};                                       \
    FUNCTION(ARRAY, name, operands ", " UFUNC_OPTIONS " -> tuple[Tensor, Tensor]", doc,            \
             ambi_py_call_ufunc_pair(call, &name##_ufunc))
#define UNARY(name, doc) UFUNC(ARRAY, name, "x", doc, .unary = ambi_##name)
#define BINARY(name, doc) UFUNC(ARRAY, name, "x1, x2", doc, .binary = ambi_##name)
#define UNARY_TEST(name, doc)                                                                      \
    UFUNC(ARRAY, name, "x", doc, .unary = ambi_##name, .casts = CASTS_NONE)
#define BINARY_TEST(name, doc)                                                                     \
    UFUNC(ARRAY, name, "x1, x2", doc, .binary = ambi_##name, .casts = CASTS_NONE)
#define COMPARISON(name, doc)                                                                      \
    UFUNC(ARRAY, name, "x1, x2", doc, .binary = ambi_##name, .casts = CASTS_NONE, .compares = true)

/* The bounds have a second pair of names, which follow all the other parameters. */
static ambi_tensor *clip_row(const ambi_py_call *call) {
    enum { COUNT = 7 };
    static const ambi_py_ufunc clip = {.ternary = ambi_clip};
    PyObject *values[COUNT];
    memcpy(values, call->values, sizeof values);
    for (int i = 0; i < 2; i++) {
        if (!IS_NONE(COUNT + i) && !IS_NONE(1 + i))
            return AMBI_RAISE(AMBI_VALUE_ERROR, "clip: give one of %s",
                              i ? "max and a_max" : "min and a_min");
        values[1 + i] = OBJECT(IS_NONE(1 + i) ? COUNT + i : 1 + i);
    }
    return ambi_py_call_ufunc(&(ambi_py_call){call->function, call->names, values}, &clip);
}

static ambi_tensor *nan_to_num_row(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND;
    ambi_tensor *result = ambi_nan_to_num(x, TENSOR(2), OPTIONAL_TENSOR(3), OPTIONAL_TENSOR(4));
    return IS_NONE(1) || !FLAG(1) ? (x->read_only ? result : ambi_assign(x, result)) : result;
}

static ambi_tensor *angle_row(const ambi_py_call *call) {
    ambi_tensor *angle = ambi_angle(TENSOR(0));
    return FLAG(1) ? ambi_rad2deg(angle) : angle;
}

static PyObject *has_complex_dtype(const ambi_tensor *x, bool wanted) {
    return PyBool_FromLong(ambi_is_kind(ambi_dtype_of(x), AMBI_COMPLEX) == wanted);
}

// clang-format off

/* Arithmetic */

BINARY(add, "x1 + x2.")
BINARY(subtract, "x1 - x2.")
BINARY(multiply, "x1 * x2.")
BINARY(divide, "x1 / x2. Integers give float32.")
BINARY(floor_divide, "x1 // x2. An integer divided by 0 gives 0.")
BINARY(remainder, "x1 % x2, with the sign of x2. An integer divided by 0 leaves 0.")
BINARY(fmod, "The remainder of x1 / x2, with the sign of x1.")
PAIR(divmod, "x1, x2", "x1 // x2 and x1 % x2.", .binary_pair = ambi_divmod)
BINARY(power, "x1 ** x2.")
BINARY(float_power, "x1 ** x2, in float64 or complex128.")
BINARY(gcd, "The greatest common divisor of integers.")
BINARY(lcm, "The least common multiple of integers.")
BINARY(maximum, "The larger of each pair. NaN wins, and ties share the gradient.")
BINARY(minimum, "The smaller of each pair. NaN wins, and ties share the gradient.")
BINARY(fmax, "The larger of each pair. A number wins over NaN.")
BINARY(fmin, "The smaller of each pair. A number wins over NaN.")
BINARY(copysign, "The magnitude of x1 with the sign of x2.")
BINARY(heaviside, "0 where x1 is negative, 1 where it is positive, and x2 where it is zero.")
UNARY(positive, "+x.")
UNARY(negative, "-x.")
UFUNC(ARRAY, abs, "x", "The magnitude.", .unary = ambi_abs, .casts = CASTS_MAGNITUDE)
UNARY(fabs, "The magnitude of a real number, as a float.")
UNARY(sign, "-1, 0 or 1; for a complex number, x / abs(x).")
UNARY(square, "x * x.")
UNARY(reciprocal, "1 / x. Integers give float32.")
ALIAS(ARRAY, true_divide, divide)
ALIAS(ARRAY, mod, remainder)
ALIAS(ARRAY, pow, power)
ALIAS(ARRAY, absolute, abs)

FUNCTION(METHOD, clip,
         "a, min=None, max=None, out=None, *, where=True, casting='same_kind', dtype=None, "
         "a_min=None, a_max=None",
         "Limits the elements to a range. One on a bound keeps its whole gradient.", clip_row(call))
FUNCTION(ARRAY, where,
         "condition, x=None, y=None, / -> tuple[Tensor, ...] if x is None else Tensor",
         "`x` where `condition` is not zero, otherwise `y`. Without those two, `nonzero`.",
         IS_NONE(1) && IS_NONE(2) ? nonzero_row(call)
                                  : ambi_py_wrap(ambi_where(TENSOR(0), TENSOR(1), TENSOR(2))))

/* Rounding, and the parts of a float */

UNARY(floor, "Rounds down.")
UNARY(ceil, "Rounds up.")
UNARY(trunc, "Rounds toward zero.")
UNARY(rint, "Rounds to the nearest integer, and halves to the even one.")
FUNCTION(METHOD, round, "a, decimals=0, out=None",
         "Rounds to a multiple of 10 ** -decimals, and halves to the even one.",
         deliver(call, 2, ambi_round(TENSOR(0), INTEGER(1))))
ALIAS(ARRAY, around, round)
ALIAS(ARRAY, fix, trunc)

PAIR(modf, "x", "The fraction and the whole part, each with the sign of x.",
     .unary_pair = ambi_modf)
PAIR(frexp, "x", "The mantissa, of a size in [0.5, 1), and the exponent of 2, as int32.",
     .unary_pair = ambi_frexp)
UFUNC(ARRAY, ldexp, "x1, x2", "x1 * 2 ** x2, for an integer x2.",
      .binary = ambi_ldexp, .casts = CASTS_FIRST)
BINARY(nextafter, "The float next to x1, in the direction of x2.")
UNARY(spacing, "The signed distance to the next float away from zero.")
FUNCTION(ARRAY, nan_to_num, "x, copy=True, nan=0.0, posinf=None, neginf=None",
         "Replaces NaN, and infinities by default with the dtype's extremes. With copy=False, in "
         "place if `x` can be written.", nan_to_num_row(call))

/* Roots, exponentials, logarithms and special functions */

UNARY(sqrt, "The square root.")
UNARY(rsqrt, "1 / sqrt(x).")
UNARY(cbrt, "The real cube root.")
BINARY(hypot, "sqrt(x1 ** 2 + x2 ** 2), without overflow on the way.")
UNARY(exp, "e ** x.")
UNARY(exp2, "2 ** x.")
UNARY(expm1, "exp(x) - 1, accurate near 0.")
UNARY(log, "The natural logarithm.")
UNARY(log1p, "log(1 + x), accurate near 0.")
UNARY(log2, "The logarithm to base 2.")
UNARY(log10, "The logarithm to base 10.")
BINARY(logaddexp, "log(exp(x1) + exp(x2)), without overflow on the way.")
BINARY(logaddexp2, "log2(2 ** x1 + 2 ** x2), without overflow on the way.")
UNARY(erf, "The error function.")
UNARY(erfc, "1 - erf(x), accurate for large x.")
UNARY(erfinv, "The inverse of the error function.")
UNARY(gammaln, "log(abs(gamma(x))).")
UNARY(digamma, "The derivative of gammaln.")
BINARY(polygamma, "The derivative of order x1 of digamma, at x2.")
FUNCTION(ARRAY, i0, "x", "The modified Bessel function of the first kind, of order 0.",
         ambi_i0(TENSOR(0)))

/* Trigonometric and hyperbolic functions */

UNARY(sin, "The sine.")
UNARY(cos, "The cosine.")
UNARY(tan, "The tangent.")
UNARY(asin, "The inverse sine.")
UNARY(acos, "The inverse cosine.")
UNARY(atan, "The inverse tangent.")
BINARY(atan2, "The angle of the point (x2, x1).")
UNARY(sinh, "The hyperbolic sine.")
UNARY(cosh, "The hyperbolic cosine.")
UFUNC(ARRAY_AND_NN, tanh, "x", "The hyperbolic tangent.", .unary = ambi_tanh)
UNARY(asinh, "The inverse hyperbolic sine.")
UNARY(acosh, "The inverse hyperbolic cosine.")
UNARY(atanh, "The inverse hyperbolic tangent.")
UNARY(deg2rad, "Degrees as radians.")
UNARY(rad2deg, "Radians as degrees.")
FUNCTION(ARRAY, sinc, "x", "sin(pi * x) / (pi * x), and 1 at 0.", ambi_sinc(TENSOR(0)))
FUNCTION(ARRAY, unwrap, "p, discont=None, axis=-1, *, period=6.283185307179586",
         "Adds multiples of `period`, so that no step exceeds both half of it and `discont`.",
         ambi_unwrap(OPERAND, OPTIONAL_TENSOR(1), INTEGER(2), TENSOR(3)))
ALIAS(ARRAY, arcsin, asin)
ALIAS(ARRAY, arccos, acos)
ALIAS(ARRAY, arctan, atan)
ALIAS(ARRAY, arctan2, atan2)
ALIAS(ARRAY, arcsinh, asinh)
ALIAS(ARRAY, arccosh, acosh)
ALIAS(ARRAY, arctanh, atanh)
ALIAS(ARRAY, radians, deg2rad)
ALIAS(ARRAY, degrees, rad2deg)

/* Complex numbers */

UFUNC(METHOD, conj, "x", "The complex conjugate.", .unary = ambi_conj)
ALIAS(METHOD, conjugate, conj)
FUNCTION(ARRAY, real, "val", "The real part.", ambi_real(TENSOR(0)))
FUNCTION(ARRAY, imag, "val", "The imaginary part.", ambi_imag(TENSOR(0)))
FUNCTION(ARRAY, angle, "z, deg=False", "The angle from the positive real axis.", angle_row(call))
FUNCTION(ARRAY, isreal, "x", "Whether each imaginary part is zero.", ambi_isreal(TENSOR(0)))
FUNCTION(ARRAY, iscomplex, "x", "Whether each imaginary part is not zero.",
         ambi_iscomplex(TENSOR(0)))
FUNCTION(ARRAY, isrealobj, "x -> bool", "Whether the dtype is not complex.",
         has_complex_dtype(TENSOR(0), false))
FUNCTION(ARRAY, iscomplexobj, "x -> bool", "Whether the dtype is complex.",
         has_complex_dtype(TENSOR(0), true))

/* Comparisons and tests */

COMPARISON(equal, "x1 == x2.")
COMPARISON(not_equal, "x1 != x2.")
COMPARISON(less, "x1 < x2.")
COMPARISON(less_equal, "x1 <= x2.")
COMPARISON(greater, "x1 > x2.")
COMPARISON(greater_equal, "x1 >= x2.")
UNARY_TEST(isnan, "Whether each element is NaN.")
UNARY_TEST(isinf, "Whether each element is infinite.")
UNARY_TEST(isposinf, "Whether each element is positive infinity.")
UNARY_TEST(isneginf, "Whether each element is negative infinity.")
UNARY_TEST(isfinite, "Whether each element is neither infinite nor NaN.")
UNARY_TEST(signbit, "Whether each element's sign bit is set.")
FUNCTION(ARRAY, isclose, "a, b, rtol=1e-05, atol=1e-08, equal_nan=False",
         "Whether a == b, or b is finite and abs(a - b) <= atol + rtol * abs(b).",
         ambi_isclose(COMPARED(0, 1), COMPARED(1, 0), TENSOR(2), TENSOR(3), FLAG(4)))
FUNCTION(ARRAY, allclose, "a, b, rtol=1e-05, atol=1e-08, equal_nan=False",
         "Whether `isclose` holds everywhere, as a 0-d tensor.",
         ambi_allclose(COMPARED(0, 1), COMPARED(1, 0), TENSOR(2), TENSOR(3), FLAG(4)))
FUNCTION(ARRAY, array_equal, "a1, a2, equal_nan=False",
         "Whether the shapes and all the elements are equal, as a 0-d tensor.",
         ambi_array_equal(COMPARED(0, 1), COMPARED(1, 0), FLAG(2)))
FUNCTION(ARRAY, array_equiv, "a1, a2",
         "Whether the shapes broadcast and all the elements are equal, as a 0-d tensor.",
         ambi_array_equiv(COMPARED(0, 1), COMPARED(1, 0)))

/* Logic and bits */

BINARY_TEST(logical_and, "Whether both are not zero.")
BINARY_TEST(logical_or, "Whether either is not zero.")
BINARY_TEST(logical_xor, "Whether exactly one is not zero.")
UNARY_TEST(logical_not, "Whether each element is zero.")
BINARY(bitwise_and, "x1 & x2.")
BINARY(bitwise_or, "x1 | x2.")
BINARY(bitwise_xor, "x1 ^ x2.")
BINARY(left_shift, "x1 << x2.")
BINARY(right_shift, "x1 >> x2.")
UNARY(invert, "~x.")
UFUNC(ARRAY, bitwise_count, "x", "The number of ones in the bits of abs(x), as uint8.",
      .unary = ambi_bitwise_count, .casts = CASTS_NONE)
ALIAS(ARRAY, bitwise_left_shift, left_shift)
ALIAS(ARRAY, bitwise_right_shift, right_shift)
ALIAS(ARRAY, bitwise_invert, invert)
ALIAS(ARRAY, bitwise_not, invert)

/* Activations */

FUNCTION(NN, relu, "input", "max(input, 0).", ambi_relu(TENSOR(0)))
FUNCTION(NN, sigmoid, "input", "1 / (1 + exp(-input)).", ambi_sigmoid(TENSOR(0)))
FUNCTION(NN, silu, "input", "input * sigmoid(input).", ambi_silu(TENSOR(0)))
// clang-format on
