#include "ops/primitives/attention.h"

#include <math.h>

#include "kernels/attention.h"
#include "ops/global/rules.h"
#include "ops/primitives/rows.h"

/* Positions of inputs. The mask, if there is one, comes last. */
enum { QUERY, KEY, VALUE, FORWARD_INPUTS };
enum { HEAD = FORWARD_INPUTS, SHIFT, LOG_TOTAL, BASELINE, BACKWARD_INPUTS };

static const ambi_field fields[] = {{"scale", AMBI_FIELD_FLOAT},
                                    {"causal", AMBI_FIELD_INT},
                                    {"nan_if_blind", AMBI_FIELD_INT},
                                    {"mask_replaces", AMBI_FIELD_INT},
                                    {0}};

/* Shape rules */

/* A matrix for each head. */
static ambi_type matrices(const ambi_launch *call, ambi_dim rows, ambi_dim columns) {
    ambi_type type = {call->in->dtype, ambi_array_shape(call->in)};
    type.shape.at[type.shape.count - 2] = rows;
    type.shape.at[type.shape.count - 1] = columns;
    return type;
}

static ambi_dim size_of(const ambi_launch *call, int input, int from_end) {
    return call->in[input].shape[call->in[input].ndim + from_end];
}

static void require_matrices(const ambi_launch *call, int input, ambi_dim rows, ambi_dim columns) {
    ambi_dims shape = matrices(call, rows, columns).shape;
    ambi_require_same_shape(call->primitive->name,
                            &(ambi_array){.ndim = (int)shape.count, .shape = shape.at},
                            &call->in[input]);
}

static bool check_operands(const ambi_launch *call, int unmasked_count) {
    const char *name = call->primitive->name;
    if (call->in_count != unmasked_count && call->in_count != unmasked_count + 1)
        ambi_fail(AMBI_VALUE_ERROR, "%s: expected %d inputs and perhaps a mask, not %d", name,
                  unmasked_count, call->in_count);
    if (!ambi_ok() || !ambi_require_same_dtype(name, call->in, call->in_count))
        return false;
    if (call->in->dtype != AMBI_FLOAT32 && call->in->dtype != AMBI_FLOAT64)
        ambi_fail(AMBI_TYPE_ERROR, "%s: expected float32 or float64, not %s", name,
                  ambi_dtype_name(call->in->dtype));
    for (int i = 0; i < FORWARD_INPUTS; i++)
        if (call->in[i].ndim < 2)
            ambi_fail(AMBI_VALUE_ERROR, "%s: the inputs need at least two axes", name);
    if (!ambi_ok())
        return false;
    ambi_dim keys = size_of(call, KEY, -2);
    require_matrices(call, KEY, keys, size_of(call, QUERY, -1));
    require_matrices(call, VALUE, keys, size_of(call, VALUE, -1));
    if (call->in_count > unmasked_count)
        require_matrices(call, unmasked_count, size_of(call, QUERY, -2), keys);
    return ambi_ok();
}

static void infer(const ambi_launch *call, ambi_type *types) {
    if (!check_operands(call, FORWARD_INPUTS))
        return;
    types[0] = matrices(call, size_of(call, QUERY, -2), size_of(call, VALUE, -1));
    types[1] = types[2] = matrices(call, size_of(call, QUERY, -2), 1);
}

static void infer_grad(const ambi_launch *call, ambi_type *types) {
    if (!check_operands(call, BACKWARD_INPUTS))
        return;
    for (int i = HEAD; i < BACKWARD_INPUTS; i++)
        require_matrices(call, i, size_of(call, QUERY, -2),
                         i == HEAD ? size_of(call, VALUE, -1) : 1);
    for (int i = 0; i < FORWARD_INPUTS; i++)
        types[i] = (ambi_type){call->in->dtype, ambi_array_shape(&call->in[i])};
}

/* Kernels */

static ambi_scoring scoring_of(const ambi_launch *call) {
    const ambi_attention_attributes *a = call->attributes;
    return (ambi_scoring){a->scale, a->causal, a->nan_if_blind, a->mask_replaces};
}

static void kernel(const ambi_launch *call) {
    const ambi_array *in = call->in, *out = call->out;
    const ambi_array *mask = call->in_count > FORWARD_INPUTS ? &in[FORWARD_INPUTS] : NULL;
    ambi_attention_forward(&(ambi_attention){
        {&in[QUERY], &in[KEY], &in[VALUE], mask, &out[0], &out[1], &out[2]}, scoring_of(call)});
}

static void grad_kernel(const ambi_launch *call) {
    const ambi_array *in = call->in, *out = call->out;
    const ambi_array *mask = call->in_count > BACKWARD_INPUTS ? &in[BACKWARD_INPUTS] : NULL;
    ambi_attention_backward(
        &(ambi_attention){{&in[QUERY], &in[KEY], &in[VALUE], mask, &in[HEAD], &in[SHIFT],
                           &in[LOG_TOTAL], &in[BASELINE], &out[QUERY], &out[KEY], &out[VALUE]},
                          scoring_of(call)});
}

/* Decompositions */

static ambi_tensor *transposed(ambi_tensor *x) {
    return ambi_swapaxes(x, -1, -2);
}

static ambi_tensor *is_set(ambi_tensor *mask) {
    return ambi_not_equal(mask, ambi_scalar(0));
}

