#include "ops/primitives/sort.h"

#include "kernels/sort.h"
#include "ops/ops.h"

static void infer_argsort(const ambi_launch *call, ambi_type *types) {
    const ambi_argsort_attributes *sort = call->attributes;
    ambi_require_kind("sort", call->in->dtype, AMBI_ORDERED);
    if (sort->axis < 0 || sort->axis >= call->in->ndim) {
        ambi_fail(AMBI_AXIS_ERROR, "argsort: shape %s has no axis %lld", AMBI_SHAPE_TEXT(call->in),
                  (long long)sort->axis);
        return;
    }
    if (!ambi_dim_require_at_most(0, sort->count) ||
        !ambi_dim_require_at_most(sort->count, call->in->shape[sort->axis]))
        ambi_fail(AMBI_VALUE_ERROR, "topk: cannot take %s elements along axis %lld of shape %s",
                  AMBI_DIM_TEXT(sort->count), (long long)sort->axis, AMBI_SHAPE_TEXT(call->in));
    *types = (ambi_type){AMBI_INT64, ambi_array_shape(call->in)};
    types->shape.at[sort->axis] = sort->count;
}

static void run_argsort(const ambi_launch *call) {
    const ambi_argsort_attributes *sort = call->attributes;
    ambi_sort_positions(call->in, (int)sort->axis, sort->descending, call->out);
}

const ambi_primitive ambi_argsort_primitive = {
    .name = "argsort",
    .fields = (const ambi_field[]){{"axis", AMBI_FIELD_INT},
                                   {"descending", AMBI_FIELD_INT},
                                   {"count", AMBI_FIELD_INT},
                                   {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_argsort,
    .kernel = {[AMBI_CPU] = run_argsort},
};
