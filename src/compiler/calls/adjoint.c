#include "compiler/calls/adjoint.h"

#include "compiler/simplify/simplify.h"
#include "dispatch/extract.h"
#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "ops/autograd/backward.h"
#include "ops/autograd/custom.h"
#include "ops/autograd/head.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

/* Tracing */

static void add_output(ambi_tensor *x) {
    ambi_program_add_output(ambi_context.trace->program, ambi_prepare(x)->value);
}

/* The arrays belong to the scope. */
typedef struct {
    int inputs, outputs;
    ambi_tensor **in, **out;
    ambi_gradient *heads; /* by output */
} passes;

static passes trace_forward(const ambi_program *program, const bool *needs, bool effects) {
    int inputs = program->block.inputs.count, outputs = program->block.outputs.count;
    passes p = {inputs, outputs, AMBI_TEMPORARY(ambi_tensor *, inputs),
                AMBI_TEMPORARY(ambi_tensor *, outputs), AMBI_TEMPORARY(ambi_gradient, outputs)};
    for (int i = 0; i < inputs && ambi_ok(); i++) {
        p.in[i] = ambi_trace_argument(&program->block.inputs.at[i]->type,
                                      program->block.inputs.at[i]->layout);
        if (needs[i])
            ambi_watch(p.in[i]);
    }
    ambi_replay_plan plan = ambi_whole_block(program, NULL);
    plan.effects = effects;
    if (ambi_ok())
        ambi_replay(&plan, p.in, p.out);
    return p;
}

static void trace_backward(const passes *p, int flags, ambi_presence_kind *presence) {
    ambi_gradient *totals = AMBI_TEMPORARY(ambi_gradient, p->inputs);
    if (ambi_ok())
        ambi_pull_back(p->out, p->heads, p->outputs, p->in, totals, p->inputs, flags, NULL);
    for (int i = 0; i < p->inputs && ambi_ok(); i++) {
        presence[i] = ambi_presence_of(totals[i]);
        if (totals[i].value)
            add_output(totals[i].value);
        if (totals[i].present)
            add_output(totals[i].present);
    }
}

/* Its outputs are the program's, the heads, their flags, and the backward program's. What a missing
 * head leads to cannot be picked out of a block afterwards, so there it needs a flag. */
static void trace_joint(ambi_adjoint *adjoint, const ambi_program *program, const bool *needs) {
    passes p = trace_forward(program, needs, true);
    for (int i = 0; i < p.outputs && ambi_ok(); i++) {
        add_output(p.out[i]);
        adjoint->heads += adjoint->has_head[i] = p.out[i]->history.node != NULL;
    }
    adjoint->flags = program->has_control && adjoint->heads > 1 ? adjoint->heads : 0;
    for (int i = 0; i < p.outputs && ambi_ok(); i++) {
        ambi_tensor *head[2];
        if (!adjoint->has_head[i])
            continue;
        ambi_apply_many(&ambi_head_primitive, &(int64_t){i}, &p.out[i], 1, head, 2);
        p.heads[i] = (ambi_gradient){head[0], adjoint->flags ? head[1] : NULL};
        add_output(head[0]);
    }
    for (int i = 0; i < p.outputs && ambi_ok(); i++)
        if (p.heads[i].present)
            add_output(p.heads[i].present);
    if (!ambi_has_opaque_gradient(program))
        trace_backward(&p, 0, adjoint->presence);
    else
        for (int i = 0; i < p.inputs; i++)
            adjoint->presence[i] = needs[i] ? AMBI_UNDECIDED : AMBI_ABSENT;
}

/* Cutting */

typedef struct {
    ambi_program *joint;
    int inputs, outputs, heads; /* the last with their flags */
    ambi_node_list forward_nodes, backward_nodes;
    ambi_value **given; /* to the backward program */
    ambi_value **made;  /* by the forward one */
    int residuals, made_count;
} cut;

static ambi_replay_plan forward_plan(const cut *c) {
    return (ambi_replay_plan){c->joint,       c->given,      c->made,
                              c->inputs,      c->made_count, .nodes = &c->forward_nodes,
                              .effects = true};
}

static ambi_replay_plan backward_plan(const cut *c) {
    const ambi_block *block = &c->joint->block;
    int known = c->outputs + c->heads;
    for (int i = 0; i < c->heads; i++)
        c->given[c->inputs + c->residuals + i] = block->outputs.at[c->outputs + i];
    return (ambi_replay_plan){c->joint,
                              c->given,
                              known ? block->outputs.at + known : block->outputs.at,
                              c->inputs + c->residuals + c->heads,
                              block->outputs.count - known,
                              .nodes = &c->backward_nodes};
}

static void add_residual(cut *c, ambi_value *value) {
    c->given[c->inputs + c->residuals++] = c->made[c->made_count++] = value;
}

/* A program would copy a value that it gives twice, so an output is its own residual. */
static void reuse_outputs(cut *c, bool *is_residual) {
    ambi_value **others = c->made + c->outputs;
    int count = c->made_count - c->outputs;
    c->residuals = 0;
    for (int output = 0; output < c->outputs; output++) {
        int kept = 0;
        for (int i = 0; i < count; i++)
            if (others[i] != c->made[output])
                others[kept++] = others[i];
        is_residual[output] = kept < count;
        if (is_residual[output])
            c->given[c->inputs + c->residuals++] = c->made[output];
        count = kept;
    }
    for (int i = 0; i < count; i++)
        c->given[c->inputs + c->residuals++] = others[i];
    c->made_count = c->outputs + count;
}

/* The backward pass stops at what the forward one computes, except for views and constants, which
 * are free to make again. Its checks of sizes come back when it is replayed. */
