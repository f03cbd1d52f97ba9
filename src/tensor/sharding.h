/* Placements and layouts over them, and which piece of a tensor each rank has.
 *
 * Both are interned and never freed, so they are compared by address. A `position` is a rank's
 * index in a placement. Where several axes of a mesh split one axis of a tensor, each later one
 * splits the pieces of the earlier. Sizes may be symbols. */
#pragma once

#include <ambi/global.h>

#include "base/containers.h"
#include "tensor/shape.h"

struct ambi_placement {
    ambi_dims mesh;
    int count;
    int own;       /* the position of this rank, or -1 */
    uint64_t hash; /* the same on every rank */
    const int64_t *ranks;
    const int *positions;     /* by rank of the job; -1 for one that is outside */
    struct ambi_group *group; /* kept by transport/channel.c */
    const struct ambi_sharding *_Atomic shardings;
    const ambi_placement *next;
};

/* An axis to split, AMBI_BROADCAST or AMBI_PARTIAL_SUM. */
typedef int16_t ambi_sbp;

static inline bool ambi_is_split(ambi_sbp sbp) {
    return sbp < AMBI_BROADCAST;
}

typedef struct ambi_sharding {
    const ambi_placement *placement;
    ambi_sbp sbp[AMBI_MAX_MESH_AXES]; /* AMBI_BROADCAST beyond the mesh's axes */
    uint64_t hash;
    const struct ambi_sharding *next;
} ambi_sharding;

/* Functions that give either kind give NULL after an error, and when they are given NULL. */

/* The job must have said how large it is. The mesh has no more places than it has ranks. */
void ambi_set_world(int rank, int size);
const ambi_placement *ambi_intern_placement(const int64_t *ranks, ambi_dims mesh);

/* The ranks of both, in ascending order along one axis. */
const ambi_placement *ambi_placement_union(const ambi_placement *a, const ambi_placement *b);

/* The ranks that differ from this one, a member, only along some of the mesh's axes, which are
 * given by bit, and which it keeps. */
const ambi_placement *ambi_placement_line(const ambi_placement *placement, uint32_t axes);

const ambi_placement *ambi_first_rank_of(const ambi_placement *placement);

int ambi_coordinate(const ambi_placement *placement, int position, int mesh_axis);

const ambi_sharding *ambi_make_sharding(const ambi_placement *placement, const ambi_sbp *sbp);
const ambi_sharding *ambi_broadcast_over(const ambi_placement *placement);

/* Empty for NULL. */
ambi_dims ambi_sbp_in(const ambi_sharding *sharding);

/* The same with another sbp along one axis of the mesh, or wherever it has `old`. */
const ambi_sharding *ambi_sharding_with(const ambi_sharding *sharding, int mesh_axis, ambi_sbp sbp);
const ambi_sharding *ambi_sharding_replace(const ambi_sharding *sharding, ambi_sbp old,
                                           ambi_sbp sbp);

static inline const ambi_sharding *ambi_without_partial_sums(const ambi_sharding *sharding) {
    return ambi_sharding_replace(sharding, AMBI_PARTIAL_SUM, AMBI_BROADCAST);
}

/* The axes of the mesh along which it has `sbp`, by bit; for NULL, none. */
uint32_t ambi_mesh_axes_with(const ambi_sharding *sharding, ambi_sbp sbp);

/* The axes of the tensor that it splits, likewise. */
uint32_t ambi_split_axes(const ambi_sharding *sharding);

/* Into how many pieces it splits an axis of the tensor. */
int64_t ambi_piece_count(const ambi_sharding *sharding, int axis);

static inline bool ambi_holds_piece(const ambi_sharding *sharding) {
    return !sharding || sharding->placement->own >= 0;
}

typedef struct {
    ambi_dim start, count;
} ambi_portion;

/* The part of an axis of this size that a position has. */
ambi_portion ambi_portion_of(const ambi_sharding *sharding, int position, int axis, ambi_dim size);

/* Other borders between the pieces of an axis. It comes from one of `length`, whose elements each
 * became `scale`, of which every `step`-th from `start` on was kept. A zeroed one is the usual. */
typedef struct {
    ambi_dim length, scale, start;
    int64_t step;
} ambi_cut;

ambi_portion ambi_cut_portion(const ambi_sharding *sharding, int position, int axis, ambi_dim size,
                              const ambi_cut *cut);

/* This rank's: all of it for NULL, and (0,) outside the placement. */
ambi_dims ambi_piece_shape(const ambi_sharding *sharding, ambi_dims shape);

/* Such as "ranks [0, 1]", and "(split(0),) on ranks [0, 1]". */
ambi_label ambi_placement_label(const ambi_placement *placement);
ambi_label ambi_sharding_label(const ambi_sharding *sharding);

#define AMBI_PLACEMENT_TEXT(placement) (ambi_placement_label(placement).chars)
#define AMBI_SHARDING_TEXT(sharding) (ambi_sharding_label(sharding).chars)
