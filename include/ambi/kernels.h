/* A program's fused kernels, built ahead of time for a host that has no C compiler.
 *
 * Unlike a saved program, a file of kernels is machine code, to be trusted as any shared library
 * is. So Ambi never looks for one: it loads only the file that it is given here. */
#ifndef AMBI_KERNELS_H
#define AMBI_KERNELS_H

#include <ambi/program.h>

AMBI_BEGIN_API

/* Builds the kernels with the system's compiler, for every instruction set of this architecture. */
void ambi_program_save_kernels(ambi_program *program, const char *path);

/* Makes the program run on these kernels in calls that record no gradient. It must not have run
 * yet. A file that is damaged, or is for another program, version of Ambi or architecture, is an
 * AMBI_VALUE_ERROR, and leaves the program as it was. */
void ambi_program_load_kernels(ambi_program *program, const char *path);

AMBI_END_API
#endif
