/* The primitives that can be asked for by name. */
#pragma once

#include "ir/primitive.h"

/* NULL, and an error, for an unknown name. */
const ambi_primitive *ambi_find_primitive(const char *name);
