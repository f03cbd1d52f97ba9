/* Moving the pieces of a tensor from one layout to another, which is what every collective does.
 *
 * Sums are made here, not by MPI: by one rank for each element, or by all in the same order. So the
 * ranks get the same bits, and every dtype adds up as ambi_sum would have it. */
#pragma once

#include "tensor/sharding.h"

/* Only `from` may have a partial sum, and then both are along one axis of the same ranks. */
typedef struct {
    const ambi_sharding *from, *to;
    ambi_dims shape;
    int64_t axis;     /* that the cuts are of */
    ambi_cut cuts[2]; /* before and after */
} ambi_transfer;

/* The shape of this rank's piece, before or after. Sizes may be symbols here. */
ambi_dims ambi_transfer_shape(const ambi_transfer *transfer, bool after);

/* `out` is dense, and for an all-reduce may be `in`. `name` is the collective's. Returns the bytes
 * that this rank has handed to it. */
int64_t ambi_transfer_run(const char *name, const ambi_transfer *transfer, const ambi_array *in,
                          const ambi_array *out);
