#include "ops/global/stage.h"

#include "dispatch/markers.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ops/global/choose.h"
#include "ops/global/pieces.h"
#include "ops/global/rules.h"
#include "ops/global/writes.h"

void ambi_fail_mixed(const char *name, const ambi_tensor *local) {
    ambi_fail(AMBI_VALUE_ERROR,
              "%s: a local tensor, of shape %s, cannot be used with a global one; call "
              "to_global(placement, sbp) on it if it is this rank's piece, or place(placement, "
              "sbp) if it is the whole",
              name, AMBI_SHAPE_TEXT(&local->array));
}

/* Choosing */

static ambi_layout_facts facts_about(const ambi_tensor *x) {
    if (x->value && !ambi_context.trace->lowers)
        return x->value->layout;
    return (ambi_layout_facts){x->sharding, x->zeros || (x->literal && ambi_is_scalar_zero(x))};
}

/* What is given, and then what is chosen. It belongs to the scope, and is NULL after an error. */
static ambi_layout_facts *choose(const ambi_launch *call, ambi_tensor *const *inputs,
                                 const ambi_type *types) {
    const ambi_primitive *primitive = call->primitive;
    bool combines =
        !primitive->sharding.choose && !(primitive->flags & (AMBI_PASSES_THROUGH | AMBI_EFFECT));
    ambi_layout_facts *given =
        AMBI_TEMPORARY(ambi_layout_facts, 2 * call->in_count + call->out_count);
    for (int i = 0; given && i < call->in_count; i++) {
        given[i] = facts_about(inputs[i]);
        if (combines && ambi_may_differ(inputs[i]))
            ambi_fail_mixed(primitive->name, inputs[i]);
    }
    if (ambi_ok())
        ambi_choose_layouts(call, types, given, given + call->in_count);
    return ambi_ok() ? given : NULL;
}

static void foresee(const ambi_launch *call, ambi_tensor *const *inputs, const ambi_type *types,
                    ambi_tensor *const *outputs) {
    ambi_scope scope = ambi_scope_open();
    const ambi_layout_facts *facts = choose(call, inputs, types);
    for (int i = 0; facts && i < call->out_count; i++) {
        ambi_layout_facts layout = facts[2 * call->in_count + i];
        layout.zeros = outputs[i]->value->layout.zeros;
        ambi_set_layout(outputs[i]->program, outputs[i]->value, layout);
    }
    ambi_scope_close(scope);
}

/* Running */

static ambi_tensor *piece_for(ambi_tensor *x, bool zeros, const ambi_sharding *sharding) {
    if (zeros && x->sharding != sharding)
        return ambi_zeros_view(ambi_piece_shape(sharding, ambi_shape(x)), ambi_dtype_of(x));
    return ambi_piece_in(x, sharding);
}

ambi_tensor *ambi_bring_into(ambi_tensor *x, bool zeros, const ambi_sharding *sharding) {
    ambi_dims shape = ambi_shape(x);
    return ambi_tensor_of_piece(piece_for(x, zeros, sharding), &shape, sharding);
}

/* A rank with none of an axis that is split has nothing to give to outputs that are split or summed
 * along it. Not every kernel takes such a piece. */
static bool contributes_nothing(const ambi_sharded_call *call) {
    const ambi_launch *launch = call->launch;
    for (int i = 0; i < launch->in_count && !launch->primitive->view; i++) {
        const ambi_sharding *sharding = call->in[i].sharding;
        for (int m = 0; sharding && m < sharding->placement->mesh.count; m++) {
            bool nothing = ambi_is_split(sharding->sbp[m]) && !launch->primitive->sharding.run &&
                           call->pieces[i]->array.shape[sharding->sbp[m]] == 0;
            for (int j = 0; nothing && j < launch->out_count; j++)
                nothing = call->out[j].sharding->sbp[m] != AMBI_BROADCAST;
            if (nothing)
                return true;
        }
    }
    return false;
}

static void find_results(ambi_sharded_call *call) {
    const ambi_launch *launch = call->launch;
    const ambi_primitive *primitive = launch->primitive;
    bool for_all = primitive->sharding.choose != NULL;
    if (primitive->flags & AMBI_PASSES_THROUGH ||
        (primitive->view && !ambi_holds_piece(call->out->sharding))) {
        for (int i = 0; i < launch->out_count; i++)
            call->results[i] = call->pieces[i];
    } else if (!for_all && launch->out_count &&
               (!ambi_holds_piece(call->out->sharding) || contributes_nothing(call))) {
        for (int i = 0; i < launch->out_count; i++)
            call->results[i] = ambi_zeros(ambi_result_shape(call, i), call->types[i].dtype);
    } else if (primitive->sharding.run) {
        primitive->sharding.run(call);
    } else {
        ambi_run_on_pieces(call, launch->attributes);
    }
}

static ambi_tensor *make_output(const ambi_sharded_call *call, int index) {
    const ambi_primitive *primitive = call->launch->primitive;
    ambi_tensor *piece = call->results[index];
    if (primitive->flags & AMBI_DEFINES_SIZES)
        return piece;
    ambi_dims shape = ambi_result_shape(call, index);
    ambi_require_same_shape(primitive->name, &piece->array,
                            &(ambi_array){.ndim = (int)shape.count, .shape = shape.at});
    bool computed =
        !primitive->view && !(primitive->flags & (AMBI_PASSES_THROUGH | AMBI_CHANGES_LAYOUT));
    if (computed && piece->storage && (piece->read_only || !ambi_array_is_dense(&piece->array)))
        piece = ambi_copy(piece);
    return ambi_tensor_of_piece(piece, &call->types[index].shape, call->out[index].sharding);
}

