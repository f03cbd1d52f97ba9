/* The functions that rows of the elementwise table call, each chosen by its argument's lane. */
#pragma once

#include "kernels/scalar/math.h"
