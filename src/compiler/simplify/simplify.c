/* Simplification, as a replay in which each node is rebuilt from already simplified inputs.
 *
 * Every rule gives the same bits: none uses an algebraic identity of floating-point numbers.
 * Convolutions and pools work channels-last between transpositions, so moving transpositions later
 * until they meet and cancel keeps a whole network in that layout. */
#include "compiler/simplify/simplify.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/simplify/fills.h"
#include "compiler/simplify/liveness.h"
#include "compiler/simplify/motion.h"
#include "compiler/simplify/reblock.h"
#include "compiler/survey.h"
#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"
#include "ops/ops.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/partition.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/stacks.h"
#include "ops/primitives/views.h"

typedef struct {
    const ambi_program *old;
    ambi_map by_hash; /* the new program's nodes, by their contents */
    const ambi_use *uses;
    ambi_map use_by_node; /* by address, for those with blocks */
    bool in_block;
    bool inlined;              /* some nodes were copied as they were */
    const ambi_survey *tidied; /* if gradients are to be kept; equal nodes then stay apart */
} node_index;

static bool is_same_node(const ambi_node *node, const ambi_primitive *primitive,
                         const void *attributes, ambi_tensor *const *in, int count) {
    if (node->primitive != primitive || node->in_count != count)
        return false;
    for (int i = 0; i < count; i++)
        if (node->in[i] != in[i]->value)
            return false;
    return ambi_attributes_equal(primitive, node->attributes, attributes);
}

/* Applies a primitive, unless the same node exists already. */
static void emit_many(node_index *known, const ambi_primitive *primitive, const void *attributes,
                      ambi_tensor *const *in, int in_count, ambi_tensor **out, int out_count) {
    const ambi_block *block = &ambi_context.trace->program->block;
    uint64_t hash = ambi_attributes_hash(primitive, attributes);
    for (int i = 0; i < in_count; i++)
        hash = ambi_hash(hash, &in[i]->value, sizeof(ambi_value *));
    int index = ambi_map_get(&known->by_hash, hash);
    const ambi_node *twin =
        index < 0 || (known->tidied && in_count) ? NULL : block->nodes.at[index];
    if (twin && twin->out_count == out_count &&
        is_same_node(twin, primitive, attributes, in, in_count)) {
        for (int i = 0; i < out_count; i++)
            out[i] = ambi_trace_tensor(twin->out[i]);
        return;
    }
    ambi_apply_many(primitive, attributes, in, in_count, out, out_count);
    if (ambi_ok())
        ambi_map_set(&known->by_hash, hash, block->nodes.count - 1);
}

static ambi_tensor *emit(node_index *known, const ambi_primitive *primitive, const void *attributes,
                         ambi_tensor *const *in, int count) {
    ambi_tensor *out;
    emit_many(known, primitive, attributes, in, count, &out, 1);
    return out;
}

/* The node that made `x`, if it is one of `primitive`. */
static const ambi_node *made_by(const ambi_tensor *x, const ambi_primitive *primitive) {
    const ambi_node *node = x->value ? x->value->producer : NULL;
    return node && node->primitive == primitive ? node : NULL;
}

static ambi_tensor *input_of(const ambi_node *node) {
    return ambi_trace_tensor(node->in[0]);
}

/* Views */

/* For reshape and broadcast, of which the last of a run decides alone. */
static ambi_tensor *to_shape(node_index *known, const ambi_primitive *primitive, ambi_tensor *x,
                             const ambi_dims *shape) {
    const ambi_node *before = made_by(x, primitive);
    x = before ? input_of(before) : x;
    if (ambi_same_shape(&x->array, &(ambi_array){.ndim = (int)shape->count, .shape = shape->at}))
        return x;
    return emit(known, primitive, shape, &x, 1);
}

