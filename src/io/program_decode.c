/* From a description to a program. Nothing in it is trusted: each count is bounded by the bytes
 * that are left, sizes are computed anew from their expressions, and the verifier has the last
 * word. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/locks.h"
#include "base/memory.h"
#include "dispatch/trace.h"
#include "io/file.h"
#include "io/program_format.h"
#include "ir/attributes.h"
#include "ops/numpy/random.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"
#include "ops/primitives/partition.h"
#include "tensor/symbols.h"

typedef enum { UNUSED, CONSTANT, STATE } use;

typedef struct {
    ambi_tensor *tensor;
    use use;
} table_tensor;

typedef struct {
    const char *chars;
    bool is_name;       /* it has no control characters */
    ambi_tensor *field; /* owned; made on demand */
} table_string;

/* The tables belong to the scope. */
typedef struct {
    const uint8_t *next, *end;
    table_string *strings;
    table_tensor *tensors;
    const ambi_primitive **operators;
    int string_count, tensor_count, operator_count;
    bool has_data;
    int depth, nodes, symbols;
    int outer_steps; /* the most that a size of the blocks around this one takes */
} decoder;

typedef struct {
    ambi_dim size;
    int depth;
} table_symbol;

typedef struct {
    decoder *d;
    ambi_program *program;
    table_symbol *symbols;
    int symbol_count, deepest; /* of the symbols that were read since it was reset */
    AMBI_LIST(ambi_value *) values;
} block_decoder;

/* Words. After an error each is 0, or NULL. */

static bool require(bool condition, const char *fault) {
    if (!condition)
        ambi_fail(AMBI_VALUE_ERROR, "%s", fault);
    return ambi_ok();
}

static bool within(int64_t count, int limit, const char *things) {
    if (count > limit)
        ambi_fail(AMBI_VALUE_ERROR, "the program has more than %d %s, which is the limit", limit,
                  things);
    return ambi_ok();
}

static const uint8_t *take_bytes(decoder *d, int64_t count) {
    if (!require(count <= d->end - d->next, "the description ends too soon"))
        return NULL;
    d->next += count;
    return d->next - count;
}

static uint64_t take(decoder *d) {
    uint64_t number = 0;
    const uint8_t *byte;
    for (int shift = 0; (byte = take_bytes(d, 1)); shift += 7) {
        if (!require(shift < 63 || *byte <= 1, "a number is too long"))
            break;
        number |= (uint64_t)(*byte & 127) << shift;
        if (*byte < 128)
            return number;
    }
    return 0;
}

static int take_up_to(decoder *d, int64_t most) {
    uint64_t number = take(d);
    return require(number <= (uint64_t)most, "a number is out of range") ? (int)number : 0;
}

/* Of things that take a byte or more. */
static int take_count(decoder *d) {
    return take_up_to(d, d->end - d->next);
}

/* Which of `count` things, from 0; or -1. */
static int take_index(decoder *d, int count) {
    int number = take_up_to(d, count);
    return require(number > 0, "a reference is missing") ? number - 1 : -1;
}

static int64_t take_signed(decoder *d) {
    uint64_t bits = take(d);
    int64_t number = (int64_t)(bits >> 1 ^ (bits & 1 ? UINT64_MAX : 0));
    return require(!ambi_dim_is_symbol(number), "an integer is out of range") ? number : 0;
}

static table_string *take_string(decoder *d) {
    int number = take_up_to(d, d->string_count);
    return number ? &d->strings[number - 1] : NULL;
}

/* A name may be shown in a terminal. It is never NULL. */
static const char *take_name(decoder *d) {
    const table_string *name = take_string(d);
    require(name && name->is_name, "a name is missing, or has control characters");
    return name && ambi_ok() ? name->chars : "";
}

