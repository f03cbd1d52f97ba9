#include "ir/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "ir/attributes.h"

static void destroy_program(void *self) {
    ambi_program *program = self;
    for (int i = 0; i < AMBI_DERIVED_COUNT; i++)
        ambi_release(program->derived[i]);
    for (int i = 0; i < program->block.nodes.count; i++) {
        const ambi_node *node = program->block.nodes.at[i];
        ambi_attributes_release(node->primitive, node->attributes);
    }
    for (int i = 0; i < program->ports.count; i++)
        ambi_release(program->ports.at[i].variable);
    ambi_release(program->symbols);
    free(program->block.inputs.at);
    free(program->block.outputs.at);
    free(program->block.nodes.at);
    free(program->ports.at);
    free(program->results.at);
    ambi_arena_free(&program->arena);
}

/* Takes over the caller's reference to `symbols`. */
static ambi_program *new_program(ambi_symbols *symbols) {
    ambi_program *program = ambi_scope_adopt(ambi_object_new(sizeof *program, destroy_program));
    if (program)
        program->symbols = symbols;
    else
        ambi_release(symbols);
    return ambi_ok() ? program : NULL;
}

ambi_program *ambi_program_new(const ambi_program *original) {
    return new_program(ambi_symbols_new(original ? original->symbols : NULL));
}

ambi_program *ambi_program_new_nested(const ambi_program *outer) {
    return new_program(ambi_retain(outer->symbols));
}

static ambi_value *new_value(ambi_program *program, ambi_dtype dtype, const ambi_dim *shape,
                             int ndim) {
    ambi_value *value = ambi_arena_new(&program->arena, sizeof *value);
    ambi_dim *sizes = ambi_arena_copy(&program->arena, shape, (size_t)ndim * sizeof *sizes);
    if (!value || !sizes)
        return NULL;
    value->type = (ambi_array){.dtype = dtype, .ndim = ndim, .shape = sizes};
    value->id = program->value_count++;
    value->region = ambi_context.region;
    return value;
}

ambi_value *ambi_program_add_placeholder(ambi_program *program, const ambi_array *type) {
    ambi_value *value = new_value(program, type->dtype, type->shape, type->ndim);
    if (value)
        value->differentiable = ambi_is_kind(type->dtype, AMBI_INEXACT);
    return value;
}

const char *ambi_program_keep_text(ambi_program *program, const char *text) {
    return text ? ambi_arena_copy(&program->arena, text, strlen(text) + 1) : NULL;
}

ambi_value *ambi_program_add_input(ambi_program *program, const ambi_port *port,
                                   const ambi_array *type) {
    ambi_value *value = ambi_program_add_placeholder(program, type);
    ambi_port copy = *port;
    copy.name = ambi_program_keep_text(program, port->name);
    if (port->assumed.strides)
        copy.assumed.strides = ambi_arena_copy(&program->arena, port->assumed.strides,
                                               (size_t)type->ndim * sizeof(ambi_dim));
    if (!value || !ambi_ok() || !AMBI_PUSH(program->block.inputs, value))
        return NULL;
    if (!AMBI_PUSH(program->ports, copy)) {
        program->block.inputs.count--;
        return NULL;
    }
    ambi_retain(port->variable);
    value->index = program->ports.count - 1;
    program->argument_count += port->kind == AMBI_PORT_ARGUMENT;
    return value;
}

int ambi_program_add_output(ambi_program *program, ambi_value *value) {
    if (!value || !AMBI_PUSH(program->block.outputs, value))
        return -1;
    return program->block.outputs.count - 1;
}

/* Neighbouring nodes nearly always share a file, and then share its name. */
static const char *keep_file_name(ambi_program *program, const char *file) {
    const ambi_block *block = &program->block;
    const char *last =
        block->nodes.count ? block->nodes.at[block->nodes.count - 1]->location.file : NULL;
    return file && last && strcmp(file, last) == 0 ? last : ambi_program_keep_text(program, file);
}