static ambi_tensor *transpose(node_index *known, ambi_tensor *x, ambi_dims axes) {
    const ambi_node *before = made_by(x, &ambi_transpose_primitive);
    if (before)
        ambi_transpose_primitive.view->merge(before->attributes, &axes);
    bool moves = false;
    for (int i = 0; i < axes.count; i++)
        moves |= axes.at[i] != i;
    x = before ? input_of(before) : x;
    return moves ? emit(known, &ambi_transpose_primitive, &axes, &x, 1) : x;
}

static bool covers_axis(const ambi_slice_attributes *slice, const ambi_tensor *x) {
    return slice->start == 0 && slice->step == 1 && slice->count == x->array.shape[slice->axis];
}

static ambi_tensor *take_slice(node_index *known, const ambi_slice_attributes *slice,
                               ambi_tensor *x) {
    if (covers_axis(slice, x))
        return x;
    ambi_value *fill = ambi_fill_of_slice(x->value, slice);
    if (!fill)
        return emit(known, &ambi_slice_primitive, slice, &x, 1);
    ambi_dims shape = ambi_shape(x);
    shape.at[slice->axis] = slice->count;
    return to_shape(known, &ambi_broadcast_primitive, ambi_trace_tensor(fill), &shape);
}

static ambi_tensor *update_slice(node_index *known, const ambi_slice_attributes *slice,
                                 ambi_tensor *const *in) {
    if (covers_axis(slice, in[0]))
        return in[1];
    ambi_value *values[AMBI_MOST_PIECES];
    ambi_tensor *pieces[AMBI_MOST_PIECES];
    int count = ambi_complete_pieces(in[0]->value, slice, in[1]->value, values);
    if (count == 0)
        return emit(known, &ambi_slice_update_primitive, slice, in, 2);
    for (int i = 0; i < count; i++)
        pieces[i] = ambi_trace_tensor(values[i]);
    return emit(known, &ambi_concatenate_primitive, &(ambi_concatenate_attributes){slice->axis},
                pieces, count);
}

/* Elementwise nodes and reductions */

static bool is_reduction(const ambi_primitive *primitive) {
    return primitive == &ambi_sum_primitive || primitive == &ambi_max_primitive ||
           primitive == &ambi_min_primitive;
}

static ambi_tensor *fold(node_index *known, const ambi_node *node, ambi_tensor *const *in) {
    ambi_tensor *constants[3];
    for (int i = 0; i < node->in_count; i++) {
        constants[i] = ambi_constant_of(in[i]->value);
        if (!constants[i] || ambi_ndim(in[i]) != 0)
            return NULL;
    }
    ambi_mode mode = ambi_suspend();
    ambi_tensor *value = ambi_apply(node->primitive, node->attributes, constants, node->in_count);
    ambi_resume(mode);
    return ambi_ok()
               ? emit(known, &ambi_constant_primitive, &(ambi_constant_attributes){value}, NULL, 0)
               : value;
}

/* The transposition that most full-size operands come through, if it is better done afterwards.
 * In a tie, images go channels-last, as the next convolution will want them. */
static const ambi_dims *shared_transposition(ambi_tensor *const *in, int count,
                                             const ambi_dims *shape) {
    const ambi_array full = {.ndim = (int)shape->count, .shape = shape->at};
    const ambi_node *chosen = NULL;
    int votes = 0;
    for (int i = 0; i < count; i++) {
        if (!ambi_same_shape(&in[i]->array, &full))
            continue;
        const ambi_node *node = made_by(in[i], &ambi_transpose_primitive);
        chosen = chosen ? chosen : node;
        votes +=
            node && ambi_attributes_equal(node->primitive, node->attributes, chosen->attributes)
                ? 1
                : -1;
    }
    return chosen && (votes > 0 || (votes == 0 && shape->count >= 4))
               ? ambi_view_dims(chosen->attributes)
               : NULL;
}

