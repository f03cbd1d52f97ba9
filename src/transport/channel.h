/* Collectives on bytes, among the ranks of a placement.
 *
 * A rank makes one collective at a time, in the order that it asks for them. Each begins with a
 * meeting, at which the ranks compare what they are about to do. If that differs they all fail, and
 * nothing is sent. */
#pragma once

#include "tensor/sharding.h"
#include "transport/transport.h"

/* What the ranks must agree on. `text` is for the error. */
typedef struct {
    uint64_t hash;
    const char *(*text)(const void *context);
    const void *context;
} ambi_intent;

typedef struct {
    const ambi_placement *members; /* in the order that messages name them */
    ambi_group *group;
    void *blocked;
} ambi_channel;

/* Meets the ranks of both placements, of which this is one. ambi_channel_close must follow, and
 * the other functions do nothing after an error. */
ambi_channel ambi_channel_open(const ambi_placement *a, const ambi_placement *b,
                               ambi_intent intent);
void ambi_channel_close(const ambi_channel *channel);

/* `all` gets `bytes`, which are few, from each member in turn. */
void ambi_channel_all_gather(const ambi_channel *channel, const void *own, void *all,
                             int64_t bytes);
void ambi_channel_broadcast(const ambi_channel *channel, ambi_message message);

typedef AMBI_LIST(ambi_message) ambi_messages;

void ambi_channel_exchange(const ambi_channel *channel, const ambi_messages *sends,
                           const ambi_messages *receives);

/* Stores what each rank of the job has, by rank. `what` is the function that asks. */
void ambi_ask_every_rank(const char *what, const void *own, void *all, int64_t bytes);

/* Adds to ambi_bytes_sent. */
void ambi_count_sent(int64_t bytes);
