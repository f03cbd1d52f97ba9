/* Both operands are converted a tile at a time. A row of a tile runs along one vector, or across
 * several if they are short or lie side by side. */
#include "kernels/dots.h"

#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "kernels/convert.h"

enum {
    TILE_BYTES = 8192,
    WIDTH = 128, /* the most pairs that are summed together */
    LANES = 8,   /* partial sums of one pair, which do not wait for each other */
    SHORT = 32,  /* a length that is not worth a call of its own */
    GRAIN = 16384,
};

typedef struct {
    /* sums[j] += a[i][j] * b[i][j] for each row i of dense tiles */
    void (*add_products)(void *sums, const void *a, const void *b, int64_t rows, int64_t width);
    void (*add_dot)(void *sum, const void *a, const void *b, int64_t count);
} arithmetic;

#define T u64
#include "kernels/dots.inc"
#define T f64
#include "kernels/dots.inc"
#define T c128
#include "kernels/dots.inc"

typedef struct {
    _Alignas(AMBI_ALIGNMENT) char tiles[2][TILE_BYTES], sums[WIDTH * sizeof(c128)];
    const ambi_dots *dots;
    const arithmetic *in_wide;
    int64_t size; /* of a wide element */
    ambi_dtype wide;
} worker;

/* The vectors of an operand from `step` on, as columns. */
static ambi_patch columns_of(const ambi_dots *d, int operand, const ambi_stretch *pairs,
                             int64_t step) {
    const char *start = d->operands[operand] + pairs->offsets[operand] + step * d->steps[operand];
    return (ambi_patch){(char *)start, d->dtype, d->steps[operand],
                        d->pairs.inner.strides[operand]};
}

static void sum_across(worker *w, const ambi_stretch *pairs) {
    int64_t row_bytes = pairs->length * w->size, most = TILE_BYTES / row_bytes;
    for (int64_t step = 0; step < w->dots->length; step += most) {
        int64_t rows = ambi_min64(most, w->dots->length - step);
        for (int i = 0; i < 2; i++)
            ambi_convert_patch((ambi_patch){w->tiles[i], w->wide, row_bytes, w->size},
                               columns_of(w->dots, i, pairs, step), rows, pairs->length);
        w->in_wide->add_products(w->sums, w->tiles[0], w->tiles[1], rows, pairs->length);
    }
}

static void sum_along(worker *w, const ambi_stretch *pairs, int64_t pair) {
    int64_t most = TILE_BYTES / w->size;
    for (int64_t step = 0; step < w->dots->length; step += most) {
        int64_t count = ambi_min64(most, w->dots->length - step);
        for (int i = 0; i < 2; i++) {
            ambi_patch all = columns_of(w->dots, i, pairs, step);
            ambi_convert_patch(
                (ambi_patch){w->tiles[i], w->wide, 0, w->size},
                (ambi_patch){all.data + pair * all.stride, all.dtype, 0, all.row_stride}, 1, count);
        }
        w->in_wide->add_dot(w->sums + pair * w->size, w->tiles[0], w->tiles[1], count);
    }
}

static bool suits_across(const ambi_dots *d, const ambi_stretch *pairs) {
    const int64_t *strides = d->pairs.inner.strides;
    bool side_by_side =
        llabs(strides[0]) + llabs(strides[1]) < llabs(d->steps[0]) + llabs(d->steps[1]);
    return pairs->length >= LANES && (d->length < SHORT || side_by_side);
}

static void sum_pairs(void *context, int64_t begin, int64_t end) {
    const ambi_dots *d = context;
    bool exact = ambi_is_kind(d->dtype, AMBI_EXACT), real = ambi_is_kind(d->dtype, AMBI_REAL);
    worker w;
    w.dots = d;
    w.wide = exact ? AMBI_UINT64 : real ? AMBI_FLOAT64 : AMBI_COMPLEX128;
    w.in_wide = exact ? &arithmetic_u64 : real ? &arithmetic_f64 : &arithmetic_c128;
    w.size = ambi_dtypes[w.wide].size;
    while (begin < end) {
        ambi_stretch pairs = ambi_walk_at(&d->pairs, begin, ambi_min64(end - begin, WIDTH));
        memset(w.sums, 0, (size_t)(pairs.length * w.size));
        if (suits_across(d, &pairs))
            sum_across(&w, &pairs);
        else
            for (int64_t pair = 0; pair < pairs.length; pair++)
                sum_along(&w, &pairs, pair);
        ambi_convert(d->out + begin * ambi_dtypes[d->dtype].size, d->dtype, w.sums, w.wide,
                     pairs.length);
        if (d->epilogue)
            d->epilogue->run(d->epilogue->context, begin, pairs.length, 0, 1);
        begin += pairs.length;
    }
}

void ambi_dots_run(const ambi_dots *dots) {
    ambi_parallel_for(dots->pairs.count, ambi_ceil_div(GRAIN, dots->length + 1), sum_pairs,
                      (void *)dots);
}
