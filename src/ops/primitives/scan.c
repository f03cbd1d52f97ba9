#include "ops/primitives/scan.h"

#include "kernels/scan.h"
#include "ops/global/rules.h"
#include "ops/ops.h"

static const ambi_field fields[] = {
    {"axis", AMBI_FIELD_INT}, {"reverse", AMBI_FIELD_INT}, {"dtype", AMBI_FIELD_DTYPE}, {0}};

static void infer_scan(const ambi_launch *call, ambi_type *types) {
    const ambi_scan_attributes *scan = call->attributes;
    const char *name = call->primitive->name;
    if (scan->axis < 0 || scan->axis >= call->in->ndim)
        ambi_fail(AMBI_AXIS_ERROR, "%s: shape %s has no axis %lld", name, AMBI_SHAPE_TEXT(call->in),
                  (long long)scan->axis);
    if (call->in_count == 2)
        ambi_require_same_shape(name, &call->in[0], &call->in[1]);
    types->dtype = ambi_dtype_or(name, (ambi_dtype)scan->dtype, call->in->dtype);
    types->shape = ambi_array_shape(call->in);
}

static void run_scan(const ambi_launch *call) {
    const ambi_scan_attributes *scan = call->attributes;
    ambi_scan_kind kind = call->primitive == &ambi_cumsum_primitive    ? AMBI_SCAN_SUM
                          : call->primitive == &ambi_cumprod_primitive ? AMBI_SCAN_PROD
                                                                       : AMBI_SCAN_RECURRENCE;
    ambi_scan(kind, call->in, call->in_count == 2 ? &call->in[1] : NULL, (int)scan->axis,
              scan->reverse, call->out);
}

static ambi_scan_attributes opposite(const ambi_scan_attributes *scan) {
    return (ambi_scan_attributes){scan->axis, !scan->reverse, scan->dtype};
}

/* Each element's predecessor in the scan. The first one's is `fill`. */
static ambi_tensor *previous(ambi_tensor *x, const ambi_scan_attributes *scan, int64_t fill) {
    ambi_dims shape = ambi_shape(x);
    shape.at[scan->axis] = 1;
    ambi_tensor *edge = ambi_full(shape, ambi_integer(fill), ambi_dtype_of(x));
    ambi_tensor *longer = scan->reverse ? ambi_concatenate(AMBI_TENSORS(x, edge), scan->axis)
                                        : ambi_concatenate(AMBI_TENSORS(edge, x), scan->axis);
    return ambi_slice(longer, scan->axis, scan->reverse != 0, ambi_axis_size(x, scan->axis), 1);
}

static ambi_tensor *conjugate(ambi_tensor *x) {
    return ambi_is_kind(ambi_dtype_of(x), AMBI_COMPLEX) ? ambi_conj(x) : x;
}

/* All the gradient that reaches y[i], where y[i + 1] depends on it through factors[i + 1]. */
static ambi_tensor *carry_back(const ambi_pullback *back, ambi_tensor *factors) {
    ambi_scan_attributes backward = opposite(back->attributes);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *next = conjugate(previous(factors, &backward, 0));
    return ambi_scope_return(scope, ambi_apply(&ambi_recurrence_primitive, &backward,
                                               AMBI_TENSORS(back->heads[0], next)));
}

static void cumsum_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_scan_attributes backward = opposite(back->attributes);
    backward.dtype = ambi_dtype_of(back->in[0]);
    gradients[0] = ambi_apply(&ambi_cumsum_primitive, &backward, back->heads, 1);
}

static void cumprod_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *carried = carry_back(back, back->in[0]);
    gradients[0] = ambi_multiply(carried, conjugate(previous(back->out[0], back->attributes, 1)));
}

static void recurrence_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *carried = carry_back(back, back->in[1]);
    if (back->needed[0])
        gradients[0] = carried;
    if (back->needed[1])
        gradients[1] =
            ambi_multiply(carried, conjugate(previous(back->out[0], back->attributes, 0)));
}

ambi_tensor *ambi_product_of_others(ambi_tensor *x, int axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *sides[2];
    for (int reverse = 0; reverse < 2; reverse++) {
        ambi_scan_attributes scan = {axis, reverse, ambi_dtype_of(x)};
        ambi_scope side = ambi_scope_open();
        sides[reverse] = ambi_scope_return(
            side, ambi_apply(&ambi_cumprod_primitive, &scan, AMBI_TENSORS(previous(x, &scan, 1))));
    }
    return ambi_scope_return(scope, ambi_multiply(sides[0], sides[1]));
}

const ambi_primitive ambi_cumsum_primitive = {
    .name = "cumsum",
    .fields = fields,
    .inputs = 1,
    .outputs = 1,
    .infer = infer_scan,
    .kernel = {[AMBI_CPU] = run_scan},
    .gradient = cumsum_gradient,
    .sharding = {ambi_offer_other_axes},
};

const ambi_primitive ambi_cumprod_primitive = {
    .name = "cumprod",
    .fields = fields,
    .inputs = 1,
    .outputs = 1,
    .infer = infer_scan,
    .kernel = {[AMBI_CPU] = run_scan},
    .gradient = cumprod_gradient,
    .reads = {AMBI_READS_IN(0) | AMBI_READS_OUT(0)},
    .sharding = {ambi_offer_other_axes},
};

const ambi_primitive ambi_recurrence_primitive = {
    .name = "recurrence",
    .fields = fields,
    .inputs = 2,
    .outputs = 1,
    .infer = infer_scan,
    .kernel = {[AMBI_CPU] = run_scan},
    .gradient = recurrence_gradient,
    .reads = {AMBI_READS_IN(1), AMBI_READS_IN(1) | AMBI_READS_OUT(0)},
    .sharding = {ambi_offer_other_axes},
};
