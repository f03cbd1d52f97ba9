/* From a rank's piece of a value in one layout to its piece in another.
 *
 * These work on local tensors, eagerly or while a program is lowered. A result may be a view of
 * what was given, and read-only. A NULL layout is the whole value on every rank of the job. */
#pragma once

#include "ops/ops.h"
#include "transport/transfer.h"

ambi_tensor *ambi_change_piece(ambi_tensor *piece, const ambi_dims *shape,
                               const ambi_sharding *from, const ambi_sharding *to);

/* The same for a prepared tensor, local or global. */
ambi_tensor *ambi_piece_in(ambi_tensor *x, const ambi_sharding *sharding);

/* What a rank has of a tensor that is placed elsewhere. */
ambi_tensor *ambi_no_piece(ambi_dtype dtype);

/* Moves the borders between the pieces along `axis` of `piece`. The ranks have `size` between them
 * along it, and are those that split axis `split` of `sharding`. */
ambi_tensor *ambi_rebalance(ambi_tensor *piece, int axis, ambi_dim size,
                            const ambi_sharding *sharding, int split, ambi_cut from, ambi_cut to);

/* If the change is one all-reduce among several ranks, of which this is one, stores that. */
bool ambi_is_all_reduce(const ambi_sharding *from, const ambi_sharding *to, const ambi_dims *shape,
                        ambi_transfer *transfer);

/* Gives the ranks along the broadcast axes of the mesh the piece that the first of them has. */
ambi_tensor *ambi_piece_of_first(ambi_tensor *piece, const ambi_sharding *sharding);
