/* Tensor arrays: lists of tensors whose length may be known only when a program runs.
 *
 * An array is a small value made of a few ordinary tensors, its parts, so gradients flow through it
 * and branches and loops (control.h) can carry it. To carry one, carry its parts:
 *
 *     static void body(void *context, ambi_dim turn, ambi_tensor **carried) {
 *         ambi_tensor_array squares = *(ambi_tensor_array *)context;
 *         memcpy(squares.parts, carried, sizeof squares.parts);
 *         ambi_tensor_array_append(&squares, ambi_dim_scalar(ambi_dim_multiply(turn, turn)));
 *         memcpy(carried, squares.parts, sizeof squares.parts);
 *     }
 *
 *     ambi_tensor_array squares = ambi_tensor_array_new(AMBI_NO_DIMS, AMBI_INT64, NULL, 0);
 *     ambi_for(turns, body, &squares, squares.parts, AMBI_ARRAY_PARTS);
 *
 * A function that changes an array gives it new parts, which belong to the current scope; a copy
 * of the struct keeps the old contents. In a program, and in its gradients, reading, writing,
 * appending and popping the last item cost one item. Eagerly a change copies the array.
 *
 * Items have one dtype and one rank. They are copies that keep their gradients, even where nothing
 * is recorded. Indices are Python's: negative ones count from the end, and one out of range is an
 * AMBI_INDEX_ERROR. */
#ifndef AMBI_ARRAY_H
#define AMBI_ARRAY_H

#include <ambi/index.h>

AMBI_BEGIN_API

#define AMBI_ANY_SIZE (-1)
#define AMBI_ARRAY_PARTS 3

typedef struct {
    ambi_dims shape;                      /* of the items; AMBI_ANY_SIZE where they may differ */
    ambi_tensor *parts[AMBI_ARRAY_PARTS]; /* what each holds is private */
} ambi_tensor_array;

/* An array of `count` items, which may be none. Items are cast to `dtype`, now and later. */
ambi_tensor_array ambi_tensor_array_new(ambi_dims shape, ambi_dtype dtype,
                                        ambi_tensor *const *items, int count);

/* The same items in another dtype, or with more of their sizes free to differ. */
ambi_tensor_array ambi_tensor_array_convert(const ambi_tensor_array *array, ambi_dims shape,
                                            ambi_dtype dtype);

ambi_dim ambi_tensor_array_length(const ambi_tensor_array *array);

ambi_tensor *ambi_tensor_array_read(const ambi_tensor_array *array, ambi_dim index);
void ambi_tensor_array_write(ambi_tensor_array *array, ambi_dim index, ambi_tensor *item);

void ambi_tensor_array_append(ambi_tensor_array *array, ambi_tensor *item);

/* Appends if `index` is the length, and otherwise writes. */
void ambi_tensor_array_put(ambi_tensor_array *array, ambi_dim index, ambi_tensor *item);

/* Puts `item` before the one at `index`, or at the nearer end if there is none. */
void ambi_tensor_array_insert(ambi_tensor_array *array, ambi_dim index, ambi_tensor *item);

/* Removes an item and returns it. */
ambi_tensor *ambi_tensor_array_pop(ambi_tensor_array *array, ambi_dim index);

/* Appends the items of `more`. */
void ambi_tensor_array_extend(ambi_tensor_array *array, const ambi_tensor_array *more);

/* array[start:stop:step], with AMBI_OPEN for a bound that is left out. */
ambi_tensor_array ambi_tensor_array_slice(const ambi_tensor_array *array, ambi_dim start,
                                          ambi_dim stop, int64_t step);

/* ambi_stack and ambi_concatenate of the items, of which there must be at least one. */
ambi_tensor *ambi_tensor_array_stack(const ambi_tensor_array *array, int64_t axis);
ambi_tensor *ambi_tensor_array_concatenate(const ambi_tensor_array *array, int64_t axis);

AMBI_END_API
#endif
