#include "compiler/simplify/fills.h"

typedef struct {
    const ambi_slice_attributes *slices[AMBI_MOST_PIECES];
    ambi_value *values[AMBI_MOST_PIECES];
    int count;
} chain;

/* False unless the slice is a known range along the chain's axis, apart from all the others. */
static bool add_piece(chain *c, const ambi_slice_attributes *slice, ambi_value *value) {
    if (c->count == AMBI_MOST_PIECES || slice->step != 1 || slice->start < 0 || slice->count <= 0)
        return false;
    for (int i = 0; i < c->count; i++) {
        const ambi_slice_attributes *other = c->slices[i];
        if (other->axis != slice->axis || (other->start < slice->start + slice->count &&
                                           slice->start < other->start + other->count))
            return false;
    }
    c->slices[c->count] = slice;
    c->values[c->count++] = value;
    return true;
}

/* Adds the updates that made `x`, and returns the fill that they began with, or NULL. */
static ambi_value *follow(chain *c, const ambi_value *x) {
    const ambi_node *node = x->producer;
    for (; node && node->primitive == &ambi_slice_update_primitive; node = node->in[0]->producer)
        if (!add_piece(c, node->attributes, node->in[1]))
            return NULL;
    return node && node->primitive == &ambi_broadcast_primitive && node->in[0]->type.ndim == 0
               ? node->in[0]
               : NULL;
}

ambi_value *ambi_fill_of_slice(ambi_value *x, const ambi_slice_attributes *slice) {
    chain c = {.count = 0};
    return add_piece(&c, slice, NULL) ? follow(&c, x) : NULL;
}

int ambi_complete_pieces(ambi_value *x, const ambi_slice_attributes *slice, ambi_value *last,
                         ambi_value *pieces[AMBI_MOST_PIECES]) {
    chain c = {.count = 0};
    if (!add_piece(&c, slice, last) || !follow(&c, x))
        return 0;
    int64_t covered = 0;
    for (int i = 0; i < c.count; i++) {
        int before = 0;
        for (int j = 0; j < c.count; j++)
            before += c.slices[j]->start < c.slices[i]->start;
        pieces[before] = c.values[i];
        covered += c.slices[i]->count;
    }
    return covered == x->type.shape[slice->axis] ? c.count : 0;
}