static ambi_dtype take_dtype(decoder *d) {
    const char *name = take_name(d);
    for (int dtype = 0; dtype < AMBI_DTYPE_COUNT; dtype++)
        if (strcmp(ambi_dtype_name((ambi_dtype)dtype), name) == 0)
            return (ambi_dtype)dtype;
    ambi_fail(AMBI_VALUE_ERROR, "the dtype '%.60s' is unknown to this version of Ambi", name);
    return AMBI_BOOL;
}

static ambi_grad_req take_request(decoder *d) {
    return (ambi_grad_req)take_up_to(d, AMBI_GRAD_ADD);
}

/* What a program writes is its own. */
static ambi_tensor *take_tensor(decoder *d, use how) {
    int number = take_up_to(d, d->tensor_count);
    table_tensor *entry = number ? &d->tensors[number - 1] : NULL;
    if (!entry || !require(entry->use == UNUSED || (entry->use == CONSTANT && how == CONSTANT),
                           "a variable shares its tensor"))
        return NULL;
    entry->use = how;
    return entry->tensor;
}

/* Sizes */

static ambi_dim take_size(block_decoder *b) {
    int number = take_up_to(b->d, b->symbol_count);
    if (!number || !b->symbols)
        return take_signed(b->d);
    b->deepest = (int)ambi_max64(b->deepest, b->symbols[number - 1].depth);
    return b->symbols[number - 1].size;
}

static ambi_dims take_sizes(block_decoder *b, int most) {
    ambi_dims sizes = {take_up_to(b->d, most)};
    for (int i = 0; i < sizes.count; i++)
        sizes.at[i] = take_size(b);
    return sizes;
}

/* A symbolic size is that of an operand or follows from a shape rule, so it needs no condition of
 * its own. One in a partition's body would be new to the block around it. */
static ambi_type take_type(block_decoder *b) {
    ambi_type type = {take_dtype(b->d)};
    type.shape = take_sizes(b, AMBI_MAX_DIMS);
    for (int axis = 0; axis < type.shape.count; axis++)
        require(ambi_dim_is_symbol(type.shape.at[axis]) || type.shape.at[axis] >= 0,
                "a type has a negative size");
    return ambi_ok() ? type : (ambi_type){AMBI_BOOL};
}

static ambi_dim take_polynomial(block_decoder *b) {
    ambi_dim sum = 0;
    for (int terms = take_up_to(b->d, AMBI_MAX_TERMS); terms > 0; terms--) {
        ambi_dim coefficient = take_signed(b->d);
        ambi_dims factors = take_sizes(b, AMBI_MAX_FACTORS);
        sum = ambi_dim_add(
            sum, ambi_dim_multiply(coefficient, ambi_dim_product(factors.at, factors.count)));
    }
    return sum;
}

static ambi_dim take_symbol(block_decoder *b) {
    static ambi_dim (*const operations[])(ambi_dim,
                                          ambi_dim) = {[AMBI_STORED_SUM] = ambi_dim_add,
                                                       [AMBI_STORED_PRODUCT] = ambi_dim_multiply,
                                                       [AMBI_STORED_QUOTIENT] = ambi_dim_divide,
                                                       [AMBI_STORED_MINIMUM] = ambi_dim_min,
                                                       [AMBI_STORED_MAXIMUM] = ambi_dim_max};
    int kind = take_up_to(b->d, AMBI_STORED_MAXIMUM);
    if (kind == AMBI_STORED_INPUT_SIZE) {
        ambi_symbol named = {0};
        const char *name = take_name(b->d);
        if (within((int64_t)strnlen(name, sizeof named.name), sizeof named.name - 1,
                   "bytes in the name of a size"))
            memcpy(named.name, name, strlen(name));
        return ambi_symbol_like(&named);
    }
    if (kind == AMBI_STORED_DATA_SIZE)
        return ambi_symbol_from_data(0);
    if (kind == AMBI_STORED_POLYNOMIAL)
        return take_polynomial(b);
    ambi_dim first = take_size(b);
    return operations[kind](first, take_size(b));
}

