/* A diagonal steps along two axes at once, which no other view does. So it is a primitive, with
 * diagonal_update to put it back, as slice has slice_update. */
#include "ops/primitives/diagonal.h"

#include "kernels/loop.h"
#include "ops/global/rules.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

typedef struct {
    int64_t axis1, axis2;
    ambi_dim offset;
} diagonal_attributes;

static const ambi_field fields[] = {
    {"axis1", AMBI_FIELD_INT}, {"axis2", AMBI_FIELD_INT}, AMBI_SIZE_FIELD("offset"), {0}};

const ambi_primitive ambi_diagonal_primitive, ambi_diagonal_update_primitive;

/* Where the diagonal begins on one of its two axes: at most at the end. */
static ambi_dim start_on(const diagonal_attributes *diagonal, const ambi_array *x, int64_t axis) {
    ambi_dim skipped = ambi_dim_multiply(diagonal->offset, axis == diagonal->axis1 ? -1 : 1);
    return ambi_dim_min(ambi_dim_max(skipped, 0), x->shape[axis]);
}

static ambi_dim room_on(const diagonal_attributes *diagonal, const ambi_array *x, int64_t axis) {
    return ambi_dim_subtract(x->shape[axis], start_on(diagonal, x, axis));
}

static void infer_diagonal(const ambi_launch *call, ambi_type *type) {
    const diagonal_attributes *diagonal = call->attributes;
    const ambi_array *x = call->in;
    int64_t axis1 = diagonal->axis1, axis2 = diagonal->axis2;
    *type = (ambi_type){x->dtype, AMBI_NO_DIMS};
    if (axis1 == axis2 || axis1 < 0 || axis2 < 0 || axis1 >= x->ndim || axis2 >= x->ndim) {
        ambi_fail(AMBI_VALUE_ERROR, "diagonal: %lld and %lld are not two axes of shape %s",
                  (long long)axis1, (long long)axis2, AMBI_SHAPE_TEXT(x));
        return;
    }
    for (int axis = 0; axis < x->ndim; axis++)
        if (axis != axis1 && axis != axis2)
            type->shape.at[type->shape.count++] = x->shape[axis];
    type->shape.at[type->shape.count++] =
        ambi_dim_min(room_on(diagonal, x, axis1), room_on(diagonal, x, axis2));
}

static bool diagonal_layout(const ambi_launch *call, const ambi_dims *shape, ambi_dim *strides,
                            ambi_dim *offset) {
    const diagonal_attributes *diagonal = call->attributes;
    const ambi_array *x = call->in;
    ambi_dim step = 0, start = 0;
    for (int axis = 0, kept = 0; axis < x->ndim; axis++) {
        if (axis != diagonal->axis1 && axis != diagonal->axis2) {
            strides[kept++] = x->strides[axis];
            continue;
        }
        step = ambi_dim_add(step, x->strides[axis]);
        start =
            ambi_dim_add(start, ambi_dim_multiply(start_on(diagonal, x, axis), x->strides[axis]));
    }
    strides[shape->count - 1] = step;
    *offset = shape->at[shape->count - 1] == 0 ? 0 : start;
    return true;
}

static ambi_tensor *take_diagonal(ambi_tensor *x, const void *attributes) {
    return ambi_apply(&ambi_diagonal_primitive, attributes, &x, 1);
}

static ambi_tensor *diagonal_back(ambi_tensor *base, ambi_tensor *view, const void *attributes) {
    return ambi_apply(&ambi_diagonal_update_primitive, attributes, AMBI_TENSORS(base, view));
}

static void diagonal_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *head = back->heads[0];
    gradients[0] = diagonal_back(ambi_zeros_view(ambi_shape(back->in[0]), ambi_dtype_of(head)),
                                 head, back->attributes);
}

static void add_diagonal_gradient(const ambi_pullback *back, ambi_tensor *total) {
    ambi_add_into(take_diagonal(total, back->attributes), back->heads[0]);
}

/* Input 1 or the output is the diagonal, whose other axes close up. */
static void offer_diagonal(const ambi_launch *call, ambi_signatures *list) {
    const diagonal_attributes *diagonal = call->attributes;
    ambi_offer_all(list, AMBI_PARTIAL_SUM);
    for (int axis = 0, other = 0; axis < call->in->ndim; axis++)
        if (axis != diagonal->axis1 && axis != diagonal->axis2)
            AMBI_OFFER(list, (ambi_sbp)axis, (ambi_sbp)other++, (ambi_sbp)axis);
}

const ambi_primitive ambi_diagonal_primitive = {
    .name = "diagonal",
    .fields = fields,
    .inputs = 1,
    .outputs = 1,
    .infer = infer_diagonal,
    .view = &(const ambi_view_rule){diagonal_layout, diagonal_back},
    .gradient = diagonal_gradient,
    .add_gradient = add_diagonal_gradient,
    .sharding = {offer_diagonal},
};

ambi_tensor *ambi_diagonal_view(ambi_tensor *x, ambi_dim offset, int axis1, int axis2) {
    return take_diagonal(x, &(diagonal_attributes){axis1, axis2, offset});
}

/* diagonal_update: input 0, with input 1 in place of the diagonal */

static void infer_diagonal_update(const ambi_launch *call, ambi_type *type) {
    infer_diagonal(call, type);
    ambi_array diagonal = {NULL, type->dtype, (int)type->shape.count, type->shape.at};
    ambi_require_same_dtype("diagonal_update", call->in, 2);
    ambi_require_same_shape("diagonal_update", &diagonal, &call->in[1]);
    type->shape = ambi_array_shape(call->in);
}

static void run_diagonal_update(const ambi_launch *call) {
    const ambi_array *whole = call->out, *part = &call->in[1];
    int64_t strides[AMBI_MAX_DIMS], offset;
    ambi_dims shape = ambi_array_shape(part);
    diagonal_layout(&(ambi_launch){.attributes = call->attributes, .in = whole}, &shape, strides,
                    &offset);
    char *start = (char *)whole->data + offset * ambi_dtype_size(whole->dtype);
    ambi_array_copy(whole, call->in);
    ambi_array_copy(&(ambi_array){start, whole->dtype, part->ndim, part->shape, strides}, part);
}

static void diagonal_update_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *head = back->heads[0], *diagonal = take_diagonal(head, back->attributes);
    if (back->needed[1])
        gradients[1] = diagonal;
    if (back->needed[0])
        gradients[0] = diagonal_back(
            head, ambi_zeros_view(ambi_shape(diagonal), ambi_dtype_of(head)), back->attributes);
}

const ambi_primitive ambi_diagonal_update_primitive = {
    .name = "diagonal_update",
    .fields = fields,
    .inputs = 2,
    .outputs = 1,
    .infer = infer_diagonal_update,
    .kernel = {[AMBI_CPU] = run_diagonal_update},
    .in_place = {AMBI_READS_IN(0)},
    .gradient = diagonal_update_gradient,
    .sharding = {offer_diagonal},
};
