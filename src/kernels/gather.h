/* Reading and writing strided memory through arrays of indices.
 *
 * A scatter checks every index before it writes. It takes the indices in C order for each element,
 * so its result does not depend on the number of threads. Nothing here allocates. */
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

/* out = x, and then out[selection] = values, or += values. `out` may coincide with `x`, and
 * overlaps nothing else. */
void ambi_scatter(const ambi_selection *selection, const ambi_array *x, const ambi_array *values,
                  bool add, const ambi_array *out);

enum { AMBI_INDEXED, AMBI_SELECTED }; /* the walkers */

/* Rows along `axis`, at given offsets in the indexed array and evenly spaced in the selected one.
 * The same rows are taken at each step along `repeats`. */
typedef struct {
    char *indexed, *selected;
    const int64_t *offsets;
    int64_t count, selected_step;
    int64_t size; /* of an element */
    ambi_axis axis, repeats;
} ambi_picked_rows;

/* An indexed axis. `wrap` is added to a negative index, and is `size` or 0. */
typedef struct {
    int64_t size, wrap, stride;
} ambi_index_range;

typedef struct {
    bool (*in_range)(const int64_t *indices, int64_t count, ambi_index_range range);
    /* Stores the offsets of the indices, or adds them. Returns whether all were in range. */
    bool (*offsets)(int64_t *offsets, bool add, const int64_t *indices, int64_t count,
                    ambi_index_range range);
    void (*add_ramp)(int64_t *offsets, int64_t count, int64_t first, int64_t step);
    void (*add[AMBI_DTYPE_COUNT])(const ambi_picked_rows *rows); /* indexed += selected */
} ambi_scatter_kernels;

AMBI_ISA_DECLARE(ambi_scatter_kernels, ambi_scatterers);
