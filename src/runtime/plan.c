/* From nodes to instructions: views become strides, and copies are made only where a kernel or an
 * output needs dense memory. */
#include <stdlib.h>

#include "dispatch/markers.h"
#include "ops/primitives/elementwise.h"
#include "runtime/executable.h"
#include "tensor/symbols.h"
#include "tensor/tensor.h"

typedef struct {
    ambi_executable *executable;
    ambi_place *places; /* by value */
    ambi_place *copies; /* by value, a dense copy once one was needed */
    ambi_location location;
} planner;

static ambi_dim bytes_of(const ambi_array *type) {
    return ambi_dim_multiply(ambi_dim_product(type->shape, type->ndim),
                             ambi_dtype_size(type->dtype));
}

bool ambi_place_is_whole(const ambi_executable *executable, const ambi_place *place) {
    return place->offset == 0 && ambi_has_dense_strides(&place->array) &&
           executable->buffers.at[place->buffer].bytes == bytes_of(&place->array);
}

static ambi_dim *new_strides(planner *p, ambi_place *place) {
    ambi_dim *strides =
        ambi_arena_new(&p->executable->memory, (size_t)place->array.ndim * sizeof *strides);
    place->array.strides = strides;
    return strides;
}

/* A dense place in a buffer of its own. */
static ambi_place new_place(planner *p, const ambi_array *type, ambi_buffer buffer) {
    ambi_place place = {p->executable->buffers.count, 0, *type};
    buffer.bytes = bytes_of(type);
    buffer.first = buffer.last = -1;
    buffer.merged = place.buffer;
    ambi_dim *strides = new_strides(p, &place);
    if (strides && AMBI_PUSH(p->executable->buffers, buffer))
        ambi_dense_strides(type->shape, type->ndim, strides);
    return place;
}

static ambi_place new_temporary(planner *p, const ambi_array *type) {
    return new_place(p, type, (ambi_buffer){AMBI_BUFFER_TEMPORARY});
}

static void emit(planner *p, ambi_instruction instruction) {
    ambi_executable *executable = p->executable;
    int count = instruction.in_count + instruction.out_count;
    instruction.location = p->location;
    instruction.operands = ambi_arena_copy(&executable->memory, instruction.operands,
                                           (size_t)count * sizeof(ambi_place));
    if (!ambi_ok() || !AMBI_PUSH(executable->instructions, instruction))
        return;
    executable->most_operands =
        count > executable->most_operands ? count : executable->most_operands;
    for (int i = 0; i < count; i++) {
        ambi_buffer *buffer = &executable->buffers.at[instruction.operands[i].buffer];
        buffer->last = executable->instructions.count - 1;
        buffer->first = buffer->first < 0 ? buffer->last : buffer->first;
    }
}

static ambi_place emit_copy(planner *p, ambi_place to, ambi_place from) {
    emit(p,
         (ambi_instruction){&ambi_copy_elementwise.primitive, .operands = (ambi_place[]){from, to},
                            .in_count = 1, .out_count = 1});
    return to;
}

static ambi_place dense_place(planner *p, const ambi_value *value) {
    if (ambi_has_dense_strides(&p->places[value->id].array))
        return p->places[value->id];
    if (!p->copies[value->id].array.strides)
        p->copies[value->id] = emit_copy(p, new_temporary(p, &value->type), p->places[value->id]);
    return p->copies[value->id];
}

static bool try_view(planner *p, const ambi_node *node, ambi_place source) {
    ambi_place *view = &p->places[node->out[0]->id];
    *view = (ambi_place){source.buffer, 0, node->out[0]->type};
    ambi_dims shape = ambi_array_shape(&view->array);
    ambi_dim *strides = new_strides(p, view);
    ambi_launch call = {node->primitive, node->attributes, &source.array, NULL, 1, 1};
    if (!ambi_ok() || !node->primitive->view->layout(&call, &shape, strides, &view->offset))
        return false;
    view->offset = ambi_dim_add(view->offset, source.offset);
    return true;
}

static void plan_kernel(planner *p, const ambi_node *node) {
    ambi_scope scope = ambi_scope_open();
    ambi_place *operands = AMBI_TEMPORARY(ambi_place, node->in_count + node->out_count);
    for (int i = 0; i < node->in_count && ambi_ok(); i++)
        operands[i] = node->primitive->flags & AMBI_DENSE_INPUTS ? dense_place(p, node->in[i])
                                                                 : p->places[node->in[i]->id];
    for (int i = 0; i < node->out_count && ambi_ok(); i++)
        operands[node->in_count + i] = p->places[node->out[i]->id] =
            new_temporary(p, &node->out[i]->type);
    if (ambi_ok())
        emit(p, (ambi_instruction){node->primitive, node->attributes, .operands = operands,
                                   .in_count = node->in_count, .out_count = node->out_count});
    ambi_scope_close(scope);
}

