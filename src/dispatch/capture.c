/* Beginning and ending a user's trace: its arguments, its results, and what it did to tensors from
 * outside. */
#include <stdlib.h>

#include "base/printable.h"
#include "dispatch/apply.h"
#include "dispatch/extract.h"
#include "dispatch/markers.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ir/attributes.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

/* Calls of ambi_trace_begin that met an error, and still await their end. */
static _Thread_local int unbegun;

void ambi_trace_begin(void) {
    unbegun += !ambi_trace_push(NULL);
}

static bool require_trace(const char *name) {
    if (!ambi_context.trace)
        ambi_fail(AMBI_RUNTIME_ERROR, "%s: no trace has begun", name);
    return ambi_ok();
}

ambi_dim ambi_trace_symbol(const char *name) {
    return require_trace("trace_symbol") ? ambi_symbol_free(name) : 1;
}

static ambi_tensor *add_argument(const char *name, const ambi_dims *shape, ambi_dtype dtype,
                                 ambi_tensor *example) {
    if (!require_trace("trace_input") || !ambi_check_shape("trace_input", shape) ||
        !ambi_require_kind("trace_input", dtype, AMBI_ANY_KIND))
        return ambi_poison();
    const ambi_program *program = ambi_context.trace->program;
    if (program->ports.count != program->argument_count && !ambi_context.trace->draft)
        return AMBI_RAISE(AMBI_RUNTIME_ERROR,
                          "trace_input: declare every argument before using an outside tensor");
    ambi_port port = ambi_plain_port(AMBI_PORT_ARGUMENT);
    port.name = name;
    return ambi_trace_port(port, &(ambi_array){NULL, dtype, (int)shape->count, shape->at}, example);
}

ambi_tensor *ambi_trace_input(const char *name, ambi_dims shape, ambi_dtype dtype) {
    return add_argument(name, &shape, dtype, NULL);
}

ambi_tensor *ambi_trace_input_like(const char *name, ambi_dims shape, ambi_tensor *example) {
    if (example->value)
        return AMBI_RAISE(AMBI_CONVERSION_ERROR, "trace_input_like: the example is itself lazy");
    if (shape.count != ambi_ndim(example))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "trace_input_like: shape %s does not fit %s",
                          AMBI_DIMS_TEXT(shape), AMBI_SHAPE_TEXT(&example->array));
    return add_argument(name, &shape, ambi_dtype_of(example), example);
}

typedef struct {
    ambi_trace *trace;
    ambi_map uses;    /* of each base, by results and gradients */
    ambi_map outputs; /* the output that each tensor has become */
    ambi_map spent;
    bool *is_read; /* by value: some node has it as an input */
    int value_count;
} ending;

static bool is_spent(ending *end, const ambi_tensor *x) {
    return ambi_tape_meets(x->history, NULL, &end->spent);
}

/* A tensor whose graph a backward pass has used up cannot be differentiated again, so a call need
 * not prepare for that. */
static int add_output(ending *end, ambi_tensor *x) {
    int index = ambi_map_get(&end->outputs, (uintptr_t)x);
    if (index >= 0 || !ambi_ok())
        return index;
    bool spent = is_spent(end, x);
    index =
        ambi_program_add_output(end->trace->program, spent ? ambi_trace_stop(x->value) : x->value);
    if (index >= 0)
        ambi_map_set(&end->outputs, (uintptr_t)x, index);
    return index;
}

static int port_of(const ambi_tensor *x) {
    return x->slot ? x->slot->port : -1;
}

static ambi_source source_of(ending *end, ambi_tensor *x) {
    if (port_of(x) >= 0)
        return (ambi_source){AMBI_FROM_PORT, port_of(x)};
    return (ambi_source){AMBI_FROM_OUTPUT, add_output(end, x)};
}

static void count_use(ending *end, ambi_tensor *x) {
    uint64_t key = (uintptr_t)ambi_base_of(x);
    ambi_map_set(&end->uses, key, ambi_map_get(&end->uses, key) + 1);
}

static bool is_shared(const ending *end, const ambi_tensor *base) {
    return port_of(base) >= 0 || ambi_map_get(&end->uses, (uintptr_t)base) > 0;
}

/* A result is rebuilt from its base where the two could be told apart: if the base is a port's
 * tensor, if another result is a view of it too, or by its strides. The last gives way where the
 * program reads the view, as a gradient for the result must then find that node. */
static bool needs_its_base(const ending *end, ambi_tensor *x) {
    bool is_read = x->value->id < end->value_count && end->is_read[x->value->id];
    return is_shared(end, ambi_base_of(x)) || (!ambi_has_dense_strides(&x->array) && !is_read);
}

static ambi_gradient_source gradient_source(ending *end, const ambi_grad_slot *slot) {
    ambi_gradient_source source = {0};
    if (slot->gradient)
        source.value = source_of(end, ambi_prepare(slot->gradient));
    if (slot->gradient && slot->present)
        source.present = source_of(end, ambi_prepare(slot->present));
    return source;
}

