/* Sums of products over labelled axes, as matrix products. This is einsum without its text. */
#pragma once

#include <ambi/tensor.h>

enum { AMBI_LABEL_COUNT = 128 };

/* A label for each axis of a tensor, each below AMBI_LABEL_COUNT. */
typedef struct {
    int count;
    uint8_t at[AMBI_MAX_DIMS];
} ambi_labels;

/* Multiplies the operands in `dtype`, with axes of one label aligned, and sums over the labels that
 * `output` lacks. A size of 1 broadcasts against another operand's. The caller sees to it that
 * there is an operand, that each has a label for every axis, and that the labels of `output` are
 * distinct and among theirs. `name` is the operator to blame in an error. */
ambi_tensor *ambi_contract(const char *name, ambi_tensor *const *operands,
                           const ambi_labels *inputs, int count, const ambi_labels *output,
                           ambi_dtype dtype);
