#include "dispatch/region.h"

#include <stdlib.h>

#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ir/attributes.h"

/* Tensors may outlive the region, and their values name its nodes. */
static void retire(ambi_node *node) {
    static const ambi_primitive retired = {.name = "retired"};
    ambi_attributes_release(node->primitive, node->attributes);
    node->primitive = &retired;
}

static void destroy_region(void *self) {
    ambi_region *region = self;
    for (int i = 0; i < region->nodes.count; i++)
        retire(region->nodes.at[i]);
    for (int i = 0; i < region->imports.count; i++)
        ambi_release(region->imports.at[i].history.node);
    for (int i = 0; i < region->tensors.count; i++) {
        ambi_release(region->tensors.at[i].tensor);
        ambi_release(region->tensors.at[i].history.node);
    }
    for (int i = 0; i < region->slots.count; i++) {
        ambi_release(region->slots.at[i].slot);
        ambi_release(region->slots.at[i].gradient);
        ambi_release(region->slots.at[i].present);
    }
    for (int i = 0; i < region->tags.count; i++)
        ambi_release(region->tags.at[i].tag);
    free(region->tags.at);
    free(region->nodes.at);
    free(region->imports.at);
    free(region->tensors.at);
    free(region->slots.at);
    ambi_map_free(&region->stop_by_value);
    ambi_map_free(&region->extent_by_value);
    ambi_map_free(&region->require_by_hash);
    ambi_map_free(&region->import_by_hash);
    ambi_map_free(&region->touched_by_address);
    ambi_release(region->parent);
    ambi_release(region->program);
}

ambi_region *ambi_region_new(void) {
    ambi_trace *trace = ambi_context.trace;
    ambi_region *region =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *region, destroy_region)) : NULL;
    if (!region)
        return NULL;
    region->parent = ambi_retain(trace->region);
    region->program = ambi_retain(trace->program);
    region->number = trace->region_count++;
    region->older_symbols = trace->program->symbols->list.count;
    return region;
}

ambi_region *ambi_region_visit(ambi_region *region) {
    ambi_trace *trace = ambi_context.trace;
    ambi_region *before = trace->region;
    ambi_node_list *nodes = &trace->program->block.nodes;
    before->nodes = *nodes;
    *nodes = region->nodes;
    region->nodes = (ambi_node_list){0};
    trace->region = region;
    ambi_context.region = region->number;
    return before;
}

ambi_region *ambi_open_region(int number) {
    ambi_region *region = ambi_context.trace ? ambi_context.trace->region : NULL;
    while (region && region->number > number)
        region = region->parent;
    return region && region->number == number ? region : NULL;
}

#define EXCHANGE(a, b)                                                                             \
    do {                                                                                           \
        __typeof__(a) exchanged_ = (a);                                                            \
        (a) = (b);                                                                                 \
        (b) = exchanged_;                                                                          \
    } while (0)

static void exchange_states(ambi_region *region) {
    for (int i = 0; i < region->tensors.count; i++) {
        ambi_touched_tensor *other = &region->tensors.at[i];
        ambi_tensor *x = other->tensor;
        ambi_edge history = x->history;
        ambi_retain(history.node);
        ambi_set_history(x, other->history);
        ambi_release(other->history.node);
        other->history = history;
        EXCHANGE(x->value, other->value);
        EXCHANGE(x->generation, other->generation);
        EXCHANGE(x->write_recorded, other->write_recorded);
        if (x->aliases)
            EXCHANGE(x->aliases->current, other->current);
    }
    for (int i = 0; i < region->tags.count; i++)
        EXCHANGE(region->tags.at[i].tag->written, region->tags.at[i].written);
    for (int i = 0; i < region->slots.count; i++) {
        ambi_touched_slot *other = &region->slots.at[i];
        EXCHANGE(other->slot->gradient, other->gradient);
        EXCHANGE(other->slot->present, other->present);
        EXCHANGE(other->slot->assigned, other->assigned);
    }
}

bool ambi_region_can_enter(const ambi_region *region) {
    return ambi_context.trace && region->parent == ambi_context.trace->region;
}

void ambi_region_enter(ambi_region *region) {
    ambi_region_visit(ambi_retain(region));
    region->older_doubts = ambi_context.trace->doubts.count;
    exchange_states(region);
}

void ambi_region_leave(ambi_region *region) {
    while (region && region->parent && ambi_open_region(region->number) == region) {
        ambi_region *inner = ambi_context.trace->region;
        ambi_trace_settle_doubts(inner->older_doubts);
        exchange_states(inner);
        ambi_region_visit(inner->parent);
        bool last = inner == region;
        ambi_release(inner);
        if (last)
            return;
    }
}