/* So that the backward pass need not add up a partial sum again. */
static void keep_summed(const ambi_sharded_call *call, ambi_tensor **inputs, int index) {
    const ambi_primitive *primitive = call->launch->primitive;
    const ambi_sharding *before = inputs[index]->sharding, *after = call->in[index].sharding;
    if (primitive->view || primitive->flags & AMBI_CHANGES_LAYOUT || !after ||
        ambi_mesh_axes_with(before, AMBI_PARTIAL_SUM) <=
            ambi_mesh_axes_with(after, AMBI_PARTIAL_SUM))
        return;
    ambi_dims shape = ambi_shape(inputs[index]);
    ambi_tensor *summed = ambi_tensor_of_piece(call->pieces[index], &shape, after);
    if (ambi_ok()) {
        ambi_set_history(summed, inputs[index]->history);
        inputs[index] = summed;
    }
}

static bool is_repeat(ambi_tensor *const *inputs, const ambi_layout_facts *chosen, int index) {
    return index > 0 && inputs[index] == inputs[index - 1] &&
           chosen[index].sharding == chosen[index - 1].sharding;
}

bool ambi_run_chosen(const ambi_launch *call, ambi_tensor **inputs, const ambi_type *types,
                     const ambi_layout_facts *given, const ambi_layout_facts *chosen,
                     ambi_tensor **outputs) {
    ambi_tensor **pieces = AMBI_TEMPORARY(ambi_tensor *, call->in_count + call->out_count);
    if (!pieces)
        return false;
    ambi_sharded_call sharded = {
        call, types, chosen, chosen + call->in_count, pieces, pieces + call->in_count};
    bool moved = false;
    bool recording = ambi_set_recording(ambi_is_tracing()); /* nothing has a history there */
    for (int i = 0; i < call->in_count; i++) {
        pieces[i] = is_repeat(inputs, chosen, i)
                        ? pieces[i - 1]
                        : piece_for(inputs[i], given[i].zeros, chosen[i].sharding);
        moved |= inputs[i]->sharding != chosen[i].sharding;
    }
    for (int i = 0; i < call->in_count && ambi_ok(); i++)
        keep_summed(&sharded, inputs, i);
    if (ambi_ok())
        find_results(&sharded);
    for (int i = 0; i < call->out_count; i++)
        outputs[i] = ambi_ok() ? make_output(&sharded, i) : ambi_poison();
    ambi_set_recording(recording);
    const ambi_sharding_rule *rule = &call->primitive->sharding;
    return moved || (rule->rebalances && ambi_ok() && rule->rebalances(&sharded));
}

static bool run(const ambi_launch *call, ambi_tensor **inputs, const ambi_type *types,
                ambi_tensor **outputs) {
    ambi_scope scope = ambi_scope_open();
    const ambi_layout_facts *facts = choose(call, inputs, types);
    ambi_tensor **kept = AMBI_TEMPORARY(ambi_tensor *, call->in_count + call->out_count);
    bool moved = facts && kept &&
                 ambi_run_chosen(call, inputs, types, facts, facts + call->in_count, outputs);
    for (int i = 0; kept && i < call->in_count + call->out_count; i++)
        kept[i] = i < call->in_count ? inputs[i] : ambi_ok() ? outputs[i - call->in_count] : NULL;
    if (ambi_ok())
        ambi_scope_return_many(scope, kept, call->in_count + call->out_count);
    return moved;
}

/* In place */

static bool takes_result(const ambi_tensor *target, const ambi_type *type,
                         const ambi_sharding *sharding) {
    return target->piece && target->sharding == sharding && !target->read_only &&
           ambi_dtype_of(target) == type->dtype &&
           ambi_same_shape(&target->array,
                           &(ambi_array){.ndim = (int)type->shape.count, .shape = type->shape.at});
}

static bool run_in_place(const ambi_launch *call, ambi_tensor *const *inputs,
                         const ambi_type *types, ambi_tensor *const *targets) {
    ambi_scope scope = ambi_scope_open();
    const ambi_layout_facts *given = choose(call, inputs, types);
    const ambi_layout_facts *chosen = given ? given + call->in_count : NULL;
    ambi_tensor **pieces = AMBI_TEMPORARY(ambi_tensor *, call->in_count + call->out_count);
    bool fits = chosen && ambi_ok() && !call->primitive->sharding.run;
    for (int i = 0; fits && i < call->out_count; i++)
        fits = takes_result(targets[i], &types[i], chosen[call->in_count + i].sharding);
    bool recording = ambi_set_recording(false);
    for (int i = 0; fits && i < call->in_count + call->out_count; i++)
        pieces[i] = i < call->in_count ? piece_for(inputs[i], given[i].zeros, chosen[i].sharding)
                                       : targets[i - call->in_count]->piece;
    if (fits && ambi_holds_piece(targets[0]->sharding))
        ambi_apply_into(call->primitive, call->attributes, pieces, call->in_count,
                        pieces + call->in_count, call->out_count);
    ambi_set_recording(recording);
    for (int i = 0; fits && i < call->out_count; i++)
        ambi_note_piece_written(targets[i]);
    ambi_scope_close(scope);
    return fits;
}

void ambi_open_global_stage(void) {
    static const ambi_global_stage stage = {run, foresee, run_in_place};
    ambi_set_global_stage(&stage);
}
