/* Programs as Graphviz graphs. Vertices are named by numbers alone, so the user's text appears only
 * in labels, where it is escaped. */
#include <stdlib.h>

#include "base/printable.h"
#include "ir/attributes.h"
#include "ir/dot.h"

/* One program of the drawing. A node's vertex has the name of its first output. */
typedef struct {
    ambi_text *text;
    const ambi_program *program;
    int *block_count;
    int block;
} drawing;

/* Prints the attribute, and frees `label`. */
static void print_label(ambi_text *text, ambi_text *label) {
    ambi_print(text, "label=\"");
    for (const char *c = label->chars; c && *c; c++) {
        if (*c == '\n')
            ambi_print(text, "\\n");
        else if (*c == '&')
            ambi_print(text, "&amp;");
        else if (*c == '"' || *c == '\\')
            ambi_print(text, "\\%c", *c);
        else
            ambi_print(text, "%c", *c);
    }
    ambi_print(text, "\"");
    free(label->chars);
}

static void print_type(ambi_text *label, const drawing *d, const ambi_array *type) {
    ambi_print(label, "\n%s[", ambi_dtype_name(type->dtype));
    for (int axis = 0; axis < type->ndim; axis++) {
        ambi_print(label, "%s", axis ? ", " : "");
        ambi_dim_print(label, d->program->symbols, type->shape[axis]);
    }
    ambi_print(label, "]");
}

static int vertex_of(const ambi_value *value) {
    return value->producer ? value->producer->out[0]->id : value->id;
}

static void draw_edge(const drawing *d, const ambi_value *from, int to, const char *style) {
    ambi_print(d->text, "b%d_%d -> b%d_%d%s;\n", d->block, vertex_of(from), d->block, to, style);
}

static void draw_vertex(const drawing *d, int vertex, const char *shape, ambi_text *label) {
    ambi_print(d->text, "b%d_%d [shape=%s, ", d->block, vertex, shape);
    print_label(d->text, label);
    ambi_print(d->text, "];\n");
}

static void draw_port(const drawing *d, int index, const char *name) {
    static const char *const kinds[] = {[AMBI_PORT_ARGUMENT] = "input",
                                        [AMBI_PORT_VARIABLE] = "variable",
                                        [AMBI_PORT_VIEW] = "view",
                                        [AMBI_PORT_GRADIENT] = "gradient",
                                        [AMBI_PORT_HAS_GRADIENT] = "has_gradient"};
    const ambi_port *port = &d->program->ports.at[index];
    const ambi_value *value = d->program->block.inputs.at[index];
    ambi_text label = {0};
    ambi_print_escaped(&label, port->name ? port->name : name ? name : kinds[port->kind], "");
    print_type(&label, d, &value->type);
    draw_vertex(d, value->id, port->kind == AMBI_PORT_ARGUMENT ? "ellipse" : "cylinder", &label);
}

static void draw_block(const drawing *d, const char *const *names);

static void draw_nested(const drawing *d, const ambi_node *node, int vertex) {
    int index = 0;
    for (const ambi_field *field = node->primitive->fields; field && field->name; field++) {
        if (field->kind != AMBI_FIELD_PROGRAM)
            continue;
        drawing inner = {d->text,
                         ambi_attributes_program(node->primitive, node->attributes, index++),
                         d->block_count, (*d->block_count)++};
        ambi_print(d->text, "subgraph cluster_%d {\nlabel=\"%s\";\n", inner.block, field->name);
        draw_block(&inner, NULL);
        ambi_print(d->text, "}\nb%d_%d -> b%d_%d [style=dotted];\n", inner.block,
                   inner.program->value_count, d->block, vertex);
    }
}

static void draw_node(const drawing *d, int index) {
    const ambi_node *node = d->program->block.nodes.at[index];
    int vertex = node->out_count ? node->out[0]->id : d->program->value_count + 1 + index;
    ambi_text label = {0};
    ambi_print(&label, "%s", node->primitive->name);
    if (ambi_attributes_program(node->primitive, node->attributes, 0) &&
        node->primitive->fields->kind == AMBI_FIELD_TEXT) /* a partition's backend */
        ambi_attributes_print(&label, d->program->symbols, node->primitive, node->attributes, "\n");
    for (int i = 0; i < node->out_count; i++)
        print_type(&label, d, &node->out[i]->type);
    draw_vertex(d, vertex, "box", &label);
    for (int i = 0; i < node->in_count; i++)
        draw_edge(d, node->in[i], vertex, "");
    draw_nested(d, node, vertex);
}

/* A nested program gives its outputs; the whole one gives its results. */
static void draw_return(const drawing *d) {
    const ambi_program *program = d->program;
    const ambi_block *block = &program->block;
    if (d->block || program->results.count)
        ambi_print(d->text, "b%d_%d [shape=plaintext, label=\"return\"];\n", d->block,
                   program->value_count);
    for (int i = 0; d->block && i < block->outputs.count; i++)
        draw_edge(d, block->outputs.at[i], program->value_count, "");
    for (int i = 0; !d->block && i < program->results.count; i++) {
        ambi_source source = program->results.at[i].source;
        ambi_value **values = source.from == AMBI_FROM_PORT ? block->inputs.at : block->outputs.at;
        draw_edge(d, values[source.index], program->value_count, "");
    }
}

static void draw_block(const drawing *d, const char *const *names) {
    const ambi_program *program = d->program;
    for (int i = 0; i < program->ports.count; i++)
        draw_port(d, i, names ? names[i] : NULL);
    for (int i = 0; i < program->block.nodes.count; i++)
        draw_node(d, i);
    for (int i = 0; i < program->ports.count; i++)
        if (program->ports.at[i].update >= 0)
            draw_edge(d, program->block.outputs.at[program->ports.at[i].update],
                      program->block.inputs.at[i]->id, " [style=dashed, constraint=false]");
    draw_return(d);
}

void ambi_program_draw(ambi_text *text, const ambi_program *program, const char *const *names) {
    ambi_print(text, "digraph program {\n");
    draw_block(&(drawing){text, program, &(int){1}, 0}, names);
    ambi_print(text, "}\n");
}
