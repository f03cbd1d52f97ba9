/* Indexing, with NumPy's meaning.
 *
 * Indices may have any integer dtype, and negative ones count from the end. One out of range is an
 * AMBI_INDEX_ERROR, found before anything is written. Where a write names an element several times,
 * the last value wins and alone gets gradient. */
#ifndef AMBI_INDEX_H
#define AMBI_INDEX_H

#include <ambi/shape.h>

AMBI_BEGIN_API

/* The kinds of item, which the macros below make. */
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

/* Python's i, start:stop:step, an array, None and the ellipsis. */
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

/* By indices */

/* What becomes of an index outside the axis. Clipping takes a negative one to 0. */
typedef enum { AMBI_INDEX_CHECK, AMBI_INDEX_WRAP, AMBI_INDEX_CLIP } ambi_index_mode;

/* `axis` is replaced by the axes of `indices`. */
ambi_tensor *ambi_take(ambi_tensor *x, ambi_tensor *indices, int64_t axis);
ambi_tensor *ambi_take_with(ambi_tensor *x, ambi_tensor *indices, int64_t axis,
                            ambi_index_mode mode);

/* Writes `values`, repeated as needed, at positions that count in C order. Returns `x`. */
ambi_tensor *ambi_put(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                      ambi_index_mode mode);

/* `indices` has the rank of `x`, and the two broadcast along every other axis. */
ambi_tensor *ambi_take_along_axis(ambi_tensor *x, ambi_tensor *indices, int64_t axis);

/* Writes `values`, broadcast, where that would read. With no `axis`, `x` counts as the vector of
 * its elements. Returns `x`. */
ambi_tensor *ambi_put_along_axis(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                                 const int64_t *axis);

/* A copy of `x` with `values` added where ambi_take would read. Duplicates add up. */
ambi_tensor *ambi_index_add(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                            int64_t axis);

/* Adds a last axis of size `classes`. The default dtype is int64. No index may be negative. */
ambi_tensor *ambi_one_hot(ambi_tensor *indices, ambi_dim classes, ambi_dtype dtype);

/* Rows of a matrix. No index may be negative. Row `*padding_row`, if given, gets no gradient. */
ambi_tensor *ambi_embedding(ambi_tensor *indices, ambi_tensor *weight, const int64_t *padding_row);

/* In the next three, a checked index that is negative or too large is an AMBI_VALUE_ERROR. */

/* Each element from the choice that its index names. All broadcast together. */
ambi_tensor *ambi_choose(ambi_tensor *indices, ambi_tensor *const *choices, int count,
                         ambi_index_mode mode);

/* Positions in `shape`, from a coordinate and a mode for each of its axes. */
ambi_tensor *ambi_ravel_multi_index(ambi_tensor *const *coordinates, ambi_dims shape,
                                    const ambi_index_mode *modes, ambi_element_order order);

/* The reverse: stores a coordinate for each axis. */
void ambi_unravel_index(ambi_tensor *positions, ambi_dims shape, ambi_element_order order,
                        ambi_tensor **coordinates);

/* By masks, in which any element that is not zero is true. In a trace, the number of elements that
 * a mask selects is a symbol. */

/* The coordinates of the true elements, as [ndim, count], and as [count, ndim]. */
ambi_tensor *ambi_nonzero(ambi_tensor *x);
ambi_tensor *ambi_argwhere(ambi_tensor *x);

/* Their positions in C order. */
ambi_tensor *ambi_flatnonzero(ambi_tensor *x);

/* The slices along `axis` for which the vector `mask`, which may be shorter, is true. */
ambi_tensor *ambi_compress(ambi_tensor *mask, ambi_tensor *x, int64_t axis);

/* Each element from the first choice whose mask, of bools, is true there, or else from `otherwise`.
 */
ambi_tensor *ambi_select(ambi_tensor *const *masks, ambi_tensor *const *choices, int count,
                         ambi_tensor *otherwise);

/* These write into `x` where `mask` is true, and return `x`. */

/* `mask` and `values` broadcast to the shape of `x`. */
ambi_tensor *ambi_assign_where(ambi_tensor *x, ambi_tensor *mask, ambi_tensor *values);

/* `mask` has as many elements as `x`, and `values` are laid over all of `x`, repeated as needed. */
ambi_tensor *ambi_putmask(ambi_tensor *x, ambi_tensor *mask, ambi_tensor *values);

AMBI_END_API
#endif
