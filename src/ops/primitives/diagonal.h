/* The view along a diagonal. */
#pragma once

#include <ambi/tensor.h>

/* ambi_diagonal of two different axes that count from the start, as a view that can be written. */
ambi_tensor *ambi_diagonal_view(ambi_tensor *x, ambi_dim offset, int axis1, int axis2);
