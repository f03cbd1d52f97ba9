/* Tracing the blocks of a node anew, or those of two nodes side by side.
 *
 * Each input that is needed gets a slot, which is an input of the new node. Equal inputs share one,
 * and a scalar constant goes inside instead. The blocks keep their symbols even where the sizes
 * outside are constants, as a block that never runs need not make sense for them. */
#include "compiler/simplify/reblock.h"

#include <string.h>

#include "dispatch/apply.h"
#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"

enum { NO_SLOT = -1, INSIDE = -2 };

/* An input or an output of one of the nodes. */
typedef struct {
    int member, index;
} operand;

typedef struct {
    ambi_simplifier *simplifier;
    const ambi_use *members;
    int member_count;
    bool is_loop;
    int *slots[2];   /* by member and input */
    operand *inputs; /* by slot, the first input to have it */
    int input_count;
    operand *outputs; /* those that the new blocks are traced for */
    int output_count;
    int *classes; /* by traced output: the first that is taken to be equal to it */
} reblocking;

static const ambi_node *node_of(const reblocking *r, operand o) {
    return r->members[o.member].node;
}

static ambi_program *block_of(const ambi_node *node, int side) {
    return ambi_attributes_program(node->primitive, node->attributes, side);
}

/* The predicate of a cond is no input of its blocks. */
static int first_passed(const ambi_node *node) {
    return !ambi_is_loop(node);
}

static ambi_value *inner_input(const ambi_node *node, int side, int input) {
    return block_of(node, side)->block.inputs.at[input - first_passed(node)];
}

static ambi_value *inner_output(const ambi_node *node, int side, int output) {
    return block_of(node, side)->block.outputs.at[output];
}

/* The input that an output is sure to equal, or -1. */
static int handed_on(const ambi_node *node, int output) {
    const ambi_value *value = inner_output(node, 0, output);
    if (ambi_is_loop(node))
        return output > 0 && value == inner_input(node, 0, output) ? output : -1;
    const ambi_value *other = inner_output(node, 1, output);
    return !value->producer && !other->producer && value->index == other->index ? value->index + 1
                                                                                : -1;
}

/* The first needed output of a cond that is sure to equal this one. */
static int first_equal(const ambi_use *use, int output) {
    const ambi_node *node = use->node;
    for (int i = 0; i < output && !ambi_is_loop(node); i++)
        if (use->out[i] && inner_output(node, 0, i) == inner_output(node, 0, output) &&
            inner_output(node, 1, i) == inner_output(node, 1, output))
            return i;
    return output;
}

static bool is_carried(const ambi_node *node, int input) {
    return ambi_is_loop(node) && input < node->out_count && handed_on(node, input) < 0;
}

/* The number of the turn varies too. */
static bool varies(const ambi_node *node, int input, int axis) {
    return is_carried(node, input) &&
           (input == 0 ? axis == 0 : ambi_size_varies(block_of(node, 0), input - 1, axis));
}

/* Slots */

/* Tells constants, free symbols, computed ones and varying ones apart. */
static int sort_of_size(const ambi_node *node, int side, int input, int axis) {
    ambi_dim size = inner_input(node, side, input)->type.shape[axis];
    return ambi_dim_is_symbol(size) + ambi_is_free_symbol(block_of(node, side)->symbols, size) +
           varies(node, input, axis);
}

static bool may_share_slot(const reblocking *r, operand a, operand b) {
    const ambi_node *first = node_of(r, a), *second = node_of(r, b);
    if (first->in[a.index] != second->in[b.index])
        return false;
    for (int side = 0; block_of(first, side); side++)
        for (int axis = 0; axis < first->in[a.index]->type.ndim; axis++)
            if (sort_of_size(first, side, a.index, axis) !=
                sort_of_size(second, side, b.index, axis))
                return false;
    return true;
}

static int new_slot(reblocking *r, operand input) {
    r->inputs[r->input_count] = input;
    return r->input_count++;
}

static int captured_slot(reblocking *r, operand input, int first) {
    const ambi_value *value = node_of(r, input)->in[input.index];
    if (ambi_constant_of(value) && value->type.ndim == 0)
        return INSIDE;
    for (int slot = first; slot < r->input_count; slot++)
        if (may_share_slot(r, r->inputs[slot], input))
            return slot;
    return new_slot(r, input);
}

