/* Elements become unsigned keys in the same order, so that one algorithm sorts every dtype. */
#include "kernels/sort.h"

#include <math.h>

#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/walk.h"

enum {
    GRAIN = 2048, /* elements that are worth a thread */
    TILE = 512,
    FEW = 48, /* results up to which insertion beats the radix sort's fixed costs */
    DIGITS = 256,
};

enum { INPUT, OUTPUT }; /* the walkers */

typedef struct {
    u64 key;
    int64_t position;
} entry;

typedef struct {
    const ambi_array *x, *positions;
    int axis;
    u64 inversion; /* all ones for a descending sort */
    ambi_walk lines;
} plan;

#define TOP_BIT (UINT64_C(1) << 63)

static u64 key_of_real(f64 x) {
    u64 bits = bits_of_f64(x + 0.0); /* the sum turns -0 into 0 */
    return isnan(x) ? UINT64_MAX : bits & TOP_BIT ? TOP_BIT - (bits ^ TOP_BIT) : bits | TOP_BIT;
}

static void load_entries(const plan *p, char *line, int64_t first, int64_t count, entry *entries) {
    ambi_dtype dtype = p->x->dtype;
    ambi_dtype wide = ambi_is_kind(dtype, AMBI_REAL)     ? AMBI_FLOAT64
                      : ambi_is_kind(dtype, AMBI_SIGNED) ? AMBI_INT64
                                                         : AMBI_UINT64;
    int64_t stride = ambi_byte_stride(p->x, p->axis);
    for (int64_t done = 0; done < count; done += TILE) {
        u64 tile[TILE];
        int64_t length = ambi_min64(TILE, count - done);
        ambi_convert_patch((ambi_patch){(char *)tile, wide, 0, sizeof(u64)},
                           (ambi_patch){line + (first + done) * stride, dtype, 0, stride}, 1,
                           length);
        for (int64_t i = 0; i < length; i++) {
            u64 key = wide == AMBI_FLOAT64 ? key_of_real(f64_of_bits(tile[i]))
                      : wide == AMBI_INT64 ? tile[i] ^ TOP_BIT
                                           : tile[i];
            entries[done + i] = (entry){key ^ p->inversion, first + done + i};
        }
    }
}

/* Keeps the first `wanted` entries in order as the line goes by. Most cost one comparison. */
static void insertion_sort(const plan *p, char *line, entry *best, int64_t wanted) {
    int64_t length = p->x->shape[p->axis], held = 0;
    for (int64_t first = 0; first < length; first += TILE) {
        entry tile[TILE];
        int64_t count = ambi_min64(TILE, length - first);
        load_entries(p, line, first, count, tile);
        for (int64_t i = 0; i < count; i++) {
            if (held == wanted && tile[i].key >= best[held - 1].key)
                continue;
            held += held < wanted;
            int64_t slot = held - 1;
            for (; slot > 0 && best[slot - 1].key > tile[i].key; slot--)
                best[slot] = best[slot - 1];
            best[slot] = tile[i];
        }
    }
}

/* Sorts by the least significant byte first, skipping bits in which all the keys agree, as most do
 * for a narrow dtype. Returns whichever of the two arrays holds the result. */
static entry *radix_sort(entry *entries, entry *spare, int64_t count) {
    u64 unsorted = 0;
    for (int64_t i = 1; i < count; i++)
        unsorted |= entries[i].key ^ entries[0].key;
    while (unsorted) {
        int shift = __builtin_ctzll(unsorted);
        unsorted &= ~((u64)(DIGITS - 1) << shift);
        int64_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(entries[i].key >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++)
            spare[starts[(entries[i].key >> shift) % DIGITS]++] = entries[i];
        entry *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static void sort_lines(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    int64_t length = p->x->shape[p->axis], wanted = p->positions->shape[p->axis];
    int64_t bytes = 2 * ambi_min64(length, INT64_MAX / 64) * (int64_t)sizeof(entry);
    entry few[FEW] = {{0}};
    entry *entries = wanted <= FEW ? few : ambi_buffer_new(bytes);
    for (int64_t index = begin; index < end && entries; index++) {
        ambi_stretch at = ambi_walk_at(&p->lines, index, 1);
        char *line = (char *)p->x->data + at.offsets[INPUT];
        const entry *sorted = entries;
        if (wanted <= FEW) {
            insertion_sort(p, line, entries, wanted);
        } else {
            load_entries(p, line, 0, length, entries);
            sorted = radix_sort(entries, entries + length, length);
        }
        int64_t *positions = (int64_t *)((char *)p->positions->data + at.offsets[OUTPUT]);
        for (int64_t i = 0, stride = p->positions->strides[p->axis]; i < wanted; i++)
            positions[i * stride] = sorted[i].position;
    }
    if (entries != few)
        ambi_buffer_free(entries, bytes);
}

void ambi_sort_positions(const ambi_array *x, int axis, bool descending,
                         const ambi_array *positions) {
    plan p = {x, positions, axis, descending ? UINT64_MAX : 0};
    ambi_walk_start(&p.lines);
    for (int other = 0; other < x->ndim; other++)
        if (other != axis)
            ambi_walk_add(&p.lines, (ambi_axis){x->shape[other],
                                                {ambi_byte_stride(x, other),
                                                 ambi_byte_stride(positions, other)}});
    ambi_parallel_for(p.lines.count, ambi_ceil_div(GRAIN, x->shape[axis]), sort_lines, &p);
}
