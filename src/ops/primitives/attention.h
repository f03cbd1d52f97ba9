/* Attention. kernels/attention.h gives the operands' shapes and meanings. Nothing broadcasts. */
#pragma once

#include "ops/ops.h"

typedef struct {
    double scale;
    int64_t causal, nan_if_blind, mask_replaces;
} ambi_attention_attributes;

/* (query, key, value, [mask]) -> result, shift, log total. To gradients, the shift is a constant.
 */
extern const ambi_primitive ambi_attention_primitive;

/* (query, key, value, the result's gradient, shift, log total, baseline, [mask]) -> the gradients
 * of the query, the key and the value */
extern const ambi_primitive ambi_attention_grad_primitive;

/* The whole matrix of weights, [..., queries, keys], from plain operators, which broadcast. */
ambi_tensor *ambi_attention_weights(ambi_tensor *query, ambi_tensor *key, ambi_tensor *mask,
                                    const ambi_attention_attributes *attributes);

/* What those are the softmax of. */
ambi_tensor *ambi_attention_scores(ambi_tensor *query, ambi_tensor *key, ambi_tensor *mask,
                                   const ambi_attention_attributes *a);
