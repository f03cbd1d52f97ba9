/* The order of the passes, and what all rules share. */
#include "native/export/lowering.h"

#include <math.h>
#include <string.h>

#include "compiler/simplify/simplify.h"
#include "dispatch/extract.h"
#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "ops/primitives/control.h"

ambi_dim ambi_attribute_of(const ambi_site *site, const char *name) {
    const char *at = site->attributes;
    for (const ambi_field *field = site->node->primitive->fields; strcmp(field->name, name) != 0;
         field++)
        at += ambi_field_size(field);
    return *(const ambi_dim *)at;
}

double ambi_constant_value(const ambi_tensor *x) {
    ambi_tensor *constant = ambi_ndim(x) == 0 ? ambi_constant_of(x->value) : NULL;
    double value = NAN;
    ambi_mode mode = ambi_suspend();
    if (constant)
        ambi_read_one("onnx.save", constant, &value, AMBI_FLOAT64);
    ambi_resume(mode);
    return value;
}

ambi_tensor *ambi_merge_axes(ambi_tensor *x, int64_t axes) {
    ambi_dims order = AMBI_NO_DIMS, shape = AMBI_NO_DIMS;
    ambi_dim merged = 1;
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        if (!(axes >> axis & 1)) {
            order.at[order.count++] = axis;
            shape.at[shape.count++] = ambi_axis_size(x, axis);
        }
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        if (axes >> axis & 1) {
            order.at[order.count++] = axis;
            merged = ambi_dim_multiply(merged, ambi_axis_size(x, axis));
        }
    ambi_dims_push("onnx.save", &shape, merged);
    return ambi_reshape(ambi_transpose(x, order), shape);
}

ambi_tensor *ambi_as_reduced(ambi_tensor *values, const ambi_tensor *x, int64_t axes) {
    ambi_dims shape = ambi_shape(x);
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = axes >> axis & 1 ? 1 : shape.at[axis];
    return ambi_reshape(values, shape);
}

ambi_tensor *ambi_positions(ambi_dim count, int ndim) {
    ambi_dims shape = {ndim, {count}};
    for (int axis = 1; axis < ndim; axis++)
        shape.at[axis] = 1;
    return ambi_reshape(ambi_iota(count), shape);
}

/* Passes */

typedef struct {
    bool guards; /* instead of expansions */
    bool changed;
    const int *uses; /* in the block that is being replayed */
} pass;

static ambi_tensor *by_table(const ambi_lowering_rule *rule, const ambi_site *site) {
    while (rule->primitive && strcmp(rule->primitive, site->node->primitive->name) != 0)
        rule++;
    return rule->primitive ? rule->rewrite(site) : NULL;
}

/* Complex numbers are left for the exporter to report where the user made them. */
static ambi_tensor *by_rules(const pass *p, const ambi_site *site) {
    if (site->node->in_count && ambi_is_of_kind(site->in[0], AMBI_COMPLEX) && site->node->out_count)
        return NULL;
    if (p->guards)
        return by_table(ambi_guards, site);
    if (site->node->primitive->flags & AMBI_ELEMENTWISE)
        return ambi_expand_formula(site);
    ambi_tensor *result = by_table(ambi_array_expansions, site);
    return result ? result : by_table(ambi_layer_expansions, site);
}

static ambi_program *lower_block(const ambi_program *block, pass *p);

static void lower_node(void *context, const ambi_node *node, const void *attributes,
                       ambi_tensor *const *in, ambi_tensor **out) {
    pass *p = context;
    ambi_tensor *result = by_rules(p, &(ambi_site){node, attributes, in, out, p->uses});
    p->changed |= result != NULL;
    if (result && node->out_count)
        out[0] = ambi_astype(result, node->out[0]->type.dtype);
    if (result)
        return;
    ambi_attribute_buffer buffer;
    ambi_program *block;
    for (int i = 0;
         ambi_has_blocks(node) && (block = ambi_attributes_program(node->primitive, attributes, i));
         i++)
        if ((block = lower_block(block, p)))
            attributes =
                ambi_attributes_with_program(node->primitive, attributes, i, block, &buffer);
    ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
}

static ambi_program *lower_block(const ambi_program *block, pass *p) {
    ambi_needs needs;
    ambi_replay_plan plan = block ? ambi_whole_block(block, NULL) : (ambi_replay_plan){0};
    if (!block || !ambi_find_needs(&plan, &needs))
        return NULL;
    pass own = {p->guards, .uses = needs.uses};
    ambi_program *lowered = ambi_rewrite(block, lower_node, &own);
    p->changed |= own.changed;
    return lowered;
}

static ambi_program *expand(ambi_program *program) {
    ambi_scope scope = ambi_scope_open();
    for (pass p = {.changed = true}; program && p.changed;) {
        p.changed = false;
        program = ambi_scope_keep(scope, lower_block(program, &p));
    }
    return ambi_scope_keep(scope, program);
}

/* Results */

static ambi_value *add_view(ambi_program *program, ambi_node view, ambi_value *x) {
    ambi_type type;
    ambi_symbols *outer = ambi_symbols_use(program->symbols);
    bool inferred = ambi_infer(
        &(ambi_launch){view.primitive, view.attributes, &x->type, .in_count = 1, .out_count = 1},
        &type);
    ambi_symbols_use(outer);
    view = (ambi_node){view.primitive, view.attributes, &x, .in_count = 1, .out_count = 1};
    const ambi_node *node = inferred ? ambi_program_add_node(program, &view, &type) : NULL;
    return node ? node->out[0] : NULL;
}

static ambi_program *with_results_as_outputs(const ambi_program *old) {
    ambi_program *program = ambi_program_new(old);
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, old->value_count);
    for (int i = 0; i < old->ports.count && ambi_ok(); i++) {
        const ambi_port *given = &old->ports.at[i];
        const ambi_value *input = old->block.inputs.at[i];
        ambi_port port = ambi_plain_port(given->kind);
        port.name = given->name;
        port.variable = given->variable;
        port.owner = given->owner;
        values[input->id] = ambi_program_add_input(program, &port, &input->type);
    }
    for (int n = 0; n < old->block.nodes.count && ambi_ok(); n++)
        ambi_program_copy_node(program, old->block.nodes.at[n], values);
    for (int i = 0; i < old->results.count && ambi_ok(); i++) {
        const ambi_result *result = &old->results.at[i];
        int index = result->source.index;
        ambi_value *x = result->source.from == AMBI_FROM_PORT ? old->block.inputs.at[index]
                                                              : old->block.outputs.at[index];
        x = values[x->id];
        for (int v = 0; x && v < result->view_count; v++)
            x = add_view(program, result->views[v], x);
        if (x)
            ambi_program_add_output(program, x);
    }
    return ambi_ok() ? program : NULL;
}

ambi_program *ambi_lower_for_export(const ambi_program *program) {
    ambi_scope scope = ambi_scope_open();
    ambi_program *expanded = expand(with_results_as_outputs(program));
    ambi_program *guarded = lower_block(expanded, &(pass){.guards = true});
    return ambi_scope_keep(scope, guarded ? ambi_simplify(expand(guarded)) : NULL);
}