static void take_symbols(block_decoder *b) {
    const ambi_symbols *table = b->program->symbols;
    int count = take_count(b->d), most_steps = b->d->outer_steps;
    b->symbols =
        within(count, AMBI_MOST_SYMBOLS, "sizes") ? AMBI_TEMPORARY(table_symbol, count) : NULL;
    for (; b->symbol_count < count && ambi_ok(); b->symbol_count++) {
        b->deepest = b->d->outer_steps; /* as the compiler puts all blocks in one table */
        ambi_dim size = take_symbol(b);
        b->symbols[b->symbol_count] = (table_symbol){size, b->deepest + 1};
        within(b->deepest + 1, AMBI_MOST_SYMBOL_DEPTH, "steps in computing a size");
        within(b->d->symbols + table->list.count, AMBI_MOST_SYMBOLS, "sizes");
        most_steps = (int)ambi_max64(most_steps, b->deepest + 1);
    }
    b->d->outer_steps = most_steps;
    b->d->symbols += table->list.count;
}

/* A condition's message is for good, as copies of a table go far. The library has few; beyond these
 * a failure has its usual words. */
static const char *lasting_message(const table_string *text) {
    enum { MOST = 256, LONGEST = 256 };
    static char kept[MOST][LONGEST];
    if (!text || !text->is_name || strnlen(text->chars, LONGEST) == LONGEST)
        return NULL;
    ambi_lock(AMBI_LOCK_INTERNED, kept);
    int i = 0;
    while (i < MOST && *kept[i] && strcmp(kept[i], text->chars) != 0)
        i++;
    if (i < MOST && !*kept[i])
        snprintf(kept[i], LONGEST, "%s", text->chars);
    ambi_unlock(AMBI_LOCK_INTERNED, kept);
    return i < MOST && *text->chars ? kept[i] : NULL;
}

static void take_conditions(block_decoder *b) {
    const ambi_symbols *table = b->program->symbols;
    const bool *known = ambi_sizes_known_on_entry(b->program);
    for (int i = 0; i < table->list.count && ambi_ok(); i++)
        require(known[i] != (table->list.at[i].from_data != 0), "a size comes from nowhere");
    for (int count = take_count(b->d); count > 0 && ambi_ok(); count--) {
        ambi_condition condition = {take_size(b)};
        condition.b = take_size(b);
        int flags = take_up_to(b->d, 3);
        condition.equal = flags & 1;
        condition.advisory = flags & 2;
        condition.status = (ambi_status)take_up_to(b->d, AMBI_CONVERSION_ERROR);
        condition.message = lasting_message(take_string(b->d));
        if (require(ambi_is_marked(known, condition.a) && ambi_is_marked(known, condition.b),
                    "a condition is on a size that only a run can tell"))
            ambi_symbol_guard(condition);
    }
}

/* Nodes */

static ambi_program *take_block(decoder *d);

/* It is printed or raised, so a file may lay it out, but not send commands to a terminal. */
static ambi_tensor *take_text_field(decoder *d) {
    table_string *text = take_string(d);
    if (text && !text->field) {
        ambi_text escaped = {0};
        ambi_print_escaped(&escaped, text->chars, "\t\n");
        text->field = ambi_retain(ambi_text_field_new(ambi_text_finish(&escaped)));
    }
    return text ? text->field : NULL;
}

static void take_attribute(block_decoder *b, const ambi_field *field, int64_t *words) {
    void *object = NULL;
    if (field->kind == AMBI_FIELD_INT) {
        *words = take_size(b);
        /* A shape rule would take a flag for set, and a run might find it to be 0. */
        require(field->is_size || !ambi_dim_is_symbol(*words), "a flag or an axis is a symbol");
    } else if (field->kind == AMBI_FIELD_FLOAT) {
        const uint8_t *bytes = take_bytes(b->d, sizeof(double));
        if (bytes)
            memcpy(words, bytes, sizeof(double));
    } else if (field->kind == AMBI_FIELD_DTYPE) {
        *words = take_dtype(b->d);
    } else if (field->kind == AMBI_FIELD_DIMS) {
        ambi_dims sizes = take_sizes(b, AMBI_MAX_DIMS);
        memcpy(words, &sizes, sizeof sizes);
    } else if (field->kind == AMBI_FIELD_TENSOR) {
        require((object = take_tensor(b->d, CONSTANT)), "a constant has no value");
    } else if (field->kind == AMBI_FIELD_TEXT) {
        object = take_text_field(b->d);
    } else if (field->kind == AMBI_FIELD_PROGRAM) {
        object = take_block(b->d);
    }
    if (object)
        memcpy(words, &object, sizeof object);
}

