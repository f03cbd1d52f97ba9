#include "kernels/convert.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    TILE_BYTES = 8192,
    LONG_ROW = 32, /* columns that are worth a call of their own */
};

typedef struct {
    _Alignas(AMBI_ALIGNMENT) char bytes[TILE_BYTES];
} tile;

static ambi_cast_loop store_loop(ambi_dtype to, ambi_dtype from) {
    const ambi_convert_kernels *kernels = AMBI_ISA_PICK(ambi_converters);
    if (from == AMBI_INT64 && (to == AMBI_FLOAT32 || to == AMBI_FLOAT64))
        return to == AMBI_FLOAT32 ? kernels->int64_to_float32 : kernels->int64_to_float64;
    return kernels->store[from][to];
}

void ambi_convert(void *to, ambi_dtype to_dtype, const void *from, ambi_dtype from_dtype,
                  int64_t count) {
    const ambi_convert_kernels *kernels = AMBI_ISA_PICK(ambi_converters);
    ambi_dtype lane = ambi_dtypes[from_dtype].lane;
    int64_t to_size = ambi_dtypes[to_dtype].size, from_size = ambi_dtypes[from_dtype].size;
    if (to_dtype == from_dtype) {
        memcpy(to, from, (size_t)(count * to_size));
    } else if (to_dtype == lane) {
        kernels->load[from_dtype](to, from, count);
    } else if (kernels->store[from_dtype]) {
        store_loop(to_dtype, from_dtype)(to, from, count);
    } else {
        tile loaded;
        const int64_t room = TILE_BYTES / sizeof(c128);
        for (int64_t done = 0; done < count; done += room) {
            int64_t length = ambi_min64(room, count - done);
            kernels->load[from_dtype](loaded.bytes, (const char *)from + done * from_size, length);
            store_loop(to_dtype, lane)((char *)to + done * to_size, loaded.bytes, length);
        }
    }
}

static ambi_patch offset_patch(ambi_patch patch, int64_t row, int64_t column) {
    patch.data += row * patch.row_stride + column * patch.stride;
    return patch;
}

static bool has_adjacent_columns(ambi_patch patch) {
    return patch.stride == ambi_dtypes[patch.dtype].size;
}

static bool is_dense(ambi_patch patch, int64_t rows, int64_t columns) {
    return has_adjacent_columns(patch) && (rows == 1 || patch.row_stride == columns * patch.stride);
}

static void convert_rows(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    if (is_dense(to, rows, columns) && is_dense(from, rows, columns)) {
        ambi_convert(to.data, to.dtype, from.data, from.dtype, rows * columns);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        ambi_convert(offset_patch(to, row, 0).data, to.dtype, offset_patch(from, row, 0).data,
                     from.dtype, columns);
}

/* The patch itself if rows of it can be converted where they lie, and otherwise one in `memory`. */
static ambi_patch convertible(ambi_patch patch, int64_t rows, int64_t columns, tile *memory) {
    int64_t size = ambi_dtypes[patch.dtype].size;
    if (is_dense(patch, rows, columns) || (has_adjacent_columns(patch) && columns >= LONG_ROW))
        return patch;
    return (ambi_patch){memory->bytes, patch.dtype, columns * size, size};
}

static void convert_tile(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    const ambi_move_kernels *kernels = AMBI_ISA_PICK(ambi_movers);
    tile before, after;
    ambi_patch source = convertible(from, rows, columns, &before);
    ambi_patch target = convertible(to, rows, columns, &after);
    if (source.data != from.data)
        kernels->move(source, from, rows, columns);
    convert_rows(target, source, rows, columns);
    if (target.data != to.data)
        kernels->move(to, target, rows, columns);
}

static bool is_transposed(ambi_patch patch) {
    return patch.row_stride != 0 && llabs(patch.row_stride) < llabs(patch.stride);
}

void ambi_convert_patch(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    if (rows <= 0 || columns <= 0)
        return;
    if (to.dtype == from.dtype) {
        AMBI_ISA_PICK(ambi_movers)->move(to, from, rows, columns);
        return;
    }
    if (has_adjacent_columns(to) && has_adjacent_columns(from) &&
        (columns >= LONG_ROW || rows == 1)) {
        convert_rows(to, from, rows, columns);
        return;
    }
    int64_t room =
        TILE_BYTES / ambi_max64(ambi_dtypes[to.dtype].size, ambi_dtypes[from.dtype].size);
    int64_t least_height = is_transposed(to) || is_transposed(from) ? ambi_min64(rows, 16) : 1;
    int64_t width = ambi_min64(columns, room / least_height), height = room / width;
    for (int64_t row = 0; row < rows; row += height)
        for (int64_t column = 0; column < columns; column += width)
            convert_tile(offset_patch(to, row, column), offset_patch(from, row, column),
                         ambi_min64(height, rows - row), ambi_min64(width, columns - column));
}
