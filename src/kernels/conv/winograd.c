/* A task is a group of tiles and a block of output channels. The packed weight has, for each block
 * and each point in turn, the panels of its [inputs, block] matrix, so a task reads one stretch. */
#include "kernels/conv/winograd.h"

#include <string.h>

#include "base/tasks.h"
#include "kernels/conv/common.h"
#include "kernels/workspace.h"

enum {
    BLOCK = 64,       /* output channels; a multiple of every panel's width */
    TILE_ROWS = 6,    /* that the micro-kernel multiplies at once */
    LEAST_GROUP = 18, /* tiles that are worth reading the weights for */
    MOST_POINTS = 36,
};

static int points_for(int side) {
    return (side + 2) * (side + 2);
}

/* Costs are in multiplications, for each pair of an input and an output channel. */
int ambi_winograd_side(int64_t batch, int64_t height, int64_t width, int64_t inputs,
                       int64_t outputs) {
    enum { TYPICAL_SIZE = 32, WEIGHT_READ = 8, TRANSFORM = 16 };
    double images = (double)ambi_max64(batch, 1),
           transforms = 1.0 / (double)inputs + 1.0 / (double)outputs;
    height = height < 0 ? TYPICAL_SIZE : height;
    width = width < 0 ? TYPICAL_SIZE : width;
    double least = 0.8 * 9 * (images * (double)height * (double)width + WEIGHT_READ);
    int best = 0;
    for (int side = 2; side <= 4; side += 2) {
        double tiles =
            images * (double)ambi_ceil_div(height, side) * (double)ambi_ceil_div(width, side);
        double cost = points_for(side) * (tiles * (1 + TRANSFORM * transforms) + WEIGHT_READ);
        best = cost < least ? side : best;
        least = cost < least ? cost : least;
    }
    return best;
}

/* Weights */

static int64_t panel_elements(int64_t inputs, int64_t outputs) {
    return ambi_gemm_packed_count(AMBI_FLOAT32, inputs, outputs);
}

int64_t ambi_winograd_count(int side, int64_t inputs, int64_t outputs) {
    return points_for(side) * panel_elements(inputs, outputs);
}

/* What the three taps along an axis count for at each point: its powers, over the product of its
 * distances from the other finite points. */
static void find_shares(int side, double shares[6][3]) {
    double near = side == 2 ? 1 : AMBI_WINOGRAD_NEAR, far = AMBI_WINOGRAD_FAR;
    const double points[] = {0, near, -near, far, -far};
    for (int i = 0; i <= side; i++) {
        double distances = 1;
        for (int j = 0; j <= side; j++)
            distances *= i == j ? 1 : points[i] - points[j];
        shares[i][0] = 1 / distances;
        shares[i][1] = points[i] / distances;
        shares[i][2] = points[i] * points[i] / distances;
    }
    memcpy(shares[side + 1], (double[]){0, 0, 1}, sizeof *shares);
}

typedef struct {
    int side;
    float *to;
    const float *weight;
    int64_t inputs, outputs;
    double shares[6][3];
} packing;

/* Of one input channel and a block of output channels, which go side by side in vectors. */
static void transform_windows(const packing *p, float *to, int64_t stride, const float *windows,
                              int64_t count) {
    double taps[9][BLOCK], halfway[3][BLOCK];
    for (int64_t i = 0; i < BLOCK; i++)
        for (int tap = 0; tap < 9; tap++)
            taps[tap][i] = i < count ? windows[9 * i * p->inputs + tap] : 0;
    for (int row = 0; row < p->side + 2; row++) {
        const double *down = p->shares[row];
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < BLOCK; i++)
                halfway[j][i] =
                    down[0] * taps[j][i] + down[1] * taps[3 + j][i] + down[2] * taps[6 + j][i];
        for (int column = 0; column < p->side + 2; column++, to += stride) {
            const double *across = p->shares[column];
            for (int i = 0; i < BLOCK; i++)
                to[i] = (float)(across[0] * halfway[0][i] + across[1] * halfway[1][i] +
                                across[2] * halfway[2][i]);
        }
    }
}

