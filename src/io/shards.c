/* A sharded checkpoint: a JSON index, whose "weight_map" names the file beside it of each tensor.
 */
#include <stdlib.h>
#include <string.h>

#include "io/archive.h"
#include "io/json.h"

typedef struct {
    const char *name, *shard;
    ambi_tensor *tensor;
} listing;

typedef AMBI_LIST(listing) listings;

static void read_listings(ambi_json *json, listings *list) {
    bool found = false;
    ambi_json_open(json, '{');
    for (const char *key; (key = ambi_json_key(json));) {
        if (strcmp(key, "weight_map") != 0) {
            ambi_json_skip(json);
            continue;
        }
        found = true;
        ambi_json_open(json, '{');
        for (const char *name; (name = ambi_json_key(json));)
            if (ambi_check_count(json->file, list->count + 1))
                (void)AMBI_PUSH(*list, (listing){name, ambi_json_string(json)});
    }
    ambi_json_finish(json);
    if (!found)
        ambi_file_fail(json->file, "this JSON has no \"weight_map\", so it is not the index of a "
                                   "sharded checkpoint");
}

/* With parts such as "." one file would have many names, and be held in memory once for each. */
static bool is_plain_path(const char *name) {
    for (const char *part = name, *end; part; part = *end ? end + 1 : NULL) {
        end = part + strcspn(part, "/");
        if (strspn(part, ".") == (size_t)(end - part))
            return false;
    }
    return ambi_is_printable(name);
}

/* Beside the index as it was named, since a hub's cache links each file to a blob elsewhere. */
static ambi_archive *read_shard(const ambi_file *index, const char *name) {
    if (!is_plain_path(strncmp(name, "./", 2) == 0 ? name + 2 : name))
        ambi_file_fail(index, "the shard '%s' is not a file in the index's folder",
                       AMBI_NAME_TEXT(name));
    const char *slash = strrchr(index->path, '/');
    ambi_text path = {0};
    ambi_print(&path, "%.*s%s", slash ? (int)(slash + 1 - index->path) : 0, index->path, name);
    ambi_file *file = ambi_file_open(ambi_text_finish(&path));
    if (file && ambi_file_kind_of(file) != AMBI_FILE_SAFETENSORS)
        ambi_file_refuse(file, "a shard in the safetensors format");
    return ambi_read_archive(file);
}

static int by_shard(const void *a, const void *b) {
    return strcmp((*(listing *const *)a)->shard, (*(listing *const *)b)->shard);
}

static void find_tensors(const ambi_file *index, const listings *list) {
    listing **sorted = ambi_ok() ? AMBI_TEMPORARY(listing *, list->count + 1) : NULL;
    if (!sorted)
        return;
    for (int i = 0; i < list->count; i++)
        sorted[i] = &list->at[i];
    qsort(sorted, (size_t)list->count, sizeof *sorted, by_shard);
    ambi_archive *shard = NULL;
    for (int i = 0; i < list->count && ambi_ok(); i++) {
        if (i == 0 || by_shard(&sorted[i - 1], &sorted[i]) != 0)
            shard = read_shard(index, sorted[i]->shard);
        if (!(sorted[i]->tensor = ambi_archive_find(shard, sorted[i]->name)))
            ambi_file_fail(index, "it lists '%s' in %s, which has no such tensor",
                           AMBI_NAME_TEXT(sorted[i]->name), sorted[i]->shard);
    }
}

void ambi_read_index(ambi_file *file, ambi_archive *archive) {
    if (file->size > AMBI_LARGEST_HEADER) {
        ambi_file_fail(file, "this JSON has more bytes than the limit of %d for an index",
                       AMBI_LARGEST_HEADER);
        return;
    }
    const char *text = (const char *)file->data;
    listings list = {0};
    read_listings(&(ambi_json){file, text, text + file->size, &archive->arena}, &list);
    find_tensors(file, &list);
    for (int i = 0; i < list.count; i++)
        ambi_archive_add(archive, list.at[i].name, list.at[i].tensor);
    free(list.at);
}
