/* The check on the input of binary cross-entropy. */
#pragma once

#include "ir/primitive.h"

/* (float32 or float64 x) -> a 0-d zero of that dtype, or an error if an element is outside [0, 1].
 * Adding the zero to a result keeps the check in a program. NaN passes. */
extern const ambi_primitive ambi_check_probabilities_primitive;
