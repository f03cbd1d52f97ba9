/* The backends that are known by name: `native`, those registered or loaded, and the plug-ins that
 * lie beside the library as ambi_backend_NAME.so. */
#pragma once

#include "compiler/backends/target.h"

/* The backend with these options, which are NULL or as for ambi_program_optimize_for. It belongs to
 * the scope; it is NULL after an error. */
ambi_target *ambi_find_target(const char *name, const char *const *options);

/* Fails unless the name is one of `known`, which ends with NULL. */
bool ambi_require_backend(const char *name, const char *const *known);
