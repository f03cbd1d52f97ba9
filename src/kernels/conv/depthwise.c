/* Depthwise convolutions have no products of matrices in them, so vectors run along the channels,
 * and the weight is turned into [tap, channel] to suit. All three kernels walk the same links from
 * a row of y to the rows of x under it, and differ in which of the three arrays they add to. */
#include <string.h>

#include "base/threads.h"
#include "kernels/conv/common.h"
#include "kernels/convert.h"

enum { BAND_BYTES = 16384, GRAIN = 1 << 16 };

typedef enum { TO_X, TO_WEIGHT, TO_Y } target;

typedef struct {
    const ambi_conv_job *job;
    target target;
    char *taps; /* for TO_WEIGHT, one set for each part */
    int64_t pixel_bytes;
} walk;

static void add_contact(const walk *w, ambi_conv_contact contact, char *tap) {
    const ambi_conv *conv = w->job->conv;
    const ambi_run_kernels *kernels = ambi_run_kernels_for(conv->dtype);
    int64_t channels = conv->groups;
    for (int64_t row = 0; row < contact.rows; row++) {
        int64_t x_pixel = contact.x_pixel + row * conv->rows.stride * conv->columns.input;
        int64_t y_pixel = contact.y_pixel + row * conv->columns.output;
        ambi_run x = {w->job->x + x_pixel * w->pixel_bytes, conv->columns.stride * channels};
        ambi_run y = {w->job->y + y_pixel * w->pixel_bytes, channels}, weight = {tap, 0};
        if (w->target == TO_Y)
            kernels->add_products(y, x, weight, contact.columns, channels);
        else if (w->target == TO_X)
            kernels->add_products(x, y, weight, contact.columns, channels);
        else
            kernels->add_products(weight, x, y, contact.columns, channels);
    }
}

/* The part of x that a tap links to a rectangle of y. */
static ambi_area under(const ambi_conv *conv, ambi_area region, int64_t tap) {
    const ambi_window *windows[] = {&conv->rows, &conv->columns};
    ambi_range *ranges[] = {&region.rows, &region.columns};
    int64_t taps[] = {tap / conv->columns.size, tap % conv->columns.size};
    for (int axis = 0; axis < 2; axis++) {
        int64_t first = ambi_window_input(windows[axis], ranges[axis]->first, taps[axis]);
        int64_t last = ambi_window_input(windows[axis], ranges[axis]->end - 1, taps[axis]);
        *ranges[axis] =
            (ambi_range){ambi_max64(first, 0), ambi_min64(last + 1, windows[axis]->input)};
    }
    return region;
}

/* Bands are of x when that is the result, and otherwise of y. */
static void run_part(void *context, int part, int parts) {
    const walk *w = context;
    const ambi_conv_job *job = w->job;
    const ambi_conv *conv = job->conv;
    bool to_x = w->target == TO_X;
    int64_t height = to_x ? conv->rows.input : conv->rows.output;
    int64_t width = to_x ? conv->columns.input : conv->columns.output;
    int64_t count = conv->batch * height * width,
            limit = ambi_max64(BAND_BYTES / w->pixel_bytes, 8);
    char *taps = w->taps + (w->target == TO_WEIGHT ? part * job->taps * w->pixel_bytes : 0);
    ambi_range pixels = {ambi_part_start(count, part, parts),
                         ambi_part_start(count, part + 1, parts)};
    while (pixels.first < pixels.end) {
        ambi_range band = ambi_take_band(&pixels, width, limit);
        if (w->target != TO_WEIGHT)
            memset((to_x ? job->x : job->y) + band.first * w->pixel_bytes, 0,
                   (size_t)((band.end - band.first) * w->pixel_bytes));
        for (ambi_range rest = band; rest.first < rest.end;) {
            ambi_area region = ambi_take_area(&rest, height, width);
            for (int64_t tap = 0; tap < job->taps; tap++) {
                ambi_area of_x = to_x ? region : under(conv, region, tap);
                add_contact(w, ambi_conv_contact_of(conv, &of_x, tap), taps + tap * w->pixel_bytes);
            }
        }
        ambi_conv_finish(job, band, 0, conv->groups);
    }
}

static void run(const ambi_conv_job *job, target to) {
    const ambi_conv *conv = job->conv;
    int parts = ambi_parts(job->y_pixels * conv->groups, ambi_ceil_div(GRAIN, job->taps));
    int64_t count = job->taps * conv->groups,
            bytes = (to == TO_WEIGHT ? parts : 1) * count * job->size;
    walk w = {job, to, ambi_buffer_zeros(bytes), conv->groups * job->size};
    if (!w.taps)
        return;
    ambi_patch by_tap = {w.taps, conv->dtype, w.pixel_bytes, job->size};
    ambi_patch by_channel = {job->weight, conv->dtype, job->size, job->taps * job->size};
    if (to != TO_WEIGHT)
        ambi_convert_patch(by_tap, by_channel, job->taps, conv->groups);
    ambi_parallel(parts, run_part, &w);
    if (to == TO_WEIGHT) {
        for (int part = 1; part < parts; part++)
            ambi_run_kernels_for(conv->dtype)
                ->add(w.taps, 1, w.taps + part * count * job->size, count);
        ambi_convert_patch(by_channel, by_tap, job->taps, conv->groups);
    }
    ambi_buffer_free(w.taps, bytes);
}

void ambi_depthwise_forward(const ambi_conv_job *job) {
    run(job, TO_Y);
}

void ambi_depthwise_to_input(const ambi_conv_job *job) {
    run(job, TO_X);
}

void ambi_depthwise_to_weight(const ambi_conv_job *job) {
    run(job, TO_WEIGHT);
}
