/* Gradients that are returned instead of delivered: of given tensors, and of a function. */
#include "ops/autograd/differentiate.h"
#include "dispatch/tape.h"

#include "dispatch/markers.h"
#include "ops/autograd/backward.h"
#include "ops/global/layouts.h"
#include "ops/ops.h"

/* ambi_pull_back for plain tensors. It stores NULL for an input that nothing reaches. */
static void find_gradients(ambi_tensor *const *outputs, ambi_tensor *const *heads, int output_count,
                           ambi_tensor *const *inputs, int input_count, int flags,
                           ambi_tensor **gradients) {
    ambi_gradient *totals = AMBI_TEMPORARY(ambi_gradient, input_count + output_count);
    bool recording = ambi_set_recording(flags & AMBI_CREATE_GRAPH);
    for (int i = 0; totals && i < output_count; i++)
        totals[input_count + i] = ambi_head_for(outputs[i], heads ? heads[i] : NULL);
    ambi_set_recording(recording);
    if (ambi_ok())
        ambi_pull_back(outputs, totals + input_count, output_count, inputs, totals, input_count,
                       flags, NULL);
    for (int i = 0; i < input_count; i++)
        gradients[i] = ambi_ok() ? totals[i].value : NULL;
}

static ambi_tensor *handed_out(ambi_tensor *gradient, ambi_tensor *input) {
    gradient = gradient ? gradient : ambi_zeros_like(input, AMBI_DEFAULT_DTYPE);
    return ambi_own(ambi_sharding_like(input) ? ambi_to_layout_of(gradient, input) : gradient);
}

void ambi_gradients(ambi_tensor *const *outputs, ambi_tensor *const *heads, int output_count,
                    ambi_tensor *const *inputs, int input_count, int flags,
                    ambi_tensor **gradients) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **prepared = AMBI_TEMPORARY(ambi_tensor *, output_count + input_count);
    for (int i = 0; prepared && i < output_count + input_count; i++) {
        prepared[i] = ambi_prepare(i < output_count ? outputs[i] : inputs[i - output_count]);
        if (i >= output_count && !prepared[i]->history.node)
            ambi_fail(AMBI_RUNTIME_ERROR, "grad: input %d does not require gradients",
                      i - output_count);
    }
    if (prepared && ambi_ok())
        find_gradients(prepared, heads, output_count, prepared + output_count, input_count, flags,
                       gradients);
    bool recording = ambi_set_recording(flags & AMBI_CREATE_GRAPH);
    for (int i = 0; i < input_count; i++)
        gradients[i] = ambi_ok() ? handed_out(gradients[i], inputs[i]) : ambi_poison();
    ambi_set_recording(recording);
    ambi_scope_return_many(scope, gradients, input_count);
}

/* A tensor with the value of `x` and a node of its own, so that gradients for it are partial ones
 * even where one input was computed from another. */
static ambi_tensor *variable_for(ambi_tensor *x, bool keeps_history) {
    if (keeps_history && x->history.node)
        return ambi_apply(&ambi_straight_through_primitive, NULL, AMBI_TENSORS(x, x));
    ambi_tensor *leaf = ambi_tensor_alias(x);
    ambi_start_history(leaf);
    return leaf;
}

void ambi_differentiate(ambi_function function, const ambi_pullback *back, bool for_outputs,
                        ambi_tensor **gradients) {
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, back->in_count + 3 * back->out_count);
    if (!in)
        return;
    ambi_tensor **out = in + back->in_count, **ends = out + back->out_count;
    ambi_tensor **heads = ends + back->out_count;
    bool higher_order = ambi_set_recording(true);
    for (int i = 0; i < back->in_count; i++)
        in[i] = back->needed[i] ? variable_for(back->in[i], higher_order) : back->in[i];
    function(back, in, out);
    ambi_set_recording(higher_order);
    int count = 0;
    for (int i = 0; i < back->out_count && ambi_ok(); i++) {
        out[i] = ambi_prepare(out[i]);
        if (back->heads[i]) {
            heads[count] = back->heads[i];
            ends[count++] = out[i];
        }
    }
    for (int i = 0; i < back->in_count; i++)
        in[i] = back->needed[i] ? in[i] : ambi_poison(); /* which has no history */
    if (ambi_ok())
        find_gradients(ends, heads, count, for_outputs ? out : in,
                       for_outputs ? back->out_count : back->in_count,
                       higher_order ? AMBI_RETAIN_GRAPH | AMBI_CREATE_GRAPH : 0, gradients);
}
