/* The functions of <ambi/global.h> that take tensors. */
#include "dispatch/aliases.h"
#include "dispatch/determine.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ops/autograd/slots.h"
#include "ops/global/agreement.h"
#include "ops/global/layouts.h"
#include "ops/global/pieces.h"
#include "ops/global/stage.h"
#include "ops/state/state.h"

/* Queries */

/* In a trace, a question about a tensor from outside makes the program depend on its layout. */
static ambi_layout_facts layout_of(ambi_tensor *x) {
    ambi_follow_leader(x);
    if (ambi_is_tracing() && !x->literal)
        x = ambi_current(x);
    return x->value ? x->value->layout : (ambi_layout_facts){x->sharding};
}

static const ambi_sharding *known_layout(const char *name, ambi_tensor *x, bool needs_sbp) {
    ambi_layout_facts layout = layout_of(x);
    if (layout.guessed && (layout.sharding ? needs_sbp : x->program && x->program->is_global))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "%s: this tensor's layout is chosen only when the program runs; give it one "
                  "first, with to_global(placement, sbp)",
                  name);
    return ambi_ok() ? layout.sharding : NULL;
}

const ambi_placement *ambi_placement_of(ambi_tensor *x) {
    const ambi_sharding *sharding = known_layout("placement", x, false);
    return sharding ? sharding->placement : NULL;
}

ambi_dims ambi_sbp_of(ambi_tensor *x) {
    return ambi_sbp_in(known_layout("sbp", x, true));
}

/* to_global and to_local */

/* What users get has memory of its own. */
static ambi_tensor *settled(ambi_tensor *x) {
    if (!ambi_ok())
        return ambi_poison();
    x->read_only = x->zeros = false;
    ambi_tensor *copy = x->piece && !ambi_is_exclusive(x->piece)
                            ? ambi_tensor_clone(&x->piece->array, ambi_dtype_of(x))
                            : NULL;
    if (copy && ambi_ok())
        AMBI_REPLACE(x->piece, copy);
    return x;
}

/* No rank can ask the others during a trace, as they need not be tracing. */
static ambi_tensor *assemble_lazily(ambi_tensor *x, const ambi_placement *placement,
                                    const ambi_dims *sbp) {
    const ambi_sharding *sharding = ambi_sharding_from("to_global", placement, sbp, ambi_ndim(x));
    ambi_dims shape = ambi_shape(x);
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = ambi_dim_multiply(shape.at[axis], ambi_piece_count(sharding, axis));
    return ambi_from_pieces(x, sharding, shape, true);
}

static ambi_tensor *assemble(ambi_tensor *x, const ambi_placement *placement,
                             const ambi_dims *sbp) {
    ambi_type whole;
    bool requires_grad;
    const ambi_sharding *sharding = ambi_agree_on_pieces(x, placement, sbp, &whole, &requires_grad);
    if (!sharding)
        return ambi_poison();
    if (ambi_dtype_of(x) != whole.dtype || (!requires_grad && x->history.node))
        x = ambi_no_piece(whole.dtype); /* which happens only outside the placement */
    /* Every rank must take part in the backward pass. */
    if (requires_grad && !x->history.node)
        ambi_start_history(x = ambi_tensor_alias(x));
    return ambi_from_pieces(x, sharding, whole.shape, false);
}

static ambi_tensor *change(ambi_tensor *x, const ambi_placement *placement, ambi_dims sbp) {
    ambi_layout_facts now = layout_of(x);
    placement = placement ? placement : now.sharding->placement;
    sbp = sbp.count ? sbp : ambi_sbp_in(now.sharding);
    const ambi_sharding *sharding = ambi_sharding_from("to_global", placement, &sbp, ambi_ndim(x));
    return sharding == now.sharding && !now.guessed ? x : ambi_change_layout(x, sharding);
}

ambi_tensor *ambi_to_global(ambi_tensor *x, const ambi_placement *placement, ambi_dims sbp) {
    ambi_open_global_stage();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *y = known_layout("to_global", x, false) ? change(x, placement, sbp)
                     : ambi_is_tracing() ? assemble_lazily(ambi_prepare(x), placement, &sbp)
                                         : assemble(ambi_prepare(x), placement, &sbp);
    /* Where the layout was a guess, `y` may eagerly be `x` itself. */
    if (y != x && y->value && layout_of(x).guessed && ambi_ok())
        ambi_may_alias(y, ambi_prepare(x));
    y = ambi_scope_return(scope, y);
    return y == x ? x : settled(y);
}

