/* No generated kernel has to match a product's bits, so multiplications and additions may fuse. */
#if defined(__clang__)
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast")
#endif

#include "kernels/panel.h"

#include <string.h>

#include "base/memory.h"

/* A tile of the result stays in registers: 6 rows of 2 or 4 vectors, which leaves room for a row of
 * the panel and one scalar. Narrower tiles are taller, to keep enough sums in flight. */
#define PANEL_VECTORS (AMBI_VECTOR_REGISTERS / 8)
#define TILE_ROWS(vectors) ((vectors)*2 <= PANEL_VECTORS ? 8 : 6)
#define MAX_TILE_ROWS 8

#define TURN 4 /* rows of the panel, in one turn of the tallest and widest tile's loop */

typedef struct {
    uintptr_t at, step;
} prefetcher;

/* A turn prefetches a line for so many bytes of the panel that it reads. */
#define PREFETCH_SHARE (PANEL_VECTORS * AMBI_VECTOR_BYTES < 64 ? 128 : 256)

AMBI_INLINE prefetcher prefetcher_for(const void *panel, int64_t tiles) {
    int sharers = (int)ambi_min64(ambi_max64(tiles, PREFETCH_SHARE / 64), PREFETCH_SHARE);
    return (prefetcher){(uintptr_t)panel, (uintptr_t)((PREFETCH_SHARE + sharers - 1) / sharers)};
}

AMBI_INLINE void prefetch(prefetcher *ahead) {
    for (int bytes = 0; bytes < TURN * PANEL_VECTORS * AMBI_VECTOR_BYTES; bytes += PREFETCH_SHARE) {
        __builtin_prefetch((const void *)ahead->at, 0, 2); // NOLINT(performance-no-int-to-ptr)
        ahead->at += ahead->step;
    }
}

/* In an unrolled loop GCC would move the sums from register to register, and spill one. */
#if defined(__FMA__) && !defined(__clang__)
#define ADD_PRODUCT(sum, a, b) __asm__(FUSED_ADD " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#else
#define ADD_PRODUCT(sum, a, b) ((sum) += (a) * (b))
#endif

#define WIDTH (PANEL_VECTORS * LANES)

/* A product with one row reads each element of b once, so memory sets its pace. A core fetches
 * faster from several places that lie far apart than from one, since each has a prefetcher's stream
 * to itself. */
#define STREAMS 4

#if defined(__SANITIZE_ADDRESS__)
#define UNROLLED /* with every access checked, unrolled tiles take half a minute to compile */
#elif defined(__clang__)
/* Given a count, Clang would unroll before inlining has made the bounds constant. */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#define T f32
#define FUSED_ADD "vfmadd231ps"
#define NAME(name) name##_f32
#include "panel.inc"

#define T f64
#define FUSED_ADD "vfmadd231pd"
#define NAME(name) name##_f64
#include "panel.inc"

#define KERNELS(dtype, type)                                                                       \
    {                                                                                              \
        dtype, sizeof(type), AMBI_VECTOR_BYTES / sizeof(type),                                     \
            AMBI_VECTOR_BYTES / sizeof(type) * PANEL_VECTORS, multiply_##type, pack_##type,        \
            pack_strips_##type, dots_##type, row_by_panels_##type, row_by_rows_##type,             \
            short_row_##type                                                                       \
    }

const ambi_panel_table AMBI_ISA_NAME(ambi_panels) = {KERNELS(AMBI_FLOAT32, f32),
                                                     KERNELS(AMBI_FLOAT64, f64)};
