/* Building a `cond` node from two regions. */
#include <stdlib.h>

#include "dispatch/aliases.h"
#include "dispatch/trace.h"
#include "ops/autograd/presence.h"
#include "ops/autograd/slots.h"
#include "ops/control/blocks.h"
#include "ops/control/borders.h"
#include "ops/ops.h"
#include "ops/primitives/control.h"
#include "tensor/symbols.h"

struct ambi_branches {
    ambi_object object;
    ambi_tensor *predicate;
    ambi_region *sides[2]; /* by the predicate's value */
};

static void destroy_branches(void *self) {
    ambi_branches *branches = self;
    ambi_release(branches->predicate);
    ambi_release(branches->sides[0]);
    ambi_release(branches->sides[1]);
}

ambi_branches *ambi_branches_new(ambi_tensor *predicate) {
    if (!ambi_is_tracing())
        ambi_fail(AMBI_RUNTIME_ERROR, "branches_new: no trace has begun");
    predicate = ambi_prepare(ambi_truth(predicate));
    ambi_branches *branches =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *branches, destroy_branches)) : NULL;
    if (!branches)
        return NULL;
    branches->predicate = ambi_retain(ambi_snapshot(predicate)); /* a side may write to it */
    branches->sides[true] = ambi_retain(ambi_region_new());
    branches->sides[false] = ambi_retain(ambi_region_new());
    return ambi_ok() ? branches : NULL;
}

void ambi_branches_enter(ambi_branches *branches, bool side) {
    if (branches && ambi_check_can_enter(branches->sides[side]))
        ambi_region_enter(branches->sides[side]);
}

void ambi_branches_leave(ambi_branches *branches) {
    for (int side = 0; branches && side < 2; side++)
        ambi_region_leave(branches->sides[side]);
}

/* Something that may differ between the sides. */
typedef struct {
    enum { RESULT, WRITTEN, GRADIENT, PRESENCE } kind;
    ambi_grad_slot *slot;
    ambi_tensor *given[2], *prepared[2];
    ambi_value *values[2];
    int output;         /* of the node, or -1 */
    bool recorded;      /* a write has changed its history */
    int64_t generation; /* the greater of the two */
} pair;

typedef struct {
    ambi_branches *branches;
    AMBI_LIST(pair) pairs;
    int output_count;
} merger;

static void list_changes(merger *m) {
    ambi_region *const *sides = m->branches->sides;
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < sides[side]->tensors.count; i++) {
            ambi_tensor *x = sides[side]->tensors.at[i].tensor;
            if (side == 0 || ambi_touched_index(sides[0], x) < 0)
                (void)AMBI_PUSH(m->pairs, (pair){WRITTEN, .given = {x, x}});
        }
        for (int i = 0; i < sides[side]->slots.count; i++) {
            ambi_grad_slot *slot = sides[side]->slots.at[i].slot;
            if ((side == 0 || ambi_touched_index(sides[0], slot) < 0) &&
                AMBI_PUSH(m->pairs, (pair){GRADIENT, slot}))
                (void)AMBI_PUSH(m->pairs, (pair){PRESENCE, slot});
        }
    }
}

static void look_at_side(const merger *m, int side) {
    const ambi_region *region = m->branches->sides[side];
    for (pair *p = m->pairs.at; p && p < m->pairs.at + m->pairs.count && ambi_ok(); p++) {
        if (p->kind == GRADIENT)
            p->given[side] = ambi_scope_hold(p->slot->gradient);
        else if (p->kind == PRESENCE)
            p->given[side] = ambi_scope_hold(
                ambi_presence_flag((ambi_gradient){p->slot->gradient, p->slot->present}));
        int touched = p->kind == WRITTEN ? ambi_touched_index(region, p->given[side]) : -1;
        if (touched >= 0) {
            const ambi_tensor *x = p->given[side];
            p->recorded |= !ambi_same_edge(x->history, region->tensors.at[touched].history);
            p->generation = ambi_dim_max(p->generation, x->generation);
        }
    }
}

