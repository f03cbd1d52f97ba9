#include <math.h>

#include "ops/numpy/real.h"
#include "ops/primitives/probabilities.h"

static ambi_tensor *total(ambi_tensor *x) {
    return ambi_sum(x, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false);
}

static ambi_tensor *reduced(const char *name, ambi_tensor *losses, ambi_loss_reduction reduction) {
    switch (reduction) {
    case AMBI_LOSS_MEAN:
        return ambi_mean(losses, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false);
    case AMBI_LOSS_SUM:
        return total(losses);
    case AMBI_LOSS_NONE:
        return losses;
    default:
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: the reduction must be mean, sum or none", name);
    }
}

static ambi_tensor *times(ambi_tensor *x, double factor) {
    return ambi_multiply(x, ambi_scalar(factor));
}

static ambi_tensor *weighted(ambi_tensor *x, ambi_tensor *weight) {
    return weight ? ambi_multiply(x, weight) : x;
}

/* Losses over classes. Inside, the classes are the last axis. */

static int class_axis(ambi_tensor *scores) {
    return ambi_ndim(scores) > 1;
}

static ambi_tensor *classes_last(ambi_tensor *x) {
    return ambi_ndim(x) > 2 ? ambi_moveaxis(x, 1, -1) : x;
}

static bool check_classes(const char *name, ambi_tensor *scores, ambi_tensor *weight) {
    if (ambi_ndim(scores) == 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the input must be [classes] or [batch, classes, ...]",
                  name);
    return ambi_ok() && ambi_require_shape(name, "weight", weight,
                                           AMBI_DIMS(ambi_axis_size(scores, class_axis(scores))));
}

static ambi_dims without_classes(ambi_tensor *scores) {
    ambi_dims shape = ambi_shape(scores);
    shape.count--;
    for (int axis = class_axis(scores); axis < shape.count; axis++)
        shape.at[axis] = shape.at[axis + 1];
    return shape;
}

static ambi_tensor *row_losses(ambi_tensor *scores, ambi_tensor *labels,
                               const ambi_cross_entropy_attributes *attributes) {
    return ambi_apply(&ambi_cross_entropy_primitive, attributes, AMBI_TENSORS(scores, labels));
}

/* Smoothing gives every class a share of the target, each with its own weight. */
static ambi_tensor *weighted_row_losses(ambi_tensor *scores, ambi_tensor *labels,
                                        ambi_tensor *counted, ambi_tensor *weight,
                                        ambi_cross_entropy_attributes attributes,
                                        ambi_tensor **row_weights) {
    double smoothing = attributes.smoothing;
    attributes.smoothing = 0;
    ambi_tensor *losses = row_losses(scores, labels, &attributes);
    /* Clipped, so that it is the loss that reports a bad label, in whatever order they run. */
    ambi_tensor *last = ambi_dim_scalar(ambi_dim_subtract(ambi_axis_size(weight, 0), 1));
    ambi_tensor *taken = ambi_take(weight, ambi_clip(labels, ambi_integer(0), last), 0);
    *row_weights = ambi_where(counted, taken, ambi_scalar(0));
    losses = ambi_multiply(losses, *row_weights);
    if (smoothing == 0)
        return losses;
    ambi_tensor *logs = ambi_log_softmax(ambi_in_lane(scores), -1);
    ambi_tensor *spread = times(ambi_row_mean(ambi_multiply(logs, weight)), smoothing);
    return ambi_subtract(times(losses, 1 - smoothing), ambi_where(counted, spread, ambi_scalar(0)));
}

static ambi_tensor *against_labels(const char *name, ambi_tensor *scores, ambi_tensor *labels,
                                   ambi_tensor *weight, ambi_cross_entropy_attributes attributes,
                                   ambi_loss_reduction reduction) {
    if (!check_classes(name, scores, weight) ||
        !ambi_require_kind(name, ambi_dtype_of(scores), AMBI_ORDERED) ||
        !ambi_require_kind(name, ambi_dtype_of(labels), AMBI_INTEGER) ||
        !ambi_require_shape(name, "a target of labels", labels, without_classes(scores)))
        return ambi_poison();
    /* The kernel reads half types as they are, so only the weight is cast. */
    ambi_real_call call = {ambi_scope_open(), ambi_promote(&scores, 1, true)};
    ambi_dtype lane = ambi_dtypes[call.dtype].lane;
    scores = classes_last(scores);
    labels = ambi_expand_dims(ambi_astype(labels, AMBI_INT64), AMBI_DIMS(-1));
    ambi_tensor *counted = ambi_not_equal(labels, ambi_integer(attributes.ignore_index));
    ambi_tensor *row_weights = counted, *losses;
    if (weight && ambi_require_kind(name, ambi_dtype_of(weight), AMBI_ORDERED))
        losses = weighted_row_losses(scores, labels, counted, ambi_astype(weight, lane), attributes,
                                     &row_weights);
    else
        losses = row_losses(scores, labels, &attributes);
    if (reduction == AMBI_LOSS_MEAN)
        losses = ambi_divide(total(losses), ambi_sum(row_weights, AMBI_ALL_AXES, lane, false));
    else
        losses = reduced(name, ambi_squeeze(losses, AMBI_DIMS(-1)), reduction);
    return ambi_real_end(call, losses);
}

