#include "ops/primitives/search.h"

#include "kernels/search.h"
#include "ops/global/rules.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

typedef struct {
    int64_t right;
} search_attributes;

static void infer_search(const ambi_launch *call, ambi_type *type) {
    const ambi_array *sorted = &call->in[0], *values = &call->in[1];
    ambi_require_same_dtype("searchsorted", call->in, 2);
    if (sorted->ndim != 2 || values->ndim != 2 ||
        !ambi_dim_require_equal(sorted->shape[0], values->shape[0]))
        ambi_fail(AMBI_VALUE_ERROR, "searchsorted: %s and %s are not matrices with as many rows",
                  AMBI_SHAPE_TEXT(sorted), AMBI_SHAPE_TEXT(values));
    *type = (ambi_type){AMBI_INT64, ambi_array_shape(values)};
}

static void run_search(const ambi_launch *call) {
    const search_attributes *search = call->attributes;
    ambi_search(&call->in[0], &call->in[1], search->right, call->out);
}

static void offer_search(const ambi_launch *call, ambi_signatures *list) {
    (void)call;
    ambi_offer_all(list, 0);
    AMBI_OFFER(list, AMBI_BROADCAST, 1, 1);
}

const ambi_primitive ambi_search_primitive = {
    .name = "searchsorted",
    .fields = (const ambi_field[]){{"right", AMBI_FIELD_INT}, {0}},
    .inputs = 2,
    .outputs = 1,
    .infer = infer_search,
    .kernel = {[AMBI_CPU] = run_search},
    .sharding = {offer_search},
};

ambi_tensor *ambi_search_rows(ambi_tensor *sorted, ambi_tensor *values, bool right) {
    return ambi_apply(&ambi_search_primitive, &(search_attributes){right},
                      AMBI_TENSORS(sorted, values));
}
