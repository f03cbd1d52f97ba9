#include "ops/primitives/views.h"

#include "kernels/loop.h"
#include "ops/ops.h"
#include "ops/primitives/sharded.h"
#include "tensor/symbols.h"

static const ambi_field shape_fields[] = {{"shape", AMBI_FIELD_DIMS}, {0}};

/* reshape */

static void infer_reshape(const ambi_launch *call, ambi_type *type) {
    const ambi_dims *shape = ambi_view_dims(call->attributes);
    *type = (ambi_type){call->in->dtype, *shape};
    if (ambi_check_shape("reshape", shape) &&
        !ambi_dim_require_equal(ambi_dim_product(call->in->shape, call->in->ndim),
                                ambi_dim_product(shape->at, shape->count)))
        ambi_fail(AMBI_VALUE_ERROR, "reshape: cannot reshape %s to %s: the element counts differ",
                  AMBI_SHAPE_TEXT(call->in), AMBI_DIMS_TEXT(*shape));
}

/* The input falls into runs of axes that step through memory as one. The new axes must fall into
 * groups with the same element counts. */
static bool reshape_layout(const ambi_launch *call, const ambi_dims *shape, ambi_dim *strides,
                           ambi_dim *offset) {
    const ambi_array *x = call->in;
    *offset = 0;
    ambi_dense_strides(shape->at, (int)shape->count, strides);
    if (ambi_has_dense_strides(x))
        return true;
    int64_t next = shape->count - 1;
    for (int axis = x->ndim - 1; axis >= 0;) {
        ambi_dim run = 1, stride = 1, group = 1;
        for (; axis >= 0; axis--) {
            if (run == 1)
                stride = x->strides[axis];
            else if (x->shape[axis] != 1 && x->strides[axis] != ambi_dim_multiply(run, stride))
                break;
            run = ambi_dim_multiply(run, x->shape[axis]);
        }
        for (; group != run; next--) {
            if (next < 0)
                return false;
            strides[next] = ambi_dim_multiply(group, stride);
            group = ambi_dim_multiply(group, shape->at[next]);
        }
    }
    return true;
}

static ambi_tensor *reshape_back(ambi_tensor *base, ambi_tensor *view, const void *attributes) {
    (void)attributes;
    return ambi_reshape(view, ambi_shape(base));
}

/* Of two reshapes, or two broadcasts, the second decides alone. */
static bool keep_second(const void *first, void *attributes) {
    (void)first;
    (void)attributes;
    return true;
}

/* The gradient of a view that shows each element once is the view undone. */
static void undo_view(const ambi_pullback *back, ambi_tensor **gradients) {
    gradients[0] = back->primitive->view->put_back(back->in[0], back->heads[0], back->attributes);
}

const ambi_primitive ambi_reshape_primitive = {
    .name = "reshape",
    .fields = shape_fields,
    .inputs = 1,
    .outputs = 1,
    .infer = infer_reshape,
    .view = &(const ambi_view_rule){reshape_layout, reshape_back, keep_second},
    .gradient = undo_view,
    .sharding = {ambi_offer_reshape, .run = ambi_reshape_pieces,
                 .rebalances = ambi_reshape_rebalances},
};

/* transpose */

ambi_dims ambi_inverse_axes(const ambi_dims *axes) {
    ambi_dims inverse = {axes->count, {0}};
    for (int64_t i = 0; i < axes->count; i++)
        inverse.at[axes->at[i]] = i;
    return inverse;
}

static void infer_transpose(const ambi_launch *call, ambi_type *type) {
    const ambi_dims *axes = ambi_view_dims(call->attributes);
    uint32_t seen = 0;
    *type = (ambi_type){call->in->dtype, {call->in->ndim, {0}}};
    for (int i = 0; i < call->in->ndim && axes->count == call->in->ndim; i++) {
        if (axes->at[i] >= 0 && axes->at[i] < axes->count) {
            seen |= 1U << axes->at[i];
            type->shape.at[i] = call->in->shape[axes->at[i]];
        }
    }
    if (axes->count != call->in->ndim || seen != (1U << call->in->ndim) - 1)
        ambi_fail(AMBI_VALUE_ERROR, "transpose: %s is not an order of the axes of shape %s",
                  AMBI_DIMS_TEXT(*axes), AMBI_SHAPE_TEXT(call->in));
}

