/* Along each axis of the mesh in turn, a signature that fits the inputs wins; else the one that
 * moves the fewest bytes; else the one with the smallest pieces for results. */
#include "ops/global/choose.h"

#include <math.h>
#include <stdlib.h>

#include "ops/global/rules.h"

/* A size that only a run can tell is most often a batch's or a sequence's, and not small. */
enum { TYPICAL_SIZE = 1024 };

typedef struct {
    const ambi_placement *placement;
    int inputs, operands;
    const ambi_layout_facts *given;
    double *bytes;                       /* by operand */
    ambi_sbp (*sbp)[AMBI_MAX_MESH_AXES]; /* likewise: what it has, until an axis is decided */
    bool has_symbols, guessed;
} chooser;

static double bytes_in(chooser *c, ambi_dtype dtype, const ambi_dim *shape, int64_t ndim) {
    double bytes = (double)ambi_dtype_size(dtype);
    for (int axis = 0; axis < ndim; axis++) {
        c->has_symbols |= ambi_dim_is_symbol(shape[axis]);
        bytes *= ambi_dim_is_symbol(shape[axis]) ? TYPICAL_SIZE : (double)shape[axis];
    }
    return bytes;
}

/* Of what the ranks along one axis of the mesh have between them. */
static double bytes_along(const chooser *c, int operand, int mesh_axis) {
    double bytes = c->bytes[operand];
    for (int axis = 0; axis < c->placement->mesh.count; axis++)
        if (axis != mesh_axis && ambi_is_split(c->sbp[operand][axis]))
            bytes /= (double)c->placement->mesh.at[axis];
    return bytes;
}

/* What each of `ranks` sends, in units of what an all-gather would. */
static double cost_of(ambi_sbp from, ambi_sbp to, double ranks) {
    if (from == to || (from == AMBI_BROADCAST && ambi_is_split(to)))
        return 0;
    if (to == AMBI_PARTIAL_SUM)
        return INFINITY;
    if (from == AMBI_PARTIAL_SUM)
        return to == AMBI_BROADCAST ? 2 : 1;
    return to == AMBI_BROADCAST ? 1 : 1 / ranks;
}

typedef struct {
    double moved, changes, size;
} price;

static bool has_split_input(const chooser *c, int mesh_axis) {
    for (int i = 0; i < c->inputs; i++)
        if (ambi_is_split(c->sbp[i][mesh_axis]))
            return true;
    return false;
}

/* Some things keep a cheap step from causing dear ones. A partial sum is split only to meet a split
 * that is there. And where data moves anyway, a partial result counts with its all-reduce, and a
 * split one with an all-to-all, unless it follows a split that an input has kept. */
static price price_of(const chooser *c, const ambi_sbp *row, int mesh_axis) {
    double ranks = fmax((double)c->placement->mesh.at[mesh_axis], 2), pending = 0;
    price p = {0};
    bool follows = false;
    for (int i = 0; i < c->inputs; i++) {
        ambi_sbp from = c->sbp[i][mesh_axis];
        double cost = c->given[i].zeros ? 0 : cost_of(from, row[i], ranks);
        if (isinf(cost) || (ambi_is_split(row[i]) && !has_split_input(c, mesh_axis)))
            return (price){INFINITY};
        p.moved += cost * bytes_along(c, i, mesh_axis);
        p.changes += from != row[i];
        follows |= from == row[i] && ambi_is_split(from);
    }
    for (int i = c->inputs; i < c->operands; i++) {
        double bytes = bytes_along(c, i, mesh_axis);
        p.size += ambi_is_split(row[i]) ? bytes / ranks : bytes;
        if (row[i] == AMBI_PARTIAL_SUM)
            pending += 2 * bytes;
        else if (ambi_is_split(row[i]) && !follows)
            pending += bytes / ranks;
    }
    p.moved += p.moved > 0 ? pending : 0;
    return p;
}

static bool is_better(price a, price b) {
    if (b.changes == 0 || a.moved != b.moved)
        return b.changes != 0 && a.moved < b.moved;
    return a.changes == 0 || a.size < b.size || (a.size == b.size && a.changes < b.changes);
}

