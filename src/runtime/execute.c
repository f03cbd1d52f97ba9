/* The executor's dealings with tensors: ports going in, and outputs coming out. */
#include <string.h>

#include "dispatch/apply.h"
#include "dispatch/tape.h"
#include "kernels/loop.h"
#include "runtime/derived.h"
#include "runtime/machine.h"

/* The tensor that the run uses for a port, in the layout that was planned. */
static ambi_tensor *open_port(const ambi_executable *executable, int port, ambi_tensor *x) {
    const ambi_program *program = executable->program;
    x = ambi_prepare(x);
    if (ambi_ok() && program->ports.at[port].update >= 0) {
        if (x->read_only)
            return AMBI_RAISE(AMBI_VALUE_ERROR, "the program writes to %s, which is read-only",
                              ambi_port_label(program, port).chars);
        ambi_before_write(x);
    }
    if (executable->layouts[port] == AMBI_DENSE_LAYOUT && !ambi_array_is_dense(&x->array))
        return ambi_tensor_clone(&x->array, x->array.dtype);
    return x;
}

/* The places of the outputs that are not updates. */
static const ambi_memory_place *returned_places(const ambi_executable *executable) {
    return executable->instructions.at[executable->instructions.count - 1].operands;
}

/* An output that is not in a cell is computed in its tensor. */
static void make_outputs(const ambi_executable *executable, ambi_tensor **outputs) {
    const ambi_memory_place *place = returned_places(executable);
    for (int i = 0; i < executable->program->block.outputs.count; i++) {
        outputs[i] = NULL;
        if (executable->is_update[i])
            continue;
        if (!executable->buffers.at[place->buffer].is_cell)
            outputs[i] =
                ambi_tensor_new(place->array.dtype, place->array.shape, place->array.ndim, false);
        place++;
    }
}

/* The tensor takes over the cell's memory, unless much of that would be wasted. */
static ambi_tensor *output_from_cell(const ambi_machine *m, const ambi_memory_place *place) {
    int64_t shape[AMBI_MAX_DIMS], *capacity = &m->capacities[place->buffer];
    for (int axis = 0; axis < place->array.ndim; axis++)
        shape[axis] = ambi_dim_resolve(place->array.shape[axis], m->sizes);
    ambi_tensor *x = ambi_tensor_ghost(place->array.dtype, shape, place->array.ndim);
    int64_t bytes = ambi_array_count(&x->array) * ambi_dtype_size(place->array.dtype);
    bool adopts = bytes > 0 && bytes >= *capacity / 2;
    if (!ambi_ok())
        return ambi_poison();
    x->storage = adopts ? ambi_storage_adopt(m->data[place->buffer], *capacity)
                        : ambi_storage_new(bytes, false);
    if (!x->storage)
        return ambi_poison();
    if (adopts)
        *capacity = 0;
    else
        memcpy(x->storage->data, m->data[place->buffer], (size_t)bytes);
    x->array.data = x->storage->data;
    return x;
}

static void collect_outputs(const ambi_machine *m, ambi_tensor **outputs) {
    const ambi_memory_place *place = returned_places(m->executable);
    for (int i = 0; i < m->executable->program->block.outputs.count; i++) {
        if (m->executable->is_update[i])
            continue;
        if (!outputs[i])
            outputs[i] = ambi_ok() ? output_from_cell(m, place) : ambi_poison();
        place++;
    }
}

/* By buffer, the tensors that are there before the run: ports, constants and what is derived. */
static ambi_tensor **open_sources(const ambi_executable *executable, ambi_tensor *const *inputs) {
    ambi_tensor **sources = AMBI_TEMPORARY(ambi_tensor *, executable->buffers.count);
    for (int i = 0; i < executable->buffers.count && ambi_ok(); i++) {
        const ambi_buffer *buffer = &executable->buffers.at[i];
        sources[i] = buffer->kind == AMBI_BUFFER_PORT && buffer->used
                         ? open_port(executable, i, inputs[i])
                         : buffer->constant;
    }
    for (int i = 0; i < executable->derivations.count && ambi_ok(); i++)
        ambi_derive(&executable->derivations.at[i], sources);
    return sources;
}

/* Other threads have been able to run since the ports were checked, and can during the run. */
static void pin_ports(const ambi_executable *executable, ambi_tensor *const *sources) {
    const ambi_program *program = executable->program;
    for (int port = 0; port < program->ports.count && ambi_ok(); port++) {
        const ambi_tensor *x = sources[port];
        if (!x)
            continue;
        if (x->array.dtype != program->block.inputs.at[port]->type.dtype || !x->storage)
            ambi_fail(AMBI_RUNTIME_ERROR, "another thread has converted %s during the call",
                      ambi_port_label(program, port).chars);
        ambi_scope_hold(x->storage);
    }
}

static void finish_updates(const ambi_program *program, ambi_tensor *const *inputs,
                           ambi_tensor *const *sources) {
    for (int i = 0; i < program->ports.count && ambi_ok(); i++) {
        if (program->ports.at[i].update < 0 || !inputs[i]->storage)
            continue;
        if (sources[i] != inputs[i])
            ambi_array_copy(&inputs[i]->array, &sources[i]->array);
        ambi_storage_written(inputs[i]->storage);
    }
}

static void place_buffers(const ambi_machine *m, ambi_tensor *const *sources,
                          ambi_tensor *const *outputs, char *arena) {
    const ambi_executable *executable = m->executable;
    for (int i = 0; i < executable->buffers.count; i++) {
        const ambi_buffer *buffer = &executable->buffers.at[i];
        if (!buffer->used || buffer->is_cell)
            continue;
        m->data[i] = sources[i]                           ? sources[i]->array.data
                     : buffer->kind == AMBI_BUFFER_OUTPUT ? outputs[buffer->position]->array.data
                                                          : arena + buffer->position;
        if (executable->reads_stamps && sources[i] &&
            (buffer->kind != AMBI_BUFFER_PORT || executable->program->ports.at[i].update < 0))
            m->stamps[i] = ambi_storage_stamp(sources[i]->storage);
    }
}

static void run(ambi_machine *m, ambi_tensor *const *inputs, ambi_tensor *const *outputs) {
    const ambi_executable *executable = m->executable;
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **sources = open_sources(executable, inputs);
    pin_ports(executable, sources);
    for (int i = 0; i < executable->input_sizes.count && ambi_ok(); i++) {
        const ambi_input_size *size = &executable->input_sizes.at[i];
        const ambi_array *input = &inputs[size->port]->array;
        m->sizes[ambi_symbol_index(size->symbol)] =
            (size->is_stride ? input->strides : input->shape)[size->axis];
    }
    char *arena =
        executable->arena_bytes && ambi_ok() ? ambi_buffer_new(executable->arena_bytes) : NULL;
    if (ambi_ok()) {
        place_buffers(m, sources, outputs, arena);
        ambi_machine_run(m);
    }
    ambi_buffer_free(arena, executable->arena_bytes);
    finish_updates(executable->program, inputs, sources);
    ambi_scope_close(scope);
}

void ambi_execute(const ambi_executable *executable, ambi_tensor *const *inputs,
                  ambi_tensor **outputs, ambi_tally *tallies) {
    ambi_machine machine;
    if (!tallies) /* which are by the instructions of the plan that the caller has */
        executable = ambi_plan_for(executable, inputs);
    make_outputs(executable, outputs);
    bool opened = ambi_machine_open(&machine, executable);
    machine.tallies = tallies;
    if (opened)
        run(&machine, inputs, outputs);
    collect_outputs(&machine, outputs);
    if (opened)
        ambi_machine_close(&machine);
}
