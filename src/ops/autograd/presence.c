#include "ops/autograd/presence.h"

#include "dispatch/markers.h"
#include "dispatch/tape.h"
#include "dispatch/view.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"
#include "ops/primitives/elementwise.h"

ambi_tensor *ambi_presence_flag(ambi_gradient gradient) {
    return gradient.present ? gradient.present : ambi_boolean(gradient.value != NULL);
}

bool ambi_same_presence(const ambi_tensor *a, const ambi_tensor *b) {
    return a == b || (a && b && a->value == b->value);
}

ambi_tensor *ambi_either_present(ambi_tensor *a, ambi_tensor *b) {
    return !a || !b ? NULL : ambi_same_presence(a, b) ? a : ambi_logical_or(a, b);
}

/* The gradient, provided that `flag` holds. A program that is replayed eagerly can tell at once. */
static ambi_gradient provided(ambi_gradient gradient, ambi_tensor *flag) {
    if (!flag->value) {
        bool holds = false;
        ambi_read_one("backward", flag, &holds, AMBI_BOOL);
        return holds ? gradient : (ambi_gradient){0};
    }
    if (gradient.present && !ambi_same_presence(gradient.present, flag))
        flag = ambi_logical_and(gradient.present, flag);
    gradient.present = flag;
    return gradient;
}

/* gate(x, flag) is `x`, with a gradient only if the flag holds. It feeds a `where` on that flag, so
 * its head is zeros otherwise. */

static void gate_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    (void)gradients;
    back->flow->inputs[0].gradient = provided(back->flow->heads[0], back->in[1]);
}

const ambi_primitive ambi_gate_primitive = {
    .name = "gate",
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_PASSES_THROUGH,
    .infer = ambi_infer_like_inputs,
    .gradient = gate_gradient,
    .reads = {AMBI_READS_IN(1)},
};

ambi_gradient ambi_masked(ambi_gradient gradient) {
    if (!gradient.present || !gradient.unmasked)
        return gradient;
    ambi_tensor *value = gradient.value;
    if (ambi_is_recording())
        value = ambi_apply(&ambi_gate_primitive, NULL, AMBI_TENSORS(value, gradient.present));
    return (ambi_gradient){ambi_where(gradient.present, value, ambi_scalar(0)), gradient.present};
}

ambi_gradient ambi_take_total(const ambi_pullback *back, int input) {
    ambi_gradient *total = back->flow->inputs[input].total;
    if (!total)
        return (ambi_gradient){0};
    ambi_gradient taken = {ambi_scope_adopt(total->value), ambi_scope_adopt(total->present),
                           total->unmasked};
    *total = (ambi_gradient){0};
    return ambi_ok() ? ambi_masked(taken) : (ambi_gradient){0};
}

/* Tokens. Nothing but sums and moves lies between a token's two ends, so its gradient is a count of
 * the reads that had one. */

static void witness_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    (void)gradients;
    ambi_gradient head = ambi_masked(back->flow->heads[0]);
    ambi_tensor *reads = ambi_masked(back->flow->heads[1]).value;
    if (!head.value || !reads)
        return;
    head = (ambi_gradient){ambi_witnessed(head.value, reads)};
    back->flow->inputs[0].gradient = provided(head, ambi_not_equal(reads, ambi_integer(0)));
}

static void witnessed_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    (void)gradients;
    ambi_gradient head = ambi_masked(back->flow->heads[0]), count = {NULL, head.present, true};
    head.value = ambi_witness(head.value, &count.value);
    count = ambi_masked(count);
    count.value = ambi_broadcast_to(count.value, ambi_shape(back->in[1]));
    back->flow->inputs[0].gradient = head;
    back->flow->inputs[1].gradient = count;
}

const ambi_primitive ambi_witness_primitive = {
    .name = "witness",
    .inputs = 2,
    .outputs = 2,
    .flags = AMBI_PASSES_THROUGH,
    .infer = ambi_infer_like_inputs,
    .gradient = witness_gradient,
};

const ambi_primitive ambi_witnessed_primitive = {
    .name = "witnessed",
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_PASSES_THROUGH,
    .infer = ambi_infer_like_inputs,
    .gradient = witnessed_gradient,
};

ambi_tensor *ambi_witness(ambi_tensor *x, ambi_tensor **token) {
    ambi_tensor *made[] = {x, ambi_astype(ambi_scalar(1), AMBI_FLOAT32)};
    if (ambi_is_recording())
        ambi_apply_many(&ambi_witness_primitive, NULL, AMBI_TENSORS(x, made[1]), made, 2);
    *token = made[1];
    return made[0];
}

ambi_tensor *ambi_witnessed(ambi_tensor *x, ambi_tensor *tokens) {
    /* Eagerly, the items of a list that a program returns can each have a pass of their own. */
    ambi_tape_node *source = ambi_history_owner(tokens)->history.node;
    if (source && !ambi_is_tracing())
        source->kept = true;
    return ambi_is_recording()
               ? ambi_apply(&ambi_witnessed_primitive, NULL, AMBI_TENSORS(x, tokens))
               : x;
}

bool ambi_reads_items(const ambi_primitive *primitive) {
    return primitive == &ambi_witnessed_primitive;
}

bool ambi_reads_item(const ambi_tape_node *node) {
    const ambi_tape_node *read =
        node->primitive == &ambi_copy_elementwise.primitive ? node->edges->node : NULL;
    return read && read->primitive == &ambi_witnessed_primitive &&
           ambi_element_count(read->saved[1].tensor) == 1;
}
