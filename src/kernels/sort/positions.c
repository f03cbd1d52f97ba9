/* Each element gets a slot: an int64 with its position in the low bits, and as many leading bits of
 * its key as fit above them. Sorting the slots is stable, and needs no memory but the result's. If
 * the keys did not fit, each run of slots that tie is sorted again by the next bits. */
#include <string.h>

#include "base/error.h"
#include "base/threads.h"
#include "kernels/bytes.h"
#include "kernels/sort.h"
#include "kernels/sort/keys.h"

enum { TILE = 512 };

typedef struct {
    int64_t low, high;
} bounds;

typedef struct {
    const ambi_key_format *format;
    ambi_lines from;
    int64_t *slots, length;
    int position_bits;
    int64_t lowest; /* key, from which the others are measured */
    int shift;      /* how many of a key's bits did not fit at first */
    bounds *parts;  /* each thread's keys, and later its slots */
} line;

static int bit_length(u64 x) {
    return x ? 64 - __builtin_clzll(x) : 0;
}

static int64_t position_in(const line *l, int64_t slot) {
    return slot & (INT64_MAX >> (63 - l->position_bits));
}

/* With `shift` bits left out. Bits above those that fit are shared by the slots being sorted. */
static int64_t slot_of(const line *l, int64_t key, int shift, int64_t position) {
    u64 leading = ((u64)key - (u64)l->lowest) >> shift;
    return (int64_t)(leading << l->position_bits & INT64_MAX) | position;
}

static int next_shift(const line *l, int shift) {
    return (int)ambi_max64(shift - (63 - l->position_bits), 0);
}

static bounds widen(bounds b, const int64_t *keys, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        b = (bounds){ambi_min64(b.low, keys[i]), ambi_max64(b.high, keys[i])};
    return b;
}

static void fit_keys(line *l, bounds keys) {
    l->position_bits = bit_length((u64)l->length - 1);
    l->lowest = keys.low;
    l->shift = next_shift(l, bit_length((u64)keys.high - (u64)keys.low));
}

static void keys_to_slots(void *context, int64_t begin, int64_t end) {
    const line l = *(const line *)context;
    for (int64_t i = begin; i < end; i++)
        l.slots[i] = slot_of(&l, l.slots[i], l.shift, i);
}

static void reload_slots(const line *l, int64_t *slots, int64_t count, int shift) {
    int64_t size = ambi_dtypes[l->format->bits].size;
    for (int64_t done = 0; done < count; done += TILE) {
        int64_t elements[TILE], keys[TILE], length = ambi_min64(TILE, count - done);
        for (int64_t i = 0; i < length; i++)
            ambi_copy_bytes((char *)elements + i * size,
                            ambi_lines_at(l->from, 0, position_in(l, slots[done + i])).data, size);
        ambi_load_keys(l->format, keys, (ambi_lines){(char *)elements, size}, 1, length);
        for (int64_t i = 0; i < length; i++)
            slots[done + i] = slot_of(l, keys[i], shift, position_in(l, slots[done + i]));
    }
}

static int64_t end_of_tie(const line *l, const int64_t *slots, int64_t start, int64_t count) {
    int64_t end = start + 1;
    while (end < count && (slots[end] ^ slots[start]) >> l->position_bits == 0)
        end++;
    return end;
}

/* Turns sorted slots, whose keys lack `shift` bits, into positions. */
static void slots_to_positions(const line *l, int64_t *slots, int64_t count, int shift) {
    for (int64_t start = 0, end; start < count && shift; start = end) {
        end = end_of_tie(l, slots, start, count);
        if (end - start == 1)
            continue;
        reload_slots(l, slots + start, end - start, next_shift(l, shift));
        ambi_sort_keys(l->format->loops, slots + start, end - start, 0, end - start);
        slots_to_positions(l, slots + start, end - start, next_shift(l, shift));
    }
    const line own = *l;
    for (int64_t i = 0; i < count; i++)
        slots[i] = position_in(&own, slots[i]);
}

/* On the calling thread, for a line whose keys are in its slots. */
static void order_loaded(line l) {
    fit_keys(&l, widen((bounds){INT64_MAX, INT64_MIN}, l.slots, l.length));
    keys_to_slots(&l, 0, l.length);
    ambi_sort_keys(l.format->loops, l.slots, l.length, 0, l.length);
    slots_to_positions(&l, l.slots, l.length, l.shift);
}

static void load_part(void *context, int part, int parts) {
    const line *l = context;
    bounds keys = {INT64_MAX, INT64_MIN};
    int64_t end = ambi_part_start(l->length, part + 1, parts);
    for (int64_t first = ambi_part_start(l->length, part, parts); first < end; first += TILE) {
        int64_t count = ambi_min64(TILE, end - first);
        ambi_load_keys(l->format, l->slots + first, ambi_lines_at(l->from, 0, first), 1, count);
        keys = widen(keys, l->slots + first, count);
    }
    l->parts[part] = keys;
}

static void finish_part(void *context, int part, int parts) {
    const line *l = context;
    (void)parts;
    bounds own = l->parts[part];
    slots_to_positions(l, l->slots + own.low, own.high - own.low, l->shift);
}

