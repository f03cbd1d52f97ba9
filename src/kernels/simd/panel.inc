/* The kernels of panel.h for elements of type T. */

#include "vector.inc"

/* Stores the lanes of each row's last vector that lie within the result. */
static void NAME(store_edge)(const ambi_panel_product *p, const int64_t *c_rows, int rows,
                             const VECTOR *sums) {
    int64_t count = p->columns % LANES;
    for (int i = 0; i < rows; i++) {
        T *c = (T *)p->c + c_rows[i] + p->columns - count;
        VECTOR sum = sums[i];
        if (p->accumulate)
            sum += NAME(load)(c, count);
        NAME(store)(c, sum, count);
    }
}

AMBI_INLINE void NAME(add_line)(VECTOR sums[][PANEL_VECTORS], const T *const *a, int64_t column,
                                const T *b, int rows, int vectors) {
    VECTOR line[PANEL_VECTORS];
    UNROLLED for (int j = 0; j < vectors; j++) line[j] = ((const VECTOR *)b)[j];
    UNROLLED for (int i = 0; i < rows; i++) {
        VECTOR factor = a[i][column] - (VECTOR){0};
        UNROLLED for (int j = 0; j < vectors; j++) ADD_PRODUCT(sums[i][j], factor, line[j]);
    }
}

/* `rows`, `vectors` and `a_step` are constants wherever this is inlined. The tiles of a panel share
 * the prefetching of the next one between them, so that it comes at an even pace. */
AMBI_INLINE void NAME(tile)(const ambi_panel_product *p, int64_t row, int rows, int vectors,
                            int a_step, prefetcher *ahead) {
    VECTOR sums[MAX_TILE_ROWS][PANEL_VECTORS];
    const T *a[MAX_TILE_ROWS];
    const int64_t *c_rows = p->c_rows + row;
    T *c = p->c;
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = (const T *)p->a + p->a_rows[row + i];
        UNROLLED for (int j = 0; j < vectors; j++) {
            sums[i][j] = (VECTOR){0};
            if (j * AMBI_VECTOR_BYTES % 64 == 0)
                __builtin_prefetch(c + c_rows[i] + j * LANES, 1);
        }
    }

    const T *b = p->b;
    const int64_t *columns = p->a_columns;
    int64_t k = 0, depth = p->depth, b_stride = a_step ? WIDTH : p->b_stride;
    for (; rows == TILE_ROWS(vectors) && vectors == PANEL_VECTORS && k + TURN <= depth; k += TURN) {
        prefetch(ahead);
        UNROLLED for (int i = 0; i < TURN; i++, b += b_stride)
            NAME(add_line)(sums, a, a_step ? (k + i) * a_step : columns[k + i], b, rows, vectors);
    }
    for (; k < depth; k++, b += b_stride)
        NAME(add_line)(sums, a, a_step ? k * a_step : columns[k], b, rows, vectors);

    T alpha = (T)p->alpha;
    bool accumulate = p->accumulate, ragged = p->columns < vectors * LANES;
    VECTOR edge[MAX_TILE_ROWS];
    UNROLLED for (int i = 0; i < rows; i++) {
        VECTOR *to = (VECTOR *)(c + c_rows[i]);
        UNROLLED for (int j = 0; j < vectors; j++) {
            if (j == vectors - 1 && ragged)
                edge[i] = alpha * sums[i][j];
            else
                to[j] = accumulate ? to[j] + alpha * sums[i][j] : alpha * sums[i][j];
        }
    }
    if (ragged)
        NAME(store_edge)(p, c_rows, rows, edge);
}

/* Gives the row that it has reached. Eight last rows go faster as 4 + 4 than as 6 + 2. */
AMBI_INLINE int64_t NAME(tall_tiles)(const ambi_panel_product *p, int vectors, int a_step) {
    int tall = TILE_ROWS(vectors);
    int64_t row = 0, rows = p->rows;
    prefetcher ahead = {(uintptr_t)p->c};
    if (p->next_b)
        ahead = prefetcher_for(p->next_b, rows / tall);
    for (; rows - row >= tall && (tall == 8 || rows - row != 8); row += tall)
        NAME(tile)(p, row, tall, vectors, a_step, &ahead);
    return row;
}

/* The usual cases. With no table to read and no stride to add, they lose less to another thread on
 * their core. */
__attribute__((noinline)) static int64_t NAME(tiles_of_rows)(const ambi_panel_product *p) {
    return NAME(tall_tiles)(p, PANEL_VECTORS, 1);
}

