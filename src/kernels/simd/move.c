#include <stdlib.h>

#include "base/memory.h"
#include "kernels/bytes.h"
#include "kernels/convert.h"

enum {
    LINE = 64,         /* bytes of a cache line */
    SHORT_ROW = 8,     /* columns that are too few for an inner loop */
    BAND = 64,         /* columns whose cache lines all stay in L1 from row to row */
    BAND_BYTES = 8192, /* or, if columns share lines, as many as span this */
    WIDE_BAND = 256,   /* columns of squares, which return to a line less often */
};

/* How many columns to take down all the rows before going on. */
static int64_t band_width(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    bool rows_share_lines = llabs(to.row_stride) < llabs(to.stride) ||
                            (from.row_stride != 0 && llabs(from.row_stride) < llabs(from.stride));
    if (rows == 1 || !rows_share_lines)
        return columns;
    return ambi_max64(BAND, BAND_BYTES / ambi_max64(llabs(to.stride), llabs(from.stride)));
}

/* LANES is the side of the squares that are transposed in registers. Their rows are 16 bytes, since
 * memory sets the pace, and shuffles across wider vectors cost more. */
#define T u8
#define LANES 16
#include "kernels/simd/move.inc"

#define T u16
#define LANES 8
#include "kernels/simd/move.inc"

#define T u32
#define LANES 4
#include "kernels/simd/move.inc"

#define T u64
#define LANES 2
#include "kernels/simd/move.inc"

static void copy_rows(ambi_patch to, ambi_patch from, int64_t rows, int64_t bytes) {
    if (to.row_stride == bytes && from.row_stride == bytes) {
        ambi_copy_bytes(to.data, from.data, rows * bytes);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        ambi_copy_bytes(to.data + row * to.row_stride, from.data + row * from.row_stride, bytes);
}

static void move_complex(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    int64_t width = band_width(to, from, rows, columns);
    for (int64_t band = 0; band < columns; band += width)
        for (int64_t row = 0; row < rows; row++)
            for (int64_t i = band; i < ambi_min64(band + width, columns); i++)
                memcpy(to.data + row * to.row_stride + i * to.stride,
                       from.data + row * from.row_stride + i * from.stride, sizeof(c128));
}

static void move(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    int64_t size = ambi_dtypes[to.dtype].size;
    if (to.stride == size && from.stride == size && (columns > 1 || rows == 1))
        copy_rows(to, from, rows, columns * size);
    else if (to.row_stride == size && from.row_stride == size && rows > 1)
        copy_rows(ambi_flip_patch(to), ambi_flip_patch(from), columns, rows * size);
    else if (size == 1)
        move_u8(to, from, rows, columns);
    else if (size == 2)
        move_u16(to, from, rows, columns);
    else if (size == 4)
        move_u32(to, from, rows, columns);
    else if (size == 8)
        move_u64(to, from, rows, columns);
    else
        move_complex(to, from, rows, columns);
}

const ambi_move_kernels AMBI_ISA_NAME(ambi_movers) = {move};
