#include "steps.h"

#include <stdlib.h>

typedef struct {
    const ambi_graph *graph;
    int *reader;   /* by value: its last reader, or NONE */
    bool *claimed; /* by node */
} finder;

static bool is(const ambi_graph_node *node, const char *op) {
    return strcmp(node->op, op) == 0;
}

static dnnl_alg_kind_t activation_of(const ambi_graph_node *node) {
    static const struct {
        const char *op;
        dnnl_alg_kind_t algorithm;
    } known[] = {{"relu", dnnl_eltwise_relu},           {"gelu", dnnl_eltwise_gelu_erf},
                 {"gelu_tanh", dnnl_eltwise_gelu_tanh}, {"sigmoid", dnnl_eltwise_logistic},
                 {"silu", dnnl_eltwise_swish},          {"tanh", dnnl_eltwise_tanh}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (is(node, known[i].op))
            return known[i].algorithm;
    return dnnl_alg_kind_undef;
}

/* oneDNN has no windows of several sizes, no divisor, and no places of maxima in this form. */
static bool is_plain_pooling(const ambi_graph *graph, const ambi_graph_node *node) {
    const int64_t *shape = graph->values[node->outputs[0]].shape;
    bool averages = is(node, "avg_pool");
    if (!averages && !(is(node, "max_pool") && graph->values[node->outputs[1]].uses == 0))
        return false;
    if (integer(node, "adaptive"))
        return shape[1] == 1 && shape[2] == 1;
    /* Dilated, a window could hold nothing but padding. */
    bool dilates = integer(node, "dilation_h") != 1 || integer(node, "dilation_w") != 1;
    if (!averages)
        return !dilates || (!integer(node, "padding_h") && !integer(node, "padding_w"));
    return !integer(node, "ceil_mode") && !integer(node, "divisor");
}

static step_kind kind_of(const finder *f, const ambi_graph_node *node) {
    const ambi_graph_value *values = f->graph->values;
    if (node->output_count == 0 || strcmp(values[node->outputs[0]].dtype, "float32") != 0)
        return NO_STEP;
    if (is(node, "conv"))
        return CONVOLUTION;
    if (is(node, "matmul"))
        return values[node->inputs[1]].ndim == 2 &&
                       (values[node->inputs[0]].ndim == 2 || !integer(node, "transpose_a"))
                   ? PRODUCT
                   : NO_STEP;
    if (is_plain_pooling(f->graph, node))
        return POOLING;
    /* Alone, it is worth taking only to keep an image in its layout. */
    const ambi_graph_value *input = node->input_count ? &values[node->inputs[0]] : NULL;
    return activation_of(node) != dnnl_alg_kind_undef && input && input->ndim == 4 &&
                   input->producer != NONE && f->claimed[input->producer]
               ? ACTIVATION
               : NO_STEP;
}

static bool have_one_shape(const ambi_graph_value *a, const ambi_graph_value *b) {
    return a->ndim == b->ndim && memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof(int64_t)) == 0;
}

static bool is_one_per_column(const ambi_graph_value *value, const ambi_graph_value *result) {
    bool fits = value->ndim >= 1 && value->ndim <= result->ndim &&
                value->shape[value->ndim - 1] == result->shape[result->ndim - 1];
    for (int axis = 0; fits && axis < value->ndim - 1; axis++)
        fits = value->shape[axis] == 1;
    return fits;
}

/* Adds the one reader of the step's result, if it is a bias, a residual or an activation, in that
 * order. */
static bool extend(const finder *f, step *s) {
    const ambi_graph_value *values = f->graph->values, *result = &values[s->result];
    int reader = f->reader[s->result];
    if (result->uses != 1 || reader == NONE || f->claimed[reader] ||
        s->activation != dnnl_alg_kind_undef)
        return false;
    const ambi_graph_node *node = &f->graph->nodes[reader];
    int other = is(node, "add") ? node->inputs[node->inputs[0] == s->result] : NONE;
    if (other != NONE && s->node_count == 1 && is_one_per_column(&values[other], result))
        s->bias = other;
    else if (other != NONE && s->residual == NONE && have_one_shape(&values[other], result))
        s->residual = other;
    else if ((s->activation = activation_of(node)) == dnnl_alg_kind_undef)
        return false;
    s->nodes[s->node_count++] = reader;
    s->result = node->outputs[0];
    return true;
}

static void find_all(const finder *f, step *steps) {
    const ambi_graph *graph = f->graph;
    for (int v = 0; v < graph->value_count; v++)
        f->reader[v] = NONE;
    for (int n = 0; n < graph->node_count; n++)
        for (int i = 0; i < graph->nodes[n].input_count; i++)
            f->reader[graph->nodes[n].inputs[i]] = n;
    for (int n = 0; n < graph->node_count; n++) {
        const ambi_graph_node *node = &graph->nodes[n];
        step_kind kind = f->claimed[n] ? NO_STEP : kind_of(f, node);
        if (kind == NO_STEP)
            continue;
        step s = {kind, {n}, 1, NONE, NONE, node->outputs[0], activation_of(node)};
        while ((kind == CONVOLUTION || kind == PRODUCT) && extend(f, &s)) {
        }
        for (int i = 0; i < s.node_count; i++)
            f->claimed[s.nodes[i]] = true;
        steps[s.nodes[s.node_count - 1]] = s;
    }
}

step *find_steps(const ambi_graph *graph) {
    finder f = {graph, calloc((size_t)graph->value_count + 1, sizeof(int)),
                calloc((size_t)graph->node_count + 1, sizeof(bool))};
    step *steps =
        f.reader && f.claimed ? calloc((size_t)graph->node_count + 1, sizeof(step)) : NULL;
    if (steps)
        find_all(&f, steps);
    free(f.reader);
    free(f.claimed);
    return steps;
}
