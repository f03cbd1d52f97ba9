#include "ops/global/layouts.h"

#include "dispatch/determine.h"
#include "dispatch/markers.h"
#include "ops/global/collectives.h"
#include "ops/global/pieces.h"
#include "ops/global/rules.h"
#include "ops/global/stage.h"

typedef struct {
    const ambi_sharding *sharding;
} layout_attributes;

static const ambi_field layout_fields[] = {{"layout", AMBI_FIELD_SHARDING}, {0}};

static const ambi_sharding *layout_of(const void *attributes) {
    return ((const layout_attributes *)attributes)->sharding;
}

static void check_axes(const ambi_launch *call, int64_t ndim) {
    const ambi_sharding *sharding = layout_of(call->attributes);
    if (ambi_split_axes(sharding) >> ndim)
        ambi_fail(AMBI_AXIS_ERROR, "%s: a tensor with %d axes cannot be %s", call->primitive->name,
                  (int)ndim, AMBI_SHARDING_TEXT(sharding));
}

static void infer_same(const ambi_launch *call, ambi_type *type) {
    check_axes(call, call->in->ndim);
    ambi_infer_like_inputs(call, type);
}

static void hand_on(ambi_sharded_call *call) {
    call->results[0] = call->pieces[0];
}

/* to_global */

static void choose_layout(const ambi_launch *call, const ambi_layout_facts *given,
                          ambi_layout_facts *chosen) {
    (void)given;
    chosen[0].sharding = chosen[1].sharding = layout_of(call->attributes);
}

/* Within a placement the engine decides, once it has added up all the uses. */
static void move_back(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_sharding *source = ambi_sharding_of(back->in[0]);
    const ambi_sharding *head = ambi_sharding_of(back->heads[0]);
    bool stays = source && head && source->placement == head->placement;
    gradients[0] =
        stays ? back->heads[0] : ambi_to_layout(back->heads[0], ambi_without_partial_sums(source));
}

static const ambi_primitive to_global_primitive = {
    .name = "to_global",
    .fields = layout_fields,
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_CHANGES_LAYOUT | AMBI_KEEPS_ZEROS,
    .infer = infer_same,
    .gradient = move_back,
    .sharding = {.choose = choose_layout, .run = hand_on},
};

ambi_tensor *ambi_change_layout(ambi_tensor *x, const ambi_sharding *sharding) {
    ambi_tensor *y = ambi_apply(&to_global_primitive, &(layout_attributes){sharding}, &x, 1);
    if (ambi_ok()) {
        y->read_only = x->read_only;
        y->zeros = x->zeros;
        y->per_rank = false;
    }
    return y;
}

static const ambi_sharding *present_layout(ambi_tensor *x) {
    ambi_follow_leader(x);
    return ambi_sharding_of(x);
}

ambi_tensor *ambi_to_layout(ambi_tensor *x, const ambi_sharding *sharding) {
    return present_layout(x) == sharding ? x : ambi_change_layout(x, sharding);
}

const ambi_sharding *ambi_sharding_like(ambi_tensor *like) {
    return ambi_without_partial_sums(present_layout(like));
}

ambi_tensor *ambi_spread_like(ambi_tensor *x, ambi_tensor *like) {
    const ambi_sharding *sharding = ambi_sharding_like(like);
    return sharding ? ambi_to_layout(x, sharding) : x;
}

ambi_tensor *ambi_to_layout_of(ambi_tensor *x, ambi_tensor *like) {
    return ambi_to_layout(x, present_layout(like));
}

ambi_tensor *ambi_placed_with(ambi_tensor *x, ambi_tensor *like) {
    const ambi_sharding *sharding = present_layout(like);
    return sharding && !present_layout(x)
               ? ambi_to_layout(x, ambi_broadcast_over(sharding->placement))
               : x;
}

static ambi_tensor *zeros_in(const ambi_sharding *sharding, ambi_dims shape, ambi_dtype dtype) {
    return sharding ? ambi_copy(ambi_to_layout(ambi_zeros_view(shape, dtype), sharding))
                    : ambi_zeros(shape, dtype);
}

ambi_tensor *ambi_zeros_for(ambi_tensor *like, ambi_dims shape, ambi_dtype dtype) {
    const ambi_sharding *sharding = ambi_sharding_like(like);
    if (sharding && shape.count != ambi_ndim(like))
        sharding = ambi_broadcast_over(sharding->placement);
    return zeros_in(sharding, shape, dtype);
}

