#include "io/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "dispatch/determine.h"
#include "dispatch/tape.h"
#include "kernels/loop.h"
#include "ops/global/layouts.h"
#include "ops/global/writes.h"
#include "transport/channel.h"

#define COLLECTIVE "a save of global tensors"

enum { SLAB_BYTES = 1 << 22 };

/* Boxes of a whole tensor */

typedef struct {
    ambi_dims start, count;
} box;

static box box_of(const ambi_sharding *sharding, int position, const ambi_array *whole) {
    box b = {{whole->ndim}, {whole->ndim}};
    for (int axis = 0; axis < whole->ndim; axis++) {
        ambi_portion part = ambi_portion_of(sharding, position, axis, whole->shape[axis]);
        b.start.at[axis] = part.start;
        b.count.at[axis] = part.count;
    }
    return b;
}

/* Narrows `a` to what it shares with `b`, and says whether that is anything. */
static bool intersect(box *a, const box *b) {
    for (int axis = 0; axis < a->count.count; axis++) {
        int64_t end = ambi_min64(a->start.at[axis] + a->count.at[axis],
                                 b->start.at[axis] + b->count.at[axis]);
        a->start.at[axis] = ambi_max64(a->start.at[axis], b->start.at[axis]);
        if ((a->count.at[axis] = end - a->start.at[axis]) <= 0)
            return false;
    }
    return true;
}

/* What `part`, which outlives the result, is of `memory`, which holds `held`. */
static ambi_array part_of(const ambi_array *memory, const box *held, const box *part) {
    int64_t offset = 0;
    for (int axis = 0; axis < memory->ndim; axis++)
        offset += (part->start.at[axis] - held->start.at[axis]) * memory->strides[axis];
    return (ambi_array){(char *)memory->data + offset * ambi_dtypes[memory->dtype].size,
                        memory->dtype, memory->ndim, part->count.at, memory->strides};
}

/* Slabs are boxes that follow each other in C order. They cut `axis` in steps, take the axes before
 * it one index at a time, and those after it whole. */
typedef struct {
    const ambi_array *whole;
    int axis;
    int64_t step, steps, count;
} slabs;

static slabs slabs_of(const ambi_array *whole) {
    slabs s = {whole, whole->ndim - 1, .count = ambi_array_count(whole) != 0};
    if (s.count == 0 || whole->ndim == 0)
        return s;
    s.step = SLAB_BYTES / ambi_dtypes[whole->dtype].size;
    while (s.axis > 0 && whole->shape[s.axis] <= s.step)
        s.step /= whole->shape[s.axis--];
    s.count = s.steps = ambi_ceil_div(whole->shape[s.axis], s.step);
    for (int axis = 0; axis < s.axis; axis++)
        s.count *= whole->shape[axis];
    return s;
}

static box slab_at(const slabs *s, int64_t index) {
    box b = {{s->whole->ndim}, ambi_array_shape(s->whole)};
    for (int axis = s->axis; axis >= 0; axis--) {
        int64_t size = s->whole->shape[axis], step = axis == s->axis ? s->step : 1;
        int64_t steps = axis == s->axis ? s->steps : size;
        b.start.at[axis] = index % steps * step;
        b.count.at[axis] = ambi_min64(step, size - b.start.at[axis]);
        index /= steps;
    }
    return b;
}

/* Sharing errors */

typedef struct {
    ambi_status status;
    int os_error, path_length;
    char message[AMBI_MESSAGE_SIZE];
} fault;

static const char *as_text(const void *text) {
    return text;
}

static ambi_channel open_channel(uint64_t detail) {
    static const char what[] = COLLECTIVE;
    const ambi_placement *world = ambi_world_placement();
    return ambi_channel_open(world, world,
                             (ambi_intent){ambi_hash(detail, what, sizeof what), as_text, what});
}

static void record(const fault *f) {
    if (f->status == AMBI_OS_ERROR) {
        char path[AMBI_MESSAGE_SIZE];
        snprintf(path, sizeof path, "%.*s", f->path_length, f->message);
        ambi_fail_os(path, f->os_error);
    } else if (f->status != AMBI_OK) {
        ambi_fail(f->status, "%s", f->message);
    }
}

/* If any rank has an error, all get one: their own, or else the first rank's that has. From then on
 * the writer is no longer shared, so that no rank asks again. */
