#include "ops/autograd/certainty.h"

#include <stdlib.h>
#include <string.h>

#include "dispatch/markers.h"
#include "dispatch/view.h"
#include "ops/autograd/merged.h"
#include "ops/autograd/presence.h"
#include "ops/ops.h"
#include "ops/primitives/control.h"
#include "ops/primitives/partition.h"

/* Each array of flags here says which values surely have a history. */

static void through_block(const ambi_program *program, const bool *in, bool *out);

static void through_cond(const ambi_cond_attributes *sides, const bool *in, bool *out, int count) {
    bool *other = AMBI_TEMPORARY(bool, count);
    if (!other)
        return;
    through_block(sides->on_true, in + 1, out);
    through_block(sides->on_false, in + 1, other);
    for (int i = 0; i < count; i++)
        out[i] &= other[i];
}

/* What holds after any number of turns, from none on or, with `turns`, from one. */
static void through_while(const ambi_while_attributes *loop, bool turns, const bool *in,
                          bool *out) {
    int inputs = loop->body->block.inputs.count;
    bool *state = AMBI_TEMPORARY(bool, inputs);
    if (!state)
        return;
    memcpy(state, in, (size_t)inputs);
    for (bool changed = true; changed && ambi_ok(); turns = false) {
        through_block(loop->body, state, out);
        changed = turns;
        for (int i = 1; i <= loop->carried; i++) {
            out[i] &= turns || state[i];
            changed |= out[i] != state[i];
            state[i] = out[i];
        }
    }
}

/* `go` is the value of input 0, if there is one. */
static void through_node(const ambi_primitive *primitive, const void *attributes,
                         const ambi_value *go, const bool *in, int in_count, bool *out,
                         int out_count) {
    if (primitive == &ambi_cond_primitive) {
        through_cond(attributes, in, out, out_count);
    } else if (primitive == &ambi_while_primitive) {
        const ambi_while_attributes *loop = attributes;
        const ambi_tensor *begins = ambi_constant_of(go);
        through_while(loop, begins && *(const bool *)begins->array.data && loop->limit > 0, in,
                      out);
    } else if (primitive == &ambi_partition_primitive) {
        through_block(ambi_as_partition(primitive, attributes)->body, in, out);
    } else {
        /* The items of an array share one history, which any of them may have brought. */
        bool any = false,
             passes = ambi_has_gradient_rule(primitive) && !ambi_reads_items(primitive);
        for (int i = primitive == &ambi_straight_through_primitive; i < in_count; i++)
            any |= in[i];
        for (int i = 0; i < out_count; i++)
            out[i] = any && passes;
    }
}

static void through_block(const ambi_program *program, const bool *in, bool *out) {
    const ambi_block *block = &program->block;
    ambi_scope scope = ambi_scope_open();
    bool *sure = AMBI_TEMPORARY(bool, program->value_count);
    for (int i = 0; sure && i < block->inputs.count; i++)
        sure[block->inputs.at[i]->id] = in[i];
    for (int n = 0; sure && n < block->nodes.count && ambi_ok(); n++) {
        const ambi_node *node = block->nodes.at[n];
        bool *flags = AMBI_TEMPORARY(bool, node->in_count + node->out_count);
        if (!flags)
            break;
        for (int i = 0; i < node->in_count; i++)
            flags[i] = sure[node->in[i]->id];
        through_node(node->primitive, node->attributes, node->in_count ? node->in[0] : NULL, flags,
                     node->in_count, flags + node->in_count, node->out_count);
        for (int i = 0; i < node->out_count; i++)
            sure[node->out[i]->id] = flags[node->in_count + i] && node->out[i]->differentiable;
    }
    for (int i = 0; sure && i < block->outputs.count; i++)
        out[i] = sure[block->outputs.at[i]->id];
    ambi_scope_close(scope);
}

/* The tape */

typedef struct {
    AMBI_LIST(ambi_tape_node *) nodes; /* behind an edge, oldest first */
    ambi_map first_flag;               /* by node: of those for its outputs */
    int flag_count;
    bool *flags;
} ancestry;

