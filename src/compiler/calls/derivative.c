#include "compiler/calls/derivative.h"

#include <stdlib.h>

#include "base/memory.h"
#include "compiler/calls/adjoint.h"
#include "compiler/calls/run.h"
#include "compiler/calls/variants.h"
#include "dispatch/extract.h"
#include "dispatch/tape.h"
#include "ops/autograd/differentiate.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

/* Of each kind below, as there is one for each subset of the inputs or of the heads. */
enum { MOST_KEPT = 256 };

/* For the inputs that the key says need gradients. */
typedef struct {
    ambi_variant base;
    ambi_program *pure; /* the block alone, which keeps no variable alive */
    ambi_adjoint adjoint;
    uint64_t *parts; /* by head, a bit for its part of the graph; two parts share no node */
    void *_Atomic partials, *_Atomic recorded_partials;
    ambi_presence_kind presence[];
} derivative;

/* For the heads that the key says are there. */
typedef struct {
    ambi_variant base;
    ambi_program *backward;
    ambi_presence_kind presence[]; /* by input */
} partial;

static void destroy_derivative(void *self) {
    derivative *d = self;
    void *held[] = {d->base.next,        d->pure,     d->adjoint.forward,
                    d->adjoint.backward, d->partials, d->recorded_partials};
    for (int i = 0; i < AMBI_COUNT(held); i++)
        ambi_release(held[i]);
    free(d->parts);
}

static void destroy_partial(void *self) {
    ambi_release(((partial *)self)->base.next);
    ambi_release(((partial *)self)->backward);
}

/* Building */

static int part_of(int *parts, int value) {
    while (parts[value] != value)
        value = parts[value] = parts[parts[value]];
    return value;
}

/* Joins the values that a gradient flows between. Inputs join nothing, as a pass frees no leaf, and
 * neither does control flow, whose outputs may have nothing in common on the path that was taken.
 */
static void join_parts(const ambi_node *node, int *parts) {
    if (node->primitive->flags & (AMBI_EFFECT | AMBI_DEFINES_SIZES) ||
        !node->out[0]->differentiable)
        return;
    for (int i = 0; i < node->in_count + node->out_count; i++) {
        const ambi_value *value = i < node->in_count ? node->in[i] : node->out[i - node->in_count];
        if (value->differentiable && value->producer)
            parts[part_of(parts, value->id)] = part_of(parts, node->out[0]->id);
    }
}

static void find_parts(derivative *d) {
    const ambi_block *block = &d->pure->block;
    const bool *has_head = d->adjoint.has_head;
    int *parts = AMBI_TEMPORARY(int, d->pure->value_count);
    if (!parts || !(d->parts = ambi_allocate((size_t)d->adjoint.heads * sizeof *d->parts)))
        return;
    for (int id = 0; id < d->pure->value_count; id++)
        parts[id] = id;
    for (int n = 0; n < block->nodes.count; n++)
        join_parts(block->nodes.at[n], parts);
    ambi_map numbers = {0};
    for (int i = 0, head = 0; i < block->outputs.count; i++) {
        uint64_t part = 1 + (uint64_t)part_of(parts, block->outputs.at[i]->id);
        if (has_head[i] && ambi_map_get(&numbers, part) < 0)
            ambi_map_set(&numbers, part, numbers.count);
        if (has_head[i])
            d->parts[head++] = UINT64_C(1) << (ambi_map_get(&numbers, part) & 63);
    }
    ambi_map_free(&numbers);
}

static derivative *derivative_for(ambi_program *program, const bool *needs) {
    void *_Atomic *list = &program->derived[AMBI_DERIVED_GRADIENTS];
    int inputs = program->ports.count;
    derivative *d = ambi_find_variant(list, needs, (size_t)inputs);
    if (d)
        return d;
    ambi_scope scope = ambi_scope_open();
    d = ambi_variant_new(sizeof *d + (size_t)inputs * sizeof *d->presence, destroy_derivative,
                         needs, (size_t)inputs, 2 * (size_t)program->block.outputs.count);
    ambi_replay_plan whole = ambi_whole_block(program, NULL);
    if (d && (d->pure = ambi_retain(ambi_extract(&whole)))) {
        d->adjoint =
            (ambi_adjoint){.presence = d->presence, .has_head = (bool *)d->base.key + inputs};
        d->adjoint.is_residual = d->adjoint.has_head + program->block.outputs.count;
        ambi_make_adjoint(&d->adjoint, d->pure, needs);
        find_parts(d);
    }
    if (ambi_ok())
        ambi_add_variant(list, &d->base, MOST_KEPT);
    ambi_scope_keep(scope, d);
    return ambi_ok() ? d : NULL;
}

/* A backward pass is linear in its heads. What depends on missing ones alone is missing too, not
 * zero, so it costs nothing, spreads no NaN, and leaves a leaf without a gradient as eager code
 * does. */

enum { NO_HEAD, MISSING_HEADS, SOME_HEAD };

