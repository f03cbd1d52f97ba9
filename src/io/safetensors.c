/* The safetensors format: the length of a JSON header, the header, and the tensors back to back. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/archive.h"
#include "io/json.h"
#include "io/ranks.h"

#define METADATA "__metadata__"

enum { PREFIX_BYTES = 8 };

static const char *const dtype_names[AMBI_DTYPE_COUNT] = {
    [AMBI_BOOL] = "BOOL",   [AMBI_INT8] = "I8",       [AMBI_INT16] = "I16",
    [AMBI_INT32] = "I32",   [AMBI_INT64] = "I64",     [AMBI_UINT8] = "U8",
    [AMBI_UINT16] = "U16",  [AMBI_UINT32] = "U32",    [AMBI_UINT64] = "U64",
    [AMBI_FLOAT16] = "F16", [AMBI_BFLOAT16] = "BF16", [AMBI_FLOAT32] = "F32",
    [AMBI_FLOAT64] = "F64", [AMBI_COMPLEX64] = "C64",
};

/* Reading */

/* Offsets count from the end of the header. */
typedef struct {
    const char *name;
    ambi_dtype dtype;
    ambi_dims shape;
    int64_t begin, end;
} record;

typedef AMBI_LIST(record) records;

static ambi_dtype read_dtype(ambi_json *json, const char *tensor) {
    const char *name = ambi_json_string(json);
    for (int dtype = 0; dtype < AMBI_DTYPE_COUNT; dtype++)
        if (dtype_names[dtype] && strcmp(name, dtype_names[dtype]) == 0)
            return (ambi_dtype)dtype;
    ambi_file_fail(json->file,
                   "'%s' has the dtype %s, which Ambi does not support. Look for a version of the "
                   "file in F32, BF16 or F16, or convert it with the library that wrote it",
                   AMBI_NAME_TEXT(tensor), AMBI_NAME_TEXT(name));
    return AMBI_DEFAULT_DTYPE;
}

static ambi_dims read_sizes(ambi_json *json, const char *tensor) {
    ambi_dims sizes = {0};
    ambi_json_open(json, '[');
    while (ambi_json_item(json)) {
        if (sizes.count == AMBI_MAX_DIMS)
            ambi_file_fail(json->file, "'%s' has more axes than the limit of %d",
                           AMBI_NAME_TEXT(tensor), AMBI_MAX_DIMS);
        else
            sizes.at[sizes.count++] = ambi_json_size(json);
    }
    return sizes;
}

static record read_record(ambi_json *json, const char *name) {
    record r = {name, AMBI_DEFAULT_DTYPE, {-1}};
    ambi_dims offsets = {0};
    ambi_json_open(json, '{');
    for (const char *key; (key = ambi_json_key(json));) {
        if (strcmp(key, "dtype") == 0)
            r.dtype = read_dtype(json, name);
        else if (strcmp(key, "shape") == 0)
            r.shape = read_sizes(json, name);
        else if (strcmp(key, "data_offsets") == 0)
            offsets = read_sizes(json, name);
        else
            ambi_json_skip(json);
    }
    r.begin = offsets.at[0];
    r.end = offsets.at[1];
    if (r.dtype == AMBI_DEFAULT_DTYPE || r.shape.count < 0 || offsets.count != 2)
        ambi_file_fail(json->file, "'%s' lacks its dtype, its shape or its two data_offsets",
                       AMBI_NAME_TEXT(name));
    else if (r.end < r.begin || ambi_stored_bytes(r.dtype, &r.shape) != r.end - r.begin)
        ambi_file_fail(json->file, "'%s' is %s of shape %s, which does not fit bytes %lld to %lld",
                       AMBI_NAME_TEXT(name), dtype_names[r.dtype], AMBI_DIMS_TEXT(r.shape),
                       (long long)r.begin, (long long)r.end);
    return r;
}

static void read_metadata(ambi_json *json, ambi_archive *archive) {
    if (ambi_json_null(json))
        return;
    ambi_json_open(json, '{');
    for (const char *key; (key = ambi_json_key(json));) {
        ambi_note note = {key, ambi_json_string(json)};
        if (ambi_check_count(json->file, archive->metadata.count + 1))
            (void)AMBI_PUSH(archive->metadata, note);
    }
}

static void read_header(ambi_json *json, ambi_archive *archive, records *list) {
    ambi_json_open(json, '{');
    for (const char *name; (name = ambi_json_key(json));) {
        if (strcmp(name, METADATA) == 0)
            read_metadata(json, archive);
        else if (ambi_check_count(json->file, list->count + 1))
            (void)AMBI_PUSH(*list, read_record(json, name));
    }
    ambi_json_finish(json);
}

