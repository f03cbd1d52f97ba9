/* Copying strided elements, with a change of dtype if need be. */
#pragma once

#include "kernels/array.h"
#include "kernels/isa.h"

/* A matrix of elements. Unlike an array's, its strides count bytes. */
typedef struct {
    char *data;
    ambi_dtype dtype;
    int64_t row_stride, stride;
} ambi_patch;

/* The same memory, with its rows for columns. */
static inline ambi_patch ambi_flip_patch(ambi_patch patch) {
    return (ambi_patch){patch.data, patch.dtype, patch.stride, patch.row_stride};
}

/* to = from, on the calling thread. The two must not overlap. This is how a kernel brings a tile of
 * any dtype and layout into its lane, and how it stores one. */
void ambi_convert_patch(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns);

/* The same for `count` adjacent elements. */
void ambi_convert(void *to, ambi_dtype to_dtype, const void *from, ambi_dtype from_dtype,
                  int64_t count);

typedef void (*ambi_cast_loop)(void *to, const void *from, int64_t count);

typedef struct {
    ambi_cast_loop load[AMBI_DTYPE_COUNT];         /* from a dtype to its lane */
    const ambi_cast_loop *store[AMBI_DTYPE_COUNT]; /* [from][to], from the lanes, bool and uint8 */
    ambi_cast_loop int64_to_float32, int64_to_float64; /* the same results, sooner */
} ambi_convert_kernels;

AMBI_ISA_DECLARE(ambi_convert_kernels, ambi_converters);

typedef struct {
    void (*move)(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns); /* one dtype */
} ambi_move_kernels;

AMBI_ISA_DECLARE(ambi_move_kernels, ambi_movers);
