/* Strided memory, which is all that kernels know of tensors. */
#pragma once

#include <ambi/dims.h>
#include <ambi/dtype.h>

#include "kernels/scalar/types.h"

#define AMBI_DTYPE_COUNT (AMBI_COMPLEX128 + 1)
#define AMBI_DEVICE_COUNT (AMBI_CPU + 1)

/* Strides count elements, and may be zero or negative. Nothing here is owned. */
typedef struct {
    void *data;
    ambi_dtype dtype;
    int ndim;
    const int64_t *shape, *strides;
} ambi_array;

/* Bits, so that a set of kinds is a mask. */
typedef enum {
    AMBI_BOOLEAN = 1,
    AMBI_SIGNED = 2,
    AMBI_UNSIGNED = 4,
    AMBI_REAL = 8,
    AMBI_COMPLEX = 16,
    AMBI_INTEGER = AMBI_SIGNED | AMBI_UNSIGNED,
    AMBI_EXACT = AMBI_BOOLEAN | AMBI_INTEGER,
    AMBI_INEXACT = AMBI_REAL | AMBI_COMPLEX,
    AMBI_ORDERED = AMBI_EXACT | AMBI_REAL,
    AMBI_NUMBER = AMBI_INTEGER | AMBI_INEXACT,
    AMBI_ANY_KIND = AMBI_EXACT | AMBI_INEXACT,
} ambi_kind;

typedef struct {
    const char *name, *c_type;
    int64_t size;
    ambi_kind kind;
    ambi_dtype lane; /* the dtype that its elements are computed in */
} ambi_dtype_facts;

extern const ambi_dtype_facts ambi_dtypes[AMBI_DTYPE_COUNT];

static inline bool ambi_is_kind(ambi_dtype dtype, int kinds) {
    return (ambi_dtypes[dtype].kind & kinds) != 0;
}

static inline int64_t ambi_array_count(const ambi_array *array) {
    uint64_t count = 1; /* unsigned, as the sizes before a zero may have any product */
    for (int axis = 0; axis < array->ndim; axis++)
        count *= (uint64_t)array->shape[axis];
    return (int64_t)count;
}

/* Whether the elements lie in C order with no gaps. */
bool ambi_array_is_dense(const ambi_array *array);

/* Whether the two address the same elements in the same order. */
bool ambi_arrays_coincide(const ambi_array *a, const ambi_array *b);

/* Whether the ranges of memory that the two span meet. */
bool ambi_arrays_overlap(const ambi_array *a, const ambi_array *b);

/* Work to do on each block of a result as soon as it is final, while it is still in cache. The
 * result is seen as a matrix whose columns are its last axis. The kernel calls `run` from inside
 * its parallel region, and covers each element once. `run` may overwrite the block. */
typedef struct {
    void (*run)(const void *context, int64_t row, int64_t rows, int64_t column, int64_t columns);
    const void *context;
} ambi_epilogue;
