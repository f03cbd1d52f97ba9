#include "ops/control/joint.h"

#include <stdlib.h>

#include "dispatch/replay.h"
#include "dispatch/trace.h"
#include "ops/autograd/backward.h"
#include "ops/control/twins.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

/* Tracing */

static ambi_gradient new_gradient(const ambi_tensor *of, ambi_presence_kind presence) {
    ambi_layout_facts layout = {ambi_without_partial_sums(ambi_sharding_of(of)), .guessed = true};
    ambi_gradient gradient = {presence == AMBI_ABSENT ? NULL
                                                      : ambi_trace_argument(&of->array, layout)};
    if (presence == AMBI_UNDECIDED)
        gradient.present =
            ambi_trace_argument(&(ambi_array){.dtype = AMBI_BOOL}, (ambi_layout_facts){0});
    return gradient;
}

static ambi_joint_gradient place_of(ambi_gradient gradient) {
    return (ambi_joint_gradient){gradient.value ? ambi_prepare(gradient.value)->value : NULL,
                                 gradient.present ? ambi_prepare(gradient.present)->value : NULL};
}

/* A custom rule is the only code here that can do more than compute. What it reads from outside is
 * a port after the arguments. */
static void check_rules_are_pure(void) {
    const ambi_trace *trace = ambi_context.trace;
    bool pure = !trace->program->has_effects;
    for (int i = trace->program->argument_count; i < trace->ports.count; i++) {
        const ambi_tensor *stand_in = trace->ports.at[i].stand_in;
        pure = pure && trace->program->ports.at[i].variable && stand_in->generation == 0 &&
               !stand_in->slot->assigned;
    }
    if (!pure)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a custom gradient rule in a branch or a loop draws random numbers, prints, or "
                  "changes a tensor from outside; differentiate outside the static function");
}

static void trace_passes(ambi_joint *joint, bool higher_order) {
    const ambi_joint_request *request = &joint->request;
    int inputs = joint->input_count, outputs = joint->output_count;
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, inputs + outputs);
    ambi_gradient *totals = AMBI_TEMPORARY(ambi_gradient, inputs + outputs);
    if (!in || !totals)
        return;
    ambi_tensor **out = in + inputs;
    ambi_gradient *heads = totals + inputs;
    for (int i = 0; i < inputs; i++) {
        const ambi_value *input = request->block->block.inputs.at[i];
        in[i] = ambi_trace_argument(&input->type, input->layout);
        joint->in[i] = in[i]->value;
        joint->totals[i] = place_of(totals[i] = new_gradient(in[i], request->totals[i]));
        if (request->needed[i])
            ambi_watch(in[i]);
    }
    ambi_replay_plan plan = ambi_whole_block(request->block, NULL);
    plan.effects = false;
    ambi_replay(&plan, in, out);
    joint->forward_nodes = joint->program->block.nodes.count;
    for (int i = 0; i < outputs && ambi_ok(); i++) {
        joint->out[i] = out[i]->value;
        heads[i] = new_gradient(out[i], out[i]->history.node ? request->heads[i] : AMBI_ABSENT);
        joint->heads[i] = place_of(heads[i]);
    }
    int flags = (higher_order ? AMBI_CREATE_GRAPH : 0) | AMBI_RETAIN_GRAPH;
    ambi_nesting nesting = {request->loop || request->repeated};
    if (ambi_ok())
        ambi_pull_back(out, heads, outputs, in, totals, inputs, flags, &nesting);
    if (ambi_ok())
        joint->forward_nodes += ambi_seat_twins(joint->program, &nesting);
    free(nesting.twins.at);
    for (int i = 0; i < inputs && ambi_ok(); i++) {
        joint->results[i] = place_of(totals[i]);
        joint->reaches[i] = joint->results[i].value != joint->totals[i].value;
    }
}

