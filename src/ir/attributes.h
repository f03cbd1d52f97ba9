/* Generic work on a primitive's attributes, driven by its schema. */
#pragma once

#include <ambi/program.h>

#include "base/containers.h"
#include "ir/primitive.h"
#include "tensor/symbols.h"

/* Room for the attributes of any primitive; a program takes no node with larger ones. */
typedef struct {
    int64_t words[64];
} ambi_attribute_buffer;

static inline size_t ambi_field_size(const ambi_field *field) {
    return field->kind == AMBI_FIELD_DIMS ? sizeof(ambi_dims) : sizeof(int64_t);
}

size_t ambi_attributes_size(const ambi_primitive *primitive);

/* Copies them, and retains their objects. */
void ambi_attributes_keep(const ambi_primitive *primitive, void *copy, const void *attributes);
void ambi_attributes_release(const ambi_primitive *primitive, const void *attributes);

/* An AMBI_FIELD_TEXT, which belongs to the scope, and its text. Each gives NULL for NULL. */
ambi_tensor *ambi_text_field_new(const char *text);
const char *ambi_text_field(const ambi_tensor *field);

/* Scalar tensors are compared by their bits, larger ones by address. */
bool ambi_attributes_equal(const ambi_primitive *primitive, const void *a, const void *b);
uint64_t ambi_attributes_hash(const ambi_primitive *primitive, const void *attributes);

bool ambi_attributes_have_symbols(const ambi_primitive *primitive, const void *attributes);

/* The attributes with each symbol replaced by its item of `sizes`, in `buffer`; or the attributes
 * themselves if `sizes` is NULL. */
const void *ambi_attributes_resolve(const ambi_primitive *primitive, const void *attributes,
                                    const ambi_dim *sizes, ambi_attribute_buffer *buffer);

/* Prints the first elements of a dense array. */
void ambi_print_elements(ambi_text *text, const ambi_array *array, int64_t most);

/* Prints "name=value" for each, the first after `separator`. */
void ambi_attributes_print(ambi_text *text, const ambi_symbols *symbols,
                           const ambi_primitive *primitive, const void *attributes,
                           const char *separator);

/* Marks the symbols that they use, as ambi_symbols_mark does. */
void ambi_attributes_mark(const ambi_primitive *primitive, const void *attributes,
                          const ambi_symbols *symbols, bool *marks);

/* Calls `visit` for each number in them that may be a size. */
void ambi_visit_sizes(const ambi_primitive *primitive, void *attributes,
                      void (*visit)(void *context, ambi_dim *size), void *context);

/* The nested program of this index, or NULL if there are not so many. */
ambi_program *ambi_attributes_program(const ambi_primitive *primitive, const void *attributes,
                                      int index);

/* The attributes with another program at that index, in `buffer`, where they may be already. The
 * program is not retained. */
const void *ambi_attributes_with_program(const ambi_primitive *primitive, const void *attributes,
                                         int index, ambi_program *program,
                                         ambi_attribute_buffer *buffer);
