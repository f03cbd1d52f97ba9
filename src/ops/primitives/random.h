/* Samplers, as pure functions of a key: a uint64 tensor that holds a seed and a draw's number. */
#pragma once

#include "ir/primitive.h"
#include "kernels/random.h"

typedef struct {
    int64_t distribution; /* an ambi_distribution */
    double probability;
    int64_t dtype;
    ambi_dims shape;
} ambi_random_attributes;

extern const ambi_primitive ambi_random_primitive;

typedef struct {
    int64_t fits; /* the dtype that must be able to hold the values */
    ambi_dims shape;
} ambi_randint_attributes;

/* (key, low, high) gives int64. */
extern const ambi_primitive ambi_randint_primitive;
