#include "kernels/panel.h"

#include <string.h>

#include "kernels/convert.h"

void ambi_pack_panels(const ambi_panel_kernels *kernels, void *to, ambi_matrix b, ambi_dtype dtype,
                      int64_t depth, int64_t columns) {
    if (dtype == kernels->dtype && b.column_stride == 1) {
        kernels->pack(to, b.data, b.row_stride, depth, columns);
        return;
    }
    int64_t size = kernels->size, from_size = ambi_dtypes[dtype].size;
    for (int64_t column = 0; column < columns; column += kernels->width) {
        int64_t width = ambi_min64(kernels->width, columns - column);
        int64_t stride = ambi_round_up(width, kernels->lanes);
        ambi_patch panel = {(char *)to + column * depth * size, kernels->dtype, stride * size,
                            size};
        ambi_patch from = {(char *)ambi_matrix_at(b, 0, column, from_size).data, dtype,
                           b.row_stride * from_size, b.column_stride * from_size};
        if (width < stride)
            memset(panel.data, 0, (size_t)(depth * stride * size));
        ambi_convert_patch(panel, from, depth, width);
    }
}

void ambi_multiply_packed(const ambi_panel_kernels *kernels, const ambi_panel_product *product) {
    ambi_panel_product panel = *product;
    int64_t done = product->rows == 1 ? kernels->row_by_panels(product) : 0;
    for (int64_t column = done; column < product->columns; column += kernels->width) {
        panel.columns = ambi_min64(kernels->width, product->columns - column);
        panel.b = (const char *)product->b + column * product->depth * kernels->size;
        panel.b_stride = (panel.columns + kernels->lanes - 1) & -kernels->lanes;
        panel.c = (char *)product->c + column * kernels->size;
        bool follows = product->next_b && column + kernels->width < product->columns;
        panel.next_b = follows
                           ? (const char *)panel.b + panel.b_stride * panel.depth * kernels->size
                           : product->next_b;
        kernels->multiply(&panel);
    }
}

/* A narrow panel lives in the first cache. One too wide for a useful depth of it to fit there is
 * streamed from the second, and may as well be deep, which saves passes over the result. */
int64_t ambi_panel_step(const ambi_panel_kernels *kernels, int64_t depth) {
    int64_t fitting = ambi_cpu.l1_bytes * 3 / 4 / (kernels->width * kernels->size);
    return ambi_even_block(depth, fitting >= 256 ? ambi_min64(fitting, 512) : 512, kernels->lanes);
}
