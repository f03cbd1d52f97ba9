/* Where a gradient rule is the user's, so that nothing is known of what it does. */
#pragma once

#include "ir/program.h"

/* Both look into nested blocks. */
bool ambi_is_opaque(const ambi_primitive *primitive, const void *attributes);
bool ambi_has_opaque_gradient(const ambi_program *program);
