/* Writing to global tensors, eagerly. Histories are left to the caller. */
#pragma once

#include "ops/ops.h"

/* Both are prepared, and have one shape and one layout. */
void ambi_overwrite_global(ambi_tensor *target, ambi_tensor *value);

/* To be called on every rank once the pieces of `x` have been written to. */
void ambi_note_piece_written(ambi_tensor *x);
