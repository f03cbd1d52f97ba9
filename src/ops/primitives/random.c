#include "ops/primitives/random.h"

#include "ops/ops.h"

static void check_key(const char *name, const ambi_array *key) {
    if (key->dtype != AMBI_UINT64 || key->ndim != 1 || key->shape[0] != 2)
        ambi_fail(AMBI_VALUE_ERROR, "%s: a key is two uint64, not %s of shape %s", name,
                  ambi_dtype_name(key->dtype), AMBI_SHAPE_TEXT(key));
}

static ambi_key read_key(const ambi_array *key) {
    const uint64_t *words = key->data;
    return (ambi_key){words[0], words[key->strides[0]]};
}

static bool gives(int64_t distribution, ambi_dtype dtype) {
    switch (distribution) {
    case AMBI_SAMPLE_BITS:
        return dtype == AMBI_UINT64;
    case AMBI_SAMPLE_UNIFORM:
    case AMBI_SAMPLE_NORMAL:
        return ambi_is_kind(dtype, AMBI_REAL);
    default:
        return distribution == AMBI_SAMPLE_BERNOULLI && dtype == AMBI_BOOL;
    }
}

static void infer_random(const ambi_launch *call, ambi_type *types) {
    const ambi_random_attributes *sample = call->attributes;
    check_key("random", call->in);
    ambi_check_shape("random", &sample->shape);
    *types = (ambi_type){ambi_dtype_or("random", (ambi_dtype)sample->dtype, AMBI_FLOAT32),
                         sample->shape};
    if (!gives(sample->distribution, types->dtype))
        ambi_fail(AMBI_TYPE_ERROR, "random: this distribution cannot be drawn in %s",
                  ambi_dtype_name(types->dtype));
    if (!(sample->probability >= 0 && sample->probability <= 1))
        ambi_fail(AMBI_VALUE_ERROR, "random: %g is not a probability", sample->probability);
}

static void run_random(const ambi_launch *call) {
    const ambi_random_attributes *sample = call->attributes;
    ambi_sample(read_key(call->in), (ambi_distribution)sample->distribution, sample->probability,
                call->out);
}

const ambi_primitive ambi_random_primitive = {
    .name = "random",
    .fields = (const ambi_field[]){{"distribution", AMBI_FIELD_INT},
                                   {"probability", AMBI_FIELD_FLOAT},
                                   {"dtype", AMBI_FIELD_DTYPE},
                                   {"shape", AMBI_FIELD_DIMS},
                                   {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_random,
    .kernel = {[AMBI_CPU] = run_random},
};

static void infer_randint(const ambi_launch *call, ambi_type *types) {
    const ambi_randint_attributes *sample = call->attributes;
    check_key("randint", call->in);
    ambi_dtype fits = ambi_dtype_or("randint", (ambi_dtype)sample->fits, AMBI_INT64);
    ambi_require_kind("randint", fits, AMBI_EXACT);
    ambi_require_kind("randint", call->in[1].dtype, AMBI_EXACT);
    ambi_require_kind("randint", call->in[2].dtype, AMBI_EXACT);
    if (!ambi_check_shape("randint", &sample->shape))
        return;
    ambi_array operands[] = {
        {.ndim = (int)sample->shape.count, .shape = sample->shape.at}, call->in[1], call->in[2]};
    types->dtype = AMBI_INT64;
    ambi_broadcast_shapes("randint", operands, AMBI_COUNT(operands), &types->shape);
}

static void run_randint(const ambi_launch *call) {
    const ambi_randint_attributes *sample = call->attributes;
    ambi_dtype fits = ambi_dtype_or("randint", (ambi_dtype)sample->fits, AMBI_INT64);
    ambi_sample_integers(read_key(call->in), &call->in[1], &call->in[2], fits, call->out);
}

const ambi_primitive ambi_randint_primitive = {
    .name = "randint",
    .fields = (const ambi_field[]){{"fits", AMBI_FIELD_DTYPE}, {"shape", AMBI_FIELD_DIMS}, {0}},
    .inputs = 3,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_randint,
    .kernel = {[AMBI_CPU] = run_randint},
};
