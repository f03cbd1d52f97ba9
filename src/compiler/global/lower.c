#include "compiler/global/lower.h"

#include <string.h>

#include "compiler/global/buckets.h"
#include "dispatch/markers.h"
#include "dispatch/replay.h"
#include "dispatch/trace.h"
#include "ops/control/blocks.h"
#include "ops/control/joint.h"
#include "ops/global/choose.h"
#include "ops/global/stage.h"
#include "ops/primitives/control.h"
#include "tensor/symbols.h"

/* What becomes of a partial sum. It is added up as soon as it is computed, and once for all uses. A
 * gather is made anew for each, or a sharded model would be whole by the end of its forward pass.
 */
typedef struct {
    bool wanted;
    const ambi_sharding *layout; /* that its first use wants */
    int ticket;                  /* of a bucket, or -1 */
    ambi_tensor *summed;         /* owned */
} sum;

/* One use of a block. Its arrays belong to the scope. */
typedef struct {
    const ambi_program *program;
    ambi_forecast forecast;
    int position;
    sum *sums; /* by value */
    ambi_buckets buckets;
} lowering;

static void lower_block(const ambi_program *program, const ambi_layout_facts *given,
                        ambi_tensor *const *in, const ambi_layout_facts *wanted, ambi_tensor **out);

/* Partial sums */

static void note_use(const lowering *l, const ambi_value *value, const ambi_sharding *layout) {
    const ambi_layout_facts *facts = &l->forecast.values[value->id];
    uint32_t partial = ambi_mesh_axes_with(facts->sharding, AMBI_PARTIAL_SUM);
    if (!layout || (facts->sharding && layout->placement != facts->sharding->placement))
        layout = ambi_without_partial_sums(facts->sharding);
    if (partial & ~ambi_mesh_axes_with(layout, AMBI_PARTIAL_SUM) && !facts->zeros &&
        !l->sums[value->id].wanted)
        l->sums[value->id] = (sum){true, layout, -1};
}

static void find_sums(const lowering *l, const ambi_replay_plan *plan,
                      const ambi_layout_facts *wanted) {
    const ambi_block *block = &l->program->block;
    ambi_needs needs;
    if (!ambi_find_needs(plan, &needs))
        return;
    for (int n = 0; n < block->nodes.count; n++)
        for (int i = 0; needs.nodes[n] && l->forecast.nodes[n] && i < block->nodes.at[n]->in_count;
             i++)
            note_use(l, block->nodes.at[n]->in[i], l->forecast.nodes[n][i].sharding);
    for (int i = 0; i < block->outputs.count; i++)
        note_use(l, block->outputs.at[i], wanted[i].sharding);
}

static void begin_sum(lowering *l, const ambi_value *value, ambi_tensor *x) {
    sum *s = &l->sums[value->id];
    if (s->wanted && ambi_ok() && (s->ticket = ambi_buckets_add(&l->buckets, x, s->layout)) < 0)
        s->summed = ambi_retain(ambi_bring_into(x, false, s->layout));
}

/* The tensor to start from, for a use of `value` in a layout. */
static ambi_tensor *nearest(lowering *l, const ambi_value *value, ambi_tensor *x,
                            const ambi_sharding *layout) {
    const sum *s = &l->sums[value->id];
    if (!s->wanted || !ambi_ok() ||
        ambi_mesh_axes_with(layout, AMBI_PARTIAL_SUM) &
            ~ambi_mesh_axes_with(s->layout, AMBI_PARTIAL_SUM))
        return x;
    return s->ticket >= 0 ? ambi_buckets_take(&l->buckets, s->ticket) : s->summed;
}

/* Borders */

/* Values of some layouts and ranks as local tensors. `axes` has, for each, those with a carrier. */
typedef struct {
    int values, count;
    const ambi_layout_facts *layouts;
    uint32_t *axes;
} border;

static border border_for(const ambi_layout_facts *layouts, int values) {
    return (border){values, values, layouts, AMBI_TEMPORARY(uint32_t, values)};
}

static void carry_axis(border *b, int value, int axis) {
    if (ambi_ok() && b->layouts[value].sharding) {
        b->axes[value] |= 1U << axis;
        b->count++;
    }
}