static void keep_gradient_state(ending *end, ambi_tensor *x, ambi_result *result) {
    if (!x->slot || port_of(x) >= 0)
        return;
    result->grad_req = x->history.node ? x->slot->request : AMBI_GRAD_NULL;
    result->is_leaf = x->history.node && ambi_is_leaf_node(x->history.node);
    result->gradient = gradient_source(end, x->slot);
}

/* A call makes such a leaf only after its other results, which then cannot lead to it. */
static void check_new_leaf(ending *end, ambi_tensor *const *results, int count, int leaf) {
    ambi_map verdicts = {0};
    for (int i = 0; i < count; i++)
        if (results[i] != results[leaf] && !is_spent(end, results[i]) &&
            ambi_tape_meets(results[i]->history, results[leaf]->history.node, &verdicts))
            ambi_fail(AMBI_CONVERSION_ERROR,
                      "a leaf made inside the function is returned beside a result that depends on "
                      "it; return its detach(), or make it outside");
    ambi_map_free(&verdicts);
}

static void add_result(ending *end, ambi_tensor *x, bool weak) {
    ambi_program *program = end->trace->program;
    ambi_tensor *base = port_of(x) < 0 && needs_its_base(end, x) ? ambi_base_of(x) : x;
    int count;
    ambi_tensor **chain = ambi_view_chain(x, base, &count);
    ambi_result result = {.source = source_of(end, base), .weak = weak};
    result.views = ambi_arena_new(&program->arena, 2 * (size_t)count * sizeof(ambi_node));
    for (int i = 0; i < count && ambi_ok(); i++) {
        const ambi_view *link = chain[i]->view;
        if (link->detached && link->primitive != &ambi_stop_gradient_primitive)
            result.views[result.view_count++].primitive = &ambi_stop_gradient_primitive;
        result.views[result.view_count++] =
            (ambi_node){link->primitive, ambi_arena_copy(&program->arena, link->attributes,
                                                         ambi_attributes_size(link->primitive))};
    }
    const ambi_tensor *owner = ambi_history_owner(x);
    if (count && owner->view && owner->write_recorded && owner->history.node)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a result is a detached view that was then written to with gradients; return a "
                  "copy of it");
    keep_gradient_state(end, x, &result);
    (void)AMBI_PUSH(program->results, result);
}

static void add_effects(ending *end, int index) {
    ambi_trace_resolve_port(index);
    ambi_tensor *stand_in = end->trace->ports.at[index].stand_in;
    const ambi_grad_slot *slot = stand_in->slot;
    ambi_port *port = &end->trace->program->ports.at[index];
    if (port->kind == AMBI_PORT_VIEW) {
        if (slot->gradient || slot->request != AMBI_GRAD_NULL)
            ambi_fail(
                AMBI_CONVERSION_ERROR,
                "the gradient or gradient request of a view from outside is changed; change it "
                "before the call");
        return;
    }
    if (stand_in->generation > 0) {
        port->update = ambi_program_add_output(end->trace->program,
                                               stand_in->write_recorded && !is_spent(end, stand_in)
                                                   ? stand_in->value
                                                   : ambi_trace_stop(stand_in->value));
        port->update_recorded = stand_in->write_recorded;
    }
    if (port->draws != stand_in->generation)
        port->draws = 0;
    port->grad_req = slot->request;
    port->cuts_history = slot->cut;
    port->sets_grad_req = slot->cut || slot->request != port->assumed.grad_req;
    port->sets_gradient = slot->assigned;
    if (slot->assigned)
        port->gradient = gradient_source(end, slot);
}

/* A call takes the views of its results itself, and learns their sizes from the outputs. */
static void hand_out_sizes(ambi_program *program) {
    int count = program->symbols->list.count;
    bool *marks = AMBI_TEMPORARY(bool, count);
    for (int i = 0; marks && i < program->results.count; i++) {
        const ambi_result *result = &program->results.at[i];
        for (const ambi_node *view = result->views; view < result->views + result->view_count;
             view++)
            ambi_attributes_mark(view->primitive, view->attributes, program->symbols, marks);
    }
    for (int i = 0; marks && i < count; i++)
        if (marks[i] && ambi_is_free_symbol(program->symbols, INT64_MIN + i) &&
            ambi_dim_is_from_data(INT64_MIN + i))
            ambi_program_add_output(program, ambi_carrier(INT64_MIN + i)->value);
}

/* The caller could tell a result that is a copy from a view, if it has another way to the source.
 */
static void doubt_results(ending *end) {
    const ambi_doubt *doubts = end->trace->doubts.at;
    for (int i = end->trace->doubts.count - 1; i >= 0; i--)
        if (ambi_map_get(&end->uses, (uintptr_t)doubts[i].copy) >= 0)
            count_use(end, doubts[i].source);
    for (int i = 0; i < end->trace->doubts.count && ambi_ok(); i++)
        if (ambi_map_get(&end->uses, (uintptr_t)doubts[i].copy) >= 0 &&
            is_shared(end, ambi_base_of(doubts[i].source)))
            ambi_trace_prefer_copy(&doubts[i]);
}

