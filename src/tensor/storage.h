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
    _Atomic bool locked;     /* guards `saved` */
    _Atomic int64_t version; /* counts writes */
    _Atomic int64_t loans; /* of those, the ends of writable exports, which may have been writes */
    struct ambi_saved *saved; /* values on the tape that use this memory; not owned */
    void (*release)(void *context);
    void *context;
} ambi_storage;

ambi_storage *ambi_storage_new(int64_t bytes, bool zeroed);

/* Takes over a block of ambi_buffer_new, unless it fails. */
ambi_storage *ambi_storage_adopt(void *data, int64_t bytes);

/* `release(context)`, unless NULL, runs when the storage is freed or cannot be made. */
ambi_storage *ambi_storage_import(void *data, void (*release)(void *context), void *context);
