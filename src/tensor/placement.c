/* Placements, and the ranks' places in their meshes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/locks.h"
#include "base/memory.h"
#include "tensor/sharding.h"

static const ambi_placement *placements;
static int own_rank, world_size; /* set before there is any placement */

void ambi_set_world(int rank, int size) {
    own_rank = rank;
    world_size = size;
}

static bool is_placement(const ambi_placement *p, const int64_t *ranks, const ambi_dims *mesh) {
    return p->mesh.count == mesh->count &&
           memcmp(p->mesh.at, mesh->at, (size_t)mesh->count * sizeof *mesh->at) == 0 &&
           memcmp(p->ranks, ranks, (size_t)p->count * sizeof *ranks) == 0;
}

static const ambi_placement *add_placement(ambi_placement contents) {
    size_t rank_bytes = (size_t)contents.count * sizeof(int64_t);
    ambi_placement *p = ambi_allocate(sizeof *p + rank_bytes + (size_t)world_size * sizeof(int));
    if (!p)
        return NULL;
    int *positions = (int *)((char *)(p + 1) + rank_bytes);
    for (int rank = 0; rank < world_size; rank++)
        positions[rank] = -1;
    for (int i = 0; i < contents.count && ambi_ok(); i++) {
        int64_t rank = contents.ranks[i];
        if (rank < 0 || rank >= world_size)
            ambi_fail(AMBI_VALUE_ERROR, "placement: there is no rank %lld in a job of %d",
                      (long long)rank, world_size);
        else if (positions[rank] >= 0)
            ambi_fail(AMBI_VALUE_ERROR, "placement: rank %lld is named twice", (long long)rank);
        else
            positions[rank] = i;
    }
    if (!ambi_ok()) {
        free(p);
        return NULL;
    }
    *p = contents;
    p->ranks = memcpy(p + 1, contents.ranks, rank_bytes);
    p->positions = positions;
    p->own = positions[own_rank];
    p->next = placements;
    return placements = p;
}

const ambi_placement *ambi_intern_placement(const int64_t *ranks, ambi_dims mesh) {
    int count = (int)ambi_dim_product(mesh.at, mesh.count);
    if (!ambi_ok())
        return NULL;
    uint64_t hash = ambi_hash(ambi_hash(0, mesh.at, (size_t)mesh.count * sizeof *mesh.at), ranks,
                              (size_t)count * sizeof *ranks);
    ambi_lock(AMBI_LOCK_INTERNED, &placements);
    const ambi_placement *p = placements;
    while (p && !(p->hash == hash && is_placement(p, ranks, &mesh)))
        p = p->next;
    p = p ? p : add_placement((ambi_placement){mesh, count, .hash = hash, .ranks = ranks});
    ambi_unlock(AMBI_LOCK_INTERNED, &placements);
    return p;
}

ambi_dims ambi_placement_mesh(const ambi_placement *placement) {
    return placement ? placement->mesh : AMBI_NO_DIMS;
}

const int64_t *ambi_placement_ranks(const ambi_placement *placement) {
    return placement ? placement->ranks : NULL;
}

int ambi_coordinate(const ambi_placement *placement, int position, int mesh_axis) {
    for (int axis = (int)placement->mesh.count - 1; axis > mesh_axis; axis--)
        position /= (int)placement->mesh.at[axis];
    return position % (int)placement->mesh.at[mesh_axis];
}

/* Takes over `ranks`. */
static const ambi_placement *arranged(int64_t *ranks, ambi_dims mesh) {
    const ambi_placement *placement = ranks ? ambi_intern_placement(ranks, mesh) : NULL;
    free(ranks);
    return placement;
}

const ambi_placement *ambi_placement_union(const ambi_placement *a, const ambi_placement *b) {
    int64_t *ranks = a && b ? ambi_allocate((size_t)(a->count + b->count) * sizeof *ranks) : NULL;
    int count = 0;
    for (int rank = 0; ranks && rank < world_size; rank++)
        if (a->positions[rank] >= 0 || b->positions[rank] >= 0)
            ranks[count++] = rank;
    return arranged(ranks, AMBI_DIMS(count));
}

const ambi_placement *ambi_placement_line(const ambi_placement *placement, uint32_t axes) {
    if (!placement || (placement->mesh.count == 1 && axes))
        return placement;
    int64_t *ranks = ambi_allocate((size_t)placement->count * sizeof *ranks);
    ambi_dims mesh = AMBI_NO_DIMS;
    for (int axis = 0; axis < placement->mesh.count; axis++)
        if (axes >> axis & 1)
            mesh.at[mesh.count++] = placement->mesh.at[axis];
    int count = 0;
    for (int position = 0; ranks && position < placement->count; position++) {
        bool in_line = true;
        for (int axis = 0; axis < placement->mesh.count; axis++)
            in_line &= axes >> axis & 1 || ambi_coordinate(placement, position, axis) ==
                                               ambi_coordinate(placement, placement->own, axis);
        if (in_line)
            ranks[count++] = placement->ranks[position];
    }
    return arranged(ranks, mesh);
}

const ambi_placement *ambi_first_rank_of(const ambi_placement *placement) {
    return placement ? ambi_intern_placement(placement->ranks, AMBI_DIMS(1)) : NULL;
}

ambi_label ambi_placement_label(const ambi_placement *placement) {
    enum { MOST_SHOWN = 16 };
    ambi_label label;
    int64_t shown = ambi_min64(placement->count, MOST_SHOWN);
    int length = snprintf(label.chars, sizeof label.chars, "ranks [");
    for (int i = 0; i < shown; i++)
        length += snprintf(label.chars + length, sizeof label.chars - (size_t)length, "%s%d",
                           i ? ", " : "", (int)placement->ranks[i]);
    snprintf(label.chars + length, sizeof label.chars - (size_t)length, "%s]%s%.40s",
             shown < placement->count ? ", ..." : "", placement->mesh.count > 1 ? " as " : "",
             placement->mesh.count > 1 ? AMBI_DIMS_TEXT(placement->mesh) : "");
    return label;
}
