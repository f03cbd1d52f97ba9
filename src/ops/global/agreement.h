/* What the ranks must agree on before a local tensor becomes global. Every rank of the job takes
 * part, and all come to the same result or the same error. */
#pragma once

#include "ops/ops.h"

/* The layout for a tensor with `ndim` axes. NULL after an error. */
const ambi_sharding *ambi_sharding_from(const char *name, const ambi_placement *placement,
                                        const ambi_dims *sbp, int ndim);

/* For an `x` that is the whole value. NULL after an error. */
const ambi_sharding *ambi_agree_on_whole(ambi_tensor *x, const ambi_placement *placement,
                                         const ambi_dims *sbp);

/* For an `x` that is a piece. Stores the type of the whole, and whether any piece has a history. */
const ambi_sharding *ambi_agree_on_pieces(ambi_tensor *x, const ambi_placement *placement,
                                          const ambi_dims *sbp, ambi_type *whole,
                                          bool *requires_grad);
