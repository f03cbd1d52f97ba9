/* Reductions and scans. */
#include "native/table.h"

FUNCTION(METHOD, sum, "a, axis=None, dtype=None, out=None, keepdims=False",
         "The sum over the given axes. Bools and integers are summed in 64 bits.",
         deliver(call, 3, ambi_sum(OPERAND, AXES(1), DTYPE(2), FLAG(4))))
FUNCTION(METHOD, prod, "a, axis=None, dtype=None, out=None, keepdims=False",
         "The product over the given axes. Bools and integers are multiplied in 64 bits.",
         deliver(call, 3, ambi_prod(OPERAND, AXES(1), DTYPE(2), FLAG(4))))
FUNCTION(METHOD, mean, "a, axis=None, dtype=None, out=None, keepdims=False",
         "The mean over the given axes. That of integers is float32.",
         deliver(call, 3, ambi_mean(OPERAND, AXES(1), DTYPE(2), FLAG(4))))
FUNCTION(METHOD, var, "a, axis=None, dtype=None, out=None, ddof=0, keepdims=False",
         "The variance over the given axes. The divisor is the number of elements less `ddof`.",
         deliver(call, 3, ambi_var(OPERAND, AXES(1), DTYPE(2), REAL(4), FLAG(5))))
FUNCTION(METHOD, std, "a, axis=None, dtype=None, out=None, ddof=0, keepdims=False",
         "The standard deviation over the given axes: the square root of `var`.",
         deliver(call, 3, ambi_std(OPERAND, AXES(1), DTYPE(2), REAL(4), FLAG(5))))
FUNCTION(METHOD, max, "a, axis=None, out=None, keepdims=False",
         "The largest element over the given axes. NaN wins, and ties share the gradient.",
         deliver(call, 2, ambi_max(OPERAND, AXES(1), FLAG(3))))
FUNCTION(METHOD, min, "a, axis=None, out=None, keepdims=False",
         "The smallest element over the given axes. NaN wins, and ties share the gradient.",
         deliver(call, 2, ambi_min(OPERAND, AXES(1), FLAG(3))))
ALIAS(ARRAY, amax, max)
ALIAS(ARRAY, amin, min)
FUNCTION(METHOD, any, "a, axis=None, out=None, keepdims=False",
         "Whether any element over the given axes is not zero.",
         deliver(call, 2, ambi_any(OPERAND, AXES(1), FLAG(3))))
FUNCTION(METHOD, all, "a, axis=None, out=None, keepdims=False",
         "Whether no element over the given axes is zero.",
         deliver(call, 2, ambi_all(OPERAND, AXES(1), FLAG(3))))
FUNCTION(METHOD, argmax, "a, axis=None, out=None, *, keepdims=False",
         "The position of the first largest element or NaN, along `axis` or in C order.",
         deliver(call, 2, ambi_argmax(OPERAND, ONE_AXIS_OR_ALL(1), FLAG(3))))
FUNCTION(METHOD, argmin, "a, axis=None, out=None, *, keepdims=False",
         "The position of the first smallest element or NaN, along `axis` or in C order.",
         deliver(call, 2, ambi_argmin(OPERAND, ONE_AXIS_OR_ALL(1), FLAG(3))))
FUNCTION(ARRAY, logsumexp, "a, axis=None, *, keepdims=False",
         "log(sum(exp(a))) over the given axes, without overflow.",
         ambi_logsumexp(OPERAND, AXES(1), FLAG(2)))

FUNCTION(METHOD, cumsum, "a, axis=None, dtype=None, out=None",
         "Running sums along `axis`, or along the flattened tensor.",
         deliver(call, 3, ambi_cumsum(FLAT_UNLESS(1), AXIS_OR_FLAT(1), DTYPE(2))))
FUNCTION(METHOD, cumprod, "a, axis=None, dtype=None, out=None",
         "Running products along `axis`, or along the flattened tensor.",
         deliver(call, 3, ambi_cumprod(FLAT_UNLESS(1), AXIS_OR_FLAT(1), DTYPE(2))))
