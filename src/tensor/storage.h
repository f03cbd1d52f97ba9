/* The memory behind tensors. The caller owns a new storage; it is NULL after an error. */
#pragma once

#include <ambi/dtype.h>

#include "base/object.h"

typedef struct ambi_storage {
    ambi_object object;
    void *data;
    int64_t bytes;
    ambi_device device;
    bool foreign;            /* imported, so others may use it, and other storages may overlap it */
    _Atomic int64_t version; /* counts writes */
    _Atomic int64_t loans; /* of those, the ends of writable exports, which may have been writes */
    _Atomic int borrowers; /* writable exports that have not ended */
    _Atomic int64_t stamp; /* 0 after a write, until it is asked for */
    _Atomic int64_t shared_writes; /* those to a global tensor, of which every rank knows */
    struct ambi_saved *saved;      /* values on the tape that use this memory; not owned */
    void (*release)(void *context);
    void *context;
} ambi_storage;

ambi_storage *ambi_storage_new(int64_t bytes, bool zeroed);

/* Takes over a block of ambi_buffer_new, unless it fails. */
ambi_storage *ambi_storage_adopt(void *data, int64_t bytes);

/* `release(context)`, unless NULL, runs when the storage is freed or cannot be made. */
ambi_storage *ambi_storage_import(void *data, void (*release)(void *context), void *context);

/* Counts a write that is about to happen. */
static inline void ambi_storage_touch(ambi_storage *storage) {
    storage->version++;
    atomic_store_explicit(&storage->stamp, 0, memory_order_relaxed);
}

/* After a write during which other threads could run. One of them may have stamped the storage, and
 * kept something that it derived from contents that were half written. */
static inline void ambi_storage_written(ambi_storage *storage) {
    atomic_store_explicit(&storage->stamp, 0, memory_order_release);
}

/* The beginning and the end of a writable export. */
void ambi_storage_lend(ambi_storage *storage);
void ambi_storage_take_back(ambi_storage *storage);

/* A number for what the storage holds now, which no other contents of any storage ever have. It is
 * 0 if someone could be writing unseen. */
int64_t ambi_storage_stamp(ambi_storage *storage);

/* Elements of a known shape and layout, as they were at some time. */
typedef struct {
    int64_t stamp;
    const void *data;
} ambi_sighting;

static inline bool ambi_is_unchanged(ambi_sighting then, ambi_sighting now) {
    return now.stamp != 0 && now.stamp == then.stamp && now.data == then.data;
}
