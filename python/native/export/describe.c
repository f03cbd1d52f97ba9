/* A lowered program as the tuples that python/ambi/onnx/_export/blocks.py reads, and the writing of
 * its files. A symbolic size is its own number, as in C. */
#include "native/table.h"

#include <string.h>

#include "ir/attributes.h"
#include "native/export/lowering.h"
#include "native/static/program.h"
#include "ops/numpy/random.h"

/* Each of these gives a new reference, or NULL with an exception set. */

/* Takes over both references. */
static PyObject *appended(PyObject *list, PyObject *item) {
    if (list && (!item || PyList_Append(list, item) < 0))
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

static PyObject *sizes_of(const ambi_dim *sizes, int64_t count) {
    PyObject *list = PyList_New(0);
    for (int64_t i = 0; list && i < count; i++)
        list = appended(list, PyLong_FromLongLong(sizes[i]));
    return list;
}

/* (id, dtype, shape) of each. */
static PyObject *values_of(ambi_value *const *values, int count) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < count; i++) {
        const ambi_array *type = &values[i]->type;
        list = appended(list, Py_BuildValue("isN", values[i]->id, ambi_dtype_name(type->dtype),
                                            sizes_of(type->shape, type->ndim)));
    }
    return list;
}

/* The operands of a symbol, each as the numbers that it is the product of. */
static PyObject *operands_of(const ambi_symbol *symbol) {
    if (symbol->kind > AMBI_SYMBOL_POLYNOMIAL)
        return Py_BuildValue("(L)(L)", (long long)symbol->a, (long long)symbol->b);
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < symbol->polynomial.count; i++) {
        const ambi_term *term = &symbol->polynomial.terms[i];
        PyObject *numbers = sizes_of(&term->coefficient, 1);
        for (int f = 0; numbers && f < AMBI_MAX_FACTORS && term->factors[f]; f++)
            numbers = appended(numbers, PyLong_FromLongLong(term->factors[f]));
        list = appended(list, numbers);
    }
    return list;
}

/* Only sums of products of the inputs' sizes have names. Others are not printed in full. */
static const char *name_of(const ambi_symbols *symbols, int index) {
    const ambi_symbol *symbol = &symbols->list.at[index];
    ambi_text text = {0};
    if (!symbol->from_data)
        ambi_dim_print(&text, symbols, INT64_MIN + index);
    const char *name = ambi_text_finish(&text);
    return symbol->kind == AMBI_SYMBOL_FREE || !strchr(name, '(') ? name : "";
}

/* (kind, operands, name, is never negative) of each. */
static PyObject *symbols_of(const ambi_symbols *symbols) {
    static const char *const kinds[] = {
        [AMBI_SYMBOL_FREE] = "free",    [AMBI_SYMBOL_POLYNOMIAL] = "Add", [AMBI_SYMBOL_ADD] = "Add",
        [AMBI_SYMBOL_MULTIPLY] = "Mul", [AMBI_SYMBOL_DIVIDE] = "divide",  [AMBI_SYMBOL_MIN] = "Min",
        [AMBI_SYMBOL_MAX] = "Max"};
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < symbols->list.count; i++) {
        const ambi_symbol *symbol = &symbols->list.at[i];
        list = appended(list,
                        Py_BuildValue("sNsN", kinds[symbol->kind], operands_of(symbol),
                                      name_of(symbols, i), PyBool_FromLong(symbol->nonnegative)));
    }
    return list;
}

static bool is_from_data(const ambi_symbols *symbols, ambi_dim size) {
    return ambi_dim_is_symbol(size) && symbols->list.at[ambi_symbol_index(size)].from_data;
}

/* (a, b, equal, text) of each that the inputs must meet. Nodes check the others. */
static PyObject *conditions_of(const ambi_symbols *symbols) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < symbols->conditions.count; i++) {
        const ambi_condition *c = &symbols->conditions.at[i];
        if (c->advisory || is_from_data(symbols, c->a) || is_from_data(symbols, c->b))
            continue;
        ambi_text text = {0};
        ambi_print(&text, "the program needs ");
        ambi_dim_print(&text, symbols, c->a);
        ambi_print(&text, c->equal ? " == " : " <= ");
        ambi_dim_print(&text, symbols, c->b);
        list = appended(list, Py_BuildValue("LLis", (long long)c->a, (long long)c->b, c->equal,
                                            ambi_text_finish(&text)));
    }
    return list;
}

