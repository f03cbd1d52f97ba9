/* For the rows of numbers.def. */
#pragma once

#include "native/binding.h"
