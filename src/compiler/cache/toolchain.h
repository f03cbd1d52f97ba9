/* The system's C compiler: finding it, telling it from others, and running it with no shell. */
#pragma once

#include <limits.h>

#include "base/containers.h"

typedef struct {
    char path[PATH_MAX];
    char complaint[512]; /* why the last call failed */
} ambi_toolchain;

/* Finds AMBI_CC, or else the first of cc, gcc and clang on PATH. */
bool ambi_toolchain_find(ambi_toolchain *toolchain);

/* Prints all that decides, besides the source, what the compiler makes. Starts no process. */
void ambi_toolchain_describe(const ambi_toolchain *toolchain, ambi_text *text);

/* Builds a shared library. The paths are absolute; the compiler's messages go to `log`. The macro
 * AMBI_SUFFIX is empty. */
bool ambi_toolchain_compile(ambi_toolchain *toolchain, const char *source, const char *output,
                            const char *log);

/* The same with code for every instruction set, for which AMBI_SUFFIX is such as _avx2.
 * It leaves object files beside `output`. */
bool ambi_toolchain_compile_portable(ambi_toolchain *toolchain, const char *source,
                                     const char *output, const char *log);
