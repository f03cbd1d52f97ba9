/* The indices are first turned into one offset for each place. What is then moved are rows: the
 * innermost of the axes that follow the places, or single elements if there is none. */
#include "kernels/gather.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/loop.h"

enum {
    GRAIN = 32768,    /* elements in long rows that are worth a thread */
    ROW_COST = 8,     /* of starting a row, in elements */
    SLICE_BYTES = 256 /* the least of a row that is worth a thread of its own */
};

typedef struct {
    void (*move)(const ambi_picked_rows *);
    char *indexed, *selected;
    int64_t size; /* of an element */
    int64_t *offsets;
    ambi_walk outer, places;
    ambi_axis row;
} plan;

AMBI_INLINE void copy_rows_of(ambi_picked_rows r, bool writes, int64_t size) {
    int64_t to_stride = r.axis.strides[writes ? AMBI_INDEXED : AMBI_SELECTED];
    int64_t from_stride = r.axis.strides[writes ? AMBI_SELECTED : AMBI_INDEXED];
    bool whole = to_stride == size && from_stride == size;
    for (int64_t row = 0; row < r.count; row++) {
        char *indexed = r.indexed + r.offsets[row], *selected = r.selected + row * r.selected_step;
        char *to = writes ? indexed : selected, *from = writes ? selected : indexed;
        if (r.axis.size == 1)
            memcpy(to, from, (size_t)size);
        else if (whole)
            memcpy(to, from, (size_t)(r.axis.size * size));
        else
            for (int64_t i = 0; i < r.axis.size; i++)
                memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
    }
}

/* Inlined for each element size, so that single elements become plain loads and stores. */
AMBI_INLINE void copy_rows(const ambi_picked_rows *r, bool writes) {
    if (r->size == 1)
        copy_rows_of(*r, writes, 1);
    else if (r->size == 2)
        copy_rows_of(*r, writes, 2);
    else if (r->size == 4)
        copy_rows_of(*r, writes, 4);
    else if (r->size == 8)
        copy_rows_of(*r, writes, 8);
    else
        copy_rows_of(*r, writes, 16);
}

static void read_rows(const ambi_picked_rows *r) {
    copy_rows(r, false);
}

static void write_rows(const ambi_picked_rows *r) {
    copy_rows(r, true);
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
        int64_t own = s->aligned && !(s->axes >> axis & 1) ? ambi_byte_stride(x, axis) : 0;
        int64_t stride = ambi_broadcast_stride(selected, s->position + axis, ndim);
        ambi_walk_add(&p->places, (ambi_axis){s->places.at[axis], {own, stride}});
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
}

static void report_index(const ambi_selection *s, int64_t index, bool is_signed, int axis,
                         int64_t size) {
    char text[24];
    if (is_signed)
        snprintf(text, sizeof text, "%lld", (long long)index);
    else
        snprintf(text, sizeof text, "%llu", (unsigned long long)index);
    ambi_fail(AMBI_INDEX_ERROR, "%s: index %s is out of bounds for axis %d with size %lld", s->name,
              text, axis, (long long)size);
}

/* Stores the offset that `indices` give each place along one axis of `x`. */
static void offsets_along(const ambi_selection *s, const ambi_array *indices, const ambi_array *x,
                          int axis, int64_t *offsets) {
    int64_t strides[AMBI_MAX_DIMS];
    ambi_array all =
        ambi_dense_array(offsets, AMBI_INT64, (int)s->places.count, s->places.at, strides);
    int64_t count = ambi_array_count(&all), size = x->shape[axis];
    const int64_t *given = indices->data;
    if (indices->dtype != AMBI_INT64 || ambi_array_count(indices) != count ||
        !ambi_array_is_dense(indices)) {
        ambi_array_copy(&all, indices);
        given = offsets;
    }
    bool is_signed = ambi_is_kind(indices->dtype, AMBI_SIGNED);
    int64_t wrap = s->wraps && is_signed ? size : 0, stride = ambi_byte_stride(x, axis);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = given[i] + (given[i] < 0 ? wrap : 0);
        if ((uint64_t)index >= (uint64_t)size) {
            report_index(s, given[i], is_signed, axis, size);
            return;
        }
        offsets[i] = index * stride;
    }
}

static int64_t offset_bytes(const plan *p, const ambi_selection *s) {
    int64_t arrays = __builtin_popcount(s->axes) > 1 ? 2 : 1;
    return arrays * ambi_min64(p->places.count, INT64_MAX / 32) * (int64_t)sizeof(int64_t);
}

/* Allocates and fills `p->offsets`. Returns false after an error. */
static bool find_offsets(plan *p, const ambi_selection *s, const ambi_array *x) {
    int64_t count = p->places.count;
    p->offsets = ambi_buffer_new(offset_bytes(p, s));
    for (int axis = 0, used = 0; axis < x->ndim && ambi_ok(); axis++) {
        if (!(s->axes >> axis & 1))
            continue;
        int64_t *own = used ? p->offsets + count : p->offsets;
        offsets_along(s, &s->indices[used++], x, axis, own);
        for (int64_t i = 0; i < count && own != p->offsets && ambi_ok(); i++)
            p->offsets[i] += own[i];
    }
    for (int64_t place = 0; place < count && s->aligned && ambi_ok();) {
        ambi_stretch stretch = ambi_walk_at(&p->places, place, count);
        for (int64_t i = 0; i < stretch.length; i++)
            p->offsets[place++] +=
                stretch.offsets[AMBI_INDEXED] + i * p->places.inner.strides[AMBI_INDEXED];
    }
    return ambi_ok();
}

