#include "kernels/conv/common.h"

#include "base/tasks.h"

ambi_conv_job ambi_conv_start(const ambi_conv *conv, const void *x, const void *weight,
                              const void *y, const ambi_epilogue *epilogue) {
    return (ambi_conv_job){.conv = conv,
                           .x = (char *)x,
                           .weight = (char *)weight,
                           .y = (char *)y,
                           .epilogue = epilogue,
                           .kernels = ambi_panel_kernels_for(conv->dtype),
                           .size = ambi_dtypes[conv->dtype].size,
                           .taps = conv->rows.size * conv->columns.size,
                           .x_pixels = conv->batch * conv->rows.input * conv->columns.input,
                           .y_pixels = conv->batch * conv->rows.output * conv->columns.output,
                           .x_channels = conv->groups * conv->inputs,
                           .y_channels = conv->groups * conv->outputs};
}

int ambi_conv_parts(const ambi_conv_job *job) {
    int64_t work = ambi_gemm_work(job->y_pixels, job->y_channels, job->conv->inputs * job->taps);
    return ambi_parts(work, AMBI_GEMM_GRAIN);
}

void ambi_conv_finish(const ambi_conv_job *job, ambi_range pixels, int64_t channel,
                      int64_t channels) {
    if (job->epilogue)
        job->epilogue->run(job->epilogue->context, pixels.first, pixels.end - pixels.first, channel,
                           channels);
}

static ambi_range range_of_part(int64_t count, int part, int parts) {
    return (ambi_range){ambi_part_start(count, part, parts),
                        ambi_part_start(count, part + 1, parts)};
}

static int64_t panel_count(const ambi_conv_job *job, int64_t channels) {
    return job->conv->groups * ambi_ceil_div(channels, job->kernels->width);
}

int ambi_conv_panel_parts(const ambi_conv_job *job, int64_t pixels, int64_t channels, int parts) {
    int64_t width = job->kernels->width;
    return ambi_gemm_column_parts(pixels, panel_count(job, channels) * width, width, parts);
}

ambi_conv_share ambi_conv_share_of(const ambi_conv_job *job, int64_t pixels, int64_t channels,
                                   int panel_parts, int part, int parts) {
    return (ambi_conv_share){
        range_of_part(pixels, part / panel_parts, parts / panel_parts),
        range_of_part(panel_count(job, channels), part % panel_parts, panel_parts)};
}

int64_t ambi_conv_block_limit(const ambi_conv_job *job, int64_t channels, int64_t depth) {
    int64_t width = job->kernels->width;
    int64_t panels = ambi_cpu.l2_bytes / 3 / (depth * width * job->size);
    return ambi_min64(ambi_max64(panels, 1) * width, ambi_round_up(channels, job->kernels->lanes));
}

ambi_conv_block ambi_conv_take_block(const ambi_conv_job *job, ambi_range *panels, int64_t channels,
                                     int64_t limit) {
    int64_t width = job->kernels->width, per_group = ambi_ceil_div(channels, width);
    ambi_conv_block block = {panels->first / per_group, panels->first % per_group * width};
    block.count = ambi_min64(ambi_min64(limit, channels - block.first),
                             (panels->end - panels->first) * width);
    panels->first += ambi_ceil_div(block.count, width);
    return block;
}

static void count_tasks(ambi_conv_grid *grid, int64_t groups, int64_t width) {
    grid->band -= grid->band > width ? grid->band % width : 0;
    grid->bands = ambi_ceil_div(grid->pixels, grid->band);
    grid->blocks = ambi_ceil_div(grid->channels, grid->block);
    grid->tasks = groups * grid->blocks * grid->bands;
}

/* A narrow block would load its patches for little work, and a short band its panels. */
ambi_conv_grid ambi_conv_grid_for(const ambi_conv_job *job, int64_t pixels, int64_t width,
                                  int64_t most_pixels, int64_t channels, int64_t depth) {
    enum { SHORT_BAND = 48 };
    ambi_conv_grid grid = {pixels, channels, ambi_min64(most_pixels, pixels),
                           ambi_conv_block_limit(job, channels, depth),
                           .parts = ambi_conv_parts(job)};
    int64_t panel = job->kernels->width, enough = (int64_t)grid.parts * AMBI_TASKS_PER_PART;
    for (;;) {
        count_tasks(&grid, job->conv->groups, width);
        bool too_few = grid.tasks < grid.parts;
        if (grid.parts == 1 || grid.tasks >= enough)
            return grid;
        if (grid.block > 4 * panel ||
            (grid.block > panel && too_few && grid.band < 2L * SHORT_BAND))
            grid.block = ambi_round_up(grid.block / 2, panel);
        else if (grid.band >= 2L * SHORT_BAND || (too_few && grid.band > 1))
            grid.band = ambi_ceil_div(grid.band, 2);
        else
            return grid;
    }
}

ambi_range ambi_conv_task_pixels(const ambi_conv_grid *grid, int64_t task) {
    int64_t first = task % grid->bands * grid->band;
    return (ambi_range){first, ambi_min64(first + grid->band, grid->pixels)};
}

ambi_conv_block ambi_conv_task_block(const ambi_conv_grid *grid, int64_t task) {
    int64_t block = task / grid->bands, first = block % grid->blocks * grid->block;
    return (ambi_conv_block){block / grid->blocks, first,
                             ambi_min64(grid->block, grid->channels - first)};
}

ambi_conv_contact ambi_conv_contact_of(const ambi_conv *conv, const ambi_area *region,
                                       int64_t tap) {
    int64_t tap_row = tap / conv->columns.size, tap_column = tap % conv->columns.size;
    ambi_range rows = ambi_window_outputs(&conv->rows, tap_row, region->rows);
    ambi_range columns = ambi_window_outputs(&conv->columns, tap_column, region->columns);
    if (rows.first >= rows.end || columns.first >= columns.end)
        return (ambi_conv_contact){0};
    int64_t x_line =
        region->image * conv->rows.input + ambi_window_input(&conv->rows, rows.first, tap_row);
    int64_t y_line = region->image * conv->rows.output + rows.first;
    return (ambi_conv_contact){.rows = rows.end - rows.first,
                               .columns = columns.end - columns.first,
                               .x_pixel =
                                   x_line * conv->columns.input +
                                   ambi_window_input(&conv->columns, columns.first, tap_column),
                               .y_pixel = y_line * conv->columns.output + columns.first};
}
