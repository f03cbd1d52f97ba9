#include "compiler/derivative.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compiler/passes.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "ops/autograd/backward.h"
#include "ops/ops.h"

/* An object in a list that threads add to without a lock, found by an array of flags. */
typedef struct variant {
    ambi_object object;
    struct variant *next; /* owned */
    bool *key;
} variant;

static variant *find_variant(void *_Atomic *list, const bool *key, int count) {
    variant *found = *list;
    while (found && memcmp(found->key, key, (size_t)count) != 0)
        found = found->next;
    return found;
}

static void add_variant(void *_Atomic *list, variant *item) {
    void *first = *list;
    ambi_retain(item);
    do
        item->next = first;
    while (!atomic_compare_exchange_weak(list, &first, item));
}

/* A variant of `size` bytes, followed by its key and `extra` more flags. It belongs to the scope.
 */
static void *new_variant(size_t size, void (*destroy)(void *), const bool *key, int count,
                         int extra) {
    variant *item =
        ambi_scope_adopt(ambi_object_new(size + (size_t)count + (size_t)extra, destroy));
    if (item)
        item->key = memcpy((char *)item + size, key, (size_t)count);
    return item;
}

/* For the inputs that the key says need gradients. */
typedef struct {
    variant base;
    ambi_program *pure;     /* the block alone, which keeps no variable alive */
    ambi_program *forward;  /* inputs -> outputs, residuals */
    ambi_program *backward; /* inputs, residuals, heads -> gradients; NULL if it must be replayed */
    bool *has_gradient;     /* by input */
    bool *has_head;         /* by output */
    uint64_t *parts;        /* by head, a bit for its part of the graph; two parts share no node */
    int heads, residuals;
    void *_Atomic partials;
} derivative;

/* For the heads that the key says are there. */
typedef struct {
    variant base;
    ambi_program *backward;
    bool *present; /* by output of the full backward program */
} partial;

static void destroy_derivative(void *self) {
    derivative *d = self;
    void *held[] = {d->base.next, d->pure, d->forward, d->backward, d->partials};
    for (int i = 0; i < AMBI_COUNT(held); i++)
        ambi_release(held[i]);
    free(d->parts);
}

static void destroy_partial(void *self) {
    ambi_release(((partial *)self)->base.next);
    ambi_release(((partial *)self)->backward);
}

/* Building */

static ambi_tensor *new_argument(const ambi_array *type) {
    return ambi_trace_port(ambi_plain_port(AMBI_PORT_ARGUMENT), type, NULL);
}

static bool has_opaque_gradient(const ambi_block *block) {
    for (int n = 0; n < block->nodes.count; n++)
        if (block->nodes.at[n]->primitive->flags & AMBI_OPAQUE_GRADIENT)
            return true;
    return false;
}

/* Traces inputs, heads -> outputs, gradients. */
static void trace_joint(derivative *d) {
    const ambi_block *block = &d->pure->block;
    int inputs = block->inputs.count, outputs = block->outputs.count;
    ambi_program *joint = ambi_context.trace->program;
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, 2 * (inputs + outputs));
    if (!in)
        return;
    ambi_tensor **gradients = in + inputs, **out = gradients + inputs, **heads = out + outputs;
    for (int i = 0; i < inputs; i++) {
        in[i] = new_argument(&block->inputs.at[i]->type);
        if (d->base.key[i])
            ambi_watch(in[i]);
    }
    ambi_replay_plan plan = ambi_whole_block(d->pure, NULL);
    ambi_replay(&plan, in, out);
    for (int i = 0; i < outputs && ambi_ok(); i++) {
        ambi_program_add_output(joint, out[i]->value);
        if ((d->has_head[i] = out[i]->history.node != NULL)) {
            heads[d->heads] = new_argument(&out[i]->array);
            out[d->heads++] = out[i];
        }
    }
    if (has_opaque_gradient(block)) {
        memcpy(d->has_gradient, d->base.key, (size_t)inputs);
        return;
    }
    ambi_find_gradients(out, heads, d->heads, in, inputs, 0, gradients);
    for (int i = 0; i < inputs && ambi_ok(); i++)
        if ((d->has_gradient[i] = gradients[i] != NULL))
            ambi_program_add_output(joint, gradients[i]->value);
}

static ambi_program *make_joint(derivative *d) {
    ambi_mode mode = ambi_suspend();
    ambi_program *joint = NULL;
    if (ambi_trace_push(d->pure)) {
        ambi_scope scope = ambi_scope_open();
        trace_joint(d);
        ambi_scope_close(scope);
        joint = ambi_trace_pop();
    }
    ambi_resume(mode);
    return ambi_simplify(joint);
}

enum { FORWARD = 1, BACKWARD = 2 };

/* Marks which pass needs each value. The backward pass stops at what the forward one computes,
 * except for views and constants, which are free to make again. */
