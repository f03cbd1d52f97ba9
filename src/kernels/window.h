/* Windows that slide over dense, channels-last images: [batch, height, width, channels].
 *
 * A pixel is numbered by its place in the whole batch, so a batch is a matrix of pixels by
 * channels. */
#pragma once

#include "base/memory.h"
#include "kernels/array.h"

typedef struct {
    int64_t first, end;
} ambi_range;

/* Along one axis, tap t of output o lies at input o * stride - before + t * dilation. */
typedef struct {
    int64_t input, output; /* lengths */
    int64_t size, stride, dilation, before;
} ambi_window;

static inline int64_t ambi_window_input(const ambi_window *window, int64_t output, int64_t tap) {
    return output * window->stride - window->before + tap * window->dilation;
}

/* How much of the input lies under `outputs` adjacent windows. */
static inline int64_t ambi_window_span(const ambi_window *window, int64_t outputs) {
    return (outputs - 1) * window->stride + (window->size - 1) * window->dilation + 1;
}

/* The outputs whose `tap` lies within `inputs`. If there are none, end may be less than first. */
static inline ambi_range ambi_window_outputs(const ambi_window *window, int64_t tap,
                                             ambi_range inputs) {
    int64_t origin = ambi_window_input(window, 0, tap);
    int64_t first = ambi_ceil_div(ambi_max64(inputs.first - origin, 0), window->stride);
    int64_t end = ambi_ceil_div(ambi_max64(inputs.end - origin, 0), window->stride);
    return (ambi_range){first, ambi_min64(end, window->output)};
}

/* A rectangle of one image. */
typedef struct {
    int64_t image;
    ambi_range rows, columns;
} ambi_area;

/* Takes the largest rectangle off the front of `pixels`: whole rows, or else part of one. */
static inline ambi_area ambi_take_area(ambi_range *pixels, int64_t height, int64_t width) {
    int64_t line = pixels->first / width, column = pixels->first % width, row = line % height;
    int64_t count = pixels->end - pixels->first;
    int64_t columns = ambi_min64(count, width - column);
    int64_t rows = columns < width ? 1 : ambi_min64(count / width, height - row);
    pixels->first += rows * columns;
    return (ambi_area){line / height, {row, row + rows}, {column, column + columns}};
}

/* Takes a band of at most `limit` pixels off the front of `pixels`: whole rows, of any number of
 * images, or else part of one row. */
static inline ambi_range ambi_take_band(ambi_range *pixels, int64_t width, int64_t limit) {
    int64_t first = pixels->first, count = ambi_min64(limit, pixels->end - first);
    int64_t column = first % width;
    pixels->first +=
        column || count < width ? ambi_min64(count, width - column) : count - count % width;
    return (ambi_range){first, pixels->first};
}
