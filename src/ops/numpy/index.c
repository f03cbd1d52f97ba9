/* NumPy's subscripts. Slices, new axes and plain integers make a view. Arrays then select from that
 * view with one gather or scatter. */
#include "ops/numpy/index.h"

#include <math.h>

#include "base/memory.h"
#include "ops/control/numbers.h"
#include "ops/numpy/broadcasting.h"
#include "ops/ops.h"
#include "ops/primitives/gather.h"
#include "tensor/symbols.h"

typedef struct {
    const ambi_index_item *items;
    int count;
    int skipped;       /* axes that the ellipsis stands for */
    int arrays, masks; /* items that are arrays, and those of them that are bool */
} subscript;

/* What is left to do after the view. */
typedef struct {
    ambi_tensor *view;
    ambi_gather_attributes how;
    ambi_tensor *indices[AMBI_MAX_INDICES];
    int index_count;
    ambi_tensor *mask; /* if it is kept whole: the mask, and the axis of the view where it ends */
    int mask_end;
} selection;

static bool is_mask(const ambi_index_item *item) {
    return item->kind == AMBI_ITEM_ARRAY && item->array->array.dtype == AMBI_BOOL;
}

static subscript survey(const ambi_tensor *x, const ambi_index_item *items, int count) {
    subscript s = {items, count, x->array.ndim, 0, 0};
    int ellipses = 0;
    for (const ambi_index_item *item = items; item < items + count; item++) {
        ellipses += item->kind == AMBI_ITEM_ELLIPSIS;
        s.arrays += item->kind == AMBI_ITEM_ARRAY;
        s.masks += is_mask(item);
        if (item->kind != AMBI_ITEM_ELLIPSIS && item->kind != AMBI_ITEM_NEW_AXIS)
            s.skipped -= is_mask(item) ? item->array->array.ndim : 1;
    }
    if (ellipses > 1)
        ambi_fail(AMBI_INDEX_ERROR, "index: there can be only one ellipsis");
    if (s.skipped < 0)
        ambi_fail(AMBI_INDEX_ERROR, "index: too many indices for shape %s: %d axes are indexed",
                  AMBI_SHAPE_TEXT(&x->array), x->array.ndim - s.skipped);
    return s;
}

ambi_dim ambi_from_start(ambi_dim index, ambi_dim size) {
    if (!ambi_dim_is_symbol(index))
        return index < 0 ? ambi_dim_add(index, size) : index;
    ambi_dim sign = ambi_dim_max(ambi_dim_min(index, 0), -1); /* -1 if negative, else 0 */
    return ambi_dim_subtract(index, ambi_dim_multiply(sign, size));
}

bool ambi_require_position(ambi_dim position, ambi_dim size, const char *complaint) {
    ambi_condition above = {0, position, .status = AMBI_INDEX_ERROR, .message = complaint};
    ambi_condition below = above;
    below.a = position;
    below.b = ambi_dim_subtract(size, 1);
    return ambi_dim_require(above) && ambi_dim_require(below);
}

bool ambi_require_not_one(ambi_dim size, ambi_status status, const char *complaint) {
    ambi_dim distance = ambi_dim_max(ambi_dim_subtract(size, 1), ambi_dim_subtract(1, size));
    return ambi_dim_require((ambi_condition){1, distance, .status = status, .message = complaint});
}

/* A bound of a slice as Python reads it, from `lowest` to size + lowest. */
static ambi_dim resolve_bound(ambi_dim bound, ambi_dim size, int64_t lowest) {
    ambi_dim highest = ambi_dim_add(size, lowest);
    if (bound >= 0)
        return bound == 0 && lowest == 0 ? 0
                                         : ambi_dim_min(ambi_min64(bound, AMBI_DIM_LIMIT), highest);
    ambi_dim position = ambi_dim_max(ambi_from_start(bound, size), lowest);
    return ambi_dim_is_symbol(bound) ? ambi_dim_min(position, highest) : position;
}

