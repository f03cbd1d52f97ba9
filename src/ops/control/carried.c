#include "ops/control/carried.h"

#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "ops/control/borders.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

void ambi_carried_release(ambi_carried *carried) {
    void *held[] = {carried->slot,    carried->given,   carried->prepared,
                    carried->start,   carried->example, carried->tag,
                    carried->initial, carried->learnt,  carried->inner};
    for (int i = 0; i < AMBI_COUNT(held); i++)
        ambi_release(held[i]);
}

void ambi_carried_prepare(ambi_carried *carried, const ambi_region *region) {
    if (!carried->changes || !ambi_ok())
        return;
    if (carried->kind == AMBI_CARRIED_NAME && !carried->tag)
        carried->tag = ambi_retain(ambi_tag_new());
    if (carried->prepared && !carried->given->literal && !carried->initial)
        ambi_aliases_take(&carried->initial, carried->prepared);
    if (carried->start)
        return;
    if (carried->kind == AMBI_CARRIED_WRITTEN)
        carried->start = ambi_retain(ambi_snapshot(carried->given));
    else if (carried->given)
        carried->start = ambi_retain(ambi_snapshot(ambi_prepare(carried->given)));
    else if (carried->kind == AMBI_CARRIED_GRADIENT)
        carried->start = ambi_retain(ambi_filler(&carried->example->array, region));
}

static void begin_written(ambi_carried *carried) {
    ambi_tensor *x = carried->given;
    ambi_touch_tensor(x);
    if (!ambi_ok())
        return;
    x->value = carried->input;
    x->generation++;
    ambi_aliases_renew(x);
    if (carried->recorded && (carried->has_history || x->history.node))
        ambi_set_boundary(x);
    AMBI_REPLACE(carried->inner, x);
}

static void begin_anew(ambi_carried *carried) {
    ambi_tensor *x = ambi_trace_tensor(carried->input);
    if (!ambi_ok())
        return;
    if (carried->has_history || carried->start->history.node)
        ambi_set_boundary(x);
    if (carried->kind == AMBI_CARRIED_NAME) {
        ambi_note_first_turn(x, carried->start);
        x->weak = x->read_only = carried->given->weak && !carried->strong;
        ambi_carried_tag(carried, x, true);
    }
    AMBI_REPLACE(carried->inner, x);
}

void ambi_carried_begin(ambi_carried *carried) {
    carried->input = carried->output = NULL;
    AMBI_REPLACE(carried->inner, carried->given);
    if (carried->changes && carried->start && ambi_ok()) {
        const ambi_array *type = &carried->start->array;
        ambi_dims shape = ambi_array_shape(type);
        for (int axis = 0; axis < type->ndim; axis++)
            if (carried->varying >> axis & 1)
                shape.at[axis] = ambi_symbol_from_data(0);
        carried->input = ambi_program_add_placeholder(
            ambi_context.trace->program, &(ambi_array){NULL, type->dtype, type->ndim, shape.at});
        /* A write keeps a tensor's layout. A name may be given any. */
        ambi_layout_facts first = carried->start->value->layout;
        ambi_set_layout(
            ambi_context.trace->program, carried->input,
            (ambi_layout_facts){first.sharding,
                                .guessed = first.guessed || carried->kind != AMBI_CARRIED_WRITTEN});
        (carried->kind == AMBI_CARRIED_WRITTEN ? begin_written : begin_anew)(carried);
    }
    carried->history = carried->inner ? carried->inner->history : (ambi_edge){0};
}

static bool raise_flag(bool *flag, bool value) {
    bool rises = value && !*flag;
    *flag |= value;
    return rises;
}

static bool learn_sizes(ambi_carried *carried, const ambi_array *before, const ambi_array *after) {
    uint32_t varying = carried->varying;
    for (int axis = 0; axis < before->ndim && axis < after->ndim; axis++)
        carried->varying |= (uint32_t)(before->shape[axis] != after->shape[axis]) << axis;
    return carried->varying != varying;
}

