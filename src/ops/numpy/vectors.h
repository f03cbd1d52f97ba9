/* Tensors as sequences of elements. */
#pragma once

#include "ops/ops.h"

static inline ambi_tensor *ambi_as_vector(ambi_tensor *x) {
    return ambi_reshape(x, AMBI_DIMS(ambi_element_count(x)));
}

/* Fails unless `x`, which the operator `name` calls `role`, has one axis. */
bool ambi_require_vector(const char *name, const char *role, const ambi_tensor *x);

/* Views for work on neighbours. Those of an empty axis are empty. */
ambi_tensor *ambi_all_but_first(ambi_tensor *x, int64_t axis);
ambi_tensor *ambi_all_but_last(ambi_tensor *x, int64_t axis);
