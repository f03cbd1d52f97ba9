/* What is needed, seen through blocks. A replay takes a node to need all its inputs, and so would
 * keep a value that a loop carries only for its own sake. */
#include "compiler/simplify/liveness.h"

#include <string.h>

#include "base/error.h"
#include "ir/attributes.h"

typedef struct {
    const ambi_program *program;
    bool *values, *symbols;
} marks;

static bool mark_inputs(const ambi_program *program, const bool *out, bool *in);

static ambi_use find_use(const ambi_node *node, const bool *values) {
    ambi_use use = {node, AMBI_TEMPORARY(bool, node->in_count + node->out_count)};
    if (!use.in)
        return use;
    use.out = use.in + node->in_count;
    for (int i = 0; i < node->out_count; i++)
        use.out[i] = values[node->out[i]->id];
    if (ambi_is_loop(node)) {
        /* The body has `go` and the turn where the node has the turns and `go`. Those stay. */
        use.out[0] = true;
        memcpy(use.in, use.out, (size_t)node->out_count);
        const ambi_program *body = ((const ambi_while_attributes *)node->attributes)->body;
        while (mark_inputs(body, use.out, use.in) &&
               memcmp(use.out, use.in, (size_t)node->out_count) != 0)
            memcpy(use.out, use.in, (size_t)node->out_count);
    } else {
        const ambi_cond_attributes *sides = node->attributes;
        use.in[0] = true;
        mark_inputs(sides->on_true, use.out, use.in + 1);
        mark_inputs(sides->on_false, use.out, use.in + 1);
    }
    return use;
}

/* A size that is needed comes from a value that has it, which had best be one without elements. */
static void mark_source(const marks *m, ambi_dim size, ambi_value *const *values, int count) {
    const ambi_value *best = NULL;
    for (int i = 0; i < count; i++) {
        bool has = false, empty = false;
        for (int axis = 0; axis < values[i]->type.ndim; axis++) {
            has |= values[i]->type.shape[axis] == size;
            empty |= values[i]->type.shape[axis] == 0;
        }
        if (has && m->values[values[i]->id])
            return;
        best = has && (!best || empty) ? values[i] : best;
    }
    if (best)
        m->values[best->id] = true;
}

static bool is_needed(const marks *m, const ambi_node *node) {
    bool needed = ambi_node_has_effects(node);
    for (int i = 0; i < node->out_count; i++) {
        const ambi_array *type = &node->out[i]->type;
        for (int axis = 0; axis < type->ndim; axis++)
            if (ambi_node_defines(m->program, node, type->shape[axis]) &&
                m->symbols[ambi_symbol_index(type->shape[axis])])
                mark_source(m, type->shape[axis], node->out, node->out_count);
    }
    for (int i = 0; i < node->out_count; i++)
        needed |= m->values[node->out[i]->id];
    return needed;
}

static void mark_nodes(const marks *m, ambi_use *uses) {
    const ambi_node_list *nodes = &m->program->block.nodes;
    for (int n = nodes->count - 1; n >= 0 && ambi_ok(); n--) {
        const ambi_node *node = nodes->at[n];
        if (!is_needed(m, node))
            continue;
        ambi_use use = ambi_has_blocks(node) ? find_use(node, m->values) : (ambi_use){0};
        for (int i = 0; i < node->in_count; i++)
            m->values[node->in[i]->id] |= !use.in || use.in[i];
        ambi_attributes_mark(node->primitive, node->attributes, m->program->symbols, m->symbols);
        if (uses)
            uses[n] = use;
    }
}

/* An input's size may be computed from one that only another input shows. */
static void mark_sizes_of_inputs(const marks *m) {
    const ambi_block *block = &m->program->block;
    const ambi_symbols *symbols = m->program->symbols;
    for (int before = -1, count = 0; count != before;) {
        before = count;
        count = 0;
        for (int i = 0; i < symbols->list.count; i++)
            if (m->symbols[i] && symbols->list.at[i].kind == AMBI_SYMBOL_FREE)
                mark_source(m, INT64_MIN + i, block->inputs.at, block->inputs.count);
        for (int i = 0; i < block->inputs.count; i++) {
            const ambi_value *input = block->inputs.at[i];
            count += m->values[input->id];
            for (int axis = 0; m->values[input->id] && axis < input->type.ndim; axis++)
                ambi_symbols_mark(symbols, m->symbols, input->type.shape[axis]);
        }
    }
}

static marks new_marks(const ambi_program *program) {
    bool *values = AMBI_TEMPORARY(bool, program->value_count + program->symbols->list.count);
    return (marks){program, values, values ? values + program->value_count : NULL};
}

/* Adds to `in` the inputs that the outputs in `out` need. */
static bool mark_inputs(const ambi_program *program, const bool *out, bool *in) {
    const ambi_block *block = &program->block;
    ambi_scope scope = ambi_scope_open();
    marks m = new_marks(program);
    if (!m.values)
        return false;
    for (int i = 0; i < block->outputs.count; i++)
        m.values[block->outputs.at[i]->id] |= out[i];
    for (int i = 0; i < block->inputs.count; i++)
        m.values[block->inputs.at[i]->id] |= in[i];
    mark_nodes(&m, NULL);
    mark_sizes_of_inputs(&m);
    for (int i = 0; i < block->inputs.count; i++)
        in[i] = m.values[block->inputs.at[i]->id];
    ambi_scope_close(scope);
    return ambi_ok();
}

ambi_use *ambi_find_uses(const ambi_replay_plan *plan) {
    ambi_use *uses = AMBI_TEMPORARY(ambi_use, plan->program->block.nodes.count);
    marks m = new_marks(plan->program);
    if (!uses || !m.values)
        return NULL;
    for (int i = 0; i < plan->output_count; i++)
        m.values[plan->outputs[i]->id] = true;
    mark_nodes(&m, uses);
    return ambi_ok() ? uses : NULL;
}
