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

/* The tensor of the constant node that makes `value`, or NULL. */
ambi_tensor *ambi_constant_of(const ambi_value *value);

/* The shape rule of a primitive whose outputs are like its first inputs. */
void ambi_infer_like_inputs(const ambi_launch *call, ambi_type *types);
