/* Files in memory, tensors on them, and the errors that name them. */
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    LARGEST_COPIED = 1 << 20, /* a process may have only so many mappings */
    LONGEST_PATH_SHOWN = 600, /* leaves a message room for its cause */
};

/* Errors */

static _Thread_local struct {
    int number, path_length;
} os_error __attribute__((tls_model("initial-exec")));

void ambi_fail_os(const char *path, int number) {
    if (!ambi_ok())
        return;
    os_error.number = number;
    os_error.path_length = (int)strnlen(path, LONGEST_PATH_SHOWN);
    ambi_fail(AMBI_OS_ERROR, "%.*s: %s", os_error.path_length, path, strerror(number));
}

int ambi_os_error(void) {
    return os_error.number;
}

int ambi_os_error_path_length(void) {
    return os_error.path_length;
}

bool ambi_file_fail(const ambi_file *file, const char *format, ...) {
    if (!ambi_ok())
        return false;
    char text[AMBI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ambi_text path = {0};
    ambi_print_escaped(&path, file->path, "");
    ambi_fail(AMBI_VALUE_ERROR, "%.*s: %s", LONGEST_PATH_SHOWN, path.chars ? path.chars : "", text);
    free(path.chars);
    return false;
}

/* Files */

static void destroy_file(void *self) {
    ambi_file *file = self;
    if (file->mapped)
        munmap(file->data, (size_t)file->size);
    else
        ambi_buffer_free(file->data, ambi_max64(file->size, 1));
}

static void map_contents(ambi_file *file, int descriptor) {
    /* With no reserve, a file may be larger than the machine's memory. */
    void *data = mmap(NULL, (size_t)file->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                      descriptor, 0);
    file->mapped = data != MAP_FAILED;
    if (file->mapped)
        file->data = data;
    else
        ambi_fail_os(file->path, errno);
}

static void copy_contents(ambi_file *file, int descriptor) {
    file->data = ambi_buffer_new(ambi_max64(file->size, 1));
    for (int64_t done = 0; file->data && done < file->size && ambi_ok();) {
        ssize_t count = read(descriptor, file->data + done, (size_t)(file->size - done));
        if (count > 0)
            done += count;
        else if (count == 0)
            ambi_file_fail(file, "the file became shorter while it was being read");
        else if (errno != EINTR)
            ambi_fail_os(file->path, errno);
    }
}

ambi_file *ambi_file_open(const char *path) {
    if (!path)
        ambi_fail(AMBI_VALUE_ERROR, "the path of a file cannot be NULL");
    if (!path || !ambi_ok())
        return NULL;
    size_t length = strlen(path) + 1;
    ambi_file *file = ambi_scope_adopt(ambi_object_new(sizeof *file + length, destroy_file));
    if (!file)
        return NULL;
    memcpy(file->path, path, length);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* or a pipe would wait */
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        ambi_fail_os(path, errno);
    else if (S_ISDIR(status.st_mode))
        ambi_fail_os(path, EISDIR);
    else if (!S_ISREG(status.st_mode))
        ambi_file_fail(file, "this is a pipe or a device; copy its data to a file first");
    else {
        file->size = status.st_size;
        (file->size > LARGEST_COPIED ? map_contents : copy_contents)(file, descriptor);
    }
    if (descriptor >= 0)
        close(descriptor);
    return ambi_ok() ? file : NULL;
}

void ambi_file_forget(const ambi_file *file, int64_t offset, int64_t bytes) {
    if (!ambi_ok() || !file->mapped)
        return;
    int64_t page = sysconf(_SC_PAGESIZE);
    int64_t first = ambi_round_up(offset, page), end = (offset + bytes) / page * page;
    if (first < end)
        madvise(file->data + first, (size_t)(end - first), MADV_DONTNEED);
}

/* Tensors */

int64_t ambi_stored_bytes(ambi_dtype dtype, const ambi_dims *shape) {
    int64_t bytes = ambi_dtypes[dtype].size;
    bool empty = false;
    for (int axis = 0; axis < shape->count; axis++) {
        int64_t size = shape->at[axis];
        empty |= size == 0;
        /* An empty tensor has strides too, so its other sizes count. */
        if (size < 0 || __builtin_mul_overflow(bytes, ambi_max64(size, 1), &bytes) ||
            bytes >= AMBI_DIM_LIMIT)
            return -1;
    }
    return empty ? 0 : bytes;
}

bool ambi_mend_booleans(uint8_t *data, int64_t count) {
    bool changed = false;
    for (int64_t i = 0; i < count; i++) {
        if (data[i] > 1) {
            data[i] = 1;
            changed = true;
        }
    }
    return changed;
}

/* A function of its own, by which a storage is known to be part of a file. */
static void release_file(void *file) {
    ambi_release(file);
}

bool ambi_is_mapped(const ambi_tensor *x) {
    const ambi_storage *storage = x->storage;
    return storage && storage->release == release_file && ((ambi_file *)storage->context)->mapped;
}

void ambi_forget_pages(const ambi_tensor *x) {
    if (!ambi_is_mapped(x) || x->storage->borrowers || x->storage->version)
        return;
    const ambi_file *file = x->storage->context;
    ambi_file_forget(file, (uint8_t *)x->storage->data - file->data, x->storage->bytes);
}

static ambi_tensor *tensor_in_place(ambi_file *file, int64_t offset, int64_t bytes,
                                    ambi_dtype dtype, const ambi_dims *shape) {
    ambi_tensor *x = ambi_tensor_ghost(dtype, shape->at, (int)shape->count);
    if (ambi_ok())
        x->storage = ambi_storage_import(file->data + offset, release_file, ambi_retain(file));
    if (!ambi_ok())
        return ambi_poison();
    /* Nothing else writes to these bytes, so what is derived from them may be cached. */
    x->storage->foreign = false;
    x->storage->bytes = bytes;
    x->array.data = x->storage->data;
    return x;
}

ambi_tensor *ambi_file_tensor(ambi_file *file, int64_t offset, ambi_dtype dtype, ambi_dims shape) {
    if (!ambi_ok())
        return ambi_poison();
    int64_t bytes = ambi_stored_bytes(dtype, &shape);
    if (!ambi_file_has(file, offset, bytes)) {
        ambi_file_fail(file, "a %s tensor of shape %s does not fit; the file is cut or damaged",
                       ambi_dtype_name(dtype), AMBI_DIMS_TEXT(shape));
        return ambi_poison();
    }
    bool in_place = bytes > 0 && offset % ambi_stored_alignment(dtype) == 0;
    ambi_tensor *x = in_place ? tensor_in_place(file, offset, bytes, dtype, &shape)
                              : ambi_tensor_new(dtype, shape.at, (int)shape.count, false);
    if (!ambi_ok())
        return ambi_poison();
    uint8_t *data = x->array.data;
    if (!in_place) {
        memcpy(data, file->data + offset, (size_t)bytes);
        ambi_file_forget(file, offset, bytes);
    }
    if (dtype == AMBI_BOOL) {
        if (ambi_mend_booleans(data, bytes))
            ambi_storage_touch(x->storage);
        ambi_forget_pages(x);
    }
    return x;
}
