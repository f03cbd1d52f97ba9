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

static void convert(ambi_patch to, ambi_patch from, int64_t steps, int64_t lines) {
    if (lines < AMBI_FEW_LINES)
        ambi_convert_patch(ambi_flip_patch(to), ambi_flip_patch(from), lines, steps);
    else
        ambi_convert_patch(to, from, steps, lines);
}

/* The block itself if it is a dense tile of the lane, and otherwise one in `memory`. */
static ambi_patch as_tile(const plan *p, ambi_patch block, int64_t lines, char *memory) {
    int64_t size = ambi_dtypes[p->lane].size;
    bool dense = block.row_stride == lines * size && (lines == 1 || block.stride == size);
    return block.dtype == p->lane && dense ? block
                                           : (ambi_patch){memory, p->lane, lines * size, size};
}

static const void *load(const plan *p, ambi_patch block, int64_t steps, int64_t lines,
                        char *memory) {
    ambi_patch tile = as_tile(p, block, lines, memory);
    if (tile.data == memory)
        convert(tile, block, steps, lines);
    return tile.data;
}

static void scan_together(const plan *p, const ambi_stretch *lines) {
    _Alignas(AMBI_ALIGNMENT) char values[TILE_BYTES], factors[TILE_BYTES];
    c128 last_row[MOST_LINES];
    ambi_scan_tile t = {.lines = lines->length};
    int64_t row_bytes = t.lines * ambi_dtypes[p->lane].size;
    for (int64_t step = 0; step < p->length; step += t.rows) {
        t.rows = ambi_min64(TILE_BYTES / row_bytes, p->length - step);
        t.x = t.factors = load(p, block_at(p, INPUT, lines, step), t.rows, t.lines, values);
        if (p->kind == AMBI_SCAN_RECURRENCE)
            t.factors = load(p, block_at(p, FACTORS, lines, step), t.rows, t.lines, factors);
        ambi_patch output = block_at(p, OUTPUT, lines, step);
        ambi_patch results = as_tile(p, output, t.lines, values);
        t.y = results.data;
        AMBI_ISA_PICK(ambi_scanners)->of[p->lane](p->kind, &t);
        if (results.data == values)
            convert(output, results, t.rows, t.lines);
        t.previous = memcpy(last_row, results.data + (t.rows - 1) * row_bytes, (size_t)row_bytes);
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
