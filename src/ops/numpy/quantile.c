/* Medians and quantiles. The elements of each result are sorted in a row of their own, and places
 * in a row are computed in float64, which is exact for any row that fits in memory. */
#include "ops/numpy/calculus.h"
#include "ops/numpy/cast.h"
#include "ops/numpy/reduce.h"
#include "ops/numpy/statistics.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"
#include "ops/primitives/search.h"
#include "ops/primitives/sort.h"

typedef struct {
    ambi_tensor *rows;      /* [rows, length]; an empty row has one filler */
    ambi_tensor *count;     /* float64, 0-d or [rows, 1]: of the elements that take part */
    ambi_tensor *last;      /* the place of the last of them in sorted order, or 0 */
    ambi_tensor *undefined; /* whether a row is empty, or holds a NaN that is not skipped */
    ambi_tensor *sorted;    /* a part of the sorted rows, which begins at the place `first` */
    ambi_dim first;
} ranking;

static ranking rank(ambi_tensor *rows, bool skip_nan) {
    ranking r = {ambi_fill_if_empty(rows, 1, ambi_boolean(false))};
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *length = ambi_dim_scalar(ambi_axis_size(rows, 1)), *numbers = length;
    if (ambi_is_of_kind(rows, AMBI_INEXACT))
        numbers = ambi_count_nonzero(ambi_equal(rows, rows), AMBI_DIMS(1), true);
    numbers = ambi_scope_return(scope, ambi_full(ambi_shape(numbers), numbers, AMBI_FLOAT64));
    length = ambi_dim_scalar(ambi_axis_size(rows, 1));
    r.count = skip_nan ? numbers : ambi_full(AMBI_NO_DIMS, length, AMBI_FLOAT64);
    r.last = ambi_maximum(ambi_subtract(r.count, ambi_integer(1)), ambi_integer(0));
    r.undefined = ambi_logical_or(ambi_logical_not(numbers), ambi_less(numbers, r.count));
    return r;
}

static ambi_dim outermost(bool highest, ambi_tensor *places, ambi_dim bound) {
    ambi_subset all = {ambi_astype(places, AMBI_INT64)};
    return ambi_to_dim((highest ? ambi_max_with : ambi_min_with)(all, ambi_dim_scalar(bound),
                                                                 AMBI_ALL_AXES, false));
}

/* Sorts no more than the whole places in `low` and `high` need. A narrow part takes linear time. */
static void sort_between(ranking *r, ambi_tensor *low, ambi_tensor *high) {
    ambi_dim count = ambi_axis_size(r->rows, 1);
    if (ambi_is_of_kind(r->rows, AMBI_COMPLEX)) {
        r->sorted = ambi_sort(r->rows, 1, false);
        return;
    }
    r->first = outermost(false, low, ambi_dim_subtract(count, 1));
    count = ambi_dim_add(ambi_dim_subtract(outermost(true, high, r->first), r->first), 1);
    r->sorted = ambi_order_statistics(r->rows, 1, false, r->first, count);
}

/* The elements at whole `places`, which broadcast to [rows, results]. */
static ambi_tensor *at(const ranking *r, ambi_tensor *places) {
    places = ambi_subtract(ambi_astype(places, AMBI_INT64), ambi_dim_scalar(r->first));
    if (ambi_ndim(places) == 0)
        places = ambi_reshape(places, AMBI_DIMS(1, 1));
    return ambi_take_along_axis(r->sorted, places, 1);
}

static ambi_tensor *nan_if_undefined(const ranking *r, ambi_tensor *values) {
    return ambi_is_of_kind(values, AMBI_INEXACT) ? ambi_where(r->undefined, ambi_nan(), values)
                                                 : values;
}

static ambi_tensor *half_of(ambi_tensor *x) {
    return ambi_multiply(x, ambi_scalar(0.5));
}

static ambi_tensor *median(const char *name, ambi_tensor *x, const ambi_dims *axes, bool keepdims,
                           bool skip_nan) {
    ambi_scope scope = ambi_scope_open();
    uint32_t bits = ambi_check_axes(name, axes, ambi_ndim(x));
    ambi_dtype dtype = ambi_dtype_of(x), wide = ambi_difference_type(dtype);
    ranking r = rank(ambi_as_rows(x, bits), skip_nan);
    ambi_tensor *low = ambi_floor(half_of(r.last)), *high = ambi_ceil(half_of(r.last));
    sort_between(&r, low, high);
    ambi_tensor *below = ambi_astype(at(&r, low), wide), *above = ambi_astype(at(&r, high), wide);
    /* Halving first loses a subnormal number, and adding first may overflow. */
    ambi_tensor *sum = ambi_add(below, above);
    ambi_tensor *middle =
        ambi_where(ambi_isfinite(sum), half_of(sum), ambi_add(half_of(below), half_of(above)));
    middle = ambi_astype(nan_if_undefined(&r, middle), ambi_inexact_type(dtype));
    return ambi_scope_return(scope, ambi_reshape(middle, ambi_reduced_shape(x, bits, keepdims)));
}

