#include "ops/primitives/sharded.h"

#include <math.h>

#include "ops/global/pieces.h"
#include "ops/primitives/reduce.h"

static const ambi_reduce_attributes *attributes_of(const ambi_launch *call) {
    return call->attributes;
}

static bool gives_partial_sum(const ambi_launch *call) {
    return call->primitive == &ambi_sum_primitive && attributes_of(call)->dtype != AMBI_BOOL;
}

static bool finds_position(const ambi_primitive *primitive) {
    return primitive == &ambi_argmax_primitive || primitive == &ambi_argmin_primitive;
}

void ambi_offer_reduction(const ambi_launch *call, ambi_signatures *list) {
    uint32_t reduced = (uint32_t)attributes_of(call)->axes;
    if (gives_partial_sum(call) && list->types->dtype == call->in->dtype)
        ambi_offer_all(list, AMBI_PARTIAL_SUM);
    for (int axis = 0; axis < call->in->ndim; axis++) {
        if (!(reduced >> axis & 1))
            ambi_offer_all(list, axis);
        else
            AMBI_OFFER(list, (ambi_sbp)axis,
                       gives_partial_sum(call) ? AMBI_PARTIAL_SUM : AMBI_BROADCAST);
    }
}

/* The value that no other loses to. */
static ambi_tensor *worst(ambi_dtype dtype, bool seeks_largest) {
    if (ambi_is_kind(dtype, AMBI_REAL))
        return ambi_astype(ambi_scalar(seeks_largest ? -INFINITY : INFINITY), dtype);
    int64_t highest = (int64_t)(UINT64_MAX >> (65 - 8 * ambi_dtype_size(dtype)));
    ambi_tensor *lowest = ambi_astype(
        ambi_is_kind(dtype, AMBI_SIGNED) ? ambi_integer(-highest - 1) : ambi_boolean(false), dtype);
    return seeks_largest ? lowest : ambi_invert(lowest);
}

/* An empty piece has no extreme, so one that may be empty gets an element that does not count. */
static ambi_tensor *never_empty(ambi_tensor *piece, uint32_t axes, bool seeks_largest) {
    for (int axis = 0; axis < ambi_ndim(piece); axis++) {
        ambi_dims shape = ambi_shape(piece);
        if (!(axes >> axis & 1) || ambi_dim_min(shape.at[axis], 1) == 1)
            continue;
        shape.at[axis] = 1;
        ambi_tensor *filler = ambi_broadcast_to(worst(ambi_dtype_of(piece), seeks_largest), shape);
        piece = ambi_concatenate(AMBI_TENSORS(piece, filler), axis);
    }
    return piece;
}

/* What each rank has found, side by side along the axes that were split. */
static ambi_tensor *from_every_rank(const ambi_sharded_call *call, ambi_tensor *found,
                                    uint32_t axes) {
    ambi_dims shape = call->types->shape;
    for (int axis = 0; axis < shape.count; axis++)
        if (axes >> axis & 1)
            shape.at[axis] = ambi_piece_count(call->in->sharding, axis);
    return ambi_change_piece(found, &shape, call->in->sharding, call->out->sharding);
}

/* A position counts through all the reduced axes, first of `piece` and then of the whole. */
static ambi_tensor *in_whole(const ambi_sharded_call *call, ambi_tensor *piece,
                             ambi_tensor *position) {
    ambi_tensor *total = ambi_integer(0);
    ambi_dim stride = 1;
    for (int axis = ambi_ndim(piece) - 1; axis >= 0; axis--) {
        if (!(attributes_of(call->launch)->axes >> axis & 1))
            continue;
        ambi_tensor *size = ambi_dim_scalar(ambi_axis_size(piece, axis));
        ambi_tensor *index = ambi_add(ambi_remainder(position, size),
                                      ambi_dim_scalar(ambi_own_portion(call, 0, axis).start));
        total = ambi_add(total, ambi_multiply(index, ambi_dim_scalar(stride)));
        position = ambi_floor_divide(position, size);
        stride = ambi_dim_multiply(stride, call->launch->in->shape[axis]);
    }
    return total;
}

/* The lowest among the ranks that have the extreme, which is NaN if any has that. */
static ambi_tensor *find_position(const ambi_sharded_call *call, ambi_tensor *piece,
                                  uint32_t split) {
    const ambi_launch *launch = call->launch;
    const ambi_primitive *extreme =
        launch->primitive == &ambi_argmax_primitive ? &ambi_max_primitive : &ambi_min_primitive;
    ambi_reduce_attributes of_values = {attributes_of(launch)->axes, ambi_dtype_of(piece)};
    ambi_tensor *position = ambi_apply(launch->primitive, launch->attributes, &piece, 1);
    ambi_tensor *positions = from_every_rank(call, in_whole(call, piece, position), split);
    ambi_tensor *values = from_every_rank(call, ambi_apply(extreme, &of_values, &piece, 1), split);
    ambi_tensor *wins = ambi_logical_or(
        ambi_equal(values, ambi_apply(extreme, &of_values, &values, 1)), ambi_isnan(values));
    positions = ambi_where(wins, positions, ambi_integer(INT64_MAX));
    return ambi_apply(&ambi_min_primitive, launch->attributes, &positions, 1);
}

void ambi_reduce_pieces(ambi_sharded_call *call) {
    const ambi_launch *launch = call->launch;
    const ambi_primitive *primitive = launch->primitive;
    uint32_t split = ambi_split_axes(call->in->sharding) & (uint32_t)attributes_of(launch)->axes;
    if (!split || gives_partial_sum(launch)) {
        ambi_run_on_pieces(call, launch->attributes);
        return;
    }
    ambi_tensor *piece = call->pieces[0];
    if (primitive != &ambi_sum_primitive && primitive != &ambi_prod_primitive)
        piece = never_empty(
            piece, split, primitive == &ambi_max_primitive || primitive == &ambi_argmax_primitive);
    if (finds_position(primitive)) {
        call->results[0] = find_position(call, piece, split);
        return;
    }
    ambi_tensor *found =
        from_every_rank(call, ambi_apply(primitive, launch->attributes, &piece, 1), split);
    call->results[0] = ambi_apply(primitive, launch->attributes, &found, 1);
}
