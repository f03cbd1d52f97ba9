/* Merging vertices against a search of the whole graph, and backends from C alone. */
#include <ambi/ambi.h>

#include "base/containers.h"
#include "check.h"
#include "compiler/backends/dag.h"

enum { VERTICES = 40 };

static uint64_t state = 1;

static int below(int limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (uint64_t)limit);
}

typedef struct {
    uint64_t edges[VERTICES], group[VERTICES]; /* sets of vertices */
} model;

static uint64_t successors(const model *m, uint64_t set) {
    uint64_t found = 0;
    for (int from = 0; from < VERTICES; from++)
        for (int to = 0; set >> from & 1 && to < VERTICES; to++)
            found |= m->edges[from] >> to & 1 ? m->group[to] : 0;
    return found;
}

static bool leaves_and_returns(const model *m, uint64_t set) {
    uint64_t outside = 0;
    for (uint64_t more = successors(m, set) & ~set; more & ~outside;)
        more = successors(m, outside |= more) & ~set;
    return (successors(m, outside) & set) != 0;
}

static void check_order(ambi_dag *graph, const model *m) {
    uint64_t listed = 0;
    for (int group = -1, last = -1; (group = ambi_dag_next(graph, group)) >= 0; last = group) {
        CHECK(!(successors(m, m->group[group]) & listed) && !(m->group[group] & listed));
        CHECK(last < 0 || ambi_dag_precedes(graph, last, group));
        listed |= m->group[group];
    }
    CHECK(listed == (UINT64_C(1) << VERTICES) - 1);
}

static void merge_at_random(void) {
    model m = {0};
    ambi_dag *graph = ambi_dag_new(VERTICES);
    for (int to = 0; to < VERTICES; to++) {
        m.group[to] = UINT64_C(1) << to;
        for (int edges = to ? below(3) : 0; edges > 0; edges--) {
            int from = below(to);
            m.edges[from] |= m.group[to];
            ambi_dag_connect(graph, from, to);
        }
    }
    for (int attempt = 0; attempt < 40; attempt++) {
        int chosen[3], count = 2 + below(2);
        uint64_t set = 0;
        for (int i = 0; i < count; i++)
            set |= m.group[chosen[i] = below(VERTICES)];
        bool merged = ambi_dag_merge(graph, chosen, count);
        CHECK(merged == !leaves_and_returns(&m, set));
        for (int i = 0; merged && i < VERTICES; i++)
            m.group[i] = set >> i & 1 ? set : m.group[i];
        check_order(graph, &m);
    }
}

static void merges_are_refused_only_for_cycles(void) {
    for (int i = 0; i < 40; i++)
        merge_at_random();
}

/* Each merge moves one more vertex into the same gap of the order. */
static void a_crowded_order_stays_one(void) {
    enum { COUNT = 3000 };
    ambi_dag *graph = ambi_dag_new(2 * COUNT + 1);
    for (int i = 1; i < 2 * COUNT; i += 2) {
        ambi_dag_connect(graph, i, i + 1);
        ambi_dag_connect(graph, i - 1, i + 1);
        ambi_dag_connect(graph, i - 1, 2 * COUNT);
    }
    for (int i = 2; i <= 2 * COUNT; i += 2)
        CHECK(ambi_dag_merge(graph, (int[]){0, i}, 2));
    int count = 0, last = -1;
    for (int group = -1; (group = ambi_dag_next(graph, group)) >= 0; last = group, count++)
        CHECK(last < 0 || ambi_dag_precedes(graph, last, group));
    CHECK(count == COUNT + 1 && last == ambi_dag_group(graph, 0));
}

/* A backend whose negation is off by its option's length. */

static int kernels;

static void select_negations(const ambi_host *host, const ambi_graph *block) {
    for (int n = 0; n < block->node_count; n++)
        if (strcmp(block->nodes[n].op, "negative") == 0)
            host->take(host, &n, 1);
}

static void *compile(const ambi_host *host, const ambi_graph *subgraph) {
    (void)host;
    kernels += subgraph->node_count;
    return &kernels;
}

static bool run(const ambi_host *host, void *kernel, const ambi_graph *subgraph) {
    (void)kernel;
    const ambi_graph_value *x = &subgraph->values[subgraph->inputs[0]];
    float *y = subgraph->values[subgraph->outputs[0]].data;
    for (int64_t i = 0; i < x->shape[0]; i++)
        y[i] = (float)strlen(host->option(host, "offset")) - ((const float *)x->data)[i];
    return true;
}

static void release(void *kernel) {
    --*(int *)kernel;
}

static const ambi_backend backend = {AMBI_BACKEND_VERSION,
                                     "off",
                                     (const char *const[]){"offset", NULL},
                                     .select = select_negations,
                                     .compile = compile,
                                     .run = run,
                                     .release = release};

static void a_program_is_optimized_and_specialized(void) {
    ambi_backend_register(&backend);
    ambi_scope scope = ambi_scope_open();
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(ambi_trace_symbol("n")), AMBI_FLOAT32);
    ambi_tensor *y = ambi_sum(ambi_negative(x), AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false);
    ambi_program *program = ambi_trace_end(&y, 1);
    CHECK(!ambi_program_optimize_for(program, "of", NULL));
    CHECK_ERROR(AMBI_VALUE_ERROR, "'native', 'off'");
    program = ambi_program_optimize_for(program, "off", (const char *[]){"offset", "abc", NULL});
    program = ambi_program_specialize(program, (const ambi_dims *[]){&AMBI_DIMS(5)});
    x = ambi_ones(AMBI_DIMS(5), AMBI_FLOAT32);
    ambi_program_call(program, &x, 1, &y, 1);
    CHECK(ambi_item(y) == 10 && kernels == 1);
    CHECK(strstr(ambi_program_text(program, false), "float32[5] = partition("));
    ambi_scope_close(scope);
    CHECK(kernels == 0);
}

int main(void) {
    RUN(merges_are_refused_only_for_cycles);
    RUN(a_crowded_order_stays_one);
    RUN(a_program_is_optimized_and_specialized);
    return FINISH();
}
