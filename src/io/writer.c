/* Writing a file so that it is replaced at once or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/blocking.h"
#include "base/memory.h"
#include "io/file.h"
#include "kernels/loop.h"

enum {
    BUFFER_BYTES = 1 << 16,
    SLAB_BYTES = 1 << 23, /* the most that is copied, or written between two polls */
    MOST_LINKS = 40,
    MOST_NAMES_TRIED = 1000,
};

typedef struct {
    ambi_writer shown;
    int descriptor, folder;
    bool direct;         /* a device or a pipe, which has nothing to replace */
    const char *name;    /* of the target in its folder */
    char temporary[64];  /* its name there meanwhile; empty while it has none */
    char path[PATH_MAX]; /* as it was given, for messages */
    char target[PATH_MAX];
    int64_t buffered;
    char buffer[BUFFER_BYTES];
} writer_state;

static void destroy_writer(void *self) {
    writer_state *w = self;
    if (w->temporary[0])
        unlinkat(w->folder, w->temporary, 0);
    if (w->descriptor >= 0)
        close(w->descriptor);
    if (w->folder >= 0)
        close(w->folder);
}

/* `result` is that of a system call. */
static bool succeeds(const writer_state *w, int64_t result) {
    if (result < 0)
        ambi_fail_os(w->path, errno);
    return result >= 0;
}

/* Opening */

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static void follow_links(writer_state *w) {
    char link[PATH_MAX];
    for (int turn = 0; turn < MOST_LINKS; turn++) {
        ssize_t length = readlink(w->target, link, sizeof link);
        if (length <= 0)
            return;
        const char *slash = strrchr(w->target, '/');
        ssize_t kept = link[0] == '/' || !slash ? 0 : slash + 1 - w->target;
        if (kept + length >= PATH_MAX) {
            ambi_fail_os(w->path, ENAMETOOLONG);
            return;
        }
        memcpy(w->target + kept, link, (size_t)length);
        w->target[kept + length] = '\0';
    }
    ambi_fail_os(w->path, ELOOP);
}

