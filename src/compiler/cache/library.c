/* An entry of the cache is one file: the shared library, then its whole key, then a seal. The
 * loader ignores what follows the library. An entry is built in a workshop, a folder of its own,
 * and appears by one rename, so processes need no lock. */
#include "compiler/cache/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/locks.h"
#include "base/object.h"
#include "base/shared_objects.h"
#include "compiler/cache/folders.h"
#include "compiler/cache/toolchain.h"

#define ADVICE "Install GCC or Clang, or set AMBI_CC to a working C compiler"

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
    const char *source, *key;
    uint64_t compiler_hash, key_hash;
    ambi_entry_name name;
    ambi_toolchain toolchain;
} order;

/* Entries */

/* The contents of a regular file that nobody else can write, or NULL. They belong to the scope. */
static const char *read_own_file(const char *path, size_t *bytes) {
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stat facts;
    char *contents = NULL;
    if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && ambi_is_private(&facts) &&
        facts.st_size <= AMBI_CACHE_BYTES) {
        *bytes = (size_t)facts.st_size;
        contents = AMBI_TEMPORARY(char, facts.st_size);
        if (contents && read(file, contents, *bytes) != facts.st_size)
            contents = NULL;
    }
    close(file);
    return contents;
}

/* Not through stdio, whose buffer a child forked meanwhile would write again at its exit. */
static bool append(const char *path, const void *data, size_t bytes) {
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    errno = ENOSPC; /* which is why a write to a file would be short */
    bool written = write(file, data, bytes) == (ssize_t)bytes;
    return close(file) == 0 && written;
}

static bool seal_entry(const char *path, const char *library, size_t bytes, const char *key) {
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

static void *load_entry(const order *wanted, const char *cache) {
    const char *path = ambi_path_in(cache, wanted->name.chars);
    if (!ambi_ok() || !is_sealed(path, wanted->key))
        return NULL;
    utimensat(AT_FDCWD, path, NULL, 0);
    return ambi_open_shared_object(path, 0);
}

/* Building */

static void *complain(order *wanted, const char *what, const char *why) {
    snprintf(wanted->toolchain.complaint, sizeof wanted->toolchain.complaint, "%.200s: %.300s",
             what, why);
    return NULL;
}

/* The loader would crash on a library that is cut short. The table of sections comes last. */
static bool is_whole_library(const char *code, size_t bytes) {
    ElfW(Ehdr) header;
    if (bytes < sizeof header)
        return false;
    memcpy(&header, code, sizeof header);
    return !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_shoff && header.e_shoff <= bytes &&
           (size_t)header.e_shnum * header.e_shentsize <= bytes - header.e_shoff;
}

/* Gives the contents of `output`, which belong to the scope, or NULL. */
static const char *compile(order *wanted, bool portable, const char *workshop, const char *output,
                           size_t *bytes) {
    const char *source = ambi_path_in(workshop, "kernels.c");
    if (!ambi_ok() || !append(source, wanted->source, strlen(wanted->source)))
        return complain(wanted, source, strerror(errno));
    if (!(portable ? ambi_toolchain_compile_portable
                   : ambi_toolchain_compile)(&wanted->toolchain, source, output, workshop))
        return NULL;
    const char *code = chmod(output, 0600) == 0 ? read_own_file(output, bytes) : NULL;
    return code && is_whole_library(code, *bytes)
               ? code
               : complain(wanted, wanted->toolchain.path, "its output is not a whole library");
}

static void *build_in_workshop(order *wanted, const char *workshop, const char *cache) {
    size_t bytes = 0;
    const char *output = ambi_path_in(workshop, wanted->name.chars);
    const char *code = compile(wanted, false, workshop, output, &bytes);
    if (!code)
        return NULL;
    bool sealed = cache && seal_entry(output, code, bytes, wanted->key);
    void *handle = ambi_open_shared_object(output, 0);
    if (!handle)
        return complain(wanted, "the compiled code does not load", dlerror());
    if (sealed && rename(output, ambi_path_in(cache, wanted->name.chars)) == 0)
        ambi_trim_cache(cache);
    return handle;
}

/* With no `cache`, the library lives on only in memory. A compiler that has hung gets no more
 * tries, as each would take as long. */
static void *build(order *wanted, const char *cache) {
    static _Atomic uint64_t hung;
    if (!ambi_ok() || hung == wanted->compiler_hash)
        return NULL;
    const char *workshop = ambi_open_workshop(cache);
    if (!workshop)
        return complain(wanted, "there is no folder to build in", strerror(errno));
    void *handle = build_in_workshop(wanted, workshop, cache);
    ambi_remove_workshop(workshop);
    if (wanted->toolchain.timed_out)
        hung = wanted->compiler_hash;
    return handle;
}

/* Threads that want one library take turns, so that all but the first find it in the cache. The
 * only code that can come here during its own thread's turn is a signal handler's. */
static void *load_or_build(order *wanted, const char *cache) {
    static ambi_turn turns[64];
    static _Thread_local bool has_turn;
    ambi_turn *turn = has_turn ? NULL : &turns[wanted->key_hash % AMBI_COUNT(turns)];
    void *handle = load_entry(wanted, cache);
    if (handle || (turn && !ambi_take_turn(turn)))
        return handle;
    has_turn = true;
    handle = load_entry(wanted, cache);
    handle = handle ? handle : build(wanted, cache);
    has_turn = !turn;
    if (turn)
        ambi_end_turn(turn);
    return handle;
}

static void *obtain(order *wanted) {
    if (!ambi_toolchain_find(&wanted->toolchain))
        return NULL;
    complain(wanted, wanted->toolchain.path, "it has not finished an earlier run");
    ambi_text key = {0};
    ambi_toolchain_describe(&wanted->toolchain, &key);
    wanted->compiler_hash = ambi_hash(0, key.chars, key.length);
    ambi_print(&key, "%s", wanted->source);
    wanted->key_hash = ambi_hash(1, key.chars, key.length);
    snprintf(wanted->name.chars, sizeof wanted->name.chars, "%016" PRIx64 "%016" PRIx64 ".so",
             wanted->key_hash, ambi_hash(2, key.chars, key.length));
    wanted->key = ambi_text_finish(&key);

    const char *cache = ambi_cache_folder();
    void *handle = cache ? load_or_build(wanted, cache) : NULL;
    /* The cache may be read-only or full, or have filled up on the way. */
    return handle ? handle : build(wanted, NULL);
}

static void unload(void *self) {
    ambi_library *library = self;
    if (library->handle)
        ambi_close_shared_object(library->handle);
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
                  "results, more slowly, on the built-in kernels. " ADVICE ".",
                  wanted.toolchain.complaint);
    return NULL;
}

