/* Reading and writing by arrays of indices. index.c has NumPy's subscripts. */
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/cast.h"
#include "ops/numpy/index.h"
#include "ops/numpy/masks.h"
#include "ops/numpy/repeat.h"
#include "ops/ops.h"
#include "ops/primitives/gather.h"

/* As in NumPy, bools count as 0 and 1 where an argument cannot be a mask. */
static ambi_tensor *as_indices(const char *name, ambi_tensor *indices) {
    ambi_require_kind(name, ambi_dtype_of(indices), AMBI_EXACT);
    return ambi_dtype_of(indices) == AMBI_BOOL ? ambi_astype(indices, AMBI_INT64) : indices;
}

/* Wraps or clips. What is to be checked is left as it is. */
static ambi_tensor *bring_within(const char *name, ambi_tensor *indices, ambi_dim size,
                                 ambi_index_mode mode) {
    indices = as_indices(name, indices);
    if (mode == AMBI_INDEX_CHECK)
        return indices;
    if (mode != AMBI_INDEX_WRAP && mode != AMBI_INDEX_CLIP)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: there is no mode %d", name, (int)mode);
    if (ambi_dtype_of(indices) != AMBI_UINT64)
        indices = ambi_astype(indices, AMBI_INT64); /* which holds the size */
    size = ambi_dim_max(size, 1);
    return mode == AMBI_INDEX_WRAP ? ambi_remainder(indices, ambi_dim_scalar(size))
                                   : ambi_minimum(ambi_maximum(indices, ambi_integer(0)),
                                                  ambi_dim_scalar(ambi_dim_subtract(size, 1)));
}

/* The same as int64, for the functions in which no index counts from the end. */
static ambi_tensor *positions_within(const char *name, ambi_tensor *indices, ambi_dim size,
                                     ambi_index_mode mode, const char *complaint) {
    ambi_tensor *positions = ambi_astype(bring_within(name, indices, size, mode), AMBI_INT64);
    ambi_tensor *outside = ambi_logical_or(ambi_less(positions, ambi_integer(0)),
                                           ambi_greater_equal(positions, ambi_dim_scalar(size)));
    ambi_refuse_first(outside, indices, AMBI_VALUE_ERROR, name, complaint);
    return ambi_ok() ? positions : ambi_poison();
}

ambi_tensor *ambi_take_with(ambi_tensor *x, ambi_tensor *indices, int64_t axis,
                            ambi_index_mode mode) {
    int along = ambi_check_axis("take", axis, ambi_ndim(x));
    indices = bring_within("take", indices, ambi_axis_size(x, along), mode);
    return ambi_gather_from(x, ambi_along(along, AMBI_FOR_TAKE), &indices);
}

ambi_tensor *ambi_take(ambi_tensor *x, ambi_tensor *indices, int64_t axis) {
    return ambi_take_with(x, indices, axis, AMBI_INDEX_CHECK);
}

/* Writes into the vector of the elements of `x`, through a copy if no view has them in order. */
static void scatter_in_order(ambi_tensor *x, ambi_gather_attributes how, ambi_tensor *indices,
                             ambi_tensor *values) {
    ambi_tensor *current = ambi_prepare(x), *flat = ambi_flatten(current, 0, -1);
    bool is_view = ambi_is_view_of(flat, current);
    ambi_scatter_into(flat, how, &indices, values);
    if (!is_view)
        ambi_assign(x, ambi_reshape(flat, ambi_shape(x)));
}

ambi_tensor *ambi_put(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                      ambi_index_mode mode) {
    ambi_scope scope = ambi_scope_open();
    indices = ambi_flatten(bring_within("put", indices, ambi_element_count(x), mode), 0, -1);
    ambi_dim count = ambi_fillable(ambi_axis_size(indices, 0), values);
    values = ambi_cycled(ambi_as_written("put", values, ambi_dtype_of(x)), count);
    scatter_in_order(x, ambi_along(0, AMBI_FOR_PUT), ambi_slice(indices, 0, 0, count, 1), values);
    return ambi_end_write(scope, x);
}

