#include "kernels/elementwise.h"
#include "kernels/scalar/operators.h"
#include "kernels/simd/elementwise_map.inc"

#define F1(row, a) AMBI_JOIN(row_##row, T)(a, 0, path, &rare)
#define F2(row, a, b) AMBI_JOIN(row_##row, T)(a, b, path, &rare)
#define IF(test, a, b) AMBI_JOIN(choose, T)(test, a, b)
#define K(constant) ((T)(constant))
#define ZERO 0

#define DEFINE_LOOP(name, uses, expression)                                                        \
    AMBI_INLINE i32 AMBI_JOIN(element_##name, T)(ELEMENT_PARAMETERS) {                             \
        T g UNUSED = ((const T *)a)[i], x UNUSED = ((const T *)b)[i];                              \
        T y UNUSED = ((const T *)c)[i], z UNUSED = ((const T *)d)[i];                              \
        i32 rare = 0;                                                                              \
        T value = (expression);                                                                    \
        if (path != PATH_PROBE)                                                                    \
            ((T *)out)[i] = value;                                                                 \
        return rare;                                                                               \
    }                                                                                              \
    static void AMBI_JOIN(loop_##name, T)(LOOP_PARAMETERS) {                                       \
        if ((uses)&AMBI_USES_TWO_PATHS)                                                            \
            map_2(AMBI_JOIN(element_##name, T), 4, LOOP_ARGUMENTS);                                \
        else                                                                                       \
            map_1(AMBI_JOIN(element_##name, T), 4, LOOP_ARGUMENTS);                                \
    }

/* A gradient that reads only the head is one operator, or none, and needs no loop of its own. */
#define LOOP_IF_NEEDED(name, kinds, uses)                                                          \
    ((kinds)&AMBI_REAL && (uses) != 0 ? AMBI_JOIN(loop_##name, T) : NULL)

#define T f32
#include "kernels/simd/elementwise_gradients.inc"
#define T f64
#include "kernels/simd/elementwise_gradients.inc"

const ambi_elementwise_gradient_kernels AMBI_ISA_NAME(ambi_elementwise_gradient_loops) = {
    {[AMBI_FLOAT32] = &loops_f32, [AMBI_FLOAT64] = &loops_f64}};
