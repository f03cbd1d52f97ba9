/* Copies, casts and promotion. */
#include "ops/numpy/cast.h"

#include "dispatch/trace.h"
#include "kernels/convert.h"
#include "ops/ops.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/number_checks.h"

ambi_tensor *ambi_copy(ambi_tensor *x) {
    return ambi_apply(&ambi_copy_elementwise.primitive, NULL, &x, 1);
}

ambi_tensor *ambi_contiguous(ambi_tensor *x) {
    return x->recipe || ambi_has_dense_strides(&x->array) ? x : ambi_copy(x);
}

ambi_tensor *ambi_itself_if_dense(ambi_tensor *x) {
    ambi_tensor *dense = ambi_contiguous(x);
    if (!x->value || !ambi_is_tracing() || !ambi_ok())
        return dense;
    ambi_trace_assume_layout(x);
    if (dense != x)
        ambi_trace_copied_view(x, dense);
    if (x->history.node && !dense->history.node) /* under no_grad, so gradients would tell too */
        ambi_trace_prefer_copy(&(ambi_doubt){x, dense});
    return dense;
}

bool ambi_fits(const ambi_tensor *x, ambi_dtype dtype) {
    if (!x->weak || !ambi_is_kind(x->array.dtype, AMBI_INTEGER) ||
        !ambi_is_kind(dtype, AMBI_INTEGER))
        return true;
    if (x->array.dtype == AMBI_UINT64)
        return dtype == AMBI_UINT64; /* it is above the range of int64 */
    return x->literal ? ambi_holds_integer(dtype, *(const int64_t *)x->array.data)
                      : dtype == AMBI_INT64;
}

/* A literal is cast at once, so that it costs little eagerly and stays a constant in a trace. */
static ambi_tensor *cast_literal(ambi_tensor *x, ambi_dtype dtype) {
    if (!ambi_fits(x, dtype)) {
        double value;
        ambi_convert(&value, AMBI_FLOAT64, x->array.data, x->array.dtype, 1);
        return AMBI_RAISE(AMBI_OVERFLOW_ERROR, "the integer %.0f is out of bounds for %s", value,
                          ambi_dtype_name(dtype));
    }
    ambi_tensor *cast = ambi_tensor_new(dtype, NULL, 0, false);
    if (ambi_ok()) {
        ambi_convert(cast->array.data, dtype, x->array.data, x->array.dtype, 1);
        cast->literal = cast->read_only = true;
    }
    return cast;
}

ambi_tensor *ambi_astype(ambi_tensor *x, ambi_dtype dtype) {
    if (x->array.dtype == dtype)
        return x;
    if (!ambi_require_kind("astype", dtype, AMBI_ANY_KIND))
        return ambi_poison();
    if (x->literal)
        return cast_literal(x, dtype);
    if (!ambi_fits(x, dtype))
        ambi_check_number(AMBI_CHECK_FITS, x, ambi_integer(dtype));
    return ambi_apply(&ambi_cast_elementwise.primitive, &(ambi_cast_attributes){dtype}, &x, 1);
}

ambi_tensor *ambi_settle_as(ambi_tensor *x, ambi_dtype dtype) {
    x = ambi_astype(x, dtype);
    return x->weak ? ambi_copy(x) : x;
}

ambi_dtype ambi_comparison_type(ambi_tensor *a, ambi_tensor *b) {
    ambi_dtype dtype = ambi_result_type(AMBI_TENSORS(a, b));
    if (!ambi_fits(a, dtype) || !ambi_fits(b, dtype))
        return ambi_promote_types(ambi_dtype_of(a), ambi_dtype_of(b));
    bool has_integers = (!a->weak && ambi_is_of_kind(a, AMBI_INTEGER)) ||
                        (!b->weak && ambi_is_of_kind(b, AMBI_INTEGER));
    return has_integers && ambi_is_kind(dtype, AMBI_INEXACT)
               ? ambi_promote_types(dtype, AMBI_FLOAT64)
               : dtype;
}

ambi_dtype ambi_promote(ambi_tensor **tensors, int count, bool inexact) {
    ambi_dtype dtype = ambi_result_type(tensors, count);
    dtype = inexact ? ambi_inexact_type(dtype) : dtype;
    for (int i = 0; i < count; i++)
        if (tensors[i])
            tensors[i] = ambi_astype(tensors[i], dtype);
    return dtype;
}
