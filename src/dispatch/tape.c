#include "dispatch/tape.h"

#include <stdlib.h>

#include "base/locks.h"
#include "dispatch/apply.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"

bool ambi_set_recording(bool on) {
    bool was = !ambi_context.no_grad;
    ambi_context.no_grad = !on;
    return was;
}

bool ambi_is_recording(void) {
    return !ambi_context.no_grad;
}

/* Saved values */

static void enlist(ambi_saved *saved) {
    ambi_storage *storage = ambi_own_part(saved->tensor)->storage;
    ambi_lock(AMBI_LOCK_SAVED, storage);
    saved->listed_with = storage;
    saved->link = &storage->saved;
    saved->next = storage->saved;
    if (saved->next)
        saved->next->link = &saved->next;
    storage->saved = saved;
    ambi_unlock(AMBI_LOCK_SAVED, storage);
}

static void delist(ambi_saved *saved) {
    *saved->link = saved->next;
    if (saved->next)
        saved->next->link = saved->link;
    saved->link = NULL;
}

/* Leaves a ghost. */
static void forget(ambi_saved *saved) {
    ambi_tensor *x = saved->tensor;
    if (saved->listed_with) {
        ambi_lock(AMBI_LOCK_SAVED, saved->listed_with);
        if (saved->link)
            delist(saved);
        ambi_unlock(AMBI_LOCK_SAVED, saved->listed_with);
        saved->listed_with = NULL;
    }
    if (x->piece)
        AMBI_REPLACE(x->piece, NULL);
    AMBI_REPLACE(x->storage, NULL);
    x->array.data = NULL;
    x->value = NULL;
}

static void save(ambi_saved *saved, const ambi_tensor *x, bool with_data) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *handle = with_data
                              ? ambi_tensor_alias(x)
                              : ambi_tensor_ghost(x->array.dtype, x->array.shape, x->array.ndim);
    if (ambi_ok()) {
        saved->tensor = ambi_retain(handle);
        handle->sharding = ambi_sharding_of(x);
    }
    if (ambi_ok() && ambi_own_part(handle)->storage && !x->literal)
        enlist(saved);
    ambi_scope_close(scope);
}

void ambi_before_write(const ambi_tensor *x) {
    ambi_storage *storage = x->storage;
    ambi_storage_touch(storage);
    if (ambi_is_unshared(storage)) /* a saved value would hold it */
        return;
    ambi_scope scope = ambi_scope_open();
    const ambi_tensor *original = NULL, *snapshot = NULL; /* a value saved twice is copied once */
    /* Older values move too, so that a loop of writes does not pass over them again and again. */
    enum { MOST_KEPT = 32 };
    int kept = 0;
    ambi_lock(AMBI_LOCK_SAVED, storage);
    for (ambi_saved *saved = storage->saved, *next; saved; saved = next) {
        next = saved->next;
        ambi_tensor *value = ambi_own_part(saved->tensor);
        if (!ambi_arrays_overlap(&value->array, &x->array) && kept++ < MOST_KEPT)
            continue;
        if (!original || !ambi_arrays_coincide(&original->array, &value->array)) {
            original = ambi_tensor_alias(value);
            snapshot = ambi_tensor_snapshot(&original->array);
        }
        if (!ambi_ok())
            break;
        delist(saved);
        ambi_tensor_take_data(value, snapshot);
    }
    ambi_unlock(AMBI_LOCK_SAVED, storage);
    ambi_scope_close(scope);
}

/* Nodes */

static void destroy_node(void *self) {
    ambi_tape_node *node = self;
    if (node->primitive)
        ambi_attributes_release(node->primitive, node->attributes);
    for (int i = 0; i < node->in_count + node->out_count; i++) {
        if (node->saved[i].tensor)
            forget(&node->saved[i]);
        ambi_release(node->saved[i].tensor);
    }
    for (int i = 0; i < node->in_count; i++)
        ambi_release(node->edges[i].node);
    for (int i = 0; i < node->out_count; i++)
        ambi_release(node->slots[i]);
    if (node->boundary)
        ambi_release(node->first.node);
}

