/* The system's C compiler: finding it, telling it from others, and running it. */
#pragma once

#include <limits.h>

#include "base/containers.h"

typedef struct {
    char path[PATH_MAX];
    char arguments[1024]; /* the rest of AMBI_CC: nothing, or words that each follow a space */
    int milliseconds;     /* that one run may take */
    bool timed_out;
    char complaint[512]; /* why the last call failed */
} ambi_toolchain;

/* Finds AMBI_CC, or else the first of cc, gcc and clang on PATH. */
bool ambi_toolchain_find(ambi_toolchain *toolchain);

/* Prints all that decides, besides the source, what the compiler makes. Starts no process. */
void ambi_toolchain_describe(const ambi_toolchain *toolchain, ambi_text *text);

/* Builds a shared library. The paths are absolute, and other files may be left in `workshop`. The
 * macro AMBI_SUFFIX is empty. Only a stopped run or a lack of memory records an error. */
bool ambi_toolchain_compile(ambi_toolchain *toolchain, const char *source, const char *output,
                            const char *workshop);

/* The same with code for every instruction set, for which AMBI_SUFFIX is such as _avx2. */
bool ambi_toolchain_compile_portable(ambi_toolchain *toolchain, const char *source,
                                     const char *output, const char *workshop);
