#include "transport/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "kernels/loop.h"
#include "kernels/reduce.h"
#include "transport/channel.h"

/* Up to this size of all that is gathered, the number of messages matters more than their bytes. */
enum { FEW_BYTES = 1 << 17 };

/* Boxes */

typedef struct {
    int ndim;
    int64_t start[AMBI_MAX_DIMS], count[AMBI_MAX_DIMS];
} box;

static box box_of(const ambi_transfer *t, bool after, int position) {
    static const ambi_cut usual;
    box b = {(int)t->shape.count};
    for (int axis = 0; axis < b.ndim; axis++) {
        ambi_portion part =
            ambi_cut_portion(after ? t->to : t->from, position, axis, t->shape.at[axis],
                             axis == t->axis ? &t->cuts[after] : &usual);
        b.start[axis] = part.start;
        b.count[axis] = part.count;
    }
    return b;
}

ambi_dims ambi_transfer_shape(const ambi_transfer *transfer, bool after) {
    int own = (after ? transfer->to : transfer->from)->placement->own;
    if (own < 0)
        return AMBI_DIMS(0);
    box b = box_of(transfer, after, own);
    return ambi_array_shape(&(ambi_array){.ndim = b.ndim, .shape = b.count});
}

static box intersection(box a, const box *b) {
    for (int axis = 0; axis < a.ndim; axis++) {
        int64_t end = ambi_min64(a.start[axis] + a.count[axis], b->start[axis] + b->count[axis]);
        a.start[axis] = ambi_max64(a.start[axis], b->start[axis]);
        a.count[axis] = ambi_max64(end - a.start[axis], 0);
    }
    return a;
}

static int64_t elements_in(const box *b) {
    return ambi_array_count(&(ambi_array){.ndim = b->ndim, .shape = b->count});
}

/* What `part`, which is not empty and outlives the result, is of the memory of `whole`. */
static ambi_array part_of(const ambi_array *memory, const box *whole, const box *part) {
    int64_t offset = 0;
    for (int axis = 0; axis < part->ndim; axis++)
        offset += (part->start[axis] - whole->start[axis]) * memory->strides[axis];
    return (ambi_array){(char *)memory->data + offset * ambi_dtype_size(memory->dtype),
                        memory->dtype, part->ndim, part->count, memory->strides};
}

static void pack(void *dense, const ambi_array *from) {
    int64_t strides[AMBI_MAX_DIMS];
    ambi_array to = ambi_dense_array(dense, from->dtype, from->ndim, from->shape, strides);
    if (ambi_ok())
        ambi_array_copy(&to, from);
}

static void unpack(const ambi_array *to, void *dense) {
    int64_t strides[AMBI_MAX_DIMS];
    ambi_array from = ambi_dense_array(dense, to->dtype, to->ndim, to->shape, strides);
    if (ambi_ok())
        ambi_array_copy(to, &from);
}

/* One transfer, on one rank */

typedef struct {
    const ambi_transfer *t;
    const ambi_array *in, *out;
    const ambi_channel *channel;
    int64_t size; /* of an element */
    box before, after;
    ambi_messages sends, receives, buffers;
} mover;

static void *scratch(mover *m, int64_t bytes) {
    void *data = ambi_ok() ? ambi_buffer_new(bytes) : NULL;
    if (data && !AMBI_PUSH(m->buffers, (ambi_message){0, data, bytes}))
        ambi_buffer_free(data, bytes);
    return ambi_ok() ? data : NULL;
}

static mover begin_moving(const ambi_transfer *t, const ambi_array *in, const ambi_array *out,
                          const ambi_channel *channel) {
    mover m = {t, in, out, channel, ambi_dtype_size(in->dtype)};
    if (ambi_holds_piece(t->from))
        m.before = box_of(t, false, t->from->placement->own);
    if (ambi_holds_piece(t->to))
        m.after = box_of(t, true, t->to->placement->own);
    return m;
}

static void end_moving(mover *m) {
    for (int i = 0; i < m->buffers.count; i++)
        ambi_buffer_free(m->buffers.at[i].data, m->buffers.at[i].bytes);
    free(m->buffers.at);
    free(m->sends.at);
    free(m->receives.at);
}

static int member_at(const mover *m, const ambi_sharding *side, int position) {
    return m->channel->members->positions[side->placement->ranks[position]];
}

/* Of the ranks that have the same piece, one supplies each receiver: the nearest in the mesh if the
 * receiver is in it, and otherwise each in turn. */
static bool supplies(const ambi_transfer *t, int source, int target) {
    const ambi_placement *sources = t->from->placement;
    int nearest = sources->positions[t->to->placement->ranks[target]];
    for (int axis = 0, turn = target; axis < sources->mesh.count; axis++) {
        if (t->from->sbp[axis] != AMBI_BROADCAST)
            continue;
        int size = (int)sources->mesh.at[axis];
        if (ambi_coordinate(sources, source, axis) !=
            (nearest < 0 ? turn % size : ambi_coordinate(sources, nearest, axis)))
            return false;
        turn /= size;
    }
    return true;
}

