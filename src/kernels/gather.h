/* Reading and writing strided memory through arrays of indices.
 *
 * Every index is checked before anything is written. A write takes the indices in C order for each
 * element, so its result does not depend on the number of threads. */
#pragma once

#include "kernels/isa.h"
#include "kernels/walk.h"

/* The indices broadcast to one shape, the places. The selected elements have the other axes of the
 * indexed array, in order, with the axes of the places put in at `position`. If `aligned`, the
 * other axes broadcast against the places too, and the selected elements have the places' shape. */
typedef struct {
    const char *name; /* the operator to blame for a bad index */
    uint32_t axes;    /* that are indexed, by bit; each has one of `indices`, in order */
    int position;
    bool aligned;
    bool wraps; /* a negative index counts from the end, and is otherwise an error */
    const ambi_array *indices;
    ambi_dims places;
} ambi_selection;

/* selected = x[selection]. All the arrays of elements here have one dtype. */
void ambi_gather(const ambi_selection *selection, const ambi_array *x, const ambi_array *selected);

/* out = x, and then out[selection] = values, or += values. `out` may coincide with `x`. */
void ambi_scatter(const ambi_selection *selection, const ambi_array *x, const ambi_array *values,
                  bool add, const ambi_array *out);

/* Counts the elements that are not zero. Stores the coordinates of the first `capacity` of them, in
 * C order, as a dense [ndim, capacity] matrix. */
int64_t ambi_find_nonzero(const ambi_array *x, int64_t *coordinates, int64_t capacity);

enum { AMBI_INDEXED, AMBI_SELECTED }; /* the walkers */

/* Rows along `axis`, at given offsets in the indexed array and evenly spaced in the selected one.
 */
typedef struct {
    char *indexed, *selected;
    const int64_t *offsets;
    int64_t count, selected_step;
    int64_t size; /* of an element */
    ambi_axis axis;
} ambi_picked_rows;

typedef struct {
    void (*add[AMBI_DTYPE_COUNT])(const ambi_picked_rows *rows); /* indexed += selected */
} ambi_scatter_kernels;

AMBI_ISA_DECLARE(ambi_scatter_kernels, ambi_scatterers);
