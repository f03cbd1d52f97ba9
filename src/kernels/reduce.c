/* The kept axes and the reduced ones are two walks, and their inner axes span the tiles that a
 * reducer folds: by rows if the reduced one is the closer in memory, otherwise by columns. A range
 * of reduced elements is halved until it is a leaf, so rounding errors grow with its logarithm. */
#include "kernels/reduce.h"

#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/walk.h"

enum {
    GRAIN = 32768,       /* elements that are worth a thread */
    BLOCK_BYTES = 4096,  /* of the accumulators that advance together */
    STAGE_BYTES = 16384, /* of a converted tile */
    LEAF_FOLDS = 128,    /* rows, stretches or vectors that an accumulator takes in a leaf */
    NARROW = 64,         /* columns that are too few to keep the vectors busy */
    WIDENING = 16,       /* narrow rows that are folded as one */
    SHORT = 8,           /* elements side by side that are too few to fold where they lie */
    SHORT_SEARCH = 64,   /* or to search there, if they are narrow */
    PROBE = 1024,        /* elements to try first, if a few may settle the result */
};

enum { INPUT, OUTPUT }; /* the walkers; the output's strides count elements */

typedef struct {
    const ambi_reducer *reducer;
    const char *data;
    ambi_dtype dtype, lane, result; /* of the input, of the tiles, and in the accumulators */
    ambi_walk kept, reduced;
    int64_t copies; /* of each element, along reduced axes of stride 0 that the walk leaves out */
    bool by_rows, staged, ordered; /* `ordered`: positions matter */
    bool rounds;                   /* so the order of the folds matters */
    const ambi_array *out;
    char *partials; /* each part's accumulators, if threads share the reduced range */
} plan;

/* Stride 0 goes outside, where it costs the least. */
static uint64_t distance(const ambi_axis *axis) {
    return (uint64_t)llabs(axis->strides[INPUT]) - 1;
}

static void walk_in_order(ambi_walk *walk, ambi_axis *axes, int count, bool of_memory) {
    for (int i = 1; i < count && of_memory; i++) {
        for (int j = i; j > 0 && distance(&axes[j - 1]) < distance(&axes[j]); j--) {
            ambi_axis inner = axes[j - 1];
            axes[j - 1] = axes[j];
            axes[j] = inner;
        }
    }
    ambi_walk_start(walk);
    for (int i = 0; i < count; i++)
        ambi_walk_add(walk, axes[i]);
}

static void lay_out(plan *p, const ambi_array *in, uint32_t axes) {
    ambi_axis kept[AMBI_MAX_DIMS], reduced[AMBI_MAX_DIMS];
    int kept_count = 0, reduced_count = 0;
    bool empty = ambi_array_count(in) == 0;
    p->copies = 1;
    for (int axis = 0; axis < in->ndim; axis++) {
        int64_t size = in->shape[axis], stride = empty ? 0 : ambi_byte_stride(in, axis);
        if (!(axes >> axis & 1)) {
            kept[kept_count++] = (ambi_axis){size, {stride, p->out->strides[axis]}};
            continue;
        }
        /* An extreme is first found in the first copy, and leading axes add nothing to where. */
        if (stride == 0 && !empty && (!p->ordered || reduced_count == 0)) {
            p->copies *= p->ordered ? 1 : size;
            continue;
        }
        if (stride < 0 && !p->ordered) {
            p->data += (size - 1) * stride;
            stride = -stride;
        }
        reduced[reduced_count++] = (ambi_axis){empty ? 0 : size, {stride}};
    }
    walk_in_order(&p->kept, kept, kept_count, true);
    walk_in_order(&p->reduced, reduced, reduced_count, !p->ordered);
    p->by_rows = p->kept.count == 1 || distance(&p->reduced.inner) < distance(&p->kept.inner);
    /* Short rows are transposed. So are a few columns, unless they can be widened. */
    int64_t too_few = !p->ordered                     ? SHORT
                      : ambi_dtypes[p->lane].size < 8 ? SHORT_SEARCH
                                                      : 2 * SHORT;
    if (p->by_rows && p->reduced.inner.size < too_few && p->kept.inner.size >= NARROW)
        p->by_rows = false;
    else if (p->ordered && p->kept.inner.size < SHORT && p->reduced.inner.size >= NARROW)
        p->by_rows = true;
    const ambi_axis *columns = p->by_rows ? &p->reduced.inner : &p->kept.inner;
    p->staged = p->dtype != p->lane || columns->strides[INPUT] != ambi_dtypes[p->lane].size;
}

/* Whether `columns` are few, and the rows of a tile follow one another without gaps. */
static bool widens(const plan *p, int64_t columns) {
    int64_t bytes = columns * p->reducer->size;
    return !p->by_rows && !p->ordered && columns < NARROW && bytes * WIDENING <= BLOCK_BYTES &&
           (p->staged || p->reduced.inner.strides[INPUT] == bytes);
}

