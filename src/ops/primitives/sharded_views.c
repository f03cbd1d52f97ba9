#include "ops/primitives/sharded.h"

#include "ops/global/pieces.h"
#include "ops/primitives/views.h"

/* reshape */

/* Whether as many elements come before each axis. Where a symbol hides that, as in the rows that a
 * loop has stacked, the sizes from the axes on may still show it. */
static bool begin_together(const ambi_array *x, int from, const ambi_dims *shape, int to) {
    return ambi_dim_product(x->shape, from) == ambi_dim_product(shape->at, to) ||
           ambi_dim_product(x->shape + from, x->ndim - from) ==
               ambi_dim_product(shape->at + to, (int)shape->count - to);
}

void ambi_offer_reshape(const ambi_launch *call, ambi_signatures *list) {
    const ambi_array *x = call->in;
    const ambi_dims *shape = &list->types->shape;
    AMBI_OFFER(list, AMBI_PARTIAL_SUM, AMBI_PARTIAL_SUM);
    bool empty = ambi_dim_product(x->shape, x->ndim) == 0;
    for (int from = 0; from < x->ndim; from++) {
        for (int to = 0; to < shape->count; to++) {
            bool same = x->shape[from] == shape->at[to];
            bool leads = (x->shape[from] != 1 && shape->at[to] != 1 && !empty) ||
                         (same && from == 0 && to == 0);
            if (leads && begin_together(x, from, shape, to))
                ambi_offer(list, (ambi_sbp[]){(ambi_sbp)from, (ambi_sbp)to});
        }
    }
}

static int axis_after(const ambi_sharded_call *call, int axis) {
    uint32_t mesh_axes = ambi_mesh_axes_with(call->in->sharding, (ambi_sbp)axis);
    return call->out->sharding->sbp[__builtin_ctz(mesh_axes)];
}

static bool is_multiple(ambi_dim size, int64_t parts) {
    return ambi_dim_multiply(ambi_dim_divide(size, parts), parts) == size;
}

static bool is_cut_alike(const ambi_sharded_call *call, int axis) {
    ambi_dim before = call->launch->in->shape[axis];
    ambi_dim after = call->types->shape.at[axis_after(call, axis)];
    int64_t parts = ambi_piece_count(call->in->sharding, axis);
    return before == after || (is_multiple(before, parts) && is_multiple(after, parts));
}

bool ambi_reshape_rebalances(const ambi_sharded_call *call) {
    for (int axis = 0; axis < call->launch->in->ndim; axis++)
        if (ambi_splits(call, 0, axis) && !is_cut_alike(call, axis))
            return true;
    return false;
}

/* The next split axis after `axis`, or `ndim`. */
static int next_split(uint32_t split, int axis, int ndim) {
    uint32_t later = split >> (axis + 1) << (axis + 1);
    return later ? __builtin_ctz(later) : ndim;
}

/* The usual cut of `axis`, seen in that axis merged with all up to the next split one. */
static ambi_cut merged_cut(const ambi_dim *shape, int ndim, uint32_t split, int axis) {
    ambi_dim scale = ambi_dim_product(shape + axis + 1, next_split(split, axis, ndim) - axis - 1);
    return (ambi_cut){shape[axis], scale, 0, 1};
}

static ambi_tensor *rebalanced(const ambi_sharded_call *call) {
    const ambi_array *x = call->launch->in, *piece = &call->pieces[0]->array;
    const ambi_dims *shape = &call->types->shape;
    uint32_t split = ambi_split_axes(call->in->sharding);
    ambi_dims merged = AMBI_NO_DIMS;
    for (int axis = 0, end; axis < x->ndim; axis = end) {
        end = next_split(split, axis, x->ndim);
        merged.at[merged.count++] = ambi_dim_product(piece->shape + axis, end - axis);
    }
    ambi_tensor *y = ambi_reshape(call->pieces[0], merged);
    for (int axis = 0, run = 0; axis < x->ndim; axis = next_split(split, axis, x->ndim), run++) {
        if (!(split >> axis & 1) || is_cut_alike(call, axis))
            continue;
        ambi_cut from = merged_cut(x->shape, x->ndim, split, axis);
        ambi_cut to = merged_cut(shape->at, (int)shape->count, ambi_split_axes(call->out->sharding),
                                 axis_after(call, axis));
        y = ambi_rebalance(y, run, ambi_dim_multiply(from.length, from.scale), call->in->sharding,
                           axis, from, to);
    }
    return y;
}

