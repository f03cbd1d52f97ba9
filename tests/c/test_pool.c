/* The pooling kernels against plain loops. */
#include "check.h"
#include "exact.h"
#include "kernels/pool.h"

typedef struct {
    ambi_pool pool;
    void *x, *head, *maxima, *means, *places;
    double *from_maxima, *from_means; /* the gradients that are expected */
} problem;

/* Checks element `at` of y, and adds its share to the expected gradients. */
static void check_window(const problem *p, int64_t at) {
    const ambi_window *rows = &p->pool.rows, *columns = &p->pool.columns;
    ambi_dtype dtype = p->pool.dtype;
    int64_t channels = p->pool.channels, pixel = at / channels, line = pixel / columns->output;
    int64_t corner = line / rows->output * rows->input * columns->input * channels + at % channels;
    int64_t inside[16], count = 0, place = -1;
    double best = -INFINITY, sum = 0, head = get(p->head, dtype, at);
    for (int64_t tap = 0; tap < rows->size * columns->size; tap++) {
        int64_t row = ambi_window_input(rows, line % rows->output, tap / columns->size);
        int64_t column = ambi_window_input(columns, pixel % columns->output, tap % columns->size);
        if (row < 0 || row >= rows->input || column < 0 || column >= columns->input)
            continue;
        inside[count] = corner + (row * columns->input + column) * channels;
        double value = get(p->x, dtype, inside[count++]);
        place = value > best ? row * columns->input + column : place;
        best = fmax(best, value);
        sum += value;
    }
    int64_t found = p->pool.narrow ? ((int32_t *)p->places)[at] : ((int64_t *)p->places)[at];
    CHECK(get(p->maxima, dtype, at) == best && found == place);
    if (count)
        p->from_maxima[corner + place * channels] += head;
    if (!p->means)
        return;
    double divisor = (double)(p->pool.count_padding ? rows->size * columns->size : count);
    CHECK_CLOSE(get(p->means, dtype, at), sum / divisor, 1e-6);
    for (int64_t i = 0; i < count; i++)
        p->from_means[inside[i]] += head / divisor;
}

static void check_spread(const problem *p, const void *places, const double *expected,
                         int64_t count) {
    void *x = random_elements(p->pool.dtype, count);
    ambi_epilogue epilogue = {double_and_add_one,
                              &(marked_result){x, p->pool.dtype, p->pool.channels}};
    ambi_pool_spread(&p->pool, p->head, places, x, &epilogue);
    for (int64_t i = 0; i < count && !check_failures; i++)
        CHECK_CLOSE(get(x, p->pool.dtype, i), 2 * expected[i] + 1, places ? 0 : 4e-6);
    free(x);
}

static void check_pool(ambi_pool pool) {
    int64_t x_count = pool.batch * pool.rows.input * pool.columns.input * pool.channels;
    int64_t y_count = pool.batch * pool.rows.output * pool.columns.output * pool.channels;
    problem p = {.pool = pool,
                 .places = malloc((size_t)y_count * (pool.narrow ? 4 : 8)),
                 .from_maxima = calloc((size_t)x_count, sizeof(double)),
                 .from_means = calloc((size_t)x_count, sizeof(double))};
    p.x = random_elements(pool.dtype, x_count);
    p.head = random_elements(pool.dtype, y_count);
    p.maxima = random_elements(pool.dtype, y_count);
    ambi_pool_max(&pool, p.x, p.maxima, p.places);
    if (pool.rows.dilation == 1 && pool.columns.dilation == 1) {
        p.means = random_elements(pool.dtype, y_count);
        ambi_pool_mean(&pool, p.x, p.means);
    }
    for (int64_t at = 0; at < y_count && !check_failures; at++)
        check_window(&p, at);
    check_spread(&p, p.places, p.from_maxima, x_count);
    if (p.means)
        check_spread(&p, NULL, p.from_means, x_count);
    void *memory[] = {p.x, p.head, p.maxima, p.means, p.places, p.from_maxima, p.from_means};
    for (size_t i = 0; i < sizeof memory / sizeof memory[0]; i++)
        free(memory[i]);
}

static ambi_window random_window(int64_t limit) {
    ambi_window w = {.size = 1 + draw(4)};
    w.stride = 1 + draw(3);
    w.dilation = draw(4) ? 1 : 3;
    w.before = draw(w.size / 2 + 1);
    int64_t span = ambi_window_span(&w, 1);
    w.input = ambi_max64(1 + draw(limit), span - 2 * w.before);
    w.output = (w.input + 2 * w.before - span) / w.stride + 1;
    return w;
}

static void test_random_windows(void) {
    for (int turn = 0; turn < 400; turn++) {
        ambi_pool pool = {turn % 2 ? AMBI_FLOAT32 : AMBI_FLOAT64, 1 + turn % 3, 1 + turn % 41};
        pool.rows = random_window(turn % 10 ? 8 : 30);
        pool.columns = random_window(turn % 10 ? 8 : 200);
        pool.count_padding = draw(2);
        pool.narrow = turn % 4 == 1;
        ambi_set_num_threads(1 + (int)draw(4));
        check_pool(pool);
    }
}

static void test_axes_too_long_for_tables(void) {
    ambi_window one = {1, 1, 1, 1, 1, 0}, many = {140001, 70001, 3, 2, 1, 1};
    check_pool((ambi_pool){AMBI_FLOAT32, 1, 2, one, many});
    check_pool((ambi_pool){AMBI_FLOAT64, 1, 1, many, one, .count_padding = true});
}

int main(void) {
    RUN(test_axes_too_long_for_tables);
    RUN(test_random_windows);
    return FINISH();
}
