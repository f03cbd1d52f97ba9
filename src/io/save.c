/* Saving tensors: the choice of a format, and the checks that all formats need. */
#include <string.h>

#include "io/archive.h"
#include "io/ranks.h"
#include "ops/ops.h"

ambi_file_kind ambi_kind_to_save(const char *path) {
    ambi_file_kind kind = ambi_file_kind_by_name(path);
    return kind == AMBI_FILE_UNKNOWN ? AMBI_FILE_SAFETENSORS : kind;
}

static bool is_utf8(const char *text) {
    for (int64_t left = (int64_t)strlen(text), length; left > 0; left -= length, text += length)
        if (!(length = ambi_utf8_length(text, left)))
            return false;
    return true;
}

/* A handle on the present data of `x`, which no other thread can take away meanwhile. */
static ambi_tensor *data_of(const char *name, ambi_tensor *x) {
    if (!name || !x)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "save: a name or a tensor is NULL");
    if (!is_utf8(name))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "save: the name '%s' is not UTF-8",
                          AMBI_NAME_TEXT(name));
    x = ambi_prepare(x);
    ambi_dims shape = ambi_shape(x);
    if (ambi_stored_bytes(ambi_dtype_of(x), &shape) < 0)
        ambi_fail(AMBI_VALUE_ERROR, "save: shape %s is too large", AMBI_DIMS_TEXT(shape));
    if (!ambi_ok())
        ambi_explain(" (while saving '%s')", AMBI_NAME_TEXT(name));
    return ambi_tensor_alias(x);
}

static ambi_archive *collect(const char *path, const char *const *names,
                             ambi_tensor *const *tensors, int count) {
    ambi_file_kind kind = ambi_kind_to_save(path);
    if (kind != AMBI_FILE_SAFETENSORS && kind != AMBI_FILE_NPY && kind != AMBI_FILE_NPZ)
        ambi_fail(AMBI_VALUE_ERROR,
                  "save: tensors go in .safetensors, .npy or .npz files, not %s%s",
                  strrchr(path, '.'),
                  kind == AMBI_FILE_PROGRAM ? "; a program has a save of its own" : "");
    else if (kind == AMBI_FILE_NPY && count != 1)
        ambi_fail(AMBI_VALUE_ERROR, "save: a .npy file holds one tensor, not %d", count);
    else if (count < 0 || count > AMBI_MOST_TENSORS)
        ambi_fail(AMBI_VALUE_ERROR, "save: a file holds from 0 to %d tensors, not %d",
                  AMBI_MOST_TENSORS, count);
    ambi_archive *archive = ambi_archive_new(kind);
    for (int i = 0; i < count && ambi_ok(); i++) {
        const char *name = names ? names[i] : kind == AMBI_FILE_NPY ? "" : NULL;
        ambi_archive_add(archive, name, data_of(name, tensors ? tensors[i] : NULL));
    }
    const char *repeated = ambi_archive_seal(archive);
    if (repeated)
        ambi_fail(AMBI_VALUE_ERROR, "save: two tensors have the name '%s'",
                  AMBI_NAME_TEXT(repeated));
    return ambi_ok() ? archive : NULL;
}

static void write_archive(const char *path, const ambi_archive *archive) {
    int count = archive->entries.count;
    ambi_tensor **tensors = AMBI_TEMPORARY(ambi_tensor *, count + 1);
    for (int i = 0; tensors && i < count; i++)
        tensors[i] = archive->entries.at[i].tensor;
    ambi_writer *writer = tensors ? ambi_writer_open_for(path, tensors, count) : NULL;
    if (!writer)
        return;
    if (archive->kind == AMBI_FILE_NPY)
        ambi_write_npy(writer, archive->entries.at);
    else if (archive->kind == AMBI_FILE_NPZ)
        ambi_write_npz(writer, archive);
    else
        ambi_write_safetensors(writer, archive);
    ambi_writer_commit_together(writer);
}

void ambi_save_with(const char *path, const char *const *names, ambi_tensor *const *tensors,
                    int count, const ambi_note *note) {
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "save: a program cannot write files; save outside it");
    ambi_scope scope = ambi_scope_open();
    bool recording = ambi_set_recording(false);
    ambi_archive *archive = collect(path, names, tensors, count);
    if (archive && (!note || AMBI_PUSH(archive->metadata, *note)))
        write_archive(path, archive);
    ambi_set_recording(recording);
    ambi_scope_close(scope);
}

void ambi_save(const char *path, const char *const *names, ambi_tensor *const *tensors, int count) {
    ambi_save_with(path, names, tensors, count, NULL);
}
