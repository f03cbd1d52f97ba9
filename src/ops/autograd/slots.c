/* Gradient requests, and the gradients that tensors keep.
 *
 * In a trace, the gradient that an outside tensor has when a call begins is an input of the
 * program, with a flag that says whether there is one. Control flow can leave such a flag too. */
#include "ops/autograd/slots.h"

#include "dispatch/aliases.h"
#include "dispatch/determine.h"
#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ops/autograd/merged.h"
#include "ops/global/layouts.h"
#include "ops/ops.h"
#include "ops/state/state.h"

ambi_tensor *ambi_detach(ambi_tensor *x) {
    if (x->recipe && !ambi_is_tracing() && ambi_has_known_shape(&x->array))
        return ambi_undetermined_like(x, AMBI_DEFAULT_DTYPE, ambi_init_shared(x));
    return ambi_apply(&ambi_stop_gradient_primitive, NULL, &x, 1);
}

ambi_tensor *ambi_plain(ambi_tensor *x) {
    x = ambi_prepare(x);
    ambi_tensor *plain = ambi_tensor_alias(x);
    if (ambi_ok())
        ambi_set_history(plain, x->history);
    return plain;
}

bool ambi_is_exclusive(const ambi_tensor *x) {
    const ambi_storage *storage = x->storage;
    return storage && ambi_is_unshared(storage) && !storage->foreign && !x->read_only && !x->view &&
           !x->history.node && ambi_array_is_dense(&x->array) &&
           ambi_array_count(&x->array) * ambi_dtype_size(x->array.dtype) == storage->bytes;
}

ambi_tensor *ambi_own(ambi_tensor *x) {
    bool has_own_piece = x->piece && ambi_is_exclusive(x->piece) && !x->read_only && !x->view &&
                         !x->history.node && ambi_array_is_dense(&x->array);
    return has_own_piece || ambi_is_exclusive(x) ? x : ambi_copy(x);
}

/* Requests */

/* Reading a request from a lazy tensor whose trace has ended is harmless. */
static ambi_tensor *for_query(ambi_tensor *x) {
    if (x->literal || (x->value && !ambi_is_tracing()))
        return x;
    ambi_mode mode = ambi_current_mode();
    ambi_context.shapes_only |= ambi_is_remote(x) && !ambi_is_tracing();
    x = ambi_current(x);
    ambi_resume(mode);
    return x;
}

bool ambi_requires_grad(ambi_tensor *x) {
    return for_query(x)->history.node != NULL;
}

bool ambi_is_leaf(ambi_tensor *x) {
    const ambi_tape_node *node = for_query(x)->history.node;
    return !node || ambi_is_leaf_node(node);
}

ambi_grad_req ambi_get_grad_req(ambi_tensor *x) {
    x = for_query(x);
    return x->slot && x->history.node ? x->slot->request : AMBI_GRAD_NULL;
}

/* Keeps the program's own gradients in step with the tape's: a frozen tensor passes none on, and
 * an input that is thawed again does. */
static void mark_value(ambi_tensor *x, bool passes_gradients) {
    const ambi_node *producer = x->value->producer;
    if (!passes_gradients)
        x->value = ambi_trace_stop(x->value);
    else if (producer && producer->primitive == &ambi_stop_gradient_primitive)
        x->value = producer->in[0];
}

/* A request is no run-time state, so it cannot depend on the path that a run takes. */
static bool can_change_request(const ambi_tensor *x) {
    if (x->value && ambi_is_older(x->region))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "the gradient request of a tensor is changed in a branch or a loop on tensors' "
                  "values; change it before, or on the tensor's detach()");
    return ambi_ok();
}

