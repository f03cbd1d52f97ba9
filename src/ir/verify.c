/* The verifier. A program that passes cannot make a kernel go out of bounds: each size has a value
 * where it is used, and whatever a shape rule asks of sizes is proved, or is in the table, or has
 * been tested by an earlier node. */
#include "base/error.h"
#include "ir/attributes.h"
#include "ir/program.h"
#include "tensor/shape.h"

typedef struct {
    const ambi_program *program;
    const ambi_value **defined; /* by id */
    bool *is_update;            /* by output */
    bool *has_value;            /* by symbol: it is known to have one by now */
    bool is_called;             /* rather than executed on inputs that are given, such as pieces */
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
    int tested = ambi_context.symbols->conditions.count;
    return require(expected->dtype == actual->dtype, "a value has the wrong dtype") &&
           ambi_require_same_shape("a value has the wrong shape", expected, actual) &&
           require(ambi_context.symbols->conditions.count == tested, "a value has the wrong shape");
}

/* Sizes */

static bool is_in_table(const verifier *v, ambi_dim symbol) {
    return require(symbol - INT64_MIN < v->program->symbols->list.count,
                   "a size is no symbol of the program");
}

static bool has_value(const verifier *v, ambi_dim size) {
    if (!ambi_dim_is_symbol(size))
        return true;
    if (!is_in_table(v, size))
        return false;
    bool *known = &v->has_value[ambi_symbol_index(size)];
    const ambi_symbol *symbol = &v->program->symbols->list.at[ambi_symbol_index(size)];
    if (*known || symbol->kind == AMBI_SYMBOL_FREE)
        return *known;
    *known = has_value(v, symbol->a) && has_value(v, symbol->b);
    for (int i = 0; i < symbol->polynomial.count; i++)
        for (int f = 0; f < AMBI_MAX_FACTORS; f++)
            *known = *known && has_value(v, symbol->polynomial.terms[i].factors[f]);
    return *known;
}

// NOLINTNEXTLINE(readability-non-const-parameter): a visitor may change the size
static void use_size(void *v, ambi_dim *size) {
    require(has_value(v, *size), "a size is used before it is defined");
}

static void use_shape(verifier *v, const ambi_array *type) {
    for (int axis = 0; axis < type->ndim; axis++)
        use_size(v, &(ambi_dim){type->shape[axis]});
}

/* Returns whether `size` is a free symbol that had no value. Proofs would trust a bound of it. */
static bool define_size(const verifier *v, ambi_dim size) {
    const ambi_symbols *symbols = v->program->symbols;
    if (has_value(v, size) || !ambi_ok() || !ambi_is_free_symbol(symbols, size))
        return false;
    v->has_value[ambi_symbol_index(size)] = true;
    return require(symbols->list.at[ambi_symbol_index(size)].b == 0,
                   "a size has a bound that nothing tests");
}

/* Gives the thread a table with the program's symbols, and with those of its conditions that are
 * tested on entry. It is a copy, as shape rules add to it. */
static void assume_conditions(const verifier *v) {
    ambi_symbols all = *v->program->symbols, bare = all;
    bare.conditions.count = 0;
    ambi_symbols_use(ambi_scope_adopt(ambi_symbols_new(&bare)));
    for (int i = 0; i < all.conditions.count && ambi_ok(); i++)
        if (has_value(v, all.conditions.at[i].a) && has_value(v, all.conditions.at[i].b))
            ambi_symbol_guard(all.conditions.at[i]);
}

/* Nodes */

static void verify_program(const ambi_program *program, bool *outer_sizes, bool is_called);

static void take_defined_sizes(const verifier *v, const ambi_node *node, int output,
                               ambi_dims *shape) {
    const ambi_array *type = &node->out[output]->type;
    for (int axis = 0; axis < shape->count; axis++) {
        if (shape->at[axis] != AMBI_UNSET)
            continue;
        bool defined = axis < type->ndim && node->primitive->flags & AMBI_DEFINES_SIZES &&
                       define_size(v, type->shape[axis]);
        require(defined, "a size that depends on data is not a new symbol");
        shape->at[axis] = defined ? type->shape[axis] : 1;
    }
}

static void verify_nested(const verifier *v, const ambi_node *node) {
    const ambi_program *nested;
    for (int i = 0; (nested = ambi_attributes_program(node->primitive, node->attributes, i)); i++)
        verify_program(nested,
                       nested->symbols == v->program->symbols && !node->primitive->unfold
                           ? v->has_value
                           : NULL,
                       v->is_called);
}

static bool infer(const ambi_launch *call, ambi_type *types) {
    int tested = ambi_context.symbols->conditions.count;
    if (!ambi_infer(call, types) || !require(ambi_context.symbols->conditions.count == tested,
                                             "nothing tests a condition on sizes"))
        return false;
    if (call->primitive->flags & AMBI_CHECKS_SIZES) {
        const ambi_dim *words = call->attributes;
        ambi_symbol_guard((ambi_condition){words[0], words[1], words[2] != 0});
    }
    return ambi_ok();
}

static void verify_node(verifier *v, const ambi_node *node) {
    ambi_scope scope = ambi_scope_open();
    ambi_array *in = AMBI_TEMPORARY(ambi_array, node->in_count);
    ambi_type *types = AMBI_TEMPORARY(ambi_type, node->out_count);
    for (int i = 0; i < node->in_count && ambi_ok() && use(v, node->in[i]); i++)
        in[i] = node->in[i]->type;
    ambi_launch call = {node->primitive, node->attributes, in, NULL,
                        node->in_count,  node->out_count};
    ambi_visit_sizes(node->primitive, node->attributes, use_size, v);
    if (ambi_ok() && infer(&call, types)) {
        for (int i = 0; i < node->out_count; i++) {
            take_defined_sizes(v, node, i, &types[i].shape);
            ambi_array inferred = {NULL, types[i].dtype, (int)types[i].shape.count,
                                   types[i].shape.at};
            use_shape(v, &node->out[i]->type);
            require_type(&inferred, &node->out[i]->type);
            define(v, node->out[i], node, i);
        }
    }
    verify_nested(v, node);
    if (!ambi_ok())
        ambi_explain(", in a %s node", node->primitive->name);
    ambi_scope_close(scope);
}

