/* The gradient for the weight: its transpose is patches(x)^T y, summed over bands of pixels.
 * Threads that share output channels keep sums of their own, which are added up in a fixed order.
 */
#include <string.h>

#include "base/threads.h"
#include "kernels/conv/common.h"
#include "kernels/convert.h"
#include "kernels/workspace.h"

/* Each pixel brings a cache line of x as well as a row of the panel, so bands are short. */
enum { BAND = 128 };

typedef struct {
    ambi_conv_job job;
    int across;         /* parts that the panels are cut into */
    int copies;         /* parts that the pixels are cut into; each has a whole weight */
    char *copy_weights; /* for all but the first, which uses the result */
    int64_t weight_bytes;
} plan;

typedef struct {
    const ambi_conv_job *job;
    ambi_patches patches;
    int64_t *patch_columns, *sum_rows;
    char *sums, *panels;
    int64_t stride; /* of `sums` */
} worker;

/* Neighbouring channels share a cache line of x, so they are made neighbouring rows of a tile. */
static void order_by_tap(const worker *w) {
    int64_t inputs = w->job->conv->inputs, taps = w->job->taps;
    for (int64_t tap = 0, row = 0; tap < taps; tap++) {
        for (int64_t channel = 0; channel < inputs; channel++, row++) {
            w->patch_columns[row] = w->patches.taps[channel * taps + tap];
            w->sum_rows[row] = (channel * taps + tap) * w->stride;
        }
    }
}

static void sum_block(worker *w, ambi_conv_block block, ambi_range pixels, char *weight) {
    const ambi_conv_job *job = w->job;
    const ambi_conv *conv = job->conv;
    int64_t depth = conv->inputs * job->taps, size = job->size;
    int64_t channel = block.group * conv->outputs + block.first;
    bool already_panel = block.count == job->y_channels && block.count <= job->kernels->width &&
                         block.count % job->kernels->lanes == 0;
    ambi_panel_product product = {.rows = depth,
                                  .columns = ambi_round_up(block.count, job->kernels->lanes),
                                  .a_rows = w->patch_columns,
                                  .a_columns = w->patches.pixels,
                                  .c = w->sums,
                                  .c_rows = w->sum_rows,
                                  .alpha = 1};
    for (; pixels.first < pixels.end; product.accumulate = true) {
        ambi_range band = ambi_take_band(&pixels, conv->columns.output, w->patches.band);
        ambi_matrix y =
            ambi_matrix_at((ambi_matrix){job->y, job->y_channels, 1}, band.first, channel, size);
        ambi_patches_load(&w->patches, job, band, block.group);
        product.depth = band.end - band.first;
        product.a = w->patches.data;
        product.b = already_panel ? y.data : w->panels;
        if (!already_panel)
            ambi_pack_panels(job->kernels, w->panels, y, conv->dtype, product.depth, block.count);
        ambi_multiply_packed(job->kernels, &product);
    }
    ambi_convert_patch(
        (ambi_patch){weight + channel * depth * size, conv->dtype, depth * size, size},
        (ambi_patch){w->sums, conv->dtype, size, w->stride * size}, block.count, depth);
}

static void run_part(void *context, int part, int parts) {
    const plan *p = context;
    const ambi_conv_job *job = &p->job;
    const ambi_conv *conv = job->conv;
    ambi_conv_share share =
        ambi_conv_share_of(job, job->y_pixels, conv->outputs, p->across, part, parts);
    int64_t depth = conv->inputs * job->taps;
    worker w = {job, ambi_patches_plan(job, BAND)};
    w.stride = ambi_conv_block_limit(job, conv->outputs, depth + w.patches.band);
    int64_t row_bytes = w.stride * job->size;
    int64_t bytes = w.patches.bytes + (depth + w.patches.band) * row_bytes +
                    2 * depth * (int64_t)sizeof(int64_t);
    char *memory = ambi_workspace_take(bytes);
    if (!memory)
        return;
    ambi_patches_attach(&w.patches, job, memory);
    w.sums = memory + w.patches.bytes;
    w.panels = w.sums + depth * row_bytes;
    w.patch_columns = (int64_t *)(w.panels + w.patches.band * row_bytes);
    w.sum_rows = w.patch_columns + depth;
    order_by_tap(&w);

    int copy = part / p->across;
    char *weight = copy ? p->copy_weights + (copy - 1) * p->weight_bytes : job->weight;
    while (share.panels.first < share.panels.end)
        sum_block(&w, ambi_conv_take_block(job, &share.panels, conv->outputs, w.stride),
                  share.pixels, weight);
    ambi_workspace_return(memory, bytes);
}

static void add_copies(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    int64_t offset = begin * p->job.size;
    const ambi_run_kernels *kernels = ambi_run_kernels_for(p->job.conv->dtype);
    for (int copy = 0; copy < p->copies - 1; copy++)
        kernels->add(p->job.weight + offset, 1, p->copy_weights + copy * p->weight_bytes + offset,
                     end - begin);
}

void ambi_conv_to_weight(const ambi_conv *conv, const void *x, const void *y, void *weight) {
    plan p = {ambi_conv_start(conv, x, weight, y, NULL)};
    int64_t count = p.job.y_channels * conv->inputs * p.job.taps;
    p.weight_bytes = count * p.job.size;
    if (p.job.y_pixels == 0) {
        memset(weight, 0, (size_t)p.weight_bytes);
        return;
    }
    if (ambi_conv_is_depthwise(conv)) {
        ambi_depthwise_to_weight(&p.job);
        return;
    }
    int parts = ambi_conv_parts(&p.job);
    p.across = ambi_conv_panel_parts(&p.job, p.job.y_pixels, conv->outputs, parts);
    p.copies = (int)ambi_min64(parts / p.across, p.job.y_pixels);
    int64_t bytes = (p.copies - 1) * p.weight_bytes;
    p.copy_weights = ambi_buffer_new(bytes);
    ambi_parallel(p.copies * p.across, run_part, &p);
    if (p.copies > 1)
        ambi_parallel_for(count, AMBI_GEMM_GRAIN / 16 / p.copies, add_copies, &p);
    ambi_buffer_free(p.copy_weights, bytes);
}
