/* Calling a program: binding its ports, running its block, and carrying out its effects. */
#include "compiler/calls/call.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compiler/calls/derivative.h"
#include "compiler/calls/run.h"
#include "compiler/compile.h"
#include "dispatch/determine.h"
#include "dispatch/replay.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ir/attributes.h"
#include "ops/autograd/slots.h"
#include "ops/global/stage.h"
#include "ops/numpy/random.h"
#include "ops/ops.h"
#include "ops/primitives/partition.h"

static bool is_gradient_port(const ambi_port *port) {
    return port->kind == AMBI_PORT_GRADIENT || port->kind == AMBI_PORT_HAS_GRADIENT;
}

/* The tensors for the arguments and variables, and NULL for the gradients. */
static ambi_tensor **gather(const ambi_program *program, ambi_tensor *const *arguments, int count) {
    if (count != program->argument_count)
        ambi_fail(AMBI_TYPE_ERROR, "the program takes %d arguments, not %d",
                  program->argument_count, count);
    ambi_tensor **bound = ambi_ok() ? AMBI_TEMPORARY(ambi_tensor *, program->ports.count) : NULL;
    for (int i = 0; bound && i < program->ports.count; i++) {
        ambi_tensor *variable = program->ports.at[i].variable;
        bound[i] = i < count ? arguments[i] : variable;
        if (variable && bound[i] != variable)
            ambi_fail(AMBI_VALUE_ERROR,
                      "%s must be the tensor that it was captured with, which the code also reads "
                      "from outside",
                      ambi_port_label(program, i).chars);
        if (bound[i] && bound[i]->recipe) {
            ambi_settle_sharing(bound[i]); /* so that the overlap shows */
            ambi_follow_leader(bound[i]);
        }
    }
    return ambi_ok() ? bound : NULL;
}

static bool has_effects(const ambi_port *port) {
    return port->update >= 0 || port->sets_gradient || port->sets_grad_req;
}

/* Two ports are two tensors to the program, so they may be one only if it cannot tell. */
static void check_distinct(const ambi_program *program, ambi_tensor *const *bound, bool strict) {
    const ambi_port *ports = program->ports.at;
    for (int i = 0; i < program->argument_count; i++)
        for (int j = i + 1; j < program->ports.count; j++)
            if (bound[i] == bound[j] &&
                (strict || has_effects(&ports[i]) || has_effects(&ports[j])))
                ambi_fail(AMBI_VALUE_ERROR, "%s is the same tensor as %s",
                          ambi_port_label(program, i).chars, ambi_port_label(program, j).chars);
}

/* A layout shows only in whether a reshape is a view. So a tensor that was dense may come strided,
 * unless it is written or a reshape of it was a copy. */
static bool has_assumed_layout(const ambi_port *port, const ambi_tensor *x, const ambi_dim *sizes) {
    const ambi_array *array = &x->array;
    if (!port->assumed.strides)
        return (port->update < 0 && !port->assumed.copied) || !(array->data || x->piece) ||
               ambi_array_is_dense(array);
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->strides[axis] != ambi_dim_resolve(port->assumed.strides[axis], sizes))
            return false;
    return true;
}

static bool has_traced_layout(const ambi_program *program, int port, const ambi_tensor *x) {
    return program->block.inputs.at[port]->layout.sharding == ambi_sharding_of(x);
}

/* A trace has refused to mix what it found local with what it found global. It has not seen these.
 */
static void check_not_mixed(const ambi_program *program, ambi_tensor *const *bound) {
    const ambi_tensor *local = NULL;
    bool changed = false, global = false;
    for (int i = 0; i < program->ports.count; i++) {
        const ambi_sharding *sharding = bound[i] ? ambi_sharding_of(bound[i]) : NULL;
        changed |= bound[i] && !sharding != !program->block.inputs.at[i]->layout.sharding;
        global |= sharding != NULL;
        if (bound[i] && ambi_may_differ(bound[i]))
            local = bound[i];
    }
    if (changed && local && (global || program->changes_layouts))
        ambi_fail_mixed("a program", local);
}

static const char *gradient_change(const ambi_port *port, ambi_tensor *x) {
    ambi_view_catch_up(x);
    ambi_assumptions now = ambi_assumptions_about(x);
    const ambi_assumptions *then = &port->assumed;
    if (then->holds && (now.requires_grad != then->requires_grad || now.is_leaf != then->is_leaf ||
                        now.grad_req != then->grad_req))
        return "need for gradients";
    if (then->asked_for_gradient && then->has_gradient != (x->slot && x->slot->gradient))
        return "having a gradient";
    return NULL;
}