ambi_node *ambi_program_add_node(ambi_program *program, const ambi_node *node,
                                 const ambi_type *types) {
    ambi_arena *arena = &program->arena;
    if (ambi_attributes_size(node->primitive) > sizeof(ambi_attribute_buffer)) {
        ambi_fail(AMBI_RUNTIME_ERROR, "%s: its attributes are too large for a program",
                  node->primitive->name);
        return NULL;
    }
    ambi_node *copy = ambi_arena_copy(arena, node, sizeof *node);
    if (!copy)
        return NULL;
    copy->attributes = ambi_arena_new(arena, ambi_attributes_size(node->primitive));
    copy->in = ambi_arena_copy(arena, node->in, (size_t)node->in_count * sizeof(ambi_value *));
    copy->out = ambi_arena_new(arena, (size_t)node->out_count * sizeof(ambi_value *));
    copy->location.file = keep_file_name(program, node->location.file);
    bool differentiable = false;
    for (int i = 0; i < node->in_count; i++)
        differentiable |= node->in[i]->differentiable && ambi_has_gradient_rule(node->primitive);
    for (int i = 0; i < node->out_count && ambi_ok(); i++) {
        ambi_value *value =
            new_value(program, types[i].dtype, types[i].shape.at, (int)types[i].shape.count);
        if (!value)
            return NULL;
        value->producer = copy;
        value->index = i;
        value->differentiable = differentiable && ambi_is_kind(types[i].dtype, AMBI_INEXACT);
        copy->out[i] = value;
    }
    if (!ambi_ok() || !AMBI_PUSH(program->block.nodes, copy))
        return NULL;
    ambi_attributes_keep(node->primitive, copy->attributes, node->attributes);
    program->has_effects |=
        ambi_node_has_effects(copy) && !(node->primitive->flags & AMBI_CHECKS_SIZES);
    program->changes_layouts |= ambi_changes_layouts(node->primitive, node->attributes);
    program->has_control |= (node->primitive->flags & (AMBI_EFFECT | AMBI_DEFINES_SIZES)) != 0;
    return copy;
}

void ambi_program_copy_node(ambi_program *program, const ambi_node *node, ambi_value **values) {
    ambi_scope scope = ambi_scope_open();
    ambi_node draft = *node;
    draft.in = AMBI_TEMPORARY(ambi_value *, node->in_count);
    ambi_type *types = AMBI_TEMPORARY(ambi_type, node->out_count);
    for (int i = 0; draft.in && i < node->in_count; i++)
        draft.in[i] = values[node->in[i]->id];
    for (int i = 0; types && i < node->out_count; i++)
        types[i] = (ambi_type){node->out[i]->type.dtype, ambi_array_shape(&node->out[i]->type)};
    const ambi_node *copy = ambi_ok() ? ambi_program_add_node(program, &draft, types) : NULL;
    for (int i = 0; copy && i < node->out_count; i++) {
        values[node->out[i]->id] = copy->out[i];
        ambi_set_layout(program, copy->out[i], node->out[i]->layout);
    }
    ambi_scope_close(scope);
}

void ambi_program_copy_ports(ambi_program *program, const ambi_program *original,
                             ambi_value **values) {
    ambi_value *const *inputs = original->block.inputs.at;
    for (int i = 0; i < original->ports.count && ambi_ok(); i++) {
        values[inputs[i]->id] =
            ambi_program_add_input(program, &original->ports.at[i], &inputs[i]->type);
        ambi_set_layout(program, values[inputs[i]->id], inputs[i]->layout);
    }
}

void ambi_program_copy_outputs(ambi_program *program, const ambi_program *original,
                               ambi_value *const *values) {
    for (int i = 0; i < original->block.outputs.count && ambi_ok(); i++)
        ambi_program_add_output(program, values[original->block.outputs.at[i]->id]);
    ambi_program_copy_results(program, original);
}

void ambi_program_copy_results(ambi_program *program, const ambi_program *original) {
    program->result_form = ambi_program_keep_text(program, original->result_form);
    for (int i = 0; i < original->results.count && ambi_ok(); i++) {
        ambi_result result = original->results.at[i];
        result.name = ambi_program_keep_text(program, result.name);
        result.views = ambi_arena_copy(&program->arena, result.views,
                                       (size_t)result.view_count * sizeof(ambi_node));
        for (int step = 0; result.views && step < result.view_count; step++) {
            ambi_node *view = &result.views[step];
            view->attributes = ambi_arena_copy(&program->arena, view->attributes,
                                               ambi_attributes_size(view->primitive));
        }
        (void)AMBI_PUSH(program->results, result);
    }
}

void *ambi_program_keep(ambi_program *program, ambi_derived what, void *object) {
    void *kept = NULL;
    if (!ambi_ok())
        return NULL;
    if (atomic_compare_exchange_strong(&program->derived[what], &kept, ambi_retain(object)))
        return object;
    ambi_release(object);
    return kept;
}