void ambi_make_leaf(ambi_tensor *x, ambi_grad_req request) {
    if (request < AMBI_GRAD_NULL || request > AMBI_GRAD_ADD)
        ambi_fail(AMBI_VALUE_ERROR, "%d is not a gradient request", request);
    if (request != AMBI_GRAD_NULL)
        ambi_require_kind("requires_grad", ambi_dtype_of(x), AMBI_INEXACT);
    if (x->literal)
        ambi_fail(AMBI_VALUE_ERROR, "a weak scalar cannot have a gradient; copy it first");
    ambi_grad_slot *slot = ambi_slot_of(x);
    if (!slot)
        return;
    bool was_leaf = x->history.node && ambi_is_leaf_node(x->history.node);
    bool changes =
        x->history.node ? !was_leaf || request != slot->request : request != AMBI_GRAD_NULL;
    if (ambi_is_older(x->region) && x->value && (!changes || !can_change_request(x)))
        return;
    if (changes)
        ambi_aliases_check_gradient_access(x);
    if (x->value && (request != AMBI_GRAD_NULL || x->history.node))
        mark_value(x, slot->port >= 0 && request != AMBI_GRAD_NULL);
    if (x->view && (request != AMBI_GRAD_NULL || x->history.node))
        x->view->detached = true;
    slot->changed_late |=
        slot->used && (request == AMBI_GRAD_NULL ? x->history.node != NULL : !was_leaf);
    slot->request = request;
    slot->cut |= x->history.node && !was_leaf;
    if (request == AMBI_GRAD_NULL)
        ambi_set_history(x, (ambi_edge){0});
    else if (!was_leaf)
        ambi_start_history(x);
}

void ambi_set_grad_req(ambi_tensor *x, ambi_grad_req request) {
    if (!ambi_is_leaf(x))
        ambi_fail(AMBI_RUNTIME_ERROR, "only a leaf's gradient request can be set; use detach() or "
                                      "attach_grad() to make one, or retain_grad()");
    ambi_make_leaf(ambi_current(x), request);
}

void ambi_attach_grad(ambi_tensor *x, ambi_grad_req request) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *current = ambi_current(x);
    ambi_make_leaf(current, request);
    if (ambi_ok()) {
        /* A recipe that followed `x` would keep it alive, as `x` keeps its gradient. */
        bool waits = x->recipe && !ambi_is_tracing() && ambi_has_known_shape(&x->array) &&
                     ambi_sharding_like(x) == x->sharding;
        ambi_tensor *zeros = waits ? ambi_undetermined(ambi_shape(x), ambi_dtype_of(x), NULL)
                                   : ambi_zeros_like(x, AMBI_DEFAULT_DTYPE);
        if (waits && ambi_ok())
            zeros->sharding = x->sharding;
        ambi_set_grad(x, zeros);
    }
    ambi_scope_close(scope);
}

void ambi_retain_grad(ambi_tensor *x) {
    x = ambi_current(x);
    if (!x->history.node)
        ambi_fail(AMBI_RUNTIME_ERROR, "retain_grad: the tensor does not require gradients");
    else if (x->history.node->boundary)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "retain_grad: call it before the tensor enters the program");
    else if (!ambi_is_leaf_node(x->history.node) && can_change_request(x) && ambi_slot_of(x)) {
        if (x->value)
            ambi_check_whole_gradient(x->history, NULL, 0); /* no pass need ever get to an item */
        x->slot->request = AMBI_GRAD_ADD;
        ambi_set_history(x, x->history);
    }
}

/* Gradients */

/* Makes the gradient that a call begins with an input of the program. */
static void read_entry(ambi_grad_slot *slot) {
    if (!slot->unread || !ambi_ok())
        return;
    ambi_trace_resolve_port(slot->port);
    ambi_array type = ambi_context.trace->ports.at[slot->port].stand_in->array;
    slot->unread = false;
    if (!ambi_has_known_shape(&type))
        return;
    ambi_port gradient = ambi_plain_port(AMBI_PORT_GRADIENT);
    ambi_port present = ambi_plain_port(AMBI_PORT_HAS_GRADIENT);
    gradient.owner = present.owner = slot->port;
    slot->gradient = ambi_retain(ambi_trace_port(gradient, &type, NULL));
    ambi_set_layout(ambi_context.trace->program, slot->gradient->value,
                    (ambi_layout_facts){slot->sharding});
    slot->present = ambi_retain(ambi_trace_port(present, &(ambi_array){.dtype = AMBI_BOOL}, NULL));
    if (ambi_ok())
        slot->gradient->value->differentiable = false;
}

