/* What users may ask about a program's arguments and results. */
#include "base/error.h"
#include "ir/program.h"

int ambi_program_argument_count(const ambi_program *program) {
    return program ? program->argument_count : 0;
}

int ambi_program_result_count(const ambi_program *program) {
    return program ? program->results.count : 0;
}

static bool has(const char *what, int index, int count) {
    if (index < 0 || index >= count)
        ambi_fail(AMBI_INDEX_ERROR, "the program has %d %ss, so none has the index %d", count, what,
                  index);
    return index >= 0 && index < count;
}

static const ambi_array *argument_type(const ambi_program *program, int index) {
    static const ambi_array none = {.dtype = AMBI_FLOAT32};
    return has("argument", index, ambi_program_argument_count(program))
               ? &program->block.inputs.at[index]->type
               : &none;
}

static const char *or_empty(const char *name) {
    return name ? name : "";
}

const char *ambi_program_argument_name(const ambi_program *program, int index) {
    return has("argument", index, ambi_program_argument_count(program))
               ? or_empty(program->ports.at[index].name)
               : "";
}

ambi_dtype ambi_program_argument_dtype(const ambi_program *program, int index) {
    return argument_type(program, index)->dtype;
}

ambi_dims ambi_program_argument_shape(const ambi_program *program, int index) {
    ambi_dims shape = ambi_array_shape(argument_type(program, index));
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = ambi_dim_is_symbol(shape.at[axis]) ? -1 : shape.at[axis];
    return shape;
}

const char *ambi_program_result_name(const ambi_program *program, int index) {
    return has("result", index, ambi_program_result_count(program))
               ? or_empty(program->results.at[index].name)
               : "";
}