/* The node and its arrays are one allocation, which the caller owns. */
static ambi_tape_node *new_node(const ambi_primitive *primitive, const void *attributes,
                                int in_count, int out_count) {
    static _Atomic int64_t sequence;
    size_t edges = (size_t)in_count * sizeof(ambi_edge);
    size_t saved = ((size_t)in_count + (size_t)out_count) * sizeof(ambi_saved);
    size_t slots = (size_t)out_count * sizeof(ambi_grad_slot *);
    size_t fields = primitive ? ambi_attributes_size(primitive) : 0;
    ambi_tape_node *node =
        ambi_object_new(sizeof *node + edges + saved + slots + fields, destroy_node);
    if (!node)
        return NULL;
    node->primitive = primitive;
    node->sequence = atomic_fetch_add_explicit(&sequence, 1, memory_order_relaxed);
    node->region = ambi_context.region;
    node->in_count = in_count;
    node->out_count = out_count;
    node->edges = (ambi_edge *)(node + 1);
    node->saved = (ambi_saved *)(node->edges + in_count);
    node->slots = (ambi_grad_slot **)(node->saved + in_count + out_count);
    node->attributes = node->slots + out_count;
    if (primitive)
        ambi_attributes_keep(primitive, node->attributes, attributes);
    return node;
}

static bool is_read(uint32_t reads, int index, int shift) {
    return reads >> (shift + (index < 15 ? index : 15)) & 1;
}

/* Which outputs get a history, in an array of the scope; NULL for all that are floating. */
static const bool *find_carriers(const ambi_tape_node *node) {
    bool *in = node->primitive->carries_gradient
                   ? AMBI_TEMPORARY(bool, node->in_count + node->out_count)
                   : NULL;
    if (!in)
        return NULL;
    for (int i = 0; i < node->in_count; i++)
        in[i] = node->edges[i].node != NULL;
    node->primitive->carries_gradient(node->attributes, in, in + node->in_count);
    return in + node->in_count;
}

void ambi_tape_record(const ambi_primitive *primitive, const void *attributes,
                      ambi_tensor *const *inputs, int input_count, ambi_tensor *const *outputs,
                      int output_count) {
    bool needed = false, possible = false;
    uint32_t reads = primitive->gradient ? 0 : AMBI_READS_INPUTS;
    for (int i = 0; i < input_count; i++) {
        if (inputs[i]->history.node) {
            needed = true;
            reads |= primitive->reads[i < 3 ? i : 3];
        }
    }
    if (!needed || ambi_context.no_grad || !ambi_has_gradient_rule(primitive) || !ambi_ok())
        return;
    for (int i = 0; i < output_count; i++)
        possible |= ambi_is_kind(outputs[i]->array.dtype, AMBI_INEXACT);
    ambi_tape_node *node =
        possible ? new_node(primitive, attributes, input_count, output_count) : NULL;
    if (!node)
        return;
    node->has_data = reads != 0;
    for (int i = 0; i < input_count; i++) {
        node->edges[i] = inputs[i]->history;
        ambi_retain(node->edges[i].node);
        save(&node->saved[i], inputs[i], is_read(reads, i, 0));
    }
    for (int i = 0; i < output_count; i++)
        save(&node->saved[input_count + i], outputs[i], is_read(reads, i, 16));
    const bool *carries = find_carriers(node);
    for (int i = 0; i < output_count && ambi_ok(); i++)
        if (ambi_is_kind(outputs[i]->array.dtype, AMBI_INEXACT) && (!carries || carries[i]))
            ambi_set_history(outputs[i], (ambi_edge){node, i});
    ambi_release(node);
}

void ambi_tape_free(ambi_tape_node *node) {
    if (!node->has_data || node->kept || ambi_is_older(node->region))
        return;
    if (ambi_context.trace)
        ambi_context.trace->region->freed_tape = true;
    node->freed = true;
    for (int i = 0; i < node->in_count + node->out_count; i++)
        forget(&node->saved[i]);
}

