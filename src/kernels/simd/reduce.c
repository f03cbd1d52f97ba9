#include "kernels/reduce.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/simd/flags.inc"

#define IS_NAN(x) (_Generic((x), f32 : isnan((f32)(x)), f64 : isnan((f64)(x)), default : 0) != 0)

/* `x`, or NaN if `other` is NaN. Done on the bits, as a second choice would not vectorise. */
#define KEEP_NAN(other, x)                                                                         \
    _Generic((x), f32                                                                              \
             : f32_of_bits(bits_of_f32((f32)(x)) | -(u32)IS_NAN(other)), f64                       \
             : f64_of_bits(bits_of_f64((f64)(x)) | -(u64)IS_NAN(other)), default                   \
             : (x))

AMBI_INLINE const void *row_of(const ambi_reduce_tile *tile, int64_t row) {
    return tile->data + row * tile->row_bytes;
}

typedef u8 truth;

#define T truth
#define COUNTER u8
#define LOWEST 0
#define HIGHEST 1
#define SETTLES
#include "kernels/simd/reduce_lane.inc"

#define T u8
#define COUNTER u8
#define LOWEST 0
#define HIGHEST UINT8_MAX
#include "kernels/simd/reduce_lane.inc"

#define T i32
#define COUNTER u32
#define ARITHMETIC
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#include "kernels/simd/reduce_lane.inc"

#define T i64
#define COUNTER u64
#define ARITHMETIC
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#include "kernels/simd/reduce_lane.inc"

#define T u64
#define COUNTER u64
#define LOWEST 0
#define HIGHEST UINT64_MAX
#include "kernels/simd/reduce_lane.inc"

#define T f32
#define COUNTER u32
#define ARITHMETIC
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#include "kernels/simd/reduce_lane.inc"

#define T f64
#define COUNTER u64
#define ARITHMETIC
#define LOWEST (-(f64)INFINITY)
#define HIGHEST ((f64)INFINITY)
#include "kernels/simd/reduce_lane.inc"

#define T c128
#define ARITHMETIC
#include "kernels/simd/reduce_lane.inc"

#define TOTALS(T) &sum_reducer_##T, &prod_reducer_##T
#define EXTREMES(T) &max_reducer_##T, &min_reducer_##T, &max_locator_##T, &min_locator_##T

const ambi_reduce_kernels AMBI_ISA_NAME(ambi_reducers) = {{
    [AMBI_BOOL] = {&max_reducer_truth, &min_reducer_truth, EXTREMES(truth)},
    [AMBI_UINT8] = {NULL, NULL, EXTREMES(u8)},
    [AMBI_INT32] = {TOTALS(i32), EXTREMES(i32)},
    [AMBI_INT64] = {TOTALS(i64), EXTREMES(i64)},
    [AMBI_UINT64] = {TOTALS(i64), EXTREMES(u64)},
    [AMBI_FLOAT32] = {TOTALS(f32), EXTREMES(f32)},
    [AMBI_FLOAT64] = {TOTALS(f64), EXTREMES(f64)},
    [AMBI_COMPLEX128] = {TOTALS(c128)},
}};
