#include "ops/primitives/stacks.h"

#include <string.h>

#include "ops/global/rules.h"
#include "ops/ops.h"

static int64_t bytes_of(const ambi_array *array) {
    return ambi_array_count(array) * ambi_dtype_size(array->dtype);
}

static void copy_bytes(void *to, const void *from, int64_t bytes) {
    if (bytes && to != from)
        memcpy(to, from, (size_t)bytes);
}

static void infer_append(const ambi_launch *call, ambi_type *type) {
    const ambi_array *x = &call->in[0], *rows = &call->in[1];
    bool fits = x->ndim > 0 && x->ndim == rows->ndim;
    for (int axis = 1; fits && axis < x->ndim; axis++)
        fits = ambi_dim_require_equal(x->shape[axis], rows->shape[axis]);
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR, "append: rows of shape %s do not fit %s", AMBI_SHAPE_TEXT(rows),
                  AMBI_SHAPE_TEXT(x));
    ambi_require_same_dtype("append", call->in, 2);
    *type = (ambi_type){x->dtype, ambi_array_shape(x)};
    if (fits)
        type->shape.at[0] = ambi_dim_add(x->shape[0], rows->shape[0]);
}

static void run_append(const ambi_launch *call) {
    const ambi_array *x = &call->in[0], *rows = &call->in[1];
    copy_bytes(call->out->data, x->data, bytes_of(x));
    copy_bytes((char *)call->out->data + bytes_of(x), rows->data, bytes_of(rows));
}

static void append_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    gradients[0] = ambi_split_last(back->heads[0], ambi_axis_size(back->in[1], 0), &gradients[1]);
}

static void offer_rows(const ambi_launch *call, ambi_signatures *list) {
    (void)call;
    ambi_offer_all(list, AMBI_PARTIAL_SUM);
    ambi_offer_axes_except(list, 1);
}

const ambi_primitive ambi_append_primitive = {
    .name = "append",
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_RESIZES,
    .infer = infer_append,
    .kernel = {[AMBI_CPU] = run_append},
    .gradient = append_gradient,
    .sharding = {offer_rows},
};

ambi_tensor *ambi_append_rows(ambi_tensor *x, ambi_tensor *rows) {
    return ambi_apply(&ambi_append_primitive, NULL, AMBI_TENSORS(x, rows));
}

typedef struct {
    ambi_dim count;
} split_attributes;

static void infer_split_last(const ambi_launch *call, ambi_type *types) {
    const ambi_array *x = call->in;
    ambi_dim count = ((const split_attributes *)call->attributes)->count;
    if (x->ndim == 0 || !ambi_dim_require_at_most(0, count) ||
        !ambi_dim_require_at_most(count, x->shape[0])) {
        ambi_fail(AMBI_VALUE_ERROR, "split_last: shape %s does not have %s rows",
                  AMBI_SHAPE_TEXT(x), AMBI_DIM_TEXT(count));
        return;
    }
    types[0] = types[1] = (ambi_type){x->dtype, ambi_array_shape(x)};
    types[0].shape.at[0] = ambi_dim_subtract(x->shape[0], count);
    types[1].shape.at[0] = count;
}

static void run_split_last(const ambi_launch *call) {
    const ambi_array *rest = &call->out[0], *rows = &call->out[1];
    copy_bytes(rows->data, (char *)call->in->data + bytes_of(rest), bytes_of(rows));
    copy_bytes(rest->data, call->in->data, bytes_of(rest));
}

static void split_last_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *heads[2];
    for (int i = 0; i < 2; i++)
        heads[i] = back->heads[i]
                       ? back->heads[i]
                       : ambi_zeros_view(ambi_shape(back->out[i]), ambi_dtype_of(back->out[i]));
    gradients[0] = ambi_append_rows(heads[0], heads[1]);
}

const ambi_primitive ambi_split_last_primitive = {
    .name = "split_last",
    .fields = (const ambi_field[]){AMBI_SIZE_FIELD("count"), {0}},
    .inputs = 1,
    .outputs = 2,
    .flags = AMBI_DENSE_INPUTS | AMBI_RESIZES,
    .infer = infer_split_last,
    .kernel = {[AMBI_CPU] = run_split_last},
    .gradient = split_last_gradient,
    .sharding = {offer_rows},
};

ambi_tensor *ambi_split_last(ambi_tensor *x, ambi_dim count, ambi_tensor **rows) {
    ambi_tensor *parts[2];
    ambi_apply_many(&ambi_split_last_primitive, &(split_attributes){count}, &x, 1, parts, 2);
    *rows = parts[1];
    return parts[0];
}