static bool is_older(const merger *m, const ambi_tensor *x) {
    return !x->value || x->region < m->branches->sides[true]->number;
}

/* The tensor that a pair is whichever side runs, or NULL. */
static ambi_tensor *common(const merger *m, const pair *p) {
    ambi_tensor *either = p->given[0] ? p->given[0] : p->given[1];
    if (ambi_same_tensor(p->given[0], p->given[1]))
        return either;
    if (p->kind != RESULT || (p->given[0] && p->given[1]) || !is_older(m, either))
        return NULL;
    /* A write on the side that never reads it would outdate the tensor, and not a copy. */
    return ambi_region_outdates(m->branches->sides[!p->given[1]], either) ? NULL : either;
}

static void number_outputs(merger *m) {
    for (pair *p = m->pairs.at; p && p < m->pairs.at + m->pairs.count; p++) {
        p->output = -1;
        if (p->kind != WRITTEN && (common(m, p) || (!p->given[0] && !p->given[1])))
            continue;
        /* Two names for one tensor on both sides stay so. */
        for (const pair *earlier = m->pairs.at; p->kind == RESULT && earlier < p; earlier++)
            if (earlier->given[0] == p->given[0] && earlier->given[1] == p->given[1])
                p->output = earlier->output;
        if (p->output < 0)
            p->output = m->output_count++;
    }
}

/* For a side that gives nothing. In a loop, each turn that does not `return` pays for this, so a
 * result is empty where only a run could tell its size anyway. */
static ambi_tensor *filler_for(const pair *p, int side, const ambi_region *region) {
    ambi_array type = p->given[!side]->array;
    ambi_dims shape = ambi_array_shape(&type);
    for (int axis = 0; axis < type.ndim && p->kind == RESULT && region->parent->parent; axis++)
        if (ambi_dim_is_from_data(shape.at[axis]))
            shape.at[axis] = 0;
    type.shape = shape.at;
    return ambi_filler(&type, region);
}

static void hand_out_side(const merger *m, int side) {
    bool has_history;
    for (pair *p = m->pairs.at; p && p < m->pairs.at + m->pairs.count && ambi_ok(); p++) {
        if (p->output < 0)
            continue;
        p->prepared[side] = p->given[side] ? ambi_prepare(p->given[side]) : NULL;
        const ambi_tensor *x = p->prepared[side];
        if (!x)
            x = filler_for(p, side, m->branches->sides[side]);
        if (ambi_ok())
            p->values[side] = ambi_hand_out(x, &has_history);
    }
}

static void on_each_side(const merger *m, void (*visit)(const merger *m, int side)) {
    for (int side = 1; side >= 0; side--) {
        ambi_branches_enter(m->branches, side);
        if (ambi_ok())
            visit(m, side);
        ambi_branches_leave(m->branches);
    }
}

/* What either side reads, once. */
static int unite_imports(ambi_region *const *sides, const ambi_replay_plan *plans,
                         ambi_import *imports) {
    int first = ambi_read_imports(sides[0], &plans[0], imports);
    int all = first + ambi_read_imports(sides[1], &plans[1], imports + first), count = first;
    for (int i = first; i < all; i++) {
        bool known = false;
        for (int j = 0; j < first && !known; j++)
            known = imports[j].outer == imports[i].outer &&
                    ambi_same_edge(imports[j].history, imports[i].history);
        if (!known)
            imports[count++] = imports[i];
    }
    return count;
}