static void pack_blocks(void *context, int64_t begin, int64_t end) {
    const packing *p = context;
    const ambi_panel_kernels *kernels = ambi_panel_kernels_for(AMBI_FLOAT32);
    int points = points_for(p->side);
    int64_t stride = p->inputs * BLOCK + AMBI_ALIGNMENT / (int64_t)sizeof(float);
    int64_t bytes = points * stride * (int64_t)sizeof(float);
    float *matrices = ambi_buffer_new(bytes);
    for (int64_t first = begin * BLOCK; matrices && first < end * BLOCK; first += BLOCK) {
        int64_t count = ambi_min64(BLOCK, p->outputs - first);
        for (int64_t input = 0; input < p->inputs; input++)
            transform_windows(p, matrices + input * BLOCK, stride,
                              p->weight + 9 * (first * p->inputs + input), count);
        float *to = p->to + ambi_winograd_count(p->side, p->inputs, first);
        for (int point = 0; point < points; point++, to += panel_elements(p->inputs, count))
            kernels->pack(to, matrices + point * stride, BLOCK, p->inputs, count);
    }
    ambi_buffer_free(matrices, bytes);
}

void ambi_winograd_pack(int side, float *to, const float *weight, int64_t inputs, int64_t outputs) {
    packing p = {side, NULL, weight, inputs, outputs};
    p.to = to;
    find_shares(side, p.shares);
    ambi_parallel_for(ambi_ceil_div(outputs, BLOCK), 1, pack_blocks, &p);
}

/* Convolving */

typedef struct {
    ambi_conv_job job;
    const ambi_winograd_transforms *transforms;
    const float *packed;
    int side;
    int64_t down, across, tiles; /* in a column and a row of an image, and in all */
    int64_t group, groups, blocks;
    int64_t in_row, in_point, out_point; /* strides */
    _Atomic bool spoilt;
} plan;

typedef struct {
    plan *p;
    float *in, *out;     /* [point, tile, channel] */
    float *zeros, *sink; /* for pixels outside the input, and the output */
    int64_t *in_rows, *out_rows, *columns;
} worker;

typedef struct {
    int64_t image, row, column; /* of its first pixel */
} corner;

static corner corner_of(const plan *p, int64_t tile) {
    int64_t line = tile / p->across;
    return (corner){line / p->down, line % p->down * p->side, tile % p->across * p->side};
}

static void transform_inputs(const worker *w, ambi_range tiles) {
    const plan *p = w->p;
    const ambi_conv *conv = p->job.conv;
    for (int64_t tile = tiles.first; tile < tiles.end; tile++) {
        const float *pixels[MOST_POINTS], **next = pixels;
        corner at = corner_of(p, tile);
        int64_t top = at.row - conv->rows.before, left = at.column - conv->columns.before;
        for (int64_t row = top; row < top + p->side + 2; row++) {
            int64_t line = (at.image * conv->rows.input + row) * conv->columns.input;
            for (int64_t column = left; column < left + p->side + 2; column++)
                *next++ = row < 0 || row >= conv->rows.input || column < 0 ||
                                  column >= conv->columns.input
                              ? w->zeros
                              : (const float *)p->job.x + (line + column) * conv->inputs;
        }
        p->transforms->to_points(w->in + (tile - tiles.first) * p->in_row, p->in_point, pixels,
                                 conv->inputs);
    }
}

static void multiply(const worker *w, int64_t tiles, int64_t first, int64_t count) {
    const plan *p = w->p;
    int64_t inputs = p->job.conv->inputs, step = panel_elements(inputs, count);
    const float *panels = p->packed + ambi_winograd_count(p->side, inputs, first);
    ambi_panel_product product = {tiles,
                                  count,
                                  inputs,
                                  .a_rows = w->in_rows,
                                  .a_columns = w->columns,
                                  .c_rows = w->out_rows,
                                  .alpha = 1,
                                  .a_step = 1};
    for (int point = 0; point < points_for(p->side); point++, panels += step) {
        product.a = w->in + point * p->in_point;
        product.b = panels;
        product.next_b = panels + step;
        product.c = w->out + point * p->out_point;
        ambi_multiply_packed(p->job.kernels, &product);
    }
}

/* The tiles are neighbours in one row. */
static void transform_outputs(const worker *w, const float *points, ambi_range tiles, int64_t first,
                              int64_t count) {
    plan *p = w->p;
    int64_t height = p->job.conv->rows.output, width = p->job.conv->columns.output;
    corner at = corner_of(p, tiles.first);
    int64_t rows = ambi_min64(p->side, height - at.row),
            line = (at.image * height + at.row) * width;
    int64_t end = ambi_min64(at.column + (tiles.end - tiles.first) * p->side, width);
    for (int64_t left = at.column; left < end; left += p->side, points += BLOCK) {
        float *pixels[MOST_POINTS], **next = pixels;
        for (int64_t row = 0; row < p->side; row++)
            for (int64_t column = left; column < left + p->side; column++)
                *next++ = row < rows && column < width
                              ? (float *)p->job.y +
                                    (line + row * width + column) * p->job.y_channels + first
                              : w->sink;
        if (!p->transforms->to_pixels(pixels, points, p->out_point, count))
            p->spoilt = true;
    }
    int64_t joined = end - at.column == width ? rows : 1;
    for (int64_t row = 0; row < rows; row += joined)
        ambi_conv_finish(
            &p->job,
            (ambi_range){line + row * width + at.column, line + (row + joined - 1) * width + end},
            first, count);
}

