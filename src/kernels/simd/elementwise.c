#include "kernels/elementwise.h"

#include "kernels/scalar/operators.h"
#include "kernels/simd/elementwise_map.inc"

#define LOOPS_OF(type) static const ambi_dtype_loops AMBI_JOIN(loops, type)
#define NORMAL(value) (value)

#define TAKES(kinds, cost) ((kinds)&AMBI_REAL)
#define EXPRESSION(real, integer, complex) real
#define T f32
#include "kernels/simd/elementwise.inc"
#define T f64
#include "kernels/simd/elementwise.inc"
#undef TAKES
#undef EXPRESSION

#define TAKES(kinds, cost) ((kinds)&AMBI_EXACT)
#define EXPRESSION(real, integer, complex) integer
#define T i32
#define DIVIDES_BY_PRODUCTS
#include "kernels/simd/elementwise.inc"
#define T i64
#define DIVIDES_BY_PRODUCTS
#include "kernels/simd/elementwise.inc"
#define T u64
#include "kernels/simd/elementwise.inc"
#undef TAKES

#define TAKES(kinds, cost) ((kinds)&AMBI_INTEGER && (cost) <= AMBI_CHEAP)
#define T i8
#define DIVIDES_BY_PRODUCTS
#include "kernels/simd/elementwise.inc"
#define T i16
#define DIVIDES_BY_PRODUCTS
#include "kernels/simd/elementwise.inc"
#define T u8
#define DIVIDES_BY_PRODUCTS
#include "kernels/simd/elementwise.inc"
#define T u16
#define DIVIDES_BY_PRODUCTS
#include "kernels/simd/elementwise.inc"
#define T u32
#include "kernels/simd/elementwise.inc"
#undef TAKES
#undef NORMAL

/* Imported memory may hold any byte for true. */
typedef u8 truth;
#define NORMAL(value) ((value) != 0)
#define TAKES(kinds, cost) ((kinds)&AMBI_BOOLEAN && (cost) <= AMBI_CHEAP)
#define T truth
#include "kernels/simd/elementwise.inc"

const ambi_elementwise_kernels AMBI_ISA_NAME(ambi_elementwise_loops) = {{
    [AMBI_BOOL] = &loops_truth,
    [AMBI_INT8] = &loops_i8,
    [AMBI_INT16] = &loops_i16,
    [AMBI_INT32] = &loops_i32,
    [AMBI_INT64] = &loops_i64,
    [AMBI_UINT8] = &loops_u8,
    [AMBI_UINT16] = &loops_u16,
    [AMBI_UINT32] = &loops_u32,
    [AMBI_UINT64] = &loops_u64,
    [AMBI_FLOAT32] = &loops_f32,
    [AMBI_FLOAT64] = &loops_f64,
    [AMBI_COMPLEX64] = &ambi_loops_c64,
    [AMBI_COMPLEX128] = &ambi_loops_c128,
}};
