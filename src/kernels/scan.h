/* Scans of strided memory along one axis, carried in int64, float64 or complex128. */
#pragma once

#include "kernels/array.h"
#include "kernels/isa.h"

typedef enum {
    AMBI_SCAN_SUM,        /* y[i] = y[i - 1] + x[i] */
    AMBI_SCAN_PROD,       /* y[i] = y[i - 1] * x[i] */
    AMBI_SCAN_RECURRENCE, /* y[i] = y[i - 1] * factors[i] + x[i] */
} ambi_scan_kind;

/* In each kind y[0] = x[0]; with `reverse`, i counts from the end. The arrays have one shape and
 * are not empty. `factors` is NULL unless the kind reads it. */
void ambi_scan(ambi_scan_kind kind, const ambi_array *x, const ambi_array *factors, int axis,
               bool reverse, const ambi_array *y);

enum { AMBI_FEW_LINES = 4 }; /* fewer than this are not worth a vector */

/* Dense matrices in which each column is a line. `y` may be `x`. */
typedef struct {
    void *y;
    const void *x, *factors;
    const void *previous; /* the row of results before these, or NULL at the start */
    int64_t rows, lines;
} ambi_scan_tile;

typedef struct {
    void (*of[AMBI_DTYPE_COUNT])(ambi_scan_kind kind, const ambi_scan_tile *tile); /* by lane */
} ambi_scan_kernels;

AMBI_ISA_DECLARE(ambi_scan_kernels, ambi_scanners);
