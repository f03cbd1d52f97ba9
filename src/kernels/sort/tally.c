/* A counting sort for lines of few distinct keys, such as labels. A hash table numbers the keys as
 * they appear, so their range does not matter. */
#include <string.h>

#include "kernels/sort/keys.h"

enum { MOST_KEYS = 256, SLOT_BITS = 12, TILE = 512 };

typedef struct {
    u16 slots[1 << SLOT_BITS]; /* a key's number, counted from 1, or 0 */
    int64_t count, keys[MOST_KEYS + 1];
} numbering;

/* Gives a new key the next number, or 0 if there is none left. */
static inline int64_t number_of(numbering *n, int64_t key) {
    u64 slot = ((u64)key ^ (u64)key >> 32) * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
    for (; n->slots[slot]; slot = (slot + 1) % (1 << SLOT_BITS))
        if (n->keys[n->slots[slot]] == key)
            return n->slots[slot];
    if (n->count == MOST_KEYS)
        return 0;
    n->keys[++n->count] = key;
    return n->slots[slot] = (u16)n->count;
}

bool ambi_order_by_tally(const ambi_key_format *format, ambi_lines from, int64_t length,
                         int64_t *positions) {
    numbering n = {{0}};
    int64_t keys[TILE], tally[MOST_KEYS + 1] = {0};
    for (int64_t first = 0; first < length; first += TILE) {
        int64_t count = ambi_min64(TILE, length - first);
        ambi_load_keys(format, keys, ambi_lines_at(from, 0, first), 1, count);
        for (int64_t i = 0; i < count; i++)
            tally[number_of(&n, keys[i])]++;
        if (tally[0])
            return false;
    }

    int64_t next[MOST_KEYS + 1] = {0}, end[MOST_KEYS + 1] = {0}; /* of each key's run */
    memcpy(keys, n.keys + 1, (size_t)n.count * sizeof *keys);
    ambi_sort_keys(format->loops, keys, n.count, 0, n.count);
    for (int64_t rank = 0, start = 0; rank < n.count; rank++) {
        int64_t number = number_of(&n, keys[rank]);
        next[number] = start;
        end[number] = start += tally[number];
    }

    for (int64_t first = 0; first < length; first += TILE) {
        int64_t count = ambi_min64(TILE, length - first);
        ambi_load_keys(format, keys, ambi_lines_at(from, 0, first), 1, count);
        for (int64_t i = 0; i < count; i++) {
            int64_t number = number_of(&n, keys[i]);
            if (next[number] == end[number]) /* another thread has written to the line */
                return false;
            positions[next[number]++] = first + i;
        }
    }
    return true;
}
