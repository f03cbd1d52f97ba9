#include "ops/primitives/optim.h"

#include <stdlib.h>

#include "base/memory.h"
#include "ops/global/layouts.h"
#include "ops/numpy/real.h"

typedef struct {
    ambi_tensor *given;
    double fallback;
} hyperparameter;

/* State that was made before its parameter went to other ranks goes after it. On the same ranks it
 * keeps its layout, so that it can be split where the parameter is not. */
static void bring_along(const char *name, ambi_tensor *state, ambi_tensor *parameter) {
    const ambi_sharding *wanted = ambi_sharding_like(parameter);
    const ambi_sharding *now = wanted ? ambi_sharding_like(state) : NULL;
    if (!wanted || (now && now->placement == wanted->placement))
        return;
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "%s: the parameter was placed on %s after its state was made, and a program "
                  "cannot move that; take one step eagerly, or place the state",
                  name, AMBI_PLACEMENT_TEXT(wanted->placement));
    else
        ambi_place(state, wanted->placement, ambi_sbp_in(wanted));
}

/* `values` are the parameter and its state, of which NULL ones are left out. */
static void take_step(const ambi_primitive *primitive, const void *attributes,
                      ambi_tensor *const *values, int value_count, ambi_tensor *step,
                      const hyperparameter *settings, int setting_count) {
    ambi_scope scope = ambi_scope_open();
    bool was_recording = ambi_set_recording(false);
    ambi_tensor *present, *gradient = ambi_grad_if_present(values[0], &present);
    if (gradient && ambi_ok()) {
        ambi_tensor *inputs[12];
        int count = 0;
        for (int i = 1; i < value_count; i++)
            if (values[i])
                bring_along(primitive->name, values[i], values[0]);
        for (int i = 0; i < value_count; i++)
            if (values[i])
                inputs[count++] = values[i];
        /* Every rank of the job counts the steps in a local tensor, so none need be told. */
        ambi_tensor *counter = step ? step : ambi_zeros(AMBI_NO_DIMS, AMBI_INT64);
        ambi_tensor *placed = ambi_placed_with(counter, values[0]);
        inputs[count++] = placed == counter ? counter : ambi_copy(placed);
        present = present ? present : ambi_boolean(true);
        int written = count;
        inputs[count++] = gradient;
        inputs[count++] = ambi_placed_with(present, values[0]);
        for (int i = 0; i < setting_count; i++)
            inputs[count++] = settings[i].given ? ambi_placed_with(settings[i].given, values[0])
                                                : ambi_scalar(settings[i].fallback);
        ambi_apply_into(primitive, attributes, inputs, count, inputs, written);
        if (placed != counter)
            ambi_add_into(counter, ambi_to_layout(present, NULL));
    }
    ambi_set_recording(was_recording);
    ambi_scope_close(scope);
}

void ambi_sgd_step(ambi_tensor *parameter, ambi_tensor *momentum_buffer, ambi_tensor *step,
                   const ambi_sgd_options *options) {
    ambi_sgd_options o = options ? *options : (ambi_sgd_options){0};
    AMBI_REQUIRE_UNSET("sgd_step", o.reserved);
    hyperparameter settings[] = {
        {o.lr, 1e-3}, {o.momentum, 0}, {o.dampening, 0}, {o.weight_decay, 0}};
    if (momentum_buffer && !step)
        ambi_fail(AMBI_VALUE_ERROR, "sgd_step: a momentum buffer needs a step count");
    take_step(&ambi_sgd_step_primitive, &(ambi_sgd_attributes){momentum_buffer != NULL, o.nesterov},
              AMBI_TENSORS(parameter, momentum_buffer), step, settings, AMBI_COUNT(settings));
}

static void adam(ambi_tensor *parameter, ambi_tensor *exp_avg, ambi_tensor *exp_avg_sq,
                 ambi_tensor *highest, ambi_tensor *step, const ambi_adam_options *options) {
    ambi_adam_options o = options ? *options : (ambi_adam_options){0};
    AMBI_REQUIRE_UNSET("adam_step", o.reserved);
    hyperparameter settings[] = {
        {o.lr, 1e-3}, {o.beta1, 0.9}, {o.beta2, 0.999}, {o.eps, 1e-8}, {o.weight_decay, 0}};
    if (!exp_avg || !exp_avg_sq || !step)
        ambi_fail(AMBI_VALUE_ERROR, "adam_step: both moments and the step count are needed");
    take_step(&ambi_adam_step_primitive, &(ambi_adam_attributes){o.decoupled, highest != NULL},
              AMBI_TENSORS(parameter, exp_avg, exp_avg_sq, highest), step, settings,
              AMBI_COUNT(settings));
}

void ambi_adam_step(ambi_tensor *parameter, ambi_tensor *exp_avg, ambi_tensor *exp_avg_sq,
                    ambi_tensor *step, const ambi_adam_options *options) {
    adam(parameter, exp_avg, exp_avg_sq, NULL, step, options);
}

