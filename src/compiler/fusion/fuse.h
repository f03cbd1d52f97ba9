/* The fusion pass. */
#pragma once

#include "compiler/cache/linker.h"
#include "ir/program.h"

/* Turns runs of elementwise nodes, with the row reductions among them or the product or convolution
 * before them, into generated loops. If the linker has no code for them, as without a C compiler,
 * it returns the program as it is. */
ambi_program *ambi_fuse(ambi_program *program, ambi_linker linker);
