#include "kernels/workspace.h"

#include <pthread.h>

#define KEPT_BYTES (INT64_C(1) << 21) /* one huge page */

static _Thread_local struct {
    void *memory;
    bool taken;
} kept;

static pthread_key_t exit_key;
static bool has_exit_key;

static void free_kept(void *memory) {
    ambi_buffer_free(memory, KEPT_BYTES);
    kept.memory = NULL;
}

__attribute__((constructor)) static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, free_kept) == 0;
}

/* Under AddressSanitizer nothing is kept, so that every request has red zones. */
static bool may_keep(int64_t bytes) {
#if defined(__SANITIZE_ADDRESS__)
    return bytes == 0 && has_exit_key;
#else
    return bytes <= KEPT_BYTES && has_exit_key;
#endif
}

void *ambi_workspace_take(int64_t bytes) {
    if (kept.taken || !may_keep(bytes))
        return ambi_buffer_new(bytes);
    if (!kept.memory) {
        kept.memory = ambi_buffer_new(KEPT_BYTES);
        if (kept.memory && pthread_setspecific(exit_key, kept.memory) != 0) {
            free_kept(kept.memory);
            return ambi_buffer_new(bytes);
        }
    }
    kept.taken = kept.memory != NULL;
    return kept.memory;
}

void ambi_workspace_return(void *memory, int64_t bytes) {
    if (memory == kept.memory)
        kept.taken = false;
    else
        ambi_buffer_free(memory, bytes);
}
