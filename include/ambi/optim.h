/* Optimizer steps and gradient clipping, with PyTorch's formulas.
 *
 * A step updates one parameter and its state in place, from the parameter's gradient, and does
 * nothing if there is none. It is not differentiated. State starts as zeros: `step` is a 0-d int64
 * tensor that counts the updates, and the rest has the shape of the parameter and any real dtype.
 * Keep it in float32 for a half type, in which a mean of squares underflows.
 *
 * Hyperparameters are 0-d tensors, so that a traced step follows later writes to them; ambi_scalar
 * gives a fixed one. NULL stands for the default in the comment, and NULL options for all of them.
 */
#ifndef AMBI_OPTIM_H
#define AMBI_OPTIM_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Stochastic gradient descent. */
typedef struct {
    ambi_tensor *lr;                                  /* 0.001 */
    ambi_tensor *momentum, *dampening, *weight_decay; /* 0 */
    bool nesterov;
    uintptr_t reserved[8];
} ambi_sgd_options;

/* Without momentum, `momentum_buffer` and `step` may be NULL. */
void ambi_sgd_step(ambi_tensor *parameter, ambi_tensor *momentum_buffer, ambi_tensor *step,
                   const ambi_sgd_options *options);

/* Adam and AdamW. */
typedef struct {
    ambi_tensor *lr;            /* 0.001 */
    ambi_tensor *beta1, *beta2; /* 0.9, 0.999 */
    ambi_tensor *eps;           /* 1e-8 */
    ambi_tensor *weight_decay;  /* 0 */
    bool decoupled;             /* AdamW: the decay shrinks the parameter, and skips the moments */
    uintptr_t reserved[8];
} ambi_adam_options;

/* It needs both moments, and `step`. */
void ambi_adam_step(ambi_tensor *parameter, ambi_tensor *exp_avg, ambi_tensor *exp_avg_sq,
                    ambi_tensor *step, const ambi_adam_options *options);

/* The same as AMSGrad, which divides by the highest `exp_avg_sq` so far. */
void ambi_amsgrad_step(ambi_tensor *parameter, ambi_tensor *exp_avg, ambi_tensor *exp_avg_sq,
                       ambi_tensor *max_exp_avg_sq, ambi_tensor *step,
                       const ambi_adam_options *options);

/* RMSprop. */
typedef struct {
    ambi_tensor *lr;                      /* 0.01 */
    ambi_tensor *alpha;                   /* 0.99 */
    ambi_tensor *eps;                     /* 1e-8 */
    ambi_tensor *weight_decay, *momentum; /* 0 */
    uintptr_t reserved[8];
} ambi_rmsprop_options;

/* Passing `grad_avg` selects the centered variant. It may be NULL, as may `step`, and
 * `momentum_buffer` without momentum. */
void ambi_rmsprop_step(ambi_tensor *parameter, ambi_tensor *square_avg,
                       ambi_tensor *momentum_buffer, ambi_tensor *grad_avg, ambi_tensor *step,
                       const ambi_rmsprop_options *options);

/* Scales the gradients so that their joint norm is at most `max_norm`, and returns what that norm
 * was. `order` is positive, and may be infinite. */
ambi_tensor *ambi_clip_grad_norm(ambi_tensor *const *parameters, int count, ambi_tensor *max_norm,
                                 double order);

/* Clips each element of the gradients to [-limit, limit]. */
void ambi_clip_grad_value(ambi_tensor *const *parameters, int count, ambi_tensor *limit);

AMBI_END_API
#endif