static void run_tasks(const worker *w, ambi_tasks *tasks) {
    const plan *p = w->p;
    for (int64_t task, loaded = -1; !p->spoilt && ambi_next_task(tasks, &task);) {
        int64_t group = task / p->blocks, first = task % p->blocks * BLOCK;
        int64_t count = ambi_min64(BLOCK, p->job.y_channels - first);
        ambi_range tiles = {group * p->group, ambi_min64((group + 1) * p->group, p->tiles)};
        if (group != loaded)
            transform_inputs(w, tiles);
        loaded = group;
        multiply(w, tiles.end - tiles.first, first, count);
        for (ambi_range rest = tiles; rest.first < rest.end;) {
            ambi_range run = ambi_take_band(&rest, p->across, p->across);
            transform_outputs(w, w->out + (run.first - tiles.first) * BLOCK, run, first, count);
        }
    }
}

static void work(void *context, ambi_tasks *tasks) {
    plan *p = context;
    int64_t points = points_for(p->side), inputs = p->job.conv->inputs;
    int64_t floats = points * (p->in_point + p->out_point) + p->in_row + BLOCK;
    int64_t bytes =
        floats * (int64_t)sizeof(float) + (2 * p->group + inputs) * (int64_t)sizeof(int64_t);
    worker w = {p, ambi_workspace_take(bytes)};
    if (!w.in)
        return;
    w.out = w.in + points * p->in_point;
    w.zeros = memset(w.out + points * p->out_point, 0, (size_t)p->in_row * sizeof(float));
    w.sink = w.zeros + p->in_row;
    ambi_fill_offsets(w.in_rows = (int64_t *)(w.sink + BLOCK), p->group, p->in_row);
    ambi_fill_offsets(w.out_rows = w.in_rows + p->group, p->group, BLOCK);
    ambi_fill_offsets(w.columns = w.out_rows + p->group, inputs, 1);
    /* The lanes beyond a last, short block are read too. */
    if (p->job.y_channels % p->job.kernels->lanes)
        memset(w.out, 0, (size_t)(points * p->out_point) * sizeof(float));
    run_tasks(&w, tasks);
    ambi_workspace_return(w.in, bytes);
}

/* At least `count` floats, in an odd number of cache lines, so that strides use all the sets. */
static int64_t odd_lines(int64_t count) {
    const int64_t line = AMBI_ALIGNMENT / sizeof(float);
    return (ambi_ceil_div(count, line) | 1) * line;
}

void ambi_winograd_forward(const ambi_conv *conv, int side, const float *x, const float *packed,
                           const float *weight, float *y, const ambi_epilogue *epilogue) {
    const ambi_winograd_table *table = AMBI_ISA_PICK(ambi_winograd);
    plan p = {ambi_conv_start(conv, x, weight, y, epilogue),
              side == 2 ? &table->side_2 : &table->side_4,
              packed,
              side,
              ambi_ceil_div(conv->rows.output, side),
              ambi_ceil_div(conv->columns.output, side)};
    p.tiles = conv->batch * p.down * p.across;
    p.in_row = odd_lines(conv->inputs);
    int64_t fitting =
        ambi_cpu.l2_bytes * 3 / 4 / points_for(side) / (p.in_row + BLOCK) / (int64_t)sizeof(float);
    int64_t most = ambi_min64(ambi_max64(fitting, LEAST_GROUP), 4L * LEAST_GROUP);
    p.group = ambi_even_block(p.tiles, most, TILE_ROWS);
    p.groups = ambi_ceil_div(p.tiles, p.group);
    p.blocks = ambi_ceil_div(conv->outputs, BLOCK);
    p.in_point = odd_lines(p.group * p.in_row);
    p.out_point = odd_lines(p.group * BLOCK);
    ambi_parallel_tasks(ambi_conv_parts(&p.job), p.groups * p.blocks, work, &p);
    if (p.spoilt)
        ambi_conv_forward(conv, x, weight, y, epilogue);
}