static ambi_tensor *untranspose(node_index *known, ambi_tensor *x, const ambi_dims *axes) {
    if (ambi_ndim(x) == 0)
        return x;
    ambi_dims shape = {axes->count, {0}};
    for (int64_t i = 0, axis = ambi_ndim(x) - axes->count; i < axes->count; i++, axis++)
        shape.at[i] = axis < 0 ? 1 : x->array.shape[axis];
    if (ambi_ndim(x) < axes->count)
        x = to_shape(known, &ambi_reshape_primitive, x, &shape);
    return transpose(known, x, ambi_inverse_axes(axes));
}

/* A 0-d operand that is a reduction's one number, reshaped, is taken as it was before if the others
 * are constants. The node can then join the reduction's loop, as the test of a `while` often can.
 */
static bool undo_squeeze(ambi_tensor **in, ambi_array *types, int count) {
    int squeezed = -1;
    for (int i = 0; i < count; i++) {
        if (ambi_ndim(in[i]) != 0 || (!ambi_constant_of(in[i]->value) && squeezed >= 0))
            return false;
        squeezed = ambi_constant_of(in[i]->value) ? squeezed : i;
    }
    const ambi_node *node = squeezed < 0 ? NULL : made_by(in[squeezed], &ambi_reshape_primitive);
    if (!node || !node->in[0]->producer || !is_reduction(node->in[0]->producer->primitive))
        return false;
    in[squeezed] = input_of(node);
    types[squeezed] = in[squeezed]->array;
    return true;
}

/* Were a cast to come before a broadcast, the gradient would be summed in the narrower dtype. */
static bool must_follow_broadcast(const node_index *known, const ambi_node *node) {
    return known->tidied && node->in_count == 1 && node->out[0]->differentiable;
}

static ambi_tensor *elementwise(node_index *known, const ambi_node *node,
                                ambi_tensor *const *given) {
    ambi_tensor *in[3];
    ambi_array types[3];
    for (int i = 0; i < node->in_count; i++) {
        const ambi_node *spread = made_by(given[i], &ambi_broadcast_primitive);
        in[i] = spread && !must_follow_broadcast(known, node) ? input_of(spread) : given[i];
        types[i] = in[i]->array;
    }
    ambi_tensor *result = fold(known, node, in);
    ambi_dims shape;
    bool is_scalar = !result && !known->tidied && undo_squeeze(in, types, node->in_count);
    if (!result && ambi_broadcast_shapes(node->primitive->name, types, node->in_count, &shape)) {
        const ambi_dims *axes = shared_transposition(in, node->in_count, &shape);
        for (int i = 0; axes && i < node->in_count; i++)
            in[i] = untranspose(known, in[i], axes);
        result = emit(known, node->primitive, node->attributes, in, node->in_count);
        result = axes ? transpose(known, result, *axes) : result;
        if (is_scalar)
            result = to_shape(known, &ambi_reshape_primitive, result, &AMBI_NO_DIMS);
    }
    for (int i = 0; i < node->in_count; i++)
        types[i] = given[i]->array;
    return result && ambi_broadcast_shapes(node->primitive->name, types, node->in_count, &shape)
               ? to_shape(known, &ambi_broadcast_primitive, result, &shape)
               : ambi_poison();
}

static ambi_tensor *reduce(node_index *known, const ambi_node *node, ambi_tensor *x) {
    const ambi_node *before = made_by(x, &ambi_transpose_primitive);
    if (!before)
        return emit(known, node->primitive, node->attributes, &x, 1);
    const ambi_dims *axes = ambi_view_dims(before->attributes);
    ambi_reduce_attributes moved = *(const ambi_reduce_attributes *)node->attributes;
    int64_t reduced = moved.axes;
    moved.axes = 0;
    for (int i = 0; i < axes->count; i++)
        moved.axes |= (reduced >> i & 1) << axes->at[i];
    x = input_of(before);
    return transpose(known, emit(known, node->primitive, &moved, &x, 1), *axes);
}

/* Control flow */

