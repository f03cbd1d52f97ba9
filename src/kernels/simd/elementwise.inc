/* The loops of lane T, for the rows that take one of the kinds in KINDS. */

#include "kernels/simd/elementwise_scalars.inc"

AMBI_INLINE void AMBI_JOIN(map, T)(T (*row)(T, T), int arity, bool test, char *const *data,
                                   const int64_t *row_strides, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        const T *x = (const T *)(data[0] + r * row_strides[0]);
        const T *y = (const T *)(data[arity - 1] + r * row_strides[arity - 1]);
        char *out = data[arity] + r * row_strides[arity];
#pragma omp simd
        for (int64_t i = 0; i < columns; i++) {
            if (test)
                ((u8 *)out)[i] = row(x[i], y[i]) != 0;
            else
                ((T *)out)[i] = row(x[i], y[i]);
        }
    }
}

#define ROW(name, arity, kinds, result, ...)                                                       \
    static void AMBI_JOIN(loop_##name, T)(LOOP_PARAMETERS) {                                       \
        AMBI_JOIN(map, T)(AMBI_JOIN(row_##name, T), arity, IS_##result, LOOP_ARGUMENTS);           \
    }
#include "kernels/elementwise.def"

static void AMBI_JOIN(where, T)(LOOP_PARAMETERS) {
    for (int64_t r = 0; r < rows; r++) {
        const u8 *test = (const u8 *)(data[0] + r * row_strides[0]);
        const T *x = (const T *)(data[1] + r * row_strides[1]);
        const T *y = (const T *)(data[2] + r * row_strides[2]);
        T *out = (T *)(data[3] + r * row_strides[3]);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++) {
            T chosen = x[i], other = y[i];
            out[i] = test[i] ? chosen : other;
        }
    }
}

static const ambi_lane_loops AMBI_JOIN(loops, T) = {
    .value =
        {
#define ROW(name, arity, kinds, ...) ((kinds) & (KINDS)) ? AMBI_JOIN(loop_##name, T) : NULL,
#include "kernels/elementwise.def"
        },
    .where = AMBI_JOIN(where, T),
};

#undef T