/* Returns the bytes in the different parts that go to other ranks. Each rank begins with its next,
 * so that no one is sent everything at once. */
static int64_t list_sends(mover *m) {
    const ambi_placement *targets = m->t->to->placement;
    int64_t total = 0;
    box last = {-1};
    void *data = NULL;
    for (int i = 0; ambi_holds_piece(m->t->from) && i < targets->count && ambi_ok(); i++) {
        int target = (targets->own + 1 + i) % targets->count;
        box part = intersection(box_of(m->t, true, target), &m->before);
        int64_t bytes = elements_in(&part) * m->size;
        if (!bytes || target == targets->own || !supplies(m->t, m->t->from->placement->own, target))
            continue;
        if (memcmp(part.start, last.start, sizeof part.start) != 0 || last.ndim < 0) {
            ambi_array source = part_of(m->in, &m->before, &part);
            if ((data = ambi_array_is_dense(&source) ? source.data : scratch(m, bytes)) !=
                source.data)
                pack(data, &source);
            total += bytes;
            last = part;
        }
        (void)AMBI_PUSH(m->sends, (ambi_message){member_at(m, m->t->to, target), data, bytes});
    }
    return total;
}

/* Stores what a source gives to this rank, and says whether that is anything. */
static bool find_part(const mover *m, int source, box *part) {
    if (!ambi_holds_piece(m->t->to) || !supplies(m->t, source, m->t->to->placement->own))
        return false;
    *part = intersection(box_of(m->t, false, source), &m->after);
    return elements_in(part) != 0;
}

static void list_receives(mover *m) {
    const ambi_placement *sources = m->t->from->placement;
    box part;
    for (int source = 0; source < sources->count && ambi_ok(); source++) {
        if (source == sources->own || !find_part(m, source, &part))
            continue;
        ambi_array target = part_of(m->out, &m->after, &part);
        int64_t bytes = elements_in(&part) * m->size;
        void *data = ambi_array_is_dense(&target) ? target.data : scratch(m, bytes);
        (void)AMBI_PUSH(m->receives, (ambi_message){member_at(m, m->t->from, source), data, bytes});
    }
}

static void take_parts(const mover *m) {
    const ambi_placement *sources = m->t->from->placement;
    box part;
    for (int source = 0, next = 0; source < sources->count && ambi_ok(); source++) {
        if (!find_part(m, source, &part))
            continue;
        ambi_array target = part_of(m->out, &m->after, &part);
        if (source == sources->own) {
            ambi_array own = part_of(m->in, &m->before, &part);
            if (!ambi_arrays_coincide(&target, &own))
                ambi_array_copy(&target, &own);
        } else if (next < m->receives.count && m->receives.at[next++].data != target.data) {
            unpack(&target, m->receives.at[next - 1].data);
        }
    }
}

/* Each rank sends each other one what it has of that one's new piece. */
static int64_t exchange(mover *m) {
    int64_t bytes = list_sends(m);
    list_receives(m);
    ambi_channel_exchange(m->channel, &m->sends, &m->receives);
    take_parts(m);
    return bytes;
}

/* The pieces of all the ranks, as rows of `row_bytes`, by member. */
static char *gather_rows(mover *m, int64_t row_bytes) {
    char *rows = scratch(m, (m->channel->members->count + 1) * row_bytes);
    char *own = rows ? rows + m->channel->members->count * row_bytes : NULL;
    if (own)
        pack(memset(own, 0, (size_t)row_bytes), m->in);
    ambi_channel_all_gather(m->channel, own, rows, row_bytes);
    return rows;
}

static void gather_few(mover *m) {
    box first = box_of(m->t, false, 0), part;
    int64_t row_bytes = elements_in(&first) * m->size;
    char *rows = gather_rows(m, row_bytes);
    for (int source = 0; source < m->t->from->placement->count && ambi_ok(); source++) {
        if (!find_part(m, source, &part))
            continue;
        ambi_array target = part_of(m->out, &m->after, &part);
        unpack(&target, rows + member_at(m, m->t->from, source) * row_bytes);
    }
}

/* Sums */

/* `rows` has a dense term of `out` for each member. */
static void add_rows(const mover *m, void *rows) {
    int64_t shape[] = {m->channel->members->count, ambi_array_count(m->out)};
    int64_t strides[] = {shape[1], 1};
    if (ambi_ok() && shape[1])
        ambi_reduce(
            AMBI_REDUCE_SUM, &(ambi_array){rows, m->in->dtype, 2, shape, strides}, 1,
            &(ambi_array){m->out->data, m->in->dtype, 2, (int64_t[]){1, shape[1]}, strides});
}

static void reduce_scatter(mover *m) {
    const ambi_placement *members = m->channel->members;
    int64_t row_bytes = elements_in(&m->after) * m->size;
    char *rows = row_bytes ? scratch(m, members->count * row_bytes) : NULL;
    list_sends(m);
    for (int member = 0; rows && member < members->count; member++) {
        ambi_message row = {member, rows + member * row_bytes, row_bytes};
        ambi_array own = part_of(m->in, &m->before, &m->after);
        if (member == members->own)
            pack(row.data, &own);
        else
            (void)AMBI_PUSH(m->receives, row);
    }
    ambi_channel_exchange(m->channel, &m->sends, &m->receives);
    add_rows(m, rows);
}