ambi_tensor *ambi_median(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return median("median", x, &axes, keepdims, false);
}

ambi_tensor *ambi_nanmedian(ambi_tensor *x, ambi_dims axes, bool keepdims) {
    return median("nanmedian", x, &axes, keepdims, true);
}

static ambi_tensor *less_one(ambi_tensor *x) {
    return ambi_subtract(x, ambi_integer(1));
}

/* Hyndman and Fan's family, in which element k of n, counted from 1, is the quantile at
 * (k - alpha) / (n + 1 - alpha - beta). */
static ambi_tensor *plotting_place(ambi_tensor *count, ambi_tensor *q, double alpha, double beta) {
    ambi_tensor *offset =
        ambi_add(ambi_scalar(alpha), ambi_multiply(q, ambi_scalar(1 - alpha - beta)));
    return less_one(ambi_add(ambi_multiply(count, q), offset));
}

/* Where the quantile lies in a sorted row, counted from 0. It may be beyond either end. */
static ambi_tensor *place_of(ambi_quantile_method method, ambi_tensor *count, ambi_tensor *q) {
    ambi_tensor *linear = ambi_multiply(less_one(count), q), *mass = ambi_multiply(count, q);
    switch (method) {
    case AMBI_QUANTILE_INVERTED_CDF:
        return less_one(ambi_ceil(mass));
    case AMBI_QUANTILE_CLOSEST_OBSERVATION:
        return less_one(ambi_rint(mass));
    case AMBI_QUANTILE_LOWER:
        return ambi_floor(linear);
    case AMBI_QUANTILE_HIGHER:
        return ambi_ceil(linear);
    case AMBI_QUANTILE_NEAREST:
        return ambi_rint(linear);
    case AMBI_QUANTILE_MIDPOINT:
        return half_of(ambi_add(ambi_floor(linear), ambi_ceil(linear)));
    case AMBI_QUANTILE_AVERAGED_INVERTED_CDF:
        return half_of(less_one(ambi_add(ambi_floor(mass), ambi_ceil(mass))));
    case AMBI_QUANTILE_INTERPOLATED_INVERTED_CDF:
        return plotting_place(count, q, 0, 1);
    case AMBI_QUANTILE_HAZEN:
        return plotting_place(count, q, 0.5, 0.5);
    case AMBI_QUANTILE_WEIBULL:
        return plotting_place(count, q, 0, 0);
    case AMBI_QUANTILE_LINEAR:
        return linear;
    case AMBI_QUANTILE_MEDIAN_UNBIASED:
        return plotting_place(count, q, 1.0 / 3, 1.0 / 3);
    case AMBI_QUANTILE_NORMAL_UNBIASED:
        return plotting_place(count, q, 3.0 / 8, 3.0 / 8);
    }
    return AMBI_RAISE(AMBI_VALUE_ERROR, "quantile: there is no method %d", (int)method);
}

/* These two take `q` as [1, quantiles], and give [rows, quantiles]. */

static ambi_tensor *plain_quantiles(const char *name, ambi_tensor *rows, ambi_tensor *q,
                                    const ambi_quantile_options *options) {
    bool picks =
        options->method != AMBI_QUANTILE_LINEAR && options->method <= AMBI_QUANTILE_NEAREST;
    if (picks && ambi_is_of_kind(rows, AMBI_EXACT) &&
        !ambi_dim_require_at_most(1, ambi_axis_size(rows, 1)))
        return AMBI_RAISE(AMBI_INDEX_ERROR, "%s: there is no element to pick", name);
    ranking r = rank(rows, options->skip_nan);
    ambi_tensor *place = ambi_clip(place_of(options->method, r.count, q), ambi_integer(0), r.last);
    ambi_tensor *below = ambi_floor(place);
    ambi_tensor *above = picks ? below : ambi_minimum(ambi_add(below, ambi_integer(1)), r.last);
    sort_between(&r, below, above);
    if (picks)
        return nan_if_undefined(&r, at(&r, place));
    ambi_tensor *between =
        ambi_lerp(ambi_astype(at(&r, below), AMBI_FLOAT64),
                  ambi_astype(at(&r, above), AMBI_FLOAT64), ambi_subtract(place, below));
    return ambi_astype(nan_if_undefined(&r, between), ambi_inexact_type(ambi_dtype_of(rows)));
}