static int by_offsets(const void *first, const void *second) {
    const record *a = *(const record *const *)first, *b = *(const record *const *)second;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

/* The format has each byte belong to exactly one tensor. */
static void check_offsets(const ambi_file *file, const records *list, int64_t available) {
    const record **sorted = ambi_ok() ? AMBI_TEMPORARY(const record *, list->count + 1) : NULL;
    if (!sorted)
        return;
    for (int i = 0; i < list->count; i++)
        sorted[i] = &list->at[i];
    qsort(sorted, (size_t)list->count, sizeof *sorted, by_offsets);
    int64_t end = 0;
    for (int i = 0; i < list->count && ambi_ok(); end = sorted[i++]->end)
        if (sorted[i]->begin != end)
            ambi_file_fail(file, "the data of '%s' %s", AMBI_NAME_TEXT(sorted[i]->name),
                           sorted[i]->begin < end ? "overlaps another tensor's" : "follows a gap");
    if (end != available)
        ambi_file_fail(
            file, "it is %s: the header calls for %lld bytes of data, and there are %lld",
            end > available ? "cut short" : "damaged", (long long)end, (long long)available);
}

void ambi_read_safetensors(ambi_file *file, ambi_archive *archive) {
    uint64_t length;
    memcpy(&length, file->data, PREFIX_BYTES);
    if (length > AMBI_LARGEST_HEADER)
        ambi_file_fail(file, "its header claims %llu bytes, more than the limit of %d",
                       (unsigned long long)length, AMBI_LARGEST_HEADER);
    else if (!ambi_file_has(file, PREFIX_BYTES, (int64_t)length))
        ambi_file_fail(file, "it is cut short, within its header of %d bytes", (int)length);
    if (!ambi_ok())
        return;
    int64_t start = PREFIX_BYTES + (int64_t)length;
    const char *text = (const char *)file->data;
    records list = {0};
    read_header(&(ambi_json){file, text + PREFIX_BYTES, text + start, &archive->arena}, archive,
                &list);
    check_offsets(file, &list, file->size - start);
    for (int i = 0; i < list.count && ambi_ok(); i++) {
        const record *r = &list.at[i];
        ambi_archive_add(archive, r->name,
                         ambi_file_tensor(file, start + r->begin, r->dtype, r->shape));
    }
    free(list.at);
}

/* Writing. The header keeps the order of the entries. The data has the widest elements first, which
 * aligns every tensor with no gaps. */

enum { WIDEST_ELEMENT = 8 };

static int64_t width_of(const ambi_entry *entry) {
    return ambi_dtypes[entry->tensor->array.dtype].size;
}

static void print_record(ambi_text *text, const ambi_entry *entry, int64_t begin) {
    const ambi_array *array = &entry->tensor->array;
    ambi_print(text, ",");
    ambi_print_json_string(text, entry->name);
    ambi_print(text, ":{\"dtype\":\"%s\",\"shape\":[", dtype_names[array->dtype]);
    for (int axis = 0; axis < array->ndim; axis++)
        ambi_print(text, "%s%lld", axis ? "," : "", (long long)array->shape[axis]);
    ambi_print(text, "],\"data_offsets\":[%lld,%lld]}", (long long)begin,
               (long long)begin + ambi_entry_bytes(entry));
}

/* Stores where the tensors of each width begin. */
static void plan_data(const ambi_archive *archive, int64_t *begins) {
    for (int i = 0; i < archive->entries.count && ambi_ok(); i++) {
        const ambi_entry *entry = &archive->entries.at[i];
        ambi_dtype dtype = entry->tensor->array.dtype;
        if (!dtype_names[dtype])
            ambi_fail(AMBI_TYPE_ERROR, "save: '%s' is %s, which safetensors lacks; use a .npz file",
                      AMBI_NAME_TEXT(entry->name), ambi_dtype_name(dtype));
        else if (strcmp(entry->name, METADATA) == 0)
            ambi_fail(AMBI_VALUE_ERROR, "save: safetensors reserves the name '" METADATA "'");
        for (int64_t width = 0; width < width_of(entry) && ambi_ok(); width++)
            if (__builtin_add_overflow(begins[width], ambi_entry_bytes(entry), &begins[width]) ||
                begins[width] >= AMBI_DIM_LIMIT)
                ambi_fail(AMBI_VALUE_ERROR, "save: the tensors are too large for one file");
    }
}

static void print_header(ambi_text *text, const ambi_archive *archive) {
    int64_t begins[WIDEST_ELEMENT + 1] = {0};
    plan_data(archive, begins);
    /* Weights have PyTorch's layouts, and some readers ask for this word. */
    ambi_print(text, "{\"" METADATA "\":{\"format\":\"pt\"");
    for (int i = 0; i < archive->metadata.count; i++) {
        ambi_print(text, ",");
        ambi_print_json_string(text, archive->metadata.at[i].key);
        ambi_print(text, ":");
        ambi_print_json_string(text, archive->metadata.at[i].value);
    }
    ambi_print(text, "}");
    for (int i = 0; i < archive->entries.count && ambi_ok(); i++) {
        const ambi_entry *entry = &archive->entries.at[i];
        print_record(text, entry, begins[width_of(entry)]);
        begins[width_of(entry)] += ambi_entry_bytes(entry);
    }
    int64_t end = PREFIX_BYTES + (int64_t)text->length + 1;
    ambi_print(text, "}%*s", (int)(ambi_round_up(end, AMBI_ALIGNMENT) - end), "");
    if (text->length > AMBI_LARGEST_HEADER)
        ambi_fail(AMBI_VALUE_ERROR,
                  "save: the names and plain values take %zu bytes, more than the limit of %d; "
                  "keep long lists of numbers in tensors",
                  text->length, AMBI_LARGEST_HEADER);
}

void ambi_write_safetensors(ambi_writer *writer, const ambi_archive *archive) {
    ambi_text header = {0};
    print_header(&header, archive);
    ambi_write(writer, &(uint64_t){header.length}, PREFIX_BYTES);
    ambi_write(writer, header.chars, (int64_t)header.length);
    free(header.chars);
    for (int64_t width = WIDEST_ELEMENT; width > 0; width /= 2)
        for (int i = 0; i < archive->entries.count; i++)
            if (width_of(&archive->entries.at[i]) == width)
                ambi_write_tensor(writer, archive->entries.at[i].tensor);
}
