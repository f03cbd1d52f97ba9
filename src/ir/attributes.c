#include "ir/attributes.h"

#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "kernels/convert.h"
#include "tensor/tensor.h"

/* Walks the schema with `field`, and the struct with `offset`. */
#define FOR_EACH_FIELD(primitive)                                                                  \
    size_t offset = 0;                                                                             \
    for (const ambi_field *field = (primitive)->fields; field && field->name;                      \
         offset += ambi_field_size(field), field++)

static void *object_at(const void *attributes, size_t offset) {
    void *object;
    memcpy(&object, (const char *)attributes + offset, sizeof object);
    return object;
}

static bool holds_object(const ambi_field *field) {
    return field->kind >= AMBI_FIELD_TENSOR;
}

size_t ambi_attributes_size(const ambi_primitive *primitive) {
    FOR_EACH_FIELD (primitive) {
    }
    return offset;
}

void ambi_attributes_keep(const ambi_primitive *primitive, void *copy, const void *attributes) {
    FOR_EACH_FIELD (primitive) {
        if (holds_object(field))
            ambi_retain(object_at(attributes, offset));
    }
    if (offset)
        memcpy(copy, attributes, offset);
}

void ambi_attributes_release(const ambi_primitive *primitive, const void *attributes) {
    FOR_EACH_FIELD (primitive) {
        if (holds_object(field))
            ambi_release(object_at(attributes, offset));
    }
}

ambi_tensor *ambi_text_field_new(const char *text) {
    if (!text)
        return NULL;
    ambi_dim bytes = (ambi_dim)strlen(text) + 1;
    ambi_tensor *field = ambi_tensor_new(AMBI_UINT8, &bytes, 1, false);
    if (!ambi_ok())
        return NULL;
    memcpy(field->array.data, text, (size_t)bytes);
    return field;
}

const char *ambi_text_field(const ambi_tensor *field) {
    return field ? field->array.data : NULL;
}

/* The bytes that say what a field is. */
typedef struct {
    const void *data;
    size_t size;
    int64_t tag;
} identity;

static identity identity_of(const ambi_field *field, const void *attributes, size_t offset) {
    const void *at = (const char *)attributes + offset;
    if (field->kind == AMBI_FIELD_DIMS) {
        const ambi_dims *dims = at;
        return (identity){dims->at, dims->count > 0 ? (size_t)dims->count * 8 : 0, dims->count};
    }
    const ambi_tensor *tensor = field->kind == AMBI_FIELD_TENSOR ? object_at(at, 0) : NULL;
    if (tensor && tensor->array.ndim == 0)
        return (identity){tensor->array.data, (size_t)ambi_dtype_size(tensor->array.dtype),
                          tensor->array.dtype};
    return (identity){at, 8, -1};
}

bool ambi_attributes_equal(const ambi_primitive *primitive, const void *a, const void *b) {
    FOR_EACH_FIELD (primitive) {
        identity left = identity_of(field, a, offset), right = identity_of(field, b, offset);
        if (left.tag != right.tag || memcmp(left.data, right.data, left.size) != 0)
            return false;
    }
    return true;
}

uint64_t ambi_attributes_hash(const ambi_primitive *primitive, const void *attributes) {
    uint64_t hash = (uintptr_t)primitive;
    FOR_EACH_FIELD (primitive) {
        identity bytes = identity_of(field, attributes, offset);
        hash = ambi_hash(hash + (uint64_t)bytes.tag, bytes.data, bytes.size);
    }
    return hash;
}

const void *ambi_attributes_resolve(const ambi_primitive *primitive, const void *attributes,
                                    const ambi_dim *sizes, ambi_attribute_buffer *buffer) {
    if (!sizes || !primitive->fields)
        return attributes;
    FOR_EACH_FIELD (primitive) {
        int64_t *words = buffer->words + offset / sizeof(int64_t);
        memcpy(words, (const char *)attributes + offset, ambi_field_size(field));
        if (field->kind == AMBI_FIELD_INT)
            *words = ambi_dim_resolve(*words, sizes);
        for (int64_t i = 1; field->kind == AMBI_FIELD_DIMS && i <= words[0]; i++)
            words[i] = ambi_dim_resolve(words[i], sizes);
    }
    return buffer;
}

bool ambi_attributes_have_symbols(const ambi_primitive *primitive, const void *attributes) {
    FOR_EACH_FIELD (primitive) {
        const int64_t *words = (const int64_t *)attributes + offset / sizeof(int64_t);
        if (field->kind == AMBI_FIELD_INT && ambi_dim_is_symbol(*words))
            return true;
        for (int64_t i = 1; field->kind == AMBI_FIELD_DIMS && i <= words[0]; i++)
            if (ambi_dim_is_symbol(words[i]))
                return true;
    }
    return false;
}

void ambi_attributes_mark(const ambi_primitive *primitive, const void *attributes,
                          const ambi_symbols *symbols, bool *marks) {
    FOR_EACH_FIELD (primitive) {
        const int64_t *words = (const int64_t *)attributes + offset / sizeof(int64_t);
        if (field->kind == AMBI_FIELD_INT)
            ambi_symbols_mark(symbols, marks, *words);
        for (int64_t i = 1; field->kind == AMBI_FIELD_DIMS && i <= words[0]; i++)
            ambi_symbols_mark(symbols, marks, words[i]);
    }
}