static void mark_passes(const ambi_block *block, int forward_outputs, uint8_t *marks) {
    for (int i = 0; i < block->outputs.count; i++)
        marks[block->outputs.at[i]->id] |= i < forward_outputs ? FORWARD : BACKWARD;
    for (int n = block->nodes.count - 1; n >= 0; n--) {
        const ambi_node *node = block->nodes.at[n];
        uint8_t passes = 0;
        for (int i = 0; i < node->out_count; i++)
            passes |= marks[node->out[i]->id];
        bool is_free = node->primitive->view || node->in_count == 0;
        for (int i = 0; i < node->out_count; i++)
            marks[node->out[i]->id] = is_free ? 0 : marks[node->out[i]->id] | (passes & FORWARD);
        for (int i = 0; i < node->in_count; i++)
            marks[node->in[i]->id] |= passes & FORWARD && !is_free ? FORWARD : passes;
    }
}

static void split(derivative *d, const ambi_program *joint) {
    const ambi_block *block = &joint->block;
    int inputs = d->pure->ports.count, outputs = d->pure->block.outputs.count;
    uint8_t *marks = AMBI_TEMPORARY(uint8_t, joint->value_count);
    ambi_value **given = AMBI_TEMPORARY(ambi_value *, joint->value_count);
    ambi_value **made = AMBI_TEMPORARY(ambi_value *, joint->value_count + outputs);
    if (!ambi_ok())
        return;
    mark_passes(block, outputs, marks);
    for (int i = 0; i < inputs; i++)
        given[i] = block->inputs.at[i];
    for (int i = 0; i < outputs; i++)
        made[i] = block->outputs.at[i];
    for (int n = 0; n < block->nodes.count; n++) {
        for (int i = 0; i < block->nodes.at[n]->out_count; i++) {
            ambi_value *value = block->nodes.at[n]->out[i];
            if (marks[value->id] == (FORWARD | BACKWARD)) {
                given[inputs + d->residuals] = made[outputs + d->residuals] = value;
                d->residuals++;
            }
        }
    }
    for (int i = 0; i < d->heads; i++)
        given[inputs + d->residuals + i] = block->inputs.at[inputs + i];
    d->forward = ambi_retain(
        ambi_extract(&(ambi_replay_plan){joint, given, made, inputs, outputs + d->residuals}));
    if (!has_opaque_gradient(&d->pure->block))
        d->backward = ambi_retain(ambi_extract(
            &(ambi_replay_plan){joint, given, block->outputs.at + outputs,
                                inputs + d->residuals + d->heads, block->outputs.count - outputs}));
}

static int part_of(int *parts, int value) {
    while (parts[value] != value)
        value = parts[value] = parts[parts[value]];
    return value;
}

/* Joins the values that a gradient flows between. Inputs join nothing, as a pass frees no leaf. */
static void find_parts(derivative *d) {
    const ambi_block *block = &d->pure->block;
    int *parts = AMBI_TEMPORARY(int, d->pure->value_count);
    if (!parts || !(d->parts = ambi_allocate((size_t)d->heads * sizeof *d->parts)))
        return;
    for (int id = 0; id < d->pure->value_count; id++)
        parts[id] = id;
    for (int n = 0; n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        for (int i = 0; i < node->in_count + node->out_count && node->out[0]->differentiable; i++) {
            const ambi_value *value =
                i < node->in_count ? node->in[i] : node->out[i - node->in_count];
            if (value->differentiable && value->producer)
                parts[part_of(parts, value->id)] = part_of(parts, node->out[0]->id);
        }
    }
    ambi_map numbers = {0};
    for (int i = 0, head = 0; i < block->outputs.count; i++) {
        uint64_t part = 1 + (uint64_t)part_of(parts, block->outputs.at[i]->id);
        if (d->has_head[i] && ambi_map_get(&numbers, part) < 0)
            ambi_map_set(&numbers, part, numbers.count);
        if (d->has_head[i])
            d->parts[head++] = UINT64_C(1) << (ambi_map_get(&numbers, part) & 63);
    }
    ambi_map_free(&numbers);
}

