/* Optimizer steps, each one pass over a parameter, its gradient and its state.
 *
 * `values` are the parameter and then its state, all of the gradient's shape. `updated` are their
 * new values, and may coincide with them. State that decays into the subnormal range becomes zero:
 * that of a dead unit would stay there for good, and arithmetic on it is many times slower. */
#pragma once

#include "kernels/isa.h"
#include "kernels/loop.h"

enum { AMBI_MAX_STEP_VALUES = 4 };

/* With g = gradient + weight_decay * parameter, the rules are
 *
 *     SGD       buffer = keep * buffer + take * g
 *               parameter -= rate * (nesterov * g + momentum * buffer)
 *     Adam      mean += (1 - keep) * (g - mean)
 *               square = keep_square * square + (1 - keep_square) * g^2
 *               parameter = shrink * parameter - rate * mean / (sqrt(square) + eps)
 *     AMSGrad   highest = max(highest, square), which takes its place in Adam's last line
 *     RMSprop   mean and square as in Adam, with keep_square for both
 *               buffer = momentum * buffer + g / (sqrt(square - mean^2) + eps)
 *               parameter -= rate * buffer
 */
typedef struct {
    double rate, weight_decay, shrink, eps;
    double keep, take, keep_square, momentum, nesterov;
} ambi_step_factors;

/* Each is followed by its state. */
typedef enum {
    AMBI_STEP_SGD,
    AMBI_STEP_SGD_MOMENTUM,              /* buffer */
    AMBI_STEP_ADAM,                      /* mean, square */
    AMBI_STEP_AMSGRAD,                   /* mean, square, highest */
    AMBI_STEP_RMSPROP,                   /* square */
    AMBI_STEP_RMSPROP_MOMENTUM,          /* square, buffer */
    AMBI_STEP_RMSPROP_CENTERED,          /* square, mean */
    AMBI_STEP_RMSPROP_MOMENTUM_CENTERED, /* square, buffer, mean */
    AMBI_STEP_RULE_COUNT,
} ambi_step_rule;

void ambi_step_run(ambi_step_rule rule, const ambi_step_factors *factors,
                   const ambi_array *gradient, const ambi_array *values, const ambi_array *updated,
                   int count);

/* Loop bodies over the factors, the gradient, the values and the updated values. */
typedef struct {
    const ambi_loop_body *f32, *f64; /* by rule */
} ambi_step_kernels;

AMBI_ISA_DECLARE(ambi_step_kernels, ambi_steps);
