#include "kernels/optim.h"

#include <float.h>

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
