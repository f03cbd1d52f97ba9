#include "kernels/walk.h"

#include "kernels/convert.h"

void ambi_walk_over(ambi_walk *walk, const ambi_array *array, int ndim, const int64_t *shape) {
    ambi_walk_start(walk);
    for (int axis = 0; axis < ndim; axis++)
        ambi_walk_add(walk, (ambi_axis){shape[axis], {ambi_broadcast_stride(array, axis, ndim)}});
}

const void *ambi_walk_read(const ambi_walk *walk, const ambi_array *array, int64_t first,
                           int64_t count, void *tile, ambi_dtype dtype) {
    int64_t size = ambi_dtypes[dtype].size, stride = walk->inner.strides[0];
    for (int64_t done = 0; done < count;) {
        ambi_stretch stretch = ambi_walk_at(walk, first + done, count - done);
        char *from = (char *)array->data + stretch.offsets[0];
        if (stretch.length == count && array->dtype == dtype && (stride == size || count == 1))
            return from;
        ambi_axis rows = ambi_walk_rows(walk, first + done, count - done);
        ambi_convert_patch(
            (ambi_patch){(char *)tile + done * size, dtype, stretch.length * size, size},
            (ambi_patch){from, array->dtype, rows.strides[0], stride}, rows.size, stretch.length);
        done += rows.size * stretch.length;
    }
    return tile;
}
