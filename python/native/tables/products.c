/* Products of vectors and matrices. */
#include "native/table.h"

FUNCTION(ARRAY, matmul, "x1, x2, /",
         "The matrix product. Leading axes broadcast, and a vector counts as a row or a column.",
         ambi_matmul(TENSOR(0), TENSOR(1)))
