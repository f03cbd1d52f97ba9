/* Sorting, searching and sets.
 *
 * Equal elements keep their order in either direction, and NaN is above every number. Complex
 * numbers are ordered by their real parts and then by their imaginary ones. Integers are compared
 * with floats in float64. */
#ifndef AMBI_SORT_H
#define AMBI_SORT_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

ambi_tensor *ambi_sort(ambi_tensor *x, int64_t axis, bool descending);
ambi_tensor *ambi_argsort(ambi_tensor *x, int64_t axis, bool descending);

/* Stores the `k` largest or smallest elements along `axis`, the most extreme first, and their
 * positions. Either place may be NULL. */
void ambi_topk(ambi_tensor *x, ambi_dim k, int64_t axis, bool largest, ambi_tensor **values,
               ambi_tensor **indices);

/* An arrangement that is sorted at each of the integer places `kth`, with no larger element before
 * that place and no smaller one after it. */
ambi_tensor *ambi_partition(ambi_tensor *x, ambi_tensor *kth, int64_t axis);
ambi_tensor *ambi_argpartition(ambi_tensor *x, ambi_tensor *kth, int64_t axis);

/* The positions that sort by the last key, then among equals by the one before, and so on. The keys
 * are tensors of one shape, or the items along the first axis of one tensor. */
ambi_tensor *ambi_lexsort(ambi_tensor *const *keys, int count, int64_t axis);
ambi_tensor *ambi_lexsort_stacked(ambi_tensor *keys, int64_t axis);

/* Searching */

/* Where each of `values` belongs in the vector `sorted`: before the elements that equal it, or with
 * `right` after them. `sorter`, unless it is NULL, holds the positions that sort the vector. */
ambi_tensor *ambi_searchsorted(ambi_tensor *sorted, ambi_tensor *values, bool right,
                               ambi_tensor *sorter);

/* How many of the rising or falling `edges` come before each element. One that equals an edge goes
 * with the larger values, or with `right` with the smaller. */
ambi_tensor *ambi_digitize(ambi_tensor *x, ambi_tensor *edges, bool right);

/* Whether each element of `x` equals any element of `members`. NaN equals none. */
ambi_tensor *ambi_isin(ambi_tensor *x, ambi_tensor *members);

/* Sets. Results are sorted, and in a trace their lengths are symbols. Of equal elements, the first
 * is kept and gets the gradient. */

/* Where to store more than the distinct values. Any may be NULL. */
typedef struct {
    ambi_tensor **indices; /* of the first occurrence of each value */
    ambi_tensor **inverse; /* for each element, the position of its value */
    ambi_tensor **counts;
} ambi_unique_extras;

/* The distinct elements. With `equal_nan`, all NaNs are one. */
ambi_tensor *ambi_unique(ambi_tensor *x, bool equal_nan, ambi_unique_extras extras);

/* The distinct slices along `axis`. One that holds NaN equals no other. */
ambi_tensor *ambi_unique_along(ambi_tensor *x, int64_t axis, ambi_unique_extras extras);

/* These take their operands as vectors. ambi_intersect1d also stores where the common values first
 * occur in each, unless `indices`, which has room for two, is NULL. */
ambi_tensor *ambi_intersect1d(ambi_tensor *a, ambi_tensor *b, ambi_tensor **indices);
ambi_tensor *ambi_union1d(ambi_tensor *a, ambi_tensor *b);
ambi_tensor *ambi_setxor1d(ambi_tensor *a, ambi_tensor *b);

/* With `assume_unique`, the elements of `a` stay in their order, and none is merged. */
ambi_tensor *ambi_setdiff1d(ambi_tensor *a, ambi_tensor *b, bool assume_unique);

AMBI_END_API
#endif
