/* Putting tensors together and taking them apart, with NumPy's meaning.
 *
 * A join promotes its tensors to one dtype, and gives a copy. A split gives views. */
#ifndef AMBI_JOIN_H
#define AMBI_JOIN_H

#include <ambi/index.h>

AMBI_BEGIN_API

ambi_tensor *ambi_concatenate(ambi_tensor *const *tensors, int count, int64_t axis);
ambi_tensor *ambi_stack(ambi_tensor *const *tensors, int count, int64_t axis);

/* Along axis 0, 1 and 2, after ambi_atleast with 2, 1 and 3 axes. ambi_hstack joins vectors along
 * their only axis, and ambi_column_stack takes them as columns. */
ambi_tensor *ambi_vstack(ambi_tensor *const *tensors, int count);
ambi_tensor *ambi_hstack(ambi_tensor *const *tensors, int count);
ambi_tensor *ambi_dstack(ambi_tensor *const *tensors, int count);
ambi_tensor *ambi_column_stack(ambi_tensor *const *tensors, int count);

/* Nested lists of tensors, all equally deep. */
typedef struct ambi_nest {
    ambi_tensor *tensor; /* NULL for a list */
    const struct ambi_nest *items;
    int count;
} ambi_nest;

/* NumPy's block: the innermost lists join along the last axis, the next along the one before. */
ambi_tensor *ambi_join_nested(const ambi_nest *nest);

/* Stores `count` views of equal size along `axis`, or else those between `count` - 1 `cuts`. */
void ambi_split(ambi_tensor *x, const ambi_dim *cuts, int count, int64_t axis,
                ambi_tensor **pieces);

/* Stores `count` views, of which the first have one more if the axis does not divide evenly. */
void ambi_array_split(ambi_tensor *x, int count, int64_t axis, ambi_tensor **pieces);

/* In these two, `where` is an integer, a slice, or an array of indices or of bools. */

/* A copy without those positions along `axis`. */
ambi_tensor *ambi_delete(ambi_tensor *x, ambi_index_item where, int64_t axis);

/* A copy with `values`, cast and broadcast, before those positions. For one position, there may be
 * several values; if it is an integer, they run along their first axis. */
ambi_tensor *ambi_insert(ambi_tensor *x, ambi_index_item where, ambi_tensor *values, int64_t axis);

AMBI_END_API
#endif
