/* Softmax, its logarithm, and cross-entropy. */
#include "ops/primitives/rows.h"

#include "kernels/rows.h"
#include "ops/global/layouts.h"
#include "ops/global/rules.h"
#include "ops/primitives/effects.h"

bool ambi_require_rows(const char *name, const ambi_array *x) {
    if (x->ndim == 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the input needs at least one axis", name);
    return ambi_ok() && ambi_require_kind(name, x->dtype, AMBI_REAL);
}

static void infer_alike(const ambi_launch *call, ambi_type *types) {
    const char *name = call->primitive->name;
    if (ambi_require_rows(name, call->in) &&
        ambi_require_same_dtype(name, call->in, call->in_count) &&
        ambi_require_same_shape(name, call->in, &call->in[call->in_count - 1]))
        types[0] = (ambi_type){call->in->dtype, ambi_array_shape(call->in)};
}

/* Softmax */

static void softmax_kernel(const ambi_launch *call) {
    ambi_softmax_rows(call->out, call->in, call->primitive == &ambi_log_softmax_primitive);
}

static void softmax_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    bool logarithm = back->primitive == &ambi_log_softmax_primitive;
    gradients[0] =
        ambi_apply(logarithm ? &ambi_log_softmax_grad_primitive : &ambi_softmax_grad_primitive,
                   NULL, AMBI_TENSORS(back->heads[0], back->out[0]));
}

static ambi_tensor *below_maximum(ambi_tensor *x) {
    return ambi_subtract(x, ambi_row_max(x));
}

static ambi_tensor *softmax_of(ambi_tensor *x) {
    ambi_tensor *powers = ambi_exp(below_maximum(x));
    return ambi_multiply(powers, ambi_reciprocal(ambi_row_sum(powers)));
}

static ambi_tensor *log_softmax_of(ambi_tensor *x) {
    ambi_tensor *shifted = below_maximum(x);
    return ambi_subtract(shifted, ambi_log(ambi_row_sum(ambi_exp(shifted))));
}

static void decompose_softmax(ambi_tensor *const *in, int in_count, const void *attributes,
                              ambi_tensor **out) {
    (void)in_count, (void)attributes;
    out[0] = ambi_astype(softmax_of(ambi_in_lane(in[0])), ambi_dtype_of(in[0]));
}

static void decompose_log_softmax(ambi_tensor *const *in, int in_count, const void *attributes,
                                  ambi_tensor **out) {
    (void)in_count, (void)attributes;
    out[0] = ambi_astype(log_softmax_of(ambi_in_lane(in[0])), ambi_dtype_of(in[0]));
}

const ambi_primitive ambi_softmax_primitive = {
    .name = "softmax",
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_ROW_COMPOSITE,
    .infer = infer_alike,
    .kernel = {[AMBI_CPU] = softmax_kernel},
    .in_place = {AMBI_READS_IN(0)},
    .gradient = softmax_gradient,
    .reads = {AMBI_READS_OUT(0)},
    .decompose = decompose_softmax,
    .sharding = {ambi_offer_elementwise, .run = ambi_run_rows},
};

const ambi_primitive ambi_log_softmax_primitive = {
    .name = "log_softmax",
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_ROW_COMPOSITE,
    .infer = infer_alike,
    .kernel = {[AMBI_CPU] = softmax_kernel},
    .in_place = {AMBI_READS_IN(0)},
    .gradient = softmax_gradient,
    .reads = {AMBI_READS_OUT(0)},
    .decompose = decompose_log_softmax,
    .sharding = {ambi_offer_elementwise, .run = ambi_run_rows},
};

/* The gradient of softmax */

static void softmax_grad_kernel(const ambi_launch *call) {
    ambi_softmax_grad_rows(call->out, &call->in[0], &call->in[1],
                           call->primitive == &ambi_log_softmax_grad_primitive);
}

static void decompose_softmax_grad(ambi_tensor *const *in, int in_count, const void *attributes,
                                   ambi_tensor **out) {
    (void)in_count, (void)attributes;
    ambi_tensor *g = ambi_in_lane(in[0]), *y = ambi_in_lane(in[1]);
    ambi_tensor *x_grad = ambi_multiply(ambi_subtract(g, ambi_row_sum(ambi_multiply(g, y))), y);
    out[0] = ambi_astype(x_grad, ambi_dtype_of(in[0]));
}

