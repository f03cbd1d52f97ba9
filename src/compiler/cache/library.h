/* Generated C, compiled by the system's compiler, cached on disk and loaded. */
#pragma once

#include <ambi/base.h>

typedef struct ambi_library ambi_library; /* an object; its code is unloaded with it */

/* With these, a source defines each of its functions as AMBI_EXPORTED(name). */
#define AMBI_LIBRARY_MACROS                                                                        \
    "\n#define AMBI_JOIN(name, suffix) name##suffix"                                               \
    "\n#define AMBI_EXPAND(name, suffix) AMBI_JOIN(name, suffix)"                                  \
    "\n#define AMBI_EXPORTED(name) AMBI_EXPAND(name, AMBI_SUFFIX)\n"

/* The library belongs to the scope. If it cannot be built or loaded, this warns, once per process,
 * and returns NULL with no error recorded; the caller then uses the built-in kernels. While the
 * compiler runs, other threads do too, and an interruption or a cancellation is an error. */
ambi_library *ambi_library_build(const char *source);

/* The bytes of a shared library with code for every instruction set. They belong to the scope, and
 * are NULL after an error, which it is to have no working compiler. */
const void *ambi_library_build_portable(const char *source, size_t *bytes);

/* Loads such bytes, which the file at `path` begins with. NULL after an error. */
ambi_library *ambi_library_open_portable(const char *path, const void *code, size_t bytes);

/* NULL if there is no such function. */
void *ambi_library_function(const ambi_library *library, const char *name);

/* For reports: the compiler's command, which belongs to the scope, or NULL if there is none. */
const char *ambi_library_compiler(void);
