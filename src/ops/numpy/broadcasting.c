#include "ops/numpy/broadcasting.h"

#include "ops/ops.h"
#include "tensor/examples.h"

static bool settles_as_one(ambi_dim size, ambi_dim other) {
    if (!ambi_dim_is_symbol(size) || other == 1 || other == size)
        return false;
    if (ambi_dim_is_at_most_one(size))
        return !ambi_dim_is_at_most_one(other) &&
               ambi_dim_require((ambi_condition){1, size, .status = AMBI_CONVERSION_ERROR});
    return ambi_dim_example(size) == 1 && ambi_dim_example(other) != 1 &&
           ambi_dim_specialize(size, "broadcasting") == 1;
}

ambi_tensor *ambi_settle_ones_for(ambi_tensor *x, ambi_dims shape, int kept) {
    ambi_dims own = ambi_shape(x);
    bool changed = false;
    for (int64_t back = kept + 1; back <= own.count && back <= shape.count; back++)
        if (settles_as_one(own.at[own.count - back], shape.at[shape.count - back])) {
            own.at[own.count - back] = 1;
            changed = true;
        }
    return changed ? ambi_reshape(x, own) : x;
}

void ambi_settle_ones(ambi_tensor **operands, int count, int kept) {
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            operands[i] = ambi_settle_ones_for(operands[i], ambi_shape(operands[j]), kept);
}

ambi_dims ambi_common_shape(const char *name, ambi_tensor **operands, int count) {
    ambi_dims shape = AMBI_NO_DIMS;
    if (ambi_context.trace)
        ambi_settle_ones(operands, count, 0);
    ambi_array *arrays = AMBI_TEMPORARY(ambi_array, count + 1);
    for (int i = 0; arrays && i < count; i++)
        arrays[i] = ambi_prepare(operands[i])->array;
    return ambi_ok() && ambi_broadcast_shapes(name, arrays, count, &shape) ? shape : AMBI_NO_DIMS;
}

ambi_tensor *ambi_with_leading_ones(ambi_tensor *x, int64_t ndim) {
    while (ambi_ndim(x) < ndim && ambi_ok())
        x = ambi_expand_dims(x, AMBI_DIMS(0));
    return x;
}

ambi_tensor *ambi_broadcast_for(const char *name, ambi_tensor *x, ambi_dims shape) {
    if (!ambi_ok())
        return ambi_poison();
    x = ambi_broadcast_to(x, shape);
    if (!ambi_ok())
        ambi_explain(", in %s", name);
    return x;
}
