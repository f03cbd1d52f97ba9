#include "ops/primitives/gather.h"

#include "kernels/gather.h"
#include "kernels/nonzero.h"
#include "ops/global/layouts.h"
#include "ops/ops.h"
#include "ops/primitives/sharded.h"
#include "tensor/symbols.h"

#define READS_INDICES(first) (0xffffU & ~(AMBI_READS_IN(first) - 1))

static const ambi_field fields[] = {{"axes", AMBI_FIELD_INT},
                                    {"position", AMBI_FIELD_INT},
                                    {"aligned", AMBI_FIELD_INT},
                                    {"wraps", AMBI_FIELD_INT},
                                    {"add", AMBI_FIELD_INT},
                                    {"caller", AMBI_FIELD_INT},
                                    {0}};

static const char *caller_name(const ambi_gather_attributes *how) {
    static const char *const names[] = {
        [AMBI_FOR_INDEX] = "index",
        [AMBI_FOR_TAKE] = "take",
        [AMBI_FOR_TAKE_ALONG_AXIS] = "take_along_axis",
        [AMBI_FOR_INDEX_ADD] = "index_add",
        [AMBI_FOR_ONE_HOT] = "one_hot",
        [AMBI_FOR_EMBEDDING] = "embedding",
        [AMBI_FOR_PUT] = "put",
        [AMBI_FOR_PUT_ALONG_AXIS] = "put_along_axis",
        [AMBI_FOR_CHOOSE] = "choose",
        [AMBI_FOR_COMPRESS] = "compress",
        [AMBI_FOR_DELETE] = "delete",
        [AMBI_FOR_INSERT] = "insert",
    };
    return names[how->caller >= 0 && how->caller < AMBI_COUNT(names) ? how->caller : 0];
}

static int index_count(const ambi_gather_attributes *how) {
    return __builtin_popcountll((uint64_t)how->axes);
}

/* The shape that the indices broadcast to. */
static ambi_dims places_of(const char *name, const ambi_gather_attributes *how, const ambi_array *x,
                           const ambi_array *indices) {
    ambi_dims places = AMBI_NO_DIMS, others = ambi_array_shape(x);
    ambi_array operands[AMBI_MAX_INDICES + 1];
    int count = index_count(how);
    for (int i = 0; i < count; i++)
        operands[i] = indices[i];
    if (how->aligned) {
        for (int axis = 0; axis < x->ndim; axis++)
            others.at[axis] = how->axes >> axis & 1 ? 1 : others.at[axis];
        operands[count] = (ambi_array){.ndim = x->ndim, .shape = others.at};
    }
    if (ambi_ok() && !ambi_broadcast_shapes(name, operands, count + (how->aligned != 0), &places) &&
        ambi_context.status != AMBI_MEMORY_ERROR) {
        ambi_take_error(NULL); /* NumPy reports this as an error of indexing */
        ambi_text text = {0};
        for (int i = 0; i < count; i++)
            ambi_print(&text, "%s%s", i ? " and " : "", AMBI_SHAPE_TEXT(&indices[i]));
        ambi_fail(AMBI_INDEX_ERROR, "%s: indices of shapes %s into shape %s do not broadcast", name,
                  ambi_text_finish(&text), AMBI_SHAPE_TEXT(x));
    }
    return places;
}

/* The shape of the selected elements. */
static ambi_dims selected_shape(const char *name, const ambi_gather_attributes *how,
                                const ambi_array *x, const ambi_dims *places) {
    if (how->aligned)
        return *places;
    ambi_dims others = AMBI_NO_DIMS, shape = AMBI_NO_DIMS;
    for (int axis = 0; axis < x->ndim; axis++)
        if (!(how->axes >> axis & 1))
            others.at[others.count++] = x->shape[axis];
    for (int64_t i = 0; i < how->position; i++)
        ambi_dims_push(name, &shape, others.at[i]);
    for (int64_t i = 0; i < places->count; i++)
        ambi_dims_push(name, &shape, places->at[i]);
    for (int64_t i = how->position; i < others.count; i++)
        ambi_dims_push(name, &shape, others.at[i]);
    return shape;
}

