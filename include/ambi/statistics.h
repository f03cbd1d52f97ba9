/* Averages, order statistics, correlations and histograms, with NumPy's meaning.
 *
 * `axes` and `keepdims` are as in reduce.h. A result that must be floating is float32 for integers,
 * though it is computed in float64. */
#ifndef AMBI_STATISTICS_H
#define AMBI_STATISTICS_H

#include <ambi/reduce.h>

AMBI_BEGIN_API

/* The weighted mean. `weights` is NULL, or has the shape of `x`, or the sizes of `axes` in their
 * order. Weights that sum to zero are an AMBI_ZERO_DIVISION_ERROR. Their sums, in the shape of the
 * result, are stored in `totals`, unless that is NULL. */
ambi_tensor *ambi_average(ambi_tensor *x, ambi_tensor *weights, ambi_dims axes, bool keepdims,
                          ambi_tensor **totals);

/* Order statistics. They are NaN for no elements, and if a NaN is among them and is not skipped.
 * The gradient goes to the one or two elements that a result is made of. */

ambi_tensor *ambi_median(ambi_tensor *x, ambi_dims axes, bool keepdims);
ambi_tensor *ambi_nanmedian(ambi_tensor *x, ambi_dims axes, bool keepdims);

/* NumPy's methods. The five after the first pick an element, and so keep the dtype. */
typedef enum {
    AMBI_QUANTILE_LINEAR,
    AMBI_QUANTILE_INVERTED_CDF,
    AMBI_QUANTILE_CLOSEST_OBSERVATION,
    AMBI_QUANTILE_LOWER,
    AMBI_QUANTILE_HIGHER,
    AMBI_QUANTILE_NEAREST,
    AMBI_QUANTILE_MIDPOINT,
    AMBI_QUANTILE_AVERAGED_INVERTED_CDF,
    AMBI_QUANTILE_INTERPOLATED_INVERTED_CDF,
    AMBI_QUANTILE_HAZEN,
    AMBI_QUANTILE_WEIBULL,
    AMBI_QUANTILE_MEDIAN_UNBIASED,
    AMBI_QUANTILE_NORMAL_UNBIASED,
} ambi_quantile_method;

/* Zeros give NumPy's defaults. */
typedef struct {
    ambi_quantile_method method;
    ambi_tensor *weights; /* NULL, or as for ambi_average; only with the inverted CDF */
    bool skip_nan;
} ambi_quantile_options;

/* `q` is in [0, 1], or for percentiles in [0, 100]. Its axes come first in the result, whose dtype
 * follows from `x` alone. */
ambi_tensor *ambi_quantile(ambi_tensor *x, ambi_tensor *q, ambi_dims axes, bool keepdims,
                           ambi_quantile_options options);
ambi_tensor *ambi_percentile(ambi_tensor *x, ambi_tensor *q, ambi_dims axes, bool keepdims,
                             ambi_quantile_options options);

/* Correlations. The variables are the rows of `x` and then those of `y`, which may be NULL; without
 * `in_rows`, their columns. A vector is one variable, and for one variable the result is 0-d. */

/* `frequencies` count how often each observation was made, and `weights` how much it matters.
 * Either may be NULL. A `ddof` of 1 gives the unbiased estimate. */
ambi_tensor *ambi_cov(ambi_tensor *x, ambi_tensor *y, bool in_rows, int64_t ddof,
                      ambi_tensor *frequencies, ambi_tensor *weights, ambi_dtype dtype);
ambi_tensor *ambi_corrcoef(ambi_tensor *x, ambi_tensor *y, bool in_rows, ambi_dtype dtype);

/* Histograms. `weights` may be NULL, which counts in int64. Weights are added up in 64 bits.
 * Edges that are computed for integers are float64. */

/* Element i tells how often the vector `x` holds i. In a trace the length is a symbol. */
ambi_tensor *ambi_bincount(ambi_tensor *x, ambi_tensor *weights, ambi_dim min_length);

/* How many bins there are: as given, or by one of NumPy's estimates from the data. */
typedef enum {
    AMBI_BINS_GIVEN,
    AMBI_BINS_AUTO,
    AMBI_BINS_FREEDMAN_DIACONIS,
    AMBI_BINS_DOANE,
    AMBI_BINS_SCOTT,
    AMBI_BINS_RICE,
    AMBI_BINS_STURGES,
    AMBI_BINS_SQRT,
} ambi_bin_rule;

/* A bin holds its lower edge, and the last one its upper edge too. Without `edges` the bins have
 * equal widths, and reach from `low` to `high`, or if those are NULL over all the data. */
typedef struct {
    ambi_dim count;
    ambi_bin_rule rule;
    ambi_tensor *low, *high;
    ambi_tensor *edges; /* a vector that never decreases; with it, the other fields are not read */
} ambi_bins;

/* The edges that ambi_histogram gives. */
ambi_tensor *ambi_histogram_bin_edges(ambi_tensor *x, ambi_bins bins, ambi_tensor *weights);

/* The total of each bin, or with `density` a function whose integral is 1. `weights` has the shape
 * of `x`. The edges are stored in `edges`, unless that is NULL. */
ambi_tensor *ambi_histogram(ambi_tensor *x, ambi_bins bins, ambi_tensor *weights, bool density,
                            ambi_tensor **edges);

/* The same for points with `count` coordinates, each a vector with its own item of `bins` and of
 * `edges`. As in NumPy, the totals are floating. */
ambi_tensor *ambi_histogramdd(ambi_tensor *const *coordinates, const ambi_bins *bins, int count,
                              ambi_tensor *weights, bool density, ambi_tensor **edges);

AMBI_END_API
#endif