static void apply_cond(const merger *m, ambi_tensor **outputs) {
    ambi_region *const *sides = m->branches->sides;
    int most = sides[0]->imports.count + sides[1]->imports.count;
    ambi_import *imports = AMBI_TEMPORARY(ambi_import, most);
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, 2 * (m->output_count + most));
    if (!imports || !values)
        return;
    ambi_replay_plan plans[2];
    for (int side = 0; side < 2; side++, values += m->output_count) {
        for (const pair *p = m->pairs.at; p && p < m->pairs.at + m->pairs.count; p++)
            if (p->output >= 0)
                values[p->output] = p->values[side];
        plans[side] = ambi_region_plan(sides[side], values, m->output_count);
    }
    int count = unite_imports(sides, plans, imports);
    for (int side = 0; side < 2; side++, values += count) {
        ambi_region *current = ambi_region_visit(sides[side]);
        for (int i = 0; i < count; i++)
            values[i] = ambi_region_import(imports[i].outer, imports[i].history);
        ambi_region_visit(current);
        plans[side].inputs = values;
        plans[side].input_count = count;
    }
    ambi_size_list missing = ambi_missing_sizes(plans, 2);
    ambi_cond_attributes blocks = {ambi_close(&plans[true], missing),
                                   ambi_close(&plans[false], missing)};
    ambi_apply_block(&ambi_cond_primitive, &blocks, &m->branches->predicate, 1, imports, count,
                     missing, outputs, m->output_count);
}

static ambi_tensor *outcome(const merger *m, const pair *p, ambi_tensor *const *outputs) {
    return p->output < 0 ? common(m, p) : outputs[p->output];
}

static void finish_result(const pair *p, ambi_tensor *result) {
    bool weak = true;
    for (int side = 0; side < 2; side++) {
        weak = weak && (!p->given[side] || p->given[side]->weak);
        if (p->given[side] && !p->given[side]->literal)
            ambi_may_alias(result, p->prepared[side]);
    }
    result->weak = result->read_only = weak;
}

static void take_outcomes(const merger *m, ambi_tensor *const *outputs, ambi_tensor **results) {
    for (const pair *p = m->pairs.at; p && p < m->pairs.at + m->pairs.count && ambi_ok(); p++) {
        ambi_tensor *x = outcome(m, p, outputs);
        if (p->kind == RESULT) {
            if (p->output >= 0)
                finish_result(p, x);
            *results++ = x;
        } else if (p->kind == WRITTEN) {
            ambi_take_merged(p->given[0], x, p->recorded, p->generation);
        } else if (p->kind == GRADIENT) {
            ambi_tensor *present = outcome(m, p + 1, outputs);
            ambi_slot_store(p->slot, x, present->literal ? NULL : present);
        }
    }
}

static void merge(merger *m, ambi_tensor **results) {
    list_changes(m);
    on_each_side(m, look_at_side);
    if (!ambi_ok())
        return;
    number_outputs(m);
    on_each_side(m, hand_out_side);
    for (const pair *p = m->pairs.at; p && p < m->pairs.at + m->pairs.count && ambi_ok(); p++)
        if (p->output >= 0)
            ambi_check_alike("the branches give", &p->values[true]->type, &p->values[false]->type);
    ambi_tensor **outputs = AMBI_TEMPORARY(ambi_tensor *, m->output_count);
    if (ambi_ok())
        apply_cond(m, outputs);
    for (int side = 0; side < 2; side++)
        ambi_region_outdate(m->branches->sides[side]);
    if (ambi_ok())
        take_outcomes(m, outputs, results);
}

void ambi_branches_merge(ambi_branches *branches, ambi_tensor *const *on_true,
                         ambi_tensor *const *on_false, int count, ambi_tensor **results) {
    ambi_scope scope = ambi_scope_open();
    merger m = {branches};
    for (int i = 0; i < count && ambi_ok(); i++)
        (void)AMBI_PUSH(m.pairs, (pair){RESULT, .given = {on_false[i], on_true[i]}});
    if (branches && ambi_ok())
        merge(&m, results);
    free(m.pairs.at);
    for (int i = 0; i < count && (!ambi_ok() || !branches); i++)
        results[i] = ambi_poison();
    ambi_scope_return_many(scope, results, count);
}
