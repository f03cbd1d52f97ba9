/* Stable sorting along one axis, with NaN above every number. Complex numbers are refused. */
#pragma once

#include "ir/primitive.h"

typedef struct {
    int64_t axis, descending;
    ambi_dim count; /* of the first positions that are wanted */
} ambi_argsort_attributes;

extern const ambi_primitive ambi_argsort_primitive;

typedef struct {
    int64_t axis, descending;
    ambi_dim first, count; /* the ranks that are wanted */
} ambi_sort_attributes;

/* The same as an argsort and a gather, which give its gradient. It is a primitive because sorting
 * the values themselves is several times faster, and needs no int64 for each element. */
extern const ambi_primitive ambi_sort_primitive;

/* Elements [first, first + count) of the sorted order along `axis`. A few take linear time. */
ambi_tensor *ambi_order_statistics(ambi_tensor *x, int axis, bool descending, ambi_dim first,
                                   ambi_dim count);