/* The kernel does not run on an empty result, so indices into an empty axis are caught beforehand.
 * A scatter's result is always empty then, so it must ask about a symbol too. */
static bool require_elements(const ambi_launch *call, int axis, const ambi_dims *places) {
    ambi_dim size = call->in->shape[axis];
    if (size != 0 && !(ambi_dim_is_symbol(size) && call->primitive == &ambi_scatter_primitive))
        return true;
    ambi_dim count = ambi_dim_product(places->at, places->count);
    return ambi_dim_require(
        size == 0 ? (ambi_condition){count, 0, true, AMBI_INDEX_ERROR}
                  : (ambi_condition){ambi_dim_min(count, 1), size, false, AMBI_INDEX_ERROR});
}

/* Checks a call whose indices are the inputs from `first`, and gives the selected shape. */
static ambi_dims infer_selection(const ambi_launch *call, int first) {
    const ambi_gather_attributes *how = call->attributes;
    const char *name = caller_name(how);
    int count = call->in_count - first;
    if (count < 1 || count > AMBI_MAX_INDICES || count != index_count(how) ||
        (uint64_t)how->axes >> call->in->ndim || how->position < 0 ||
        how->position > (how->aligned ? 0 : call->in->ndim - count)) {
        ambi_fail(AMBI_INDEX_ERROR, "%s: the indexed axes do not fit the operands", name);
        return AMBI_NO_DIMS;
    }
    const ambi_array *indices = call->in + first;
    for (int i = 0; i < count; i++) {
        if (!ambi_is_kind(indices[i].dtype, AMBI_INTEGER))
            ambi_fail(AMBI_INDEX_ERROR, "%s: indices must be integers, not %s", name,
                      ambi_dtype_name(indices[i].dtype));
        if (how->aligned && indices[i].ndim != call->in->ndim)
            ambi_fail(AMBI_VALUE_ERROR, "%s: indices of shape %s must have the rank of shape %s",
                      name, AMBI_SHAPE_TEXT(&indices[i]), AMBI_SHAPE_TEXT(call->in));
    }
    ambi_dims places = places_of(name, how, call->in, indices);
    for (int axis = 0; axis < call->in->ndim; axis++)
        if (how->axes >> axis & 1 && !require_elements(call, axis, &places))
            ambi_fail(AMBI_INDEX_ERROR, "%s: every index is out of bounds for axis %d with size 0",
                      name, axis);
    return selected_shape(name, how, call->in, &places);
}

static void infer_gather(const ambi_launch *call, ambi_type *types) {
    types->shape = infer_selection(call, 1);
    if (ambi_ok())
        types->dtype = call->in->dtype;
}

static void infer_scatter(const ambi_launch *call, ambi_type *types) {
    ambi_dims shape = infer_selection(call, 2);
    const char *name = caller_name(call->attributes);
    if (!ambi_ok() || !ambi_require_same_dtype(name, call->in, 2))
        return;
    const ambi_array *values = &call->in[1];
    int64_t missing = shape.count - values->ndim;
    bool fits = missing >= 0;
    for (int axis = 0; axis < values->ndim && fits; axis++)
        fits = values->shape[axis] == 1 ||
               ambi_dim_require((ambi_condition){values->shape[axis], shape.at[missing + axis],
                                                 true, AMBI_CONVERSION_ERROR});
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: values of shape %s do not broadcast to the selected shape %s", name,
                  AMBI_SHAPE_TEXT(values), AMBI_DIMS_TEXT(shape));
    *types = (ambi_type){call->in->dtype, ambi_array_shape(call->in)};
}

