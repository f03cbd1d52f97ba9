#include "ops/primitives/optim.h"

#include <math.h>

#include "kernels/convert.h"
#include "kernels/optim.h"
#include "ops/global/rules.h"
#include "ops/primitives/rows.h"

/* Positions of inputs, counted from the end of the parameter and its state. */
enum { STEP, GRADIENT, PRESENT, LR };
enum { SGD_MOMENTUM = LR + 1, SGD_DAMPENING, SGD_DECAY, SGD_END };
enum { ADAM_BETA1 = LR + 1, ADAM_BETA2, ADAM_EPS, ADAM_DECAY, ADAM_END };
enum { RMS_ALPHA = LR + 1, RMS_EPS, RMS_DECAY, RMS_MOMENTUM, RMS_END };

#define ALL_IN_PLACE                                                                               \
    { AMBI_READS_IN(0), AMBI_READS_IN(1), AMBI_READS_IN(2), AMBI_READS_IN(3) }

/* What the shape rules share. `values` counts the parameter and its state. */

static void infer_step(const ambi_launch *call, int values, int end, ambi_type *types) {
    const char *name = call->primitive->name;
    if (call->in_count != values + end || call->out_count != values + 1) {
        ambi_fail(AMBI_VALUE_ERROR, "%s: expected %d inputs and %d outputs, not %d and %d", name,
                  values + end, values + 1, call->in_count, call->out_count);
        return;
    }
    const ambi_array *rest = call->in + values;
    if (!ambi_require_kind(name, rest[GRADIENT].dtype, AMBI_REAL) ||
        !ambi_require_kind(name, rest[PRESENT].dtype, AMBI_BOOLEAN))
        return;
    for (int i = 0; i < values; i++) {
        ambi_require_kind(name, call->in[i].dtype, AMBI_REAL);
        ambi_require_same_shape(name, &call->in[i], &rest[GRADIENT]);
        types[i] = (ambi_type){call->in[i].dtype, ambi_array_shape(&call->in[i])};
    }
    types[values] = (ambi_type){AMBI_INT64, AMBI_NO_DIMS};
    if (rest[STEP].dtype != AMBI_INT64)
        ambi_fail(AMBI_TYPE_ERROR, "%s: the step count must be int64, not %s", name,
                  ambi_dtype_name(rest[STEP].dtype));
    for (int i = 0; i < end; i++)
        if (i != GRADIENT && ambi_require_kind(name, rest[i].dtype, AMBI_ORDERED) && rest[i].ndim)
            ambi_fail(AMBI_VALUE_ERROR,
                      "%s: the step count and hyperparameters must be 0-d, not of shape %s", name,
                      AMBI_SHAPE_TEXT(&rest[i]));
}

/* What the kernels share */

static double number(const ambi_launch *call, int position) {
    const ambi_array *input = &call->in[call->out_count - 1 + position];
    double value;
    ambi_convert(&value, AMBI_FLOAT64, input->data, input->dtype, 1);
    return value;
}

static void run_step(const ambi_launch *call, ambi_step_rule rule,
                     const ambi_step_factors *factors) {
    int values = call->out_count - 1;
    bool present = number(call, PRESENT) != 0;
    if (present)
        ambi_step_run(rule, factors, &call->in[values + GRADIENT], call->in, call->out, values);
    for (int i = 0; i < values && !present; i++)
        ambi_array_copy(&call->out[i], &call->in[i]);
    *(uint64_t *)call->out[values].data = *(const uint64_t *)call->in[values].data + present;
}

static bool check_momentum(const ambi_launch *call, double momentum, bool buffered) {
    if (momentum != 0 && !buffered)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: a momentum of %g needs a buffer; make the optimizer with momentum",
                  call->primitive->name, momentum);
    return ambi_ok();
}

/* What the decompositions share. Hyperparameters are combined in float64, and then rounded. */

static ambi_tensor *wide(ambi_tensor *x) {
    return ambi_add(x, ambi_zeros(AMBI_NO_DIMS, AMBI_FLOAT64));
}

static ambi_tensor *complement(ambi_tensor *x) {
    return ambi_subtract(ambi_scalar(1), wide(x));
}

static ambi_tensor *scaled(ambi_tensor *factor, ambi_tensor *x) {
    x = ambi_in_lane(x);
    return ambi_multiply(ambi_astype(factor, ambi_dtype_of(x)), x);
}

static ambi_tensor *running_mean(ambi_tensor *old, ambi_tensor *sample, ambi_tensor *keep) {
    return ambi_add(scaled(keep, old), scaled(complement(keep), sample));
}

