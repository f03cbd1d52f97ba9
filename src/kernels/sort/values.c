/* Keys are sorted and turned back into elements. Equal keys are almost always the same bits, so the
 * sort need not be stable. Where they are not, for zeros and NaNs, those are copied in order. */
#include <stdatomic.h>
#include <string.h>

#include "base/threads.h"
#include "kernels/sort.h"
#include "kernels/sort/keys.h"

enum { TILE = 1024 };

typedef struct {
    ambi_key_format format;
    int64_t size;                /* of an element */
    int64_t length, first, last; /* of a line, and the ranks that are wanted */
    int64_t distinct;            /* how many keys there can be, if they are counted; or 0 */
    bool in_place;               /* a long line's keys are sorted in the result's memory */
} plan;

/* Stores `length` elements of each line, whose keys are `step` bytes apart and get overwritten. */
static void store_keys(const plan *p, ambi_lines to, char *keys, int64_t step, int64_t count,
                       int64_t length) {
    const ambi_key_format *format = &p->format;
    int64_t size = format->loops->size;
    format->loops->decode(keys, (count - 1) * step / size + length, &format->code);
    if (keys != to.data)
        ambi_convert_patch((ambi_patch){to.data, format->bits, to.step, to.stride},
                           (ambi_patch){keys, format->key, step, size}, count, length);
}

/* Copies the line's zeros and NaNs, in their order, over those in the result. */
static void restore_ties(const plan *p, ambi_lines from, ambi_lines to) {
    ambi_key_format format = p->format;
    format.key = AMBI_INT64;
    format.loops = AMBI_ISA_PICK(ambi_key_sorters)->wide;
    int64_t zero = format.code.flip, nan = format.code.nan ^ format.code.flip;
    int64_t keys[TILE], zero_rank = 0, nan_rank = 0;
    for (int copying = 0; copying < 2; copying++) {
        for (int64_t done = 0; done < p->length; done += TILE) {
            int64_t count = ambi_min64(TILE, p->length - done);
            ambi_load_keys(&format, keys, ambi_lines_at(from, 0, done), 1, count);
            for (int64_t i = 0; i < count && !copying; i++) {
                zero_rank += keys[i] < zero;
                nan_rank += keys[i] < nan;
            }
            for (int64_t i = 0; i < count && copying; i++) {
                int64_t rank = keys[i] == zero ? zero_rank++ : keys[i] == nan ? nan_rank++ : -1;
                if (rank >= p->first && rank < p->last)
                    memcpy(ambi_lines_at(to, 0, rank - p->first).data,
                           ambi_lines_at(from, 0, done + i).data, (size_t)p->size);
            }
        }
    }
}

static void sort_short_lines(const void *context, ambi_lines from, ambi_lines to, int64_t count,
                             void *scratch) {
    const plan *p = context;
    char *keys = scratch;
    int64_t size = p->format.loops->size, step = p->length * size;
    bool faithful = ambi_load_keys(&p->format, keys, from, count, p->length);
    for (int64_t line = 0; line < count; line++)
        ambi_sort_keys(p->format.loops, keys + line * step, p->length, p->first, p->last);
    store_keys(p, to, keys + p->first * size, step, count, p->last - p->first);
    for (int64_t line = 0; line < count && !faithful; line++)
        restore_ties(p, ambi_lines_at(from, line, 0), ambi_lines_at(to, line, 0));
}

typedef struct {
    const plan *plan;
    ambi_lines from, to;
    char *keys;
    atomic_bool has_ties;
} long_line;

static void load_range(void *context, int64_t begin, int64_t end) {
    long_line *line = context;
    const ambi_key_format *format = &line->plan->format;
    for (; begin < end; begin += AMBI_KEY_BATCH)
        if (!ambi_load_keys(format, line->keys + begin * format->loops->size,
                            ambi_lines_at(line->from, 0, begin), 1,
                            ambi_min64(AMBI_KEY_BATCH, end - begin)))
            line->has_ties = true;
}

static void store_range(void *context, int64_t begin, int64_t end) {
    const long_line *line = context;
    const plan *p = line->plan;
    for (; begin < end; begin += AMBI_KEY_BATCH)
        store_keys(p, ambi_lines_at(line->to, 0, begin),
                   line->keys + (p->first + begin) * p->format.loops->size, 0, 1,
                   ambi_min64(AMBI_KEY_BATCH, end - begin));
}

static void sort_long_line(const void *context, ambi_lines from, ambi_lines to, int64_t count,
                           void *scratch) {
    const plan *p = context;
    (void)count;
    long_line line = {p, from, to, p->in_place ? to.data : scratch};
    ambi_parallel_for(p->length, AMBI_KEY_GRAIN, load_range, &line);
    ambi_sort_keys(p->format.loops, line.keys, p->length, p->first, p->last);
    ambi_parallel_for(p->last - p->first, AMBI_KEY_GRAIN, store_range, &line);
    if (line.has_ties)
        restore_ties(p, from, to);
}

/* For elements of one or two bytes, whose keys would take more room than they do. */
static void count_long_line(const void *context, ambi_lines from, ambi_lines to, int64_t count,
                            void *scratch) {
    const plan *p = context;
    (void)count;
    memset(scratch, 0, (size_t)p->distinct * sizeof(int64_t));
    int64_t *tally = (int64_t *)scratch + p->distinct / 2;
    bool faithful = true;
    for (int64_t done = 0; done < p->length; done += TILE) {
        i32 keys[TILE];
        int64_t length = ambi_min64(TILE, p->length - done);
        faithful &= ambi_load_keys(&p->format, keys, ambi_lines_at(from, 0, done), 1, length);
        for (int64_t i = 0; i < length; i++)
            tally[keys[i]]++;
    }
    for (int64_t key = -p->distinct / 2, rank = 0; rank < p->last; rank += tally[key++]) {
        int64_t begin = ambi_max64(rank, p->first), end = ambi_min64(rank + tally[key], p->last);
        if (begin >= end)
            continue;
        i32 own = (i32)key;
        ambi_lines run = ambi_lines_at(to, 0, begin - p->first);
        store_keys(p, run, (char *)&own, 0, 1, 1);
        ambi_convert_patch((ambi_patch){run.data + run.stride, p->format.bits, 0, run.stride},
                           (ambi_patch){run.data, p->format.bits, 0, 0}, 1, end - begin - 1);
    }
    if (!faithful)
        restore_ties(p, from, to);
}

void ambi_sort_values(const ambi_array *x, int axis, bool descending, int64_t first,
                      const ambi_array *values) {
    plan p = {ambi_key_format_of(x->dtype, descending, false), ambi_dtypes[x->dtype].size,
              x->shape[axis], first, first + values->shape[axis]};
    int64_t key_size = p.format.loops->size;
    if (p.length <= AMBI_KEY_BATCH) {
        ambi_sort_lines(x, axis, values, AMBI_KEY_BATCH * key_size, sort_short_lines, &p);
    } else if (p.size <= 2 && p.length >> 8 * p.size) {
        p.distinct = INT64_C(1) << 8 * p.size;
        ambi_sort_lines(x, axis, values, p.distinct * 8, count_long_line, &p);
    } else {
        p.in_place = p.size == key_size && values->strides[axis] == 1 && p.last - first == p.length;
        int64_t room = p.in_place ? 0 : ambi_min64(p.length, INT64_MAX / 16);
        ambi_sort_lines(x, axis, values, room * key_size, sort_long_line, &p);
    }
}
