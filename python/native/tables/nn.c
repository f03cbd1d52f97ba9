/* Activations, normalisation, attention and losses. */
#include <float.h>

#include "native/table.h"
#include "ops/numpy/real.h"

#define LOSS_REDUCTION(i) ((ambi_loss_reduction)CHOICE(i, "mean", "sum", "none"))

/* The distance from 1 to the next number in the lane of `x`. */
static double lane_epsilon(ambi_tensor *x) {
    return ambi_dtype_of(x) == AMBI_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
}

static ambi_tensor *rms_norm_row(const ambi_py_call *call) {
    ambi_tensor *x = TENSOR(0);
    return ambi_rms_norm(x, DIMS(1), OPTIONAL_TENSOR(2), IS_NONE(3) ? lane_epsilon(x) : REAL(3));
}

static void require_shape_row(const ambi_py_call *call) {
    const char *layer = PyUnicode_AsUTF8(OBJECT(0));
    const char *role = layer ? PyUnicode_AsUTF8(OBJECT(1)) : NULL;
    if (role)
        ambi_require_shape(layer, role, TENSOR(2), DIMS(3));
    else
        ambi_py_fail();
}

FUNCTION(NN, softmax, "input, axis=-1", "Exponentials that sum to one along an axis.",
         ambi_softmax(TENSOR(0), INTEGER(1)))
FUNCTION(NN, log_softmax, "input, axis=-1", "The logarithm of softmax, computed without overflow.",
         ambi_log_softmax(TENSOR(0), INTEGER(1)))
FUNCTION(NN, gelu, "input, approximate='none'",
         "x times the normal distribution function of x, or its approximation by 'tanh'.",
         (CHOICE(1, "none", "tanh") ? ambi_gelu_tanh : ambi_gelu)(TENSOR(0)))
FUNCTION(NN, softplus, "input, beta=1.0", "log(1 + exp(beta x)) / beta.",
         ambi_scaled_softplus(TENSOR(0), REAL(1)))
FUNCTION(NN, leaky_relu, "input, negative_slope=0.01",
         "x where it is positive, and negative_slope * x elsewhere.",
         ambi_leaky_relu(TENSOR(0), REAL(1)))
FUNCTION(NN, prelu, "input, weight",
         "x where it is positive, and weight * x elsewhere, with one weight or one a channel.",
         ambi_prelu(TENSOR(0), TENSOR(1)))
FUNCTION(NN, elu, "input, alpha=1.0", "x where it is positive, and alpha (exp(x) - 1) elsewhere.",
         ambi_elu(TENSOR(0), REAL(1)))
FUNCTION(NN, hardtanh, "input, min_val=-1.0, max_val=1.0", "x clipped to [min_val, max_val].",
         ambi_hardtanh(TENSOR(0), REAL(1), REAL(2)))
FUNCTION(NN, relu6, "input", "x clipped to [0, 6].", ambi_relu6(TENSOR(0)))
FUNCTION(NN, hardsigmoid, "input", "relu6(x + 3) / 6.", ambi_hardsigmoid(TENSOR(0)))
FUNCTION(NN, hardswish, "input", "x * hardsigmoid(x).", ambi_hardswish(TENSOR(0)))
FUNCTION(NN, mish, "input", "x * tanh(softplus(x)).", ambi_mish(TENSOR(0)))
FUNCTION(NN, logsigmoid, "input", "log(sigmoid(x)), computed without underflow.",
         ambi_logsigmoid(TENSOR(0)))
FUNCTION(NN, glu, "input, axis=-1", "The first half of an axis times the sigmoid of the second.",
         ambi_glu(TENSOR(0), INTEGER(1)))

FUNCTION(NN, layer_norm, "input, normalized_shape, weight=None, bias=None, eps=1e-05",
         "Gives the last axes zero mean and unit variance, then scales and shifts them.",
         ambi_layer_norm(TENSOR(0), DIMS(1), OPTIONAL_TENSOR(2), OPTIONAL_TENSOR(3), REAL(4)))
FUNCTION(NN, rms_norm, "input, normalized_shape, weight=None, eps=None",
         "Divides the last axes by their root mean square, then scales them.", rms_norm_row(call))
FUNCTION(NN, group_norm, "input, num_groups, weight=None, bias=None, eps=1e-05",
         "Normalises each group of channels in each sample of [batch, channels, ...].",
         ambi_group_norm(TENSOR(0), INTEGER(1), OPTIONAL_TENSOR(2), OPTIONAL_TENSOR(3), REAL(4)))
