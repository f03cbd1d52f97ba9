/* Tensor arrays: lists of tensors whose length may be known only when a program runs.
 *
 * An array is an object (base.h) that never changes: a function gives a new one, which belongs to
 * the scope. After an error that is NULL, which every function accepts until the error is taken.
 *
 * It is made of a few ordinary tensors, its parts, so gradients flow through it and branches and
 * loops (control.h) can carry it. To carry one, carry its parts:
 *
 *     static void body(void *empty, ambi_dim turn, ambi_tensor **parts) {
 *         ambi_tensor_array *turns = ambi_tensor_array_with_parts(empty, parts);
 *         turns = ambi_tensor_array_append(turns, ambi_dim_scalar(turn));
 *         ambi_tensor_array_get_parts(turns, parts);
 *     }
 *
 *     ambi_tensor_array *empty = ambi_tensor_array_new(AMBI_NO_DIMS, AMBI_INT64, NULL, 0);
 *     ambi_tensor_array_get_parts(empty, parts);
 *     ambi_for(count, body, empty, parts, ambi_tensor_array_part_count(empty));
 *     ambi_tensor_array *turns = ambi_tensor_array_with_parts(empty, parts);
 *
 * In a program, and in its gradients, reading, writing, appending and popping the last item cost
 * one item. Eagerly a change copies the array. Where items differ in size, a position that is
 * written takes at most four times the memory of its largest item, and an item that is popped or
 * sliced away keeps its memory unless it was the last to be stored.
 *
 * Items have one dtype and one rank. They are copies that keep their gradients, even where nothing
 * is recorded. Indices are Python's: negative ones count from the end, and one out of range is an
 * AMBI_INDEX_ERROR. */
#ifndef AMBI_TENSOR_ARRAY_H
#define AMBI_TENSOR_ARRAY_H

#include <ambi/index.h>

AMBI_BEGIN_API

/* In the shape of the items, a size in which they may differ. */
#define AMBI_ANY_SIZE (-1)

typedef struct ambi_tensor_array ambi_tensor_array; /* an object; see base.h */

/* An array of `count` items, which may be none. `shape` has AMBI_ANY_SIZE where they may differ.
 * Items are cast to `dtype`, now and later. */
ambi_tensor_array *ambi_tensor_array_new(ambi_dims shape, ambi_dtype dtype,
                                         ambi_tensor *const *items, int count);

/* The same items in another dtype, or with more of their sizes free to differ. */
ambi_tensor_array *ambi_tensor_array_convert(const ambi_tensor_array *array, ambi_dims shape,
                                             ambi_dtype dtype);

/* Python's len(array), array[index], array[index] = item and array.append(item). */
ambi_dim ambi_tensor_array_length(const ambi_tensor_array *array);
ambi_tensor *ambi_tensor_array_read(const ambi_tensor_array *array, ambi_dim index);
ambi_tensor_array *ambi_tensor_array_write(const ambi_tensor_array *array, ambi_dim index,
                                           ambi_tensor *item);
ambi_tensor_array *ambi_tensor_array_append(const ambi_tensor_array *array, ambi_tensor *item);

/* Appends if `index` is the length, and otherwise writes. */
ambi_tensor_array *ambi_tensor_array_put(const ambi_tensor_array *array, ambi_dim index,
                                         ambi_tensor *item);

/* Puts `item` before the one at `index`, or at the nearer end if there is none. */
ambi_tensor_array *ambi_tensor_array_insert(const ambi_tensor_array *array, ambi_dim index,
                                            ambi_tensor *item);

/* The array without an item, which is stored in `item` unless that is NULL. */
ambi_tensor_array *ambi_tensor_array_pop(const ambi_tensor_array *array, ambi_dim index,
                                         ambi_tensor **item);

/* Appends the items of `more`. */
ambi_tensor_array *ambi_tensor_array_extend(const ambi_tensor_array *array,
                                            const ambi_tensor_array *more);

/* array[start:stop:step], with AMBI_OPEN for a bound that is left out. */
ambi_tensor_array *ambi_tensor_array_slice(const ambi_tensor_array *array, ambi_dim start,
                                           ambi_dim stop, int64_t step);

/* ambi_stack and ambi_concatenate of the items, of which there must be at least one. */
ambi_tensor *ambi_tensor_array_stack(const ambi_tensor_array *array, int64_t axis);
ambi_tensor *ambi_tensor_array_concatenate(const ambi_tensor_array *array, int64_t axis);

/* Parts. What they hold is private, and their number may change with the library's version. It is
 * at least 1, and the same for all arrays of one shape and dtype. */

int ambi_tensor_array_part_count(const ambi_tensor_array *array);

/* Stores the parts, which belong to the scope. */
void ambi_tensor_array_get_parts(const ambi_tensor_array *array, ambi_tensor **parts);

/* The array that `parts` were taken from, which has the shape and dtype of `like`. */
ambi_tensor_array *ambi_tensor_array_with_parts(const ambi_tensor_array *like,
                                                ambi_tensor *const *parts);

AMBI_END_API
#endif
