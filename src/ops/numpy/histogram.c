/* Histograms. An element's bin is always found by a search among the edges, so the two agree even
 * for an element on an edge. */
#include <math.h>

#include "base/memory.h"
#include "ops/numpy/cast.h"
#include "ops/numpy/reduce.h"
#include "ops/numpy/vectors.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"

enum { BLOCK = 1 << 16 }; /* elements whose bins are found at once */

/* The dtype in which to count, or to add up the weights. Integers, which can wrap around, serve for
 * weights only if the result is to be of their dtype. */
static ambi_dtype tally_type(const ambi_tensor *weights, bool keeps_dtype) {
    if (!weights || (keeps_dtype && ambi_is_of_kind(weights, AMBI_EXACT)))
        return AMBI_INT64;
    return ambi_promote_types(ambi_dtype_of(weights), AMBI_FLOAT64);
}

static ambi_tensor *tally(ambi_tensor *totals, ambi_tensor *bins, ambi_tensor *weights) {
    weights = ambi_astype(weights ? weights : ambi_integer(1), ambi_dtype_of(totals));
    return ambi_index_add(totals, bins, weights, 0);
}

ambi_tensor *ambi_bincount(ambi_tensor *x, ambi_tensor *weights, ambi_dim min_length) {
    ambi_require_kind("bincount", ambi_dtype_of(x), AMBI_EXACT);
    ambi_require_vector("bincount", "x", x);
    if (weights)
        ambi_require_same_shape("bincount", &x->array, &weights->array);
    if (!ambi_dim_require_at_most(0, min_length))
        ambi_fail(AMBI_VALUE_ERROR, "bincount: minlength, %s, is negative",
                  AMBI_DIM_TEXT(min_length));
    ambi_scope scope = ambi_scope_open();
    x = ambi_dtype_of(x) == AMBI_BOOL ? ambi_astype(x, AMBI_UINT8) : x;
    ambi_tensor *some = ambi_fill_if_empty(x, 0, ambi_integer(0));
    ambi_tensor *lowest = ambi_min(some, AMBI_ALL_AXES, false);
    ambi_refuse_if(ambi_less(lowest, ambi_integer(0)), AMBI_VALUE_ERROR, "bincount",
                   "x must not be negative, and holds {0}", lowest);
    ambi_dim length = ambi_dim_add(ambi_to_dim(ambi_max(some, AMBI_ALL_AXES, false)),
                                   ambi_dim_min(ambi_element_count(x), 1));
    ambi_dims shape = AMBI_DIMS(ambi_dim_max(length, min_length));
    ambi_tensor *totals = tally(ambi_zeros_view(shape, tally_type(weights, false)), x, weights);
    return ambi_scope_return(
        scope, weights ? ambi_astype(totals, ambi_inexact_type(ambi_dtype_of(weights))) : totals);
}

/* Edges */

typedef struct {
    ambi_tensor *low, *high; /* 0-d, in the floating dtype that NumPy computes the edges in */
} interval;

