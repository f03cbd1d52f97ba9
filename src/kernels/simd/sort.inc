/* The ambi_key_loops for keys of type T, up to HIGHEST. MINIMUM and MAXIMUM are optional. */

#define NAME(f) AMBI_JOIN(f, T)
#define LANES (SORTED_BYTES / (int)sizeof(T))
#define FEW (16 * LANES)
#define BLOCK (8 * LANES) /* keys that a partition reads from one end at a time */

#include "kernels/simd/shuffle.inc"

static bool NAME(encode)(void *keys, const void *bits, int64_t count, const ambi_key_code *code) {
    const T *from = bits, mask = (T)code->magnitude, flip = (T)code->flip;
    const T infinity = (T)code->infinity, nan = (T)code->nan;
    T *to = keys, lost = 0;
    if (!mask) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] = from[i] ^ flip;
        return true;
    }
#pragma omp simd reduction(| : lost)
    for (int64_t i = 0; i < count; i++) {
        T x = from[i], magnitude = x & mask;
        T key = magnitude > infinity ? nan : x < 0 ? -magnitude : magnitude;
        lost |= key < 0 ? 0 : key ^ x;
        to[i] = key ^ flip;
    }
    return !lost;
}

static void NAME(decode)(void *keys, int64_t count, const ambi_key_code *code) {
    const T sign = ~(T)code->magnitude, flip = (T)code->flip, is_real = code->magnitude ? -1 : 0;
    T *x = keys;
    if (!is_real && !flip)
        return;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        T key = x[i] ^ flip;
        x[i] = (key & is_real) < 0 ? -key | sign : key;
    }
}

/* Sorting networks */

AMBI_INLINE void NAME(order)(VECTOR *low, VECTOR *high) {
    VECTOR a = *low, b = *high;
#ifdef MINIMUM
    *low = (VECTOR)MINIMUM((__m256i)a, (__m256i)b);
    *high = (VECTOR)MAXIMUM((__m256i)a, (__m256i)b);
#else
    VECTOR exchange = (a ^ b) & (VECTOR)(a > b);
    *low = a ^ exchange;
    *high = b ^ exchange;
#endif
}

/* Orders each key i with key i ^ `pattern`. Key i is in lane i / rows of vector i % rows, so that
 * near keys, which meet the most often, need no shuffle. */
AMBI_INLINE void NAME(stage)(VECTOR *v, int rows, int pattern) {
    if (pattern == 0)
        return;
    const T across = pattern / rows, top = across & ~(across >> 1);
    const VECTOR lanes = NAME(lanes)(), partners = lanes ^ across;
    const VECTOR by_side = lanes + ((VECTOR)((lanes & top) != 0) & LANES);
    UNROLLED
    for (int row = 0; row < rows; row++) {
        int other = row ^ pattern % rows;
        if (other < row)
            continue;
        VECTOR low = v[row], high = NAME(shuffle)(v[other], v[other], partners);
        NAME(order)(&low, &high);
        VECTOR theirs = NAME(shuffle)(high, low, by_side);
        v[other] = NAME(shuffle)(theirs, theirs, partners);
        v[row] = NAME(shuffle)(low, high, by_side);
    }
}

/* Batcher's bitonic merge of sorted runs into runs of `length`, which is at most 128. */
AMBI_INLINE void NAME(merge)(VECTOR *v, int rows, int length) {
    if (length > rows * LANES)
        return;
    NAME(stage)(v, rows, length - 1);
    NAME(stage)(v, rows, length / 4);
    NAME(stage)(v, rows, length / 8);
    NAME(stage)(v, rows, length / 16);
    NAME(stage)(v, rows, length / 32);
    NAME(stage)(v, rows, length / 64);
    NAME(stage)(v, rows, length / 128);
}

/* Sorts from one to `rows` vectors' worth of keys. */
AMBI_INLINE void NAME(network)(T *keys, int64_t count, int rows) {
    VECTOR v[16];
    /* Loads stop at the last key. Lanes that repeat earlier ones become padding. */
    UNROLLED
    for (int row = 0; row < rows; row++) {
        int64_t start = ambi_min64(row * LANES, count - LANES);
        VECTOR repeats = (VECTOR)(NAME(lanes)() < (T)(row * LANES - start));
        v[row] = (*(const VECTOR *)(keys + start) & ~repeats) | (repeats & HIGHEST);
    }
    NAME(merge)(v, rows, 2);
    NAME(merge)(v, rows, 4);
    NAME(merge)(v, rows, 8);
    NAME(merge)(v, rows, 16);
    NAME(merge)(v, rows, 32);
    NAME(merge)(v, rows, 64);
    NAME(merge)(v, rows, 128);
    NAME(transpose_vectors)(v, rows);
    VECTOR sorted[16];
    UNROLLED
    for (int row = 0; row < rows; row++)
        sorted[row] = v[row];
    memcpy(keys, sorted, (size_t)count * sizeof(T));
}