bool ambi_tape_meets(ambi_edge edge, const ambi_tape_node *sought, ambi_map *verdicts) {
    AMBI_LIST(ambi_tape_node *) stack = {0};
    if (!edge.node || !AMBI_PUSH(stack, edge.node))
        return false;
    while (stack.count && ambi_ok()) {
        ambi_tape_node *node = stack.at[stack.count - 1];
        int depth = stack.count;
        bool meets = sought ? node == sought : node->freed;
        for (int i = 0; i < node->in_count && !meets; i++) {
            ambi_tape_node *before = node->edges[i].node;
            int verdict = before ? ambi_map_get(verdicts, (uintptr_t)before) : 0;
            meets = verdict > 0;
            if (verdict < 0)
                (void)AMBI_PUSH(stack, before);
        }
        if (meets || stack.count == depth) {
            stack.count = depth - 1;
            ambi_map_set(verdicts, (uintptr_t)node, meets);
        }
    }
    free(stack.at);
    return ambi_map_get(verdicts, (uintptr_t)edge.node) > 0;
}

/* Slots and histories */

static void destroy_slot(void *self) {
    ambi_grad_slot *slot = self;
    ambi_release(slot->gradient);
    ambi_release(slot->present);
}

ambi_grad_slot *ambi_slot_of(ambi_tensor *x) {
    if (!ambi_ok())
        return NULL;
    if (!x->slot && (x->slot = ambi_object_new(sizeof *x->slot, destroy_slot))) {
        x->slot->port = -1;
        x->slot->region = x->region;
        x->slot->sharding = ambi_sharding_of(x);
    }
    return x->slot;
}

void ambi_start_history(ambi_tensor *x) {
    if (ambi_slot_of(x) && (!x->leaf || x->leaf->boundary)) {
        ambi_release(x->leaf);
        x->leaf = new_node(NULL, NULL, 0, 1);
    }
    if (ambi_ok()) {
        x->slot->sharding = ambi_sharding_of(x);
        ambi_set_history(x, (ambi_edge){x->leaf, 0});
    }
}

void ambi_set_boundary(ambi_tensor *x) {
    ambi_tape_node *node = ambi_ok() ? new_node(NULL, NULL, 0, 1) : NULL;
    if (!node)
        return;
    node->boundary = true;
    ambi_set_history(x, (ambi_edge){node, 0});
    ambi_release(node);
}

void ambi_note_first_turn(ambi_tensor *x, const ambi_tensor *first) {
    ambi_tape_node *node = x->history.node;
    if (!node)
        return;
    node->named = true;
    node->first = (ambi_edge){ambi_retain(first->history.node), first->history.output};
    AMBI_REPLACE(x->leaf, node);
}

void ambi_set_history(ambi_tensor *x, ambi_edge history) {
    ambi_tape_node *old = x->history.node;
    if (x->slot && old && old->primitive)
        AMBI_REPLACE(old->slots[x->history.output], NULL);
    if (x->slot && history.node)
        AMBI_REPLACE(history.node->slots[history.output], x->slot);
    AMBI_REPLACE(x->history.node, history.node);
    x->history.output = history.output;
}

/* Gradients that may be absent */

static void infer_presence_check(const ambi_launch *call, ambi_type *types) {
    (void)types;
    if (call->in->dtype != AMBI_BOOL || call->in->ndim != 0)
        ambi_fail(AMBI_VALUE_ERROR, "require_gradient: needs a 0-d bool");
}

static void run_presence_check(const ambi_launch *call) {
    if (!*(const bool *)call->in->data)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a gradient or a variable is used that this call has left as None; test it with "
                  "`is None` first, or give it a value, as attach_grad() does");
}

const ambi_primitive ambi_presence_check_primitive = {
    .name = "require_gradient",
    .inputs = 1,
    .flags = AMBI_EFFECT,
    .infer = infer_presence_check,
    .kernel = {[AMBI_CPU] = run_presence_check},
};

void ambi_require_presence(ambi_tensor *x) {
    ambi_apply_many(&ambi_presence_check_primitive, NULL, &x->only_if, 1, NULL, 0);
    /* Whatever comes later runs only if this check has passed, unless it is in a block. */
    if (!ambi_is_older(x->region))
        AMBI_REPLACE(x->only_if, NULL);
}