static ambi_gather_attributes aligned(const char *name, int64_t axis, int ndim,
                                      const ambi_tensor *indices, ambi_gather_caller caller) {
    if (ambi_ndim(indices) != ndim)
        ambi_fail(AMBI_VALUE_ERROR, "%s: indices of shape %s must have the rank of the tensor, %d",
                  name, AMBI_SHAPE_TEXT(&indices->array), ndim);
    return (ambi_gather_attributes){.axes = INT64_C(1) << ambi_check_axis(name, axis, ndim),
                                    .aligned = true,
                                    .wraps = true,
                                    .caller = caller};
}

ambi_tensor *ambi_take_along_axis(ambi_tensor *x, ambi_tensor *indices, int64_t axis) {
    return ambi_gather_from(
        x, aligned("take_along_axis", axis, ambi_ndim(x), indices, AMBI_FOR_TAKE_ALONG_AXIS),
        &indices);
}

ambi_tensor *ambi_put_along_axis(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                                 const int64_t *axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_gather_attributes how = aligned("put_along_axis", axis ? *axis : 0,
                                         axis ? ambi_ndim(x) : 1, indices, AMBI_FOR_PUT_ALONG_AXIS);
    values = ambi_without_leading_ones(ambi_as_written("put_along_axis", values, ambi_dtype_of(x)));
    if (axis)
        ambi_scatter_into(x, how, &indices, values);
    else
        scatter_in_order(x, how, indices, values);
    return ambi_end_write(scope, x);
}

ambi_tensor *ambi_index_add(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                            int64_t axis) {
    ambi_gather_attributes how =
        ambi_along(ambi_check_axis("index_add", axis, ambi_ndim(x)), AMBI_FOR_INDEX_ADD);
    how.add = true;
    ambi_require_kind("index_add", ambi_dtype_of(indices), AMBI_INTEGER);
    ambi_tensor *operands[] = {x, values};
    ambi_promote(operands, 2, false);
    return ambi_scatter_over(operands[0], how, &indices, operands[1]);
}

ambi_tensor *ambi_one_hot(ambi_tensor *indices, ambi_dim classes, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_require_kind("one_hot", ambi_dtype_of(indices), AMBI_INTEGER);
    ambi_dims shape = ambi_shape(indices);
    ambi_gather_attributes how = {
        .axes = INT64_C(1) << shape.count, .aligned = true, .caller = AMBI_FOR_ONE_HOT};
    ambi_dims_push("one_hot", &shape, classes);
    if (!ambi_check_shape("one_hot", &shape) || !ambi_ok())
        return ambi_scope_return(scope, ambi_poison());
    ambi_tensor *zeros = ambi_zeros_view(shape, ambi_dtype_or("one_hot", dtype, AMBI_INT64));
    ambi_tensor *column = ambi_expand_dims(indices, AMBI_DIMS(-1));
    return ambi_scope_return(scope, ambi_scatter_over(zeros, how, &column, ambi_integer(1)));
}

ambi_tensor *ambi_embedding(ambi_tensor *indices, ambi_tensor *weight, const int64_t *padding_row) {
    if (ambi_ndim(weight) != 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "embedding: the weight must be a matrix, not shape %s",
                          AMBI_SHAPE_TEXT(&weight->array));
    ambi_require_kind("embedding", ambi_dtype_of(indices), AMBI_INTEGER);
    ambi_dim count = ambi_axis_size(weight, 0), padding = padding_row ? *padding_row : 0;
    if (padding_row && (padding < -AMBI_DIM_LIMIT || padding >= AMBI_DIM_LIMIT ||
                        !ambi_dim_require_at_most(padding < 0 ? -padding : padding + 1, count)))
        return AMBI_RAISE(AMBI_INDEX_ERROR, "embedding: padding index %lld is not among %s rows",
                          (long long)padding, AMBI_DIM_TEXT(count));

    ambi_scope scope = ambi_scope_open();
    ambi_gather_attributes how = {.axes = 1, .caller = AMBI_FOR_EMBEDDING};
    ambi_tensor *rows = ambi_gather_from(weight, how, &indices);
    if (padding_row && ambi_requires_grad(rows)) {
        padding = padding < 0 ? ambi_dim_add(padding, count) : padding;
        ambi_tensor *column = ambi_expand_dims(ambi_astype(indices, AMBI_INT64), AMBI_DIMS(-1));
        rows = ambi_where(ambi_equal(column, ambi_dim_scalar(padding)), ambi_detach(rows), rows);
    }
    return ambi_scope_return(scope, rows);
}