ambi_slice_attributes ambi_clip_slice(ambi_dim size, ambi_dim start, ambi_dim stop, int64_t step) {
    if (step == 0) {
        ambi_fail(AMBI_VALUE_ERROR, "index: the step of a slice cannot be zero");
        step = 1;
    }
    step = ambi_max64(ambi_min64(step, AMBI_DIM_LIMIT), -AMBI_DIM_LIMIT);
    bool open_start = start == AMBI_OPEN, open_stop = stop == AMBI_OPEN;
    int64_t lowest = step > 0 ? 0 : -1;
    start = open_start ? (step > 0 ? 0 : ambi_dim_subtract(size, 1))
                       : resolve_bound(start, size, lowest);
    stop = open_stop ? (step > 0 ? size : -1) : resolve_bound(stop, size, lowest);
    ambi_dim count = step > 0 ? ambi_dim_subtract(stop, start) : ambi_dim_subtract(start, stop);
    if (step != 1 && step != -1) {
        ambi_dim gaps = ambi_dim_divide(ambi_dim_subtract(count, 1), step > 0 ? step : -step);
        count = ambi_dim_add(gaps, 1);
    }
    if (!open_start && !open_stop)
        count = ambi_dim_max(count, 0);
    if (count == 0 || count == 1)
        return (ambi_slice_attributes){0, count ? start : 0, count, 1};
    return (ambi_slice_attributes){0, start, count, step};
}

/* x[t:t+1] is written to keep an axis that broadcasts, which a symbolic size would not. */
static bool is_one_wide(const ambi_index_item *item) {
    return item->step == 1 && ambi_dim_is_symbol(item->start) && ambi_dim_is_symbol(item->stop) &&
           ambi_dim_subtract(item->stop, item->start) == 1;
}

static ambi_tensor *take_slice(ambi_tensor *x, int axis, const ambi_index_item *item) {
    if (item->step == 1 && item->stop == AMBI_OPEN && (item->start == AMBI_OPEN || !item->start))
        return x;
    ambi_slice_attributes slice =
        ambi_clip_slice(x->array.shape[axis], item->start, item->stop, item->step);
    if (is_one_wide(item) &&
        ambi_dim_require((ambi_condition){
            slice.count, 1, .equal = true, .status = AMBI_CONVERSION_ERROR,
            .message = "a program takes x[i:i+1] to have one element, but here it has none; test i "
                       "first, or write x[i:][:1]"}))
        slice.count = 1;
    return ambi_slice(x, axis, slice.start, slice.count, slice.step);
}

static void check_integer(ambi_dim index, int axis, ambi_dim size) {
    if (!ambi_dim_is_symbol(index) && !ambi_dim_is_symbol(size) && (index < -size || index >= size))
        ambi_fail(AMBI_INDEX_ERROR, "index: index %lld is out of bounds for axis %d with size %lld",
                  (long long)index, axis, (long long)size);
}

/* As in NumPy and the standard, an axis of size 0 matches any. */
static void check_mask(const ambi_array *mask, const ambi_array *x, int first) {
    for (int axis = 0; axis < mask->ndim; axis++)
        if (mask->shape[axis] != 0 &&
            !ambi_dim_require(
                (ambi_condition){mask->shape[axis], x->shape[first + axis], true, AMBI_INDEX_ERROR,
                                 "index: a mask does not match the shape that it selects from"}))
            ambi_fail(AMBI_INDEX_ERROR,
                      "index: a mask of shape %s does not match shape %s from axis %d on",
                      AMBI_SHAPE_TEXT(mask), AMBI_SHAPE_TEXT(x), first);
}

static void add_indices(selection *s, int axis, ambi_tensor *indices) {
    if (s->index_count == AMBI_MAX_INDICES) {
        ambi_fail(AMBI_INDEX_ERROR, "index: at most %d axes can be indexed by arrays",
                  AMBI_MAX_INDICES);
        return;
    }
    s->how.axes |= INT64_C(1) << axis;
    s->indices[s->index_count++] = indices;
}

