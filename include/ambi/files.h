/* Tensors in files: .safetensors, .npy and .npz. No file can run code.
 *
 * A file that is damaged, or of a kind that Ambi does not read, is an AMBI_VALUE_ERROR. What the
 * system refuses, such as a missing file or a full disk, is an AMBI_OS_ERROR. Both name the file.
 */
#ifndef AMBI_FILES_H
#define AMBI_FILES_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* The named tensors of a file, in the file's order. An object; see base.h. */
typedef struct ambi_archive ambi_archive;

/* The content decides the format. `path` may also be the index of a sharded checkpoint, or a folder
 * that holds one checkpoint. A .safetensors file is mapped, not copied, and writes to its tensors
 * never reach it. The one tensor of a .npy file has the name "". NULL after an error. */
ambi_archive *ambi_load(const char *path);

/* Names last as long as the archive. Tensors belong to the innermost scope, and may outlive it. */
int ambi_archive_count(const ambi_archive *archive);
const char *ambi_archive_name(const ambi_archive *archive, int index);
ambi_tensor *ambi_archive_tensor(const ambi_archive *archive, int index);

/* NULL, with no error, if no tensor has this name. */
ambi_tensor *ambi_archive_find(const ambi_archive *archive, const char *name);

/* A value in the metadata of a .safetensors file, or NULL. */
const char *ambi_archive_metadata(const ambi_archive *archive, const char *key);

/* The suffix, in any case, decides the format; with none of the three it is safetensors. A .npy
 * file takes one tensor, and `names` may then be NULL. The file is replaced at once or not at all.
 *
 * If a tensor is global, every rank makes the call, and the first to name a path writes it. */
void ambi_save(const char *path, const char *const *names, ambi_tensor *const *tensors, int count);

/* The `errno` behind this thread's latest AMBI_OS_ERROR. */
int ambi_os_error(void);

AMBI_END_API
#endif
