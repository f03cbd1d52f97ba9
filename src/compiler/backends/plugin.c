#include "compiler/backends/plugin.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "compiler/backends/graph.h"
#include "compiler/native/native.h"
#include "dispatch/trace.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

typedef struct {
    ambi_object object;
    ambi_target target;
    const ambi_backend *backend;
    AMBI_LIST(const char *) options; /* names and values in turn */
    ambi_arena memory;
} plugin;

static plugin *plugin_of(ambi_target *target) {
    return (plugin *)((char *)target - offsetof(plugin, target));
}

/* The host: one call into the plug-in */

typedef struct {
    ambi_host host;
    const plugin *plugin;
    ambi_selection *selection;
    ambi_tensor *const *tensors; /* by value, in a pass */
    int value_count;
    AMBI_LIST(ambi_tensor *) added; /* named from value_count on */
} visit;

static const char *find_option(const ambi_host *host, const char *name) {
    const plugin *p = ((const visit *)host)->plugin;
    for (int i = 0; i < p->options.count; i += 2)
        if (strcmp(p->options.at[i], name) == 0)
            return p->options.at[i + 1];
    return NULL;
}

static void fail(const ambi_host *host, const char *message) {
    ambi_fail(AMBI_RUNTIME_ERROR, "the backend '%s' failed: %s",
              ((const visit *)host)->plugin->target.name, message ? message : "");
}

static void take(const ambi_host *host, const int *nodes, int count) {
    const visit *v = (const visit *)host;
    if (v->selection)
        ambi_take_nodes(v->selection, nodes, count);
    else
        fail(host, "it took nodes outside `select`");
}

static ambi_tensor *tensor_named(const visit *v, int name) {
    ambi_tensor *x = name < 0 || name - v->value_count >= v->added.count ? NULL
                     : name < v->value_count                             ? v->tensors[name]
                                             : v->added.at[name - v->value_count];
    return x ? x : AMBI_RAISE(AMBI_VALUE_ERROR, "value %d cannot be used here", name);
}

static int name_for(visit *v, ambi_tensor *x) {
    return ambi_ok() && AMBI_PUSH(v->added, x) ? v->value_count + v->added.count - 1 : -1;
}

static bool is_in_pass(const ambi_host *host) {
    if (!((const visit *)host)->tensors)
        fail(host, "it added a node outside `rewrite`");
    return ambi_ok();
}

/* For a stretch of work that began with no error. */
static void blame(const visit *v) {
    if (!ambi_ok())
        ambi_explain(" (in the pass of the backend '%s')", v->plugin->target.name);
}

static void add_node(const ambi_host *host, const ambi_graph_node *node, int *outputs) {
    visit *v = (visit *)host;
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = -1;
    if (!is_in_pass(host))
        return;
    const ambi_primitive *primitive = ambi_find_primitive(node->op);
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, node->input_count + node->output_count);
    ambi_attribute_buffer attributes;
    for (int i = 0; i < node->input_count && ambi_ok(); i++)
        in[i] = tensor_named(v, node->inputs[i]);
    if (ambi_ok() && ambi_import_attributes(primitive, node, &attributes))
        ambi_apply_many(primitive, &attributes, in, node->input_count, in + node->input_count,
                        node->output_count);
    for (int i = 0; i < node->output_count && ambi_ok(); i++)
        outputs[i] = name_for(v, in[node->input_count + i]);
    blame(v);
}

static int add_scalar(const ambi_host *host, const char *dtype, double value) {
    visit *v = (visit *)host;
    if (!is_in_pass(host))
        return -1;
    int name = name_for(v, ambi_astype(ambi_scalar(value), ambi_import_dtype(dtype)));
    blame(v);
    return name;
}

static visit begin(const plugin *p) {
    return (visit){
        {ambi_get_num_threads(), find_option, fail, ambi_parallel_for, take, add_node, add_scalar},
        p};
}

/* The runner */

typedef struct {
    ambi_runner runner;
    plugin *plugin;        /* owned */
    ambi_export *exported; /* owned */
    void *kernel;
    pthread_mutex_t lock; /* for the kernel and all that it is shown */
    pid_t process;
    ambi_sighting last[]; /* by input */
} plugin_runner;

/* In a forked child the lock may belong to a thread that is not there, in the middle of a run. */
static bool lock(plugin_runner *r) {
    return (getpid() == r->process ? pthread_mutex_lock : pthread_mutex_trylock)(&r->lock) == 0;
}

static void destroy_runner(void *self) {
    plugin_runner *r = self;
    if (lock(r)) {
        if (r->kernel && r->plugin->backend->release)
            r->plugin->backend->release(r->kernel);
        pthread_mutex_unlock(&r->lock);
        pthread_mutex_destroy(&r->lock);
    }
    ambi_release(r->exported);
    ambi_release(r->plugin);
}