static void NAME(sort_few)(void *memory, int64_t count) {
    T *keys = memory;
    if (count > 8 * LANES) {
        NAME(network)(keys, count, 16);
    } else if (count > 4 * LANES) {
        NAME(network)(keys, count, 8);
    } else if (count > 2 * LANES) {
        NAME(network)(keys, count, 4);
    } else if (count >= LANES) {
        NAME(network)(keys, count, 2);
    } else {
        for (int64_t next = 1; next < count; next++) { /* insertion, with no branch on a key */
            T carried = keys[next];
            for (int64_t i = 0; i < next; i++) {
                T key = keys[i];
                keys[i] = key < carried ? key : carried;
                carried = key < carried ? carried : key;
            }
            keys[next] = carried;
        }
    }
}

/* Quicksort's steps */

static bool NAME(is_sorted)(const void *memory, int64_t count) {
    const T *keys = memory;
    for (int64_t next = 0; next < count - 1; next += 2 * LANES) {
        const T *x = keys + ambi_min64(next, count - 1 - 2 * LANES);
        T falls = 0;
#pragma omp simd reduction(| : falls)
        for (int i = 0; i < 2 * LANES; i++)
            falls |= x[i] > x[i + 1];
        if (falls)
            return false;
    }
    return true;
}

static int64_t NAME(estimate_median)(const void *memory, int64_t count) {
    const T *keys = memory;
    T samples[FEW];
    int64_t taken = count < 64 * FEW ? 2 * LANES : FEW;
    int64_t gap = count < 64 * FEW ? count / (2 * LANES) : count / FEW;
    for (int64_t i = 0; i < taken; i++)
        samples[i] = keys[i * gap + gap / 2];
    NAME(sort_few)(samples, taken);
    return samples[taken / 2];
}

/* The room between the keys that have gone to the front and those that have gone to the back. */
typedef struct {
    T *front, *back;
} NAME(gap);

/* Both ends are written, and one of them moves. */
AMBI_INLINE void NAME(place_key)(NAME(gap) * gap, T key, T threshold) {
    *gap->front = gap->back[-1] = key;
    gap->front += key < threshold;
    gap->back -= key >= threshold;
}

/* Overwrites a vector's worth at each end. These two must coincide or not overlap. */
AMBI_INLINE void NAME(place_vector)(NAME(gap) * gap, VECTOR keys, T threshold) {
#if defined(__AVX2__)
    int below = _mm256_movemask_ps((__m256)(keys < threshold)); /* a bit for each 4 bytes */
    __m256i picks = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)ambi_set_bits_first[below]));
    keys = (VECTOR)_mm256_permutevar8x32_epi32((__m256i)keys, picks);
    *(VECTOR *)gap->front = *(VECTOR *)(gap->back - LANES) = keys;
    int64_t bytes = 4L * __builtin_popcount((unsigned)below);
    gap->front = (T *)((char *)gap->front + bytes);
    gap->back = (T *)((char *)(gap->back - LANES) + bytes);
#else
    UNROLLED
    for (int i = 0; i < LANES; i++)
        NAME(place_key)(gap, keys[i], threshold);
#endif
}

/* In place. A block from each end is set aside, which leaves room there to write. Each next block
 * is read from the end with less room, so that both have enough for all of it. */
static int64_t NAME(partition)(void *memory, int64_t count, int64_t bound) {
    T *keys = memory, aside[3 * BLOCK], threshold = (T)bound;
    NAME(gap) gap = {keys, keys + count};
    const T *unread = keys + BLOCK, *unread_end = keys + count - BLOCK;
    memcpy(aside, keys, BLOCK * sizeof(T));
    memcpy(aside + BLOCK, unread_end, BLOCK * sizeof(T));
    while (unread_end - unread >= BLOCK) {
        bool from_front = unread - gap.front <= BLOCK;
        const VECTOR *block = (const VECTOR *)(from_front ? unread : unread_end - BLOCK);
        unread += from_front ? BLOCK : 0;
        unread_end -= from_front ? 0 : BLOCK;
        VECTOR v[BLOCK / LANES];
        UNROLLED
        for (int i = 0; i < BLOCK / LANES; i++)
            v[i] = block[i];
        UNROLLED
        for (int i = 0; i < BLOCK / LANES; i++)
            NAME(place_vector)(&gap, v[i], threshold);
    }
    memcpy(aside + 2 * BLOCK, unread, BLOCK * sizeof(T));
    int64_t left = gap.back - gap.front;
    for (; left % LANES; left--)
        NAME(place_key)(&gap, aside[left - 1], threshold);
    for (int64_t i = 0; i < left; i += LANES)
        NAME(place_vector)(&gap, *(const VECTOR *)(aside + i), threshold);
    return gap.front - keys;
}

static const ambi_key_loops NAME(loops) = {
    .size = sizeof(T),
    .few = FEW,
    .encode = NAME(encode),
    .decode = NAME(decode),
    .sort_few = NAME(sort_few),
    .is_sorted = NAME(is_sorted),
    .estimate_median = NAME(estimate_median),
    .partition = NAME(partition),
};

#undef T
#undef HIGHEST
#undef MINIMUM
#undef MAXIMUM
#undef NAME
#undef LANES
#undef FEW
#undef BLOCK
