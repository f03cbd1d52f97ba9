/* From a program to its executable: the passes, in their order.
 *
 * Each pass returns a program that belongs to the scope and has passed the verifier, or NULL after
 * an error; given NULL, it returns NULL. Ports and outputs keep their positions. */
#pragma once

#include "compiler/cache/linker.h"
#include "runtime/executable.h"

/* The program's executable, made on first use and kept with it. */
const ambi_executable *ambi_compile(ambi_program *program);

/* The same, but the executable is new, and belongs to the scope. */
ambi_executable *ambi_compile_with(ambi_program *program, ambi_linker linker);
