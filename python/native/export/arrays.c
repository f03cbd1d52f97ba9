/* Expansions of the primitives that index, reduce, scan and search. */
#include "native/export/lowering.h"
#include "ops/primitives/correlate.h"
#include "ops/primitives/gather.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/scan.h"
#include "ops/primitives/views.h"

static ambi_tensor *first_input(const ambi_site *site) {
    return site->in[0];
}

static bool has_one_bit(int64_t bits) {
    return __builtin_popcountll((uint64_t)bits) == 1;
}

/* Gathers and scatters. What stays has one array of int64 indices, as Gather, GatherElements and
 * ScatterElements do. */

static bool is_alike_across(const ambi_tensor *x, const ambi_tensor *indices, int64_t axes) {
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        if (!(axes >> axis & 1) && ambi_axis_size(x, axis) != ambi_axis_size(indices, axis))
            return false;
    return true;
}

static bool has_plain_indices(const ambi_gather_attributes *how, const ambi_tensor *x,
                              const ambi_tensor *indices) {
    return has_one_bit(how->axes) && ambi_dtype_of(indices) == AMBI_INT64 &&
           (how->aligned ? is_alike_across(x, indices, how->axes)
                         : how->axes == INT64_C(1) << how->position);
}

/* A selection as one of rows: the indexed axes come first, and are merged. */
typedef struct {
    ambi_dims order, ordered; /* the axes of x, and their sizes */
    ambi_tensor *rows, *indices;
} row_selection;

/* An index that is out of range along its own axis must stay so. */
static ambi_tensor *merged_indices(const ambi_gather_attributes *how, const ambi_tensor *x,
                                   ambi_tensor *const *indices, ambi_dim rows) {
    if (!how->aligned && has_one_bit(how->axes))
        return ambi_astype(*indices, AMBI_INT64);
    ambi_tensor *merged = NULL, *outside = NULL;
    for (int axis = 0; axis < ambi_ndim(x); axis++) {
        ambi_dim size = ambi_axis_size(x, axis);
        ambi_tensor *index;
        if (how->axes >> axis & 1) {
            index = ambi_astype(*indices++, AMBI_INT64);
            if (how->wraps)
                index = IF(ambi_less(index, N(0)), ADD(index, N(size)), index);
            ambi_tensor *bad = OR(ambi_less(index, N(0)), ambi_greater_equal(index, N(size)));
            outside = outside ? OR(outside, bad) : bad;
        } else if (how->aligned) {
            index = ambi_positions(size, ambi_ndim(x) - axis);
        } else {
            continue;
        }
        merged = merged ? ADD(MUL(merged, N(size)), index) : index;
    }
    return IF(outside, N(rows), merged);
}

static row_selection select_rows(const ambi_gather_attributes *how, ambi_tensor *x,
                                 ambi_tensor *const *indices) {
    row_selection s = {AMBI_NO_DIMS};
    ambi_dims shape = AMBI_DIMS(1);
    for (int indexed = 1; indexed >= 0; indexed--)
        for (int axis = 0; axis < ambi_ndim(x); axis++) {
            if ((how->aligned || how->axes >> axis & 1) != indexed)
                continue;
            s.order.at[s.order.count++] = axis;
            if (indexed)
                shape.at[0] = ambi_dim_multiply(shape.at[0], ambi_axis_size(x, axis));
            else
                shape.at[shape.count++] = ambi_axis_size(x, axis);
        }
    ambi_tensor *ordered = ambi_transpose(x, s.order);
    s.ordered = ambi_shape(ordered);
    s.rows = ambi_reshape(ordered, shape);
    s.indices = merged_indices(how, x, indices, shape.at[0]);
    return s;
}

/* The transposition that takes the axes of the places from the front to their position. */
static ambi_dims placing(const ambi_gather_attributes *how, const row_selection *s) {
    int64_t places = ambi_ndim(s->indices);
    ambi_dims order = {places + ambi_ndim(s->rows) - 1, {0}};
    for (int64_t axis = 0; axis < order.count; axis++)
        order.at[axis] = axis < how->position            ? places + axis
                         : axis < how->position + places ? axis - how->position
                                                         : axis;
    return order;
}

static ambi_tensor *take_rows(const ambi_gather_attributes *how, const row_selection *s) {
    ambi_gather_attributes plain = {.axes = 1, .wraps = how->wraps, .caller = how->caller};
    return ambi_transpose(ambi_gather_from(s->rows, plain, &s->indices), placing(how, s));
}