static PyObject *block_of(const ambi_program *program);

static PyObject *attribute_of(ambi_field_kind kind, const void *at) {
    switch (kind) {
    case AMBI_FIELD_INT:
        return PyLong_FromLongLong(*(const int64_t *)at);
    case AMBI_FIELD_FLOAT:
        return PyFloat_FromDouble(*(const double *)at);
    case AMBI_FIELD_DIMS:
        return sizes_of(((const ambi_dims *)at)->at, ((const ambi_dims *)at)->count);
    case AMBI_FIELD_TENSOR:
        return ambi_py_wrap_as_tensor(ambi_copy(*(ambi_tensor *const *)at));
    case AMBI_FIELD_TEXT:
        return Py_BuildValue("z", ambi_text_field(*(ambi_tensor *const *)at));
    case AMBI_FIELD_PROGRAM:
        return block_of(*(ambi_program *const *)at);
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *attributes_of(const ambi_node *node) {
    PyObject *attributes = PyDict_New();
    const char *at = node->attributes;
    for (const ambi_field *field = node->primitive->fields; attributes && field && field->name;
         at += ambi_field_size(field++)) {
        PyObject *value = attribute_of(field->kind, at);
        if (!value || PyDict_SetItemString(attributes, field->name, value) < 0)
            Py_CLEAR(attributes);
        Py_XDECREF(value);
    }
    return attributes;
}

static PyObject *place_of(const ambi_node *node) {
    return Py_BuildValue("zi", node ? node->location.file : NULL, node ? node->location.line : 0);
}

/* (symbols, conditions, inputs, nodes, outputs) */
static PyObject *block_of(const ambi_program *program) {
    const ambi_block *block = &program->block;
    PyObject *nodes = PyList_New(0);
    for (int n = 0; nodes && n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        nodes = appended(nodes, Py_BuildValue("sNNNN", node->primitive->name,
                                              values_of(node->in, node->in_count),
                                              values_of(node->out, node->out_count),
                                              attributes_of(node), place_of(node)));
    }
    return nodes ? Py_BuildValue("NNNNN", symbols_of(program->symbols),
                                 conditions_of(program->symbols),
                                 values_of(block->inputs.at, block->inputs.count), nodes,
                                 values_of(block->outputs.at, block->outputs.count))
                 : NULL;
}

/* What a call does to the port's tensor beyond reading it, or NULL. */
static const char *effect_on(const ambi_port *port) {
    if (port->kind == AMBI_PORT_GRADIENT || port->kind == AMBI_PORT_HAS_GRADIENT ||
        port->sets_gradient)
        return "gradient";
    if (port->draws > 0 || (port->variable && port->variable == ambi_default_random_state()))
        return "draw";
    return port->update >= 0 ? "write" : NULL;
}

/* (variable, effect, place) of each. */
static PyObject *ports_of(const ambi_program *program) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < program->ports.count; i++) {
        const ambi_port *port = &program->ports.at[i];
        ambi_source gradient = port->gradient.value;
        int output = port->sets_gradient && gradient.from == AMBI_FROM_OUTPUT ? gradient.index
                                                                              : port->update;
        const ambi_node *writer = output < 0 ? NULL : program->block.outputs.at[output]->producer;
        list = appended(list, Py_BuildValue("NzN", ambi_py_wrap(port->variable), effect_on(port),
                                            place_of(writer)));
    }
    return list;
}

static PyObject *describe(const ambi_program *program) {
    ambi_mode mode = ambi_suspend();
    const ambi_program *lowered = program ? ambi_lower_for_export(program) : NULL;
    PyObject *description =
        lowered ? ambi_py_check(Py_BuildValue("NN", ports_of(program), block_of(lowered))) : NULL;
    ambi_resume(mode);
    return description;
}

FUNCTION(PRIVATE, describe_for_export, "program -> tuple[Any, Any]",
         "The program's ports, and its block in primitives that ONNX has.",
         describe(ambi_py_to_program(OBJECT(0))))
