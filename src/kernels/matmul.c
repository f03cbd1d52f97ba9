#include "kernels/matmul.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/dots.h"
#include "kernels/gemm.h"

enum { HALF_TILE = 256, PLAIN_TILE = 64, LONG_DOT = 64 };

typedef struct {
    ambi_gemm first; /* the stack's first product, in whatever dtype */
    int ndim;        /* of the stack */
    int64_t count, shape[AMBI_MAX_DIMS], a_strides[AMBI_MAX_DIMS], b_strides[AMBI_MAX_DIMS];
} stack;

static ambi_matrix first_matrix(const ambi_array *x, bool transposed) {
    ambi_matrix matrix = {x->data, x->strides[x->ndim - 2], x->strides[x->ndim - 1]};
    return transposed ? ambi_matrix_transposed(matrix) : matrix;
}

static int64_t broadcast_stride(const ambi_array *x, int axis, int ndim) {
    axis -= ndim - x->ndim;
    return axis < 0 || x->shape[axis] == 1 ? 0 : x->strides[axis];
}

/* Matrices of a that continue each other, and meet the same b, are one taller matrix. */
static void merge_into_rows(stack *s) {
    for (ambi_gemm *g = &s->first; s->ndim > 0; s->ndim--) {
        int axis = s->ndim - 1;
        if (s->shape[axis] == 1)
            continue;
        if (g->m == 1)
            g->a.row_stride = s->a_strides[axis];
        if (s->b_strides[axis] != 0 || s->a_strides[axis] != g->m * g->a.row_stride)
            return;
        g->m *= s->shape[axis];
        s->count /= s->shape[axis];
    }
}

static ambi_gemm product_at(const stack *s, int64_t index) {
    ambi_gemm g = s->first;
    int64_t size = ambi_dtypes[g.dtype].size;
    g.c = (char *)g.c + index * g.m * g.n * size;
    for (int axis = s->ndim - 1; index; index /= s->shape[axis--]) {
        g.a.data = (const char *)g.a.data + index % s->shape[axis] * s->a_strides[axis] * size;
        g.b.data = (const char *)g.b.data + index % s->shape[axis] * s->b_strides[axis] * size;
    }
    return g;
}

/* float32 and float64 */

typedef struct {
    const ambi_epilogue *epilogue;
    int64_t first_row;
} shifted_epilogue;

static void run_shifted(const void *context, int64_t row, int64_t rows, int64_t column,
                        int64_t columns) {
    const shifted_epilogue *shifted = context;
    shifted->epilogue->run(shifted->epilogue->context, shifted->first_row + row, rows, column,
                           columns);
}

static void multiply_matrices(void *context, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; index++) {
        ambi_gemm g = product_at(context, index);
        shifted_epilogue shifted = {g.epilogue, index * g.m};
        ambi_epilogue epilogue = {run_shifted, &shifted};
        g.epilogue = g.epilogue ? &epilogue : NULL;
        ambi_gemm_run(&g);
    }
}

/* Other dtypes are summed in a wider one, a tile of the result at a time. */

static ambi_dtype wide_dtype(ambi_dtype dtype) {
    if (ambi_is_kind(dtype, AMBI_REAL))
        return AMBI_FLOAT32;
    return ambi_is_kind(dtype, AMBI_COMPLEX) ? AMBI_COMPLEX128 : AMBI_UINT64;
}

static int64_t tile_side(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_REAL) ? HALF_TILE : PLAIN_TILE;
}

static ambi_patch as_block(ambi_matrix x, ambi_dtype dtype) {
    int64_t size = ambi_dtypes[dtype].size;
    return (ambi_patch){(char *)x.data, dtype, x.row_stride * size, x.column_stride * size};
}

/* `a` holds rows and `b` columns, PLAIN_TILE elements apart. Unsigned sums wrap as signed ones do.
 */
static void add_dot_products(const ambi_gemm *g, const void *a, const void *b, int64_t depth) {
    for (int64_t i = 0; i < g->m; i++) {
        for (int64_t j = 0; j < g->n; j++) {
            if (g->dtype == AMBI_UINT64) {
                const u64 *x = (const u64 *)a + i * PLAIN_TILE,
                          *y = (const u64 *)b + j * PLAIN_TILE;
                u64 sum = 0;
                for (int64_t k = 0; k < depth; k++)
                    sum += x[k] * y[k];
                ((u64 *)g->c)[i * g->c_stride + j] += sum;
            } else {
                const c128 *x = (const c128 *)a + i * PLAIN_TILE;
                const c128 *y = (const c128 *)b + j * PLAIN_TILE;
                c128 sum = 0;
                for (int64_t k = 0; k < depth; k++)
                    sum += x[k] * y[k];
                ((c128 *)g->c)[i * g->c_stride + j] += sum;
            }
        }
    }
}

