/* The description of a program, which is the middle part of a .ambi file (docs/format.md).
 *
 * It is data alone: handlers, gradient rules and what backends have compiled are left out, and so
 * are layouts, since a program holds whole values. The numbers below are stored, and never change.
 */
#pragma once

#include "ir/program.h"

#define AMBI_FORMAT_VERSION 1

enum {
    AMBI_MOST_DESCRIPTION_BYTES = 1 << 28,
    AMBI_MOST_NODES = 1 << 22,
    AMBI_MOST_SYMBOLS = 1 << 18,
    AMBI_MOST_OUTPUTS = 1 << 18, /* of one node */
    AMBI_MOST_NAME_BYTES = 1024,
    AMBI_MOST_NESTING = 256,
    AMBI_MOST_SYMBOL_DEPTH = 1024,
};

typedef enum {
    AMBI_STORED_INPUT_SIZE,
    AMBI_STORED_DATA_SIZE,
    AMBI_STORED_POLYNOMIAL,
    AMBI_STORED_SUM,
    AMBI_STORED_PRODUCT,
    AMBI_STORED_QUOTIENT,
    AMBI_STORED_MINIMUM,
    AMBI_STORED_MAXIMUM,
} ambi_stored_symbol;

typedef enum {
    AMBI_STORED_ARGUMENT,
    AMBI_STORED_VARIABLE,
    AMBI_STORED_RANDOM_STATE, /* that of the process which loads it */
    AMBI_STORED_GRADIENT,
    AMBI_STORED_HAS_GRADIENT,
} ambi_stored_port;

/* The flags of a port, from the lowest bit up. */
#define AMBI_PORT_FLAGS(port)                                                                      \
    {                                                                                              \
        &(port).update_recorded, &(port).sets_grad_req, &(port).cuts_history,                      \
            &(port).sets_gradient, &(port).assumed.holds, &(port).assumed.requires_grad,           \
            &(port).assumed.is_leaf, &(port).assumed.asked_for_gradient,                           \
            &(port).assumed.has_gradient                                                           \
    }

/* How an attribute's kind is stored, or 0 if the attribute is not. */
static inline int ambi_stored_kind(const ambi_field *field) {
    static const char letters[AMBI_FIELD_OBJECT + 1] = {
        [AMBI_FIELD_INT] = 'i',    [AMBI_FIELD_FLOAT] = 'f',  [AMBI_FIELD_DTYPE] = 'd',
        [AMBI_FIELD_DIMS] = 'l',   [AMBI_FIELD_TENSOR] = 't', [AMBI_FIELD_TEXT] = 's',
        [AMBI_FIELD_PROGRAM] = 'b'};
    return letters[field->kind];
}

/* What a language binding knows of a program. Each part may be NULL, and so may a name. */
typedef struct {
    const char *const *port_names;
    const int *results; /* those to keep; NULL for all */
    int result_count;   /* of those */
    const char *const *result_names;
    const char *result_form;
} ambi_labels;

/* The caller frees both lists, also after an error. The tensors are the program's. */
typedef struct {
    AMBI_LIST(uint8_t) bytes;
    AMBI_LIST(ambi_tensor *) tensors;
} ambi_description;

void ambi_describe_program(ambi_description *description, const ambi_program *program,
                           const ambi_labels *labels);

/* Gives each tensor of a description in turn. */
typedef ambi_tensor *(*ambi_tensor_supplier)(void *context, ambi_dtype dtype,
                                             const ambi_dims *shape);

/* A verified program that belongs to the scope, or NULL. With no supplier it cannot be run. */
ambi_program *ambi_program_described_by(const uint8_t *bytes, int64_t count,
                                        ambi_tensor_supplier supplier, void *context);

/* ambi_program_save, with labels. */
void ambi_program_save_labelled(ambi_program *program, const char *path, const ambi_labels *labels);
