/* Attention, softmax and normalisation that were written out by hand, as the primitives for them.
 * Each keeps the formula's infinities, NaN and gradients. */
#include <math.h>

#include "compiler/native/native.h"
#include "dispatch/markers.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/rows.h"

/* Matching. Each function takes NULL, and gives NULL or false if the value is not of its form. */

#define INNER(block, value, row) ambi_inner_node(block, value, AMBI_ROW_PRIMITIVE(row))
#define IS(node, row) ((node) && (node)->primitive == AMBI_ROW_PRIMITIVE(row))

static const ambi_value *input(const ambi_node *node, int index) {
    return node ? node->in[index] : NULL;
}

static const ambi_node *inner(const ambi_survey *block, const ambi_value *value) {
    return value && value->producer ? ambi_inner_node(block, value, value->producer->primitive)
                                    : NULL;
}

/* The same for a value that only the pattern reads. */
static const ambi_node *unshared(const ambi_survey *block, const ambi_value *value, int uses) {
    return value && ambi_facts_of(block, value)->uses == uses ? inner(block, value) : NULL;
}

static bool is_one_element(const ambi_survey *block, const ambi_value *value, double *number) {
    const ambi_tensor *constant = value ? ambi_facts_of(block, value)->constant : NULL;
    if (!constant || ambi_element_count(constant) != 1)
        return false;
    const void *data = constant->array.data;
    *number = value->type.dtype == AMBI_FLOAT32   ? *(const float *)data
              : value->type.dtype == AMBI_FLOAT64 ? *(const double *)data
                                                  : NAN;
    return !isnan(*number);
}

static bool is_number(const ambi_survey *block, const ambi_value *value, double *number) {
    return value && value->type.ndim == 0 && is_one_element(block, value, number);
}

/* x, for x * number or x / number. */
static const ambi_value *scaled(const ambi_survey *block, const ambi_node *node, double *factor) {
    if (IS(node, divide) && is_number(block, node->in[1], factor)) {
        *factor = 1 / *factor;
        return node->in[0];
    }
    for (int side = 0; side < 2 && IS(node, multiply); side++)
        if (is_number(block, node->in[!side], factor))
            return node->in[side];
    return NULL;
}

/* x, for a reduction along the last axis of x. */
static const ambi_value *reduced(const ambi_survey *block, const ambi_value *value,
                                 const ambi_primitive *reduction) {
    const ambi_node *node = ambi_inner_node(block, value, reduction);
    const ambi_value *x = input(node, 0);
    return x && x->type.ndim > 0 && x->type.dtype == value->type.dtype &&
                   ((const ambi_reduce_attributes *)node->attributes)->axes ==
                       INT64_C(1) << (x->type.ndim - 1)
               ? x
               : NULL;
}

static const ambi_value *averaged(const ambi_survey *block, const ambi_value *value) {
    double factor = 0;
    const ambi_value *x =
        reduced(block, scaled(block, inner(block, value), &factor), &ambi_sum_primitive);
    double product = x ? factor * (double)x->type.shape[x->type.ndim - 1] : 0;
    return fabs(product - 1) <= (x && x->type.dtype == AMBI_FLOAT32 ? 0x1p-23 : 0x1p-52) ? x : NULL;
}

/* With no gradients recorded, each use of an input has a marker of its own. */
static bool are_same(const ambi_value *a, const ambi_value *b) {
    const ambi_primitive *stop = &ambi_stop_gradient_primitive;
    return a && b &&
           (a == b || (a->producer && a->producer->primitive == stop && b->producer &&
                       b->producer->primitive == stop && a->producer->in[0] == b->producer->in[0]));
}

/* Softmax: x, for softmax(x) or for e / sum(e) with e = exp(x - max(x)). Stores x's uses there. */
static const ambi_value *softened(const ambi_survey *block, const ambi_node *node, int *uses) {
    *uses = 1;
    if (node && node->primitive == &ambi_softmax_primitive)
        return node->in[0];
    if (!IS(node, divide) || reduced(block, node->in[1], &ambi_sum_primitive) != node->in[0])
        return NULL;
    const ambi_node *powers = unshared(block, node->in[0], 2);
    const ambi_node *gap = IS(powers, exp) ? INNER(block, powers->in[0], subtract) : NULL;
    const ambi_value *peak = input(gap, 1);
    if (ambi_inner_node(block, peak, &ambi_stop_gradient_primitive))
        peak = peak->producer->in[0];
    *uses = 2;
    return gap && are_same(reduced(block, peak, &ambi_max_primitive), gap->in[0]) ? gap->in[0]
                                                                                  : NULL;
}

/* Attention: softmax(mask(scale * query @ key^T)) @ value */

