/* ambi bench */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli.h"
#include "compiler/calls/call.h"
#include "io/file.h"
#include "tensor/symbols.h"

enum { FEWEST_RUNS = 3, MOST_RUNS = 1000000, MOST_KERNELS_SHOWN = 20 };

/* Made-up inputs */

static bool is_declared(const ambi_symbol *symbol) {
    return symbol->kind == AMBI_SYMBOL_FREE && !symbol->from_data;
}

static void read_size(const ambi_symbols *symbols, ambi_dim *sizes, const char *word) {
    const char *equals = strrchr(word, '=');
    char *end = NULL;
    errno = 0;
    ambi_dim size = equals && equals[1] ? strtoll(equals + 1, &end, 10) : -1;
    if (size < 0 || size > AMBI_DIM_LIMIT || errno || *end) {
        ambi_fail(AMBI_VALUE_ERROR, "--size needs a name and a size, such as batch=32, not '%s'",
                  word);
        return;
    }
    int length = (int)(equals - word);
    for (int i = 0; i < symbols->list.count; i++) {
        const ambi_symbol *symbol = &symbols->list.at[i];
        if (!is_declared(symbol) || (int)strlen(symbol->name) != length ||
            strncmp(symbol->name, word, (size_t)length) != 0)
            continue;
        if (sizes[i] != AMBI_UNSET && sizes[i] != size)
            ambi_fail(AMBI_VALUE_ERROR, "--size %s: that size is %lld already", word,
                      (long long)sizes[i]);
        sizes[i] = size;
        return;
    }
    ambi_fail(AMBI_VALUE_ERROR, "--size: the program has no size '%.*s'; `ambi inspect` shows them",
              length, word);
}

static ambi_tensor *made_up(ambi_generator *generator, const ambi_array *type,
                            const ambi_dim *sizes) {
    ambi_dims shape = ambi_array_shape(type);
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = ambi_dim_resolve(shape.at[axis], sizes);
    /* Zero is always an index, and true masks nothing out. */
    if (!ambi_is_kind(type->dtype, AMBI_INEXACT))
        return ambi_full(shape, ambi_integer(type->dtype == AMBI_BOOL), type->dtype);
    return ambi_astype(ambi_random(generator, shape, AMBI_FLOAT32), type->dtype);
}

static void complete_arguments(cli_model *model, cli_words given_sizes) {
    const ambi_symbols *symbols = model->saved->symbols;
    ambi_value *const *inputs = model->saved->block.inputs.at;
    ambi_dim *sizes = ambi_sizes_new(symbols);
    if (!sizes)
        return;
    for (int i = 0; i < model->argument_count; i++)
        if (model->arguments[i])
            ambi_sizes_learn(symbols, sizes, &inputs[i]->type, &model->arguments[i]->array);
    for (int i = 0; i < given_sizes.count; i++)
        read_size(symbols, sizes, given_sizes.at[i]);
    for (int i = 0; i < symbols->list.count; i++)
        if (is_declared(&symbols->list.at[i]) && sizes[i] == AMBI_UNSET)
            sizes[i] = 1;
    ambi_sizes_compute(symbols, sizes, NULL);
    ambi_generator *generator = ambi_generator_new(&(uint64_t){0});
    for (int i = 0; i < model->argument_count && ambi_ok(); i++) {
        bool given = model->arguments[i] != NULL;
        if (!given)
            model->arguments[i] = made_up(generator, &inputs[i]->type, sizes);
        if (ambi_ok())
            cli_say(stdout, "%s: %s%s\n",
                    AMBI_NAME_TEXT(ambi_program_argument_name(model->saved, i)),
                    cli_tensor_type(model->arguments[i]), given ? "" : ", made up");
    }
}

/* Timing */

static double now(void) {
    return 1e-9 * (double)ambi_now();
}

static double time_call(cli_model *model) {
    double start = now();
    ambi_scope scope = ambi_scope_open();
    cli_call(model);
    ambi_scope_close(scope);
    return now() - start;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void show_times(cli_model *model, int64_t runs) {
    double first = time_call(model), end = now() + 1;
    AMBI_LIST(double) times = {0};
    while (ambi_ok() &&
           (runs ? times.count < runs
                 : times.count < FEWEST_RUNS || (times.count < MOST_RUNS && now() < end))) {
        double seconds = time_call(model);
        (void)AMBI_PUSH(times, seconds);
    }
    if (ambi_ok() && times.at) {
        int last = times.count - 1;
        qsort(times.at, (size_t)times.count, sizeof *times.at, ascending);
        double median = (times.at[last / 2] + times.at[times.count / 2]) / 2;
        cli_say(stdout, "threads: %d (%s)\nfirst run: %s\nruns: %d\n", ambi_get_num_threads(),
                ambi_instruction_set(), cli_time_text(first).chars, times.count);
        cli_say(stdout, "fastest: %s\nmedian: %s\nslowest: %s\n", cli_time_text(times.at[0]).chars,
                cli_time_text(median).chars, cli_time_text(times.at[last]).chars);
    }
    free(times.at);
}

static int slowest_first(const void *a, const void *b) {
    return ascending(&((const ambi_kernel_time *)b)->seconds,
                     &((const ambi_kernel_time *)a)->seconds);
}

static void show_profile(const cli_model *model) {
    int count;
    const ambi_kernel_time *times =
        ambi_program_profile(model->program, model->arguments, model->argument_count, &count);
    ambi_kernel_time *rows = AMBI_TEMPORARY(ambi_kernel_time, count);
    if (!ambi_ok())
        return;
    double total = 1e-12;
    for (int i = 0; i < count; i++)
        total += (rows[i] = times[i]).seconds;
    qsort(rows, (size_t)count, sizeof *rows, slowest_first);
    cli_say(stdout, "\n%10s %6s %7s  %-8s kernel\n", "time", "share", "runs", "backend");
    for (int i = 0; i < count && i < MOST_KERNELS_SHOWN; i++)
        cli_say(stdout, "%10s %5.1f%% %7lld  %-8s %s\n", cli_time_text(rows[i].seconds).chars,
                100 * rows[i].seconds / total, (long long)rows[i].count, rows[i].backend,
                rows[i].name);
    if (count > MOST_KERNELS_SHOWN)
        cli_say(stdout, "and %d quicker kernels\n", count - MOST_KERNELS_SHOWN);
}

static void bench(const cli_options *options) {
    cli_model model;
    if (!cli_open_model(&model, options))
        return;
    complete_arguments(&model, options->sizes);
    if (ambi_ok())
        show_times(&model, options->runs);
    if (options->profile && ambi_ok())
        show_profile(&model);
}

const cli_command cli_bench = {
    "bench",
    "MODEL.ambi [INPUT]...",
    "Time a saved program",
    "Inputs are given as for `ambi run`. The others are made up: floats are random in\n"
    "[0, 1), integers are 0, and booleans are true. The first run, which prepares the\n"
    "program, is timed apart.\n",
    bench,
};