/* A loop carries a value for each class. */
static void assign_slots(reblocking *r) {
    r->input_count = 0;
    new_slot(r, (operand){0, 0});
    for (int i = 0; r->is_loop && i < r->output_count; i++) {
        operand o = r->outputs[i], leader = r->outputs[r->classes[i]];
        if (o.index > 0)
            r->slots[o.member][o.index] =
                r->classes[i] == i ? new_slot(r, o) : r->slots[leader.member][leader.index];
    }
    int first_captured = r->input_count;
    for (int m = 0; m < r->member_count; m++) {
        const ambi_use *use = &r->members[m];
        for (int i = 1; i < use->node->in_count; i++) {
            if (!use->in[i])
                r->slots[m][i] = NO_SLOT;
            else if (!is_carried(use->node, i))
                r->slots[m][i] = captured_slot(r, (operand){m, i}, first_captured);
        }
    }
}

/* Two loops' values that begin equal are taken to stay so, until a trace shows otherwise. */
static void list_outputs(reblocking *r) {
    for (int m = 0; m < r->member_count; m++) {
        const ambi_use *use = &r->members[m];
        for (int i = 0; i < use->node->out_count; i++)
            if (use->out[i] && handed_on(use->node, i) < 0 && first_equal(use, i) == i)
                r->outputs[r->output_count++] = (operand){m, i};
    }
    for (int i = 0; i < r->output_count; i++) {
        r->classes[i] = i;
        for (int j = i - 1; r->is_loop && r->member_count == 2 && j >= 0; j--) {
            operand a = r->outputs[i], b = r->outputs[j];
            if (a.index == 0 || b.index == 0 ? a.index == b.index : may_share_slot(r, a, b))
                r->classes[i] = j;
        }
    }
}

static bool begin(reblocking *r, ambi_simplifier *simplifier, const ambi_use *members, int count) {
    *r = (reblocking){simplifier, members, count, ambi_is_loop(members->node)};
    int inputs = 0, outputs = 0;
    for (int m = 0; m < count; m++) {
        r->slots[m] = AMBI_TEMPORARY(int, members[m].node->in_count);
        inputs += members[m].node->in_count;
        outputs += members[m].node->out_count;
    }
    r->inputs = AMBI_TEMPORARY(operand, inputs);
    r->outputs = AMBI_TEMPORARY(operand, outputs);
    r->classes = AMBI_TEMPORARY(int, outputs);
    if (!ambi_ok())
        return false;
    list_outputs(r);
    assign_slots(r);
    return true;
}

/* Tracing */

/* The new symbol for an axis of a slot. Where it does not vary, equal sizes outside share one. */
static ambi_dim symbol_at(const reblocking *r, ambi_dims *shapes, int slot, int axis) {
    operand own = r->inputs[slot];
    ambi_dim *symbol = &shapes[slot].at[axis];
    bool shares = !varies(node_of(r, own), own.index, axis);
    for (int other = 1; shares && !*symbol && other < r->input_count; other++) {
        operand o = r->inputs[other];
        const ambi_array *type = &node_of(r, o)->in[o.index]->type;
        for (int i = 0; i < type->ndim && !*symbol; i++)
            if (!varies(node_of(r, o), o.index, i) &&
                type->shape[i] == node_of(r, own)->in[own.index]->type.shape[axis])
                *symbol = shapes[other].at[i];
    }
    return *symbol = *symbol ? *symbol : ambi_symbol_free(NULL);
}

/* The new block's sizes for the symbols of a member's. `shapes` has the free ones of each slot. */
static const ambi_dim *map_sizes(const reblocking *r, int member, int side, ambi_dims *shapes) {
    const ambi_node *node = r->members[member].node;
    const ambi_symbols *symbols = block_of(node, side)->symbols;
    ambi_dim *sizes = ambi_sizes_new(symbols);
    for (int i = first_passed(node); sizes && i < node->in_count; i++) {
        const ambi_array *type = &inner_input(node, side, i)->type;
        for (int axis = 0; r->slots[member][i] >= 0 && axis < type->ndim; axis++) {
            if (!ambi_is_free_symbol(symbols, type->shape[axis]))
                continue;
            ambi_dim *size = &sizes[ambi_symbol_index(type->shape[axis])];
            ambi_dim *known = &shapes[r->slots[member][i]].at[axis];
            if (*size == AMBI_UNSET)
                *size = symbol_at(r, shapes, r->slots[member][i], axis);
            *known = *known ? *known : *size;
        }
    }
    if (sizes)
        ambi_sizes_compute(symbols, sizes, NULL);
    return sizes;
}