/* The pieces, and then the carriers. The array belongs to the scope. */
static ambi_tensor **take_apart(const border *b, ambi_tensor *const *values) {
    ambi_tensor **parts = AMBI_TEMPORARY(ambi_tensor *, b->count);
    for (int i = 0, next = b->values; i < b->values && ambi_ok(); i++) {
        parts[i] = ambi_own_part(values[i]);
        for (int axis = 0; axis < ambi_ndim(values[i]); axis++)
            if (b->axes[i] >> axis & 1)
                parts[next++] = ambi_carrier(values[i]->array.shape[axis]);
    }
    return parts;
}

/* `like` gives the sizes that have no carrier. */
static void put_together(const border *b, ambi_tensor *const *parts, ambi_tensor *const *like,
                         ambi_tensor **values) {
    for (int i = 0, next = b->values; i < b->values && ambi_ok(); i++) {
        const ambi_sharding *layout = b->layouts[i].sharding;
        ambi_dims shape = ambi_shape(like[i]);
        for (int axis = 0; axis < shape.count; axis++) {
            if (!(b->axes[i] >> axis & 1))
                continue;
            bool has_all = ambi_holds_piece(layout) && !(ambi_split_axes(layout) >> axis & 1);
            shape.at[axis] = ambi_axis_size(has_all ? parts[i] : parts[next], has_all ? axis : 0);
            next++;
        }
        ambi_tensor *piece =
            layout ? ambi_in_shape(parts[i], ambi_piece_shape(layout, shape)) : parts[i];
        values[i] = ambi_tensor_of_piece(piece, &shape, layout);
    }
}

/* Control flow */

static void lower_cond(const ambi_node *node, const ambi_cond_attributes *cond,
                       const ambi_layout_facts *chosen, ambi_tensor *const *in, ambi_tensor **out) {
    int count = node->out_count;
    border b = border_for(chosen + node->in_count, count);
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < node->out[i]->type.ndim; axis++)
            if (ambi_is_carried(&node->out[i]->type, axis))
                carry_axis(&b, i, axis);
    ambi_branches *branches = ambi_branches_new(in[0]);
    ambi_tensor **merged = AMBI_TEMPORARY(ambi_tensor *, b.count), **sides[2] = {0};
    for (int side = 1; side >= 0 && ambi_ok(); side--) {
        ambi_branches_enter(branches, side);
        lower_block(side ? cond->on_true : cond->on_false, chosen + 1, in + 1, b.layouts, out);
        sides[side] = take_apart(&b, out);
        ambi_branches_leave(branches);
    }
    if (ambi_ok())
        ambi_branches_merge(branches, sides[true], sides[false], b.count, merged);
    put_together(&b, merged, out, out);
}

static void lower_while(const ambi_node *node, const ambi_while_attributes *loop,
                        const ambi_layout_facts *chosen, ambi_tensor *const *in,
                        ambi_tensor **out) {
    border b = border_for(chosen + 1, (int)loop->carried);
    for (int i = 0; i < b.values; i++)
        for (int axis = 0; axis < ambi_ndim(in[1 + i]); axis++)
            if (ambi_size_varies(loop->body, i, axis))
                carry_axis(&b, i, axis);
    ambi_tensor **parts = take_apart(&b, in + 1);
    ambi_tensor **inner = AMBI_TEMPORARY(ambi_tensor *, node->in_count + b.count);
    ambi_loop_builder *builder =
        ambi_ok() ? ambi_loop_new(loop->limit, in[0], parts, b.count) : NULL;
    if (!builder)
        return;
    ambi_tensor **carried = inner + node->in_count;
    memcpy(inner, in, (size_t)node->in_count * sizeof(ambi_tensor *));
    for (bool ended = false; !ended;) {
        inner[0] = ambi_carrier(ambi_loop_begin(builder, carried));
        put_together(&b, carried, in + 1, inner + 1);
        lower_block(loop->body, chosen, inner, chosen, out);
        ambi_tensor **next = take_apart(&b, out + 1);
        ended =
            ambi_loop_end(builder, ambi_ok() ? out[0] : NULL, ambi_ok() ? next : carried, parts);
    }
    out[0] = ambi_carrier(ambi_loop_turns(builder));
    put_together(&b, parts, in + 1, out + 1);
}

