/* Joins and splits. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/cast.h"
#include "ops/numpy/index.h"
#include "ops/ops.h"
#include "ops/primitives/views.h"

/* The tensors in their common dtype, in an array that belongs to the scope. NULL after an error. */
static ambi_tensor **promoted(const char *name, ambi_tensor *const *tensors, int count) {
    if (count < 1)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs at least one tensor", name);
    ambi_tensor **parts = ambi_ok() ? AMBI_TEMPORARY(ambi_tensor *, count) : NULL;
    ambi_dtype dtype = parts ? ambi_result_type(tensors, count) : AMBI_DEFAULT_DTYPE;
    for (int i = 0; parts && i < count; i++)
        parts[i] = ambi_settle_as(tensors[i], dtype);
    return parts;
}

/* Concatenates what `promoted` gave, and closes the scope around it. */
static ambi_tensor *join(const char *name, ambi_scope scope, ambi_tensor *const *parts, int count,
                         int64_t axis) {
    if (!parts || !ambi_ok())
        return ambi_scope_return(scope, ambi_poison());
    ambi_concatenate_attributes along = {ambi_check_axis(name, axis, ambi_ndim(parts[0]))};
    ambi_tensor *joined = ambi_apply(&ambi_concatenate_primitive, &along, parts, count);
    if (!ambi_ok() && strcmp(name, "concatenate") != 0)
        ambi_explain(", in %s", name);
    return ambi_scope_return(scope, joined);
}

ambi_tensor *ambi_concatenate(ambi_tensor *const *tensors, int count, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    return join("concatenate", scope, promoted("concatenate", tensors, count), count, axis);
}

ambi_tensor *ambi_stack(ambi_tensor *const *tensors, int count, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **parts = promoted("stack", tensors, count);
    for (int i = 0; parts && i < count; i++) {
        ambi_check_axis("stack", axis, ambi_ndim(tensors[0]) + 1);
        ambi_require_same_shape("stack", &tensors[0]->array, &tensors[i]->array);
        parts[i] = ambi_expand_dims(parts[i], AMBI_DIMS(axis));
    }
    return join("stack", scope, parts, count, axis);
}

static ambi_tensor **with_axes(const char *name, ambi_tensor *const *tensors, int count, int ndim) {
    ambi_tensor **parts = promoted(name, tensors, count);
    for (int i = 0; parts && i < count; i++)
        parts[i] = ambi_atleast(parts[i], ndim);
    return parts;
}

ambi_tensor *ambi_vstack(ambi_tensor *const *tensors, int count) {
    ambi_scope scope = ambi_scope_open();
    return join("vstack", scope, with_axes("vstack", tensors, count, 2), count, 0);
}

ambi_tensor *ambi_hstack(ambi_tensor *const *tensors, int count) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **parts = with_axes("hstack", tensors, count, 1);
    return join("hstack", scope, parts, count, parts && ambi_ndim(parts[0]) > 1);
}

ambi_tensor *ambi_dstack(ambi_tensor *const *tensors, int count) {
    ambi_scope scope = ambi_scope_open();
    return join("dstack", scope, with_axes("dstack", tensors, count, 3), count, 2);
}

ambi_tensor *ambi_column_stack(ambi_tensor *const *tensors, int count) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **parts = with_axes("column_stack", tensors, count, 1);
    for (int i = 0; parts && i < count; i++)
        parts[i] = ambi_ndim(parts[i]) == 1 ? ambi_expand_dims(parts[i], AMBI_DIMS(1)) : parts[i];
    return join("column_stack", scope, parts, count, 1);
}

/* Nested lists */

typedef struct {
    int depth, ndim; /* of the lists, and of the result */
    AMBI_LIST(ambi_tensor *) leaves;
} nest_facts;

