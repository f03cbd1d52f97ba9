/* Wherever memory runs out, Ambi gives an error or the right value, leaks nothing, and goes on.
 *
 *     test_exhaustion [all | DEPTH] [SCENARIO]
 *
 * `all` tries every allocation. A depth tries one for each chain of that many callers. */
#include "base/threads.h"
#include "compiler/cache/library.h"
#include "ops/state/state.h"
#include "trials.h"

#define F32 AMBI_FLOAT32
#define NONE AMBI_NO_DIMS

static ambi_tensor *noise(ambi_dims shape) {
    return ambi_random_normal(NULL, ambi_scalar(0), ambi_scalar(1), shape, F32);
}

static ambi_tensor *total(ambi_tensor *x) {
    return ambi_sum(x, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false);
}

static ambi_tensor *leaf(ambi_tensor *x) {
    ambi_set_grad_req(x, AMBI_GRAD_WRITE);
    return x;
}

static ambi_tensor *call(ambi_program *program, ambi_tensor *x) {
    ambi_tensor *y;
    ambi_program_call(program, &x, 1, &y, 1);
    return y;
}

/* Training */

enum { FILTERS, TABLE, HEAD, PARAMETERS };

typedef struct {
    ambi_tensor *weight, *mean, *square, *step;
} parameter;

static void make_model(parameter *model) {
    const ambi_dims shapes[] = {AMBI_DIMS(4, 2, 3, 3), AMBI_DIMS(5, 4), AMBI_DIMS(5, 4)};
    for (parameter *p = model; p < model + PARAMETERS; p++) {
        p->weight = leaf(ambi_undetermined(shapes[p - model], F32, ambi_init_normal(0, 1)));
        p->mean = watch(ambi_zeros_like(p->weight, F32));
        p->square = watch(ambi_zeros_like(p->weight, F32));
        p->step = watch(ambi_zeros(NONE, AMBI_INT64));
        watch(p->weight);
    }
}

static ambi_tensor *loss_of(const parameter *model, ambi_tensor *images) {
    ambi_tensor *labels = ambi_iota(ambi_axis_size(images, 0));
    ambi_tensor *x = ambi_conv2d(images, model[FILTERS].weight, NULL, NONE, AMBI_DIMS(1), NONE, 1);
    x = ambi_max_pool2d(ambi_relu(x), AMBI_DIMS(2), NONE, NONE, NONE, false, NULL);
    x = ambi_layer_norm(ambi_flatten(x, 2, 3), AMBI_DIMS(4), NULL, NULL, 1e-5);
    x = ambi_dropout(ambi_scaled_dot_product_attention(x, x, x, NULL, 0, true, NULL), 0.25);
    x = ambi_mean(x, AMBI_DIMS(1), F32, false);
    x = ambi_add(x, ambi_embedding(labels, model[TABLE].weight, NULL));
    return ambi_cross_entropy(ambi_linear(x, model[HEAD].weight, NULL), labels, NULL,
                              AMBI_IGNORED_LABEL, 0, AMBI_LOSS_MEAN);
}

static void update(const parameter *p) {
    ambi_adam_step(p->weight, p->mean, p->square, p->step, NULL);
}

/* A failed step may have used up its draws. */
static void rewind_draws(void) {
    ambi_random_seed(NULL, &(uint64_t){2});
}

static void eager_training(void) {
    parameter model[PARAMETERS];
    make_model(model);
    ambi_tensor *images = noise(AMBI_DIMS(3, 2, 4, 4));
    ATTEMPT {
        rewind_draws();
        ambi_backward(loss_of(model, images), NULL, 0);
        ambi_tensor *weights[] = {model[FILTERS].weight, model[TABLE].weight, model[HEAD].weight};
        ambi_clip_grad_norm(weights, PARAMETERS, ambi_scalar(0.5), 2);
    }
    for (int i = 0; i < PARAMETERS; i++)
        ATTEMPT update(&model[i]);
}