static void open_folder(writer_state *w) {
    char *slash = strrchr(w->target, '/');
    w->name = slash ? slash + 1 : w->target;
    if (slash)
        *slash = '\0';
    const char *folder = !slash ? "." : slash == w->target ? "/" : w->target;
    if (!w->name[0])
        ambi_fail_os(w->path, slash ? EISDIR : ENOENT);
    else
        succeeds(w, w->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/* Makes the temporary file under a free name, or gives one to the open file that has none. */
static void name_temporary(writer_state *w, mode_t mode) {
    static _Atomic unsigned serial;
    char name[sizeof w->temporary], self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", w->descriptor);
    int result = -1;
    for (int tried = 0; tried < MOST_NAMES_TRIED; tried++) {
        snprintf(name, sizeof name, ".ambi-%ld-%u.tmp", (long)getpid(), serial++);
        if (w->descriptor >= 0)
            result = linkat(AT_FDCWD, self, w->folder, name, AT_SYMLINK_FOLLOW);
        else
            result = w->descriptor =
                openat(w->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (result >= 0 || errno != EEXIST)
            break;
    }
    if (succeeds(w, result))
        memcpy(w->temporary, name, sizeof name);
}

/* Where the file system allows it, the file has no name until it is complete, so that even a
 * process that is killed leaves nothing behind. */
static void open_temporary(writer_state *w, const struct stat *old) {
    mode_t mode = old ? 0600 : 0666;
    if (access("/proc/self/fd", X_OK) == 0)
        w->descriptor = openat(w->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (w->descriptor < 0)
        name_temporary(w, mode);
    if (!old || !ambi_ok())
        return;
    /* Only root can give a file away, and a group's rights must not pass to another group. */
    bool keeps_group = fchown(w->descriptor, old->st_uid, old->st_gid) == 0 ||
                       fchown(w->descriptor, (uid_t)-1, old->st_gid) == 0;
    fchmod(w->descriptor, old->st_mode & (keeps_group ? 0777 : 0707));
}

static void open_target(writer_state *w) {
    struct stat old;
    bool exists = stat(w->path, &old) == 0;
    if (!exists && errno != ENOENT) {
        ambi_fail_os(w->path, errno);
        return;
    }
    if (exists && !S_ISREG(old.st_mode)) {
        w->direct = true;
        succeeds(w, w->descriptor = open(w->path, O_WRONLY | O_CLOEXEC));
        return;
    }
    /* A rename would replace even a file that is protected from writes. */
    if (exists && !succeeds(w, faccessat(AT_FDCWD, w->path, W_OK, AT_EACCESS)))
        return;
    follow_links(w);
    if (ambi_ok())
        open_folder(w);
    if (ambi_ok())
        open_temporary(w, exists ? &old : NULL);
}

ambi_writer *ambi_writer_open(const char *path) {
    if (!path)
        ambi_fail(AMBI_VALUE_ERROR, "the path of a file cannot be NULL");
    else if (strlen(path) >= PATH_MAX)
        ambi_fail_os(path, ENAMETOOLONG);
    writer_state *w = path && ambi_ok() ? ambi_object_new(sizeof *w, destroy_writer) : NULL;
    if (!w)
        return NULL;
    w->descriptor = w->folder = -1;
    if (!ambi_scope_adopt(w))
        return NULL;
    memcpy(w->path, path, strlen(path) + 1);
    memcpy(w->target, path, strlen(path) + 1);
    open_target(w);
    return ambi_ok() ? &w->shown : NULL;
}

/* Writing */

/* At `offset`, or at the end if that is negative. */
static void write_through(writer_state *w, const char *data, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes && ambi_ok();) {
        size_t wanted = (size_t)ambi_min64(bytes - done, SLAB_BYTES);
        void *blocking = ambi_blocking_begin(w->direct ? INT64_MAX : (int64_t)wanted);
        ssize_t count = offset < 0 ? write(w->descriptor, data + done, wanted)
                                   : pwrite(w->descriptor, data + done, wanted, offset + done);
        int number = errno;
        ambi_blocking_end(blocking);
        if (count > 0)
            done += count;
        else if (count == 0 || number != EINTR)
            ambi_fail_os(w->path, count == 0 ? ENOSPC : number);
        ambi_poll();
    }
}

static void flush(writer_state *w) {
    write_through(w, w->buffer, w->buffered, -1);
    w->buffered = 0;
}

void ambi_write(ambi_writer *writer, const void *data, int64_t bytes) {
    if (!ambi_ok() || bytes == 0)
        return;
    writer_state *w = (writer_state *)writer;
    if (writer->checksums)
        writer->crc = ambi_crc32(writer->crc, data, bytes);
    writer->position += bytes;
    if (w->buffered + bytes > BUFFER_BYTES)
        flush(w);
    if (bytes > BUFFER_BYTES) {
        write_through(w, data, bytes, -1);
        return;
    }
    memcpy(w->buffer + w->buffered, data, (size_t)bytes);
    w->buffered += bytes;
}

void ambi_write_padding(ambi_writer *writer, int64_t alignment) {
    while (ambi_ok() && writer->position % alignment)
        ambi_write(writer, "", 1);
}

void ambi_write_at(ambi_writer *writer, int64_t offset, const void *data, int64_t bytes) {
    if (!ambi_ok())
        return;
    writer_state *w = (writer_state *)writer;
    int64_t flushed = writer->position - w->buffered;
    if (offset >= flushed) {
        memcpy(w->buffer + (offset - flushed), data, (size_t)bytes);
        return;
    }
    flush(w);
    write_through(w, data, bytes, offset);
}

void ambi_write_array(ambi_writer *writer, const ambi_array *array) {
    int64_t size = ambi_dtypes[array->dtype].size, bytes = ambi_array_count(array) * size;
    if (!ambi_ok() || bytes == 0 || ambi_array_is_dense(array)) {
        ambi_write(writer, array->data, bytes);
        return;
    }
    if (bytes <= SLAB_BYTES) {
        ambi_scope scope = ambi_scope_open();
        ambi_write(writer, ambi_tensor_clone(array, array->dtype)->array.data, bytes);
        ambi_scope_close(scope);
        return;
    }
    /* Some rows at a time; a single row goes on without its first axis. */
    ambi_dims shape = ambi_array_shape(array);
    int64_t rows = shape.at[0], step = ambi_max64(SLAB_BYTES / (bytes / rows), 1);
    for (int64_t row = 0; row < rows && ambi_ok(); row += step) {
        shape.at[0] = ambi_min64(step, rows - row);
        int skipped = shape.at[0] == 1;
        ambi_array slab = {(char *)array->data + row * array->strides[0] * size, array->dtype,
                           array->ndim - skipped, shape.at + skipped, array->strides + skipped};
        ambi_write_array(writer, &slab);
    }
}

/* Committing */

static int synchronize(int descriptor) {
    void *blocking = ambi_blocking_begin(INT64_MAX);
    int result = fsync(descriptor), number = errno;
    ambi_blocking_end(blocking);
    errno = number;
    return result < 0 && number == EINVAL ? 0 : result; /* the file system has no such thing */
}

bool ambi_writer_commit(ambi_writer *writer) {
    if (!ambi_ok())
        return false;
    writer_state *w = (writer_state *)writer;
    flush(w);
    if (w->direct || !ambi_ok() || !succeeds(w, synchronize(w->descriptor)))
        return ambi_ok();
    if (!w->temporary[0])
        name_temporary(w, 0);
    if (!ambi_ok() || !succeeds(w, renameat(w->folder, w->temporary, w->folder, w->name)))
        return false;
    w->temporary[0] = '\0';
    /* This makes the rename last. The file is in place already, so a failure here is not one. */
    int folder = openat(w->folder, ".", O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        synchronize(folder);
        close(folder);
    }
    return true;
}
