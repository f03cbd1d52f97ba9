/* From a program of whole values to one of this rank's pieces.
 *
 * It is a replay through the global stage, so a program moves what the eager code would. All ranks
 * replay the same nodes, and so make the same collectives in the same order.
 *
 * The sizes of a whole cannot be told from a piece. So a global value crosses the border of a
 * program, a branch or a loop's body as its piece and a carrier for each size that is a symbol. */
#pragma once

#include "ir/program.h"

/* `given` is by input. The result's inputs are first the carriers, and then the ports' pieces. Its
 * outputs are the pieces, and then the carriers. `outputs` gets the layout of each; an update has
 * that of its port. It belongs to the scope, and is NULL after an error. */
ambi_program *ambi_lower(const ambi_program *program, const ambi_layout_facts *given,
                         ambi_layout_facts *outputs);

/* Whether an axis of a global value has a carrier. */
static inline bool ambi_is_carried(const ambi_array *type, int axis) {
    return ambi_dim_is_symbol(type->shape[axis]);
}