ambi_tensor *ambi_to_local(ambi_tensor *x) {
    const ambi_sharding *sharding = known_layout("to_local", x, true);
    if (!sharding)
        return ambi_ok() ? x : ambi_poison();
    ambi_tensor *piece = ambi_piece_of(x = ambi_prepare(x), sharding);
    if (!ambi_ok())
        return piece;
    piece->per_rank = true;
    /* A write would not find its way back from a remote view, or into the history. */
    piece->read_only = x->read_only || ambi_is_remote(x) || piece->history.node;
    if (piece->value)
        ambi_may_alias(piece, x);
    return piece;
}

/* place */

static void take_layout(ambi_tensor *x, const ambi_sharding *sharding) {
    x->sharding = sharding;
    if (x->slot)
        x->slot->sharding = sharding;
}

static void place_recipe(ambi_tensor *x, const ambi_sharding *sharding) {
    ambi_recipe recipe = *x->recipe;
    recipe.placed = true;
    ambi_set_recipe(x, &recipe);
    if (!ambi_ok())
        return;
    take_layout(x, sharding);
    ambi_share_recipe(x);
}

static ambi_tensor *placed(ambi_tensor *x, const ambi_sharding *sharding) {
    bool recording = ambi_set_recording(!ambi_is_leaf(x));
    ambi_tensor *y =
        ambi_sharding_of(x) ? ambi_change_layout(x, sharding) : ambi_supplied(x, sharding, false);
    ambi_set_recording(recording);
    return y;
}

/* It stops sharing memory with other tensors. */
static void place_data(ambi_tensor *x, const ambi_sharding *sharding) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *y = settled(ambi_scope_return(scope, placed(x, sharding)));
    if (ambi_ok())
        ambi_tensor_take_data(x, y);
    if (!ambi_ok())
        return;
    take_layout(x, sharding);
    if (y->history.node)
        ambi_set_history(x, y->history);
    if (x->view) {
        x->view->detached = true;
        x->view->source = NULL;
    }
    ambi_base_of(x)->generation++;
}

static void place_eagerly(ambi_tensor *x, const ambi_placement *placement, const ambi_dims *sbp) {
    ambi_settle_sharing(x);
    ambi_follow_leader(x);
    const ambi_sharding *sharding = ambi_agree_on_whole(x, placement, sbp);
    if (sharding && sharding != x->sharding)
        (x->recipe ? place_recipe : place_data)(x, sharding);
    ambi_tensor *gradient = x->slot && ambi_ok() ? x->slot->gradient : NULL;
    if (gradient)
        place_eagerly(gradient, placement, sbp);
}

static void place_lazily(ambi_tensor *x, const ambi_placement *placement, const ambi_dims *sbp) {
    const ambi_sharding *sharding = ambi_sharding_from("place", placement, sbp, ambi_ndim(x));
    ambi_layout_facts now = layout_of(x);
    if (!sharding || (sharding == now.sharding && !now.guessed))
        return;
    if (ambi_prepare(x) != x || (x->slot && x->slot->port >= 0) || ambi_is_older(x->region) ||
        x->aliases || (x->has_views && !ambi_is_unshared(x)))
        ambi_fail(
            AMBI_CONVERSION_ERROR,
            "place: a program can lay out only a tensor that it has just made; place this one "
            "before the call, or a copy of it");
    bool is_leaf = x->history.node && ambi_is_leaf(x);
    ambi_tensor *y = placed(x, sharding);
    if (!ambi_ok())
        return;
    AMBI_REPLACE(x->view, NULL);
    ambi_tensor_take_data(x, y);
    x->read_only = false;
    take_layout(x, sharding);
    if (!is_leaf)
        ambi_set_history(x, y->history);
    if (x->slot && x->slot->gradient)
        ambi_slot_store(x->slot, ambi_to_layout(x->slot->gradient, sharding), x->slot->present);
}

ambi_tensor *ambi_place(ambi_tensor *x, const ambi_placement *placement, ambi_dims sbp) {
    ambi_open_global_stage();
    if (x->weak || x->literal)
        ambi_fail(AMBI_TYPE_ERROR, "place: a scalar needs no layout; it mixes with global tensors");
    if (!ambi_ok())
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    /* A variable of a program that is built by hand is laid out now, and not at each run. */
    const ambi_trace *trace = ambi_context.trace;
    if (trace && (x->value || !trace->draft ||
                  (!x->recipe && ambi_map_get(&trace->port_by_tensor, (uintptr_t)x) >= 0))) {
        place_lazily(x, placement, &sbp);
    } else {
        ambi_mode mode = ambi_suspend();
        place_eagerly(x, placement, &sbp);
        ambi_resume(mode);
    }
    ambi_scope_close(scope);
    return ambi_ok() ? x : ambi_poison();
}
