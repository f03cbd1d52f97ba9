#include "base/shared_objects.h"

#include "base/locks.h"

void *ambi_open_shared_object(const char *path, int flags) {
    ambi_lock(AMBI_LOCK_LOADER, NULL);
    void *handle = dlopen(path, RTLD_NOW | flags);
    ambi_unlock(AMBI_LOCK_LOADER, NULL);
    return handle;
}

void ambi_close_shared_object(void *handle) {
    ambi_lock(AMBI_LOCK_LOADER, NULL);
    dlclose(handle);
    ambi_unlock(AMBI_LOCK_LOADER, NULL);
}
