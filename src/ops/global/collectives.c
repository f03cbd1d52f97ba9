#include "ops/global/collectives.h"

#include <string.h>

#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "kernels/loop.h"
#include "transport/background.h"
#include "transport/channel.h"

// clang-format off
#define TRANSFER_FIELDS \
    {"from", AMBI_FIELD_SHARDING}, {"to", AMBI_FIELD_SHARDING}, {"shape", AMBI_FIELD_DIMS}
#define CUT_FIELDS(side) \
    {side "_length", AMBI_FIELD_INT}, {side "_scale", AMBI_FIELD_INT}, \
    {side "_start", AMBI_FIELD_INT}, {side "_step", AMBI_FIELD_INT}
// clang-format on

static const ambi_field fields[] = {TRANSFER_FIELDS, {0}};
static const ambi_field fields_with_cuts[] = {
    TRANSFER_FIELDS, {"axis", AMBI_FIELD_INT}, CUT_FIELDS("from"), CUT_FIELDS("to"), {0}};

static ambi_transfer transfer_of(const ambi_launch *call) {
    ambi_transfer transfer = {0};
    memcpy(&transfer, call->attributes, ambi_attributes_size(call->primitive));
    return transfer;
}

static void infer_transfer(const ambi_launch *call, ambi_type *type) {
    ambi_transfer transfer = transfer_of(call);
    ambi_dims piece = ambi_transfer_shape(&transfer, false);
    ambi_require_same_shape(call->primitive->name, call->in,
                            &(ambi_array){.ndim = (int)piece.count, .shape = piece.at});
    *type = (ambi_type){call->in->dtype, ambi_transfer_shape(&transfer, true)};
}

static int64_t transfer(const ambi_launch *call) {
    ambi_transfer what = transfer_of(call);
    return ambi_transfer_run(call->primitive->name, &what, call->in, call->out);
}

static void transfer_data(const ambi_launch *call) {
    ambi_count_sent(transfer(call));
}

static void transfer_key(const ambi_launch *call) {
    transfer(call);
}

#define COLLECTIVE(name_, fields_, run)                                                            \
    .name = (name_), .fields = (fields_), .inputs = 1, .outputs = 1, .flags = AMBI_EFFECT,         \
    .infer = infer_transfer, .kernel = {[AMBI_CPU] = (run)}

static const ambi_primitive all_gather = {COLLECTIVE("all_gather", fields, transfer_data)};
static const ambi_primitive all_to_all = {COLLECTIVE("all_to_all", fields, transfer_data)};
static const ambi_primitive reduce_scatter = {COLLECTIVE("reduce_scatter", fields, transfer_data)};
static const ambi_primitive all_reduce = {COLLECTIVE("all_reduce", fields, transfer_data),
                                          .in_place = {AMBI_READS_IN(0)}};
static const ambi_primitive send_receive = {COLLECTIVE("send_receive", fields, transfer_data)};
static const ambi_primitive rebalance = {COLLECTIVE("rebalance", fields_with_cuts, transfer_data)};
static const ambi_primitive share_key = {COLLECTIVE("share_key", fields, transfer_key)};

ambi_tensor *ambi_apply_transfer(ambi_tensor *piece, const ambi_transfer *transfer) {
    if (!ambi_ok())
        return ambi_poison();
    const ambi_sharding *from = transfer->from, *to = transfer->to;
    bool sums = from->sbp[0] == AMBI_PARTIAL_SUM, splits = ambi_is_split(to->sbp[0]);
    const ambi_primitive *primitive = from == to                         ? &rebalance
                                      : from->placement != to->placement ? &send_receive
                                      : sums ? (splits ? &reduce_scatter : &all_reduce)
                                             : (splits ? &all_to_all : &all_gather);
    return ambi_apply(primitive, transfer, &piece, 1);
}

ambi_tensor *ambi_apply_key_transfer(ambi_tensor *key, const ambi_transfer *transfer) {
    return ambi_apply(&share_key, transfer, &key, 1);
}

