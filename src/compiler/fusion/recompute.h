/* Trading a little work for memory. */
#pragma once

#include "ir/program.h"

/* Computes cheap, large values again instead of keeping them through a long wait. It may give the
 * program as it is. Simplifying would undo it. */
const ambi_program *ambi_recompute(const ambi_program *program);
