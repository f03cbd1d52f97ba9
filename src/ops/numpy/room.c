/* Refusing a result that cannot exist, before any work is done for it. */
#include "base/memory.h"
#include "ops/ops.h"

bool ambi_require_room(const char *name, ambi_dims shape, ambi_dtype dtype) {
    if (!ambi_check_shape(name, &shape) || ambi_is_tracing())
        return ambi_ok();
    dtype = ambi_dtype_or(name, dtype, AMBI_FLOAT32);
    if (!ambi_ok())
        return false;
    ambi_dim bytes =
        ambi_dim_multiply(ambi_dim_product(shape.at, shape.count), ambi_dtype_size(dtype));
    if (!ambi_ok() || !ambi_buffer_fits(bytes))
        ambi_explain(" for the %s result of %s, of shape %s", ambi_dtype_name(dtype), name,
                     AMBI_DIMS_TEXT(shape));
    return ambi_ok();
}
