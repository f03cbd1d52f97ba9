/* An entry of the cache is one file: the shared library, then its whole key, then a seal. The
 * loader ignores what follows the library. An entry is built in a workshop, a folder of its own,
 * and appears by one rename, so processes and threads need no lock. */
#include "compiler/cache/library.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/object.h"
#include "compiler/cache/toolchain.h"

#define WORKSHOP "ambi-build-"

enum {
    CACHE_BYTES = 128 << 20,
    NAME_DIGITS = 32,
    ABANDONED_SECONDS = 24 * 60 * 60,
};

struct ambi_library {
    ambi_object object;
    void *handle;
    const char *instruction_set; /* that its functions' names end in, or NULL */
    int memory_file;             /* that it was loaded from, or -1 */
};

typedef struct {
    uint64_t key_bytes;
    uint64_t checksum; /* of the library */
} seal;

typedef struct {
    char chars[NAME_DIGITS + sizeof ".so"];
} entry_name;

typedef struct {
    const char *source, *key;
    entry_name name;
    ambi_toolchain toolchain;
} order;

/* Paths belong to the scope. */
static char *join(const char *folder, const char *name) {
    ambi_text path = {0};
    ambi_print(&path, "%s/%s", folder, name);
    return (char *)ambi_text_finish(&path);
}

/* Folders */

static bool only_we_can_write(const struct stat *facts) {
    bool own_group = facts->st_gid == facts->st_uid; /* the custom of one group for each user */
    return facts->st_uid == geteuid() && !(facts->st_mode & S_IWOTH) &&
           (own_group || !(facts->st_mode & S_IWGRP));
}

static bool can_build_in(const char *folder) {
    struct statvfs volume;
    return statvfs(folder, &volume) == 0 && !(volume.f_flag & (ST_RDONLY | ST_NOEXEC)) &&
           (volume.f_bavail > 0 || volume.f_blocks == 0) && access(folder, W_OK | X_OK) == 0;
}

static char *wanted_folder(void) {
    const char *chosen = getenv("AMBI_CACHE_DIR"), *xdg = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen && *chosen)
        return join(chosen, "");
    if (xdg && *xdg == '/')
        return join(xdg, "ambi/");
    return home && *home == '/' ? join(home, ".cache/ambi/") : NULL;
}

