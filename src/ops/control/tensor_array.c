/* Tensor arrays as objects, which keep their layout (items.h) out of the public interface. */
#include <ambi/tensor_array.h>

#include "ops/control/items.h"
#include "ops/ops.h"

struct ambi_tensor_array {
    ambi_object object;
    ambi_items items; /* whose parts it owns */
};

static void destroy_array(void *self) {
    for (int i = 0; i < AMBI_ITEMS_PARTS; i++)
        ambi_release(((ambi_tensor_array *)self)->items.parts[i]);
}

static ambi_tensor_array *array_of(ambi_items items) {
    ambi_tensor_array *array =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *array, destroy_array)) : NULL;
    if (!array)
        return NULL;
    array->items = items;
    for (int i = 0; i < AMBI_ITEMS_PARTS; i++)
        ambi_retain(items.parts[i]);
    return array;
}

static ambi_items items_of(const ambi_tensor_array *array) {
    if (!array)
        ambi_fail(AMBI_VALUE_ERROR, "tensor array: the array is NULL");
    return array ? array->items : ambi_items_poison();
}

ambi_tensor_array *ambi_tensor_array_new(ambi_dims shape, ambi_dtype dtype,
                                         ambi_tensor *const *items, int count) {
    return array_of(ambi_items_new(shape, dtype, items, count));
}

ambi_tensor_array *ambi_tensor_array_convert(const ambi_tensor_array *array, ambi_dims shape,
                                             ambi_dtype dtype) {
    ambi_items items = items_of(array);
    return array_of(ambi_items_convert(&items, shape, dtype));
}

ambi_dim ambi_tensor_array_length(const ambi_tensor_array *array) {
    ambi_items items = items_of(array);
    return array ? ambi_items_length(&items) : 0;
}

ambi_tensor *ambi_tensor_array_read(const ambi_tensor_array *array, ambi_dim index) {
    ambi_items items = items_of(array);
    return ambi_items_read(&items, index);
}

ambi_tensor_array *ambi_tensor_array_write(const ambi_tensor_array *array, ambi_dim index,
                                           ambi_tensor *item) {
    ambi_items items = items_of(array);
    ambi_items_write(&items, index, item);
    return array_of(items);
}

ambi_tensor_array *ambi_tensor_array_append(const ambi_tensor_array *array, ambi_tensor *item) {
    ambi_items items = items_of(array);
    ambi_items_append(&items, item);
    return array_of(items);
}

ambi_tensor_array *ambi_tensor_array_put(const ambi_tensor_array *array, ambi_dim index,
                                         ambi_tensor *item) {
    ambi_items items = items_of(array);
    ambi_items_put(&items, index, item);
    return array_of(items);
}

ambi_tensor_array *ambi_tensor_array_insert(const ambi_tensor_array *array, ambi_dim index,
                                            ambi_tensor *item) {
    ambi_items items = items_of(array);
    ambi_items_insert(&items, index, item);
    return array_of(items);
}

ambi_tensor_array *ambi_tensor_array_pop(const ambi_tensor_array *array, ambi_dim index,
                                         ambi_tensor **item) {
    ambi_items items = items_of(array);
    ambi_tensor *popped = ambi_items_pop(&items, index);
    if (item)
        *item = popped;
    return array_of(items);
}

ambi_tensor_array *ambi_tensor_array_extend(const ambi_tensor_array *array,
                                            const ambi_tensor_array *more) {
    ambi_items items = items_of(array), added = items_of(more);
    ambi_items_extend(&items, &added);
    return array_of(items);
}

ambi_tensor_array *ambi_tensor_array_slice(const ambi_tensor_array *array, ambi_dim start,
                                           ambi_dim stop, int64_t step) {
    ambi_items items = items_of(array);
    return array_of(ambi_items_slice(&items, start, stop, step));
}

ambi_tensor *ambi_tensor_array_stack(const ambi_tensor_array *array, int64_t axis) {
    ambi_items items = items_of(array);
    return ambi_items_stack(&items, axis);
}

ambi_tensor *ambi_tensor_array_concatenate(const ambi_tensor_array *array, int64_t axis) {
    ambi_items items = items_of(array);
    return ambi_items_concatenate(&items, axis);
}

/* Parts */

int ambi_tensor_array_part_count(const ambi_tensor_array *array) {
    return AMBI_COUNT(items_of(array).parts);
}

void ambi_tensor_array_get_parts(const ambi_tensor_array *array, ambi_tensor **parts) {
    ambi_items items = items_of(array);
    for (int i = 0; i < AMBI_ITEMS_PARTS; i++) {
        ambi_tensor *part = ambi_ok() ? ambi_scope_hold(items.parts[i]) : NULL;
        parts[i] = part ? part : ambi_poison();
    }
}

ambi_tensor_array *ambi_tensor_array_with_parts(const ambi_tensor_array *like,
                                                ambi_tensor *const *parts) {
    ambi_items items = items_of(like);
    for (int i = 0; i < AMBI_ITEMS_PARTS && ambi_ok(); i++) {
        if (ambi_dtype_of(parts[i]) != ambi_dtype_of(items.parts[i]) ||
            ambi_ndim(parts[i]) != ambi_ndim(items.parts[i]))
            ambi_fail(AMBI_VALUE_ERROR, "tensor array: the parts are not those of such an array");
        items.parts[i] = parts[i];
    }
    return array_of(items);
}
