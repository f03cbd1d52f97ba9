#include "kernels/rows.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/walk.h"

enum {
    EXPONENTIAL_COST = 8,
    SUM_COST = 3,
    GRAIN = 6144,      /* elements of a normalisation's gradient that are worth a thread */
    SUMMED_ROWS = 128, /* that are added up in the lane before they join a float64 total */
    TILE = 2048,       /* elements that are converted at a time, unless a row has more */
};

static const ambi_row_kernels *kernels_for(const ambi_array *array) {
    const ambi_row_kernel_sets *sets = AMBI_ISA_PICK(ambi_rows);
    return ambi_dtypes[array->dtype].lane == AMBI_FLOAT32 ? sets->f32 : sets->f64;
}

/* `operands` are the settings, the inputs and the output. `per_row` has a bit for each. */
static void run(ambi_loop_body body, const ambi_array *operands, int count, uint64_t per_row,
                int64_t cost) {
    ambi_dtype dtypes[5] = {operands[0].dtype};
    for (int i = 1; i < count; i++)
        dtypes[i] = ambi_is_kind(operands[i].dtype, AMBI_INTEGER)
                        ? AMBI_INT64
                        : ambi_dtypes[operands[count - 1].dtype].lane;
    ambi_loop loop = {.body = body,
                      .inputs = count - 1,
                      .outputs = 1,
                      .dtypes = dtypes,
                      .per_row = per_row | 1,
                      .whole_rows = true,
                      .cost = cost};
    ambi_loop_run(&loop, operands, &operands[count - 1]);
}

void ambi_softmax_rows(const ambi_array *y, const ambi_array *x, bool logarithm) {
    ambi_array operands[] = {ambi_settings_operand(&logarithm), *x, *y};
    run(kernels_for(y)->softmax, operands, 3, 0, EXPONENTIAL_COST);
}

void ambi_softmax_grad_rows(const ambi_array *x_grad, const ambi_array *y_grad, const ambi_array *y,
                            bool logarithm) {
    ambi_array operands[] = {ambi_settings_operand(&logarithm), *y_grad, *y, *x_grad};
    run(kernels_for(y)->softmax_grad, operands, 4, 0, logarithm ? EXPONENTIAL_COST : SUM_COST);
}

void ambi_norm_rows(const ambi_array *y, const ambi_array *x, const ambi_array *weight,
                    const ambi_array *bias, const ambi_norm_settings *settings) {
    if (!weight && !bias) {
        ambi_array operands[] = {ambi_settings_operand(settings), *x, *y};
        run(kernels_for(y)->plain_norm, operands, 3, 0, SUM_COST);
        return;
    }
    f32 one = 1, zero = -0.0F;
    ambi_array operands[] = {ambi_settings_operand(settings), *x,
                             weight ? *weight : (ambi_array){&one, AMBI_FLOAT32},
                             bias ? *bias : (ambi_array){&zero, AMBI_FLOAT32}, *y};
    run(kernels_for(y)->norm, operands, 5, 0, SUM_COST);
}

void ambi_entropy_rows(const ambi_array *loss, const ambi_array *scores, const ambi_array *labels,
                       const ambi_entropy_settings *settings) {
    ambi_array operands[] = {ambi_settings_operand(settings), *scores, *labels, *loss};
    run(kernels_for(scores)->entropy, operands, 4, 1 << 2 | 1 << 3, EXPONENTIAL_COST);
}

void ambi_entropy_grad_rows(const ambi_array *scores_grad, const ambi_array *loss_grad,
                            const ambi_array *scores, const ambi_array *labels,
                            const ambi_entropy_settings *settings) {
    ambi_array operands[] = {ambi_settings_operand(settings), *loss_grad, *scores, *labels,
                             *scores_grad};
    run(kernels_for(scores)->entropy_grad, operands, 5, 1 << 1 | 1 << 3, EXPONENTIAL_COST);
}

/* The gradient of a normalisation. Its sums over rows keep it from being a loop body. */

enum { HEAD, INPUT, RESULT }; /* the walkers */

typedef struct {
    const ambi_norm_settings *settings;
    const ambi_array *arrays[AMBI_WALKERS];
    ambi_walk rows;
    int64_t columns, rows_at_once;
    ambi_dtype lane;
    bool staged;        /* the rows are converted, or brought together */
    const void *weight; /* dense and in the lane, or NULL */
    char *memory;       /* for each part: totals, sums, and a tile for the head and the input */
    int64_t total_bytes, sum_bytes, tile_bytes, part_bytes;
} norm_grad_job;

static ambi_patch rows_at(const norm_grad_job *job, int walker, const ambi_stretch *rows) {
    const ambi_array *array = job->arrays[walker];
    return (ambi_patch){(char *)array->data + rows->offsets[walker], array->dtype,
                        job->rows.inner.strides[walker], ambi_byte_stride(array, array->ndim - 1)};
}

