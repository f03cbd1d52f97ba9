/* What the classes of ambi.optim and the gradient clipping functions call. */
#include "native/table.h"

#define STATE(i) (IS_NONE(i) ? NULL : TARGET(i))

static void adam_step_row(const ambi_py_call *call) {
    ambi_adam_options options = {TENSOR(5), TENSOR(6), TENSOR(7), TENSOR(8), TENSOR(9), FLAG(10)};
    if (IS_NONE(3))
        ambi_adam_step(TARGET(0), TARGET(1), TARGET(2), TARGET(4), &options);
    else
        ambi_amsgrad_step(TARGET(0), TARGET(1), TARGET(2), TARGET(3), TARGET(4), &options);
}

static ambi_tensor *clip_grad_norm_row(const ambi_py_call *call) {
    ambi_py_tensors parameters = TENSORS(0);
    return ambi_clip_grad_norm(parameters.at, parameters.count, TENSOR(1), REAL(2));
}

static void clip_grad_value_row(const ambi_py_call *call) {
    ambi_py_tensors parameters = TENSORS(0);
    ambi_clip_grad_value(parameters.at, parameters.count, TENSOR(1));
}

FUNCTION(PRIVATE, sgd_step,
         "parameter, momentum_buffer, step, lr, momentum, dampening, weight_decay, nesterov",
         "Updates one parameter and its state by stochastic gradient descent.",
         NOTHING(ambi_sgd_step(TARGET(0), STATE(1), STATE(2),
                               &(ambi_sgd_options){TENSOR(3), TENSOR(4), TENSOR(5), TENSOR(6),
                                                   FLAG(7)})))
FUNCTION(PRIVATE, adam_step,
         "parameter, exp_avg, exp_avg_sq, max_exp_avg_sq, step, lr, beta1, beta2, eps, "
         "weight_decay, decoupled",
         "Updates one parameter and its state by Adam, AdamW or AMSGrad.",
         NOTHING(adam_step_row(call)))
FUNCTION(PRIVATE, rmsprop_step,
         "parameter, square_avg, momentum_buffer, grad_avg, step, lr, alpha, eps, weight_decay, "
         "momentum",
         "Updates one parameter and its state by RMSprop.",
         NOTHING(ambi_rmsprop_step(TARGET(0), TARGET(1), STATE(2), STATE(3), STATE(4),
                                   &(ambi_rmsprop_options){TENSOR(5), TENSOR(6), TENSOR(7),
                                                           TENSOR(8), TENSOR(9)})))
FUNCTION(PRIVATE, clip_grad_norm, "parameters, max_norm, norm_type -> Tensor",
         "Scales gradients down to a joint norm, and returns the norm that they had.",
         clip_grad_norm_row(call))
FUNCTION(PRIVATE, clip_grad_value, "parameters, limit", "Clips each element of the gradients.",
         NOTHING(clip_grad_value_row(call)))
