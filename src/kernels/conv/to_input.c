/* The gradient for the input. A band of x starts as zeros, and each tap adds the product of its
 * weights and the pixels of y that it links to the band. Strides and padding cost nothing: the
 * pixels that a tap does not link are left out of its tables. */
#include <string.h>

#include "base/tasks.h"
#include "kernels/conv/common.h"
#include "kernels/workspace.h"

enum {
    BAND = 256,      /* pixels of y */
    PACKED_ROWS = 16 /* of the weight, which stay in the first cache while each tap is picked out */
};

typedef struct {
    const ambi_conv_job *job;
    char *panels; /* [panel, tap, output channel, input channel] */
    int64_t *x_rows, *y_rows, *y_columns;
} worker;

static int64_t band_limit(const ambi_conv *conv) {
    return BAND * ambi_min64(conv->rows.stride * conv->columns.stride, 16);
}

static void pack_weights(const worker *w, ambi_conv_block block) {
    const ambi_conv_job *job = w->job;
    int64_t outputs = job->conv->outputs, size = job->size;
    for (int64_t column = 0; column < block.count; column += job->kernels->width) {
        int64_t columns = ambi_min64(job->kernels->width, block.count - column);
        int64_t stride = ambi_round_up(columns, job->kernels->lanes);
        char *panel = w->panels + column * job->taps * outputs * size;
        for (int64_t row = 0; row < outputs; row += PACKED_ROWS) {
            for (int64_t tap = 0; tap < job->taps; tap++) {
                ambi_matrix weight = {job->weight + tap * size, job->conv->inputs * job->taps,
                                      job->taps};
                weight =
                    ambi_matrix_at(weight, block.group * outputs + row, block.first + column, size);
                ambi_pack_panels(job->kernels, panel + (tap * outputs + row) * stride * size,
                                 weight, job->conv->dtype, ambi_min64(PACKED_ROWS, outputs - row),
                                 columns);
            }
        }
    }
}

/* Fills the tables with the pairs of pixels that `tap` links, and returns their number. */
static int64_t link_pixels(const worker *w, ambi_range band, int64_t tap) {
    const ambi_conv *conv = w->job->conv;
    int64_t x_channels = w->job->x_channels, y_channels = w->job->y_channels;
    int64_t x_step = conv->columns.stride * x_channels, count = 0;
    while (band.first < band.end) {
        ambi_area region = ambi_take_area(&band, conv->rows.input, conv->columns.input);
        ambi_conv_contact contact = ambi_conv_contact_of(conv, &region, tap);
        for (int64_t row = 0; row < contact.rows; row++) {
            int64_t x =
                (contact.x_pixel + row * conv->rows.stride * conv->columns.input) * x_channels;
            int64_t y = (contact.y_pixel + row * conv->columns.output) * y_channels;
            for (int64_t i = 0; i < contact.columns; i++, count++) {
                w->x_rows[count] = x + i * x_step;
                w->y_rows[count] = y + i * y_channels;
            }
        }
    }
    return count;
}

static void add_tap(const worker *w, ambi_conv_block block, ambi_range band, int64_t tap) {
    const ambi_conv_job *job = w->job;
    int64_t outputs = job->conv->outputs, size = job->size,
            step = ambi_panel_step(job->kernels, outputs);
    ambi_panel_product product = {.rows = link_pixels(w, band, tap),
                                  .a_rows = w->y_rows,
                                  .a_columns = w->y_columns,
                                  .c_rows = w->x_rows,
                                  .alpha = 1,
                                  .accumulate = true,
                                  .a_step = 1};
    for (int64_t column = 0; column < block.count; column += job->kernels->width) {
        const char *panel = w->panels + column * job->taps * outputs * size;
        product.columns = ambi_min64(job->kernels->width, block.count - column);
        product.b_stride = ambi_round_up(product.columns, job->kernels->lanes);
        product.c = job->x + (block.group * job->conv->inputs + block.first + column) * size;
        for (int64_t k = 0; k < outputs; k += step) {
            product.depth = ambi_min64(step, outputs - k);
            product.a = job->y + (block.group * outputs + k) * size;
            product.b = panel + (tap * outputs + k) * product.b_stride * size;
            job->kernels->multiply(&product);
        }
    }
}

static void clear(const ambi_conv_job *job, ambi_range pixels, int64_t channel, int64_t channels) {
    int64_t step = job->x_channels * job->size;
    if (channels == job->x_channels) {
        memset(job->x + pixels.first * step, 0, (size_t)((pixels.end - pixels.first) * step));
        return;
    }
    for (int64_t pixel = pixels.first; pixel < pixels.end; pixel++)
        memset(job->x + pixel * step + channel * job->size, 0, (size_t)(channels * job->size));
}

typedef struct {
    ambi_conv_job job;
    ambi_conv_grid grid;
} plan;

