/* Matching tensors with a program's ports. */
#include <stdio.h>

#include "ir/program.h"
#include "tensor/symbols.h"
#include "tensor/tensor.h"

ambi_label ambi_port_label(const ambi_program *program, int port) {
    const char *name = program->ports.at[port].name;
    ambi_label label;
    if (port >= program->argument_count)
        snprintf(label.chars, sizeof label.chars, "a tensor that is read from outside");
    else if (name)
        snprintf(label.chars, sizeof label.chars, "argument '%.240s'", AMBI_NAME_TEXT(name));
    else
        snprintf(label.chars, sizeof label.chars, "argument %d", port);
    return label;
}

static void mismatch(const ambi_program *program, int port, const ambi_array *given) {
    const ambi_array *type = &program->block.inputs.at[port]->type;
    ambi_symbols *symbols = ambi_symbols_use(program->symbols);
    ambi_label expected = ambi_dims_label(type->shape, type->ndim);
    ambi_symbols_use(symbols);
    ambi_fail(type->dtype != given->dtype ? AMBI_TYPE_ERROR : AMBI_VALUE_ERROR,
              "%s is %s with shape %s, where the program has %s with shape %s",
              ambi_port_label(program, port).chars, ambi_dtype_name(given->dtype),
              AMBI_SHAPE_TEXT(given), ambi_dtype_name(type->dtype), expected.chars);
}

/* Without `sizes`, symbols match anything. */
static bool fits(const ambi_array *type, const ambi_array *given, const ambi_dim *sizes) {
    if (type->dtype != given->dtype || type->ndim != given->ndim)
        return false;
    for (int axis = 0; axis < type->ndim; axis++) {
        ambi_dim size = type->shape[axis];
        if (sizes)
            size = ambi_dim_resolve(size, sizes);
        else if (ambi_dim_is_symbol(size))
            continue;
        if (size != given->shape[axis] && !ambi_dim_require_equal(size, given->shape[axis]))
            return false;
    }
    return true;
}

static bool all_fit(const ambi_program *program, ambi_tensor *const *inputs, int count,
                    const ambi_dim *sizes) {
    for (int i = 0; i < count && ambi_ok(); i++)
        if (inputs[i] && !fits(&program->block.inputs.at[i]->type, &inputs[i]->array, sizes))
            mismatch(program, i, &inputs[i]->array);
    return ambi_ok();
}

ambi_dim *ambi_program_bind(const ambi_program *program, ambi_tensor *const *inputs, int count) {
    const ambi_symbols *symbols = program->symbols;
    if (!all_fit(program, inputs, count, NULL) || symbols->list.count == 0)
        return NULL;
    ambi_dim *sizes = ambi_sizes_new(symbols);
    if (!sizes)
        return NULL;
    for (int i = 0; i < count; i++)
        if (inputs[i])
            ambi_sizes_learn(symbols, sizes, &program->block.inputs.at[i]->type, &inputs[i]->array);
    ambi_sizes_compute(symbols, sizes, NULL);
    if (ambi_sizes_check(symbols, sizes, false))
        all_fit(program, inputs, count, sizes);
    return sizes;
}