static const ambi_primitive *take_operation(block_decoder *b, ambi_attribute_buffer *attributes) {
    int index = take_index(b->d, b->d->operator_count);
    if (index < 0)
        return NULL;
    const ambi_primitive *primitive = b->d->operators[index];
    int64_t *words = memset(attributes, 0, ambi_attributes_size(primitive));
    for (const ambi_field *field = primitive->fields; field && field->name && ambi_ok(); field++) {
        take_attribute(b, field, words);
        words += ambi_field_size(field) / sizeof *words;
    }
    return ambi_ok() ? primitive : NULL;
}

/* The array belongs to the scope. */
static ambi_value **take_values(const block_decoder *b, int *count) {
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, *count = take_count(b->d));
    for (int i = 0; i < *count && ambi_ok(); i++) {
        int index = take_index(b->d, b->values.count);
        values[i] = index < 0 || !b->values.at ? NULL : b->values.at[index];
    }
    return values;
}

/* A backend calls a partition's body as a program. */
static void give_results(ambi_program *body) {
    for (int i = 0; i < body->block.outputs.count; i++)
        (void)AMBI_PUSH(body->results, (ambi_result){{AMBI_FROM_OUTPUT, i}});
}

static void take_node(block_decoder *b) {
    ambi_scope scope = ambi_scope_open();
    ambi_attribute_buffer attributes;
    ambi_node node = {take_operation(b, &attributes), &attributes};
    node.in = take_values(b, &node.in_count);
    node.out_count = take_count(b->d);
    ambi_type *types = within(node.out_count, AMBI_MOST_OUTPUTS, "outputs of a node")
                           ? AMBI_TEMPORARY(ambi_type, node.out_count)
                           : NULL;
    for (int i = 0; i < node.out_count && ambi_ok(); i++)
        types[i] = take_type(b);
    const table_string *file = take_string(b->d);
    node.location = (ambi_location){
        file && file->is_name && strnlen(file->chars, NAME_MAX + 1) <= NAME_MAX ? file->chars
                                                                                : NULL};
    node.location.line = take_up_to(b->d, INT_MAX);
    if (node.primitive == &ambi_partition_primitive && ambi_ok())
        give_results(ambi_attributes_program(node.primitive, &attributes, 0));
    const ambi_node *added = ambi_ok() ? ambi_program_add_node(b->program, &node, types) : NULL;
    for (int i = 0; added && i < added->out_count; i++)
        (void)AMBI_PUSH(b->values, added->out[i]);
    ambi_scope_close(scope);
}

/* Ports and results. The verifier checks what their numbers refer to. */

static ambi_source take_source(decoder *d) {
    ambi_source source = {take_up_to(d, AMBI_FROM_OUTPUT)};
    source.index = source.from == AMBI_FROM_NOWHERE ? 0 : take_index(d, INT_MAX);
    return source;
}

static ambi_gradient_source take_gradient(decoder *d) {
    ambi_gradient_source gradient = {take_source(d)};
    gradient.present = take_source(d);
    return gradient;
}

static ambi_tensor *take_variable(decoder *d) {
    ambi_tensor *x = take_tensor(d, STATE);
    ambi_grad_req request = take_request(d);
    ambi_tensor *gradient = take_tensor(d, STATE);
    if (x && request != AMBI_GRAD_NULL && d->has_data)
        ambi_set_grad_req(x, request);
    if (x && gradient && d->has_data)
        ambi_set_grad(x, gradient);
    return x;
}

