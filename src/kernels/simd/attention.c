/* Tiles of scores are held transposed, with a row for each key. Vectors then run along the queries,
 * so softmax needs no sums across lanes, and only the queries are ever transposed. */
#include "kernels/attention.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/convert.h"
#include "kernels/gemm.h"
#include "kernels/scalar/math.h"

/* The keys from `key` on, against all of a block's queries. */
typedef struct {
    const ambi_query_block *block;
    ambi_dtype dtype;
    int64_t size; /* of an element */
    int64_t span; /* the queries, padded to whole vectors unless they are few */
    int64_t key, keys;
} tile;

static tile before_first_tile(const ambi_query_block *block, ambi_dtype dtype) {
    int64_t size = ambi_dtypes[dtype].size, count = block->count;
    return (tile){block, dtype,
                  size,  count < 3 ? count : ambi_round_up(count, AMBI_VECTOR_BYTES / size),
                  0,     0};
}

/* Moves on, and says whether any query sees the keys that follow. */
static bool next_tile(tile *t) {
    const ambi_query_block *b = t->block;
    int64_t end = b->scoring.causal ? ambi_min64(b->keys, b->first + b->count) : b->keys;
    t->key += t->keys;
    t->keys = ambi_min64(AMBI_SCORE_TILE / t->span, end - t->key);
    return t->keys > 0;
}

static ambi_matrix rows_from(const tile *t, ambi_attention_role role, int64_t row) {
    ambi_matrix whole = {t->block->matrices[role].data, t->block->matrices[role].row_stride,
                         t->block->matrices[role].column_stride};
    return whole.data ? ambi_matrix_at(whole, row, 0, t->size) : whole;
}

static ambi_matrix query_rows(const tile *t, ambi_attention_role role) {
    return rows_from(t, role, t->block->first);
}

static ambi_matrix key_rows(const tile *t, ambi_attention_role role) {
    return rows_from(t, role, t->key);
}

static ambi_matrix as_matrix(const tile *t, const void *data) {
    return (ambi_matrix){data, t->span, 1};
}

/* Stores the transpose of `columns` columns of the block's queries, padded with zeros. */
static void load_transposed(const tile *t, void *to, ambi_matrix from, int64_t columns) {
    if (t->span > t->block->count)
        memset(to, 0, (size_t)(columns * t->span * t->size));
    ambi_convert_patch((ambi_patch){to, t->dtype, t->span * t->size, t->size},
                       (ambi_patch){(char *)from.data, t->dtype, from.column_stride * t->size,
                                    from.row_stride * t->size},
                       columns, t->block->count);
}

/* scores = alpha * (the tile's rows of `role`) transposed_queries */
static void score(const tile *t, void *scores, ambi_attention_role role,
                  const void *transposed_queries, int64_t width, double alpha) {
    ambi_gemm_run(&(ambi_gemm){t->dtype, t->keys, t->span, width, key_rows(t, role),
                               as_matrix(t, transposed_queries), scores, t->span, alpha});
}

/* The queries' rows of `target` get alpha * weights^T (the tile's rows of `source`) added. */
static void add_to_queries(const tile *t, ambi_attention_role target, const void *weights,
                           ambi_attention_role source, int64_t width, double alpha) {
    ambi_gemm_run(&(ambi_gemm){t->dtype, t->block->count, width, t->keys,
                               ambi_matrix_transposed(as_matrix(t, weights)), key_rows(t, source),
                               (void *)query_rows(t, target).data, width, alpha, t->key > 0});
}

/* The tile's rows of `target` get alpha * weights (the queries' rows of `source`) added. */
static void add_to_keys(const tile *t, ambi_attention_role target, const void *weights,
                        ambi_attention_role source, int64_t width, double alpha) {
    ambi_gemm_run(&(ambi_gemm){t->dtype, t->keys, width, t->block->count, as_matrix(t, weights),
                               query_rows(t, source), (void *)key_rows(t, target).data, width,
                               alpha, true});
}

static void clear_queries(const tile *t, ambi_attention_role role, int64_t width) {
    void *rows = (void *)query_rows(t, role).data;
    if (rows)
        memset(rows, 0, (size_t)(t->block->count * width * t->size));
}

#define T f32
#define DTYPE AMBI_FLOAT32
#define NAME(name) name##_f32
#define NEGLIGIBLE (-60)
#include "kernels/simd/attention.inc"

#define T f64
#define DTYPE AMBI_FLOAT64
#define NAME(name) name##_f64
#define NEGLIGIBLE (-600)
#include "kernels/simd/attention.inc"

const ambi_attention_kernel_sets AMBI_ISA_NAME(ambi_attenders) = {{forward_f32, backward_f32},
                                                                  {forward_f64, backward_f64}};
