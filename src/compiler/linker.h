/* Where a program's generated loops get their code from. As a rule, that is ambi_library_build. */
#pragma once

#include "compiler/library.h"
#include "runtime/executable.h"

/* Gives the library that is built from `source`, which belongs to the scope, or NULL to have the
 * program run on the built-in kernels. A program without loops has an empty source. */
typedef struct {
    ambi_library *(*link)(void *context, const char *source);
    void *context;
} ambi_linker;

/* As ambi_fuse. */
ambi_program *ambi_fuse_with(ambi_program *program, ambi_linker linker);

/* As ambi_compile, but the executable is new, and belongs to the scope. */
ambi_executable *ambi_compile_with(ambi_program *program, ambi_linker linker);

/* The linker of those two. */
extern const ambi_linker ambi_default_linker;
