/* Making tensors. */
#include "ops/numpy/creation.h"

#include <math.h>

#include "dispatch/determine.h"
#include "dispatch/markers.h"
#include "ops/control/numbers.h"
#include "ops/ops.h"

ambi_tensor *ambi_zeros_view(ambi_dims shape, ambi_dtype dtype) {
    return ambi_broadcast_to(ambi_astype(ambi_boolean(false), dtype), shape);
}

static ambi_tensor *filled(const char *name, const ambi_dims *shape, ambi_tensor *value,
                           ambi_dtype dtype) {
    dtype = ambi_dtype_or(name, dtype, ambi_result_type(&value, 1));
    if (!ambi_check_shape(name, shape))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope,
                             ambi_copy(ambi_broadcast_to(ambi_astype(value, dtype), *shape)));
}

ambi_tensor *ambi_full(ambi_dims shape, ambi_tensor *value, ambi_dtype dtype) {
    return filled("full", &shape, value, dtype);
}

ambi_tensor *ambi_ones(ambi_dims shape, ambi_dtype dtype) {
    return filled("ones", &shape, ambi_scalar(1), dtype);
}

ambi_tensor *ambi_zeros(ambi_dims shape, ambi_dtype dtype) {
    if (ambi_is_tracing())
        return filled("zeros", &shape, ambi_scalar(0), dtype);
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
    return ambi_zeros(ambi_shape(x), dtype_like("zeros_like", x, dtype));
}

ambi_tensor *ambi_ones_like(ambi_tensor *x, ambi_dtype dtype) {
    return ambi_ones(ambi_shape(x), dtype_like("ones_like", x, dtype));
}

ambi_tensor *ambi_full_like(ambi_tensor *x, ambi_tensor *value, ambi_dtype dtype) {
    return ambi_full(ambi_shape(x), value, dtype_like("full_like", x, dtype));
}

ambi_tensor *ambi_arange(ambi_dim start, ambi_dim stop, int64_t step, ambi_dtype dtype) {
    if (step == 0)
        return AMBI_RAISE(AMBI_ZERO_DIVISION_ERROR, "arange: the step is zero");
    ambi_scope scope = ambi_scope_open();
    ambi_dim count = ambi_dim_multiply(ambi_dim_divide(ambi_dim_subtract(start, stop), step), -1);
    ambi_tensor *values = ambi_iota(ambi_dim_max(count, 0));
    if (step != 1)
        values = ambi_multiply(values, ambi_integer(step));
    if (start != 0)
        values = ambi_add(values, ambi_dim_scalar(start));
    return ambi_scope_return(scope,
                             ambi_astype(values, ambi_dtype_or("arange", dtype, AMBI_INT64)));
}

/* start + i * step in float64. */
static ambi_tensor *evenly_spaced(ambi_tensor *start, ambi_tensor *step, ambi_dim count) {
    return ambi_add(ambi_multiply(ambi_astype(ambi_iota(count), AMBI_FLOAT64), step), start);
}

static ambi_dim count_steps(ambi_tensor *start, ambi_tensor *stop, ambi_tensor *step) {
    if (!start->literal || !stop->literal || !step->literal) {
        ambi_tensor *span = ambi_number_operate(AMBI_ROW_subtract, stop, start);
        ambi_tensor *steps = ambi_number_operate(AMBI_ROW_divide, span, step);
        steps = ambi_number_cast(ambi_number_operate(AMBI_ROW_ceil, steps, NULL), AMBI_INT64);
        return ambi_dim_max(ambi_to_dim(steps), 0);
    }
    double first = ambi_item(start), last = ambi_item(stop), each = ambi_item(step);
    double count = ceil((last - first) / each);
    if (each == 0)
        ambi_fail(AMBI_ZERO_DIVISION_ERROR, "arange: the step is zero");
    else if (!(count < (double)AMBI_DIM_LIMIT))
        ambi_fail(AMBI_VALUE_ERROR, "arange: cannot count from %g to %g in steps of %g", first,
                  last, each);
    return ambi_ok() ? (int64_t)fmax(count, 0) : 0;
}

