/* From a program to its description. docs/format.md has the grammar. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "dispatch/determine.h"
#include "dispatch/view.h"
#include "io/program_format.h"
#include "ir/attributes.h"
#include "ops/autograd/slots.h"
#include "ops/numpy/random.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"
#include "tensor/symbols.h"

typedef struct {
    ambi_description *out;
    const ambi_labels *labels;
    AMBI_LIST(const char *) strings;
    AMBI_LIST(const ambi_primitive *) operators;
    ambi_map string_by_hash, operator_by_address, constant_by_address;
    int depth;
} encoder;

/* Each array says what the description calls a thing of the program, counting from 1. */
typedef struct {
    encoder *e;
    const ambi_program *program;
    int *values, *symbols, *ports;
    int value_count;
} block_encoder;

/* Words */

static void put_bytes(encoder *e, const void *bytes, size_t count) {
    if (count > (size_t)(AMBI_MOST_DESCRIPTION_BYTES - e->out->bytes.count))
        ambi_fail(AMBI_VALUE_ERROR, "the program takes over %d bytes to describe",
                  AMBI_MOST_DESCRIPTION_BYTES);
    for (size_t i = 0; i < count && ambi_ok(); i++)
        (void)AMBI_PUSH(e->out->bytes, ((const uint8_t *)bytes)[i]);
}

static void put(encoder *e, uint64_t number) {
    do {
        put_bytes(e, &(uint8_t){(uint8_t)(number & 127) | (number > 127 ? 128 : 0)}, 1);
        number >>= 7;
    } while (number);
}

