/* Where a program's generated loops get their code from. */
#pragma once

#include "compiler/cache/library.h"

/* Gives the library that is built from `source`, which belongs to the scope, or NULL to have the
 * program run on the built-in kernels. A program without loops has an empty source. */
typedef struct {
    ambi_library *(*link)(void *context, const char *source);
    void *context;
} ambi_linker;

/* The one that calls ambi_library_build. */
extern const ambi_linker ambi_default_linker;