void ambi_slot_store(ambi_grad_slot *slot, ambi_tensor *gradient, ambi_tensor *present) {
    if (ambi_is_older(slot->region)) {
        read_entry(slot);
        ambi_touch_slot(slot);
    }
    if (!ambi_ok())
        return;
    AMBI_REPLACE(slot->gradient, gradient);
    AMBI_REPLACE(slot->present, present);
    slot->unread = false;
    slot->assigned = true;
}

static void store(ambi_grad_slot *slot, ambi_tensor *gradient) {
    ambi_slot_store(slot, gradient, NULL);
}

/* Settles the flag by looking at the tensor outside. The program then holds only while it agrees.
 */
static void assume_presence(ambi_grad_slot *slot) {
    const ambi_trace *trace = ambi_context.trace;
    const ambi_tensor *outside = trace->ports.at[slot->port].outside;
    ambi_assumptions *assumed = &trace->program->ports.at[slot->port].assumed;
    assumed->asked_for_gradient = true;
    assumed->has_gradient = outside && outside->slot && outside->slot->gradient;
    AMBI_REPLACE(slot->present, NULL);
    if (!assumed->has_gradient)
        AMBI_REPLACE(slot->gradient, NULL);
}

ambi_tensor *ambi_grad_if_present(ambi_tensor *x, ambi_tensor **present) {
    x = ambi_current(x);
    ambi_aliases_check_gradient_access(x);
    ambi_grad_slot *slot = x->slot;
    *present = NULL;
    if (slot)
        read_entry(slot);
    if (!slot || !ambi_ok())
        return NULL;
    *present = ambi_scope_hold(slot->present);
    return ambi_scope_hold(slot->gradient);
}

ambi_tensor *ambi_conditional_view(ambi_tensor *x, ambi_tensor *present) {
    bool recording = ambi_set_recording(true);
    ambi_tensor *view = ambi_expand_dims(x, AMBI_NO_DIMS);
    ambi_set_recording(recording);
    if (ambi_ok()) {
        view->only_if = ambi_retain(present);
        view->weak = x->weak;
    }
    return view;
}

ambi_tensor *ambi_get_grad(ambi_tensor *x) {
    ambi_tensor *present, *gradient = ambi_grad_if_present(x, &present);
    if (present && ambi_ok()) {
        ambi_grad_slot *slot = ambi_current(x)->slot;
        if (slot->assigned || slot->port < 0)
            return ambi_conditional_view(gradient, present);
        assume_presence(slot);
        gradient = ambi_grad_if_present(x, &present);
    }
    return ambi_ok() ? gradient : ambi_poison();
}

static ambi_tensor *laid_out_for(ambi_tensor *gradient, ambi_tensor *x) {
    ambi_tensor *fitted = ambi_fit_layout("grad", gradient, x);
    return fitted == gradient ? gradient : ambi_copy(fitted);
}

/* A step that begins with zero_grad need not hold the old gradients while it makes the new ones. If
 * anything that could fail comes before, they have to outlast the run. */
static void note_cleared(const ambi_grad_slot *slot) {
    if (!slot->unread || !ambi_ok() || !ambi_is_tracing() || ambi_is_older(slot->region))
        return;
    ambi_program *program = ambi_context.trace->program;
    for (int n = 0; n < program->block.nodes.count; n++)
        if (program->block.nodes.at[n]->primitive != &ambi_stop_gradient_primitive)
            return;
    program->ports.at[slot->port].clears_gradient_first = true;
}