static ambi_tensor *gather(const ambi_site *site) {
    const ambi_gather_attributes *how = site->attributes;
    if (has_plain_indices(how, site->in[0], site->in[1]))
        return NULL;
    row_selection s = select_rows(how, site->in[0], site->in + 1);
    return take_rows(how, &s);
}

static ambi_tensor *scatter(const ambi_site *site) {
    const ambi_gather_attributes *how = site->attributes;
    if (how->aligned && has_plain_indices(how, site->in[0], site->in[2]) &&
        ambi_same_shape(&site->in[1]->array, &site->in[2]->array))
        return NULL;
    row_selection s = select_rows(how, site->in[0], site->in + 2);
    ambi_dims order = placing(how, &s), shape = ambi_shape(s.rows), column = shape;
    ambi_tensor *values = ambi_broadcast_to(site->in[1], ambi_shape(take_rows(how, &s)));
    shape.at[0] = column.at[0] = ambi_element_count(s.indices);
    for (int axis = 1; axis < column.count; axis++)
        column.at[axis] = 1;
    values = ambi_reshape(ambi_transpose(values, ambi_inverse_axes(&order)), shape);
    ambi_tensor *indices = ambi_broadcast_to(ambi_reshape(s.indices, column), shape);
    ambi_gather_attributes plain = {1, 0, true, how->wraps, how->add, how->caller};
    ambi_tensor *rows = ambi_scatter_over(s.rows, plain, &indices, values);
    return ambi_transpose(ambi_reshape(rows, s.ordered), ambi_inverse_axes(&s.order));
}

/* Slices and diagonals */

static ambi_tensor *slice_positions(const ambi_slice_attributes *slice) {
    return ADD(MUL(ambi_iota(slice->count), N(slice->step)), N(slice->start));
}

/* ONNX's Slice would count an end of -1 from the other end. */
static ambi_tensor *slice(const ambi_site *site) {
    const ambi_slice_attributes *a = site->attributes;
    bool is_fixed = !ambi_dim_is_symbol(a->start) && !ambi_dim_is_symbol(a->count);
    return a->step > 0 || is_fixed ? NULL : ambi_take(site->in[0], slice_positions(a), a->axis);
}

static ambi_tensor *slice_update(const ambi_site *site) {
    const ambi_slice_attributes *a = site->attributes;
    ambi_tensor *x = site->in[0], *parts[3];
    if (a->count == 0)
        return x;
    if (a->step != 1)
        return ambi_scatter_over(x, ambi_along((int)a->axis, AMBI_FOR_INDEX),
                                 (ambi_tensor *[]){slice_positions(a)}, site->in[1]);
    ambi_dim end = ambi_dim_add(a->start, a->count);
    ambi_dim rest = ambi_dim_subtract(ambi_axis_size(x, a->axis), end);
    int count = 0;
    if (a->start != 0)
        parts[count++] = ambi_slice(x, a->axis, 0, a->start, 1);
    parts[count++] = site->in[1];
    if (rest != 0)
        parts[count++] = ambi_slice(x, a->axis, end, rest, 1);
    return ambi_concatenate(parts, count, a->axis);
}

static ambi_tensor *split_last(const ambi_site *site) {
    ambi_dim count = ambi_attribute_of(site, "count");
    ambi_dim rest = ambi_dim_subtract(ambi_axis_size(site->in[0], 0), count);
    site->out[1] = ambi_slice(site->in[0], 0, rest, count, 1);
    return ambi_slice(site->in[0], 0, 0, rest, 1);
}

/* Stores the indices of the diagonal along its two axes, the lower axis first. */
static ambi_gather_attributes diagonal_selection(const ambi_site *site, ambi_tensor **indices) {
    int64_t axes[] = {ambi_attribute_of(site, "axis1"), ambi_attribute_of(site, "axis2")};
    ambi_dim offset = ambi_attribute_of(site, "offset");
    ambi_dim length = ambi_axis_size(ambi_diagonal(site->in[0], offset, axes[0], axes[1]), -1);
    for (int i = 0; i < 2; i++) {
        ambi_dim start = ambi_dim_max(ambi_dim_multiply(offset, i ? 1 : -1), 0);
        indices[axes[i] > axes[!i]] = ADD(ambi_iota(length), N(start));
    }
    return (ambi_gather_attributes){.axes = INT64_C(1) << axes[0] | INT64_C(1) << axes[1],
                                    .position = ambi_ndim(site->in[0]) - 2};
}

