#include "dispatch/trace.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "dispatch/apply.h"
#include "dispatch/determine.h"
#include "dispatch/markers.h"
#include "dispatch/tape.h"
#include "dispatch/view.h"
#include "ir/attributes.h"
#include "tensor/shape.h"
#include "tensor/symbols.h"

bool ambi_is_tracing(void) {
    return ambi_context.trace != NULL;
}

static bool defer_condition(ambi_condition condition);

bool ambi_trace_push(const ambi_program *parent) {
    ambi_program *program = ambi_ok() ? ambi_program_new(parent) : NULL;
    ambi_trace *trace = program ? ambi_allocate(sizeof *trace) : NULL;
    if (!trace)
        return false;
    *trace = (ambi_trace){.outer = ambi_context.trace,
                          .outer_symbols = ambi_symbols_use(program->symbols),
                          .outer_region = ambi_context.region,
                          .program = ambi_retain(program)};
    program->symbols->defer = defer_condition;
    ambi_context.trace = trace;
    ambi_context.region = 0;
    if (!(trace->region = ambi_retain(ambi_region_new())))
        ambi_trace_pop();
    return ambi_ok();
}

void ambi_trace_free(ambi_trace *trace) {
    trace->program->symbols->defer = NULL;
    for (int i = 0; i < trace->ports.count; i++) {
        ambi_release(trace->ports.at[i].outside);
        ambi_release(trace->ports.at[i].stand_in);
    }
    for (int i = 0; i < trace->doubts.count; i++) {
        ambi_release(trace->doubts.at[i].source);
        ambi_release(trace->doubts.at[i].copy);
    }
    free(trace->ports.at);
    free(trace->doubts.at);
    ambi_map_free(&trace->port_by_tensor);
    ambi_release(trace->region);
    ambi_release(trace->program);
    free(trace);
}

ambi_program *ambi_trace_pop(void) {
    ambi_trace *trace = ambi_context.trace;
    while (trace->region && trace->region->parent)
        ambi_region_leave(trace->region);
    ambi_context.trace = trace->outer;
    ambi_context.region = trace->outer_region;
    ambi_symbols_use(trace->outer_symbols);
    ambi_program *program = ambi_scope_adopt(ambi_retain(trace->program));
    ambi_trace_free(trace);
    return ambi_ok() ? program : NULL;
}

void ambi_fail_escaped(void) {
    ambi_fail(AMBI_CONVERSION_ERROR,
              "a tensor that was made in a branch or a loop on tensors' values is used outside it, "
              "by a way that is not carried; hand it on in a variable, a list or a result");
}

void ambi_trace_set_locator(ambi_location (*locate)(void)) {
    if (ambi_context.trace)
        ambi_context.trace->locate = locate;
}

/* Nodes */

ambi_tensor *ambi_trace_tensor(ambi_value *value) {
    if (!value)
        return ambi_poison();
    ambi_tensor *x = ambi_tensor_ghost(value->type.dtype, value->type.shape, value->type.ndim);
    if (ambi_ok()) {
        x->value = value;
        x->program = ambi_retain(ambi_context.trace->program);
    }
    return x;
}

static ambi_node *append(ambi_node *node, const ambi_type *types) {
    ambi_trace *trace = ambi_context.trace;
    node->location = trace->locate ? trace->locate() : trace->location;
    return ambi_ok() ? ambi_program_add_node(trace->program, node, types) : NULL;
}

ambi_value *ambi_trace_marker(const ambi_primitive *marker, ambi_value **inputs) {
    ambi_type type = {inputs[0]->type.dtype, ambi_array_shape(&inputs[0]->type)};
    const ambi_node *node =
        append(&(ambi_node){marker, NULL, inputs, NULL, marker->inputs, 1}, &type);
    if (node)
        node->out[0]->layout = inputs[0]->layout;
    return node ? node->out[0] : inputs[0];
}

ambi_value *ambi_trace_stop(ambi_value *value) {
    value = ambi_region_import(value, (ambi_edge){0});
    if (!value || !value->differentiable || !ambi_ok())
        return value;
    ambi_trace *trace = ambi_context.trace;
    const ambi_block *block = &trace->program->block;
    int known = ambi_map_get(&trace->region->stop_by_value, (uintptr_t)value);
    if (known >= 0)
        return block->nodes.at[known]->out[0];
    ambi_value *stopped = ambi_trace_marker(&ambi_stop_gradient_primitive, &value);
    if (ambi_ok())
        ambi_map_set(&trace->region->stop_by_value, (uintptr_t)value, block->nodes.count - 1);
    return stopped;
}

enum { CONDITION_BYTES = offsetof(ambi_require_attributes, status) };

static bool is_required(const ambi_require_attributes *required) {
    const ambi_trace *trace = ambi_context.trace;
    int known =
        ambi_map_get(&trace->region->require_by_hash, ambi_hash(0, required, CONDITION_BYTES));
    return known >= 0 && memcmp(trace->program->block.nodes.at[known]->attributes, required,
                                CONDITION_BYTES) == 0;
}

