#include "dispatch/markers.h"

#include "dispatch/apply.h"
#include "kernels/loop.h"
#include "tensor/shape.h"

void ambi_infer_like_inputs(const ambi_launch *call, ambi_type *types) {
    if (call->in_count < call->out_count)
        ambi_fail(AMBI_VALUE_ERROR, "%s: has more outputs than inputs", call->primitive->name);
    for (int i = 0; i < call->out_count && ambi_ok(); i++)
        types[i] = (ambi_type){call->in[i].dtype, ambi_array_shape(&call->in[i])};
}

static void infer_constant(const ambi_launch *call, ambi_type *types) {
    const ambi_tensor *value = ((const ambi_constant_attributes *)call->attributes)->value;
    *types = (ambi_type){value->array.dtype, ambi_shape(value)};
}

static void copy_constant(const ambi_launch *call) {
    ambi_array_copy(call->out, &((const ambi_constant_attributes *)call->attributes)->value->array);
}

const ambi_primitive ambi_constant_primitive = {
    .name = "constant",
    .fields = (const ambi_field[]){{"value", AMBI_FIELD_TENSOR}, {0}},
    .outputs = 1,
    .infer = infer_constant,
    .kernel = {[AMBI_CPU] = copy_constant},
};

ambi_tensor *ambi_constant_of(const ambi_value *value) {
    const ambi_node *node = value ? value->producer : NULL;
    if (!node || node->primitive != &ambi_constant_primitive)
        return NULL;
    return ((const ambi_constant_attributes *)node->attributes)->value;
}

static bool same_layout(const ambi_launch *call, const ambi_dims *shape, ambi_dim *strides,
                        ambi_dim *offset) {
    for (int axis = 0; axis < shape->count; axis++)
        strides[axis] = call->in->strides[axis];
    *offset = 0;
    return true;
}

static ambi_tensor *put_back_detached(ambi_tensor *base, ambi_tensor *view,
                                      const void *attributes) {
    (void)base;
    return ambi_apply(&ambi_stop_gradient_primitive, attributes, &view, 1);
}

const ambi_primitive ambi_stop_gradient_primitive = {
    .name = "stop_gradient",
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_PASSES_THROUGH,
    .infer = ambi_infer_like_inputs,
    .view = &(const ambi_view_rule){same_layout, put_back_detached},
};

static void straight_through_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    gradients[1] = back->heads[0];
}

const ambi_primitive ambi_straight_through_primitive = {
    .name = "straight_through",
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_PASSES_THROUGH,
    .infer = ambi_infer_like_inputs,
    .gradient = straight_through_gradient,
};
