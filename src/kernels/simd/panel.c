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
#define NAME(name) name##_f32
#include "panel.inc"

#define T f64
#define NAME(name) name##_f64
#include "panel.inc"

#define KERNELS(dtype, type)                                                                       \
    {                                                                                              \
        dtype, sizeof(type), AMBI_VECTOR_BYTES / sizeof(type),                                     \
            AMBI_VECTOR_BYTES / sizeof(type) * PANEL_VECTORS, multiply_##type, pack_##type,        \
            dots_##type, row_by_panels_##type, row_by_rows_##type                                  \
    }

const ambi_panel_table AMBI_ISA_NAME(ambi_panels) = {KERNELS(AMBI_FLOAT32, f32),
                                                     KERNELS(AMBI_FLOAT64, f64)};