static void fold_tile(const plan *p, char *accumulators, ambi_reduce_tile tile) {
    const ambi_reducer *reducer = p->reducer;
    if (p->by_rows) {
        reducer->fold_rows(accumulators, &tile);
        return;
    }
    if (tile.rows >= 4L * WIDENING && widens(p, tile.columns)) {
        _Alignas(AMBI_ALIGNMENT) char wide[BLOCK_BYTES];
        int64_t groups = tile.rows / WIDENING, group_bytes = tile.row_bytes * WIDENING;
        reducer->start(wide, tile.columns * WIDENING);
        reducer->fold_columns(
            wide, &(ambi_reduce_tile){tile.data, group_bytes, groups, tile.columns * WIDENING});
        reducer->fold_columns(accumulators,
                              &(ambi_reduce_tile){wide, tile.row_bytes, WIDENING, tile.columns});
        tile.data += groups * group_bytes;
        tile.rows %= WIDENING;
    }
    reducer->fold_columns(accumulators, &tile);
}

/* Folds a matrix whose columns are `stride` bytes apart, in pieces converted to the lane. */
static void fold_staged(const plan *p, char *accumulators, ambi_reduce_tile whole, int64_t stride) {
    _Alignas(AMBI_ALIGNMENT) char stage[STAGE_BYTES];
    int64_t size = ambi_dtypes[p->lane].size;
    bool transposes = whole.row_bytes != 0 && llabs(whole.row_bytes) < llabs(stride);
    int64_t least_height = transposes ? ambi_min64(whole.rows, SHORT_SEARCH) : 1;
    int64_t width = ambi_min64(whole.columns, STAGE_BYTES / size / least_height);
    int64_t height = STAGE_BYTES / size / width;
    for (int64_t row = 0; row < whole.rows; row += height) {
        for (int64_t column = 0; column < whole.columns; column += width) {
            int64_t rows = ambi_min64(height, whole.rows - row);
            int64_t columns = ambi_min64(width, whole.columns - column);
            char *corner = (char *)whole.data + row * whole.row_bytes + column * stride;
            bool flat = whole.row_bytes == columns * stride;
            ambi_convert_patch((ambi_patch){stage, p->lane, columns * size, size},
                               (ambi_patch){corner, p->dtype, whole.row_bytes, stride},
                               flat ? 1 : rows, flat ? rows * columns : columns);
            int64_t position = whole.position + (p->by_rows ? column : row);
            fold_tile(p, accumulators + (p->by_rows ? row : column) * p->reducer->size,
                      (ambi_reduce_tile){stage, columns * size, rows, columns, position});
        }
    }
}

/* Results that are adjacent along the inner kept axis, and advance together. */
typedef struct {
    const char *data;
    int64_t count, leaf;
} block;

static void fold_leaf(const plan *p, const block *b, int64_t begin, int64_t end,
                      char *accumulators) {
    int64_t across = p->kept.inner.strides[INPUT], along = p->reduced.inner.strides[INPUT];
    p->reducer->start(accumulators, b->count);
    while (begin < end) {
        ambi_stretch stretch = ambi_walk_at(&p->reduced, begin, end - begin);
        const char *data = b->data + stretch.offsets[INPUT];
        ambi_reduce_tile tile =
            p->by_rows ? (ambi_reduce_tile){data, across, b->count, stretch.length, begin}
                       : (ambi_reduce_tile){data, along, stretch.length, b->count, begin};
        if (p->staged)
            fold_staged(p, accumulators, tile, p->by_rows ? along : across);
        else
            fold_tile(p, accumulators, tile);
        begin += stretch.length;
    }
}

static void fold_range(const plan *p, const block *b, int64_t begin, int64_t end,
                       char *accumulators) {
    if (end - begin <= b->leaf) {
        fold_leaf(p, b, begin, end, accumulators);
        return;
    }
    _Alignas(AMBI_ALIGNMENT) char later[BLOCK_BYTES];
    int64_t middle = begin + ambi_round_up((end - begin) / 2, b->leaf);
    fold_range(p, b, begin, middle, accumulators);
    fold_range(p, b, middle, end, later);
    p->reducer->merge(accumulators, later, b->count);
}

static int64_t leaf_length(const plan *p, int64_t results) {
    int64_t stretch = ambi_max64(p->reduced.inner.size, 1);
    if (!p->rounds)
        return INT64_MAX;
    int64_t row = LEAF_FOLDS * p->reducer->lanes;
    if (p->by_rows)
        return stretch >= row ? row : stretch * ambi_min64(row / stretch, LEAF_FOLDS);
    return stretch >= LEAF_FOLDS && widens(p, results) ? LEAF_FOLDS * WIDENING : LEAF_FOLDS;
}

/* Reduces elements [begin, end) for a block of results from `first`, which ends by `last`. */
static ambi_stretch fold_block(const plan *p, int64_t first, int64_t last, int64_t begin,
                               int64_t end, char *accumulators) {
    int64_t limit = ambi_min64(last - first, BLOCK_BYTES / p->reducer->size);
    ambi_stretch results = ambi_walk_at(&p->kept, first, limit);
    block b = {p->data + results.offsets[INPUT], results.length, leaf_length(p, results.length)};
    fold_range(p, &b, begin, end, accumulators);
    return results;
}

