/* NumPy's .npy format: a signature, a version, a header that is a Python dict, and the elements.
 *
 * They are copied, not mapped, since numpy.save rewrites a file in place. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/archive.h"
#include "io/ranks.h"
#include "io/stream.h"

#define SIGNATURE "\223NUMPY"

enum { SIGNATURE_BYTES = sizeof SIGNATURE - 1 };

/* Without the mark of the byte order. */
static const char *const dtype_names[AMBI_DTYPE_COUNT] = {
    [AMBI_BOOL] = "b1",      [AMBI_INT8] = "i1",        [AMBI_INT16] = "i2",
    [AMBI_INT32] = "i4",     [AMBI_INT64] = "i8",       [AMBI_UINT8] = "u1",
    [AMBI_UINT16] = "u2",    [AMBI_UINT32] = "u4",      [AMBI_UINT64] = "u8",
    [AMBI_FLOAT16] = "f2",   [AMBI_FLOAT32] = "f4",     [AMBI_FLOAT64] = "f8",
    [AMBI_COMPLEX64] = "c8", [AMBI_COMPLEX128] = "c16",
};

/* The header */

typedef struct {
    const ambi_stream *stream;
    const char *at; /* in a text that ends with NUL */
    ambi_dtype dtype;
    ambi_dims shape;
    bool big_endian, has_order, fortran_order;
} header;

static bool accept(header *h, const char *word) {
    h->at += strspn(h->at, " \t\r\n");
    bool found = strncmp(h->at, word, strlen(word)) == 0;
    h->at += found ? strlen(word) : 0;
    return found;
}

static bool read_string(header *h, ambi_label *string) {
    const char *end = accept(h, "'") || accept(h, "\"") ? strchr(h->at, h->at[-1]) : NULL;
    if (!end)
        return false;
    *string = ambi_printable(h->at, end - h->at);
    h->at = end + 1;
    return true;
}

static bool read_dtype(header *h) {
    if (accept(h, "["))
        return AMBI_STREAM_FAIL(h->stream, "it has a structured dtype, which Ambi does not "
                                           "support. Save each field as an array of its own");
    ambi_label text;
    if (!read_string(h, &text))
        return false;
    const char *name = text.chars + (text.chars[0] && strchr("<>|=", text.chars[0]));
    h->big_endian = text.chars[0] == '>';
    for (int dtype = 0; dtype < AMBI_DTYPE_COUNT; dtype++) {
        if (dtype_names[dtype] && strcmp(name, dtype_names[dtype]) == 0) {
            h->dtype = (ambi_dtype)dtype;
            return true;
        }
    }
    if (name[0] == 'O')
        return AMBI_STREAM_FAIL(h->stream,
                                "its dtype is object, so it holds a pickle. Ambi reads no pickle, "
                                "since one can run code. Save arrays of numbers instead");
    return AMBI_STREAM_FAIL(h->stream,
                            "it has the dtype '%s', which Ambi does not support. Read it with "
                            "NumPy, and save it as booleans, integers, floats or complex numbers",
                            text.chars);
}

static bool read_shape(header *h) {
    if (!accept(h, "("))
        return false;
    for (h->shape.count = 0; !accept(h, ")");) {
        if (*h->at < '0' || *h->at > '9')
            return false;
        if (h->shape.count == AMBI_MAX_DIMS)
            return AMBI_STREAM_FAIL(h->stream, "it has more axes than the limit of %d",
                                    AMBI_MAX_DIMS);
        char *end;
        h->shape.at[h->shape.count++] = strtoll(h->at, &end, 10); /* which saturates */
        h->at = end + (*end == 'L');                              /* as Python 2 wrote it */
        if (!accept(h, ","))
            return accept(h, ")");
    }
    return true;
}

static bool read_item(header *h) {
    ambi_label key;
    if (!read_string(h, &key) || !accept(h, ":"))
        return false;
    if (strcmp(key.chars, "descr") == 0)
        return read_dtype(h);
    if (strcmp(key.chars, "shape") == 0)
        return read_shape(h);
    h->has_order = true;
    h->fortran_order = accept(h, "True");
    return strcmp(key.chars, "fortran_order") == 0 && (h->fortran_order || accept(h, "False"));
}