typedef struct {
    const ambi_node *product;
    const ambi_value *mask; /* added, or a condition */
    bool hides;             /* what the condition is where `fill` replaces a score */
    double fill;
    ambi_attention_attributes attributes;
} scoring;

static bool find_product(const ambi_survey *block, const ambi_node *node, scoring *s) {
    double factor;
    const ambi_value *unscaled = scaled(block, node, &factor);
    s->attributes.scale = unscaled ? factor : 1;
    s->product = unscaled ? unshared(block, unscaled, 1) : node;
    return s->product && s->product->primitive == &ambi_matmul_primitive &&
           !((const ambi_matmul_attributes *)s->product->attributes)->transpose_a &&
           isfinite(s->attributes.scale) && s->attributes.scale > 0;
}

static bool find_scoring(const ambi_survey *block, const ambi_node *node, scoring *s) {
    bool adds = IS(node, add),
         chooses = node && node->primitive == &ambi_where_elementwise.primitive;
    if (!adds && !chooses)
        return find_product(block, node, s);
    s->attributes.mask_replaces = chooses;
    for (int side = 0; side < 2; side++) {
        const ambi_value *scores = node->in[chooses + side], *other = node->in[chooses + !side];
        s->mask = adds ? other : node->in[0];
        s->hides = side;
        if ((adds || (is_number(block, other, &s->fill) && s->fill != 0)) &&
            ambi_same_shape(&scores->type, &node->out[0]->type) &&
            find_product(block, unshared(block, scores, 1), s))
            return true;
    }
    return false;
}

/* The node of p, for where(isnan(p), 0, p). PyTorch exports attention so, for queries that see no
 * key. Those get no gradient here, as in PyTorch, where this formula's would be NaN. */
static const ambi_node *without_nan(const ambi_survey *block, const ambi_node *node) {
    if (!node || node->primitive != &ambi_where_elementwise.primitive)
        return NULL;
    const ambi_node *test = unshared(block, node->in[0], 1);
    double fill;
    return IS(test, isnan) && test->in[0] == node->in[2] &&
                   is_one_element(block, node->in[1], &fill) && fill == 0 &&
                   ambi_same_shape(&node->in[2]->type, &node->out[0]->type)
               ? unshared(block, node->in[2], 2)
               : NULL;
}

/* The result with weights of 0 in the rows where they are NaN, as then their total is. */
static ambi_tensor *with_rows_cleared(ambi_tensor *const *out, ambi_tensor *values) {
    ambi_tensor *terms = ambi_multiply(values, ambi_scalar(0));
    return ambi_where(ambi_isnan(out[2]), ambi_sum(terms, AMBI_DIMS(-2), AMBI_DEFAULT_DTYPE, true),
                      out[0]);
}

static ambi_tensor *for_each_head(ambi_tensor *x, ambi_dims shape, ambi_dim rows,
                                  ambi_dim columns) {
    shape.at[shape.count - 2] = rows;
    shape.at[shape.count - 1] = columns;
    return ambi_broadcast_to(x, shape);
}

static ambi_tensor *attention(const ambi_survey *block, const ambi_node *node,
                              ambi_tensor *const *tensors) {
    const ambi_matmul_attributes *second = node->attributes;
    int uses;
    const ambi_node *last = unshared(block, node->in[0], 1), *cleared = without_nan(block, last);
    scoring s = {.attributes = {.nan_if_blind = !cleared}};
    const ambi_value *scores = softened(block, cleared ? cleared : last, &uses);
    const ambi_array *weights = &node->in[0]->type, *result = &node->out[0]->type;
    if (!scores || second->transpose_a || !find_scoring(block, unshared(block, scores, uses), &s) ||
        !ambi_same_shape(&(ambi_array){.ndim = weights->ndim - 1, .shape = weights->shape},
                         &(ambi_array){.ndim = result->ndim - 1, .shape = result->shape}))
        return NULL;
    const ambi_matmul_attributes *first = s.product->attributes;
    ambi_tensor *in[4] = {tensors[s.product->in[0]->id],
                          ambi_oriented(tensors[s.product->in[1]->id], !first->transpose_b),
                          ambi_oriented(tensors[node->in[1]->id], second->transpose_b),
                          s.mask ? tensors[s.mask->id] : NULL};
    if (s.attributes.mask_replaces) {
        ambi_tensor *terms[] = {ambi_zeros(AMBI_NO_DIMS, result->dtype), ambi_scalar(s.fill)};
        in[3] = ambi_where(in[3], terms[s.hides], terms[!s.hides]);
    }
    ambi_dims shape = ambi_shape(tensors[node->in[0]->id]);
    for (int i = 0; i < 3; i++)
        in[i] = for_each_head(in[i], shape, ambi_axis_size(in[i], -2), ambi_axis_size(in[i], -1));
    in[3] = s.mask ? ambi_broadcast_to(in[3], shape) : NULL;
    ambi_tensor *out[3];
    ambi_apply_many(&ambi_attention_primitive, &s.attributes, in, s.mask ? 4 : 3, out, 3);
    return cleared ? with_rows_cleared(out, in[2]) : out[0];
}

