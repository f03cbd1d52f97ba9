/* The contents of a tensor array, as a plain value that borrows its parts.
 *
 * Each function means what its namesake in <ambi/tensor_array.h> does. One that changes the value
 * gives it new parts, which belong to the scope, and after an error leaves it as it was. */
#pragma once

#include <ambi/tensor_array.h>

#define AMBI_ITEMS_PARTS 3

typedef struct {
    ambi_dims shape; /* of the items; AMBI_ANY_SIZE where they may differ */
    ambi_tensor *parts[AMBI_ITEMS_PARTS];
} ambi_items;

/* What stands for an array after an error. */
ambi_items ambi_items_poison(void);

ambi_items ambi_items_new(ambi_dims shape, ambi_dtype dtype, ambi_tensor *const *items, int count);
ambi_items ambi_items_convert(const ambi_items *array, ambi_dims shape, ambi_dtype dtype);
ambi_items ambi_items_slice(const ambi_items *array, ambi_dim start, ambi_dim stop, int64_t step);

ambi_dim ambi_items_length(const ambi_items *array);
ambi_tensor *ambi_items_read(const ambi_items *array, ambi_dim index);
ambi_tensor *ambi_items_stack(const ambi_items *array, int64_t axis);
ambi_tensor *ambi_items_concatenate(const ambi_items *array, int64_t axis);

void ambi_items_write(ambi_items *array, ambi_dim index, ambi_tensor *item);
void ambi_items_append(ambi_items *array, ambi_tensor *item);
void ambi_items_put(ambi_items *array, ambi_dim index, ambi_tensor *item);
void ambi_items_insert(ambi_items *array, ambi_dim index, ambi_tensor *item);
ambi_tensor *ambi_items_pop(ambi_items *array, ambi_dim index);
void ambi_items_extend(ambi_items *array, const ambi_items *more);
