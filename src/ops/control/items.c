/* Tensor arrays, composed from slices, append and split_last.
 *
 * Each item has a row and a token (autograd/presence.h). Where all items have one shape, the row is
 * the item. Otherwise it is (offset, room, sizes...): the item is at the start of a stretch of the
 * elements, which no other row shares. Stretches are only ever added or removed at the end, so no
 * offset changes; one that was outgrown, or whose item was removed from the middle, stays unused.
 */
#include "ops/control/items.h"

#include <string.h>

#include "dispatch/aliases.h"
#include "kernels/convert.h"
#include "ops/autograd/presence.h"
#include "ops/numpy/index.h"
#include "ops/ops.h"
#include "ops/primitives/stacks.h"
#include "ops/primitives/views.h"
#include "tensor/symbols.h"

enum { ROWS, TOKENS, ELEMENTS, PER_ITEM = ELEMENTS };
enum { OFFSET, ROOM, SIZES }; /* the columns of a ragged array's rows */

/* One item's row and token, each with a first axis of size 1. */
typedef struct {
    ambi_tensor *parts[PER_ITEM];
} entry;

static const char name[] = "tensor array";

static bool is_ragged(const ambi_items *array) {
    for (int64_t axis = 0; axis < array->shape.count; axis++)
        if (array->shape.at[axis] == AMBI_ANY_SIZE)
            return true;
    return false;
}

/* The part that has the items' dtype and aliases. */
static ambi_tensor *contents(const ambi_items *array) {
    return array->parts[is_ragged(array) ? ELEMENTS : ROWS];
}

static ambi_dim element_count(const ambi_items *array) {
    return ambi_axis_size(array->parts[ELEMENTS], 0);
}

ambi_dim ambi_items_length(const ambi_items *array) {
    return ambi_axis_size(array->parts[ROWS], 0);
}

static ambi_dims with_first(ambi_dim first, const ambi_dims *rest) {
    ambi_dims shape = AMBI_DIMS(first);
    for (int64_t axis = 0; axis < rest->count; axis++)
        ambi_dims_push(name, &shape, rest->at[axis]);
    return shape;
}

/* Requires that `given`, which may itself leave sizes free, is a case of `shape`. */
static void check_fit(const ambi_dims *given, const ambi_dims *shape) {
    bool fits = given->count == shape->count;
    for (int64_t axis = 0; fits && axis < shape->count; axis++)
        fits = shape->at[axis] == AMBI_ANY_SIZE ||
               ambi_dim_require_equal(given->at[axis], shape->at[axis]);
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR, "%s: an item of shape %s does not fit among those of shape %s",
                  name, AMBI_DIMS_TEXT(*given), AMBI_DIMS_TEXT(*shape));
}

/* Putting a tensor in a list, or taking it out, never cuts its history. So each operation runs
 * between `begin` and one of the next two, which also pass on what the items might eagerly share
 * memory with. */
typedef struct {
    ambi_items before;
    bool recording;
} operation;

static operation begin(const ambi_items *array) {
    return (operation){*array, ambi_set_recording(true)};
}

static ambi_tensor *finish(const operation *begun, ambi_tensor *result) {
    if (result != contents(&begun->before))
        ambi_inherit_aliases(result, contents(&begun->before));
    ambi_set_recording(begun->recording);
    return result;
}

static void note_item(const ambi_items *array, ambi_tensor *item) {
    if (item && !item->weak)
        ambi_may_alias(contents(array), item);
}

/* `added` is the new item, or NULL. After an error the array is as it was. */
static void commit(const operation *begun, ambi_items *array, ambi_tensor *added) {
    finish(begun, contents(array));
    note_item(array, added);
    if (!ambi_ok())
        *array = begun->before;
}

/* Entries */

typedef struct {
    ambi_dim offset, room;
} stretch;

static ambi_tensor *place_row(stretch place, const ambi_dims *shape) {
    ambi_tensor *numbers[SIZES + AMBI_MAX_DIMS] = {ambi_dim_scalar(place.offset),
                                                   ambi_dim_scalar(place.room)};
    for (int axis = 0; axis < shape->count; axis++)
        numbers[SIZES + axis] = ambi_dim_scalar(shape->at[axis]);
    return ambi_expand_dims(ambi_stack(numbers, SIZES + (int)shape->count, 0), AMBI_DIMS(0));
}

/* The rows with `distances` added to their offsets. */
static ambi_tensor *move_places(ambi_tensor *rows, ambi_tensor *distances) {
    ambi_tensor *is_offset = ambi_equal(ambi_iota(ambi_axis_size(rows, 1)), ambi_integer(OFFSET));
    return ambi_where(is_offset, ambi_add(rows, distances), rows);
}

