/* Reading and writing where a mask is true. */
#include "ops/numpy/masks.h"

#include "kernels/nonzero.h"
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/cast.h"
#include "ops/numpy/index.h"
#include "ops/numpy/repeat.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/gather.h"
#include "tensor/symbols.h"

ambi_tensor *ambi_nonzero_counted(ambi_tensor *mask, ambi_dim count) {
    return ambi_apply(&ambi_nonzero_primitive, &(ambi_nonzero_attributes){count}, &mask, 1);
}

/* An axis of stride 0 is read once, so a result that cannot exist is refused at once. */
static int64_t count_eagerly(const ambi_array *x) {
    ambi_dims shape = ambi_array_shape(x);
    int64_t repeats = 1;
    for (int axis = 0; axis < x->ndim; axis++) {
        if (x->strides[axis] == 0 && shape.at[axis] > 1) {
            repeats = ambi_dim_multiply(repeats, shape.at[axis]);
            shape.at[axis] = 1;
        }
    }
    ambi_array distinct = {x->data, x->dtype, x->ndim, shape.at, x->strides};
    return repeats * ambi_find_nonzero(&distinct, NULL, 0);
}

ambi_tensor *ambi_nonzero(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    x = ambi_prepare(x);
    ambi_dim count = 0;
    if (ambi_is_lazy(x) || x->piece) {
        x = ambi_astype(x, AMBI_BOOL);
        count = ambi_dim_max(ambi_to_dim(ambi_sum(x, AMBI_ALL_AXES, AMBI_INT64, false)), 0);
    } else if (ambi_ok()) {
        count = count_eagerly(&x->array);
    }
    return ambi_scope_return(scope, ambi_nonzero_counted(x, count));
}

ambi_tensor *ambi_argwhere(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, ambi_copy(ambi_matrix_transpose(ambi_nonzero(x))));
}

ambi_tensor *ambi_flatnonzero(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, ambi_slice_at(ambi_nonzero(ambi_flatten(x, 0, -1)), 0, 0));
}

void ambi_refuse_first(ambi_tensor *faults, ambi_tensor *values, ambi_status status,
                       const char *name, const char *text) {
    ambi_scope scope = ambi_scope_open();
    if (ambi_is_tracing()) {
        ambi_refuse_if(faults, status, name, text, NULL);
    } else if (ambi_item(ambi_any(faults, AMBI_ALL_AXES, false)) != 0) {
        ambi_tensor *first = ambi_argmax(faults, AMBI_ALL_AXES, false);
        double value = ambi_item(ambi_take(ambi_flatten(values, 0, -1), first, 0));
        ambi_fail(status, "%s: %s: %.17g", name, text, value);
    }
    ambi_scope_close(scope);
}

ambi_tensor *ambi_compress(ambi_tensor *mask, ambi_tensor *x, int64_t axis) {
    if (ambi_ndim(mask) != 1)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "compress: the condition must be a vector, not shape %s",
                          AMBI_SHAPE_TEXT(&mask->array));
    ambi_scope scope = ambi_scope_open();
    int along = ambi_check_axis("compress", axis, ambi_ndim(x));
    ambi_tensor *kept = ambi_flatnonzero(mask);
    return ambi_scope_return(scope,
                             ambi_gather_from(x, ambi_along(along, AMBI_FOR_COMPRESS), &kept));
}

ambi_tensor *ambi_select(ambi_tensor *const *masks, ambi_tensor *const *choices, int count,
                         ambi_tensor *otherwise) {
    if (count < 1)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "select: needs at least one condition");
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **values = AMBI_TEMPORARY(ambi_tensor *, count + 1);
    if (!values)
        return ambi_scope_return(scope, ambi_poison());
    for (int i = 0; i < count; i++) {
        ambi_require_kind("select", ambi_dtype_of(masks[i]), AMBI_BOOLEAN);
        values[i] = choices[i];
    }
    values[count] = otherwise;
    ambi_dtype dtype = ambi_result_type(values, count + 1);
    ambi_tensor *chosen = ambi_settle_as(otherwise, dtype);
    for (int i = count - 1; i >= 0; i--)
        chosen =
            ambi_scope_return(scope, ambi_where(masks[i], ambi_astype(choices[i], dtype), chosen));
    return chosen;
}

ambi_tensor *ambi_assign_where(ambi_tensor *x, ambi_tensor *mask, ambi_tensor *values) {
    ambi_scope scope = ambi_scope_open();
    ambi_dims shape = ambi_shape(ambi_prepare(x));
    values = ambi_astype(ambi_as_written("copyto", values, ambi_dtype_of(x)), ambi_dtype_of(x));
    if (ambi_ndim(values) > shape.count)
        values = ambi_without_leading_ones(values);
    ambi_tensor *operands[] = {ambi_broadcast_for("copyto", ambi_astype(mask, AMBI_BOOL), shape),
                               ambi_broadcast_for("copyto", values, shape), x};
    ambi_apply_into(&ambi_where_elementwise.primitive, NULL, operands, 3, &x, 1);
    return ambi_end_write(scope, x);
}

static void check_covers(const char *name, const ambi_tensor *mask, const ambi_tensor *x) {
    if (!ambi_dim_require_equal(ambi_element_count(mask), ambi_element_count(x)))
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: a mask of shape %s does not have one element for each of shape %s", name,
                  AMBI_SHAPE_TEXT(&mask->array), AMBI_SHAPE_TEXT(&x->array));
}

ambi_tensor *ambi_putmask(ambi_tensor *x, ambi_tensor *mask, ambi_tensor *values) {
    ambi_scope scope = ambi_scope_open();
    ambi_dims shape = ambi_shape(ambi_prepare(x));
    check_covers("putmask", mask, x);
    ambi_dim any = ambi_fillable(1, values);
    if (any != 1)
        mask = ambi_logical_and(mask, ambi_dim_scalar(any));
    values = ambi_as_written("putmask", values, ambi_dtype_of(x));
    ambi_assign_where(x, ambi_reshape(mask, shape),
                      ambi_reshape(ambi_cycled(values, ambi_element_count(x)), shape));
    return ambi_end_write(scope, x);
}

ambi_tensor *ambi_deal(ambi_tensor *x, ambi_tensor *mask, ambi_tensor *values) {
    static const char complaint[] = "place: the mask selects elements, but there are no values";
    ambi_scope scope = ambi_scope_open();
    check_covers("place", mask, ambi_prepare(x));
    ambi_tensor *positions = ambi_flatnonzero(mask);
    ambi_dim count = ambi_element_count(positions);
    if (!ambi_dim_require(
            (ambi_condition){ambi_fillable(count, values), count, true, .message = complaint}))
        ambi_fail(AMBI_VALUE_ERROR, "%s", complaint);
    ambi_put(x, positions, ambi_as_written("place", values, ambi_dtype_of(x)), AMBI_INDEX_CHECK);
    return ambi_end_write(scope, x);
}