FUNCTION(NN, batch_norm,
         "input, running_mean, running_var, weight=None, bias=None, training=False, momentum=0.1, "
         "eps=1e-05",
         "Normalises each channel of [batch, channels, ...]. Training uses the batch's statistics, "
         "and updates the running ones in place.",
         ambi_batch_norm(TENSOR(0), IS_NONE(1) ? NULL : TARGET(1), IS_NONE(2) ? NULL : TARGET(2),
                         OPTIONAL_TENSOR(3), OPTIONAL_TENSOR(4), FLAG(5), TENSOR(6), REAL(7)))
FUNCTION(NN, normalize, "input, p=2.0, axis=1, eps=1e-12", "Divides by the p-norm along an axis.",
         ambi_normalize(TENSOR(0), REAL(1), INTEGER(2), REAL(3)))
FUNCTION(NN, cosine_similarity, "x1, x2, axis=1, eps=1e-08",
         "The cosine of the angle between the vectors along an axis, whose norms are at least eps.",
         ambi_cosine_similarity(TENSOR(0), TENSOR(1), INTEGER(2), REAL(3)))

FUNCTION(NN, scaled_dot_product_attention,
         "query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None",
         "softmax(scale * query @ key.mT + attn_mask) @ value. A bool mask is true where a query "
         "sees a key, and a query that sees none gives zeros.",
         ambi_scaled_dot_product_attention(TENSOR(0), TENSOR(1), TENSOR(2), OPTIONAL_TENSOR(3),
                                           REAL(4), FLAG(5),
                                           IS_NONE(6) ? NULL : &(double){REAL(6)}))

FUNCTION(NN, cross_entropy,
         "input, target, weight=None, *, ignore_index=-100, reduction='mean', label_smoothing=0.0",
         "The loss of logits [batch, classes, ...] against integer labels or probabilities.",
         ambi_cross_entropy(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2), INTEGER(3), REAL(5),
                            LOSS_REDUCTION(4)))
FUNCTION(NN, nll_loss, "input, target, weight=None, *, ignore_index=-100, reduction='mean'",
         "The loss of log-probabilities [batch, classes, ...] against integer labels.",
         ambi_nll_loss(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2), INTEGER(3), LOSS_REDUCTION(4)))
FUNCTION(NN, mse_loss, "input, target, *, reduction='mean'", "The squared error.",
         ambi_mse_loss(TENSOR(0), TENSOR(1), LOSS_REDUCTION(2)))
FUNCTION(NN, l1_loss, "input, target, *, reduction='mean'", "The absolute error.",
         ambi_l1_loss(TENSOR(0), TENSOR(1), LOSS_REDUCTION(2)))
FUNCTION(NN, smooth_l1_loss, "input, target, *, reduction='mean', beta=1.0",
         "The absolute error, made quadratic below beta.",
         ambi_smooth_l1_loss(TENSOR(0), TENSOR(1), REAL(3), LOSS_REDUCTION(2)))
FUNCTION(NN, huber_loss, "input, target, reduction='mean', delta=1.0",
         "Half the squared error, made linear above delta.",
         ambi_huber_loss(TENSOR(0), TENSOR(1), REAL(3), LOSS_REDUCTION(2)))
FUNCTION(NN, binary_cross_entropy, "input, target, weight=None, *, reduction='mean'",
         "The loss of probabilities against targets in [0, 1].",
         ambi_binary_cross_entropy(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2), LOSS_REDUCTION(3)))
FUNCTION(NN, binary_cross_entropy_with_logits,
         "input, target, weight=None, *, reduction='mean', pos_weight=None",
         "The loss of logits against targets in [0, 1].",
         ambi_binary_cross_entropy_with_logits(TENSOR(0), TENSOR(1), OPTIONAL_TENSOR(2),
                                               OPTIONAL_TENSOR(4), LOSS_REDUCTION(3)))
FUNCTION(NN, kl_div, "input, target, *, reduction='mean', log_target=False",
         "The Kullback-Leibler divergence of the target from log-probabilities. 'batchmean' is the "
         "reduction that matches its definition.",
         ambi_kl_div(TENSOR(0), TENSOR(1), FLAG(3),
                     (ambi_loss_reduction)CHOICE(2, "mean", "sum", "none", "batchmean")))
FUNCTION(PRIVATE, require_shape, "layer, role, x, shape", "", NOTHING(require_shape_row(call)))