static void survey(const ambi_nest *nest, int level, nest_facts *facts) {
    if (nest->tensor && facts->leaves.count == 0)
        facts->depth = facts->ndim = level;
    if (nest->tensor ? level != facts->depth : facts->leaves.count && level >= facts->depth)
        ambi_fail(AMBI_VALUE_ERROR,
                  "block: the first tensor is in lists %d deep, and so must all be", facts->depth);
    else if (!nest->tensor && (nest->count < 1 || level == AMBI_MAX_DIMS))
        ambi_fail(AMBI_VALUE_ERROR, "block: no list may be empty, or more than %d deep",
                  AMBI_MAX_DIMS);
    else if (nest->tensor && AMBI_PUSH(facts->leaves, nest->tensor))
        facts->ndim = (int)ambi_max64(facts->ndim, ambi_ndim(nest->tensor));
    for (int i = 0; !nest->tensor && i < nest->count && ambi_ok(); i++)
        survey(&nest->items[i], level + 1, facts);
}

/* The lists of `nest` are `depth` deep. */
static ambi_tensor *assemble(const ambi_nest *nest, int depth, int ndim, ambi_dtype dtype) {
    if (nest->tensor)
        return ambi_with_leading_ones(ambi_settle_as(nest->tensor, dtype), ndim);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **parts = AMBI_TEMPORARY(ambi_tensor *, nest->count);
    for (int i = 0; parts && i < nest->count; i++)
        parts[i] = assemble(&nest->items[i], depth - 1, ndim, dtype);
    return join("block", scope, parts, nest->count, -depth);
}

ambi_tensor *ambi_join_nested(const ambi_nest *nest) {
    nest_facts facts = {0};
    survey(nest, 0, &facts);
    ambi_dtype dtype = ambi_result_type(facts.leaves.at, facts.leaves.count);
    free(facts.leaves.at);
    if (!ambi_ok())
        return ambi_poison();
    return nest->tensor ? ambi_full(ambi_shape(nest->tensor), nest->tensor, dtype)
                        : assemble(nest, facts.depth, facts.ndim, dtype);
}

/* Splits */

void ambi_array_split(ambi_tensor *x, int count, int64_t axis, ambi_tensor **pieces) {
    int along = ambi_check_axis("array_split", axis, ambi_ndim(x));
    if (count < 1) {
        ambi_fail(AMBI_VALUE_ERROR, "array_split: cannot make %d parts", count);
        return;
    }
    ambi_dim size = ambi_axis_size(x, along), each = ambi_dim_divide(size, count), start = 0;
    ambi_dim extra = ambi_dim_subtract(size, ambi_dim_multiply(each, count));
    for (int i = 0; i < count; i++) {
        ambi_dim stop = ambi_dim_add(ambi_dim_multiply(each, i + 1), ambi_dim_min(extra, i + 1));
        pieces[i] = ambi_slice(x, along, start, ambi_dim_subtract(stop, start), 1);
        start = stop;
    }
}

void ambi_split(ambi_tensor *x, const ambi_dim *cuts, int count, int64_t axis,
                ambi_tensor **pieces) {
    int along = ambi_check_axis("split", axis, ambi_ndim(x));
    ambi_dim size = ambi_axis_size(x, along), each = count > 0 ? ambi_dim_divide(size, count) : 0;
    if (count < 1 || (!cuts && !ambi_dim_require_equal(ambi_dim_multiply(each, count), size)))
        ambi_fail(AMBI_VALUE_ERROR,
                  "split: axis %d of shape %s does not divide into %d equal parts; see array_split",
                  along, AMBI_SHAPE_TEXT(&x->array), count);
    ambi_index_item items[AMBI_MAX_DIMS];
    for (int other = 0; other < along; other++)
        items[other] = AMBI_RANGE(AMBI_OPEN, AMBI_OPEN, 1);
    for (int i = 0; i < count; i++) {
        if (cuts)
            items[along] =
                AMBI_RANGE(i ? cuts[i - 1] : AMBI_OPEN, i + 1 < count ? cuts[i] : AMBI_OPEN, 1);
        pieces[i] = cuts ? ambi_index(x, items, along + 1)
                         : ambi_slice(x, along, ambi_dim_multiply(each, i), each, 1);
    }
}
