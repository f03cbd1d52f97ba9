/* Selections along one axis or by position. index.c has NumPy's subscripts. */
#include "kernels/nonzero.h"
#include "ops/ops.h"
#include "ops/primitives/gather.h"

static ambi_gather_attributes along(int axis, ambi_gather_caller caller) {
    return (ambi_gather_attributes){
        .axes = INT64_C(1) << axis, .position = axis, .wraps = true, .caller = caller};
}

ambi_tensor *ambi_take(ambi_tensor *x, ambi_tensor *indices, int64_t axis) {
    ambi_require_kind("take", ambi_dtype_of(indices), AMBI_INTEGER);
    int checked = ambi_check_axis("take", axis, ambi_ndim(x));
    return ambi_gather_from(x, along(checked, AMBI_FOR_TAKE), &indices);
}

ambi_tensor *ambi_take_along_axis(ambi_tensor *x, ambi_tensor *indices, int64_t axis) {
    ambi_gather_attributes how = {
        .axes = INT64_C(1) << ambi_check_axis("take_along_axis", axis, ambi_ndim(x)),
        .aligned = true,
        .wraps = true,
        .caller = AMBI_FOR_TAKE_ALONG_AXIS,
    };
    if (ambi_ndim(indices) != ambi_ndim(x))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "take_along_axis: indices of shape %s must have the rank of shape %s",
                          AMBI_SHAPE_TEXT(&indices->array), AMBI_SHAPE_TEXT(&x->array));
    return ambi_gather_from(x, how, &indices);
}

ambi_tensor *ambi_index_add(ambi_tensor *x, ambi_tensor *indices, ambi_tensor *values,
                            int64_t axis) {
    ambi_gather_attributes how =
        along(ambi_check_axis("index_add", axis, ambi_ndim(x)), AMBI_FOR_INDEX_ADD);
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

static ambi_tensor *triangle(ambi_tensor *x, ambi_dim diagonal, bool lower) {
    if (ambi_ndim(x) == 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: a 0-d tensor has no diagonal",
                          lower ? "tril" : "triu");
    ambi_scope scope = ambi_scope_open();
    /* As in NumPy, a vector stands for the square matrix of which it is every row. */
    ambi_tensor *rows = ambi_iota(ambi_axis_size(x, ambi_ndim(x) == 1 ? -1 : -2));
    ambi_tensor *edge = ambi_expand_dims(ambi_add(rows, ambi_dim_scalar(diagonal)), AMBI_DIMS(1));
    ambi_tensor *columns = ambi_iota(ambi_axis_size(x, -1));
    ambi_tensor *kept = lower ? ambi_less_equal(columns, edge) : ambi_greater_equal(columns, edge);
    return ambi_scope_return(scope, ambi_where(kept, x, ambi_boolean(false)));
}

ambi_tensor *ambi_tril(ambi_tensor *x, ambi_dim diagonal) {
    return triangle(x, diagonal, true);
}

ambi_tensor *ambi_triu(ambi_tensor *x, ambi_dim diagonal) {
    return triangle(x, diagonal, false);
}

ambi_tensor *ambi_nonzero(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    x = ambi_prepare(x);
    ambi_nonzero_attributes found = {0};
    if (ambi_is_lazy(x)) {
        x = ambi_astype(x, AMBI_BOOL);
        ambi_tensor *count = ambi_sum(x, AMBI_ALL_AXES, AMBI_INT64, false);
        found.count = ambi_dim_max(ambi_to_dim(count), 0);
    } else if (ambi_ok()) {
        found.count = ambi_find_nonzero(&x->array, NULL, 0);
    }
    return ambi_scope_return(scope, ambi_apply(&ambi_nonzero_primitive, &found, &x, 1));
}
