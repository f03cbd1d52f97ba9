/* The `onednn` backend: float32 convolutions, products and pooling, with what follows them. */
#include <oneapi/dnnl/dnnl_debug.h>
#include <stdio.h>
#include <stdlib.h>

#include "plan.h"
#include "threads.h"

static void select_steps(const ambi_host *host, const ambi_graph *block) {
    step *steps = find_steps(block);
    if (!steps)
        host->fail(host, "out of memory");
    for (int n = 0; steps && n < block->node_count; n++)
        if (steps[n].kind != NO_STEP)
            host->take(host, steps[n].nodes, steps[n].node_count);
    free(steps);
}

/* A subgraph's nodes may fall into other steps than they did in the block, and leave some over. */
static bool review(const ambi_host *host, const ambi_graph *subgraph) {
    (void)host;
    step *steps = find_steps(subgraph);
    int covered = 0;
    for (int n = 0; steps && n < subgraph->node_count; n++)
        covered += steps[n].node_count;
    free(steps);
    return covered == subgraph->node_count;
}

typedef struct {
    step *steps;
    plan plan;
    int threads;     /* that the plan is for, or 0 */
    int64_t sizes[]; /* those of the inputs that it is for */
} kernel;

static void release(void *self) {
    kernel *k = self;
    plan_free(&k->plan);
    free(k->steps);
    free(k);
}

static void *compile(const ambi_host *host, const ambi_graph *subgraph) {
    size_t sizes = 0;
    for (int i = 0; i < subgraph->input_count; i++)
        sizes += (size_t)subgraph->values[subgraph->inputs[i]].ndim;
    kernel *k = calloc(1, sizeof *k + sizes * sizeof(int64_t));
    if (!k || !(k->steps = find_steps(subgraph)))
        host->fail(host, "out of memory");
    return k;
}

/* oneDNN drops NaN in ReLU and pooling, so a run on special values, or on none, is left to Ambi. */
static bool is_ordinary(const ambi_graph_value *value) {
    enum { EXPONENT = 0x7f800000 };
    int64_t count = 1;
    for (int axis = 0; axis < value->ndim; axis++)
        count *= value->shape[axis];
    if (!value->changed || strcmp(value->dtype, "float32") != 0)
        return true;
    uint32_t special = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, (const float *)value->data + i, sizeof bits);
        special |= (bits & EXPONENT) == EXPONENT;
    }
    return count > 0 && !special;
}

/* Notes the sizes and the number of threads, and returns whether any is new. */
static bool needs_new_plan(kernel *k, const ambi_graph *subgraph, int threads) {
    bool differs = k->threads != threads;
    int64_t *size = k->sizes;
    k->threads = threads;
    for (int i = 0; i < subgraph->input_count; i++) {
        const ambi_graph_value *input = &subgraph->values[subgraph->inputs[i]];
        for (int axis = 0; axis < input->ndim; axis++, size++) {
            differs |= *size != input->shape[axis];
            *size = input->shape[axis];
        }
    }
    return differs;
}

static bool run(const ambi_host *host, void *self, const ambi_graph *subgraph) {
    kernel *k = self;
    for (int i = 0; i < subgraph->input_count; i++)
        if (!is_ordinary(&subgraph->values[subgraph->inputs[i]]))
            return false;
    int before = use_threads(host->threads);
    if (needs_new_plan(k, subgraph, usable_threads(host->threads))) {
        plan_free(&k->plan);
        plan_lower(&k->plan, subgraph, k->steps);
    }
    bool planned = k->plan.status == dnnl_success;
    dnnl_status_t status = planned ? plan_run(&k->plan, subgraph) : k->plan.status;
    use_threads(before);
    /* oneDNN says either of these of a geometry that it does not support. */
    if (status == dnnl_success ||
        (!planned && (status == dnnl_unimplemented || status == dnnl_invalid_arguments)))
        return planned;
    char message[64];
    snprintf(message, sizeof message, "oneDNN reports %s", dnnl_status2str(status));
    host->fail(host, message);
    k->threads = 0;
    return false;
}

const ambi_backend ambi_backend_plugin = {
    .version = AMBI_BACKEND_VERSION,
    .name = "onednn",
    .after_native = true,
    .select = select_steps,
    .review = review,
    .compile = compile,
    .run = run,
    .release = release,
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
    .lend_threads = lend_threads,
#endif
};
