/* A vendor's library often needs a newer C++ runtime than the one that the process has loaded:
 * NumPy loads the system's, and conda's oneDNN wants conda's. A plug-in exchanges only plain data
 * and function pointers with Ambi, so it can then have a namespace of its own instead. */
#include "compiler/backends/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/locks.h"
#include "base/shared_objects.h"

#ifdef __GLIBC__
#include <gnu/lib-names.h>

static void *do_nothing(void *nothing) {
    return nothing;
}

/* The namespace has a second C library, and neither knows of the other. The first must not take the
 * process for single-threaded, and the two number their thread-specific keys in one table, so the
 * second's begin in its upper half. */
static bool keep_apart(void *second_libc) {
    int (*create_key)(pthread_key_t *, void (*)(void *)) = dlsym(second_libc, "pthread_key_create");
    pthread_key_t key = 0;
    while (create_key && key < PTHREAD_KEYS_MAX / 2 && create_key(&key, NULL) == 0) {
    }
    pthread_t thread;
    return key >= PTHREAD_KEYS_MAX / 2 && pthread_create(&thread, NULL, do_nothing, NULL) == 0 &&
           pthread_join(thread, NULL) == 0;
}

/* All such plug-ins share the namespace, as there can be only a few. */
static Lmid_t namespace = LM_ID_BASE;

static void make_namespace(void) {
    void *libc = dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_NOW);
    if (libc && keep_apart(libc))
        dlinfo(libc, RTLD_DI_LMID, &namespace);
}

static void *open_apart(const char *file) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ambi_lock(AMBI_LOCK_LOADER, NULL);
    pthread_once(&once, make_namespace);
    void *library = namespace == LM_ID_BASE ? NULL : dlmopen(namespace, file, RTLD_NOW);
    ambi_unlock(AMBI_LOCK_LOADER, NULL);
    return library;
}
#else
#define open_apart(file) NULL
#endif

void *ambi_open_plugin(const char *path) {
    char file[PATH_MAX], reason[AMBI_MESSAGE_SIZE / 2];
    /* A bare name is one in the working folder, not on the loader's path. */
    if (snprintf(file, sizeof file, "%s%s", strchr(path, '/') ? "" : "./", path) >=
        (int)sizeof file) {
        ambi_fail(AMBI_VALUE_ERROR, "cannot load the backend %.100s: the path is too long", path);
        return NULL;
    }
    void *library = ambi_open_shared_object(file, RTLD_LOCAL);
    if (library)
        return library;
    snprintf(reason, sizeof reason, "%s", dlerror());
    if (strstr(reason, "CXXABI_") || strstr(reason, "GLIBCXX_"))
        library = open_apart(file);
    if (!library)
        ambi_fail(AMBI_RUNTIME_ERROR, "cannot load the backend %s: %s", path, reason);
    return library;
}