static void trace_dependence(const ambi_block *block, uint8_t *depends) {
    for (int n = 0; n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        uint8_t found = NO_HEAD;
        for (int i = 0; i < node->in_count; i++)
            found = depends[node->in[i]->id] > found ? depends[node->in[i]->id] : found;
        for (int i = 0; i < node->out_count; i++)
            depends[node->out[i]->id] = found;
    }
}

/* Such a node has to run to tell its sizes. The flags of the heads keep its results harmless. */
static bool has_sizes_from_data(const ambi_node *node) {
    for (int i = 0; i < node->out_count; i++)
        for (int axis = 0; axis < node->out[i]->type.ndim; axis++)
            if (ambi_dim_is_from_data(node->out[i]->type.shape[axis]))
                return true;
    return false;
}

static void zero_missing(void *context, const ambi_node *node, const void *attributes,
                         ambi_tensor *const *in, ambi_tensor **out) {
    const uint8_t *depends = context;
    if (depends[node->out[0]->id] != MISSING_HEADS || has_sizes_from_data(node)) {
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
        return;
    }
    for (int i = 0; i < node->out_count; i++)
        out[i] = ambi_zeros_view(ambi_array_shape(&node->out[i]->type), node->out[i]->type.dtype);
}

static ambi_program *without_missing_heads(const derivative *d, const bool *given,
                                           ambi_presence_kind *presence) {
    const ambi_adjoint *adjoint = &d->adjoint;
    const ambi_block *block = &adjoint->backward->block;
    uint8_t *depends = AMBI_TEMPORARY(uint8_t, adjoint->backward->value_count);
    ambi_value **outputs = AMBI_TEMPORARY(ambi_value *, block->outputs.count);
    if (!ambi_ok())
        return NULL;
    ambi_value *const *heads = block->inputs.at + d->pure->ports.count + adjoint->residuals;
    for (int i = 0; i < adjoint->heads + adjoint->flags; i++)
        depends[heads[i]->id] = given[i % adjoint->heads] ? SOME_HEAD : MISSING_HEADS;
    trace_dependence(block, depends);
    ambi_replay_plan plan = {adjoint->backward,   block->inputs.at,        outputs,
                             block->inputs.count, .rewrite = zero_missing, .context = depends};
    ambi_value *const *output = block->outputs.at;
    for (int i = 0; i < d->pure->ports.count; i++) {
        int count = (d->presence[i] != AMBI_ABSENT) + (d->presence[i] == AMBI_UNDECIDED);
        presence[i] =
            count && depends[(*output)->id] != MISSING_HEADS ? d->presence[i] : AMBI_ABSENT;
        for (; count > 0; count--, output++)
            if (presence[i] != AMBI_ABSENT)
                outputs[plan.output_count++] = *output;
    }
    return ambi_extract(&plan);
}

static const partial *partial_for(derivative *d, const bool *given, bool recorded) {
    void *_Atomic *list = recorded ? &d->recorded_partials : &d->partials;
    partial *p = ambi_find_variant(list, given, (size_t)d->adjoint.heads);
    if (p)
        return p;
    p = ambi_variant_new(sizeof *p + (size_t)d->pure->ports.count * sizeof *p->presence,
                         destroy_partial, given, (size_t)d->adjoint.heads, 0);
    if (!p)
        return NULL;
    p->backward = ambi_retain(recorded ? ambi_differentiable_adjoint(
                                             &d->adjoint, d->pure, d->base.key, given, p->presence)
                                       : without_missing_heads(d, given, p->presence));
    if (!ambi_ok())
        return NULL;
    ambi_add_variant(list, &p->base, MOST_KEPT);
    return p;
}

/* The tape node. Its inputs are the program's, then the residuals; its outputs, those with heads.
 */

typedef struct {
    derivative *derivative;
    uint64_t parts_done; /* changed on the tape's own copy */
} call_attributes;

static derivative *derivative_of(const ambi_pullback *back) {
    return ((const call_attributes *)back->attributes)->derivative;
}

static void replay_call(const ambi_pullback *back, ambi_tensor *const *in, ambi_tensor **out) {
    const derivative *d = derivative_of(back);
    int outputs = d->pure->block.outputs.count;
    ambi_tensor **all = AMBI_TEMPORARY(ambi_tensor *, outputs);
    ambi_replay_plan plan =
        ambi_whole_block(d->pure, ambi_program_bind(d->pure, in, d->pure->ports.count));
    plan.effects = false;
    if (all)
        ambi_replay(&plan, in, all);
    for (int i = 0; all && i < outputs; i++)
        if (d->adjoint.has_head[i])
            *out++ = all[i];
    back->flow->dead_end = ambi_ok();
    for (int i = 0; i < back->out_count && ambi_ok(); i++)
        back->flow->dead_end &= !back->heads[i] || !out[i - back->out_count]->history.node;
}

