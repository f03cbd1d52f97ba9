/* optimize_for: the order of its passes, and making a program for known shapes. */
#include <ambi/optimize.h>

#include "compiler/backends/registry.h"
#include "compiler/simplify/simplify.h"
#include "dispatch/extract.h"
#include "dispatch/trace.h"

static ambi_program *rewritten(ambi_program *program, ambi_target *target) {
    bool changed = false;
    ambi_program *result = target->rewrite ? ambi_rewrite_for(program, target, &changed) : program;
    return changed ? ambi_tidy(result) : result;
}

ambi_program *ambi_optimize(const ambi_program *program, ambi_target *target) {
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    ambi_program *result = ambi_ok() ? ambi_tidy(program) : NULL;
    if (target->first)
        result = rewritten(result, target->first);
    result = rewritten(result, target);
    if (target->select)
        result = ambi_partition_for(result, target, &ambi_partition_primitive);
    ambi_resume(mode);
    return ambi_scope_keep(scope, ambi_ok() ? result : NULL);
}

ambi_program *ambi_program_optimize_for(ambi_program *program, const char *backend,
                                        const char *const *options) {
    if (!program || !backend)
        ambi_fail(AMBI_VALUE_ERROR, "optimize_for: the program or the backend's name is NULL");
    ambi_scope scope = ambi_scope_open();
    ambi_target *target = ambi_ok() ? ambi_find_target(backend, options) : NULL;
    return ambi_scope_keep(scope, target ? ambi_optimize(program, target) : NULL);
}

/* Known shapes */

static void learn_shape(const ambi_program *program, int argument, const ambi_dims *shape,
                        ambi_dim *sizes) {
    const ambi_array *type = &program->block.inputs.at[argument]->type;
    bool valid = shape->count == type->ndim;
    for (int axis = 0; valid && axis < type->ndim; axis++) {
        valid = shape->at[axis] >= -1;
        if (shape->at[axis] >= 0 && ambi_is_free_symbol(program->symbols, type->shape[axis]) &&
            sizes[ambi_symbol_index(type->shape[axis])] == AMBI_UNSET)
            sizes[ambi_symbol_index(type->shape[axis])] = shape->at[axis];
    }
    if (!valid)
        ambi_fail(AMBI_VALUE_ERROR, "%s has %d axes, and cannot have the shape %s",
                  ambi_port_label(program, argument).chars, type->ndim, AMBI_DIMS_TEXT(*shape));
}

/* A size that was given is declared as it is, so that the call reports one that does not fit. */
static ambi_tensor *declare(const ambi_program *program, int argument, const ambi_dims *given,
                            ambi_dim *sizes) {
    const ambi_array *type = &program->block.inputs.at[argument]->type;
    ambi_dims shape = ambi_array_shape(type);
    for (int axis = 0; axis < type->ndim; axis++) {
        ambi_dim size = type->shape[axis];
        if (ambi_is_free_symbol(program->symbols, size) &&
            sizes[ambi_symbol_index(size)] == AMBI_UNSET)
            sizes[ambi_symbol_index(size)] =
                ambi_symbol_like(&program->symbols->list.at[ambi_symbol_index(size)]);
        shape.at[axis] = given && given->at[axis] >= 0
                             ? given->at[axis]
                             : ambi_sizes_find(program->symbols, sizes, size);
    }
    return ambi_trace_input(program->ports.at[argument].name, shape, type->dtype);
}

ambi_program *ambi_program_specialize(ambi_program *program, const ambi_dims *const *shapes) {
    if (!program || !shapes) {
        ambi_fail(AMBI_VALUE_ERROR, "program_specialize: the program or the shapes are NULL");
        return NULL;
    }
    int count = program->argument_count;
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    ambi_dim *sizes = ambi_sizes_new(program->symbols);
    ambi_tensor **arguments = AMBI_TEMPORARY(ambi_tensor *, count);
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, program->results.count);
    for (int i = 0; i < count && ambi_ok(); i++)
        if (shapes[i])
            learn_shape(program, i, shapes[i], sizes);
    ambi_trace_begin();
    for (int i = 0; i < count && ambi_ok(); i++)
        arguments[i] = declare(program, i, shapes[i], sizes);
    if (ambi_ok())
        ambi_program_call(program, arguments, count, results, program->results.count);
    ambi_program *special = ambi_trace_end(results, program->results.count);
    ambi_resume(mode);
    return ambi_scope_keep(scope, special);
}