static void static_training(void) {
    parameter model[PARAMETERS];
    make_model(model);
    ambi_tensor *images = noise(AMBI_DIMS(3, 2, 4, 4)), *loss = NULL;
    ambi_program *step = NULL;
    ATTEMPT {
        ambi_trace_begin();
        ambi_dims shape = AMBI_DIMS(ambi_trace_symbol("batch"), 2, 4, 4);
        loss = loss_of(model, ambi_trace_input("images", shape, F32));
        ambi_backward(loss, NULL, 0);
        for (int i = 0; i < PARAMETERS; i++)
            update(&model[i]);
        loss = ambi_detach(loss);
        step = ambi_trace_end(&loss, 1);
    }
    ATTEMPT {
        rewind_draws();
        loss = call(step, images);
    }
    watch(loss);
}

static void recipes(void) {
    ambi_tensor *weight = NULL, *bias = NULL, *alias = NULL;
    ATTEMPT {
        rewind_draws();
        weight = ambi_undetermined(AMBI_DIMS(9, AMBI_UNKNOWN_SIZE), F32,
                                   ambi_init_scaled(1, AMBI_FAN_IN, true));
        bias = ambi_undetermined(AMBI_DIMS(9), F32, ambi_init_bias(weight));
    }
    ATTEMPT ambi_resolve_shape(weight, AMBI_DIMS(9, 9));
    ATTEMPT alias = ambi_detach(leaf(weight));
    ATTEMPT ambi_determine(alias);
    ATTEMPT ambi_determine(bias);
    ambi_attach_grad(bias, AMBI_GRAD_ADD);
    ATTEMPT ambi_set_dtype(bias, AMBI_FLOAT64);
    watch(ambi_get_grad(bias));
    watch(weight);
    watch(alias);
    watch(bias);
}

/* Each write goes through a view, and over a value that the tape has saved. */
static void writes(void) {
    ambi_tensor *x = leaf(noise(AMBI_DIMS(9, 9))), *y = watch(ambi_exp(x)), *gradient = NULL;
    ambi_tensor *row = ambi_slice_at(y, 0, 1), *column = ambi_slice_at(y, 1, 2);
    ambi_index_item rows[] = {AMBI_BY(ambi_iota(2))};
    ATTEMPT ambi_assign(row, ambi_multiply(row, column));
    ATTEMPT ambi_index_assign(y, rows, 1, ambi_sin(column));
    ATTEMPT ambi_gradients(&y, NULL, 1, &x, 1, AMBI_RETAIN_GRAPH | AMBI_CREATE_GRAPH, &gradient);
    ATTEMPT ambi_backward(gradient, NULL, AMBI_RETAIN_GRAPH);
    watch(ambi_get_grad(x));
}

/* Composites that read sizes from their data, branch on it, and have several results. */
static void statistics(void) {
    ambi_tensor *result = NULL;
    ATTEMPT {
        ambi_tensor *x = ambi_remainder(ambi_iota(40), ambi_integer(7));
        ambi_tensor *counts = NULL, *edges = NULL;
        ambi_tensor *values = ambi_unique(x, true, (ambi_unique_extras){.counts = &counts});
        ambi_tensor *totals =
            ambi_histogram(x, (ambi_bins){.rule = AMBI_BINS_AUTO}, NULL, true, &edges);
        ambi_tensor *parts[] = {ambi_interp(edges, values, counts, NULL, NULL), totals,
                                ambi_setxor1d(x, ambi_iota(20)), ambi_bincount(x, NULL, 0)};
        ambi_tensor *all = ambi_concatenate(parts, 4, 0);
        all = ambi_einsum("i,j,j->i", (ambi_tensor *[]){all, all, all}, 3, AMBI_DEFAULT_DTYPE);
        result = ambi_cov(all, NULL, true, 1, NULL, NULL, AMBI_FLOAT64);
    }
    watch(result);
}

/* Tensors on mapped pages, and kernels whose scratch memory the pool's threads take. */
static void threads(void) {
    ambi_tensor *x = leaf(noise(AMBI_DIMS(2, 16, 32, 32))), *y = NULL;
    ambi_tensor *filters = leaf(noise(AMBI_DIMS(16, 16, 3, 3)));
    ambi_set_num_threads(2);
    ATTEMPT {
        y = ambi_conv2d(x, filters, NULL, NONE, AMBI_DIMS(1), NONE, 1);
        y = ambi_scaled_dot_product_attention(y, y, y, NULL, 0, false, NULL);
        ambi_backward(ambi_sort(ambi_matmul(y, y), -1, false), NULL, 0);
    }
    ambi_set_num_threads(1);
    watch(ambi_get_grad(filters));
}