static const char *take_label(decoder *d) {
    const char *name = take_name(d);
    return within((int64_t)strnlen(name, AMBI_MOST_NAME_BYTES + 1), AMBI_MOST_NAME_BYTES,
                  "bytes in a name")
               ? name
               : "";
}

static ambi_port take_port(decoder *d) {
    static const ambi_port_kind kinds[] = {AMBI_PORT_ARGUMENT, AMBI_PORT_VARIABLE,
                                           AMBI_PORT_VARIABLE, AMBI_PORT_GRADIENT,
                                           AMBI_PORT_HAS_GRADIENT};
    int kind = take_up_to(d, AMBI_STORED_HAS_GRADIENT);
    ambi_port port = ambi_plain_port(kinds[kind]);
    if (kind <= AMBI_STORED_VARIABLE)
        port.name = take_label(d);
    if (port.kind == AMBI_PORT_VARIABLE)
        port.variable =
            kind == AMBI_STORED_VARIABLE ? take_variable(d) : ambi_default_random_state();
    if (kind >= AMBI_STORED_GRADIENT)
        port.owner = take_index(d, INT_MAX);
    bool *flags[] = AMBI_PORT_FLAGS(port);
    int bits = take_up_to(d, (1 << AMBI_COUNT(flags)) - 1);
    for (int i = 0; i < AMBI_COUNT(flags); i++)
        *flags[i] = bits >> i & 1;
    port.assumed.grad_req = take_request(d);
    port.grad_req = take_request(d);
    port.update = take_up_to(d, INT_MAX) - 1;
    port.draws = take_up_to(d, port.variable ? INT_MAX : 0);
    port.gradient = take_gradient(d);
    return port;
}

static void take_inputs(block_decoder *b) {
    for (int count = take_count(b->d); count > 0 && ambi_ok(); count--) {
        ambi_type type = take_type(b);
        ambi_port port = b->d->depth == 1 ? take_port(b->d) : ambi_plain_port(AMBI_PORT_ARGUMENT);
        ambi_array array = {NULL, type.dtype, (int)type.shape.count, type.shape.at};
        ambi_value *input = ambi_ok() ? ambi_program_add_input(b->program, &port, &array) : NULL;
        if (input)
            (void)AMBI_PUSH(b->values, input);
    }
}

static void take_views(block_decoder *b, ambi_result *result) {
    ambi_arena *arena = &b->program->arena;
    int count = take_count(b->d);
    result->views = ambi_arena_new(arena, (size_t)count * sizeof *result->views);
    for (; result->view_count < count && ambi_ok(); result->view_count++) {
        ambi_attribute_buffer attributes;
        const ambi_primitive *primitive = take_operation(b, &attributes);
        if (require(primitive && primitive->view, "a result is seen through what is no view"))
            result->views[result->view_count] = (ambi_node){
                primitive, ambi_arena_copy(arena, &attributes, ambi_attributes_size(primitive))};
    }
}

static void take_results(block_decoder *b) {
    for (int count = take_count(b->d); count > 0 && ambi_ok(); count--) {
        ambi_result result = {.name = ambi_program_keep_text(b->program, take_label(b->d))};
        result.source = take_source(b->d);
        take_views(b, &result);
        int flags = take_up_to(b->d, 3);
        result.weak = flags & 1;
        result.is_leaf = flags & 2;
        result.grad_req = take_request(b->d);
        result.gradient = take_gradient(b->d);
        (void)AMBI_PUSH(b->program->results, result);
    }
    const table_string *form = take_string(b->d);
    b->program->result_form = ambi_program_keep_text(b->program, form ? form->chars : NULL);
}

/* The whole */