static void put_signed(encoder *e, int64_t number) {
    put(e, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

/* 0 for NULL. The text must outlive the encoder. */
static int string_number(encoder *e, const char *text) {
    uint64_t hash = text ? ambi_hash(0, text, strlen(text)) : 0;
    int index = text ? ambi_map_get(&e->string_by_hash, hash) : -1;
    if (text && (index < 0 || !e->strings.at || strcmp(e->strings.at[index], text) != 0) &&
        AMBI_PUSH(e->strings, text))
        ambi_map_set(&e->string_by_hash, hash, index = e->strings.count - 1);
    return index + 1;
}

static void put_string(encoder *e, const char *text) {
    put(e, (uint64_t)string_number(e, text));
}

static void put_tensor(encoder *e, ambi_tensor *x) {
    put(e, x && AMBI_PUSH(e->out->tensors, x) ? (uint64_t)e->out->tensors.count : 0);
}

static void put_constant(encoder *e, ambi_tensor *x) {
    int index = ambi_map_get(&e->constant_by_address, (uintptr_t)x);
    if (index < 0 && AMBI_PUSH(e->out->tensors, x))
        ambi_map_set(&e->constant_by_address, (uintptr_t)x, index = e->out->tensors.count - 1);
    put(e, (uint64_t)index + 1);
}

/* Sizes */

static void put_size(const block_encoder *b, ambi_dim size) {
    bool is_symbol = b->symbols && ambi_dim_is_symbol(size);
    put(b->e, is_symbol ? (uint64_t)b->symbols[ambi_symbol_index(size)] : 0);
    if (!is_symbol)
        put_signed(b->e, size);
}

static void put_sizes(const block_encoder *b, const ambi_dim *sizes, int64_t count) {
    put(b->e, (uint64_t)count);
    for (int64_t i = 0; i < count; i++)
        put_size(b, sizes[i]);
}

static void put_type(const block_encoder *b, const ambi_array *type) {
    put_string(b->e, ambi_dtype_name(type->dtype));
    put_sizes(b, type->shape, type->ndim);
}

static void mark_types(const ambi_program *program, ambi_value *const *values, int count,
                       bool *marks) {
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < values[i]->type.ndim; axis++)
            ambi_symbols_mark(program->symbols, marks, values[i]->type.shape[axis]);
}

static bool is_tested(const ambi_condition *condition, const bool *known) {
    return ambi_is_marked(known, condition->a) && ambi_is_marked(known, condition->b);
}

/* A table may have many symbols that its block has no use for. */
static void mark_symbols(const ambi_program *program, const bool *known, bool *marks) {
    const ambi_symbols *symbols = program->symbols;
    mark_types(program, program->block.inputs.at, program->block.inputs.count, marks);
    for (int n = 0; n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        ambi_attributes_mark(node->primitive, node->attributes, symbols, marks);
        mark_types(program, node->out, node->out_count, marks);
    }
    for (int i = 0; i < symbols->conditions.count; i++) {
        if (!is_tested(&symbols->conditions.at[i], known))
            continue;
        ambi_symbols_mark(symbols, marks, symbols->conditions.at[i].a);
        ambi_symbols_mark(symbols, marks, symbols->conditions.at[i].b);
    }
    for (int i = 0; i < program->results.count; i++) {
        const ambi_result *result = &program->results.at[i];
        for (int v = 0; v < result->view_count; v++)
            ambi_attributes_mark(result->views[v].primitive, result->views[v].attributes, symbols,
                                 marks);
    }
}

static void put_symbol(const block_encoder *b, const ambi_symbol *symbol, bool known) {
    static const ambi_stored_symbol kinds[] = {[AMBI_SYMBOL_FREE] = AMBI_STORED_INPUT_SIZE,
                                               [AMBI_SYMBOL_POLYNOMIAL] = AMBI_STORED_POLYNOMIAL,
                                               [AMBI_SYMBOL_ADD] = AMBI_STORED_SUM,
                                               [AMBI_SYMBOL_MULTIPLY] = AMBI_STORED_PRODUCT,
                                               [AMBI_SYMBOL_DIVIDE] = AMBI_STORED_QUOTIENT,
                                               [AMBI_SYMBOL_MIN] = AMBI_STORED_MINIMUM,
                                               [AMBI_SYMBOL_MAX] = AMBI_STORED_MAXIMUM};
    bool is_free = symbol->kind == AMBI_SYMBOL_FREE;
    put(b->e, is_free && !known ? AMBI_STORED_DATA_SIZE : kinds[symbol->kind]);
    if (is_free && known) {
        put_string(b->e, symbol->name);
    } else if (symbol->kind == AMBI_SYMBOL_POLYNOMIAL) {
        put(b->e, (uint64_t)symbol->polynomial.count);
        for (int i = 0; i < symbol->polynomial.count; i++) {
            const ambi_term *term = &symbol->polynomial.terms[i];
            int factors = 0;
            while (factors < AMBI_MAX_FACTORS && term->factors[factors])
                factors++;
            put_signed(b->e, term->coefficient);
            put_sizes(b, term->factors, factors);
        }
    } else if (!is_free) {
        put_size(b, symbol->a);
        put_size(b, symbol->b);
    }
}

static void put_symbols(const block_encoder *b, const bool *known) {
    const ambi_symbols *symbols = b->program->symbols;
    bool *marks = AMBI_TEMPORARY(bool, symbols->list.count);
    if (!marks)
        return;
    mark_symbols(b->program, known, marks);
    int count = 0;
    for (int i = 0; i < symbols->list.count; i++)
        b->symbols[i] = marks[i] ? ++count : 0;
    put(b->e, (uint64_t)count);
    for (int i = 0; i < symbols->list.count; i++)
        if (marks[i])
            put_symbol(b, &symbols->list.at[i], known[i]);
}

static void put_conditions(const block_encoder *b, const bool *known) {
    const ambi_condition *all = b->program->symbols->conditions.at;
    int total = b->program->symbols->conditions.count, count = 0;
    for (int i = 0; i < total; i++)
        count += is_tested(&all[i], known);
    put(b->e, (uint64_t)count);
    for (int i = 0; i < total; i++) {
        if (!is_tested(&all[i], known))
            continue;
        put_size(b, all[i].a);
        put_size(b, all[i].b);
        put(b->e, (uint64_t)(all[i].equal | all[i].advisory << 1));
        put(b->e, all[i].status);
        put_string(b->e, all[i].message);
    }
}

/* Nodes */

static void put_block(encoder *e, const ambi_program *program);

static void put_attribute(const block_encoder *b, const ambi_field *field, const void *at) {
    const int64_t *words = at;
    void *const *object = at;
    if (field->kind == AMBI_FIELD_INT)
        put_size(b, *words);
    else if (field->kind == AMBI_FIELD_FLOAT)
        put_bytes(b->e, at, sizeof(double));
    else if (field->kind == AMBI_FIELD_DTYPE)
        put_string(b->e, ambi_dtype_name((ambi_dtype)*words));
    else if (field->kind == AMBI_FIELD_DIMS)
        put_sizes(b, words + 1, ambi_max64(*words, 0));
    else if (field->kind == AMBI_FIELD_TENSOR)
        put_constant(b->e, *object);
    else if (field->kind == AMBI_FIELD_TEXT)
        put_string(b->e, ambi_text_field(*object));
    else if (field->kind == AMBI_FIELD_PROGRAM)
        put_block(b->e, *object);
}

static void put_operation(const block_encoder *b, const ambi_primitive *given,
                          const char *attributes) {
    encoder *e = b->e;
    int index = ambi_map_get(&e->operator_by_address, (uintptr_t)given);
    const ambi_primitive *primitive = index < 0 ? ambi_stored_as(given) : e->operators.at[index];
    if (!primitive)
        return;
    if (index < 0 && AMBI_PUSH(e->operators, primitive))
        ambi_map_set(&e->operator_by_address, (uintptr_t)given, index = e->operators.count - 1);
    put(e, (uint64_t)index + 1);
    for (const ambi_field *field = primitive->fields; field && field->name && ambi_ok(); field++) {
        put_attribute(b, field, attributes);
        attributes += ambi_field_size(field);
    }
}

static void put_values(const block_encoder *b, ambi_value *const *values, int count) {
    put(b->e, (uint64_t)count);
    for (int i = 0; i < count; i++)
        put(b->e, (uint64_t)b->values[values[i]->id]);
}

static void define(block_encoder *b, const ambi_value *value) {
    put_type(b, &value->type);
    b->values[value->id] = ++b->value_count;
}

/* The folders of a source file are nobody's business where the program goes. */
static void put_node(block_encoder *b, const ambi_node *node) {
    const char *file = node->location.file, *slash = file ? strrchr(file, '/') : NULL;
    bool was_well = ambi_ok();
    put_operation(b, node->primitive, node->attributes);
    if (was_well && !ambi_ok() && !node->primitive->unfold)
        ambi_explain_location(node->location);
    put_values(b, node->in, node->in_count);
    put(b->e, (uint64_t)node->out_count);
    for (int i = 0; i < node->out_count; i++)
        define(b, node->out[i]);
    put_string(b->e, slash ? slash + 1 : file);
    put(b->e, (uint64_t)ambi_max64(node->location.line, 0));
}

/* Ports */

static void put_port_number(const block_encoder *b, int port) {
    if (!b->ports[port])
        ambi_fail(AMBI_VALUE_ERROR, "a view from outside is a gradient, or has one");
    put(b->e, (uint64_t)b->ports[port]);
}

static void put_source(const block_encoder *b, ambi_source source) {
    put(b->e, source.from);
    if (source.from == AMBI_FROM_PORT)
        put_port_number(b, source.index);
    else if (source.from == AMBI_FROM_OUTPUT)
        put(b->e, (uint64_t)source.index + 1);
}

static void put_gradient(const block_encoder *b, ambi_gradient_source gradient) {
    put_source(b, gradient.value);
    put_source(b, gradient.present);
}

/* Only where a run reads it is a gradient part of the program's state. */
static bool reads_gradient(const ambi_program *program, int port) {
    for (int i = port + 1; i < program->ports.count; i++)
        if (program->ports.at[i].kind >= AMBI_PORT_GRADIENT && program->ports.at[i].owner == port)
            return true;
    return program->ports.at[port].assumed.asked_for_gradient;
}

static void put_variable(const block_encoder *b, int index) {
    ambi_tensor *x = b->program->ports.at[index].variable;
    ambi_grad_req request = ambi_get_grad_req(x);
    put_tensor(b->e, x);
    put(b->e, request == AMBI_GRAD_NULL && ambi_requires_grad(x) ? AMBI_GRAD_ADD : request);
    put_tensor(b->e, x->slot && x->slot->gradient && reads_gradient(b->program, index)
                         ? x->slot->gradient
                         : NULL);
}

static ambi_stored_port kind_of(const ambi_port *port) {
    if (port->kind == AMBI_PORT_VARIABLE)
        return port->variable == ambi_default_random_state() ? AMBI_STORED_RANDOM_STATE
                                                             : AMBI_STORED_VARIABLE;
    return port->kind == AMBI_PORT_ARGUMENT   ? AMBI_STORED_ARGUMENT
           : port->kind == AMBI_PORT_GRADIENT ? AMBI_STORED_GRADIENT
                                              : AMBI_STORED_HAS_GRADIENT;
}

static const char *name_or_numbered(const char *name, const char *stem, int number) {
    ambi_text text = {0};
    if (name)
        return name;
    ambi_print(&text, number < 0 ? "%s" : "%s_%d", stem, number);
    return ambi_text_finish(&text);
}

static void put_port(const block_encoder *b, int index) {
    ambi_port port = b->program->ports.at[index];
    ambi_stored_port kind = kind_of(&port);
    const char *const *names = b->e->labels->port_names;
    const char *name = names && names[index] ? names[index] : port.name;
    if (kind == AMBI_STORED_ARGUMENT && port.variable)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s is also read from outside; make the program for another tensor, or a "
                  "TensorSpec",
                  ambi_port_label(b->program, index).chars);
    put(b->e, kind);
    if (kind <= AMBI_STORED_VARIABLE)
        put_string(b->e, name_or_numbered(name, kind ? "variable" : "input", index));
    if (kind == AMBI_STORED_VARIABLE)
        put_variable(b, index);
    if (kind >= AMBI_STORED_GRADIENT)
        put_port_number(b, port.owner);
    const bool *flags[] = AMBI_PORT_FLAGS(port);
    uint64_t bits = 0;
    for (int i = 0; i < AMBI_COUNT(flags); i++)
        bits |= (uint64_t)*flags[i] << i;
    put(b->e, bits);
    put(b->e, port.assumed.grad_req);
    put(b->e, port.grad_req);
    put(b->e, (uint64_t)port.update + 1);
    put(b->e, (uint64_t)ambi_max64(port.draws, 0));
    put_gradient(b, port.gradient);
}

