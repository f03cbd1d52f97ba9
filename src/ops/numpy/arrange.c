/* Orders that are made from plain sorts: by several keys, of complex numbers, and partitions. */
#include "ops/numpy/arrange.h"
#include "ops/numpy/reduce.h"
#include "ops/numpy/vectors.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"

/* `order`, which may be NULL, sorted by `key`. The sort is stable, so ties keep their old order. */
static ambi_tensor *refine(ambi_tensor *order, ambi_tensor *key, int axis, bool descending) {
    if (!order)
        return ambi_argsort(key, axis, descending);
    ambi_tensor *moves = ambi_argsort(ambi_take_along_axis(key, order, axis), axis, descending);
    return ambi_take_along_axis(order, moves, axis);
}

static ambi_tensor *order_by(ambi_tensor *const *keys, int count, int axis, bool descending) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *order = NULL;
    for (int i = 0; i < count; i++)
        order = ambi_scope_return(scope, refine(order, keys[i], axis, descending));
    return order;
}

ambi_tensor *ambi_argsort_complex(ambi_tensor *x, int axis, bool descending) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *real = ambi_real(x), *imaginary = ambi_imag(x);
    /* As in NumPy, a NaN in either part puts a number behind all that have none. */
    ambi_tensor *nans =
        ambi_where(ambi_isnan(real), ambi_astype(ambi_integer(2), AMBI_UINT8), ambi_integer(0));
    nans = ambi_add(nans, ambi_isnan(imaginary));
    return ambi_scope_return(scope,
                             order_by(AMBI_TENSORS(imaginary, real, nans), axis, descending));
}

ambi_tensor *ambi_lexsort(ambi_tensor *const *keys, int count, int64_t axis) {
    if (count < 1)
        return AMBI_RAISE(AMBI_TYPE_ERROR, "lexsort: needs at least one key");
    for (int i = 1; i < count; i++)
        ambi_require_same_shape("lexsort", &keys[0]->array, &keys[i]->array);
    return order_by(keys, count, ambi_check_axis("lexsort", axis, ambi_ndim(keys[0])), false);
}

typedef struct {
    ambi_tensor *keys;
    int axis;
} stacked_keys;

static void refine_by_key(void *context, ambi_dim turn, ambi_tensor **order) {
    const stacked_keys *stacked = context;
    *order = refine(*order, ambi_slice_at(stacked->keys, 0, turn), stacked->axis, false);
}

ambi_tensor *ambi_lexsort_stacked(ambi_tensor *keys, int64_t axis) {
    if (ambi_ndim(keys) < 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "lexsort: shape %s has no axis to sort besides that of the keys",
                          AMBI_SHAPE_TEXT(&keys->array));
    ambi_scope scope = ambi_scope_open();
    stacked_keys stacked = {ambi_detach(keys),
                            ambi_check_axis("lexsort", axis, ambi_ndim(keys) - 1)};
    ambi_dims shape = ambi_reduced_shape(keys, 1, false), line = shape;
    for (int other = 0; other < line.count; other++)
        line.at[other] = other == stacked.axis ? line.at[other] : 1;
    ambi_tensor *order =
        ambi_full(shape, ambi_reshape(ambi_iota(shape.at[stacked.axis]), line), AMBI_INT64);
    ambi_for(ambi_axis_size(keys, 0), refine_by_key, &stacked, &order, 1);
    return ambi_scope_return(scope, order);
}

static void check_places(const char *name, ambi_tensor *x, ambi_tensor *kth, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_dim size = ambi_axis_size(x, ambi_check_axis(name, axis, ambi_ndim(x)));
    ambi_require_kind(name, ambi_dtype_of(kth), AMBI_INTEGER);
    if (ambi_ndim(kth) > 0)
        ambi_require_vector(name, "kth", kth);
    ambi_tensor *place = ambi_astype(kth, AMBI_FLOAT64), *length = ambi_dim_scalar(size);
    ambi_tensor *outside =
        ambi_logical_or(ambi_less(place, ambi_negative(length)), ambi_greater_equal(place, length));
    ambi_refuse_if(ambi_logical_and(outside, length), AMBI_VALUE_ERROR, name,
                   "kth is out of bounds for an axis of size {0}", length);
    ambi_scope_close(scope);
}

/* A whole sort is a partition at every place. */

ambi_tensor *ambi_partition(ambi_tensor *x, ambi_tensor *kth, int64_t axis) {
    check_places("partition", x, kth, axis);
    return ambi_sort(x, axis, false);
}

ambi_tensor *ambi_argpartition(ambi_tensor *x, ambi_tensor *kth, int64_t axis) {
    check_places("argpartition", x, kth, axis);
    return ambi_argsort(x, axis, false);
}
