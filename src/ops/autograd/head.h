/* head(output) stands for the output's gradient, and its flag, while a forward and a backward pass
 * are one program. An input could not have sizes that depend on data. No pass may move it, or what
 * reads it would end up among the forward nodes. */
#pragma once

#include "ir/primitive.h"

extern const ambi_primitive ambi_head_primitive;
