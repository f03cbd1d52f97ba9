#include "ops/global/pieces.h"

#include "ops/global/collectives.h"

ambi_tensor *ambi_no_piece(ambi_dtype dtype) {
    return ambi_zeros_view(AMBI_DIMS(0), dtype);
}

static const ambi_sharding *along_line(const ambi_placement *line, ambi_sbp sbp) {
    ambi_sbp all[AMBI_MAX_MESH_AXES];
    for (int axis = 0; axis < AMBI_MAX_MESH_AXES; axis++)
        all[axis] = sbp;
    return ambi_make_sharding(line, all);
}

/* Along one axis of the mesh */

typedef struct {
    ambi_tensor *piece;
    const ambi_dims *shape;
    const ambi_sharding *now, *to;
} changing;

/* The block that the ranks of a line have between them, with zeros outside this rank's part. */
static ambi_tensor *padded(ambi_tensor *piece, ambi_dims block, int axis, ambi_portion own) {
    ambi_dims before = block, after = block;
    before.at[axis] = own.start;
    after.at[axis] = ambi_dim_subtract(block.at[axis], ambi_dim_add(own.start, own.count));
    ambi_dtype dtype = ambi_dtype_of(piece);
    return ambi_concatenate(
        AMBI_TENSORS(ambi_zeros_view(before, dtype), piece, ambi_zeros_view(after, dtype)), axis);
}

static ambi_tensor *change_in_line(ambi_tensor *piece, const ambi_transfer *step) {
    ambi_sbp from = step->from->sbp[0], to = step->to->sbp[0];
    int own = step->from->placement->own;
    if (step->from->placement->count == 1)
        return piece;
    if (from == AMBI_BROADCAST && to == AMBI_PARTIAL_SUM)
        return own == 0 ? piece : ambi_zeros_view(step->shape, ambi_dtype_of(piece));
    if (from == AMBI_BROADCAST) {
        ambi_portion part = ambi_portion_of(step->to, own, to, step->shape.at[to]);
        return ambi_slice(piece, to, part.start, part.count, 1);
    }
    if (to == AMBI_PARTIAL_SUM)
        return padded(piece, step->shape, from,
                      ambi_portion_of(step->from, own, from, step->shape.at[from]));
    return ambi_apply_transfer(piece, step);
}

/* No later axis of the mesh may split an axis of the tensor that this one does, before or after. */
static void change_along(changing *c, int mesh_axis, ambi_sbp sbp) {
    if (!ambi_ok() || c->now->sbp[mesh_axis] == sbp)
        return;
    const ambi_placement *line = ambi_placement_line(c->now->placement, 1U << mesh_axis);
    ambi_transfer step = {
        along_line(line, c->now->sbp[mesh_axis]), along_line(line, sbp),
        ambi_piece_shape(ambi_sharding_with(c->now, mesh_axis, AMBI_BROADCAST), *c->shape)};
    c->now = ambi_sharding_with(c->now, mesh_axis, sbp);
    if (ambi_ok())
        c->piece = change_in_line(c->piece, &step);
}

/* Within a placement */

static uint32_t bit_of(ambi_sbp sbp) {
    return ambi_is_split(sbp) ? 1U << sbp : 0;
}

/* The axes of the tensor that the mesh's axes from `first` to `end` split, before or after. With
 * `changed`, only where those differ. */
static uint32_t axes_involved(const changing *c, int first, int end, bool changed) {
    uint32_t axes = 0;
    for (int m = first; m < end && ambi_ok(); m++)
        if (!changed || c->now->sbp[m] != c->to->sbp[m])
            axes |= bit_of(c->now->sbp[m]) | bit_of(c->to->sbp[m]);
    return axes;
}

bool ambi_is_all_reduce(const ambi_sharding *from, const ambi_sharding *to, const ambi_dims *shape,
                        ambi_transfer *transfer) {
    if (!from || !to || from->placement != to->placement || !ambi_holds_piece(from))
        return false;
    uint32_t axes =
        ambi_mesh_axes_with(from, AMBI_PARTIAL_SUM) & ambi_mesh_axes_with(to, AMBI_BROADCAST);
    for (int m = 0; m < from->placement->mesh.count; m++)
        if (!(axes >> m & 1) && from->sbp[m] != to->sbp[m])
            return false;
    const ambi_placement *line = axes ? ambi_placement_line(from->placement, axes) : NULL;
    line = ambi_placement_union(line, line);
    if (!line || line->count == 1)
        return false;
    *transfer = (ambi_transfer){along_line(line, AMBI_PARTIAL_SUM), ambi_broadcast_over(line),
                                ambi_piece_shape(from, *shape)};
    return ambi_ok();
}

/* Steps that make the pieces smaller come first, so that the others move less. Where several axes
 * of the mesh split one of the tensor, the inner ones are undone for a change of an outer one. */