static ambi_tensor *over_root(ambi_tensor *x, ambi_tensor *square, ambi_tensor *eps) {
    return ambi_divide(x, ambi_add(ambi_sqrt(square), ambi_astype(eps, ambi_dtype_of(square))));
}

static void commit_if_present(ambi_tensor *const *in, int values, ambi_tensor **out) {
    ambi_tensor *present = in[values + PRESENT];
    out[values] = ambi_add(in[values + STEP], ambi_integer(1));
    for (int i = 0; i <= values; i++)
        out[i] = ambi_where(present, ambi_astype(out[i], ambi_dtype_of(in[i])), in[i]);
}

/* SGD */

static void infer_sgd(const ambi_launch *call, ambi_type *types) {
    const ambi_sgd_attributes *a = call->attributes;
    infer_step(call, 1 + (a->buffered != 0), SGD_END, types);
}

static void sgd_kernel(const ambi_launch *call) {
    const ambi_sgd_attributes *a = call->attributes;
    double momentum = number(call, SGD_MOMENTUM);
    bool afresh = number(call, STEP) == 0 || momentum == 0;
    ambi_step_factors factors = {.rate = number(call, LR),
                                 .weight_decay = number(call, SGD_DECAY),
                                 .keep = afresh ? 0 : momentum,
                                 .take = afresh ? 1 : 1 - number(call, SGD_DAMPENING),
                                 .momentum = a->nesterov ? momentum : 1,
                                 .nesterov = a->nesterov != 0};
    if (check_momentum(call, momentum, a->buffered))
        run_step(call, a->buffered ? AMBI_STEP_SGD_MOMENTUM : AMBI_STEP_SGD, &factors);
}

static void decompose_sgd(ambi_tensor *const *in, int in_count, const void *attributes,
                          ambi_tensor **out) {
    const ambi_sgd_attributes *a = attributes;
    ambi_tensor *const *rest = in + in_count - SGD_END, *momentum = rest[SGD_MOMENTUM];
    ambi_tensor *g = ambi_add(rest[GRADIENT], scaled(rest[SGD_DECAY], in[0]));
    if (a->buffered) {
        ambi_tensor *afresh = ambi_logical_not(ambi_logical_and(rest[STEP], momentum));
        ambi_tensor *taken = scaled(complement(rest[SGD_DAMPENING]), g);
        out[1] = ambi_where(afresh, g, ambi_add(scaled(momentum, in[1]), taken));
        g = a->nesterov ? ambi_add(g, scaled(momentum, out[1])) : out[1];
    }
    out[0] = ambi_subtract(in[0], scaled(rest[LR], g));
    commit_if_present(in, in_count - SGD_END, out);
}

