#include "kernels/array.h"

const ambi_dtype_facts ambi_dtypes[AMBI_DTYPE_COUNT] = {
#define DTYPE(constant, name, type, kind, lane)                                                    \
    [constant] = {#name, #type, sizeof(type), AMBI_##kind, AMBI_##lane},
#include "kernels/dtypes.def"
};

bool ambi_array_is_dense(const ambi_array *array) {
    int64_t expected = 1;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        if (array->shape[axis] != 1 && array->strides[axis] != expected)
            return ambi_array_count(array) == 0;
        expected *= array->shape[axis];
    }
    return true;
}

bool ambi_arrays_coincide(const ambi_array *a, const ambi_array *b) {
    if (a->data != b->data || a->dtype != b->dtype || a->ndim != b->ndim)
        return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis] ||
            (a->shape[axis] != 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}

typedef struct {
    intptr_t begin, end;
} span;

static span span_of(const ambi_array *array) {
    int64_t size = ambi_dtypes[array->dtype].size;
    span bytes = {(intptr_t)array->data, (intptr_t)array->data + size};
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] == 0)
            return (span){0, 0};
        int64_t reach = (array->shape[axis] - 1) * array->strides[axis] * size;
        *(reach < 0 ? &bytes.begin : &bytes.end) += reach;
    }
    return bytes;
}

bool ambi_arrays_overlap(const ambi_array *a, const ambi_array *b) {
    span first = span_of(a), second = span_of(b);
    return first.begin < second.end && second.begin < first.end;
}
