#include "tensor/sharding.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

/* Layouts */

const ambi_sharding *ambi_make_sharding(const ambi_placement *placement, const ambi_sbp *sbp) {
    if (!placement)
        return NULL;
    ambi_sharding wanted = {placement}, *made = NULL;
    for (int axis = 0; axis < AMBI_MAX_MESH_AXES; axis++)
        wanted.sbp[axis] =
            (ambi_sbp)(sbp && axis < placement->mesh.count ? sbp[axis] : AMBI_BROADCAST);
    const ambi_sharding *_Atomic *list = &((ambi_placement *)placement)->shardings;
    for (wanted.next = *list;;) {
        for (const ambi_sharding *known = wanted.next; known; known = known->next) {
            if (memcmp(known->sbp, wanted.sbp, sizeof wanted.sbp) == 0) {
                free(made);
                return known;
            }
        }
        if (!made && !(made = ambi_allocate(sizeof *made)))
            return NULL;
        wanted.hash = ambi_hash(placement->hash, wanted.sbp, sizeof wanted.sbp);
        *made = wanted;
        if (atomic_compare_exchange_strong(list, &wanted.next, made))
            return made;
    }
}

const ambi_sharding *ambi_broadcast_over(const ambi_placement *placement) {
    return ambi_make_sharding(placement, NULL);
}

ambi_dims ambi_sbp_in(const ambi_sharding *sharding) {
    ambi_dims sbp = AMBI_NO_DIMS;
    for (; sharding && sbp.count < sharding->placement->mesh.count; sbp.count++)
        sbp.at[sbp.count] = sharding->sbp[sbp.count];
    return sbp;
}

static const ambi_sharding *with_along(const ambi_sharding *sharding, uint32_t axes, ambi_sbp sbp) {
    if (!sharding || !axes)
        return sharding;
    ambi_sharding changed = *sharding;
    for (int axis = 0; axis < AMBI_MAX_MESH_AXES; axis++)
        if (axes >> axis & 1)
            changed.sbp[axis] = sbp;
    return ambi_make_sharding(sharding->placement, changed.sbp);
}

const ambi_sharding *ambi_sharding_with(const ambi_sharding *sharding, int mesh_axis,
                                        ambi_sbp sbp) {
    return with_along(sharding, 1U << mesh_axis, sbp);
}

const ambi_sharding *ambi_sharding_replace(const ambi_sharding *sharding, ambi_sbp old,
                                           ambi_sbp sbp) {
    return with_along(sharding, ambi_mesh_axes_with(sharding, old), sbp);
}

uint32_t ambi_mesh_axes_with(const ambi_sharding *sharding, ambi_sbp sbp) {
    uint32_t axes = 0;
    for (int axis = 0; sharding && axis < sharding->placement->mesh.count; axis++)
        axes |= (uint32_t)(sharding->sbp[axis] == sbp) << axis;
    return axes;
}

uint32_t ambi_split_axes(const ambi_sharding *sharding) {
    uint32_t axes = 0;
    for (int axis = 0; sharding && axis < sharding->placement->mesh.count; axis++)
        if (ambi_is_split(sharding->sbp[axis]))
            axes |= 1U << sharding->sbp[axis];
    return axes;
}

ambi_label ambi_sharding_label(const ambi_sharding *sharding) {
    ambi_label label = {"local"};
    int length = 0;
    for (int axis = 0; sharding && axis < sharding->placement->mesh.count; axis++) {
        ambi_sbp sbp = sharding->sbp[axis];
        char *end = label.chars + length;
        size_t room = sizeof label.chars - (size_t)length;
        length += ambi_is_split(sbp)
                      ? snprintf(end, room, "%ssplit(%d)", axis ? ", " : "(", sbp)
                      : snprintf(end, room, "%s%s", axis ? ", " : "(",
                                 sbp == AMBI_BROADCAST ? "broadcast" : "partial_sum");
    }
    if (sharding)
        snprintf(label.chars + length, sizeof label.chars - (size_t)length, ") on %.140s",
                 AMBI_PLACEMENT_TEXT(sharding->placement));
    return label;
}

/* Pieces */

int64_t ambi_piece_count(const ambi_sharding *sharding, int axis) {
    int64_t count = 1;
    for (int m = 0; sharding && m < sharding->placement->mesh.count; m++)
        count *= sharding->sbp[m] == axis ? sharding->placement->mesh.at[m] : 1;
    return count;
}

ambi_portion ambi_portion_of(const ambi_sharding *sharding, int position, int axis, ambi_dim size) {
    const ambi_placement *placement = sharding->placement;
    ambi_portion part = {0, size};
    for (int m = 0; m < placement->mesh.count; m++) {
        int64_t parts = placement->mesh.at[m];
        if (sharding->sbp[m] != axis || parts == 1)
            continue;
        int64_t index = ambi_coordinate(placement, position, m);
        ambi_dim least = ambi_dim_divide(part.count, parts);
        ambi_dim rest = ambi_dim_subtract(part.count, ambi_dim_multiply(least, parts));
        part.start = ambi_dim_add(
            part.start,
            index ? ambi_dim_add(ambi_dim_multiply(least, index), ambi_dim_min(index, rest)) : 0);
        part.count =
            rest == 0 ? least : ambi_dim_divide(ambi_dim_add(part.count, parts - 1 - index), parts);
    }
    return part;
}

/* How many of the elements that are kept lie before `border`. */
static ambi_dim kept_before(const ambi_cut *cut, ambi_dim border, ambi_dim size) {
    ambi_dim place = ambi_dim_multiply(border, cut->scale);
    if (cut->start == 0 && cut->step == 1 && size == ambi_dim_multiply(cut->length, cut->scale))
        return place;
    place = ambi_dim_max(ambi_dim_subtract(place, cut->start), 0);
    return ambi_dim_min(ambi_dim_divide(ambi_dim_add(place, cut->step - 1), cut->step), size);
}

ambi_portion ambi_cut_portion(const ambi_sharding *sharding, int position, int axis, ambi_dim size,
                              const ambi_cut *cut) {
    if (cut->step == 0)
        return ambi_portion_of(sharding, position, axis, size);
    ambi_portion source = ambi_portion_of(sharding, position, axis, cut->length);
    ambi_dim start = kept_before(cut, source.start, size);
    ambi_dim end = kept_before(cut, ambi_dim_add(source.start, source.count), size);
    return (ambi_portion){start, ambi_dim_subtract(end, start)};
}

ambi_dims ambi_piece_shape(const ambi_sharding *sharding, ambi_dims shape) {
    if (!ambi_holds_piece(sharding))
        return AMBI_DIMS(0);
    uint32_t split = ambi_split_axes(sharding);
    for (int axis = 0; axis < shape.count; axis++)
        if (split >> axis & 1)
            shape.at[axis] =
                ambi_portion_of(sharding, sharding->placement->own, axis, shape.at[axis]).count;
    return shape;
}
