#include "ops/primitives/correlate.h"

#include "kernels/correlate.h"

ambi_tensor *ambi_apply_correlate(ambi_tensor *a, ambi_tensor *v, ambi_dim start, ambi_dim count) {
    return ambi_apply(&ambi_correlate_primitive, &(ambi_correlate_attributes){start, count},
                      AMBI_TENSORS(a, v));
}

/* Each element of the operands and of the result takes part in some product. That is so for the
 * three in any roles, and hence for the gradients too. */
static bool uses_all(ambi_dim a, ambi_dim v, const ambi_correlate_attributes *shifts) {
    ambi_dim start = shifts->start, end = ambi_dim_add(start, shifts->count);
    return ambi_dim_require_at_most(start, 0) && ambi_dim_require_at_most(end, a) &&
           ambi_dim_require_at_most(1, end) &&
           ambi_dim_require_at_most(1, ambi_dim_add(start, v)) &&
           ambi_dim_require_at_most(ambi_dim_add(start, v), a) &&
           ambi_dim_require_at_most(ambi_dim_add(a, 1), ambi_dim_add(end, v));
}

static void infer(const ambi_launch *call, ambi_type *type) {
    const ambi_correlate_attributes *shifts = call->attributes;
    const ambi_array *a = &call->in[0], *v = &call->in[1];
    *type = (ambi_type){a->dtype, AMBI_DIMS(shifts->count)};
    if (a->ndim != 1 || v->ndim != 1)
        ambi_fail(AMBI_VALUE_ERROR, "correlate: shapes %s and %s must both have one axis",
                  AMBI_SHAPE_TEXT(a), AMBI_SHAPE_TEXT(v));
    else if (!uses_all(a->shape[0], v->shape[0], shifts))
        ambi_fail(AMBI_VALUE_ERROR, "correlate: %s shifts from %s do not suit shapes %s and %s",
                  AMBI_DIM_TEXT(shifts->count), AMBI_DIM_TEXT(shifts->start), AMBI_SHAPE_TEXT(a),
                  AMBI_SHAPE_TEXT(v));
    ambi_require_same_dtype("correlate", call->in, 2);
    ambi_check_shape("correlate", &type->shape);
}

static void kernel(const ambi_launch *call) {
    const ambi_correlate_attributes *shifts = call->attributes;
    ambi_correlate_vectors(call->out, &call->in[0], &call->in[1], shifts->start);
}

/* The sum of head[k] a[start + k + j] v[j] is linear in each of the three. */
static void gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_dim start = ((const ambi_correlate_attributes *)back->attributes)->start;
    ambi_tensor *a = back->in[0], *v = back->in[1], *head = back->heads[0];
    ambi_dim a_size = ambi_axis_size(a, 0), v_size = ambi_axis_size(v, 0);
    if (back->needed[0])
        gradients[0] =
            ambi_apply_correlate(head, ambi_flip(ambi_conj(v), AMBI_ALL_AXES),
                                 ambi_dim_subtract(1, ambi_dim_add(start, v_size)), a_size);
    if (back->needed[1])
        gradients[1] = ambi_apply_correlate(ambi_conj(a), head, start, v_size);
}

const ambi_primitive ambi_correlate_primitive = {
    .name = "correlate",
    .fields = (const ambi_field[]){AMBI_SIZE_FIELD("start"), AMBI_SIZE_FIELD("count"), {0}},
    .inputs = 2,
    .outputs = 1,
    .infer = infer,
    .kernel = {[AMBI_CPU] = kernel},
    .gradient = gradient,
    .reads = {AMBI_READS_IN(1), AMBI_READS_IN(0)},
};
