/* Evenly spaced values, on a linear or a logarithmic scale. */
#include "ops/numpy/ranges.h"

#include <math.h>

#include "ops/control/numbers.h"
#include "ops/numpy/broadcasting.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"
#include "ops/primitives/progression.h"
#include "tensor/examples.h"

/* arange */

static ambi_tensor *fail_zero_step(void) {
    return AMBI_RAISE(AMBI_ZERO_DIVISION_ERROR, "arange: the step is zero");
}

ambi_tensor *ambi_arange(ambi_dim start, ambi_dim stop, int64_t step, ambi_dtype dtype) {
    if (step == 0)
        return fail_zero_step();
    ambi_scope scope = ambi_scope_open();
    ambi_dim count = ambi_dim_multiply(ambi_dim_divide(ambi_dim_subtract(start, stop), step), -1);
    count = ambi_dim_max(count, 0);
    dtype = ambi_dtype_or("arange", dtype, AMBI_INT64);
    return ambi_scope_return(
        scope, start == 0 && step == 1 && dtype == AMBI_INT64
                   ? ambi_iota(count)
                   : ambi_progression(ambi_dim_scalar(start), ambi_integer(step), count, dtype));
}

static __int128 integer_in(const ambi_tensor *literal) {
    const void *data = literal->array.data;
    return ambi_dtype_of(literal) == AMBI_UINT64 ? (__int128)*(const uint64_t *)data
                                                 : (__int128)*(const int64_t *)data;
}

static ambi_tensor *wrapped(__int128 value, ambi_dtype dtype) {
    return ambi_from_constants(&(uint64_t){(uint64_t)value}, AMBI_NO_DIMS, dtype);
}

/* For bounds that may be beyond those of a size. */
static ambi_tensor *long_range(__int128 start, __int128 stop, __int128 step, ambi_dtype dtype) {
    if (step == 0)
        return fail_zero_step();
    __int128 count = (stop - start + step - (step > 0 ? 1 : -1)) / step;
    count = count > 0 ? count : 0;
    if (count > AMBI_DIM_LIMIT)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "arange: %g values are too many", (double)count);
    __int128 last = count ? start + (count - 1) * step : start;
    ambi_dtype wide = start > INT64_MAX || last > INT64_MAX ? AMBI_UINT64 : AMBI_INT64;
    dtype = ambi_dtype_or("arange", dtype, wide);
    if (wide == AMBI_UINT64 && (start < 0 || last < 0 || ambi_is_kind(dtype, AMBI_SIGNED)))
        return AMBI_RAISE(AMBI_OVERFLOW_ERROR, "arange: values from %.0f to %.0f do not fit %s",
                          (double)start, (double)last, ambi_dtype_name(dtype));
    return ambi_progression(wrapped(start, wide), wrapped(step, wide), (int64_t)count, dtype);
}

static bool is_long(const ambi_tensor *x) {
    return x->literal && ambi_is_kind(ambi_dtype_of(x), AMBI_INTEGER) &&
           (integer_in(x) > AMBI_DIM_LIMIT / 2 || integer_in(x) < -AMBI_DIM_LIMIT / 2);
}

static ambi_tensor *integer_range(ambi_tensor *start, ambi_tensor *stop, ambi_tensor *step,
                                  ambi_dtype dtype) {
    if (start->literal && stop->literal && step->literal &&
        (is_long(start) || is_long(stop) || is_long(step)))
        return long_range(integer_in(start), integer_in(stop), integer_in(step), dtype);
    ambi_dim first = ambi_to_dim(start), end = ambi_to_dim(stop);
    return ambi_arange(first, end, ambi_dim_specialize(ambi_to_dim(step), "arange"), dtype);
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
        fail_zero_step();
    else if (!(count < (double)AMBI_DIM_LIMIT))
        ambi_fail(AMBI_VALUE_ERROR, "arange: cannot count from %g to %g in steps of %g", first,
                  last, each);
    return ambi_ok() ? (int64_t)fmax(count, 0) : 0;
}

ambi_tensor *ambi_arange_between(ambi_tensor *start, ambi_tensor *stop, ambi_tensor *step,
                                 ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    if (ambi_is_kind(ambi_dtype_of(step), AMBI_EXACT))
        return ambi_scope_return(scope, integer_range(start, stop, step, dtype));
    return ambi_scope_return(scope, ambi_progression(start, step, count_steps(start, stop, step),
                                                     ambi_dtype_or("arange", dtype, AMBI_FLOAT32)));
}

ambi_tensor *ambi_arange_real(double start, double stop, double step, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, ambi_arange_between(ambi_scalar(start), ambi_scalar(stop),
                                                        ambi_scalar(step), dtype));
}

/* linspace and its kin. Until the end, the values run along axis 0. */

/* Checks a spacing, settles the dtype, and gives its bounds one shape and a dtype of 64-bit parts.
 * `other`, if not NULL, broadcasts and promotes with them. */
static ambi_interval widened(const char *name, ambi_interval spacing, ambi_tensor *other,
                             ambi_dtype *dtype) {
    ambi_tensor *operands[] = {spacing.start, spacing.stop, other};
    int count = other ? 3 : 2;
    ambi_dtype own = ambi_inexact_type(ambi_result_type(operands, count));
    if (!ambi_dim_require_at_most(0, spacing.count))
        ambi_fail(AMBI_VALUE_ERROR, "%s: the number of values, %s, is negative", name,
                  AMBI_DIM_TEXT(spacing.count));
    *dtype = ambi_dtype_or(name, *dtype, own);
    ambi_dtype wide = ambi_promote_types(ambi_promote_types(own, *dtype), AMBI_FLOAT64);
    ambi_dims shape = ambi_common_shape(name, operands, count);
    spacing.start = ambi_broadcast_to(ambi_astype(operands[0], wide), shape);
    spacing.stop = ambi_broadcast_to(ambi_astype(operands[1], wide), shape);
    spacing.axis = ambi_check_axis(name, spacing.axis, (int)shape.count + 1);
    ambi_dims_push(name, &shape, spacing.count);
    ambi_require_room(name, shape, *dtype);
    return spacing;
}