/* Libraries for other hosts */

static const void *build_portable(order *wanted, size_t *bytes) {
    const char *workshop = ambi_open_workshop(NULL);
    if (!workshop)
        return complain(wanted, "there is no folder to build in", strerror(errno));
    const char *code = compile(wanted, true, workshop, ambi_path_in(workshop, "kernels.so"), bytes);
    ambi_remove_workshop(workshop);
    return code;
}

const void *ambi_library_build_portable(const char *source, size_t *bytes) {
    order wanted = {.source = source};
    const void *code =
        ambi_ok() && ambi_toolchain_find(&wanted.toolchain) ? build_portable(&wanted, bytes) : NULL;
    ambi_check_cancellation();
    if (!code)
        ambi_fail(AMBI_RUNTIME_ERROR, "fused kernels cannot be compiled (%s). " ADVICE,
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
    errno = 0;
    library->memory_file = memfd_create("ambi-kernels", MFD_CLOEXEC);
    char name[PATH_MAX];
    snprintf(name, sizeof name, "/proc/self/fd/%d", library->memory_file);
    if (library->memory_file >= 0 && write(library->memory_file, code, bytes) == (ssize_t)bytes)
        library->handle = ambi_open_shared_object(name, 0);
    if (!library->handle && realpath(path, name)) {
        void *earlier = ambi_open_shared_object(name, RTLD_NOLOAD);
        if (earlier) {
            ambi_close_shared_object(earlier);
            ambi_fail(AMBI_RUNTIME_ERROR, "%s: kernels of this name are in use already", path);
            return NULL;
        }
        library->handle = ambi_open_shared_object(name, 0);
    }
    if (!library->handle) {
        const char *why = dlerror();
        ambi_fail(errno == ENOMEM ? AMBI_MEMORY_ERROR : AMBI_RUNTIME_ERROR,
                  "%s: the kernels do not load: %s", path, why ? why : strerror(errno));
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
    ambi_toolchain toolchain;
    if (!ambi_toolchain_find(&toolchain))
        return NULL;
    ambi_text command = {0};
    ambi_print(&command, "%s%s", toolchain.path, toolchain.arguments);
    return ambi_text_finish(&command);
}
