#include "ops/primitives/reduce.h"

#include "kernels/reduce.h"
#include "ops/ops.h"
#include "ops/primitives/scan.h"
#include "ops/primitives/sharded.h"

static const ambi_field fields[] = {{"axes", AMBI_FIELD_INT}, {"dtype", AMBI_FIELD_DTYPE}, {0}};

static const ambi_primitive *const primitives[AMBI_REDUCTION_COUNT] = {
    &ambi_sum_primitive, &ambi_prod_primitive,   &ambi_max_primitive,
    &ambi_min_primitive, &ambi_argmax_primitive, &ambi_argmin_primitive};

static ambi_reduction reduction_of(const ambi_primitive *primitive) {
    ambi_reduction reduction = AMBI_REDUCE_SUM;
    while (reduction < AMBI_REDUCE_ARGMIN && primitives[reduction] != primitive)
        reduction++;
    return reduction;
}

static void infer_total(const ambi_launch *call, ambi_type *types) {
    const ambi_reduce_attributes *reduce = call->attributes;
    if ((uint64_t)reduce->axes >> call->in->ndim)
        ambi_fail(AMBI_AXIS_ERROR, "%s: an axis is out of range for shape %s",
                  call->primitive->name, AMBI_SHAPE_TEXT(call->in));
    types->dtype = ambi_dtype_or(call->primitive->name, (ambi_dtype)reduce->dtype, call->in->dtype);
    types->shape.count = call->in->ndim;
    for (int axis = 0; axis < call->in->ndim; axis++)
        types->shape.at[axis] = reduce->axes >> axis & 1 ? 1 : call->in->shape[axis];
}

static void infer_extreme(const ambi_launch *call, ambi_type *types) {
    const ambi_reduce_attributes *reduce = call->attributes;
    const char *name = call->primitive->name;
    infer_total(call, types);
    ambi_require_kind(name, call->in->dtype, AMBI_ORDERED);
    ambi_dtype dtype =
        reduction_of(call->primitive) >= AMBI_REDUCE_ARGMAX ? AMBI_INT64 : call->in->dtype;
    if (types->dtype != dtype)
        ambi_fail(AMBI_TYPE_ERROR, "%s: the result must be %s", name, ambi_dtype_name(dtype));
    for (int axis = 0; axis < call->in->ndim; axis++)
        if (reduce->axes >> axis & 1 && !ambi_dim_require_at_most(1, call->in->shape[axis]))
            ambi_fail(AMBI_VALUE_ERROR, "%s: axis %d of shape %s is empty, so it has no extreme",
                      name, axis, AMBI_SHAPE_TEXT(call->in));
}

static void run_reduction(const ambi_launch *call) {
    const ambi_reduce_attributes *reduce = call->attributes;
    ambi_reduce(reduction_of(call->primitive), call->in, (uint32_t)reduce->axes, call->out);
}

static void sum_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *x = back->in[0];
    gradients[0] = ambi_broadcast_to(ambi_astype(back->heads[0], ambi_dtype_of(x)), ambi_shape(x));
}

static void prod_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_reduce_attributes *reduce = back->attributes;
    ambi_tensor *x = ambi_astype(back->in[0], (ambi_dtype)reduce->dtype);
    if (reduce->axes == 0) {
        gradients[0] = back->heads[0];
        return;
    }
    /* The reduced axes go last, where they can be flattened into one. */
    ambi_dims order = AMBI_NO_DIMS, inverse = {ambi_ndim(x), {0}};
    for (int reduced = 0; reduced < 2; reduced++) {
        for (int axis = 0; axis < ambi_ndim(x); axis++) {
            if ((reduce->axes >> axis & 1) == reduced) {
                inverse.at[axis] = order.count;
                order.at[order.count++] = axis;
            }
        }
    }
    int kept = ambi_ndim(x) - __builtin_popcountll((uint64_t)reduce->axes);
    ambi_tensor *moved = ambi_transpose(x, order);
    ambi_tensor *others = ambi_product_of_others(ambi_flatten(moved, kept, -1), kept);
    others = ambi_transpose(ambi_reshape(others, ambi_shape(moved)), inverse);
    if (ambi_is_kind(ambi_dtype_of(x), AMBI_COMPLEX))
        others = ambi_conj(others);
    gradients[0] = ambi_multiply(back->heads[0], others);
}

static bool may_have_nan(ambi_tensor *x) {
    return ambi_is_tracing() || ambi_item(ambi_any(ambi_isnan(x), AMBI_ALL_AXES, false)) != 0;
}

/* NaN wins, so the elements that are NaN tie. */
static void extreme_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_reduce_attributes *reduce = back->attributes;
    ambi_dtype dtype = ambi_dtype_of(back->in[0]);
    ambi_tensor *ties = ambi_equal(back->in[0], back->out[0]);
    if (may_have_nan(back->out[0]))
        ties = ambi_logical_or(ties, ambi_isnan(back->in[0]));
    ambi_reduce_attributes count = {reduce->axes, ambi_dtypes[dtype].lane};
    ambi_tensor *share =
        ambi_divide(back->heads[0], ambi_apply(&ambi_sum_primitive, &count, &ties, 1));
    gradients[0] = ambi_where(ties, ambi_astype(share, dtype), ambi_integer(0));
}

#define REDUCTION(label, shape_rule)                                                               \
    .name = (label), .fields = fields, .inputs = 1, .outputs = 1, .infer = (shape_rule),           \
    .kernel = {[AMBI_CPU] = run_reduction},                                                        \
    .sharding = {ambi_offer_reduction, .run = ambi_reduce_pieces}

const ambi_primitive ambi_sum_primitive = {
    REDUCTION("sum", infer_total),
    .gradient = sum_gradient,
};

const ambi_primitive ambi_prod_primitive = {
    REDUCTION("prod", infer_total),
    .gradient = prod_gradient,
    .reads = {AMBI_READS_IN(0)},
};

const ambi_primitive ambi_max_primitive = {
    REDUCTION("max", infer_extreme),
    .gradient = extreme_gradient,
    .reads = {AMBI_READS_IN(0) | AMBI_READS_OUT(0)},
};

const ambi_primitive ambi_min_primitive = {
    REDUCTION("min", infer_extreme),
    .gradient = extreme_gradient,
    .reads = {AMBI_READS_IN(0) | AMBI_READS_OUT(0)},
};

const ambi_primitive ambi_argmax_primitive = {REDUCTION("argmax", infer_extreme)};
const ambi_primitive ambi_argmin_primitive = {REDUCTION("argmin", infer_extreme)};
