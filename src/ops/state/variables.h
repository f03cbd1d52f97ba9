/* The variables that are made in a draft (dispatch/draft.h).
 *
 * A recipe made there is not traced. It is a tensor from outside, which keeps its value between
 * runs, and its initializer is recorded in the startup draft once its shape is known. With no
 * startup, it is determined when it is first needed, as any recipe is. */
#pragma once

#include "dispatch/determine.h"
#include "dispatch/draft.h"

/* Makes `x`, which is not lazy, a variable of the current draft, if there is one. The startup
 * resets it to its recipe, or else to its present value unless its memory is shared. */
void ambi_declare_variable(ambi_tensor *x);

/* A new variable of the current draft, which begins with the value of lazy `x`. */
ambi_tensor *ambi_variable_from(ambi_tensor *x);

/* An initializer that computes lazy `x` of the current draft, from the present values of variables
 * and with draws of its own. */
ambi_initializer *ambi_init_formula(ambi_tensor *x);

/* The place in the random stream for an initializer that is made in the current draft. */
ambi_tensor *ambi_variable_key(void);

/* Gives the draft a stream of its own, which starts afresh, for its draws and for the initializers
 * that it takes. NULL returns it to the default generator. */
void ambi_seed_draft(ambi_draft *draft, const uint64_t *seed);

/* How many initializers the draft could record now, and doing that in the current one. */
int ambi_due_initializers(const ambi_draft *draft);
void ambi_record_initializers(void);

/* Gives the variables made in the current draft the gradient requests that they have in it, so that
 * other programs see them too, and tells the startup which to list. Call it before switching away.
 */
void ambi_settle_variables(void);

/* The tensors that a program reads from outside, other than generators' states; for a draft, after
 * those made in it. The array belongs to the scope, and may hold a tensor twice. */
ambi_tensor **ambi_program_variables(const ambi_program *program, int *count);
ambi_tensor **ambi_draft_variables(const ambi_draft *draft, int *count);