/* Control flow */

static void takes_sine(void *x, ambi_tensor **results) {
    results[0] = ambi_sin(x);
}

static void squares(void *x, ambi_tensor **results) {
    results[0] = ambi_multiply(x, x);
}

static void branches(void *weight, ambi_dim turn, ambi_tensor **x) {
    (void)turn;
    ambi_cond(ambi_greater(*x, ambi_scalar(1)), takes_sine, squares, *x, x, 1);
    *x = ambi_add(*x, ambi_exp(weight));
}

static ambi_program *trace_loop(ambi_tensor *weight) {
    ambi_trace_begin();
    ambi_dim limit = ambi_to_dim(ambi_trace_input("turns", NONE, AMBI_INT64));
    ambi_tensor *x = ambi_sin(weight);
    ambi_for(limit, branches, weight, &x, 1);
    return ambi_trace_end(&x, 1);
}

static ambi_tensor *three_turns(void) {
    return ambi_full(NONE, ambi_integer(3), AMBI_INT64);
}

static void gradient_of_a_loop(void) {
    ambi_tensor *weight = watch(leaf(ambi_ones(AMBI_DIMS(1), F32))), *y = NULL;
    ambi_program *program = NULL;
    ATTEMPT program = trace_loop(weight);
    ATTEMPT y = call(program, three_turns());
    ATTEMPT ambi_backward(y, NULL, AMBI_RETAIN_GRAPH);
    watch(ambi_get_grad(weight));
}

static ambi_tensor *is_small(void *context, ambi_tensor *const *carried) {
    (void)context;
    return ambi_less(total(carried[0]), ambi_scalar(100));
}

/* It carries a vector that grows, and then the parts of an array. */
static void grows(void *empty, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    ambi_tensor_array *sums = ambi_tensor_array_with_parts(empty, carried + 1);
    ambi_tensor_array_get_parts(ambi_tensor_array_append(sums, total(carried[0])), carried + 1);
    carried[0] = ambi_concatenate((ambi_tensor *[]){carried[0], ambi_sqrt(carried[0])}, 2, 0);
}

static void growing_loop(void) {
    ambi_tensor *y = NULL, *x = ambi_ones(AMBI_DIMS(20), F32);
    ambi_program *program = NULL;
    ATTEMPT {
        ambi_trace_begin();
        ambi_tensor *carried[8] = {ambi_trace_input("x", AMBI_DIMS(ambi_trace_symbol("n")), F32)};
        ambi_tensor_array *empty = ambi_tensor_array_new(NONE, F32, NULL, 0);
        ambi_tensor_array_get_parts(empty, carried + 1);
        ambi_while(is_small, grows, empty, carried, 1 + ambi_tensor_array_part_count(empty));
        carried[1] = ambi_tensor_array_stack(ambi_tensor_array_with_parts(empty, carried + 1), 0);
        y = ambi_concatenate(carried, 2, 0);
        program = ambi_trace_end(&y, 1);
    }
    ATTEMPT y = call(program, x);
    watch(y);
}

/* Backends */

static bool swaps_sine_for_cosine(const ambi_host *host, const ambi_graph *block, int position,
                                  int *outputs) {
    ambi_graph_node node = block->nodes[position];
    if (strcmp(node.op, "sin") != 0)
        return false;
    node.op = "cos";
    host->add_node(host, &node, outputs);
    return true;
}

static void selects_all(const ambi_host *host, const ambi_graph *block) {
    for (int n = 0; n < block->node_count; n++)
        host->take(host, &n, 1);
}

static void *compiles_nothing(const ambi_host *host, const ambi_graph *subgraph) {
    (void)host, (void)subgraph;
    return NULL;
}

static bool declines(const ambi_host *host, void *kernel, const ambi_graph *subgraph) {
    (void)host, (void)kernel, (void)subgraph;
    return false;
}

