/* Reductions and scans. */
#include "native/table.h"

/* Argument 0, where argument i is true; NUMBERS leaves NaN out too. */
#define ELEMENTS(i) subset_of(call, i, false)
#define NUMBERS(i) subset_of(call, i, true)

static ambi_subset subset_of(const ambi_py_call *call, int where, bool skip_nan) {
    return (ambi_subset){OPERAND, OBJECT(where) == Py_True ? NULL : TENSOR(where), skip_nan};
}

/* Argument 2, `dtype`. As in NumPy, a wider floating `out` in argument 3 is its default. */
#define ACCUMULATOR accumulator(call)

static ambi_dtype accumulator(const ambi_py_call *call) {
    if (!IS_NONE(2) || IS_NONE(3))
        return DTYPE(2);
    ambi_dtype wanted = ambi_dtype_of(TARGET(3));
    bool is_wider = ambi_is_kind(wanted, AMBI_INEXACT) &&
                    ambi_promote_types(ambi_dtype_of(OPERAND), wanted) == wanted;
    return is_wider ? wanted : AMBI_DEFAULT_DTYPE;
}

/* Reductions with like parameters share a way to read them. */

#define TOTAL_PARAMETERS                                                                           \
    "a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True"
#define TOTAL(function, subset)                                                                    \
    deliver(call, 3, function(subset(6), OPTIONAL_TENSOR(5), AXES(1), ACCUMULATOR, FLAG(4)))

FUNCTION(METHOD, sum, TOTAL_PARAMETERS,
         "The sum over the given axes. Bools and integers are summed in 64 bits.",
         TOTAL(ambi_sum_with, ELEMENTS))
FUNCTION(METHOD, prod, TOTAL_PARAMETERS,
         "The product over the given axes. Bools and integers are multiplied in 64 bits.",
         TOTAL(ambi_prod_with, ELEMENTS))
FUNCTION(ARRAY, nansum, TOTAL_PARAMETERS, "The sum of the elements that are not NaN.",
         TOTAL(ambi_sum_with, NUMBERS))
FUNCTION(ARRAY, nanprod, TOTAL_PARAMETERS, "The product of the elements that are not NaN.",
         TOTAL(ambi_prod_with, NUMBERS))

#define MEAN_PARAMETERS "a, axis=None, dtype=None, out=None, keepdims=False, *, where=True"
#define MEAN(subset) deliver(call, 3, ambi_mean_with(subset(5), AXES(1), ACCUMULATOR, FLAG(4)))

FUNCTION(METHOD, mean, MEAN_PARAMETERS,
         "The mean over the given axes. That of integers is float32.", MEAN(ELEMENTS))
FUNCTION(ARRAY, nanmean, MEAN_PARAMETERS,
         "The mean of the elements that are not NaN, or NaN if there is none.", MEAN(NUMBERS))

static double degrees_lost(const ambi_py_call *call) {
    double ddof = REAL(4);
    if (ddof != 0 && !IS_NONE(8))
        ambi_fail(AMBI_VALUE_ERROR, "%s: ddof and correction mean the same; give one of them",
                  call->function);
    return IS_NONE(8) ? ddof : REAL(8);
}

#define SPREAD_PARAMETERS                                                                          \
    "a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, mean=None, "       \
    "correction=None"
#define SPREAD(function, subset)                                                                   \
    deliver(call, 3,                                                                               \
            function(subset(6), OPTIONAL_TENSOR(7), AXES(1), ACCUMULATOR, degrees_lost(call),      \
                     FLAG(5)))

FUNCTION(METHOD, var, SPREAD_PARAMETERS,
         "The variance over the given axes. The divisor is the number of elements less `ddof`, "
         "which the Array API calls `correction`.",
         SPREAD(ambi_var_with, ELEMENTS))
FUNCTION(METHOD, std, SPREAD_PARAMETERS,
         "The standard deviation over the given axes: the square root of `var`.",
         SPREAD(ambi_std_with, ELEMENTS))
FUNCTION(ARRAY, nanvar, SPREAD_PARAMETERS, "The variance of the elements that are not NaN.",
         SPREAD(ambi_var_with, NUMBERS))
FUNCTION(ARRAY, nanstd, SPREAD_PARAMETERS,
         "The standard deviation of the elements that are not NaN.", SPREAD(ambi_std_with, NUMBERS))

#define EXTREME_PARAMETERS "a, axis=None, out=None, keepdims=False, initial=None, where=True"
#define EXTREME(function, subset)                                                                  \
    deliver(call, 2, function(subset(5), OPTIONAL_TENSOR(4), AXES(1), FLAG(3)))

FUNCTION(METHOD, max, EXTREME_PARAMETERS,
         "The largest element over the given axes. NaN wins, and ties share the gradient.",
         EXTREME(ambi_max_with, ELEMENTS))
FUNCTION(METHOD, min, EXTREME_PARAMETERS,
         "The smallest element over the given axes. NaN wins, and ties share the gradient.",
         EXTREME(ambi_min_with, ELEMENTS))
