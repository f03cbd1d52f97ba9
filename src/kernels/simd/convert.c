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

#define T i32
#include "kernels/simd/store.inc"
#define T i64
#include "kernels/simd/store.inc"
#define T u64
#include "kernels/simd/store.inc"
#define T f32
#include "kernels/simd/store.inc"
#define T f64
#include "kernels/simd/store.inc"
#define T c128
#include "kernels/simd/store.inc"

const ambi_convert_kernels AMBI_ISA_NAME(ambi_converters) = {
    .load =
        {
#define DTYPE(constant, name, type, kind, lane) [constant] = load_loop_##name,
#include "kernels/dtypes.def"
        },
    .store = {[AMBI_INT32] = stores_i32,
              [AMBI_INT64] = stores_i64,
              [AMBI_UINT64] = stores_u64,
              [AMBI_FLOAT32] = stores_f32,
              [AMBI_FLOAT64] = stores_f64,
              [AMBI_COMPLEX128] = stores_c128},
};
