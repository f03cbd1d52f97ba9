#include "kernels/scan.h"

#include <string.h>

#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/walk.h"

enum { GRAIN = 8192, TILE_BYTES = 16384, MOST_LINES = 256 };
enum { INPUT, FACTORS, OUTPUT }; /* the walkers */

typedef struct {
    ambi_scan_kind kind;
    ambi_dtype lane;
    ambi_patch arrays[AMBI_WALKERS]; /* rows are steps of the scan, and columns are lines */
    ambi_walk lines;
    int64_t length, lines_at_once;
} plan;

static ambi_patch block_at(const plan *p, int walker, const ambi_stretch *lines, int64_t step) {
    ambi_patch block = p->arrays[walker];
    block.data += lines->offsets[walker] + step * block.row_stride;
    return block;
}

static ambi_patch transposed(ambi_patch block) {
    return (ambi_patch){block.data, block.dtype, block.stride, block.row_stride};
}

static void convert(ambi_patch to, ambi_patch from, int64_t steps, int64_t lines) {
    if (lines < AMBI_FEW_LINES)
        ambi_convert_patch(transposed(to), transposed(from), lines, steps);
    else
        ambi_convert_patch(to, from, steps, lines);
}

static void scan_together(const plan *p, const ambi_stretch *lines) {
    _Alignas(AMBI_ALIGNMENT) char values[TILE_BYTES], factors[TILE_BYTES];
    int64_t size = ambi_dtypes[p->lane].size, row_bytes = lines->length * size;
    for (int64_t step = 0, steps; step < p->length; step += steps) {
        int64_t carried = step > 0;
        steps = ambi_min64(TILE_BYTES / row_bytes - carried, p->length - step);
        ambi_patch tile = {values + carried * row_bytes, p->lane, row_bytes, size};
        convert(tile, block_at(p, INPUT, lines, step), steps, lines->length);
        if (p->kind == AMBI_SCAN_RECURRENCE)
            convert((ambi_patch){factors + carried * row_bytes, p->lane, row_bytes, size},
                    block_at(p, FACTORS, lines, step), steps, lines->length);
        AMBI_ISA_PICK(ambi_scanners)
            ->of[p->lane](p->kind, values, factors, carried + steps, lines->length);
        convert(block_at(p, OUTPUT, lines, step), tile, steps, lines->length);
        memmove(values, tile.data + (steps - 1) * row_bytes, (size_t)row_bytes);
    }
}

static void scan_lines(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    while (begin < end) {
        ambi_stretch lines =
            ambi_walk_at(&p->lines, begin, ambi_min64(end - begin, p->lines_at_once));
        scan_together(p, &lines);
        begin += lines.length;
    }
}

static ambi_dtype widest_of_kind(ambi_dtype dtype) {
    if (ambi_is_kind(dtype, AMBI_EXACT))
        return dtype == AMBI_UINT64 ? AMBI_UINT64 : AMBI_INT64;
    return ambi_is_kind(dtype, AMBI_REAL) ? AMBI_FLOAT64 : AMBI_COMPLEX128;
}

void ambi_scan(ambi_scan_kind kind, const ambi_array *x, const ambi_array *factors, int axis,
               bool reverse, const ambi_array *y) {
    const ambi_array *arrays[AMBI_WALKERS] = {x, factors ? factors : x, y};
    plan p = {kind, widest_of_kind(y->dtype)};
    p.length = x->shape[axis];
    ambi_walk_start(&p.lines);
    for (int other = 0; other < x->ndim; other++) {
        ambi_axis across = {other == axis ? 1 : x->shape[other], {0}};
        for (int i = 0; i < AMBI_WALKERS; i++)
            across.strides[i] = ambi_byte_stride(arrays[i], other);
        ambi_walk_add(&p.lines, across);
    }
    for (int i = 0; i < AMBI_WALKERS; i++) {
        int64_t stride = ambi_byte_stride(arrays[i], axis);
        char *first = (char *)arrays[i]->data + (reverse ? (p.length - 1) * stride : 0);
        p.arrays[i] = (ambi_patch){first, arrays[i]->dtype, reverse ? -stride : stride,
                                   p.lines.inner.strides[i]};
    }
    /* Lines that are long and contiguous are best taken one by one, with no transposition. */
    p.lines_at_once = y->strides[axis] == 1 && p.length >= 32 ? 1 : MOST_LINES;
    ambi_parallel_for(p.lines.count, ambi_ceil_div(GRAIN, p.length), scan_lines, &p);
}