bool ambi_carried_learn(ambi_carried *carried, const ambi_tensor *next, bool has_history) {
    const ambi_tensor *before = carried->inner ? carried->inner : carried->given;
    bool learnt = raise_flag(&carried->changes, true);
    if (!before) {
        AMBI_REPLACE(carried->example,
                     ambi_tensor_ghost(next->array.dtype, next->array.shape, next->array.ndim));
        carried->strong = !next->weak;
        return carried->kind !=
               AMBI_CARRIED_NAME; /* no turn reads a name that has no first value */
    }
    bool had_history = carried->input ? carried->history.node != NULL : false;
    if (carried->kind == AMBI_CARRIED_WRITTEN) {
        learnt |= raise_flag(&carried->recorded, !ambi_same_edge(next->history, carried->history));
        has_history = has_history && carried->recorded;
    }
    learnt |= raise_flag(&carried->has_history, has_history) && !had_history;
    learnt |= raise_flag(&carried->strong, !next->weak) && before->weak &&
              carried->kind == AMBI_CARRIED_NAME;
    return learn_sizes(carried, &before->array, &next->array) || learnt;
}

static bool add_tags(ambi_aliases **to, const ambi_aliases *from) {
    bool grew = false;
    for (int i = 0; from && from != *to && i < from->tags.count; i++)
        grew |= ambi_aliases_add(to, from->tags.at[i]);
    return grew;
}

void ambi_carried_tag(const ambi_carried *name, ambi_tensor *x, bool or_none) {
    if (x->weak || !ambi_ok())
        return;
    ambi_aliases_add(&x->aliases, name->tag);
    add_tags(&x->aliases, name->learnt);
    if (or_none)
        add_tags(&x->aliases, name->initial);
}

/* A tag of the turn itself means nothing in the next, so the name's own tag stands for it there. */
static bool learn_tags(ambi_carried *names, ambi_aliases *const *tags, int index, int count) {
    ambi_carried *name = &names[index];
    bool grew = false;
    for (int t = 0; name->tag && tags[index] && t < tags[index]->tags.count; t++) {
        ambi_tag *tag = tags[index]->tags.at[t];
        if (ambi_is_older(tag->region)) {
            grew |= ambi_aliases_add(&name->learnt, tag) && tag != name->tag &&
                    !ambi_aliases_have(name->initial, tag);
            continue;
        }
        grew |= raise_flag(&name->tag->pinned, tag->pinned);
        name->tag->keeps_gradient |= tag->keeps_gradient;
        for (int other = 0; other < count; other++)
            if (other != index && ambi_aliases_have(tags[other], tag))
                grew |= ambi_aliases_add(&name->learnt, names[other].tag);
    }
    return grew;
}

bool ambi_carried_learn_aliases(ambi_carried *names, ambi_tensor *const *next, int count) {
    ambi_aliases **tags = AMBI_TEMPORARY(ambi_aliases *, count);
    if (!tags)
        return false;
    for (int i = 0; i < count && ambi_ok(); i++) {
        if (!next[i])
            continue;
        if (!names[i].tag && (names[i].tag = ambi_retain(ambi_tag_new())))
            names[i].tag->region = ambi_context.trace->region->parent->number;
        ambi_aliases_take(&tags[i], next[i]);
    }
    bool grew = false, spreads = true;
    for (int i = 0; i < count && ambi_ok(); i++)
        grew |= learn_tags(names, tags, i, count);
    while (spreads && ambi_ok()) {
        spreads = false;
        for (int i = 0; i < count; i++)
            for (int j = 0; j < count; j++)
                if (names[j].tag && ambi_aliases_have(names[i].learnt, names[j].tag))
                    spreads |= add_tags(&names[i].learnt, names[j].learnt);
        grew |= spreads;
    }
    for (int i = 0; i < count; i++)
        ambi_release(tags[i]);
    return grew;
}
