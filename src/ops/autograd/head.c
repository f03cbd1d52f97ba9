#include "ops/autograd/head.h"

#include "tensor/shape.h"

static void infer_head(const ambi_launch *call, ambi_type *types) {
    types[0] = (ambi_type){call->in->dtype, ambi_array_shape(call->in)};
    types[1] = (ambi_type){AMBI_BOOL, AMBI_NO_DIMS};
}

static void choose_for_head(const ambi_launch *call, const ambi_layout_facts *given,
                            ambi_layout_facts *chosen) {
    (void)call;
    chosen[0] = given[0];
    chosen[1] = (ambi_layout_facts){ambi_without_partial_sums(given->sharding), .guessed = true};
}

const ambi_primitive ambi_head_primitive = {
    .name = "head",
    .fields = (const ambi_field[]){{"output", AMBI_FIELD_INT}, {0}},
    .inputs = 1,
    .outputs = 2,
    .infer = infer_head,
    .sharding = {.choose = choose_for_head},
};