ALIAS(ARRAY, amax, max)
ALIAS(ARRAY, amin, min)
FUNCTION(ARRAY, nanmax, EXTREME_PARAMETERS,
         "The largest element that is not NaN, or NaN if there is none.",
         EXTREME(ambi_max_with, NUMBERS))
FUNCTION(ARRAY, nanmin, EXTREME_PARAMETERS,
         "The smallest element that is not NaN, or NaN if there is none.",
         EXTREME(ambi_min_with, NUMBERS))
FUNCTION(ARRAY, ptp, "a, axis=None, out=None, keepdims=False",
         "The range of the elements over the given axes: max - min.",
         deliver(call, 2, ambi_ptp(OPERAND, AXES(1), FLAG(3))))

#define POSITION_PARAMETERS "a, axis=None, out=None, *, keepdims=False"
#define POSITION(function) deliver(call, 2, function(OPERAND, ONE_AXIS_OR_ALL(1), FLAG(3)))

FUNCTION(METHOD, argmax, POSITION_PARAMETERS,
         "The position of the first largest element or NaN, along `axis` or in C order.",
         POSITION(ambi_argmax))
FUNCTION(METHOD, argmin, POSITION_PARAMETERS,
         "The position of the first smallest element or NaN, along `axis` or in C order.",
         POSITION(ambi_argmin))
FUNCTION(ARRAY, nanargmax, POSITION_PARAMETERS,
         "The position of the first largest element that is not NaN. There must be one.",
         POSITION(ambi_nanargmax))
FUNCTION(ARRAY, nanargmin, POSITION_PARAMETERS,
         "The position of the first smallest element that is not NaN. There must be one.",
         POSITION(ambi_nanargmin))

FUNCTION(METHOD, any, "a, axis=None, out=None, keepdims=False, *, where=True",
         "Whether any element over the given axes is not zero.",
         deliver(call, 2, ambi_any_with(ELEMENTS(4), AXES(1), FLAG(3))))
FUNCTION(METHOD, all, "a, axis=None, out=None, keepdims=False, *, where=True",
         "Whether no element over the given axes is zero.",
         deliver(call, 2, ambi_all_with(ELEMENTS(4), AXES(1), FLAG(3))))
FUNCTION(ARRAY, count_nonzero, "a, axis=None, *, keepdims=False",
         "How many elements over the given axes are not zero.",
         ambi_count_nonzero(OPERAND, AXES(1), FLAG(2)))
FUNCTION(ARRAY, logsumexp, "a, axis=None, *, keepdims=False",
         "log(sum(exp(a))) over the given axes, without overflow.",
         ambi_logsumexp(OPERAND, AXES(1), FLAG(2)))

/* A scan takes a 0-d tensor as a vector. */
static ambi_tensor *scanned(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND;
    return IS_NONE(1) || ambi_ndim(x) == 0 ? ambi_as_vector(x) : x;
}

#define SCAN_PARAMETERS "a, axis=None, dtype=None, out=None"
#define SCAN(function) deliver(call, 3, function(scanned(call), AXIS_OR_FLAT(1), ACCUMULATOR))

FUNCTION(METHOD, cumsum, SCAN_PARAMETERS,
         "Running sums along `axis`, or along the flattened tensor.", SCAN(ambi_cumsum))
FUNCTION(METHOD, cumprod, SCAN_PARAMETERS,
         "Running products along `axis`, or along the flattened tensor.", SCAN(ambi_cumprod))
FUNCTION(ARRAY, nancumsum, SCAN_PARAMETERS, "Running sums, in which NaN counts as 0.",
         SCAN(ambi_nancumsum))
FUNCTION(ARRAY, nancumprod, SCAN_PARAMETERS, "Running products, in which NaN counts as 1.",
         SCAN(ambi_nancumprod))

static int64_t cumulative_axis(const ambi_py_call *call) {
    if (IS_NONE(1) && ambi_ndim(OPERAND) > 1)
        ambi_fail(AMBI_VALUE_ERROR, "%s: shape %s has several axes, so `axis` must name one",
                  call->function, AMBI_SHAPE_TEXT(&OPERAND->array));
    return AXIS_OR_FLAT(1);
}

#define CUMULATIVE_PARAMETERS "x, /, *, axis=None, dtype=None, out=None, include_initial=False"
#define CUMULATIVE(function)                                                                       \
    deliver(call, 3, function(scanned(call), cumulative_axis(call), ACCUMULATOR, FLAG(4)))

FUNCTION(ARRAY, cumulative_sum, CUMULATIVE_PARAMETERS,
         "Running sums along `axis`. With `include_initial` they begin with 0.",
         CUMULATIVE(ambi_cumulative_sum))
FUNCTION(ARRAY, cumulative_prod, CUMULATIVE_PARAMETERS,
         "Running products along `axis`. With `include_initial` they begin with 1.",
         CUMULATIVE(ambi_cumulative_prod))
