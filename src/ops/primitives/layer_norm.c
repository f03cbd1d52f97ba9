#include "ops/primitives/rows.h"

#include "kernels/rows.h"
#include "ops/global/rules.h"

static const ambi_field fields[] = {{"eps", AMBI_FIELD_FLOAT},
                                    {"centered", AMBI_FIELD_INT},
                                    {"has_weight", AMBI_FIELD_INT},
                                    {"has_bias", AMBI_FIELD_INT},
                                    {0}};

static ambi_norm_settings settings_of(const ambi_layer_norm_attributes *attributes) {
    return (ambi_norm_settings){attributes->eps, attributes->centered != 0};
}

/* Checks x, which is input `first`, and the vectors after it. */
static bool check_inputs(const ambi_launch *call, int first) {
    const char *name = call->primitive->name;
    const ambi_array *x = &call->in[first];
    if (!ambi_require_rows(name, x) || !ambi_require_same_dtype(name, call->in, call->in_count))
        return false;
    ambi_array row = {.ndim = 1, .shape = &x->shape[x->ndim - 1]};
    for (int i = first + 1; i < call->in_count; i++)
        ambi_require_same_shape(name, &row, &call->in[i]);
    return ambi_ok();
}

/* The normalised rows. `scale` gets what each was multiplied by. */
static ambi_tensor *standardized(ambi_tensor *x, const ambi_layer_norm_attributes *a,
                                 ambi_tensor **scale) {
    if (a->centered)
        x = ambi_subtract(x, ambi_row_mean(x));
    *scale = ambi_rsqrt(ambi_add(ambi_row_mean(ambi_square(x)), ambi_scalar(a->eps)));
    return ambi_multiply(x, *scale);
}

/* Forward */

static void infer(const ambi_launch *call, ambi_type *types) {
    const ambi_layer_norm_attributes *a = call->attributes;
    int expected = 1 + (a->has_weight != 0) + (a->has_bias != 0);
    if (call->in_count != expected)
        ambi_fail(AMBI_VALUE_ERROR, "layer_norm: expected %d inputs, not %d", expected,
                  call->in_count);
    else if (check_inputs(call, 0))
        types[0] = (ambi_type){call->in->dtype, ambi_array_shape(call->in)};
}

static void kernel(const ambi_launch *call) {
    const ambi_layer_norm_attributes *a = call->attributes;
    ambi_norm_settings settings = settings_of(a);
    ambi_norm_rows(call->out, call->in, a->has_weight ? &call->in[1] : NULL,
                   a->has_bias ? &call->in[call->in_count - 1] : NULL, &settings);
}

static void gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_layer_norm_attributes *a = back->attributes;
    ambi_tensor *x = back->in[0], *inputs[3] = {back->heads[0], x}, *all[3];
    bool affine = a->has_weight || a->has_bias;
    if (affine)
        inputs[2] = a->has_weight ? back->in[1]
                                  : ambi_ones(AMBI_DIMS(ambi_axis_size(x, -1)), ambi_dtype_of(x));
    ambi_apply_many(&ambi_layer_norm_grad_primitive, a, inputs, affine ? 3 : 2, all,
                    affine ? 3 : 1);
    for (int i = 0; i < back->in_count; i++)
        if (back->needed[i])
            gradients[i] = all[i == 1 && !a->has_weight ? 2 : i];
}

static void decompose(ambi_tensor *const *in, int in_count, const void *attributes,
                      ambi_tensor **out) {
    const ambi_layer_norm_attributes *a = attributes;
    ambi_tensor *scale, *y = standardized(ambi_in_lane(in[0]), a, &scale);
    if (a->has_weight)
        y = ambi_multiply(y, in[1]);
    if (a->has_bias)
        y = ambi_add(y, in[in_count - 1]);
    out[0] = ambi_astype(y, ambi_dtype_of(in[0]));
}

#define X_AND_WEIGHT (AMBI_READS_IN(0) | AMBI_READS_IN(1))

const ambi_primitive ambi_layer_norm_primitive = {
    .name = "layer_norm",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = 1,
    .flags = AMBI_ROW_COMPOSITE,
    .infer = infer,
    .kernel = {[AMBI_CPU] = kernel},
    .in_place = {AMBI_READS_IN(0)},
    .gradient = gradient,
    .reads = {X_AND_WEIGHT, X_AND_WEIGHT, X_AND_WEIGHT},
    .decompose = decompose,
    .sharding = {ambi_offer_elementwise, .run = ambi_run_rows},
};

/* Backward */

static void infer_grad(const ambi_launch *call, ambi_type *types) {
    bool affine = call->in_count == 3;
    if (call->in_count != 2 + affine || call->out_count != (affine ? 3 : 1))
        ambi_fail(AMBI_VALUE_ERROR, "layer_norm_grad: cannot have %d inputs and %d outputs",
                  call->in_count, call->out_count);
    if (!ambi_ok() || !check_inputs(call, 1) ||
        !ambi_require_same_shape("layer_norm_grad", &call->in[0], &call->in[1]))
        return;
    types[0] = (ambi_type){call->in->dtype, ambi_array_shape(&call->in[1])};
    if (affine)
        types[1] = types[2] = (ambi_type){call->in->dtype, ambi_array_shape(&call->in[2])};
}

static void grad_kernel(const ambi_launch *call) {
    ambi_norm_settings settings = settings_of(call->attributes);
    ambi_norm_grad_rows(call->out, &call->in[0], &call->in[1],
                        call->in_count == 3 ? &call->in[2] : NULL, &settings);
}

static void decompose_grad(ambi_tensor *const *in, int in_count, const void *attributes,
                           ambi_tensor **out) {
    const ambi_layer_norm_attributes *a = attributes;
    ambi_dtype dtype = ambi_dtype_of(in[1]);
    ambi_tensor *g = ambi_in_lane(in[0]), *h = in_count == 3 ? ambi_multiply(g, in[2]) : g;
    ambi_tensor *scale, *normal = standardized(ambi_in_lane(in[1]), a, &scale);
    ambi_tensor *along = ambi_multiply(normal, ambi_row_mean(ambi_multiply(h, normal)));
    if (a->centered)
        h = ambi_subtract(h, ambi_row_mean(h));
    out[0] = ambi_astype(ambi_multiply(ambi_subtract(h, along), scale), dtype);
    if (in_count < 3)
        return;
    out[1] = ambi_astype(ambi_sum_to_shape(ambi_multiply(g, normal), ambi_shape(in[2])), dtype);
    out[2] = ambi_astype(ambi_sum_to_shape(g, ambi_shape(in[2])), dtype);
}

/* The weight and the bias get a term from each piece of the rows. */
static void offer_grad(const ambi_launch *call, ambi_signatures *list) {
    for (int back = call->in->ndim; back > 0; back--)
        ambi_offer_from_end(list, back, AMBI_PARTIAL_SUM);
}

const ambi_primitive ambi_layer_norm_grad_primitive = {
    .name = "layer_norm_grad",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .infer = infer_grad,
    .kernel = {[AMBI_CPU] = grad_kernel},
    .in_place = {AMBI_READS_IN(0)},
    .decompose = decompose_grad,
    .sharding = {offer_grad, .run = ambi_run_rows},
};