static void decompose_log_softmax_grad(ambi_tensor *const *in, int in_count, const void *attributes,
                                       ambi_tensor **out) {
    (void)in_count, (void)attributes;
    ambi_tensor *g = ambi_in_lane(in[0]), *y = ambi_in_lane(in[1]);
    ambi_tensor *x_grad = ambi_subtract(g, ambi_multiply(ambi_exp(y), ambi_row_sum(g)));
    out[0] = ambi_astype(x_grad, ambi_dtype_of(in[0]));
}

const ambi_primitive ambi_softmax_grad_primitive = {
    .name = "softmax_grad",
    .inputs = 2,
    .outputs = 1,
    .infer = infer_alike,
    .kernel = {[AMBI_CPU] = softmax_grad_kernel},
    .in_place = {AMBI_READS_IN(0)},
    .decompose = decompose_softmax_grad,
    .sharding = {ambi_offer_elementwise, .run = ambi_run_rows},
};

const ambi_primitive ambi_log_softmax_grad_primitive = {
    .name = "log_softmax_grad",
    .inputs = 2,
    .outputs = 1,
    .infer = infer_alike,
    .kernel = {[AMBI_CPU] = softmax_grad_kernel},
    .in_place = {AMBI_READS_IN(0)},
    .decompose = decompose_log_softmax_grad,
    .sharding = {ambi_offer_elementwise, .run = ambi_run_rows},
};

/* Cross-entropy */

static const ambi_field entropy_fields[] = {AMBI_SIZE_FIELD("ignore_index"),
                                            {"smoothing", AMBI_FIELD_FLOAT},
                                            {"normalized", AMBI_FIELD_INT},
                                            {0}};

static ambi_entropy_settings entropy_settings(const ambi_cross_entropy_attributes *attributes) {
    return (ambi_entropy_settings){attributes->ignore_index, attributes->smoothing,
                                   attributes->normalized != 0};
}

/* Checks the last two inputs, and gives the type of the losses. */
static ambi_type check_labelled(const ambi_launch *call) {
    const char *name = call->primitive->name;
    const ambi_array *scores = &call->in[call->in_count - 2], *labels = scores + 1;
    ambi_type losses = {ambi_dtypes[scores->dtype].lane, ambi_array_shape(scores)};
    if (!ambi_require_rows(name, scores) || !ambi_require_kind(name, labels->dtype, AMBI_SIGNED))
        return losses;
    if (!ambi_dim_require_at_most(1, scores->shape[scores->ndim - 1]))
        ambi_fail(AMBI_VALUE_ERROR, "%s: there must be at least one class", name);
    losses.shape.at[scores->ndim - 1] = 1;
    ambi_require_same_shape(name, &(ambi_array){.ndim = scores->ndim, .shape = losses.shape.at},
                            labels);
    return losses;
}

static void infer_entropy(const ambi_launch *call, ambi_type *types) {
    types[0] = check_labelled(call);
}

static void entropy_kernel(const ambi_launch *call) {
    ambi_entropy_settings settings = entropy_settings(call->attributes);
    ambi_entropy_rows(call->out, &call->in[0], &call->in[1], &settings);
}

static void entropy_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    gradients[0] = ambi_apply(&ambi_cross_entropy_grad_primitive, back->attributes,
                              AMBI_TENSORS(back->heads[0], back->in[0], back->in[1]));
}

static ambi_tensor *is_label(ambi_tensor *scores, ambi_tensor *labels) {
    return ambi_equal(ambi_iota_along(scores, ambi_ndim(scores) - 1), labels);
}

static ambi_tensor *unless_ignored(ambi_tensor *x, ambi_tensor *labels, int64_t ignore_index) {
    return ambi_where(ambi_equal(labels, ambi_integer(ignore_index)), ambi_scalar(0), x);
}

