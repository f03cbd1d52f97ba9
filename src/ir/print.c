/* Programs as text. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/printable.h"
#include "ir/attributes.h"
#include "ir/program.h"

void ambi_explain_location(ambi_location location) {
    ambi_text file = {0};
    if (location.file)
        ambi_print_escaped(&file, location.file, "");
    if (file.chars)
        ambi_explain("\n  File \"%s\", line %d", file.chars, location.line);
    free(file.chars);
}

static void print_typed(ambi_text *text, const ambi_program *program, const ambi_value *value) {
    ambi_print(text, "%%%d: %s[", value->id, ambi_dtype_name(value->type.dtype));
    for (int axis = 0; axis < value->type.ndim; axis++) {
        ambi_print(text, "%s", axis ? ", " : "");
        ambi_dim_print(text, program->symbols, value->type.shape[axis]);
    }
    ambi_print(text, "]");
}

static int input_id(const ambi_program *program, int port) {
    return program->block.inputs.at[port]->id;
}

static int output_id(const ambi_program *program, int output) {
    return program->block.outputs.at[output]->id;
}

static int source_id(const ambi_program *program, ambi_source source) {
    return source.from == AMBI_FROM_PORT ? input_id(program, source.index)
                                         : output_id(program, source.index);
}

static void print_named(ambi_text *text, const char *kind, const char *name) {
    ambi_print(text, " = %s%s", kind, name ? " " : "");
    ambi_print_escaped(text, name ? name : "", "");
    ambi_print(text, "\n");
}

static void print_port(ambi_text *text, const ambi_program *program, int index, const char *name) {
    const ambi_port *port = &program->ports.at[index];
    const ambi_value *input = program->block.inputs.at[index];
    print_typed(text, program, input);
    if (input->layout.sharding && !input->layout.guessed)
        ambi_print(text, " %s", AMBI_SHARDING_TEXT(input->layout.sharding));
    if (port->kind == AMBI_PORT_ARGUMENT)
        print_named(text, "argument", port->name);
    else if (port->variable)
        print_named(text, port->kind == AMBI_PORT_VIEW ? "view" : "variable", name);
    else
        ambi_print(text, " = %s of %%%d\n",
                   port->kind == AMBI_PORT_GRADIENT ? "gradient" : "has_gradient",
                   input_id(program, port->owner));
}

static void print_program(ambi_text *text, const ambi_program *program, const char *const *names,
                          int outer);

static void print_node(ambi_text *text, const ambi_program *program, const ambi_node *node,
                       int indent) {
    for (int i = 0; i < node->out_count; i++) {
        ambi_print(text, "%s", i ? ", " : "");
        print_typed(text, program, node->out[i]);
    }
    ambi_print(text, "%s%s(", node->out_count ? " = " : "", node->primitive->name);
    for (int i = 0; i < node->in_count; i++)
        ambi_print(text, "%s%%%d", i ? ", " : "", node->in[i]->id);
    ambi_attributes_print(text, program->symbols, node->primitive, node->attributes,
                          node->in_count ? ", " : "");
    ambi_print(text, ")");
    const ambi_program *nested;
    for (int i = 0; (nested = ambi_attributes_program(node->primitive, node->attributes, i)); i++) {
        ambi_print(text, "%s", i ? " else " : " ");
        print_program(text, nested, NULL, indent);
    }
    if (node->location.file) {
        const char *slash = strrchr(node->location.file, '/');
        ambi_print(text, "  # ");
        ambi_print_escaped(text, slash ? slash + 1 : node->location.file, "");
        ambi_print(text, ":%d", node->location.line);
    }
    ambi_print(text, "\n");
}

static void print_effects(ambi_text *text, const ambi_program *program, int index, int indent) {
    const ambi_port *port = &program->ports.at[index];
    int id = input_id(program, index);
    if (port->update >= 0)
        ambi_print(text, "%*swrite %%%d <- %%%d\n", indent, "", id,
                   output_id(program, port->update));
    if (!port->sets_gradient)
        return;
    ambi_print(text, "%*sgradient of %%%d <- ", indent, "", id);
    if (port->gradient.value.from == AMBI_FROM_NOWHERE)
        ambi_print(text, "none");
    else
        ambi_print(text, "%%%d", source_id(program, port->gradient.value));
    if (port->gradient.present.from != AMBI_FROM_NOWHERE)
        ambi_print(text, " if %%%d", source_id(program, port->gradient.present));
    ambi_print(text, "\n");
}

static void print_result(ambi_text *text, const ambi_program *program, const ambi_result *result) {
    ambi_print(text, "%%%d", source_id(program, result->source));
    for (int i = 0; i < result->view_count; i++) {
        const ambi_node *view = &result->views[i];
        ambi_print(text, ".%s(", view->primitive->name);
        ambi_attributes_print(text, program->symbols, view->primitive, view->attributes, "");
        ambi_print(text, ")");
    }
}

static void print_program(ambi_text *text, const ambi_program *program, const char *const *names,
                          int outer) {
    int indent = outer + 2;
    ambi_print(text, "{\n");
    for (int i = 0; i < program->ports.count; i++) {
        ambi_print(text, "%*s", indent, "");
        print_port(text, program, i, names ? names[i] : program->ports.at[i].name);
    }
    for (int i = 0; !outer && i < program->symbols->conditions.count; i++) {
        const ambi_condition *condition = &program->symbols->conditions.at[i];
        ambi_print(text, "%*s%s ", indent, "", condition->advisory ? "prefer" : "require");
        ambi_dim_print(text, program->symbols, condition->a);
        ambi_print(text, "%s", condition->equal ? " == " : " <= ");
        ambi_dim_print(text, program->symbols, condition->b);
        ambi_print(text, "\n");
    }
    for (int i = 0; i < program->block.nodes.count; i++) {
        ambi_print(text, "%*s", indent, "");
        print_node(text, program, program->block.nodes.at[i], indent);
    }
    for (int i = 0; i < program->ports.count; i++)
        print_effects(text, program, i, indent);
    ambi_print(text, "%*sreturn", indent, "");
    for (int i = 0; i < program->results.count; i++) {
        ambi_print(text, "%s", i ? ", " : " ");
        print_result(text, program, &program->results.at[i]);
    }
    for (int i = 0; outer && !program->results.count && i < program->block.outputs.count; i++)
        ambi_print(text, "%s%%%d", i ? ", " : " ", output_id(program, i));
    ambi_print(text, "\n%*s}", outer, "");
}

void ambi_program_print(ambi_text *text, const ambi_program *program, const char *const *names) {
    ambi_print(text, "program ");
    print_program(text, program, names, 0);
}