/* Splits axis 0 as `like` splits `axis`, and no other. NULL if that is local. */
static const ambi_sharding *rows_along(ambi_tensor *like, int axis) {
    const ambi_sharding *sharding = present_layout(like);
    if (!sharding)
        return NULL;
    ambi_sbp sbp[AMBI_MAX_MESH_AXES];
    for (int m = 0; m < AMBI_MAX_MESH_AXES; m++)
        sbp[m] = sharding->sbp[m] == axis ? 0 : AMBI_BROADCAST;
    return ambi_make_sharding(sharding->placement, sbp);
}

ambi_tensor *ambi_iota_along(ambi_tensor *like, int axis) {
    return ambi_to_layout(ambi_iota(ambi_axis_size(like, axis)), rows_along(like, axis));
}

ambi_tensor *ambi_zeros_along(ambi_tensor *like, int axis, ambi_dims shape) {
    return zeros_in(rows_along(like, axis), shape, ambi_dtype_of(like));
}

void ambi_require_mixable(const char *name, ambi_tensor *a, ambi_tensor *b) {
    const ambi_tensor *local = present_layout(a) ? b : a;
    if (!present_layout(a) != !present_layout(b) && ambi_may_differ(local))
        ambi_fail_mixed(name, local);
}

ambi_tensor *ambi_fit_layout(const char *name, ambi_tensor *value, ambi_tensor *target) {
    ambi_require_mixable(name, value, target);
    return ambi_to_layout_of(value, target);
}

ambi_tensor *ambi_gradient_in(ambi_tensor *gradient, const ambi_sharding *sharding) {
    const ambi_sharding *now = ambi_sharding_of(gradient);
    if (!sharding)
        return gradient;
    const ambi_sharding *wanted = ambi_without_partial_sums(sharding);
    for (int m = 0;
         now && wanted && now->placement == wanted->placement && m < now->placement->mesh.count;
         m++) {
        bool summed = sharding->sbp[m] == AMBI_PARTIAL_SUM && now->sbp[m] == AMBI_PARTIAL_SUM;
        if (!ambi_is_split(sharding->sbp[m]) && !summed)
            wanted = ambi_sharding_with(wanted, m, now->sbp[m]);
    }
    return ambi_to_layout(gradient, wanted);
}

/* place */

typedef struct {
    const ambi_sharding *sharding;
    int64_t is_key;
} place_attributes;

static void choose_for_output(const ambi_launch *call, const ambi_layout_facts *given,
                              ambi_layout_facts *chosen) {
    (void)given;
    chosen[1].sharding = layout_of(call->attributes);
}

static void supply(ambi_sharded_call *call) {
    const ambi_sharding *to = call->out->sharding;
    const ambi_dims *shape = &call->types->shape;
    ambi_transfer move = {ambi_broadcast_over(ambi_first_rank_of(to->placement)), to, *shape};
    ambi_tensor *piece = ambi_change_piece(call->pieces[0], shape, NULL, move.from);
    bool is_key = ((const place_attributes *)call->launch->attributes)->is_key;
    call->results[0] = is_key && ambi_holds_piece(to) && to->placement->count > 1
                           ? ambi_apply_key_transfer(piece, &move)
                           : ambi_change_piece(piece, shape, move.from, to);
}

static void make_whole(const ambi_pullback *back, ambi_tensor **gradients) {
    gradients[0] = ambi_change_layout(back->heads[0], NULL);
}

static const ambi_primitive place_primitive = {
    .name = "place",
    .fields =
        (const ambi_field[]){{"layout", AMBI_FIELD_SHARDING}, {"is_key", AMBI_FIELD_INT}, {0}},
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_CHANGES_LAYOUT,
    .infer = infer_same,
    .gradient = make_whole,
    .sharding = {.choose = choose_for_output, .run = supply},
};

ambi_tensor *ambi_supplied(ambi_tensor *x, const ambi_sharding *sharding, bool is_key) {
    return ambi_apply(&place_primitive, &(place_attributes){sharding, is_key}, &x, 1);
}

static ambi_tensor *supplied_to(ambi_tensor *x, ambi_tensor *like, bool is_key) {
    const ambi_sharding *sharding = present_layout(like);
    return sharding && !present_layout(x)
               ? ambi_supplied(x, ambi_broadcast_over(sharding->placement), is_key)
               : x;
}

