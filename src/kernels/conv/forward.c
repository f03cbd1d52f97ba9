/* y = patches(x) weight^T, a band of pixels at a time. */
#include <string.h>

#include "base/tasks.h"
#include "kernels/conv/common.h"
#include "kernels/workspace.h"

enum { BAND = 256 }; /* pixels */

typedef struct {
    const ambi_conv_job *job;
    ambi_patches patches;
    int64_t *y_rows;
    char *panels;
} worker;

/* The first band packs the weights as it goes, and leaves them for the later ones, if any. */
static void multiply_band(const worker *w, ambi_conv_block block, ambi_range band, bool first,
                          bool only) {
    const ambi_conv_job *job = w->job;
    int64_t depth = job->conv->inputs * job->taps, step = ambi_panel_step(job->kernels, depth);
    int64_t channel = block.group * job->conv->outputs + block.first;
    int64_t row_bytes = ambi_round_up(block.count, job->kernels->lanes) * job->size;
    ambi_panel_product product = {.rows = band.end - band.first,
                                  .columns = block.count,
                                  .a = w->patches.data,
                                  .a_rows = w->patches.pixels,
                                  .c =
                                      job->y + (band.first * job->y_channels + channel) * job->size,
                                  .c_rows = w->y_rows,
                                  .alpha = 1};
    for (int64_t k = 0; k < depth; k += step) {
        char *panels = w->panels + (job->conv->is_packed || only ? 0 : k * row_bytes);
        product.depth = ambi_min64(step, depth - k);
        product.a_columns = w->patches.taps + k;
        product.b = panels;
        product.accumulate = k > 0;
        if (job->conv->is_packed) {
            int64_t outputs = job->conv->outputs;
            const char *group =
                job->weight +
                block.group * job->size * ambi_gemm_packed_count(job->conv->dtype, depth, outputs);
            product.b = ambi_packed_at(job->kernels, group, outputs, k, product.depth, block.first);
            int64_t next = k + step < depth ? k + step : k;
            product.next_b = first ? ambi_packed_at(job->kernels, group, outputs, next,
                                                    ambi_min64(step, depth - next), block.first)
                                   : NULL;
        } else if (first) {
            ambi_matrix weight =
                ambi_matrix_at((ambi_matrix){job->weight, 1, depth}, k, channel, job->size);
            ambi_pack_panels(job->kernels, panels, weight, job->conv->dtype, product.depth,
                             block.count);
        }
        ambi_multiply_packed(job->kernels, &product);
    }
    ambi_conv_finish(job, band, channel, block.count);
}

typedef struct {
    ambi_conv_job job;
    ambi_patches patches;
    ambi_conv_grid grid;
} plan;

static void run_tasks(const plan *p, worker *w, ambi_tasks *tasks) {
    for (int64_t task, loaded = -1; ambi_next_task(tasks, &task);) {
        ambi_conv_block block = ambi_conv_task_block(&p->grid, task);
        for (ambi_range pixels = ambi_conv_task_pixels(&p->grid, task);
             pixels.first < pixels.end;) {
            ambi_range band = ambi_take_band(&pixels, p->job.conv->columns.output, w->patches.band);
            ambi_patches_load(&w->patches, &p->job, band, block.group);
            multiply_band(w, block, band, task / p->grid.bands != loaded,
                          band.end - band.first == p->grid.pixels);
            loaded = task / p->grid.bands;
        }
    }
}

static void work(void *context, ambi_tasks *tasks) {
    const plan *p = context;
    const ambi_conv_job *job = &p->job;
    worker w = {job, p->patches};
    int64_t panel_bytes =
        job->conv->is_packed ? 0 : p->grid.block * job->conv->inputs * job->taps * job->size;
    int64_t bytes = w.patches.bytes + panel_bytes + w.patches.band * (int64_t)sizeof(int64_t);
    char *memory = ambi_workspace_take(bytes);
    if (!memory)
        return;
    ambi_patches_attach(&w.patches, job, memory);
    w.panels = memory + w.patches.bytes;
    w.y_rows = (int64_t *)(w.panels + panel_bytes);
    ambi_fill_offsets(w.y_rows, w.patches.band, job->y_channels);
    run_tasks(p, &w, tasks);
    ambi_workspace_return(memory, bytes);
}

void ambi_conv_forward(const ambi_conv *conv, const void *x, const void *weight, void *y,
                       const ambi_epilogue *epilogue) {
    ambi_conv_job job = ambi_conv_start(conv, x, weight, y, epilogue);
    if (conv->inputs == 0) {
        memset(y, 0, (size_t)(job.y_pixels * job.y_channels * job.size));
        ambi_conv_finish(&job, (ambi_range){0, job.y_pixels}, 0, job.y_channels);
    } else if (ambi_conv_is_depthwise(conv)) {
        ambi_depthwise_forward(&job);
    } else {
        plan p = {job, ambi_patches_plan(&job, BAND)};
        p.grid = ambi_conv_grid_for(&job, job.y_pixels, conv->columns.output, p.patches.band,
                                    conv->outputs, conv->inputs * job.taps);
        ambi_parallel_tasks(p.grid.parts, p.grid.tasks, work, &p);
    }
}