static bool is_known_to_hold(const ambi_require_attributes *required) {
    return required->a == required->b ||
           (!required->equal && ambi_dim_max(required->a, required->b) == required->b);
}

/* The executor can lengthen what a loop carries in place. */
static bool lengthens_input(const node_index *known, const ambi_node *node,
                            ambi_tensor *const *in) {
    return node->primitive == &ambi_concatenate_primitive && known->in_block &&
           node->in_count == 2 &&
           ((const ambi_concatenate_attributes *)node->attributes)->axis == 0 &&
           !in[0]->value->producer && ambi_dim_is_symbol(in[0]->array.shape[0]);
}

static void inline_block(node_index *known, const ambi_program *block, ambi_tensor *const *in,
                         ambi_tensor **out) {
    ambi_dim *sizes = ambi_sizes_new(block->symbols);
    if (!sizes)
        return;
    for (int i = 0; i < block->block.inputs.count; i++)
        ambi_sizes_learn(block->symbols, sizes, &block->block.inputs.at[i]->type, &in[i]->array);
    ambi_sizes_compute(block->symbols, sizes, NULL);
    ambi_replay_plan plan = ambi_whole_block(block, sizes);
    ambi_replay(&plan, in, out);
    known->inlined = true;
}

/* Such a size is better left unknown: if it were known, a node that is never reached might be
 * refused. */
static bool defines_sizes(const ambi_program *program, const ambi_node *node) {
    for (int i = 0; i < node->out_count; i++)
        for (int axis = 0; axis < node->out[i]->type.ndim; axis++)
            if (ambi_node_defines(program, node, node->out[i]->type.shape[axis]))
                return true;
    return false;
}

static void carry_out(node_index *known, const ambi_replacement *replacement,
                      const void *attributes, ambi_tensor *const *given, ambi_tensor **out) {
    const ambi_node *node = &replacement->node;
    int count = replacement->in_count +
                (replacement->prologue ? replacement->prologue->block.outputs.count : 0);
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, count + replacement->out_count);
    if (!in)
        return;
    ambi_tensor **made = in + count, *go = ambi_constant_of(given[0]->value);
    memcpy(in, given, (size_t)replacement->in_count * sizeof(ambi_tensor *));
    if (replacement->prologue)
        inline_block(known, replacement->prologue, in + 1, in + replacement->in_count);
    if (go && !ambi_is_loop(node) && !defines_sizes(known->old, node))
        inline_block(known,
                     *(bool *)go->array.data ? replacement->sides.on_true
                                             : replacement->sides.on_false,
                     in + 1, made);
    else if (ambi_node_has_effects(node) || !ambi_ok())
        ambi_apply_many(node->primitive, attributes, in, count, made, replacement->out_count);
    else
        emit_many(known, node->primitive, attributes, in, count, made, replacement->out_count);
    for (int i = 0; i < node->out_count; i++)
        out[i] = replacement->sources[i] < 0 ? given[~replacement->sources[i]]
                                             : made[replacement->sources[i]];
}

/* The rules that keep gradients. False if none applies. */
static bool rearrange(node_index *known, const ambi_node *node, const void *attributes,
                      ambi_tensor *const *in, ambi_tensor **out) {
    const ambi_primitive *primitive = node->primitive;
    if (primitive == &ambi_copy_elementwise.primitive)
        *out = in[0];
    else if (primitive == &ambi_reshape_primitive || primitive == &ambi_broadcast_primitive)
        *out = to_shape(known, primitive, in[0], ambi_view_dims(attributes));
    else if (primitive == &ambi_transpose_primitive)
        *out = transpose(known, in[0], *ambi_view_dims(attributes));
    else if (primitive->flags & AMBI_ELEMENTWISE)
        *out = elementwise(known, node, in);
    else if (is_reduction(primitive))
        *out = reduce(known, node, in[0]);
    else
        return false;
    return true;
}