void ambi_visit_sizes(const ambi_primitive *primitive, void *attributes,
                      void (*visit)(void *context, ambi_dim *size), void *context) {
    FOR_EACH_FIELD (primitive) {
        int64_t *words = (int64_t *)attributes + offset / sizeof(int64_t);
        if (field->kind == AMBI_FIELD_INT)
            visit(context, words);
        for (int64_t i = 1; field->kind == AMBI_FIELD_DIMS && i <= words[0]; i++)
            visit(context, &words[i]);
    }
}

static void print_element(ambi_text *text, const char *element, ambi_dtype dtype) {
    if (dtype == AMBI_INT64 || dtype == AMBI_UINT64) { /* which a double may not hold */
        long long bits;
        memcpy(&bits, element, sizeof bits);
        ambi_print(text, dtype == AMBI_INT64 ? "%lld" : "%llu", bits);
        return;
    }
    double parts[2];
    ambi_convert(parts, AMBI_COMPLEX128, element, dtype, 1);
    int digits = ambi_dtypes[dtype].lane == AMBI_FLOAT32 ? 7 : 16;
    ambi_print(text, "%.*g", digits, parts[0]);
    if (ambi_is_kind(dtype, AMBI_COMPLEX))
        ambi_print(text, "%+.*gj", digits, parts[1]);
}

void ambi_print_elements(ambi_text *text, const ambi_array *array, int64_t most) {
    int64_t count = ambi_array_count(array);
    ambi_print(text, "%s", array->ndim ? "[" : "");
    for (int64_t i = 0; i < count && i < most; i++) {
        const char *element = (char *)array->data + i * ambi_dtype_size(array->dtype);
        ambi_print(text, "%s", i ? ", " : "");
        print_element(text, element, array->dtype);
    }
    ambi_print(text, "%s%s", count > most ? ", ..." : "", array->ndim ? "]" : "");
}

/* Cut short, as a file holds a text once for any number of nodes. */
static void print_quoted(ambi_text *text, const char *chars) {
    enum { LONGEST = 1024 };
    ambi_text quoted = {0};
    const char *c = chars;
    for (; *c && c - chars < LONGEST; c++)
        ambi_print(&quoted, strchr("\"\\\n", *c) ? "\\%c" : "%c", *c == '\n' ? 'n' : *c);
    ambi_print(text, "\"");
    ambi_print_escaped(text, quoted.chars ? quoted.chars : "", "");
    ambi_print(text, *c ? "\"..." : "\"");
    free(quoted.chars);
}

static void print_field(ambi_text *text, const ambi_symbols *symbols, const ambi_field *field,
                        const void *at) {
    const int64_t *words = at;
    if (field->kind == AMBI_FIELD_INT && *words == AMBI_DIM_LIMIT) {
        ambi_print(text, "none");
    } else if (field->kind == AMBI_FIELD_INT) {
        ambi_dim_print(text, symbols, *words);
    } else if (field->kind == AMBI_FIELD_FLOAT) {
        ambi_print(text, "%g", *(const double *)at);
    } else if (field->kind == AMBI_FIELD_DTYPE) {
        ambi_print(text, "%s", ambi_dtype_name((ambi_dtype)*words));
    } else if (field->kind == AMBI_FIELD_SHARDING) {
        ambi_print(text, "%s", AMBI_SHARDING_TEXT(object_at(at, 0)));
    } else if (field->kind == AMBI_FIELD_TEXT) {
        print_quoted(text, ambi_text_field(object_at(at, 0)));
    } else if (field->kind == AMBI_FIELD_TENSOR) {
        ambi_print_elements(text, &((const ambi_tensor *)object_at(at, 0))->array, 4);
    } else {
        ambi_print(text, "[");
        for (int64_t i = 1; i <= words[0]; i++) {
            ambi_print(text, "%s", i > 1 ? ", " : "");
            ambi_dim_print(text, symbols, words[i]);
        }
        ambi_print(text, "]");
    }
}

void ambi_attributes_print(ambi_text *text, const ambi_symbols *symbols,
                           const ambi_primitive *primitive, const void *attributes,
                           const char *separator) {
    FOR_EACH_FIELD (primitive) {
        if (field->kind == AMBI_FIELD_PROGRAM || field->kind == AMBI_FIELD_OBJECT ||
            (field->kind == AMBI_FIELD_TEXT && !object_at(attributes, offset)))
            continue;
        ambi_print(text, "%s%s=", separator, field->name);
        print_field(text, symbols, field, (const char *)attributes + offset);
        separator = ", ";
    }
}

ambi_program *ambi_attributes_program(const ambi_primitive *primitive, const void *attributes,
                                      int index) {
    FOR_EACH_FIELD (primitive) {
        if (field->kind == AMBI_FIELD_PROGRAM && index-- == 0)
            return object_at(attributes, offset);
    }
    return NULL;
}

const void *ambi_attributes_with_program(const ambi_primitive *primitive, const void *attributes,
                                         int index, ambi_program *program,
                                         ambi_attribute_buffer *buffer) {
    memmove(buffer, attributes, ambi_attributes_size(primitive));
    FOR_EACH_FIELD (primitive) {
        if (field->kind == AMBI_FIELD_PROGRAM && index-- == 0)
            memcpy((char *)buffer + offset, &program, sizeof(ambi_program *));
    }
    return buffer;
}
