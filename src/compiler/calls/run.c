#include "compiler/calls/run.h"

#include <limits.h>

#include "compiler/calls/variants.h"
#include "compiler/compile.h"
#include "compiler/global/lower.h"
#include "dispatch/determine.h"
#include "dispatch/markers.h"
#include "dispatch/replay.h"
#include "ops/global/writes.h"

/* Its key is the layout of each input. */
typedef struct {
    ambi_variant base;
    ambi_program *program;
    ambi_layout_facts outputs[];
} lowered;

static void destroy_lowered(void *self) {
    ambi_release(((lowered *)self)->base.next);
    ambi_release(((lowered *)self)->program);
}

static bool is_local(const ambi_program *program, ambi_tensor *const *inputs) {
    for (int i = 0; i < program->ports.count; i++)
        if (inputs[i]->sharding)
            return false;
    return !program->changes_layouts;
}

/* A port that is not used may have a recipe, which is to stay one. */
static const bool *used_ports(ambi_program *program) {
    ambi_replay_plan plan = ambi_whole_block(program, NULL);
    ambi_needs needs;
    bool *used = AMBI_TEMPORARY(bool, program->ports.count);
    for (int i = 0; used && i < program->ports.count && (i || ambi_find_needs(&plan, &needs)); i++)
        used[i] = needs.uses[program->block.inputs.at[i]->id] || program->ports.at[i].update >= 0;
    return used;
}

static const lowered *lower_for(ambi_program *program, const ambi_sharding *const *layouts) {
    int inputs = program->ports.count, outputs = program->block.outputs.count;
    lowered *l = ambi_variant_new(sizeof *l + (size_t)outputs * sizeof *l->outputs, destroy_lowered,
                                  layouts, (size_t)inputs * sizeof *layouts, (size_t)inputs);
    ambi_layout_facts *given = AMBI_TEMPORARY(ambi_layout_facts, inputs);
    const bool *used = used_ports(program);
    if (!ambi_ok())
        return NULL;
    bool *takes_piece = (bool *)l->base.key + (size_t)inputs * sizeof *layouts;
    for (int i = 0; i < inputs; i++) {
        takes_piece[i] = used[i] && layouts[i];
        given[i].sharding = takes_piece[i] ? layouts[i] : NULL;
    }
    if (!(l->program = ambi_retain(ambi_lower(program, given, l->outputs))))
        return NULL;
    ambi_add_variant(&program->derived[AMBI_DERIVED_LOWERINGS], &l->base, INT_MAX);
    return l;
}

static const lowered *lowered_for(ambi_program *program, ambi_tensor *const *inputs) {
    ambi_scope scope = ambi_scope_open();
    const ambi_sharding **layouts = AMBI_TEMPORARY(const ambi_sharding *, program->ports.count);
    for (int i = 0; layouts && i < program->ports.count; i++)
        layouts[i] = (inputs[i]->piece ? ambi_prepare(inputs[i]) : inputs[i])->sharding;
    const lowered *l = ambi_ok()
                           ? ambi_find_variant(&program->derived[AMBI_DERIVED_LOWERINGS], layouts,
                                               (size_t)program->ports.count * sizeof *layouts)
                           : NULL;
    l = l || !ambi_ok() ? l : lower_for(program, layouts);
    ambi_scope_close(scope);
    return l;
}

static bool takes_piece(const ambi_program *program, const lowered *l, int port) {
    return (
        (const bool *)l->base.key)[(size_t)program->ports.count * sizeof(void *) + (size_t)port];
}

ambi_program *ambi_program_for(ambi_program *program, ambi_tensor *const *inputs) {
    const lowered *l = is_local(program, inputs) ? NULL : lowered_for(program, inputs);
    return l ? l->program : ambi_ok() ? program : NULL;
}

static ambi_tensor **pieces_of(const ambi_program *program, const lowered *l,
                               ambi_tensor *const *inputs) {
    ambi_tensor **pieces = AMBI_TEMPORARY(ambi_tensor *, l->program->ports.count);
    int carriers = l->program->ports.count - program->ports.count;
    for (int i = 0, next = 0; i < program->ports.count && ambi_ok(); i++) {
        const ambi_array *type = &program->block.inputs.at[i]->type;
        bool global = takes_piece(program, l, i);
        pieces[carriers + i] = global ? ambi_own_part(ambi_prepare(inputs[i])) : inputs[i];
        if (global && program->ports.at[i].update >= 0 && inputs[i]->read_only)
            ambi_fail(AMBI_VALUE_ERROR, "the program writes to %s, which is read-only",
                      ambi_port_label(program, i).chars);
        if (global && !ambi_holds_piece(inputs[i]->sharding))
            pieces[carriers + i] = ambi_zeros(AMBI_DIMS(0), type->dtype);
        for (int axis = 0; global && axis < type->ndim; axis++)
            if (ambi_is_carried(type, axis))
                pieces[next++] = ambi_carrier(inputs[i]->array.shape[axis]);
    }
    return pieces;
}

static void make_outputs(const ambi_program *program, const lowered *l, ambi_tensor *const *made,
                         ambi_tensor **outputs) {
    int count = program->block.outputs.count;
    for (int i = 0, next = count; i < count; i++) {
        const ambi_array *type = &program->block.outputs.at[i]->type;
        const ambi_sharding *layout = l->outputs[i].sharding;
        ambi_dims shape = ambi_array_shape(type);
        for (int axis = 0; layout && axis < type->ndim; axis++)
            if (ambi_is_carried(type, axis))
                shape.at[axis] = ambi_axis_size(made[next++], 0);
        outputs[i] = made[i] && layout ? ambi_tensor_of_piece(made[i], &shape, layout) : made[i];
    }
}

static void run_lowered(const ambi_program *program, const lowered *l, ambi_tensor *const *inputs,
                        ambi_tensor **outputs, ambi_tally *tallies) {
    ambi_tensor **pieces = pieces_of(program, l, inputs);
    ambi_tensor **made = AMBI_TEMPORARY(ambi_tensor *, l->program->block.outputs.count);
    /* Pieces have conditions on their sizes that the whole has not. */
    if (ambi_ok() && l->program->symbols->conditions.count)
        ambi_program_bind(l->program, pieces, l->program->ports.count);
    const ambi_executable *executable = ambi_ok() ? ambi_compile(l->program) : NULL;
    if (executable)
        ambi_execute(executable, pieces, made, tallies);
    if (!ambi_ok())
        return;
    make_outputs(program, l, made, outputs);
    for (int i = 0; i < program->ports.count; i++)
        if (program->ports.at[i].update >= 0 && inputs[i]->piece)
            ambi_note_piece_written(inputs[i]);
}

void ambi_run(ambi_program *program, ambi_tensor *const *inputs, ambi_tensor **outputs,
              ambi_tally *tallies) {
    if (is_local(program, inputs)) {
        const ambi_executable *executable = ambi_compile(program);
        if (executable)
            ambi_execute(executable, inputs, outputs, tallies);
        return;
    }
    ambi_scope scope = ambi_scope_open();
    const lowered *l = lowered_for(program, inputs);
    if (l)
        run_lowered(program, l, inputs, outputs, tallies);
    for (int i = 0; !ambi_ok() && i < program->block.outputs.count; i++)
        outputs[i] = ambi_poison();
    ambi_scope_return_many(scope, outputs, program->block.outputs.count);
}