static void simplify_node(void *context, const ambi_node *node, const void *attributes,
                          ambi_tensor *const *in, ambi_tensor **out) {
    node_index *known = context;
    const ambi_primitive *primitive = node->primitive;
    const ambi_partition_attributes *partition = attributes;
    int use = ambi_has_blocks(node) ? ambi_map_get(&known->use_by_node, (uintptr_t)node) : -1;
    if (rearrange(known, node, attributes, in, out))
        return;
    if (primitive->flags & AMBI_PASSES_THROUGH) {
        for (int i = 0; i < node->out_count; i++)
            out[i] = in[i];
    } else if (primitive == &ambi_slice_primitive) {
        *out = take_slice(known, attributes, in[0]);
    } else if (primitive == &ambi_slice_update_primitive) {
        *out = update_slice(known, attributes, in);
    } else if (primitive == &ambi_partition_primitive && !partition->runner) {
        inline_block(known, partition->body, in, out);
    } else if (use >= 0) {
        carry_out(known, known->uses[use].replacement, attributes, in, out);
    } else if (primitive == &ambi_require_primitive) {
        if (!is_known_to_hold(attributes))
            emit_many(known, primitive, attributes, NULL, 0, NULL, 0);
    } else if (primitive->flags & AMBI_EFFECT) {
        ambi_apply_many(primitive, attributes, in, node->in_count, out, node->out_count);
    } else if (lengthens_input(known, node, in)) {
        *out = emit(known, &ambi_append_primitive, NULL, in, 2);
    } else {
        emit_many(known, primitive, attributes, in, node->in_count, out, node->out_count);
    }
}

/* Rounds */

/* Makes the plan simplify, with a replacement for each node that has blocks. Returns whether any is
 * an improvement. Nodes move only once all blocks are simplified, when equal things look equal. */
static bool replace_nodes(ambi_simplifier *simplifier, node_index *known, ambi_replay_plan *plan,
                          bool may_move) {
    const ambi_node_list *old = &plan->program->block.nodes;
    ambi_use *uses = ambi_find_uses(plan);
    ambi_node_list *nodes = AMBI_TEMPORARY(ambi_node_list, 1);
    ambi_node **list = AMBI_TEMPORARY(ambi_node *, old->count);
    if (!ambi_ok())
        return false;
    *nodes = (ambi_node_list){list};
    plan->nodes = nodes;
    plan->rewrite = simplify_node;
    plan->context = known;
    known->uses = uses;
    bool improved = false;
    for (int n = 0; n < old->count; n++) {
        if (ambi_has_blocks(old->at[n]) && !uses[n].node)
            continue;
        ambi_replacement *better = uses[n].node ? ambi_reblock(simplifier, &uses[n]) : NULL;
        improved |= better != NULL;
        uses[nodes->count] = better ? (ambi_use){.replacement = better} : uses[n];
        list[nodes->count++] = better ? &better->node : old->at[n];
    }
    if (may_move && !improved)
        improved = ambi_merge_twins(simplifier, plan->program, nodes, uses);
    bool hoists = may_move && !improved;
    for (int n = 0; n < nodes->count && ambi_ok(); n++) {
        if (uses[n].node) {
            ambi_replacement *better = hoists ? ambi_hoist(uses[n].node) : NULL;
            improved |= better != NULL;
            uses[n].replacement = better ? better : ambi_unchanged(uses[n].node);
        }
        if (uses[n].replacement) {
            list[n] = &uses[n].replacement->node;
            ambi_map_set(&known->use_by_node, (uintptr_t)list[n], n);
        }
    }
    return improved;
}

static void free_index(node_index *known) {
    ambi_map_free(&known->by_hash);
    ambi_map_free(&known->use_by_node);
}

void ambi_replay_pruned(ambi_simplifier *simplifier, ambi_replay_plan plan,
                        ambi_tensor *const *inputs, ambi_tensor **outputs) {
    node_index known = {plan.program, .in_block = true};
    replace_nodes(simplifier, &known, &plan, false);
    ambi_replay(&plan, inputs, outputs);
    free_index(&known);
}