/* The entry for `item`. If the array is ragged, this stores the elements to put at `place`. */
static entry entry_for(const ambi_items *array, ambi_tensor *item, stretch place,
                       ambi_tensor **elements) {
    ambi_dims shape = ambi_shape(item);
    check_fit(&shape, &array->shape);
    ambi_tensor *token;
    item = ambi_witness(ambi_astype(item, ambi_dtype_of(contents(array))), &token);
    token = ambi_reshape(token, AMBI_DIMS(1));
    if (!is_ragged(array))
        return (entry){{ambi_reshape(item, with_first(1, &array->shape)), token}};
    *elements = ambi_flatten(item, 0, -1);
    return (entry){{place_row(place, &shape), token}};
}

static entry store(ambi_items *array, ambi_tensor *item) {
    ambi_tensor *elements = NULL;
    stretch place = {element_count(array), ambi_element_count(item)};
    entry made = entry_for(array, item, place, &elements);
    if (elements)
        array->parts[ELEMENTS] = ambi_append_rows(array->parts[ELEMENTS], elements);
    return made;
}

static entry entry_at(const ambi_items *array, ambi_dim position) {
    return (entry){{ambi_slice(array->parts[ROWS], 0, position, 1, 1),
                    ambi_slice(array->parts[TOKENS], 0, position, 1, 1)}};
}

static ambi_dim number_in(ambi_tensor *row, int64_t column) {
    return ambi_dim_max(ambi_to_dim(ambi_slice(row, 1, column, 1, 1)), 0);
}

static stretch stretch_of(const ambi_items *array, ambi_tensor *row) {
    /* An empty one's offset is past the end once the elements before it have been popped. */
    return (stretch){ambi_dim_min(number_in(row, OFFSET), element_count(array)),
                     number_in(row, ROOM)};
}

/* Stores `item` of a ragged array over the one at `position`, or at the end if it is too large for
 * that. There its room at least doubles, so all that it has outgrown is less than what it has. */
static entry store_over(ambi_items *array, ambi_dim position, ambi_tensor *item) {
    stretch place = stretch_of(array, entry_at(array, position).parts[ROWS]);
    ambi_dim count = ambi_element_count(item);
    ambi_dim moves = ambi_dim_min(ambi_dim_max(ambi_dim_subtract(count, place.room), 0), 1);
    ambi_dim added =
        ambi_dim_multiply(moves, ambi_dim_max(count, ambi_dim_multiply(2, place.room)));
    place.offset = ambi_dim_max(place.offset, ambi_dim_multiply(moves, element_count(array)));
    place.room = ambi_dim_max(place.room, added);
    ambi_tensor *all = array->parts[ELEMENTS], *elements = NULL;
    all = ambi_append_rows(all, ambi_zeros(AMBI_DIMS(added), ambi_dtype_of(all)));
    entry made = entry_for(array, item, place, &elements);
    array->parts[ELEMENTS] = ambi_apply(&ambi_slice_update_primitive,
                                        &(ambi_slice_attributes){0, place.offset, count, 1},
                                        AMBI_TENSORS(all, elements));
    return made;
}

/* The item that an entry stands for. */
static ambi_tensor *load(const ambi_items *array, entry from) {
    ambi_tensor *row = from.parts[ROWS], *item = row;
    ambi_dims shape = array->shape;
    if (is_ragged(array)) {
        for (int64_t axis = 0; axis < shape.count; axis++)
            if (shape.at[axis] == AMBI_ANY_SIZE)
                shape.at[axis] = number_in(row, SIZES + axis);
        item = ambi_slice(array->parts[ELEMENTS], 0, stretch_of(array, row).offset,
                          ambi_dim_product(shape.at, shape.count), 1);
    }
    return ambi_copy(ambi_witnessed(ambi_reshape(item, shape), from.parts[TOKENS]));
}

/* Making arrays */

ambi_items ambi_items_poison(void) {
    return (ambi_items){AMBI_NO_DIMS, {ambi_poison(), ambi_poison(), ambi_poison()}};
}

static ambi_items empty_array(ambi_dims shape, ambi_dtype dtype) {
    ambi_items array = {shape};
    array.parts[ROWS] = is_ragged(&array)
                            ? ambi_zeros(AMBI_DIMS(0, SIZES + shape.count), AMBI_INT64)
                            : ambi_zeros(with_first(0, &shape), dtype);
    array.parts[TOKENS] = ambi_zeros(AMBI_DIMS(0), AMBI_FLOAT32);
    array.parts[ELEMENTS] = ambi_zeros(AMBI_DIMS(0), dtype);
    return array;
}