/* Two more tiles follow the result's, for the operands. */
static void multiply_plainly(const ambi_gemm *g, ambi_dtype dtype, int64_t tile_bytes) {
    int64_t size = ambi_dtypes[dtype].size;
    ambi_patch a = as_block((ambi_matrix){(char *)g->c + tile_bytes, PLAIN_TILE, 1}, g->dtype);
    ambi_patch b = as_block((ambi_matrix){a.data + tile_bytes, 1, PLAIN_TILE}, g->dtype);
    memset(g->c, 0, (size_t)(g->m * g->c_stride * ambi_dtypes[g->dtype].size));
    for (int64_t k = 0; k < g->k; k += PLAIN_TILE) {
        int64_t depth = ambi_min64(PLAIN_TILE, g->k - k);
        ambi_convert_patch(a, as_block(ambi_matrix_at(g->a, 0, k, size), dtype), g->m, depth);
        ambi_convert_patch(b, as_block(ambi_matrix_at(g->b, k, 0, size), dtype), depth, g->n);
        add_dot_products(g, a.data, b.data, depth);
    }
}

static void multiply_tiles(void *context, int64_t begin, int64_t end) {
    const stack *s = context;
    ambi_dtype dtype = s->first.dtype, wide = wide_dtype(dtype);
    int64_t size = ambi_dtypes[dtype].size, side = tile_side(dtype);
    int64_t down = ambi_ceil_div(s->first.m, side), across = ambi_ceil_div(s->first.n, side);
    int64_t tile_bytes = side * side * ambi_dtypes[wide].size;
    int64_t bytes = wide == AMBI_FLOAT32 ? tile_bytes : 3 * tile_bytes;
    void *memory = ambi_buffer_new(bytes);
    for (int64_t task = begin; task < end && memory; task++) {
        int64_t index = task / across / down, row = task / across % down * side;
        int64_t column = task % across * side;
        ambi_gemm whole = product_at(s, index);
        ambi_gemm tile = {.dtype = wide,
                          .m = ambi_min64(side, whole.m - row),
                          .n = ambi_min64(side, whole.n - column),
                          .k = whole.k,
                          .a = ambi_matrix_at(whole.a, row, 0, size),
                          .b = ambi_matrix_at(whole.b, 0, column, size),
                          .c = memory,
                          .alpha = 1};
        tile.c_stride = tile.n;
        if (wide == AMBI_FLOAT32)
            ambi_gemm_run_converting(&tile, dtype);
        else
            multiply_plainly(&tile, dtype, tile_bytes);
        ambi_matrix target = ambi_matrix_at((ambi_matrix){whole.c, whole.n, 1}, row, column, size);
        ambi_convert_patch(as_block(target, dtype),
                           as_block((ambi_matrix){memory, tile.n, 1}, wide), tile.m, tile.n);
        if (whole.epilogue)
            whole.epilogue->run(whole.epilogue->context, index * whole.m + row, tile.m, column,
                                tile.n);
    }
    ambi_buffer_free(memory, bytes);
}

/* Dot products, which would fill one element of a tile, or one column of a plain tile. */

static bool suits_gemm(const stack *s) {
    const ambi_gemm *g = &s->first;
    if (!ambi_is_kind(g->dtype, AMBI_REAL))
        return g->n != 1;
    return g->m != 1 || g->n != 1 ||
           ((g->dtype == AMBI_FLOAT32 || g->dtype == AMBI_FLOAT64) && g->a.column_stride == 1 &&
            g->b.row_stride == 1 && (s->count == 1 || g->k >= LONG_DOT));
}

static void run_dots(const stack *s) {
    const ambi_gemm *g = &s->first;
    int64_t size = ambi_dtypes[g->dtype].size;
    ambi_dots dots = {.dtype = g->dtype,
                      .operands = {g->a.data, g->b.data},
                      .steps = {g->a.column_stride * size, g->b.row_stride * size},
                      .length = g->k,
                      .out = g->c,
                      .epilogue = g->epilogue};
    ambi_walk_start(&dots.pairs);
    for (int axis = 0; axis < s->ndim; axis++)
        ambi_walk_add(
            &dots.pairs,
            (ambi_axis){s->shape[axis], {s->a_strides[axis] * size, s->b_strides[axis] * size}});
    ambi_walk_add(&dots.pairs, (ambi_axis){g->m, {g->a.row_stride * size, 0}});
    ambi_dots_run(&dots);
}