static ambi_program *simplify(ambi_simplifier *simplifier, const ambi_program *program,
                              bool in_block) {
    enum { MOST_ROUNDS = 64 };
    bool settled = false;
    ambi_scope scope = ambi_scope_open();
    for (int round = 0; program && round < MOST_ROUNDS; round++) {
        node_index known = {program, .in_block = in_block};
        ambi_replay_plan plan = ambi_whole_block(program, NULL);
        bool improved = replace_nodes(simplifier, &known, &plan, true);
        if (settled && !improved) {
            free_index(&known);
            break;
        }
        simplifier->budget -= program->block.nodes.count;
        program = ambi_scope_keep(scope, ambi_ok() ? ambi_rewrite_plan(&plan) : NULL);
        settled = !improved && !known.inlined;
        free_index(&known);
    }
    /* One more replay drops the nodes that the last made needless. */
    return ambi_scope_keep(scope, ambi_rewrite(program, NULL, NULL));
}

ambi_program *ambi_simplify_block(ambi_simplifier *simplifier, const ambi_program *block) {
    ambi_program *simplified = simplify(simplifier, block, true);
    if (!simplified || !AMBI_PUSH(simplifier->blocks, simplified))
        return NULL;
    ambi_map_set(&simplifier->simplified, (uintptr_t)ambi_retain(simplified), 0);
    return simplified;
}

static int64_t count_nodes(const ambi_program *program) {
    int64_t count = program->block.nodes.count;
    for (int n = 0; n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        const ambi_program *block;
        for (int i = 0; (block = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            count += count_nodes(block);
    }
    return count;
}

ambi_program *ambi_simplify(const ambi_program *program) {
    enum { REPLAYS_OF_A_NODE = 200 };
    ambi_simplifier simplifier = {.budget = program ? REPLAYS_OF_A_NODE * count_nodes(program) : 0};
    ambi_program *simplified = simplify(&simplifier, program, false);
    for (int i = 0; i < simplifier.blocks.count; i++)
        ambi_release(simplifier.blocks.at[i]);
    free(simplifier.blocks.at);
    ambi_map_free(&simplifier.simplified);
    ambi_map_free(&simplifier.strangers);
    return simplified;
}

/* Tidying */

static ambi_program *tidy_block(void *context, ambi_survey *block);

/* An output's gradient is what flows through it. So it must stay a value of its own, and not be a
 * view that its readers go around. */
static void tidy_node(void *context, const ambi_node *node, const void *attributes,
                      ambi_tensor *const *in, ambi_tensor **out) {
    node_index *known = context;
    int first_new = ambi_context.trace->program->value_count;
    if (!rearrange(known, node, attributes, in, out)) {
        ambi_attribute_buffer buffer;
        attributes =
            ambi_pass_over_blocks(known->tidied, node, attributes, tidy_block, NULL, &buffer);
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
        return;
    }
    const ambi_facts *facts = ambi_facts_of(known->tidied, node->out[0]);
    const ambi_value *value = (*out)->value;
    bool is_lost = value && facts->is_output && value->differentiable &&
                   (value->id < first_new || (facts->uses > 1 && value->producer->primitive->view));
    if (is_lost)
        *out = ambi_apply(&ambi_copy_elementwise.primitive, NULL, AMBI_TENSORS(*out));
}

static ambi_program *tidy_block(void *context, ambi_survey *block) {
    (void)context;
    node_index known = {block->program, .tidied = block};
    ambi_program *tidied = ambi_rewrite(block->program, tidy_node, &known);
    free_index(&known);
    return ambi_rewrite(tidied, NULL, NULL);
}

ambi_program *ambi_tidy(const ambi_program *program) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_keep(scope, ambi_run_pass(program, tidy_block, NULL));
}
