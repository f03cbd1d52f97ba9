/* A backend that runs chains of float32 arithmetic a tile at a time, so that what lies between two
 * nodes never leaves the cache. It needs only ambi/backend.h:
 *
 *     cc -O2 -shared -fPIC -I PREFIX/include tiled.c -o tiled.so
 *
 *     ambi.backends.load("tiled.so")
 *     faster = program.optimize_for("tiled", min_nodes=2)
 */
#include <ambi/backend.h>
#include <stdlib.h>

enum { TILE = 256, MOST_VALUES = 64 };

typedef enum { ADD, SUBTRACT, MULTIPLY, RELU, UNKNOWN } operation;

static operation operation_of(const ambi_graph_node *node) {
    static const char *const names[] = {"add", "subtract", "multiply", "relu"};
    int i = 0;
    while (i < UNKNOWN && strcmp(node->op, names[i]) != 0)
        i++;
    return (operation)i;
}

/* Choosing */

/* Sizes may be symbols here, and equal symbols are equal sizes. */
static bool have_one_shape(const ambi_graph_value *a, const ambi_graph_value *b) {
    return a->ndim == b->ndim && memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof(int64_t)) == 0;
}

/* Each operand has the result's shape or is 0-d, so all of a subgraph's nodes have one shape. */
static bool is_supported(const ambi_graph *graph, const ambi_graph_node *node) {
    if (operation_of(node) == UNKNOWN)
        return false;
    const ambi_graph_value *result = &graph->values[node->outputs[0]];
    bool fits = result->ndim > 0 && strcmp(result->dtype, "float32") == 0;
    for (int i = 0; i < node->input_count; i++) {
        const ambi_graph_value *operand = &graph->values[node->inputs[i]];
        fits = fits && (operand->ndim == 0 || have_one_shape(operand, result));
    }
    return fits;
}

static void select_nodes(const ambi_host *host, const ambi_graph *block) {
    for (int n = 0; n < block->node_count; n++)
        if (is_supported(block, &block->nodes[n]))
            host->take(host, &n, 1);
}

static bool review(const ambi_host *host, const ambi_graph *subgraph) {
    const char *option = host->option(host, "min_nodes");
    char *end = NULL;
    long least = option ? strtol(option, &end, 10) : 1;
    if (option && (end == option || *end))
        host->fail(host, "min_nodes must be a whole number");
    return subgraph->node_count >= least && subgraph->value_count <= MOST_VALUES;
}

/* Compiling: here, only looking each operation up once. */

static void *compile(const ambi_host *host, const ambi_graph *subgraph) {
    operation *operations = malloc((size_t)subgraph->node_count * sizeof *operations);
    if (!operations)
        host->fail(host, "out of memory");
    for (int n = 0; operations && n < subgraph->node_count; n++)
        operations[n] = operation_of(&subgraph->nodes[n]);
    return operations;
}

/* Running */

typedef struct {
    const ambi_graph *graph;
    const operation *operations;
} job;

static void compute(operation op, float *z, const float *x, const float *y, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        switch (op) {
        case ADD:
            z[i] = x[i] + y[i];
            break;
        case SUBTRACT:
            z[i] = x[i] - y[i];
            break;
        case MULTIPLY:
            z[i] = x[i] * y[i];
            break;
        default:
            z[i] = x[i] <= 0 ? 0 : x[i]; /* NaN stays NaN, as it does in Ambi */
        }
    }
}

typedef float tiles[MOST_VALUES][TILE];

/* Inputs and outputs have data. The other values, and copies of 0-d ones, live in `scratch`. */
static float *tile_of(const ambi_graph *graph, int value, tiles scratch, int64_t first) {
    const ambi_graph_value *v = &graph->values[value];
    return v->data && v->ndim ? (float *)v->data + first : scratch[value];
}

static void run_range(void *context, int64_t begin, int64_t end) {
    const ambi_graph *graph = ((const job *)context)->graph;
    const operation *operations = ((const job *)context)->operations;
    tiles scratch;
    for (int i = 0; i < graph->input_count; i++) {
        const ambi_graph_value *input = &graph->values[graph->inputs[i]];
        for (int j = 0; input->ndim == 0 && j < TILE; j++)
            scratch[graph->inputs[i]][j] = *(const float *)input->data;
    }
    for (int64_t first = begin; first < end; first += TILE) {
        for (int n = 0; n < graph->node_count; n++) {
            const ambi_graph_node *node = &graph->nodes[n];
            compute(operations[n], tile_of(graph, node->outputs[0], scratch, first),
                    tile_of(graph, node->inputs[0], scratch, first),
                    tile_of(graph, node->inputs[node->input_count - 1], scratch, first),
                    end - first < TILE ? end - first : TILE);
        }
    }
}

static bool run(const ambi_host *host, void *kernel, const ambi_graph *subgraph) {
    const ambi_graph_value *output = &subgraph->values[subgraph->outputs[0]];
    int64_t count = 1;
    for (int axis = 0; axis < output->ndim; axis++)
        count *= output->shape[axis];
    host->parallel_for(count, 16384, run_range, &(job){subgraph, kernel});
    return true;
}

const ambi_backend ambi_backend_plugin = {
    .version = AMBI_BACKEND_VERSION,
    .name = "tiled",
    .options = (const char *const[]){"min_nodes", NULL},
    .select = select_nodes,
    .review = review,
    .compile = compile,
    .run = run,
    .release = free,
};
