#include "kernels/rows.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "kernels/convert.h"

enum {
    EXPONENTIAL_COST = 8,
    SUM_COST = 3,
    GRAIN = 6144,      /* elements of a normalisation's gradient that are worth a thread */
    SUMMED_ROWS = 128, /* that are added up in the lane before they join a float64 total */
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

/* Each part has three stretches of `width` float64 values, each for the weight's gradient followed
 * by the bias's: its totals, the sums of its current rows in the lane, and those converted. */
typedef struct {
    const ambi_row_kernels *kernels;
    ambi_norm_grad_block whole;
    ambi_dtype lane;
    int64_t width;
    f64 *memory;
} norm_grad_job;

static void norm_grad_part(void *context, int part, int parts) {
    const norm_grad_job *job = context;
    int64_t columns = job->whole.columns, row_bytes = columns * ambi_dtypes[job->lane].size;
    f64 *totals = job->memory + 3 * job->width * part, *sums = totals + job->width;
    f64 *converted = sums + job->width;
    memset(totals, 0, (size_t)job->width * sizeof(f64));
    int64_t end = ambi_part_start(job->whole.rows, part + 1, parts);
    for (int64_t row = ambi_part_start(job->whole.rows, part, parts); row < end;
         row += SUMMED_ROWS) {
        ambi_norm_grad_block block = job->whole;
        block.rows = ambi_min64(SUMMED_ROWS, end - row);
        block.y_grad = (const char *)block.y_grad + row * row_bytes;
        block.x = (const char *)block.x + row * row_bytes;
        block.x_grad = (char *)block.x_grad + row * row_bytes;
        block.weight_grad = memset(sums, 0, (size_t)(2 * row_bytes));
        block.bias_grad = (char *)sums + row_bytes;
        job->kernels->norm_grad(&block);
        ambi_convert(converted, AMBI_FLOAT64, sums, job->lane, 2 * columns);
        for (int64_t i = 0; i < 2 * columns; i++)
            totals[i] += converted[i];
    }
}

void ambi_norm_grad_rows(const ambi_array *grads, const ambi_array *y_grad, const ambi_array *x,
                         const ambi_array *weight, const ambi_norm_settings *settings) {
    int64_t columns = x->shape[x->ndim - 1], rows = ambi_array_count(x) / columns;
    int parts = ambi_parts(rows, ambi_ceil_div(GRAIN, columns));
    norm_grad_job job = {
        .kernels = kernels_for(x),
        .whole = {settings, rows, columns, y_grad->data, x->data, weight->data, grads[0].data},
        .lane = x->dtype,
        .width = ambi_round_up(2 * columns, AMBI_ALIGNMENT / sizeof(f64))};
    int64_t bytes = 3 * job.width * parts * (int64_t)sizeof(f64);
    job.memory = ambi_buffer_new(bytes);
    if (!job.memory)
        return;
    ambi_parallel(parts, norm_grad_part, &job);
    for (int part = 1; part < parts; part++)
        for (int64_t i = 0; i < 2 * columns; i++)
            job.memory[i] += job.memory[3 * job.width * part + i];
    ambi_convert(grads[1].data, x->dtype, job.memory, AMBI_FLOAT64, columns);
    ambi_convert(grads[2].data, x->dtype, job.memory + columns, AMBI_FLOAT64, columns);
    ambi_buffer_free(job.memory, bytes);
}
