/* Primitives that work on each row of the last axis, and the words that their rules are written in.
 * The inputs of each have one real dtype, unless it says otherwise. */
#pragma once

#include "ops/ops.h"

/* (x) -> y */
extern const ambi_primitive ambi_softmax_primitive, ambi_log_softmax_primitive;

/* (y's gradient, y) -> x's gradient */
extern const ambi_primitive ambi_softmax_grad_primitive, ambi_log_softmax_grad_primitive;

typedef struct {
    double eps;
    int64_t centered; /* otherwise the mean is taken to be zero, which gives RMS normalisation */
    int64_t has_weight, has_bias;
} ambi_layer_norm_attributes;

/* (x, [weight], [bias]) -> y */
extern const ambi_primitive ambi_layer_norm_primitive;

/* (y's gradient, x, weight) -> the gradients of x, the weight and the bias; or, with no weight,
 * that of x alone */
extern const ambi_primitive ambi_layer_norm_grad_primitive;

typedef struct {
    int64_t ignore_index;
    double smoothing;
    int64_t normalized; /* the scores are log-probabilities already */
} ambi_cross_entropy_attributes;

/* (scores [..., classes], int64 labels [..., 1]) -> losses [..., 1], in the scores' lane */
extern const ambi_primitive ambi_cross_entropy_primitive;

/* (the losses' gradient, scores, labels) -> the scores' gradient */
extern const ambi_primitive ambi_cross_entropy_grad_primitive;

/* Fails unless `x` is real and has a last axis. */
bool ambi_require_rows(const char *name, const ambi_array *x);

/* `x` in the dtype that its elements are computed in. NULL stays NULL. */
static inline ambi_tensor *ambi_in_lane(ambi_tensor *x) {
    return x ? ambi_astype(x, ambi_dtypes[ambi_dtype_of(x)].lane) : NULL;
}

static inline ambi_tensor *ambi_row_sum(ambi_tensor *x) {
    return ambi_sum(x, AMBI_DIMS(-1), AMBI_DEFAULT_DTYPE, true);
}

static inline ambi_tensor *ambi_row_mean(ambi_tensor *x) {
    return ambi_mean(x, AMBI_DIMS(-1), AMBI_DEFAULT_DTYPE, true);
}

/* An empty row is no error, and has some value. */
ambi_tensor *ambi_row_max(ambi_tensor *x);
