#include <stdarg.h>
#include <stdlib.h>

#include "base/printable.h"
#include "cli.h"
#include "tensor/symbols.h"

void cli_say(FILE *stream, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        ambi_fail(AMBI_MEMORY_ERROR, "there is no memory for the text to print");
        return;
    }
    ambi_text escaped = {0};
    ambi_print_escaped(&escaped, text, "\n");
    fputs(escaped.chars ? escaped.chars : "", stream);
    free(escaped.chars);
    free(text);
}

const char *cli_type_text(const ambi_program *program, ambi_dtype dtype, ambi_dims shape) {
    ambi_text text = {0};
    ambi_print(&text, "%s[", ambi_dtype_name(dtype));
    for (int axis = 0; axis < shape.count; axis++) {
        ambi_print(&text, "%s", axis ? ", " : "");
        ambi_dim_print(&text, program ? program->symbols : NULL, shape.at[axis]);
    }
    ambi_print(&text, "]");
    return ambi_text_finish(&text);
}

const char *cli_argument_type(const ambi_program *program, int index) {
    const ambi_array *type = &program->block.inputs.at[index]->type;
    return cli_type_text(program, type->dtype, ambi_array_shape(type));
}

const char *cli_tensor_type(const ambi_tensor *x) {
    return cli_type_text(NULL, ambi_dtype_of(x), ambi_shape(x));
}

/* Three digits, in the first of the units, each a thousand times the last, that needs no more. */
static ambi_label in_units(double amount, const char *const *units) {
    for (; amount >= 999.5 && units[1]; units++)
        amount /= 1000;
    ambi_label label;
    snprintf(label.chars, sizeof label.chars, amount < 999.5 ? "%.3g %s" : "%.0f %s", amount,
             *units);
    return label;
}

ambi_label cli_bytes_text(int64_t bytes) {
    return in_units((double)bytes, (const char *[]){"B", "kB", "MB", "GB", "TB", NULL});
}

ambi_label cli_time_text(double seconds) {
    return in_units(seconds * 1e9, (const char *[]){"ns", "us", "ms", "s", NULL});
}
