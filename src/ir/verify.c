/* The verifier. */
#include "base/error.h"
#include "ir/attributes.h"
#include "ir/program.h"
#include "tensor/shape.h"

typedef struct {
    const ambi_program *program;
    const ambi_value **defined; /* by id */
} verifier;

static bool require(bool condition, const char *fault) {
    if (!condition)
        ambi_fail(AMBI_VALUE_ERROR, "%s", fault);
    return ambi_ok();
}

static bool in_range(int index, int count) {
    return index >= 0 && index < count;
}

static void define(verifier *v, const ambi_value *value, const ambi_node *producer, int index) {
    if (require(in_range(value->id, v->program->value_count) && !v->defined[value->id],
                "a value is defined twice") &&
        require(value->producer == producer && value->index == index,
                "a value names the wrong producer"))
        v->defined[value->id] = value;
}

static bool use(const verifier *v, const ambi_value *value) {
    return require(in_range(value->id, v->program->value_count) && v->defined[value->id] == value,
                   "a value is used before it is defined");
}

static bool require_type(const ambi_array *expected, const ambi_array *actual) {
    return require(expected->dtype == actual->dtype, "a value has the wrong dtype") &&
           ambi_require_same_shape("a value has the wrong shape", expected, actual);
}

static void verify_program(const ambi_program *program);

static void take_defined_sizes(const verifier *v, const ambi_node *node, int output,
                               ambi_dims *shape) {
    const ambi_array *type = &node->out[output]->type;
    for (int axis = 0; axis < shape->count; axis++) {
        if (shape->at[axis] != AMBI_UNSET)
            continue;
        bool defined = axis < type->ndim && ambi_node_defines(v->program, node, type->shape[axis]);
        require(defined, "a size that depends on data is not a new symbol");
        shape->at[axis] = defined ? type->shape[axis] : 1;
    }
}

static void verify_nested(const verifier *v, const ambi_node *node) {
    const ambi_program *nested;
    for (int i = 0; (nested = ambi_attributes_program(node->primitive, node->attributes, i)); i++) {
        ambi_scope scope = ambi_scope_open();
        ambi_symbols *outer = ambi_context.symbols;
        if (nested->symbols != v->program->symbols)
            ambi_symbols_use(ambi_scope_adopt(ambi_symbols_new(nested->symbols)));
        if (ambi_ok())
            verify_program(nested);
        ambi_symbols_use(outer);
        ambi_scope_close(scope);
    }
}

static void verify_node(verifier *v, const ambi_node *node) {
    ambi_scope scope = ambi_scope_open();
    ambi_array *in = AMBI_TEMPORARY(ambi_array, node->in_count);
    ambi_type *types = AMBI_TEMPORARY(ambi_type, node->out_count);
    for (int i = 0; i < node->in_count && ambi_ok() && use(v, node->in[i]); i++)
        in[i] = node->in[i]->type;
    ambi_launch call = {node->primitive, node->attributes, in, NULL,
                        node->in_count,  node->out_count};
    if (ambi_ok() && ambi_infer(&call, types)) {
        for (int i = 0; i < node->out_count; i++) {
            take_defined_sizes(v, node, i, &types[i].shape);
            ambi_array inferred = {NULL, types[i].dtype, (int)types[i].shape.count,
                                   types[i].shape.at};
            require_type(&inferred, &node->out[i]->type);
            define(v, node->out[i], node, i);
        }
    }
    verify_nested(v, node);
    if (!ambi_ok())
        ambi_explain(", in a %s node", node->primitive->name);
    ambi_scope_close(scope);
}

static void verify_source(const ambi_program *program, ambi_source source) {
    int count = source.from == AMBI_FROM_PORT ? program->ports.count : program->block.outputs.count;
    require(in_range(source.index, count), "a result or gradient comes from nowhere");
}

static void verify_gradient(const ambi_program *program, ambi_gradient_source gradient) {
    if (gradient.value.from != AMBI_FROM_NOWHERE)
        verify_source(program, gradient.value);
    if (gradient.present.from != AMBI_FROM_NOWHERE)
        verify_source(program, gradient.present);
}

static void verify_port(const ambi_program *program, int index) {
    const ambi_port *port = &program->ports.at[index];
    const ambi_block *block = &program->block;
    require((port->kind == AMBI_PORT_ARGUMENT) == (index < program->argument_count),
            "the arguments do not come first");
    require(port->kind != AMBI_PORT_VARIABLE || port->variable, "a variable has no tensor");
    if (port->kind == AMBI_PORT_GRADIENT || port->kind == AMBI_PORT_HAS_GRADIENT)
        require(in_range(port->owner, index), "a gradient has no owner");
    if (port->update != -1 &&
        require(in_range(port->update, block->outputs.count), "an update is no output"))
        require_type(&block->inputs.at[index]->type, &block->outputs.at[port->update]->type);
    const ambi_array *type = &block->inputs.at[index]->type;
    require(port->draws <= 0 ||
                (type->dtype == AMBI_UINT64 && type->ndim == 1 && *type->shape == 2),
            "a port that draws is no generator's state");
    verify_gradient(program, port->gradient);
}

static void verify_program(const ambi_program *program) {
    const ambi_block *block = &program->block;
    verifier v = {program, AMBI_TEMPORARY(const ambi_value *, program->value_count)};
    require(program->ports.count == block->inputs.count, "the ports do not match the inputs");
    for (int i = 0; i < block->inputs.count && ambi_ok(); i++)
        define(&v, block->inputs.at[i], NULL, i);
    for (int i = 0; i < block->nodes.count && ambi_ok(); i++)
        verify_node(&v, block->nodes.at[i]);
    for (int i = 0; i < block->outputs.count && ambi_ok(); i++)
        use(&v, block->outputs.at[i]);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++)
        verify_port(program, i);
    for (int i = 0; i < program->results.count; i++) {
        verify_source(program, program->results.at[i].source);
        verify_gradient(program, program->results.at[i].gradient);
    }
}

bool ambi_program_verify(const ambi_program *program) {
    if (!ambi_ok())
        return false;
    ambi_scope scope = ambi_scope_open();
    /* Shape rules may add symbols, and the program must not change. */
    ambi_symbols *outer = ambi_symbols_use(ambi_scope_adopt(ambi_symbols_new(program->symbols)));
    verify_program(program);
    if (!ambi_ok())
        ambi_explain(", so the program is not valid");
    ambi_symbols_use(outer);
    ambi_scope_close(scope);
    return ambi_ok();
}
