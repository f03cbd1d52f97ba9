/* Making tensors. */
#include "dispatch/determine.h"
#include "dispatch/markers.h"
#include "ops/global/layouts.h"
#include "ops/global/stage.h"
#include "ops/numpy/broadcasting.h"
#include "ops/ops.h"

ambi_tensor *ambi_zeros_view(ambi_dims shape, ambi_dtype dtype) {
    ambi_tensor *zeros = ambi_broadcast_to(ambi_astype(ambi_boolean(false), dtype), shape);
    if (ambi_ok())
        zeros->zeros = true;
    return zeros;
}

static ambi_tensor *filled(const char *name, const ambi_dims *shape, ambi_tensor *value,
                           ambi_dtype dtype, const ambi_sharding *sharding) {
    dtype = ambi_dtype_or(name, dtype, ambi_result_type(&value, 1));
    if (!ambi_check_shape(name, shape))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    if (sharding && ambi_may_differ(value))
        ambi_fail_mixed(name, value);
    value = ambi_broadcast_for(name, ambi_astype(value, dtype), *shape);
    return ambi_scope_return(scope, ambi_copy(sharding ? ambi_to_layout(value, sharding) : value));
}

ambi_tensor *ambi_full(ambi_dims shape, ambi_tensor *value, ambi_dtype dtype) {
    return filled("full", &shape, value, dtype, NULL);
}

ambi_tensor *ambi_ones(ambi_dims shape, ambi_dtype dtype) {
    return filled("ones", &shape, ambi_scalar(1), dtype, NULL);
}

ambi_tensor *ambi_zeros(ambi_dims shape, ambi_dtype dtype) {
    if (ambi_is_tracing())
        return filled("zeros", &shape, ambi_scalar(0), dtype, NULL);
    /* Fresh pages are zeros already, and take no memory until they are touched. */
    dtype = ambi_dtype_or("zeros", dtype, AMBI_FLOAT32);
    return ambi_check_shape("zeros", &shape)
               ? ambi_tensor_new(dtype, shape.at, (int)shape.count, true)
               : ambi_poison();
}

static ambi_dtype dtype_like(const char *name, ambi_tensor *x, ambi_dtype dtype) {
    if (!ambi_has_known_shape(&x->array))
        ambi_determine(x); /* which says what is missing */
    return ambi_dtype_or(name, dtype, ambi_result_type(&x, 1));
}

ambi_tensor *ambi_zeros_like(ambi_tensor *x, ambi_dtype dtype) {
    dtype = dtype_like("zeros_like", x, dtype);
    return ambi_sharding_like(x) ? ambi_full_like(x, ambi_boolean(false), dtype)
                                 : ambi_zeros(ambi_shape(x), dtype);
}

ambi_tensor *ambi_ones_like(ambi_tensor *x, ambi_dtype dtype) {
    return ambi_full_like(x, ambi_scalar(1), dtype_like("ones_like", x, dtype));
}

ambi_tensor *ambi_full_like(ambi_tensor *x, ambi_tensor *value, ambi_dtype dtype) {
    ambi_dims shape = ambi_shape(x);
    return filled("full", &shape, value, dtype_like("full_like", x, dtype), ambi_sharding_like(x));
}

/* In a trace, data is a constant of the program, so that each call starts from it afresh. */
static ambi_tensor *constant(const ambi_array *array) {
    ambi_tensor *copy = ambi_tensor_clone(array, array->dtype);
    return ambi_is_tracing()
               ? ambi_apply(&ambi_constant_primitive, &(ambi_constant_attributes){copy}, NULL, 0)
               : copy;
}

static void lay_out_densely(ambi_memory *memory) {
    memory->strides.count = memory->shape.count;
    ambi_dense_strides(memory->shape.at, (int)memory->shape.count, memory->strides.at);
}

ambi_tensor *ambi_from_constants(const void *data, ambi_dims shape, ambi_dtype dtype) {
    ambi_memory memory = {(void *)data, ambi_dtype_or("from_data", dtype, AMBI_FLOAT32), shape};
    if (!ambi_check_shape("from_data", &shape))
        return ambi_poison();
    lay_out_densely(&memory);
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, constant(&ambi_tensor_wrap(&memory)->array));
}

static ambi_tensor *of_this_rank(ambi_tensor *x) {
    if (ambi_ok())
        x->per_rank = true;
    return x;
}

ambi_tensor *ambi_from_data(const void *data, ambi_dims shape, ambi_dtype dtype) {
    return of_this_rank(ambi_from_constants(data, shape, dtype));
}

ambi_tensor *ambi_from_memory(const ambi_memory *memory) {
    AMBI_REQUIRE_UNSET("from_memory", memory->reserved);
    ambi_memory strided = *memory;
    if (strided.strides.count == 0 && ambi_check_shape("from_memory", &strided.shape))
        lay_out_densely(&strided);
    ambi_tensor *x = ambi_tensor_wrap(&strided);
    if (!ambi_is_tracing())
        return of_this_rank(x);
    x = of_this_rank(constant(&x->array));
    if (ambi_ok())
        x->read_only = true; /* a write would not reach the caller's memory */
    return x;
}
