/* The first steps of Fisher and Yates's shuffle. Step i swaps place i with the one that element i
 * of a draw of integers picks from there on. */
#include "base/memory.h"
#include "kernels/random/tile.h"

enum { TILE = AMBI_RANDOM_TILE, SPARSE = 8 /* the least population for each value drawn */ };

typedef struct {
    int64_t place, value; /* no place beyond the result is 0, so that marks a free entry */
} entry;

/* The places of the result, and those beyond: all of them, or a hash table of the ones touched. */
typedef struct {
    int64_t *drawn, count;
    int64_t *rest;
    entry *touched;
    int table_bits;
} deck;

static int64_t *card_at(const deck *d, int64_t place) {
    if (!d->touched || place < d->count)
        return place < d->count ? &d->drawn[place] : &d->rest[place - d->count];
    u64 slot = (u64)place * 0x9E3779B97F4A7C15U >> (64 - d->table_bits);
    while (d->touched[slot].place && d->touched[slot].place != place)
        slot = (slot + 1) & ((UINT64_C(1) << d->table_bits) - 1);
    if (!d->touched[slot].place)
        d->touched[slot] = (entry){place, place};
    return &d->touched[slot].value;
}

static void shuffle(const deck *d, ambi_key key, int64_t population) {
    int64_t low[TILE], high[TILE], picks[TILE];
    for (int64_t start = 0; start < d->count; start += TILE) {
        int count = (int)ambi_min64(TILE, d->count - start);
        for (int i = 0; i < count; i++) {
            low[i] = start + i;
            high[i] = population;
        }
        key.first = start;
        ambi_random_tile tile = {key, count, AMBI_INT64, low, high, picks};
        AMBI_ISA_PICK(ambi_samplers)->make[AMBI_SAMPLE_below](&tile);
        for (int i = 0; i < count; i++) {
            int64_t *other = card_at(d, picks[i]), value = *other;
            *other = d->drawn[start + i];
            d->drawn[start + i] = value;
        }
    }
}

void ambi_sample_order(ambi_key key, int64_t population, const ambi_array *out) {
    deck d = {out->data, ambi_array_count(out)};
    for (int64_t place = 0; place < d.count; place++)
        d.drawn[place] = place;
    if (population / SPARSE >= d.count) {
        d.table_bits = 64 - __builtin_clzll((u64)(d.count + d.count / 2));
        int64_t bytes = (int64_t)sizeof(entry) << d.table_bits;
        if ((d.touched = ambi_buffer_zeros(bytes)))
            shuffle(&d, key, population);
        ambi_buffer_free(d.touched, bytes);
    } else {
        int64_t bytes = (population - d.count) * (int64_t)sizeof(int64_t);
        d.rest = ambi_buffer_new(bytes);
        for (int64_t place = d.count; d.rest && place < population; place++)
            d.rest[place - d.count] = place;
        if (d.rest)
            shuffle(&d, key, population);
        ambi_buffer_free(d.rest, bytes);
    }
}