static void change_within(changing *c) {
    int count = (int)c->now->placement->mesh.count;
    for (int m = 0; m < count && ambi_ok(); m++) {
        uint32_t others = axes_involved(c, 0, m, false) | axes_involved(c, m + 1, count, false);
        if (!ambi_is_split(c->now->sbp[m]) && bit_of(c->to->sbp[m]) & ~others)
            change_along(c, m, c->to->sbp[m]);
    }
    ambi_transfer sum;
    if (ambi_is_all_reduce(c->now, c->to, c->shape, &sum)) {
        c->piece = ambi_apply_transfer(c->piece, &sum);
        return;
    }
    for (int m = count - 1; m > 0 && ambi_ok(); m--)
        if (bit_of(c->now->sbp[m]) & axes_involved(c, 0, m, true))
            change_along(c, m, AMBI_BROADCAST);
    for (int m = 0; m < count && ambi_ok(); m++)
        if (c->now->sbp[m] == AMBI_PARTIAL_SUM && c->to->sbp[m] == AMBI_BROADCAST)
            change_along(c, m, AMBI_BROADCAST);
    for (int m = 0; m < count && ambi_ok(); m++)
        change_along(c, m, c->to->sbp[m]);
}

static ambi_tensor *within(ambi_tensor *piece, const ambi_dims *shape, const ambi_sharding *from,
                           const ambi_sharding *to) {
    changing c = {piece, shape, from, to};
    if (!ambi_ok() || from == to)
        return piece;
    if (!ambi_holds_piece(from))
        return ambi_no_piece(ambi_dtype_of(piece));
    change_within(&c);
    return c.piece;
}

/* Between placements */

static bool has_all_of(const ambi_placement *a, const ambi_placement *b) {
    for (int i = 0; i < b->count; i++)
        if (a->positions[b->ranks[i]] < 0)
            return false;
    return true;
}

static ambi_tensor *from_whole(ambi_tensor *x, const ambi_dims *shape, const ambi_sharding *to) {
    return ambi_holds_piece(to) ? within(x, shape, ambi_broadcast_over(to->placement), to)
                                : ambi_no_piece(ambi_dtype_of(x));
}

ambi_tensor *ambi_change_piece(ambi_tensor *piece, const ambi_dims *shape,
                               const ambi_sharding *from, const ambi_sharding *to) {
    if (from == to || !ambi_ok())
        return piece;
    if (!from)
        return from_whole(piece, shape, to);
    if (!to && !(to = ambi_broadcast_over(ambi_world_placement())))
        return ambi_poison();
    if (from->placement == to->placement)
        return within(piece, shape, from, to);
    ambi_transfer move = {ambi_without_partial_sums(from), ambi_without_partial_sums(to), *shape};
    piece = within(piece, shape, from, move.from);
    if (!ambi_ok())
        return ambi_poison();
    if (!ambi_split_axes(from) && has_all_of(from->placement, to->placement))
        return from_whole(piece, shape, to);
    if (ambi_holds_piece(from) || ambi_holds_piece(to))
        piece = ambi_apply_transfer(piece, &move);
    return within(piece, shape, move.to, to);
}

ambi_tensor *ambi_piece_in(ambi_tensor *x, const ambi_sharding *sharding) {
    ambi_dims shape = ambi_shape(x);
    return ambi_change_piece(ambi_own_part(x), &shape, x->piece ? x->sharding : NULL, sharding);
}

/* Among some of the ranks */

ambi_tensor *ambi_rebalance(ambi_tensor *piece, int axis, ambi_dim size,
                            const ambi_sharding *sharding, int split, ambi_cut from, ambi_cut to) {
    if (!ambi_ok())
        return ambi_poison();
    const ambi_sharding *along = along_line(
        ambi_placement_line(sharding->placement, ambi_mesh_axes_with(sharding, (ambi_sbp)split)),
        (ambi_sbp)axis);
    ambi_transfer transfer = {along, along, ambi_shape(piece), axis, {from, to}};
    transfer.shape.at[axis] = size;
    return ambi_apply_transfer(piece, &transfer);
}

ambi_tensor *ambi_piece_of_first(ambi_tensor *piece, const ambi_sharding *sharding) {
    uint32_t axes = ambi_mesh_axes_with(sharding, AMBI_BROADCAST);
    if (!axes || !ambi_holds_piece(sharding))
        return piece;
    const ambi_placement *line = ambi_placement_line(sharding->placement, axes);
    ambi_dims shape = ambi_shape(piece);
    const ambi_sharding *first = ambi_broadcast_over(ambi_first_rank_of(line));
    return ambi_change_piece(ambi_change_piece(piece, &shape, NULL, first), &shape, first,
                             ambi_broadcast_over(line));
}