/* Moves columns [column, column + width) of rows [begin, end), numbered with places innermost. */
static void move_rows(const plan *p, int64_t begin, int64_t end, int64_t column, int64_t width) {
    while (begin < end) {
        int64_t place = begin % p->places.count;
        ambi_stretch outer = ambi_walk_at(&p->outer, begin / p->places.count, 1);
        ambi_stretch places = ambi_walk_at(&p->places, place, end - begin);
        ambi_picked_rows r = {
            .indexed =
                p->indexed + outer.offsets[AMBI_INDEXED] + column * p->row.strides[AMBI_INDEXED],
            .selected = p->selected + outer.offsets[AMBI_SELECTED] + places.offsets[AMBI_SELECTED] +
                        column * p->row.strides[AMBI_SELECTED],
            .offsets = p->offsets + place,
            .count = places.length,
            .selected_step = p->places.inner.strides[AMBI_SELECTED],
            .size = p->size,
            .axis = p->row,
        };
        r.axis.size = width;
        p->move(&r);
        begin += places.length;
    }
}

static void move_some_rows(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    move_rows(p, begin, end, 0, p->row.size);
}

/* Places may name one element twice, so writers share the outer axes or the columns instead. */
static void write_part(void *context, int part, int parts) {
    const plan *p = context;
    if (p->outer.count >= parts) {
        move_some_rows(context, ambi_part_start(p->outer.count, part, parts) * p->places.count,
                       ambi_part_start(p->outer.count, part + 1, parts) * p->places.count);
        return;
    }
    int64_t column = ambi_part_start(p->row.size, part, parts);
    move_rows(p, 0, p->outer.count * p->places.count, column,
              ambi_part_start(p->row.size, part + 1, parts) - column);
}

void ambi_gather(const ambi_selection *selection, const ambi_array *x, const ambi_array *selected) {
    plan p;
    p.move = read_rows;
    lay_out(&p, selection, x, selected);
    if (find_offsets(&p, selection, x))
        ambi_parallel_for(p.outer.count * p.places.count,
                          ambi_ceil_div(GRAIN, p.row.size + ROW_COST), move_some_rows, &p);
    ambi_buffer_free(p.offsets, offset_bytes(&p, selection));
}

void ambi_scatter(const ambi_selection *selection, const ambi_array *x, const ambi_array *values,
                  bool add, const ambi_array *out) {
    plan p;
    p.move = add ? AMBI_ISA_PICK(ambi_scatterers)->add[out->dtype] : write_rows;
    lay_out(&p, selection, out, values);
    if (p.places.count == 0) {
        ambi_array_copy(out, x);
        return;
    }
    if (find_offsets(&p, selection, out)) {
        ambi_array_copy(out, x);
        int64_t shares = ambi_max64(p.outer.count, p.row.size * p.size / SLICE_BYTES);
        int parts = ambi_parts(p.outer.count * p.places.count * (p.row.size + ROW_COST), GRAIN);
        ambi_parallel((int)ambi_min64(parts, ambi_max64(shares, 1)), write_part, &p);
    }
    ambi_buffer_free(p.offsets, offset_bytes(&p, selection));
}

/* Moves `coordinates` on by `distance` elements in C order. */
static void advance(int64_t *coordinates, const ambi_array *x, int64_t distance) {
    for (int axis = x->ndim - 1; axis >= 0 && distance; axis--) {
        int64_t reached = coordinates[axis] + distance;
        distance = reached < x->shape[axis] ? 0 : reached / x->shape[axis];
        coordinates[axis] = reached - distance * x->shape[axis];
    }
}

int64_t ambi_find_nonzero(const ambi_array *x, int64_t *coordinates, int64_t capacity) {
    enum { TILE = 2048 };
    if (ambi_array_count(x) == 0)
        return 0;
    ambi_walk walk;
    ambi_walk_start(&walk);
    for (int axis = 0; axis < x->ndim; axis++)
        ambi_walk_add(&walk, (ambi_axis){x->shape[axis], {ambi_byte_stride(x, axis)}});
    int64_t found = 0, last = 0, at[AMBI_MAX_DIMS] = {0};
    for (int64_t first = 0; first < walk.count;) {
        ambi_stretch stretch = ambi_walk_at(&walk, first, TILE);
        ambi_patch from = {(char *)x->data + stretch.offsets[0], x->dtype, 0,
                           walk.inner.strides[0]};
        char truths[TILE];
        u16 hits[TILE];
        ambi_convert_patch((ambi_patch){truths, AMBI_BOOL, 0, 1}, from, 1, stretch.length);
        int64_t count = 0;
        for (int64_t i = 0; i < stretch.length; i++) {
            hits[count] = (u16)i;
            count += truths[i] != 0;
        }
        for (int64_t i = 0; i < count && found + i < capacity; i++) {
            advance(at, x, first + hits[i] - last);
            last = first + hits[i];
            for (int axis = 0; axis < x->ndim; axis++)
                coordinates[axis * capacity + found + i] = at[axis];
        }
        found += count;
        first += stretch.length;
    }
    return found;
}