static ambi_tensor *against_probabilities(ambi_tensor *logits, ambi_tensor *target,
                                          ambi_tensor *weight, double smoothing,
                                          ambi_loss_reduction reduction) {
    const char *name = "cross_entropy";
    if (!check_classes(name, logits, weight))
        return ambi_poison();
    if (!ambi_require_shape(name, "a target of probabilities", target, ambi_shape(logits))) {
        ambi_explain("; labels must have an integer dtype");
        return ambi_poison();
    }
    ambi_real_call call = AMBI_REAL_BEGIN(name, &logits, &target, &weight);
    ambi_tensor *logs = weighted(ambi_log_softmax(classes_last(logits), -1), weight);
    ambi_tensor *losses =
        times(ambi_row_sum(ambi_multiply(logs, classes_last(target))), smoothing - 1);
    if (smoothing != 0)
        losses = ambi_subtract(losses, times(ambi_row_mean(logs), smoothing));
    return ambi_real_end(call, reduced(name, ambi_squeeze(losses, AMBI_DIMS(-1)), reduction));
}

ambi_tensor *ambi_cross_entropy(ambi_tensor *logits, ambi_tensor *target, ambi_tensor *weight,
                                int64_t ignore_index, double label_smoothing,
                                ambi_loss_reduction reduction) {
    if (!(label_smoothing >= 0 && label_smoothing <= 1))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "cross_entropy: label_smoothing must be between 0 and 1, not %g",
                          label_smoothing);
    if (!ambi_is_kind(ambi_dtype_of(target), AMBI_REAL))
        return against_labels("cross_entropy", logits, target, weight,
                              (ambi_cross_entropy_attributes){ignore_index, label_smoothing, false},
                              reduction);
    if (ignore_index >= 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "cross_entropy: ignore_index needs a target of integer labels");
    return against_probabilities(logits, target, weight, label_smoothing, reduction);
}

ambi_tensor *ambi_nll_loss(ambi_tensor *log_probabilities, ambi_tensor *labels, ambi_tensor *weight,
                           int64_t ignore_index, ambi_loss_reduction reduction) {
    return against_labels("nll_loss", log_probabilities, labels, weight,
                          (ambi_cross_entropy_attributes){ignore_index, 0, true}, reduction);
}

/* Regression */

static ambi_tensor *residual(const char *name, ambi_tensor *x, ambi_tensor *target) {
    ambi_dims shape;
    if (!ambi_ok() ||
        !ambi_broadcast_shapes(name, (ambi_array[]){x->array, target->array}, 2, &shape))
        return ambi_poison();
    bool broadcasts = ambi_ndim(x) != ambi_ndim(target);
    for (int axis = 0; axis < ambi_ndim(x) && !broadcasts; axis++)
        broadcasts = (ambi_axis_size(x, axis) == 1) != (ambi_axis_size(target, axis) == 1);
    if (broadcasts)
        ambi_warn("%s: the input has shape %s and the target %s, so they are broadcast; give them "
                  "one shape",
                  name, AMBI_SHAPE_TEXT(&x->array), AMBI_SHAPE_TEXT(&target->array));
    return ambi_subtract(x, target);
}

ambi_tensor *ambi_mse_loss(ambi_tensor *x, ambi_tensor *target, ambi_loss_reduction reduction) {
    const char *name = "mse_loss";
    ambi_real_call call = AMBI_REAL_BEGIN(name, &x, &target);
    return ambi_real_end(call, reduced(name, ambi_square(residual(name, x, target)), reduction));
}

ambi_tensor *ambi_l1_loss(ambi_tensor *x, ambi_tensor *target, ambi_loss_reduction reduction) {
    const char *name = "l1_loss";
    ambi_real_call call = AMBI_REAL_BEGIN(name, &x, &target);
    return ambi_real_end(call, reduced(name, ambi_abs(residual(name, x, target)), reduction));
}

/* The absolute value, with a parabola in place of its corner within `width`. */
static ambi_tensor *smooth_abs(ambi_tensor *gap, double width) {
    ambi_tensor *distance = ambi_abs(gap);
    if (width == 0)
        return distance;
    return ambi_where(ambi_less(distance, ambi_scalar(width)), times(ambi_square(gap), 0.5 / width),
                      ambi_subtract(distance, ambi_scalar(0.5 * width)));
}