/* A view of a variable has no value of its own, and is not stored. */
static void put_inputs(block_encoder *b) {
    const ambi_program *program = b->program;
    int count = 0;
    for (int i = 0; i < program->ports.count; i++)
        b->ports[i] = program->ports.at[i].kind == AMBI_PORT_VIEW ? 0 : ++count;
    put(b->e, (uint64_t)count);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++) {
        if (!b->ports[i])
            continue;
        define(b, program->block.inputs.at[i]);
        if (b->e->depth == 1)
            put_port(b, i);
    }
}

/* Results */

static int port_with(const ambi_program *program, const ambi_tensor *variable) {
    for (int i = 0; i < program->ports.count; i++)
        if (program->ports.at[i].variable == variable)
            return i;
    return -1;
}

/* Such a view is taken from its variable again, before the result's own views. */
static void put_origin(const block_encoder *b, const ambi_result *result) {
    ambi_source source = result->source;
    ambi_tensor **chain = NULL;
    int count = 0;
    if (source.from == AMBI_FROM_PORT && !b->ports[source.index]) {
        ambi_tensor *view = b->program->ports.at[source.index].variable, *parent = view;
        while (source.index >= 0 && !b->ports[source.index] && parent->view)
            source.index = port_with(b->program, parent = parent->view->parent);
        chain = ambi_view_chain(view, parent, &count);
    }
    if (source.index < 0)
        ambi_fail(AMBI_VALUE_ERROR, "a result is a view that no longer follows its variable");
    if (ambi_ok())
        put_source(b, source);
    put(b->e, (uint64_t)count + (uint64_t)result->view_count);
    for (int i = 0; i < count; i++)
        put_operation(b, chain[i]->view->primitive, (const char *)chain[i]->view->attributes);
    for (int i = 0; i < result->view_count; i++)
        put_operation(b, result->views[i].primitive, result->views[i].attributes);
}

