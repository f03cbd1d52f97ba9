#include "native/static/graphs.h"

#include "compiler/backends/graph.h"
#include "dispatch/trace.h"
#include "native/native.h"
#include "native/static/program.h"
#include "native/static/static.h"
#include "ops/primitives/partition.h"

/* Each gives a new reference, or NULL with an exception set. */
typedef PyObject *item_maker(const ambi_export *exported, const void *items, int index);

static PyObject *tuple_of(const ambi_export *e, const void *items, int count, item_maker *make) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = make(e, items, i);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *make_name(const ambi_export *e, const void *names, int index) {
    (void)e;
    return PyLong_FromLong(((const int *)names)[index]);
}

static PyObject *make_size(const ambi_export *e, const void *sizes, int index) {
    ambi_dim size = ((const ambi_dim *)sizes)[index];
    if (!ambi_dim_is_symbol(size))
        return PyLong_FromLongLong(size);
    ambi_text text = {0};
    ambi_dim_print(&text, e->program->symbols, size);
    return PyUnicode_FromString(ambi_text_finish(&text));
}

static PyObject *make_value(const ambi_export *e, const void *values, int index) {
    const ambi_graph_value *value = (const ambi_graph_value *)values + index;
    if (!value->dtype)
        Py_RETURN_NONE;
    ambi_dtype dtype = ambi_import_dtype(value->dtype);
    PyObject *number = value->data && value->ndim == 0
                           ? ambi_py_item(ambi_from_data(value->data, AMBI_NO_DIMS, dtype), "item")
                           : Py_NewRef(Py_None);
    return Py_BuildValue("NNiNN", tuple_of(e, value->shape, value->ndim, make_size),
                         ambi_py_wrap_dtype(dtype), value->uses, PyBool_FromLong(value->is_weight),
                         number);
}

static PyObject *make_attribute(const ambi_export *e, const ambi_graph_attribute *attribute,
                                const ambi_field *field) {
    while (field->name != attribute->name)
        field++;
    if (field->kind == AMBI_FIELD_DIMS)
        return tuple_of(e, attribute->integers, attribute->count, make_size);
    return attribute->text    ? PyUnicode_FromString(attribute->text)
           : attribute->count ? make_size(e, attribute->integers, 0)
                              : PyFloat_FromDouble(attribute->real);
}

static PyObject *make_node(const ambi_export *e, const void *nodes, int index) {
    const ambi_graph_node *node = (const ambi_graph_node *)nodes + index;
    const ambi_field *fields = e->program->block.nodes.at[index]->primitive->fields;
    PyObject *attributes = PyDict_New();
    for (int i = 0; attributes && i < node->attribute_count; i++) {
        PyObject *value = make_attribute(e, &node->attributes[i], fields);
        if (!value || PyDict_SetItemString(attributes, node->attributes[i].name, value) < 0)
            Py_CLEAR(attributes);
        Py_XDECREF(value);
    }
    return Py_BuildValue("sNNN", node->op, tuple_of(e, node->inputs, node->input_count, make_name),
                         tuple_of(e, node->outputs, node->output_count, make_name), attributes);
}

PyObject *ambi_py_describe_block(const ambi_survey *block) {
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    const ambi_export *e = ambi_export_block(block);
    PyObject *graph =
        e ? Py_BuildValue("NN", tuple_of(e, e->graph.values, e->graph.value_count, make_value),
                          tuple_of(e, e->graph.nodes, e->graph.node_count, make_node))
          : NULL;
    ambi_py_check(graph);
    ambi_scope_close(scope);
    ambi_resume(mode);
    return graph;
}

static PyObject *program_graph(PyObject *Py_UNUSED(module), PyObject *handle) {
    ambi_scope scope = ambi_scope_open();
    const ambi_program *program = ambi_py_to_program(handle);
    ambi_survey survey;
    return ambi_py_finish(scope, program && ambi_survey_block(&survey, program, NULL)
                                     ? ambi_py_describe_block(&survey)
                                     : NULL);
}

static void list_partitions(PyObject *list, const ambi_program *program) {
    for (int n = 0; n < program->block.nodes.count && ambi_ok(); n++) {
        const ambi_node *node = program->block.nodes.at[n];
        const ambi_partition_attributes *partition =
            ambi_as_partition(node->primitive, node->attributes);
        const ambi_program *block;
        for (int i = 0;
             !partition && (block = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            list_partitions(list, block);
        if (!partition)
            continue;
        PyObject *item = Py_BuildValue("sN", ambi_text_field(partition->backend),
                                       ambi_py_wrap_program(partition->body));
        if (!item || PyList_Append(list, item) < 0)
            ambi_py_fail();
        Py_XDECREF(item);
    }
}

static PyObject *program_partitions(PyObject *Py_UNUSED(module), PyObject *handle) {
    ambi_scope scope = ambi_scope_open();
    const ambi_program *program = ambi_py_to_program(handle);
    PyObject *list = program ? PyList_New(0) : NULL;
    if (list)
        list_partitions(list, program);
    return ambi_py_finish(scope, list);
}

static PyMethodDef functions[] = {
    {"program_graph", program_graph, METH_O, "A program's values and top-level nodes, as tuples."},
    {"program_partitions", program_partitions, METH_O, "The backend and the body of each."},
    {0},
};

int ambi_py_add_graphs(PyObject *module) {
    return PyModule_AddFunctions(module, functions);
}