static bool all_are_well(ambi_writer *writer) {
    if (!writer->shared)
        return ambi_ok();
    const char *message;
    fault own = {ambi_take_error(&message), ambi_os_error(), ambi_os_error_path_length()};
    snprintf(own.message, sizeof own.message, "%s", message);
    fault first = own;
    int size = ambi_world_size(), failed = 0;
    ambi_status *statuses = ambi_allocate((size_t)size * sizeof *statuses);
    ambi_channel channel = open_channel(0);
    ambi_channel_all_gather(&channel, &own.status, statuses, sizeof own.status);
    while (ambi_ok() && failed < size && statuses[failed] == AMBI_OK)
        failed++;
    if (failed < size)
        ambi_channel_broadcast(&channel, (ambi_message){failed, &first, sizeof first});
    ambi_channel_close(&channel);
    free(statuses);
    record(own.status != AMBI_OK ? &own : &first);
    return writer->shared = ambi_ok();
}

/* Writing */

/* By rank, whether it is the first to name its path. NULL after an error. */
static const bool *choose_writers(const char *path) {
    int size = ambi_world_size();
    uint64_t own = ambi_hash(0, path, strlen(path)), *all = AMBI_TEMPORARY(uint64_t, size);
    bool *writes = AMBI_TEMPORARY(bool, size);
    if (!all || !writes)
        return NULL;
    ambi_ask_every_rank(COLLECTIVE, &own, all, sizeof own);
    ambi_map named = {0};
    for (int rank = 0; rank < size && ambi_ok(); rank++) {
        writes[rank] = ambi_map_get(&named, all[rank]) < 0;
        ambi_map_set(&named, all[rank], rank);
    }
    ambi_map_free(&named);
    return ambi_ok() ? writes : NULL;
}

ambi_writer *ambi_writer_open_for(const char *path, ambi_tensor *const *tensors, int count) {
    bool global = false;
    for (int i = 0; i < count && ambi_ok(); i++)
        global |= tensors[i]->sharding != NULL;
    const bool *writes = global && path ? choose_writers(path) : NULL;
    if (!writes)
        return ambi_writer_open(path);
    bool shared = ambi_world_size() > 1;
    ambi_writer *writer = ambi_writer_open(writes[ambi_rank()] ? path : "/dev/null");
    if (!all_are_well(&(ambi_writer){.shared = shared}) || !writer)
        return NULL;
    writer->shared = shared;
    writer->writes = writes;
    return writer;
}

void ambi_writer_commit_together(ambi_writer *writer) {
    if (all_are_well(writer))
        ambi_writer_commit(writer);
    all_are_well(writer); /* so that no rank goes on before the file is there */
}

/* Of the ranks that have the same piece, the first supplies it. */
static bool supplies(const ambi_sharding *sharding, int position) {
    for (int axis = 0; axis < sharding->placement->mesh.count; axis++)
        if (!ambi_is_split(sharding->sbp[axis]) &&
            ambi_coordinate(sharding->placement, position, axis) != 0)
            return false;
    return true;
}

/* What a rank has of a slab, as a dense tensor: a copy on that rank, and room on one that
 * writes. `tensor` is NULL where this rank has nothing to do with it. */
typedef struct {
    box where;
    ambi_tensor *tensor;
} parcel;

static parcel parcel_from(const ambi_tensor *x, int position, const box *slab, bool writes) {
    box piece = box_of(x->sharding, position, &x->array);
    parcel p = {piece};
    if (!supplies(x->sharding, position) || !intersect(&p.where, slab))
        return p;
    if (position == x->sharding->placement->own) {
        ambi_array part = part_of(&x->piece->array, &piece, &p.where);
        p.tensor = ambi_tensor_clone(&part, part.dtype);
    } else if (writes) {
        p.tensor = ambi_tensor_new(x->array.dtype, p.where.count.at, x->array.ndim, false);
    }
    return p;
}

static ambi_message message_of(const parcel *p, int64_t rank) {
    return (ambi_message){(int)rank, p->tensor->array.data, p->tensor->storage->bytes};
}

static void exchange(ambi_writer *writer, const ambi_tensor *x, const parcel *parcels) {
    const ambi_placement *placement = x->sharding->placement;
    ambi_messages sends = {0}, receives = {0};
    for (int i = 0; i < placement->count && ambi_ok(); i++)
        if (parcels[i].tensor && i != placement->own)
            (void)AMBI_PUSH(receives, message_of(&parcels[i], placement->ranks[i]));
    bool gives = placement->own >= 0 && parcels[placement->own].tensor;
    for (int rank = 0; gives && rank < ambi_world_size() && ambi_ok(); rank++)
        if (writer->writes[rank] && rank != ambi_rank())
            (void)AMBI_PUSH(sends, message_of(&parcels[placement->own], rank));
    if (all_are_well(writer) && writer->shared) {
        uint64_t hash = x->sharding->hash + (uint64_t)x->array.dtype;
        ambi_channel channel = open_channel(
            ambi_hash(hash, x->array.shape, (size_t)x->array.ndim * sizeof *x->array.shape));
        ambi_channel_exchange(&channel, &sends, &receives);
        ambi_channel_close(&channel);
        ambi_count_sent(sends.count ? sends.at->bytes : 0);
        writer->shared = ambi_ok(); /* ranks that are out of step all find so */
    }
    free(sends.at);
    free(receives.at);
}

