/* Tensor arrays, for ambi.static. Each function leaves its argument as it is.
 * In Python an ambi_items is the tuple (shape, parts). */
#include "base/memory.h"
#include "dispatch/region.h"
#include "dispatch/tape.h"
#include "native/table.h"
#include "ops/control/items.h"
#include "ops/numpy/index.h"
#include "tensor/examples.h"
#include "tensor/symbols.h"

#define TENSOR_ARRAY(i) (tensor_array_argument(call, i).at)
#define BOUND(i) (IS_NONE(i) ? AMBI_OPEN : ambi_py_to_dim(OBJECT(i), true))

/* An array in a struct has an address, even as the result of a call. */
typedef struct {
    ambi_items at[1];
} held_array;

static held_array tensor_array_argument(const ambi_py_call *call, int index) {
    ambi_items array = ambi_items_poison();
    PyObject *shape, *parts[AMBI_ITEMS_PARTS];
    if (!ambi_ok())
        return (held_array){{array}};
    if (!PyArg_Parse(OBJECT(index), "(O(OOO))", &shape, &parts[0], &parts[1], &parts[2])) {
        ambi_py_fail();
        return (held_array){{array}};
    }
    array.shape = ambi_py_to_dims(shape);
    for (int i = 0; i < AMBI_ITEMS_PARTS; i++) {
        array.parts[i] = ambi_py_to_tensor(parts[i]);
        if (ambi_ok()) /* no user has seen them, and their items may be global */
            array.parts[i]->per_rank = false;
    }
    return (held_array){{array}};
}

static PyObject *wrap_tensor_array(ambi_items array) {
    PyObject *shape = ambi_ok() ? PyTuple_New(array.shape.count) : NULL;
    for (int64_t axis = 0; shape && axis < array.shape.count; axis++)
        PyTuple_SET_ITEM(shape, axis, ambi_py_wrap_dim(array.shape.at[axis]));
    PyObject *parts = shape && ambi_ok() ? ambi_py_wrap_tuple(array.parts, AMBI_ITEMS_PARTS) : NULL;
    PyObject *pair = parts ? PyTuple_Pack(2, shape, parts) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(parts);
    return pair;
}

/* `item` is a new copy, which nothing else refers to. */
static PyObject *wrap_item(ambi_tensor *item, bool is_number) {
    if (is_number && !ambi_is_lazy(item))
        return ambi_py_item(item, "item");
    if (is_number)
        item->weak = item->read_only = true;
    return ambi_py_wrap(item);
}

static PyObject *array_items_row(const ambi_py_call *call) {
    ambi_items array = *TENSOR_ARRAY(0);
    bool is_number = FLAG(1);
    int64_t length = ambi_dim_specialize(ambi_items_length(&array), "a list");
    PyObject *items = ambi_ok() ? PyList_New(length) : NULL;
    for (int64_t i = 0; items && i < length; i++) {
        ambi_scope scope = ambi_scope_open();
        PyObject *item = wrap_item(ambi_items_read(&array, i), is_number);
        ambi_scope_close(scope);
        if (item)
            PyList_SET_ITEM(items, i, item);
        else
            Py_CLEAR(items);
    }
    return items;
}

/* The outermost open region in which all the tensors are as they are now. */
static ambi_region *home_of(ambi_py_tensors tensors) {
    int number = 0;
    for (int i = 0; i < tensors.count; i++) {
        const ambi_tensor *x = tensors.at[i]->literal ? NULL : ambi_prepare(tensors.at[i]);
        if (x && x->value)
            number = (int)ambi_max64(number, ambi_max64(x->region, x->value->region));
        if (x && x->history.node)
            number = (int)ambi_max64(number, x->history.node->region);
    }
    return ambi_ok() ? ambi_open_region(number) : NULL;
}