static void put_results(const block_encoder *b) {
    const ambi_labels *labels = b->e->labels;
    int count = labels->results ? labels->result_count : b->program->results.count;
    put(b->e, (uint64_t)count);
    for (int i = 0; i < count && ambi_ok(); i++) {
        const ambi_result *result =
            &b->program->results.at[labels->results ? labels->results[i] : i];
        put_string(b->e,
                   name_or_numbered(labels->result_names ? labels->result_names[i] : result->name,
                                    "output", count > 1 ? i : -1));
        put_origin(b, result);
        put(b->e, (uint64_t)(result->weak | result->is_leaf << 1));
        put(b->e, result->grad_req);
        put_gradient(b, result->gradient);
    }
    put_string(b->e, labels->results ? labels->result_form : b->program->result_form);
}

/* The whole */

static void put_block(encoder *e, const ambi_program *program) {
    const ambi_block *block = &program->block;
    block_encoder b = {e, program, AMBI_TEMPORARY(int, program->value_count),
                       AMBI_TEMPORARY(int, program->symbols->list.count),
                       AMBI_TEMPORARY(int, program->ports.count)};
    const bool *known = ambi_sizes_known_on_entry(program);
    if (!ambi_ok())
        return;
    e->depth++;
    put_symbols(&b, known);
    put_inputs(&b);
    put_conditions(&b, known);
    put(e, (uint64_t)block->nodes.count);
    for (int n = 0; n < block->nodes.count && ambi_ok(); n++)
        put_node(&b, block->nodes.at[n]);
    put_values(&b, block->outputs.at, block->outputs.count);
    if (--e->depth == 0)
        put_results(&b);
}

