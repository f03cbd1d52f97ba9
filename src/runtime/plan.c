/* From nodes to instructions: views become strides, and copies are made only where a kernel or an
 * output needs dense memory. */
#include <stdlib.h>

#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/views.h"
#include "runtime/derived.h"
#include "tensor/tensor.h"

static void *keep(const ambi_frame *frame, const void *items, int count, size_t size) {
    return count ? ambi_arena_copy(&frame->executable->memory, items, (size_t)count * size) : NULL;
}

static ambi_dim *new_dims(const ambi_frame *frame, int count) {
    return ambi_arena_new(&frame->executable->memory, (size_t)count * sizeof(ambi_dim));
}

/* Sizes */

bool ambi_frame_lacks(const ambi_frame *frame, ambi_dim dim) {
    return ambi_is_free_symbol(frame->program->symbols, dim) &&
           frame->sizes[ambi_symbol_index(dim)] == AMBI_UNSET;
}

ambi_dim ambi_frame_size(ambi_frame *frame, ambi_dim dim) {
    ambi_dim size = ambi_sizes_find(frame->program->symbols, frame->sizes, dim);
    if (size != AMBI_UNSET || !ambi_dim_is_symbol(dim))
        return size;
    ambi_fail(AMBI_RUNTIME_ERROR, "a size is used before it has a value");
    return 1;
}

ambi_array ambi_frame_type(ambi_frame *frame, const ambi_value *value) {
    ambi_array type = value->type;
    ambi_dim *shape = frame->program->symbols->list.count ? new_dims(frame, type.ndim) : NULL;
    for (int axis = 0; shape && axis < type.ndim; axis++)
        shape[axis] = ambi_frame_size(frame, value->type.shape[axis]);
    type.shape = shape ? shape : type.shape;
    return type;
}

static void translate_in_place(void *frame, ambi_dim *size) {
    *size = ambi_frame_size(frame, *size);
}

static void *translate_attributes(ambi_frame *frame, const ambi_node *node) {
    if (!ambi_attributes_have_symbols(node->primitive, node->attributes))
        return node->attributes;
    void *copy = keep(frame, node->attributes, 1, ambi_attributes_size(node->primitive));
    if (copy)
        ambi_visit_sizes(node->primitive, copy, translate_in_place, frame);
    return copy;
}

/* Frames, places and instructions */

bool ambi_frame_open(ambi_frame *frame, const ambi_frame *outer, const ambi_program *program) {
    *frame = (ambi_frame){outer->executable,
                          program,
                          ambi_sizes_new(program->symbols),
                          AMBI_TEMPORARY(ambi_memory_place, program->value_count),
                          AMBI_TEMPORARY(ambi_memory_place, program->value_count),
                          outer->location,
                          ambi_find_destinations(program, outer->program != NULL)};
    return ambi_ok();
}

void ambi_frame_bind(ambi_frame *frame, int input, ambi_memory_place place) {
    const ambi_value *value = frame->program->block.inputs.at[input];
    frame->places[value->id] = place;
    if (ambi_ok())
        ambi_sizes_learn(frame->program->symbols, frame->sizes, &value->type, &place.array);
}

static ambi_dim bytes_of(const ambi_array *type) {
    for (int axis = 0; axis < type->ndim; axis++)
        if (!ambi_dim_is_symbol(type->shape[axis]) && type->shape[axis] <= 0)
            return 0; /* a size can be negative in a block that never gets that far */
    return ambi_dim_multiply(ambi_dim_product(type->shape, type->ndim),
                             ambi_dtype_size(type->dtype));
}

ambi_memory_place ambi_place_in(const ambi_frame *frame, int buffer, const ambi_array *type) {
    ambi_memory_place place = {buffer, .whole = true, .array = *type};
    ambi_dim *strides = ambi_ok() ? new_dims(frame, type->ndim) : NULL;
    if (strides) {
        ambi_dense_strides(type->shape, type->ndim, strides);
        place.array.strides = strides;
        place.bytes = bytes_of(type);
    }
    return place;
}

/* The arena is held for the whole run, even for the blocks that do not run. So it takes nothing
 * huge of theirs, and nothing that is too large for the allocator's cache anyway. */
static bool needs_cell(const ambi_frame *frame, ambi_dim bytes) {
    enum { HUGE_BYTES = 1 << 26, UNCACHED_BYTES = 1 << 30 };
    return ambi_dim_is_symbol(bytes) || bytes >= UNCACHED_BYTES ||
           (bytes >= HUGE_BYTES && frame->program != frame->executable->program);
}

