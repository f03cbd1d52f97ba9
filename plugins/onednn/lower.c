/* From steps to primitives.
 *
 * oneDNN names an image's axes [batch, channels, height, width] whatever its layout, so Ambi's
 * channels-last images are described by strides. A product's operands are matrices in C order. */
#include <stdlib.h>

#include "plan.h"

typedef struct {
    operand current; /* as it was made; no layout if that is C order */
    int plain;       /* a buffer that has it in C order, or NONE */
    bool is_output;
} holding;

typedef struct {
    plan *plan;
    const ambi_graph *graph;
    holding *values;
} lowering;

/* Layouts */

typedef struct {
    int ndim;
    dnnl_dims_t shape, strides; /* of the value in C order */
} view;

static view as_image(const lowering *l, int value) {
    const int64_t *s = l->graph->values[value].shape;
    return (view){4, {s[0], s[3], s[1], s[2]}, {s[1] * s[2] * s[3], 1, s[2] * s[3], s[3]}};
}

static view as_matrix(const lowering *l, int value, bool transposed) {
    const ambi_graph_value *v = &l->graph->values[value];
    int64_t rows = 1, columns = v->shape[v->ndim - 1];
    for (int axis = 0; axis < v->ndim - 1; axis++)
        rows *= v->shape[axis];
    return transposed ? (view){2, {columns, rows}, {1, columns}}
                      : (view){2, {rows, columns}, {columns, 1}};
}

static view as_filters(const lowering *l, int value, int64_t groups) {
    const int64_t *s = l->graph->values[value].shape;
    int64_t taps = s[2] * s[3], each = s[1] * taps;
    return groups == 1 ? (view){4, {s[0], s[1], s[2], s[3]}, {each, taps, s[3], 1}}
                       : (view){5,
                                {groups, s[0] / groups, s[1], s[2], s[3]},
                                {s[0] / groups * each, each, taps, s[3], 1}};
}

static const_dnnl_memory_desc_t plain(const lowering *l, view v) {
    return plan_layout(l->plan, v.ndim, v.shape, v.strides);
}

static const_dnnl_memory_desc_t any(const lowering *l, view v) {
    return plan_layout(l->plan, v.ndim, v.shape, NULL);
}

static bool are_equal(const_dnnl_memory_desc_t a, const_dnnl_memory_desc_t b) {
    return a && b && dnnl_memory_desc_equal(a, b);
}

/* Values */

/* Only an image is ever made in another layout. */
static int plain_buffer(const lowering *l, int value) {
    holding *h = &l->values[value];
    if (h->plain == NONE) {
        operand copy =
            plan_operand(l->plan, h->is_output ? value : NONE, plain(l, as_image(l, value)));
        plan_reorder(l->plan, h->current, copy, NONE);
        h->plain = copy.buffer;
    }
    return h->plain;
}

static operand in_c_order(const lowering *l, int value, view v) {
    return (operand){plain_buffer(l, value), plain(l, v)};
}

static operand image(const lowering *l, int value) {
    const holding *h = &l->values[value];
    return h->current.layout ? h->current : in_c_order(l, value, as_image(l, value));
}

static operand converted(const lowering *l, operand x, const_dnnl_memory_desc_t layout,
                         int weight) {
    if (are_equal(x.layout, layout))
        return x;
    operand copy = plan_operand(l->plan, NONE, layout);
    plan_reorder(l->plan, x, copy, weight);
    return copy;
}

static operand weights(const lowering *l, int value, view v, const_dnnl_memory_desc_t layout) {
    return converted(l, in_c_order(l, value, v), layout,
                     l->graph->values[value].producer == NONE ? value : NONE);
}

/* An output in C order is made where Ambi wants it. */
static operand new_result(const lowering *l, int value, view v, const_dnnl_memory_desc_t layout) {
    holding *h = &l->values[value];
    bool is_plain = are_equal(layout, plain(l, v));
    operand result = plan_operand(l->plan, is_plain && h->is_output ? value : NONE, layout);
    h->current = is_plain ? (operand){NONE} : result;
    h->plain = is_plain ? result.buffer : NONE;
    return result;
}

/* Primitives */

static float alpha_of(dnnl_alg_kind_t activation) {
    return activation == dnnl_eltwise_swish ? 1 : 0;
}

