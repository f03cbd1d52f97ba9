/* Sorting gives positions only. Values, and with them gradients, come from a gather. */
#pragma once

#include "ir/primitive.h"

typedef struct {
    int64_t axis, descending;
    ambi_dim count; /* of the first positions that are wanted */
} ambi_argsort_attributes;

extern const ambi_primitive ambi_argsort_primitive;