static derivative *derivative_for(ambi_program *program, const bool *needs) {
    void *_Atomic *list = &program->derived[AMBI_DERIVED_GRADIENTS];
    int inputs = program->ports.count;
    derivative *d = (derivative *)find_variant(list, needs, inputs);
    if (d)
        return d;
    ambi_scope scope = ambi_scope_open();
    d = new_variant(sizeof *d, destroy_derivative, needs, inputs,
                    inputs + program->block.outputs.count);
    ambi_replay_plan whole = ambi_whole_block(program, NULL);
    if (d && (d->pure = ambi_retain(ambi_extract(&whole)))) {
        d->has_gradient = d->base.key + inputs;
        d->has_head = d->has_gradient + inputs;
        const ambi_program *joint = make_joint(d);
        if (joint)
            split(d, joint);
        find_parts(d);
    }
    if (ambi_ok())
        add_variant(list, &d->base);
    ambi_scope_close(scope);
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

static void zero_missing(void *context, const ambi_node *node, const void *attributes,
                         ambi_tensor *const *in, ambi_tensor **out) {
    const uint8_t *depends = context;
    if (depends[node->out[0]->id] != MISSING_HEADS) {
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
        return;
    }
    for (int i = 0; i < node->out_count; i++)
        out[i] = ambi_zeros_view(ambi_array_shape(&node->out[i]->type), node->out[i]->type.dtype);
}

static const partial *partial_for(derivative *d, const bool *given) {
    partial *p = (partial *)find_variant(&d->partials, given, d->heads);
    if (p)
        return p;
    const ambi_block *block = &d->backward->block;
    uint8_t *depends = AMBI_TEMPORARY(uint8_t, d->backward->value_count);
    ambi_value **outputs = AMBI_TEMPORARY(ambi_value *, block->outputs.count);
    p = new_variant(sizeof *p, destroy_partial, given, d->heads, block->outputs.count);
    if (!ambi_ok())
        return NULL;
    for (int i = 0; i < d->heads; i++)
        depends[block->inputs.at[block->inputs.count - d->heads + i]->id] =
            given[i] ? SOME_HEAD : MISSING_HEADS;
    trace_dependence(block, depends);
    ambi_replay_plan plan = {d->backward,         block->inputs.at,        outputs,
                             block->inputs.count, .rewrite = zero_missing, .context = depends};
    p->present = p->base.key + d->heads;
    for (int i = 0; i < block->outputs.count; i++)
        if ((p->present[i] = depends[block->outputs.at[i]->id] != MISSING_HEADS))
            outputs[plan.output_count++] = block->outputs.at[i];
    if (!(p->backward = ambi_retain(ambi_extract(&plan))))
        return NULL;
    add_variant(&d->partials, &p->base);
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
    if (all)
        ambi_replay(&plan, in, all);
    for (int i = 0; all && i < outputs; i++)
        if (d->has_head[i])
            *out++ = all[i];
}

static void run_backward(const ambi_pullback *back, ambi_tensor **gradients) {
    derivative *d = derivative_of(back);
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, back->in_count + d->heads);
    ambi_tensor **out = AMBI_TEMPORARY(ambi_tensor *, back->in_count);
    bool *given = AMBI_TEMPORARY(bool, d->heads);
    if (!ambi_ok())
        return;
    for (int i = 0; i < back->in_count; i++)
        in[i] = back->in[i];
    for (int i = 0; i < d->heads; i++) {
        given[i] = back->heads[i] != NULL;
        in[back->in_count + i] =
            given[i] ? back->heads[i]
                     : ambi_zeros_view(ambi_shape(back->out[i]), ambi_dtype_of(back->out[i]));
    }
    const partial *p = partial_for(d, given);
    const ambi_executable *executable = p ? ambi_compile(p->backward) : NULL;
    if (!executable)
        return;
    ambi_execute(executable, in, out);
    for (int i = 0, output = 0; i < d->pure->ports.count; i++)
        if (d->has_gradient[i] && p->present[output++])
            gradients[i] = *out++;
}

static void call_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const derivative *d = derivative_of(back);
    if (ambi_is_recording() || !d->backward)
        ambi_differentiate(replay_call, back, false, gradients);
    else
        run_backward(back, gradients);
    /* Eagerly, results that share no node can each have a backward pass of their own. */
    uint64_t *done = &((call_attributes *)back->attributes)->parts_done;
    for (int i = 0; i < d->heads; i++)
        *done |= back->heads[i] ? d->parts[i] : 0;
    for (int i = 0; i < d->heads; i++)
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
    const ambi_executable *forward = d ? ambi_compile(d->forward) : NULL;
    if (!forward)
        return;
    ambi_tensor **made = AMBI_TEMPORARY(ambi_tensor *, output_count + d->residuals);
    ambi_tensor **saved = AMBI_TEMPORARY(ambi_tensor *, input_count + d->residuals);
    if (ambi_ok())
        ambi_execute(forward, inputs, made);
    /* An input that no gradient reaches gets no edge, as its own graph may be gone. */
    for (int i = 0; i < input_count + d->residuals && ambi_ok(); i++)
        saved[i] = i >= input_count     ? made[output_count + i - input_count]
                   : d->has_gradient[i] ? inputs[i]
                                        : ambi_tensor_alias(inputs[i]);
    for (int i = 0, heads = 0; i < output_count && ambi_ok(); i++) {
        outputs[i] = made[i];
        if (d->has_head[i])
            made[heads++] = outputs[i];
    }
    if (ambi_ok())
        ambi_tape_record(&call_primitive, &(call_attributes){d}, saved, input_count + d->residuals,
                         made, d->heads);
}
