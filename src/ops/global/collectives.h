/* The primitives that move pieces between ranks. They appear only in lowered programs. Each is an
 * effect, so no rank drops or reorders what the others count on. */
#pragma once

#include "ops/ops.h"
#include "transport/transfer.h"

/* Applies the collective that a transfer calls for. */
ambi_tensor *ambi_apply_transfer(ambi_tensor *piece, const ambi_transfer *transfer);

/* The same for a key of the random stream, which is not counted as data. */
ambi_tensor *ambi_apply_key_transfer(ambi_tensor *key, const ambi_transfer *transfer);

/* An all-reduce in two nodes of a program, between which other work can be done. Nothing but the
 * second may read what the first gives. */
ambi_tensor *ambi_begin_all_reduce(ambi_tensor *piece, const ambi_transfer *transfer);
ambi_tensor *ambi_end_all_reduce(ambi_tensor *begun);

/* Makes a program fail on every rank unless they all have this type. */
void ambi_check_ranks_agree(const ambi_type *type);