/* Makes a table of plain numbers one constant. False if the items are anything else. */
static bool fill_with_literals(ambi_items *array, ambi_tensor *const *items, int count) {
    ambi_dtype dtype = ambi_dtype_of(contents(array));
    for (int i = 0; i < count; i++)
        if (!items[i]->literal || !items[i]->weak || !ambi_fits(items[i], dtype))
            return false;
    char *data = ambi_temporary(count, (size_t)ambi_dtype_size(dtype));
    for (int i = 0; i < count && ambi_ok(); i++)
        ambi_convert(data + i * ambi_dtype_size(dtype), dtype, items[i]->array.data,
                     ambi_dtype_of(items[i]), 1);
    array->parts[ROWS] = ambi_from_constants(data, AMBI_DIMS(count), dtype);
    array->parts[TOKENS] = ambi_zeros(AMBI_DIMS(count), AMBI_FLOAT32);
    return true;
}

static void fill(ambi_items *array, ambi_tensor *const *items, int count) {
    ambi_tensor **rows = AMBI_TEMPORARY(ambi_tensor *, AMBI_ITEMS_PARTS * (int64_t)count);
    if (!rows)
        return;
    ambi_tensor **tokens = rows + count, **elements = tokens + count;
    bool recording = ambi_set_recording(true), ragged = is_ragged(array);
    ambi_dim offset = 0;
    for (int i = 0; i < count; i++) {
        ambi_dim size = ragged ? ambi_element_count(items[i]) : 0;
        entry made = entry_for(array, items[i], (stretch){offset, size}, &elements[i]);
        rows[i] = made.parts[ROWS];
        tokens[i] = made.parts[TOKENS];
        offset = ambi_dim_add(offset, size);
    }
    array->parts[ROWS] = ambi_concatenate(rows, count, 0);
    array->parts[TOKENS] = ambi_concatenate(tokens, count, 0);
    if (ragged)
        array->parts[ELEMENTS] = ambi_concatenate(elements, count, 0);
    for (int i = 0; i < count; i++)
        note_item(array, items[i]);
    ambi_set_recording(recording);
}

ambi_items ambi_items_new(ambi_dims shape, ambi_dtype dtype, ambi_tensor *const *items, int count) {
    if (count < 0 || shape.count < 0 || shape.count >= AMBI_MAX_DIMS)
        ambi_fail(AMBI_VALUE_ERROR, "%s: cannot hold %d items of rank %lld", name, count,
                  (long long)shape.count);
    ambi_items array = empty_array(ambi_ok() ? shape : AMBI_NO_DIMS, dtype);
    if (ambi_ok() && count > 0 && (shape.count || !fill_with_literals(&array, items, count)))
        fill(&array, items, count);
    return array;
}

ambi_items ambi_items_convert(const ambi_items *array, ambi_dims shape, ambi_dtype dtype) {
    check_fit(&array->shape, &shape);
    ambi_items result = *array;
    if (!ambi_ok())
        return result;
    operation begun = begin(array);
    result.shape = shape;
    if (is_ragged(&result) && !is_ragged(array)) {
        ambi_dim size = ambi_dim_product(array->shape.at, array->shape.count);
        ambi_tensor *numbers = ambi_iota(ambi_items_length(array));
        ambi_tensor *offsets = ambi_multiply(numbers, ambi_dim_scalar(size));
        result.parts[ROWS] = move_places(place_row((stretch){0, size}, &array->shape),
                                         ambi_expand_dims(offsets, AMBI_DIMS(1)));
        result.parts[ELEMENTS] = ambi_copy(ambi_flatten(array->parts[ROWS], 0, -1));
    }
    result.parts[ELEMENTS] = ambi_astype(result.parts[ELEMENTS], dtype);
    if (!is_ragged(&result))
        result.parts[ROWS] = ambi_astype(result.parts[ROWS], dtype);
    finish(&begun, contents(&result));
    return result;
}

ambi_items ambi_items_slice(const ambi_items *array, ambi_dim start, ambi_dim stop, int64_t step) {
    operation begun = begin(array);
    ambi_items result = *array;
    ambi_slice_attributes slice = ambi_clip_slice(ambi_items_length(array), start, stop, step);
    for (int part = 0; part < PER_ITEM; part++)
        result.parts[part] =
            ambi_copy(ambi_slice(array->parts[part], 0, slice.start, slice.count, slice.step));
    finish(&begun, contents(&result));
    return result;
}

/* Items */

static const char bad_assignment[] = "list assignment index out of range";