__attribute__((noinline)) static int64_t NAME(tiles_of_strips)(const ambi_panel_product *p) {
    return NAME(tall_tiles)(p, PANEL_VECTORS, AMBI_STRIP);
}

AMBI_INLINE void NAME(tiles)(const ambi_panel_product *p, int vectors) {
    int a_step = vectors == PANEL_VECTORS && p->b_stride == WIDTH ? p->a_step : 0;
    int64_t row = a_step == 1            ? NAME(tiles_of_rows)(p)
                  : a_step == AMBI_STRIP ? NAME(tiles_of_strips)(p)
                                         : NAME(tall_tiles)(p, vectors, 0);
    for (; p->rows - row >= 4; row += 4)
        NAME(tile)(p, row, 4, vectors, 0, NULL);
    for (; p->rows - row >= 2; row += 2)
        NAME(tile)(p, row, 2, vectors, 0, NULL);
    if (row < p->rows)
        NAME(tile)(p, row, 1, vectors, 0, NULL);
}

static void NAME(multiply)(const ambi_panel_product *p) {
    if (p->columns <= LANES)
        NAME(tiles)(p, 1);
    else if (p->columns > WIDTH - LANES)
        NAME(tiles)(p, PANEL_VECTORS);
#if PANEL_VECTORS > 2
    else if (p->columns <= 2 * LANES)
        NAME(tiles)(p, 2);
    else
        NAME(tiles)(p, 3);
#endif
}

/* One row by STREAMS panels at a time, each from another part of b. */
static int64_t NAME(row_by_panels)(const ambi_panel_product *p) {
    int64_t part = p->columns / (STREAMS * WIDTH) * WIDTH, apart = part * p->depth;
    const T *a = (const T *)p->a + p->a_rows[0];
    for (int64_t column = 0; column < part; column += WIDTH) {
        VECTOR sums[STREAMS][PANEL_VECTORS] = {{{0}}};
        const T *b = (const T *)p->b + column * p->depth;
        for (const int64_t *k = p->a_columns, *end = k + p->depth; k < end; k++, b += WIDTH) {
            UNROLLED for (int s = 0; s < STREAMS; s++) {
                UNROLLED for (int j = 0; j < PANEL_VECTORS; j++) sums[s][j] +=
                    a[*k] * ((const VECTOR *)(b + s * apart))[j];
            }
        }
        T alpha = (T)p->alpha;
        UNROLLED for (int s = 0; s < STREAMS; s++) {
            VECTOR *to = (VECTOR *)((T *)p->c + p->c_rows[0] + s * part + column);
            UNROLLED for (int j = 0; j < PANEL_VECTORS; j++) to[j] =
                p->accumulate ? to[j] + alpha * sums[s][j] : alpha * sums[s][j];
        }
    }
    return STREAMS * part;
}

/* Adds `count` rows of b, `spacing` apart from row k on, each times its element of a. */
AMBI_INLINE void NAME(add_rows)(const ambi_gemm *p, int64_t k, int64_t spacing, int count) {
    const T *b[2 * STREAMS];
    T a[2 * STREAMS], *c = p->c, alpha = (T)p->alpha;
    UNROLLED for (int s = 0; s < count; s++) {
        a[s] = ((const T *)p->a.data)[(k + s * spacing) * p->a.column_stride];
        b[s] = (const T *)p->b.data + (k + s * spacing) * p->b.row_stride;
    }
    int64_t column = 0, n = p->n;
    for (; column + LANES <= n; column += LANES) {
        VECTOR sum = {0};
        UNROLLED for (int s = 0; s < count; s++) sum += a[s] * *(const VECTOR *)(b[s] + column);
        *(VECTOR *)(c + column) += alpha * sum;
    }
    for (; column < n; column++) {
        T sum = 0;
        UNROLLED for (int s = 0; s < count; s++) sum += a[s] * b[s][column];
        c[column] += alpha * sum;
    }
}

static void NAME(row_by_rows)(const ambi_gemm *p) {
    enum { COUNT = 2 * STREAMS };
    if (!p->accumulate)
        memset(p->c, 0, (size_t)p->n * sizeof(T));
    int64_t part = p->k / COUNT;
    for (int64_t k = 0; k < part; k++)
        NAME(add_rows)(p, k, part, COUNT);
    for (int64_t k = COUNT * part; k < p->k; k++)
        NAME(add_rows)(p, k, 0, 1);
}

