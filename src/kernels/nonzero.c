/* Each thread counts its share of the elements, which tells the next one where to write. */
#include "kernels/nonzero.h"

#include <string.h>

#include "base/threads.h"
#include "kernels/walk.h"

enum { GRAIN = 131072, TILE = 2048 };

typedef struct {
    const ambi_array *x;
    ambi_walk walk;
    int64_t *coordinates, capacity;
    int64_t before[AMBI_MAX_THREADS + 1]; /* how many each part is preceded by */
} plan;

/* Elements [first, first + count) as bytes, in whole blocks. They may be put in `tile`. */
static const u8 *truths_at(const plan *p, int64_t first, int64_t count, u8 *tile) {
    if (count % AMBI_TRUTH_BLOCK == 0)
        return ambi_walk_read(&p->walk, p->x, first, count, tile, AMBI_BOOL);
    memmove(tile, ambi_walk_read(&p->walk, p->x, first, count, tile, AMBI_BOOL), (size_t)count);
    memset(tile + count, 0, (size_t)(AMBI_TRUTH_BLOCK - count % AMBI_TRUTH_BLOCK));
    return tile;
}

static void count_part(void *context, int part, int parts) {
    plan *p = context;
    int64_t found = 0, end = ambi_part_start(p->walk.count, part + 1, parts);
    for (int64_t first = ambi_part_start(p->walk.count, part, parts); first < end; first += TILE) {
        u8 tile[TILE];
        int64_t count = ambi_min64(TILE, end - first);
        found +=
            AMBI_ISA_PICK(ambi_truth_finders)
                ->count(truths_at(p, first, count, tile), ambi_ceil_div(count, AMBI_TRUTH_BLOCK));
    }
    p->before[part + 1] = found;
}

/* Splits rising `positions` into their remainders by `size`, and their quotients, which replace
 * them. Most need no division, as they have the quotient of the one before, or the next. */
static void split_axis(int64_t *positions, int64_t count, int64_t size, int64_t *remainders) {
    for (int64_t i = 0, quotient = 0, base = 0; i < count; i++) {
        if (positions[i] - base >= size) {
            quotient = positions[i] - base - size < size ? quotient + 1 : positions[i] / size;
            base = quotient * size;
        }
        remainders[i] = positions[i] - base;
        positions[i] = quotient;
    }
}

/* Stores the coordinates of elements [first, end) in places [found, last), and returns where it
 * stopped. */
static int64_t list_range(const plan *p, int64_t first, int64_t end, int64_t found, int64_t last) {
    for (; first < end && found < last; first += TILE) {
        u8 tile[TILE];
        int64_t spare[TILE], count = ambi_min64(TILE, end - first);
        int64_t *positions = last - found >= TILE ? p->coordinates + found : spare;
        count = AMBI_ISA_PICK(ambi_truth_finders)
                    ->list(truths_at(p, first, count, tile), ambi_ceil_div(count, AMBI_TRUTH_BLOCK),
                           first, positions);
        count = ambi_min64(count, last - found);
        for (int axis = p->x->ndim - 1; axis > 0; axis--)
            split_axis(positions, count, p->x->shape[axis],
                       p->coordinates + axis * p->capacity + found);
        if (positions == spare)
            memcpy(p->coordinates + found, spare, (size_t)count * sizeof *spare);
        found += count;
    }
    return found;
}

static void list_part(void *context, int part, int parts) {
    const plan *p = context;
    list_range(p, ambi_part_start(p->walk.count, part, parts),
               ambi_part_start(p->walk.count, part + 1, parts), p->before[part],
               ambi_min64(p->before[part + 1], p->capacity));
}

int64_t ambi_find_nonzero(const ambi_array *x, int64_t *coordinates, int64_t capacity) {
    if (ambi_array_count(x) == 0)
        return 0;
    plan p = {x, .coordinates = coordinates, .capacity = capacity};
    ambi_walk_over(&p.walk, x, x->ndim, x->shape);
    int parts = ambi_parts(p.walk.count, GRAIN);
    bool lists = capacity > 0 && x->ndim > 0;
    if (lists && parts == 1)
        return list_range(&p, 0, p.walk.count, 0, capacity);
    ambi_parallel(parts, count_part, &p);
    for (int part = 0; part < parts; part++)
        p.before[part + 1] += p.before[part];
    if (!lists)
        return p.before[parts];
    ambi_parallel(parts, list_part, &p);
    return ambi_min64(p.before[parts], capacity);
}