ambi_tensor *ambi_arange_between(ambi_tensor *start, ambi_tensor *stop, ambi_tensor *step,
                                 ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *values = evenly_spaced(start, step, count_steps(start, stop, step));
    return ambi_scope_return(scope,
                             ambi_astype(values, ambi_dtype_or("arange", dtype, AMBI_FLOAT32)));
}

ambi_tensor *ambi_arange_real(double start, double stop, double step, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, ambi_arange_between(ambi_scalar(start), ambi_scalar(stop),
                                                        ambi_scalar(step), dtype));
}

ambi_tensor *ambi_linspace_between(ambi_tensor *start, ambi_tensor *stop, ambi_dim count,
                                   bool endpoint, ambi_dtype dtype) {
    if (!ambi_dim_require_at_most(0, count))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "linspace: the number of values, %s, is negative",
                          AMBI_DIM_TEXT(count));
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *gaps = ambi_dim_scalar(ambi_dim_max(ambi_dim_subtract(count, endpoint), 1));
    ambi_tensor *span = ambi_subtract(ambi_full(AMBI_NO_DIMS, stop, AMBI_FLOAT64), start);
    ambi_tensor *values = evenly_spaced(start, ambi_divide(span, gaps), count);
    if (endpoint)
        values = ambi_where(ambi_equal(ambi_iota(count), gaps), stop, values);
    dtype = ambi_dtype_or("linspace", dtype, AMBI_FLOAT32);
    values = ambi_is_kind(dtype, AMBI_INTEGER) ? ambi_floor(values) : values;
    return ambi_scope_return(scope, ambi_astype(values, dtype));
}

ambi_tensor *ambi_linspace(double start, double stop, ambi_dim count, bool endpoint,
                           ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, ambi_linspace_between(ambi_scalar(start), ambi_scalar(stop),
                                                          count, endpoint, dtype));
}

ambi_tensor *ambi_eye(ambi_dim rows, ambi_dim columns, int64_t diagonal, ambi_dtype dtype) {
    if (!ambi_check_shape("eye", &AMBI_DIMS(rows, columns)))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *column_of_one = ambi_add(ambi_iota(rows), ambi_integer(diagonal));
    ambi_tensor *mask =
        ambi_equal(ambi_expand_dims(column_of_one, AMBI_DIMS(1)), ambi_iota(columns));
    return ambi_scope_return(scope, ambi_astype(mask, ambi_dtype_or("eye", dtype, AMBI_FLOAT32)));
}

/* In a trace, data is a constant of the program, so that each call starts from it afresh. */
static ambi_tensor *constant(const ambi_array *array) {
    ambi_tensor *copy = ambi_tensor_clone(array, array->dtype);
    return ambi_is_tracing()
               ? ambi_apply(&ambi_constant_primitive, &(ambi_constant_attributes){copy}, NULL, 0)
               : copy;
}

ambi_tensor *ambi_from_data(const void *data, ambi_dims shape, ambi_dtype dtype) {
    ambi_memory memory = {(void *)data, ambi_dtype_or("from_data", dtype, AMBI_FLOAT32), shape,
                          shape};
    if (!ambi_check_shape("from_data", &shape))
        return ambi_poison();
    ambi_dense_strides(shape.at, (int)shape.count, memory.strides.at);
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, constant(&ambi_tensor_wrap(&memory)->array));
}

ambi_tensor *ambi_from_memory(const ambi_memory *memory) {
    ambi_tensor *x = ambi_tensor_wrap(memory);
    if (!ambi_is_tracing())
        return x;
    x = constant(&x->array);
    if (ambi_ok())
        x->read_only = true; /* a write would not reach the caller's memory */
    return x;
}
