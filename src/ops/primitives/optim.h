/* Optimizer steps. The inputs of each are
 *
 *     parameter, state..., step, gradient, present, hyperparameters...
 *
 * and its outputs are the new values of those before the gradient, which are the old ones if
 * `present` is false. `step` is int64, `present` is bool, and the hyperparameters have any ordered
 * dtype; all those are 0-d. The rest have any real dtypes, and are computed in the
 * parameter's lane. */
#pragma once

#include "ops/ops.h"

typedef struct {
    int64_t buffered, nesterov;
} ambi_sgd_attributes;

/* State: [momentum buffer]. Hyperparameters: lr, momentum, dampening, weight decay. */
extern const ambi_primitive ambi_sgd_step_primitive;

typedef struct {
    int64_t decoupled, amsgrad;
} ambi_adam_attributes;

/* State: mean, mean square, [highest mean square].
 * Hyperparameters: lr, beta1, beta2, eps, weight decay. */
extern const ambi_primitive ambi_adam_step_primitive;

typedef struct {
    int64_t buffered, centered;
} ambi_rmsprop_attributes;

/* State: mean square, [momentum buffer], [mean].
 * Hyperparameters: lr, alpha, eps, weight decay, momentum. */
extern const ambi_primitive ambi_rmsprop_step_primitive;
