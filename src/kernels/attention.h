/* Attention, tile by tile, so that the matrix of scores is never stored.
 *
 * All arrays are float32 or all are float64, with the same leading axes, each index of which is a
 * head. Inputs have any strides, and outputs are dense. With s the masked scores of a query, its
 * weights are exp(s - shift - log_total). The two are kept apart because a shift such as -1e9, from
 * a mask, would swallow the other. A query that sees no key has zeros for everything. */
#pragma once

#include "kernels/array.h"
#include "kernels/isa.h"

typedef enum {
    AMBI_ATTENTION_QUERY, /* [queries, width] */
    AMBI_ATTENTION_KEY,   /* [keys, width] */
    AMBI_ATTENTION_VALUE, /* [keys, value width] */
    AMBI_ATTENTION_MASK,  /* [queries, keys], added to the scores; may be absent */

    /* The forward pass writes these. The backward pass reads them, but for the result's gradient
     * in place of the result. */
    AMBI_ATTENTION_RESULT,    /* [queries, value width] */
    AMBI_ATTENTION_SHIFT,     /* [queries, 1] */
    AMBI_ATTENTION_LOG_TOTAL, /* [queries, 1] */

    /* The scores' gradient is weights * (the weights' gradient - baseline). */
    AMBI_ATTENTION_BASELINE, /* [queries, 1] */
    AMBI_ATTENTION_QUERY_GRAD,
    AMBI_ATTENTION_KEY_GRAD,
    AMBI_ATTENTION_VALUE_GRAD,
    AMBI_ATTENTION_ROLES,
} ambi_attention_role;

typedef struct {
    double scale;
    bool causal;
    /* As formulas that are written out have it: */
    bool nan_if_blind;  /* a query whose keys are all masked has NaN instead of zeros */
    bool mask_replaces; /* an element of the mask that is not 0 takes its score's place */
} ambi_scoring;

typedef struct {
    const ambi_array *arrays[AMBI_ATTENTION_ROLES]; /* NULL where absent */
    ambi_scoring scoring;
} ambi_attention;

void ambi_attention_forward(const ambi_attention *attention);
void ambi_attention_backward(const ambi_attention *attention);

/* What the kernels of one instruction set and dtype are given. */

enum {
    AMBI_QUERY_BLOCK = 64,
    AMBI_SCORE_TILE = 64 * AMBI_QUERY_BLOCK, /* elements */
};

/* Some queries of one head, at most AMBI_QUERY_BLOCK. */
typedef struct {
    struct {
        void *data; /* the head's first row, or NULL */
        int64_t row_stride, column_stride;
    } matrices[AMBI_ATTENTION_ROLES];
    int64_t first, count; /* which queries */
    int64_t keys, width, value_width;
    ambi_scoring scoring;
    void *scratch; /* three tiles, and AMBI_QUERY_BLOCK rows of width + value_width */
} ambi_query_block;

/* `backward` adds to the gradients of the keys and the values. */
typedef struct {
    void (*forward)(const ambi_query_block *block), (*backward)(const ambi_query_block *block);
} ambi_attention_kernels;

typedef struct {
    ambi_attention_kernels f32, f64;
} ambi_attention_kernel_sets;

AMBI_ISA_DECLARE(ambi_attention_kernel_sets, ambi_attenders);