static void put_operators(encoder *e) {
    put(e, (uint64_t)e->operators.count);
    for (int i = 0; i < e->operators.count; i++) {
        const ambi_field *fields = e->operators.at[i]->fields;
        put_string(e, e->operators.at[i]->name);
        for (const ambi_field *field = fields; field && field->name; field++) {
            if (!ambi_stored_kind(field))
                continue;
            put(e, (uint64_t)ambi_stored_kind(field));
            put_string(e, field->name);
        }
        put(e, 0);
    }
}

static void put_tensor_types(encoder *e) {
    put(e, (uint64_t)e->out->tensors.count);
    for (int i = 0; i < e->out->tensors.count && ambi_ok(); i++) {
        ambi_tensor *x = e->out->tensors.at[i];
        if (ambi_has_known_shape(&x->array))
            put_type(&(block_encoder){e}, &x->array);
        else
            ambi_fail(AMBI_VALUE_ERROR, "the shape of a variable is not known yet");
    }
}

static void put_strings(encoder *e) {
    put(e, (uint64_t)e->strings.count);
    for (int i = 0; i < e->strings.count && ambi_ok(); i++) {
        put(e, strlen(e->strings.at[i]));
        put_bytes(e, e->strings.at[i], strlen(e->strings.at[i]));
    }
}

/* Tables are known only after what refers to them, and are stored before it. */
static void put_in_front(encoder *e, void (*put_tables)(encoder *e)) {
    __typeof__(e->out->bytes) rest = e->out->bytes;
    memset(&e->out->bytes, 0, sizeof rest);
    put_tables(e);
    put_bytes(e, rest.at, (size_t)rest.count);
    free(rest.at);
}

void ambi_describe_program(ambi_description *description, const ambi_program *program,
                           const ambi_labels *labels) {
    encoder e = {description, labels};
    ambi_scope scope = ambi_scope_open();
    put_block(&e, program);
    put_in_front(&e, put_operators);
    put_in_front(&e, put_tensor_types);
    put_in_front(&e, put_strings);
    ambi_scope_close(scope);
    free(e.strings.at);
    free(e.operators.at);
    ambi_map_free(&e.string_by_hash);
    ambi_map_free(&e.operator_by_address);
    ambi_map_free(&e.constant_by_address);
}
