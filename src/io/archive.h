/* What the formats of tensors share: the archive that a reader fills, and the list that a writer is
 * given. A reader checks all that it reads, and names the file in its errors. */
#pragma once

#include "base/containers.h"
#include "io/file.h"

/* The limits that docs/files.md states. */
enum {
    AMBI_LARGEST_HEADER = 100000000, /* of safetensors or an index, as in the reference reader */
    AMBI_LARGEST_NPY_HEADER = 65536,
    AMBI_MOST_TENSORS = 1000000, /* in a file, and as many items of metadata */
};

typedef struct {
    const char *name;
    ambi_tensor *tensor; /* owned */
} ambi_entry;

typedef struct {
    const char *key, *value;
} ambi_note;

struct ambi_archive {
    ambi_object object;
    ambi_file_kind kind;
    AMBI_LIST(ambi_entry) entries;
    AMBI_LIST(ambi_note) metadata;
    const ambi_entry **sorted; /* by name, once it is sealed */
    ambi_arena arena;          /* holds the texts, and `sorted` */
};

/* Reading */

ambi_archive *ambi_archive_new(ambi_file_kind kind);

/* Fails if a file has `count` of something, and that is too many. */
bool ambi_check_count(const ambi_file *file, int64_t count);

/* `name` must be in the archive's arena. */
void ambi_archive_add(ambi_archive *archive, const char *name, ambi_tensor *tensor);

/* Ends the adding. Returns a name that two entries have, or NULL. */
const char *ambi_archive_seal(ambi_archive *archive);

/* A sealed archive of the tensors in `file`, which is of a kind that holds some. */
ambi_archive *ambi_read_archive(ambi_file *file);

void ambi_read_safetensors(ambi_file *file, ambi_archive *archive);
void ambi_read_index(ambi_file *file, ambi_archive *archive);
void ambi_read_npy(ambi_file *file, ambi_archive *archive);
void ambi_read_npz(ambi_file *file, ambi_archive *archive);

/* Writing */

/* The kind of file that ambi_save makes of this path. */
ambi_file_kind ambi_kind_to_save(const char *path);

/* ambi_save, with an item for the metadata of a safetensors file unless `note` is NULL. */
void ambi_save_with(const char *path, const char *const *names, ambi_tensor *const *tensors,
                    int count, const ambi_note *note);

/* The tensors of `archive` are concrete or global, and their names are distinct and valid UTF-8. */
void ambi_write_safetensors(ambi_writer *writer, const ambi_archive *archive);
void ambi_write_npy(ambi_writer *writer, const ambi_entry *entry);
void ambi_write_npz(ambi_writer *writer, const ambi_archive *archive);

static inline int64_t ambi_entry_bytes(const ambi_entry *entry) {
    const ambi_array *array = &entry->tensor->array;
    return ambi_array_count(array) * ambi_dtypes[array->dtype].size;
}