static void norm_grad_block(const norm_grad_job *job, const ambi_stretch *rows, char *sums) {
    int64_t size = ambi_dtypes[job->lane].size, row_bytes = job->columns * size;
    ambi_patch head = rows_at(job, HEAD, rows), x = rows_at(job, INPUT, rows);
    ambi_patch result = rows_at(job, RESULT, rows);
    ambi_norm_grad_block block = {
        job->settings, rows->length, job->columns,
        head.data,     x.data,       job->weight,
        result.data,   sums,         sums + (job->weight ? row_bytes : 0)};
    ambi_patch head_tile = {sums + job->sum_bytes, job->lane, row_bytes, size}, x_tile = head_tile;
    if (job->staged) {
        block.y_grad = block.x_grad = head_tile.data;
        block.x = x_tile.data += job->tile_bytes;
        ambi_convert_patch(head_tile, head, rows->length, job->columns);
        ambi_convert_patch(x_tile, x, rows->length, job->columns);
    }
    kernels_for(job->arrays[INPUT])->norm_grad(&block);
    if (job->staged)
        ambi_convert_patch(result, head_tile, rows->length, job->columns);
}

/* Moves the sums for the weight and the bias, which are in the lane, into their totals. */
static void carry_sums(const norm_grad_job *job, f64 *totals, char *sums) {
    for (int64_t done = 0; done < 2 * job->columns; done += TILE) {
        f64 converted[TILE];
        int64_t count = ambi_min64(TILE, 2 * job->columns - done);
        ambi_convert(converted, AMBI_FLOAT64, sums + done * ambi_dtypes[job->lane].size, job->lane,
                     count);
        for (int64_t i = 0; i < count; i++)
            totals[done + i] += converted[i];
    }
    memset(sums, 0, (size_t)job->sum_bytes);
}

static void norm_grad_part(void *context, int part, int parts) {
    const norm_grad_job *job = context;
    char *totals = job->memory + part * job->part_bytes, *sums = totals + job->total_bytes;
    memset(totals, 0, (size_t)(job->total_bytes + job->sum_bytes));
    int64_t end = ambi_part_start(job->rows.count, part + 1, parts);
    for (int64_t row = ambi_part_start(job->rows.count, part, parts); row < end;) {
        for (int64_t last = ambi_min64(row + SUMMED_ROWS, end); row < last;) {
            ambi_stretch rows =
                ambi_walk_at(&job->rows, row, ambi_min64(job->rows_at_once, last - row));
            norm_grad_block(job, &rows, sums);
            row += rows.length;
        }
        if (job->weight)
            carry_sums(job, (f64 *)totals, sums);
    }
}

static void plan_norm_grad(norm_grad_job *job, bool has_weight) {
    const ambi_array *x = job->arrays[INPUT];
    job->columns = x->shape[x->ndim - 1];
    job->lane = ambi_dtypes[x->dtype].lane;
    ambi_walk_start(&job->rows);
    for (int axis = 0; axis < x->ndim - 1; axis++) {
        ambi_axis rows = {x->shape[axis], {0}};
        for (int i = 0; i < AMBI_WALKERS; i++)
            rows.strides[i] = ambi_byte_stride(job->arrays[i], axis);
        ambi_walk_add(&job->rows, rows);
    }
    job->staged =
        x->dtype != job->lane || !ambi_array_is_dense(x) || !ambi_array_is_dense(job->arrays[HEAD]);
    job->rows_at_once = job->staged ? ambi_ceil_div(TILE, job->columns) : SUMMED_ROWS;
    int64_t row_bytes = job->columns * ambi_dtypes[job->lane].size;
    if (has_weight) {
        job->total_bytes = ambi_round_up(2 * job->columns * (int64_t)sizeof(f64), AMBI_ALIGNMENT);
        job->sum_bytes = ambi_round_up(2 * row_bytes, AMBI_ALIGNMENT);
    }
    if (job->staged)
        job->tile_bytes = ambi_round_up(job->rows_at_once * row_bytes, AMBI_ALIGNMENT);
    job->part_bytes = job->total_bytes + job->sum_bytes + 2 * job->tile_bytes;
}

static void store_totals(const norm_grad_job *job, int parts, const ambi_array *grads) {
    f64 *totals = (f64 *)job->memory;
    for (int part = 1; part < parts; part++)
        for (int64_t i = 0; i < 2 * job->columns; i++)
            totals[i] += ((const f64 *)(job->memory + part * job->part_bytes))[i];
    for (int i = 0; i < 2; i++)
        ambi_convert(grads[i].data, grads[i].dtype, totals + i * job->columns, AMBI_FLOAT64,
                     job->columns);
}

void ambi_norm_grad_rows(const ambi_array *grads, const ambi_array *y_grad, const ambi_array *x,
                         const ambi_array *weight, const ambi_norm_settings *settings) {
    norm_grad_job job = {settings, {y_grad, x, grads}};
    plan_norm_grad(&job, weight != NULL);
    int parts = ambi_parts(job.rows.count, ambi_ceil_div(GRAIN, job.columns));
    int64_t size = ambi_dtypes[job.lane].size;
    int64_t bytes = parts * job.part_bytes + (weight ? job.columns * size : 0);
    job.memory = ambi_buffer_new(bytes);
    if (!job.memory)
        return;
    if (weight) {
        ambi_patch dense = {job.memory + parts * job.part_bytes, job.lane, 0, size};
        ambi_patch given = {weight->data, weight->dtype, 0, ambi_byte_stride(weight, 0)};
        ambi_convert_patch(dense, given, 1, job.columns);
        job.weight = dense.data;
    }
    ambi_parallel(parts, norm_grad_part, &job);
    if (weight)
        store_totals(&job, parts, grads + 1);
    ambi_buffer_free(job.memory, bytes);
}