static void write_slab(ambi_writer *writer, const ambi_tensor *x, const box *slab) {
    int count = x->sharding->placement->count;
    parcel *parcels = AMBI_TEMPORARY(parcel, count);
    if (!parcels)
        return;
    bool writes = writer->writes[ambi_rank()];
    for (int i = 0; i < count; i++)
        parcels[i] = parcel_from(x, i, slab, writes);
    exchange(writer, x, parcels);
    if (!writes)
        return;
    ambi_tensor *joined = ambi_tensor_new(x->array.dtype, slab->count.at, x->array.ndim, false);
    for (int i = 0; i < count && ambi_ok(); i++) {
        if (parcels[i].tensor) {
            ambi_array part = part_of(&joined->array, slab, &parcels[i].where);
            ambi_array_copy(&part, &parcels[i].tensor->array);
        }
    }
    ambi_write_array(writer, &joined->array);
}

void ambi_write_tensor(ambi_writer *writer, ambi_tensor *x) {
    if (!x->sharding) {
        ambi_write_array(writer, &x->array);
        return;
    }
    ambi_scope scope = ambi_scope_open();
    if (ambi_mesh_axes_with(x->sharding, AMBI_PARTIAL_SUM) && all_are_well(writer))
        x = ambi_to_layout(x, ambi_without_partial_sums(x->sharding));
    slabs s = slabs_of(&x->array);
    for (int64_t i = 0; i < s.count && ambi_ok(); i++) {
        ambi_scope inner = ambi_scope_open();
        box slab = slab_at(&s, i);
        write_slab(writer, x, &slab);
        ambi_scope_close(inner);
    }
    ambi_scope_close(scope);
}

/* Reading */

static void read_piece(ambi_tensor *target, const ambi_tensor *value) {
    const ambi_sharding *sharding = target->sharding;
    if (!ambi_holds_piece(sharding))
        return;
    box own = box_of(sharding, sharding->placement->own, &value->array);
    const box all = {{value->array.ndim}};
    ambi_before_write(target->piece);
    slabs s = slabs_of(&value->array);
    for (int64_t i = 0; i < s.count && ambi_ok(); i++) {
        box part = slab_at(&s, i);
        if (!intersect(&part, &own))
            continue;
        ambi_array from = part_of(&value->array, &all, &part);
        ambi_array to = part_of(&target->piece->array, &own, &part);
        ambi_array_copy(&to, &from);
        ambi_forget_pages(value);
    }
}

/* Whether the piece of `target` may be filled straight from `value`. */
static bool takes_piece(ambi_tensor *target, const ambi_tensor *value) {
    ambi_settle_sharing(target);
    ambi_follow_leader(target);
    return ambi_ok() && !ambi_is_tracing() && ambi_is_mapped(value) && target->sharding &&
           !ambi_mesh_axes_with(target->sharding, AMBI_PARTIAL_SUM) && !target->view &&
           !target->read_only && ambi_same_shape(&target->array, &value->array) &&
           !(target->piece && target->piece->storage == value->storage);
}

void ambi_restore(ambi_tensor *target, ambi_tensor *value) {
    ambi_scope scope = ambi_scope_open();
    bool recording = ambi_set_recording(false);
    if (takes_piece(target, value)) {
        if (target->recipe) {
            ambi_dims shape = ambi_shape(target), own = ambi_piece_shape(target->sharding, shape);
            ambi_tensor *piece =
                ambi_tensor_new(target->array.dtype, own.at, (int)own.count, false);
            ambi_determine_with(target, ambi_tensor_of_piece(piece, &shape, target->sharding));
        }
        if (ambi_ok())
            read_piece(target, value);
        ambi_note_piece_written(target);
    } else {
        ambi_assign(target, ambi_to_layout_of(value, target));
        ambi_forget_pages(value);
    }
    ambi_set_recording(recording);
    ambi_scope_close(scope);
}
