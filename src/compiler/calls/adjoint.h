/* The backward pass of a whole program, as a program.
 *
 * A backward program gives, for each input in turn, its gradient unless that is absent, and then a
 * 0-d bool if its presence is undecided. `needs` and `presence` are by input. */
#pragma once

#include "ir/program.h"
#include "ops/autograd/presence.h"

typedef struct {
    ambi_program *forward;  /* inputs -> outputs, other residuals; it has the effects */
    ambi_program *backward; /* inputs, residuals, heads, flags; NULL if a rule is the user's */
    ambi_presence_kind *presence;
    bool *has_head;    /* by output */
    bool *is_residual; /* likewise; those come first among the residuals */
    int heads, residuals;
    int flags; /* none, or one for each head, which says whether it is there or only zeros */
} ambi_adjoint;

/* Traces the program and its backward pass together, simplifies them, and cuts them apart. The
 * caller provides the three arrays, and owns the programs even after an error. */
void ambi_make_adjoint(ambi_adjoint *adjoint, const ambi_program *program, const bool *needs);

/* A backward program that can be differentiated in its turn. It takes the inputs, and those heads
 * that are `given`, and computes what it needs of the forward pass again, without effects. */
ambi_program *ambi_differentiable_adjoint(const ambi_adjoint *adjoint, const ambi_program *program,
                                          const bool *needs, const bool *given,
                                          ambi_presence_kind *presence);
