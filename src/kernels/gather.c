/* The indices are turned into an offset for each place, a tile at a time. What is then moved are
 * rows: the innermost of the axes that follow the places, or single elements if there is none. */
#include "kernels/gather.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/threads.h"
#include "kernels/bytes.h"
#include "kernels/loop.h"

enum {
    GRAIN = 32768,     /* elements in long rows that are worth a thread */
    ROW_COST = 8,      /* of starting a row, in elements */
    ADDED_SLICE = 256, /* bytes: the least of a row that is worth a thread of its own */
    COPIED_SLICE = 8192,
    TILE = 1024, /* places */
    FEW_PLACES = 8,
};

typedef struct {
    const ambi_array *indices;
    ambi_walk walk; /* over the indices, broadcast to the places */
    int axis;
    ambi_index_range range;
} indexer;

typedef struct {
    void (*move)(const ambi_picked_rows *);
    char *indexed, *selected;
    int64_t size; /* of an element */
    ambi_walk outer, places;
    ambi_axis row;
    bool aligned;
    ambi_walk own; /* if aligned: the places along the axes that are not indexed */
    atomic_bool has_bad_index;
    int indexer_count;
    indexer indexers[AMBI_MAX_DIMS];
} plan;

/* Inlined for each element size, so that single elements become plain loads and stores. */
AMBI_INLINE void copy_elements(ambi_picked_rows r, bool writes, int64_t size) {
    int64_t to_stride = r.axis.strides[writes ? AMBI_INDEXED : AMBI_SELECTED];
    int64_t from_stride = r.axis.strides[writes ? AMBI_SELECTED : AMBI_INDEXED];
    for (int64_t turn = 0; turn < r.repeats.size; turn++) {
        char *indexed = r.indexed + turn * r.repeats.strides[AMBI_INDEXED];
        char *selected = r.selected + turn * r.repeats.strides[AMBI_SELECTED];
        if (r.axis.size == 1) {
#pragma GCC unroll 4
            for (int64_t row = 0; row < r.count; row++, selected += r.selected_step)
                memcpy(writes ? indexed + r.offsets[row] : selected,
                       writes ? selected : indexed + r.offsets[row], (size_t)size);
            continue;
        }
        for (int64_t row = 0; row < r.count; row++, selected += r.selected_step) {
            char *to = writes ? indexed + r.offsets[row] : selected;
            const char *from = writes ? selected : indexed + r.offsets[row];
            if (to_stride == size && from_stride == size)
                ambi_copy_bytes(to, from, r.axis.size * size);
            else
#pragma GCC unroll 4
                for (int64_t i = 0; i < r.axis.size; i++)
                    memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
        }
    }
}

AMBI_INLINE void copy_rows(const ambi_picked_rows *r, bool writes) {
    if (r->size == 1)
        copy_elements(*r, writes, 1);
    else if (r->size == 2)
        copy_elements(*r, writes, 2);
    else if (r->size == 4)
        copy_elements(*r, writes, 4);
    else if (r->size == 8)
        copy_elements(*r, writes, 8);
    else
        copy_elements(*r, writes, 16);
}

static void read_rows(const ambi_picked_rows *r) {
    copy_rows(r, false);
}

static void write_rows(const ambi_picked_rows *r) {
    copy_rows(r, true);
}

static void lay_out_indices(plan *p, const ambi_selection *s, const ambi_array *x) {
    p->aligned = s->aligned;
    p->indexer_count = 0;
    atomic_init(&p->has_bad_index, false);
    ambi_walk_start(&p->own);
    for (int axis = 0; axis < x->ndim; axis++) {
        bool is_indexed = s->axes >> axis & 1;
        int64_t size = x->shape[axis], stride = ambi_byte_stride(x, axis);
        if (s->aligned)
            ambi_walk_add(&p->own, (ambi_axis){s->places.at[axis], {is_indexed ? 0 : stride}});
        if (!is_indexed)
            continue;
        indexer *next = &p->indexers[p->indexer_count];
        next->indices = &s->indices[p->indexer_count++];
        next->axis = axis;
        bool wraps = s->wraps && ambi_is_kind(next->indices->dtype, AMBI_SIGNED);
        next->range = (ambi_index_range){size, wraps ? size : 0, stride};
        ambi_walk_over(&next->walk, next->indices, (int)s->places.count, s->places.at);
    }
}