static ambi_tensor *diagonal(const ambi_site *site) {
    ambi_tensor *indices[2];
    ambi_gather_attributes how = diagonal_selection(site, indices);
    return ambi_gather_from(site->in[0], how, indices);
}

static ambi_tensor *diagonal_update(const ambi_site *site) {
    ambi_tensor *indices[2];
    ambi_gather_attributes how = diagonal_selection(site, indices);
    return ambi_scatter_over(site->in[0], how, indices, site->in[1]);
}

static ambi_tensor *progression(const ambi_site *site) {
    ambi_tensor *steps = ambi_iota(ambi_attribute_of(site, "count"));
    return ADD(MUL(ambi_astype(steps, ambi_dtype_of(site->in[0])), site->in[1]), site->in[0]);
}

/* Reductions and scans. What stays has its result's dtype, which is not bool, and an axis. */

static ambi_tensor *count_of(ambi_tensor *flags, int64_t axes) {
    return ambi_apply(&ambi_sum_primitive, &(ambi_reduce_attributes){axes, AMBI_INT64}, &flags, 1);
}

static ambi_tensor *reduction(const ambi_site *site) {
    const ambi_reduce_attributes *a = site->attributes;
    const ambi_primitive *primitive = site->node->primitive;
    ambi_tensor *x = site->in[0];
    if (a->axes == 0)
        return x;
    if (a->dtype == AMBI_BOOL &&
        (primitive == &ambi_sum_primitive || primitive == &ambi_max_primitive))
        return count_of(ambi_astype(x, AMBI_BOOL), a->axes);
    if (a->dtype == AMBI_BOOL)
        return ambi_logical_not(count_of(ambi_logical_not(x), a->axes));
    if (primitive != &ambi_prod_primitive || !ambi_is_kind((ambi_dtype)a->dtype, AMBI_INTEGER))
        return NULL;
    /* ONNX Runtime would go through float64. */
    ambi_tensor *products =
        ambi_cumulative_prod(ambi_merge_axes(x, a->axes), -1, (ambi_dtype)a->dtype, true);
    return ambi_as_reduced(ambi_slice_at(products, -1, -1), x, a->axes);
}

static ambi_tensor *position_of_extreme(const ambi_site *site) {
    int64_t axes = ambi_attribute_of(site, "axes");
    if (has_one_bit(axes))
        return NULL;
    ambi_tensor *rows = ambi_merge_axes(site->in[0], axes);
    ambi_reduce_attributes last = {INT64_C(1) << (ambi_ndim(rows) - 1), AMBI_INT64};
    return ambi_as_reduced(ambi_apply(site->node->primitive, &last, &rows, 1), site->in[0], axes);
}

/* A scan is carried in 64 bits. */
static ambi_tensor *widened_for_scan(const ambi_site *site) {
    ambi_dtype dtype = (ambi_dtype)ambi_attribute_of(site, "dtype");
    return ambi_astype(ambi_astype(site->in[0], dtype),
                       ambi_is_kind(dtype, AMBI_EXACT) ? AMBI_INT64 : AMBI_FLOAT64);
}

static ambi_tensor *cumsum(const ambi_site *site) {
    ambi_scan_attributes a = *(const ambi_scan_attributes *)site->attributes;
    if (a.dtype == ambi_dtype_of(site->in[0]) && (a.dtype == AMBI_INT64 || a.dtype == AMBI_FLOAT64))
        return NULL;
    ambi_tensor *x = widened_for_scan(site);
    a.dtype = ambi_dtype_of(x);
    return ambi_apply(&ambi_cumsum_primitive, &a, &x, 1);
}

/* After a turn, each element is the product of twice as many. */
enum { REACH, PRODUCTS };

static ambi_tensor *falls_short(void *axis, ambi_tensor *const *carried) {
    return ambi_less(carried[REACH], N(ambi_axis_size(carried[PRODUCTS], *(int64_t *)axis)));
}

