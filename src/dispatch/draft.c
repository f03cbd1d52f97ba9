#include "dispatch/draft.h"

#include <stdlib.h>

#include "dispatch/apply.h"
#include "dispatch/extract.h"
#include "dispatch/view.h"
#include "tensor/symbols.h"

static ambi_mode mode_of(const ambi_draft *draft) {
    ambi_trace *trace = draft->trace;
    return (ambi_mode){trace, trace->program->symbols, ambi_context.no_grad, false,
                       trace->region->number};
}

static void destroy_draft(void *self) {
    ambi_draft *draft = self;
    if (draft->trace)
        ambi_trace_free(draft->trace);
    ambi_release(draft->stream);
    for (int i = 0; i < draft->keys.count; i++)
        ambi_release(draft->keys.at[i]);
    for (int i = 0; i < draft->variables.count; i++)
        ambi_release(draft->variables.at[i]);
    for (int i = 0; i < draft->pending.count; i++)
        ambi_release(draft->pending.at[i]);
    free(draft->keys.at);
    free(draft->variables.at);
    free(draft->pending.at);
    ambi_map_free(&draft->reset_ports);
    ambi_map_free(&draft->private_ports);
}

ambi_draft *ambi_draft_new(ambi_location (*locate)(void)) {
    ambi_draft *draft = ambi_scope_adopt(ambi_object_new(sizeof *draft, destroy_draft));
    ambi_mode mode = ambi_suspend();
    if (draft && ambi_trace_push(NULL)) {
        draft->trace = ambi_context.trace;
        draft->trace->draft = draft;
        draft->trace->locate = locate;
    }
    ambi_resume(mode);
    return ambi_ok() ? draft : NULL;
}

void ambi_draft_switch(ambi_draft *draft, ambi_draft *startup) {
    ambi_draft *former = ambi_current_draft();
    if (ambi_context.trace && !former)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a static function cannot build, inspect or execute a program; do that outside");
    if (!ambi_ok())
        return;
    ambi_retain(draft);
    ambi_retain(startup);
    ambi_resume(draft ? mode_of(draft) : (ambi_mode){.no_grad = ambi_context.no_grad});
    if (former)
        AMBI_REPLACE(former->startup, NULL);
    if (draft)
        draft->startup = startup;
    ambi_release(former);
}

uint64_t ambi_draft_revision(const ambi_draft *draft) {
    const ambi_trace *trace = draft->trace;
    const ambi_program *program = trace->program;
    uint64_t counts[] = {(uint64_t)program->value_count, (uint64_t)program->block.nodes.count,
                         (uint64_t)program->symbols->conditions.count, draft->seedings};
    uint64_t hash = ambi_hash(0, counts, sizeof counts);
    /* Gradients and requests change with no new node. */
    for (int i = 0; i < trace->ports.count; i++) {
        const ambi_grad_slot *slot = trace->ports.at[i].stand_in->slot;
        const ambi_value *gradient = slot->gradient ? slot->gradient->value : NULL;
        uint64_t state[] = {(uintptr_t)gradient, slot->assigned, slot->request,
                            program->ports.at[i].assumed.grad_req};
        hash = ambi_hash(hash, state, sizeof state);
    }
    return hash;
}

/* Code that initialises a parameter by writing to it is repeated by each run, as any operation is.
 * That is harmless until the program also trains the parameter. */

static bool reads_ports(ambi_value *value) {
    const ambi_program *program = ambi_context.trace->program;
    ambi_needs needs;
    bool reads = !ambi_find_needs(&(ambi_replay_plan){program, NULL, &value, 0, 1}, &needs);
    for (int i = 0; !reads && i < program->ports.count; i++)
        reads = needs.uses[program->block.inputs.at[i]->id] && program->ports.at[i].draws <= 0;
    return reads;
}

void ambi_draft_note_write(ambi_tensor *target, ambi_tensor *value) {
    const ambi_grad_slot *slot = ambi_base_of(target)->slot;
    if (slot && slot->port >= 0 && slot->request != AMBI_GRAD_NULL && !slot->used &&
        ambi_context.region == 0 && value->value && !reads_ports(value->value))
        ambi_map_set(&ambi_current_draft()->reset_ports, (uint64_t)slot->port + 1, 0);
}

static void warn_of_resets(const ambi_draft *draft) {
    const ambi_program *program = draft->trace->program;
    for (int i = 0; i < program->ports.count; i++)
        if (program->ports.at[i].gradient.value.from != AMBI_FROM_NOWHERE &&
            ambi_map_get(&draft->reset_ports, (uint64_t)i + 1) >= 0)
            ambi_warn("each run overwrites a parameter of shape %s before it trains it; to set its "
                      "first value, give it an initializer, or write to it outside the guard",
                      AMBI_SHAPE_TEXT(&program->block.inputs.at[i]->type));
}