/* Returns how many axes of the view the mask covers. A 0-d one covers a new axis. */
static int add_mask(selection *s, int axis, ambi_tensor *mask, bool keep_whole) {
    if (ambi_ndim(mask) == 0) {
        s->view = ambi_expand_dims(s->view, AMBI_DIMS(axis));
        mask = ambi_expand_dims(mask, AMBI_DIMS(0));
    }
    for (int i = 0; i < ambi_ndim(mask); i++)
        if (ambi_axis_size(mask, i) == 0)
            s->view = ambi_slice(s->view, axis + i, 0, 0, 1);
    /* Merged axes need one index for each element, instead of several. */
    if (!keep_whole && ambi_ndim(mask) > 1 &&
        ambi_has_dense_strides(&ambi_prepare(s->view)->array)) {
        s->view = ambi_flatten(s->view, axis, axis + ambi_ndim(mask) - 1);
        mask = ambi_flatten(mask, 0, -1);
    }
    if (keep_whole) {
        s->mask = mask;
        s->mask_end = axis + ambi_ndim(mask);
    } else {
        ambi_tensor *coordinates = ambi_nonzero(mask);
        for (int i = 0; i < ambi_ndim(mask); i++)
            add_indices(s, axis + i, ambi_slice_at(coordinates, 0, i));
    }
    return ambi_ndim(mask);
}

/* The axes of the indices take the place of the indexed ones if those items stand side by side, and
 * otherwise come first. Beside an array, an integer counts as one. */
static bool arrays_are_adjacent(const subscript *sub) {
    int groups = 0;
    bool inside = false;
    for (const ambi_index_item *item = sub->items; item < sub->items + sub->count; item++) {
        bool selects = item->kind == AMBI_ITEM_ARRAY || item->kind == AMBI_ITEM_INTEGER;
        groups += selects && !inside;
        inside = selects;
    }
    return groups == 1;
}

/* No kernel runs where an axis that is not indexed is empty, yet a bad index is still an error. */
static void check_unused_indices(const selection *s) {
    ambi_dims shape = ambi_shape(s->view);
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = s->how.axes >> axis & 1 ? shape.at[axis] : 1;
    ambi_gather_from(ambi_zeros_view(shape, AMBI_BOOL), s->how, s->indices);
}

static void select_items(selection *s, ambi_tensor *x, const subscript *sub, bool keep_mask) {
    s->view = x;
    s->how = (ambi_gather_attributes){.wraps = true, .caller = AMBI_FOR_INDEX};
    s->index_count = 0;
    int axis = 0, source_axis = 0; /* of the view, and of `x` */
    for (const ambi_index_item *item = sub->items; item < sub->items + sub->count && ambi_ok();
         item++) {
        int used = 1, made = 1;
        if (item->kind == AMBI_ITEM_SLICE) {
            s->view = take_slice(s->view, axis, item);
        } else if (item->kind == AMBI_ITEM_INTEGER) {
            check_integer(item->start, source_axis, x->array.shape[source_axis]);
            made = sub->arrays && !keep_mask;
            if (made)
                add_indices(s, axis, ambi_dim_scalar(item->start));
            else
                s->view = ambi_slice_at(s->view, axis, item->start);
        } else if (item->kind == AMBI_ITEM_NEW_AXIS) {
            s->view = ambi_expand_dims(s->view, AMBI_DIMS(axis));
            used = 0;
        } else if (item->kind == AMBI_ITEM_ELLIPSIS) {
            used = made = sub->skipped;
        } else if (is_mask(item)) {
            check_mask(&item->array->array, &x->array, source_axis);
            used = ambi_ndim(item->array);
            made = add_mask(s, axis, item->array, keep_mask);
        } else {
            add_indices(s, axis, item->array);
        }
        axis += made;
        source_axis += used;
    }
    if (s->index_count && arrays_are_adjacent(sub))
        s->how.position = __builtin_ctzll((uint64_t)s->how.axes);
    if (s->index_count && ambi_element_count(s->view) == 0)
        check_unused_indices(s);
}

ambi_tensor *ambi_index(ambi_tensor *x, const ambi_index_item *items, int count) {
    ambi_scope scope = ambi_scope_open();
    subscript sub = survey(x, items, count);
    selection s;
    select_items(&s, x, &sub, false);
    ambi_tensor *result = sub.arrays    ? ambi_gather_from(s.view, s.how, s.indices)
                          : s.view == x ? ambi_expand_dims(x, AMBI_NO_DIMS)
                                        : s.view;
    return ambi_scope_return(scope, ambi_ok() ? result : ambi_poison());
}