static ambi_tensor *bound_in(ambi_dtype dtype, const char *name, ambi_tensor *bound) {
    if (!bound || ambi_ndim(bound) != 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: a range is two scalars", name);
    ambi_require_kind(name, ambi_dtype_of(bound), AMBI_ORDERED);
    return ambi_full(AMBI_NO_DIMS, bound, dtype);
}

static interval range_of(const char *name, ambi_tensor *x, const ambi_bins *bins) {
    ambi_tensor *low = bins->low, *high = bins->high;
    if (!low && !high) {
        ambi_tensor *some = ambi_fill_if_empty(x, 0, ambi_boolean(false));
        low = ambi_min(some, AMBI_ALL_AXES, false);
        high = ambi_where(ambi_dim_scalar(ambi_element_count(x)),
                          ambi_max(some, AMBI_ALL_AXES, false), ambi_boolean(true));
    }
    ambi_dtype dtype = ambi_result_type(AMBI_TENSORS(low, high));
    if (!ambi_is_kind(dtype, AMBI_REAL) || (low && low->weak && high && high->weak))
        dtype = AMBI_FLOAT64;
    low = bound_in(dtype, name, low);
    high = bound_in(dtype, name, high);
    ambi_tensor *both = ambi_stack(AMBI_TENSORS(low, high), 0);
    ambi_refuse_if(ambi_logical_or(ambi_greater(low, high), ambi_logical_not(ambi_isfinite(both))),
                   AMBI_VALUE_ERROR, name, "the range must be finite and in order, not {0}", both);
    ambi_tensor *margin =
        ambi_multiply(ambi_astype(ambi_equal(low, high), dtype), ambi_scalar(0.5));
    return (interval){ambi_subtract(low, margin), ambi_add(high, margin)};
}

static ambi_tensor *scaled(double factor, ambi_tensor *x) {
    return ambi_multiply(ambi_scalar(factor), x);
}

/* Doane's number of bins, which grows with the skewness of the data. */
static ambi_tensor *doane_count(ambi_tensor *x, ambi_tensor *count) {
    ambi_tensor *gaps = ambi_subtract(x, ambi_mean(x, AMBI_ALL_AXES, AMBI_FLOAT64, false));
    ambi_tensor *scores = ambi_divide(gaps, ambi_std(x, AMBI_ALL_AXES, AMBI_FLOAT64, 0, false));
    ambi_tensor *skewness =
        ambi_mean(ambi_power(scores, ambi_integer(3)), AMBI_ALL_AXES, AMBI_FLOAT64, false);
    ambi_tensor *variance = ambi_divide(
        scaled(6, ambi_subtract(count, ambi_integer(2))),
        ambi_multiply(ambi_add(count, ambi_integer(1)), ambi_add(count, ambi_integer(3))));
    ambi_tensor *extra =
        ambi_log2(ambi_add(ambi_integer(1), ambi_divide(ambi_abs(skewness), ambi_sqrt(variance))));
    return ambi_where(ambi_greater(count, ambi_integer(2)),
                      ambi_add(ambi_add(ambi_integer(1), ambi_log2(count)), extra), ambi_nan());
}

/* The width that a rule gives bins for the float64 vector `x`. It is 0 or NaN if there is none. */
static ambi_tensor *estimated_width(ambi_bin_rule rule, ambi_tensor *x) {
    ambi_tensor *count = ambi_astype(ambi_dim_scalar(ambi_element_count(x)), AMBI_FLOAT64);
    ambi_tensor *span = ambi_ptp(ambi_fill_if_empty(x, 0, ambi_integer(0)), AMBI_ALL_AXES, false);
    switch (rule) {
    case AMBI_BINS_SQRT:
        return ambi_divide(span, ambi_sqrt(count));
    case AMBI_BINS_STURGES:
        return ambi_divide(span, ambi_add(ambi_log2(count), ambi_integer(1)));
    case AMBI_BINS_RICE:
        return ambi_divide(span, scaled(2, ambi_power(count, ambi_scalar(1.0 / 3))));
    case AMBI_BINS_DOANE:
        return ambi_divide(span, doane_count(x, count));
    case AMBI_BINS_SCOTT:
        return ambi_multiply(
            ambi_power(ambi_divide(ambi_scalar(24 * sqrt(M_PI)), count), ambi_scalar(1.0 / 3)),
            ambi_std(x, AMBI_ALL_AXES, AMBI_FLOAT64, 0, false));
    case AMBI_BINS_FREEDMAN_DIACONIS: {
        ambi_tensor *q = ambi_from_constants((double[]){0.25, 0.75}, AMBI_DIMS(2), AMBI_FLOAT64);
        ambi_quantile_options linear = {AMBI_QUANTILE_LINEAR};
        ambi_tensor *quartiles = ambi_quantile(x, q, AMBI_ALL_AXES, false, linear);
        return ambi_multiply(scaled(2, ambi_ptp(quartiles, AMBI_ALL_AXES, false)),
                             ambi_power(count, ambi_scalar(-1.0 / 3)));
    }
    case AMBI_BINS_AUTO:
        return ambi_minimum(ambi_maximum(estimated_width(AMBI_BINS_FREEDMAN_DIACONIS, x),
                                         scaled(0.5, estimated_width(AMBI_BINS_SQRT, x))),
                            estimated_width(AMBI_BINS_STURGES, x));
    default:
        return AMBI_RAISE(AMBI_VALUE_ERROR, "histogram: there is no rule %d for bins", (int)rule);
    }
}

static ambi_dim estimated_count(ambi_tensor *x, const ambi_bins *bins, interval range) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *data = ambi_astype(ambi_detach(x), AMBI_FLOAT64);
    if (bins->low) {
        ambi_tensor *is_within = ambi_logical_and(ambi_greater_equal(data, range.low),
                                                  ambi_less_equal(data, range.high));
        data = ambi_index(data, &AMBI_BY(is_within), 1);
    }
    ambi_tensor *width = estimated_width(bins->rule, data);
    ambi_tensor *has_width = ambi_greater(width, ambi_integer(0));
    if (ambi_is_of_kind(x, AMBI_EXACT))
        width = ambi_maximum(width, ambi_integer(1));
    ambi_tensor *span = ambi_subtract(ambi_astype(range.high, AMBI_FLOAT64), range.low);
    ambi_tensor *count =
        ambi_where(has_width, ambi_ceil(ambi_divide(span, width)), ambi_integer(1));
    ambi_dim size = ambi_to_dim(ambi_astype(count, AMBI_INT64));
    ambi_scope_close(scope);
    return size;
}

