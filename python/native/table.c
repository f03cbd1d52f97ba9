/* What the rows of several tables call. */
#include "native/table.h"

#include "tensor/examples.h"

ambi_tensor *deliver(const ambi_py_call *call, int index, ambi_tensor *result) {
    if (IS_NONE(index))
        return result;
    ambi_tensor *out = TARGET(index);
    ambi_require_same_shape(call->function, &result->array, &out->array);
    if (!ambi_casts_within_kind(ambi_dtype_of(result), ambi_dtype_of(out)))
        ambi_fail(AMBI_TYPE_ERROR, "%s: a result in %s cannot be written to `out` in %s",
                  call->function, ambi_dtype_name(ambi_dtype_of(result)),
                  ambi_dtype_name(ambi_dtype_of(out)));
    return ambi_assign(out, result);
}

ambi_tensor *settled(ambi_tensor *x) {
    return x->weak ? ambi_astype(x, ambi_result_type(&x, 1)) : x;
}

ambi_tensor **result_list(const ambi_py_call *call, int64_t count) {
    if (count < 0 || count > INT_MAX)
        ambi_fail(AMBI_VALUE_ERROR, "%s: cannot give %lld results", call->function,
                  (long long)count);
    return ambi_ok() ? AMBI_TEMPORARY(ambi_tensor *, count + 1) : NULL;
}

PyObject *unstack_row(const ambi_py_call *call, ambi_tensor *x, int64_t axis) {
    axis = ambi_check_axis(call->function, axis, ambi_ndim(x));
    int64_t count = ambi_dim_specialize(ambi_axis_size(x, axis), call->function);
    ambi_tensor **pieces = result_list(call, count);
    if (!pieces)
        return NULL;
    for (int i = 0; i < count; i++)
        pieces[i] = ambi_slice_at(x, axis, i);
    return ambi_py_wrap_tuple(pieces, (int)count);
}

PyObject *nonzero_row(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND;
    if (ambi_ndim(x) == 0)
        ambi_fail(AMBI_VALUE_ERROR, "nonzero: a 0-d tensor has no coordinates; reshape it first");
    return unstack_row(call, ambi_nonzero(x), 0);
}

PyObject *items_of(PyObject *sequence) {
    PyObject *items = ambi_ok() ? PySequence_Tuple(sequence) : NULL;
    if (!items && ambi_ok())
        ambi_py_fail();
    return items;
}