/* Copying */

/* A part of the draft's program, on its way to being a program of its own. */
typedef struct {
    const ambi_program *from;
    ambi_program *to;
    int *places;         /* of each port in the copy, or -1 */
    ambi_value **values; /* the copy of each value, by id */
} excerpt;

static bool has_size(const ambi_value *value, ambi_dim size) {
    for (int axis = 0; axis < value->type.ndim; axis++)
        if (value->type.shape[axis] == size)
            return true;
    return false;
}

/* A port that is left out is an argument, or the gradient of one. */
static void fail_unfed(const ambi_program *program, int port) {
    const ambi_port *ports = program->ports.at;
    ambi_fail(AMBI_VALUE_ERROR, "the feed lacks '%s', which this run needs",
              AMBI_NAME_TEXT(ports[ports[port].owner >= 0 ? ports[port].owner : port].name));
}

static void copy_port(excerpt *e, int index) {
    ambi_port port = e->from->ports.at[index];
    const ambi_value *input = e->from->block.inputs.at[index];
    const ambi_draft *draft = ambi_current_draft();
    if (port.owner >= 0 && (port.owner = e->places[port.owner]) < 0)
        return;
    if (draft->stream && port.variable == draft->replaced)
        port.variable = draft->stream;
    e->places[index] = e->to->ports.count;
    e->values[input->id] = ambi_program_add_input(e->to, &port, &input->type);
    ambi_set_layout(e->to, e->values[input->id], input->layout);
}

static void move_source(const excerpt *e, ambi_source *source) {
    if (source->from == AMBI_FROM_PORT && e->places[source->index] < 0)
        fail_unfed(e->from, source->index);
    else if (source->from == AMBI_FROM_PORT)
        source->index = e->places[source->index];
}

/* The arguments go first. */
static void copy_ports(excerpt *e, const bool *fed) {
    const ambi_port *ports = e->from->ports.at;
    for (int i = 0, argument = 0; i < e->from->ports.count; i++) {
        e->places[i] = -1;
        if (ports[i].kind == AMBI_PORT_ARGUMENT && (!fed || fed[argument++]))
            copy_port(e, i);
    }
    for (int i = 0; i < e->from->ports.count; i++)
        if (ports[i].kind != AMBI_PORT_ARGUMENT)
            copy_port(e, i);
    for (int i = 0; i < e->to->ports.count; i++) {
        move_source(e, &e->to->ports.at[i].gradient.value);
        move_source(e, &e->to->ports.at[i].gradient.present);
    }
}

/* Which nodes the outputs and the effects need, given the ports that were copied. */
static const bool *needed_nodes(const excerpt *e) {
    const ambi_block *block = &e->from->block;
    ambi_value **inputs = AMBI_TEMPORARY(ambi_value *, block->inputs.count);
    ambi_replay_plan plan = ambi_whole_block(e->from, NULL);
    plan.inputs = inputs;
    plan.input_count = 0;
    for (int i = 0; inputs && i < block->inputs.count; i++)
        if (e->places[i] >= 0)
            inputs[plan.input_count++] = block->inputs.at[i];
    ambi_needs needs;
    if (!ambi_find_needs(&plan, &needs))
        return NULL;
    ambi_size_list missing = ambi_missing_sizes(&plan, 1);
    for (int i = 0; i < block->inputs.count; i++) {
        bool needed = needs.uses[block->inputs.at[i]->id] > 0;
        for (int size = 0; size < missing.count; size++)
            needed |= has_size(block->inputs.at[i], missing.at[size]);
        if (needed && e->places[i] < 0)
            fail_unfed(e->from, i);
    }
    return needs.nodes;
}

/* With no `fed`, it copies everything. */
static ambi_program *copy_program(const ambi_program *from, const bool *fed) {
    excerpt e = {from, ambi_program_new(from), AMBI_TEMPORARY(int, from->ports.count),
                 AMBI_TEMPORARY(ambi_value *, from->value_count)};
    if (!ambi_ok())
        return NULL;
    copy_ports(&e, fed);
    const bool *needed = fed ? needed_nodes(&e) : NULL;
    for (int i = 0; i < from->block.nodes.count && ambi_ok(); i++)
        if (!needed || needed[i])
            ambi_program_copy_node(e.to, from->block.nodes.at[i], e.values);
    for (int i = 0; i < from->block.outputs.count && ambi_ok(); i++)
        ambi_program_add_output(e.to, e.values[from->block.outputs.at[i]->id]);
    ambi_program_copy_results(e.to, from);
    return ambi_program_verify(e.to) ? e.to : NULL;
}