static ambi_tensor *even_edges(const char *name, ambi_tensor *x, const ambi_bins *bins) {
    interval range = range_of(name, x, bins);
    ambi_dim count = bins->rule == AMBI_BINS_GIVEN ? bins->count : estimated_count(x, bins, range);
    if (!ambi_dim_require_at_most(1, count))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: the number of bins must be positive, not %s", name,
                          AMBI_DIM_TEXT(count));
    ambi_tensor *step = ambi_divide(ambi_subtract(range.high, range.low), ambi_dim_scalar(count));
    ambi_tensor *lower = ambi_add(ambi_multiply(ambi_iota(count), step), range.low);
    return ambi_concatenate(AMBI_TENSORS(lower, ambi_as_vector(range.high)), 0);
}

/* The edges for the vector `x`, in the dtype in which they are computed. */
static ambi_tensor *edges_of(const char *name, ambi_tensor *x, const ambi_bins *bins) {
    ambi_tensor *edges = bins->edges;
    ambi_require_kind(name, ambi_result_type(AMBI_TENSORS(x, edges)), AMBI_ORDERED);
    if (!edges)
        return even_edges(name, x, bins);
    ambi_require_vector(name, "the bins' edges", edges);
    if (!ambi_dim_require_at_most(1, ambi_element_count(edges)))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: the bins have no edges", name);
    ambi_refuse_if(ambi_logical_not(
                       ambi_less_equal(ambi_all_but_last(edges, 0), ambi_all_but_first(edges, 0))),
                   AMBI_VALUE_ERROR, name, "the bins' edges must not decrease or be NaN, as in {0}",
                   edges);
    return edges;
}

/* float32 could not hold the edges between large integers. */
static ambi_dtype edge_type(ambi_tensor *x, const ambi_bins *bins) {
    if (bins->edges)
        return ambi_dtype_of(bins->edges);
    return ambi_is_of_kind(x, AMBI_EXACT)
               ? AMBI_FLOAT64
               : ambi_result_type(AMBI_TENSORS(x, bins->low, bins->high));
}

/* The edges as they are returned. */
static ambi_tensor *rounded(const char *name, ambi_tensor *edges, ambi_tensor *x,
                            const ambi_bins *bins) {
    if (bins->edges)
        return edges;
    edges = ambi_astype(edges, edge_type(x, bins));
    ambi_refuse_if(
        ambi_logical_not(ambi_less(ambi_all_but_last(edges, 0), ambi_all_but_first(edges, 0))),
        AMBI_VALUE_ERROR, name, "the dtype cannot tell the edges apart; use fewer bins", NULL);
    return edges;
}

/* For one coordinate NumPy rounds even edges to a floating type of the data before it counts. */
static ambi_tensor *rounded_edges(const char *name, ambi_tensor *x, const ambi_bins *bins) {
    return rounded(name, edges_of(name, x, bins), x, bins);
}

static void check_weights(const char *name, ambi_tensor *x, const ambi_bins *bins,
                          ambi_tensor *weights) {
    if (weights && !bins->edges && bins->rule != AMBI_BINS_GIVEN)
        ambi_fail(AMBI_TYPE_ERROR, "%s: the number of bins cannot be estimated with weights", name);
    if (weights)
        ambi_require_same_shape(name, &x->array, &weights->array);
}

ambi_tensor *ambi_histogram_bin_edges(ambi_tensor *x, ambi_bins bins, ambi_tensor *weights) {
    check_weights("histogram_bin_edges", x, &bins, weights);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *edges = rounded_edges("histogram_bin_edges", ambi_as_vector(x), &bins);
    return ambi_scope_return(scope, edges);
}

/* Counting */

/* Points, and a grid with a cell for each combination of their bins. */
typedef struct {
    ambi_tensor *const *coordinates, *const *edges;
    int count;
    ambi_tensor *weights;
} grid;

/* The bin of each element, counted from 1, and 0 for one that is in none. */
static ambi_tensor *bins_of(ambi_tensor *x, ambi_tensor *edges) {
    ambi_dtype dtype = ambi_comparison_type(x, edges);
    x = ambi_astype(x, dtype);
    ambi_tensor *bins = ambi_searchsorted(ambi_all_but_last(edges, 0), x, true, NULL);
    return ambi_where(ambi_less_equal(x, ambi_slice_at(edges, 0, -1)), bins, ambi_integer(0));
}

