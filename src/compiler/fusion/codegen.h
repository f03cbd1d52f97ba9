/* Writing a fused node's body as a C function of the type ambi_loop_body.
 *
 * The text holds only numbers and the rows of the elementwise table, never a user's names. Sizes
 * other than that of a reduced row are arguments, so equal code serves many nodes. */
#pragma once

#include "ir/program.h"
#include "kernels/loop.h"

/* The scalar types and functions that generated code uses. */
extern const char ambi_scalar_prelude[];

typedef struct {
    const ambi_program *body;
    const ambi_array *shape; /* that the loop runs over */
    const ambi_node *anchor; /* a node of the body that is not part of the loop, or NULL */
    ambi_value *operands[AMBI_MAX_OPERANDS];
    ambi_dtype dtypes[AMBI_MAX_OPERANDS];
    ambi_loop loop;
} ambi_fused_loop;

/* Given the operands, their counts and `whole_rows`, prints the function from its parameter list
 * on, and fills in the rest of `loop` but for its body. */
void ambi_generate_loop(ambi_text *text, ambi_fused_loop *fused);
