#include "kernels/convert.h"

#include <string.h>

#include "base/memory.h"

enum { TILE = 256 };

typedef struct {
    _Alignas(AMBI_ALIGNMENT) char bytes[TILE * sizeof(c128)];
} tile;

void ambi_convert(void *to, ambi_dtype to_dtype, const void *from, ambi_dtype from_dtype,
                  int64_t count) {
    const ambi_convert_kernels *kernels = AMBI_ISA_PICK(ambi_converters);
    ambi_dtype lane = ambi_dtypes[from_dtype].lane;
    int64_t to_size = ambi_dtypes[to_dtype].size, from_size = ambi_dtypes[from_dtype].size;
    if (to_dtype == from_dtype) {
        memcpy(to, from, (size_t)(count * to_size));
    } else if (to_dtype == lane) {
        kernels->load[from_dtype](to, from, count);
    } else if (from_dtype == lane) {
        kernels->store[lane][to_dtype](to, from, count);
    } else {
        tile loaded;
        for (int64_t done = 0; done < count; done += TILE) {
            int64_t length = ambi_min64(TILE, count - done);
            kernels->load[from_dtype](loaded.bytes, (const char *)from + done * from_size, length);
            kernels->store[lane][to_dtype]((char *)to + done * to_size, loaded.bytes, length);
        }
    }
}

static ambi_patch offset_block(ambi_patch block, int64_t row, int64_t column) {
    block.data += row * block.row_stride + column * block.stride;
    return block;
}

static ambi_patch tile_block(tile *memory, ambi_dtype dtype, int64_t columns) {
    int64_t size = ambi_dtypes[dtype].size;
    return (ambi_patch){memory->bytes, dtype, columns * size, size};
}

void ambi_convert_patch(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    const ambi_convert_kernels *kernels = AMBI_ISA_PICK(ambi_converters);
    if (rows <= 0 || columns <= 0)
        return;
    if (to.dtype == from.dtype) {
        kernels->move(to, from, rows, columns);
        return;
    }
    if (to.stride == ambi_dtypes[to.dtype].size && from.stride == ambi_dtypes[from.dtype].size) {
        for (int64_t row = 0; row < rows; row++)
            ambi_convert(offset_block(to, row, 0).data, to.dtype, offset_block(from, row, 0).data,
                         from.dtype, columns);
        return;
    }
    tile before, after;
    int64_t tile_columns = ambi_min64(columns, TILE), tile_rows = TILE / tile_columns;
    for (int64_t row = 0; row < rows; row += tile_rows) {
        for (int64_t column = 0; column < columns; column += tile_columns) {
            int64_t height = ambi_min64(tile_rows, rows - row);
            int64_t width = ambi_min64(tile_columns, columns - column);
            kernels->move(tile_block(&before, from.dtype, width), offset_block(from, row, column),
                          height, width);
            ambi_convert(after.bytes, to.dtype, before.bytes, from.dtype, height * width);
            kernels->move(offset_block(to, row, column), tile_block(&after, to.dtype, width),
                          height, width);
        }
    }
}