static void show_sizes(const plugin_runner *r, const ambi_launch *call) {
    const ambi_program *body = r->exported->program;
    ambi_scope scope = ambi_scope_open();
    ambi_dim *sizes = ambi_sizes_new(body->symbols);
    for (int i = 0; sizes && i < call->in_count; i++)
        ambi_sizes_learn(body->symbols, sizes, &body->block.inputs.at[i]->type, &call->in[i]);
    if (sizes) {
        ambi_sizes_compute(body->symbols, sizes, NULL);
        ambi_export_resize(r->exported, sizes);
    }
    ambi_scope_close(scope);
}

static void show_operands(plugin_runner *r, const ambi_launch *call) {
    const ambi_graph *graph = &r->exported->graph;
    for (int i = 0; i < call->in_count; i++) {
        ambi_graph_value *value = &r->exported->values[graph->inputs[i]];
        bool reshaped = r->last[i].stamp && memcmp(value->shape, call->in[i].shape,
                                                   (size_t)value->ndim * sizeof(int64_t)) != 0;
        ambi_sighting now = {call->stamps ? call->stamps[i] : 0, call->in[i].data};
        value->changed = reshaped || !ambi_is_unchanged(r->last[i], now);
        value->data = call->in[i].data;
        r->last[i] = now;
    }
    for (int i = 0; i < call->out_count; i++)
        r->exported->values[graph->outputs[i]].data = call->out[i].data;
    if (r->exported->symbols.count)
        show_sizes(r, call);
}

/* A run that did not finish may have missed a change, so the next is told that all has changed. */
static bool run(ambi_runner *self, const ambi_launch *call) {
    plugin_runner *r = (plugin_runner *)self;
    visit v = begin(r->plugin);
    if (!lock(r))
        return false;
    show_operands(r, call);
    bool ran = ambi_ok() && r->plugin->backend->run(&v.host, r->kernel, &r->exported->graph);
    if (!ran || !ambi_ok())
        memset(r->last, 0, (size_t)call->in_count * sizeof *r->last);
    pthread_mutex_unlock(&r->lock);
    return ran;
}

/* The target */

static bool rewrite(ambi_target *self, ambi_survey *block, int position,
                    ambi_tensor *const *tensors, ambi_tensor **out) {
    if (!block->view)
        block->view = ambi_retain(ambi_export_block(block));
    int count = block->program->block.nodes.at[position]->out_count;
    int *names = AMBI_TEMPORARY(int, count);
    if (!ambi_ok())
        return false;
    visit v = begin(plugin_of(self));
    v.tensors = tensors;
    v.value_count = block->program->value_count;
    memset(names, -1, (size_t)count * sizeof *names);
    const ambi_graph *graph = &((const ambi_export *)block->view)->graph;
    bool replaced = v.plugin->backend->rewrite(&v.host, graph, position, names) && ambi_ok();
    for (int i = 0; replaced && i < count; i++)
        out[i] = tensor_named(&v, names[i]);
    if (replaced)
        blame(&v);
    free(v.added.at);
    return replaced;
}

static void select_nodes(ambi_target *self, ambi_survey *block, ambi_selection *selection) {
    const ambi_export *exported = ambi_export_block(block);
    visit v = begin(plugin_of(self));
    v.selection = selection;
    if (exported)
        v.plugin->backend->select(&v.host, &exported->graph);
}

static bool review(ambi_target *self, ambi_survey *subgraph) {
    const ambi_export *exported = ambi_export_block(subgraph);
    visit v = begin(plugin_of(self));
    return exported && v.plugin->backend->review(&v.host, &exported->graph);
}

static ambi_runner *compile(ambi_target *self, ambi_survey *subgraph) {
    size_t inputs = (size_t)subgraph->program->block.inputs.count;
    ambi_export *exported = ambi_export_block(subgraph);
    plugin_runner *r =
        exported ? ambi_object_new(sizeof *r + inputs * sizeof *r->last, destroy_runner) : NULL;
    if (!r)
        return NULL;
    pthread_mutex_init(&r->lock, NULL);
    r->process = getpid();
    r->plugin = ambi_retain(plugin_of(self));
    r->exported = ambi_retain(exported);
    r->runner.run = run;
    r->runner.team = r->plugin->backend->lend_threads;
    visit v = begin(r->plugin);
    r->kernel = r->plugin->backend->compile(&v.host, &exported->graph);
    return ambi_scope_adopt(r);
}

static void destroy_plugin(void *self) {
    free(((plugin *)self)->options.at);
    ambi_arena_free(&((plugin *)self)->memory);
}

ambi_target *ambi_plugin_target(const ambi_backend *backend, const char *const *options) {
    plugin *p = ambi_scope_adopt(ambi_object_new(sizeof *p, destroy_plugin));
    if (!p)
        return NULL;
    p->backend = backend;
    p->target = (ambi_target){backend->name,
                              backend->after_native ? ambi_native_new(options) : NULL,
                              backend->rewrite ? rewrite : NULL,
                              backend->select ? select_nodes : NULL,
                              backend->review ? review : NULL,
                              compile};
    for (; *options && ambi_ok(); options++)
        (void)AMBI_PUSH(p->options, ambi_arena_copy(&p->memory, *options, strlen(*options) + 1));
    return ambi_ok() ? &p->target : NULL;
}
