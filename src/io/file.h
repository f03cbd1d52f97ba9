/* What every format stands on: files in memory, atomic writes, and telling kinds of file apart.
 *
 * Files and writers are objects of the innermost scope, and NULL after an error. All functions here
 * do nothing once an error is pending, so a reader or a writer needs one check at its end. */
#pragma once

#include <ambi/files.h>

#include "base/printable.h"
#include "tensor/tensor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold numbers as memory does");

/* Errors */

/* Records an AMBI_OS_ERROR: "PATH: No such file or directory". */
void ambi_fail_os(const char *path, int number);

/* How much of the latest such message is the path. */
int ambi_os_error_path_length(void);

/* Reading */

/* A private mapping, or for a small file a copy. Writes to it never reach the file. */
typedef struct {
    ambi_object object;
    uint8_t *data; /* aligned to 64 bytes */
    int64_t size;
    bool mapped;
    char path[];
} ambi_file;

ambi_file *ambi_file_open(const char *path);

/* Records an AMBI_VALUE_ERROR, "PATH: ...", and returns false. */
bool ambi_file_fail(const ambi_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool ambi_file_has(const ambi_file *file, int64_t offset, int64_t bytes) {
    return offset >= 0 && bytes >= 0 && offset <= file->size && bytes <= file->size - offset;
}

/* The bytes of a dense tensor, or -1 if a size is negative or too large. It records no error. */
int64_t ambi_stored_bytes(ambi_dtype dtype, const ambi_dims *shape);

/* A dense tensor on the bytes from `offset` on, or on a copy if they are misaligned. Its bounds are
 * checked, and booleans are made 0 or 1. It keeps the file open, and counts as having memory of its
 * own, so no two tensors may be taken from the same bytes. */
ambi_tensor *ambi_file_tensor(ambi_file *file, int64_t offset, ambi_dtype dtype, ambi_dims shape);

/* Gives back the pages of a part that has been read, and has not been written to. */
void ambi_file_forget(const ambi_file *file, int64_t offset, int64_t bytes);

/* Whether `x` is on a mapping. If it is, and has never been written to, the second gives back its
 * pages, which are read again when they are needed. */
bool ambi_is_mapped(const ambi_tensor *x);
void ambi_forget_pages(const ambi_tensor *x);

/* The size of an element, or of the parts of a complex one. */
static inline int64_t ambi_stored_alignment(ambi_dtype dtype) {
    return ambi_dtypes[dtype].size / (ambi_is_kind(dtype, AMBI_COMPLEX) ? 2 : 1);
}

/* Makes each byte 0 or 1, as kernels expect. Returns whether that changed any. */
bool ambi_mend_booleans(uint8_t *data, int64_t count);

/* Kinds of file */

#define AMBI_PROGRAM_MAGIC "\211AMBI\r\n\032" /* the first 8 bytes of a .ambi file */

typedef enum {
    AMBI_FILE_UNKNOWN,
    AMBI_FILE_EMPTY,
    AMBI_FILE_PROGRAM,
    AMBI_FILE_SAFETENSORS,
    AMBI_FILE_JSON, /* such as the index of a sharded checkpoint */
    AMBI_FILE_NPY,
    AMBI_FILE_NPZ,
    AMBI_FILE_PYTORCH,
    AMBI_FILE_PICKLE,
    AMBI_FILE_LFS_POINTER,
    AMBI_FILE_ONNX,
    AMBI_FILE_GGUF,
    AMBI_FILE_HDF5,
    AMBI_FILE_GZIP,
    AMBI_FILE_HTML,
} ambi_file_kind;

/* By the content alone. */
ambi_file_kind ambi_file_kind_of(const ambi_file *file);

/* Fails, saying what the file is and what to do with it. `wanted` is such as "an Ambi program". */
void ambi_file_refuse(const ambi_file *file, const char *wanted);

/* By the suffix alone, in upper or lower case. */
ambi_file_kind ambi_file_kind_by_name(const char *path);

/* Fails if the path has the suffix of another kind, as that would mislead whoever reads it. */
void ambi_check_suffix(const char *path, ambi_file_kind kind);

/* Writing */

/* Continues the CRC-32 of zip and zlib, which starts from 0. */
uint32_t ambi_crc32(uint32_t crc, const void *data, int64_t bytes);

/* Writes to a temporary file, which takes the place of `path` when it is committed, and is removed
 * if it never is. A symbolic link is followed, and a file that is replaced passes on its
 * permissions. A device or a pipe is written to directly. */
typedef struct {
    ambi_object object;
    int64_t position; /* the bytes written so far */
    bool checksums;   /* set it, and each write is folded into `crc` */
    uint32_t crc;
    bool shared;        /* with the other ranks of the job; see ranks.h */
    const bool *writes; /* if tensors are global, says by rank which have a file */
} ambi_writer;

ambi_writer *ambi_writer_open(const char *path);
void ambi_write(ambi_writer *writer, const void *data, int64_t bytes);

/* Zeros up to the next multiple of `alignment`. */
void ambi_write_padding(ambi_writer *writer, int64_t alignment);

/* The elements in C order. An array that is not dense is copied a few megabytes at a time. */
void ambi_write_array(ambi_writer *writer, const ambi_array *array);

/* Overwrites earlier bytes, and changes neither `position` nor `crc`. It may fail on a pipe. */
void ambi_write_at(ambi_writer *writer, int64_t offset, const void *data, int64_t bytes);

/* Flushes the file to the disk, and renames it. Returns whether all went well. */
bool ambi_writer_commit(ambi_writer *writer);
