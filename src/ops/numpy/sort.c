#include "ops/primitives/sort.h"

#include "ops/numpy/arrange.h"
#include "ops/ops.h"

static ambi_tensor *first_positions(ambi_tensor *x, int axis, bool descending, ambi_dim count) {
    ambi_argsort_attributes attributes = {axis, descending, count};
    return ambi_apply(&ambi_argsort_primitive, &attributes, &x, 1);
}

ambi_tensor *ambi_argsort(ambi_tensor *x, int64_t axis, bool descending) {
    int along = ambi_check_axis("argsort", axis, ambi_ndim(x));
    if (ambi_is_of_kind(x, AMBI_COMPLEX))
        return ambi_argsort_complex(x, along, descending);
    return first_positions(x, along, descending, ambi_axis_size(x, along));
}

ambi_tensor *ambi_sort(ambi_tensor *x, int64_t axis, bool descending) {
    int along = ambi_check_axis("sort", axis, ambi_ndim(x));
    if (!ambi_is_of_kind(x, AMBI_COMPLEX))
        return ambi_order_statistics(x, along, descending, 0, ambi_axis_size(x, along));
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *positions = ambi_argsort_complex(x, along, descending);
    return ambi_scope_return(scope, ambi_take_along_axis(x, positions, along));
}

void ambi_topk(ambi_tensor *x, ambi_dim k, int64_t axis, bool largest, ambi_tensor **values,
               ambi_tensor **indices) {
    int along = ambi_check_axis("topk", axis, ambi_ndim(x));
    ambi_tensor *positions = first_positions(x, along, largest, k);
    if (values)
        *values = ambi_take_along_axis(x, positions, along);
    if (indices)
        *indices = positions;
}
