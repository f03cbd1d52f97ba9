/* The global stage of apply: it chooses layouts, brings the inputs into them, and goes on with the
 * pieces. The same steps run eagerly and lower a program. */
#pragma once

#include "ops/ops.h"

/* To be called before there is any global tensor. */
void ambi_open_global_stage(void);

/* The steps after the choice, for prepared inputs. `given` says which are zeros. Returns whether
 * the pieces of a view are no views. */
bool ambi_run_chosen(const ambi_launch *call, ambi_tensor **inputs, const ambi_type *types,
                     const ambi_layout_facts *given, const ambi_layout_facts *chosen,
                     ambi_tensor **outputs);

/* The same value in another layout, with no history. It may share memory with `x`. */
ambi_tensor *ambi_bring_into(ambi_tensor *x, bool zeros, const ambi_sharding *sharding);

/* Whether `x` is known to be local, and may differ from rank to rank. */
static inline bool ambi_may_differ(const ambi_tensor *x) {
    return x->per_rank && !ambi_sharding_of(x) && !(x->value && x->value->layout.guessed);
}

/* Records that such a tensor has met a global one. */
void ambi_fail_mixed(const char *name, const ambi_tensor *local);