static const ambi_backend idle_backend = {AMBI_BACKEND_VERSION,
                                          "idle",
                                          (const char *const[]){"mood", NULL},
                                          .rewrite = swaps_sine_for_cosine,
                                          .select = selects_all,
                                          .compile = compiles_nothing,
                                          .run = declines};

static void plug_in(void) {
    ambi_program *program = trace_loop(ambi_ones(AMBI_DIMS(1), F32)), *taken = NULL;
    ambi_tensor *y = NULL;
    ATTEMPT taken = ambi_program_optimize_for(program, "idle", (const char *[]){"mood", "", NULL});
    ATTEMPT y = call(taken, three_turns());
    watch(y);
}

/* With weights to fold and to pack. */
static ambi_program *trace_inference(void) {
    ambi_tensor *filters = noise(AMBI_DIMS(4, 2, 3, 3)), *head = noise(AMBI_DIMS(5, 16));
    ambi_tensor *ones = ambi_ones(AMBI_DIMS(4), F32);
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(ambi_trace_symbol("batch"), 2, 4, 4), F32);
    x = ambi_conv2d(x, filters, NULL, NONE, NONE, NONE, 1);
    x = ambi_relu(ambi_batch_norm(x, ones, ones, ones, ones, false, ambi_scalar(0.1), 1e-5));
    x = ambi_softmax(ambi_linear(ambi_flatten(x, 1, 3), head, NULL), -1);
    return ambi_trace_end(&x, 1);
}

static void native_backend(void) {
    ambi_program *program = trace_inference(), *fixed = NULL, *native = NULL;
    ambi_tensor *x = noise(AMBI_DIMS(3, 2, 4, 4)), *y = NULL;
    ATTEMPT fixed = ambi_program_specialize(program, (const ambi_dims *[]){&AMBI_DIMS(3, 2, 4, 4)});
    ATTEMPT native = ambi_program_optimize_for(fixed, "native", NULL);
    ATTEMPT y = call(native, x);
    ATTEMPT ambi_program_text(native, true);
    watch(y);
}

/* On one rank, which still chooses layouts and lowers the program. */
static void global_tensors(void) {
    ambi_tensor *weight = noise(AMBI_DIMS(4, 4)), *x = noise(AMBI_DIMS(2, 4)), *y = NULL;
    ambi_program *program = NULL;
    ambi_tensor *bias = ambi_undetermined(AMBI_DIMS(4), F32, ambi_init_normal(0, 1));
    ambi_attach_grad(weight, AMBI_GRAD_ADD);
    ATTEMPT ambi_place(weight, ambi_world_placement(), AMBI_DIMS(0));
    ATTEMPT ambi_place(bias, ambi_world_placement(), AMBI_DIMS(0));
    ATTEMPT ambi_place(x, ambi_world_placement(), AMBI_DIMS(1));
    ambi_set_grad_req(weight, AMBI_GRAD_WRITE);
    ATTEMPT ambi_backward(ambi_tanh(ambi_add(ambi_matmul(x, weight), bias)), NULL, 0);
    ATTEMPT {
        ambi_trace_begin();
        y = ambi_trace_input_like("x", ambi_shape(x), x);
        y = ambi_matmul(y, ambi_get_grad(weight));
        y = ambi_to_global(y, NULL, AMBI_DIMS(AMBI_BROADCAST));
        program = ambi_trace_end(&y, 1);
    }
    ATTEMPT y = ambi_to_local(call(program, x));
    watch(y);
}

/* Files, in a working folder of their own, which must be empty at the end. */

static void save_and_load(const char *path, int count, ambi_dim size) {
    const char *names[] = {count == 1 ? "" : "weight", "mask"};
    ambi_tensor *x = ambi_astype(ambi_iota(size), F32), *loaded = NULL;
    ambi_save(path, names, (ambi_tensor *[]){ambi_scalar(1), ambi_scalar(2)}, count);
    trial.watched_file = path;
    ambi_tensor *tensors[] = {ambi_flip(x, AMBI_ALL_AXES), ambi_astype(x, AMBI_BOOL)};
    ATTEMPT ambi_save(path, names, tensors, count);
    ATTEMPT loaded = ambi_archive_find(ambi_load(path), names[0]);
    watch(loaded);
    unlink(path);
}

