/* For the rows of guard.def. */
#pragma once

#include "native/binding.h"
