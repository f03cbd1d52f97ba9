#include "ops/primitives/matmul.h"

#include "kernels/matmul.h"
#include "ops/global/rules.h"

ambi_tensor *ambi_apply_matmul(ambi_tensor *a, bool transpose_a, ambi_tensor *b, bool transpose_b) {
    ambi_matmul_attributes attributes = {transpose_a, transpose_b};
    return ambi_apply(&ambi_matmul_primitive, &attributes, AMBI_TENSORS(a, b));
}

static ambi_dim rows_of(const ambi_array *x, bool transposed) {
    return x->shape[x->ndim - (transposed ? 1 : 2)];
}

static void infer(const ambi_launch *call, ambi_type *types) {
    const ambi_matmul_attributes *options = call->attributes;
    const ambi_array *a = &call->in[0], *b = &call->in[1];
    if (a->ndim < 2 || b->ndim < 2) {
        ambi_fail(AMBI_VALUE_ERROR, "matmul: shapes %s and %s must both have at least two axes",
                  AMBI_SHAPE_TEXT(a), AMBI_SHAPE_TEXT(b));
        return;
    }
    if (!ambi_require_same_dtype("matmul", call->in, 2))
        return;
    ambi_dim columns = rows_of(a, !options->transpose_a), rows = rows_of(b, options->transpose_b);
    if (!ambi_dim_require_equal(columns, rows)) {
        ambi_fail(AMBI_VALUE_ERROR, "matmul: shapes %s and %s do not align: %s != %s",
                  AMBI_SHAPE_TEXT(a), AMBI_SHAPE_TEXT(b), AMBI_DIM_TEXT(columns),
                  AMBI_DIM_TEXT(rows));
        return;
    }
    ambi_array stacks[2] = {*a, *b};
    stacks[0].ndim -= 2;
    stacks[1].ndim -= 2;
    if (!ambi_broadcast_shapes("matmul", stacks, 2, &types->shape)) {
        ambi_explain("; they are the leading axes of %s and %s", AMBI_SHAPE_TEXT(a),
                     AMBI_SHAPE_TEXT(b));
        return;
    }
    types->dtype = a->dtype;
    ambi_dims_push("matmul", &types->shape, rows_of(a, options->transpose_a));
    ambi_dims_push("matmul", &types->shape, rows_of(b, !options->transpose_b));
}

static void kernel(const ambi_launch *call) {
    const ambi_matmul_attributes *options = call->attributes;
    ambi_multiply_stacks(call->out, &call->in[0], options->transpose_a, &call->in[1],
                         options->transpose_b, call->epilogue);
}

static ambi_routine *prepare(const ambi_launch *call, uint64_t fixed) {
    const ambi_matmul_attributes *options = call->attributes;
    return ambi_multiply_stacks_prepare(call->out, &call->in[0], options->transpose_a, &call->in[1],
                                        options->transpose_b, fixed & AMBI_READS_IN(0),
                                        fixed & AMBI_READS_IN(1));
}

/* A merged axis stays split only if its first part was, so that is the one that the ranks divide.
 */
ambi_tensor *ambi_sum_of_products(ambi_tensor *a, ambi_tensor *b) {
    uint32_t split = (ambi_split_axes(ambi_sharding_of(a)) | ambi_split_axes(ambi_sharding_of(b))) &
                     ((1U << (ambi_ndim(a) - 1)) - 1);
    if (split && !(split & 1)) {
        a = ambi_moveaxis(a, __builtin_ctz(split), 0);
        b = ambi_moveaxis(b, __builtin_ctz(split), 0);
    }
    return ambi_apply_matmul(ambi_flatten(a, 0, -2), true, ambi_flatten(b, 0, -2), false);
}

/* The gradient of `operand`, given as a product. One matrix may have met a whole stack. */
static ambi_tensor *product_for(ambi_tensor *operand, ambi_tensor *a, bool transpose_a,
                                ambi_tensor *b, bool transpose_b) {
    if (ambi_ndim(operand) == 2 && ambi_ndim(a) > 2)
        return ambi_sum_of_products(ambi_oriented(a, !transpose_a), ambi_oriented(b, transpose_b));
    return ambi_apply_matmul(a, transpose_a, b, transpose_b);
}

/* For a stack of dot products, each gradient is the other operand, scaled. */
static void dots_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_matmul_attributes *options = back->attributes;
    for (int i = 0; i < 2; i++) {
        if (!back->needed[i])
            continue;
        ambi_tensor *other = ambi_conj(back->in[!i]);
        bool alike = !options->transpose_a != !options->transpose_b;
        gradients[i] = ambi_multiply(back->heads[0], alike ? other : ambi_swapaxes(other, -1, -2));
    }
}

/* Each gradient is computed in its operand's own orientation, so it needs no transposing. */
static void gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_matmul_attributes *options = back->attributes;
    bool transpose_a = options->transpose_a, transpose_b = options->transpose_b;
    ambi_tensor *a = back->in[0], *b = back->in[1], *head = back->heads[0];
    if (ambi_ndim(head) > 2 && ambi_axis_size(head, -2) == 1 && ambi_axis_size(head, -1) == 1) {
        dots_gradient(back, gradients);
        return;
    }
    if (back->needed[0])
        gradients[0] = transpose_a ? product_for(a, ambi_conj(b), transpose_b, head, true)
                                   : product_for(a, head, false, ambi_conj(b), !transpose_b);
    if (back->needed[1])
        gradients[1] = transpose_b ? product_for(b, head, true, ambi_conj(a), transpose_a)
                                   : product_for(b, ambi_conj(a), !transpose_a, head, false);
}

static void offer(const ambi_launch *call, ambi_signatures *list) {
    const ambi_matmul_attributes *options = call->attributes;
    int ndim = (int)list->types->shape.count, a = call->in[0].ndim, b = call->in[1].ndim;
    ambi_sbp rows = (ambi_sbp)(a - 2 + !!options->transpose_a),
             a_inner = (ambi_sbp)(2 * a - 3 - rows);
    ambi_sbp columns = (ambi_sbp)(b - 1 - !!options->transpose_b);
    for (int back = ndim; back > 2; back--)
        ambi_offer_from_end(list, back, AMBI_BROADCAST);
    AMBI_OFFER(list, rows, AMBI_BROADCAST, (ambi_sbp)(ndim - 2));
    AMBI_OFFER(list, AMBI_BROADCAST, columns, (ambi_sbp)(ndim - 1));
    AMBI_OFFER(list, a_inner, (ambi_sbp)(2 * b - 3 - columns), AMBI_PARTIAL_SUM);
    AMBI_OFFER(list, AMBI_PARTIAL_SUM, AMBI_BROADCAST, AMBI_PARTIAL_SUM);
    AMBI_OFFER(list, AMBI_BROADCAST, AMBI_PARTIAL_SUM, AMBI_PARTIAL_SUM);
}

const ambi_primitive ambi_matmul_primitive = {
    .name = "matmul",
    .fields =
        (const ambi_field[]){{"transpose_a", AMBI_FIELD_INT}, {"transpose_b", AMBI_FIELD_INT}, {0}},
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_TAKES_EPILOGUE,
    .infer = infer,
    .kernel = {[AMBI_CPU] = kernel},
    .prepare = prepare,
    .gradient = gradient,
    .reads = {AMBI_READS_IN(1), AMBI_READS_IN(0)},
    .sharding = {offer},
};
