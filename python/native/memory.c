#include "native/memory.h"
#include "ops/global/layouts.h"

ambi_py_loan ambi_py_begin_loan(const ambi_tensor *x) {
    if (!x->read_only)
        ambi_storage_lend(x->storage);
    return (ambi_py_loan){ambi_retain(x->storage), !x->read_only};
}

void ambi_py_end_loan(ambi_py_loan loan) {
    if (loan.writable)
        ambi_storage_take_back(loan.storage);
    ambi_release(loan.storage);
}

bool ambi_py_is_aligned(const void *data, ambi_dtype dtype) {
    return (uintptr_t)data % (uintptr_t)ambi_dtype_size(ambi_real_type(dtype)) == 0;
}

/* Turns a layout in elements of `from` bytes into one in elements of `to`, if there is one. */
static bool rescale(ambi_dims *shape, ambi_dims *strides, int64_t from, int64_t to) {
    int64_t last = shape->count - 1;
    bool empty = ambi_dim_product(shape->at, shape->count) == 0;
    if (last < 0 || (strides->at[last] != 1 && shape->at[last] != 1 && !empty))
        return false;
    int64_t bytes = ambi_dim_multiply(shape->at[last], from);
    bool whole = bytes % to == 0;
    shape->at[last] = bytes / to;
    strides->at[last] = 1;
    for (int axis = 0; axis < last; axis++) {
        bytes = ambi_dim_multiply(strides->at[axis], from);
        whole &= bytes % to == 0 || shape->at[axis] == 1 || empty;
        strides->at[axis] = bytes / to;
    }
    return whole;
}

ambi_tensor *ambi_py_reinterpret(ambi_tensor *x, ambi_dtype dtype) {
    if (ambi_sharding_like(x))
        ambi_fail(AMBI_TYPE_ERROR, "view: a global tensor has no bytes to read as another dtype; "
                                   "view its to_local()");
    const ambi_array *array = ambi_read("view", x);
    if (!array)
        return ambi_poison();
    ambi_dims shape = ambi_shape(x), strides = ambi_strides(x);
    int64_t from = ambi_dtype_size(array->dtype), to = ambi_dtype_size(dtype);
    if ((from != to && !rescale(&shape, &strides, from, to)) ||
        !ambi_py_is_aligned(array->data, dtype))
        return AMBI_RAISE(
            AMBI_VALUE_ERROR,
            "view: %s of shape %s cannot be read as %s, which takes a contiguous last "
            "axis of whole, aligned elements",
            ambi_dtype_name(array->dtype), AMBI_SHAPE_TEXT(array), ambi_dtype_name(dtype));
    ambi_tensor source = {.array = {array->data, dtype, array->ndim, shape.at, strides.at},
                          .storage = x->storage,
                          .read_only = x->read_only};
    return ambi_tensor_alias(&source);
}

ambi_py_order ambi_py_order_argument(const ambi_py_call *call, int index) {
    static const ambi_py_order orders[] = {AMBI_PY_C_ORDER, AMBI_PY_FORTRAN_ORDER,
                                           AMBI_PY_ANY_ORDER, AMBI_PY_ANY_ORDER};
    return IS_NONE(index) ? AMBI_PY_ANY_ORDER : orders[CHOICE(index, "C", "F", "A", "K")];
}

bool ambi_py_has_order(ambi_tensor *x, ambi_py_order order) {
    if (order == AMBI_PY_ANY_ORDER || (x->recipe && order == AMBI_PY_C_ORDER))
        return true;
    x = order == AMBI_PY_C_ORDER ? x : ambi_transpose(x, AMBI_ALL_AXES);
    return ambi_has_dense_strides(&x->array);
}

ambi_tensor *ambi_py_copy_in_order(ambi_tensor *x, ambi_py_order order) {
    return order == AMBI_PY_FORTRAN_ORDER
               ? ambi_transpose(ambi_copy(ambi_transpose(x, AMBI_ALL_AXES)), AMBI_ALL_AXES)
               : ambi_copy(x);
}
