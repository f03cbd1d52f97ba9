/* Which outputs, carried values and inputs of branches and loops are needed. */
#pragma once

#include "compiler/simplify/simplifier.h"

/* By position. Only a node that has blocks and is needed has a use with a `node`. */
ambi_use *ambi_find_uses(const ambi_replay_plan *plan);