/* Normalisation: d / sqrt(mean(d * d) + eps) * weight + bias, where d is x or x - mean(x) */

typedef struct {
    const ambi_value *x, *weight, *bias;
    ambi_layer_norm_attributes attributes;
} norm;

static const ambi_value *centered(const ambi_survey *block, const ambi_value *value) {
    const ambi_node *gap = INNER(block, value, subtract);
    return gap && are_same(averaged(block, gap->in[1]), gap->in[0]) ? gap->in[0] : NULL;
}

/* v, for 1 / sqrt(v). */
static const ambi_value *inverse_root(const ambi_survey *block, const ambi_value *value) {
    const ambi_node *node = inner(block, value);
    double number;
    if (IS(node, divide) && is_number(block, node->in[0], &number) && number == 1)
        return input(INNER(block, node->in[1], sqrt), 0);
    bool is_power = IS(node, power) && is_number(block, node->in[1], &number) && number == -0.5;
    return is_power || IS(node, rsqrt) ? node->in[0] : NULL;
}

static bool find_spread(const ambi_survey *block, const ambi_value *gaps,
                        const ambi_value *variance, norm *n) {
    const ambi_node *sum = INNER(block, variance, add);
    int side = sum && is_number(block, sum->in[0], &n->attributes.eps);
    if (!sum || !is_number(block, sum->in[!side], &n->attributes.eps) || !(n->attributes.eps > 0))
        return false;
    const ambi_node *square = INNER(block, averaged(block, sum->in[side]), multiply);
    if (!square)
        return false;
    n->x = centered(block, gaps);
    n->attributes.centered = are_same(n->x, centered(block, square->in[0])) &&
                             are_same(n->x, centered(block, square->in[1]));
    n->x = n->attributes.centered ? n->x : gaps;
    return n->attributes.centered ||
           (are_same(gaps, square->in[0]) && are_same(gaps, square->in[1]));
}

static bool find_plain_norm(const ambi_survey *block, const ambi_node *node, norm *n) {
    if (IS(node, divide))
        return find_spread(block, node->in[0], input(INNER(block, node->in[1], sqrt), 0), n);
    for (int side = 0; side < 2 && IS(node, multiply); side++)
        if (find_spread(block, node->in[side], inverse_root(block, node->in[!side]), n))
            return true;
    return false;
}

/* For a node that combines an unshared value with one row, stores the row and gives the other. */
static const ambi_node *beside_row(const ambi_survey *block, const ambi_node *node,
                                   const ambi_value **row) {
    const ambi_array *type = &node->out[0]->type;
    for (int side = 0; side < 2; side++) {
        *row = node->in[!side];
        if ((*row)->type.ndim == 1 && (*row)->type.shape[0] == type->shape[type->ndim - 1] &&
            ambi_same_shape(&node->in[side]->type, type) && unshared(block, node->in[side], 1))
            return node->in[side]->producer;
    }
    return NULL;
}

static ambi_tensor *normalization(const ambi_survey *block, const ambi_node *node,
                                  ambi_tensor *const *tensors) {
    norm n = {0};
    if (IS(node, add))
        node = beside_row(block, node, &n.bias);
    if (!find_plain_norm(block, node, &n) &&
        !(IS(node, multiply) && find_plain_norm(block, beside_row(block, node, &n.weight), &n)))
        return NULL;
    ambi_tensor *in[3] = {tensors[n.x->id]};
    int count = 1;
    if ((n.attributes.has_weight = n.weight != NULL))
        in[count++] = tensors[n.weight->id];
    if ((n.attributes.has_bias = n.bias != NULL))
        in[count++] = tensors[n.bias->id];
    return ambi_apply(&ambi_layer_norm_primitive, &n.attributes, in, count);
}

/* Half types are left alone, as each node of a formula rounds. */
ambi_tensor *ambi_recognize_idiom(const ambi_survey *block, const ambi_node *node,
                                  ambi_tensor *const *tensors) {
    const ambi_array *type = &node->out[0]->type;
    if (type->ndim == 0 || (type->dtype != AMBI_FLOAT32 && type->dtype != AMBI_FLOAT64))
        return NULL;
    if (node->primitive == &ambi_matmul_primitive)
        return attention(block, node, tensors);
    int uses;
    const ambi_value *scores = IS(node, divide) ? softened(block, node, &uses) : NULL;
    return scores ? ambi_apply(&ambi_softmax_primitive, NULL, &tensors[scores->id], 1)
                  : normalization(block, node, tensors);
}