/* Where only the other side needs an input, this one may have no way to compute its size. */
static ambi_tensor *add_input(const ambi_array *type, const ambi_dim *sizes) {
    ambi_dim shape[AMBI_MAX_DIMS];
    for (int axis = 0; axis < type->ndim; axis++) {
        shape[axis] = ambi_dim_resolve(type->shape[axis], sizes);
        shape[axis] = shape[axis] == AMBI_UNSET ? ambi_symbol_free(NULL) : shape[axis];
    }
    ambi_port port = ambi_plain_port(AMBI_PORT_ARGUMENT);
    return ambi_trace_tensor(ambi_program_add_input(
        ambi_context.trace->program, &port, &(ambi_array){NULL, type->dtype, type->ndim, shape}));
}

static void replay_member(const reblocking *r, int member, int side, const ambi_dim *sizes,
                          ambi_tensor *const *by_slot) {
    const ambi_node *node = r->members[member].node;
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, node->in_count + node->out_count);
    ambi_tensor **tensors = AMBI_TEMPORARY(ambi_tensor *, node->in_count + node->out_count);
    if (!ambi_ok())
        return;
    int inputs = 0, count;
    for (int i = first_passed(node); i < node->in_count; i++) {
        int slot = r->slots[member][i];
        if (slot == NO_SLOT)
            continue;
        values[inputs] = inner_input(node, side, i);
        tensors[inputs++] = slot == INSIDE ? ambi_apply(&ambi_constant_primitive,
                                                        node->in[i]->producer->attributes, NULL, 0)
                                           : by_slot[slot];
    }
    count = inputs;
    for (int i = 0; i < r->output_count; i++)
        if (r->outputs[i].member == member)
            values[count++] = inner_output(node, side, r->outputs[i].index);
    ambi_replay_plan plan = {block_of(node, side), values, values + inputs, inputs,
                             count - inputs,       sizes,  .effects = true};
    ambi_replay_pruned(r->simplifier, plan, tensors, tensors + inputs);
    for (int i = inputs; i < count && ambi_ok(); i++)
        ambi_program_add_output(ambi_context.trace->program, tensors[i]->value);
}

static void trace_members(const reblocking *r, int side) {
    ambi_dims *shapes = AMBI_TEMPORARY(ambi_dims, r->input_count);
    ambi_tensor **by_slot = AMBI_TEMPORARY(ambi_tensor *, r->input_count);
    const ambi_dim *sizes[2] = {NULL, NULL};
    for (int m = 0; m < r->member_count && ambi_ok(); m++)
        sizes[m] = map_sizes(r, m, side, shapes);
    for (int slot = !r->is_loop; slot < r->input_count && ambi_ok(); slot++) {
        operand o = r->inputs[slot];
        by_slot[slot] =
            add_input(&inner_input(node_of(r, o), side, o.index)->type, sizes[o.member]);
    }
    for (int m = 0; m < r->member_count && ambi_ok(); m++)
        replay_member(r, m, side, sizes[m], by_slot);
}

static ambi_program *trace_side(const reblocking *r, int side) {
    ambi_mode mode = ambi_suspend();
    ambi_program *block = NULL;
    if (ambi_trace_push(NULL)) {
        ambi_scope scope = ambi_scope_open();
        trace_members(r, side);
        ambi_scope_close(scope);
        block = ambi_trace_pop();
    }
    ambi_resume(mode);
    return ambi_simplify_block(r->simplifier, block);
}

/* Splits the classes whose members turned out to differ. Returns whether there were any. */
static bool refine(reblocking *r, const ambi_program *body) {
    bool changed = false;
    for (int i = r->output_count - 1; i >= 0; i--) {
        int leader = r->classes[i];
        while (r->classes[leader] != r->classes[i] ||
               body->block.outputs.at[leader] != body->block.outputs.at[i])
            leader++;
        changed |= leader != r->classes[i];
        r->classes[i] = leader;
    }
    return changed;
}

static bool agree_on_turns(const reblocking *r) {
    for (int i = 1; i < r->output_count; i++)
        if (r->outputs[i].index == 0)
            return r->classes[i] == 0;
    return true;
}