bool ambi_program_accepts(const ambi_program *program, ambi_tensor *const *arguments, int count,
                          const char **reason) {
    if (!ambi_ok())
        return false;
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **bound = gather(program, arguments, count);
    const ambi_dim *sizes = bound ? ambi_program_bind(program, bound, program->ports.count) : NULL;
    if (sizes)
        ambi_sizes_check(program->symbols, sizes, true);
    if (bound)
        check_distinct(program, bound, true);
    for (int i = 0; bound && i < program->ports.count && ambi_ok(); i++) {
        const char *broken = bound[i] ? gradient_change(&program->ports.at[i], bound[i]) : NULL;
        if (bound[i] && !has_assumed_layout(&program->ports.at[i], bound[i], sizes))
            broken = "layout in memory";
        if (bound[i] && !has_traced_layout(program, i, bound[i]))
            broken = "placement or sbp";
        if (broken)
            ambi_fail(AMBI_VALUE_ERROR, "%s has changed in its %s",
                      ambi_port_label(program, i).chars, broken);
    }
    ambi_scope_close(scope);
    if (ambi_context.status == AMBI_MEMORY_ERROR)
        return false;
    const char *message;
    if (ambi_take_error(&message) == AMBI_OK)
        return true;
    if (reason) {
        ambi_text text = {0};
        ambi_print(&text, "%s", message);
        *reason = ambi_text_finish(&text);
    }
    return false;
}

static void bind_gradients(const ambi_program *program, ambi_tensor **bound) {
    for (int i = program->argument_count; i < program->ports.count && ambi_ok(); i++) {
        const ambi_port *port = &program->ports.at[i];
        if (!is_gradient_port(port))
            continue;
        ambi_tensor *present, *gradient = ambi_grad_if_present(bound[port->owner], &present);
        if (port->kind == AMBI_PORT_HAS_GRADIENT)
            bound[i] = present ? present : ambi_boolean(gradient != NULL);
        else
            bound[i] =
                gradient ? gradient : ambi_zeros_like(bound[port->owner], AMBI_DEFAULT_DTYPE);
    }
}

/* For a recipe, a tensor that has none either, and that no thread can determine. */
static const ambi_tensor *memory_of(const ambi_tensor *x) {
    return x->recipe ? ambi_poison() : ambi_own_part(ambi_is_remote(x) ? x->view->source : x);
}

/* The block reads values, so it would miss a write that reached one port through another. Only a
 * tensor that shares its storage, or is also a gradient, can overlap one. */
static void check_overlaps(const ambi_program *program, ambi_tensor *const *bound) {
    const ambi_port *ports = program->ports.at;
    for (int i = 0; i < program->ports.count; i++) {
        const ambi_storage *storage = memory_of(bound[i])->storage;
        if (ports[i].update < 0 || !storage ||
            (ambi_is_unshared(storage) && !storage->foreign && !is_gradient_port(&ports[i])))
            continue;
        for (int j = 0; j < program->ports.count; j++)
            if (j != i && ports[j].kind != AMBI_PORT_VIEW && memory_of(bound[j])->storage &&
                ambi_arrays_overlap(&memory_of(bound[i])->array, &memory_of(bound[j])->array))
                ambi_fail(
                    AMBI_CONVERSION_ERROR,
                    "the code writes to %s, which shares memory with %s; pass a copy, or take "
                    "the view inside the function",
                    ambi_port_label(program, i).chars, ambi_port_label(program, j).chars);
    }
}

static bool must_record(const ambi_program *program, ambi_tensor *const *bound) {
    bool differentiable = false;
    for (int i = 0; i < program->block.outputs.count; i++)
        differentiable |= program->block.outputs.at[i]->differentiable;
    for (int i = 0; i < program->ports.count && ambi_is_recording(); i++)
        if ((differentiable || program->ports.at[i].update_recorded) &&
            ambi_requires_grad(bound[i]))
            return true;
    return false;
}

/* The plan that a call ran, and what each of its instructions cost. The caller frees that. */
typedef struct {
    const ambi_executable *executable;
    ambi_tally *tallies;
} timing;

static void begin_timing(timing *timed, ambi_program *program) {
    if (program && (timed->executable = ambi_compile(program)))
        timed->tallies =
            ambi_allocate((size_t)timed->executable->instructions.count * sizeof(ambi_tally));
    if (timed->tallies)
        memset(timed->tallies, 0,
               (size_t)timed->executable->instructions.count * sizeof(ambi_tally));
}

