/* For the rows of gradients.def. */
#pragma once

#include "native/binding.h"
