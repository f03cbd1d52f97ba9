/* The values that free symbols have in the call for which a program is traced.
 *
 * Code that cannot work with a symbol may take its example instead. The program then accepts only
 * calls that agree with what the code has learned. These functions use the thread's table. */
#pragma once

#include "base/context.h"
#include "tensor/symbols.h"

void ambi_symbol_set_example(ambi_dim symbol, int64_t value);

/* The value of `dim` in the example call, or AMBI_UNSET. It binds the program to nothing. */
int64_t ambi_dim_example(ambi_dim dim);

/* Whether `dim` is 0 or 1 in every call. */
static inline bool ambi_dim_is_at_most_one(ambi_dim dim) {
    return ambi_dim_max(dim, 1) == 1;
}

/* The magnitude of `dim`, or a guess for a symbol. It is for choosing between equal ways. */
double ambi_dim_estimate(ambi_dim dim);

/* Whether the trace is to go by the example of a symbol even where it could leave that to a run. */
static inline bool ambi_example_decides(ambi_dim symbol) {
    return ambi_dim_example(symbol) != AMBI_UNSET && ambi_context.symbols->examples_decide;
}

/* The value of `dim` in the example call, which the program then insists on. Without one it fails,
 * and says that `user` needs a number. */
int64_t ambi_dim_specialize(ambi_dim dim, const char *user);
