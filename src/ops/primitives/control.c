#include "ops/primitives/control.h"

#include <string.h>

#include "base/blocking.h"
#include "dispatch/markers.h"
#include "dispatch/replay.h"
#include "ops/control/gradients.h"
#include "ops/global/choose.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

static bool require(const char *name, bool condition, const char *fault) {
    if (!condition)
        ambi_fail(AMBI_VALUE_ERROR, "%s: %s", name, fault);
    return ambi_ok();
}

static bool is_flag(const ambi_array *x) {
    return x->dtype == AMBI_BOOL && x->ndim == 0;
}

static bool are_alike(const ambi_array *a, const ambi_array *b) {
    return a->dtype == b->dtype && a->ndim == b->ndim;
}

ambi_dim *ambi_bind_block(const char *name, const ambi_program *program, const ambi_array *in,
                          int count) {
    const ambi_block *block = &program->block;
    const ambi_symbols *symbols = program->symbols;
    ambi_dim *sizes = ambi_sizes_new(symbols);
    bool *marks = AMBI_TEMPORARY(bool, symbols->list.count);
    bool fits = count == block->inputs.count;
    for (int i = 0; fits && i < count; i++)
        fits = are_alike(&block->inputs.at[i]->type, &in[i]);
    if (!sizes || !marks || !require(name, fits, "the inputs do not match the block's"))
        return NULL;
    for (int i = 0; i < count + block->outputs.count; i++) {
        const ambi_value *value = i < count ? block->inputs.at[i] : block->outputs.at[i - count];
        for (int axis = 0; axis < value->type.ndim; axis++)
            ambi_symbols_mark(symbols, marks, value->type.shape[axis]);
        if (i < count)
            ambi_sizes_learn(symbols, sizes, &value->type, &in[i]);
    }
    ambi_sizes_compute(symbols, sizes, marks);
    for (int i = 0; i < count; i++) {
        for (int axis = 0; fits && axis < in[i].ndim; axis++) {
            ambi_dim size = ambi_dim_resolve(block->inputs.at[i]->type.shape[axis], sizes);
            fits = size == in[i].shape[axis] ||
                   (size != AMBI_UNSET && in[i].shape[axis] != AMBI_UNSET &&
                    ambi_dim_require_equal(size, in[i].shape[axis]));
        }
    }
    return require(name, fits, "the inputs' sizes do not match the block's") ? sizes : NULL;
}

/* cond */

static void infer_cond(const ambi_launch *call, ambi_type *types) {
    const ambi_cond_attributes *cond = call->attributes;
    const ambi_block *yes = &cond->on_true->block, *no = &cond->on_false->block;
    if (!require("cond", call->in_count > 0 && is_flag(call->in), "the predicate is no 0-d bool") ||
        !require("cond",
                 yes->outputs.count == call->out_count && no->outputs.count == call->out_count,
                 "the outputs do not match the blocks'"))
        return;
    const ambi_dim *if_yes =
        ambi_bind_block("cond", cond->on_true, call->in + 1, call->in_count - 1);
    const ambi_dim *if_no =
        ambi_bind_block("cond", cond->on_false, call->in + 1, call->in_count - 1);
    for (int i = 0; i < call->out_count; i++) {
        const ambi_array *a = &yes->outputs.at[i]->type, *b = &no->outputs.at[i]->type;
        if (!require("cond", are_alike(a, b), "the blocks give different types"))
            return;
        types[i] = (ambi_type){a->dtype, {a->ndim}};
        for (int axis = 0; axis < a->ndim; axis++) {
            ambi_dim size = ambi_dim_resolve(a->shape[axis], if_yes);
            types[i].shape.at[axis] =
                size == ambi_dim_resolve(b->shape[axis], if_no) ? size : AMBI_UNSET;
        }
    }
}

static void unfold_cond(ambi_tensor *const *in, int in_count, const void *attributes,
                        ambi_tensor **out) {
    const ambi_cond_attributes *cond = attributes;
    (void)in_count;
    ambi_replay_block(ambi_item(in[0]) != 0 ? cond->on_true : cond->on_false, in + 1, out);
}

static void cond_carries_gradient(const void *attributes, const bool *in, bool *out) {
    const ambi_cond_attributes *cond = attributes;
    ambi_program_carries_gradient(cond->on_true, in + 1, out);
    ambi_program_carries_gradient(cond->on_false, in + 1, out);
}