static ambi_selection selection_of(const ambi_launch *call, int first) {
    const ambi_gather_attributes *how = call->attributes;
    return (ambi_selection){
        .name = caller_name(how),
        .axes = (uint32_t)how->axes,
        .position = (int)how->position,
        .aligned = how->aligned,
        .wraps = how->wraps,
        .indices = call->in + first,
        .places = places_of(caller_name(how), how, call->in, call->in + first),
    };
}

static void run_gather(const ambi_launch *call) {
    ambi_selection selection = selection_of(call, 1);
    ambi_gather(&selection, call->in, call->out);
}

static void run_scatter(const ambi_launch *call) {
    const ambi_gather_attributes *how = call->attributes;
    ambi_selection selection = selection_of(call, 2);
    ambi_scatter(&selection, &call->in[0], &call->in[1], how->add, call->out);
}

/* Appends the indices to the first `count` of `inputs`, and returns how many there then are. */
static int add_indices(ambi_tensor **inputs, int count, const ambi_gather_attributes *how,
                       ambi_tensor *const *indices) {
    for (int i = 0; i < index_count(how); i++)
        inputs[count++] = indices[i];
    return count;
}

ambi_tensor *ambi_gather_from(ambi_tensor *x, ambi_gather_attributes how,
                              ambi_tensor *const *indices) {
    ambi_tensor *inputs[AMBI_MAX_DIMS + 1] = {x};
    how.add = false;
    return ambi_apply(&ambi_gather_primitive, &how, inputs, add_indices(inputs, 1, &how, indices));
}

/* Some work needs a temporary with an item for each element that the indices could name. If the
 * places are few, it has a slot for each place instead, and those that name one element share one.
 */

static ambi_dims places_in(ambi_tensor *x, const ambi_gather_attributes *how,
                           ambi_tensor *const *indices) {
    ambi_array arrays[AMBI_MAX_INDICES] = {{0}};
    for (int i = 0; i < index_count(how); i++)
        arrays[i] = indices[i]->array;
    return places_of(caller_name(how), how, &x->array, arrays);
}

static bool is_spanned(const ambi_gather_attributes *how, int axis) {
    return how->aligned || how->axes >> axis & 1;
}

static bool has_few_places(ambi_tensor *x, const ambi_gather_attributes *how,
                           ambi_tensor *const *indices) {
    enum { LEAST_SPAN = 4096, SPARSE = 32 };
    ambi_dims places = places_in(x, how, indices);
    ambi_dim count = ambi_dim_product(places.at, places.count), span = 1;
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        span = is_spanned(how, axis) ? ambi_dim_multiply(span, ambi_axis_size(x, axis)) : span;
    return !ambi_dim_is_symbol(span) && !ambi_dim_is_symbol(count) && span >= LEAST_SPAN &&
           count <= span / SPARSE;
}

/* Each place's slot, which is below the number of places. */
static ambi_tensor *slots_of(ambi_tensor *x, const ambi_gather_attributes *how,
                             ambi_tensor *const *indices) {
    ambi_tensor *element = ambi_integer(0);
    for (int axis = 0; axis < ambi_ndim(x); axis++) {
        if (!is_spanned(how, axis))
            continue;
        ambi_dims column = AMBI_DIMS(ambi_axis_size(x, axis));
        while (column.count < ambi_ndim(x) - axis)
            column.at[column.count++] = 1;
        ambi_tensor *size = ambi_integer(column.at[0]);
        ambi_tensor *index = how->axes >> axis & 1
                                 ? ambi_remainder(ambi_astype(*indices++, AMBI_INT64), size)
                                 : ambi_reshape(ambi_iota(column.at[0]), column);
        element = ambi_add(ambi_multiply(element, size), index);
    }
    ambi_tensor *sorted = ambi_sort(ambi_reshape(element, AMBI_DIMS(-1)), 0, false);
    return ambi_searchsorted(sorted, element, false, NULL);
}

