/* The all-reduces of a block that is being lowered.
 *
 * A partial sum that will be needed whole joins a bucket as soon as it is computed. A full bucket
 * begins its all-reduce, which ends only when one of its sums is needed. That is how the gradients
 * of a step are added up while its backward pass goes on. */
#pragma once

#include "ops/ops.h"

typedef struct {
    AMBI_LIST(struct ambi_bucket) buckets;
    AMBI_LIST(struct ambi_bucket_item) items;
} ambi_buckets;

/* Returns a ticket for global `x` in the layout `to`, or -1 if that takes more than an all-reduce.
 */
int ambi_buckets_add(ambi_buckets *all, ambi_tensor *x, const ambi_sharding *to);

/* It belongs to the scope. */
ambi_tensor *ambi_buckets_take(ambi_buckets *all, int ticket);

/* Ends what has begun, and frees the rest. */
void ambi_buckets_close(ambi_buckets *all);