/* Runs the block. An update is left in `outputs` unless it was written in place. */
static void run_block(ambi_program *program, ambi_tensor *const *bound, const ambi_dim *sizes,
                      timing *timed, ambi_tensor **outputs) {
    if (ambi_is_tracing()) {
        ambi_replay_plan plan = ambi_whole_block(program, sizes);
        ambi_replay(&plan, bound, outputs);
        /* An output may be an input's value, but is a tensor of its own. */
        for (int i = 0; i < plan.output_count; i++)
            outputs[i] = ambi_copy(outputs[i]);
    } else if (must_record(program, bound)) {
        ambi_run_recorded(program, bound, outputs);
    } else {
        if (timed)
            begin_timing(timed, ambi_program_for(program, bound));
        if (ambi_ok())
            ambi_run(program, bound, outputs, timed ? timed->tallies : NULL);
    }
}

static ambi_tensor *tensor_from(ambi_source source, ambi_tensor *const *bound,
                                ambi_tensor *const *outputs) {
    return source.from == AMBI_FROM_PORT     ? bound[source.index]
           : source.from == AMBI_FROM_OUTPUT ? outputs[source.index]
                                             : NULL;
}

static void leave_gradient(ambi_tensor *x, ambi_gradient_source source, ambi_tensor *const *bound,
                           ambi_tensor *const *outputs) {
    ambi_set_grad_if(x, tensor_from(source.value, bound, outputs),
                     tensor_from(source.present, bound, outputs));
}

/* The views of results may have sizes that depend on data. */
static void learn_sizes(const ambi_program *program, ambi_dim *sizes, ambi_tensor *const *outputs) {
    for (int i = 0; i < program->block.outputs.count; i++)
        if (outputs[i])
            ambi_sizes_learn(program->symbols, sizes, &program->block.outputs.at[i]->type,
                             &outputs[i]->array);
    ambi_sizes_compute(program->symbols, sizes, NULL);
}

static void commit(const ambi_program *program, ambi_tensor *const *bound,
                   ambi_tensor *const *outputs) {
    bool recording = ambi_is_recording();
    for (int i = 0; i < program->ports.count && ambi_ok(); i++) {
        const ambi_port *port = &program->ports.at[i];
        ambi_set_recording(recording && port->update_recorded);
        if (port->update >= 0 && outputs[port->update])
            ambi_assign(bound[i], outputs[port->update]);
        if (port->sets_gradient)
            leave_gradient(bound[i], port->gradient, bound, outputs);
    }
    ambi_set_recording(recording);
}

static ambi_tensor *make_result(const ambi_result *result, ambi_tensor *const *bound,
                                ambi_tensor *const *outputs, const ambi_dim *sizes) {
    ambi_tensor *x = tensor_from(result->source, bound, outputs);
    for (int i = 0; i < result->view_count; i++) {
        const ambi_node *view = &result->views[i];
        ambi_attribute_buffer buffer;
        x = ambi_apply(view->primitive,
                       ambi_attributes_resolve(view->primitive, view->attributes, sizes, &buffer),
                       &x, 1);
    }
    if (result->weak && ambi_ok())
        x->weak = x->read_only = true;
    else if (result->source.from == AMBI_FROM_OUTPUT && ambi_ok())
        x->per_rank = true; /* for all that the caller knows */
    if (result->is_leaf)
        ambi_make_leaf(ambi_current(x), result->grad_req);
    else if (result->grad_req != AMBI_GRAD_NULL && ambi_requires_grad(x))
        ambi_retain_grad(x);
    if (result->gradient.value.from != AMBI_FROM_NOWHERE)
        leave_gradient(x, result->gradient, bound, outputs);
    return x;
}

static void call(ambi_program *program, ambi_tensor **bound, ambi_dim *sizes, timing *timed,
                 ambi_tensor **results) {
    ambi_tensor **outputs = AMBI_TEMPORARY(ambi_tensor *, program->block.outputs.count);
    bind_gradients(program, bound);
    if (ambi_ok())
        check_overlaps(program, bound);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++) {
        const ambi_port *port = &program->ports.at[i];
        if (port->sets_grad_req && (port->cuts_history || ambi_is_leaf(bound[i])))
            ambi_make_leaf(ambi_current(bound[i]), port->grad_req);
        if (port->sets_gradient && port->clears_gradient_first)
            ambi_set_grad(bound[i], NULL);
        if (port->draws > 0 && !ambi_is_tracing())
            bound[i] = ambi_reserve_draws(bound[i], port->draws);
        else if (port->update >= 0 && bound[i]->is_stream && !ambi_is_tracing())
            bound[i] = ambi_reserve_stretch(bound[i]);
    }
    if (ambi_ok())
        run_block(program, bound, sizes, timed, outputs);
    if (ambi_ok())
        commit(program, bound, outputs);
    if (sizes && ambi_ok())
        learn_sizes(program, sizes, outputs);
    for (int i = 0; i < program->results.count && ambi_ok(); i++)
        results[i] = make_result(&program->results.at[i], bound, outputs, sizes);
}