static void share_nodes(cut *c) {
    const ambi_node_list *nodes = &c->joint->block.nodes;
    bool after_heads = false;
    for (int n = 0; n < nodes->count; n++) {
        after_heads |= nodes->at[n]->primitive == &ambi_head_primitive;
        if (!after_heads || !(nodes->at[n]->primitive->flags & AMBI_CHECKS_SIZES))
            c->forward_nodes.at[c->forward_nodes.count++] = nodes->at[n];
    }
    ambi_replay_plan plan = forward_plan(c);
    ambi_needs needs;
    if (!ambi_find_needs(&plan, &needs))
        return;
    for (int n = 0; n < c->forward_nodes.count; n++) {
        ambi_node *node = c->forward_nodes.at[n];
        if (!needs.nodes[n] || node->primitive->view || node->in_count == 0)
            c->backward_nodes.at[c->backward_nodes.count++] = node;
    }
}

static void find_residuals(cut *c) {
    ambi_replay_plan plan = backward_plan(c);
    ambi_needs needs;
    if (!ambi_find_needs(&plan, &needs))
        return;
    for (int n = 0, backward = 0; n < c->forward_nodes.count; n++) {
        const ambi_node *node = c->forward_nodes.at[n];
        bool made_again =
            backward < c->backward_nodes.count && c->backward_nodes.at[backward] == node;
        backward += made_again;
        for (int i = 0; i < node->out_count && !made_again; i++)
            if (needs.uses[node->out[i]->id])
                add_residual(c, node->out[i]);
    }
}

static void carry_missing_sizes(cut *c) {
    ambi_replay_plan plan = backward_plan(c);
    ambi_size_list missing = ambi_missing_sizes(&plan, 1);
    for (int i = 0; i < missing.count && ambi_ok(); i++) {
        ambi_value *carrier = ambi_program_add_carrier(c->joint, missing.at[i]);
        if (!carrier)
            return;
        c->forward_nodes.at[c->forward_nodes.count++] = carrier->producer;
        add_residual(c, carrier);
    }
}

static void cut_apart(ambi_adjoint *adjoint, ambi_program *joint, int outputs, bool has_backward) {
    const ambi_block *block = &joint->block;
    int symbols = joint->symbols->list.count, heads = adjoint->heads + adjoint->flags;
    cut c = {joint,
             block->inputs.count,
             outputs,
             heads,
             {AMBI_TEMPORARY(ambi_node *, block->nodes.count + symbols)},
             {AMBI_TEMPORARY(ambi_node *, block->nodes.count)},
             AMBI_TEMPORARY(ambi_value *, joint->value_count + symbols),
             AMBI_TEMPORARY(ambi_value *, outputs + joint->value_count + symbols),
             .made_count = outputs};
    if (!ambi_ok())
        return;
    for (int i = 0; i < c.inputs; i++)
        c.given[i] = block->inputs.at[i];
    for (int i = 0; i < outputs; i++)
        c.made[i] = block->outputs.at[i];
    share_nodes(&c);
    if (has_backward) {
        find_residuals(&c);
        carry_missing_sizes(&c);
        reuse_outputs(&c, adjoint->is_residual);
    }
    ambi_replay_plan forward = forward_plan(&c), backward = backward_plan(&c);
    adjoint->residuals = c.residuals;
    adjoint->forward = ambi_retain(ambi_extract(&forward));
    if (has_backward)
        adjoint->backward = ambi_retain(ambi_close(&backward, (ambi_size_list){0}));
}

void ambi_make_adjoint(ambi_adjoint *adjoint, const ambi_program *program, const bool *needs) {
    ambi_mode mode = ambi_suspend();
    ambi_program *joint = NULL;
    if (ambi_trace_push(program)) {
        ambi_scope scope = ambi_scope_open();
        trace_joint(adjoint, program, needs);
        ambi_scope_close(scope);
        joint = ambi_trace_pop();
    }
    ambi_resume(mode);
    if ((joint = ambi_simplify(joint)))
        cut_apart(adjoint, joint, program->block.outputs.count, !ambi_has_opaque_gradient(program));
}

/* Higher orders */

/* An argument cannot have sizes that a node defines, so it has others, which are then checked. */
static ambi_tensor *new_head(const ambi_tensor *output) {
    ambi_dims shape = ambi_shape(output);
    for (int axis = 0; axis < shape.count; axis++)
        if (ambi_dim_is_from_data(shape.at[axis]))
            shape.at[axis] = ambi_symbol_free(NULL);
    ambi_array type = {NULL, ambi_dtype_of(output), (int)shape.count, shape.at};
    ambi_layout_facts layout = {ambi_without_partial_sums(ambi_sharding_of(output)),
                                .guessed = true};
    return ambi_reshape(ambi_trace_argument(&type, layout), ambi_shape(output));
}

ambi_program *ambi_differentiable_adjoint(const ambi_adjoint *adjoint, const ambi_program *program,
                                          const bool *needs, const bool *given,
                                          ambi_presence_kind *presence) {
    ambi_mode mode = ambi_suspend();
    ambi_program *backward = NULL;
    if (ambi_trace_push(program)) {
        ambi_scope scope = ambi_scope_open();
        passes p = trace_forward(program, needs, false);
        for (int i = 0, head = 0; i < p.outputs && ambi_ok(); i++)
            if (adjoint->has_head[i] && given[head++])
                p.heads[i].value = new_head(p.out[i]);
        trace_backward(&p, AMBI_CREATE_GRAPH | AMBI_RETAIN_GRAPH, presence);
        ambi_scope_close(scope);
        backward = ambi_trace_pop();
    }
    ambi_resume(mode);
    return backward;
}
