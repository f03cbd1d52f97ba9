#include "ops/primitives/sharded.h"

#include "ops/primitives/gather.h"

/* A gather or a scatter. Its operands are `x`, the values if it scatters, and the indices. */
typedef struct {
    const ambi_launch *call;
    const ambi_gather_attributes *how;
    bool scatters;
    int first_index, index_count;
    int place_ndim, selected_ndim;
} selecting;

static selecting describe(const ambi_launch *call) {
    selecting s = {call, call->attributes, call->primitive == &ambi_scatter_primitive};
    s.first_index = 1 + s.scatters;
    s.index_count = call->in_count - s.first_index;
    for (int i = s.first_index; i < call->in_count; i++)
        s.place_ndim = call->in[i].ndim > s.place_ndim ? call->in[i].ndim : s.place_ndim;
    s.selected_ndim = call->in->ndim + (s.how->aligned ? 0 : s.place_ndim - s.index_count);
    return s;
}

/* Signatures */

/* For an operand that broadcasts: its axis that is `back` from the end, if it really has that. */
static ambi_sbp from_end(const ambi_array *x, int back) {
    return (ambi_sbp)(x->ndim >= back && x->shape[x->ndim - back] != 1 ? x->ndim - back
                                                                       : AMBI_BROADCAST);
}

/* `selected` is an axis of the selected elements, and `place` one of the places, or -1. */
static void offer(const selecting *s, ambi_signatures *list, ambi_sbp x, int selected, int place) {
    ambi_sbp *row = ambi_add_signature(list);
    row[0] = x;
    for (int i = s->first_index; place >= 0 && i < s->call->in_count; i++)
        row[i] = from_end(&s->call->in[i], s->place_ndim - place);
    if (s->scatters)
        row[1] = from_end(&s->call->in[1], s->selected_ndim - selected);
    row[s->call->in_count] = (ambi_sbp)(s->scatters ? x : selected);
}

static bool indices_span(const selecting *s, int place) {
    for (int i = s->first_index; i < s->call->in_count; i++)
        if (ambi_is_split(from_end(&s->call->in[i], s->place_ndim - place)))
            return true;
    return false;
}

/* Ranks that have different places can each add theirs to a partial sum. */
static void offer_places(const selecting *s, ambi_signatures *list) {
    const ambi_gather_attributes *how = s->how;
    for (int place = 0; place < s->place_ndim && (!s->scatters || how->add); place++) {
        bool is_free = !how->aligned || how->axes >> place & 1 || s->call->in->shape[place] == 1;
        if (is_free && indices_span(s, place))
            offer(s, list, s->scatters ? AMBI_PARTIAL_SUM : AMBI_BROADCAST,
                  place + (how->aligned ? 0 : (int)how->position), place);
    }
}

static void offer_other_axes(const selecting *s, ambi_signatures *list) {
    const ambi_gather_attributes *how = s->how;
    for (int axis = 0, other = 0; axis < s->call->in->ndim; axis++) {
        if (how->axes >> axis & 1)
            continue;
        if (!how->aligned)
            offer(s, list, (ambi_sbp)axis, other + (other < how->position ? 0 : s->place_ndim), -1);
        else if (s->call->in->shape[axis] != 1)
            offer(s, list, (ambi_sbp)axis, axis, axis);
        other++;
    }
}

void ambi_offer_gather(const ambi_launch *call, ambi_signatures *list) {
    selecting s = describe(call);
    offer_places(&s, list);
    offer_other_axes(&s, list);
    ambi_sbp *row = ambi_add_signature(list);
    row[0] = row[s.scatters] = row[call->in_count] = AMBI_PARTIAL_SUM;
    int axis = __builtin_ctzll((uint64_t)s.how->axes);
    if (s.index_count > 1 || (s.scatters && !s.how->add) || call->in->shape[axis] <= 0 ||
        call->in->dtype == AMBI_BOOL)
        return;
    row = ambi_add_signature(list);
    row[0] = (ambi_sbp)axis;
    row[call->in_count] = (ambi_sbp)(s.scatters ? axis : AMBI_PARTIAL_SUM);
}

/* Pieces of the indexed axis */

/* The indices, counted from the start. A gather from zeros of the whole length checks them. */
static ambi_tensor *checked(const selecting *s, ambi_tensor *indices, int axis) {
    ambi_dims line = {axis + 1};
    for (int i = 0; i <= axis; i++)
        line.at[i] = i < axis ? 1 : s->call->in->shape[axis];
    ambi_gather_attributes how = ambi_along(axis, (ambi_gather_caller)s->how->caller);
    how.wraps = s->how->wraps;
    ambi_tensor *flat = ambi_reshape(indices, AMBI_DIMS(ambi_element_count(indices)));
    ambi_tensor *zeros = ambi_gather_from(ambi_zeros_view(line, AMBI_INT64), how, &flat);
    indices = ambi_add(ambi_astype(indices, AMBI_INT64), ambi_reshape(zeros, ambi_shape(indices)));
    return ambi_remainder(indices, ambi_integer(line.at[axis]));
}

/* Makes the index one into this rank's piece. Returns where it fell there, in a shape that
 * broadcasts to the selected elements. */
static ambi_tensor *localize(ambi_sharded_call *call, const selecting *s, int axis) {
    ambi_portion own = ambi_own_portion(call, 0, axis);
    ambi_tensor **index = &call->pieces[s->first_index], *zero = ambi_integer(0);
    *index = ambi_subtract(checked(s, *index, axis), ambi_integer(own.start));
    ambi_tensor *inside = ambi_logical_and(ambi_greater_equal(*index, zero),
                                           ambi_less(*index, ambi_integer(own.count)));
    *index = ambi_where(inside, *index, zero);
    ambi_dims shape = ambi_shape(inside);
    while (!s->how->aligned && shape.count < s->selected_ndim - s->how->position)
        shape.at[shape.count++] = 1;
    return ambi_reshape(inside, shape);
}

/* A piece with none of the axis is given a row, so that it has one to index. */
static ambi_tensor *with_a_row(ambi_tensor *piece, int axis) {
    ambi_dims shape = ambi_shape(piece);
    if (!ambi_ok() || shape.at[axis] != 0)
        return piece;
    shape.at[axis] = 1;
    return ambi_zeros_view(shape, ambi_dtype_of(piece));
}

static int split_indexed_axis(const ambi_sharded_call *call, const selecting *s) {
    uint32_t axes = ambi_split_axes(call->in->sharding) & (uint32_t)s->how->axes;
    return axes ? __builtin_ctz(axes) : -1;
}

void ambi_gather_pieces(ambi_sharded_call *call) {
    selecting s = describe(call->launch);
    int axis = split_indexed_axis(call, &s);
    ambi_tensor *inside = axis < 0 ? NULL : localize(call, &s, axis);
    if (inside)
        call->pieces[0] = with_a_row(call->pieces[0], axis);
    ambi_run_on_pieces(call, s.how);
    if (inside)
        call->results[0] = ambi_where(inside, call->results[0], ambi_integer(0));
}

void ambi_scatter_pieces(ambi_sharded_call *call) {
    selecting s = describe(call->launch);
    int axis = split_indexed_axis(call, &s);
    ambi_tensor *piece = call->pieces[0];
    if (axis >= 0) {
        call->pieces[1] = ambi_where(localize(call, &s, axis), call->pieces[1], ambi_integer(0));
        call->pieces[0] = with_a_row(piece, axis);
    }
    ambi_run_on_pieces(call, s.how);
    if (call->pieces[0] != piece)
        call->results[0] = ambi_slice(call->results[0], axis, 0, 0, 1);
}