/* A call changes requests before it records itself, which shows if a result is differentiated. */
static void check_late_requests(ending *end, ambi_tensor *const *results, int count) {
    bool late = false, recorded = false;
    for (int i = 0; i < end->trace->ports.count; i++)
        late |= end->trace->program->ports.at[i].sets_grad_req &&
                end->trace->ports.at[i].stand_in->slot->changed_late;
    for (int i = 0; late && i < count && ambi_ok(); i++)
        recorded |=
            results[i]->history.node && port_of(results[i]) < 0 && !is_spent(end, results[i]);
    if (recorded)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "the gradient request of an outside tensor is changed after the tensor was "
                  "used; change it first, or outside");
}

static void find_reads(ending *end) {
    const ambi_program *program = end->trace->program;
    end->value_count = program->value_count;
    end->is_read = AMBI_TEMPORARY(bool, program->value_count);
    for (int n = 0; end->is_read && n < program->block.nodes.count; n++)
        for (int i = 0; i < program->block.nodes.at[n]->in_count; i++)
            end->is_read[program->block.nodes.at[n]->in[i]->id] = true;
}

static void check_symbols_are_bound(const ambi_program *program) {
    const ambi_symbols *symbols = program->symbols;
    bool *bound = AMBI_TEMPORARY(bool, symbols->list.count);
    for (int i = 0; bound && i < program->ports.count; i++) {
        const ambi_array *type = &program->block.inputs.at[i]->type;
        bool is_argument = program->ports.at[i].kind == AMBI_PORT_ARGUMENT;
        for (int axis = 0; is_argument && axis < type->ndim; axis++)
            if (ambi_dim_is_symbol(type->shape[axis]))
                bound[ambi_symbol_index(type->shape[axis])] = true;
    }
    for (int i = 0; bound && i < symbols->list.count; i++)
        if (symbols->list.at[i].kind == AMBI_SYMBOL_FREE && !symbols->list.at[i].from_data &&
            !bound[i])
            ambi_fail(AMBI_VALUE_ERROR, "trace_end: no argument has the size '%s'",
                      AMBI_NAME_TEXT(symbols->list.at[i].name));
    ambi_replay_plan plan = ambi_whole_block(program, NULL);
    if (ambi_ok() && ambi_missing_sizes(&plan, 1).count)
        ambi_fail(AMBI_CONVERSION_ERROR, "a size that was found in a branch or a loop on tensors' "
                                         "values is used outside it, by a way that is not carried");
}

static void finish(ending *end, ambi_tensor *const *results, int count) {
    ambi_trace *trace = end->trace;
    ambi_tensor **lazy = AMBI_TEMPORARY(ambi_tensor *, count);
    for (int i = 0; i < count && ambi_ok(); i++)
        count_use(end, lazy[i] = ambi_prepare(results[i]));
    for (int i = 0; i < trace->ports.count && ambi_ok(); i++) {
        ambi_grad_slot *slot = trace->ports.at[i].stand_in->slot;
        if (slot->assigned && slot->gradient) {
            ambi_tensor *gradient = ambi_prepare(slot->gradient);
            AMBI_REPLACE(slot->gradient, gradient);
            count_use(end, gradient);
        }
    }
    find_reads(end);
    for (int i = 0; i < count && ambi_ok(); i++) {
        add_result(end, lazy[i], results[i]->weak);
        if (ambi_ok() && trace->program->results.at[i].is_leaf)
            check_new_leaf(end, lazy, count, i);
    }
    hand_out_sizes(trace->program);
    ambi_trace_heed_doubts(0);
    doubt_results(end);
    for (int i = 0; i < trace->ports.count && ambi_ok(); i++)
        if (!trace->draft || trace->program->ports.at[i].kind != AMBI_PORT_ARGUMENT)
            add_effects(end, i);
    check_late_requests(end, lazy, count);
    check_symbols_are_bound(trace->program);
}

void ambi_trace_conclude(ambi_tensor *const *results, int count) {
    ambi_scope scope = ambi_scope_open();
    ending end = {ambi_context.trace};
    if (ambi_context.region != 0)
        ambi_fail(AMBI_RUNTIME_ERROR, "a branch or a loop of the program has not ended");
    if (ambi_ok())
        finish(&end, results, count);
    ambi_map_free(&end.uses);
    ambi_map_free(&end.outputs);
    ambi_map_free(&end.spent);
    ambi_scope_close(scope);
}

ambi_program *ambi_trace_end(ambi_tensor *const *results, int count) {
    if (unbegun) {
        unbegun--;
        return NULL;
    }
    if (!ambi_context.trace || ambi_context.trace->draft) {
        ambi_fail(AMBI_RUNTIME_ERROR, "trace_end: no trace has begun");
        return NULL;
    }
    ambi_trace_conclude(results, count);
    return ambi_trace_pop();
}
