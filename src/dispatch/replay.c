#include "dispatch/replay.h"

#include "dispatch/apply.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"

typedef struct {
    ambi_tensor *tensor; /* owned */
    int uses;            /* still to come; the tensor is released after the last */
    bool given;
} cell;

ambi_replay_plan ambi_whole_block(const ambi_program *program, const ambi_dim *sizes) {
    const ambi_block *block = &program->block;
    return (ambi_replay_plan){
        program, block->inputs.at, block->outputs.at, block->inputs.count, block->outputs.count,
        sizes};
}

static bool is_needed(const ambi_node *node, const cell *cells) {
    for (int i = 0; i < node->out_count; i++)
        if (cells[node->out[i]->id].uses && !cells[node->out[i]->id].given)
            return true;
    return false;
}

static void count_uses(const ambi_replay_plan *plan, cell *cells) {
    const ambi_block *block = &plan->program->block;
    for (int i = 0; i < plan->output_count; i++)
        cells[plan->outputs[i]->id].uses++;
    for (int n = block->nodes.count - 1; n >= 0; n--) {
        const ambi_node *node = block->nodes.at[n];
        if (is_needed(node, cells))
            for (int i = 0; i < node->in_count; i++)
                cells[node->in[i]->id].uses++;
    }
}

static void replay_node(const ambi_replay_plan *plan, const ambi_node *node, cell *cells) {
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, node->in_count + node->out_count);
    if (!in)
        return;
    ambi_tensor **out = in + node->in_count;
    for (int i = 0; i < node->in_count; i++)
        in[i] = cells[node->in[i]->id].tensor;
    ambi_attribute_buffer buffer;
    const void *attributes =
        ambi_attributes_resolve(node->primitive, node->attributes, plan->sizes, &buffer);
    if (ambi_context.trace)
        ambi_context.trace->location = node->location;
    if (plan->rewrite)
        plan->rewrite(plan->context, node, attributes, in, out);
    else
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
    for (int i = 0; i < node->out_count; i++) {
        cell *output = &cells[node->out[i]->id];
        if (output->uses && !output->given)
            output->tensor = ambi_retain(out[i]);
    }
    for (int i = 0; i < node->in_count; i++)
        if (--cells[node->in[i]->id].uses == 0)
            AMBI_REPLACE(cells[node->in[i]->id].tensor, NULL);
}

void ambi_replay(const ambi_replay_plan *plan, ambi_tensor *const *inputs, ambi_tensor **outputs) {
    const ambi_program *program = plan->program;
    for (int i = 0; i < plan->output_count; i++)
        outputs[i] = ambi_poison();
    cell *cells = ambi_ok() ? AMBI_TEMPORARY(cell, program->value_count) : NULL;
    if (!cells)
        return;
    for (int i = 0; i < plan->input_count; i++) {
        AMBI_REPLACE(cells[plan->inputs[i]->id].tensor, inputs[i]);
        cells[plan->inputs[i]->id].given = true;
    }
    count_uses(plan, cells);
    for (int n = 0; n < program->block.nodes.count && ambi_ok(); n++) {
        ambi_scope scope = ambi_scope_open();
        if (is_needed(program->block.nodes.at[n], cells))
            replay_node(plan, program->block.nodes.at[n], cells);
        ambi_scope_close(scope);
    }
    if (ambi_context.trace)
        ambi_context.trace->location = (ambi_location){0};
    for (int i = 0; i < plan->output_count && ambi_ok(); i++) {
        ambi_tensor *output = cells[plan->outputs[i]->id].tensor;
        outputs[i] = ambi_scope_hold(output) ? output : ambi_poison();
    }
    for (int i = 0; i < program->value_count; i++)
        ambi_release(cells[i].tensor);
}
