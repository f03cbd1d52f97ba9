/* Ranges between numbers (ops/control/numbers.h), which in a trace may be lazy. */
#pragma once

#include <ambi/tensor.h>

ambi_tensor *ambi_arange_between(ambi_tensor *start, ambi_tensor *stop, ambi_tensor *step,
                                 ambi_dtype dtype);

ambi_tensor *ambi_linspace_between(ambi_tensor *start, ambi_tensor *stop, ambi_dim count,
                                   bool endpoint, ambi_dtype dtype);
