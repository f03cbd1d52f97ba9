/* Coordinates over several axes. */
#include "ops/global/layouts.h"
#include "ops/global/stage.h"
#include "ops/ops.h"

void ambi_meshgrid(ambi_tensor *const *vectors, int count, int flags, ambi_tensor **grids) {
    ambi_scope scope = ambi_scope_open();
    bool swaps = flags & AMBI_GRID_CARTESIAN && count > 1;
    ambi_dims shape = AMBI_NO_DIMS, ones = AMBI_NO_DIMS;
    for (int axis = 0; axis < count; axis++) {
        ambi_tensor *vector = ambi_prepare(vectors[swaps && axis < 2 ? 1 - axis : axis]);
        ambi_dims_push("meshgrid", &shape, ambi_element_count(vector));
        ambi_dims_push("meshgrid", &ones, 1);
    }
    for (int i = 0; i < count; i++) {
        ambi_dims own = ones;
        int axis = swaps && i < 2 ? 1 - i : i;
        if (ambi_ok())
            own.at[axis] = shape.at[axis];
        ambi_tensor *grid = ambi_reshape(ambi_atleast(vectors[i], 0), own);
        grid = flags & AMBI_GRID_SPARSE ? grid : ambi_broadcast_to(grid, shape);
        grids[i] = flags & AMBI_GRID_VIEWS ? grid : ambi_copy(grid);
    }
    ambi_scope_return_many(scope, grids, count);
}

ambi_tensor *ambi_indices(ambi_dims shape, ambi_dtype dtype) {
    dtype = ambi_dtype_or("indices", dtype, AMBI_INT64);
    if (!ambi_check_shape("indices", &shape) || !ambi_require_room("indices", shape, dtype))
        return ambi_poison();
    if (shape.count == 0)
        return ambi_zeros(AMBI_DIMS(0), dtype);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *ranges[AMBI_MAX_DIMS], *grids[AMBI_MAX_DIMS];
    for (int axis = 0; axis < shape.count; axis++)
        ranges[axis] = ambi_arange(0, shape.at[axis], 1, dtype);
    ambi_meshgrid(ranges, (int)shape.count, AMBI_GRID_VIEWS, grids);
    return ambi_scope_return(scope, ambi_stack(grids, (int)shape.count, 0));
}

void ambi_ix(ambi_tensor *const *vectors, int count, ambi_tensor **indices) {
    ambi_scope scope = ambi_scope_open();
    for (int i = 0; i < count; i++) {
        if (ambi_ndim(vectors[i]) != 1)
            ambi_fail(AMBI_VALUE_ERROR, "ix_: needs vectors, not shape %s",
                      AMBI_SHAPE_TEXT(&vectors[i]->array));
        indices[i] =
            ambi_dtype_of(vectors[i]) == AMBI_BOOL ? ambi_flatnonzero(vectors[i]) : vectors[i];
    }
    for (int i = 0; i < count * count; i++)
        if (!ambi_may_differ(indices[i / count]))
            indices[i / count] = ambi_placed_with(indices[i / count], vectors[i % count]);
    ambi_meshgrid(indices, count, AMBI_GRID_SPARSE | AMBI_GRID_VIEWS, indices);
    ambi_scope_return_many(scope, indices, count);
}
