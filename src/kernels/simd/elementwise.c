#include "kernels/elementwise.h"

#include "kernels/scalar/operators.h"

#define LOOP_PARAMETERS                                                                            \
    char *const *data, const int64_t *row_strides, int64_t rows, int64_t columns,                  \
        void *scratch __attribute__((unused))
#define LOOP_ARGUMENTS data, row_strides, rows, columns
#define IS_SAME false
#define IS_TEST true

#define KINDS AMBI_REAL
#define EXPRESSION(real, integer, complex) real
#define T f32
#include "kernels/simd/elementwise.inc"
#define T f64
#include "kernels/simd/elementwise.inc"
#undef KINDS
#undef EXPRESSION

#define KINDS AMBI_EXACT
#define EXPRESSION(real, integer, complex) integer
#define T i32
#include "kernels/simd/elementwise.inc"
#define T i64
#include "kernels/simd/elementwise.inc"
#define T u64
#include "kernels/simd/elementwise.inc"
#undef KINDS
#undef EXPRESSION

#define KINDS AMBI_COMPLEX
#define EXPRESSION(real, integer, complex) complex
#define T c128
#include "kernels/simd/elementwise.inc"

const ambi_elementwise_kernels AMBI_ISA_NAME(ambi_elementwise_loops) = {{
    [AMBI_INT32] = &loops_i32,
    [AMBI_INT64] = &loops_i64,
    [AMBI_UINT64] = &loops_u64,
    [AMBI_FLOAT32] = &loops_f32,
    [AMBI_FLOAT64] = &loops_f64,
    [AMBI_COMPLEX128] = &loops_c128,
}};