static void run_stack(stack *s) {
    const ambi_gemm *g = &s->first;
    if (!suits_gemm(s)) {
        run_dots(s);
        return;
    }
    if (g->dtype != AMBI_FLOAT32 && g->dtype != AMBI_FLOAT64) {
        int64_t side = tile_side(g->dtype);
        int64_t work = ambi_gemm_work(ambi_min64(g->m, side), ambi_min64(g->n, side), g->k);
        ambi_parallel_for(s->count * ambi_ceil_div(g->m, side) * ambi_ceil_div(g->n, side),
                          ambi_ceil_div(AMBI_GEMM_GRAIN, work), multiply_tiles, s);
        return;
    }
    /* Threads take whole matrices, unless those are large and would not share out evenly. */
    int64_t work = ambi_gemm_work(g->m, g->n, g->k), threads = ambi_get_num_threads();
    if (s->count % threads && s->count < 8 * threads && work >= threads * AMBI_GEMM_GRAIN)
        multiply_matrices(s, 0, s->count);
    else
        ambi_parallel_for(s->count, ambi_ceil_div(AMBI_GEMM_GRAIN, work), multiply_matrices, s);
}

static void describe(stack *s, const ambi_array *out, const ambi_array *a, bool transpose_a,
                     const ambi_array *b, bool transpose_b) {
    s->ndim = out->ndim - 2;
    s->count = 1;
    s->first = (ambi_gemm){.dtype = out->dtype,
                           .m = out->shape[s->ndim],
                           .n = out->shape[s->ndim + 1],
                           .k = a->shape[a->ndim - (transpose_a ? 2 : 1)],
                           .a = first_matrix(a, transpose_a),
                           .b = first_matrix(b, transpose_b),
                           .c = out->data,
                           .c_stride = out->shape[s->ndim + 1],
                           .alpha = 1};
    for (int axis = 0; axis < s->ndim; axis++) {
        s->shape[axis] = out->shape[axis];
        s->a_strides[axis] = broadcast_stride(a, axis, out->ndim);
        s->b_strides[axis] = broadcast_stride(b, axis, out->ndim);
        s->count *= out->shape[axis];
    }
    merge_into_rows(s);
}

void ambi_multiply_stacks(const ambi_array *out, const ambi_array *a, bool transpose_a,
                          const ambi_array *b, bool transpose_b, const ambi_epilogue *epilogue) {
    stack s;
    describe(&s, out, a, transpose_a, b, transpose_b);
    s.first.epilogue = epilogue;
    run_stack(&s);
}

ambi_routine *ambi_multiply_stacks_prepare(const ambi_array *out, const ambi_array *a,
                                           bool transpose_a, const ambi_array *b, bool transpose_b,
                                           bool fixed_a, bool fixed_b) {
    stack s;
    describe(&s, out, a, transpose_a, b, transpose_b);
    bool plain = s.count == 1 && suits_gemm(&s) &&
                 (out->dtype == AMBI_FLOAT32 || out->dtype == AMBI_FLOAT64);
    return plain ? ambi_gemm_prepare(&s.first, fixed_a, fixed_b) : NULL;
}

static void describe_packed(stack *s, const ambi_array *out, const ambi_array *a, bool transpose_a,
                            const void *panels) {
    static const int64_t zeros[2];
    describe(s, out, a, transpose_a, &(ambi_array){(void *)panels, out->dtype, 2, zeros, zeros},
             false);
    s->first.b_is_packed = true;
}

void ambi_multiply_by_panels(const ambi_array *out, const ambi_array *a, bool transpose_a,
                             const void *panels, const ambi_epilogue *epilogue) {
    stack s;
    describe_packed(&s, out, a, transpose_a, panels);
    s.first.epilogue = epilogue;
    run_stack(&s);
}

ambi_routine *ambi_multiply_by_panels_prepare(const ambi_array *out, const ambi_array *a,
                                              bool transpose_a) {
    stack s;
    describe_packed(&s, out, a, transpose_a, NULL);
    return s.count == 1 ? ambi_gemm_prepare(&s.first, false, false) : NULL;
}