/* A table that a loop only reads is made once, before the loop. */
static PyObject *array_new_row(const ambi_py_call *call) {
    ambi_dims shape = DIMS(0);
    ambi_py_tensors items = TENSORS(2);
    ambi_region *home = FLAG(3) ? home_of(items) : NULL;
    ambi_region *current = home ? ambi_region_visit(home) : NULL;
    ambi_items array = ambi_items_new(shape, DTYPE(1), items.at, items.count);
    if (current)
        ambi_region_visit(current);
    return wrap_tensor_array(array);
}

typedef struct {
    ambi_items array;
    ambi_tensor *item;
} repetition;

static void repeat_once(void *context, ambi_dim Py_UNUSED(turn), ambi_tensor **carried) {
    repetition own = *(repetition *)context;
    memcpy(own.array.parts, carried, sizeof own.array.parts);
    ambi_items_append(&own.array, own.item);
    memcpy(carried, own.array.parts, sizeof own.array.parts);
}

static PyObject *array_repeat_row(const ambi_py_call *call) {
    ambi_dims shape = DIMS(0);
    repetition all = {ambi_items_new(shape, DTYPE(1), NULL, 0), TENSOR(2)};
    ambi_for(SIZE(3), repeat_once, &all, all.array.parts, AMBI_ITEMS_PARTS);
    return wrap_tensor_array(all.array);
}

static PyObject *array_store_row(const ambi_py_call *call) {
    static void (*const stores[])(ambi_items *, ambi_dim, ambi_tensor *) = {
        ambi_items_write, ambi_items_put, ambi_items_insert};
    ambi_items array = *TENSOR_ARRAY(0);
    int how = CHOICE(1, "write", "put", "insert");
    ambi_dim index = IS_NONE(2) ? ambi_items_length(&array) : BOUND(2);
    stores[how](&array, index, TENSOR(3));
    return wrap_tensor_array(array);
}

static PyObject *array_pop_row(const ambi_py_call *call) {
    ambi_items array = *TENSOR_ARRAY(0);
    ambi_tensor *popped = ambi_items_pop(&array, BOUND(1));
    PyObject *item = wrap_item(popped, FLAG(2)), *rest = item ? wrap_tensor_array(array) : NULL;
    PyObject *pair = rest ? PyTuple_Pack(2, rest, item) : NULL;
    Py_XDECREF(item);
    Py_XDECREF(rest);
    return pair;
}

static PyObject *array_extend_row(const ambi_py_call *call) {
    ambi_items array = *TENSOR_ARRAY(0);
    ambi_items_extend(&array, TENSOR_ARRAY(1));
    return wrap_tensor_array(array);
}

static void require_items(ambi_dim length) {
    static const char complaint[] =
        "this list is empty, so the result would not have the shape or dtype that it has for other "
        "lengths; test the list first";
    if (!ambi_dim_require(
            (ambi_condition){1, length, .status = AMBI_CONVERSION_ERROR, .message = complaint}))
        ambi_fail(AMBI_CONVERSION_ERROR, complaint);
}

static void require_no_nones(ambi_dim count) {
    static const char complaint[] = "this list still holds None; fill it, or leave those items out";
    if (!ambi_dim_require(
            (ambi_condition){count, 0, .status = AMBI_CONVERSION_ERROR, .message = complaint}))
        ambi_fail(AMBI_CONVERSION_ERROR, complaint);
}

/* A condition's text must last, so the message is never freed. */
static void require_zero(ambi_dim size, PyObject *message) {
    const char *text = PyUnicode_AsUTF8(Py_NewRef(message));
    if (!text)
        ambi_py_fail();
    else if (!ambi_dim_require((ambi_condition){size, 0, true, .message = text}))
        ambi_fail(AMBI_VALUE_ERROR, "%s", text);
}

static void require_count(ambi_dim length, ambi_dim count) {
    static const char few[] = "not enough values to unpack", many[] = "too many values to unpack";
    if (!ambi_dim_require((ambi_condition){count, length, .message = few}))
        ambi_fail(AMBI_VALUE_ERROR, few);
    else if (!ambi_dim_require((ambi_condition){length, count, .message = many}))
        ambi_fail(AMBI_VALUE_ERROR, many);
}