ambi_tensor *ambi_choose(ambi_tensor *indices, ambi_tensor *const *choices, int count,
                         ambi_index_mode mode) {
    if (count < 1)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "choose: needs at least one choice");
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **operands = AMBI_TEMPORARY(ambi_tensor *, count + 1);
    if (!operands)
        return ambi_scope_return(scope, ambi_poison());
    ambi_dtype dtype = ambi_result_type(choices, count);
    for (int i = 0; i < count; i++)
        operands[i] = ambi_settle_as(choices[i], dtype);
    operands[count] =
        positions_within("choose", indices, count, mode, "an index names none of the choices");
    int ndim = (int)ambi_common_shape("choose", operands, count + 1).count;
    /* The gather broadcasts the table against the indices, so it need not have their size. */
    ambi_broadcast_arrays(operands, count);
    for (int i = 0; i < count; i++)
        operands[i] = ambi_with_leading_ones(operands[i], ndim);
    ambi_tensor *table = ambi_stack(operands, count, 0);
    ambi_tensor *rows = ambi_with_leading_ones(operands[count], ndim + 1);
    ambi_tensor *chosen =
        ambi_gather_from(table, aligned("choose", 0, ndim + 1, rows, AMBI_FOR_CHOOSE), &rows);
    return ambi_scope_return(scope, ambi_squeeze(chosen, AMBI_DIMS(0)));
}

/* The axis that is `rank`th in speed, from the slowest. */
static int64_t axis_by_speed(int64_t rank, const ambi_dims *shape, ambi_element_order order) {
    return order == AMBI_LAST_AXIS_FASTEST ? rank : shape->count - 1 - rank;
}

ambi_tensor *ambi_ravel_multi_index(ambi_tensor *const *coordinates, ambi_dims shape,
                                    const ambi_index_mode *modes, ambi_element_order order) {
    if (!ambi_check_shape("ravel_multi_index", &shape))
        return ambi_poison();
    ambi_dim_product(shape.at, shape.count); /* fails if a position might overflow */
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *positions = ambi_zeros(AMBI_NO_DIMS, AMBI_INT64);
    for (int64_t i = 0; i < shape.count; i++) {
        int64_t axis = axis_by_speed(i, &shape, order);
        ambi_tensor *coordinate =
            positions_within("ravel_multi_index", coordinates[axis], shape.at[axis], modes[axis],
                             "a coordinate is outside its axis");
        positions = ambi_add(ambi_multiply(positions, ambi_dim_scalar(shape.at[axis])), coordinate);
        positions = ambi_scope_return(scope, positions);
    }
    return ambi_scope_return(scope, positions);
}

void ambi_unravel_index(ambi_tensor *positions, ambi_dims shape, ambi_element_order order,
                        ambi_tensor **coordinates) {
    if (shape.count > AMBI_MAX_DIMS || shape.count < 0) {
        ambi_check_shape("unravel_index", &shape);
        return;
    }
    ambi_scope scope = ambi_scope_open();
    ambi_check_shape("unravel_index", &shape);
    positions = positions_within("unravel_index", ambi_atleast(positions, 0),
                                 ambi_dim_product(shape.at, shape.count), AMBI_INDEX_CHECK,
                                 "an index is outside the shape");
    for (int64_t i = shape.count - 1; i >= 0; i--) {
        int64_t axis = axis_by_speed(i, &shape, order);
        ambi_tensor *size = ambi_dim_scalar(shape.at[axis]);
        coordinates[axis] = ambi_remainder(positions, size);
        positions = i ? ambi_floor_divide(positions, size) : positions;
    }
    ambi_scope_return_many(scope, coordinates, (int)shape.count);
}
