/* Counts what the library takes from the system, and refuses it on demand.
 *
 * The linker sends the library's calls here, for each name that cmake/tests.cmake finds after WRAP.
 * A function of the C library that allocates inside is refused as a whole. An allocator that is
 * missing here shows as blocks that are freed and were never counted. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include "base/containers.h"

enum { MOST_REQUESTS = 1 << 17 };

/* processes/exhaustion_trials.py has the same fields. */
static struct {
    _Atomic int64_t blocks, mapped_bytes, handles; /* that are live */
    _Atomic int64_t counting, requests;            /* whether they are counted, and how many were */
    int64_t first_refused, last_refused;           /* among those */
    int64_t depth;                                 /* how many callers to note, or 0 */
    uint64_t callers[MOST_REQUESTS];               /* by request, their hash */
} allocations;

typedef struct {
    uint64_t hash;
    int64_t left;
} chain;

static _Unwind_Reason_Code add_caller(struct _Unwind_Context *frame, void *context) {
    chain *c = context;
    c->hash = ambi_hash(c->hash, &(uintptr_t){_Unwind_GetIP(frame)}, sizeof(uintptr_t));
    return --c->left ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool is_refused(void) {
    if (!allocations.counting)
        return false;
    int64_t request = allocations.requests++;
    if (allocations.depth) {
        chain c = {.left = allocations.depth + 2}; /* with this function and the wrapper */
        _Unwind_Backtrace(add_caller, &c);
        allocations.callers[request % MOST_REQUESTS] = c.hash;
    }
    if (request < allocations.first_refused || request > allocations.last_refused)
        return false;
    errno = ENOMEM;
    return true;
}

static void *count_in(_Atomic int64_t *live, void *granted) {
    *live += granted != NULL;
    return granted;
}

static int64_t in_whole_pages(size_t bytes) {
    int64_t page = sysconf(_SC_PAGESIZE);
    return ((int64_t)bytes + page - 1) / page * page;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t bytes) {
    return is_refused() ? NULL : count_in(&allocations.blocks, __real_malloc(bytes));
}

WRAP(void *, calloc, size_t count, size_t bytes) {
    return is_refused() ? NULL : count_in(&allocations.blocks, __real_calloc(count, bytes));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t bytes) {
    return is_refused() ? NULL
                        : count_in(&allocations.blocks, __real_aligned_alloc(alignment, bytes));
}

WRAP(void *, realloc, void *memory, size_t bytes) {
    if (!memory)
        return __wrap_malloc(bytes);
    return is_refused() ? NULL : __real_realloc(memory, bytes);
}

/* The block is spoiled, so that a use of it shows without a sanitizer. */
WRAP(void, free, void *memory) {
    if (memory) {
        allocations.blocks--;
        memset(memory, 0xdb, malloc_usable_size(memory));
    }
    __real_free(memory);
}

WRAP(void *, mmap, void *place, size_t bytes, int access, int flags, int file, off_t offset) {
    void *start =
        is_refused() ? MAP_FAILED : __real_mmap(place, bytes, access, flags, file, offset);
    allocations.mapped_bytes += start == MAP_FAILED ? 0 : in_whole_pages(bytes);
    return start;
}

WRAP(int, munmap, void *start, size_t bytes) {
    allocations.mapped_bytes -= in_whole_pages(bytes);
    return __real_munmap(start, bytes);
}

WRAP(FILE *, fopen, const char *path, const char *mode) {
    return is_refused() ? NULL : __real_fopen(path, mode);
}

WRAP(DIR *, opendir, const char *path) {
    return is_refused() ? NULL : __real_opendir(path);
}

WRAP(DIR *, fdopendir, int folder) {
    return is_refused() ? NULL : __real_fdopendir(folder);
}

WRAP(char *, realpath, const char *path, char *resolved) {
    return is_refused() ? NULL : __real_realpath(path, resolved);
}

/* A real failure leaves dlerror something to say. */
WRAP(void *, dlopen, const char *path, int flags) {
    return count_in(&allocations.handles, __real_dlopen(is_refused() ? "/dev/null" : path, flags));
}

WRAP(int, dlclose, void *library) {
    allocations.handles--;
    return __real_dlclose(library);
}

WRAP(int, posix_spawn, pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
     const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) {
    return is_refused()
               ? ENOMEM
               : __real_posix_spawn(child, path, actions, attributes, arguments, environment);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *context) {
    return is_refused() ? EAGAIN : __real_pthread_create(thread, attributes, start, context);
}

/* Only a thread's first value for a key may need memory. */
WRAP(int, pthread_setspecific, pthread_key_t key, const void *value) {
    bool allocates = value && !pthread_getspecific(key);
    return allocates && is_refused() ? ENOMEM : __real_pthread_setspecific(key, value);
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