/* Half types add up in float32. */
static ambi_dtype scatter_type(const ambi_tensor *x, const ambi_gather_attributes *how) {
    ambi_dtype dtype = ambi_dtype_of(x);
    return how->add && ambi_is_kind(dtype, AMBI_REAL) ? ambi_dtypes[dtype].lane : dtype;
}

/* Rather than widen all of `x` for a few sums, makes them apart. Returns the values to scatter, and
 * changes `how` to overwrite with them if they are the finished sums. */
static ambi_tensor *sum_apart(ambi_tensor *x, ambi_gather_attributes *how,
                              ambi_tensor *const *indices, ambi_tensor *values) {
    ambi_dtype dtype = scatter_type(x, how);
    if (dtype == ambi_dtype_of(x) || how->position < 0 || !has_few_places(x, how, indices))
        return values;
    ambi_scope scope = ambi_scope_open();
    ambi_gather_attributes along = ambi_along((int)how->position, (ambi_gather_caller)how->caller);
    ambi_tensor *before = ambi_gather_from(x, *how, indices), *slots = slots_of(x, how, indices);
    ambi_dims shape =
        selected_shape(caller_name(how), how, &x->array, &AMBI_DIMS(ambi_element_count(slots)));
    ambi_tensor *sums = ambi_scatter_over(ambi_zeros_view(shape, dtype), along, &slots, before);
    along.add = true;
    sums = ambi_astype(ambi_scatter_over(sums, along, &slots, values), ambi_dtype_of(x));
    how->add = false;
    return ambi_scope_return(scope, ambi_gather_from(sums, along, &slots));
}

ambi_tensor *ambi_scatter_over(ambi_tensor *x, ambi_gather_attributes how,
                               ambi_tensor *const *indices, ambi_tensor *values) {
    ambi_scope scope = ambi_scope_open();
    values = sum_apart(x, &how, indices, values);
    ambi_dtype dtype = scatter_type(x, &how);
    ambi_tensor *inputs[AMBI_MAX_DIMS + 2] = {ambi_astype(x, dtype), ambi_astype(values, dtype)};
    int count = add_indices(inputs, 2, &how, indices);
    ambi_tensor *result = ambi_apply(&ambi_scatter_primitive, &how, inputs, count);
    return ambi_scope_return(scope, ambi_astype(result, ambi_dtype_of(x)));
}

void ambi_scatter_into(ambi_tensor *x, ambi_gather_attributes how, ambi_tensor *const *indices,
                       ambi_tensor *values) {
    values = sum_apart(x, &how, indices, values);
    if (scatter_type(x, &how) != ambi_dtype_of(x)) {
        ambi_assign(x, ambi_scatter_over(x, how, indices, values));
        return;
    }
    ambi_tensor *inputs[AMBI_MAX_DIMS + 2] = {x, ambi_astype(values, ambi_dtype_of(x))};
    int count = add_indices(inputs, 2, &how, indices);
    ambi_apply_into(&ambi_scatter_primitive, &how, inputs, count, &x, 1);
}

static ambi_gather_attributes adding(const ambi_pullback *back) {
    ambi_gather_attributes how = *(const ambi_gather_attributes *)back->attributes;
    how.add = true;
    return how;
}

static void gather_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *zeros = ambi_zeros_view(ambi_shape(back->in[0]), ambi_dtype_of(back->in[0]));
    zeros = ambi_spread_like(zeros, back->in[0]);
    gradients[0] = ambi_scatter_over(zeros, adding(back), back->in + 1, back->heads[0]);
}

static void add_gather_gradient(const ambi_pullback *back, ambi_tensor *total) {
    ambi_scatter_into(total, adding(back), back->in + 1, back->heads[0]);
}

static ambi_tensor *reads_back(ambi_tensor *x, ambi_gather_attributes how,
                               ambi_tensor *const *indices, ambi_tensor *values) {
    ambi_tensor *written = ambi_scatter_over(x, how, indices, values);
    return ambi_equal(ambi_gather_from(written, how, indices), values);
}

