#include "kernels/conv/common.h"

#include "base/threads.h"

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

ambi_conv_contact ambi_conv_contact_of(const ambi_conv *conv, const ambi_region *region,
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