void ambi_set_grad(ambi_tensor *x, ambi_tensor *gradient) {
    x = ambi_current(x);
    ambi_aliases_check_gradient_access(x);
    if (gradient && ambi_dtype_of(gradient) != ambi_dtype_of(x))
        ambi_fail(AMBI_TYPE_ERROR, "the gradient of a %s tensor cannot be %s",
                  ambi_dtype_name(ambi_dtype_of(x)), ambi_dtype_name(ambi_dtype_of(gradient)));
    if (gradient && ambi_require_same_shape("grad", &x->array, &gradient->array))
        gradient = laid_out_for(ambi_current(gradient), x);
    if (gradient && gradient == x)
        ambi_fail(AMBI_VALUE_ERROR, "a tensor cannot be its own gradient");
    if (!gradient && x->slot)
        note_cleared(x->slot);
    if ((gradient || x->slot) && ambi_slot_of(x))
        store(x->slot, gradient);
}

void ambi_set_grad_if(ambi_tensor *x, ambi_tensor *gradient, ambi_tensor *present) {
    bool lazy = present && ambi_is_tracing();
    ambi_set_grad(x, !present || lazy || ambi_item(present) != 0 ? gradient : NULL);
    if (lazy && ambi_ok())
        ambi_slot_store(ambi_current(x)->slot, ambi_current(x)->slot->gradient,
                        ambi_prepare(present));
}

void ambi_zero_grad_if_present(ambi_tensor *x) {
    ambi_tensor *present;
    if (ambi_grad_if_present(x, &present))
        ambi_set_grad_if(x, ambi_zeros_like(x, AMBI_DEFAULT_DTYPE), present);
}

static void write_gradient(ambi_grad_slot *slot, ambi_gradient fresh) {
    if (fresh.present)
        read_entry(slot);
    if (!fresh.present || !slot->gradient) {
        ambi_slot_store(slot, ambi_plain(ambi_own(fresh.value)), fresh.present);
        return;
    }
    /* The old one keeps its history, even if this pass is not recorded. */
    ambi_tensor *value = ambi_is_recording() ? fresh.value : ambi_detach(fresh.value);
    bool recording = ambi_set_recording(true);
    ambi_gradient kept = {slot->gradient, ambi_logical_not(fresh.present), true};
    value = ambi_where(fresh.present, value,
                       slot->gradient->history.node ? ambi_masked(kept).value : kept.value);
    ambi_set_recording(recording);
    ambi_slot_store(slot, value, ambi_either_present(slot->present, fresh.present));
}

static void add_gradient(ambi_grad_slot *slot, ambi_gradient fresh) {
    ambi_tensor *old = ambi_scope_hold(slot->gradient);
    ambi_tensor *present = ambi_either_present(slot->present, fresh.present);
    if (ambi_is_recording() || old->history.node || old->read_only) {
        ambi_slot_store(slot, ambi_add(old, fresh.value), present);
    } else if (slot->present) {
        ambi_tensor *sum = ambi_where(slot->present, ambi_add(old, fresh.value), fresh.value);
        ambi_slot_store(slot, ambi_assign(old, sum), present);
    } else {
        ambi_add_into(old, fresh.value);
    }
}

void ambi_slot_deliver(ambi_grad_slot *slot, ambi_gradient gradient) {
    if (slot->orphaned || !ambi_take_turn(&slot->delivery))
        return;
    if (slot->sharding)
        gradient.value = ambi_to_layout(gradient.value, slot->sharding);
    if (slot->request == AMBI_GRAD_ADD)
        read_entry(slot);
    if (slot->request == AMBI_GRAD_ADD && slot->gradient)
        add_gradient(slot, gradient);
    else
        write_gradient(slot, gradient);
    ambi_end_turn(&slot->delivery);
}