static ambi_dim gaps_of(const ambi_interval *spacing) {
    return ambi_dim_subtract(spacing->count, spacing->endpoint);
}

static ambi_tensor *step_of(const ambi_interval *spacing) {
    return ambi_divide(ambi_subtract(spacing->stop, spacing->start),
                       ambi_dim_scalar(ambi_dim_max(gaps_of(spacing), 1)));
}

/* Rounding must not move the last value off the bound. A single value is the start. */
static void pin_stop(ambi_tensor *values, const ambi_interval *spacing) {
    ambi_dim last = ambi_dim_max(gaps_of(spacing), 0);
    if (spacing->endpoint)
        ambi_assign(ambi_slice(values, 0, last, ambi_dim_min(last, 1), 1), spacing->stop);
}

static ambi_tensor *spaced(const ambi_interval *spacing, ambi_dtype dtype) {
    ambi_tensor *start = spacing->start, *step = step_of(spacing), *values;
    if (ambi_ndim(start) == 0 && ambi_dtype_of(start) == AMBI_FLOAT64) {
        values = ambi_progression(start, step, spacing->count, dtype);
    } else {
        ambi_scope scope = ambi_scope_open();
        ambi_tensor *turns = ambi_arange(0, spacing->count, 1, AMBI_FLOAT64);
        while (ambi_ndim(turns) <= ambi_ndim(start) && ambi_ok())
            turns = ambi_expand_dims(turns, AMBI_DIMS(-1));
        values = ambi_multiply(turns, step);
        ambi_add_into(values, start);
        values = ambi_scope_return(scope, ambi_astype(values, dtype));
    }
    pin_stop(values, spacing);
    return values;
}

static ambi_tensor *finished(ambi_tensor *values, const ambi_interval *spacing, ambi_dtype dtype) {
    if (spacing->axis != 0)
        values = ambi_moveaxis(values, 0, spacing->axis);
    return ambi_ok() ? ambi_contiguous(ambi_astype(values, dtype)) : ambi_poison();
}

ambi_tensor *ambi_linspace_with(ambi_interval spacing, ambi_dtype dtype, ambi_tensor **step) {
    ambi_scope scope = ambi_scope_open();
    ambi_dtype own = ambi_inexact_type(ambi_result_type(AMBI_TENSORS(spacing.start, spacing.stop)));
    spacing = widened("linspace", spacing, NULL, &dtype);
    bool rounds_down = ambi_is_kind(dtype, AMBI_INTEGER);
    ambi_tensor *values = spaced(&spacing, rounds_down ? AMBI_FLOAT64 : dtype);
    ambi_tensor *results[2] = {
        finished(rounds_down ? ambi_floor(values) : values, &spacing, dtype)};
    if (step) {
        ambi_tensor *has_gaps = ambi_greater(ambi_dim_scalar(gaps_of(&spacing)), ambi_integer(0));
        *step = results[1] = ambi_astype(ambi_where(has_gaps, step_of(&spacing), ambi_scalar(NAN)),
                                         ambi_promote_types(own, dtype));
    }
    ambi_scope_return_many(scope, results, 2);
    return results[0];
}

ambi_tensor *ambi_linspace(double start, double stop, ambi_dim count, bool endpoint,
                           ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    ambi_interval spacing = {ambi_scalar(start), ambi_scalar(stop), count, endpoint};
    return ambi_scope_return(scope, ambi_linspace_with(spacing, dtype, NULL));
}

ambi_tensor *ambi_logspace(ambi_interval spacing, ambi_tensor *base, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    spacing = widened("logspace", spacing, base, &dtype);
    ambi_dtype wide = ambi_dtype_of(spacing.start);
    ambi_tensor *powers = ambi_power(ambi_astype(base, wide), spaced(&spacing, wide));
    return ambi_scope_return(scope, finished(powers, &spacing, dtype));
}

ambi_tensor *ambi_geomspace(ambi_interval spacing, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    spacing = widened("geomspace", spacing, NULL, &dtype);
    ambi_tensor *start = spacing.start, *stop = spacing.stop;
    ambi_refuse_if(ambi_logical_not(ambi_logical_and(start, stop)), AMBI_VALUE_ERROR, "geomspace",
                   "a bound is zero, and no ratio leads from there or to there", NULL);
    /* Turned so that the start is positive, the bounds have logarithms on one branch. */
    ambi_tensor *sign = ambi_sign(start);
    ambi_interval exponents = spacing;
    exponents.start = ambi_log10(ambi_divide(start, sign));
    exponents.stop = ambi_log10(ambi_divide(stop, sign));
    ambi_tensor *values = ambi_power(ambi_scalar(10), spaced(&exponents, ambi_dtype_of(start)));
    values = ambi_multiply(values, sign);
    ambi_assign(ambi_slice(values, 0, 0, ambi_dim_min(spacing.count, 1), 1), start);
    pin_stop(values, &spacing);
    return ambi_scope_return(scope, finished(values, &spacing, dtype));
}