static ambi_memory_place place_in_new(const ambi_frame *frame, ambi_buffer buffer,
                                      const ambi_array *type) {
    ambi_memory_place place = ambi_place_in(frame, frame->executable->buffers.count, type);
    buffer.bytes = place.bytes;
    buffer.is_cell = buffer.kind == AMBI_BUFFER_TEMPORARY && needs_cell(frame, place.bytes);
    (void)AMBI_PUSH(frame->executable->buffers, buffer);
    return place;
}

ambi_memory_place ambi_new_place(const ambi_frame *frame, const ambi_array *type) {
    return place_in_new(frame, (ambi_buffer){AMBI_BUFFER_TEMPORARY}, type);
}

ambi_memory_place ambi_constant_place(const ambi_frame *frame, ambi_tensor *constant,
                                      const ambi_array *type) {
    return place_in_new(frame, (ambi_buffer){AMBI_BUFFER_CONSTANT, .constant = constant}, type);
}

int ambi_emit(const ambi_frame *frame, ambi_instruction instruction) {
    instruction.location = frame->location;
    instruction.operands = keep(frame, instruction.operands, ambi_operand_count(&instruction),
                                sizeof(ambi_memory_place));
    instruction.assignments =
        keep(frame, instruction.assignments, instruction.assignment_count, sizeof(ambi_assignment));
    if (ambi_ok())
        (void)AMBI_PUSH(frame->executable->instructions, instruction);
    return frame->executable->instructions.count - 1;
}

static ambi_memory_place emit_copy(const ambi_frame *frame, ambi_opcode opcode,
                                   ambi_memory_place to, ambi_memory_place from) {
    ambi_emit(frame, (ambi_instruction){opcode, 1, 1, (ambi_memory_place[]){from, to},
                                        &ambi_copy_elementwise.primitive});
    return to;
}

ambi_memory_place ambi_emit_move(const ambi_frame *frame, int buffer, ambi_memory_place from) {
    return emit_copy(frame, AMBI_MOVE,
                     buffer < 0 ? ambi_new_place(frame, &from.array)
                                : ambi_place_in(frame, buffer, &from.array),
                     from);
}

ambi_memory_place ambi_emit_copy(const ambi_frame *frame, ambi_memory_place to,
                                 ambi_memory_place from) {
    return emit_copy(frame, AMBI_KERNEL, to, from);
}

void ambi_emit_birth(const ambi_frame *frame, ambi_memory_place *place) {
    ambi_emit(frame, (ambi_instruction){AMBI_RESERVE, 0, 1, place});
}

static ambi_memory_place copy_of(const ambi_frame *frame, ambi_memory_place place) {
    return ambi_emit_copy(frame, ambi_new_place(frame, &place.array), place);
}

/* Nodes */

static ambi_memory_place dense_place(ambi_frame *frame, const ambi_value *value) {
    if (ambi_has_dense_strides(&frame->places[value->id].array))
        return frame->places[value->id];
    if (!frame->copies[value->id].array.strides)
        frame->copies[value->id] = copy_of(frame, frame->places[value->id]);
    return frame->copies[value->id];
}

bool ambi_try_view(ambi_frame *frame, const ambi_primitive *primitive, const void *attributes,
                   const ambi_value *value, ambi_memory_place *place) {
    ambi_array type = ambi_frame_type(frame, value);
    ambi_dims shape = ambi_array_shape(&type);
    ambi_dim *strides = new_dims(frame, type.ndim), offset = 0;
    ambi_launch call = {primitive, attributes, &place->array, NULL, 1, 1};
    if (!ambi_ok() || !primitive->view->layout(&call, &shape, strides, &offset))
        return false;
    place->array = type;
    place->array.strides = strides;
    place->offset =
        ambi_dim_add(place->offset, ambi_dim_multiply(offset, ambi_dtype_size(type.dtype)));
    /* A cell does not mind holding less than before. */
    place->whole = place->offset == 0 && ambi_has_dense_strides(&place->array) &&
                   (bytes_of(&type) == place->bytes || ambi_dim_is_symbol(place->bytes) ||
                    (place->whole && primitive == &ambi_reshape_primitive));
    return true;
}

static void plan_view(ambi_frame *frame, const ambi_node *node) {
    const void *attributes = translate_attributes(frame, node);
    ambi_memory_place *view = &frame->places[node->out[0]->id];
    *view = frame->places[node->in[0]->id];
    if (ambi_try_view(frame, node->primitive, attributes, node->out[0], view) || !ambi_ok())
        return;
    *view = dense_place(frame, node->in[0]);
    ambi_try_view(frame, node->primitive, attributes, node->out[0], view);
}