bool ambi_dim_is_local(ambi_dim dim) {
    return ambi_context.region != 0 &&
           ambi_dim_is_newer(dim, ambi_context.trace->region->older_symbols);
}

/* A constant or a size is made again, so that the block can fold it. */
static ambi_value *stand_in_for(const ambi_import *import) {
    const ambi_value *outer = import->outer;
    ambi_program *program = ambi_context.trace->program;
    const ambi_node *producer = outer->producer;
    if (import->history.node || outer->type.ndim != 0 || !producer || producer->in_count != 0)
        return ambi_program_add_placeholder(program, &outer->type);
    const ambi_node *copy =
        ambi_program_add_node(program, producer, &(ambi_type){outer->type.dtype});
    return copy ? copy->out[0] : NULL;
}

ambi_value *ambi_region_import(ambi_value *value, ambi_edge history) {
    if (!value || value->region == ambi_context.region || !ambi_ok())
        return value;
    if (!ambi_value_is_visible(value)) {
        ambi_fail_escaped();
        return value;
    }
    ambi_region *region = ambi_context.trace->region;
    bool has_history = history.node && ambi_is_older(history.node->region);
    ambi_import import = {value, NULL, has_history ? history : (ambi_edge){0}};
    uintptr_t key[] = {(uintptr_t)value, (uintptr_t)import.history.node,
                       (uintptr_t)import.history.output};
    uint64_t hash = ambi_hash(0, key, sizeof key);
    int index = ambi_map_get(&region->import_by_hash, hash);
    const ambi_import *known = index < 0 ? NULL : &region->imports.at[index];
    if (known && known->outer == value && known->history.node == import.history.node &&
        known->history.output == import.history.output)
        return known->inner;
    if (!(import.inner = stand_in_for(&import)) || !AMBI_PUSH(region->imports, import))
        return value;
    import.inner->layout = value->layout;
    ambi_retain(import.history.node);
    ambi_map_set(&region->import_by_hash, hash, region->imports.count - 1);
    return import.inner;
}

void ambi_touch_tensor(ambi_tensor *x) {
    if (!ambi_is_older(x->region) || !x->value || !ambi_ok())
        return;
    ambi_trace *trace = ambi_context.trace;
    ambi_region *region = trace->region;
    if (ambi_touched_index(region, x) >= 0 ||
        !AMBI_PUSH(region->tensors,
                   (ambi_touched_tensor){x, x->value, x->history, x->generation,
                                         x->aliases ? x->aliases->current : 0, x->write_recorded}))
        return;
    ambi_retain(x);
    ambi_retain(x->history.node);
    ambi_map_set(&region->touched_by_address, (uintptr_t)x, region->tensors.count - 1);
    x->value = ambi_region_import(x->value, x->history);
    /* If it is a generator's state, no one can count its draws before the run. */
    if (x->slot && x->slot->port >= 0)
        trace->program->ports.at[x->slot->port].draws = INT64_MIN;
}

void ambi_touch_slot(ambi_grad_slot *slot) {
    if (!ambi_is_older(slot->region) || !ambi_ok())
        return;
    ambi_region *region = ambi_context.trace->region;
    if (ambi_touched_index(region, slot) >= 0 ||
        !AMBI_PUSH(region->slots,
                   (ambi_touched_slot){slot, slot->gradient, slot->present, slot->assigned}))
        return;
    ambi_retain(slot);
    ambi_retain(slot->gradient);
    ambi_retain(slot->present);
    ambi_map_set(&region->touched_by_address, (uintptr_t)slot, region->slots.count - 1);
}

void ambi_touch_tag(ambi_tag *tag) {
    if (!ambi_is_older(tag->region) || !ambi_ok())
        return;
    ambi_region *region = ambi_context.trace->region;
    if (ambi_touched_index(region, tag) >= 0 ||
        !AMBI_PUSH(region->tags, (ambi_touched_tag){tag, tag->written}))
        return;
    ambi_retain(tag);
    ambi_map_set(&region->touched_by_address, (uintptr_t)tag, region->tags.count - 1);
}

void ambi_region_outdate(const ambi_region *region) {
    for (int i = 0; region && i < region->tags.count; i++) {
        const ambi_touched_tag *touched = &region->tags.at[i];
        ambi_touch_tag(touched->tag);
        touched->tag->written = ambi_dim_max(touched->tag->written, touched->written);
    }
}

bool ambi_region_outdates(const ambi_region *region, const ambi_tensor *x) {
    const ambi_tensor *base = x->view ? x->view->base : x;
    for (int i = 0; ambi_touched_index(region, base) < 0 && i < region->tags.count; i++)
        if (ambi_aliases_have(base->aliases, region->tags.at[i].tag))
            return true;
    return false;
}