static void plan_node(planner *p, const ambi_node *node) {
    const ambi_tensor *constant = ambi_constant_of(node->out[0]);
    p->location = node->location;
    if (constant)
        p->places[node->out[0]->id] =
            new_place(p, &node->out[0]->type,
                      (ambi_buffer){AMBI_BUFFER_CONSTANT, .constant = constant->array.data});
    else if (!node->primitive->view)
        plan_kernel(p, node);
    else if (!try_view(p, node, p->places[node->in[0]->id]) && ambi_ok())
        try_view(p, node, dense_place(p, node->in[0]));
}

/* An output is computed in its tensor if it is a whole temporary, and otherwise copied there. */
static void plan_output(planner *p, int index) {
    ambi_executable *executable = p->executable;
    ambi_place place = p->places[executable->program->block.outputs.at[index]->id];
    ambi_buffer *buffer = &executable->buffers.at[place.buffer];
    if (buffer->kind == AMBI_BUFFER_TEMPORARY && ambi_place_is_whole(executable, &place)) {
        buffer->kind = AMBI_BUFFER_OUTPUT;
        buffer->position = index;
    } else {
        emit_copy(p,
                  new_place(p, &place.array, (ambi_buffer){AMBI_BUFFER_OUTPUT, .position = index}),
                  place);
    }
}

static void plan_updates(planner *p) {
    ambi_executable *executable = p->executable;
    const ambi_program *program = executable->program;
    ambi_place *updates = AMBI_TEMPORARY(ambi_place, program->ports.count);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++) {
        int output = program->ports.at[i].update;
        updates[i] = output < 0 ? (ambi_place){.buffer = -1}
                                : p->places[program->block.outputs.at[output]->id];
        /* One port's old value may be another's new one, so it is set aside before any is written.
         */
        int source = updates[i].buffer;
        if (source >= 0 && source < program->ports.count && program->ports.at[source].update >= 0)
            updates[i] = emit_copy(p, new_temporary(p, &updates[i].array), updates[i]);
    }
    if (ambi_ok())
        ambi_share_buffers(executable, updates);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++)
        if (updates[i].buffer >= 0)
            emit_copy(p, p->places[program->block.inputs.at[i]->id], updates[i]);
}

static void plan_block(planner *p) {
    ambi_executable *executable = p->executable;
    const ambi_program *program = executable->program;
    const ambi_block *block = &program->block;
    for (int i = 0; i < block->inputs.count && ambi_ok(); i++) {
        p->places[block->inputs.at[i]->id] = new_place(
            p, &block->inputs.at[i]->type, (ambi_buffer){AMBI_BUFFER_PORT, .position = i});
        if (program->ports.at[i].update >= 0)
            executable->is_update[program->ports.at[i].update] = true;
    }
    for (int i = 0; i < block->nodes.count && ambi_ok(); i++)
        plan_node(p, block->nodes.at[i]);
    p->location = (ambi_location){0};
    for (int i = 0; i < block->outputs.count && ambi_ok(); i++)
        if (!executable->is_update[i])
            plan_output(p, i);
    plan_updates(p);
    if (ambi_ok())
        ambi_fill_arena(executable);
}

static void destroy_executable(void *self) {
    ambi_executable *executable = self;
    ambi_release(executable->program);
    ambi_arena_free(&executable->memory);
    free(executable->instructions.at);
    free(executable->buffers.at);
}

ambi_executable *ambi_plan(ambi_program *program) {
    ambi_executable *executable =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *executable, destroy_executable))
                  : NULL;
    if (!executable)
        return NULL;
    executable->program = ambi_retain(program);
    executable->is_update =
        ambi_arena_new(&executable->memory, (size_t)program->block.outputs.count);
    ambi_scope scope = ambi_scope_open();
    ambi_symbols *outer = ambi_symbols_use(program->symbols);
    planner p = {executable, AMBI_TEMPORARY(ambi_place, program->value_count),
                 AMBI_TEMPORARY(ambi_place, program->value_count)};
    if (ambi_ok())
        plan_block(&p);
    ambi_symbols_use(outer);
    ambi_scope_close(scope);
    return ambi_ok() ? executable : NULL;
}