const ambi_primitive ambi_cond_primitive = {
    .name = "cond",
    .fields = (const ambi_field[]){{"on_true", AMBI_FIELD_PROGRAM},
                                   {"on_false", AMBI_FIELD_PROGRAM},
                                   {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .flags = AMBI_DEFINES_SIZES,
    .infer = infer_cond,
    .unfold = unfold_cond,
    .gradient = ambi_cond_gradient,
    .reads = {AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL},
    .carries_gradient = cond_carries_gradient,
    .complete_heads = ambi_control_complete_heads,
    .sharding = {.choose = ambi_choose_for_cond},
};

/* while */

bool ambi_body_always_goes(const ambi_program *body) {
    const ambi_tensor *go = ambi_constant_of(body->block.outputs.at[0]);
    return go && *(const bool *)go->array.data;
}

static bool has_loop_form(const ambi_launch *call) {
    const ambi_while_attributes *loop = call->attributes;
    const ambi_block *block = &loop->body->block;
    bool fits = loop->carried >= 0 && loop->carried < call->in_count &&
                call->out_count == 1 + loop->carried && block->outputs.count == call->out_count &&
                block->inputs.count == call->in_count && is_flag(call->in) &&
                is_flag(&block->outputs.at[0]->type);
    for (int i = 1; fits && i < call->out_count; i++)
        fits = are_alike(&block->inputs.at[i]->type, &call->in[i]) &&
               are_alike(&block->outputs.at[i]->type, &call->in[i]);
    return require("while", fits, "the node does not match its body");
}

/* Whether a size that changes from turn to turn is tied to no other. */
static bool is_own_symbol(const ambi_program *body, ambi_dim size) {
    int mentions = 0;
    for (int i = 0; i < body->block.inputs.count; i++)
        for (int axis = 0; axis < body->block.inputs.at[i]->type.ndim; axis++)
            mentions += body->block.inputs.at[i]->type.shape[axis] == size;
    return mentions == 1 && ambi_is_free_symbol(body->symbols, size);
}

static void infer_while(const ambi_launch *call, ambi_type *types) {
    const ambi_while_attributes *loop = call->attributes;
    ambi_array *in = AMBI_TEMPORARY(ambi_array, call->in_count);
    if (!in || !has_loop_form(call))
        return;
    memcpy(in, call->in, (size_t)call->in_count * sizeof *in);
    types[0] = (ambi_type){AMBI_BOOL, AMBI_DIMS(AMBI_UNSET, 0)};
    for (int i = 1; i < call->out_count; i++) {
        types[i] = (ambi_type){in[i].dtype, ambi_array_shape(&in[i])};
        for (int axis = 0; axis < in[i].ndim; axis++) {
            if (!ambi_size_varies(loop->body, i - 1, axis))
                continue;
            types[i].shape.at[axis] = AMBI_UNSET;
            require("while",
                    is_own_symbol(loop->body, loop->body->block.inputs.at[i]->type.shape[axis]),
                    "the body changes a size that is tied to another");
        }
    }
    for (int i = 0; i < call->out_count; i++)
        in[i] = (ambi_array){NULL, types[i].dtype, (int)types[i].shape.count, types[i].shape.at};
    ambi_bind_block("while", loop->body, in, call->in_count);
}

static void unfold_while(ambi_tensor *const *in, int in_count, const void *attributes,
                         ambi_tensor **out) {
    const ambi_while_attributes *loop = attributes;
    int out_count = 1 + (int)loop->carried;
    ambi_tensor **given = AMBI_TEMPORARY(ambi_tensor *, in_count);
    if (!given)
        return;
    memcpy(given, in, (size_t)in_count * sizeof(ambi_tensor *));
    memcpy(out, in, (size_t)out_count * sizeof(ambi_tensor *));
    ambi_scope scope = ambi_scope_open();
    int64_t turn = 0;
    for (; turn < loop->limit && ambi_item(out[0]) != 0 && ambi_ok(); turn++) {
        memcpy(given, out, (size_t)out_count * sizeof(ambi_tensor *));
        given[0] = ambi_carrier(turn);
        ambi_replay_block(loop->body, given, out);
        ambi_scope_return_many(scope, out, out_count);
        ambi_poll();
    }
    out[0] = ambi_carrier(turn);
}

static void while_carries_gradient(const void *attributes, const bool *in, bool *out) {
    const ambi_while_attributes *loop = attributes;
    int in_count = loop->body->block.inputs.count;
    bool *reached = AMBI_TEMPORARY(bool, in_count), grew = true;
    if (!reached)
        return;
    memcpy(reached, in, (size_t)in_count);
    memcpy(out + 1, in + 1, (size_t)loop->carried);
    while (grew) {
        ambi_program_carries_gradient(loop->body, reached, out);
        grew = memcmp(reached + 1, out + 1, (size_t)loop->carried) != 0;
        memcpy(reached + 1, out + 1, (size_t)loop->carried);
    }
}

const ambi_primitive ambi_while_primitive = {
    .name = "while",
    .fields = (const ambi_field[]){{"body", AMBI_FIELD_PROGRAM},
                                   {"carried", AMBI_FIELD_INT},
                                   AMBI_SIZE_FIELD("limit"),
                                   {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .flags = AMBI_DEFINES_SIZES,
    .infer = infer_while,
    .unfold = unfold_while,
    .gradient = ambi_while_gradient,
    .reads = {AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL},
    .carries_gradient = while_carries_gradient,
    .complete_heads = ambi_control_complete_heads,
    .sharding = {.choose = ambi_choose_for_while},
};

/* extent */

static void infer_extent(const ambi_launch *call, ambi_type *type) {
    require("extent", call->in->dtype == AMBI_INT64 && call->in->ndim == 0, "needs a 0-d int64");
    *type = (ambi_type){AMBI_BOOL, AMBI_DIMS(AMBI_UNSET, AMBI_UNSET, 0)};
}

bool ambi_extent_shape(int64_t value, int64_t *shape) {
    bool fits = value <= AMBI_DIM_LIMIT && value >= -AMBI_DIM_LIMIT;
    if (!fits)
        ambi_fail(AMBI_OVERFLOW_ERROR, "%lld is too large for a size or an index",
                  (long long)value);
    shape[0] = fits && value > 0 ? value : 0;
    shape[1] = fits && value < 0 ? -value : 0;
    shape[2] = 0;
    return fits;
}

static void unfold_extent(ambi_tensor *const *in, int in_count, const void *attributes,
                          ambi_tensor **out) {
    int64_t value = 0, shape[3];
    (void)in_count;
    (void)attributes;
    ambi_read_one("extent", in[0], &value, AMBI_INT64);
    ambi_extent_shape(value, shape);
    *out = ambi_tensor_new(AMBI_BOOL, shape, 3, false);
}

const ambi_primitive ambi_extent_primitive = {
    .name = "extent",
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_DEFINES_SIZES | AMBI_CHECKS_DATA,
    .infer = infer_extent,
    .unfold = unfold_extent,
};