/* Unlike the kernel, this does not notice a label that is no class. */
static void decompose_entropy(ambi_tensor *const *in, int in_count, const void *attributes,
                              ambi_tensor **out) {
    (void)in_count;
    const ambi_cross_entropy_attributes *a = attributes;
    ambi_tensor *logs = a->normalized ? ambi_in_lane(in[0]) : log_softmax_of(ambi_in_lane(in[0]));
    ambi_tensor *picked = ambi_row_sum(ambi_where(is_label(logs, in[1]), logs, ambi_scalar(0)));
    ambi_tensor *losses = ambi_multiply(picked, ambi_scalar(a->smoothing - 1));
    if (a->smoothing != 0)
        losses =
            ambi_subtract(losses, ambi_multiply(ambi_row_mean(logs), ambi_scalar(a->smoothing)));
    out[0] = unless_ignored(losses, in[1], a->ignore_index);
}

static void run_entropy_rows(ambi_sharded_call *call) {
    const ambi_cross_entropy_attributes *a = call->launch->attributes;
    const ambi_array *scores = call->launch->in;
    if (ambi_splits(call, 0, scores->ndim - 1)) {
        ambi_tensor *labels = call->pieces[1],
                    *classes = ambi_dim_scalar(scores->shape[scores->ndim - 1]);
        ambi_tensor *outside = ambi_logical_or(ambi_less(labels, ambi_integer(0)),
                                               ambi_greater_equal(labels, classes));
        ambi_refuse_if(
            ambi_logical_and(outside, ambi_not_equal(labels, ambi_integer(a->ignore_index))),
            AMBI_INDEX_ERROR, "cross_entropy", "a label is not among the {0} classes", classes);
    }
    ambi_run_rows(call);
}

const ambi_primitive ambi_cross_entropy_primitive = {
    .name = "cross_entropy",
    .fields = entropy_fields,
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_entropy,
    .kernel = {[AMBI_CPU] = entropy_kernel},
    .gradient = entropy_gradient,
    .reads = {AMBI_READS_IN(0) | AMBI_READS_IN(1)},
    .decompose = decompose_entropy,
    .sharding = {ambi_offer_elementwise, .run = run_entropy_rows},
};

static void infer_entropy_grad(const ambi_launch *call, ambi_type *types) {
    const char *name = call->primitive->name;
    check_labelled(call);
    if (ambi_ok() && ambi_require_kind(name, call->in[0].dtype, AMBI_REAL) &&
        ambi_require_same_shape(name, &call->in[0], &call->in[2]))
        types[0] = (ambi_type){call->in[1].dtype, ambi_array_shape(&call->in[1])};
}

static void entropy_grad_kernel(const ambi_launch *call) {
    ambi_entropy_settings settings = entropy_settings(call->attributes);
    ambi_entropy_grad_rows(call->out, &call->in[0], &call->in[1], &call->in[2], &settings);
}

static void decompose_entropy_grad(ambi_tensor *const *in, int in_count, const void *attributes,
                                   ambi_tensor **out) {
    (void)in_count;
    const ambi_cross_entropy_attributes *a = attributes;
    ambi_tensor *scores = ambi_in_lane(in[1]), *labels = in[2];
    ambi_tensor *hits = ambi_astype(is_label(scores, labels), ambi_dtype_of(scores));
    ambi_tensor *share = ambi_row_mean(ambi_multiply(hits, ambi_scalar(a->smoothing)));
    ambi_tensor *target = ambi_add(ambi_multiply(hits, ambi_scalar(1 - a->smoothing)), share);
    ambi_tensor *slope =
        a->normalized ? ambi_negative(target) : ambi_subtract(softmax_of(scores), target);
    ambi_tensor *scores_grad = unless_ignored(ambi_multiply(in[0], slope), labels, a->ignore_index);
    out[0] = ambi_astype(scores_grad, ambi_dtype_of(in[1]));
}

const ambi_primitive ambi_cross_entropy_grad_primitive = {
    .name = "cross_entropy_grad",
    .fields = entropy_fields,
    .inputs = 3,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_entropy_grad,
    .kernel = {[AMBI_CPU] = entropy_grad_kernel},
    .in_place = {AMBI_READS_IN(1)},
    .decompose = decompose_entropy_grad,
    .sharding = {ambi_offer_elementwise, .run = ambi_run_rows},
};
