/* Indexing, with NumPy's meaning.
 *
 * Indices may have any integer dtype, and negative ones count from the end. One out of range is an
 * AMBI_INDEX_ERROR, found before anything is written. Where a write names an element several times,
 * the last value wins and alone gets gradient. */
#ifndef AMBI_INDEX_H
#define AMBI_INDEX_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

typedef enum {
    AMBI_ITEM_INTEGER,
    AMBI_ITEM_SLICE,
    AMBI_ITEM_ARRAY,
    AMBI_ITEM_NEW_AXIS,
    AMBI_ITEM_ELLIPSIS,
} ambi_item_kind;

/* What stands between two commas of an index. x[2, ::-1, rows] is written
 *
 *     ambi_index_item items[] = {AMBI_AT(2), AMBI_RANGE(AMBI_OPEN, AMBI_OPEN, -1), AMBI_BY(rows)};
 */
typedef struct {
    ambi_item_kind kind;
    ambi_dim start, stop; /* an integer is in `start` */
    int64_t step;
    ambi_tensor *array; /* of integers, or a mask */
} ambi_index_item;

#define AMBI_OPEN INT64_MAX /* a bound of a slice that is left out */

#define AMBI_AT(index) ((ambi_index_item){AMBI_ITEM_INTEGER, index, 0, 0, NULL})
#define AMBI_RANGE(start, stop, step) ((ambi_index_item){AMBI_ITEM_SLICE, start, stop, step, NULL})
#define AMBI_BY(array) ((ambi_index_item){AMBI_ITEM_ARRAY, 0, 0, 0, array})
#define AMBI_NEW_AXIS ((ambi_index_item){AMBI_ITEM_NEW_AXIS, 0, 0, 0, NULL})
#define AMBI_ELLIPSIS ((ambi_index_item){AMBI_ITEM_ELLIPSIS, 0, 0, 0, NULL})

/* x[items]: a view, unless an item is an array. In a trace, x[i:i+1] with a symbolic `i` has one
 * element, and it is an AMBI_CONVERSION_ERROR if a run finds none there. */
ambi_tensor *ambi_index(ambi_tensor *x, const ambi_index_item *items, int count);

/* x[items] = value, broadcast and cast. Returns `x`. */
ambi_tensor *ambi_index_assign(ambi_tensor *x, const ambi_index_item *items, int count,
                               ambi_tensor *value);

/* The coordinates of the elements that are not zero, as [ndim, count]. In a trace the count is a
 * symbol, as it is for what a mask selects. */
ambi_tensor *ambi_nonzero(ambi_tensor *x);

/* `axis` is replaced by the axes of `indices`. */
ambi_tensor *ambi_take(ambi_tensor *x, ambi_tensor *indices, int64_t axis);

/* `indices` has the rank of `x`, and the two broadcast along every other axis. */
ambi_tensor *ambi_take_along_axis(ambi_tensor *x, ambi_tensor *indices, int64_t axis);

/* A copy of `x` with `values` added where ambi_take would read. Duplicates add up. */
ambi_tensor *ambi_index_add(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                            int64_t axis);

/* Adds a last axis of size `classes`. The default dtype is int64. No index may be negative. */
ambi_tensor *ambi_one_hot(ambi_tensor *indices, ambi_dim classes, ambi_dtype dtype);

/* Rows of a matrix. No index may be negative. Row `*padding_row`, if given, gets no gradient. */
ambi_tensor *ambi_embedding(ambi_tensor *indices, ambi_tensor *weight, const int64_t *padding_row);

/* Zeros above, or below, the given diagonal of the last two axes. */
ambi_tensor *ambi_tril(ambi_tensor *x, ambi_dim diagonal);
ambi_tensor *ambi_triu(ambi_tensor *x, ambi_dim diagonal);

/* Stores `count` views of equal size along `axis`, or else those between `count` - 1 `cuts`. */
void ambi_split(ambi_tensor *x, const ambi_dim *cuts, int count, int64_t axis,
                ambi_tensor **pieces);

AMBI_END_API
#endif