static bool transpose_layout(const ambi_launch *call, const ambi_dims *shape, ambi_dim *strides,
                             ambi_dim *offset) {
    for (int i = 0; i < shape->count; i++)
        strides[i] = call->in->strides[ambi_view_dims(call->attributes)->at[i]];
    *offset = 0;
    return true;
}

static ambi_tensor *transpose_back(ambi_tensor *base, ambi_tensor *view, const void *attributes) {
    (void)base;
    return ambi_transpose(view, ambi_inverse_axes(ambi_view_dims(attributes)));
}

static bool merge_transposes(const void *first, void *attributes) {
    ambi_dims *axes = &((ambi_dims_attributes *)attributes)->dims;
    for (int i = 0; i < axes->count; i++)
        axes->at[i] = ambi_view_dims(first)->at[axes->at[i]];
    return true;
}

static void offer_transpose(const ambi_launch *call, ambi_signatures *list) {
    ambi_offer_all(list, AMBI_PARTIAL_SUM);
    for (int axis = 0; axis < call->in->ndim; axis++)
        AMBI_OFFER(list, (ambi_sbp)ambi_view_dims(call->attributes)->at[axis], (ambi_sbp)axis);
}

const ambi_primitive ambi_transpose_primitive = {
    .name = "transpose",
    .fields = (const ambi_field[]){{"axes", AMBI_FIELD_DIMS}, {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_transpose,
    .view = &(const ambi_view_rule){transpose_layout, transpose_back, merge_transposes},
    .gradient = undo_view,
    .sharding = {offer_transpose},
};

/* broadcast */

/* The view takes no memory, but `nbytes` and the buffer protocol still count its bytes. */
static void check_bytes(const ambi_type *type) {
    ambi_dim_multiply(ambi_dim_product(type->shape.at, type->shape.count),
                      ambi_dtype_size(type->dtype));
    if (!ambi_ok())
        ambi_explain(", in broadcasting to shape %s", AMBI_DIMS_TEXT(type->shape));
}

static void infer_broadcast(const ambi_launch *call, ambi_type *type) {
    const ambi_dims *shape = ambi_view_dims(call->attributes);
    const ambi_array *x = call->in;
    *type = (ambi_type){x->dtype, *shape};
    bool fits = ambi_check_shape("broadcast_to", shape) && x->ndim <= shape->count;
    for (int axis = 0; fits && axis < x->ndim; axis++)
        fits = x->shape[axis] == 1 || ambi_dim_require((ambi_condition){
                                          x->shape[axis], shape->at[shape->count - x->ndim + axis],
                                          true, AMBI_CONVERSION_ERROR});
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR, "cannot broadcast shape %s to %s", AMBI_SHAPE_TEXT(x),
                  AMBI_DIMS_TEXT(*shape));
    else if (!ambi_is_tracing())
        check_bytes(type);
}

static bool broadcast_layout(const ambi_launch *call, const ambi_dims *shape, ambi_dim *strides,
                             ambi_dim *offset) {
    const ambi_array *x = call->in;
    for (int64_t i = 0, axis = x->ndim - shape->count; i < shape->count; i++, axis++)
        strides[i] = axis < 0 || x->shape[axis] == 1 ? 0 : x->strides[axis];
    *offset = 0;
    return true;
}

static void broadcast_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    gradients[0] = back->heads[0]; /* the engine sums it */
}

static void offer_broadcast(const ambi_launch *call, ambi_signatures *list) {
    ambi_offer_all(list, AMBI_PARTIAL_SUM);
    ambi_offer_elementwise(call, list);
}

static void broadcast_piece(ambi_sharded_call *call) {
    ambi_run_on_pieces(call, &(ambi_dims_attributes){ambi_result_shape(call, 0)});
}

const ambi_primitive ambi_broadcast_primitive = {
    .name = "broadcast",
    .fields = shape_fields,
    .inputs = 1,
    .outputs = 1,
    .infer = infer_broadcast,
    .view = &(const ambi_view_rule){broadcast_layout, NULL, keep_second},
    .gradient = broadcast_gradient,
    .sharding = {offer_broadcast, .run = broadcast_piece},
};

/* slice and slice_update */

static const ambi_field slice_fields[] = {{"axis", AMBI_FIELD_INT},
                                          AMBI_SIZE_FIELD("start"),
                                          AMBI_SIZE_FIELD("count"),
                                          {"step", AMBI_FIELD_INT},
                                          {0}};