/* The same steps, each on all threads. */
static void order_long_line(line l) {
    bounds shares[AMBI_MAX_THREADS], keys = {INT64_MAX, INT64_MIN};
    int parts = ambi_parts(l.length, AMBI_KEY_GRAIN);
    l.parts = shares;
    ambi_parallel(parts, load_part, &l);
    for (int part = 0; part < parts && ambi_ok(); part++)
        keys = widen(keys, (int64_t[]){shares[part].low, shares[part].high}, 2);
    fit_keys(&l, keys);
    ambi_parallel_for(l.length, AMBI_KEY_GRAIN, keys_to_slots, &l);
    ambi_sort_keys(l.format->loops, l.slots, l.length, 0, l.length);
    for (int part = 0; part < parts; part++) {
        int64_t begin = part ? shares[part - 1].high : 0;
        int64_t end = ambi_max64(begin, ambi_part_start(l.length, part + 1, parts));
        shares[part] = (bounds){begin, l.shift ? end_of_tie(&l, l.slots, end - 1, l.length) : end};
    }
    ambi_parallel(parts, finish_part, &l);
}

typedef struct {
    ambi_key_format format;
    int64_t length, wanted;
    int64_t capacity; /* for candidates, if few positions are wanted */
    bool in_place;    /* a long line's slots are in the result's memory */
} plan;

static void store_positions(const plan *p, ambi_lines to, int64_t *slots, int64_t count) {
    ambi_convert_patch((ambi_patch){to.data, AMBI_INT64, to.step, to.stride},
                       (ambi_patch){(char *)slots, AMBI_INT64, p->length * 8, 8}, count, p->wanted);
}

static void sort_short_lines(const void *context, ambi_lines from, ambi_lines to, int64_t count,
                             void *scratch) {
    const plan *p = context;
    int64_t *slots = scratch;
    ambi_load_keys(&p->format, slots, from, count, p->length);
    for (int64_t i = 0; i < count; i++)
        order_loaded(
            (line){&p->format, ambi_lines_at(from, i, 0), slots + i * p->length, p->length});
    store_positions(p, to, slots, count);
}

static void sort_long_line(const void *context, ambi_lines from, ambi_lines to, int64_t count,
                           void *scratch) {
    const plan *p = context;
    int64_t *positions = p->in_place ? (void *)to.data : scratch;
    if (!ambi_order_by_tally(&p->format, from, p->length, positions))
        order_long_line((line){&p->format, from, positions, p->length});
    if (!p->in_place)
        store_positions(p, to, scratch, count);
}

/* The elements seen so far that may be among the wanted ones, in the order of their positions. */
typedef struct {
    int64_t *keys, *positions, *spare;
    int64_t count;
} candidates;

/* Keeps the wanted number of them, and returns the highest key among those. */
static int64_t keep_best(const plan *p, candidates *c) {
    memcpy(c->spare, c->keys, (size_t)c->count * sizeof *c->keys);
    ambi_sort_keys(p->format.loops, c->spare, c->count, p->wanted - 1, p->wanted);
    int64_t highest = c->spare[p->wanted - 1], ties = 0, kept = 0;
    for (int64_t i = 0; i < p->wanted; i++)
        ties += c->spare[i] == highest;
    for (int64_t i = 0; i < c->count; i++) {
        int64_t key = c->keys[i];
        c->keys[kept] = key;
        c->positions[kept] = c->positions[i];
        ties -= key == highest;
        kept += (key < highest) | ((key == highest) & (ties >= 0));
    }
    c->count = kept;
    return highest;
}

/* Most elements cost one comparison with the worst that was kept. */
static void find_best(const plan *p, ambi_lines from, candidates *c) {
    int64_t worst = 0;
    for (int64_t first = 0; first < p->length; first += TILE) {
        int64_t keys[TILE], count = ambi_min64(TILE, p->length - first);
        ambi_load_keys(&p->format, keys, ambi_lines_at(from, 0, first), 1, count);
        for (int64_t i = 0, unjudged = p->capacity - first; i < count; i++) {
            if (__builtin_expect(keys[i] >= worst && i >= unjudged, 1))
                continue;
            c->keys[c->count] = keys[i];
            c->positions[c->count++] = first + i;
            if (c->count == p->capacity)
                worst = keep_best(p, c);
        }
    }
    keep_best(p, c);
}

static void select_in_lines(const void *context, ambi_lines from, ambi_lines to, int64_t count,
                            void *scratch) {
    const plan *p = context;
    const ambi_key_format as_keys = ambi_key_format_of(AMBI_INT64, false, true);
    int64_t *room = scratch;
    for (int64_t i = 0; i < count; i++) {
        candidates c = {room, room + p->capacity, room + 2 * p->capacity};
        find_best(p, ambi_lines_at(from, i, 0), &c);
        memcpy(c.spare, c.keys, (size_t)c.count * sizeof *c.keys);
        order_loaded((line){&as_keys, {(char *)c.keys, 8}, c.spare, c.count});
        for (int64_t rank = 0; rank < c.count; rank++)
            *(int64_t *)ambi_lines_at(to, i, rank).data = c.positions[c.spare[rank]];
    }
}

void ambi_sort_positions(const ambi_array *x, int axis, bool descending,
                         const ambi_array *positions) {
    plan p = {ambi_key_format_of(x->dtype, descending, true), x->shape[axis],
              positions->shape[axis]};
    p.capacity = 2 * p.wanted + 32;
    if (p.capacity <= p.length / 3) {
        ambi_sort_lines(x, axis, positions, 3 * p.capacity * 8, select_in_lines, &p);
    } else if (p.length <= AMBI_KEY_BATCH) {
        ambi_sort_lines(x, axis, positions, AMBI_KEY_BATCH * 8, sort_short_lines, &p);
    } else {
        p.in_place = positions->strides[axis] == 1 && p.wanted == p.length;
        ambi_sort_lines(x, axis, positions, p.in_place ? 0 : p.length * 8, sort_long_line, &p);
    }
}