void ambi_reshape_pieces(ambi_sharded_call *call) {
    ambi_tensor *piece = ambi_reshape_rebalances(call) ? rebalanced(call) : call->pieces[0];
    call->results[0] = ambi_apply(&ambi_reshape_primitive,
                                  &(ambi_dims_attributes){ambi_result_shape(call, 0)}, &piece, 1);
}

/* slice and slice_update */

void ambi_offer_slice(const ambi_launch *call, ambi_signatures *list) {
    const ambi_slice_attributes *slice = call->attributes;
    ambi_offer_all(list, AMBI_PARTIAL_SUM);
    for (int axis = 0; axis < call->in->ndim; axis++)
        if (axis != slice->axis || slice->step > 0)
            ambi_offer_all(list, axis);
}

bool ambi_slice_rebalances(const ambi_sharded_call *call) {
    const ambi_slice_attributes *slice = call->launch->attributes;
    return ambi_piece_count(call->in->sharding, (int)slice->axis) > 1 &&
           slice->count != call->launch->in->shape[slice->axis];
}

/* Where the borders of input 0's pieces fall in the slice. */
static ambi_cut cut_of_slice(const ambi_sharded_call *call) {
    const ambi_slice_attributes *slice = call->launch->attributes;
    return (ambi_cut){call->launch->in->shape[slice->axis], 1, slice->start, slice->step};
}

/* What lies of the slice in this rank's piece of input 0. */
static ambi_slice_attributes own_slice(const ambi_sharded_call *call) {
    ambi_slice_attributes slice = *(const ambi_slice_attributes *)call->launch->attributes;
    const ambi_sharding *sharding = call->in->sharding;
    int axis = (int)slice.axis;
    if (ambi_piece_count(sharding, axis) == 1)
        return slice;
    ambi_portion piece = ambi_own_portion(call, 0, axis);
    if (!ambi_slice_rebalances(call))
        return (ambi_slice_attributes){axis, 0, piece.count, 1};
    ambi_cut cut = cut_of_slice(call);
    ambi_portion kept =
        ambi_cut_portion(sharding, sharding->placement->own, axis, slice.count, &cut);
    ambi_dim first = ambi_dim_add(slice.start, ambi_dim_multiply(kept.start, slice.step));
    slice.start = ambi_dim_min(ambi_dim_max(ambi_dim_subtract(first, piece.start), 0), piece.count);
    slice.count = kept.count;
    return slice;
}

static ambi_tensor *recut(const ambi_sharded_call *call, ambi_tensor *part, ambi_cut from,
                          ambi_cut to) {
    const ambi_slice_attributes *slice = call->launch->attributes;
    return ambi_slice_rebalances(call)
               ? ambi_rebalance(part, (int)slice->axis, slice->count, call->in->sharding,
                                (int)slice->axis, from, to)
               : part;
}

void ambi_slice_pieces(ambi_sharded_call *call) {
    ambi_slice_attributes slice = own_slice(call);
    ambi_run_on_pieces(call, &slice);
    call->results[0] = recut(call, call->results[0], cut_of_slice(call), (ambi_cut){0});
}

void ambi_update_pieces(ambi_sharded_call *call) {
    ambi_slice_attributes slice = own_slice(call);
    call->pieces[1] = recut(call, call->pieces[1], (ambi_cut){0}, cut_of_slice(call));
    ambi_run_on_pieces(call, &slice);
}
