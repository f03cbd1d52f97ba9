/* The executor. */
#include "base/blocking.h"
#include "base/memory.h"
#include "dispatch/apply.h"
#include "dispatch/tape.h"
#include "ir/attributes.h"
#include "kernels/loop.h"
#include "runtime/executable.h"

typedef struct {
    const ambi_executable *executable;
    const ambi_dim *sizes; /* NULL if there are no symbols */
    char **data;           /* of each buffer */
    ambi_array *operands;
    int64_t *geometry; /* room for the operands' shapes and strides, if there are symbols */
} run;

static void resolve_all(const ambi_dim *dims, int count, const ambi_dim *sizes, int64_t *values) {
    for (int i = 0; i < count; i++)
        values[i] = ambi_dim_resolve(dims[i], sizes);
}

/* A temporary of symbolic size has no place in the arena, and lives from its first use to its last.
 */
static bool is_allocated_apart(const ambi_buffer *buffer) {
    return buffer->kind == AMBI_BUFFER_TEMPORARY && ambi_dim_is_symbol(buffer->bytes);
}

static void free_apart(const run *r, int index) {
    const ambi_buffer *buffer = &r->executable->buffers.at[index];
    if (is_allocated_apart(buffer)) {
        ambi_buffer_free(r->data[index], ambi_dim_resolve(buffer->bytes, r->sizes));
        r->data[index] = NULL;
    }
}

static bool load_operand(const run *r, const ambi_place *place, int index) {
    ambi_array *operand = &r->operands[index];
    *operand = place->array;
    if (r->sizes) {
        const ambi_buffer *buffer = &r->executable->buffers.at[place->buffer];
        if (is_allocated_apart(buffer) && !r->data[place->buffer] &&
            !(r->data[place->buffer] = ambi_buffer_new(ambi_dim_resolve(buffer->bytes, r->sizes))))
            return false;
        int64_t *shape = r->geometry + (int64_t)index * 2 * AMBI_MAX_DIMS;
        resolve_all(operand->shape, operand->ndim, r->sizes, shape);
        resolve_all(operand->strides, operand->ndim, r->sizes, shape + operand->ndim);
        operand->shape = shape;
        operand->strides = shape + operand->ndim;
    }
    operand->data = r->data[place->buffer] +
                    ambi_dim_resolve(place->offset, r->sizes) * ambi_dtypes[operand->dtype].size;
    return true;
}

static void run_instruction(const run *r, int index) {
    const ambi_instruction *instruction = &r->executable->instructions.at[index];
    int inputs = instruction->in_count, count = inputs + instruction->out_count;
    bool writes = false;
    for (int i = 0; i < count; i++) {
        if (!load_operand(r, &instruction->operands[i], i))
            return;
        writes = writes || (i >= inputs && ambi_array_count(&r->operands[i]) != 0);
    }
    ambi_attribute_buffer buffer;
    const ambi_primitive *primitive = instruction->primitive;
    if (writes)
        primitive->kernel[AMBI_CPU](&(ambi_launch){
            primitive,
            ambi_attributes_resolve(primitive, instruction->attributes, r->sizes, &buffer),
            r->operands, r->operands + inputs, inputs, instruction->out_count});
    for (int i = 0; r->sizes && i < count; i++)
        if (r->executable->buffers.at[instruction->operands[i].buffer].last == index)
            free_apart(r, instruction->operands[i].buffer);
}

static void run_instructions(const run *r) {
    const ambi_executable *executable = r->executable;
    void *blocked = ambi_blocking_begin(executable->work);
    for (int i = 0; i < executable->instructions.count && ambi_ok(); i++) {
        run_instruction(r, i);
        const ambi_location *location = &executable->instructions.at[i].location;
        if (!ambi_ok() && location->file)
            ambi_explain("\n  File \"%s\", line %d", location->file, location->line);
    }
    for (int i = 0; r->sizes && i < executable->buffers.count; i++)
        free_apart(r, i);
    ambi_blocking_end(blocked);
}

/* The dense tensor that the run uses for a port. Another thread may replace a tensor's storage
 * meanwhile, so the scope holds this one. */
static ambi_tensor *open_port(const run *r, int port, ambi_tensor *x) {
    x = ambi_prepare(x);
    if (ambi_ok() && r->executable->program->ports.at[port].update >= 0) {
        if (x->read_only)
            return AMBI_RAISE(AMBI_VALUE_ERROR, "the program writes to %s, which is read-only",
                              ambi_port_label(r->executable->program, port).chars);
        ambi_before_write(x);
    }
    if (!ambi_array_is_dense(&x->array))
        return ambi_tensor_clone(&x->array, x->array.dtype);
    ambi_scope_hold(x->storage);
    return x;
}

static void make_outputs(const run *r, ambi_tensor **outputs) {
    const ambi_block *block = &r->executable->program->block;
    for (int i = 0; i < block->outputs.count; i++) {
        const ambi_array *type = &block->outputs.at[i]->type;
        int64_t shape[AMBI_MAX_DIMS];
        outputs[i] = NULL;
        if (r->executable->is_update[i] || !ambi_ok())
            continue;
        resolve_all(type->shape, type->ndim, r->sizes, shape);
        outputs[i] = ambi_tensor_new(type->dtype, shape, type->ndim, false);
    }
}

static void place_buffers(const run *r, ambi_tensor *const *ports, ambi_tensor *const *outputs,
                          char *arena) {
    for (int i = 0; i < r->executable->buffers.count; i++) {
        const ambi_buffer *buffer = &r->executable->buffers.at[i];
        if (buffer->kind == AMBI_BUFFER_PORT)
            r->data[i] = ports[i] ? ports[i]->array.data : NULL;
        else if (buffer->kind == AMBI_BUFFER_OUTPUT)
            r->data[i] = outputs[buffer->position]->array.data;
        else if (buffer->kind == AMBI_BUFFER_CONSTANT)
            r->data[i] = buffer->constant;
        else if (arena && !is_allocated_apart(buffer))
            r->data[i] = arena + buffer->position;
    }
}

void ambi_execute(const ambi_executable *executable, ambi_tensor *const *inputs,
                  ambi_tensor **outputs) {
    const ambi_program *program = executable->program;
    int port_count = program->ports.count, most = executable->most_operands;
    run r = {executable};
    if (program->symbols->list.count) {
        r.sizes = ambi_program_bind(program, inputs, port_count);
        r.geometry = AMBI_TEMPORARY(int64_t, (int64_t)most * 2 * AMBI_MAX_DIMS);
    }
    make_outputs(&r, outputs);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **ports = AMBI_TEMPORARY(ambi_tensor *, port_count);
    r.data = AMBI_TEMPORARY(char *, executable->buffers.count);
    r.operands = AMBI_TEMPORARY(ambi_array, most);
    for (int i = 0; i < port_count && ambi_ok(); i++)
        if (executable->buffers.at[i].first >= 0)
            ports[i] = open_port(&r, i, inputs[i]);
    char *arena =
        executable->arena_bytes && ambi_ok() ? ambi_buffer_new(executable->arena_bytes) : NULL;
    if (ambi_ok()) {
        place_buffers(&r, ports, outputs, arena);
        run_instructions(&r);
    }
    ambi_buffer_free(arena, executable->arena_bytes);
    for (int i = 0; i < port_count && ambi_ok(); i++)
        if (program->ports.at[i].update >= 0 && ports[i] && ports[i] != inputs[i])
            ambi_array_copy(&inputs[i]->array, &ports[i]->array);
    ambi_scope_close(scope);
}