static void work(void *context, ambi_tasks *tasks) {
    const ambi_conv_job *job = &((const plan *)context)->job;
    const ambi_conv_grid *grid = &((const plan *)context)->grid;
    const ambi_conv *conv = job->conv;
    int64_t panel_bytes = grid->block * conv->outputs * job->taps * job->size;
    int64_t bytes = panel_bytes + (2 * grid->band + conv->outputs) * (int64_t)sizeof(int64_t);
    worker w = {job, ambi_workspace_take(bytes)};
    if (!w.panels)
        return;
    w.x_rows = (int64_t *)(w.panels + panel_bytes);
    w.y_rows = w.x_rows + grid->band;
    w.y_columns = w.y_rows + grid->band;
    ambi_fill_offsets(w.y_columns, conv->outputs, 1);

    for (int64_t task, loaded = -1; ambi_next_task(tasks, &task); loaded = task / grid->bands) {
        ambi_conv_block block = ambi_conv_task_block(grid, task);
        ambi_range band = ambi_conv_task_pixels(grid, task);
        int64_t channel = block.group * conv->inputs + block.first;
        if (task / grid->bands != loaded)
            pack_weights(&w, block);
        clear(job, band, channel, block.count);
        for (int64_t tap = 0; tap < job->taps; tap++)
            add_tap(&w, block, band, tap);
        ambi_conv_finish(job, band, channel, block.count);
    }
    ambi_workspace_return(w.panels, bytes);
}

/* With too few input channels to fill a vector, vectors run along the pixels: one product gives the
 * patches of a band of y, as [channel, tap, pixel], and they are added into x. A thread takes whole
 * images. */

static void add_patches(const ambi_conv_job *job, char *patches, ambi_area region, int64_t group) {
    const ambi_conv *conv = job->conv;
    const ambi_run_kernels *kernels = ambi_run_kernels_for(conv->dtype);
    int64_t width = region.columns.end - region.columns.first;
    for (int64_t tap = 0; tap < job->taps; tap++) {
        int64_t tap_row = tap / conv->columns.size, tap_column = tap % conv->columns.size;
        ambi_range columns =
            ambi_window_outputs(&conv->columns, tap_column, (ambi_range){0, conv->columns.input});
        int64_t first = ambi_max64(columns.first, region.columns.first);
        int64_t count = ambi_min64(columns.end, region.columns.end) - first;
        for (int64_t row = region.rows.first; row < region.rows.end && count > 0; row++) {
            int64_t x_row = ambi_window_input(&conv->rows, row, tap_row);
            if (x_row < 0 || x_row >= conv->rows.input)
                continue;
            int64_t pixel = (region.image * conv->rows.input + x_row) * conv->columns.input +
                            ambi_window_input(&conv->columns, first, tap_column);
            int64_t patch = (row - region.rows.first) * width + first - region.columns.first;
            char *to = job->x + (pixel * job->x_channels + group * conv->inputs) * job->size;
            for (int64_t channel = 0; channel < conv->inputs; channel++)
                kernels->add(to + channel * job->size, conv->columns.stride * job->x_channels,
                             patches + ((channel * job->taps + tap) * BAND + patch) * job->size,
                             count);
        }
    }
}

static void scatter_band(const ambi_conv_job *job, char *patches, ambi_range band) {
    const ambi_conv *conv = job->conv;
    int64_t depth = conv->inputs * job->taps;
    ambi_matrix weight = {job->weight, 1, depth}, y = {job->y, 1, job->y_channels};
    ambi_gemm product = {conv->dtype,   depth,        band.end - band.first,
                         conv->outputs, .c = patches, .c_stride = BAND,
                         .alpha = 1};
    int64_t first = band.first;
    ambi_area region = ambi_take_area(&band, conv->rows.output, conv->columns.output);
    for (int64_t group = 0; group < conv->groups; group++) {
        product.a = ambi_matrix_at(weight, 0, group * conv->outputs, job->size);
        product.b = ambi_matrix_at(y, group * conv->outputs, first, job->size);
        ambi_gemm_run_converting(&product, conv->dtype);
        add_patches(job, patches, region, group);
    }
}

static void scatter_part(void *context, int part, int parts) {
    const ambi_conv_job *job = context;
    const ambi_conv *conv = job->conv;
    int64_t x_area = job->x_pixels / conv->batch, y_area = job->y_pixels / conv->batch;
    int64_t bytes = BAND * conv->inputs * job->taps * job->size;
    char *patches = ambi_buffer_new(bytes);
    int64_t end = ambi_part_start(conv->batch, part + 1, parts);
    for (int64_t image = ambi_part_start(conv->batch, part, parts); image < end && patches;
         image++) {
        ambi_range x_pixels = {image * x_area, (image + 1) * x_area};
        clear(job, x_pixels, 0, job->x_channels);
        for (ambi_range pixels = {image * y_area, (image + 1) * y_area}; pixels.first < pixels.end;)
            scatter_band(job, patches, ambi_take_band(&pixels, conv->columns.output, BAND));
        ambi_conv_finish(job, x_pixels, 0, job->x_channels);
    }
    ambi_buffer_free(patches, bytes);
}

void ambi_conv_to_input(const ambi_conv *conv, const void *y, const void *weight, void *x,
                        const ambi_epilogue *epilogue) {
    ambi_conv_job job = ambi_conv_start(conv, x, weight, y, epilogue);
    if (conv->outputs == 0) {
        clear(&job, (ambi_range){0, job.x_pixels}, 0, job.x_channels);
        ambi_conv_finish(&job, (ambi_range){0, job.x_pixels}, 0, job.x_channels);
    } else if (ambi_conv_is_depthwise(conv)) {
        ambi_depthwise_to_input(&job);
    } else if (conv->inputs <= job.kernels->lanes / 4 && job.taps > 1) {
        ambi_parallel((int)ambi_min64(ambi_conv_parts(&job), conv->batch), scatter_part, &job);
    } else {
        plan p = {job, ambi_conv_grid_for(&job, job.x_pixels, conv->columns.input, band_limit(conv),
                                          conv->inputs, conv->outputs * job.taps)};
        ambi_parallel_tasks(p.grid.parts, p.grid.tasks, work, &p);
    }
}
