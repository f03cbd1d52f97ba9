/* Handing programs to backends. <ambi/backend.h> is for writing one. */
#ifndef AMBI_OPTIMIZE_H
#define AMBI_OPTIMIZE_H

#include <ambi/backend.h>
#include <ambi/program.h>

AMBI_BEGIN_API

/* Makes a backend known. It must last as long as the process. */
void ambi_backend_register(const ambi_backend *backend);

/* Loads a plug-in for good, and returns its backend's name, or NULL after an error. */
const char *ambi_backend_load(const char *path);

/* The known names, then NULL. They include those of plug-ins installed beside the library, which
 * are loaded on first use. The array belongs to the current scope. */
const char *const *ambi_backend_names(void);

/* A new program with the same arguments, results and gradients, in which the backend runs the
 * subgraphs that it takes. `options` is NULL, or holds names and values in turn, then NULL. */
ambi_program *ambi_program_optimize_for(ambi_program *program, const char *backend,
                                        const char *const *options);

/* A new program for arguments of these shapes. `shapes` has an item for each argument, or NULL to
 * leave one as it is; a size of -1 stays as it is too. */
ambi_program *ambi_program_specialize(ambi_program *program, const ambi_dims *const *shapes);

AMBI_END_API
#endif
