/* The gradient loops of the real lane T. */

/* Each row as a function of scalars. */
#define ROW(name, arity, kinds, result, front, cost, paths, real, ...)                             \
    AMBI_INLINE T AMBI_JOIN(row_##name, T)(T x UNUSED, T y UNUSED, int path UNUSED, i32 *found) {  \
        i32 rare = 0;                                                                              \
        T value = (T)(real);                                                                       \
        *found |= rare;                                                                            \
        return value;                                                                              \
    }
#include "kernels/elementwise.def"

AMBI_INLINE T AMBI_JOIN(choose, T)(T test, T a, T b) {
    return test != 0 ? a : b;
}

#define ROW(name, arity, kinds, result, front, cost, paths, real, integer, complex, grad_x,        \
            grad_y)                                                                                \
    DEFINE_LOOP(name##_0, AMBI_USED_BY_0_##name, grad_x)                                           \
    DEFINE_LOOP(name##_1, AMBI_USED_BY_1_##name, grad_y)
#include "kernels/elementwise.def"

static const ambi_gradient_loops AMBI_JOIN(loops, T) = {{
#define ROW(name, arity, kinds, ...)                                                               \
    {LOOP_IF_NEEDED(name##_0, kinds, AMBI_USED_BY_0_##name),                                       \
     LOOP_IF_NEEDED(name##_1, kinds, AMBI_USED_BY_1_##name)},
#include "kernels/elementwise.def"
}};

#undef T
