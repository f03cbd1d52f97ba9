/* What the rows of arrays.def call. */
#pragma once

#include "native/indexing.h"
#include "tensor/examples.h"

/* Gives `result`, or the tensor in argument `index` after writing the result into it. */
static ambi_tensor *deliver(const ambi_py_call *call, int index, ambi_tensor *result) {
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

/* The same for an elementwise result, which broadcasts to a larger `out`. */
static ambi_tensor *deliver_each(const ambi_py_call *call, int index, ambi_tensor *result) {
    const ambi_tensor *out = IS_NONE(index) ? result : TARGET(index);
    int added = ambi_ndim(out) - ambi_ndim(result);
    bool grows = added > 0, fits = added >= 0;
    for (int axis = 0; out != result && fits && axis < ambi_ndim(result); axis++) {
        ambi_dim size = ambi_axis_size(result, axis), wanted = ambi_axis_size(out, added + axis);
        grows |= size == 1 && wanted != 1;
        fits = size == 1 || ambi_dim_require_equal(size, wanted);
    }
    return deliver(call, index,
                   grows && fits ? ambi_broadcast_to(result, ambi_shape(out)) : result);
}

/* Argument 0. A Python number takes its default dtype, as it has no operand to follow. */
#define OPERAND settled(TENSOR(0))

static ambi_tensor *settled(ambi_tensor *x) {
    return x->weak ? ambi_astype(x, ambi_result_type(&x, 1)) : x;
}

/* With axis=None, NumPy works along the flattened array. These read argument 0 and such an axis. */
#define FLAT_UNLESS(i) (IS_NONE(i) ? as_vector(OPERAND) : OPERAND)
#define AXIS_OR_FLAT(i) (IS_NONE(i) ? 0 : INTEGER(i))
#define ONE_AXIS_OR_ALL(i) (IS_NONE(i) ? AMBI_ALL_AXES : AMBI_DIMS(INTEGER(i)))

static ambi_tensor *as_vector(ambi_tensor *x) {
    return ambi_reshape(x, AMBI_DIMS(ambi_element_count(x)));
}

static PyObject *topk_row(const ambi_py_call *call) {
    ambi_tensor *results[2];
    ambi_topk(OPERAND, SIZE(1), INTEGER(2), FLAG(3), &results[0], &results[1]);
    return ambi_py_wrap_tuple(results, 2);
}

/* Whether to sort downward. The sort is stable whichever kind is asked for. */
static bool sorts_down(const ambi_py_call *call) {
    if (!IS_NONE(2))
        CHOICE(2, "stable", "quicksort", "mergesort", "heapsort");
    return FLAG(3);
}

/* Room for the `count` results of a row. NULL after an error. */
static ambi_tensor **result_list(const ambi_py_call *call, int64_t count) {
    if (count < 0 || count > INT_MAX)
        ambi_fail(AMBI_VALUE_ERROR, "%s: cannot give %lld results", call->function,
                  (long long)count);
    return ambi_ok() ? AMBI_TEMPORARY(ambi_tensor *, count + 1) : NULL;
}

/* The items of a sequence, as a new tuple. NULL after an error. */
static PyObject *items_of(PyObject *sequence) {
    PyObject *items = ambi_ok() ? PySequence_Tuple(sequence) : NULL;
    if (!items && ambi_ok())
        ambi_py_fail();
    return items;
}

static ambi_tensor *dropout_row(const ambi_py_call *call) {
    double p = REAL(1);
    bool valid = p >= 0 && p <= 1;
    return ambi_dropout(OPERAND, FLAG(2) || !valid ? p : 0);
}

static ambi_tensor *scale_row(const ambi_py_call *call, ambi_tensor *x, int count,
                              ambi_interpolation method) {
    double factors[AMBI_MAX_DIMS];
    PyObject *items = PySequence_Check(OBJECT(2)) ? items_of(OBJECT(2)) : NULL;
    if (items && PyTuple_GET_SIZE(items) != count)
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: shape %s needs %d scale factors, not %zd",
                  AMBI_SHAPE_TEXT(&x->array), count, PyTuple_GET_SIZE(items));
    for (int i = 0; i < count && ambi_ok(); i++) {
        factors[i] = PyFloat_AsDouble(items ? PyTuple_GET_ITEM(items, i) : OBJECT(2));
        if (PyErr_Occurred())
            ambi_py_fail();
    }
    Py_XDECREF(items);
    return ambi_ok() ? ambi_interpolate_by(x, factors, count, method) : ambi_poison();
}

static ambi_tensor *interpolate_row(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND;
    int count = ambi_ndim(x) - 2;
    int mode = CHOICE(3, "nearest", "linear", "bilinear", "trilinear"); /* axes that it resizes */
    if (count < 1 || (mode && mode != count))
        ambi_fail(AMBI_VALUE_ERROR,
                  "interpolate: shape %s is not a batch, channels and the axes that this mode "
                  "resizes: one for linear, two for bilinear, three for trilinear",
                  AMBI_SHAPE_TEXT(&x->array));
    if (IS_NONE(1) == IS_NONE(2))
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: give exactly one of size and scale_factor");
    if (!mode && !IS_NONE(4))
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: align_corners is for the linear modes only");
    ambi_interpolation method = !mode ? AMBI_NEAREST : FLAG(4) ? AMBI_LINEAR_CORNERS : AMBI_LINEAR;
    if (IS_NONE(1))
        return scale_row(call, x, count, method);
    ambi_dims sizes = DIMS(1);
    while (!PySequence_Check(OBJECT(1)) && sizes.count < count)
        sizes.at[sizes.count++] = sizes.at[0];
    if (sizes.count != count)
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: shape %s needs %d sizes, not %s",
                  AMBI_SHAPE_TEXT(&x->array), count, AMBI_DIMS_TEXT(sizes));
    return ambi_interpolate(x, sizes, method);
}