static ambi_tensor *tally_block(ambi_tensor *totals, const grid *g, ambi_dim start, ambi_dim size) {
    ambi_tensor *cells = NULL;
    for (int i = 0; i < g->count; i++) {
        ambi_tensor *bins = bins_of(ambi_slice(g->coordinates[i], 0, start, size, 1), g->edges[i]);
        ambi_tensor *per_cell = ambi_dim_scalar(ambi_element_count(g->edges[i]));
        cells = cells ? ambi_add(ambi_multiply(cells, per_cell), bins) : bins;
    }
    return tally(totals, cells, g->weights ? ambi_slice(g->weights, 0, start, size, 1) : NULL);
}

/* Eagerly the points go by in blocks, so that their bins take little memory and stay in cache. */
static ambi_tensor *totals_of(const grid *g, bool keeps_dtype) {
    ambi_dims shape = {g->count, {0}};
    for (int i = 0; i < g->count; i++)
        shape.at[i] = ambi_element_count(g->edges[i]);
    ambi_dim cells = ambi_dim_product(shape.at, shape.count);
    ambi_dim points = ambi_element_count(g->coordinates[0]), done = 0;
    ambi_tensor *totals = ambi_zeros_view(AMBI_DIMS(cells), tally_type(g->weights, keeps_dtype));
    ambi_scope scope = ambi_scope_open();
    for (int64_t block = ambi_max64(BLOCK, cells);
         !ambi_is_tracing() && ambi_ok() && points - done > block; done += block)
        totals = ambi_scope_return(scope, tally_block(totals, g, done, block));
    totals = ambi_reshape(tally_block(totals, g, done, ambi_dim_subtract(points, done)), shape);
    for (int i = 0; i < g->count; i++)
        totals = ambi_all_but_first(totals, i);
    return ambi_copy(totals);
}

static ambi_tensor *density_of(const grid *g) {
    ambi_tensor *totals = totals_of(g, false);
    totals = ambi_astype(totals, ambi_difference_type(ambi_dtype_of(totals)));
    ambi_tensor *density =
        ambi_divide(totals, ambi_sum(totals, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false));
    for (int i = 0; i < g->count; i++) {
        ambi_tensor *widths = ambi_diff(ambi_astype(g->edges[i], AMBI_FLOAT64), 1, 0, NULL, NULL);
        density = ambi_divide(density,
                              ambi_reshape(widths, ambi_reduced_shape(totals, ~(1U << i), true)));
    }
    return density;
}

/* A floating type that suits the points and their weights, and is no narrower than float32. */
static ambi_dtype floating_total_type(const grid *g) {
    ambi_dtype dtype = ambi_result_type(g->coordinates, g->count);
    if (g->weights)
        dtype = ambi_promote_types(dtype, ambi_dtype_of(g->weights));
    return ambi_promote_types(dtype, AMBI_FLOAT32);
}

ambi_tensor *ambi_histogram(ambi_tensor *x, ambi_bins bins, ambi_tensor *weights, bool density,
                            ambi_tensor **edges) {
    ambi_scope scope = ambi_scope_open();
    check_weights("histogram", x, &bins, weights);
    x = ambi_as_vector(x);
    ambi_tensor *limits = rounded_edges("histogram", x, &bins);
    grid g = {&x, &limits, 1, weights ? ambi_as_vector(weights) : NULL};
    ambi_dtype dtype = density   ? floating_total_type(&g)
                       : weights ? ambi_dtype_of(weights)
                                 : AMBI_INT64;
    ambi_tensor *results[] = {ambi_astype(density ? density_of(&g) : totals_of(&g, true), dtype),
                              limits};
    ambi_scope_return_many(scope, results, 2);
    if (edges)
        *edges = results[1];
    return results[0];
}

ambi_tensor *ambi_histogramdd(ambi_tensor *const *coordinates, const ambi_bins *bins, int count,
                              ambi_tensor *weights, bool density, ambi_tensor **edges) {
    if (count < 1 || count > AMBI_MAX_DIMS)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "histogramdd: points have 1 to %d coordinates, not %d",
                          AMBI_MAX_DIMS, count);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *results[AMBI_MAX_DIMS + 1];
    for (int i = 0; i < count; i++) {
        ambi_require_vector("histogramdd", "each coordinate", coordinates[i]);
        ambi_require_same_shape("histogramdd", &coordinates[0]->array, &coordinates[i]->array);
        check_weights("histogramdd", coordinates[i], &bins[i], weights);
        results[i] = edges_of("histogramdd", coordinates[i], &bins[i]);
    }
    grid g = {coordinates, results, count, weights};
    results[count] =
        ambi_astype(density ? density_of(&g) : totals_of(&g, false), floating_total_type(&g));
    for (int i = 0; i < count; i++)
        results[i] = rounded("histogramdd", results[i], coordinates[i], &bins[i]);
    ambi_scope_return_many(scope, results, count + 1);
    for (int i = 0; edges && i < count; i++)
        edges[i] = results[i];
    return results[count];
}
