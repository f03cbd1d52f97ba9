/* Saving and loading programs. ambi/static/_files.py has the rest. */
#include "base/memory.h"
#include "io/program_format.h"
#include "native/static/program.h"
#include "native/table.h"
#include "ops/primitives/catalog.h"
#include "ops/state/variables.h"

#define PROGRAM(i) ambi_py_to_program(OBJECT(i))
#define PATH(i) text_of(OBJECT(i), "y")

/* The text lasts as long as the object. NULL for None, or after an error. */
static const char *text_of(PyObject *object, const char *format) {
    const char *text = NULL;
    if (object && ambi_ok() && !PyArg_Parse(object, format, &text))
        ambi_py_fail();
    return text;
}

static void save_row(const ambi_py_call *call) {
    ambi_program *program = PROGRAM(0);
    PyObject *variables = OBJECT(2), *kept = OBJECT(3), *names = OBJECT(4);
    if (!program)
        return;
    int count = (int)PyList_Size(kept);
    const char **port_names = AMBI_TEMPORARY(const char *, program->ports.count);
    const char **result_names = AMBI_TEMPORARY(const char *, count);
    int *results = AMBI_TEMPORARY(int, count);
    for (int i = 0; i < program->ports.count && ambi_ok(); i++) {
        const ambi_tensor *x = program->ports.at[i].variable;
        port_names[i] =
            text_of(x && x->wrapper ? PyDict_GetItem(variables, x->wrapper) : NULL, "z");
    }
    for (int i = 0; i < count && ambi_ok(); i++) {
        results[i] = (int)PyLong_AsLong(PyList_GET_ITEM(kept, i));
        result_names[i] = text_of(PyList_GET_ITEM(names, i), "z");
    }
    ambi_labels labels = {port_names, results, count, result_names, text_of(OBJECT(5), "z")};
    ambi_program_save_labelled(program, PATH(1), &labels);
}

static ambi_value *value_of_result(const ambi_program *program, int result) {
    ambi_source source = program->results.at[result].source;
    const ambi_block *block = &program->block;
    return (source.from == AMBI_FROM_PORT ? block->inputs.at : block->outputs.at)[source.index];
}

/* A list's items pass on a gradient only if they are read with their tokens (ambi_witnessed). A
 * file has no result for the tokens, so the program reads them before it returns. */
static ambi_program *with_items_read(ambi_program *old, int64_t items, int64_t tokens) {
    if (!old || items < 0 || tokens < 0 || ambi_max64(items, tokens) >= old->results.count ||
        !value_of_result(old, (int)tokens)->differentiable)
        return old;
    ambi_program *new = ambi_program_new(old);
    ambi_value **values = AMBI_TEMPORARY(ambi_value *, old->value_count);
    if (!ambi_ok())
        return NULL;
    ambi_program_copy_ports(new, old, values);
    for (int n = 0; n < old->block.nodes.count && ambi_ok(); n++)
        ambi_program_copy_node(new, old->block.nodes.at[n], values);
    ambi_program_copy_outputs(new, old, values);
    if (!ambi_ok())
        return NULL;
    ambi_value *in[] = {value_of_result(new, (int)items), value_of_result(new, (int)tokens)};
    ambi_type type = {in[0]->type.dtype, ambi_array_shape(&in[0]->type)};
    const ambi_node *read = ambi_program_add_node(
        new, &(ambi_node){&ambi_witnessed_primitive, NULL, in, NULL, 2, 1}, &type);
    if (read)
        new->results.at[items].source =
            (ambi_source){AMBI_FROM_OUTPUT, ambi_program_add_output(new, *read->out)};
    return ambi_ok() ? new : NULL;
}

static PyObject *names_of(const ambi_program *program, int count,
                          const char *(*name)(const ambi_program *, int)) {
    PyObject *names = ambi_ok() ? PyList_New(count) : NULL;
    for (int i = 0; names && i < count; i++) {
        PyObject *item = PyUnicode_FromString(name(program, i));
        if (!item || PyList_SetItem(names, i, item) < 0)
            Py_CLEAR(names);
    }
    return names;
}

static PyObject *labels_of(const ambi_program *program) {
    PyObject *labels = PyDict_New();
    for (int i = 0; labels && i < program->ports.count; i++) {
        const ambi_port *port = &program->ports.at[i];
        if (!port->variable || !port->name)
            continue;
        PyObject *tensor = ambi_py_wrap(port->variable), *name = PyUnicode_FromString(port->name);
        if (!tensor || !name || PyDict_SetItem(labels, tensor, name) < 0)
            Py_CLEAR(labels);
        Py_XDECREF(tensor);
        Py_XDECREF(name);
    }
    return labels;
}

static PyObject *load_row(const char *path) {
    ambi_program *program = ambi_program_load(path);
    if (!program)
        return NULL;
    return Py_BuildValue("NNNy", ambi_py_wrap_program(program),
                         names_of(program, program->argument_count, ambi_program_argument_name),
                         labels_of(program), program->result_form);
}

static PyObject *result_names_row(const ambi_program *program) {
    return names_of(program, ambi_program_result_count(program), ambi_program_result_name);
}

FUNCTION(PRIVATE, save_program, "program, path, variables, results, names, form -> None",
         "Saves the listed results under these names. `variables` maps tensors to names.",
         NOTHING(save_row(call)))
FUNCTION(PRIVATE, with_items_read, "program, items, tokens -> Any",
         "The program, with a list's gradient going through the result `items` alone.",
         ambi_py_wrap_derived(with_items_read(PROGRAM(0), INTEGER(1), INTEGER(2)), OBJECT(0)))
FUNCTION(PRIVATE, load_program, "path -> tuple[Any, list[str], dict[Tensor, str], bytes | None]",
         "The program, its inputs' names, its variables' names, and the form of its results.",
         load_row(PATH(0)))
FUNCTION(PRIVATE, result_names, "program -> list[str]", "Empty where a result has no name.",
         result_names_row(PROGRAM(0)))
FUNCTION(PRIVATE, save_kernels, "program, path -> None", "Builds its kernels ahead of time.",
         NOTHING(ambi_program_save_kernels(PROGRAM(0), PATH(1))))
FUNCTION(PRIVATE, load_kernels, "program, path -> None", "Makes it run on those kernels.",
         NOTHING(ambi_program_load_kernels(PROGRAM(0), PATH(1))))