static void check_position(const ambi_items *array, ambi_dim position, const char *complaint) {
    if (!ambi_require_position(position, ambi_items_length(array), complaint))
        ambi_fail(AMBI_INDEX_ERROR, "%s", complaint);
}

static ambi_dim position_of(const ambi_items *array, ambi_dim index, const char *complaint) {
    ambi_dim position = ambi_from_start(index, ambi_items_length(array));
    check_position(array, position, complaint);
    return position;
}

ambi_tensor *ambi_items_read(const ambi_items *array, ambi_dim index) {
    ambi_scope scope = ambi_scope_open();
    operation begun = begin(array);
    ambi_dim position = position_of(array, index, "list index out of range");
    return ambi_scope_return(scope, finish(&begun, load(array, entry_at(array, position))));
}

void ambi_items_write(ambi_items *array, ambi_dim index, ambi_tensor *item) {
    operation begun = begin(array);
    ambi_slice_attributes place = {0, position_of(array, index, bad_assignment), 1, 1};
    entry made = is_ragged(array) ? store_over(array, place.start, item) : store(array, item);
    for (int part = 0; part < PER_ITEM; part++)
        array->parts[part] = ambi_apply(&ambi_slice_update_primitive, &place,
                                        AMBI_TENSORS(array->parts[part], made.parts[part]));
    commit(&begun, array, item);
}

void ambi_items_append(ambi_items *array, ambi_tensor *item) {
    operation begun = begin(array);
    entry made = store(array, item);
    for (int part = 0; part < PER_ITEM; part++)
        array->parts[part] = ambi_append_rows(array->parts[part], made.parts[part]);
    commit(&begun, array, item);
}

static entry pop_entries(ambi_items *array, ambi_dim count) {
    entry popped;
    for (int part = 0; part < PER_ITEM; part++)
        array->parts[part] = ambi_split_last(array->parts[part], count, &popped.parts[part]);
    return popped;
}

/* Adds an entry that takes no elements, and is to be written or popped. */
static void append_blank(ambi_items *array) {
    for (int part = 0; part < PER_ITEM; part++) {
        ambi_dims shape = ambi_shape(array->parts[part]);
        shape.at[0] = 1;
        ambi_tensor *blank = ambi_zeros(shape, ambi_dtype_of(array->parts[part]));
        array->parts[part] = ambi_append_rows(array->parts[part], blank);
    }
}

/* Only a run may tell which it is, so it makes a place, and takes that back if it was not meant. */
void ambi_items_put(ambi_items *array, ambi_dim index, ambi_tensor *item) {
    ambi_dim length = ambi_items_length(array);
    if (index == length) {
        ambi_items_append(array, item);
        return;
    }
    operation begun = begin(array);
    ambi_dim position = ambi_from_start(index, length);
    append_blank(array);
    check_position(array, position, bad_assignment);
    ambi_items_write(array, position, item);
    pop_entries(array, ambi_dim_min(ambi_dim_subtract(length, position), 1));
    commit(&begun, array, item);
}

/* Replaces `removed` entries from `position` on by `added`, unless that is NULL. */
static void splice(ambi_items *array, ambi_dim position, int removed, const entry *added) {
    ambi_dim resumed = ambi_dim_add(position, removed);
    ambi_dim rest = ambi_dim_subtract(ambi_items_length(array), resumed);
    for (int part = 0; part < PER_ITEM; part++) {
        ambi_tensor *front = ambi_slice(array->parts[part], 0, 0, position, 1);
        ambi_tensor *back = ambi_slice(array->parts[part], 0, resumed, rest, 1);
        array->parts[part] =
            added ? ambi_concatenate(AMBI_TENSORS(front, added->parts[part], back), 0)
                  : ambi_concatenate(AMBI_TENSORS(front, back), 0);
    }
}

void ambi_items_insert(ambi_items *array, ambi_dim index, ambi_tensor *item) {
    operation begun = begin(array);
    entry made = store(array, item);
    splice(array, ambi_clip_slice(ambi_items_length(array), AMBI_OPEN, index, 1).count, 0, &made);
    commit(&begun, array, item);
}

/* Drops the elements of a removed item, if no others come after them. */
static void free_elements(ambi_items *array, stretch place) {
    ambi_dim end = ambi_dim_add(place.offset, place.room);
    ambi_dim later = ambi_dim_subtract(element_count(array), end);
    ambi_dim is_last = ambi_dim_max(ambi_dim_subtract(1, later), 0);
    ambi_tensor *dropped;
    array->parts[ELEMENTS] =
        ambi_split_last(array->parts[ELEMENTS], ambi_dim_multiply(is_last, place.room), &dropped);
}

