/* The .ambi file: a header, a program's description, its tensors and a checksum (docs/format.md).
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/blocking.h"
#include "base/memory.h"
#include "compiler/backends/target.h"
#include "dispatch/trace.h"
#include "io/file.h"
#include "io/program_format.h"
#include "io/ranks.h"
#include "ops/ops.h"

#include <ambi/optimize.h>

enum { ALIGNMENT = 64 };

typedef struct {
    char magic[8];
    uint64_t version, file_bytes, description_bytes;
} header;

/* Saving */

static int64_t size_of_file(const ambi_description *description) {
    int64_t size = ambi_round_up((int64_t)sizeof(header) + description->bytes.count, ALIGNMENT);
    for (int i = 0; i < description->tensors.count; i++) {
        ambi_tensor *x = description->tensors.at[i];
        ambi_dims shape = ambi_shape(x);
        size += ambi_round_up(ambi_stored_bytes(ambi_dtype_of(x), &shape), ALIGNMENT);
    }
    return size + (int64_t)sizeof(uint32_t);
}

static void write_file(const ambi_description *description, const char *path) {
    int count = description->tensors.count;
    ambi_tensor **tensors = AMBI_TEMPORARY(ambi_tensor *, count + 1);
    if (!tensors)
        return;
    for (int i = 0; i < count; i++)
        tensors[i] = ambi_tensor_alias(ambi_prepare(description->tensors.at[i]));
    ambi_writer *writer = ambi_writer_open_for(path, tensors, count);
    if (!writer)
        return;
    header start = {AMBI_PROGRAM_MAGIC, AMBI_FORMAT_VERSION, (uint64_t)size_of_file(description),
                    (uint64_t)description->bytes.count};
    writer->checksums = true;
    ambi_write(writer, &start, sizeof start);
    ambi_write(writer, description->bytes.at, description->bytes.count);
    for (int i = 0; i < count; i++) {
        ambi_write_padding(writer, ALIGNMENT);
        ambi_write_tensor(writer, tensors[i]);
    }
    ambi_write_padding(writer, ALIGNMENT);
    ambi_write(writer, &(uint32_t){writer->crc}, sizeof(uint32_t));
    ambi_writer_commit_together(writer);
}

void ambi_program_save_labelled(ambi_program *program, const char *path,
                                const ambi_labels *labels) {
    if (!program || !path)
        ambi_fail(AMBI_VALUE_ERROR, "program_save: the program or the path is NULL");
    ambi_check_suffix(path, AMBI_FILE_PROGRAM);
    if (!program || !ambi_ok())
        return;
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    ambi_description description = {0};
    ambi_describe_program(&description, program, labels);
    /* What would not open, as it is past a limit, is not written. */
    if (ambi_ok())
        ambi_program_described_by(description.bytes.at, description.bytes.count, NULL, NULL);
    if (ambi_ok())
        write_file(&description, path);
    else
        ambi_explain("; so the program cannot be saved");
    free(description.bytes.at);
    free(description.tensors.at);
    ambi_scope_close(scope);
    ambi_resume(mode);
}

void ambi_program_save(ambi_program *program, const char *path) {
    ambi_program_save_labelled(program, path, &(ambi_labels){0});
}

/* Loading */

typedef struct {
    ambi_file *file;
    int64_t next, end;
} tensor_reader;

static ambi_tensor *next_tensor(void *context, ambi_dtype dtype, const ambi_dims *shape) {
    tensor_reader *reader = context;
    int64_t start = reader->next, bytes = ambi_stored_bytes(dtype, shape);
    if (bytes < 0 || bytes > reader->end - start)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "a tensor goes past the end of the file");
    reader->next += ambi_round_up(bytes, ALIGNMENT);
    return ambi_file_tensor(reader->file, start, dtype, *shape);
}

/* A later version may change all that follows its number. */
static bool check_header(const ambi_file *file, const header *start) {
    if (start->version > AMBI_FORMAT_VERSION)
        return ambi_file_fail(
            file,
            "it is in version %llu of the format, and Ambi %s reads up to version "
            "%d; install a newer Ambi",
            (unsigned long long)start->version, ambi_version(), AMBI_FORMAT_VERSION);
    if (start->version == 0 || file->size < ALIGNMENT || start->file_bytes > (uint64_t)file->size)
        return ambi_file_fail(file, "it is cut short or damaged: it has %lld bytes, and says %llu",
                              (long long)file->size, (unsigned long long)start->file_bytes);
    if (start->file_bytes < (uint64_t)file->size || file->size % ALIGNMENT != sizeof(uint32_t) ||
        start->description_bytes > start->file_bytes - sizeof *start - sizeof(uint32_t))
        return ambi_file_fail(file, "it is damaged: its header does not fit its %lld bytes",
                              (long long)file->size);
    if (start->description_bytes > AMBI_MOST_DESCRIPTION_BYTES)
        return ambi_file_fail(file, "its description has more than %d bytes, which is the limit",
                              AMBI_MOST_DESCRIPTION_BYTES);
    return true;
}

static bool check_sum(const ambi_file *file) {
    uint32_t stored;
    int64_t bytes = file->size - (int64_t)sizeof stored;
    memcpy(&stored, file->data + bytes, sizeof stored);
    void *blocked = ambi_blocking_begin(bytes);
    uint32_t found = ambi_crc32(0, file->data, bytes);
    ambi_blocking_end(blocked);
    return found == stored || ambi_file_fail(file, "it is damaged: its checksum does not match");
}

static ambi_program *read_file(ambi_file *file) {
    header start = {0};
    if (ambi_file_kind_of(file) != AMBI_FILE_PROGRAM)
        ambi_file_refuse(file, "an Ambi program");
    memcpy(&start, file->data, (size_t)ambi_min64(file->size, sizeof start));
    if (!ambi_ok() || !check_header(file, &start) || !check_sum(file))
        return NULL;
    int64_t described = (int64_t)start.description_bytes;
    tensor_reader reader = {file, ambi_round_up((int64_t)sizeof start + described, ALIGNMENT),
                            file->size - (int64_t)sizeof(uint32_t)};
    ambi_program *program =
        ambi_program_described_by(file->data + sizeof start, described, next_tensor, &reader);
    if (program && reader.next != reader.end)
        ambi_fail(AMBI_VALUE_ERROR, "it goes on past its last tensor");
    const char *message;
    if (!ambi_ok() && ambi_context.status != AMBI_MEMORY_ERROR) {
        char reason[AMBI_MESSAGE_SIZE];
        ambi_take_error(&message);
        snprintf(reason, sizeof reason, "%s", message);
        ambi_file_fail(file, "%s", reason);
    }
    return ambi_ok() ? program : NULL;
}

ambi_program *ambi_program_load(const char *path) {
    if (!path)
        ambi_fail(AMBI_VALUE_ERROR, "program_load: the path is NULL");
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    ambi_file *file = ambi_ok() ? ambi_file_open(path) : NULL;
    ambi_program *program = file ? read_file(file) : NULL;
    for (const char *const *name = ambi_backend_names(); *name && program; name++)
        program = ambi_reopen_for(program, *name, NULL);
    ambi_resume(mode);
    return ambi_scope_keep(scope, ambi_ok() ? program : NULL);
}
