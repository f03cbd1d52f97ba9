/* Allocation. Each function records AMBI_MEMORY_ERROR and returns NULL when it fails. */
#pragma once

#include <ambi/base.h>

#define AMBI_ALIGNMENT 64

/* Bookkeeping memory, released with free. */
void *ambi_allocate(size_t bytes);
void *ambi_reallocate(void *memory, size_t bytes);

/* Memory for elements and for kernels' scratch, aligned to AMBI_ALIGNMENT. Large buffers sit on
 * huge pages and are cached when freed, up to a bound, because fresh pages cost more than most
 * kernels do. Zeros that miss the cache are untouched pages. Any thread may call these. */
void *ambi_buffer_new(int64_t bytes);
void *ambi_buffer_zeros(int64_t bytes);
void ambi_buffer_free(void *buffer, int64_t bytes); /* the size it was asked for; NULL is ignored */

/* Fails unless a buffer of this size could be filled now. ambi_buffer_new checks that, since its
 * buffers are there to be written. Zeros need only be smaller than the machine's memory. */
bool ambi_buffer_fits(int64_t bytes);

/* The most by which buffers of 64 KiB or more have exceeded, since the last call, what they held at
 * that call. Tests find needless temporaries with it. */
int64_t ambi_buffer_peak(void);

static inline int64_t ambi_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t ambi_round_up(int64_t a, int64_t multiple) {
    return ambi_ceil_div(a, multiple) * multiple;
}

static inline int64_t ambi_min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t ambi_max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}