ambi_joint *ambi_joint_new(const ambi_joint_request *request) {
    int inputs = request->block->block.inputs.count, outputs = request->block->block.outputs.count;
    ambi_joint *joint = AMBI_TEMPORARY(ambi_joint, 1);
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, inputs + outputs);
    ambi_joint_gradient *places = AMBI_TEMPORARY(ambi_joint_gradient, 2 * inputs + outputs);
    bool *reaches = AMBI_TEMPORARY(bool, inputs);
    if (!ambi_ok())
        return NULL;
    *joint = (ambi_joint){*request,
                          .input_count = inputs,
                          .output_count = outputs,
                          .in = values,
                          .out = values + inputs,
                          .heads = places,
                          .totals = places + outputs,
                          .results = places + outputs + inputs,
                          .reaches = reaches};
    bool higher_order = ambi_is_recording();
    ambi_mode mode = ambi_suspend();
    if (ambi_trace_push(request->block)) {
        joint->program = ambi_context.trace->program;
        ambi_scope scope = ambi_scope_open();
        trace_passes(joint, higher_order);
        ambi_scope_close(scope);
        if (ambi_ok())
            check_rules_are_pure();
        if (ambi_ok() && request->loop && !higher_order)
            ambi_joint_defer_products(joint);
        if (ambi_ok())
            ambi_joint_cut(joint);
        ambi_trace_pop();
    }
    ambi_resume(mode);
    return ambi_ok() ? joint : NULL;
}

ambi_presence_kind ambi_joint_presence(const ambi_joint *joint, int input) {
    const ambi_joint_gradient *result = &joint->results[input];
    return !result->value ? AMBI_ABSENT : result->present ? AMBI_UNDECIDED : AMBI_PRESENT;
}

/* Sizes */

ambi_dim *ambi_joint_sizes(const ambi_joint *joint, ambi_tensor *const *in) {
    const ambi_symbols *symbols = joint->program->symbols;
    ambi_dim *sizes = ambi_sizes_new(symbols);
    for (int i = 0; sizes && i < joint->input_count; i++)
        ambi_sizes_learn(symbols, sizes, &joint->in[i]->type, &in[i]->array);
    for (int i = 0; sizes && i < symbols->list.count; i++)
        sizes[i] = joint->varies[i] ? AMBI_UNSET : sizes[i];
    return sizes;
}

ambi_dim ambi_saved_size(ambi_tensor *size) {
    size = ambi_in_shape(size, AMBI_NO_DIMS);
    size = ambi_apply(&ambi_extent_primitive, NULL, &size, 1);
    return ambi_ok() ? ambi_axis_size(size, 0) : 0;
}

void ambi_joint_recall_sizes(const ambi_joint *joint, ambi_dim *sizes,
                             ambi_tensor *const *residuals) {
    for (int i = 0; i < joint->size_count && ambi_ok(); i++)
        sizes[ambi_symbol_index(joint->saved_sizes[i])] = ambi_saved_size(residuals[i]);
}

bool ambi_joint_shape(const ambi_joint *joint, const ambi_value *value, ambi_dim *sizes,
                      ambi_dims *shape) {
    const ambi_symbols *symbols = joint->program->symbols;
    ambi_scope scope = ambi_scope_open();
    bool *marks = AMBI_TEMPORARY(bool, symbols->list.count), known = ambi_ok();
    *shape = known ? ambi_array_shape(&value->type) : AMBI_NO_DIMS;
    for (int axis = 0; axis < shape->count; axis++)
        ambi_symbols_mark(symbols, marks, shape->at[axis]);
    if (known)
        ambi_sizes_compute(symbols, sizes, marks);
    for (int axis = 0; axis < shape->count; axis++)
        known &= (shape->at[axis] = ambi_dim_resolve(shape->at[axis], sizes)) != AMBI_UNSET;
    ambi_scope_close(scope);
    return known;
}

ambi_tensor *ambi_in_shape(ambi_tensor *x, ambi_dims shape) {
    ambi_array wanted = {.ndim = (int)shape.count, .shape = shape.at};
    return ambi_same_shape(&x->array, &wanted) ? x : ambi_reshape(x, shape);
}

/* Replaying */

/* One of the two parts, while its inputs and outputs are listed. */
typedef struct {
    const ambi_joint *joint;
    ambi_dim *sizes;
    ambi_value **inputs, **outputs;
    ambi_tensor **given, **made;
    int input_count, output_count;
} part;

static void give(part *p, ambi_value *value, ambi_tensor *tensor) {
    p->inputs[p->input_count] = value;
    p->given[p->input_count++] = tensor;
}

