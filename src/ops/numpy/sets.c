/* Distinct values. After a sort, equal ones lie in runs. */
#include "ops/numpy/cast.h"
#include "ops/numpy/reduce.h"
#include "ops/numpy/vectors.h"
#include "ops/ops.h"

/* x[mask], for vectors. */
static ambi_tensor *selected(ambi_tensor *x, ambi_tensor *mask) {
    return ambi_index(x, &AMBI_BY(mask), 1);
}

static ambi_tensor *differs_from_next(ambi_tensor *sorted) {
    return ambi_not_equal(ambi_all_but_last(sorted, 0), ambi_all_but_first(sorted, 0));
}

/* Whether a run begins at each of `count` places, given where neighbours differ. */
static ambi_tensor *run_beginnings(ambi_tensor *differs, ambi_dim count) {
    ambi_tensor *first = ambi_ones(AMBI_DIMS(1), AMBI_BOOL);
    return ambi_slice(ambi_concatenate(AMBI_TENSORS(first, differs), 0), 0, 0, count, 1);
}

/* The number of the run that each element went to, in the order from before the sort. */
static ambi_tensor *run_numbers(ambi_tensor *begins, ambi_tensor *order) {
    ambi_tensor *numbers = ambi_subtract(ambi_cumsum(begins, 0, AMBI_INT64), ambi_integer(1));
    return ambi_index_add(ambi_zeros_view(ambi_shape(order), AMBI_INT64), order, numbers, 0);
}

/* Closes `scope`, and hands on the first slice of each run along `axis` and the extras. `order`
 * holds the positions that gave `sorted`; it is needed for the indices and the inverse alone. */
static ambi_tensor *return_runs(ambi_scope scope, ambi_tensor *sorted, int axis, ambi_tensor *order,
                                ambi_tensor *differs, ambi_dims inverse_shape,
                                const ambi_unique_extras *extras) {
    ambi_dim count = ambi_axis_size(sorted, axis);
    ambi_tensor *begins = run_beginnings(differs, count);
    ambi_tensor *starts = ambi_slice_at(ambi_nonzero(begins), 0, 0);
    ambi_tensor **places[] = {extras->indices, extras->inverse, extras->counts};
    ambi_tensor *results[] = {
        extras->indices ? ambi_take(order, starts, 0) : NULL,
        extras->inverse ? ambi_reshape(run_numbers(begins, order), inverse_shape) : NULL,
        extras->counts ? ambi_diff(starts, 1, 0, NULL, ambi_dim_scalar(count)) : NULL,
        ambi_take(sorted, starts, axis),
    };
    ambi_scope_return_many(scope, results, AMBI_COUNT(results));
    for (int i = 0; i < AMBI_COUNT(places); i++)
        if (places[i])
            *places[i] = results[i];
    return results[AMBI_COUNT(places)];
}

ambi_tensor *ambi_unique(ambi_tensor *x, bool equal_nan, ambi_unique_extras extras) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *flat = ambi_as_vector(x);
    ambi_tensor *order = extras.indices || extras.inverse ? ambi_argsort(flat, 0, false) : NULL;
    ambi_tensor *sorted = order ? ambi_take(flat, order, 0) : ambi_sort(flat, 0, false);
    ambi_tensor *differs = differs_from_next(sorted);
    if (equal_nan && ambi_is_of_kind(x, AMBI_INEXACT)) {
        ambi_tensor *earlier = ambi_all_but_last(sorted, 0); /* only NaN follows a NaN */
        differs = ambi_logical_and(differs, ambi_equal(earlier, earlier));
    }
    return return_runs(scope, sorted, 0, order, differs, ambi_shape(x), &extras);
}

ambi_tensor *ambi_unique_along(ambi_tensor *x, int64_t axis, ambi_unique_extras extras) {
    ambi_scope scope = ambi_scope_open();
    int along = ambi_check_axis("unique", axis, ambi_ndim(x));
    ambi_tensor *rows = ambi_as_rows(x, ~(1U << along));
    ambi_tensor *keys = ambi_flip(ambi_transpose(rows, AMBI_ALL_AXES), AMBI_DIMS(0));
    ambi_tensor *order = ambi_lexsort_stacked(keys, 0), *sorted = ambi_take(x, order, along);
    ambi_tensor *differs =
        ambi_any(differs_from_next(ambi_as_rows(sorted, ~(1U << along))), AMBI_DIMS(1), false);
    return return_runs(scope, sorted, along, order, differs, ambi_shape(order), &extras);
}

static ambi_tensor *distinct(ambi_tensor *x) {
    return ambi_unique(x, true, (ambi_unique_extras){0});
}

static ambi_tensor *joined(ambi_tensor *a, ambi_tensor *b) {
    ambi_dtype dtype = ambi_result_type(AMBI_TENSORS(a, b));
    return ambi_concatenate(AMBI_TENSORS(ambi_as_vector(ambi_settle_as(a, dtype)),
                                         ambi_as_vector(ambi_settle_as(b, dtype))),
                            0);
}

ambi_tensor *ambi_union1d(ambi_tensor *a, ambi_tensor *b) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, distinct(joined(a, b)));
}

ambi_tensor *ambi_intersect1d(ambi_tensor *a, ambi_tensor *b, ambi_tensor **indices) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *in_a = NULL, *in_b = NULL;
    ambi_tensor *of_a = ambi_unique(a, true, (ambi_unique_extras){indices ? &in_a : NULL});
    ambi_tensor *is_common = ambi_isin(of_a, b), *common = selected(of_a, is_common);
    if (indices) {
        ambi_tensor *of_b = ambi_unique(b, true, (ambi_unique_extras){&in_b});
        in_a = selected(in_a, is_common);
        in_b = ambi_take(in_b, ambi_searchsorted(of_b, common, false, NULL), 0);
    }
    ambi_tensor *results[] = {ambi_astype(common, ambi_result_type(AMBI_TENSORS(a, b))), in_a,
                              in_b};
    ambi_scope_return_many(scope, results, AMBI_COUNT(results));
    for (int i = 0; indices && i < 2; i++)
        indices[i] = results[1 + i];
    return results[0];
}

ambi_tensor *ambi_setdiff1d(ambi_tensor *a, ambi_tensor *b, bool assume_unique) {
    ambi_scope scope = ambi_scope_open();
    a = assume_unique ? ambi_as_vector(a) : distinct(a);
    return ambi_scope_return(scope, selected(a, ambi_logical_not(ambi_isin(a, b))));
}

ambi_tensor *ambi_setxor1d(ambi_tensor *a, ambi_tensor *b) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *only_in_a = ambi_setdiff1d(a, b, false), *only_in_b = ambi_setdiff1d(b, a, false);
    return ambi_scope_return(scope, ambi_sort(joined(only_in_a, only_in_b), 0, false));
}