static void choose_along(chooser *c, const ambi_signatures *list, int mesh_axis) {
    const ambi_sbp *best = list->rows.at[0];
    price lowest = price_of(c, best, mesh_axis);
    for (int n = 1; n < list->rows.count; n++) {
        price p = price_of(c, list->rows.at[n], mesh_axis);
        if (is_better(p, lowest)) {
            best = list->rows.at[n];
            lowest = p;
        }
    }
    c->guessed |= c->has_symbols && lowest.moved > 0 && has_split_input(c, mesh_axis);
    for (int i = 0; i < c->operands; i++) {
        /* A trace knows of more zeros than an eager run does. */
        c->guessed |= i < c->inputs && c->given[i].zeros && c->given[i].sharding &&
                      c->sbp[i][mesh_axis] != best[i];
        c->sbp[i][mesh_axis] = best[i];
    }
}

static void choose_signatures(chooser *c, const ambi_launch *call, const ambi_type *types) {
    ambi_signatures list = {call, types, c->placement->count};
    if (ambi_add_signature(&list) && call->primitive->sharding.offer)
        call->primitive->sharding.offer(call, &list);
    for (int i = 0; i < c->operands; i++) {
        const ambi_sharding *given = i < c->inputs ? c->given[i].sharding : NULL;
        const ambi_type *type = i < c->inputs ? NULL : &types[i - c->inputs];
        c->bytes[i] = type ? bytes_in(c, type->dtype, type->shape.at, type->shape.count)
                           : bytes_in(c, call->in[i].dtype, call->in[i].shape, call->in[i].ndim);
        for (int axis = 0; axis < AMBI_MAX_MESH_AXES; axis++)
            c->sbp[i][axis] = (ambi_sbp)(given ? given->sbp[axis] : AMBI_BROADCAST);
    }
    for (int axis = 0; axis < c->placement->mesh.count && ambi_ok(); axis++)
        choose_along(c, &list, axis);
    free(list.rows.at);
}

bool ambi_require_one_placement(const char *name, const ambi_placement *a,
                                const ambi_placement *b) {
    if (a != b)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: one tensor is on %s and another on %s; move one with to_global(placement)",
                  name, AMBI_PLACEMENT_TEXT(a), AMBI_PLACEMENT_TEXT(b));
    return ambi_ok();
}

static void choose_by_signatures(const ambi_launch *call, const ambi_type *types,
                                 const ambi_layout_facts *given, ambi_layout_facts *chosen) {
    chooser c = {NULL, call->in_count, call->in_count + call->out_count, given};
    for (int i = 0; i < c.inputs; i++) {
        c.guessed |= given[i].guessed;
        if (!given[i].sharding)
            continue;
        c.placement = c.placement ? c.placement : given[i].sharding->placement;
        ambi_require_one_placement(call->primitive->name, c.placement,
                                   given[i].sharding->placement);
    }
    ambi_scope scope = ambi_scope_open();
    c.bytes = AMBI_TEMPORARY(double, c.operands);
    c.sbp = ambi_temporary(c.operands, sizeof *c.sbp);
    if (c.placement && ambi_ok())
        choose_signatures(&c, call, types);
    for (int i = 0; i < c.operands && ambi_ok(); i++)
        chosen[i] =
            (ambi_layout_facts){ambi_make_sharding(c.placement, c.sbp[i]), .guessed = c.guessed};
    ambi_scope_close(scope);
}

void ambi_choose_layouts(const ambi_launch *call, const ambi_type *types,
                         const ambi_layout_facts *given, ambi_layout_facts *chosen) {
    const ambi_primitive *primitive = call->primitive;
    int inputs = call->in_count;
    for (int i = 0; i < inputs + call->out_count; i++)
        chosen[i] = (ambi_layout_facts){0};
    if (primitive->sharding.choose) {
        primitive->sharding.choose(call, given, chosen);
    } else if (primitive->flags & AMBI_PASSES_THROUGH) {
        for (int i = 0; i < inputs + call->out_count; i++)
            chosen[i] = given[i < inputs ? i : i - inputs];
    } else if (!(primitive->flags & (AMBI_EFFECT | AMBI_DEFINES_SIZES))) {
        choose_by_signatures(call, types, given, chosen);
    }
}
