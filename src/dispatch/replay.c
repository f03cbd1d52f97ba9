#include "dispatch/replay.h"

#include <string.h>

#include "dispatch/apply.h"
#include "dispatch/extract.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"

ambi_replay_plan ambi_whole_block(const ambi_program *program, const ambi_dim *sizes) {
    const ambi_block *block = &program->block;
    return (ambi_replay_plan){
        program, block->inputs.at, block->outputs.at, block->inputs.count, block->outputs.count,
        sizes,   .effects = true};
}

static const ambi_node_list *nodes_of(const ambi_replay_plan *plan) {
    return plan->nodes ? plan->nodes : &plan->program->block.nodes;
}

/* Needs */

/* Whether the node defines a size that is used and not known. With `settles`, they become known. */
static bool defines_used_size(const ambi_program *program, const ambi_node *node, ambi_needs *needs,
                              bool settles) {
    bool used = false;
    for (int i = 0; node->primitive->flags & AMBI_DEFINES_SIZES && i < node->out_count; i++) {
        const ambi_array *type = &node->out[i]->type;
        for (int axis = 0; axis < type->ndim; axis++) {
            if (!ambi_node_defines(program, node, type->shape[axis]))
                continue;
            int index = ambi_symbol_index(type->shape[axis]);
            used |= needs->symbols[index] && !needs->known[index];
            needs->known[index] |= settles;
        }
    }
    return used;
}

static bool is_needed(const ambi_replay_plan *plan, const ambi_node *node, ambi_needs *needs,
                      const bool *given) {
    for (int i = 0; i < node->out_count; i++)
        if (needs->uses[node->out[i]->id] && !given[node->out[i]->id])
            return true;
    return (plan->effects && ambi_node_has_effects(node)) ||
           (!plan->borrows_sizes && defines_used_size(plan->program, node, needs, false));
}

static void note_inputs(const ambi_replay_plan *plan, ambi_needs *needs, bool *given) {
    const ambi_symbols *symbols = plan->program->symbols;
    for (int i = 0; plan->sizes && i < symbols->list.count; i++)
        needs->known[i] = plan->sizes[i] != AMBI_UNSET;
    for (int i = 0; i < plan->input_count; i++) {
        const ambi_array *type = &plan->inputs[i]->type;
        given[plan->inputs[i]->id] = true;
        for (int axis = 0; axis < type->ndim; axis++) {
            ambi_symbols_mark(symbols, needs->symbols, type->shape[axis]);
            if (ambi_is_free_symbol(symbols, type->shape[axis]))
                needs->known[ambi_symbol_index(type->shape[axis])] = true;
        }
    }
}

bool ambi_find_needs(const ambi_replay_plan *plan, ambi_needs *needs) {
    const ambi_program *program = plan->program;
    const ambi_node_list *nodes = nodes_of(plan);
    int symbol_count = program->symbols->list.count;
    bool *given = AMBI_TEMPORARY(bool, program->value_count + nodes->count + 2 * symbol_count);
    int *uses = AMBI_TEMPORARY(int, program->value_count);
    if (!given || !uses || !ambi_ok())
        return false;
    bool *flags = given + program->value_count;
    *needs = (ambi_needs){flags, uses, flags + nodes->count, flags + nodes->count + symbol_count};
    note_inputs(plan, needs, given);
    for (int i = 0; i < plan->output_count; i++)
        uses[plan->outputs[i]->id]++;
    for (int n = nodes->count - 1; n >= 0; n--) {
        const ambi_node *node = nodes->at[n];
        if (!(needs->nodes[n] = is_needed(plan, node, needs, given)))
            continue;
        defines_used_size(program, node, needs, true);
        ambi_attributes_mark(node->primitive, node->attributes, program->symbols, needs->symbols);
        for (int i = 0; i < node->in_count; i++)
            uses[node->in[i]->id]++;
    }
    return true;
}

/* Replaying */

typedef struct {
    const ambi_replay_plan *plan;
    ambi_needs needs;      /* a tensor is released after its last use */
    ambi_tensor **tensors; /* by value; owned */
    const ambi_dim *sizes;
    ambi_dim *learnt; /* the same as `sizes`, if some node defines one */
} replayer;

static bool any_defines_sizes(const replayer *r) {
    const ambi_node_list *nodes = nodes_of(r->plan);
    for (int n = 0; n < nodes->count; n++)
        if (r->needs.nodes[n] && nodes->at[n]->primitive->flags & AMBI_DEFINES_SIZES)
            return true;
    return false;
}

static void begin_learning(replayer *r, ambi_tensor *const *inputs) {
    const ambi_replay_plan *plan = r->plan;
    const ambi_symbols *symbols = plan->program->symbols;
    if (!(r->sizes = r->learnt = ambi_sizes_new(symbols)))
        return;
    for (int i = 0; i < symbols->list.count; i++)
        if (plan->sizes || !symbols->list.at[i].from_data)
            r->learnt[i] = ambi_dim_resolve(INT64_MIN + i, plan->sizes);
    for (int i = 0; i < plan->input_count; i++)
        if (inputs[i])
            ambi_sizes_learn(symbols, r->learnt, &plan->inputs[i]->type, &inputs[i]->array);
}

