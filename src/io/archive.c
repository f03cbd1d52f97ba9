/* Archives, and loading one from a file of any format. */
#include "io/archive.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void destroy_archive(void *self) {
    ambi_archive *archive = self;
    for (int i = 0; i < archive->entries.count; i++)
        ambi_release(archive->entries.at[i].tensor);
    free(archive->entries.at);
    free(archive->metadata.at);
    ambi_arena_free(&archive->arena);
}

ambi_archive *ambi_archive_new(ambi_file_kind kind) {
    ambi_archive *archive =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *archive, destroy_archive)) : NULL;
    if (archive)
        archive->kind = kind;
    return archive;
}

bool ambi_check_count(const ambi_file *file, int64_t count) {
    return count <= AMBI_MOST_TENSORS ||
           ambi_file_fail(file, "it has more entries than the limit of %d", AMBI_MOST_TENSORS);
}

void ambi_archive_add(ambi_archive *archive, const char *name, ambi_tensor *tensor) {
    if (ambi_ok() && AMBI_PUSH(archive->entries, (ambi_entry){name, tensor}))
        ambi_retain(tensor);
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(const ambi_entry *const *)a)->name, (*(const ambi_entry *const *)b)->name);
}

const char *ambi_archive_seal(ambi_archive *archive) {
    if (!ambi_ok())
        return NULL;
    size_t count = (size_t)archive->entries.count;
    const ambi_entry **sorted = ambi_arena_new(&archive->arena, count * sizeof *sorted);
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &archive->entries.at[i];
    qsort(sorted, count, sizeof *sorted, by_name);
    archive->sorted = sorted;
    for (size_t i = 1; i < count; i++)
        if (by_name(&sorted[i - 1], &sorted[i]) == 0)
            return sorted[i]->name;
    return NULL;
}

/* Loading */

ambi_archive *ambi_read_archive(ambi_file *file) {
    ambi_archive *archive = ambi_archive_new(ambi_file_kind_of(file));
    if (!archive)
        return NULL;
    ambi_scope scope = ambi_scope_open();
    if (archive->kind == AMBI_FILE_SAFETENSORS)
        ambi_read_safetensors(file, archive);
    else if (archive->kind == AMBI_FILE_JSON)
        ambi_read_index(file, archive);
    else if (archive->kind == AMBI_FILE_NPY)
        ambi_read_npy(file, archive);
    else if (archive->kind == AMBI_FILE_NPZ)
        ambi_read_npz(file, archive);
    else
        ambi_file_refuse(file, "a .safetensors, .npy or .npz file");
    ambi_scope_close(scope);
    const char *repeated = ambi_archive_seal(archive);
    if (repeated)
        ambi_file_fail(file, "two tensors have the name '%s'", AMBI_NAME_TEXT(repeated));
    for (int i = 0; i < archive->entries.count; i++)
        archive->entries.at[i].tensor->per_rank = true;
    return ambi_ok() ? archive : NULL;
}

/* The checkpoint in the folder `path`, by the names that model hubs use, or else `path` itself. */
static const char *checkpoint_at(const char *path) {
    static const char *const names[] = {"model.safetensors", "model.safetensors.index.json"};
    for (int i = 0; path && path[0] && i < AMBI_COUNT(names); i++) {
        ambi_text text = {0};
        ambi_print(&text, "%s/%s", path, names[i]);
        const char *inside = ambi_text_finish(&text);
        if (access(inside, F_OK) == 0)
            return inside;
    }
    return path;
}

ambi_archive *ambi_load(const char *path) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_keep(scope, ambi_read_archive(ambi_file_open(checkpoint_at(path))));
}

/* Queries */

int ambi_archive_count(const ambi_archive *archive) {
    return archive ? archive->entries.count : 0;
}

static const ambi_entry *entry_at(const ambi_archive *archive, int index) {
    if (index >= 0 && index < ambi_archive_count(archive))
        return &archive->entries.at[index];
    ambi_fail(AMBI_INDEX_ERROR, "an archive of %d tensors has none at index %d",
              ambi_archive_count(archive), index);
    return NULL;
}

const char *ambi_archive_name(const ambi_archive *archive, int index) {
    const ambi_entry *entry = entry_at(archive, index);
    return entry ? entry->name : "";
}

static ambi_tensor *tensor_of(const ambi_entry *entry) {
    ambi_tensor *tensor = entry && ambi_ok() ? ambi_scope_hold(entry->tensor) : NULL;
    return tensor ? tensor : ambi_poison();
}

ambi_tensor *ambi_archive_tensor(const ambi_archive *archive, int index) {
    return tensor_of(entry_at(archive, index));
}

ambi_tensor *ambi_archive_find(const ambi_archive *archive, const char *name) {
    if (!ambi_ok())
        return ambi_poison();
    if (!archive || !name)
        return NULL;
    const ambi_entry *wanted = &(ambi_entry){name};
    const ambi_entry **found =
        bsearch(&wanted, archive->sorted, (size_t)archive->entries.count, sizeof wanted, by_name);
    return found ? tensor_of(*found) : NULL;
}

const char *ambi_archive_metadata(const ambi_archive *archive, const char *key) {
    for (int i = 0; archive && key && i < archive->metadata.count; i++)
        if (strcmp(archive->metadata.at[i].key, key) == 0)
            return archive->metadata.at[i].value;
    return NULL;
}