ambi_tensor *ambi_smooth_l1_loss(ambi_tensor *x, ambi_tensor *target, double beta,
                                 ambi_loss_reduction reduction) {
    const char *name = "smooth_l1_loss";
    if (!(beta >= 0))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: beta must not be negative, but is %g", name, beta);
    ambi_real_call call = AMBI_REAL_BEGIN(name, &x, &target);
    ambi_tensor *losses = smooth_abs(residual(name, x, target), beta);
    return ambi_real_end(call, reduced(name, losses, reduction));
}

ambi_tensor *ambi_huber_loss(ambi_tensor *x, ambi_tensor *target, double delta,
                             ambi_loss_reduction reduction) {
    const char *name = "huber_loss";
    if (!(delta > 0 && isfinite(delta)))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: delta must be positive and finite, but is %g",
                          name, delta);
    ambi_real_call call = AMBI_REAL_BEGIN(name, &x, &target);
    ambi_tensor *losses = times(smooth_abs(residual(name, x, target), delta), delta);
    return ambi_real_end(call, reduced(name, losses, reduction));
}

/* Probabilities */

/* x * weight, which must not be larger than x. */
static ambi_tensor *rescaled(const char *name, const char *role, ambi_tensor *x,
                             ambi_tensor *weight) {
    ambi_tensor *product = weighted(x, weight);
    if (weight && ambi_ok() && !ambi_same_shape(&product->array, &x->array))
        ambi_require_shape(name, role, weight, ambi_shape(x));
    return product;
}

/* logarithm(x), but no less than -100, and with no infinite gradient at the pole. */
static ambi_tensor *bounded(ambi_tensor *(*logarithm)(ambi_tensor *), ambi_tensor *x, double pole) {
    ambi_tensor *at_pole = ambi_equal(x, ambi_scalar(pole)), *lowest = ambi_scalar(-100);
    ambi_tensor *y = logarithm(ambi_where(at_pole, ambi_scalar(1), x));
    return ambi_where(at_pole, lowest, ambi_clip(y, lowest, NULL));
}

ambi_tensor *ambi_binary_cross_entropy(ambi_tensor *probabilities, ambi_tensor *target,
                                       ambi_tensor *weight, ambi_loss_reduction reduction) {
    const char *name = "binary_cross_entropy";
    ambi_real_call call = AMBI_REAL_BEGIN(name, &probabilities, &target, &weight);
    ambi_require_shape(name, "the target", target, ambi_shape(probabilities));
    ambi_tensor *zero = ambi_apply(&ambi_check_probabilities_primitive, NULL,
                                   AMBI_TENSORS(ambi_detach(probabilities)));
    probabilities = ambi_add(probabilities, zero);
    ambi_tensor *yes = bounded(ambi_log, probabilities, 0);
    ambi_tensor *no = bounded(ambi_log1p, ambi_negative(probabilities), -1);
    ambi_tensor *losses = ambi_subtract(ambi_multiply(ambi_subtract(target, ambi_scalar(1)), no),
                                        ambi_multiply(target, yes));
    return ambi_real_end(call, reduced(name, rescaled(name, "weight", losses, weight), reduction));
}

ambi_tensor *ambi_binary_cross_entropy_with_logits(ambi_tensor *logits, ambi_tensor *target,
                                                   ambi_tensor *weight,
                                                   ambi_tensor *positive_weight,
                                                   ambi_loss_reduction reduction) {
    const char *name = "binary_cross_entropy_with_logits";
    ambi_real_call call = AMBI_REAL_BEGIN(name, &logits, &target, &weight, &positive_weight);
    ambi_require_shape(name, "the target", target, ambi_shape(logits));
    ambi_tensor *yes = ambi_multiply(target, ambi_softplus(ambi_negative(logits)));
    ambi_tensor *no = ambi_multiply(ambi_subtract(ambi_scalar(1), target), ambi_softplus(logits));
    ambi_tensor *losses = ambi_add(rescaled(name, "pos_weight", yes, positive_weight), no);
    return ambi_real_end(call, reduced(name, rescaled(name, "weight", losses, weight), reduction));
}

ambi_tensor *ambi_kl_div(ambi_tensor *log_probabilities, ambi_tensor *target, bool log_target,
                         ambi_loss_reduction reduction) {
    ambi_real_call call = AMBI_REAL_BEGIN("kl_div", &log_probabilities, &target);
    ambi_tensor *mass = log_target ? ambi_exp(target) : target;
    if (!log_target) /* 0 log 0 is 0 */
        target = ambi_log(ambi_where(ambi_equal(mass, ambi_scalar(0)), ambi_scalar(1), mass));
    ambi_tensor *losses = ambi_multiply(mass, ambi_subtract(target, log_probabilities));
    if (reduction != AMBI_LOSS_BATCH_MEAN)
        return ambi_real_end(call, reduced("kl_div", losses, reduction));
    ambi_dim batch = ambi_ndim(log_probabilities) ? ambi_axis_size(log_probabilities, 0) : 1;
    return ambi_real_end(call, ambi_divide(total(losses), ambi_dim_scalar(batch)));
}
