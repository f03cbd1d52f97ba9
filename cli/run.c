/* ambi run, and ambi compile */
#include "cli.h"
#include "io/file.h"
#include "ir/attributes.h"

enum { MOST_SHOWN = 32 };

static void require_arguments(const cli_model *model) {
    int missing = 0;
    for (int i = 0; i < model->argument_count; i++) {
        if (model->arguments[i])
            continue;
        const char *type = cli_argument_type(model->saved, i);
        if (missing++ == 0)
            ambi_fail(AMBI_VALUE_ERROR, "inputs are missing; give each as NAME=FILE:");
        ambi_explain("\n  %s: %s", AMBI_NAME_TEXT(ambi_program_argument_name(model->saved, i)),
                     type);
    }
}

static void show(const char *name, ambi_tensor *x) {
    x = ambi_contiguous(x);
    ambi_data(x); /* which determines it */
    if (!ambi_ok())
        return;
    ambi_text elements = {0};
    ambi_print_elements(&elements, &x->array, MOST_SHOWN);
    cli_say(stdout, "%s: %s = %s\n", AMBI_NAME_TEXT(name), cli_tensor_type(x),
            ambi_text_finish(&elements));
}

static void run(const cli_options *options) {
    cli_model model;
    if (!cli_open_model(&model, options))
        return;
    require_arguments(&model);
    if (ambi_ok())
        cli_call(&model);
    const char **names = AMBI_TEMPORARY(const char *, model.result_count);
    for (int i = 0; i < model.result_count && ambi_ok(); i++) {
        names[i] = ambi_program_result_name(model.saved, i);
        if (!options->output)
            show(names[i], model.results[i]);
    }
    if (options->output && ambi_ok())
        ambi_save(options->output, names, model.results, model.result_count);
}

const cli_command cli_run = {
    "run",
    "MODEL.ambi [INPUT]...",
    "Run a saved program once",
    "An INPUT is one of:\n"
    "  NAME=FILE    the file's only tensor, or its tensor of that name\n"
    "  NAME=NUMBER  for an input with no axes; also true or false\n"
    "  FILE         its tensors by their names, or a .npy for the next input\n"
    "\n"
    "With -o, the results are saved as .npz, .safetensors, or one as .npy. Without it,\n"
    "their first elements are shown.\n",
    run,
};

static void compile(const cli_options *options) {
    cli_model model;
    if (cli_open_model(&model, options))
        ambi_program_save_kernels(model.program, options->output);
}

const cli_command cli_compile = {
    "compile",
    "MODEL.ambi -o KERNELS.so",
    "Build a program's fused kernels, for a host with no C compiler",
    "The file serves every CPU of this architecture, with this version of Ambi. It is\n"
    "machine code, and is loaded only where it is named, as by `ambi run --kernels`.\n",
    compile,
};
