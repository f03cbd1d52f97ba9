/* Activations, normalisation, attention and losses, as in torch.nn.functional.
 *
 * Inputs are real; integers give float32. Half types compute in float32 and round once. A weight, a
 * bias or a mask may be NULL. The simplest activations are in elementwise.h. */
#ifndef AMBI_NN_H
#define AMBI_NN_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Activations */

ambi_tensor *ambi_softmax(ambi_tensor *x, int64_t axis);
ambi_tensor *ambi_log_softmax(ambi_tensor *x, int64_t axis);
ambi_tensor *ambi_leaky_relu(ambi_tensor *x, double negative_slope);
ambi_tensor *ambi_prelu(ambi_tensor *x, ambi_tensor *weight); /* one slope, or [channels] */
ambi_tensor *ambi_elu(ambi_tensor *x, double alpha);
ambi_tensor *ambi_hardtanh(ambi_tensor *x, double low, double high); /* no gradient on a bound */
ambi_tensor *ambi_relu6(ambi_tensor *x);
ambi_tensor *ambi_hardsigmoid(ambi_tensor *x);
ambi_tensor *ambi_hardswish(ambi_tensor *x);
ambi_tensor *ambi_mish(ambi_tensor *x);
ambi_tensor *ambi_logsigmoid(ambi_tensor *x);
ambi_tensor *ambi_scaled_softplus(ambi_tensor *x, double beta); /* softplus(beta x) / beta */
ambi_tensor *ambi_glu(ambi_tensor *x, int64_t axis); /* first half * sigmoid(second half) */

/* Normalisation */

/* Over the last axes of `x`, which have the given shape, as do the weight and the bias. */
ambi_tensor *ambi_layer_norm(ambi_tensor *x, ambi_dims shape, ambi_tensor *weight,
                             ambi_tensor *bias, double eps);
ambi_tensor *ambi_rms_norm(ambi_tensor *x, ambi_dims shape, ambi_tensor *weight, double eps);

/* In these two `x` is [batch, channels, ...], and the other tensors are [channels]. */
ambi_tensor *ambi_group_norm(ambi_tensor *x, int64_t groups, ambi_tensor *weight, ambi_tensor *bias,
                             double eps);

/* Training uses the batch's statistics, and moves the running ones, which may then be NULL, toward
 * them by `momentum`, a 0-d tensor. */
ambi_tensor *ambi_batch_norm(ambi_tensor *x, ambi_tensor *running_mean, ambi_tensor *running_var,
                             ambi_tensor *weight, ambi_tensor *bias, bool training,
                             ambi_tensor *momentum, double eps);

/* x / max(norm, eps) along `axis`. `order` is positive, and may be infinite. */
ambi_tensor *ambi_normalize(ambi_tensor *x, double order, int64_t axis, double eps);

/* The sum along `axis` of the product of `a` and `b`, each broadcast and then normalised so. */
ambi_tensor *ambi_cosine_similarity(ambi_tensor *a, ambi_tensor *b, int64_t axis, double eps);

/* Attention */

/* softmax(scale * query key^T + mask) value, for [..., queries, width], [..., keys, width] and
 * [..., keys, value width]. A bool mask is true where a query sees a key, and with `causal` query i
 * sees no key beyond i. A query that sees nothing gives zeros. A NULL scale is 1 / sqrt(width).
 * The matrix of scores is never stored, except for dropout or a mask that needs a gradient. */
ambi_tensor *ambi_scaled_dot_product_attention(ambi_tensor *query, ambi_tensor *key,
                                               ambi_tensor *value, ambi_tensor *mask,
                                               double dropout, bool causal, const double *scale);

/* Losses */

/* What becomes of the losses of the elements. */
typedef enum {
    AMBI_LOSS_MEAN,
    AMBI_LOSS_SUM,
    AMBI_LOSS_NONE,
    AMBI_LOSS_BATCH_MEAN, /* the sum over the size of the first axis; for ambi_kl_div only */
} ambi_loss_reduction;

/* The usual `ignore_index`. */
#define AMBI_IGNORED_LABEL (-100)

/* `logits` are [classes] or [batch, classes, ...], and `weight` is [classes]. `target` holds either
 * labels, and lacks the axis of classes, or probabilities. With labels the mean is weighted, and
 * leaves out the ignored ones; any other label that is no class is an AMBI_INDEX_ERROR. */
ambi_tensor *ambi_cross_entropy(ambi_tensor *logits, ambi_tensor *target, ambi_tensor *weight,
                                int64_t ignore_index, double label_smoothing,
                                ambi_loss_reduction reduction);
ambi_tensor *ambi_nll_loss(ambi_tensor *log_probabilities, ambi_tensor *labels, ambi_tensor *weight,
                           int64_t ignore_index, ambi_loss_reduction reduction);

/* These warn if they must broadcast, which is nearly always a mistake. */
ambi_tensor *ambi_mse_loss(ambi_tensor *x, ambi_tensor *target, ambi_loss_reduction reduction);
ambi_tensor *ambi_l1_loss(ambi_tensor *x, ambi_tensor *target, ambi_loss_reduction reduction);
ambi_tensor *ambi_smooth_l1_loss(ambi_tensor *x, ambi_tensor *target, double beta,
                                 ambi_loss_reduction reduction);
ambi_tensor *ambi_huber_loss(ambi_tensor *x, ambi_tensor *target, double delta,
                             ambi_loss_reduction reduction);

/* Logarithms are kept above -100. A probability outside [0, 1] is an AMBI_VALUE_ERROR. */
ambi_tensor *ambi_binary_cross_entropy(ambi_tensor *probabilities, ambi_tensor *target,
                                       ambi_tensor *weight, ambi_loss_reduction reduction);
ambi_tensor *ambi_binary_cross_entropy_with_logits(ambi_tensor *logits, ambi_tensor *target,
                                                   ambi_tensor *weight,
                                                   ambi_tensor *positive_weight,
                                                   ambi_loss_reduction reduction);

/* `target` holds probabilities, or with `log_target` their logarithms. */
ambi_tensor *ambi_kl_div(ambi_tensor *log_probabilities, ambi_tensor *target, bool log_target,
                         ambi_loss_reduction reduction);

AMBI_END_API
#endif