static ambi_program *trace_body(reblocking *r) {
    ambi_program *body = trace_side(r, 0);
    while (body && refine(r, body)) {
        assign_slots(r);
        body = agree_on_turns(r) ? trace_side(r, 0) : NULL;
    }
    ambi_value **kept = body ? AMBI_TEMPORARY(ambi_value *, r->output_count) : NULL;
    if (!kept || r->member_count == 1)
        return body;
    ambi_replay_plan plan = ambi_whole_block(body, NULL);
    plan.outputs = kept;
    plan.output_count = 0;
    for (int i = 0; i < r->output_count; i++)
        if (r->classes[i] == i)
            kept[plan.output_count++] = body->block.outputs.at[i];
    return ambi_extract(&plan);
}

/* Replacements */

static ambi_replacement *new_replacement(const ambi_node *node, int inputs, int outputs) {
    ambi_replacement *replacement = AMBI_TEMPORARY(ambi_replacement, 1);
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, inputs + outputs);
    int *sources = AMBI_TEMPORARY(int, outputs);
    if (!ambi_ok())
        return NULL;
    replacement->node = (ambi_node){node->primitive, &replacement->sides, values, values + inputs,
                                    .location = node->location};
    replacement->sources = sources;
    memcpy(replacement->node.attributes, node->attributes, ambi_attributes_size(node->primitive));
    return replacement;
}

ambi_replacement *ambi_unchanged(const ambi_node *node) {
    ambi_replacement *replacement = new_replacement(node, 0, node->out_count);
    if (!replacement)
        return NULL;
    replacement->node = *node;
    replacement->node.attributes = &replacement->sides;
    replacement->in_count = node->in_count;
    replacement->out_count = node->out_count;
    for (int i = 0; i < node->out_count; i++)
        replacement->sources[i] = i;
    return replacement;
}

static int source_of(const reblocking *r, ambi_replacement *replacement, operand output) {
    const ambi_use *use = &r->members[output.member];
    int input = handed_on(use->node, output.index), index = first_equal(use, output.index);
    if (input >= 0) {
        replacement->node.in[replacement->node.in_count] = use->node->in[input];
        return ~replacement->node.in_count++;
    }
    if (r->is_loop)
        return r->slots[output.member][index];
    int traced = 0;
    while (r->outputs[traced].member != output.member || r->outputs[traced].index != index)
        traced++;
    return traced;
}

static ambi_replacement *finish(reblocking *r) {
    ambi_program *first = r->is_loop ? trace_body(r) : trace_side(r, 0);
    ambi_program *second = r->is_loop ? first : trace_side(r, 1);
    int outputs = 0;
    for (int m = 0; m < r->member_count; m++)
        outputs += r->members[m].node->out_count;
    ambi_replacement *replacement =
        first && second ? new_replacement(r->members->node, r->input_count + outputs, outputs)
                        : NULL;
    if (!replacement)
        return NULL;
    replacement->in_count = replacement->node.in_count = r->input_count;
    replacement->out_count = first->block.outputs.count;
    if (r->is_loop)
        replacement->loop =
            (ambi_while_attributes){first, replacement->out_count - 1, replacement->loop.limit};
    else
        replacement->sides = (ambi_cond_attributes){first, second};
    for (int slot = 0; slot < r->input_count; slot++)
        replacement->node.in[slot] = node_of(r, r->inputs[slot])->in[r->inputs[slot].index];
    for (int m = 0; m < r->member_count; m++) {
        for (int i = 0; i < r->members[m].node->out_count; i++) {
            if (!r->members[m].out[i])
                continue;
            replacement->sources[replacement->node.out_count] =
                source_of(r, replacement, (operand){m, i});
            replacement->node.out[replacement->node.out_count++] = r->members[m].node->out[i];
        }
    }
    return replacement;
}

ambi_replacement *ambi_reblock(ambi_simplifier *simplifier, const ambi_use *use) {
    reblocking r;
    if (!begin(&r, simplifier, use, 1))
        return NULL;
    bool simple = r.input_count == use->node->in_count && r.output_count == use->node->out_count;
    for (int side = 0; block_of(use->node, side); side++)
        simple &= ambi_map_get(&simplifier->simplified, (uintptr_t)block_of(use->node, side)) >= 0;
    return simple ? NULL : finish(&r);
}

ambi_replacement *ambi_reblock_pair(ambi_simplifier *simplifier, const ambi_use *pair) {
    reblocking r;
    return begin(&r, simplifier, pair, 2) ? finish(&r) : NULL;
}
