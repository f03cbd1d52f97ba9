/* Programs in Graphviz's language. */
#pragma once

#include "ir/program.h"

/* Each nested program is a cluster, and a write to a variable is a dashed edge. `names` is NULL, or
 * has an item for each port: NULL, or what to call a port that has no name of its own. */
void ambi_program_draw(ambi_text *text, const ambi_program *program, const char *const *names);
