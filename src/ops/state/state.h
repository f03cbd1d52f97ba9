/* Changes to a tensor's identity that language bindings need. */
#pragma once

#include <ambi/tensor.h>

/* A new leaf on the memory of `x`, or with its recipe. */
ambi_tensor *ambi_new_leaf(ambi_tensor *x);

/* Converts a leaf and its gradient in place. It stops sharing memory with other tensors. */
void ambi_set_dtype(ambi_tensor *x, ambi_dtype dtype);
