#include "kernels/zeros.h"

#include <string.h>

static bool is_zero_bytes(const char *data, int64_t bytes) {
    return data[0] == 0 && memcmp(data, data + 1, (size_t)bytes - 1) == 0;
}

/* False also for columns with gaps, which are not worth a look. */
static bool is_zero_patch(ambi_patch patch, int64_t rows, int64_t columns) {
    int64_t size = ambi_dtypes[patch.dtype].size, row_bytes = columns * size;
    if (patch.stride != size && columns > 1)
        return false;
    if (patch.row_stride == row_bytes)
        return is_zero_bytes(patch.data, rows * row_bytes);
    for (int64_t row = 0; row < rows; row++)
        if (!is_zero_bytes(patch.data + row * patch.row_stride, row_bytes))
            return false;
    return true;
}

void ambi_store_sparing_zeros(ambi_patch to, ambi_patch tile, int64_t rows, int64_t columns) {
    if (!is_zero_patch(tile, rows, columns) || !is_zero_patch(to, rows, columns))
        ambi_convert_patch(to, tile, rows, columns);
}