static void double_reach(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    int64_t axis = *(int64_t *)context;
    ambi_tensor *x = carried[PRODUCTS];
    ambi_tensor *from =
        SUB(ambi_positions(ambi_axis_size(x, axis), ambi_ndim(x) - (int)axis), carried[REACH]);
    ambi_tensor *earlier = ambi_take(x, ambi_flatten(ambi_maximum(from, N(0)), 0, -1), axis);
    carried[PRODUCTS] = IF(ambi_less(from, N(0)), x, MUL(x, earlier));
    carried[REACH] = MUL(carried[REACH], N(2));
}

static ambi_tensor *cumprod(const ambi_site *site) {
    int64_t axis = ambi_attribute_of(site, "axis");
    ambi_dims flipped = ambi_attribute_of(site, "reverse") ? AMBI_DIMS(axis) : AMBI_NO_DIMS;
    ambi_tensor *carried[] = {ambi_ones(AMBI_NO_DIMS, AMBI_INT64),
                              ambi_flip(widened_for_scan(site), flipped)};
    ambi_while(falls_short, double_reach, &axis, carried, 2);
    return ambi_flip(carried[PRODUCTS], flipped);
}

/* Searches */

enum { LOW, HIGH };

static ambi_tensor *sorts_before(ambi_tensor *a, ambi_tensor *b) {
    return OR(ambi_less(a, b), ambi_greater(ambi_isnan(b), ambi_isnan(a)));
}

static ambi_tensor *any_is_open(void *context, ambi_tensor *const *bounds) {
    (void)context;
    return ambi_any(ambi_less(bounds[LOW], bounds[HIGH]), AMBI_ALL_AXES, false);
}

static void bisect(void *context, ambi_dim turn, ambi_tensor **bounds) {
    (void)turn;
    const ambi_site *site = context;
    ambi_tensor *sorted = site->in[0], *values = site->in[1];
    ambi_tensor *middle = ambi_floor_divide(ADD(bounds[LOW], bounds[HIGH]), N(2));
    ambi_tensor *open = ambi_less(bounds[LOW], bounds[HIGH]);
    ambi_tensor *found = ambi_take_along_axis(sorted, IF(open, middle, N(0)), 1);
    ambi_tensor *is_later = ambi_attribute_of(site, "right")
                                ? ambi_logical_not(sorts_before(values, found))
                                : sorts_before(found, values);
    bounds[LOW] = IF(AND(open, is_later), ADD(middle, N(1)), bounds[LOW]);
    bounds[HIGH] = IF(is_later, bounds[HIGH], middle);
}

static ambi_tensor *searchsorted(const ambi_site *site) {
    ambi_dims shape = ambi_shape(site->in[1]);
    ambi_dim length = ambi_axis_size(site->in[0], 1);
    ambi_tensor *bounds[] = {ambi_zeros(shape, AMBI_INT64),
                             ambi_full(shape, N(length), AMBI_INT64)};
    if (length != 0)
        ambi_while(any_is_open, bisect, (void *)site, bounds, 2);
    return bounds[LOW];
}

static ambi_tensor *correlate(const ambi_site *site) {
    const ambi_correlate_attributes *shifts = site->attributes;
    ambi_tensor *a = site->in[0], *v = site->in[1];
    ambi_tensor *at = ADD(ADD(ambi_positions(shifts->count, 2), N(shifts->start)),
                          ambi_iota(ambi_axis_size(v, 0)));
    ambi_tensor *inside = AND(ambi_greater_equal(at, N(0)), ambi_less(at, N(ambi_axis_size(a, 0))));
    ambi_tensor *terms = MUL(ambi_take(a, IF(inside, at, N(0)), 0), v);
    return ambi_sum(IF(inside, terms, N(0)), AMBI_DIMS(1), AMBI_DEFAULT_DTYPE, false);
}

const ambi_lowering_rule ambi_array_expansions[] = {
    {"gather", gather},
    {"scatter", scatter},
    {"slice", slice},
    {"slice_update", slice_update},
    {"split_last", split_last},
    {"diagonal", diagonal},
    {"diagonal_update", diagonal_update},
    {"progression", progression},
    {"sum", reduction},
    {"prod", reduction},
    {"max", reduction},
    {"min", reduction},
    {"argmax", position_of_extreme},
    {"argmin", position_of_extreme},
    {"cumsum", cumsum},
    {"cumprod", cumprod},
    {"searchsorted", searchsorted},
    {"correlate", correlate},
    {"to_global", first_input}, /* the model computes whole values */
    {"place", first_input},
    {0},
};