static void plan_kernel(ambi_frame *frame, const ambi_node *node) {
    ambi_scope scope = ambi_scope_open();
    ambi_memory_place *operands =
        AMBI_TEMPORARY(ambi_memory_place, node->in_count + node->out_count);
    for (int i = 0; i < node->in_count && ambi_ok(); i++)
        operands[i] = node->primitive->flags & AMBI_DENSE_INPUTS ? dense_place(frame, node->in[i])
                                                                 : frame->places[node->in[i]->id];
    for (int i = 0; i < node->out_count && ambi_ok(); i++)
        operands[node->in_count + i] = frame->places[node->out[i]->id] =
            ambi_output_place(frame, node->out[i]);
    if (ambi_ok())
        ambi_emit(frame, (ambi_instruction){AMBI_KERNEL, node->in_count, node->out_count, operands,
                                            node->primitive, translate_attributes(frame, node)});
    ambi_scope_close(scope);
}

static void plan_node(ambi_frame *frame, const ambi_node *node) {
    if (node->primitive == &ambi_constant_primitive) {
        frame->places[node->out[0]->id] =
            ambi_constant_place(frame, ambi_constant_of(node->out[0]), &node->out[0]->type);
    } else if (node->primitive->view) {
        plan_view(frame, node);
    } else if (ambi_is_assembly(node)) {
        ambi_plan_assembly(frame, node);
    } else if (!ambi_plan_control(frame, node) && !ambi_plan_derivation(frame, node)) {
        plan_kernel(frame, node);
    }
}

void ambi_plan_conditions(ambi_frame *frame, int tested) {
    const ambi_symbols *symbols = frame->program->symbols;
    for (int i = 0; i < symbols->conditions.count && ambi_ok(); i++) {
        ambi_condition condition = symbols->conditions.at[i];
        if (condition.advisory)
            continue;
        condition.a = ambi_sizes_find(symbols, frame->sizes, condition.a);
        condition.b = ambi_sizes_find(symbols, frame->sizes, condition.b);
        /* The verifier lets no node rely on a condition whose sizes do not come in. */
        if (condition.a == AMBI_UNSET || condition.b == AMBI_UNSET || ambi_dim_holds(condition))
            continue;
        ambi_require_attributes required = {condition.a, condition.b, condition.equal,
                                            condition.status};
        if (i < tested)
            ambi_symbol_guard(condition);
        else
            ambi_emit(frame,
                      (ambi_instruction){AMBI_KERNEL, .primitive = &ambi_require_primitive,
                                         .attributes = keep(frame, &required, 1, sizeof required)});
    }
}

void ambi_plan_nodes(ambi_frame *frame) {
    const ambi_block *block = &frame->program->block;
    const bool *pins = ambi_find_pinning_slices(frame->program);
    ambi_location outer = frame->location;
    for (int n = 0; n < block->nodes.count && ambi_ok(); n++) {
        const ambi_node *node = block->nodes.at[n];
        frame->location = node->location.file ? node->location : outer;
        plan_node(frame, node);
        if (node->primitive->view && ambi_ok() && pins[node->out[0]->id])
            frame->places[node->out[0]->id] = copy_of(frame, frame->places[node->out[0]->id]);
    }
    frame->location = outer;
}

/* The outermost block */

static ambi_memory_place place_port(const ambi_frame *frame, int port, const ambi_array *type) {
    ambi_memory_place place = place_in_new(frame, (ambi_buffer){AMBI_BUFFER_PORT}, type);
    ambi_layout layout = frame->executable->layouts[port];
    ambi_dim *strides = layout == AMBI_DENSE_LAYOUT ? NULL : new_dims(frame, type->ndim);
    if (!strides)
        return place;
    for (int axis = 0; axis < type->ndim; axis++) {
        if (layout >> axis & 1)
            continue;
        strides[axis] = ambi_symbol_free(NULL);
        (void)AMBI_PUSH(frame->executable->input_sizes,
                        (ambi_input_size){strides[axis], port, axis, true});
    }
    place.array.strides = strides;
    place.whole = false;
    return place;
}

