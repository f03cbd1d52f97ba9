#include "ir/primitive.h"

#include "base/error.h"

bool ambi_infer(const ambi_launch *call, ambi_type *types) {
    const ambi_primitive *primitive = call->primitive;
    if ((primitive->inputs != AMBI_ANY_COUNT && primitive->inputs != call->in_count) ||
        (primitive->outputs != AMBI_ANY_COUNT && primitive->outputs != call->out_count))
        ambi_fail(AMBI_VALUE_ERROR, "%s: cannot have %d inputs and %d outputs", primitive->name,
                  call->in_count, call->out_count);
    else
        primitive->infer(call, types);
    return ambi_ok();
}
