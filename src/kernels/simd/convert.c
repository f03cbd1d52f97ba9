#include "kernels/convert.h"

#define LANE_INT32 i32
#define LANE_INT64 i64
#define LANE_UINT64 u64
#define LANE_FLOAT32 f32
#define LANE_FLOAT64 f64
#define LANE_COMPLEX128 c128

#define DTYPE(constant, name, type, kind, lane)                                                    \
    static void load_loop_##name(void *to, const void *from, int64_t count) {                      \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((LANE_##lane *)to)[i] =            \
            load_##name(((const type *)from)[i]);                                                  \
    }
#include "kernels/dtypes.def"
#undef DTYPE

typedef u8 truth;

#define T truth
#define LOAD load_bool
#include "kernels/simd/store.inc"
#define T u8
#define LOAD load_uint8
#include "kernels/simd/store.inc"
#define T i32
#define LOAD load_int32
#include "kernels/simd/store.inc"
#define T i64
#define LOAD load_int64
#include "kernels/simd/store.inc"
#define T u64
#define LOAD load_uint64
#include "kernels/simd/store.inc"
#define T f32
#define LOAD load_float32
#include "kernels/simd/store.inc"
#define T f64
#define LOAD load_float64
#include "kernels/simd/store.inc"
#define T c128
#define LOAD load_complex128
#include "kernels/simd/store.inc"

/* Few instruction sets convert 64-bit integers in vectors. Each half is put into the fraction of a
 * power of two, which is then taken away. Only the last addition rounds. */
AMBI_INLINE f64 f64_of_i64(i64 x) {
    f64 high = f64_of_bits(((u64)x >> 32 ^ 0x80000000) | bits_of_f64(0x1p84));
    f64 low = f64_of_bits(((u64)x & 0xffffffff) | bits_of_f64(0x1p52));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}

static void int64_to_float64(void *to, const void *from, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        ((f64 *)to)[i] = f64_of_i64(((const i64 *)from)[i]);
}

/* Bits that a float64 would lose are first rounded to odd, so that the result is rounded once. */
static void int64_to_float32(void *to, const void *from, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        i64 x = ((const i64 *)from)[i], odd = (x | ((x & 0x7ff) + 0x7ff)) & ~0x7ff;
        ((f32 *)to)[i] = (f32)f64_of_i64(((u64)x + (UINT64_C(1) << 53)) >> 54 ? odd : x);
    }
}

const ambi_convert_kernels AMBI_ISA_NAME(ambi_converters) = {
    .load =
        {
#define DTYPE(constant, name, type, kind, lane) [constant] = load_loop_##name,
#include "kernels/dtypes.def"
        },
    .store = {[AMBI_BOOL] = stores_truth,
              [AMBI_UINT8] = stores_u8,
              [AMBI_INT32] = stores_i32,
              [AMBI_INT64] = stores_i64,
              [AMBI_UINT64] = stores_u64,
              [AMBI_FLOAT32] = stores_f32,
              [AMBI_FLOAT64] = stores_f64,
              [AMBI_COMPLEX128] = stores_c128},
    .int64_to_float32 = int64_to_float32,
    .int64_to_float64 = int64_to_float64,
};
