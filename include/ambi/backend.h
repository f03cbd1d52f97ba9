/* The interface of a backend plug-in. It needs no other header of Ambi's, and no library.
 *
 * A plug-in is a shared library that defines `ambi_backend_plugin`. It is shown programs as plain
 * data, takes the nodes that it can run, and is then asked to run each subgraph that Ambi has grown
 * from them. What it is shown is valid during the call, and is not its to change, but for the
 * elements of the outputs.
 *
 * These structs change only with AMBI_BACKEND_VERSION. Later releases of Ambi go on loading
 * plug-ins of this version, and show them these structs, and operators with the attributes and the
 * meaning that they have today. */
#ifndef AMBI_BACKEND_H
#define AMBI_BACKEND_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of the structs below. */
#define AMBI_BACKEND_VERSION 1

/* Graphs. Nodes and values are named by their positions. */

/* Before a run, a size may be a symbol: a number below this. Equal symbols are equal sizes. */
#define AMBI_GRAPH_SYMBOLS (-(INT64_C(1) << 62))

/* What a node reads or makes. */
typedef struct {
    const char *dtype; /* such as "float32" */
    int ndim;
    const int64_t *shape;
    int producer;   /* -1 for an input of the graph */
    int uses;       /* by nodes, and as an output of the graph */
    bool is_weight; /* it is computed from constants and variables alone, and seldom changes */
    bool changed;   /* in a run: false for an input that is just as it was in the last one */
    void *data;     /* dense, in C order: of a constant, and in a run of the inputs and outputs */
} ambi_graph_value;

/* A setting of a node, such as an axis. */
typedef struct {
    const char *name;
    int count; /* of `integers`: 1 for a flag, an axis or a size, and any for a shape */
    const int64_t *integers;
    double real;
    const char *text; /* for a dtype, its name; NULL for a number */
} ambi_graph_attribute;

/* One operation. Its inputs and outputs are values. */
typedef struct {
    const char *op;
    int input_count, output_count, attribute_count;
    const int *inputs, *outputs;
    const ambi_graph_attribute *attributes;
} ambi_graph_node;

/* A program, a block of one, or a subgraph. */
typedef struct {
    int value_count, node_count, input_count, output_count;
    const ambi_graph_value *values;
    const ambi_graph_node *nodes; /* each after the producers of its inputs */
    const int *inputs, *outputs;
} ambi_graph;

/* NULL if the node has no such attribute. */
static inline const ambi_graph_attribute *ambi_graph_find(const ambi_graph_node *node,
                                                          const char *name) {
    for (int i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

/* What a plug-in may ask of Ambi during a call, on the thread that made the call. */

typedef struct ambi_host ambi_host;
struct ambi_host {
    int threads; /* the most that a run should use */

    /* The text that the user gave for an option, or NULL. */
    const char *(*option)(const ambi_host *host, const char *name);

    /* Makes the call fail once it returns, with this message and the backend's name. */
    void (*fail)(const ambi_host *host, const char *message);

    /* Runs work(context, begin, end) on Ambi's threads, over ranges that cover [0, count). Each has
     * at least `grain` items, which should be several microseconds' work. */
    void (*parallel_for)(int64_t count, int64_t grain,
                         void (*work)(void *context, int64_t begin, int64_t end), void *context);

    /* In `select`: takes one node, or a pattern of several, which then stay in one subgraph. It is
     * passed over if it would make a cycle, or has a node that no backend may take. */
    void (*take)(const ambi_host *host, const int *nodes, int count);

    /* In `rewrite`: adds a node, and stores the names of its outputs. An attribute that is left out
     * is zero. An input is a value that was added during this call, or one that the node being
     * rewritten is computed from. */
    void (*add_node)(const ambi_host *host, const ambi_graph_node *node, int *outputs);

    /* In `rewrite`: adds a 0-d constant, and returns its name. */
    int (*add_scalar)(const ambi_host *host, const char *dtype, double value);
};

/* The plug-in. It has `select`, `compile` and `run`, or `rewrite`, or both. The rest may be NULL.
 */

typedef struct {
    int version; /* AMBI_BACKEND_VERSION */
    const char *name;
    const char *const *options; /* the names that it knows, then NULL */

    /* If set, it is shown programs as `native` has rewritten them: with batch norm folded into
     * convolutions, and with attention and normalisation as single nodes. It then also has the
     * options of `native`. */
    bool after_native;

    /* A pass over the whole program, before any selection. It is called for each node in order. To
     * replace the node, it stores a value of the same type for each output, and returns true. */
    bool (*rewrite)(const ambi_host *host, const ambi_graph *block, int node, int *outputs);

    /* Called for the program, and for each block of its branches and loops. */
    void (*select)(const ambi_host *host, const ambi_graph *block);

    /* Returns false to leave a subgraph to Ambi after all. */
    bool (*review)(const ambi_host *host, const ambi_graph *subgraph);

    /* Returns what `run` and `release` are given for this subgraph. */
    void *(*compile)(const ambi_host *host, const ambi_graph *subgraph);

    /* Fills the outputs, of which at least one is not empty. All sizes are known. No two threads
     * run one kernel at once. If it returns false, Ambi computes this run's outputs itself. */
    bool (*run)(const ambi_host *host, void *kernel, const ambi_graph *subgraph);

    /* Not called for a kernel that is NULL. */
    void (*release)(void *kernel);

    /* For a backend with threads of its own: calls work(i) on them for each i below `threads`, and
     * waits. A program with a partition of this backend then runs Ambi's kernels on those threads
     * too, so that two pools do not fight for the cores. It may make fewer calls, but not none. */
    void (*lend_threads)(int threads, void (*work)(int thread));
} ambi_backend;

/* What the plug-in defines, and Ambi looks for. */
__attribute__((visibility("default"))) extern const ambi_backend ambi_backend_plugin;

#ifdef __cplusplus
}
#endif
#endif