const ambi_primitive ambi_sgd_step_primitive = {
    .name = "sgd_step",
    .fields = (const ambi_field[]){{"buffered", AMBI_FIELD_INT}, {"nesterov", AMBI_FIELD_INT}, {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .infer = infer_sgd,
    .kernel = {[AMBI_CPU] = sgd_kernel},
    .in_place = ALL_IN_PLACE,
    .decompose = decompose_sgd,
    .sharding = {ambi_offer_elementwise},
};

/* Adam */

static void infer_adam(const ambi_launch *call, ambi_type *types) {
    const ambi_adam_attributes *a = call->attributes;
    infer_step(call, 3 + (a->amsgrad != 0), ADAM_END, types);
}

/* The bias corrections are folded into the rate and into eps. */
static void adam_kernel(const ambi_launch *call) {
    const ambi_adam_attributes *a = call->attributes;
    double lr = number(call, LR), decay = number(call, ADAM_DECAY), step = number(call, STEP) + 1;
    double beta1 = number(call, ADAM_BETA1), beta2 = number(call, ADAM_BETA2);
    double root = sqrt(1 - pow(beta2, step));
    ambi_step_factors factors = {.rate = lr * root / (1 - pow(beta1, step)),
                                 .weight_decay = a->decoupled ? 0 : decay,
                                 .shrink = a->decoupled ? 1 - lr * decay : 1,
                                 .eps = number(call, ADAM_EPS) * root,
                                 .keep = beta1,
                                 .keep_square = beta2};
    run_step(call, a->amsgrad ? AMBI_STEP_AMSGRAD : AMBI_STEP_ADAM, &factors);
}

static ambi_tensor *unbiased(ambi_tensor *moment, ambi_tensor *beta, ambi_tensor *step) {
    ambi_tensor *missing = ambi_power(wide(beta), ambi_add(step, ambi_integer(1)));
    return scaled(ambi_reciprocal(complement(missing)), moment);
}

static void decompose_adam(ambi_tensor *const *in, int in_count, const void *attributes,
                           ambi_tensor **out) {
    const ambi_adam_attributes *a = attributes;
    ambi_tensor *const *rest = in + in_count - ADAM_END, *decay = scaled(rest[ADAM_DECAY], in[0]);
    ambi_tensor *g = a->decoupled ? ambi_in_lane(rest[GRADIENT]) : ambi_add(rest[GRADIENT], decay);
    out[1] = running_mean(in[1], g, rest[ADAM_BETA1]);
    ambi_tensor *square = out[2] = running_mean(in[2], ambi_square(g), rest[ADAM_BETA2]);
    if (a->amsgrad)
        square = out[3] = ambi_maximum(in[3], square);
    ambi_tensor *change = over_root(unbiased(out[1], rest[ADAM_BETA1], rest[STEP]),
                                    unbiased(square, rest[ADAM_BETA2], rest[STEP]), rest[ADAM_EPS]);
    out[0] =
        ambi_subtract(in[0], scaled(rest[LR], a->decoupled ? ambi_add(change, decay) : change));
    commit_if_present(in, in_count - ADAM_END, out);
}

const ambi_primitive ambi_adam_step_primitive = {
    .name = "adam_step",
    .fields = (const ambi_field[]){{"decoupled", AMBI_FIELD_INT}, {"amsgrad", AMBI_FIELD_INT}, {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .infer = infer_adam,
    .kernel = {[AMBI_CPU] = adam_kernel},
    .in_place = ALL_IN_PLACE,
    .decompose = decompose_adam,
    .sharding = {ambi_offer_elementwise},
};

/* RMSprop */

static void infer_rmsprop(const ambi_launch *call, ambi_type *types) {
    const ambi_rmsprop_attributes *a = call->attributes;
    infer_step(call, 2 + (a->buffered != 0) + (a->centered != 0), RMS_END, types);
}

static void rmsprop_kernel(const ambi_launch *call) {
    static const ambi_step_rule rules[2][2] = {
        {AMBI_STEP_RMSPROP, AMBI_STEP_RMSPROP_CENTERED},
        {AMBI_STEP_RMSPROP_MOMENTUM, AMBI_STEP_RMSPROP_MOMENTUM_CENTERED}};
    const ambi_rmsprop_attributes *a = call->attributes;
    ambi_step_factors factors = {.rate = number(call, LR),
                                 .weight_decay = number(call, RMS_DECAY),
                                 .eps = number(call, RMS_EPS),
                                 .keep_square = number(call, RMS_ALPHA),
                                 .momentum = number(call, RMS_MOMENTUM)};
    if (check_momentum(call, factors.momentum, a->buffered))
        run_step(call, rules[a->buffered != 0][a->centered != 0], &factors);
}

static void decompose_rmsprop(ambi_tensor *const *in, int in_count, const void *attributes,
                              ambi_tensor **out) {
    const ambi_rmsprop_attributes *a = attributes;
    int values = in_count - RMS_END;
    ambi_tensor *const *rest = in + values;
    ambi_tensor *g = ambi_add(rest[GRADIENT], scaled(rest[RMS_DECAY], in[0]));
    ambi_tensor *spread = out[1] = running_mean(in[1], ambi_square(g), rest[RMS_ALPHA]);
    if (a->centered) {
        out[values - 1] = running_mean(in[values - 1], g, rest[RMS_ALPHA]);
        spread = ambi_subtract(spread, ambi_square(out[values - 1]));
    }
    ambi_tensor *change = over_root(g, spread, rest[RMS_EPS]);
    if (a->buffered)
        change = out[2] = ambi_add(scaled(rest[RMS_MOMENTUM], in[2]), change);
    out[0] = ambi_subtract(in[0], scaled(rest[LR], change));
    commit_if_present(in, values, out);
}

const ambi_primitive ambi_rmsprop_step_primitive = {
    .name = "rmsprop_step",
    .fields = (const ambi_field[]){{"buffered", AMBI_FIELD_INT}, {"centered", AMBI_FIELD_INT}, {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .infer = infer_rmsprop,
    .kernel = {[AMBI_CPU] = rmsprop_kernel},
    .in_place = ALL_IN_PLACE,
    .decompose = decompose_rmsprop,
    .sharding = {ambi_offer_elementwise},
};
