/* Reading and writing through arrays of indices. kernels/gather.h explains the attributes. */
#pragma once

#include "ir/primitive.h"

#define AMBI_MAX_INDICES 14 /* so that all a scatter's inputs have a bit in AMBI_READS_IN */

/* The function that the user called, which errors name. */
typedef enum {
    AMBI_FOR_INDEX,
    AMBI_FOR_TAKE,
    AMBI_FOR_TAKE_ALONG_AXIS,
    AMBI_FOR_INDEX_ADD,
    AMBI_FOR_ONE_HOT,
    AMBI_FOR_EMBEDDING,
    AMBI_FOR_PUT,
    AMBI_FOR_PUT_ALONG_AXIS,
    AMBI_FOR_CHOOSE,
    AMBI_FOR_COMPRESS,
    AMBI_FOR_DELETE,
    AMBI_FOR_INSERT,
} ambi_gather_caller;

typedef struct {
    int64_t axes; /* by bit */
    int64_t position, aligned, wraps;
    int64_t add; /* a scatter adds instead of overwriting; 0 for a gather */
    int64_t caller;
} ambi_gather_attributes;

/* For one array of indices, whose axes take the place of `axis`. */
static inline ambi_gather_attributes ambi_along(int axis, ambi_gather_caller caller) {
    return (ambi_gather_attributes){
        .axes = INT64_C(1) << axis, .position = axis, .wraps = true, .caller = caller};
}

/* (x, indices...) gives the selected elements. */
extern const ambi_primitive ambi_gather_primitive;

/* (x, values, indices...) gives `x` with the values, broadcast, at the selected elements. */
extern const ambi_primitive ambi_scatter_primitive;

typedef struct {
    ambi_dim count;
} ambi_nonzero_attributes;

/* The coordinates of the first `count` elements that are not zero, as [ndim, count]. If there are
 * fewer, the rest are zeros. */
extern const ambi_primitive ambi_nonzero_primitive;

/* These apply the primitives, with one of `indices` for each axis. Values are cast to the dtype of
 * `x`, and ambi_scatter_into writes into `x`. */
ambi_tensor *ambi_gather_from(ambi_tensor *x, ambi_gather_attributes how,
                              ambi_tensor *const *indices);
ambi_tensor *ambi_scatter_over(ambi_tensor *x, ambi_gather_attributes how,
                               ambi_tensor *const *indices, ambi_tensor *values);
void ambi_scatter_into(ambi_tensor *x, ambi_gather_attributes how, ambi_tensor *const *indices,
                       ambi_tensor *values);
