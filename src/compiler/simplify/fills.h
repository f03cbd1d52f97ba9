/* A filled tensor that is written over piece by piece, as the gradient of a split is.
 *
 * Such a chain of updates keeps its pieces from being computed in one loop. */
#pragma once

#include "ir/program.h"
#include "ops/primitives/views.h"

enum { AMBI_MOST_PIECES = 16 };

/* The 0-d value that fills this slice of `x`, or NULL if it is not known to be filled. */
ambi_value *ambi_fill_of_slice(ambi_value *x, const ambi_slice_attributes *slice);

/* If writing `last` over this slice of `x` leaves nothing of the fill, stores the pieces in order
 * and returns their number. Otherwise it returns 0. */
int ambi_complete_pieces(ambi_value *x, const ambi_slice_attributes *slice, ambi_value *last,
                         ambi_value *pieces[AMBI_MOST_PIECES]);
