#include "ops/primitives/sort.h"

#include "kernels/sort.h"
#include "ops/global/rules.h"
#include "ops/ops.h"

/* The shape of `count` ranks from `first`. */
static ambi_dims ranked_shape(const ambi_launch *call, int64_t axis, ambi_dim first,
                              ambi_dim count) {
    ambi_dims shape = ambi_array_shape(call->in);
    ambi_require_kind("sort", call->in->dtype, AMBI_ORDERED);
    if (axis < 0 || axis >= call->in->ndim) {
        ambi_fail(AMBI_AXIS_ERROR, "%s: shape %s has no axis %lld", call->primitive->name,
                  AMBI_SHAPE_TEXT(call->in), (long long)axis);
        return shape;
    }
    if (!ambi_dim_require_at_most(0, first) || !ambi_dim_require_at_most(first, shape.at[axis]))
        ambi_fail(AMBI_VALUE_ERROR, "sort: there is no rank %s along axis %lld of shape %s",
                  AMBI_DIM_TEXT(first), (long long)axis, AMBI_SHAPE_TEXT(call->in));
    else if (!ambi_dim_require_at_most(0, count) ||
             !ambi_dim_require_at_most(count, ambi_dim_subtract(shape.at[axis], first)))
        ambi_fail(AMBI_VALUE_ERROR, "%s: cannot take %s elements along axis %lld of shape %s",
                  call->primitive == &ambi_argsort_primitive ? "topk" : "sort",
                  AMBI_DIM_TEXT(count), (long long)axis, AMBI_SHAPE_TEXT(call->in));
    shape.at[axis] = count;
    return shape;
}

static void infer_argsort(const ambi_launch *call, ambi_type *types) {
    const ambi_argsort_attributes *sort = call->attributes;
    *types = (ambi_type){AMBI_INT64, ranked_shape(call, sort->axis, 0, sort->count)};
}

static void run_argsort(const ambi_launch *call) {
    const ambi_argsort_attributes *sort = call->attributes;
    ambi_sort_positions(call->in, (int)sort->axis, sort->descending, call->out);
}

const ambi_primitive ambi_argsort_primitive = {
    .name = "argsort",
    .fields = (const ambi_field[]){{"axis", AMBI_FIELD_INT},
                                   {"descending", AMBI_FIELD_INT},
                                   AMBI_SIZE_FIELD("count"),
                                   {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_argsort,
    .kernel = {[AMBI_CPU] = run_argsort},
    .sharding = {ambi_offer_other_axes},
};

static void infer_sort(const ambi_launch *call, ambi_type *types) {
    const ambi_sort_attributes *sort = call->attributes;
    *types = (ambi_type){call->in->dtype, ranked_shape(call, sort->axis, sort->first, sort->count)};
}

static void run_sort(const ambi_launch *call) {
    const ambi_sort_attributes *sort = call->attributes;
    ambi_sort_values(call->in, (int)sort->axis, sort->descending, sort->first, call->out);
}

static void decompose_sort(ambi_tensor *const *in, int in_count, const void *attributes,
                           ambi_tensor **out) {
    const ambi_sort_attributes *sort = attributes;
    ambi_argsort_attributes up_to_last = {sort->axis, sort->descending,
                                          ambi_dim_add(sort->first, sort->count)};
    ambi_tensor *positions = ambi_apply(&ambi_argsort_primitive, &up_to_last, in, in_count);
    positions = ambi_slice(positions, sort->axis, sort->first, sort->count, 1);
    *out = ambi_take_along_axis(*in, positions, sort->axis);
}

const ambi_primitive ambi_sort_primitive = {
    .name = "sort",
    .fields = (const ambi_field[]){{"axis", AMBI_FIELD_INT},
                                   {"descending", AMBI_FIELD_INT},
                                   AMBI_SIZE_FIELD("first"),
                                   AMBI_SIZE_FIELD("count"),
                                   {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_sort,
    .kernel = {[AMBI_CPU] = run_sort},
    .decompose = decompose_sort,
    .sharding = {ambi_offer_other_axes},
};

ambi_tensor *ambi_order_statistics(ambi_tensor *x, int axis, bool descending, ambi_dim first,
                                   ambi_dim count) {
    ambi_sort_attributes attributes = {axis, descending, first, count};
    return ambi_apply(&ambi_sort_primitive, &attributes, &x, 1);
}