void ambi_amsgrad_step(ambi_tensor *parameter, ambi_tensor *exp_avg, ambi_tensor *exp_avg_sq,
                       ambi_tensor *max_exp_avg_sq, ambi_tensor *step,
                       const ambi_adam_options *options) {
    if (!max_exp_avg_sq)
        ambi_fail(AMBI_VALUE_ERROR, "amsgrad_step: max_exp_avg_sq is needed");
    adam(parameter, exp_avg, exp_avg_sq, max_exp_avg_sq, step, options);
}

void ambi_rmsprop_step(ambi_tensor *parameter, ambi_tensor *square_avg,
                       ambi_tensor *momentum_buffer, ambi_tensor *grad_avg, ambi_tensor *step,
                       const ambi_rmsprop_options *options) {
    ambi_rmsprop_options o = options ? *options : (ambi_rmsprop_options){0};
    AMBI_REQUIRE_UNSET("rmsprop_step", o.reserved);
    hyperparameter settings[] = {
        {o.lr, 1e-2}, {o.alpha, 0.99}, {o.eps, 1e-8}, {o.weight_decay, 0}, {o.momentum, 0}};
    if (!square_avg)
        ambi_fail(AMBI_VALUE_ERROR, "rmsprop_step: square_avg is needed");
    take_step(&ambi_rmsprop_step_primitive,
              &(ambi_rmsprop_attributes){momentum_buffer != NULL, grad_avg != NULL},
              AMBI_TENSORS(parameter, square_avg, momentum_buffer, grad_avg), step, settings,
              AMBI_COUNT(settings));
}

/* Clipping. A gradient that turns out to be absent reads as zeros, which change no norm. */

static ambi_tensor *gradient_of(ambi_tensor *parameter) {
    ambi_tensor *present;
    return ambi_grad_if_present(parameter, &present);
}

static ambi_tensor *joint_norm(ambi_tensor *const *parameters, int count, double order) {
    ambi_tensor **norms = ambi_allocate((size_t)(count + 1) * sizeof *norms);
    int found = 0;
    for (int i = 0; i < count && norms; i++) {
        ambi_tensor *gradient = gradient_of(parameters[i]);
        if (!gradient)
            continue;
        ambi_scope scope = ambi_scope_open();
        gradient = ambi_is_kind(ambi_dtype_of(gradient), AMBI_COMPLEX) ? ambi_abs(gradient)
                                                                       : ambi_in_lane(gradient);
        ambi_tensor *norm =
            ambi_norm_of_order("clip_grad_norm", gradient, order, AMBI_ALL_AXES, false);
        if (ambi_sharding_like(norm)) /* the stages of a pipeline are on different ranks */
            norm = ambi_to_layout(norm, ambi_broadcast_over(ambi_world_placement()));
        norms[found++] = ambi_scope_return(scope, norm);
    }
    ambi_tensor *all = found ? ambi_stack(norms, found, 0) : ambi_zeros(AMBI_DIMS(1), AMBI_FLOAT32);
    free(norms);
    return ambi_norm_of_order("clip_grad_norm", all, order, AMBI_ALL_AXES, false);
}

ambi_tensor *ambi_clip_grad_norm(ambi_tensor *const *parameters, int count, ambi_tensor *max_norm,
                                 double order) {
    if (!ambi_require_shape("clip_grad_norm", "max_norm", max_norm, AMBI_NO_DIMS))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    bool was_recording = ambi_set_recording(false);
    ambi_tensor *norm = joint_norm(parameters, count, order);
    ambi_tensor *ratio = ambi_divide(max_norm, ambi_add(norm, ambi_scalar(1e-6)));
    ambi_tensor *scale = ambi_astype(ambi_minimum(ratio, ambi_scalar(1)), ambi_dtype_of(norm));
    scale = ambi_to_layout(scale, NULL);
    for (int i = 0; i < count; i++) {
        ambi_scope turn = ambi_scope_open();
        ambi_tensor *gradient = gradient_of(parameters[i]);
        if (gradient)
            ambi_assign(gradient, ambi_multiply(gradient, scale));
        ambi_scope_close(turn);
    }
    ambi_set_recording(was_recording);
    return ambi_scope_return(scope, norm);
}

void ambi_clip_grad_value(ambi_tensor *const *parameters, int count, ambi_tensor *limit) {
    ambi_require_shape("clip_grad_value", "the limit", limit, AMBI_NO_DIMS);
    bool was_recording = ambi_set_recording(false);
    for (int i = 0; i < count; i++) {
        ambi_scope scope = ambi_scope_open();
        ambi_tensor *gradient = gradient_of(parameters[i]);
        if (gradient) {
            ambi_tensor *high = ambi_full(AMBI_NO_DIMS, limit, ambi_dtype_of(gradient));
            ambi_assign(gradient, ambi_clip(gradient, ambi_negative(high), high));
        }
        ambi_scope_close(scope);
    }
    ambi_set_recording(was_recording);
}
