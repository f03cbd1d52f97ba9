/* The ambi command. A subcommand reports failure through the library's sticky error, and main turns
 * that into a message and an exit code. Everything belongs to one scope. */
#pragma once

#include <stdio.h>

#include <ambi/ambi.h>

#include "base/containers.h"
#include "base/error.h"
#include "ir/program.h"

/* The command line (options.c) */

typedef struct {
    const char **at;
    int count;
} cli_words;

/* What is not given is zero. */
typedef struct {
    const struct cli_command *command;
    const char *file;
    cli_words inputs, sizes;
    const char *output, *kernels, *backend;
    int64_t threads, runs;
    double timeout;
    bool help, version, profile, text;
} cli_options;

/* Fails if the words make no sense. With `help` or `version`, there may be no command. */
void cli_parse(cli_options *options, char *const *words, int count);

void cli_print_help(FILE *stream, const struct cli_command *command);

typedef struct cli_command {
    const char *name, *arguments, *summary, *details;
    void (*run)(const cli_options *options);
} cli_command;

extern const cli_command cli_run, cli_inspect, cli_bench, cli_compile;

/* A saved program and its arguments (model.c) */

typedef struct {
    ambi_program *saved;     /* it has the names */
    ambi_program *program;   /* that runs: the same, after --backend and --kernels */
    ambi_tensor **arguments; /* NULL for one that is not given */
    ambi_tensor **results;
    int argument_count, result_count;
} cli_model;

/* False after an error. */
bool cli_open_model(cli_model *model, const cli_options *options);

void cli_call(cli_model *model);

/* Text (text.c) */

/* As fprintf, but control characters other than the newline are escaped. */
void cli_say(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Such as "float32[batch, 3]". `program` names the symbols, and is NULL if there are none. These
 * texts belong to the scope. */
const char *cli_type_text(const ambi_program *program, ambi_dtype dtype, ambi_dims shape);
const char *cli_argument_type(const ambi_program *program, int index);
const char *cli_tensor_type(const ambi_tensor *x);

/* Such as "44.7 MB", and "1.25 ms". */
ambi_label cli_bytes_text(int64_t bytes);
ambi_label cli_time_text(double seconds);
