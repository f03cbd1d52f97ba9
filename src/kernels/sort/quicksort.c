/* Quicksort of keys, over a vectorised partition and sorting networks.
 *
 * Each piece knows bounds on its keys. They tell when its keys are all equal, and give a pivot that
 * halves their range when samples have failed too often, so no input takes quadratic time. */
#include "base/error.h"
#include "base/threads.h"
#include "kernels/sort/keys.h"

enum { PIECES_PER_THREAD = 8 }; /* so that pieces of unequal sizes even out */

typedef struct {
    int64_t begin, end;
    int64_t low, high;
    int samplings; /* that are left to try */
} piece;

typedef struct {
    const ambi_key_loops *loops;
    char *keys;
    int64_t first, last;
    piece *pieces;
} job;

static bool is_pending(const job *j, const piece *p) {
    return p->end - p->begin > 1 && p->low < p->high && p->begin < j->last && j->first < p->end;
}

/* Does one step on a pending piece. What is left to do is in it, and in the piece returned. */
static piece divide(const job *j, piece *p) {
    char *keys = j->keys + p->begin * j->loops->size;
    int64_t count = p->end - p->begin;
    if (count <= j->loops->few || j->loops->is_sorted(keys, count)) {
        if (count <= j->loops->few)
            j->loops->sort_few(keys, count);
        p->end = p->begin;
        return *p;
    }
    int64_t pivot = p->samplings-- > 0 ? j->loops->estimate_median(keys, count)
                                       : p->high - (int64_t)(((u64)p->high - (u64)p->low) / 2);
    /* Keys equal to the pivot go up, unless it is the lowest, which sets them apart for good. */
    int64_t threshold = pivot + (pivot == p->low);
    piece upper = *p;
    p->end = upper.begin = p->begin + j->loops->partition(keys, count, threshold);
    p->high = threshold - 1;
    upper.low = threshold;
    return upper;
}

static void sort_piece(const job *j, piece p) {
    while (is_pending(j, &p)) {
        piece upper = divide(j, &p);
        sort_piece(j, p);
        p = upper;
    }
}

static void divide_part(void *context, int part, int parts) {
    const job *j = context;
    j->pieces[parts + part] = divide(j, &j->pieces[part]);
}

static void sort_part(void *context, int part, int parts) {
    const job *j = context;
    (void)parts;
    sort_piece(j, j->pieces[part]);
}

/* Divides all the pieces side by side, until there are enough to share out. */
static void sort_on_threads(job *j, piece whole, int threads) {
    piece pieces[AMBI_MAX_THREADS] = {whole};
    j->pieces = pieces;
    int count = 1, enough = (int)ambi_min64(threads * PIECES_PER_THREAD, AMBI_MAX_THREADS);
    while (count > 0 && 2 * count <= enough && ambi_ok()) {
        ambi_parallel(count, divide_part, j);
        int made = 2 * count;
        count = 0;
        for (int i = 0; i < made; i++)
            if (is_pending(j, &pieces[i]))
                pieces[count++] = pieces[i];
    }
    ambi_parallel(count, sort_part, j);
}

void ambi_sort_keys(const ambi_key_loops *loops, void *keys, int64_t count, int64_t first,
                    int64_t last) {
    if (count <= loops->few) {
        loops->sort_few(keys, count);
        return;
    }
    job j = {loops, keys, first, last};
    int64_t highest = loops->size == 8 ? INT64_MAX : INT32_MAX;
    piece whole = {0, count, ~highest, highest, 2 * (64 - __builtin_clzll((u64)count))};
    int threads = ambi_parts(count, AMBI_KEY_GRAIN);
    if (threads > 1)
        sort_on_threads(&j, whole, threads);
    else
        sort_piece(&j, whole);
}
