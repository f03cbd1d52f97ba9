/* A plug-in of <ambi/backend.h>, as a target. */
#pragma once

#include <ambi/backend.h>

#include "compiler/backends/target.h"

/* `options` has names and values in turn, then NULL, and is copied. The target belongs to the
 * scope; it is NULL after an error. */
ambi_target *ambi_plugin_target(const ambi_backend *backend, const char *const *options);
