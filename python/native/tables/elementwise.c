/* Elementwise functions. */
#include "native/table.h"

/* For a function that may give its argument back. */
static ambi_tensor *new_tensor(ambi_tensor *(*function)(ambi_tensor *), ambi_tensor *x) {
    ambi_tensor *result = function(x);
    return result == x ? ambi_copy(x) : result;
}

#define UNARY(space, name, doc)                                                                    \
    FUNCTION(space, name, "x, /, out=None", doc, deliver_each(call, 1, ambi_##name(TENSOR(0))))
#define BINARY(space, name, doc)                                                                   \
    FUNCTION(space, name, "x1, x2, /, out=None", doc,                                              \
             deliver_each(call, 2, ambi_##name(TENSOR(0), TENSOR(1))))

// clang-format off
BINARY(ARRAY, add, "x1 + x2.")
BINARY(ARRAY, subtract, "x1 - x2.")
BINARY(ARRAY, multiply, "x1 * x2.")
BINARY(ARRAY, divide, "x1 / x2. Integers give float32.")
BINARY(ARRAY, floor_divide, "x1 // x2. An integer divided by 0 gives 0.")
BINARY(ARRAY, remainder, "x1 % x2, with the sign of x2. An integer divided by 0 leaves 0.")
BINARY(ARRAY, power, "x1 ** x2.")
BINARY(ARRAY, maximum, "The larger of each pair. NaN wins, and ties share the gradient.")
BINARY(ARRAY, minimum, "The smaller of each pair. NaN wins, and ties share the gradient.")
BINARY(ARRAY, copysign, "The magnitude of x1 with the sign of x2.")
BINARY(ARRAY, atan2, "The angle of the point (x2, x1).")
UNARY(ARRAY, negative, "-x.")
UNARY(ARRAY, abs, "The magnitude.")
UNARY(ARRAY, sign, "-1, 0 or 1; for a complex number, x / abs(x).")
UNARY(ARRAY, square, "x * x.")
UNARY(ARRAY, reciprocal, "1 / x.")
UNARY(ARRAY, floor, "Rounds down.")
UNARY(ARRAY, ceil, "Rounds up.")
UNARY(ARRAY, trunc, "Rounds toward zero.")
UNARY(ARRAY, rint, "Rounds to the nearest integer, and halves to the even one.")
UNARY(ARRAY, sqrt, "The square root.")
UNARY(ARRAY, rsqrt, "1 / sqrt(x).")
UNARY(ARRAY, exp, "e ** x.")
UNARY(ARRAY, expm1, "exp(x) - 1, accurate near 0.")
UNARY(ARRAY, log, "The natural logarithm.")
UNARY(ARRAY, log1p, "log(1 + x), accurate near 0.")
UNARY(ARRAY, log2, "The logarithm to base 2.")
UNARY(ARRAY, log10, "The logarithm to base 10.")
UNARY(ARRAY, erf, "The error function.")
UNARY(ARRAY, erfinv, "The inverse of the error function.")
UNARY(ARRAY, sin, "The sine.")
UNARY(ARRAY, cos, "The cosine.")
UNARY(ARRAY, tan, "The tangent.")
UNARY(ARRAY, asin, "The inverse sine.")
UNARY(ARRAY, acos, "The inverse cosine.")
UNARY(ARRAY, atan, "The inverse tangent.")
UNARY(ARRAY, sinh, "The hyperbolic sine.")
UNARY(ARRAY, cosh, "The hyperbolic cosine.")
UNARY(ARRAY_AND_NN, tanh, "The hyperbolic tangent.")
UNARY(ARRAY, asinh, "The inverse hyperbolic sine.")
UNARY(ARRAY, acosh, "The inverse hyperbolic cosine.")
UNARY(ARRAY, atanh, "The inverse hyperbolic tangent.")
BINARY(ARRAY, equal, "x1 == x2.")
BINARY(ARRAY, not_equal, "x1 != x2.")
BINARY(ARRAY, less, "x1 < x2.")
BINARY(ARRAY, less_equal, "x1 <= x2.")
BINARY(ARRAY, greater, "x1 > x2.")
BINARY(ARRAY, greater_equal, "x1 >= x2.")
UNARY(ARRAY, isnan, "Whether each element is NaN.")
UNARY(ARRAY, isinf, "Whether each element is infinite.")
UNARY(ARRAY, isfinite, "Whether each element is neither infinite nor NaN.")
UNARY(ARRAY, signbit, "Whether each element's sign bit is set.")
BINARY(ARRAY, logical_and, "Whether both are not zero.")
BINARY(ARRAY, logical_or, "Whether either is not zero.")
BINARY(ARRAY, logical_xor, "Whether exactly one is not zero.")
UNARY(ARRAY, logical_not, "Whether each element is zero.")
BINARY(ARRAY, bitwise_and, "x1 & x2.")
BINARY(ARRAY, bitwise_or, "x1 | x2.")
BINARY(ARRAY, bitwise_xor, "x1 ^ x2.")
BINARY(ARRAY, left_shift, "x1 << x2.")
BINARY(ARRAY, right_shift, "x1 >> x2.")
UNARY(ARRAY, invert, "~x.")
// clang-format on

#undef UNARY
#undef BINARY

FUNCTION(METHOD, conj, "x, /, out=None", "The complex conjugate.",
         deliver_each(call, 1, new_tensor(ambi_conj, TENSOR(0))))
FUNCTION(ARRAY, real, "val", "The real part.", ambi_real(TENSOR(0)))
FUNCTION(ARRAY, imag, "val", "The imaginary part.", ambi_imag(TENSOR(0)))
FUNCTION(ARRAY, where,
         "condition, x=None, y=None, / -> tuple[Tensor, ...] if x is None else Tensor",
         "`x` where `condition` is not zero, otherwise `y`. Without those two, `nonzero`.",
         IS_NONE(1) && IS_NONE(2) ? nonzero_row(call)
                                  : ambi_py_wrap(ambi_where(TENSOR(0), TENSOR(1), TENSOR(2))))
FUNCTION(METHOD, clip, "a, min=None, max=None, out=None",
         "Limits the elements to a range. One on a bound keeps its whole gradient.",
         deliver_each(call, 3, ambi_clip(TENSOR(0), OPTIONAL_TENSOR(1), OPTIONAL_TENSOR(2))))

FUNCTION(NN, relu, "input", "max(input, 0).", ambi_relu(TENSOR(0)))
FUNCTION(NN, sigmoid, "input", "1 / (1 + exp(-input)).", ambi_sigmoid(TENSOR(0)))
FUNCTION(NN, silu, "input", "input * sigmoid(input).", ambi_silu(TENSOR(0)))
