#include "kernels/optim.h"

#include <float.h>

/* The square root and the division after it share one slow unit, which is no wider in processors
 * with 512-bit vectors. There the root is found by Goldschmidt's iteration instead, to 2 ULP. */
AMBI_INLINE f32 root_f32(f32 x) {
#if AMBI_VECTOR_BYTES == 64
    f32 inverse = f32_of_bits(0x5f3759dfU - (bits_of_f32(x) >> 1));
    f32 root = x * inverse, half_inverse = 0.5F * inverse;
#pragma GCC unroll 3
    for (int turn = 0; turn < 3; turn++) {
        f32 error = muladd_f32(-root, half_inverse, 0.5F);
        root = muladd_f32(root, error, root);
        half_inverse = muladd_f32(half_inverse, error, half_inverse);
    }
    return x > FLT_MAX ? x : root;
#else
    return __builtin_sqrtf(x);
#endif
}

AMBI_INLINE f64 root_f64(f64 x) {
    return __builtin_sqrt(x);
}

#define T f32
#define NAME(name) name##_f32
#define BUILTIN(name) __builtin_##name##f
#define SMALLEST_NORMAL FLT_MIN
#include "kernels/simd/optim.inc"

#define T f64
#define NAME(name) name##_f64
#define BUILTIN(name) __builtin_##name
#define SMALLEST_NORMAL DBL_MIN
#include "kernels/simd/optim.inc"

const ambi_step_kernels AMBI_ISA_NAME(ambi_steps) = {bodies_f32, bodies_f64};