static bool read_dict(header *h) {
    if (!accept(h, "{"))
        return false;
    while (!accept(h, "}"))
        if (!read_item(h) || (!accept(h, ",") && *h->at != '}'))
            return false;
    accept(h, "");
    return !*h->at && h->dtype != AMBI_DEFAULT_DTYPE && h->shape.count >= 0 && h->has_order;
}

/* The header's text, which belongs to the scope, or NULL. */
static const char *read_text(ambi_stream *stream) {
    uint8_t start[SIGNATURE_BYTES + 2];
    if (!ambi_stream_read(stream, start, sizeof start))
        return NULL;
    int major = start[SIGNATURE_BYTES], minor = start[SIGNATURE_BYTES + 1];
    uint32_t length = 0;
    if (memcmp(start, SIGNATURE, SIGNATURE_BYTES) != 0)
        AMBI_STREAM_FAIL(stream, "it is not in the .npy format");
    else if (major < 1 || major > 3 || minor != 0)
        AMBI_STREAM_FAIL(stream, "it has version %d.%d of the .npy format; Ambi reads 1.0 to 3.0",
                         major, minor);
    if (ambi_stream_read(stream, &length, major == 1 ? 2 : 4) && length > AMBI_LARGEST_NPY_HEADER)
        AMBI_STREAM_FAIL(stream, "its header claims %u bytes, more than the limit of %d", length,
                         AMBI_LARGEST_NPY_HEADER);
    char *text = ambi_ok() ? AMBI_TEMPORARY(char, length + 1) : NULL;
    return text && ambi_stream_read(stream, text, length) ? text : NULL;
}

/* The elements */

static ambi_tensor *from_fortran_order(const ambi_array *stored) {
    int64_t strides[AMBI_MAX_DIMS];
    for (int axis = 0; axis < stored->ndim; axis++)
        strides[axis] = axis ? strides[axis - 1] * stored->shape[axis - 1] : 1;
    return ambi_tensor_clone(
        &(ambi_array){stored->data, stored->dtype, stored->ndim, stored->shape, strides},
        stored->dtype);
}

static ambi_tensor *read_elements(ambi_stream *stream, const header *h) {
    ambi_tensor *x = ambi_stream_tensor(stream, h->dtype, &h->shape, h->big_endian);
    return h->fortran_order && ambi_ndim(x) > 1 ? from_fortran_order(&x->array) : x;
}

ambi_tensor *ambi_stream_npy(ambi_stream *stream) {
    ambi_scope scope = ambi_scope_open();
    header h = {stream, read_text(stream), AMBI_DEFAULT_DTYPE, {-1}};
    bool valid = h.at && read_dict(&h);
    if (h.at && !valid)
        AMBI_STREAM_FAIL(stream, "its header is damaged, near \"%.40s\"", AMBI_NAME_TEXT(h.at));
    return ambi_scope_return(scope, valid ? read_elements(stream, &h) : ambi_poison());
}

void ambi_read_npy(ambi_file *file, ambi_archive *archive) {
    ambi_archive_add(archive, "", ambi_stream_npy(ambi_stream_open(file, NULL, 0, file->size)));
}

/* Writing */

void ambi_write_npy(ambi_writer *writer, const ambi_entry *entry) {
    const ambi_array *array = &entry->tensor->array;
    if (!dtype_names[array->dtype])
        ambi_fail(AMBI_TYPE_ERROR,
                  "save: NumPy's files have no %s; use a .safetensors file, or cast to float32",
                  ambi_dtype_name(array->dtype));
    ambi_text text = {0};
    if (ambi_ok())
        ambi_print(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   ambi_dtypes[array->dtype].size == 1 ? '|' : '<', dtype_names[array->dtype]);
    for (int axis = 0; axis < array->ndim; axis++)
        ambi_print(&text, "%s%lld", axis ? ", " : "", (long long)array->shape[axis]);
    ambi_print(&text, "%s), }", array->ndim == 1 ? "," : "");
    int64_t end = SIGNATURE_BYTES + 4 + (int64_t)text.length + 1;
    ambi_print(&text, "%*s\n", (int)(ambi_round_up(end, AMBI_ALIGNMENT) - end), "");
    ambi_write(writer, SIGNATURE "\1\0", SIGNATURE_BYTES + 2);
    ambi_write(writer, &(uint16_t){(uint16_t)text.length}, 2);
    ambi_write(writer, text.chars, (int64_t)text.length);
    free(text.chars);
    ambi_write_tensor(writer, entry->tensor);
}