/* Whether the one array is a mask, and `value` varies only along axes that come after it. */
static bool fills_mask(const subscript *sub, const ambi_tensor *value) {
    if (sub->arrays != 1 || sub->masks != 1)
        return false;
    int after = 0;
    bool has_ellipsis = false, passed = false;
    for (const ambi_index_item *item = sub->items; item < sub->items + sub->count; item++) {
        has_ellipsis |= item->kind == AMBI_ITEM_ELLIPSIS;
        if (passed && item->kind != AMBI_ITEM_INTEGER)
            after += item->kind == AMBI_ITEM_ELLIPSIS ? sub->skipped : 1;
        passed |= is_mask(item);
    }
    return ambi_ndim(value) <= after + (has_ellipsis ? 0 : sub->skipped);
}

static void fill_mask(const selection *s, ambi_tensor *value) {
    ambi_dims shape = ambi_shape(s->mask), trailing = AMBI_NO_DIMS;
    for (int axis = s->mask_end; axis < ambi_ndim(s->view); axis++) {
        ambi_dims_push("index", &shape, 1);
        ambi_dims_push("index", &trailing, ambi_axis_size(s->view, axis));
    }
    ambi_assign_where(s->view, ambi_reshape(s->mask, shape),
                      ambi_broadcast_for("index", value, trailing));
}

ambi_tensor *ambi_without_leading_ones(ambi_tensor *value) {
    ambi_dims axes = AMBI_NO_DIMS;
    for (; axes.count < ambi_ndim(value) && ambi_axis_size(value, axes.count) == 1; axes.count++)
        axes.at[axes.count] = axes.count;
    return axes.count ? ambi_squeeze(value, axes) : value;
}

ambi_tensor *ambi_as_written(const char *name, ambi_tensor *value, ambi_dtype dtype) {
    ambi_dtype own = ambi_dtype_of(value);
    if (!value->weak || !ambi_ok())
        return value;
    if (ambi_is_kind(own, AMBI_COMPLEX) && ambi_is_kind(dtype, AMBI_INTEGER | AMBI_REAL))
        return AMBI_RAISE(AMBI_TYPE_ERROR,
                          "%s: a complex number cannot be written as %s; take its real part", name,
                          ambi_dtype_name(dtype));
    if (!ambi_is_kind(own, AMBI_REAL) || !ambi_is_kind(dtype, AMBI_INTEGER))
        return ambi_astype(value, dtype);
    if (!value->literal)
        return ambi_astype(ambi_number_cast(value, AMBI_INT64), dtype);
    double whole = trunc(ambi_item(value));
    int bits = 8 * (int)ambi_dtype_size(dtype) - ambi_is_kind(dtype, AMBI_SIGNED);
    double end = ldexp(1, bits), lowest = ambi_is_kind(dtype, AMBI_SIGNED) ? -end : 0;
    if (!(whole >= lowest && whole < end))
        return AMBI_RAISE(isnan(whole) ? AMBI_VALUE_ERROR : AMBI_OVERFLOW_ERROR,
                          "%s: %g cannot be written as %s", name, whole, ambi_dtype_name(dtype));
    return ambi_astype(value, dtype);
}

ambi_tensor *ambi_end_write(ambi_scope scope, ambi_tensor *x) {
    ambi_scope_close(scope);
    return ambi_ok() ? x : ambi_poison();
}

ambi_tensor *ambi_index_assign(ambi_tensor *x, const ambi_index_item *items, int count,
                               ambi_tensor *value) {
    ambi_scope scope = ambi_scope_open();
    subscript sub = survey(x, items, count);
    if (sub.arrays)
        value = ambi_without_leading_ones(value);
    bool fills = fills_mask(&sub, value);
    selection s;
    select_items(&s, x, &sub, fills);
    value = ambi_as_written("index", value, ambi_dtype_of(x));
    if (!sub.arrays)
        ambi_assign(s.view, value);
    else if (!fills)
        ambi_scatter_into(s.view, s.how, s.indices, value);
    else if (ambi_ok())
        fill_mask(&s, value);
    return ambi_end_write(scope, x);
}