static void take_contents(block_decoder *b) {
    decoder *d = b->d;
    take_symbols(b);
    take_inputs(b);
    if (ambi_ok())
        take_conditions(b);
    int count = take_count(d);
    within(d->nodes += count, AMBI_MOST_NODES, "nodes");
    for (; count > 0 && ambi_ok(); count--)
        take_node(b);
    ambi_value **outputs = take_values(b, &count);
    for (int i = 0; i < count && ambi_ok(); i++)
        ambi_program_add_output(b->program, outputs[i]);
    if (d->depth == 1)
        take_results(b);
}

static ambi_program *take_block(decoder *d) {
    if (!within(d->depth + 1, AMBI_MOST_NESTING, "nested blocks"))
        return NULL;
    block_decoder b = {d, ambi_program_new(NULL)};
    if (!b.program)
        return NULL;
    ambi_symbols *outer = ambi_symbols_use(b.program->symbols);
    int outer_steps = d->outer_steps;
    d->depth++;
    take_contents(&b);
    d->depth--;
    d->outer_steps = outer_steps;
    ambi_symbols_use(outer);
    free(b.values.at);
    return ambi_ok() ? b.program : NULL;
}

static void take_strings(decoder *d) {
    int count = take_count(d);
    d->strings = AMBI_TEMPORARY(table_string, count);
    for (; d->string_count < count && ambi_ok(); d->string_count++) {
        int length = take_count(d);
        const uint8_t *bytes = take_bytes(d, length);
        char *chars = bytes ? AMBI_TEMPORARY(char, length + 1) : NULL;
        if (!chars || !require(!memchr(bytes, 0, (size_t)length), "a string has a zero byte"))
            return;
        memcpy(chars, bytes, (size_t)length);
        d->strings[d->string_count] = (table_string){chars, ambi_is_printable(chars)};
    }
}

static void take_tensors(decoder *d, ambi_tensor_supplier supplier, void *context) {
    int count = take_count(d);
    d->tensors = AMBI_TEMPORARY(table_tensor, count);
    for (; d->tensor_count < count && ambi_ok(); d->tensor_count++) {
        ambi_type type = take_type(&(block_decoder){d});
        d->tensors[d->tensor_count].tensor =
            supplier ? supplier(context, type.dtype, &type.shape)
                     : ambi_tensor_ghost(type.dtype, type.shape.at, (int)type.shape.count);
    }
}

static void check_fields(decoder *d, const ambi_primitive *primitive) {
    bool same = true;
    for (const ambi_field *field = primitive->fields; same && field && field->name; field++)
        same = !ambi_stored_kind(field) || (take(d) == (uint64_t)ambi_stored_kind(field) &&
                                            strcmp(take_name(d), field->name) == 0);
    if (!same || take(d) != 0)
        ambi_fail(AMBI_VALUE_ERROR, "the attributes of '%s' are unknown to this version of Ambi",
                  primitive->name);
}

static void take_operators(decoder *d) {
    int count = take_count(d);
    d->operators = AMBI_TEMPORARY(const ambi_primitive *, count);
    for (; d->operator_count < count && ambi_ok(); d->operator_count++)
        if ((d->operators[d->operator_count] = ambi_find_primitive(take_name(d))))
            check_fields(d, d->operators[d->operator_count]);
}

ambi_program *ambi_program_described_by(const uint8_t *bytes, int64_t count,
                                        ambi_tensor_supplier supplier, void *context) {
    decoder d = {bytes, bytes + count, .has_data = supplier != NULL};
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    within(count, AMBI_MOST_DESCRIPTION_BYTES, "bytes of description");
    take_strings(&d);
    take_tensors(&d, supplier, context);
    take_operators(&d);
    ambi_program *program = take_block(&d);
    if (require(d.next == d.end, "the description goes on past its end"))
        ambi_program_verify_callable(program);
    for (int i = 0; i < d.string_count; i++)
        ambi_release(d.strings[i].field);
    ambi_resume(mode);
    return ambi_scope_keep(scope, ambi_ok() ? program : NULL);
}