static void visit(ancestry *a, ambi_tape_node *node) {
    if (!node || ambi_map_get(&a->first_flag, (uintptr_t)node) >= 0 || !AMBI_PUSH(a->nodes, node))
        return;
    ambi_map_set(&a->first_flag, (uintptr_t)node, a->flag_count);
    a->flag_count += node->out_count;
}

static int oldest_first(const void *a, const void *b) {
    return (*(ambi_tape_node *const *)a)->sequence < (*(ambi_tape_node *const *)b)->sequence ? -1
                                                                                             : 1;
}

static bool flag_of(const ancestry *a, ambi_edge edge) {
    return edge.node && a->flags[ambi_map_get(&a->first_flag, (uintptr_t)edge.node) + edge.output];
}

/* With `trusting`, each turn is taken to begin as the first does, and its start is marked so. */
static void find_flags(ancestry *a, bool trusting) {
    for (int n = 0; n < a->nodes.count && ambi_ok(); n++) {
        ambi_tape_node *node = a->nodes.at[n];
        bool *out = a->flags + ambi_map_get(&a->first_flag, (uintptr_t)node);
        bool *in = node->primitive ? AMBI_TEMPORARY(bool, node->in_count) : NULL;
        for (int i = 0; in && i < node->in_count; i++)
            in[i] = flag_of(a, node->edges[i]);
        if (in)
            through_node(node->primitive, node->attributes, node->saved[0].tensor->value, in,
                         node->in_count, out, node->out_count);
        else if (ambi_begins_turn(node))
            node->trusted |= *out = trusting && flag_of(a, node->first);
        else
            *out = true;
    }
}

static bool is_sure(ambi_edge edge) {
    if (!edge.node)
        return false;
    ambi_scope scope = ambi_scope_open();
    ancestry a = {0};
    visit(&a, edge.node);
    for (int n = 0; n < a.nodes.count && ambi_ok(); n++) {
        const ambi_tape_node *node = a.nodes.at[n];
        visit(&a, node->first.node);
        for (int i = 0; i < node->in_count; i++)
            visit(&a, node->edges[i].node);
    }
    if (a.nodes.count > 1)
        qsort(a.nodes.at, (size_t)a.nodes.count, sizeof(ambi_tape_node *), oldest_first);
    a.flags = AMBI_TEMPORARY(bool, a.flag_count);
    bool sure = false;
    for (int trusting = 0; trusting < 2 && !sure && ambi_ok(); trusting++) {
        find_flags(&a, trusting);
        sure = flag_of(&a, edge);
    }
    free(a.nodes.at);
    ambi_map_free(&a.first_flag);
    ambi_scope_close(scope);
    return sure;
}

/* Questions */

static void refuse(const char *what) {
    ambi_fail(AMBI_CONVERSION_ERROR,
              "%s: for a tensor from a branch, a loop or a list on tensors' values, it may depend "
              "on the path; ask a tensor from before, or keep a flag",
              what);
}

static ambi_edge lazy_history(ambi_tensor *x) {
    return ambi_is_tracing() && x->value ? ambi_current(x)->history : (ambi_edge){0};
}

void ambi_check_history_is_known(const char *what, ambi_tensor *x) {
    ambi_edge history = lazy_history(x);
    if (!x->value && x->history.node)
        x->history.node->promised = true;
    if (history.node && !is_sure(history))
        refuse(what);
}

void ambi_check_leaf_is_known(const char *what, ambi_tensor *x) {
    ambi_edge history = lazy_history(x);
    if (history.node && !ambi_is_leaf_node(history.node) &&
        (!is_sure(history) || ambi_may_be_leaf(history)))
        refuse(what);
}

bool ambi_check_history_lasts(const ambi_tensor *start, const ambi_tensor *next) {
    ambi_tape_node *node = start ? start->leaf : NULL;
    if (!node || !node->trusted || node->lasts || !next || !ambi_ok())
        return false;
    node->lasts = true;
    if (!is_sure(next->history))
        refuse("requires_grad");
    return true;
}
