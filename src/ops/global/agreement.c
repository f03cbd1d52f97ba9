#include "ops/global/agreement.h"

#include <string.h>

#include "transport/channel.h"

const ambi_sharding *ambi_sharding_from(const char *name, const ambi_placement *placement,
                                        const ambi_dims *sbp, int ndim) {
    if (!placement)
        ambi_fail(AMBI_VALUE_ERROR, "%s: a local tensor needs a placement and an sbp", name);
    else if (sbp->count != placement->mesh.count)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs one sbp for each axis of the mesh, so %d, not %lld",
                  name, (int)placement->mesh.count, (long long)sbp->count);
    ambi_sbp items[AMBI_MAX_MESH_AXES];
    for (int m = 0; m < sbp->count && ambi_ok(); m++) {
        bool splits = sbp->at[m] != AMBI_BROADCAST && sbp->at[m] != AMBI_PARTIAL_SUM;
        items[m] = (ambi_sbp)(splits ? ambi_check_axis(name, sbp->at[m], ndim) : sbp->at[m]);
    }
    return ambi_ok() ? ambi_make_sharding(placement, items) : NULL;
}

/* It has no padding, and zeros where it has no size. */
typedef struct {
    uint64_t layout;
    int64_t dtype, requires_grad, is_determined;
    ambi_dims shape;
} claim;

/* By rank. It belongs to the scope, and is NULL after an error. */
static const claim *collect_claims(const char *name, ambi_tensor *x,
                                   const ambi_placement *placement, const ambi_dims *sbp) {
    size_t sbp_bytes = sbp->count > 0 && sbp->count <= AMBI_MAX_DIMS ? (size_t)sbp->count * 8 : 0;
    claim own = {ambi_hash(placement ? placement->hash : 0, sbp->at, sbp_bytes),
                 ambi_dtype_of(x),
                 ambi_requires_grad(x),
                 ambi_is_determined(x),
                 {ambi_ndim(x)}};
    memcpy(own.shape.at, x->array.shape, (size_t)ambi_ndim(x) * sizeof(ambi_dim));
    claim *all = AMBI_TEMPORARY(claim, ambi_world_size());
    if (ambi_ok())
        ambi_ask_every_rank(name, &own, all, sizeof own);
    for (int rank = 1; rank < ambi_world_size() && ambi_ok(); rank++)
        if (all[rank].layout != all->layout)
            ambi_fail(AMBI_VALUE_ERROR, "%s: rank 0 and rank %d ask for different layouts", name,
                      rank);
    return ambi_ok() ? all : NULL;
}

static void disagree(const char *name, const claim *all, int64_t first, int64_t second,
                     const char *demand) {
    const claim *a = &all[first], *b = &all[second];
    ambi_fail(AMBI_VALUE_ERROR,
              "%s: the ranks disagree: rank %d has dtype %s and shape %s, and rank %d has dtype %s "
              "and shape %s; %s",
              name, (int)first, ambi_dtype_name((ambi_dtype)a->dtype), AMBI_DIMS_TEXT(a->shape),
              (int)second, ambi_dtype_name((ambi_dtype)b->dtype), AMBI_DIMS_TEXT(b->shape), demand);
}

const ambi_sharding *ambi_agree_on_whole(ambi_tensor *x, const ambi_placement *placement,
                                         const ambi_dims *sbp) {
    const claim *all = collect_claims("place", x, placement, sbp);
    for (int rank = 1; all && rank < ambi_world_size() && ambi_ok(); rank++) {
        const claim *other = &all[rank];
        if (other->dtype != all->dtype ||
            memcmp(&other->shape, &all->shape, sizeof all->shape) != 0)
            disagree("place", all, 0, rank, "each must have the whole tensor");
        else if (other->requires_grad != all->requires_grad)
            ambi_fail(AMBI_VALUE_ERROR, "place: only one of ranks 0 and %d requires gradients",
                      rank);
    }
    /* One rank may have looked at a recipe, or have written to it. */
    for (int rank = 0; all && rank < ambi_world_size(); rank++)
        if (all[rank].is_determined)
            ambi_determine(x);
    return ambi_ok() ? ambi_sharding_from("place", placement, sbp, ambi_ndim(x)) : NULL;
}

static void check_piece_types(const claim *all, const ambi_sharding *sharding) {
    const ambi_placement *placement = sharding->placement;
    const claim *first = &all[placement->ranks[0]];
    for (int i = 1; i < placement->count && ambi_ok(); i++) {
        const claim *other = &all[placement->ranks[i]];
        bool alike = other->dtype == first->dtype && other->shape.count == first->shape.count;
        for (int axis = 0; alike && axis < first->shape.count; axis++)
            alike = ambi_split_axes(sharding) >> axis & 1 ||
                    other->shape.at[axis] == first->shape.at[axis];
        if (!alike)
            disagree("to_global", all, placement->ranks[0], placement->ranks[i],
                     "pieces may differ only along an axis that is split");
    }
}

static ambi_dim whole_size(const claim *all, const ambi_sharding *sharding, int axis) {
    const ambi_placement *placement = sharding->placement;
    ambi_dim size = 0;
    for (int i = 0; i < placement->count; i++)
        size = ambi_dim_add(size, all[placement->ranks[i]].shape.at[axis]);
    size /= placement->count / ambi_piece_count(sharding, axis);
    for (int i = 0; i < placement->count && ambi_ok(); i++) {
        const ambi_dims *shape = &all[placement->ranks[i]].shape;
        ambi_dim due = ambi_portion_of(sharding, i, axis, size).count;
        if (shape->at[axis] != due)
            ambi_fail(
                AMBI_VALUE_ERROR,
                "to_global: rank %d has a piece of shape %s, but its share of the %lld "
                "elements along axis %d is %lld; the first ranks have one more than the rest, "
                "as in numpy.array_split",
                (int)placement->ranks[i], AMBI_DIMS_TEXT(*shape), (long long)size, axis,
                (long long)due);
    }
    return size;
}

const ambi_sharding *ambi_agree_on_pieces(ambi_tensor *x, const ambi_placement *placement,
                                          const ambi_dims *sbp, ambi_type *whole,
                                          bool *requires_grad) {
    const claim *all = collect_claims("to_global", x, placement, sbp);
    if (!all)
        return NULL;
    const claim *first = &all[placement ? placement->ranks[0] : 0];
    const ambi_sharding *sharding =
        ambi_sharding_from("to_global", placement, sbp, (int)first->shape.count);
    if (!sharding)
        return NULL;
    check_piece_types(all, sharding);
    *whole = (ambi_type){(ambi_dtype)first->dtype, first->shape};
    for (int axis = 0; axis < whole->shape.count && ambi_ok(); axis++)
        whole->shape.at[axis] = whole_size(all, sharding, axis);
    *requires_grad = false;
    for (int i = 0; i < sharding->placement->count; i++)
        *requires_grad |= all[sharding->placement->ranks[i]].requires_grad != 0;
    return ambi_ok() ? sharding : NULL;
}