static bool defer_condition(ambi_condition condition) {
    bool from_data = ambi_dim_is_from_data(condition.a) || ambi_dim_is_from_data(condition.b);
    ambi_require_attributes required = {condition.a, condition.b, condition.equal,
                                        condition.status};
    if (is_required(&required))
        return true;
    if (!from_data && ambi_context.region == 0)
        return false;
    condition.advisory = true;
    if (!from_data && condition.status == AMBI_CONVERSION_ERROR)
        ambi_symbol_guard(condition);
    required.message = ambi_text_field_new(condition.message);
    ambi_apply_many(&ambi_require_primitive, &required, NULL, 0, NULL, 0);
    return true;
}

static void name_defined_sizes(ambi_type *types, int count) {
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < types[i].shape.count; axis++)
            if (types[i].shape.at[axis] == AMBI_UNSET)
                types[i].shape.at[axis] = ambi_symbol_from_data(0);
}

void ambi_trace_node(const ambi_launch *call, ambi_tensor *const *inputs, ambi_type *types,
                     ambi_tensor **outputs) {
    const ambi_trace *trace = ambi_context.trace;
    if (call->primitive->flags & AMBI_DEFINES_SIZES)
        name_defined_sizes(types, call->out_count);
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, call->in_count);
    if (!values)
        return;
    bool stops = false;
    for (int i = 0; i < call->out_count; i++)
        stops |= ambi_context.no_grad && ambi_has_gradient_rule(call->primitive) &&
                 ambi_is_kind(types[i].dtype, AMBI_INEXACT);
    for (int i = 0; i < call->in_count; i++) {
        values[i] = stops ? ambi_trace_stop(inputs[i]->value) : ambi_trace_value(inputs[i]);
        if (inputs[i]->slot && !ambi_context.no_grad && ambi_has_gradient_rule(call->primitive))
            inputs[i]->slot->used = true;
    }
    const ambi_node *node = append(&(ambi_node){call->primitive, (void *)call->attributes, values,
                                                NULL, call->in_count, call->out_count},
                                   types);
    for (int i = 0; node && i < call->out_count; i++) {
        node->out[i]->layout.zeros =
            ambi_gives_zeros(node, call->in_count && values[0]->layout.zeros);
        for (int input = 0; input < call->in_count; input++)
            node->out[i]->layout.guessed |= values[input]->layout.guessed;
        outputs[i] = ambi_trace_tensor(node->out[i]);
    }
    if (node && node->primitive == &ambi_require_primitive)
        ambi_map_set(&trace->region->require_by_hash,
                     ambi_hash(0, node->attributes, CONDITION_BYTES),
                     trace->program->block.nodes.count - 1);
}

/* Ports */

ambi_assumptions ambi_assumptions_about(const ambi_tensor *x) {
    bool strided = !x->recipe && ambi_own_part(x)->storage && !ambi_array_is_dense(&x->array);
    return (ambi_assumptions){.holds = true,
                              .grad_req = x->slot ? x->slot->request : AMBI_GRAD_NULL,
                              .requires_grad = x->history.node != NULL,
                              .is_leaf = !x->history.node || ambi_is_leaf_node(x->history.node),
                              .strides = strided ? (ambi_dim *)x->array.strides : NULL};
}

/* The example's strides in terms of the port's sizes: where an axis steps over the whole of
 * another, it does so at any size. */
static void generalize_strides(const ambi_array *example, const ambi_dim *shape,
                               ambi_dim *strides) {
    for (int axis = 0; axis < example->ndim; axis++)
        strides[axis] = example->strides[axis];
    for (int round = 1; round < example->ndim; round++)
        for (int outer = 0; outer < example->ndim; outer++)
            for (int inner = 0; inner < example->ndim; inner++)
                if (example->shape[inner] > 1 && example->strides[inner] != 0 &&
                    example->strides[outer] == example->strides[inner] * example->shape[inner])
                    strides[outer] = ambi_dim_multiply(strides[inner], shape[inner]);
}

static void imitate(ambi_tensor *stand_in, const ambi_tensor *outside, const ambi_port *port) {
    stand_in->read_only = outside->read_only;
    stand_in->per_rank = outside->per_rank;
    ambi_set_layout(stand_in->program, stand_in->value, (ambi_layout_facts){outside->sharding});
    stand_in->slot->sharding = outside->sharding;
    stand_in->slot->request = port->assumed.grad_req;
    if (port->assumed.strides)
        memcpy(ambi_tensor_strides(stand_in), port->assumed.strides,
               (size_t)stand_in->array.ndim * sizeof(ambi_dim));
    if (port->assumed.requires_grad)
        ambi_start_history(stand_in);
    if (stand_in->history.node)
        stand_in->history.node->boundary = !port->assumed.is_leaf;
}

