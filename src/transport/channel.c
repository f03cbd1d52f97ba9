#include "transport/channel.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/blocking.h"
#include "base/error.h"
#include "base/memory.h"
#include "transport/background.h"
#include "transport/job.h"

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t sent;
static bool forked;

static void note_fork(void) {
    forked = true;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

static void check(const char *fault) {
    if (fault)
        ambi_fail(AMBI_RUNTIME_ERROR, "MPI failed: %s", fault);
}

static const ambi_transport *transport(void) {
    return ambi_join_job()->transport;
}

static ambi_group *group_of(const ambi_placement *members) {
    ambi_group **kept = &((ambi_placement *)members)->group;
    if (members->count == ambi_world_size())
        return ambi_join_job()->world;
    if (!*kept)
        check(transport()->open(members->ranks, members->count, kept));
    return *kept;
}

static void meet(const ambi_channel *channel, ambi_intent intent) {
    uint64_t *intents = ambi_allocate((size_t)channel->members->count * sizeof *intents);
    if (intents && ambi_ok())
        check(transport()->meet(channel->group, intent.hash, intents, ambi_is_in_background()));
    for (int i = 0; intents && i < channel->members->count && ambi_ok(); i++)
        if (intents[i] != intent.hash)
            ambi_fail(AMBI_RUNTIME_ERROR,
                      "the ranks are out of step: rank %d began %s, but rank %lld %s. Every rank "
                      "must make the same calls on global tensors, item() and numpy() too",
                      ambi_rank(), intent.text(intent.context),
                      (long long)channel->members->ranks[i],
                      intents[i] == AMBI_LEAVING ? "has reached its end" : "began something else");
    free(intents);
}

ambi_channel ambi_channel_open(const ambi_placement *a, const ambi_placement *b,
                               ambi_intent intent) {
    if (forked)
        ambi_fail(AMBI_RUNTIME_ERROR, "a process that was forked from a rank cannot reach the "
                                      "other ranks; give it to_local() or numpy() of a tensor");
    ambi_channel channel = {ambi_ok() ? ambi_placement_union(a, b) : NULL};
    if (!channel.members)
        return channel;
    channel.blocked = ambi_blocking_begin(INT64_MAX);
    ambi_background_drain();
    pthread_mutex_lock(&turn);
    if (ambi_ok() && (channel.group = group_of(channel.members)))
        meet(&channel, intent);
    return channel;
}

void ambi_channel_close(const ambi_channel *channel) {
    if (!channel->members)
        return;
    pthread_mutex_unlock(&turn);
    ambi_blocking_end(channel->blocked);
}

void ambi_channel_all_gather(const ambi_channel *channel, const void *own, void *all,
                             int64_t bytes) {
    if (ambi_ok() && bytes)
        check(transport()->all_gather(channel->group, own, all, (int)bytes));
}

void ambi_channel_broadcast(const ambi_channel *channel, ambi_message message) {
    if (ambi_ok())
        check(transport()->broadcast(channel->group, message));
}

void ambi_channel_exchange(const ambi_channel *channel, const ambi_messages *sends,
                           const ambi_messages *receives) {
    if (ambi_ok())
        check(transport()->exchange(channel->group, sends->at, sends->count, receives->at,
                                    receives->count));
}

static const char *as_text(const void *text) {
    return text;
}

void ambi_ask_every_rank(const char *what, const void *own, void *all, int64_t bytes) {
    const ambi_placement *world = ambi_world_placement();
    if (!world || world->count == 1) {
        memcpy(all, own, (size_t)bytes);
        return;
    }
    ambi_channel channel = ambi_channel_open(
        world, world, (ambi_intent){ambi_hash(0, what, strlen(what)), as_text, what});
    ambi_channel_all_gather(&channel, own, all, bytes);
    ambi_channel_close(&channel);
}

void ambi_count_sent(int64_t bytes) {
    sent += bytes;
}

int64_t ambi_bytes_sent(void) {
    return sent;
}