/* A reduce-scatter and an all-gather of the elements in C order, which meet in `out`. */
static void all_reduce_many(const mover *m) {
    int64_t count = ambi_array_count(m->out), one = 1;
    const ambi_sharding *split = ambi_sharding_with(m->t->to, 0, 0);
    if (!split)
        return;
    bool dense = ambi_array_is_dense(m->in);
    if (!dense)
        pack(m->out->data, m->in);
    ambi_portion own = ambi_portion_of(split, split->placement->own, 0, count);
    ambi_array terms = {dense ? m->in->data : m->out->data, m->in->dtype, 1, &count, &one};
    ambi_array sums = {m->out->data, m->in->dtype, 1, &count, &one};
    ambi_array piece = {(char *)sums.data + own.start * m->size, sums.dtype, 1, &own.count, &one};

    ambi_transfer scattering = {m->t->from, split, AMBI_DIMS(count)};
    mover step = begin_moving(&scattering, &terms, &piece, m->channel);
    reduce_scatter(&step);
    end_moving(&step);

    ambi_transfer gathering = {split, m->t->to, AMBI_DIMS(count)};
    step = begin_moving(&gathering, &piece, &sums, m->channel);
    exchange(&step);
    end_moving(&step);
}

/* Choosing the way */

static bool is_broadcast(const ambi_sharding *sharding) {
    return sharding == ambi_broadcast_over(sharding->placement);
}

static int64_t broadcast(mover *m, int64_t bytes) {
    void *data = ambi_holds_piece(m->t->to) ? m->out->data : scratch(m, bytes);
    if (ambi_holds_piece(m->t->from))
        pack(data, m->in);
    ambi_channel_broadcast(m->channel, (ambi_message){member_at(m, m->t->from, 0), data, bytes});
    return ambi_holds_piece(m->t->from) ? bytes : 0;
}

static int64_t move(mover *m) {
    const ambi_sharding *from = m->t->from, *to = m->t->to;
    int64_t whole = ambi_dim_product(m->t->shape.at, m->t->shape.count) * m->size;
    if (whole == 0 || !ambi_ok())
        return 0;
    if (from->sbp[0] == AMBI_PARTIAL_SUM) {
        if (!is_broadcast(to))
            reduce_scatter(m);
        else if (whole <= FEW_BYTES / from->placement->count)
            add_rows(m, gather_rows(m, whole));
        else
            all_reduce_many(m);
        return whole;
    }
    if (is_broadcast(to) && from->placement->count == 1)
        return broadcast(m, whole);
    if (!is_broadcast(to) || from->placement != to->placement || whole > FEW_BYTES)
        return exchange(m);
    gather_few(m);
    return elements_in(&m->before) * m->size;
}

typedef struct {
    const char *name;
    const ambi_transfer *t;
    ambi_dtype dtype;
} subject;

static const char *describe(const void *context) {
    static _Thread_local ambi_label label;
    const subject *s = context;
    snprintf(label.chars, sizeof label.chars, "%s for a %s tensor of shape %.150s", s->name,
             ambi_dtype_name(s->dtype), AMBI_DIMS_TEXT(s->t->shape));
    return label.chars;
}

static uint64_t hash_of(const ambi_transfer *t, ambi_dtype dtype) {
    uint64_t words[] = {t->from->hash, t->to->hash, (uint64_t)t->axis, dtype};
    uint64_t hash = ambi_hash(ambi_hash(0, words, sizeof words), t->cuts, sizeof t->cuts);
    return ambi_hash(hash, t->shape.at, (size_t)t->shape.count * sizeof *t->shape.at);
}

/* Other cuts often turn out to be the same, where the sizes were symbols. */
static bool moves_nothing(const ambi_transfer *t) {
    const ambi_placement *sources = t->from->placement, *targets = t->to->placement;
    if (sources->count == 1 && targets->count == 1)
        return sources->ranks[0] == targets->ranks[0];
    bool same = t->from == t->to && (t->cuts[0].step || t->cuts[1].step);
    for (int position = 0; same && position < sources->count; position++)
        same =
            box_of(t, false, position).count[t->axis] == box_of(t, true, position).count[t->axis];
    return same;
}

int64_t ambi_transfer_run(const char *name, const ambi_transfer *transfer, const ambi_array *in,
                          const ambi_array *out) {
    if (moves_nothing(transfer)) {
        if (ambi_array_count(out))
            ambi_array_copy(out, in);
        return 0;
    }
    subject s = {name, transfer, in->dtype};
    ambi_channel channel =
        ambi_channel_open(transfer->from->placement, transfer->to->placement,
                          (ambi_intent){hash_of(transfer, in->dtype), describe, &s});
    mover m = begin_moving(transfer, in, out, &channel);
    int64_t bytes = move(&m);
    end_moving(&m);
    ambi_channel_close(&channel);
    return bytes;
}