static void lay_out(plan *p, const ambi_selection *s, const ambi_array *x,
                    const ambi_array *selected) {
    int others[AMBI_MAX_DIMS], other_count = 0, place_axes = (int)s->places.count;
    for (int axis = 0; axis < x->ndim && !s->aligned; axis++)
        if (!(s->axes >> axis & 1))
            others[other_count++] = axis;
    int ndim = other_count + place_axes;
    ambi_walk_start(&p->places);
    for (int axis = 0; axis < place_axes; axis++) {
        int64_t stride = ambi_broadcast_stride(selected, s->position + axis, ndim);
        ambi_walk_add(&p->places, (ambi_axis){s->places.at[axis], {[AMBI_SELECTED] = stride}});
    }
    ambi_walk after;
    ambi_walk_start(&after);
    ambi_walk_start(&p->outer);
    for (int i = 0; i < other_count; i++) {
        int64_t stride =
            ambi_broadcast_stride(selected, i < s->position ? i : i + place_axes, ndim);
        ambi_walk_add(i < s->position ? &p->outer : &after,
                      (ambi_axis){x->shape[others[i]], {ambi_byte_stride(x, others[i]), stride}});
    }
    for (int i = 0; i < after.outer_count; i++)
        ambi_walk_add(&p->outer, after.outer[i]);
    p->row = after.inner;
    p->indexed = x->data;
    p->selected = selected->data;
    p->size = ambi_dtypes[x->dtype].size;
    lay_out_indices(p, s, x);
}

static const int64_t *read_indices(const indexer *one, int64_t first, int64_t count,
                                   int64_t *tile) {
    return ambi_walk_read(&one->walk, one->indices, first, count, tile, AMBI_INT64);
}

/* Fails with the first index that is out of range, whichever one a thread came upon. */
static void report_bad_index(const plan *p, const char *name) {
    for (const indexer *one = p->indexers; one < p->indexers + p->indexer_count; one++) {
        for (int64_t first = 0; first < p->places.count; first += TILE) {
            int64_t tile[TILE], count = ambi_min64(TILE, p->places.count - first), i = 0;
            const int64_t *given = read_indices(one, first, count, tile);
            while (i < count && given[i] >= -one->range.wrap && given[i] < one->range.size)
                i++;
            if (i == count)
                continue;
            char text[24];
            if (ambi_is_kind(one->indices->dtype, AMBI_SIGNED))
                snprintf(text, sizeof text, "%lld", (long long)given[i]);
            else
                snprintf(text, sizeof text, "%llu", (unsigned long long)given[i]);
            ambi_fail(AMBI_INDEX_ERROR, "%s: index %s is out of bounds for axis %d with size %lld",
                      name, text, one->axis, (long long)one->range.size);
            return;
        }
    }
    ambi_fail(AMBI_INDEX_ERROR, "%s: the indices changed while they were being read", name);
}

/* Stores the offsets of at most a tile of places. Returns false if an index is out of range. */
static bool find_offsets(plan *p, int64_t first, int64_t count, int64_t *offsets) {
    const ambi_scatter_kernels *kernels = AMBI_ISA_PICK(ambi_scatterers);
    for (int i = 0; i < p->indexer_count; i++) {
        int64_t tile[TILE];
        const indexer *one = &p->indexers[i];
        if (!kernels->offsets(offsets, i > 0, read_indices(one, first, count, tile), count,
                              one->range)) {
            p->has_bad_index = true;
            return false;
        }
    }
    for (int64_t done = 0; done < count && p->aligned;) {
        ambi_stretch stretch = ambi_walk_at(&p->own, first + done, count - done);
        ambi_axis rows = ambi_walk_rows(&p->own, first + done, count - done);
        for (int64_t row = 0; row < rows.size; row++, done += stretch.length)
            kernels->add_ramp(offsets + done, stretch.length,
                              stretch.offsets[0] + row * rows.strides[0], p->own.inner.strides[0]);
    }
    return true;
}

