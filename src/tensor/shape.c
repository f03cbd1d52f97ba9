#include "tensor/shape.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "tensor/symbols.h"

static ambi_label label_of(ambi_text *text) {
    ambi_label label;
    snprintf(label.chars, sizeof label.chars, "%s", text->chars ? text->chars : "");
    free(text->chars);
    return label;
}

ambi_label ambi_dim_label(ambi_dim dim) {
    ambi_text text = {0};
    ambi_dim_print(&text, ambi_context.symbols, dim);
    return label_of(&text);
}

ambi_label ambi_dims_label(const ambi_dim *dims, int64_t count) {
    ambi_text text = {0};
    ambi_print(&text, "(");
    for (int64_t i = 0; i < count && i < AMBI_MAX_DIMS; i++) {
        ambi_print(&text, "%s", i ? ", " : "");
        ambi_dim_print(&text, ambi_context.symbols, dims[i]);
    }
    ambi_print(&text, "%s", count == 1 ? ",)" : ")");
    return label_of(&text);
}

static void fail_rank(const char *name, int64_t ndim) {
    ambi_fail(AMBI_VALUE_ERROR, "%s: a tensor has from 0 to %d axes, not %lld", name, AMBI_MAX_DIMS,
              (long long)ndim);
}

void ambi_dims_push(const char *name, ambi_dims *dims, ambi_dim dim) {
    if (dims->count < AMBI_MAX_DIMS)
        dims->at[dims->count++] = dim;
    else
        fail_rank(name, dims->count + 1);
}

bool ambi_same_shape(const ambi_array *a, const ambi_array *b) {
    if (a->ndim != b->ndim)
        return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis])
            return false;
    return true;
}

bool ambi_require_same_shape(const char *name, const ambi_array *a, const ambi_array *b) {
    bool same = a->ndim == b->ndim;
    for (int axis = 0; same && axis < a->ndim; axis++)
        same = ambi_dim_require_equal(a->shape[axis], b->shape[axis]);
    if (!same)
        ambi_fail(AMBI_VALUE_ERROR, "%s: shapes %s and %s differ", name, AMBI_SHAPE_TEXT(a),
                  AMBI_SHAPE_TEXT(b));
    return ambi_ok();
}

bool ambi_check_shape(const char *name, const ambi_dims *shape) {
    if (shape->count < 0 || shape->count > AMBI_MAX_DIMS)
        fail_rank(name, shape->count);
    for (int64_t axis = 0; ambi_ok() && axis < shape->count; axis++)
        if (!ambi_dim_require_at_most(0, shape->at[axis]))
            ambi_fail(AMBI_VALUE_ERROR, "%s: shape %s has a negative size", name,
                      AMBI_DIMS_TEXT(*shape));
    return ambi_ok();
}

int ambi_check_axis(const char *name, int64_t axis, int ndim) {
    if (axis >= -ndim && axis < ndim)
        return (int)(axis < 0 ? axis + ndim : axis);
    ambi_fail(AMBI_AXIS_ERROR, "%s: axis %s is out of range for a tensor with %d %s", name,
              AMBI_DIM_TEXT(axis), ndim, ndim == 1 ? "axis" : "axes");
    return 0;
}

uint32_t ambi_check_axes(const char *name, const ambi_dims *axes, int ndim) {
    if (axes->count < 0)
        return (1U << ndim) - 1;
    if (axes->count > AMBI_MAX_DIMS)
        fail_rank(name, axes->count);
    uint32_t chosen = 0;
    for (int64_t i = 0; ambi_ok() && i < axes->count; i++) {
        uint32_t bit = 1U << ambi_check_axis(name, axes->at[i], ndim);
        if (chosen & bit)
            ambi_fail(AMBI_VALUE_ERROR, "%s: an axis is repeated in %s", name,
                      AMBI_DIMS_TEXT(*axes));
        chosen |= bit;
    }
    return ambi_ok() ? chosen : 0;
}

static bool fail_broadcast(const char *name, const ambi_array *arrays, int count) {
    if (!ambi_ok())
        return false;
    ambi_fail(AMBI_VALUE_ERROR, "%s: shapes %s", name, AMBI_SHAPE_TEXT(arrays));
    for (int i = 1; i < count; i++)
        ambi_explain("%s%s", i + 1 < count ? ", " : " and ", AMBI_SHAPE_TEXT(&arrays[i]));
    ambi_explain(" do not broadcast together");
    return false;
}

bool ambi_broadcast_shapes(const char *name, const ambi_array *arrays, int count,
                           ambi_dims *shape) {
    int ndim = 0;
    for (int i = 0; i < count; i++)
        ndim = arrays[i].ndim > ndim ? arrays[i].ndim : ndim;
    shape->count = ndim;
    bool fits = true;
    for (int from_end = 1; from_end <= ndim; from_end++) {
        ambi_dim size = 1;
        for (const ambi_array *array = arrays; array < arrays + count; array++) {
            ambi_dim other = from_end <= array->ndim ? array->shape[array->ndim - from_end] : 1;
            if (other == 1 || other == size)
                continue;
            fits = fits && (size == 1 || ambi_dim_require((ambi_condition){size, other, true,
                                                                           AMBI_CONVERSION_ERROR}));
            size = size == 1 ? other : ambi_dim_simpler(size, other);
        }
        shape->at[ndim - from_end] = size;
    }
    return fits || fail_broadcast(name, arrays, count);
}

void ambi_dense_strides(const ambi_dim *shape, int ndim, ambi_dim *strides) {
    ambi_dim stride = 1;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride = ambi_dim_multiply(stride, shape[axis] == 0 ? 1 : shape[axis]);
    }
}

bool ambi_has_dense_strides(const ambi_array *array) {
    ambi_dim expected = 1;
    bool dense = true;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        if (array->shape[axis] == 0)
            return true;
        dense = dense && (array->shape[axis] == 1 || array->strides[axis] == expected);
        expected = dense ? ambi_dim_multiply(expected, array->shape[axis]) : expected;
    }
    return dense;
}
