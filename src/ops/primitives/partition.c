#include "ops/primitives/partition.h"

#include "dispatch/markers.h"
#include "dispatch/replay.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"
#include "kernels/loop.h"
#include "ops/global/choose.h"
#include "ops/global/rules.h"
#include "ops/ops.h"
#include "ops/primitives/control.h"
#include "tensor/symbols.h"

static const ambi_field fields[] = {
    {"backend", AMBI_FIELD_TEXT}, {"body", AMBI_FIELD_PROGRAM}, {"runner", AMBI_FIELD_OBJECT}, {0}};

static const ambi_program *body_of(const void *attributes) {
    return ((const ambi_partition_attributes *)attributes)->body;
}

/* Unlike a branch, the body always runs, so its conditions on sizes are the node's. */
static void infer(const ambi_launch *call, ambi_type *types) {
    const char *name = call->primitive->name;
    const ambi_program *body = body_of(call->attributes);
    if (!((const ambi_partition_attributes *)call->attributes)->backend || body->has_control ||
        body->block.outputs.count != call->out_count)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the node does not match its body", name);
    ambi_dim *sizes = ambi_ok() ? ambi_bind_block(name, body, call->in, call->in_count) : NULL;
    if (!sizes)
        return;
    ambi_sizes_compute(body->symbols, sizes, NULL);
    ambi_sizes_check(body->symbols, sizes, false);
    for (int i = 0; i < call->out_count; i++) {
        const ambi_array *type = &body->block.outputs.at[i]->type;
        types[i] = (ambi_type){type->dtype, {type->ndim}};
        for (int axis = 0; axis < type->ndim; axis++)
            types[i].shape.at[axis] = ambi_dim_resolve(type->shape[axis], sizes);
    }
}

static void decompose(ambi_tensor *const *in, int in_count, const void *attributes,
                      ambi_tensor **out) {
    (void)in_count;
    ambi_replay_block(body_of(attributes), in, out);
}

static void run_body(const ambi_launch *call) {
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, call->in_count + call->out_count);
    for (int i = 0; i < call->in_count && ambi_ok(); i++)
        in[i] = ambi_tensor_clone(&call->in[i], call->in[i].dtype);
    if (ambi_ok())
        ambi_replay_block(body_of(call->attributes), in, in + call->in_count);
    for (int i = 0; i < call->out_count && ambi_ok(); i++)
        ambi_array_copy(&call->out[i], &in[call->in_count + i]->array);
    ambi_scope_close(scope);
    ambi_resume(mode);
}

static void kernel(const ambi_launch *call) {
    ambi_runner *runner = ((const ambi_partition_attributes *)call->attributes)->runner;
    if ((!runner || !runner->run(runner, call)) && ambi_ok())
        run_body(call);
}

/* Gradients. Each output has the backend's value and the body's history, so the gradients are
 * exactly the body's, and a program computes only as much of the body as they need. */

typedef struct {
    ambi_tensor **values; /* the backend's, by the body's value; NULL for all but outputs */
} shadow;

static void tie_outputs(void *context, const ambi_node *node, const void *attributes,
                        ambi_tensor *const *in, ambi_tensor **out) {
    ambi_tensor **values = ((const shadow *)context)->values;
    ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
    for (int i = 0; i < node->out_count; i++) {
        ambi_tensor *value = values[node->out[i]->id];
        if (value && node->out[i]->differentiable)
            value = ambi_apply(&ambi_straight_through_primitive, NULL, AMBI_TENSORS(value, out[i]));
        out[i] = value ? value : out[i];
    }
}

static void record(ambi_tensor *const *in, int in_count, const void *attributes,
                   ambi_tensor **out) {
    const ambi_program *body = body_of(attributes);
    ambi_replay_plan plan = ambi_whole_block(body, ambi_program_bind(body, in, in_count));
    shadow tied = {AMBI_TEMPORARY(ambi_tensor *, body->value_count)};
    if (((const ambi_partition_attributes *)attributes)->runner && ambi_ok()) {
        ambi_set_recording(false);
        ambi_apply_many(&ambi_partition_primitive, attributes, in, in_count, out,
                        plan.output_count);
        ambi_set_recording(true);
        for (int i = 0; i < plan.output_count; i++)
            tied.values[plan.outputs[i]->id] = out[i];
        plan.rewrite = tie_outputs;
        plan.context = &tied;
    }
    ambi_replay(&plan, in, out);
}

static void carries_gradient(const void *attributes, const bool *in, bool *out) {
    ambi_program_carries_gradient(body_of(attributes), in, out);
}

/* What a backend has compiled is for whole tensors. */
static void run_body_on_pieces(ambi_sharded_call *call) {
    static _Atomic bool warned;
    const ambi_partition_attributes *partition = call->launch->attributes;
    if (partition->runner && !atomic_exchange(&warned, true))
        ambi_warn("the backend '%s' takes no global tensors, so Ambi's own kernels run instead",
                  ambi_text_field(partition->backend));
    ambi_run_decomposed(call);
}

const ambi_primitive ambi_partition_primitive = {
    .name = "partition",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .flags = AMBI_DENSE_INPUTS | AMBI_CHECKS_DATA | AMBI_READS_STAMPS,
    .infer = infer,
    .kernel = {[AMBI_CPU] = kernel},
    .record = record,
    .carries_gradient = carries_gradient,
    .decompose = decompose,
    .sharding = {.choose = ambi_choose_for_body, .run = run_body_on_pieces},
};

const ambi_primitive ambi_derive_primitive = {
    .name = "derive",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .infer = infer,
    .kernel = {[AMBI_CPU] = run_body},
};