/* Moves columns [column, column + width) of rows [begin, end), numbered with places innermost. */
static void move_rows(plan *p, int64_t begin, int64_t end, int64_t column, int64_t width) {
    int64_t offsets[TILE], known = 0, known_end = 0; /* the places that `offsets` is for */
    ambi_picked_rows r = {.selected_step = p->places.inner.strides[AMBI_SELECTED], .size = p->size};
    /* A few single elements make a poor inner loop, so an outer axis serves as their rows. */
    bool few = p->row.size == 1 && p->places.count < FEW_PLACES;
    while (begin < end) {
        int64_t place = begin % p->places.count;
        if (place < known || place >= known_end) {
            known = place;
            known_end = ambi_min64(place + ambi_min64(TILE, end - begin), p->places.count);
            if (!find_offsets(p, known, known_end - known, offsets))
                return;
        }
        ambi_stretch places =
            ambi_walk_at(&p->places, place, ambi_min64(known_end - place, end - begin));
        /* If these are all the places, they serve for the next outer positions too. */
        int64_t turns = places.length == p->places.count ? (end - begin) / places.length : 1;
        ambi_stretch outer =
            ambi_walk_at(&p->outer, begin / p->places.count, few ? ambi_min64(turns, TILE) : turns);
        r.indexed =
            p->indexed + outer.offsets[AMBI_INDEXED] + column * p->row.strides[AMBI_INDEXED];
        r.selected = p->selected + outer.offsets[AMBI_SELECTED] + places.offsets[AMBI_SELECTED] +
                     column * p->row.strides[AMBI_SELECTED];
        r.offsets = offsets + (place - known);
        r.count = places.length;
        r.repeats = few ? p->row : p->outer.inner;
        r.axis = few ? p->outer.inner : p->row;
        r.repeats.size = few ? 1 : outer.length;
        r.axis.size = few ? outer.length : width;
        p->move(&r);
        begin += outer.length * places.length;
    }
}

static void move_some_rows(void *context, int64_t begin, int64_t end) {
    plan *p = context;
    move_rows(p, begin, end, 0, p->row.size);
}

/* Places may name one element twice, so writers share the outer axes or the columns instead. */
static void write_part(void *context, int part, int parts) {
    plan *p = context;
    if (p->outer.count >= parts) {
        move_some_rows(context, ambi_part_start(p->outer.count, part, parts) * p->places.count,
                       ambi_part_start(p->outer.count, part + 1, parts) * p->places.count);
        return;
    }
    int64_t column = ambi_part_start(p->row.size, part, parts);
    int64_t width = ambi_part_start(p->row.size, part + 1, parts) - column;
    if (width > 0)
        move_rows(p, 0, p->outer.count * p->places.count, column, width);
}

static void check_indices(void *context, int64_t begin, int64_t end) {
    plan *p = context;
    for (const indexer *one = p->indexers; one < p->indexers + p->indexer_count; one++) {
        for (int64_t first = begin; first < end && !p->has_bad_index; first += TILE) {
            int64_t tile[TILE], count = ambi_min64(TILE, end - first);
            if (!AMBI_ISA_PICK(ambi_scatterers)
                     ->in_range(read_indices(one, first, count, tile), count, one->range))
                p->has_bad_index = true;
        }
    }
}

void ambi_gather(const ambi_selection *selection, const ambi_array *x, const ambi_array *selected) {
    plan p;
    p.move = read_rows;
    lay_out(&p, selection, x, selected);
    ambi_parallel_for(p.outer.count * p.places.count, ambi_ceil_div(GRAIN, p.row.size + ROW_COST),
                      move_some_rows, &p);
    if (p.has_bad_index)
        report_bad_index(&p, selection->name);
}

void ambi_scatter(const ambi_selection *selection, const ambi_array *x, const ambi_array *values,
                  bool add, const ambi_array *out) {
    plan p;
    p.move = add ? AMBI_ISA_PICK(ambi_scatterers)->add[out->dtype] : write_rows;
    lay_out(&p, selection, out, values);
    ambi_parallel_for(p.places.count, GRAIN, check_indices, &p);
    if (!p.has_bad_index) {
        ambi_array_copy(out, x);
        int64_t slices = p.row.size * p.size / (add ? ADDED_SLICE : COPIED_SLICE);
        int64_t shares = ambi_max64(p.outer.count, slices);
        int parts = ambi_parts(p.outer.count * p.places.count * (p.row.size + ROW_COST), GRAIN);
        ambi_parallel((int)ambi_min64(parts, ambi_max64(shares, 1)), write_part, &p);
    }
    if (p.has_bad_index)
        report_bad_index(&p, selection->name);
}
