/* The three convolution kernels against one plain loop. */
#include "check.h"
#include "exact.h"
#include "kernels/conv/conv.h"

enum { X, WEIGHT, Y, ARRAYS };

typedef struct {
    ambi_conv conv;
    int64_t counts[ARRAYS];
    void *given[ARRAYS];
    double *expected[ARRAYS]; /* each from the other two that are given */
} problem;

static void add_link(const problem *p, int64_t x_pixel, int64_t tap, int64_t y_pixel) {
    const ambi_conv *c = &p->conv;
    for (int64_t out = 0; out < c->groups * c->outputs; out++) {
        for (int64_t in = 0; in < c->inputs; in++) {
            int64_t at[] = {(x_pixel * c->groups + out / c->outputs) * c->inputs + in,
                            (out * c->inputs + in) * c->rows.size * c->columns.size + tap,
                            y_pixel * c->groups * c->outputs + out};
            double x = get(p->given[X], c->dtype, at[X]), y = get(p->given[Y], c->dtype, at[Y]);
            double weight = get(p->given[WEIGHT], c->dtype, at[WEIGHT]);
            p->expected[X][at[X]] += weight * y;
            p->expected[WEIGHT][at[WEIGHT]] += x * y;
            p->expected[Y][at[Y]] += x * weight;
        }
    }
}

static void solve_plainly(const problem *p) {
    const ambi_window *rows = &p->conv.rows, *columns = &p->conv.columns;
    for (int64_t pixel = 0; pixel < p->conv.batch * rows->output * columns->output; pixel++) {
        int64_t line = pixel / columns->output, image = line / rows->output;
        for (int64_t tap = 0; tap < rows->size * columns->size; tap++) {
            int64_t row = line % rows->output * rows->stride - rows->before +
                          tap / columns->size * rows->dilation;
            int64_t column = pixel % columns->output * columns->stride - columns->before +
                             tap % columns->size * columns->dilation;
            if (row >= 0 && row < rows->input && column >= 0 && column < columns->input)
                add_link(p, (image * rows->input + row) * columns->input + column, tap, pixel);
        }
    }
}

static void check_kernel(const problem *p, int which) {
    const ambi_conv *c = &p->conv;
    void *result = random_elements(c->dtype, p->counts[which]);
    marked_result marked = {result, c->dtype, c->groups * (which == X ? c->inputs : c->outputs)};
    ambi_epilogue epilogue = {double_and_add_one, &marked};
    if (which == X)
        ambi_conv_to_input(c, p->given[Y], p->given[WEIGHT], result, &epilogue);
    else if (which == WEIGHT)
        ambi_conv_to_weight(c, p->given[X], p->given[Y], result);
    else
        ambi_conv_forward(c, p->given[X], p->given[WEIGHT], result, &epilogue);
    int wrong = 0;
    for (int64_t i = 0; i < p->counts[which]; i++)
        wrong += get(result, c->dtype, i) !=
                 (which == WEIGHT ? p->expected[which][i] : 2 * p->expected[which][i] + 1);
    if (wrong)
        REPORT("%d wrong in array %d, with %d groups of %d to %d channels, from %d x %d", wrong,
               which, (int)c->groups, (int)c->inputs, (int)c->outputs, (int)c->rows.input,
               (int)c->columns.input);
    free(result);
}

static void check_conv(int64_t batch, int64_t groups, int64_t inputs, int64_t outputs,
                       ambi_window rows, ambi_window columns) {
    problem p = {
        {draw(2) ? AMBI_FLOAT32 : AMBI_FLOAT64, batch, groups, inputs, outputs, rows, columns},
        {batch * rows.input * columns.input * groups * inputs,
         groups * outputs * inputs * rows.size * columns.size,
         batch * rows.output * columns.output * groups * outputs}};
    for (int i = 0; i < ARRAYS; i++) {
        p.given[i] = random_elements(p.conv.dtype, p.counts[i]);
        p.expected[i] = calloc((size_t)p.counts[i] + 1, sizeof(double));
    }
    solve_plainly(&p);
    ambi_set_num_threads(1 + (int)draw(4));
    for (int i = 0; i < ARRAYS; i++)
        if (p.counts[i])
            check_kernel(&p, i);
    for (int i = 0; i < ARRAYS; i++) {
        free(p.given[i]);
        free(p.expected[i]);
    }
}

static ambi_window window(int64_t input, int64_t size, int64_t stride, int64_t padding) {
    return (ambi_window){input,  (input + 2 * padding - size) / stride + 1, size, stride, 1,
                         padding};
}

/* The input's length is unrelated to the output's, as if any padding came after it. */
static ambi_window random_window(void) {
    return (ambi_window){draw(12),    1 + draw(7), 1 + draw(3),
                         1 + draw(3), 1 + draw(2), draw(2) * draw(4)};
}

static void test_random_windows(void) {
    for (int turn = 0; turn < 600; turn++) {
        ambi_window rows = random_window(), columns = random_window();
        bool depthwise = turn % 4 == 0;
        int64_t groups = 1 + draw(depthwise ? 40 : 3), batch = draw(4);
        int64_t inputs = depthwise ? 1 : draw(turn % 2 ? 5 : 20);
        check_conv(batch, groups, inputs, depthwise ? 1 : draw(20), rows, columns);
    }
}

static void test_bands_blocks_and_threads(void) {
    ambi_window line = window(1, 1, 1, 0);
    for (int64_t padding = 0; padding < 2; padding++) {
        check_conv(5, 1, 1, 32, window(20, 3, 1, padding), window(21, 3, 1, padding));
        check_conv(3, 1, 3, 9, window(41, 7, 2, 3 * padding), window(38, 7, 2, 3 * padding));
        check_conv(13, 1, 20, 16, window(7, 3, 1, padding), window(7, 3, 1, padding));
        check_conv(1, 1, 256, 150, window(3, 3, 1, padding), window(4, 3, 1, padding));
        check_conv(1, 1, 80, 530, window(4, 2, 2, padding), window(5, 2, 2, padding));
        check_conv(2, 3, 7, 70, window(9, 3, 2, padding), window(30, 3, 1, padding));
        check_conv(3, 1, 9, 8, line, window(1301, 5, 2, padding));
        check_conv(3, 2, 2, 8, window(2, 2, 1, 0), window(701, 5, 1, padding));
        check_conv(3, 70, 1, 1, window(19, 3, 1, padding), window(75, 3, 2, padding));
    }
}

int main(void) {
    RUN(test_random_windows);
    RUN(test_bands_blocks_and_threads);
    return FINISH();
}