static PyObject *common_dtype_row(ambi_py_tensors values) {
    return ambi_ok() ? ambi_py_wrap_dtype(ambi_result_type(values.at, values.count)) : NULL;
}

FUNCTION(PRIVATE, retype_list, "items, kind", "Makes a list a tensor array, or a plain list again.",
         NOTHING(ambi_py_retype_list(OBJECT(0), OBJECT(1))))
FUNCTION(PRIVATE, is_local_size, "size", "Whether a size means nothing outside the open block.",
         PyBool_FromLong(ambi_dim_is_local(SIZE(0))))

FUNCTION(PRIVATE, array_new, "shape, dtype, items, early",
         "An array; -1 is a size that may differ. With `early`, outside the blocks that it can be.",
         array_new_row(call))
FUNCTION(PRIVATE, array_repeat, "shape, dtype, item, count", "[item] * count",
         array_repeat_row(call))
FUNCTION(PRIVATE, array_convert, "array, shape, dtype", "The same items, in a wider type.",
         wrap_tensor_array(ambi_items_convert(TENSOR_ARRAY(0), DIMS(1), DTYPE(2))))
FUNCTION(PRIVATE, array_length, "array", "len(array)",
         ambi_py_wrap_dim(ambi_items_length(TENSOR_ARRAY(0))))
FUNCTION(PRIVATE, array_read, "array, index, is_number", "array[index]",
         wrap_item(ambi_items_read(TENSOR_ARRAY(0), BOUND(1)), FLAG(2)))
FUNCTION(PRIVATE, array_items, "array, is_number", "list(array)", array_items_row(call))
FUNCTION(PRIVATE, array_store, "array, how, index, item",
         "The array after a 'write', a 'put' or an 'insert'. The index None is its length.",
         array_store_row(call))
FUNCTION(PRIVATE, array_pop, "array, index, is_number", "The array without an item, and the item.",
         array_pop_row(call))
FUNCTION(PRIVATE, array_extend, "array, more", "array + more", array_extend_row(call))
FUNCTION(PRIVATE, array_slice, "array, start, stop, step", "array[start:stop:step]",
         wrap_tensor_array(ambi_items_slice(TENSOR_ARRAY(0), BOUND(1), BOUND(2), INTEGER(3))))
FUNCTION(PRIVATE, array_stack, "array, axis", "stack(array, axis)",
         ambi_items_stack(TENSOR_ARRAY(0), INTEGER(1)))
FUNCTION(PRIVATE, array_concatenate, "array, axis", "concatenate(array, axis)",
         ambi_items_concatenate(TENSOR_ARRAY(0), INTEGER(1)))
FUNCTION(PRIVATE, slice_length, "length, start, stop, step", "len(range(length)[start:stop:step])",
         ambi_py_wrap_dim(ambi_clip_slice(SIZE(0), BOUND(1), BOUND(2), INTEGER(3)).count))
FUNCTION(PRIVATE, require_items, "length", "Refuses a run in which a list is empty.",
         NOTHING(require_items(SIZE(0))))
FUNCTION(PRIVATE, require_no_nones, "count", "Refuses a run in which a list has that many Nones.",
         NOTHING(require_no_nones(SIZE(0))))
FUNCTION(PRIVATE, require_zero, "size, message",
         "Raises ValueError now, or in the runs in which a size is not 0. The text is a literal.",
         NOTHING(require_zero(SIZE(0), OBJECT(1))))
FUNCTION(PRIVATE, require_count, "length, count", "Fails a run that cannot unpack `count` values.",
         NOTHING(require_count(SIZE(0), SIZE(1))))
FUNCTION(PRIVATE, common_dtype, "values", "The dtype that tensors and numbers are promoted to.",
         common_dtype_row(TENSORS(0)))
