/* Expansions of the primitives of layers. */
#include <math.h>

#include "ir/attributes.h"
#include "native/export/lowering.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/conv.h"
#include "ops/primitives/pool.h"
#include "ops/primitives/rows.h"

static ambi_tensor *decomposed(const ambi_site *site) {
    const ambi_node *node = site->node;
    node->primitive->decompose(site->in, node->in_count, site->attributes, site->out);
    return node->out_count ? site->out[0] : ambi_boolean(true);
}

static ambi_tensor *layer_norm(const ambi_site *site) {
    bool is_plain = ambi_attribute_of(site, "centered") && ambi_axis_size(site->in[0], -1) != 0 &&
                    ambi_dtype_of(site->in[0]) != AMBI_FLOAT64;
    return is_plain ? NULL : decomposed(site);
}

static ambi_tensor *cross_entropy(const ambi_site *site) {
    ambi_tensor *labels = site->in[1], *classes = N(ambi_axis_size(site->in[0], -1));
    ambi_tensor *outside = OR(ambi_less(labels, N(0)), ambi_greater_equal(labels, classes));
    ambi_tensor *counts =
        ambi_not_equal(labels, ambi_integer(ambi_attribute_of(site, "ignore_index")));
    ambi_refuse_if(AND(outside, counts), AMBI_INDEX_ERROR, "cross_entropy",
                   "a label is not among the classes", NULL);
    return decomposed(site);
}

/* The decomposition spells the softmax out, for the sake of outputs that only gradients read. */
static ambi_tensor *attention(const ambi_site *site) {
    const ambi_attention_attributes *a = site->attributes;
    if (ambi_is_wanted(site, 1) || ambi_is_wanted(site, 2))
        return decomposed(site);
    ambi_tensor *mask = site->node->in_count > 3 ? site->in[3] : NULL;
    ambi_tensor *scores = ambi_attention_scores(site->in[0], site->in[1], mask, a);
    ambi_tensor *weights = ambi_softmax(scores, -1);
    if (mask && !a->nan_if_blind)
        weights = IF(ambi_equal(scores, K(-INFINITY)), K(0), weights);
    return ambi_matmul(weights, site->in[2]);
}

/* Images. Each primitive becomes a channels-first twin between transpositions, which Simplify then
 * cancels with those around the original. A twin has one output, and cannot run. */

#define TO_CHANNELS_FIRST AMBI_DIMS(0, 3, 1, 2)
#define TO_CHANNELS_LAST AMBI_DIMS(0, 2, 3, 1)

typedef struct {
    ambi_primitive primitive;
    const ambi_primitive *original;
} twin;

static void infer_twin(const ambi_launch *call, ambi_type *type) {
    const ambi_dim *x = call->in->shape;
    ambi_dim last[] = {x[0], x[2], x[3], x[1]};
    ambi_array in[] = {{NULL, call->in->dtype, 4, last}, call->in[call->in_count - 1]};
    ambi_launch launch = *call;
    ambi_type types[2];
    launch.primitive = ((const twin *)call->primitive)->original;
    launch.in = in;
    launch.out_count = launch.primitive->outputs;
    if (!ambi_infer(&launch, types))
        return;
    const ambi_dim *y = types->shape.at;
    *type = (ambi_type){types->dtype, AMBI_DIMS(y[0], y[3], y[1], y[2])};
}

static twin twins[] = {
    {{.name = "conv_nchw"}, &ambi_conv_primitive},
    {{.name = "conv_transpose_nchw"}, &ambi_conv_input_grad_primitive},
    {{.name = "max_pool_nchw"}, &ambi_max_pool_primitive},
    {{.name = "avg_pool_nchw"}, &ambi_avg_pool_primitive},
};

__attribute__((constructor)) static void complete_twins(void) {
    for (twin *t = twins; t < twins + AMBI_COUNT(twins); t++)
        t->primitive = (ambi_primitive){t->primitive.name, t->original->fields, t->original->inputs,
                                        .outputs = 1, .infer = infer_twin};
}

static ambi_tensor *channels_first(const ambi_site *site, const void *attributes) {
    const twin *t = twins;
    while (t->original != site->node->primitive)
        t++;
    int count = site->node->in_count;
    ambi_tensor *in[] = {ambi_transpose(site->in[0], TO_CHANNELS_FIRST), site->in[count - 1]};
    return ambi_transpose(ambi_apply(&t->primitive, attributes, in, count), TO_CHANNELS_LAST);
}

