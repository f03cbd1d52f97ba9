#include "ops/autograd/merged.h"

#include <stdlib.h>

#include "ops/autograd/presence.h"
#include "ops/control/borders.h"
#include "ops/primitives/control.h"

static bool may_hand_on(const ambi_primitive *primitive, const void *attributes, int output,
                        int input);

static bool may_be(const ambi_value *value, const ambi_value *input) {
    const ambi_node *node = value->producer;
    for (int i = 1; node && i < node->in_count; i++)
        if (may_hand_on(node->primitive, node->attributes, value->index, i) &&
            may_be(node->in[i], input))
            return true;
    return value == input;
}

/* Where one carried value takes the place of another, any input might end up anywhere. */
static bool may_hand_on(const ambi_primitive *primitive, const void *attributes, int output,
                        int input) {
    if (primitive == &ambi_cond_primitive) {
        const ambi_cond_attributes *sides = attributes;
        const ambi_block *yes = &sides->on_true->block, *no = &sides->on_false->block;
        return may_be(yes->outputs.at[output], yes->inputs.at[input - 1]) ||
               may_be(no->outputs.at[output], no->inputs.at[input - 1]);
    }
    if (primitive != &ambi_while_primitive)
        return false;
    const ambi_while_attributes *loop = attributes;
    const ambi_block *body = &loop->body->block;
    for (int i = 1; i <= loop->carried; i++)
        if (i != output && may_be(body->outputs.at[output], body->inputs.at[i]))
            return true;
    return input == output || may_be(body->outputs.at[output], body->inputs.at[input]);
}

bool ambi_may_be_leaf(ambi_edge history) {
    const ambi_tape_node *node = history.node;
    for (int i = 1; i < node->in_count; i++)
        if (node->edges[i].node &&
            may_hand_on(node->primitive, node->attributes, history.output, i) &&
            ambi_may_be_leaf(node->edges[i]))
            return true;
    return ambi_is_leaf_node(node) || ambi_begins_turn(node) || ambi_reads_item(node);
}

typedef struct {
    const ambi_edge *outputs;
    int count;
} pass_outputs;

/* Whether the pass gets to `source` in some other way than through `merged`. */
static bool has_other_use(pass_outputs pass, ambi_edge source, ambi_edge merged) {
    AMBI_LIST(ambi_edge) stack = {0};
    ambi_map seen = {0};
    bool found = false;
    for (int i = 0; i < pass.count; i++)
        (void)AMBI_PUSH(stack, pass.outputs[i]);
    while (stack.count && !found && ambi_ok()) {
        ambi_edge edge = stack.at[--stack.count];
        found = ambi_same_edge(edge, source);
        if (!edge.node || ambi_same_edge(edge, merged) ||
            ambi_map_get(&seen, (uintptr_t)edge.node) >= 0)
            continue;
        ambi_map_set(&seen, (uintptr_t)edge.node, 0);
        for (int i = 0; i < edge.node->in_count; i++)
            if (edge.node != merged.node || !ambi_same_edge(edge.node->edges[i], source))
                (void)AMBI_PUSH(stack, edge.node->edges[i]);
    }
    free(stack.at);
    ambi_map_free(&seen);
    return found;
}

static bool might_miss_uses(pass_outputs pass, ambi_edge merged) {
    const ambi_tape_node *node = merged.node;
    if (ambi_begins_turn(node))
        return node->first.node &&
               (has_other_use(pass, node->first, merged) || might_miss_uses(pass, node->first));
    for (int i = 1; i < node->in_count; i++)
        if (node->edges[i].node &&
            may_hand_on(node->primitive, node->attributes, merged.output, i) &&
            (has_other_use(pass, node->edges[i], merged) || might_miss_uses(pass, node->edges[i])))
            return true;
    return ambi_reads_item(node);
}

void ambi_check_whole_gradient(ambi_edge target, ambi_tensor *const *outputs, int count) {
    ambi_edge *edges = AMBI_TEMPORARY(ambi_edge, count);
    for (int i = 0; edges && i < count; i++)
        edges[i] = outputs[i]->history;
    if (edges && might_miss_uses((pass_outputs){edges, count}, target))
        ambi_fail(
            AMBI_CONVERSION_ERROR,
            "grad: a tensor from a branch, a loop or a list on tensors' values may be another "
            "one that is used too, which its gradient would miss; ask for that of its copy()");
}

/* Turns */

static void refuse_earlier_turns(void) {
    ambi_fail(AMBI_CONVERSION_ERROR,
              "backward: a gradient would go back into the earlier turns of a loop on tensors' "
              "values; detach() what the loop carries, use ambi.grad, or differentiate after the "
              "loop");
}

static bool might_lead_to(ambi_edge from, ambi_edge to) {
    pass_outputs pass = {&from, 1};
    if (!from.node || !to.node)
        return false;
    return ambi_begins_turn(to.node) ||
           (from.node == to.node && from.node->primitive && from.node->primitive->unfold) ||
           has_other_use(pass, to, (ambi_edge){0}) || might_miss_uses(pass, to);
}

void ambi_check_start_of_turn(ambi_tape_node *start, ambi_tensor *const *targets, int count) {
    bool hides = !targets;
    for (int i = 0; targets && i < count; i++) {
        ambi_tape_node *target = targets[i]->history.node;
        if (!target || target == start)
            continue;
        hides |= target->region < start->region;
        if (target->region == start->region && target->boundary) {
            hides |= !start->named || !target->named || might_lead_to(start->first, target->first);
            start->crossed = target->sought = true;
        }
    }
    if (hides)
        refuse_earlier_turns();
}

void ambi_check_end_of_turn(const ambi_tensor *a, const ambi_tensor *next_a, const ambi_tensor *b,
                            const ambi_tensor *next_b) {
    if (a == b || !a || !b || !a->leaf || !a->leaf->crossed || !b->leaf || !b->leaf->sought)
        return;
    const ambi_tape_node *sought = next_b ? next_b->history.node : NULL;
    if (!next_a || !next_b || (sought && ambi_is_older(sought->region)) ||
        might_lead_to(next_a->history, next_b->history))
        refuse_earlier_turns();
}
