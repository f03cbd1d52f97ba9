/* The command line. One table of options serves both the parser and --help. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const cli_command *const commands[] = {&cli_run, &cli_inspect, &cli_bench, &cli_compile};

typedef enum { SWITCH, WORD, WORDS, COUNT, SECONDS } option_kind;

typedef struct {
    const char *name, *letter, *value;
    option_kind kind;
    size_t offset;
    const char *commands; /* that take it; NULL for all */
    const char *help;
} option;

#define INTO(field) offsetof(cli_options, field)

static const option table[] = {
    {"--output", "-o", "FILE", WORD, INTO(output), "run compile", "the file to write"},
    {"--kernels", NULL, "FILE", WORD, INTO(kernels), "run bench",
     "use these kernels from `ambi compile`, and no C compiler"},
    {"--backend", NULL, "NAME", WORD, INTO(backend), "run bench compile",
     "optimize the program for a backend, such as onednn"},
    {"--timeout", NULL, "SECONDS", SECONDS, INTO(timeout), "run bench",
     "give up after this long, with exit code 124"},
    {"--size", NULL, "NAME=N", WORDS, INTO(sizes), "bench",
     "a size that may vary, such as batch=32 (default: 1)"},
    {"--runs", NULL, "N", COUNT, INTO(runs), "bench", "how many runs (default: those of a second)"},
    {"--profile", NULL, NULL, SWITCH, INTO(profile), "bench", "show the time of each kernel too"},
    {"--text", NULL, NULL, SWITCH, INTO(text), "inspect", "show all of a program's nodes too"},
    {"--threads", NULL, "N", COUNT, INTO(threads), NULL,
     "how many threads (default: AMBI_NUM_THREADS, or all cores)"},
    {"--help", "-h", NULL, SWITCH, INTO(help), NULL, "show this help"},
    {"--version", NULL, NULL, SWITCH, INTO(version), NULL, "show the version"},
};

#define MISUSE(...) ambi_fail(AMBI_VALUE_ERROR, __VA_ARGS__)

static bool takes(const cli_command *command, const option *row) {
    return !row->commands || (command && strstr(row->commands, command->name));
}

void cli_print_help(FILE *stream, const cli_command *command) {
    if (command) {
        fprintf(stream, "usage: ambi %s %s [OPTION]...\n\n%s.\n\n%s", command->name,
                command->arguments, command->summary, command->details);
    } else {
        fputs("usage: ambi COMMAND FILE [ARGUMENT]...\n\ncommands:\n", stream);
        for (int i = 0; i < AMBI_COUNT(commands); i++)
            fprintf(stream, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
        fputs("\n`ambi COMMAND --help` tells more. The exit code is 0 for success, 1 for failure,\n"
              "and 2 for a wrong command line.\n",
              stream);
    }
    fputs("\noptions:\n", stream);
    for (const option *row = table; row < table + AMBI_COUNT(table); row++) {
        char form[32];
        snprintf(form, sizeof form, "%s%s%s %s", row->letter ? row->letter : "",
                 row->letter ? ", " : "", row->name, row->value ? row->value : "");
        if (takes(command, row))
            fprintf(stream, "  %-19s%s\n", form, row->help);
    }
}

static void store(cli_options *options, const option *row, const char *value) {
    void *field = (char *)options + row->offset;
    char *end = NULL;
    errno = 0;
    switch (row->kind) {
    case SWITCH:
        *(bool *)field = true;
        break;
    case WORD:
        *(const char **)field = value;
        break;
    case WORDS:
        ((cli_words *)field)->at[((cli_words *)field)->count++] = value;
        break;
    case COUNT:
        *(int64_t *)field = strtoll(value, &end, 10);
        if (*end || errno || *(int64_t *)field < 1 || *(int64_t *)field > INT32_MAX)
            MISUSE("%s needs a positive whole number, not '%s'", row->name, value);
        break;
    case SECONDS:
        *(double *)field = strtod(value, &end);
        if (*end || !isfinite(*(double *)field) || *(double *)field <= 0)
            MISUSE("%s needs a positive number of seconds, not '%s'", row->name, value);
        break;
    }
}

/* Reads `--name`, `--name=value` or `--name value`. `next` may be NULL. Returns the words used. */
static int read_option(cli_options *options, const char *word, const char *next, bool *given) {
    size_t length = strcspn(word, "=");
    for (int i = 0; i < AMBI_COUNT(table); i++) {
        const option *row = &table[i];
        const char *name = word[1] == '-' ? row->name : row->letter;
        if (!name || strlen(name) != length || strncmp(word, name, length) != 0)
            continue;
        const char *value = word[length] ? word + length + 1 : row->value ? next : NULL;
        if (row->value && !(value && *value))
            MISUSE("%s needs a value: %s %s", name, name, row->value);
        else if (value && !row->value)
            MISUSE("%s takes no value", name);
        else if (given[i] && row->value && row->kind != WORDS)
            MISUSE("%s is given twice", name);
        else
            store(options, row, value ? value : "");
        given[i] = true;
        return row->value && !word[length] ? 2 : 1;
    }
    MISUSE("there is no option '%.*s'", (int)length, word);
    return 1;
}

static void read_operand(cli_options *options, const char *word) {
    if (!options->command) {
        for (int i = 0; i < AMBI_COUNT(commands); i++)
            if (strcmp(word, commands[i]->name) == 0)
                options->command = commands[i];
        if (strcmp(word, "help") == 0)
            options->help = true;
        else if (!options->command)
            MISUSE("there is no command '%s'", word);
    } else if (!options->file) {
        options->file = word;
    } else if (strstr(options->command->arguments, "INPUT")) {
        options->inputs.at[options->inputs.count++] = word;
    } else {
        MISUSE("%s takes one file, but '%s' follows it", options->command->name, word);
    }
}

void cli_parse(cli_options *options, char *const *words, int count) {
    *options = (cli_options){.inputs.at = AMBI_TEMPORARY(const char *, count),
                             .sizes.at = AMBI_TEMPORARY(const char *, count)};
    bool given[AMBI_COUNT(table)] = {0}, only_operands = false;
    for (int i = 0, used; i < count && ambi_ok(); i += used) {
        used = 1;
        if (only_operands || words[i][0] != '-' || !words[i][1])
            read_operand(options, words[i]);
        else if (strcmp(words[i], "--") == 0)
            only_operands = true;
        else
            used = read_option(options, words[i], i + 1 < count ? words[i + 1] : NULL, given);
    }
    if (options->help || options->version)
        return;
    const cli_command *command = options->command;
    if (!command) {
        MISUSE("a command is missing");
        return;
    }
    for (int i = 0; i < AMBI_COUNT(table); i++)
        if (given[i] && !takes(command, &table[i]))
            MISUSE("%s has no option %s", command->name, table[i].name);
    if (!options->file || (command == &cli_compile && !options->output))
        MISUSE("%s needs a file: ambi %s %s", options->file ? "-o" : command->name, command->name,
               command->arguments);
}
