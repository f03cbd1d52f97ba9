/* Loading a program, and finding its arguments on the command line. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "io/file.h"

static const char *name_of(const cli_model *model, int argument) {
    return ambi_program_argument_name(model->saved, argument);
}

static void explain_arguments(const cli_model *model) {
    ambi_explain("; the program takes %s", model->argument_count ? "" : "no input");
    for (int i = 0; i < model->argument_count; i++)
        ambi_explain("%s%s", i ? ", " : "", AMBI_NAME_TEXT(name_of(model, i)));
}

static void give(cli_model *model, int argument, ambi_tensor *x) {
    if (model->arguments[argument])
        ambi_fail(AMBI_VALUE_ERROR, "the input '%s' is given twice",
                  AMBI_NAME_TEXT(name_of(model, argument)));
    model->arguments[argument] = x;
}

/* A number as a tensor of this dtype, which must hold it. NULL if `word` is no number. */
static ambi_tensor *read_number(const char *word, ambi_dtype dtype) {
    char *end;
    double real = strtod(word, &end);
    if (strcmp(word, "true") == 0 || strcmp(word, "false") == 0)
        return ambi_full(AMBI_NO_DIMS, ambi_boolean(*word == 't'), dtype);
    if (*end || end == word)
        return NULL;
    if (ambi_is_kind(dtype, AMBI_INEXACT))
        return ambi_full(AMBI_NO_DIMS, ambi_scalar(real), dtype);
    errno = 0;
    bool negative = real < 0;
    uint64_t bits = negative ? (uint64_t)strtoll(word, &end, 10) : strtoull(word, &end, 10);
    bool whole = !*end && !errno;
    ambi_tensor *exact = ambi_from_data(&bits, AMBI_NO_DIMS, negative ? AMBI_INT64 : AMBI_UINT64);
    ambi_tensor *x = ambi_astype(exact, dtype);
    uint64_t kept = 0;
    ambi_to_data(x, &kept, ambi_dtype_of(exact));
    if (!whole || kept != bits || (ambi_item(x) < 0) != negative)
        ambi_fail(AMBI_VALUE_ERROR, "%s is not a value of %s", word, ambi_dtype_name(dtype));
    return x;
}

/* NAME=VALUE: a number, a file's only tensor, or its tensor of that name. */
static void read_named(cli_model *model, int argument, const char *value) {
    const char *name = name_of(model, argument);
    ambi_tensor *x = access(value, F_OK) == 0
                         ? NULL
                         : read_number(value, ambi_program_argument_dtype(model->saved, argument));
    ambi_archive *archive = x ? NULL : ambi_load(value);
    if (archive)
        x = ambi_archive_count(archive) == 1 ? ambi_archive_tensor(archive, 0)
                                             : ambi_archive_find(archive, name);
    if (archive && !x)
        ambi_fail(AMBI_VALUE_ERROR, "%s: none of its %d tensors is named '%s'", value,
                  ambi_archive_count(archive), AMBI_NAME_TEXT(name));
    give(model, argument, x);
}

/* FILE: its tensors by their names, or one with no name for the first argument that is left. */
static void read_unnamed(cli_model *model, const char *path) {
    ambi_archive *archive = ambi_load(path);
    if (!archive)
        return;
    bool nameless = ambi_archive_count(archive) == 1 && !*ambi_archive_name(archive, 0);
    bool used = false;
    for (int i = 0; i < model->argument_count; i++) {
        ambi_tensor *x = !nameless ? ambi_archive_find(archive, name_of(model, i))
                         : used || model->arguments[i] ? NULL
                                                       : ambi_archive_tensor(archive, 0);
        if (x)
            give(model, i, x);
        used |= x != NULL;
    }
    if (!used && ambi_ok()) {
        ambi_fail(AMBI_VALUE_ERROR, "%s: %s", path,
                  nameless ? "no input is left for it" : "no tensor in it is named as an input");
        explain_arguments(model);
    }
}

/* The argument that `word` names before an equals sign, which a name may have too; or -1. */
static int named_argument(const cli_model *model, const char *word) {
    int found = -1;
    for (int i = 0; i < model->argument_count; i++) {
        size_t length = strlen(name_of(model, i));
        if (strncmp(word, name_of(model, i), length) == 0 && word[length] == '=' &&
            (found < 0 || length > strlen(name_of(model, found))))
            found = i;
    }
    return found;
}

/* Those with names come first, so that the others fill the gaps. */
static void read_inputs(cli_model *model, cli_words words) {
    for (int i = 0; i < words.count && ambi_ok(); i++) {
        const char *word = words.at[i];
        int argument = named_argument(model, word);
        if (argument >= 0) {
            read_named(model, argument, word + strlen(name_of(model, argument)) + 1);
        } else if (strchr(word, '=') && access(word, F_OK) != 0) {
            ambi_fail(AMBI_VALUE_ERROR, "there is no input '%.*s'", (int)strcspn(word, "="), word);
            explain_arguments(model);
        }
    }
    for (int i = 0; i < words.count && ambi_ok(); i++)
        if (named_argument(model, words.at[i]) < 0)
            read_unnamed(model, words.at[i]);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool cli_open_model(cli_model *model, const cli_options *options) {
    if (is_same_file(options->output, options->file))
        ambi_fail(AMBI_VALUE_ERROR, "%s: the output would replace the program", options->output);
    ambi_program *saved = ambi_ok() ? ambi_program_load(options->file) : NULL;
    if (!saved)
        return false;
    *model = (cli_model){saved, saved, .argument_count = ambi_program_argument_count(saved),
                         .result_count = ambi_program_result_count(saved)};
    model->arguments = AMBI_TEMPORARY(ambi_tensor *, model->argument_count);
    model->results = AMBI_TEMPORARY(ambi_tensor *, model->result_count);
    read_inputs(model, options->inputs);
    if (options->backend && ambi_ok())
        model->program = ambi_program_optimize_for(saved, options->backend, NULL);
    if (options->kernels && ambi_ok())
        ambi_program_load_kernels(model->program, options->kernels);
    return ambi_ok();
}

void cli_call(cli_model *model) {
    ambi_program_call(model->program, model->arguments, model->argument_count, model->results,
                      model->result_count);
}
