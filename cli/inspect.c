/* ambi inspect */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli.h"
#include "io/archive.h"
#include "ir/attributes.h"
#include "tensor/symbols.h"

/* Tables of names and types */

typedef struct {
    const char *name, *type;
} row;

static void show_rows(const row *rows, int count) {
    enum { WIDEST = 60 };
    int width = 0;
    for (int i = 0; i < count && ambi_ok(); i++)
        if (strlen(rows[i].name) <= WIDEST && (int)strlen(rows[i].name) > width)
            width = (int)strlen(rows[i].name);
    for (int i = 0; i < count && ambi_ok(); i++)
        cli_say(stdout, "  %-*s  %s\n", width, AMBI_NAME_TEXT(rows[i].name), rows[i].type);
}

static void show_tensors(const char *title, const void *owner, int count,
                         const char *(*name)(const void *, int),
                         ambi_tensor *(*tensor)(const void *, int)) {
    row *rows = AMBI_TEMPORARY(row, count);
    int64_t elements = 0, bytes = 0;
    for (int i = 0; i < count && ambi_ok(); i++) {
        const ambi_tensor *x = tensor(owner, i);
        rows[i] = (row){*name(owner, i) ? name(owner, i) : "(no name)", cli_tensor_type(x)};
        elements = ambi_dim_add(elements, ambi_element_count(x));
        bytes = ambi_dim_add(
            bytes, ambi_dim_multiply(ambi_element_count(x), ambi_dtype_size(ambi_dtype_of(x))));
    }
    if (ambi_ok())
        cli_say(stdout, "%s: %d, with %lld elements in %s\n", title, count, (long long)elements,
                cli_bytes_text(bytes).chars);
    show_rows(rows, count);
}

/* Programs */

static void show_arguments(const ambi_program *program) {
    row *rows = AMBI_TEMPORARY(row, program->argument_count);
    for (int i = 0; rows && i < program->argument_count; i++)
        rows[i] = (row){ambi_program_argument_name(program, i), cli_argument_type(program, i)};
    cli_say(stdout, "inputs: %d\n", program->argument_count);
    show_rows(rows, program->argument_count);
}

/* The type of a result's source, as its views leave it. They may name new sizes, so they work on a
 * copy of the symbols. */
static const char *result_type(const ambi_program *program, const ambi_result *result) {
    const ambi_block *block = &program->block;
    const ambi_value *source = result->source.from == AMBI_FROM_PORT
                                   ? block->inputs.at[result->source.index]
                                   : block->outputs.at[result->source.index];
    ambi_type type = {source->type.dtype, ambi_array_shape(&source->type)};
    const ambi_program *scratch = result->view_count ? ambi_program_new(program) : program;
    if (!scratch)
        return "";
    ambi_symbols *outer = ambi_symbols_use(scratch->symbols);
    for (int i = 0; i < result->view_count && ambi_ok(); i++) {
        static const int64_t no_strides[AMBI_MAX_DIMS];
        ambi_dims shape = type.shape;
        ambi_array in = {NULL, type.dtype, (int)shape.count, shape.at, no_strides};
        const ambi_node *view = &result->views[i];
        ambi_infer(&(ambi_launch){view->primitive, view->attributes, &in, NULL, 1, 1}, &type);
    }
    ambi_symbols_use(outer);
    return ambi_ok() ? cli_type_text(scratch, type.dtype, type.shape) : "";
}

static void show_results(const ambi_program *program) {
    row *rows = AMBI_TEMPORARY(row, program->results.count);
    for (int i = 0; i < program->results.count && ambi_ok(); i++)
        rows[i] = (row){ambi_program_result_name(program, i),
                        result_type(program, &program->results.at[i])};
    cli_say(stdout, "outputs: %d\n", program->results.count);
    show_rows(rows, program->results.count);
}

typedef struct {
    const char *name;
    int64_t count;
} tally;
typedef AMBI_LIST(tally) tally_list;

/* Returns the number of nodes. Loading has bounded the depth. */
static int64_t count_nodes(tally_list *tallies, const ambi_program *program) {
    int64_t total = program->block.nodes.count;
    for (int n = 0; n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        int at = 0;
        while (at < tallies->count && strcmp(tallies->at[at].name, node->primitive->name) != 0)
            at++;
        if (at < tallies->count || AMBI_PUSH(*tallies, (tally){node->primitive->name}))
            tallies->at[at].count++;
        const ambi_program *block;
        for (int i = 0; (block = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            total += count_nodes(tallies, block);
    }
    return total;
}

static int most_first(const void *a, const void *b) {
    const tally *first = a, *second = b;
    int order = (first->count < second->count) - (first->count > second->count);
    return order ? order : strcmp(first->name, second->name);
}

static void show_nodes(const ambi_program *program) {
    tally_list tallies = {0};
    cli_say(stdout, "nodes: %lld\n", (long long)count_nodes(&tallies, program));
    if (tallies.count)
        qsort(tallies.at, (size_t)tallies.count, sizeof *tallies.at, most_first);
    for (int i = 0; i < tallies.count; i++)
        cli_say(stdout, "  %6lld  %s\n", (long long)tallies.at[i].count, tallies.at[i].name);
    free(tallies.at);
}

static const char *variable_name(const void *program, int index) {
    return ambi_program_variable_name(program, index);
}

static ambi_tensor *variable(const void *program, int index) {
    return ambi_program_variable(program, index);
}

static void inspect_program(const cli_options *options) {
    ambi_program *program = ambi_program_load(options->file);
    if (!program)
        return;
    cli_say(stdout, "%s: an Ambi program\n", options->file);
    show_arguments(program);
    show_results(program);
    show_tensors("variables", program, ambi_program_variable_count(program), variable_name,
                 variable);
    show_nodes(program);
    if (options->text)
        cli_say(stdout, "%s\n", ambi_program_text(program, false));
}

/* Tensors */

static const char *entry_name(const void *archive, int index) {
    return ambi_archive_name(archive, index);
}

static ambi_tensor *entry(const void *archive, int index) {
    return ambi_archive_tensor(archive, index);
}

static void inspect_tensors(const cli_options *options, const ambi_archive *archive) {
    if (archive && options->text)
        ambi_fail(AMBI_VALUE_ERROR, "%s: --text is for programs, and this file holds tensors",
                  options->file);
    if (!archive || !ambi_ok())
        return;
    ambi_file_kind kind = archive->kind;
    cli_say(stdout, "%s: %s\n", options->file,
            kind == AMBI_FILE_NPY           ? "a .npy file"
            : kind == AMBI_FILE_NPZ         ? "a .npz file"
            : kind == AMBI_FILE_SAFETENSORS ? "a .safetensors file"
                                            : "a checkpoint");
    show_tensors("tensors", archive, ambi_archive_count(archive), entry_name, entry);
}

static void inspect(const cli_options *options) {
    struct stat facts;
    bool is_folder = stat(options->file, &facts) == 0 && S_ISDIR(facts.st_mode);
    ambi_file *file = is_folder ? NULL : ambi_file_open(options->file);
    if (file && ambi_file_kind_of(file) == AMBI_FILE_PROGRAM)
        inspect_program(options);
    else
        inspect_tensors(options, file ? ambi_read_archive(file) : ambi_load(options->file));
}

const cli_command cli_inspect = {
    "inspect",
    "FILE",
    "Check a program or a file of tensors, and show what it holds",
    "FILE is a .ambi, .safetensors, .npy or .npz file, or the index or the folder of a\n"
    "sharded checkpoint. Nothing in it is run.\n",
    inspect,
};