ambi_tensor *ambi_items_pop(ambi_items *array, ambi_dim index) {
    operation begun = begin(array);
    ambi_dim last = position_of(array, -1, "pop from empty list");
    ambi_dim position = position_of(array, index, "pop index out of range");
    entry removed;
    if (position == last) {
        removed = pop_entries(array, 1);
    } else {
        removed = entry_at(array, position);
        splice(array, position, 1, NULL);
    }
    ambi_tensor *item = load(array, removed);
    if (is_ragged(array))
        free_elements(array, stretch_of(array, removed.parts[ROWS]));
    ambi_inherit_aliases(item, contents(&begun.before));
    commit(&begun, array, NULL);
    return item;
}

typedef struct {
    ambi_items array, more;
} extension;

static void append_next(void *context, ambi_dim turn, ambi_tensor **parts) {
    extension with = *(const extension *)context;
    memcpy(with.array.parts, parts, sizeof with.array.parts);
    ambi_items_append(&with.array, ambi_items_read(&with.more, turn));
    memcpy(parts, with.array.parts, sizeof with.array.parts);
}

void ambi_items_extend(ambi_items *array, const ambi_items *more) {
    if (ambi_dim_max(ambi_items_length(more), 0) == 0)
        return;
    operation begun = begin(array);
    ambi_items added =
        ambi_items_convert(more, array->shape, ambi_dtype_of(contents(&begun.before)));
    /* Taking unused elements along would double them each time that two slices are joined. */
    if (is_ragged(array))
        ambi_for(ambi_items_length(&added), append_next, &(extension){*array, added}, array->parts,
                 AMBI_ITEMS_PARTS);
    else
        for (int part = 0; part < PER_ITEM; part++)
            array->parts[part] = ambi_append_rows(array->parts[part], added.parts[part]);
    ambi_inherit_aliases(contents(array), contents(&added));
    commit(&begun, array, NULL);
}

/* Joins */

typedef struct {
    const ambi_items *array;
    int axis;
    bool stacked;
} joining;

/* An item with the joined axis first. */
static ambi_tensor *piece_at(const joining *how, ambi_dim index) {
    ambi_tensor *item = ambi_items_read(how->array, index);
    return how->stacked ? ambi_expand_dims(item, AMBI_DIMS(0)) : ambi_moveaxis(item, how->axis, 0);
}

static void join_next(void *context, ambi_dim turn, ambi_tensor **joined) {
    *joined = ambi_append_rows(*joined, piece_at(context, ambi_dim_add(turn, 1)));
}

/* The pieces of a ragged array, one after another. */
static ambi_tensor *join_pieces(joining how) {
    ambi_dim length = ambi_items_length(how.array);
    if (!ambi_is_tracing()) {
        ambi_tensor **pieces = AMBI_TEMPORARY(ambi_tensor *, length);
        for (int i = 0; pieces && i < length; i++)
            pieces[i] = piece_at(&how, i);
        return pieces ? ambi_concatenate(pieces, (int)length, 0) : ambi_poison();
    }
    ambi_tensor *joined = piece_at(&how, 0);
    if (ambi_dim_max(length, 1) != 1) /* else the body could not even be traced */
        ambi_for(ambi_dim_subtract(length, 1), join_next, &how, &joined, 1);
    ambi_dim each = how.stacked ? 1 : how.array->shape.at[how.axis];
    ambi_dims shape = ambi_shape(joined);
    if (each != AMBI_ANY_SIZE)
        shape.at[0] = ambi_dim_multiply(length, each);
    return ambi_reshape(joined, shape);
}

static ambi_tensor *join(const char *caller, const ambi_items *array, int64_t axis, bool stacked) {
    if (!ambi_dim_require((ambi_condition){1, ambi_items_length(array),
                                           .message = "needs at least one tensor to join"}))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: needs at least one tensor", caller);
    int along = ambi_check_axis(caller, axis, (int)array->shape.count + stacked);
    if (!ambi_ok())
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    bool ragged = is_ragged(array);
    ambi_tensor *joined = ragged ? join_pieces((joining){array, along, stacked})
                                 : ambi_witnessed(array->parts[ROWS], array->parts[TOKENS]);
    joined = ambi_moveaxis(joined, 0, along);
    if (!ragged && !stacked)
        joined = ambi_flatten(joined, along, along + 1);
    return ambi_scope_return(scope, ambi_copy(joined));
}

ambi_tensor *ambi_items_stack(const ambi_items *array, int64_t axis) {
    return join("stack", array, axis, true);
}

ambi_tensor *ambi_items_concatenate(const ambi_items *array, int64_t axis) {
    return join("concatenate", array, axis, false);
}
