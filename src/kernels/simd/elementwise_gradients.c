#include "kernels/elementwise.h"
#include "kernels/scalar/operators.h"

#define EXPRESSION(real, integer, complex) real
#define F1(row, a) AMBI_JOIN(row_##row, T)(a, 0)
#define F2(row, a, b) AMBI_JOIN(row_##row, T)(a, b)
#define IF(test, a, b) AMBI_JOIN(choose, T)(test, a, b)
#define K(constant) ((T)(constant))
#define ZERO 0

#define DEFINE_LOOP(name, expression)                                                              \
    AMBI_INLINE T AMBI_JOIN(rule, name)(T g, T x, T y, T z) {                                      \
        return (void)g, (void)x, (void)y, (void)z, (expression);                                   \
    }                                                                                              \
    static void AMBI_JOIN(loop, name)(char *const *data, const int64_t *row_strides, int64_t rows, \
                                      int64_t columns, void *scratch __attribute__((unused))) {    \
        AMBI_JOIN(map, T)(AMBI_JOIN(rule, name), data, row_strides, rows, columns);                \
    }

#define T f32
#include "kernels/simd/elementwise_gradients.inc"
#define T f64
#include "kernels/simd/elementwise_gradients.inc"

const ambi_elementwise_gradient_kernels AMBI_ISA_NAME(ambi_elementwise_gradient_loops) = {
    {[AMBI_FLOAT32] = &loops_f32, [AMBI_FLOAT64] = &loops_f64}};
