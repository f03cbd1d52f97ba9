/* For the rows of effects.def. */
#pragma once

#include "native/binding.h"
