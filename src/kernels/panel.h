/* The micro-kernel under matrix products and convolutions, and the packing that feeds it.
 *
 * The right operand is cut into panels, a few vectors wide. The left one is read in place, a scalar
 * at a time, through two tables of offsets: element (i, k) is a[a_rows[i] + a_columns[k]]. That
 * describes any strided matrix, and also the matrix of an image's patches, which is never built. */
#pragma once

#include "base/memory.h"
#include "kernels/gemm.h"
#include "kernels/isa.h"

/* A left operand that is stored transposed is copied into strips of this many rows, each of them
 * column by column. */
enum { AMBI_STRIP = 6 };

/* c = alpha * a b, or c += alpha * a b, for one panel b. Offsets and strides count elements. */
typedef struct {
    int64_t rows, columns, depth;
    const void *a;
    const int64_t *a_rows, *a_columns;
    const void *b; /* its rows can be read up to a whole number of vectors */
    int64_t b_stride;
    void *c;
    const int64_t *c_rows;
    double alpha;
    bool accumulate;
    int a_step; /* if a_columns is the multiples of 1 or of AMBI_STRIP, that; or else 0 */
    /* For a `b` that is in no cache: where the panel that comes next begins. It is only prefetched.
     */
    const void *next_b;
} ambi_panel_product;

typedef struct {
    ambi_dtype dtype;
    int64_t size;  /* of an element */
    int64_t lanes; /* of a vector */
    int64_t width; /* of a full panel */
    void (*multiply)(const ambi_panel_product *product);

    /* ambi_pack_panels, for a matrix of this dtype with adjacent columns. */
    void (*pack)(void *to, const void *from, int64_t stride, int64_t depth, int64_t columns);

    /* The same into strips, each `depth` columns of AMBI_STRIP; `from` has adjacent rows. */
    void (*pack_strips)(void *to, const void *from, int64_t stride, int64_t depth, int64_t rows);

    /* A product as dot products, with no packing: a's rows and b's columns must be dense. */
    void (*dots)(const ambi_gemm *product);

    /* For an a of one row. The first takes b in panels, leaves the last few of them, and says how
     * many columns it has done. The second reads b in place, whose columns must be adjacent. */
    int64_t (*row_by_panels)(const ambi_panel_product *product);
    void (*row_by_rows)(const ambi_gemm *product);

    /* The same for a b that is in the first cache, and a whole number of vectors wide. */
    void (*short_row)(const ambi_gemm *product);
} ambi_panel_kernels;

typedef struct {
    ambi_panel_kernels f32, f64;
} ambi_panel_table;

AMBI_ISA_DECLARE(ambi_panel_table, ambi_panels);

static inline const ambi_panel_kernels *ambi_panel_kernels_for(ambi_dtype dtype) {
    const ambi_panel_table *table = AMBI_ISA_PICK(ambi_panels);
    return dtype == AMBI_FLOAT64 ? &table->f64 : &table->f32;
}

/* Copies `b`, of any real dtype, into panels. The one for column j starts at element j * depth, and
 * is dense, with its rows padded by zeros to whole vectors. */
void ambi_pack_panels(const ambi_panel_kernels *kernels, void *to, ambi_matrix b, ambi_dtype dtype,
                      int64_t depth, int64_t columns);

/* In a whole operand of n columns that ambi_gemm_pack has packed, the panels from `column` on, of
 * the `depth` rows from `k` on. Those are one step of ambi_panel_step. */
static inline const void *ambi_packed_at(const ambi_panel_kernels *kernels, const void *packed,
                                         int64_t n, int64_t k, int64_t depth, int64_t column) {
    return (const char *)packed +
           (k * ambi_round_up(n, kernels->lanes) + column * depth) * kernels->size;
}

/* Multiplies by a matrix of any width that was packed so. `b_stride` is not used. */
void ambi_multiply_packed(const ambi_panel_kernels *kernels, const ambi_panel_product *product);

/* How many of `depth` rows to multiply by at a time, for a panel to stay in cache. */
int64_t ambi_panel_step(const ambi_panel_kernels *kernels, int64_t depth);

/* The size of equal blocks, a multiple of `unit`, that cover `count` and are near `limit`. */
static inline int64_t ambi_even_block(int64_t count, int64_t limit, int64_t unit) {
    if (count <= limit)
        return count;
    return ambi_round_up(ambi_ceil_div(count, ambi_ceil_div(count, limit)), unit);
}

/* offsets[i] = i * stride */
static inline void ambi_fill_offsets(int64_t *offsets, int64_t count, int64_t stride) {
    for (int64_t i = 0; i < count; i++)
        offsets[i] = i * stride;
}
