/* What passes and rules ask about nodes and blocks. */
#include "base/error.h"
#include "ir/attributes.h"
#include "ir/program.h"

bool ambi_node_has_effects(const ambi_node *node) {
    const ambi_program *nested;
    for (int i = 0; (nested = ambi_attributes_program(node->primitive, node->attributes, i)); i++)
        if (nested->has_effects)
            return true;
    return node->primitive->flags & AMBI_EFFECT;
}

bool ambi_changes_layouts(const ambi_primitive *primitive, const void *attributes) {
    const ambi_program *nested;
    for (int i = 0; (nested = ambi_attributes_program(primitive, attributes, i)); i++)
        if (nested->changes_layouts)
            return true;
    return primitive->flags & AMBI_CHANGES_LAYOUT;
}

bool ambi_node_uses_symbols(const ambi_node *node) {
    for (int i = 0; i < node->in_count; i++)
        for (int axis = 0; axis < node->in[i]->type.ndim; axis++)
            if (ambi_dim_is_symbol(node->in[i]->type.shape[axis]))
                return true;
    return ambi_attributes_have_symbols(node->primitive, node->attributes);
}

bool ambi_node_defines(const ambi_program *program, const ambi_node *node, ambi_dim size) {
    if (!(node->primitive->flags & AMBI_DEFINES_SIZES) ||
        !ambi_is_free_symbol(program->symbols, size))
        return false;
    for (int i = 0; i < node->in_count; i++)
        for (int axis = 0; axis < node->in[i]->type.ndim; axis++)
            if (node->in[i]->type.shape[axis] == size)
                return false;
    return true;
}

static void carry_through(const ambi_node *node, bool *reached) {
    const ambi_primitive *primitive = node->primitive;
    bool any = false;
    for (int i = 0; i < node->in_count; i++)
        any |= reached[node->in[i]->id] && ambi_has_gradient_rule(primitive);
    bool *in = any && primitive->carries_gradient
                   ? AMBI_TEMPORARY(bool, node->in_count + node->out_count)
                   : NULL;
    for (int i = 0; in && i < node->in_count; i++)
        in[i] = reached[node->in[i]->id];
    if (in)
        primitive->carries_gradient(node->attributes, in, in + node->in_count);
    for (int i = 0; i < node->out_count; i++)
        reached[node->out[i]->id] = (in ? in[node->in_count + i] : any) &&
                                    ambi_is_kind(node->out[i]->type.dtype, AMBI_INEXACT);
}

void ambi_program_carries_gradient(const ambi_program *program, const bool *in, bool *out) {
    const ambi_block *block = &program->block;
    ambi_scope scope = ambi_scope_open();
    bool *reached = AMBI_TEMPORARY(bool, program->value_count);
    if (!reached)
        return;
    for (int i = 0; i < block->inputs.count; i++)
        reached[block->inputs.at[i]->id] = in[i];
    for (int i = 0; i < block->nodes.count; i++)
        carry_through(block->nodes.at[i], reached);
    for (int i = 0; i < block->outputs.count; i++)
        out[i] |= reached[block->outputs.at[i]->id];
    ambi_scope_close(scope);
}

bool *ambi_sizes_known_on_entry(const ambi_program *program) {
    const ambi_symbols *symbols = program->symbols;
    bool *known = AMBI_TEMPORARY(bool, symbols->list.count);
    for (int i = 0; known && i < program->block.inputs.count; i++) {
        const ambi_array *type = &program->block.inputs.at[i]->type;
        for (int axis = 0; axis < type->ndim; axis++)
            if (ambi_is_free_symbol(symbols, type->shape[axis]))
                known[ambi_symbol_index(type->shape[axis])] = true;
    }
    for (int i = 0; known && i < symbols->list.count; i++) {
        const ambi_symbol *symbol = &symbols->list.at[i];
        if (symbol->kind == AMBI_SYMBOL_FREE)
            continue;
        known[i] = ambi_is_marked(known, symbol->a) && ambi_is_marked(known, symbol->b);
        for (int t = 0; t < symbol->polynomial.count; t++)
            for (int f = 0; f < AMBI_MAX_FACTORS; f++)
                known[i] =
                    known[i] && ambi_is_marked(known, symbol->polynomial.terms[t].factors[f]);
    }
    return known;
}