static ambi_tensor *add_port(ambi_port port, const ambi_array *type, ambi_tensor *outside) {
    ambi_trace *trace = ambi_context.trace;
    ambi_dim strides[AMBI_MAX_DIMS];
    if (outside) {
        ambi_follow_leader(outside);
        ambi_view_catch_up(outside);
        port.assumed = ambi_assumptions_about(outside);
    }
    if (outside && port.assumed.strides) {
        generalize_strides(&outside->array, type->shape, strides);
        port.assumed.strides = strides;
    }
    ambi_tensor *stand_in =
        ambi_trace_tensor(ambi_ok() ? ambi_program_add_input(trace->program, &port, type) : NULL);
    if (!ambi_slot_of(stand_in) || !AMBI_PUSH(trace->ports, (ambi_binding){outside, stand_in}))
        return ambi_poison();
    ambi_retain(outside);
    ambi_retain(stand_in);
    stand_in->slot->port = trace->ports.count - 1;
    stand_in->slot->unread = port.kind == AMBI_PORT_ARGUMENT || port.kind == AMBI_PORT_VARIABLE;
    if (outside) {
        imitate(stand_in, outside, &port);
        ambi_map_set(&trace->port_by_tensor, (uintptr_t)outside, trace->ports.count - 1);
    }
    return stand_in;
}

ambi_tensor *ambi_trace_port(ambi_port port, const ambi_array *type, ambi_tensor *outside) {
    ambi_region *current = ambi_region_visit(ambi_open_region(0));
    ambi_tensor *stand_in = add_port(port, type, outside);
    ambi_region_visit(current);
    return stand_in;
}

void ambi_trace_resolve_port(int port) {
    const ambi_trace *trace = ambi_context.trace;
    const ambi_binding *binding = &trace->ports.at[port];
    ambi_tensor *stand_in = binding->stand_in;
    if (!binding->outside || ambi_has_known_shape(&stand_in->array))
        return;
    size_t bytes = (size_t)stand_in->array.ndim * sizeof(ambi_dim);
    memcpy(stand_in->dims, binding->outside->array.shape, bytes);
    memcpy((ambi_dim *)trace->program->block.inputs.at[port]->type.shape, stand_in->dims, bytes);
    ambi_dense_strides(stand_in->dims, stand_in->array.ndim, ambi_tensor_strides(stand_in));
}

/* `parent` is the stand-in for the tensor that `x` is a view of, or NULL. */
static ambi_tensor *lift_variable(ambi_tensor *x, ambi_tensor *parent) {
    ambi_trace *trace = ambi_context.trace;
    int known = ambi_map_get(&trace->port_by_tensor, (uintptr_t)x);
    if (known >= 0) {
        AMBI_REPLACE(trace->program->ports.at[known].variable, x); /* pins an argument */
        ambi_trace_resolve_port(known);
        return trace->ports.at[known].stand_in;
    }
    ambi_follow_leader(x);
    ambi_port port = ambi_plain_port(parent ? AMBI_PORT_VIEW : AMBI_PORT_VARIABLE);
    port.variable = x;
    ambi_tensor *stand_in = ambi_trace_port(port, &x->array, x);
    if (!parent || !ambi_ok())
        return stand_in;
    bool recording = ambi_set_recording(true);
    stand_in = ambi_apply(x->view->primitive, x->view->attributes, &parent, 1);
    ambi_set_recording(recording);
    if (ambi_slot_of(stand_in)) {
        stand_in->slot->port = trace->ports.count - 1;
        AMBI_REPLACE(trace->ports.at[stand_in->slot->port].stand_in, stand_in);
    }
    return stand_in;
}

/* A view is taken again from its parent, so that each sees the writes to the other, unless it has a
 * place on the tape, or a port as an argument, that the program must keep apart. */
static bool follows_parent(const ambi_tensor *x) {
    const ambi_trace *trace = ambi_context.trace;
    int port = ambi_map_get(&trace->port_by_tensor, (uintptr_t)x);
    if (port >= 0)
        return trace->program->ports.at[port].kind == AMBI_PORT_VIEW;
    return x->view && !x->view->detached && !x->slot && !x->history.node &&
           !x->view->parent->history.node && x->storage == x->view->parent->storage;
}

ambi_tensor *ambi_trace_lift(ambi_tensor *x) {
    if (x->literal) {
        ambi_tensor *constant =
            ambi_apply(&ambi_constant_primitive, &(ambi_constant_attributes){x}, NULL, 0);
        if (ambi_ok())
            constant->read_only = true;
        return constant;
    }
    if (ambi_context.trace->sealed)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "a pass cannot draw random numbers or read a tensor "
                                            "from outside; use a number or a NumPy array");
    ambi_view_catch_up(x);
    ambi_tensor *owner = x;
    while (follows_parent(owner))
        owner = owner->view->parent;
    int count;
    ambi_tensor **chain = ambi_view_chain(x, owner, &count);
    ambi_tensor *stand_in = lift_variable(owner, NULL);
    for (int i = 0; i < count; i++)
        stand_in = lift_variable(chain[i], stand_in);
    return stand_in;
}