static bool has_axis(const char *name, int64_t axis, const ambi_array *x) {
    if (axis < 0 || axis >= x->ndim)
        ambi_fail(AMBI_AXIS_ERROR, "%s: shape %s has no axis %lld", name, AMBI_SHAPE_TEXT(x),
                  (long long)axis);
    return ambi_ok();
}

static bool is_ordered(ambi_dim a, ambi_dim b) {
    return ambi_dim_require((ambi_condition){a, b, .status = AMBI_INDEX_ERROR});
}

static bool is_within(const ambi_slice_attributes *slice, ambi_dim size) {
    if (slice->step == 0 || ambi_dim_is_symbol(slice->step) || !is_ordered(0, slice->count))
        return false;
    if (slice->count == 0)
        return true;
    ambi_dim last = ambi_dim_add(
        slice->start, ambi_dim_multiply(ambi_dim_subtract(slice->count, 1), slice->step));
    return is_ordered(0, slice->step > 0 ? slice->start : last) &&
           is_ordered(slice->step > 0 ? last : slice->start, ambi_dim_subtract(size, 1));
}

static void infer_slice(const ambi_launch *call, ambi_type *type) {
    const ambi_slice_attributes *slice = call->attributes;
    *type = (ambi_type){call->in->dtype, ambi_array_shape(call->in)};
    if (!has_axis("slice", slice->axis, call->in))
        return;
    type->shape.at[slice->axis] = slice->count;
    if (!is_within(slice, call->in->shape[slice->axis]))
        ambi_fail(AMBI_INDEX_ERROR,
                  "slice: %s elements from %s in steps of %lld do not fit axis %lld of shape %s",
                  AMBI_DIM_TEXT(slice->count), AMBI_DIM_TEXT(slice->start), (long long)slice->step,
                  (long long)slice->axis, AMBI_SHAPE_TEXT(call->in));
}

static bool slice_layout(const ambi_launch *call, const ambi_dims *shape, ambi_dim *strides,
                         ambi_dim *offset) {
    const ambi_slice_attributes *slice = call->attributes;
    for (int i = 0; i < shape->count; i++)
        strides[i] = call->in->strides[i];
    *offset = slice->count == 0 ? 0 : ambi_dim_multiply(slice->start, strides[slice->axis]);
    if (slice->count != 0 && slice->count != 1)
        strides[slice->axis] = ambi_dim_multiply(strides[slice->axis], slice->step);
    return true;
}

static ambi_tensor *take_slice(ambi_tensor *x, const void *attributes) {
    return ambi_apply(&ambi_slice_primitive, attributes, &x, 1);
}

static ambi_tensor *slice_back(ambi_tensor *base, ambi_tensor *view, const void *attributes) {
    return ambi_apply(&ambi_slice_update_primitive, attributes, AMBI_TENSORS(base, view));
}

static bool merge_slices(const void *first, void *attributes) {
    const ambi_slice_attributes *outer = first;
    ambi_slice_attributes *inner = attributes;
    if (outer->axis != inner->axis || inner->count == 0)
        return false;
    inner->start = ambi_dim_add(outer->start, ambi_dim_multiply(inner->start, outer->step));
    inner->step = inner->count == 1 ? 1 : ambi_dim_multiply(inner->step, outer->step);
    return true;
}

static void slice_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *head = back->heads[0];
    gradients[0] = slice_back(ambi_zeros_view(ambi_shape(back->in[0]), ambi_dtype_of(head)), head,
                              back->attributes);
}

static void add_slice_gradient(const ambi_pullback *back, ambi_tensor *total) {
    ambi_add_into(take_slice(total, back->attributes), back->heads[0]);
}

const ambi_primitive ambi_slice_primitive = {
    .name = "slice",
    .fields = slice_fields,
    .inputs = 1,
    .outputs = 1,
    .infer = infer_slice,
    .view = &(const ambi_view_rule){slice_layout, slice_back, merge_slices},
    .gradient = slice_gradient,
    .add_gradient = add_slice_gradient,
    .sharding = {ambi_offer_slice, .run = ambi_slice_pieces, .rebalances = ambi_slice_rebalances},
};

static void infer_slice_update(const ambi_launch *call, ambi_type *type) {
    infer_slice(call, type);
    ambi_array slice = {NULL, type->dtype, call->in->ndim, type->shape.at};
    ambi_require_same_dtype("slice_update", call->in, 2);
    ambi_require_same_shape("slice_update", &slice, &call->in[1]);
    type->shape = ambi_array_shape(call->in);
}