static void run_compiled(const ambi_pullback *back, const partial *p, ambi_tensor **in,
                         ambi_tensor **out) {
    const ambi_adjoint *adjoint = &derivative_of(back)->adjoint;
    ambi_tensor **heads = in + back->in_count;
    for (int i = 0; i < adjoint->heads; i++)
        heads[i] = back->heads[i]
                       ? back->heads[i]
                       : ambi_zeros_view(ambi_shape(back->out[i]), ambi_dtype_of(back->out[i]));
    for (int i = 0; i < adjoint->flags; i++)
        heads[adjoint->heads + i] = ambi_boolean(back->heads[i] != NULL);
    if (ambi_ok())
        ambi_run(p->backward, in, out, NULL);
}

static void run_recorded(const ambi_pullback *back, const partial *p, ambi_tensor **in,
                         ambi_tensor **out) {
    ambi_tensor **heads = in + derivative_of(back)->pure->ports.count;
    for (int i = 0; i < back->out_count; i++)
        if (back->heads[i])
            *heads++ = back->heads[i];
    ambi_run_recorded(p->backward, in, out);
}

static void run_backward(const ambi_pullback *back, ambi_tensor **gradients) {
    derivative *d = derivative_of(back);
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, back->in_count + 2 * back->out_count);
    ambi_tensor **out = AMBI_TEMPORARY(ambi_tensor *, 2 * back->in_count);
    bool *given = AMBI_TEMPORARY(bool, back->out_count);
    if (!ambi_ok())
        return;
    for (int i = 0; i < back->in_count; i++)
        in[i] = back->in[i];
    for (int i = 0; i < back->out_count; i++)
        given[i] = back->heads[i] != NULL;
    const partial *p = partial_for(d, given, ambi_is_recording());
    if (p)
        (ambi_is_recording() ? run_recorded : run_compiled)(back, p, in, out);
    for (int i = 0; i < d->pure->ports.count && ambi_ok(); i++) {
        gradients[i] = p->presence[i] == AMBI_ABSENT ? NULL : *out++;
        if (p->presence[i] == AMBI_UNDECIDED && ambi_item(*out++) == 0) {
            gradients[i] = NULL;
            back->flow->dead_end = true;
        }
    }
}

/* A replay needs no compiler, but it would copy a whole array for each row that a loop writes. */
static void call_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const derivative *d = derivative_of(back);
    if (!d->adjoint.backward || (ambi_is_recording() && !d->pure->has_control))
        ambi_differentiate(replay_call, back, false, gradients);
    else
        run_backward(back, gradients);
    /* Eagerly, results that share no node can each have a backward pass of their own. */
    uint64_t *done = &((call_attributes *)back->attributes)->parts_done;
    for (int i = 0; i < back->out_count; i++)
        *done |= back->heads[i] ? d->parts[i] : 0;
    for (int i = 0; i < back->out_count; i++)
        *back->keep_saved |= !(*done & d->parts[i]);
}

static void complete_call_heads(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_differentiate(replay_call, back, true, gradients);
}

static const ambi_primitive call_primitive = {
    .name = "a static function",
    .fields = (const ambi_field[]){{"derivative", AMBI_FIELD_OBJECT},
                                   {"parts_done", AMBI_FIELD_INT},
                                   {0}},
    .complete_heads = complete_call_heads,
    .gradient = call_gradient,
    .reads = {AMBI_READS_INPUTS, AMBI_READS_INPUTS, AMBI_READS_INPUTS, AMBI_READS_INPUTS},
};

void ambi_run_recorded(ambi_program *program, ambi_tensor *const *inputs, ambi_tensor **outputs) {
    int input_count = program->ports.count, output_count = program->block.outputs.count;
    bool *needs = AMBI_TEMPORARY(bool, input_count);
    for (int i = 0; needs && i < input_count; i++)
        needs[i] = ambi_current(inputs[i])->history.node != NULL;
    derivative *d = ambi_ok() ? derivative_for(program, needs) : NULL;
    if (!d)
        return;
    int residuals = d->adjoint.residuals;
    ambi_tensor **made = AMBI_TEMPORARY(ambi_tensor *, output_count + residuals);
    ambi_tensor **saved = AMBI_TEMPORARY(ambi_tensor *, input_count + residuals);
    if (ambi_ok())
        ambi_run(d->adjoint.forward, inputs, made, NULL);
    /* An input that no gradient reaches gets no edge, as its own graph may be gone. */
    for (int i = 0; i < input_count && ambi_ok(); i++)
        saved[i] = d->presence[i] != AMBI_ABSENT ? inputs[i] : ambi_tensor_alias(inputs[i]);
    for (int i = 0, next = input_count; next < input_count + residuals && ambi_ok(); i++)
        if (i >= output_count || d->adjoint.is_residual[i])
            saved[next++] = made[i];
    for (int i = 0, heads = 0; i < output_count && ambi_ok(); i++) {
        outputs[i] = made[i];
        if (d->adjoint.has_head[i])
            made[heads++] = outputs[i];
    }
    if (ambi_ok())
        ambi_tape_record(&call_primitive, &(call_attributes){d}, saved, input_count + residuals,
                         made, d->adjoint.heads);
}