/* Nodes */

static void lower_primitive(const ambi_node *node, const void *attributes,
                            const ambi_layout_facts *given, const ambi_layout_facts *chosen,
                            ambi_tensor **in, ambi_tensor **out) {
    ambi_array *arrays = AMBI_TEMPORARY(ambi_array, node->in_count);
    ambi_type *types = AMBI_TEMPORARY(ambi_type, node->out_count);
    for (int i = 0; i < node->in_count && ambi_ok(); i++)
        arrays[i] = in[i]->array;
    ambi_launch call = {node->primitive, attributes, arrays, NULL, node->in_count, node->out_count};
    if (ambi_ok() && ambi_infer(&call, types))
        ambi_run_chosen(&call, in, types, given, chosen, out);
}

static void lower_global_node(lowering *l, const ambi_node *node, const void *attributes,
                              ambi_tensor *const *tensors, ambi_tensor **out) {
    const ambi_layout_facts *chosen = l->forecast.nodes[l->position];
    ambi_layout_facts *given = AMBI_TEMPORARY(ambi_layout_facts, node->in_count);
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, node->in_count);
    bool is_cond = ambi_is_branch(node);
    bool is_while = ambi_is_loop(node);
    for (int i = 0; i < node->in_count && ambi_ok(); i++) {
        given[i] = l->forecast.values[node->in[i]->id];
        in[i] = nearest(l, node->in[i], tensors[i], chosen[i].sharding);
        if (is_cond || is_while)
            in[i] = ambi_bring_into(in[i], given[i].zeros, chosen[i].sharding);
    }
    if (is_cond && ambi_ok())
        lower_cond(node, attributes, chosen, in, out);
    else if (is_while && ambi_ok())
        lower_while(node, attributes, chosen, in, out);
    else
        lower_primitive(node, attributes, given, chosen, in, out);
}

static void lower_node(void *context, const ambi_node *node, const void *attributes,
                       ambi_tensor *const *in, ambi_tensor **out) {
    lowering *l = context;
    while (l->program->block.nodes.at[l->position] != node)
        l->position++;
    if (l->forecast.nodes[l->position])
        lower_global_node(l, node, attributes, in, out);
    else
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
    for (int i = 0; i < node->out_count; i++) {
        out[i] = ambi_ok() ? out[i] : ambi_poison();
        begin_sum(l, node->out[i], out[i]);
    }
}

/* Blocks */

static void replay_lowered(lowering *l, const ambi_dim *sizes, ambi_tensor *const *in,
                           const ambi_layout_facts *wanted, ambi_tensor **out) {
    const ambi_block *block = &l->program->block;
    ambi_replay_plan plan = ambi_whole_block(l->program, sizes);
    plan.rewrite = lower_node;
    plan.context = l;
    if (!(l->sums = AMBI_TEMPORARY(sum, l->program->value_count)))
        return;
    find_sums(l, &plan, wanted);
    for (int i = 0; i < block->inputs.count; i++)
        begin_sum(l, block->inputs.at[i], in[i]);
    ambi_replay(&plan, in, out);
    for (int i = 0; i < block->outputs.count && ambi_ok(); i++) {
        const ambi_value *value = block->outputs.at[i];
        out[i] = ambi_bring_into(nearest(l, value, out[i], wanted[i].sharding),
                                 l->forecast.values[value->id].zeros, wanted[i].sharding);
    }
    ambi_buckets_close(&l->buckets);
    for (int id = 0; id < l->program->value_count; id++)
        ambi_release(l->sums[id].summed);
}

