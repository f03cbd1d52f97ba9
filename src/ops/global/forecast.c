/* The layouts in a block, found from those of its inputs without running it. */
#include <string.h>

#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "ops/global/choose.h"
#include "ops/ops.h"
#include "ops/primitives/control.h"

/* NULL if nothing is global. */
static ambi_layout_facts *choose_for_node(const ambi_node *node, const ambi_layout_facts *values) {
    bool global = ambi_changes_layouts(node->primitive, node->attributes);
    for (int i = 0; i < node->in_count; i++)
        global |= values[node->in[i]->id].sharding != NULL;
    ambi_layout_facts *chosen =
        global ? AMBI_TEMPORARY(ambi_layout_facts, node->in_count + node->out_count) : NULL;
    if (!chosen)
        return NULL;
    ambi_scope scope = ambi_scope_open();
    ambi_layout_facts *given = AMBI_TEMPORARY(ambi_layout_facts, node->in_count);
    ambi_array *in = AMBI_TEMPORARY(ambi_array, node->in_count);
    ambi_type *types = AMBI_TEMPORARY(ambi_type, node->out_count);
    for (int i = 0; i < node->in_count && ambi_ok(); i++) {
        given[i] = values[node->in[i]->id];
        in[i] = node->in[i]->type;
    }
    for (int i = 0; i < node->out_count && ambi_ok(); i++)
        types[i] = (ambi_type){node->out[i]->type.dtype, ambi_array_shape(&node->out[i]->type)};
    ambi_launch call = {node->primitive, node->attributes, in, NULL,
                        node->in_count,  node->out_count};
    if (ambi_ok())
        ambi_choose_layouts(&call, types, given, chosen);
    ambi_scope_close(scope);
    return chosen;
}

bool ambi_forecast_block(ambi_forecast *forecast, const ambi_program *program,
                         const ambi_layout_facts *inputs) {
    const ambi_block *block = &program->block;
    ambi_layout_facts *values = AMBI_TEMPORARY(ambi_layout_facts, program->value_count);
    *forecast = (ambi_forecast){values, AMBI_TEMPORARY(ambi_layout_facts *, block->nodes.count)};
    /* Rules compute with sizes, which adds to the table. */
    ambi_symbols *outer = ambi_symbols_use(ambi_scope_adopt(ambi_symbols_new(program->symbols)));
    for (int i = 0; i < block->inputs.count && ambi_ok(); i++)
        values[block->inputs.at[i]->id] = inputs[i];
    for (int n = 0; n < block->nodes.count && ambi_ok(); n++) {
        const ambi_node *node = block->nodes.at[n];
        const ambi_layout_facts *chosen = forecast->nodes[n] = choose_for_node(node, values);
        for (int i = 0; i < node->out_count; i++) {
            ambi_layout_facts *out = &values[node->out[i]->id];
            *out = chosen ? chosen[node->in_count + i] : *out;
            out->zeros = ambi_gives_zeros(node, node->in_count && values[node->in[0]->id].zeros);
        }
        if (!ambi_ok())
            ambi_explain_location(node->location);
    }
    ambi_symbols_use(outer);
    return ambi_ok();
}

static void forecast_outputs(const ambi_program *program, const ambi_layout_facts *inputs,
                             ambi_layout_facts *outputs) {
    ambi_scope scope = ambi_scope_open();
    ambi_forecast forecast;
    bool made = ambi_forecast_block(&forecast, program, inputs);
    for (int i = 0; made && i < program->block.outputs.count; i++)
        outputs[i] = forecast.values[program->block.outputs.at[i]->id];
    ambi_scope_close(scope);
}

void ambi_choose_for_body(const ambi_launch *call, const ambi_layout_facts *given,
                          ambi_layout_facts *chosen) {
    memcpy(chosen, given, (size_t)call->in_count * sizeof *given);
    forecast_outputs(ambi_attributes_program(call->primitive, call->attributes, 0), given,
                     chosen + call->in_count);
}

/* One layout for both, which takes no communication where one is split and the other broadcast. */
static ambi_layout_facts join(const char *name, ambi_layout_facts a, ambi_layout_facts b) {
    ambi_layout_facts both = {a.sharding ? a.sharding : b.sharding,
                              .guessed = a.guessed || b.guessed || a.sharding != b.sharding};
    if (!both.sharding ||
        (a.sharding && b.sharding &&
         !ambi_require_one_placement(name, a.sharding->placement, b.sharding->placement)))
        return both;
    ambi_sbp sbp[AMBI_MAX_MESH_AXES];
    for (int axis = 0; axis < AMBI_MAX_MESH_AXES; axis++) {
        ambi_sbp first = (ambi_sbp)(a.sharding ? a.sharding->sbp[axis] : AMBI_BROADCAST);
        ambi_sbp second = (ambi_sbp)(b.sharding ? b.sharding->sbp[axis] : AMBI_BROADCAST);
        if (b.zeros || first == second || (ambi_is_split(first) && !a.zeros))
            sbp[axis] = first;
        else
            sbp[axis] = (ambi_sbp)(a.zeros || ambi_is_split(second) ? second : AMBI_BROADCAST);
    }
    both.sharding = ambi_make_sharding(both.sharding->placement, sbp);
    return both;
}

void ambi_choose_for_cond(const ambi_launch *call, const ambi_layout_facts *given,
                          ambi_layout_facts *chosen) {
    const ambi_cond_attributes *cond = call->attributes;
    ambi_layout_facts *out = chosen + call->in_count;
    ambi_layout_facts *other = AMBI_TEMPORARY(ambi_layout_facts, call->out_count);
    if (!other)
        return;
    memcpy(chosen + 1, given + 1, (size_t)(call->in_count - 1) * sizeof *given);
    forecast_outputs(cond->on_true, given + 1, out);
    forecast_outputs(cond->on_false, given + 1, other);
    for (int i = 0; i < call->out_count; i++)
        out[i] = join("the results of a branch", out[i], other[i]);
}

/* A carried value takes the layout that the body gives it, so that turns need not convert it. That
 * may change what the body gives, so it is tried a few times. Being global spreads until it ends.
 */
void ambi_choose_for_while(const ambi_launch *call, const ambi_layout_facts *given,
                           ambi_layout_facts *chosen) {
    enum { TRIES = 3 };
    const ambi_while_attributes *loop = call->attributes;
    ambi_layout_facts *out = chosen + call->in_count;
    memcpy(chosen + 1, given + 1, (size_t)(call->in_count - 1) * sizeof *given);
    bool changed = true;
    for (int round = 0; changed && ambi_ok(); round++) {
        forecast_outputs(loop->body, chosen, out);
        changed = false;
        for (int i = 1; i < call->out_count && ambi_ok(); i++) {
            ambi_layout_facts *carried = &chosen[i];
            bool differs = out[i].sharding != carried->sharding;
            bool adopts = differs && out[i].sharding && (!carried->sharding || round < TRIES);
            if (out[i].sharding && carried->sharding)
                ambi_require_one_placement("what a loop carries", carried->sharding->placement,
                                           out[i].sharding->placement);
            changed |= adopts || carried->zeros;
            *carried =
                (ambi_layout_facts){adopts ? out[i].sharding : carried->sharding,
                                    .guessed = carried->guessed || out[i].guessed || differs};
        }
    }
    memcpy(out, chosen, (size_t)call->out_count * sizeof *out);
}
