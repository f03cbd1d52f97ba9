#include "kernels/convert.h"

#include <string.h>

#include "base/memory.h"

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

/* Transposes squares of 4-byte elements in registers, by interleaving rows log2(SIDE) times. */
#if AMBI_VECTOR_BYTES == 64
#define SIDE 16
#define LOW_HALVES 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_HALVES 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#else
#define SIDE 4
#define LOW_HALVES 0, 4, 1, 5
#define HIGH_HALVES 2, 6, 3, 7
#endif

typedef u32 line __attribute__((vector_size(SIDE * 4), aligned(4), may_alias));

#if defined(__clang__)
#define INTERLEAVE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define INTERLEAVE(a, b, ...) __builtin_shuffle(a, b, (line){__VA_ARGS__})
#endif

AMBI_INLINE void transpose_square(char *to, int64_t to_stride, const char *from,
                                  int64_t from_stride) {
    line lines[SIDE], mixed[SIDE];
#pragma GCC unroll 16
    for (int i = 0; i < SIDE; i++)
        lines[i] = *(const line *)(from + i * from_stride);
#pragma GCC unroll 4
    for (int round = 1; round < SIDE; round *= 2) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < SIDE / 2; i++) {
            mixed[2 * i] = INTERLEAVE(lines[i], lines[i + SIDE / 2], LOW_HALVES);
            mixed[2 * i + 1] = INTERLEAVE(lines[i], lines[i + SIDE / 2], HIGH_HALVES);
        }
#pragma GCC unroll 16
        for (int i = 0; i < SIDE; i++)
            lines[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < SIDE; i++)
        *(line *)(to + i * to_stride) = lines[i];
}

/* `to` has adjacent columns and `from` adjacent rows. Squares at the edges overlap the others. */
static void transpose(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    enum { BAND = 64 };
    for (int64_t band = 0; band < columns; band += BAND)
        for (int64_t r = 0; r < rows; r += SIDE)
            for (int64_t c = band; c < ambi_min64(band + BAND, columns); c += SIDE) {
                int64_t row = ambi_min64(r, rows - SIDE), column = ambi_min64(c, columns - SIDE);
                transpose_square(to.data + row * to.row_stride + column * 4, to.row_stride,
                                 from.data + column * from.stride + row * 4, from.stride);
            }
}

/* Inlined for each element size, so that the copies become plain loads and stores. */
AMBI_INLINE void move_elements(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns,
                               int64_t size) {
    /* Bands keep the lines of a source that is walked by columns in cache from row to row. */
    int64_t width = from.stride == 0 || rows == 1 ? columns : 64;
    for (int64_t band = 0; band < columns; band += width) {
        int64_t count = ambi_min64(width, columns - band);
        for (int64_t row = 0; row < rows; row++) {
            char *target = to.data + row * to.row_stride + band * to.stride;
            const char *source = from.data + row * from.row_stride + band * from.stride;
            if (from.stride == 0 && to.stride == size) {
                char element[sizeof(c128)];
                memcpy(element, source, (size_t)size);
#pragma omp simd
                for (int64_t i = 0; i < count; i++)
                    memcpy(target + i * size, element, (size_t)size);
            } else {
                for (int64_t i = 0; i < count; i++)
                    memcpy(target + i * to.stride, source + i * from.stride, (size_t)size);
            }
        }
    }
}

static ambi_patch flipped(ambi_patch block) {
    return (ambi_patch){block.data, block.dtype, block.stride, block.row_stride};
}

static void move(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    int64_t size = ambi_dtypes[to.dtype].size;
    bool squares = size == 4 && rows >= SIDE && columns >= SIDE;
    if (to.stride == size && from.stride == size) {
        for (int64_t row = 0; row < rows; row++)
            memcpy(to.data + row * to.row_stride, from.data + row * from.row_stride,
                   (size_t)(columns * size));
    } else if (squares && to.stride == 4 && from.row_stride == 4) {
        transpose(to, from, rows, columns);
    } else if (squares && to.row_stride == 4 && from.stride == 4) {
        transpose(flipped(to), flipped(from), columns, rows);
    } else if (size == 1) {
        move_elements(to, from, rows, columns, 1);
    } else if (size == 2) {
        move_elements(to, from, rows, columns, 2);
    } else if (size == 4) {
        move_elements(to, from, rows, columns, 4);
    } else if (size == 8) {
        move_elements(to, from, rows, columns, 8);
    } else {
        move_elements(to, from, rows, columns, 16);
    }
}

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
    .move = move,
};
