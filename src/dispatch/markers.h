/* The primitives that the stages of apply emit themselves. */
#pragma once

#include "ir/program.h"

typedef struct {
    ambi_tensor *value;
} ambi_constant_attributes;

extern const ambi_primitive ambi_constant_primitive;

/* A view of the input, through which no gradient flows. */
extern const ambi_primitive ambi_stop_gradient_primitive;

/* The value of input 0, whose gradient goes to input 1: what a write leaves when it is not
 * recorded. */
extern const ambi_primitive ambi_straight_through_primitive;

/* A bool tensor of shape (size, 0): how a size gets into or out of a program, at no cost. */
typedef struct {
    ambi_dim size;
} ambi_carrier_attributes;

extern const ambi_primitive ambi_carrier_primitive;

ambi_tensor *ambi_carrier(ambi_dim size);

/* The same as a node of a program that is not being traced. NULL after an error. */
ambi_value *ambi_program_add_carrier(ambi_program *program, ambi_dim size);

/* The effect that checks an ambi_condition at its place in a block. */
typedef struct {
    ambi_dim a, b;
    int64_t equal, status;
    ambi_tensor *message;
} ambi_require_attributes;

extern const ambi_primitive ambi_require_primitive;

/* The tensor of the constant node that makes `value`, or NULL. */
ambi_tensor *ambi_constant_of(const ambi_value *value);

/* Whether the node's first output is known to be zeros, given whether its first input is. */
bool ambi_gives_zeros(const ambi_node *node, bool from_zeros);

/* Whether a concrete tensor is 0-d, and has no bit set. */
bool ambi_is_scalar_zero(const ambi_tensor *x);

/* The shape rule of a primitive whose outputs are like its first inputs. */
void ambi_infer_like_inputs(const ambi_launch *call, ambi_type *types);
