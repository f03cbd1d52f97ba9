#include <string.h>

#include "kernels/conv/common.h"

enum { LEAST_BAND = 96 };

/* Padding and dilation can ask for any size. One that is too large fails when it is allocated. */
static int64_t capped_product(int64_t a, int64_t b) {
    const int64_t cap = INT64_C(1) << 58;
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? cap : ambi_min64(product, cap);
}

static bool reaches_padding(const ambi_window *window) {
    return window->before > 0 || ambi_window_span(window, window->output) > window->input;
}

static int64_t table_bytes(const ambi_patches *patches, const ambi_conv_job *job) {
    int64_t entries = patches->band + job->conv->inputs * job->taps;
    return ambi_round_up(entries * (int64_t)sizeof(int64_t), AMBI_ALIGNMENT);
}

ambi_patches ambi_patches_plan(const ambi_conv_job *job, int64_t most_pixels) {
    const ambi_window *rows = &job->conv->rows, *columns = &job->conv->columns;
    int64_t channels = job->conv->inputs;
    int64_t fitting =
        ambi_cpu.l2_bytes / 8 / (channels * job->size) / rows->stride / columns->stride;
    ambi_patches patches = {.band = ambi_min64(ambi_max64(fitting, LEAST_BAND), most_pixels),
                            .pixel_stride = job->x_channels,
                            .row_stride = columns->input * job->x_channels,
                            .padded = reaches_padding(rows) || reaches_padding(columns)};
    patches.bytes = table_bytes(&patches, job);
    if (!patches.padded)
        return patches;

    /* Pixels an even number of lines apart would use only some of the cache's sets. */
    patches.pixel_stride = channels + (channels * job->size % 128 ? 0 : AMBI_ALIGNMENT / job->size);
    int64_t width = ambi_min64(columns->output, patches.band);
    int64_t lines = ambi_min64(patches.band / width, job->conv->batch * rows->output);
    int64_t images = ambi_min64(ambi_ceil_div(lines - 1, rows->output) + 1, job->conv->batch);
    int64_t height =
        capped_product(images, ambi_window_span(rows, ambi_min64(lines, rows->output)));
    patches.row_stride = capped_product(ambi_window_span(columns, width), patches.pixel_stride);
    patches.bytes +=
        ambi_round_up(capped_product(height, patches.row_stride) * job->size, AMBI_ALIGNMENT);
    return patches;
}

void ambi_patches_attach(ambi_patches *patches, const ambi_conv_job *job, char *workspace) {
    const ambi_conv *conv = job->conv;
    patches->pixels = (int64_t *)workspace;
    patches->taps = patches->pixels + patches->band;
    patches->copy = workspace + table_bytes(patches, job);
    int64_t *tap = patches->taps;
    for (int64_t channel = 0; channel < conv->inputs; channel++)
        for (int64_t row = 0; row < conv->rows.size; row++)
            for (int64_t column = 0; column < conv->columns.size; column++)
                *tap++ = row * conv->rows.dilation * patches->row_stride +
                         column * conv->columns.dilation * patches->pixel_stride + channel;
}

/* Copies `width` pixels of a row of x from column `left` on, with zeros for those outside it. */
static void copy_row(const ambi_patches *patches, const ambi_conv_job *job, char *to,
                     const char *row, int64_t left, int64_t width) {
    int64_t to_step = patches->pixel_stride * job->size, step = job->x_channels * job->size;
    int64_t bytes = job->conv->inputs * job->size;
    int64_t first = ambi_min64(ambi_max64(-left, 0), width);
    int64_t end = ambi_max64(ambi_min64(job->conv->columns.input - left, width), first);
    memset(to, 0, (size_t)(first * to_step));
    if (first < end && step == bytes && to_step == bytes) {
        memcpy(to + first * bytes, row + (left + first) * bytes, (size_t)((end - first) * bytes));
    } else {
        for (int64_t i = first; i < end; i++)
            memcpy(to + i * to_step, row + (left + i) * step, (size_t)bytes);
    }
    memset(to + end * to_step, 0, (size_t)((width - end) * to_step));
}

/* Copies what lies under a rectangle of y to element `corner` on, and returns where that ends. */
static int64_t copy_region(const ambi_patches *patches, const ambi_conv_job *job, const char *x,
                           const ambi_area *region, int64_t corner) {
    const ambi_window *rows = &job->conv->rows, *columns = &job->conv->columns;
    int64_t top = ambi_window_input(rows, region->rows.first, 0);
    int64_t left = ambi_window_input(columns, region->columns.first, 0);
    int64_t height = ambi_window_span(rows, region->rows.end - region->rows.first);
    int64_t width = ambi_window_span(columns, region->columns.end - region->columns.first);
    int64_t row_bytes = columns->input * job->x_channels * job->size;
    for (int64_t row = top; row < top + height; row++, corner += patches->row_stride) {
        char *to = patches->copy + corner * job->size;
        if (row < 0 || row >= rows->input)
            memset(to, 0, (size_t)(width * patches->pixel_stride * job->size));
        else
            copy_row(patches, job, to, x + (region->image * rows->input + row) * row_bytes, left,
                     width);
    }
    return corner;
}

void ambi_patches_load(ambi_patches *patches, const ambi_conv_job *job, ambi_range band,
                       int64_t group) {
    const ambi_window *rows = &job->conv->rows, *columns = &job->conv->columns;
    const char *x = job->x + group * job->conv->inputs * job->size;
    int64_t down = rows->stride * patches->row_stride,
            across = columns->stride * patches->pixel_stride;
    int64_t *pixel = patches->pixels, copied = 0;
    patches->data = patches->padded ? patches->copy : x;
    while (band.first < band.end) {
        ambi_area region = ambi_take_area(&band, rows->output, columns->output);
        int64_t corner = copied;
        if (patches->padded)
            copied = copy_region(patches, job, x, &region, corner);
        else
            corner = region.image * rows->input * patches->row_stride + region.rows.first * down +
                     region.columns.first * across;
        for (int64_t row = region.rows.first; row < region.rows.end; row++, corner += down)
            for (int64_t i = 0; i < region.columns.end - region.columns.first; i++)
                *pixel++ = corner + i * across;
    }
}
