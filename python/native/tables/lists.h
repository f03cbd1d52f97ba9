/* For the rows of lists.def. */
#pragma once

#include "native/binding.h"
