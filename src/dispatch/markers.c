#include "dispatch/markers.h"

#include <string.h>

#include "dispatch/apply.h"
#include "ir/attributes.h"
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

bool ambi_is_scalar_zero(const ambi_tensor *x) {
    static const c128 zero;
    return x->array.ndim == 0 &&
           memcmp(x->array.data, &zero, (size_t)ambi_dtype_size(x->array.dtype)) == 0;
}

bool ambi_gives_zeros(const ambi_node *node, bool from_zeros) {
    const ambi_primitive *primitive = node->primitive;
    if (primitive == &ambi_constant_primitive)
        return ambi_is_scalar_zero(ambi_constant_of(node->out[0]));
    return from_zeros && (primitive->view || primitive->flags & AMBI_KEEPS_ZEROS);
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

static void infer_carrier(const ambi_launch *call, ambi_type *type) {
    ambi_dim size = ((const ambi_carrier_attributes *)call->attributes)->size;
    *type = (ambi_type){AMBI_BOOL, AMBI_DIMS(size, 0)};
    ambi_check_shape("carrier", &type->shape);
}

static void fill_nothing(const ambi_launch *call) {
    (void)call;
}

const ambi_primitive ambi_carrier_primitive = {
    .name = "carrier",
    .fields = (const ambi_field[]){AMBI_SIZE_FIELD("size"), {0}},
    .outputs = 1,
    .infer = infer_carrier,
    .kernel = {[AMBI_CPU] = fill_nothing},
};

ambi_value *ambi_program_add_carrier(ambi_program *program, ambi_dim size) {
    const ambi_node *node = ambi_program_add_node(
        program,
        &(ambi_node){&ambi_carrier_primitive, &(ambi_carrier_attributes){size}, .out_count = 1},
        &(ambi_type){AMBI_BOOL, AMBI_DIMS(size, 0)});
    return node ? node->out[0] : NULL;
}

ambi_tensor *ambi_carrier(ambi_dim size) {
    return ambi_apply(&ambi_carrier_primitive, &(ambi_carrier_attributes){size}, NULL, 0);
}

static void infer_require(const ambi_launch *call, ambi_type *types) {
    const ambi_require_attributes *required = call->attributes;
    (void)types;
    if (required->status < AMBI_OK || required->status >= AMBI_CALLBACK_ERROR)
        ambi_fail(AMBI_VALUE_ERROR, "require: %lld is not a status", (long long)required->status);
}

static void run_require(const ambi_launch *call) {
    const ambi_require_attributes *required = call->attributes;
    if (required->equal ? required->a != required->b : required->a > required->b)
        ambi_condition_fail((ambi_condition){required->a, required->b, required->equal,
                                             (ambi_status)required->status,
                                             ambi_text_field(required->message)});
}

const ambi_primitive ambi_require_primitive = {
    .name = "require",
    .fields = (const ambi_field[]){AMBI_SIZE_FIELD("a"),
                                   AMBI_SIZE_FIELD("b"),
                                   {"equal", AMBI_FIELD_INT},
                                   {"status", AMBI_FIELD_INT},
                                   {"message", AMBI_FIELD_TEXT},
                                   {0}},
    .flags = AMBI_EFFECT | AMBI_CHECKS_SIZES,
    .infer = infer_require,
    .kernel = {[AMBI_CPU] = run_require},
};
