/* Averages, order statistics and correlations. */
#include "native/data.h"
#include "native/table.h"

static PyObject *average_row(const ambi_py_call *call) {
    bool returned = FLAG(3);
    ambi_tensor *results[2];
    results[0] =
        ambi_average(OPERAND, OPTIONAL_TENSOR(2), AXES(1), FLAG(4), returned ? &results[1] : NULL);
    return returned ? ambi_py_wrap_tuple(results, 2) : ambi_py_wrap_as_tensor(results[0]);
}

FUNCTION(ARRAY, average,
         "a, axis=None, weights=None, returned=False, *, keepdims=False"
         " -> tuple[Tensor, Tensor] if returned else Tensor",
         "The weighted mean over the given axes. `weights` has the shape of `a`, or the sizes of "
         "those axes. `returned` adds the sums of the weights, none of which may be zero.",
         average_row(call))

/* `overwrite_input` allows NumPy to spoil its operand. There is no need to here. */

#define MEDIAN_PARAMETERS "a, axis=None, out=None, overwrite_input=False, keepdims=False"

FUNCTION(ARRAY, median, MEDIAN_PARAMETERS,
         "The middle element over the given axes, or the mean of the middle two. NaN wins.",
         deliver(call, 2, ambi_median(OPERAND, AXES(1), FLAG(4))))
FUNCTION(ARRAY, nanmedian, MEDIAN_PARAMETERS, "The median of the elements that are not NaN.",
         deliver(call, 2, ambi_nanmedian(OPERAND, AXES(1), FLAG(4))))

static ambi_quantile_options quantile_options(const ambi_py_call *call, bool skip_nan) {
    int method = CHOICE(5, "linear", "inverted_cdf", "closest_observation", "lower", "higher",
                        "nearest", "midpoint", "averaged_inverted_cdf", "interpolated_inverted_cdf",
                        "hazen", "weibull", "median_unbiased", "normal_unbiased");
    return (ambi_quantile_options){(ambi_quantile_method)method, IS_NONE(7) ? NULL : UNROUNDED(7),
                                   skip_nan};
}

#define QUANTILE_PARAMETERS                                                                        \
    "a, q, axis=None, out=None, overwrite_input=False, method='linear', keepdims=False, *, "       \
    "weights=None"
#define QUANTILE(function, skip_nan)                                                               \
    deliver(call, 3,                                                                               \
            function(OPERAND, UNROUNDED(1), AXES(2), FLAG(6), quantile_options(call, skip_nan)))

FUNCTION(ARRAY, quantile, QUANTILE_PARAMETERS,
         "The value below which the share `q` of the elements lies, by any of NumPy's methods. "
         "The axes of `q` come first. Only the method 'inverted_cdf' takes `weights`.",
         QUANTILE(ambi_quantile, false))
FUNCTION(ARRAY, percentile, QUANTILE_PARAMETERS, "The quantile at `q` / 100.",
         QUANTILE(ambi_percentile, false))
FUNCTION(ARRAY, nanquantile, QUANTILE_PARAMETERS, "The quantile of the elements that are not NaN.",
         QUANTILE(ambi_quantile, true))
FUNCTION(ARRAY, nanpercentile, QUANTILE_PARAMETERS,
         "The percentile of the elements that are not NaN.", QUANTILE(ambi_percentile, true))

static ambi_tensor *cov_row(const ambi_py_call *call) {
    double ddof = IS_NONE(4) ? !FLAG(3) : REAL(4);
    if (!(ddof >= -0x1p62 && ddof <= 0x1p62) || ddof != (double)(int64_t)ddof)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "cov: ddof must be a whole number, not %g", ddof);
    return ambi_cov(OPERAND, OPTIONAL_TENSOR(1), FLAG(2), (int64_t)ddof, OPTIONAL_TENSOR(5),
                    OPTIONAL_TENSOR(6), DTYPE(7));
}

FUNCTION(ARRAY, cov,
         "m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, "
         "dtype=None",
         "The covariances of the variables in the rows of `m` and `y`, or without `rowvar` in "
         "their columns. `fweights` count each observation, and `aweights` weigh it.",
         cov_row(call))
FUNCTION(ARRAY, corrcoef, "x, y=None, rowvar=True, *, dtype=None",
         "Pearson's correlation coefficients of the variables that `cov` takes.",
         ambi_corrcoef(OPERAND, OPTIONAL_TENSOR(1), FLAG(2), DTYPE(3)))