/* The first element with any weight at which the running share of the weight reaches q. */
static ambi_tensor *weighted_quantiles(const char *name, ambi_tensor *rows, ambi_tensor *weights,
                                       ambi_tensor *q, bool skip_nan) {
    ambi_refuse_if(ambi_less(weights, ambi_integer(0)), AMBI_VALUE_ERROR, name,
                   "a weight is negative", NULL);
    ambi_tensor *is_nan = ambi_isnan(rows), *order = ambi_argsort(rows, 1, false);
    ambi_tensor *undefined = (skip_nan ? ambi_all : ambi_any)(is_nan, AMBI_DIMS(1), true);
    weights = skip_nan ? ambi_where(is_nan, undefined, weights) : weights;
    ambi_tensor *running = ambi_cumsum(ambi_take_along_axis(weights, order, 1), 1, AMBI_FLOAT64);
    ambi_tensor *total = ambi_expand_dims(ambi_slice_at(running, 1, -1), AMBI_DIMS(1));
    ambi_refuse_if(ambi_logical_not(ambi_logical_and(total, ambi_isfinite(total))),
                   AMBI_VALUE_ERROR, name, "the weights must have a finite sum above zero", NULL);
    ambi_tensor *shares = ambi_where(running, ambi_divide(running, total), ambi_integer(-1));
    q = ambi_broadcast_to(q, AMBI_DIMS(ambi_axis_size(rows, 0), ambi_axis_size(q, 1)));
    ambi_tensor *places = ambi_search_rows(shares, q, false);
    ambi_tensor *values = ambi_take_along_axis(rows, ambi_take_along_axis(order, places, 1), 1);
    return ambi_is_of_kind(rows, AMBI_REAL) ? ambi_where(undefined, ambi_nan(), values) : values;
}

/* `q` as a row of fractions of `whole`. */
static ambi_tensor *fractions(const char *name, ambi_tensor *q, int whole) {
    ambi_require_kind(name, ambi_dtype_of(q), AMBI_ORDERED);
    ambi_tensor *row =
        ambi_reshape(ambi_divide(ambi_settle_as(q, AMBI_FLOAT64), ambi_integer(whole)),
                     AMBI_DIMS(1, ambi_element_count(q)));
    ambi_refuse_if(
        ambi_not_equal(row, ambi_clip(row, ambi_integer(0), ambi_integer(1))), AMBI_VALUE_ERROR,
        name, whole == 1 ? "q must be in [0, 1], not {0}" : "q must be in [0, 100], not {0}", q);
    return row;
}

static ambi_tensor *quantiles(const char *name, int whole, ambi_tensor *x, ambi_tensor *q,
                              const ambi_dims *axes, bool keepdims,
                              const ambi_quantile_options *options) {
    if (options->weights && options->method != AMBI_QUANTILE_INVERTED_CDF)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: only the method 'inverted_cdf' takes weights",
                          name);
    ambi_require_kind(name, ambi_dtype_of(x), AMBI_ORDERED);
    uint32_t bits = ambi_check_axes(name, axes, ambi_ndim(x));
    ambi_dims shape = ambi_shape(q), reduced = ambi_reduced_shape(x, bits, keepdims);
    for (int axis = 0; axis < reduced.count; axis++)
        ambi_dims_push(name, &shape, reduced.at[axis]);

    ambi_scope scope = ambi_scope_open();
    q = fractions(name, q, whole);
    ambi_tensor *rows = ambi_as_rows(x, bits), *values;
    if (options->weights) {
        ambi_tensor *weights = ambi_align_weights(name, x, options->weights, axes);
        weights = ambi_as_rows(ambi_broadcast_to(weights, ambi_shape(x)), bits);
        values = weighted_quantiles(name, rows, weights, q, options->skip_nan);
    } else {
        values = plain_quantiles(name, rows, q, options);
    }
    values = ambi_contiguous(ambi_transpose(values, AMBI_ALL_AXES));
    return ambi_scope_return(scope, ambi_reshape(values, shape));
}

ambi_tensor *ambi_quantile(ambi_tensor *x, ambi_tensor *q, ambi_dims axes, bool keepdims,
                           ambi_quantile_options options) {
    const char *name = options.skip_nan ? "nanquantile" : "quantile";
    return quantiles(name, 1, x, q, &axes, keepdims, &options);
}

ambi_tensor *ambi_percentile(ambi_tensor *x, ambi_tensor *q, ambi_dims axes, bool keepdims,
                             ambi_quantile_options options) {
    const char *name = options.skip_nan ? "nanpercentile" : "percentile";
    return quantiles(name, 100, x, q, &axes, keepdims, &options);
}