const char *ambi_library_folder(void) {
    char *wanted = wanted_folder(), *folder = AMBI_TEMPORARY(char, PATH_MAX);
    if (!wanted || !ambi_ok())
        return NULL;
    for (char *slash = strchr(wanted + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(wanted, 0700);
        *slash = '/';
    }
    struct stat facts;
    bool usable = realpath(wanted, folder) && stat(folder, &facts) == 0 &&
                  only_we_can_write(&facts) && (facts.st_mode & S_IWUSR) && can_build_in(folder);
    return usable ? folder : NULL;
}

static const char *temporary_folder(void) {
    const char *choices[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (int i = 0; i < AMBI_COUNT(choices); i++)
        if (choices[i] && *choices[i] == '/' && can_build_in(choices[i]))
            return choices[i];
    return "/tmp";
}

static void remove_workshop(const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!listing)
        return;
    for (struct dirent *item; (item = readdir(listing));)
        unlinkat(descriptor, item->d_name, 0);
    closedir(listing);
    rmdir(path);
}

/* The bound on the cache's size */

typedef struct {
    entry_name name;
    time_t used;
    int64_t bytes;
} listed_entry;

static int most_recent_first(const void *a, const void *b) {
    time_t first = ((const listed_entry *)a)->used, second = ((const listed_entry *)b)->used;
    return (first < second) - (first > second);
}

static bool is_entry_name(const char *name) {
    return strspn(name, "0123456789abcdef") == NAME_DIGITS && !strcmp(name + NAME_DIGITS, ".so");
}

/* Removes the entries used least recently, and the workshops of killed processes. The folder may
 * hold other files, which stay. */
static void trim(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    AMBI_LIST(listed_entry) entries = {0};
    for (struct dirent *item; (item = readdir(listing));) {
        struct stat facts;
        if (fstatat(dirfd(listing), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (is_entry_name(item->d_name)) {
            listed_entry entry = {.used = facts.st_mtime, .bytes = facts.st_size};
            memcpy(entry.name.chars, item->d_name, sizeof entry.name.chars);
            (void)AMBI_PUSH(entries, entry);
        } else if (!strncmp(item->d_name, WORKSHOP, strlen(WORKSHOP)) &&
                   time(NULL) - facts.st_mtime > ABANDONED_SECONDS) {
            remove_workshop(join(folder, item->d_name));
        }
    }
    if (entries.count)
        qsort(entries.at, (size_t)entries.count, sizeof *entries.at, most_recent_first);
    int64_t bytes = 0;
    for (int i = 0; i < entries.count; i++)
        if ((bytes += entries.at[i].bytes) > CACHE_BYTES)
            unlinkat(dirfd(listing), entries.at[i].name.chars, 0);
    free(entries.at);
    closedir(listing);
}

/* Entries */

/* The contents of a regular file that nobody else can write, or NULL. They belong to the scope. */
static const char *read_own_file(const char *path, size_t *bytes) {
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stat facts;
    char *contents = NULL;
    if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && only_we_can_write(&facts) &&
        facts.st_size <= CACHE_BYTES) {
        *bytes = (size_t)facts.st_size;
        contents = AMBI_TEMPORARY(char, facts.st_size);
        if (contents && read(file, contents, *bytes) != facts.st_size)
            contents = NULL;
    }
    close(file);
    return contents;
}

static bool append(const char *path, const void *data, size_t bytes) {
    FILE *file = fopen(path, "ae");
    if (!file)
        return false;
    bool written = fwrite(data, 1, bytes, file) == bytes;
    return fclose(file) == 0 && written;
}

static bool seal_entry(const char *path, const char *key) {
    size_t bytes = 0;
    const char *library = chmod(path, 0600) == 0 ? read_own_file(path, &bytes) : NULL;
    if (!library)
        return false;
    seal mark = {strlen(key), ambi_hash(0, library, bytes)};
    return append(path, key, mark.key_bytes) && append(path, &mark, sizeof mark);
}

static bool is_sealed(const char *path, const char *key) {
    size_t bytes = 0, key_bytes = strlen(key);
    const char *entry = read_own_file(path, &bytes);
    if (!entry || bytes < key_bytes + sizeof(seal))
        return false;
    bytes -= key_bytes + sizeof(seal);
    seal mark = {key_bytes, ambi_hash(0, entry, bytes)};
    return !memcmp(entry + bytes, key, key_bytes) &&
           !memcmp(entry + bytes + key_bytes, &mark, sizeof mark);
}

static void *load_entry(const order *wanted, const char *folder) {
    const char *path = join(folder, wanted->name.chars);
    if (!is_sealed(path, wanted->key))
        return NULL;
    utimensat(AT_FDCWD, path, NULL, 0);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Building */

static void *complain(order *wanted, const char *what, const char *why) {
    snprintf(wanted->toolchain.complaint, sizeof wanted->toolchain.complaint, "%.200s: %.300s",
             what, why);
    return NULL;
}

static void *build_in_workshop(order *wanted, const char *workshop, const char *cache) {
    const char *source = join(workshop, "kernels.c"), *log = join(workshop, "log");
    const char *output = join(workshop, wanted->name.chars);
    if (!ambi_ok() || !append(source, wanted->source, strlen(wanted->source)))
        return complain(wanted, source, strerror(errno));
    if (!ambi_toolchain_compile(&wanted->toolchain, source, output, log))
        return NULL;
    bool sealed = cache && seal_entry(output, wanted->key);
    void *handle = dlopen(output, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return complain(wanted, "the compiled code does not load", dlerror());
    if (sealed && rename(output, join(cache, wanted->name.chars)) == 0)
        trim(cache);
    return handle;
}

/* With no `cache`, the library is built in a temporary folder, and lives on only in memory. */
static void *build(order *wanted, const char *cache) {
    char *workshop = join(cache ? cache : temporary_folder(), WORKSHOP "XXXXXX");
    if (!ambi_ok() || !mkdtemp(workshop))
        return complain(wanted, "there is no folder to build in", strerror(errno));
    void *handle = build_in_workshop(wanted, workshop, cache);
    remove_workshop(workshop);
    if (!handle)
        ambi_check_cancellation(); /* Ctrl-C ends the compiler too, which is not at fault */
    return handle;
}

static void *obtain(order *wanted) {
    if (!ambi_toolchain_find(&wanted->toolchain))
        return NULL;
    ambi_text key = {0};
    ambi_toolchain_describe(&wanted->toolchain, &key);
    ambi_print(&key, "%s", wanted->source);
    snprintf(wanted->name.chars, sizeof wanted->name.chars, "%016" PRIx64 "%016" PRIx64 ".so",
             ambi_hash(1, key.chars, key.length), ambi_hash(2, key.chars, key.length));
    wanted->key = ambi_text_finish(&key);

    const char *cache = ambi_library_folder();
    void *handle = cache ? load_entry(wanted, cache) : NULL;
    if (!handle && cache)
        handle = build(wanted, cache);
    /* The cache's volume may have filled up on the way. */
    return handle || !ambi_ok() ? handle : build(wanted, NULL);
}

static void unload(void *self) {
    ambi_library *library = self;
    if (library->handle)
        dlclose(library->handle);
    if (library->memory_file >= 0)
        close(library->memory_file);
}

static ambi_library *empty_library(void) {
    ambi_library *library =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *library, unload)) : NULL;
    if (library)
        library->memory_file = -1;
    return library;
}

ambi_library *ambi_library_build(const char *source) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    ambi_library *library = empty_library();
    if (!library)
        return NULL;
    order wanted = {.source = source};
    ambi_scope scope = ambi_scope_open();
    library->handle = obtain(&wanted);
    ambi_scope_close(scope);
    if (library->handle)
        return library;
    if (ambi_ok() && !atomic_flag_test_and_set(&warned))
        ambi_warn("fused kernels cannot be compiled (%s). Static programs will give the same "
                  "results, more slowly, on the built-in kernels. Install GCC or Clang, or set "
                  "AMBI_CC to the path of a working C compiler.",
                  wanted.toolchain.complaint);
    return NULL;
}

/* Libraries for other hosts */

static const void *build_portable(order *wanted, const char *workshop, size_t *bytes) {
    const char *source = join(workshop, "kernels.c"), *log = join(workshop, "log");
    const char *output = join(workshop, "kernels.so");
    if (!ambi_ok() || !append(source, wanted->source, strlen(wanted->source)))
        return complain(wanted, source, strerror(errno));
    if (!ambi_toolchain_compile_portable(&wanted->toolchain, source, output, log))
        return NULL;
    const char *code = chmod(output, 0600) == 0 ? read_own_file(output, bytes) : NULL;
    return code ? code : complain(wanted, output, "the compiler's output cannot be read");
}

const void *ambi_library_build_portable(const char *source, size_t *bytes) {
    order wanted = {.source = source};
    char *workshop = join(temporary_folder(), WORKSHOP "XXXXXX");
    const void *code = NULL;
    if (ambi_ok() && ambi_toolchain_find(&wanted.toolchain)) {
        if (mkdtemp(workshop)) {
            code = build_portable(&wanted, workshop, bytes);
            remove_workshop(workshop);
        } else {
            complain(&wanted, "there is no folder to build in", strerror(errno));
        }
    }
    ambi_check_cancellation();
    if (!code)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "fused kernels cannot be compiled (%s). Install GCC or Clang, or set AMBI_CC to "
                  "the path of a working C compiler",
                  wanted.toolchain.complaint);
    return ambi_ok() ? code : NULL;
}