static dnnl_primitive_attr_t attributes_of(plan *p, const step *s) {
    dnnl_primitive_attr_t attributes = plan_attributes(p);
    dnnl_post_ops_t after = NULL;
    if (plan_check(p, dnnl_post_ops_create(&after)) && s->residual != NONE)
        plan_check(p, dnnl_post_ops_append_sum(after, 1, 0, dnnl_data_type_undef));
    if (p->status == dnnl_success && s->kind != ACTIVATION && s->activation != dnnl_alg_kind_undef)
        plan_check(p,
                   dnnl_post_ops_append_eltwise(after, s->activation, alpha_of(s->activation), 0));
    if (p->status == dnnl_success)
        plan_check(p, dnnl_primitive_attr_set_post_ops(attributes, after));
    dnnl_post_ops_destroy(after);
    return attributes;
}

/* oneDNN's reference code is far slower than Ambi's kernels. */
static void check_choice(plan *p, dnnl_status_t status, const_dnnl_primitive_desc_t primitive) {
    const char *name = "";
    if (plan_check(p, status) &&
        plan_check(p, dnnl_primitive_desc_query(primitive, dnnl_query_impl_info_str, 0, &name)))
        plan_check(p, strncmp(name, "ref", 3) == 0 ? dnnl_unimplemented : dnnl_success);
}

/* The sum post-op adds to what the result holds, so the residual is copied there first. */
static void add_weighted(const lowering *l, const step *s, dnnl_primitive_desc_t primitive,
                         operand source, view filters, operand bias, view result) {
    plan *p = l->plan;
    operand operands[4];
    operands[0] = converted(l, source, plan_chosen_layout(p, primitive, DNNL_ARG_SRC), NONE);
    operands[1] = weights(l, l->graph->nodes[s->nodes[0]].inputs[1], filters,
                          plan_chosen_layout(p, primitive, DNNL_ARG_WEIGHTS));
    operand residual = s->residual == NONE      ? (operand){NONE}
                       : s->kind == CONVOLUTION ? image(l, s->residual)
                                                : in_c_order(l, s->residual, result);
    operands[2] = new_result(l, s->result, result, plan_chosen_layout(p, primitive, DNNL_ARG_DST));
    operands[3] = bias;
    if (s->residual != NONE)
        plan_reorder(p, residual, operands[2], NONE);
    plan_add(p, primitive, (int[]){DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_BIAS},
             operands, s->bias == NONE ? 3 : 4);
}

/* An attribute for the height and the width. oneDNN counts dilations from 0. */
typedef struct {
    dnnl_dims_t at;
} pair;

#define PAIR(node, name, less)                                                                     \
    ((pair){{integer(node, name "_h") - (less), integer(node, name "_w") - (less)}})

static void add_convolution(const lowering *l, const step *s, dnnl_primitive_attr_t attributes) {
    const ambi_graph_node *node = &l->graph->nodes[s->nodes[0]];
    view filters = as_filters(l, node->inputs[1], integer(node, "groups"));
    view result = as_image(l, s->result);
    operand bias = s->bias == NONE ? (operand){NONE}
                                   : in_c_order(l, s->bias, (view){1, {result.shape[1]}, {1}});
    const_dnnl_memory_desc_t free_layouts[] = {any(l, as_image(l, node->inputs[0])),
                                               any(l, filters), any(l, result)};
    if (l->plan->status != dnnl_success)
        return;
    dnnl_primitive_desc_t primitive = NULL;
    dnnl_status_t status = dnnl_convolution_forward_primitive_desc_create(
        &primitive, l->plan->engine, dnnl_forward_inference, dnnl_convolution_direct,
        free_layouts[0], free_layouts[1], bias.layout, free_layouts[2], PAIR(node, "stride", 0).at,
        PAIR(node, "dilation", 1).at, PAIR(node, "before", 0).at, PAIR(node, "after", 0).at,
        attributes);
    check_choice(l->plan, status, primitive);
    add_weighted(l, s, primitive, image(l, node->inputs[0]), filters, bias, result);
}

/* An operand that changes with every run is not worth reordering. */
static void add_product(const lowering *l, const step *s, dnnl_primitive_attr_t attributes) {
    const ambi_graph_node *node = &l->graph->nodes[s->nodes[0]];
    view right = as_matrix(l, node->inputs[1], integer(node, "transpose_b"));
    view result = as_matrix(l, s->result, false);
    operand left =
        in_c_order(l, node->inputs[0], as_matrix(l, node->inputs[0], integer(node, "transpose_a")));
    operand bias =
        s->bias == NONE ? (operand){NONE} : in_c_order(l, s->bias, as_matrix(l, s->bias, false));
    const_dnnl_memory_desc_t layouts[] = {
        (l->graph->values[node->inputs[1]].is_weight ? any : plain)(l, right), plain(l, result)};
    if (l->plan->status != dnnl_success)
        return;
    dnnl_primitive_desc_t primitive = NULL;
    dnnl_status_t status = dnnl_matmul_primitive_desc_create(
        &primitive, l->plan->engine, left.layout, layouts[0], bias.layout, layouts[1], attributes);
    check_choice(l->plan, status, primitive);
    add_weighted(l, s, primitive, left, right, bias, result);
}

