/* Matrix products against a plain loop. */
#include "check.h"
#include "exact.h"
#include "kernels/gemm.h"

enum { BY_ROWS, BY_COLUMNS, REVERSED_WITH_GAPS, REPEATED_ROW, LAYOUTS, PACKED };

static ambi_matrix random_matrix(ambi_dtype dtype, int64_t rows, int64_t columns, int layout,
                                 void **memory) {
    int64_t count = rows * columns * (layout == REVERSED_WITH_GAPS ? 2 : 1);
    *memory = random_elements(dtype, count);
    if (layout == REVERSED_WITH_GAPS && count)
        return (ambi_matrix){(char *)*memory + (count - 1) * ambi_dtypes[dtype].size, -2 * columns,
                             -2};
    if (layout == BY_COLUMNS)
        return (ambi_matrix){*memory, 1, rows};
    return (ambi_matrix){*memory, layout == REPEATED_ROW ? 0 : columns, 1};
}

static double expected_element(const ambi_gemm *g, int64_t i, int64_t j, double before) {
    if (j >= g->n)
        return before;
    double sum = 0;
    for (int64_t k = 0; k < g->k; k++)
        sum += get(g->a.data, g->dtype, i * g->a.row_stride + k * g->a.column_stride) *
               get(g->b.data, g->dtype, k * g->b.row_stride + j * g->b.column_stride);
    sum = g->alpha * sum + (g->accumulate ? before : 0);
    return g->epilogue ? 2 * sum + 1 : sum;
}

static void pack_b(ambi_gemm *g, void **memory) {
    void *panels = random_elements(g->dtype, ambi_gemm_packed_count(g->dtype, g->k, g->n));
    ambi_gemm_pack(g->dtype, panels, g->b, g->k, g->n);
    free(*memory);
    *memory = panels;
    g->b = (ambi_matrix){panels};
    g->b_is_packed = true;
}

static void check_product(int64_t m, int64_t n, int64_t k, int a_layout, int b_layout) {
    ambi_gemm g = {.dtype = draw(2) ? AMBI_FLOAT32 : AMBI_FLOAT64, .m = m, .n = n, .k = k};
    void *a, *b;
    g.a = random_matrix(g.dtype, m, k, a_layout, &a);
    g.b = random_matrix(g.dtype, k, n, b_layout, &b);
    g.c_stride = n + 3 * draw(2);
    g.c = random_elements(g.dtype, m * g.c_stride);
    ambi_epilogue epilogue = {double_and_add_one, &(marked_result){g.c, g.dtype, g.c_stride}};
    g.alpha = draw(2) ? 1 : -0.5;
    g.accumulate = draw(2);
    g.epilogue = draw(2) ? &epilogue : NULL;
    int64_t count = m * g.c_stride, wrong = 0;
    double *expected = malloc((size_t)(count + 1) * sizeof *expected);
    for (int64_t i = 0; i < count; i++)
        expected[i] = expected_element(&g, i / g.c_stride, i % g.c_stride, get(g.c, g.dtype, i));
    ambi_set_num_threads(1 + (int)draw(4));
    if (b_layout == PACKED)
        pack_b(&g, &b);
    ambi_gemm_run(&g);
    for (int64_t i = 0; i < count; i++)
        wrong += get(g.c, g.dtype, i) != expected[i];
    if (wrong)
        REPORT("%d wrong in %d x %d x %d, layouts %d and %d", (int)wrong, (int)m, (int)n, (int)k,
               a_layout, b_layout);
    free(expected);
    free(g.c);
    free(b);
    free(a);
}

static void test_every_edge_tile(void) {
    for (int64_t m = 0; m <= 17; m++)
        for (int64_t n = 0; n <= 81; n++)
            check_product(m, n, draw(40), (int)draw(LAYOUTS), (int)draw(LAYOUTS));
}

static void test_blocks_and_threads(void) {
    static const int64_t sizes[][3] = {
        {50, 45, 1100}, {400, 150, 20}, {7, 700, 520}, {1, 1040, 300}, {700, 1, 300}, {1, 1, 70001},
        {3, 2080, 90},  {500, 3, 200},  {5, 7, 20000}, {1000, 70, 1},  {200, 300, 0}};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++)
        for (int layouts = 0; layouts < 9; layouts++)
            check_product(sizes[i][0], sizes[i][1], sizes[i][2], layouts / 3, layouts % 3);
    check_product(130, 330, 530, BY_COLUMNS, BY_ROWS);
}

/* These have tasks enough for the threads to share them, in one step of depth or in several. */
static void test_shared_tasks(void) {
    for (int i = 0; i < 4; i++) {
        check_product(611, 50 + draw(90), 20 + 130 * i, BY_ROWS, i % 2 ? PACKED : BY_COLUMNS);
        check_product(1009, 70, 40 + 140 * i, BY_COLUMNS, BY_ROWS);
        check_product(23, 1100, 200 + 70 * i, BY_ROWS, i % 2 ? PACKED : BY_ROWS);
    }
}

static void test_one_row(void) {
    static const int layouts[] = {BY_ROWS, BY_COLUMNS, REPEATED_ROW, PACKED};
    for (int64_t n = 29; n < 700; n += 1 + n / 4)
        for (int i = 0; i < 4; i++)
            check_product(1, n, 1 + draw(800), (int)draw(LAYOUTS), layouts[i]);
    for (int64_t n = 16; n <= 208; n += 16)
        check_product(1, n, 1 + draw(9), (int)draw(LAYOUTS), BY_ROWS);
    check_product(49, 300, 700, BY_ROWS, PACKED);
}

int main(void) {
    RUN(test_every_edge_tile);
    RUN(test_blocks_and_threads);
    RUN(test_shared_tasks);
    RUN(test_one_row);
    return FINISH();
}
