#include "ops/autograd/slices.h"

#include <stdlib.h>

#include "ops/ops.h"

bool ambi_slices_defer(ambi_waiting_slices *waiting, const ambi_pullback *back) {
    enum { FEWEST_PARTS = 8 };
    if (back->primitive != &ambi_slice_primitive || !ambi_is_recording() || ambi_is_tracing())
        return false;
    const ambi_slice_attributes *slice = back->attributes;
    if (slice->count > ambi_axis_size(back->in[0], slice->axis) / FEWEST_PARTS ||
        (waiting->count && waiting->at->slice.axis != slice->axis))
        return false;
    if (AMBI_PUSH(*waiting, (ambi_waiting_slice){*slice, back->heads[0]}))
        ambi_retain(back->heads[0]);
    return true;
}

ambi_tensor *ambi_slices_add(const ambi_waiting_slices *waiting, ambi_tensor *total) {
    int64_t axis = waiting->at->slice.axis, count = 0;
    for (int i = 0; i < waiting->count; i++)
        count += waiting->at[i].slice.count;
    ambi_tensor **heads = AMBI_TEMPORARY(ambi_tensor *, waiting->count);
    int64_t *indices = AMBI_TEMPORARY(int64_t, count), *next = indices;
    if (!heads || !indices)
        return ambi_poison();
    for (int i = 0; i < waiting->count; i++) {
        const ambi_slice_attributes *slice = &waiting->at[i].slice;
        heads[i] = waiting->at[i].head;
        for (int64_t k = 0; k < slice->count; k++)
            *next++ = slice->start + k * slice->step;
    }
    return ambi_index_add(total, ambi_from_constants(indices, AMBI_DIMS(count), AMBI_INT64),
                          ambi_concatenate(heads, waiting->count, axis), axis);
}

void ambi_slices_clear(ambi_waiting_slices *waiting) {
    for (int i = 0; i < waiting->count; i++)
        ambi_release(waiting->at[i].head);
    free(waiting->at);
    *waiting = (ambi_waiting_slices){0};
}
