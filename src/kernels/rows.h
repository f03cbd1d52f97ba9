/* Kernels that work on each row of the last axis: softmax, normalisation and cross-entropy.
 *
 * A row is read several times while it is in cache, so the backward kernels compute its statistics
 * again instead of keeping them. Operands are real, with any strides, unless a function says
 * otherwise. Those that have one element a row have a last axis of size 1. */
#pragma once

#include "kernels/isa.h"
#include "kernels/loop.h"

void ambi_softmax_rows(const ambi_array *y, const ambi_array *x, bool logarithm);
void ambi_softmax_grad_rows(const ambi_array *x_grad, const ambi_array *y_grad, const ambi_array *y,
                            bool logarithm);

typedef struct {
    double eps;
    bool centered; /* otherwise the mean is taken to be zero, which gives RMS normalisation */
} ambi_norm_settings;

/* `weight` and `bias` may be NULL. */
void ambi_norm_rows(const ambi_array *y, const ambi_array *x, const ambi_array *weight,
                    const ambi_array *bias, const ambi_norm_settings *settings);

/* `grads` are those of x, the weight and the bias, and are dense. If `weight` is NULL, there is
 * only the first. */
void ambi_norm_grad_rows(const ambi_array *grads, const ambi_array *y_grad, const ambi_array *x,
                         const ambi_array *weight, const ambi_norm_settings *settings);

typedef struct {
    int64_t ignored; /* the label of rows that count for nothing */
    double smoothing;
    bool normalized; /* the scores are log-probabilities already */
} ambi_entropy_settings;

/* Both fail on a label that is no class. */
void ambi_entropy_rows(const ambi_array *loss, const ambi_array *scores, const ambi_array *labels,
                       const ambi_entropy_settings *settings);
void ambi_entropy_grad_rows(const ambi_array *scores_grad, const ambi_array *loss_grad,
                            const ambi_array *scores, const ambi_array *labels,
                            const ambi_entropy_settings *settings);

/* Hands a struct to a loop body. As a per-row operand of its own dtype it is never copied, so the
 * body sees this very address. */
static inline ambi_array ambi_settings_operand(const void *settings) {
    return (ambi_array){(void *)settings, AMBI_UINT8, 0, NULL, NULL};
}

/* Some dense rows of ambi_norm_grad_rows, in their lane. The last two are sums that these rows are
 * added to, unless `weight` is NULL. */
typedef struct {
    const ambi_norm_settings *settings;
    int64_t rows, columns;
    const void *y_grad, *x, *weight;
    void *x_grad, *weight_grad, *bias_grad;
} ambi_norm_grad_block;

/* The loop bodies take the settings, then the inputs in the order above, then the output. */
typedef struct {
    ambi_loop_body softmax, softmax_grad, norm, plain_norm, entropy, entropy_grad;
    void (*norm_grad)(const ambi_norm_grad_block *block);
} ambi_row_kernels;

typedef struct {
    const ambi_row_kernels *f32, *f64;
} ambi_row_kernel_sets;

AMBI_ISA_DECLARE(ambi_row_kernel_sets, ambi_rows);
