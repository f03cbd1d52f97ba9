/* What the convolution kernels share: the division of work, the matrix of patches, and loops over
 * runs of pixels. */
#pragma once

#include "kernels/conv/conv.h"
#include "kernels/panel.h"

/* One call of a kernel. It writes one of the three arrays. */
typedef struct {
    const ambi_conv *conv;
    char *x, *weight, *y;
    const ambi_epilogue *epilogue;
    const ambi_panel_kernels *kernels;
    int64_t size; /* of an element */
    int64_t taps; /* of a window */
    int64_t x_pixels, y_pixels, x_channels, y_channels;
} ambi_conv_job;

ambi_conv_job ambi_conv_start(const ambi_conv *conv, const void *x, const void *weight,
                              const void *y, const ambi_epilogue *epilogue);

/* How many threads the job is worth. */
int ambi_conv_parts(const ambi_conv_job *job);

void ambi_conv_finish(const ambi_conv_job *job, ambi_range pixels, int64_t channel,
                      int64_t channels);

/* A thread's share of a result whose groups have `channels` each. Every group has its own panels.
 */
typedef struct {
    ambi_range pixels, panels;
} ambi_conv_share;

/* Into how many ranges the panels are best cut. It divides `parts`. */
int ambi_conv_panel_parts(const ambi_conv_job *job, int64_t pixels, int64_t channels, int parts);

ambi_conv_share ambi_conv_share_of(const ambi_conv_job *job, int64_t pixels, int64_t channels,
                                   int panel_parts, int part, int parts);

/* Adjacent channels of one group, whose weights are packed together. */
typedef struct {
    int64_t group, first, count;
} ambi_conv_block;

/* The most channels that a block may have, for `depth` weights each to stay in cache. */
int64_t ambi_conv_block_limit(const ambi_conv_job *job, int64_t channels, int64_t depth);

/* Takes a block of at most `limit` channels off the front of `panels`. */
ambi_conv_block ambi_conv_take_block(const ambi_conv_job *job, ambi_range *panels, int64_t channels,
                                     int64_t limit);

/* A result cut into tasks, each a band of pixels in a block of channels. */
typedef struct {
    int64_t pixels, channels; /* in all, and in a group */
    int64_t band, block;      /* the most of each in a task */
    int64_t bands, blocks;    /* in all, and in a group */
    int64_t tasks;
    int parts;
} ambi_conv_grid;

/* The images are `width` wide, and each channel has `depth` weights. */
ambi_conv_grid ambi_conv_grid_for(const ambi_conv_job *job, int64_t pixels, int64_t width,
                                  int64_t most_pixels, int64_t channels, int64_t depth);

ambi_range ambi_conv_task_pixels(const ambi_conv_grid *grid, int64_t task);
ambi_conv_block ambi_conv_task_block(const ambi_conv_grid *grid, int64_t task);

/* The matrix of patches has a row for each pixel of a band of y, and a column for each channel and
 * tap. Element (p, k) is data[pixels[p] + taps[k]], where `data` is x itself or, if windows reach
 * into the padding, a padded copy of what lies under the band. */
typedef struct {
    const void *data;
    int64_t *pixels, *taps; /* `taps` is in the weight's order */
    int64_t band;           /* the most pixels at a time */
    int64_t bytes;          /* of workspace */
    int64_t pixel_stride, row_stride;
    bool padded;
    char *copy;
} ambi_patches;

ambi_patches ambi_patches_plan(const ambi_conv_job *job, int64_t most_pixels);
void ambi_patches_attach(ambi_patches *patches, const ambi_conv_job *job, char *workspace);

/* Makes it describe `band`, as ambi_take_band gave it, for one group. */
void ambi_patches_load(ambi_patches *patches, const ambi_conv_job *job, ambi_range band,
                       int64_t group);

/* The pixels of y that meet a rectangle of x at one tap, and where in x the first of them does. */
typedef struct {
    int64_t rows, columns; /* both 0 if there are none */
    int64_t x_pixel, y_pixel;
} ambi_conv_contact;

ambi_conv_contact ambi_conv_contact_of(const ambi_conv *conv, const ambi_area *region, int64_t tap);

/* Depthwise convolutions, with one input and one output in each group, have kernels of their own.
 */

static inline bool ambi_conv_is_depthwise(const ambi_conv *conv) {
    return conv->groups > 1 && conv->inputs == 1 && conv->outputs == 1;
}

void ambi_depthwise_forward(const ambi_conv_job *job);
void ambi_depthwise_to_input(const ambi_conv_job *job);
void ambi_depthwise_to_weight(const ambi_conv_job *job);

/* Loops over `count` pixels, each `step` elements after the last. */

typedef struct {
    void *data;
    int64_t step;
} ambi_run;

typedef struct {
    /* to += a * b, channel by channel. Either `to` or `b` has a step of 0. */
    void (*add_products)(ambi_run to, ambi_run a, ambi_run b, int64_t count, int64_t channels);
    /* to[i * step] += from[i] */
    void (*add)(void *to, int64_t step, const void *from, int64_t count);
} ambi_run_kernels;

typedef struct {
    ambi_run_kernels f32, f64;
} ambi_run_table;

AMBI_ISA_DECLARE(ambi_run_table, ambi_runs);

static inline const ambi_run_kernels *ambi_run_kernels_for(ambi_dtype dtype) {
    const ambi_run_table *table = AMBI_ISA_PICK(ambi_runs);
    return dtype == AMBI_FLOAT64 ? &table->f64 : &table->f32;
}
