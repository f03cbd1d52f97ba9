/* Running sums and products. */
#include "ops/primitives/scan.h"

#include "ops/numpy/reduce.h"
#include "ops/ops.h"

static ambi_tensor *identity(const ambi_primitive *primitive) {
    return ambi_boolean(primitive == &ambi_cumprod_primitive);
}

static ambi_tensor *scan(const char *name, const ambi_primitive *primitive, ambi_tensor *x,
                         int64_t axis, ambi_dtype dtype) {
    ambi_scan_attributes attributes = {ambi_check_axis(name, axis, ambi_ndim(x)), false,
                                       ambi_total_type(name, x, dtype)};
    if (dtype == AMBI_BOOL)
        x = ambi_astype(x, AMBI_BOOL);
    return ambi_apply(primitive, &attributes, &x, 1);
}

ambi_tensor *ambi_cumsum(ambi_tensor *x, int64_t axis, ambi_dtype dtype) {
    return scan("cumsum", &ambi_cumsum_primitive, x, axis, dtype);
}

ambi_tensor *ambi_cumprod(ambi_tensor *x, int64_t axis, ambi_dtype dtype) {
    return scan("cumprod", &ambi_cumprod_primitive, x, axis, dtype);
}

static ambi_tensor *scan_numbers(const char *name, const ambi_primitive *primitive, ambi_tensor *x,
                                 int64_t axis, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    if (ambi_is_of_kind(x, AMBI_INEXACT))
        x = ambi_where(ambi_isnan(x), identity(primitive), x);
    return ambi_scope_return(scope, scan(name, primitive, x, axis, dtype));
}

ambi_tensor *ambi_nancumsum(ambi_tensor *x, int64_t axis, ambi_dtype dtype) {
    return scan_numbers("nancumsum", &ambi_cumsum_primitive, x, axis, dtype);
}

ambi_tensor *ambi_nancumprod(ambi_tensor *x, int64_t axis, ambi_dtype dtype) {
    return scan_numbers("nancumprod", &ambi_cumprod_primitive, x, axis, dtype);
}

static ambi_tensor *cumulative(const char *name, const ambi_primitive *primitive, ambi_tensor *x,
                               int64_t axis, ambi_dtype dtype, bool include_initial) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *totals = scan(name, primitive, x, axis, dtype);
    if (include_initial) {
        ambi_dims shape = ambi_shape(totals);
        shape.at[ambi_check_axis(name, axis, ambi_ndim(x))] = 1;
        ambi_tensor *initial = ambi_full(shape, identity(primitive), ambi_dtype_of(totals));
        totals = ambi_concatenate(AMBI_TENSORS(initial, totals), axis);
    }
    return ambi_scope_return(scope, totals);
}

ambi_tensor *ambi_cumulative_sum(ambi_tensor *x, int64_t axis, ambi_dtype dtype,
                                 bool include_initial) {
    return cumulative("cumulative_sum", &ambi_cumsum_primitive, x, axis, dtype, include_initial);
}

ambi_tensor *ambi_cumulative_prod(ambi_tensor *x, int64_t axis, ambi_dtype dtype,
                                  bool include_initial) {
    return cumulative("cumulative_prod", &ambi_cumprod_primitive, x, axis, dtype, include_initial);
}
