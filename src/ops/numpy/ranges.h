/* Ranges between numbers (ops/control/numbers.h), which in a trace may be lazy. */
#pragma once

#include <ambi/tensor.h>

/* The three are all integers or all floats. Integers may have all 64 bits, unless they are lazy. */
ambi_tensor *ambi_arange_between(ambi_tensor *start, ambi_tensor *stop, ambi_tensor *step,
                                 ambi_dtype dtype);