/* The columns from `column` on, in stretches of so many vectors. Gives the column that it reached.
 */
AMBI_INLINE int64_t NAME(row_stretches)(const ambi_gemm *p, int64_t column, int vectors) {
    for (; column + vectors * LANES <= p->n; column += vectors * LANES) {
        VECTOR sums[8] = {{0}}, *c = (VECTOR *)((T *)p->c + column);
        const T *a = p->a.data, *b = (const T *)p->b.data + column;
        for (int64_t k = 0; k < p->k; k++, a += p->a.column_stride, b += p->b.row_stride) {
            UNROLLED for (int j = 0; j < vectors; j++) sums[j] += *a * ((const VECTOR *)b)[j];
        }
        T alpha = (T)p->alpha;
        bool accumulate = p->accumulate;
        UNROLLED for (int j = 0; j < vectors; j++) c[j] =
            accumulate ? c[j] + alpha * sums[j] : alpha * sums[j];
    }
    return column;
}

static void NAME(short_row)(const ambi_gemm *p) {
    NAME(row_stretches)(p, NAME(row_stretches)(p, NAME(row_stretches)(p, 0, 8), 4), 1);
}

static void NAME(pack)(void *panels, const void *matrix, int64_t stride, int64_t depth,
                       int64_t columns) {
    int64_t whole = columns / WIDTH * WIDTH, last_stride = ambi_round_up(columns - whole, LANES);
    for (int64_t k = 0; k < depth; k++) {
        const T *from = (const T *)matrix + k * stride;
        for (int64_t column = 0; column < whole; column += WIDTH) {
            VECTOR *to = (VECTOR *)((T *)panels + column * depth + k * WIDTH);
            UNROLLED for (int j = 0; j < PANEL_VECTORS; j++) to[j] =
                ((const VECTOR *)(from + column))[j];
        }
        T *last = (T *)panels + whole * depth + k * last_stride;
        for (int64_t done = 0; done < last_stride; done += LANES)
            *(VECTOR *)(last + done) = NAME(load)(from + whole + done, columns - whole - done);
    }
}

static void NAME(pack_strips)(void *strips, const void *matrix, int64_t stride, int64_t depth,
                              int64_t rows) {
    enum { AHEAD = 4, LINE = AMBI_ALIGNMENT / sizeof(T) };
    int64_t whole = rows / AMBI_STRIP * AMBI_STRIP;
    for (int64_t k = 0; k < depth; k++) {
        const T *from = (const T *)matrix + k * stride;
        T *to = (T *)strips + k * AMBI_STRIP;
        for (int64_t row = 0; row < rows && k + AHEAD < depth; row += LINE)
            __builtin_prefetch(from + AHEAD * stride + row);
        for (int64_t row = 0; row < whole; row += AMBI_STRIP)
            __builtin_memcpy(to + row * depth, from + row, AMBI_STRIP * sizeof(T));
        for (int64_t row = whole; row < rows; row++)
            to[whole * depth + row - whole] = from[row];
    }
}

AMBI_INLINE T NAME(sum_lanes)(VECTOR x) {
    typedef T quarter __attribute__((vector_size(16)));
    union {
        VECTOR whole;
        quarter parts[AMBI_VECTOR_BYTES / 16];
    } split = {x};
    quarter sum = split.parts[0];
    UNROLLED for (int i = 1; i < AMBI_VECTOR_BYTES / 16; i++) sum += split.parts[i];
    T total = sum[0];
    UNROLLED for (int lane = 1; lane < (int)(16 / sizeof(T)); lane++) total += sum[lane];
    return total;
}

/* The products of row i of a with `count` columns of b, `spacing` apart. Long ones are summed in
 * pieces, which bounds the rounding error. */
AMBI_INLINE void NAME(dot_group)(const ambi_gemm *p, int64_t i, int64_t column, int64_t spacing,
                                 int count) {
    enum { PIECE = 256 * LANES };
    const T *a = (const T *)p->a.data + i * p->a.row_stride;
    const T *b = (const T *)p->b.data + column * p->b.column_stride;
    int64_t stride = spacing * p->b.column_stride, whole = p->k / LANES * LANES;
    double totals[STREAMS] = {0};
    for (int64_t start = 0; start < whole; start += PIECE) {
        VECTOR sums[STREAMS] = {{0}};
        for (int64_t k = start, end = ambi_min64(start + PIECE, whole); k < end; k += LANES) {
            UNROLLED for (int j = 0; j < count; j++) sums[j] +=
                *(const VECTOR *)(a + k) * *(const VECTOR *)(b + j * stride + k);
        }
        UNROLLED for (int j = 0; j < count; j++) totals[j] += NAME(sum_lanes)(sums[j]);
    }
    T *c = (T *)p->c + i * p->c_stride + column;
    UNROLLED for (int j = 0; j < count; j++) {
        T sum = (T)totals[j];
        for (int64_t k = whole; k < p->k; k++)
            sum += a[k] * b[j * stride + k];
        c[j * spacing] = (T)p->alpha * sum + (p->accumulate ? c[j * spacing] : 0);
    }
}

