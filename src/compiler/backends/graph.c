#include "compiler/backends/graph.h"

#include <stdlib.h>

#include "tensor/tensor.h"

struct ambi_graph_symbol {
    int64_t *place;
    ambi_dim symbol;
};

static void destroy(void *self) {
    ambi_export *e = self;
    for (int i = 0; i < e->constants.count; i++)
        ambi_release(e->constants.at[i]);
    ambi_release(e->program);
    free(e->constants.at);
    free(e->symbols.at);
    ambi_arena_free(&e->memory);
}

static void *new_items(ambi_export *e, int count, size_t size) {
    return ambi_arena_new(&e->memory, (size_t)count * size);
}

static const int64_t *export_sizes(ambi_export *e, const ambi_dim *sizes, int count) {
    int64_t *copy = new_items(e, count, sizeof *copy);
    for (int i = 0; copy && i < count; i++)
        if (ambi_dim_is_symbol(copy[i] = sizes[i]))
            (void)AMBI_PUSH(e->symbols, (struct ambi_graph_symbol){&copy[i], sizes[i]});
    return copy;
}

static const int *export_names(ambi_export *e, ambi_value *const *values, int count) {
    int *names = new_items(e, count, sizeof *names);
    for (int i = 0; names && i < count; i++)
        names[i] = values[i]->id;
    return names;
}

static void export_values(ambi_export *e, const ambi_survey *block, ambi_value *const *values,
                          int count) {
    for (int i = 0; i < count; i++) {
        const ambi_array *type = &values[i]->type;
        const ambi_facts *facts = ambi_facts_of(block, values[i]);
        if (facts->constant && AMBI_PUSH(e->constants, facts->constant))
            ambi_retain(facts->constant);
        e->values[values[i]->id] =
            (ambi_graph_value){.dtype = ambi_dtype_name(type->dtype),
                               .ndim = type->ndim,
                               .shape = export_sizes(e, type->shape, type->ndim),
                               .producer = facts->producer,
                               .uses = facts->uses,
                               .is_weight = facts->is_weight,
                               .changed = true,
                               .data = facts->constant ? facts->constant->array.data : NULL};
    }
}

/* Objects, such as blocks, are not shown. */
static bool export_attribute(ambi_export *e, const ambi_field *field, const void *at,
                             ambi_graph_attribute *attribute) {
    *attribute = (ambi_graph_attribute){field->name};
    if (field->kind == AMBI_FIELD_INT || field->kind == AMBI_FIELD_DIMS) {
        const ambi_dim *words = at;
        attribute->count = field->kind == AMBI_FIELD_INT ? 1 : (int)*words++;
        attribute->count = attribute->count < 0 ? 0 : attribute->count;
        attribute->integers = export_sizes(e, words, attribute->count);
    } else if (field->kind == AMBI_FIELD_FLOAT) {
        attribute->real = *(const double *)at;
    } else if (field->kind == AMBI_FIELD_DTYPE) {
        attribute->text = ambi_dtype_name((ambi_dtype) * (const int64_t *)at);
    } else if (field->kind == AMBI_FIELD_TEXT) {
        attribute->text = ambi_text_field(*(ambi_tensor *const *)at);
    }
    return field->kind < AMBI_FIELD_SHARDING || attribute->text;
}

static ambi_graph_node export_node(ambi_export *e, const ambi_node *node) {
    const ambi_field *fields = node->primitive->fields;
    int most = 0, count = 0;
    while (fields && fields[most].name)
        most++;
    ambi_graph_attribute *attributes = new_items(e, most, sizeof *attributes);
    const char *at = node->attributes;
    for (int i = 0; attributes && i < most; at += ambi_field_size(&fields[i++]))
        count += export_attribute(e, &fields[i], at, &attributes[count]);
    return (ambi_graph_node){node->primitive->name,
                             node->in_count,
                             node->out_count,
                             count,
                             export_names(e, node->in, node->in_count),
                             export_names(e, node->out, node->out_count),
                             attributes};
}

ambi_export *ambi_export_block(const ambi_survey *survey) {
    const ambi_block *block = &survey->program->block;
    ambi_export *e = ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *e, destroy)) : NULL;
    if (!e)
        return NULL;
    e->program = ambi_retain((ambi_program *)survey->program);
    e->values = new_items(e, e->program->value_count, sizeof *e->values);
    ambi_graph_node *nodes = new_items(e, block->nodes.count, sizeof *nodes);
    if (!ambi_ok())
        return NULL;
    export_values(e, survey, block->inputs.at, block->inputs.count);
    for (int n = 0; n < block->nodes.count; n++) {
        export_values(e, survey, block->nodes.at[n]->out, block->nodes.at[n]->out_count);
        nodes[n] = export_node(e, block->nodes.at[n]);
    }
    e->graph = (ambi_graph){e->program->value_count,
                            block->nodes.count,
                            block->inputs.count,
                            block->outputs.count,
                            e->values,
                            nodes,
                            export_names(e, block->inputs.at, block->inputs.count),
                            export_names(e, block->outputs.at, block->outputs.count)};
    return ambi_ok() ? e : NULL;
}

void ambi_export_resize(ambi_export *exported, const ambi_dim *sizes) {
    for (int i = 0; i < exported->symbols.count; i++)
        *exported->symbols.at[i].place = ambi_dim_resolve(exported->symbols.at[i].symbol, sizes);
}

/* The way back */

ambi_dtype ambi_import_dtype(const char *name) {
    for (int dtype = AMBI_BOOL; name && dtype < AMBI_DTYPE_COUNT; dtype++)
        if (strcmp(name, ambi_dtype_name(dtype)) == 0)
            return dtype;
    ambi_fail(AMBI_TYPE_ERROR, "there is no dtype '%s'", name ? name : "");
    return AMBI_DEFAULT_DTYPE;
}

static bool import_attribute(const ambi_field *field, const ambi_graph_attribute *given,
                             int64_t *words) {
    if (field->kind == AMBI_FIELD_INT && given->count == 1) {
        *words = *given->integers;
    } else if (field->kind == AMBI_FIELD_DIMS && given->count >= 0 &&
               given->count <= AMBI_MAX_DIMS) {
        *words = given->count;
        for (int i = 0; i < given->count; i++)
            words[1 + i] = given->integers[i];
    } else if (field->kind == AMBI_FIELD_FLOAT && given->count == 0) {
        memcpy(words, &given->real, sizeof given->real);
    } else if (field->kind == AMBI_FIELD_DTYPE) {
        *words = ambi_import_dtype(given->text);
    } else {
        return false;
    }
    return true;
}

bool ambi_import_attributes(const ambi_primitive *primitive, const ambi_graph_node *node,
                            ambi_attribute_buffer *buffer) {
    *buffer = (ambi_attribute_buffer){0};
    int64_t *words = buffer->words;
    int imported = 0;
    for (const ambi_field *field = primitive->fields; field && field->name; field++) {
        const ambi_graph_attribute *given = ambi_graph_find(node, field->name);
        if (field->kind >= AMBI_FIELD_SHARDING)
            ambi_fail(AMBI_VALUE_ERROR, "a pass cannot add a %s node", primitive->name);
        imported += given && import_attribute(field, given, words);
        words += ambi_field_size(field) / sizeof *words;
    }
    if (imported != node->attribute_count)
        ambi_fail(AMBI_VALUE_ERROR, "%s: an attribute is unknown, or of the wrong kind",
                  primitive->name);
    return ambi_ok();
}
