/* Each row of the table as a function of scalars in lane T. EXPRESSION picks the lane's column. */

#define ROW(name, arity, kinds, result, front, cost, real, integer, complex, ...)                  \
    AMBI_INLINE T AMBI_JOIN(row_##name, T)(T x __attribute__((unused)),                            \
                                           T y __attribute__((unused))) {                          \
        return (T)(EXPRESSION(real, integer, complex));                                            \
    }
#include "kernels/elementwise.def"
