/* For the rows of blocks.def. */
#pragma once

#include "native/binding.h"