static void add_unary(const lowering *l, const step *s, dnnl_primitive_desc_t primitive,
                      operand source) {
    operand result = new_result(l, s->result, as_image(l, s->result),
                                plan_chosen_layout(l->plan, primitive, DNNL_ARG_DST));
    plan_add(l->plan, primitive, (int[]){DNNL_ARG_SRC, DNNL_ARG_DST}, (operand[]){source, result},
             2);
}

static void add_pooling(const lowering *l, const step *s, dnnl_primitive_attr_t attributes) {
    const ambi_graph_node *node = &l->graph->nodes[s->nodes[0]];
    view in = as_image(l, node->inputs[0]), out = as_image(l, s->result);
    bool whole = integer(node, "adaptive");
    pair window = whole ? (pair){{in.shape[2], in.shape[3]}} : PAIR(node, "window", 0);
    pair stride = whole ? window : PAIR(node, "stride", 0);
    pair dilation = whole ? (pair){0} : PAIR(node, "dilation", 1);
    pair before = whole ? (pair){0} : PAIR(node, "padding", 0), after = before;
    for (int i = 0; i < 2; i++) { /* With ceil_mode, the last window may need more. */
        int64_t end = (out.shape[2 + i] - 1) * stride.at[i] +
                      (window.at[i] - 1) * (dilation.at[i] + 1) + 1 - before.at[i];
        after.at[i] = end - in.shape[2 + i] > after.at[i] ? end - in.shape[2 + i] : after.at[i];
    }
    dnnl_alg_kind_t algorithm = strcmp(node->op, "max_pool") == 0 ? dnnl_pooling_max
                                : integer(node, "count_padding")  ? dnnl_pooling_avg_include_padding
                                                                 : dnnl_pooling_avg_exclude_padding;
    operand source = image(l, node->inputs[0]);
    const_dnnl_memory_desc_t result = any(l, out);
    if (l->plan->status != dnnl_success)
        return;
    dnnl_primitive_desc_t primitive = NULL;
    /* Pooling is cheap, so even reference code is better than giving up the subgraph. */
    plan_check(l->plan,
               dnnl_pooling_forward_primitive_desc_create(
                   &primitive, l->plan->engine, dnnl_forward_inference, algorithm, source.layout,
                   result, stride.at, window.at, dilation.at, before.at, after.at, attributes));
    add_unary(l, s, primitive, source);
}

static void add_activation(const lowering *l, const step *s, dnnl_primitive_attr_t attributes) {
    operand source = image(l, l->graph->nodes[s->nodes[0]].inputs[0]);
    if (l->plan->status != dnnl_success)
        return;
    dnnl_primitive_desc_t primitive = NULL;
    plan_check(l->plan, dnnl_eltwise_forward_primitive_desc_create(
                            &primitive, l->plan->engine, dnnl_forward_inference, s->activation,
                            source.layout, source.layout, alpha_of(s->activation), 0, attributes));
    add_unary(l, s, primitive, source);
}

static void add_steps(const lowering *l, const step *steps) {
    static void (*const adders[])(const lowering *, const step *,
                                  dnnl_primitive_attr_t) = {[CONVOLUTION] = add_convolution,
                                                            [PRODUCT] = add_product,
                                                            [POOLING] = add_pooling,
                                                            [ACTIVATION] = add_activation};
    const ambi_graph *graph = l->graph;
    for (int i = 0; i < graph->input_count; i++)
        l->values[graph->inputs[i]].plain = plan_operand(l->plan, graph->inputs[i], NULL).buffer;
    for (int i = 0; i < graph->output_count; i++)
        l->values[graph->outputs[i]].is_output = true;
    for (int n = 0; n < graph->node_count && l->plan->status == dnnl_success; n++) {
        if (steps[n].kind == NO_STEP)
            continue;
        dnnl_primitive_attr_t attributes = attributes_of(l->plan, &steps[n]);
        adders[steps[n].kind](l, &steps[n], attributes);
        dnnl_primitive_attr_destroy(attributes);
        if (l->plan->status == dnnl_success && l->values[steps[n].result].is_output)
            plain_buffer(l, steps[n].result);
    }
}

void plan_lower(plan *p, const ambi_graph *graph, const step *steps) {
    lowering l = {p, graph, calloc((size_t)graph->value_count, sizeof(holding))};
    plan_open(p, graph->node_count, graph->input_count);
    if (plan_check(p, l.values ? dnnl_success : dnnl_out_of_memory) && l.values)
        add_steps(&l, steps);
    plan_finish(p);
    free(l.values);
}
