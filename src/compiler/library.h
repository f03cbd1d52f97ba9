/* Generated C, compiled by the system's compiler, cached on disk and loaded. */
#pragma once

#include <ambi/base.h>

typedef struct ambi_library ambi_library; /* an object; its code is unloaded with it */

/* The library belongs to the scope. If it cannot be built or loaded, this warns, once per process,
 * and returns NULL with no error recorded; the caller then uses the built-in kernels. */
ambi_library *ambi_library_build(const char *source);

/* NULL if there is no such function. */
void *ambi_library_function(const ambi_library *library, const char *name);

/* For reports: the compiler that is used, and the cache folder, or NULL if there is none. The text
 * belongs to the scope. */
const char *ambi_library_compiler(void);
const char *ambi_library_folder(void);