ambi_tensor *ambi_attention_scores(ambi_tensor *query, ambi_tensor *key, ambi_tensor *mask,
                                   const ambi_attention_attributes *a) {
    ambi_tensor *scores = ambi_multiply(ambi_matmul(query, transposed(key)), ambi_scalar(a->scale));
    if (mask)
        scores = a->mask_replaces ? ambi_where(is_set(mask), ambi_detach(mask), scores)
                                  : ambi_add(scores, mask);
    if (!a->causal)
        return scores;
    ambi_tensor *queries = ambi_expand_dims(ambi_iota(ambi_axis_size(query, -2)), AMBI_DIMS(1));
    ambi_tensor *later = ambi_greater(ambi_iota(ambi_axis_size(key, -2)), queries);
    return ambi_where(later, ambi_scalar(-INFINITY), scores);
}

static ambi_tensor *replaced(ambi_tensor *x, double old, double replacement) {
    return ambi_where(ambi_equal(x, ambi_scalar(old)), ambi_scalar(replacement), x);
}

/* `statistics` gets the shift and the log total. */
static ambi_tensor *weights_of(ambi_tensor *scores, const ambi_attention_attributes *a,
                               ambi_tensor **statistics) {
    statistics[0] = ambi_detach(replaced(ambi_row_max(scores), -INFINITY, 0));
    ambi_tensor *powers = ambi_exp(ambi_subtract(scores, statistics[0]));
    ambi_tensor *total = replaced(ambi_row_sum(powers), 0, !a->nan_if_blind);
    statistics[1] = ambi_log(total);
    return ambi_multiply(powers, ambi_reciprocal(total));
}

ambi_tensor *ambi_attention_weights(ambi_tensor *query, ambi_tensor *key, ambi_tensor *mask,
                                    const ambi_attention_attributes *attributes) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *statistics[2], *scores = ambi_attention_scores(query, key, mask, attributes);
    return ambi_scope_return(scope, weights_of(scores, attributes, statistics));
}

static void decompose(ambi_tensor *const *in, int in_count, const void *attributes,
                      ambi_tensor **out) {
    ambi_tensor *mask = in_count > FORWARD_INPUTS ? in[FORWARD_INPUTS] : NULL;
    ambi_tensor *scores = ambi_attention_scores(in[QUERY], in[KEY], mask, attributes);
    out[0] = ambi_matmul(weights_of(scores, attributes, &out[1]), in[VALUE]);
}

/* The scores' gradient, from the inputs of the backward primitive. */
static ambi_tensor *slopes_of(ambi_tensor *const *in, int in_count, const void *attributes,
                              ambi_tensor **weights) {
    ambi_tensor *mask = in_count > BACKWARD_INPUTS ? in[BACKWARD_INPUTS] : NULL;
    ambi_tensor *scores = ambi_attention_scores(in[QUERY], in[KEY], mask, attributes);
    *weights = ambi_exp(ambi_subtract(ambi_subtract(scores, in[SHIFT]), in[LOG_TOTAL]));
    ambi_tensor *weights_grad = ambi_matmul(in[HEAD], transposed(in[VALUE]));
    ambi_tensor *slopes = ambi_multiply(*weights, ambi_subtract(weights_grad, in[BASELINE]));
    return mask && ((const ambi_attention_attributes *)attributes)->mask_replaces
               ? ambi_where(is_set(mask), ambi_scalar(0), slopes)
               : slopes;
}

static void decompose_grad(ambi_tensor *const *in, int in_count, const void *attributes,
                           ambi_tensor **out) {
    const ambi_attention_attributes *a = attributes;
    ambi_tensor *weights, *slopes = slopes_of(in, in_count, a, &weights);
    slopes = ambi_multiply(slopes, ambi_scalar(a->scale));
    out[QUERY] = ambi_matmul(slopes, in[KEY]);
    out[KEY] = ambi_matmul(transposed(slopes), in[QUERY]);
    out[VALUE] = ambi_matmul(transposed(weights), in[HEAD]);
}

/* The gradient. The log total's derivative by the scores is the weights, so its gradient only moves
 * the baseline. */
static void gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *const *in = back->in, *const *out = back->out, *head = back->heads[0];
    if (!head)
        head = ambi_zeros_view(ambi_shape(out[0]), ambi_dtype_of(out[0]));
    ambi_tensor *baseline = ambi_row_sum(ambi_multiply(head, out[0]));
    if (back->heads[2])
        baseline = ambi_subtract(baseline, back->heads[2]);
    bool masked = back->in_count > FORWARD_INPUTS;
    ambi_tensor *inputs[] = {in[QUERY], in[KEY], in[VALUE], head,
                             out[1],    out[2],  baseline,  masked ? in[FORWARD_INPUTS] : NULL};
    ambi_tensor *all[FORWARD_INPUTS], *weights;
    ambi_apply_many(&ambi_attention_grad_primitive, back->attributes, inputs,
                    BACKWARD_INPUTS + masked, all, FORWARD_INPUTS);
    for (int i = 0; i < FORWARD_INPUTS; i++)
        if (back->needed[i])
            gradients[i] = all[i];
    if (masked && back->needed[FORWARD_INPUTS])
        gradients[FORWARD_INPUTS] =
            slopes_of(inputs, BACKWARD_INPUTS + 1, back->attributes, &weights);
}

static void offer_heads(const ambi_launch *call, ambi_signatures *list) {
    ambi_offer_axes_except(list, 3U << (call->in->ndim - 2));
}

const ambi_primitive ambi_attention_primitive = {
    .name = "attention",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = 3,
    .infer = infer,
    .kernel = {[AMBI_CPU] = kernel},
    .gradient = gradient,
    .reads = {AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL},
    .decompose = decompose,
    .sharding = {offer_heads},
};

const ambi_primitive ambi_attention_grad_primitive = {
    .name = "attention_grad",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = 3,
    .infer = infer_grad,
    .kernel = {[AMBI_CPU] = grad_kernel},
    .decompose = decompose_grad,
    .sharding = {offer_heads},
};