/* Copies `part` into `whole` at the given slice. */
static void write_slice(const ambi_array *whole, const ambi_slice_attributes *slice,
                        const ambi_array *part) {
    int64_t strides[AMBI_MAX_DIMS], offset;
    ambi_dims shape = ambi_array_shape(part);
    slice_layout(&(ambi_launch){.attributes = slice, .in = whole}, &shape, strides, &offset);
    char *start = (char *)whole->data + offset * ambi_dtype_size(whole->dtype);
    ambi_array_copy(&(ambi_array){start, whole->dtype, part->ndim, part->shape, strides}, part);
}

static void run_slice_update(const ambi_launch *call) {
    ambi_array_copy(call->out, call->in);
    write_slice(call->out, call->attributes, &call->in[1]);
}

static void slice_update_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *head = back->heads[0];
    if (!back->needed[0]) {
        gradients[1] = take_slice(head, back->attributes);
        return;
    }
    /* Zeroing in place keeps a loop of writes to rows linear in their number. */
    gradients[0] = ambi_own(head);
    ambi_tensor *slice = take_slice(gradients[0], back->attributes);
    if (back->needed[1])
        gradients[1] = ambi_copy(slice);
    ambi_assign(slice, ambi_integer(0));
}

const ambi_primitive ambi_slice_update_primitive = {
    .name = "slice_update",
    .fields = slice_fields,
    .inputs = 2,
    .outputs = 1,
    .infer = infer_slice_update,
    .kernel = {[AMBI_CPU] = run_slice_update},
    .in_place = {AMBI_READS_IN(0)},
    .gradient = slice_update_gradient,
    .sharding = {ambi_offer_slice, .run = ambi_update_pieces},
};

/* concatenate */

static int64_t joined_axis(const void *attributes) {
    return ((const ambi_concatenate_attributes *)attributes)->axis;
}

static void infer_concatenate(const ambi_launch *call, ambi_type *type) {
    int64_t axis = joined_axis(call->attributes);
    if (call->in_count == 0)
        ambi_fail(AMBI_VALUE_ERROR, "concatenate: needs at least one tensor");
    if (!ambi_ok() || !has_axis("concatenate", axis, call->in))
        return;
    *type = (ambi_type){call->in->dtype, ambi_array_shape(call->in)};
    ambi_require_same_dtype("concatenate", call->in, call->in_count);
    for (const ambi_array *x = call->in + 1; x < call->in + call->in_count && ambi_ok(); x++) {
        bool fits = x->ndim == call->in->ndim;
        for (int i = 0; fits && i < x->ndim; i++)
            fits = i == axis || ambi_dim_require_equal(x->shape[i], call->in->shape[i]);
        if (fits)
            type->shape.at[axis] = ambi_dim_add(type->shape.at[axis], x->shape[axis]);
        else
            ambi_fail(AMBI_VALUE_ERROR, "concatenate: shapes %s and %s differ outside axis %lld",
                      AMBI_SHAPE_TEXT(call->in), AMBI_SHAPE_TEXT(x), (long long)axis);
    }
}

static void run_concatenate(const ambi_launch *call) {
    ambi_slice_attributes slice = {.axis = joined_axis(call->attributes), .step = 1};
    for (int i = 0; i < call->in_count; i++, slice.start += slice.count) {
        slice.count = call->in[i].shape[slice.axis];
        write_slice(call->out, &slice, &call->in[i]);
    }
}

static void concatenate_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_slice_attributes slice = {.axis = joined_axis(back->attributes), .step = 1};
    for (int i = 0; i < back->in_count; i++) {
        slice.count = ambi_axis_size(back->in[i], slice.axis);
        if (back->needed[i])
            gradients[i] = take_slice(back->heads[0], &slice);
        slice.start = ambi_dim_add(slice.start, slice.count);
    }
}

static void offer_concatenate(const ambi_launch *call, ambi_signatures *list) {
    ambi_offer_all(list, AMBI_PARTIAL_SUM);
    ambi_offer_other_axes(call, list);
}

const ambi_primitive ambi_concatenate_primitive = {
    .name = "concatenate",
    .fields = (const ambi_field[]){{"axis", AMBI_FIELD_INT}, {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = 1,
    .infer = infer_concatenate,
    .kernel = {[AMBI_CPU] = run_concatenate},
    .gradient = concatenate_gradient,
    .sharding = {offer_concatenate},
};
