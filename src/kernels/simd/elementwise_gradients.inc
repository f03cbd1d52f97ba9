/* The gradient loops of the real lane T. */

#include "kernels/simd/elementwise_scalars.inc"

AMBI_INLINE T AMBI_JOIN(choose, T)(T test, T a, T b) {
    return test != 0 ? a : b;
}

AMBI_INLINE void AMBI_JOIN(map, T)(T (*rule)(T, T, T, T), char *const *data,
                                   const int64_t *row_strides, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        const T *g = (const T *)(data[0] + r * row_strides[0]);
        const T *x = (const T *)(data[1] + r * row_strides[1]);
        const T *y = (const T *)(data[2] + r * row_strides[2]);
        const T *z = (const T *)(data[3] + r * row_strides[3]);
        T *out = (T *)(data[4] + r * row_strides[4]);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            out[i] = rule(g[i], x[i], y[i], z[i]);
    }
}

#define ROW(name, arity, kinds, result, front, cost, real, integer, complex, grad_x, grad_y)       \
    DEFINE_LOOP(AMBI_JOIN(name##_0, T), grad_x) DEFINE_LOOP(AMBI_JOIN(name##_1, T), grad_y)
#include "kernels/elementwise.def"

/* A gradient that reads only the head is one operator, or none, and needs no loop of its own. */
static const ambi_gradient_loops AMBI_JOIN(loops, T) = {{
#define ROW(name, ...)                                                                             \
    {AMBI_READ_BY_0_##name != 0 ? AMBI_JOIN(loop, AMBI_JOIN(name##_0, T)) : NULL,                  \
     AMBI_READ_BY_1_##name != 0 ? AMBI_JOIN(loop, AMBI_JOIN(name##_1, T)) : NULL},
#include "kernels/elementwise.def"
}};

#undef T