static void give_in_shape(part *p, ambi_value *value, ambi_tensor *tensor) {
    ambi_dims shape;
    if (ambi_joint_shape(p->joint, value, p->sizes, &shape))
        tensor = ambi_in_shape(tensor, shape);
    give(p, value, tensor);
}

static void give_gradient(part *p, ambi_joint_gradient place, ambi_gradient gradient) {
    if (place.value)
        give_in_shape(p, place.value, gradient.value);
    if (place.present)
        give(p, place.present, ambi_presence_flag(gradient));
}

static void ask_for(part *p, ambi_value *value) {
    if (value)
        p->outputs[p->output_count++] = value;
}

static bool begin_part(part *p, const ambi_joint *joint, ambi_dim *sizes) {
    const ambi_program *program = joint->program;
    int most = program->ports.count + joint->residual_count + joint->factor_count +
               2 * joint->input_count + joint->output_count;
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, 2 * most);
    ambi_tensor **tensors = AMBI_TEMPORARY(ambi_tensor *, 2 * most);
    if (!ambi_ok())
        return false;
    *p = (part){joint, sizes, values, values + most, tensors, tensors + most};
    for (int i = program->argument_count; i < program->ports.count; i++)
        give(p, program->block.inputs.at[i], program->ports.at[i].variable);
    return true;
}

static void replay_part(const part *p, bool borrows_sizes) {
    const ambi_program *program = p->joint->program;
    ambi_replay_plan plan = {program,
                             p->inputs,
                             p->outputs,
                             p->input_count,
                             p->output_count,
                             p->sizes,
                             .rewrite = ambi_replay_seated,
                             .borrows_sizes = borrows_sizes};
    ambi_needs needs;
    if (ambi_find_needs(&plan, &needs))
        ambi_sizes_compute(program->symbols, p->sizes, needs.symbols);
    ambi_replay(&plan, p->given, p->made);
}

void ambi_joint_forward(const ambi_joint *joint, ambi_tensor *const *in, ambi_tensor **out,
                        ambi_tensor **residuals) {
    int outputs = out ? joint->output_count : 0;
    part p;
    if (begin_part(&p, joint, ambi_sizes_new(joint->program->symbols))) {
        for (int i = 0; i < joint->input_count; i++) {
            ambi_sizes_learn(joint->program->symbols, p.sizes, &joint->in[i]->type, &in[i]->array);
            give(&p, joint->in[i], in[i]);
        }
        for (int i = 0; i < outputs + joint->residual_count; i++)
            ask_for(&p, i < outputs ? joint->out[i] : joint->residuals[i - outputs]);
        replay_part(&p, false);
    }
    for (int i = 0; i < outputs + joint->residual_count; i++)
        *(i < outputs ? &out[i] : &residuals[i - outputs]) = ambi_ok() ? p.made[i] : ambi_poison();
}

void ambi_joint_backward(const ambi_joint *joint, ambi_tensor *const *in, ambi_dim *sizes,
                         ambi_tensor *const *residuals, const ambi_gradient *heads,
                         ambi_gradient *totals, ambi_tensor **factors) {
    part p;
    if (!begin_part(&p, joint, sizes))
        return;
    for (int i = 0; i < joint->factor_count; i++)
        ask_for(&p, joint->factors[i]);
    for (int i = 0; i < joint->input_count; i++) {
        if (in[i])
            give(&p, joint->in[i], in[i]);
        if (!joint->reaches[i])
            continue;
        give_gradient(&p, joint->totals[i], totals[i]);
        ask_for(&p, joint->results[i].value);
        ask_for(&p, joint->results[i].present);
    }
    for (int i = joint->size_count; i < joint->residual_count; i++)
        give_in_shape(&p, joint->residuals[i], residuals[i]);
    for (int i = 0; i < joint->output_count; i++)
        give_gradient(&p, joint->heads[i], heads[i]);
    replay_part(&p, true);
    for (int i = 0; i < joint->factor_count; i++)
        factors[i] = p.made[i];
    for (int i = 0, made = joint->factor_count; i < joint->input_count && ambi_ok(); i++) {
        if (joint->totals[i].value && !joint->reaches[i])
            continue;
        totals[i].value = joint->results[i].value ? p.made[made++] : NULL;
        totals[i].present = joint->results[i].present ? p.made[made++] : NULL;
    }
}
