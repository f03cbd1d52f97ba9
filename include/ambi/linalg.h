/* Matrix products. Operands of any layout are read in place. Half types accumulate in float32. */
#ifndef AMBI_LINALG_H
#define AMBI_LINALG_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* NumPy's matmul: the last two axes hold matrices, and the others broadcast. A vector counts as a
 * row on the left and as a column on the right, and the result lacks that axis. */
ambi_tensor *ambi_matmul(ambi_tensor *a, ambi_tensor *b);

/* x weight^T + bias, for x [..., in] and weight [out, in]. `bias` may be NULL. */
ambi_tensor *ambi_linear(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias);

AMBI_END_API
#endif