// NOLINTNEXTLINE(readability-non-const-parameter): a visitor may change the size
static void find_size(void *context, ambi_dim *size) {
    const replayer *r = context;
    ambi_sizes_find(r->plan->program->symbols, r->learnt, *size);
}

static const void *attributes_for(replayer *r, const ambi_node *node,
                                  ambi_attribute_buffer *buffer) {
    const ambi_primitive *primitive = node->primitive;
    if (r->learnt)
        ambi_visit_sizes(primitive, node->attributes, find_size, r);
    const void *attributes = ambi_attributes_resolve(primitive, node->attributes, r->sizes, buffer);
    ambi_program *nested;
    for (int i = 0;
         !r->plan->effects && (nested = ambi_attributes_program(primitive, attributes, i)); i++)
        if (nested->has_effects)
            attributes = ambi_attributes_with_program(primitive, attributes, i,
                                                      ambi_without_effects(nested), buffer);
    return attributes;
}

static void replay_node(replayer *r, const ambi_node *node) {
    const ambi_replay_plan *plan = r->plan;
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, node->in_count + node->out_count);
    ambi_attribute_buffer buffer;
    const void *attributes = attributes_for(r, node, &buffer);
    if (!in || !ambi_ok())
        return;
    ambi_tensor **out = in + node->in_count;
    for (int i = 0; i < node->in_count; i++)
        in[i] = r->tensors[node->in[i]->id];
    if (ambi_context.trace)
        ambi_context.trace->location = node->location;
    if (plan->rewrite)
        plan->rewrite(plan->context, node, attributes, in, out);
    else
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
    if (!ambi_ok() && !ambi_context.trace && !node->primitive->unfold)
        ambi_explain_location(node->location);
    bool learns = node->primitive->flags & AMBI_DEFINES_SIZES && ambi_ok();
    for (int i = 0; i < node->out_count; i++) {
        int id = node->out[i]->id;
        if (r->needs.uses[id] && !r->tensors[id])
            r->tensors[id] = ambi_retain(out[i]);
        if (learns && out[i])
            ambi_sizes_learn(plan->program->symbols, r->learnt, &node->out[i]->type,
                             &out[i]->array);
    }
    for (int i = 0; i < node->in_count; i++)
        if (--r->needs.uses[node->in[i]->id] == 0)
            AMBI_REPLACE(r->tensors[node->in[i]->id], NULL);
}

/* A block's plan has few of its program's values. */
static void release_tensors(const replayer *r) {
    const ambi_node_list *nodes = nodes_of(r->plan);
    for (int i = 0; i < r->plan->input_count; i++)
        AMBI_REPLACE(r->tensors[r->plan->inputs[i]->id], NULL);
    for (int n = 0; n < nodes->count; n++)
        for (int i = 0; r->needs.nodes[n] && i < nodes->at[n]->out_count; i++)
            AMBI_REPLACE(r->tensors[nodes->at[n]->out[i]->id], NULL);
}

void ambi_replay(const ambi_replay_plan *plan, ambi_tensor *const *inputs, ambi_tensor **outputs) {
    const ambi_node_list *nodes = nodes_of(plan);
    for (int i = 0; i < plan->output_count; i++)
        outputs[i] = ambi_poison();
    replayer r = {plan, .tensors = AMBI_TEMPORARY(ambi_tensor *, plan->program->value_count),
                  .sizes = plan->sizes};
    if (!r.tensors || !ambi_find_needs(plan, &r.needs))
        return;
    for (int i = 0; i < plan->input_count; i++)
        AMBI_REPLACE(r.tensors[plan->inputs[i]->id], inputs[i]);
    if (any_defines_sizes(&r))
        begin_learning(&r, inputs);
    ambi_location outer = ambi_context.trace ? ambi_context.trace->location : (ambi_location){0};
    for (int n = 0; n < nodes->count && ambi_ok(); n++) {
        ambi_scope scope = ambi_scope_open();
        if (r.needs.nodes[n])
            replay_node(&r, nodes->at[n]);
        ambi_scope_close(scope);
    }
    if (ambi_context.trace)
        ambi_context.trace->location = outer;
    for (int i = 0; i < plan->output_count && ambi_ok(); i++) {
        ambi_tensor *output = r.tensors[plan->outputs[i]->id];
        outputs[i] = ambi_scope_hold(output) ? output : ambi_poison();
    }
    release_tensors(&r);
}

void ambi_replay_block(const ambi_program *program, ambi_tensor *const *inputs,
                       ambi_tensor **outputs) {
    ambi_replay_plan plan =
        ambi_whole_block(program, ambi_program_bind(program, inputs, program->ports.count));
    ambi_replay(&plan, inputs, outputs);
}