/* The sums of lanes that are `distance` apart: of `y` in the lanes that have that bit, and of `x`
 * in the others. Short distances stay within 16 bytes, where shuffles are cheap. */
AMBI_INLINE VECTOR NAME(fold)(VECTOR x, VECTOR y, int distance) {
#if defined(__clang__)
    VECTOR sums = {0};
    UNROLLED for (int lane = 0; lane < (int)LANES; lane++) sums[lane] =
        lane & distance ? y[lane] + y[lane ^ distance] : x[lane] + x[lane ^ distance];
    return sums;
#else
    typedef __typeof__((x < y)[0]) index;
    index own __attribute__((vector_size(AMBI_VECTOR_BYTES))) = {0};
    UNROLLED for (int lane = 0; lane < (int)LANES; lane++) own[lane] =
        lane + (lane & distance ? (index)LANES : 0);
    return __builtin_shuffle(x, y, own) + __builtin_shuffle(x, y, own ^ distance);
#endif
}

/* Folds `count` vectors into one, from this distance up. With LANES of them, from 1, lane j is the
 * sum of vector j. */
AMBI_INLINE VECTOR NAME(fold_all)(VECTOR *sums, int count, int distance) {
    UNROLLED for (int level = 1; level <= 4; level++) {
        UNROLLED for (int j = 0; j < count >> level; j++) sums[j] =
            NAME(fold)(sums[2 * j], sums[2 * j + 1], distance << (level - 1));
    }
    return sums[0];
}

/* The products of row i of a with a vector's worth of columns of b. Summing the lanes of each by
 * itself would take longer than the multiplications of a short one. */
AMBI_INLINE void NAME(short_dots)(const ambi_gemm *p, int64_t i, int64_t column) {
    enum { GROUP = LANES < 8 ? LANES : 8, GROUPS = LANES / GROUP };
    const T *a = (const T *)p->a.data + i * p->a.row_stride;
    int64_t stride = p->b.column_stride, whole = p->k / LANES * LANES, rest = p->k - whole;
    VECTOR groups[GROUPS];
    UNROLLED for (int group = 0; group < GROUPS; group++) {
        const T *b = (const T *)p->b.data + (column + (int64_t)group * GROUP) * stride;
        VECTOR sums[GROUP] = {{0}};
        for (int64_t k = 0; k < whole; k += LANES) {
            UNROLLED for (int j = 0; j < GROUP; j++) sums[j] +=
                *(const VECTOR *)(a + k) * *(const VECTOR *)(b + j * stride + k);
        }
        if (rest) {
            VECTOR last = NAME(load)(a + whole, rest);
            UNROLLED for (int j = 0; j < GROUP; j++) sums[j] +=
                last * NAME(load)(b + j * stride + whole, rest);
        }
        groups[group] = NAME(fold_all)(sums, GROUP, 1);
    }
    VECTOR *c = (VECTOR *)((T *)p->c + i * p->c_stride + column);
    VECTOR product = (T)p->alpha * NAME(fold_all)(groups, GROUPS, GROUP);
    if (p->accumulate)
        product += *c;
    *c = product;
}

static void NAME(dots)(const ambi_gemm *p) {
    int64_t column = 0;
    for (; column + LANES <= p->n && p->k <= 32 * LANES; column += LANES)
        for (int64_t i = 0; i < p->m; i++)
            NAME(short_dots)(p, i, column);
    int64_t part = (p->n - column) / STREAMS;
    for (int64_t j = column; j < column + part; j++)
        for (int64_t i = 0; i < p->m; i++)
            NAME(dot_group)(p, i, j, part, STREAMS);
    for (int64_t i = 0; i < p->m; i++)
        for (int64_t j = column + STREAMS * part; j < p->n; j++)
            NAME(dot_group)(p, i, j, 0, 1);
}

#undef FUSED_ADD
#undef NAME
#undef T
