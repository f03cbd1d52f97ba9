#include "ops/primitives/probabilities.h"

#include <string.h>

#include "ops/global/rules.h"
#include "ops/ops.h"

static void infer_check(const ambi_launch *call, ambi_type *type) {
    ambi_dtype dtype = call->in->dtype;
    if (dtype != AMBI_FLOAT32 && dtype != AMBI_FLOAT64)
        ambi_fail(AMBI_TYPE_ERROR, "check_probabilities: expected float32 or float64, not %s",
                  ambi_dtype_name(dtype));
    *type = (ambi_type){dtype, AMBI_NO_DIMS};
}

static void run_check(const ambi_launch *call) {
    const ambi_array *x = call->in;
    memset(call->out->data, 0, (size_t)ambi_dtype_size(x->dtype));
    for (int64_t i = 0, count = ambi_array_count(x); i < count; i++) {
        double value =
            x->dtype == AMBI_FLOAT32 ? ((const float *)x->data)[i] : ((const double *)x->data)[i];
        if (value < 0 || value > 1) {
            ambi_fail(AMBI_VALUE_ERROR,
                      "binary_cross_entropy: the probability %.9g is outside [0, 1]; for logits, "
                      "use binary_cross_entropy_with_logits",
                      value);
            return;
        }
    }
}

const ambi_primitive ambi_check_probabilities_primitive = {
    .name = "check_probabilities",
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_CHECKS_DATA,
    .infer = infer_check,
    .kernel = {[AMBI_CPU] = run_check},
    .sharding = {ambi_offer_elementwise},
};