static void plan_ports(ambi_frame *frame) {
    ambi_executable *executable = frame->executable;
    const ambi_block *block = &frame->program->block;
    for (int port = 0; port < block->inputs.count; port++) {
        const ambi_array *type = &block->inputs.at[port]->type;
        for (int axis = 0; axis < type->ndim; axis++) {
            if (!ambi_frame_lacks(frame, type->shape[axis]))
                continue;
            ambi_input_size size = {ambi_symbol_free(NULL), port, axis};
            frame->sizes[ambi_symbol_index(type->shape[axis])] = size.symbol;
            (void)AMBI_PUSH(executable->input_sizes, size);
        }
    }
    for (int port = 0; port < block->inputs.count && ambi_ok(); port++) {
        ambi_array type = ambi_frame_type(frame, block->inputs.at[port]);
        ambi_frame_bind(frame, port, place_port(frame, port, &type));
        if (frame->program->ports.at[port].update >= 0)
            executable->is_update[frame->program->ports.at[port].update] = true;
    }
}

static void plan_return(ambi_frame *frame) {
    const ambi_program *program = frame->program;
    ambi_value *const *outputs = program->block.outputs.at;
    int ports = program->ports.count, count = 0;
    ambi_memory_place *read =
        AMBI_TEMPORARY(ambi_memory_place, program->block.outputs.count + ports);
    for (int i = 0; i < program->block.outputs.count && ambi_ok(); i++)
        if (!frame->executable->is_update[i])
            read[count++] = ambi_emit_move(frame, -1, frame->places[outputs[i]->id]);
    int first_update = count;
    for (int port = 0; port < ports && ambi_ok(); port++) {
        if (program->ports.at[port].update < 0)
            continue;
        ambi_memory_place update = frame->places[outputs[program->ports.at[port].update]->id];
        /* One port's old value may be another's new one, so it is set aside first. */
        bool endangered = update.buffer < ports && program->ports.at[update.buffer].update >= 0;
        read[count++] = endangered ? ambi_emit_move(frame, -1, update) : update;
    }
    for (int port = 0, i = first_update; port < ports && ambi_ok(); port++) {
        if (program->ports.at[port].update >= 0) {
            read[i] = ambi_emit_move(frame, port, read[i]);
            i++;
        }
    }
    if (ambi_ok())
        ambi_emit(frame, (ambi_instruction){AMBI_RETURN, count, 0, read});
}

static void plan_memory(ambi_executable *executable) {
    ambi_lifetime *lifetimes = AMBI_TEMPORARY(ambi_lifetime, executable->buffers.count);
    if (!lifetimes)
        return;
    ambi_find_lifetimes(executable, lifetimes);
    if (ambi_ok())
        ambi_share_buffers(executable, lifetimes);
    if (ambi_ok())
        ambi_place_buffers(executable, lifetimes);
    for (int n = 0; n < executable->derivations.count; n++) {
        const ambi_derivation *derivation = &executable->derivations.at[n];
        for (int i = 0; i < derivation->body->block.inputs.count; i++)
            executable->buffers.at[derivation->sources[i]].used = true;
    }
    for (int i = 0; i < executable->buffers.count; i++)
        free(lifetimes[i].at);
}

static void destroy_executable(void *self) {
    ambi_executable *executable = self;
    ambi_release(executable->program);
    ambi_release(executable->symbols);
    ambi_release(executable->variant);
    ambi_arena_free(&executable->memory);
    free(executable->instructions.at);
    free(executable->buffers.at);
    free(executable->input_sizes.at);
    for (int i = 0; i < executable->derivations.count; i++)
        ambi_derivation_release(&executable->derivations.at[i]);
    free(executable->derivations.at);
    free(executable->releases.at);
}

ambi_executable *ambi_plan(ambi_program *program, int tested, const ambi_layout *layouts) {
    ambi_executable *executable =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *executable, destroy_executable))
                  : NULL;
    if (!executable)
        return NULL;
    executable->program = ambi_retain(program);
    executable->tested = tested;
    size_t layout_bytes = (size_t)program->ports.count * sizeof *layouts;
    executable->layouts = layouts ? ambi_arena_copy(&executable->memory, layouts, layout_bytes)
                                  : ambi_arena_new(&executable->memory, layout_bytes);
    executable->symbols = ambi_symbols_new(NULL);
    executable->is_update =
        ambi_arena_new(&executable->memory, (size_t)program->block.outputs.count);
    ambi_scope scope = ambi_scope_open();
    ambi_symbols *outer = ambi_symbols_use(executable->symbols);
    ambi_frame frame;
    if (ambi_frame_open(&frame, &(ambi_frame){executable}, program)) {
        plan_ports(&frame);
        ambi_plan_conditions(&frame, tested);
        ambi_plan_nodes(&frame);
        plan_return(&frame);
    }
    if (ambi_ok())
        plan_memory(executable);
    if (ambi_ok())
        ambi_schedule(executable);
    ambi_symbols_use(outer);
    ambi_scope_close(scope);
    return ambi_ok() ? executable : NULL;
}