static ambi_tensor *conv(const ambi_site *site) {
    return channels_first(site, site->attributes);
}

/* The twin's padding tells the size of its result, with no remainder. */
static ambi_tensor *conv_transpose(const ambi_site *site) {
    ambi_conv_attributes a = *(const ambi_conv_attributes *)site->attributes;
    for (int axis = 0; axis < 2; axis++) {
        ambi_dim span =
            ambi_dilated_size(ambi_axis_size(site->in[1], 2 + axis), a.dilation.at[axis]);
        ambi_dim steps = ambi_dim_multiply(
            ambi_dim_subtract(ambi_axis_size(site->in[0], 1 + axis), 1), a.stride.at[axis]);
        a.after.at[axis] = ambi_dim_subtract(ambi_dim_add(steps, span),
                                             ambi_dim_add(a.before.at[axis], a.size.at[axis]));
    }
    return channels_first(site, &a);
}

/* Pooling. What ONNX's operators cannot do is done on a copy of each window. */

typedef struct {
    ambi_tensor *at, *inside; /* [outputs, taps]; `at` is always in range */
    ambi_tensor *counts;      /* [outputs, 1]: what an average divides by */
} taps;

static taps taps_along(const ambi_pool_attributes *a, int axis, ambi_dim length, ambi_dim outputs) {
    ambi_tensor *each = ambi_positions(outputs, 2), *at, *end = N(length);
    if (a->adaptive) {
        ambi_dim most = ambi_dim_add(ambi_dim_divide(length, ambi_dim_max(outputs, 1)), 2);
        ambi_tensor *scaled = MUL(each, N(length));
        at = ADD(ambi_floor_divide(scaled, N(outputs)), ambi_iota(most));
        end = ADD(ambi_floor_divide(ADD(scaled, SUB(N(length), N(1))), N(outputs)), N(1));
    } else {
        at = ADD(SUB(MUL(each, N(a->stride.at[axis])), N(a->padding.at[axis])),
                 MUL(ambi_iota(a->window.at[axis]), N(a->dilation.at[axis])));
    }
    ambi_tensor *inside = AND(ambi_greater_equal(at, N(0)), ambi_less(at, end));
    ambi_tensor *counted = a->count_padding && !a->adaptive
                               ? ambi_less(at, N(ambi_dim_add(length, a->padding.at[axis])))
                               : inside;
    return (taps){IF(inside, at, N(0)), inside, ambi_row_sum(counted)};
}

/* These broadcast to [batch, rows, taps, columns, taps, channels]. */
typedef struct {
    ambi_tensor *values, *inside, *pixels;
    ambi_tensor *counts; /* [rows, columns, 1] */
} windows;

#define TAPS AMBI_DIMS(-4, -2)

static windows windows_of(const ambi_site *site) {
    ambi_tensor *x = site->in[0];
    ambi_dim height = ambi_axis_size(x, 1), width = ambi_axis_size(x, 2);
    ambi_dims size = ambi_pool_output_size("pool", site->attributes, height, width);
    taps rows = taps_along(site->attributes, 0, height, size.at[0]);
    taps columns = taps_along(site->attributes, 1, width, size.at[1]);
    ambi_dims after_rows = AMBI_DIMS(2, 3, 4), last = AMBI_DIMS(2);
    return (windows){
        ambi_take(ambi_take(x, rows.at, 1), columns.at, 3),
        AND(ambi_expand_dims(rows.inside, after_rows), ambi_expand_dims(columns.inside, last)),
        ADD(MUL(ambi_expand_dims(rows.at, after_rows), N(width)),
            ambi_expand_dims(columns.at, last)),
        MUL(ambi_expand_dims(rows.counts, last), columns.counts)};
}

static bool has_symbols(const ambi_tensor *x) {
    return ambi_dim_is_symbol(ambi_axis_size(x, 1)) || ambi_dim_is_symbol(ambi_axis_size(x, 2));
}

/* Whether a twin can take the node, and its attributes. Runtimes disagree on the last window of
 * ceil_mode where that starts in the padding, and on what it counts. */
