#include "tensor/storage.h"

#include "base/memory.h"

/* Up to this size the elements follow the storage, in the same allocation. */
enum { INLINE_BYTES = 256, HEADER_BYTES = (sizeof(ambi_storage) + 15) / 16 * 16 };

static void destroy_storage(void *self) {
    ambi_storage *storage = self;
    if (storage->release)
        storage->release(storage->context);
    else if (!storage->foreign && storage->data != (char *)storage + HEADER_BYTES)
        ambi_buffer_free(storage->data, storage->bytes);
}

ambi_storage *ambi_storage_new(int64_t bytes, bool zeroed) {
    bool small = bytes <= INLINE_BYTES;
    ambi_storage *storage =
        ambi_object_new(HEADER_BYTES + (small ? (size_t)bytes : 0), destroy_storage);
    if (!storage)
        return NULL;
    storage->bytes = bytes;
    storage->data = small    ? (char *)storage + HEADER_BYTES
                    : zeroed ? ambi_buffer_zeros(bytes)
                             : ambi_buffer_new(bytes);
    if (storage->data)
        return storage;
    ambi_release(storage);
    return NULL;
}

ambi_storage *ambi_storage_adopt(void *data, int64_t bytes) {
    /* The spare byte keeps `data` from lying where inline elements would. */
    ambi_storage *storage = ambi_object_new(HEADER_BYTES + 1, destroy_storage);
    if (storage) {
        storage->data = data;
        storage->bytes = bytes;
    }
    return storage;
}

ambi_storage *ambi_storage_import(void *data, void (*release)(void *context), void *context) {
    ambi_storage *storage = ambi_object_new(sizeof *storage, destroy_storage);
    if (!storage) {
        if (release)
            release(context);
        return NULL;
    }
    storage->data = data;
    storage->foreign = true;
    storage->release = release;
    storage->context = context;
    return storage;
}

void ambi_storage_lend(ambi_storage *storage) {
    storage->borrowers++;
}

void ambi_storage_take_back(ambi_storage *storage) {
    ambi_storage_touch(storage);
    storage->loans++;
    storage->borrowers--;
}

int64_t ambi_storage_stamp(ambi_storage *storage) {
    static _Atomic int64_t last;
    if (storage->foreign || storage->borrowers)
        return 0;
    int64_t stamp = storage->stamp;
    if (stamp)
        return stamp;
    int64_t fresh = ++last;
    return atomic_compare_exchange_strong(&storage->stamp, &stamp, fresh) ? fresh : stamp;
}
