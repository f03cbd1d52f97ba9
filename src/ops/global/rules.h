/* The words that sharding rules (ir/primitive.h) are written in.
 *
 * A signature has an sbp for each input, and then for each output. It says that the primitive, if
 * applied to such pieces of the inputs, gives such pieces of the outputs. A rule speaks of one axis
 * of a mesh, and any of its signatures can be used along each. All broadcast is always the first.
 */
#pragma once

#include "ops/ops.h"

typedef struct ambi_signatures {
    const ambi_launch *call;
    const ambi_type *types; /* of the outputs */
    int ranks;              /* in the placement */
    AMBI_LIST(ambi_sbp *) rows;
} ambi_signatures;

/* Appends a signature that is all broadcast, for the caller to change. */
ambi_sbp *ambi_add_signature(ambi_signatures *list);

/* Appends the one that is given. */
#define AMBI_OFFER(list, ...) ambi_offer(list, (const ambi_sbp[]){__VA_ARGS__})
void ambi_offer(ambi_signatures *list, const ambi_sbp *sbp);

/* The same sbp for every operand. */
void ambi_offer_all(ambi_signatures *list, int sbp);

/* Splits the axis that is `back` from the end, where 1 is the last, of every operand. An input that
 * lacks it or broadcasts along it is broadcast, and such an output is `lacking`. */
ambi_sbp *ambi_offer_from_end(ambi_signatures *list, int back, ambi_sbp lacking);

/* One such signature for each axis of the longest operand but those in `kept`, by bit. */
void ambi_offer_axes_except(ambi_signatures *list, uint32_t kept);

/* A whole rule: every axis can be split. */
void ambi_offer_elementwise(const ambi_launch *call, ambi_signatures *list);

/* For a primitive whose attributes begin with an axis, along which it needs everything. */
void ambi_offer_other_axes(const ambi_launch *call, ambi_signatures *list);

/* One use of a primitive, on a rank that has pieces. The launch has the whole shapes. */
typedef struct ambi_sharded_call {
    const ambi_launch *launch;
    const ambi_type *types;
    const ambi_layout_facts *in, *out; /* as they were chosen */
    ambi_tensor **pieces, **results;
} ambi_sharded_call;

static inline ambi_dims ambi_result_shape(const ambi_sharded_call *call, int output) {
    return ambi_piece_shape(call->out[output].sharding, call->types[output].shape);
}

/* This rank's part of an axis of an input. */
static inline ambi_portion ambi_own_portion(const ambi_sharded_call *call, int input, int axis) {
    const ambi_sharding *sharding = call->in[input].sharding;
    return ambi_portion_of(sharding, sharding->placement->own, axis,
                           call->launch->in[input].shape[axis]);
}

static inline bool ambi_splits(const ambi_sharded_call *call, int input, int64_t axis) {
    return ambi_split_axes(call->in[input].sharding) >> axis & 1;
}

/* Applies the primitive to the pieces. */
void ambi_run_on_pieces(ambi_sharded_call *call, const void *attributes);

/* Applies its decomposition to global tensors, whose primitives have rules of their own. */
void ambi_run_decomposed(ambi_sharded_call *call);

/* A whole rule, for a primitive that works on rows: the latter if they are split. */
void ambi_run_rows(ambi_sharded_call *call);