ambi_tensor *ambi_supplied_to(ambi_tensor *x, ambi_tensor *like) {
    return supplied_to(x, like, false);
}

ambi_tensor *ambi_key_supplied_to(ambi_tensor *key, ambi_tensor *like) {
    return supplied_to(key, like, true);
}

/* from_pieces and to_local. The gradient of each is the other. Where the ranks all have the same
 * piece, or a term of a sum, they all get the same gradient, and theirs are averaged on the way
 * back. So a script that uses its pieces alike has the gradients of a single process. */

typedef struct {
    const ambi_sharding *sharding;
    ambi_dims shape;
    int64_t checks;
} pieces_attributes;

static void infer_from_pieces(const ambi_launch *call, ambi_type *type) {
    const pieces_attributes *pieces = call->attributes;
    *type = (ambi_type){call->in->dtype, pieces->shape};
    check_axes(call, pieces->shape.count);
    if (!ambi_check_shape("to_global", &pieces->shape) || !ambi_holds_piece(pieces->sharding))
        return;
    ambi_dims own = ambi_piece_shape(pieces->sharding, pieces->shape);
    ambi_require_same_shape("to_global", call->in,
                            &(ambi_array){.ndim = (int)own.count, .shape = own.at});
}

static void assemble(ambi_sharded_call *call) {
    const pieces_attributes *pieces = call->launch->attributes;
    ambi_tensor *piece = call->pieces[0];
    if (pieces->checks)
        ambi_check_ranks_agree(&(ambi_type){ambi_dtype_of(piece), ambi_shape(piece)});
    call->results[0] = ambi_holds_piece(pieces->sharding)
                           ? ambi_piece_of_first(piece, pieces->sharding)
                           : ambi_no_piece(ambi_dtype_of(piece));
}

static void hand_out_pieces(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_sharding *sharding = ambi_without_partial_sums(layout_of(back->attributes));
    ambi_tensor *piece = ambi_piece_of(back->heads[0], sharding);
    /* A rank outside the placement has given some other tensor, and stays in step through this. */
    gradients[0] =
        ambi_holds_piece(sharding)
            ? piece
            : ambi_broadcast_to(ambi_sum(piece, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false),
                                ambi_shape(back->in[0]));
}

static const ambi_primitive from_pieces_primitive = {
    .name = "from_pieces",
    .fields = (const ambi_field[]){{"layout", AMBI_FIELD_SHARDING},
                                   {"shape", AMBI_FIELD_DIMS},
                                   {"checks", AMBI_FIELD_INT},
                                   {0}},
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_CHANGES_LAYOUT,
    .infer = infer_from_pieces,
    .gradient = hand_out_pieces,
    .sharding = {.choose = choose_for_output, .run = assemble},
};

ambi_tensor *ambi_from_pieces(ambi_tensor *piece, const ambi_sharding *sharding, ambi_dims shape,
                              bool checks) {
    return ambi_apply(&from_pieces_primitive, &(pieces_attributes){sharding, shape, checks}, &piece,
                      1);
}

static void infer_piece(const ambi_launch *call, ambi_type *type) {
    infer_same(call, type);
    if (ambi_ok())
        type->shape = ambi_piece_shape(layout_of(call->attributes), type->shape);
}

static void choose_for_input(const ambi_launch *call, const ambi_layout_facts *given,
                             ambi_layout_facts *chosen) {
    (void)given;
    chosen[0].sharding = layout_of(call->attributes);
}

static void collect_pieces(const ambi_pullback *back, ambi_tensor **gradients) {
    const ambi_sharding *terms =
        ambi_sharding_replace(layout_of(back->attributes), AMBI_BROADCAST, AMBI_PARTIAL_SUM);
    int64_t count = ambi_piece_count(terms, AMBI_PARTIAL_SUM);
    ambi_tensor *sum = ambi_from_pieces(back->heads[0], terms, ambi_shape(back->in[0]), false);
    gradients[0] = count == 1 ? sum : ambi_divide(sum, ambi_integer(count));
}

static const ambi_primitive to_local_primitive = {
    .name = "to_local",
    .fields = layout_fields,
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_CHANGES_LAYOUT,
    .infer = infer_piece,
    .gradient = collect_pieces,
    .sharding = {.choose = choose_for_input, .run = hand_on},
};

ambi_tensor *ambi_piece_of(ambi_tensor *x, const ambi_sharding *sharding) {
    return ambi_apply(&to_local_primitive, &(layout_attributes){sharding}, &x, 1);
}