static void tensor_files(void) {
    save_and_load("t.npy", 1, 100);
    save_and_load("t.npz", 2, 100);
    save_and_load("t.safetensors", 2, 100);
}

static void mapped_file(void) {
    save_and_load("t.safetensors", 2, 1 << 18);
}

static void sharded_checkpoint(void) {
    ambi_tensor *loaded = NULL;
    ambi_save("a.safetensors", (const char *[]){"a"}, (ambi_tensor *[]){ambi_iota(5)}, 1);
    FILE *index = fopen("model.safetensors.index.json", "w");
    fputs("{\"weight_map\": {\"a\": \"a.safetensors\"}}", index);
    fclose(index);
    ATTEMPT loaded = ambi_archive_find(ambi_load("."), "a");
    watch(loaded);
    unlink("a.safetensors");
    unlink("model.safetensors.index.json");
}

static void program_file(void) {
    ambi_program *program = trace_loop(noise(AMBI_DIMS(1))), *loaded = NULL;
    ambi_save(trial.watched_file = "p", (const char *[]){"old"}, (ambi_tensor *[]){ambi_iota(5)},
              1);
    ATTEMPT ambi_program_save(program, "p");
    ATTEMPT loaded = ambi_program_load("p");
    ambi_program_save(loaded, "p"); /* which is watched */
    watch(ambi_copy(ambi_program_variable(loaded, 0)));
    unlink("p");
}

/* These run the C compiler in each trial. */

static void kernel_file(void) {
    ambi_trace_begin();
    ambi_tensor *y = ambi_negative(ambi_square(ambi_trace_input("x", NONE, F32)));
    ambi_program *program = ambi_trace_end(&y, 1);
    ATTEMPT ambi_program_save_kernels(program, "k.so");
    ATTEMPT ambi_program_load_kernels(program, "k.so");
    watch(call(program, ambi_ones(NONE, F32)));
    unlink("k.so");
}

static void cold_cache(void) {
    static int serial;
    char source[99];
    snprintf(source, sizeof source, "int f(void) { return 7; } /* %d %d */", getpid(), serial++);
    ambi_library *library = NULL;
    ATTEMPT library = ambi_library_build(source);
    int (*f)(void) = (int (*)(void))ambi_library_function(library, "f");
    CHECK(!f || f() == 7); /* without a library, the built-in kernels serve */
}

#define SCENARIO(name)                                                                             \
    { #name, name }

static const scenario scenarios[] = {
    SCENARIO(recipes),
    SCENARIO(writes),
    SCENARIO(statistics),
    SCENARIO(eager_training),
    SCENARIO(tensor_files),
    SCENARIO(mapped_file),
    SCENARIO(sharded_checkpoint),
    SCENARIO(program_file),
    SCENARIO(growing_loop),
    SCENARIO(native_backend),
    SCENARIO(plug_in),
    SCENARIO(global_tensors),
    SCENARIO(gradient_of_a_loop),
    SCENARIO(static_training),
    SCENARIO(threads),
};
static const scenario slow_scenarios[] = {SCENARIO(cold_cache), SCENARIO(kernel_file)};

static void ignore(const char *warning) {
    (void)warning;
}

int main(int count, char **arguments) {
    int depth = count < 2 ? 3 : (int)strtol(arguments[1], NULL, 10);
    const char *only = count > 2 ? arguments[2] : NULL;
    char folder[] = "/tmp/ambi-exhaustion-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    ambi_set_num_threads(1);
    ambi_set_warning_handler(ignore);
    ambi_backend_register(&idle_backend);
    for (const scenario *s = scenarios; s < scenarios + AMBI_COUNT(scenarios); s++)
        if (!only || strcmp(only, s->name) == 0)
            try_allocations(s, depth);
    for (const scenario *s = slow_scenarios; s < slow_scenarios + AMBI_COUNT(slow_scenarios); s++)
        if (only ? strcmp(only, s->name) == 0 : !depth)
            try_allocations(s, depth);
    CHECK(rmdir(folder) == 0);
    return FINISH();
}