/* The loader knows a library by its name, and maps its file. So a copy in memory is loaded, if the
 * system allows that: the file can then be replaced, and be loaded again while this one runs. */
ambi_library *ambi_library_open_portable(const char *path, const void *code, size_t bytes) {
    ambi_library *library = empty_library();
    if (!library)
        return NULL;
    library->instruction_set = ambi_instruction_set();
    library->memory_file = memfd_create("ambi-kernels", MFD_CLOEXEC);
    char name[PATH_MAX];
    snprintf(name, sizeof name, "/proc/self/fd/%d", library->memory_file);
    if (library->memory_file >= 0 && write(library->memory_file, code, bytes) == (ssize_t)bytes)
        library->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle && realpath(path, name)) {
        void *earlier = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
        if (earlier) {
            dlclose(earlier);
            ambi_fail(AMBI_RUNTIME_ERROR, "%s: kernels of this name are in use already", path);
            return NULL;
        }
        library->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
    if (!library->handle) {
        const char *why = dlerror();
        ambi_fail(AMBI_RUNTIME_ERROR, "%s: the kernels do not load: %s", path,
                  why ? why : strerror(errno));
    }
    return ambi_ok() ? library : NULL;
}

/* Queries */

void *ambi_library_function(const ambi_library *library, const char *name) {
    if (!library || !library->instruction_set)
        return library ? dlsym(library->handle, name) : NULL;
    char whole[128];
    snprintf(whole, sizeof whole, "%s_%s", name, library->instruction_set);
    return dlsym(library->handle, whole);
}

const char *ambi_library_compiler(void) {
    ambi_toolchain *toolchain = AMBI_TEMPORARY(ambi_toolchain, 1);
    return toolchain && ambi_toolchain_find(toolchain) ? toolchain->path : NULL;
}