/* In the background */

typedef struct {
    ambi_transfer transfer;
    void *data;
    ambi_dtype dtype;
} reduction;

static void reduce_in_place(const void *context) {
    const reduction *r = context;
    int64_t strides[AMBI_MAX_DIMS];
    ambi_array terms = ambi_dense_array(r->data, r->dtype, (int)r->transfer.shape.count,
                                        r->transfer.shape.at, strides);
    ambi_count_sent(ambi_transfer_run(all_reduce.name, &r->transfer, &terms, &terms));
}

static void copy_unless_in_place(const ambi_launch *call) {
    if (!ambi_arrays_coincide(call->out, call->in) && ambi_ok())
        ambi_array_copy(call->out, call->in);
}

static void begin_reducing(const ambi_launch *call) {
    reduction r = {transfer_of(call), call->out->data, call->out->dtype};
    copy_unless_in_place(call);
    ambi_background_start(r.data, reduce_in_place, &r, sizeof r);
}

static void end_reducing(const ambi_launch *call) {
    ambi_background_await(call->in->data);
    copy_unless_in_place(call);
}

static const ambi_primitive begin_all_reduce = {
    COLLECTIVE("begin_all_reduce", fields, begin_reducing), .in_place = {AMBI_READS_IN(0)}};

static const ambi_primitive end_all_reduce = {
    .name = "end_all_reduce",
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_EFFECT,
    .infer = ambi_infer_like_inputs,
    .kernel = {[AMBI_CPU] = end_reducing},
    .in_place = {AMBI_READS_IN(0)},
};

ambi_tensor *ambi_begin_all_reduce(ambi_tensor *piece, const ambi_transfer *transfer) {
    return ambi_apply(&begin_all_reduce, transfer, &piece, 1);
}

ambi_tensor *ambi_end_all_reduce(ambi_tensor *begun) {
    return ambi_apply(&end_all_reduce, NULL, &begun, 1);
}

/* Checks */

typedef struct {
    int64_t dtype;
    ambi_dims shape;
} type_attributes;

static void infer_nothing(const ambi_launch *call, ambi_type *types) {
    (void)call, (void)types;
}

static void compare_types(const ambi_launch *call) {
    const type_attributes *given = call->attributes;
    type_attributes own = {given->dtype, {given->shape.count}};
    memcpy(own.shape.at, given->shape.at, (size_t)own.shape.count * sizeof *own.shape.at);
    ambi_scope scope = ambi_scope_open();
    type_attributes *all = AMBI_TEMPORARY(type_attributes, ambi_world_size());
    if (all)
        ambi_ask_every_rank("to_global", &own, all, sizeof own);
    for (int rank = 1; rank < ambi_world_size() && ambi_ok(); rank++)
        if (memcmp(&all[rank], all, sizeof own) != 0)
            ambi_fail(AMBI_CONVERSION_ERROR,
                      "to_global: a program needs equal pieces, but rank 0 has %s of shape %s and "
                      "rank %d has %s of shape %s; call to_global before the static function",
                      ambi_dtype_name((ambi_dtype)all->dtype), AMBI_DIMS_TEXT(all->shape), rank,
                      ambi_dtype_name((ambi_dtype)all[rank].dtype),
                      AMBI_DIMS_TEXT(all[rank].shape));
    ambi_scope_close(scope);
}

static const ambi_primitive check_pieces = {
    .name = "check_pieces",
    .fields = (const ambi_field[]){{"dtype", AMBI_FIELD_DTYPE}, {"shape", AMBI_FIELD_DIMS}, {0}},
    .flags = AMBI_EFFECT,
    .infer = infer_nothing,
    .kernel = {[AMBI_CPU] = compare_types},
};

void ambi_check_ranks_agree(const ambi_type *type) {
    ambi_apply_many(&check_pieces, &(type_attributes){type->dtype, type->shape}, NULL, 0, NULL, 0);
}
