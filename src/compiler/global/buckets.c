#include "compiler/global/buckets.h"

#include <stdlib.h>

#include "base/memory.h"
#include "ops/global/collectives.h"
#include "ops/global/pieces.h"

/* A bucket is cut into a message for each rank, which should not be so short that latency rules. */
enum { MESSAGE_BYTES = 128 << 10 };

typedef struct ambi_bucket {
    enum { FILLING, BEGUN, DONE } state;
    ambi_transfer transfer; /* of all its elements, as a vector */
    ambi_dtype dtype;
    int64_t bytes;     /* by the largest pieces, so that all the ranks count alike */
    ambi_tensor *flat; /* owned */
} bucket;

typedef struct ambi_bucket_item {
    int bucket;
    ambi_tensor *x; /* owned */
    const ambi_sharding *to;
    ambi_dim start;
} item;

/* -1 if a size is a symbol. */
static int64_t largest_piece_bytes(const ambi_tensor *x) {
    ambi_dim bytes = ambi_dtype_size(ambi_dtype_of(x));
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        bytes = ambi_dim_multiply(
            bytes, ambi_portion_of(x->sharding, 0, axis, x->array.shape[axis]).count);
    return ambi_dim_is_symbol(bytes) ? -1 : bytes;
}

static ambi_tensor *contents(const ambi_buckets *all, int index) {
    ambi_tensor **parts = AMBI_TEMPORARY(ambi_tensor *, all->items.count);
    int count = 0;
    for (int i = 0; parts && i < all->items.count; i++) {
        ambi_tensor *piece = all->items.at[i].x->piece;
        if (all->items.at[i].bucket == index)
            parts[count++] = ambi_reshape(piece, AMBI_DIMS(ambi_element_count(piece)));
    }
    return count == 1 ? parts[0] : ambi_concatenate(parts, count, 0);
}

static void advance(bucket *b, ambi_tensor *flat, int state) {
    AMBI_REPLACE(b->flat, flat);
    b->state = state;
}

static void begin(ambi_buckets *all, int index) {
    bucket *b = &all->buckets.at[index];
    advance(b, ambi_begin_all_reduce(contents(all, index), &b->transfer), BEGUN);
}

static int filling_bucket(const ambi_buckets *all, const ambi_transfer *transfer,
                          ambi_dtype dtype) {
    for (int i = all->buckets.count - 1; i >= 0; i--) {
        const bucket *b = &all->buckets.at[i];
        if (b->state == FILLING && b->transfer.from == transfer->from && b->dtype == dtype)
            return i;
    }
    return -1;
}

int ambi_buckets_add(ambi_buckets *all, ambi_tensor *x, const ambi_sharding *to) {
    ambi_transfer transfer;
    ambi_dims shape = ambi_shape(x);
    int64_t bytes = largest_piece_bytes(x);
    if (bytes <= 0 || !ambi_is_all_reduce(x->sharding, to, &shape, &transfer))
        return -1;
    /* One whose messages are long enough goes alone, which saves copying it in and out. */
    int64_t enough = (int64_t)MESSAGE_BYTES * transfer.from->placement->count;
    int index = bytes < enough ? filling_bucket(all, &transfer, ambi_dtype_of(x)) : -1;
    transfer.shape = AMBI_DIMS(0);
    if (index < 0 && AMBI_PUSH(all->buckets, (bucket){FILLING, transfer, ambi_dtype_of(x)}))
        index = all->buckets.count - 1;
    if (index < 0)
        return -1;
    bucket *b = &all->buckets.at[index];
    if (!AMBI_PUSH(all->items, (item){index, x, to, b->transfer.shape.at[0]}))
        return -1;
    ambi_retain(x);
    b->transfer.shape.at[0] += ambi_element_count(x->piece);
    b->bytes += bytes;
    if (b->bytes >= enough)
        begin(all, index);
    return all->items.count - 1;
}

ambi_tensor *ambi_buckets_take(ambi_buckets *all, int ticket) {
    const item *it = &all->items.at[ticket];
    bucket *b = &all->buckets.at[it->bucket];
    if (b->state == FILLING)
        advance(b, ambi_apply_transfer(contents(all, it->bucket), &b->transfer), DONE);
    else if (b->state == BEGUN)
        advance(b, ambi_end_all_reduce(b->flat), DONE);
    ambi_tensor *piece = it->x->piece;
    piece = ambi_reshape(ambi_slice(b->flat, 0, it->start, ambi_element_count(piece), 1),
                         ambi_shape(piece));
    ambi_dims shape = ambi_shape(it->x);
    return ambi_tensor_of_piece(piece, &shape, it->to);
}

void ambi_buckets_close(ambi_buckets *all) {
    for (int i = 0; i < all->buckets.count; i++) {
        if (all->buckets.at[i].state == BEGUN)
            ambi_end_all_reduce(all->buckets.at[i].flat);
        ambi_release(all->buckets.at[i].flat);
    }
    for (int i = 0; i < all->items.count; i++)
        ambi_release(all->items.at[i].x);
    free(all->buckets.at);
    free(all->items.at);
}