/* Programs */

/* A run writes an update in place, and so has no tensor for it. NULL after an error. */
static const ambi_array *type_of_source(const verifier *v, ambi_source source) {
    const ambi_block *block = &v->program->block;
    bool is_port = source.from == AMBI_FROM_PORT;
    if (!require(source.from != AMBI_FROM_NOWHERE &&
                     in_range(source.index, is_port ? block->inputs.count : block->outputs.count) &&
                     (is_port || !v->is_update[source.index]),
                 "a result or gradient comes from nowhere"))
        return NULL;
    return &(is_port ? block->inputs.at : block->outputs.at)[source.index]->type;
}

static void verify_gradient(const verifier *v, ambi_gradient_source gradient) {
    if (gradient.value.from != AMBI_FROM_NOWHERE)
        type_of_source(v, gradient.value);
    if (gradient.present.from != AMBI_FROM_NOWHERE)
        type_of_source(v, gradient.present);
}

static void verify_result(const verifier *v, const ambi_result *result) {
    const ambi_array *type = type_of_source(v, result->source);
    require(!type || !result->weak || type->ndim == 0 || result->view_count,
            "a result that is a number has axes");
    verify_gradient(v, result->gradient);
}

/* A call does not check these, as it makes their tensors itself. */
static void verify_gradient_port(const verifier *v, int index) {
    static const ambi_array flag = {.dtype = AMBI_BOOL};
    const ambi_port *port = &v->program->ports.at[index];
    ambi_value *const *inputs = v->program->block.inputs.at;
    if (require(in_range(port->owner, index), "a gradient has no owner") && v->is_called)
        require_type(port->kind == AMBI_PORT_GRADIENT ? &inputs[port->owner]->type : &flag,
                     &inputs[index]->type);
}

static void verify_port(const verifier *v, int index) {
    const ambi_program *program = v->program;
    const ambi_port *port = &program->ports.at[index];
    const ambi_block *block = &program->block;
    require((port->kind == AMBI_PORT_ARGUMENT) == (index < program->argument_count),
            "the arguments do not come first");
    require(port->kind != AMBI_PORT_VARIABLE || port->variable, "a variable has no tensor");
    if (port->kind == AMBI_PORT_GRADIENT || port->kind == AMBI_PORT_HAS_GRADIENT)
        verify_gradient_port(v, index);
    if (port->update != -1 &&
        require(in_range(port->update, block->outputs.count) && !v->is_update[port->update],
                "an update is no output of its own")) {
        require_type(&block->inputs.at[index]->type, &block->outputs.at[port->update]->type);
        v->is_update[port->update] = true;
    }
    const ambi_array *type = &block->inputs.at[index]->type;
    require(port->draws <= 0 ||
                (type->dtype == AMBI_UINT64 && type->ndim == 1 && *type->shape == 2),
            "a port that draws is no generator's state");
}

static void verify_inputs(verifier *v) {
    const ambi_block *block = &v->program->block;
    require(v->program->ports.count == block->inputs.count, "the ports do not match the inputs");
    for (int i = 0; i < block->inputs.count && ambi_ok(); i++) {
        define(v, block->inputs.at[i], NULL, i);
        for (int axis = 0; axis < block->inputs.at[i]->type.ndim; axis++)
            define_size(v, block->inputs.at[i]->type.shape[axis]);
    }
    for (int i = 0; i < block->inputs.count && ambi_ok(); i++)
        use_shape(v, &block->inputs.at[i]->type);
}

/* `outer_sizes` is for the body of a fused loop, which goes on with the symbols around it. */
static void verify_program(const ambi_program *program, bool *outer_sizes, bool is_called) {
    const ambi_block *block = &program->block;
    ambi_scope scope = ambi_scope_open();
    ambi_symbols *outer = ambi_context.symbols;
    verifier v = {program, AMBI_TEMPORARY(const ambi_value *, program->value_count),
                  AMBI_TEMPORARY(bool, block->outputs.count), .is_called = is_called};
    v.has_value = outer_sizes ? outer_sizes : AMBI_TEMPORARY(bool, program->symbols->list.count);
    verify_inputs(&v);
    if (!outer_sizes && ambi_ok())
        assume_conditions(&v);
    for (int i = 0; i < block->nodes.count && ambi_ok(); i++)
        verify_node(&v, block->nodes.at[i]);
    for (int i = 0; i < block->outputs.count && ambi_ok(); i++)
        use(&v, block->outputs.at[i]);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++)
        verify_port(&v, i);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++)
        verify_gradient(&v, program->ports.at[i].gradient);
    for (int i = 0; i < program->results.count && ambi_ok(); i++)
        verify_result(&v, &program->results.at[i]);
    ambi_symbols_use(outer);
    ambi_scope_close(scope);
}

static bool is_valid(const ambi_program *program, bool is_called) {
    if (!ambi_ok())
        return false;
    verify_program(program, NULL, is_called);
    if (!ambi_ok())
        ambi_explain(", so the program is not valid");
    return ambi_ok();
}

bool ambi_program_verify(const ambi_program *program) {
    return is_valid(program, false);
}

bool ambi_program_verify_callable(const ambi_program *program) {
    return is_valid(program, true);
}
