/* Truth values packed eight to a byte. */
#include "ops/global/layouts.h"
#include "ops/numpy/index.h"
#include "ops/ops.h"

/* The values of a byte's bits in their order, along `axis` of `ndim`. */
static ambi_tensor *bit_values(ambi_bit_order order, int axis, int ndim) {
    static const uint8_t falling[] = {128, 64, 32, 16, 8, 4, 2, 1};
    ambi_tensor *values = ambi_from_constants(falling, AMBI_DIMS(8), AMBI_UINT8);
    if (order == AMBI_LOW_BIT_FIRST)
        values = ambi_flip(values, AMBI_ALL_AXES);
    while (ambi_ndim(values) < ndim - axis && ambi_ok())
        values = ambi_expand_dims(values, AMBI_DIMS(-1));
    return values;
}

/* `x` with `size` positions on `axis`, cut short or followed by zeros. */
static ambi_tensor *fitted(ambi_tensor *x, int axis, ambi_dim size) {
    ambi_dim own = ambi_axis_size(x, axis), kept = ambi_dim_min(own, size);
    if (own == size)
        return x;
    ambi_dims shape = ambi_shape(x);
    shape.at[axis] = size;
    ambi_tensor *result = ambi_zeros_for(x, shape, ambi_dtype_of(x));
    ambi_assign(ambi_slice(result, axis, 0, kept, 1), ambi_slice(x, axis, 0, kept, 1));
    return result;
}

ambi_tensor *ambi_packbits(ambi_tensor *x, int64_t axis, ambi_bit_order order) {
    ambi_scope scope = ambi_scope_open();
    ambi_require_kind("packbits", ambi_dtype_of(x), AMBI_EXACT);
    int along = ambi_check_axis("packbits", axis, ambi_ndim(x));
    ambi_dim bytes = ambi_dim_divide(ambi_dim_add(ambi_axis_size(x, along), 7), 8);
    ambi_dims shape = ambi_shape(ambi_expand_dims(x, AMBI_DIMS(along + 1)));
    if (!ambi_ok())
        return ambi_scope_return(scope, ambi_poison());
    shape.at[along] = bytes;
    shape.at[along + 1] = 8;
    ambi_tensor *bits = fitted(ambi_astype(x, AMBI_BOOL), along, ambi_dim_multiply(bytes, 8));
    ambi_tensor *terms =
        ambi_multiply(ambi_reshape(bits, shape), bit_values(order, along, ambi_ndim(x)));
    return ambi_scope_return(scope, ambi_sum(terms, AMBI_DIMS(along + 1), AMBI_UINT8, false));
}

ambi_tensor *ambi_unpackbits(ambi_tensor *x, int64_t axis, const ambi_dim *count,
                             ambi_bit_order order) {
    if (ambi_dtype_of(x) != AMBI_UINT8)
        return AMBI_RAISE(AMBI_TYPE_ERROR, "unpackbits: needs uint8, not %s",
                          ambi_dtype_name(ambi_dtype_of(x)));
    ambi_scope scope = ambi_scope_open();
    int along = ambi_check_axis("unpackbits", axis, ambi_ndim(x));
    ambi_dim all = ambi_dim_multiply(ambi_axis_size(x, along), 8);
    ambi_dim size = count ? ambi_from_start(*count, all) : all;
    if (!ambi_dim_require_at_most(0, size))
        ambi_fail(AMBI_VALUE_ERROR, "unpackbits: the count leaves out more than all %s bits",
                  AMBI_DIM_TEXT(all));
    ambi_tensor *bits = ambi_bitwise_and(ambi_expand_dims(x, AMBI_DIMS(along + 1)),
                                         bit_values(order, along + 1, ambi_ndim(x) + 1));
    bits = ambi_scope_return(scope, ambi_minimum(bits, ambi_integer(1)));
    return ambi_scope_return(scope, fitted(ambi_flatten(bits, along, along + 1), along, size));
}