/* Folds in the other copies by doubling, in as many steps as their number has bits. */
static void fold_copies(const plan *p, char *accumulators, int64_t count) {
    _Alignas(AMBI_ALIGNMENT) char once[BLOCK_BYTES];
    memcpy(once, accumulators, (size_t)(count * p->reducer->size));
    for (int bit = 62 - __builtin_clzll((u64)p->copies); bit >= 0; bit--) {
        p->reducer->merge(accumulators, accumulators, count);
        if (p->copies >> bit & 1)
            p->reducer->merge(accumulators, once, count);
    }
}

/* For at most a block of results. */
static void store(const plan *p, ambi_stretch results, char *accumulators) {
    if (p->copies > 1)
        fold_copies(p, accumulators, results.length);
    int64_t size = ambi_dtypes[p->out->dtype].size;
    ambi_patch to = {(char *)p->out->data + results.offsets[OUTPUT] * size, p->out->dtype, 0,
                     p->kept.inner.strides[OUTPUT] * size};
    ambi_convert_patch(to, (ambi_patch){accumulators, p->result, 0, p->reducer->size}, 1,
                       results.length);
}

static void reduce_some_results(void *context, int part, int parts) {
    const plan *p = context;
    _Alignas(AMBI_ALIGNMENT) char accumulators[BLOCK_BYTES];
    int64_t last = ambi_part_start(p->kept.count, part + 1, parts);
    for (int64_t first = ambi_part_start(p->kept.count, part, parts); first < last;) {
        ambi_stretch results = fold_block(p, first, last, 0, p->reduced.count, accumulators);
        store(p, results, accumulators);
        first += results.length;
    }
}

static int64_t partial_bytes(const plan *p) {
    return ambi_round_up(p->kept.count * p->reducer->size, AMBI_ALIGNMENT);
}

static void reduce_some_elements(void *context, int part, int parts) {
    const plan *p = context;
    char *partials = p->partials + part * partial_bytes(p);
    int64_t begin = ambi_part_start(p->reduced.count, part, parts);
    int64_t end = ambi_part_start(p->reduced.count, part + 1, parts);
    for (int64_t first = 0; first < p->kept.count;)
        first +=
            fold_block(p, first, p->kept.count, begin, end, partials + first * p->reducer->size)
                .length;
}

static void reduce_by_partials(plan *p, int parts) {
    int64_t bytes = partial_bytes(p);
    p->partials = ambi_buffer_new(parts * bytes);
    if (!p->partials)
        return;
    ambi_parallel(parts, reduce_some_elements, p);
    for (int part = 1; part < parts; part++)
        p->reducer->merge(p->partials, p->partials + part * bytes, p->kept.count);
    for (int64_t first = 0; first < p->kept.count;) {
        ambi_stretch results = ambi_walk_at(&p->kept, first, BLOCK_BYTES / p->reducer->size);
        store(p, results, p->partials + first * p->reducer->size);
        first += results.length;
    }
    ambi_buffer_free(p->partials, parts * bytes);
}

/* Whether the first elements alone give the one result, as a true one does for "any". */
static bool settles_early(const plan *p) {
    if (!p->reducer->is_settled || p->kept.count != 1 || p->reduced.count < 8L * PROBE)
        return false;
    _Alignas(AMBI_ALIGNMENT) char accumulator[AMBI_ALIGNMENT];
    ambi_stretch result = fold_block(p, 0, 1, 0, PROBE, accumulator);
    if (!p->reducer->is_settled(accumulator))
        return false;
    store(p, result, accumulator);
    return true;
}

void ambi_reduce(ambi_reduction reduction, const ambi_array *in, uint32_t axes,
                 const ambi_array *out) {
    plan p;
    p.data = in->data;
    p.dtype = in->dtype;
    p.out = out;
    p.ordered = reduction == AMBI_REDUCE_ARGMAX || reduction == AMBI_REDUCE_ARGMIN;
    ambi_dtype compared = p.ordered ? in->dtype : out->dtype;
    const ambi_reduce_kernels *kernels = AMBI_ISA_PICK(ambi_reducers);
    p.lane = kernels->of[compared][reduction] ? compared : ambi_dtypes[compared].lane;
    p.rounds = reduction <= AMBI_REDUCE_PROD && ambi_is_kind(p.lane, AMBI_INEXACT);
    p.result = p.ordered ? AMBI_INT64 : p.lane;
    p.reducer = kernels->of[p.lane][reduction];
    lay_out(&p, in, axes);
    if (settles_early(&p))
        return;

    /* Threads share the results, unless each would then have too few, or a sliver of every row. */
    int parts =
        ambi_parts(p.kept.count * p.reduced.count, GRAIN * ambi_max64(4 / p.reducer->size, 1));
    int64_t enough = p.by_rows ? 8 : BLOCK_BYTES / p.reducer->size;
    if (parts > 1 && p.kept.count < enough * parts && p.reduced.count >= 16L * parts)
        reduce_by_partials(&p, parts);
    else
        ambi_parallel(parts, reduce_some_results, &p);
}