static void lower_block(const ambi_program *program, const ambi_layout_facts *given,
                        ambi_tensor *const *in, const ambi_layout_facts *wanted,
                        ambi_tensor **out) {
    lowering l = {program};
    ambi_dim *sizes = ambi_sizes_new(program->symbols);
    if (!ambi_ok() || !ambi_forecast_block(&l.forecast, program, given))
        return;
    for (int i = 0; i < program->block.inputs.count; i++)
        ambi_sizes_learn(program->symbols, sizes, &program->block.inputs.at[i]->type,
                         &in[i]->array);
    ambi_sizes_compute(program->symbols, sizes, NULL);
    replay_lowered(&l, sizes, in, wanted, out);
}

/* Programs */

static ambi_tensor *add_input(const ambi_port *port, ambi_dtype dtype, ambi_dims shape) {
    return ambi_trace_tensor(ambi_program_add_input(
        ambi_context.trace->program, port, &(ambi_array){NULL, dtype, (int)shape.count, shape.at}));
}

static void add_inputs(const ambi_program *program, const ambi_layout_facts *given,
                       ambi_tensor **in) {
    ambi_value *const *inputs = program->block.inputs.at;
    ambi_port plain = ambi_plain_port(AMBI_PORT_ARGUMENT);
    for (int i = 0; i < program->ports.count; i++)
        for (int axis = 0; given[i].sharding && axis < inputs[i]->type.ndim; axis++)
            if (ambi_is_carried(&inputs[i]->type, axis))
                add_input(&plain, AMBI_BOOL, AMBI_DIMS(inputs[i]->type.shape[axis], 0));
    int carriers = ambi_context.trace->program->ports.count;
    for (int i = 0; i < program->ports.count && ambi_ok(); i++) {
        ambi_port port = program->ports.at[i];
        port.owner += port.owner >= 0 ? carriers : 0;
        port.assumed = (ambi_assumptions){0};
        port.gradient = (ambi_gradient_source){0};
        ambi_dims shape = ambi_array_shape(&inputs[i]->type);
        in[i] = add_input(&port, inputs[i]->type.dtype, ambi_piece_shape(given[i].sharding, shape));
        in[i] = ambi_tensor_of_piece(in[i], &shape, given[i].sharding);
    }
}

static void add_outputs(const ambi_program *program, ambi_tensor *const *out) {
    ambi_program *lowered = ambi_context.trace->program;
    ambi_value *const *outputs = program->block.outputs.at;
    for (int i = 0; i < program->block.outputs.count && ambi_ok(); i++)
        ambi_program_add_output(lowered, ambi_prepare(ambi_own_part(out[i]))->value);
    for (int i = 0; i < program->block.outputs.count && ambi_ok(); i++)
        for (int axis = 0; out[i]->piece && axis < ambi_ndim(out[i]); axis++)
            if (ambi_is_carried(&outputs[i]->type, axis))
                ambi_program_add_output(lowered, ambi_carrier(out[i]->array.shape[axis])->value);
}

static void trace_lowered(const ambi_program *program, const ambi_layout_facts *given,
                          ambi_layout_facts *outputs) {
    const ambi_block *block = &program->block;
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, block->inputs.count + block->outputs.count);
    lowering l = {program};
    if (!in || !ambi_forecast_block(&l.forecast, program, given))
        return;
    for (int i = 0; i < block->outputs.count; i++)
        outputs[i] = l.forecast.values[block->outputs.at[i]->id];
    for (int i = 0; i < program->ports.count; i++)
        if (program->ports.at[i].update >= 0)
            outputs[program->ports.at[i].update] = given[i];
    add_inputs(program, given, in);
    ambi_context.trace->sealed = ambi_context.trace->lowers = true;
    if (ambi_ok())
        replay_lowered(&l, NULL, in, outputs, in + block->inputs.count);
    add_outputs(program, in + block->inputs.count);
}

ambi_program *ambi_lower(const ambi_program *program, const ambi_layout_facts *given,
                         ambi_layout_facts *outputs) {
    ambi_mode mode = ambi_suspend();
    ambi_program *lowered = NULL;
    if (ambi_trace_push(program)) {
        ambi_scope scope = ambi_scope_open();
        trace_lowered(program, given, outputs);
        ambi_scope_close(scope);
        lowered = ambi_trace_pop();
    }
    ambi_resume(mode);
    return lowered && ambi_program_verify(lowered) ? lowered : NULL;
}