static bool suits_twin(const ambi_site *site, ambi_pool_attributes *a) {
    const ambi_tensor *x = site->in[0];
    *a = *(const ambi_pool_attributes *)site->attributes;
    if (ambi_dtype_of(x) != AMBI_FLOAT32 || a->divisor || (a->adaptive && has_symbols(x)) ||
        ambi_attributes_have_symbols(site->node->primitive, a))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        ambi_dim length = ambi_axis_size(x, 1 + axis);
        if (a->adaptive && (a->size.at[axis] == 0 || length % a->size.at[axis] != 0))
            return false;
        if (a->adaptive) {
            a->window.at[axis] = a->stride.at[axis] = length / a->size.at[axis];
            a->dilation.at[axis] = 1;
        }
        if (a->ceil_mode &&
            (a->count_padding || a->padding.at[axis] + a->stride.at[axis] > a->window.at[axis]))
            return false;
    }
    a->adaptive = false;
    a->size = AMBI_NO_DIMS;
    return true;
}

static bool is_global(const ambi_pool_attributes *a) {
    return a->adaptive && a->size.at[0] == 1 && a->size.at[1] == 1;
}

static ambi_tensor *avg_pool(const ambi_site *site) {
    ambi_pool_attributes a;
    if (suits_twin(site, &a))
        return channels_first(site, &a);
    if (is_global(site->attributes))
        return ambi_mean(site->in[0], AMBI_DIMS(1, 2), AMBI_DEFAULT_DTYPE, true);
    windows w = windows_of(site);
    return DIV(ambi_sum(IF(w.inside, w.values, K(0)), TAPS, AMBI_DEFAULT_DTYPE, false),
               a.divisor ? N(a.divisor) : w.counts);
}

/* The place is that of the first maximum, or of the last NaN. */
static ambi_tensor *max_pool(const ambi_site *site) {
    ambi_pool_attributes a;
    if (!ambi_is_wanted(site, 1) && suits_twin(site, &a))
        return channels_first(site, &a);
    if (!ambi_is_wanted(site, 1) && is_global(site->attributes))
        return ambi_max(site->in[0], AMBI_DIMS(1, 2), true);
    windows w = windows_of(site);
    bool is_real = ambi_is_of_kind(w.values, AMBI_REAL);
    ambi_tensor *values = IF(w.inside, w.values, is_real ? K(-INFINITY) : ambi_integer(INT64_MIN));
    ambi_tensor *best = ambi_max(values, TAPS, true);
    ambi_tensor *wins = AND(w.inside, ambi_equal(values, best));
    ambi_tensor *first = ambi_min(IF(wins, w.pixels, ambi_integer(INT64_MAX)), TAPS, false);
    ambi_tensor *last_nan = ambi_max(IF(ambi_isnan(values), w.pixels, N(-1)), TAPS, false);
    site->out[1] =
        ambi_astype(IF(ambi_less(last_nan, N(0)), first, last_nan), site->node->out[1]->type.dtype);
    return ambi_squeeze(best, TAPS);
}

/* Effects */

static ambi_tensor *dropped(const ambi_site *site) {
    (void)site;
    return ambi_boolean(true);
}

static ambi_tensor *check_probabilities(const ambi_site *site) {
    ambi_tensor *x = site->in[0];
    ambi_refuse_if(OR(ambi_less(x, K(0)), ambi_greater(x, K(1))), AMBI_VALUE_ERROR,
                   "binary_cross_entropy", "a probability is outside [0, 1]", NULL);
    return ambi_zeros(AMBI_NO_DIMS, ambi_dtype_of(x));
}

const ambi_lowering_rule ambi_layer_expansions[] = {
    {"layer_norm", layer_norm},
    {"cross_entropy", cross_entropy},
    {"attention", attention},
    {"conv", conv},
    {"conv_input_grad", conv_transpose},
    {"avg_pool", avg_pool},
    {"max_pool", max_pool},
    {"partition", decomposed},
    {"sort", decomposed},
    {"softmax_grad", decomposed},
    {"log_softmax_grad", decomposed},
    {"layer_norm_grad", decomposed},
    {"cross_entropy_grad", decomposed},
    {"attention_grad", decomposed},
    {"print", dropped},
    {"check_probabilities", check_probabilities},
    {0},
};