/* Whether each place is the last to name its element: the places write their own numbers, and see
 * whether they read them back. The axes that are not indexed shrink to size 1. */
static ambi_tensor *last_places(const ambi_pullback *back) {
    const ambi_gather_attributes *how = back->attributes;
    ambi_tensor *x = back->in[0], *const *indices = back->in + 2;
    ambi_dims places = places_in(x, how, indices), shape = ambi_shape(x);
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = is_spanned(how, axis) ? shape.at[axis] : 1;
    ambi_tensor *blank = ambi_zeros_view(shape, AMBI_INT64);
    if (!ambi_ok())
        return blank;
    ambi_dim count = ambi_dim_product(places.at, places.count);
    ambi_dims selected = selected_shape(caller_name(how), how, &blank->array, &places);
    ambi_tensor *numbers = ambi_reshape(ambi_iota(count), selected);
    if (!has_few_places(x, how, indices))
        return reads_back(blank, *how, indices, numbers);
    ambi_tensor *slots = ambi_reshape(slots_of(x, how, indices), selected);
    return reads_back(ambi_zeros_view(AMBI_DIMS(count), AMBI_INT64), ambi_along(0, AMBI_FOR_INDEX),
                      &slots, numbers);
}

static bool may_repeat(const ambi_pullback *back) {
    for (int i = 2; i < back->in_count; i++)
        if (ambi_element_count(back->in[i]) != 1)
            return true;
    return false;
}

/* The head is read before it is cleared, so that a program can clear it in place. A loop of writes
 * at one index each then takes linear time. */
static void scatter_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_gather_attributes *how = back->attributes;
    ambi_tensor *head = back->heads[0], *const *indices = back->in + 2;
    if (back->needed[1])
        gradients[1] = ambi_gather_from(head, *how, indices);
    if (back->needed[1] && !how->add && may_repeat(back))
        gradients[1] = ambi_where(last_places(back), gradients[1], ambi_integer(0));
    if (back->needed[0])
        gradients[0] = how->add ? head : ambi_scatter_over(head, *how, indices, ambi_integer(0));
}

const ambi_primitive ambi_gather_primitive = {
    .name = "gather",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_gather,
    .kernel = {[AMBI_CPU] = run_gather},
    .gradient = gather_gradient,
    .reads = {READS_INDICES(1)},
    .add_gradient = add_gather_gradient,
    .sharding = {ambi_offer_gather, .run = ambi_gather_pieces},
};

const ambi_primitive ambi_scatter_primitive = {
    .name = "scatter",
    .fields = fields,
    .inputs = AMBI_ANY_COUNT,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_scatter,
    .kernel = {[AMBI_CPU] = run_scatter},
    .in_place = {AMBI_READS_IN(0)},
    .gradient = scatter_gradient,
    .reads = {READS_INDICES(2), READS_INDICES(2)},
    .sharding = {ambi_offer_gather, .run = ambi_scatter_pieces},
};

static void infer_nonzero(const ambi_launch *call, ambi_type *type) {
    const ambi_nonzero_attributes *found = call->attributes;
    *type = (ambi_type){AMBI_INT64, AMBI_DIMS(call->in->ndim, found->count)};
    ambi_check_shape("nonzero", &type->shape);
}

static void run_nonzero(const ambi_launch *call) {
    int64_t *coordinates = call->out->data, count = call->out->shape[1];
    int64_t found = ambi_find_nonzero(call->in, coordinates, count);
    for (int axis = 0; axis < call->in->ndim; axis++)
        for (int64_t i = found; i < count; i++)
            coordinates[axis * count + i] = 0;
}

const ambi_primitive ambi_nonzero_primitive = {
    .name = "nonzero",
    .fields = (const ambi_field[]){AMBI_SIZE_FIELD("count"), {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_nonzero,
    .kernel = {[AMBI_CPU] = run_nonzero},
};