/* A program that hands out gradients, or asked whether there is one, holds only as it was traced.
 */
static void check_gradient_state(const ambi_program *program, ambi_tensor *const *bound) {
    for (int i = 0; i < program->ports.count && ambi_ok() && !ambi_is_tracing(); i++) {
        const ambi_port *port = &program->ports.at[i];
        bool matters = bound[i] && !port->sets_grad_req &&
                       (port->sets_gradient || port->assumed.asked_for_gradient);
        const char *change = matters ? gradient_change(port, bound[i]) : NULL;
        if (change)
            ambi_fail(AMBI_RUNTIME_ERROR, "%s has changed in its %s since the program was traced",
                      ambi_port_label(program, i).chars, change);
    }
}

static void call_in_scope(ambi_program *program, ambi_tensor *const *arguments, int count,
                          bool accepted, timing *timed, ambi_tensor **results) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **bound = gather(program, arguments, count);
    ambi_dim *sizes = NULL;
    if (bound && (!accepted || program->symbols->list.count))
        sizes = ambi_program_bind(program, bound, program->ports.count);
    if (bound && !accepted) {
        check_distinct(program, bound, false);
        check_gradient_state(program, bound);
        check_not_mixed(program, bound);
    }
    if (bound && ambi_ok())
        call(program, bound, sizes, timed, results);
    for (int i = 0; !ambi_ok() && i < program->results.count; i++)
        results[i] = ambi_poison();
    ambi_scope_return_many(scope, results, program->results.count);
}

void ambi_program_call(ambi_program *program, ambi_tensor *const *arguments, int argument_count,
                       ambi_tensor **results, int result_count) {
    if (!program)
        ambi_fail(AMBI_VALUE_ERROR, "program_call: the program is NULL");
    else if (result_count != program->results.count)
        ambi_fail(AMBI_VALUE_ERROR, "program_call: the program has %d results, not %d",
                  program->results.count, result_count);
    else
        call_in_scope(program, arguments, argument_count, false, NULL, results);
    for (int i = 0; !ambi_ok() && i < result_count; i++)
        results[i] = ambi_poison();
}

void ambi_program_call_accepted(ambi_program *program, ambi_tensor *const *arguments,
                                ambi_tensor **results) {
    bool recording = ambi_set_recording(true);
    call_in_scope(program, arguments, program->argument_count, true, NULL, results);
    ambi_set_recording(recording);
}

static const char *backend_name(const ambi_instruction *kernel) {
    const ambi_partition_attributes *partition =
        ambi_as_partition(kernel->primitive, kernel->attributes);
    return partition ? ambi_text_field(partition->backend) : "native";
}

/* Such as "fused(matmul, add)". */
static const char *kernel_name(const ambi_instruction *kernel) {
    const ambi_program *body = ambi_attributes_program(kernel->primitive, kernel->attributes, 0);
    if (!body)
        return kernel->primitive->name;
    ambi_text text = {0};
    ambi_print(&text, "%s", kernel->primitive->name);
    for (int n = 0, shown = 0; n < body->block.nodes.count; n++)
        if (body->block.nodes.at[n]->in_count)
            ambi_print(&text, "%s%s", shown++ ? ", " : "(",
                       body->block.nodes.at[n]->primitive->name);
    ambi_print(&text, ")");
    return ambi_text_finish(&text);
}

const ambi_kernel_time *ambi_program_profile(ambi_program *program, ambi_tensor *const *arguments,
                                             int argument_count, int *row_count) {
    *row_count = 0;
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "profile: nothing runs in a trace, so nothing is timed");
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, program->results.count);
    timing timed = {0};
    bool recording = ambi_set_recording(false);
    if (ambi_ok())
        call_in_scope(program, arguments, argument_count, false, &timed, results);
    ambi_set_recording(recording);
    const ambi_executable *executable = timed.executable;
    const ambi_tally *tallies = timed.tallies;
    int count = tallies ? executable->instructions.count : 0;
    ambi_kernel_time *rows = AMBI_TEMPORARY(ambi_kernel_time, count);
    for (int n = 0; n < count && ambi_ok(); n++) {
        const ambi_instruction *kernel = &executable->instructions.at[n];
        if (tallies[n].count)
            rows[(*row_count)++] = (ambi_kernel_time){
                backend_name(kernel),  kernel_name(kernel), kernel->location.file,
                kernel->location.line, tallies[n].count,    1e-9 * (double)tallies[n].nanoseconds};
    }
    free(timed.tallies);
    return ambi_ok() ? rows : NULL;
}