/* Finishing */

static void add_result(ambi_program *program, ambi_value *value) {
    int output = ambi_program_add_output(program, value);
    (void)AMBI_PUSH(program->results, (ambi_result){{AMBI_FROM_OUTPUT, output}});
}

/* Makes results of each node's values, unless the node is of use already. The last comes first. */
static void keep_loose_ends(ambi_program *program) {
    const ambi_block *block = &program->block;
    bool *used = AMBI_TEMPORARY(bool, program->value_count);
    for (int i = 0; used && i < block->outputs.count; i++)
        used[block->outputs.at[i]->id] = true;
    for (int n = block->nodes.count - 1; used && n >= 0; n--) {
        const ambi_node *node = block->nodes.at[n];
        bool loose = true;
        for (int i = 0; i < node->out_count; i++)
            loose &= !used[node->out[i]->id];
        for (int i = 0; loose && i < node->out_count; i++)
            add_result(program, node->out[i]);
        for (int i = 0; i < node->in_count; i++)
            used[node->in[i]->id] = true;
    }
}

/* Gives the draft's program its results and effects for just long enough to copy it. */
static ambi_program *finish(ambi_tensor *const *results, int count, const bool *fed) {
    ambi_program *program = ambi_context.trace->program;
    int port_count = program->ports.count;
    ambi_port *ports = AMBI_TEMPORARY(ambi_port, port_count);
    if (!ports || !ambi_ok())
        return NULL;
    for (int i = 0; i < port_count; i++)
        ports[i] = program->ports.at[i];
    ambi_trace_conclude(results, count);
    if (fed)
        warn_of_resets(ambi_current_draft());
    else
        keep_loose_ends(program);
    ambi_program *copy = ambi_ok() ? copy_program(program, fed) : NULL;
    for (int i = 0; i < port_count; i++)
        program->ports.at[i] = ports[i];
    program->block.outputs.count = program->results.count = 0;
    return copy;
}

ambi_program *ambi_draft_finish(ambi_tensor *const *results, int count, const bool *fed) {
    ambi_tensor **plain = AMBI_TEMPORARY(ambi_tensor *, count);
    for (int i = 0; i < count && ambi_ok(); i++) {
        const ambi_tensor *x = results[i];
        if (x->value && x->program != ambi_context.trace->program)
            ambi_fail(AMBI_VALUE_ERROR, "a tensor in fetch_list belongs to another program");
        plain[i] = ambi_trace_tensor(ambi_prepare(results[i])->value);
        if (ambi_ok())
            plain[i]->weak = x->weak;
    }
    return finish(plain, count, fed);
}

ambi_program *ambi_draft_whole(void) {
    return finish(NULL, 0, NULL);
}

/* Formulas */

static bool reads_only(const ambi_replay_plan *plan, const ambi_needs *needs) {
    const ambi_program *program = plan->program;
    int *unexplained = needs->uses;
    for (int i = 0; i < plan->input_count; i++)
        unexplained[plan->inputs[i]->id] = 0;
    for (int n = 0; n < program->block.nodes.count; n++)
        for (int i = 0; i < program->block.nodes.at[n]->out_count; i++)
            unexplained[program->block.nodes.at[n]->out[i]->id] = 0;
    for (int id = 0; id < program->value_count; id++)
        if (unexplained[id])
            return false;
    return ambi_missing_sizes(plan, 1).count == 0;
}

ambi_program *ambi_draft_formula(ambi_tensor *x) {
    const ambi_program *program = ambi_context.trace->program;
    ambi_value *value = ambi_prepare(x)->value;
    ambi_value **inputs = AMBI_TEMPORARY(ambi_value *, program->ports.count);
    ambi_replay_plan plan = {program, inputs, &value, 0, 1};
    ambi_needs needs;
    if (!ambi_ok() || !ambi_find_needs(&plan, &needs))
        return NULL;
    for (int i = 0; i < program->ports.count; i++)
        if (program->ports.at[i].variable && needs.uses[program->block.inputs.at[i]->id])
            inputs[plan.input_count++] = program->block.inputs.at[i];
    if (!reads_only(&plan, &needs))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "the first value of a variable cannot depend on what is fed to the program, or "
                  "on the branch or the turn that it is in; give it an initializer");
    ambi_program *formula = ambi_ok() ? ambi_extract(&plan) : NULL;
    for (int i = 0; formula && i < plan.input_count; i++)
        formula->ports.at[i].variable = ambi_retain(program->ports.at[inputs[i]->index].variable);
    return formula;
}
