#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/capacity.h"
#include "base/error.h"
#include "base/locks.h"

/* Under AddressSanitizer every buffer comes from malloc, so that it has red zones. */
#if defined(__SANITIZE_ADDRESS__)
#define MAPPED_FROM (INT64_C(1) << 28)
#else
#define MAPPED_FROM (INT64_C(1) << 16)
#endif
#define HUGE_PAGE (INT64_C(1) << 21)
#define CACHE_BYTES (INT64_C(1) << 30)
#define CACHE_SLOTS 512
#define COUNTED_FROM (INT64_C(1) << 16)
#define CHECKED_FROM (INT64_C(1) << 26) /* asking what is available takes a few page faults */

static void *out_of_memory(uint64_t bytes) {
    ambi_fail(AMBI_MEMORY_ERROR, "cannot allocate %llu bytes", (unsigned long long)bytes);
    return NULL;
}

void *ambi_allocate(size_t bytes) {
    void *memory = malloc(bytes ? bytes : 1);
    return memory ? memory : out_of_memory(bytes);
}

void *ambi_reallocate(void *memory, size_t bytes) {
    memory = realloc(memory, bytes ? bytes : 1);
    return memory ? memory : out_of_memory(bytes);
}

typedef struct {
    void *start;
    int64_t bytes;
} mapping;

/* Freed mappings, oldest first. */
static struct {
    mapping blocks[CACHE_SLOTS];
    int count;
    int64_t bytes;
    int64_t machine_bytes;
} cache;

static void lock_cache(void) {
    ambi_lock(AMBI_LOCK_BUFFERS, NULL);
}

static void unlock_cache(void) {
    ambi_unlock(AMBI_LOCK_BUFFERS, NULL);
}

__attribute__((constructor)) static void start_allocator(void) {
    struct sysinfo machine;
    cache.machine_bytes = sysinfo(&machine) == 0
                              ? (int64_t)((machine.totalram + machine.totalswap) * machine.mem_unit)
                              : INT64_MAX / 2;
}

/* Eight classes per doubling, so that near sizes reuse each other's blocks. */
static int64_t size_class(int64_t bytes) {
    int64_t step = INT64_C(1) << (60 - __builtin_clzll((uint64_t)bytes));
    return ambi_round_up(bytes, ambi_min64(step, 8 * HUGE_PAGE));
}

static mapping remove_block(int index) {
    mapping block = cache.blocks[index];
    cache.count--;
    cache.bytes -= block.bytes;
    memmove(&cache.blocks[index], &cache.blocks[index + 1],
            (size_t)(cache.count - index) * sizeof block);
    return block;
}

/* Takes the most recently freed block of this size, which is the likeliest to be in a CPU cache. */
static void *take_cached(int64_t bytes) {
    void *start = NULL;
    lock_cache();
    for (int i = cache.count - 1; i >= 0 && !start; i--)
        if (cache.blocks[i].bytes == bytes)
            start = remove_block(i).start;
    unlock_cache();
    return start;
}

static void evict_oldest(void) {
    mapping block = remove_block(0);
    munmap(block.start, (size_t)block.bytes);
}

static void *map_pages(int64_t bytes) {
    int64_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *raw = mmap(NULL, (size_t)(bytes + slack), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    if (!slack)
        return raw;
    int64_t head = (int64_t)(-(uintptr_t)raw % HUGE_PAGE);
    if (head)
        munmap(raw, (size_t)head);
    munmap(raw + head + bytes, (size_t)(slack - head));
    madvise(raw + head, (size_t)bytes, MADV_HUGEPAGE);
    return raw + head;
}

static void empty_cache(void) {
    lock_cache();
    while (cache.count)
        evict_oldest();
    unlock_cache();
}

bool ambi_buffer_fits(int64_t bytes) {
    if (bytes < CHECKED_FROM || bytes <= ambi_available_memory(""))
        return true;
    empty_cache();
    int64_t available = ambi_available_memory("");
    if (bytes > available)
        ambi_fail(AMBI_MEMORY_ERROR, "%lld bytes are available; cannot allocate %lld bytes",
                  (long long)available, (long long)bytes);
    return bytes <= available;
}

static struct { _Atomic int64_t now, start, peak; } usage;

static void *counted(void *buffer, int64_t change) {
    if (buffer && llabs(change) >= COUNTED_FROM) {
        int64_t now = atomic_fetch_add(&usage.now, change) + change, peak = usage.peak;
        while (now > peak && !atomic_compare_exchange_weak(&usage.peak, &peak, now))
            continue;
    }
    return buffer;
}

int64_t ambi_buffer_peak(void) {
    int64_t now = usage.now;
    return atomic_exchange(&usage.peak, now) - atomic_exchange(&usage.start, now);
}

static void *new_buffer(int64_t bytes, bool zeroed) {
    if (bytes < 0 || bytes > cache.machine_bytes)
        return out_of_memory((uint64_t)bytes);
    void *buffer = bytes < MAPPED_FROM
                       ? aligned_alloc(AMBI_ALIGNMENT,
                                       (size_t)ambi_round_up(bytes ? bytes : 1, AMBI_ALIGNMENT))
                       : take_cached(size_class(bytes));
    if (buffer)
        return zeroed ? memset(buffer, 0, (size_t)bytes) : buffer;
    if (!zeroed && !ambi_buffer_fits(bytes))
        return NULL;
    if (bytes >= MAPPED_FROM && !(buffer = map_pages(size_class(bytes)))) {
        empty_cache();
        buffer = map_pages(size_class(bytes));
    }
    return buffer ? buffer : out_of_memory((uint64_t)bytes);
}

void *ambi_buffer_new(int64_t bytes) {
    return counted(new_buffer(bytes, false), bytes);
}

void *ambi_buffer_zeros(int64_t bytes) {
    return counted(new_buffer(bytes, true), bytes);
}

void ambi_buffer_free(void *buffer, int64_t bytes) {
    if (!counted(buffer, -bytes) || bytes < MAPPED_FROM) {
        free(buffer);
        return;
    }
    bytes = size_class(bytes);
    int64_t limit = ambi_min64(CACHE_BYTES, cache.machine_bytes / 8);
    if (bytes > limit / 2) {
        munmap(buffer, (size_t)bytes);
        return;
    }
    lock_cache();
    while (cache.count == CACHE_SLOTS || cache.bytes + bytes > limit)
        evict_oldest();
    cache.blocks[cache.count++] = (mapping){buffer, bytes};
    cache.bytes += bytes;
    unlock_cache();
}
