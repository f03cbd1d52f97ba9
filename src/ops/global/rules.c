#include "ops/global/rules.h"

#include <string.h>

#include "ops/global/pieces.h"

/* Signatures */

static int operand_count(const ambi_signatures *list) {
    return list->call->in_count + list->call->out_count;
}

static ambi_array operand(const ambi_signatures *list, int index) {
    if (index < list->call->in_count)
        return list->call->in[index];
    const ambi_type *type = &list->types[index - list->call->in_count];
    return (ambi_array){NULL, type->dtype, (int)type->shape.count, type->shape.at};
}

/* After an error, the first row serves as a place to write. */
ambi_sbp *ambi_add_signature(ambi_signatures *list) {
    ambi_sbp *row = AMBI_TEMPORARY(ambi_sbp, operand_count(list));
    if (!row || !AMBI_PUSH(list->rows, row))
        return list->rows.count ? list->rows.at[0] : NULL;
    for (int i = 0; i < operand_count(list); i++)
        row[i] = AMBI_BROADCAST;
    return row;
}

void ambi_offer(ambi_signatures *list, const ambi_sbp *sbp) {
    memcpy(ambi_add_signature(list), sbp, (size_t)operand_count(list) * sizeof *sbp);
}

void ambi_offer_all(ambi_signatures *list, int sbp) {
    ambi_sbp *row = ambi_add_signature(list);
    for (int i = 0; i < operand_count(list); i++)
        row[i] = (ambi_sbp)sbp;
}

ambi_sbp *ambi_offer_from_end(ambi_signatures *list, int back, ambi_sbp lacking) {
    ambi_sbp *row = ambi_add_signature(list);
    bool all_ones = true;
    for (int i = 0; i < operand_count(list); i++) {
        ambi_array x = operand(list, i);
        all_ones &= x.ndim < back || x.shape[x.ndim - back] == 1;
    }
    for (int i = 0; i < operand_count(list); i++) {
        ambi_array x = operand(list, i);
        if (x.ndim >= back && (all_ones || x.shape[x.ndim - back] != 1))
            row[i] = (ambi_sbp)(x.ndim - back);
        else if (i >= list->call->in_count)
            row[i] = lacking;
    }
    return row;
}

void ambi_offer_axes_except(ambi_signatures *list, uint32_t kept) {
    int ndim = 0;
    for (int i = 0; i < operand_count(list); i++)
        ndim = operand(list, i).ndim > ndim ? operand(list, i).ndim : ndim;
    for (int axis = 0; axis < ndim; axis++)
        if (!(kept >> axis & 1))
            ambi_offer_from_end(list, ndim - axis, AMBI_BROADCAST);
}

void ambi_offer_elementwise(const ambi_launch *call, ambi_signatures *list) {
    (void)call;
    ambi_offer_axes_except(list, 0);
}

void ambi_offer_other_axes(const ambi_launch *call, ambi_signatures *list) {
    ambi_offer_axes_except(list, 1U << *(const int64_t *)call->attributes);
}

/* Running */

void ambi_run_on_pieces(ambi_sharded_call *call, const void *attributes) {
    const ambi_launch *launch = call->launch;
    ambi_apply_many(launch->primitive, attributes, call->pieces, launch->in_count, call->results,
                    launch->out_count);
}

void ambi_run_decomposed(ambi_sharded_call *call) {
    const ambi_launch *launch = call->launch;
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, launch->in_count);
    for (int i = 0; in && i < launch->in_count; i++) {
        ambi_dims shape = ambi_array_shape(&launch->in[i]);
        in[i] = ambi_tensor_of_piece(call->pieces[i], &shape, call->in[i].sharding);
    }
    if (ambi_ok())
        launch->primitive->decompose(in, launch->in_count, launch->attributes, call->results);
    for (int i = 0; i < launch->out_count && ambi_ok(); i++)
        call->results[i] = ambi_piece_in(call->results[i], call->out[i].sharding);
}

void ambi_run_rows(ambi_sharded_call *call) {
    bool split = false;
    for (int i = 0; i < call->launch->in_count; i++)
        split |= ambi_splits(call, i, call->launch->in[i].ndim - 1);
    if (split)
        ambi_run_decomposed(call);
    else
        ambi_run_on_pieces(call, call->launch->attributes);
}
