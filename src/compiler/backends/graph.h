/* A block as the plain data of <ambi/backend.h>, and back from such data to a primitive's call. */
#pragma once

#include <ambi/backend.h>

#include "compiler/survey.h"

typedef struct {
    ambi_object object;
    ambi_graph graph;
    ambi_graph_value *values;           /* the graph's, to be written */
    ambi_program *program;              /* owned */
    AMBI_LIST(ambi_tensor *) constants; /* owned */
    ambi_arena memory;
    AMBI_LIST(struct ambi_graph_symbol) symbols; /* where they stand in shapes and attributes */
} ambi_export;

/* It belongs to the scope. NULL after an error. */
ambi_export *ambi_export_block(const ambi_survey *survey);

/* Puts each symbol's value in its place. */
void ambi_export_resize(ambi_export *exported, const ambi_dim *sizes);

/* Fills in a primitive's attributes from named ones. False after an error. */
bool ambi_import_attributes(const ambi_primitive *primitive, const ambi_graph_node *node,
                            ambi_attribute_buffer *buffer);

/* AMBI_DEFAULT_DTYPE, and an error, for an unknown name. */
ambi_dtype ambi_import_dtype(const char *name);
