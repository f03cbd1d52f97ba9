/* Orders that take more than one sort. */
#pragma once

#include <ambi/tensor.h>

/* ambi_argsort of complex numbers. */
ambi_tensor *ambi_argsort_complex(ambi_tensor *x, int axis, bool descending);
