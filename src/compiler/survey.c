#include "compiler/survey.h"

#include "dispatch/markers.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/control.h"
#include "ops/primitives/partition.h"
#include "tensor/tensor.h"

static bool is_pure(const ambi_node *node) {
    return !(node->primitive->flags & (AMBI_EFFECT | AMBI_DEFINES_SIZES | AMBI_OPAQUE_GRADIENT)) &&
           !ambi_attributes_program(node->primitive, node->attributes, 0);
}

bool ambi_is_offered(const ambi_node *node) {
    const ambi_primitive *primitive = node->primitive;
    return is_pure(node) && (primitive->kernel[AMBI_CPU] || primitive->view) &&
           !(primitive->flags & AMBI_PASSES_THROUGH) && primitive != &ambi_constant_primitive;
}

/* -1 if a size is a symbol. */
static int64_t count_elements(ambi_value *const *values, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        ambi_dim elements = 1;
        for (int axis = 0; axis < values[i]->type.ndim; axis++)
            if (values[i]->type.shape[axis] < 0 ||
                __builtin_mul_overflow(elements, values[i]->type.shape[axis], &elements))
                return -1;
        if (__builtin_add_overflow(total, elements, &total))
            return -1;
    }
    return total;
}

/* Nothing can be kept of memory that others write behind Ambi's back. */
static bool is_weight_port(const ambi_port *port) {
    const ambi_tensor *x = port->variable;
    const ambi_storage *storage = x && !x->recipe ? ambi_own_part(x)->storage : NULL;
    return port->kind == AMBI_PORT_VARIABLE && port->update < 0 && port->draws <= 0 &&
           !port->sets_gradient && !(storage && storage->foreign);
}

/* Products end the chain, or a model that reads its data from a variable would be all weight. So
 * does growth, as what is derived from weights is kept in memory. */
static bool makes_weights(const ambi_survey *survey, const ambi_node *node) {
    enum { FEW_ELEMENTS = 1 << 16 };
    if (node->primitive == &ambi_constant_primitive || node->primitive == &ambi_derive_primitive)
        return true;
    if (!is_pure(node) || node->primitive->flags & (AMBI_TAKES_EPILOGUE | AMBI_CHECKS_DATA) ||
        node->primitive == &ambi_attention_primitive ||
        ambi_attributes_have_symbols(node->primitive, node->attributes))
        return false;
    for (int i = 0; i < node->in_count; i++)
        if (!ambi_facts_of(survey, node->in[i])->is_weight)
            return false;
    int64_t made = count_elements(node->out, node->out_count);
    return made >= 0 && (made <= FEW_ELEMENTS || node->primitive->flags & AMBI_PACKS_WEIGHT ||
                         made / 2 <= count_elements(node->in, node->in_count));
}

bool ambi_survey_block(ambi_survey *survey, const ambi_program *program, const ambi_facts *inputs) {
    const ambi_block *block = &program->block;
    *survey = (ambi_survey){program, AMBI_TEMPORARY(ambi_facts, program->value_count)};
    if (!ambi_ok())
        return false;
    ambi_facts *values = survey->values;
    for (int i = 0; i < block->inputs.count; i++) {
        bool is_weight = inputs ? inputs[i].is_weight : is_weight_port(&program->ports.at[i]);
        values[block->inputs.at[i]->id] =
            (ambi_facts){-1, .is_weight = is_weight && count_elements(&block->inputs.at[i], 1) >= 0,
                         .constant = inputs ? inputs[i].constant : NULL};
    }
    for (int n = 0; n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        bool is_weight = makes_weights(survey, node);
        for (int i = 0; i < node->in_count; i++)
            values[node->in[i]->id].uses++;
        for (int i = 0; i < node->out_count; i++)
            values[node->out[i]->id] =
                (ambi_facts){n, .is_weight = is_weight, .constant = ambi_constant_of(node->out[i])};
    }
    for (int i = 0; i < block->outputs.count; i++) {
        values[block->outputs.at[i]->id].uses++;
        values[block->outputs.at[i]->id].is_output = true;
    }
    return true;
}

ambi_program *ambi_run_pass(const ambi_program *program, ambi_block_pass pass, void *context) {
    ambi_survey survey;
    return program && ambi_survey_block(&survey, program, NULL) ? pass(context, &survey) : NULL;
}

/* A side lacks the predicate, and a body's first inputs change from turn to turn. */
static const ambi_facts *block_inputs(const ambi_survey *outer, const ambi_node *node) {
    ambi_facts *inputs = AMBI_TEMPORARY(ambi_facts, node->in_count);
    bool loops = ambi_is_loop(node);
    for (int i = loops ? node->out_count : 1; inputs && i < node->in_count; i++)
        inputs[i - !loops] = *ambi_facts_of(outer, node->in[i]);
    return inputs;
}

const void *ambi_pass_over_blocks(const ambi_survey *outer, const ambi_node *node,
                                  const void *attributes, ambi_block_pass pass, void *context,
                                  ambi_attribute_buffer *buffer) {
    const ambi_facts *inputs = ambi_has_blocks(node) ? block_inputs(outer, node) : NULL;
    const ambi_program *block;
    for (int i = 0; inputs && (block = ambi_attributes_program(node->primitive, attributes, i));
         i++) {
        ambi_survey inner;
        ambi_program *made =
            ambi_survey_block(&inner, block, inputs) ? pass(context, &inner) : NULL;
        if (!made)
            break;
        attributes = ambi_attributes_with_program(node->primitive, attributes, i, made, buffer);
    }
    return attributes;
}
