/* Simplification, as a replay in which each node is rebuilt from already simplified inputs.
 *
 * Every rule gives the same bits: none uses an algebraic identity of floating-point numbers.
 * Convolutions and pools work channels-last between transpositions, so moving transpositions later
 * until they meet and cancel keeps a whole network in that layout. */
#include "compiler/passes.h"

#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"
#include "ops/ops.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/views.h"

/* The new program's nodes, by the hash of their contents. */
typedef ambi_map node_index;

static bool is_same_node(const ambi_node *node, const ambi_primitive *primitive,
                         const void *attributes, ambi_tensor *const *in, int count) {
    if (node->primitive != primitive || node->in_count != count)
        return false;
    for (int i = 0; i < count; i++)
        if (node->in[i] != in[i]->value)
            return false;
    return ambi_attributes_equal(primitive, node->attributes, attributes);
}

/* Applies a primitive, unless the same node exists already. */
static void emit_many(node_index *known, const ambi_primitive *primitive, const void *attributes,
                      ambi_tensor *const *in, int in_count, ambi_tensor **out, int out_count) {
    const ambi_block *block = &ambi_context.trace->program->block;
    uint64_t hash = ambi_attributes_hash(primitive, attributes);
    for (int i = 0; i < in_count; i++)
        hash = ambi_hash(hash, &in[i]->value, sizeof(ambi_value *));
    int index = ambi_map_get(known, hash);
    const ambi_node *twin = index < 0 ? NULL : block->nodes.at[index];
    if (twin && twin->out_count == out_count &&
        is_same_node(twin, primitive, attributes, in, in_count)) {
        for (int i = 0; i < out_count; i++)
            out[i] = ambi_trace_tensor(twin->out[i]);
        return;
    }
    ambi_apply_many(primitive, attributes, in, in_count, out, out_count);
    if (ambi_ok())
        ambi_map_set(known, hash, block->nodes.count - 1);
}

static ambi_tensor *emit(node_index *known, const ambi_primitive *primitive, const void *attributes,
                         ambi_tensor *const *in, int count) {
    ambi_tensor *out;
    emit_many(known, primitive, attributes, in, count, &out, 1);
    return out;
}

/* The node that made `x`, if it is one of `primitive`. */
static const ambi_node *made_by(const ambi_tensor *x, const ambi_primitive *primitive) {
    const ambi_node *node = x->value ? x->value->producer : NULL;
    return node && node->primitive == primitive ? node : NULL;
}

static ambi_tensor *input_of(const ambi_node *node) {
    return ambi_trace_tensor(node->in[0]);
}

/* Views */

/* For reshape and broadcast, of which the last of a run decides alone. */
static ambi_tensor *to_shape(node_index *known, const ambi_primitive *primitive, ambi_tensor *x,
                             const ambi_dims *shape) {
    const ambi_node *before = made_by(x, primitive);
    x = before ? input_of(before) : x;
    if (ambi_same_shape(&x->array, &(ambi_array){.ndim = (int)shape->count, .shape = shape->at}))
        return x;
    return emit(known, primitive, shape, &x, 1);
}

static ambi_tensor *transpose(node_index *known, ambi_tensor *x, ambi_dims axes) {
    const ambi_node *before = made_by(x, &ambi_transpose_primitive);
    if (before)
        ambi_transpose_primitive.view->merge(before->attributes, &axes);
    bool moves = false;
    for (int i = 0; i < axes.count; i++)
        moves |= axes.at[i] != i;
    x = before ? input_of(before) : x;
    return moves ? emit(known, &ambi_transpose_primitive, &axes, &x, 1) : x;
}

static bool covers_axis(const ambi_slice_attributes *slice, const ambi_tensor *x) {
    return slice->start == 0 && slice->step == 1 && slice->count == x->array.shape[slice->axis];
}

/* Elementwise nodes and reductions */

static ambi_tensor *fold(node_index *known, const ambi_node *node, ambi_tensor *const *in) {
    ambi_tensor *constants[3];
    for (int i = 0; i < node->in_count; i++)
        if (!(constants[i] = ambi_constant_of(in[i]->value)) || ambi_ndim(in[i]) != 0)
            return NULL;
    ambi_mode mode = ambi_suspend();
    ambi_tensor *value = ambi_apply(node->primitive, node->attributes, constants, node->in_count);
    ambi_resume(mode);
    return ambi_ok()
               ? emit(known, &ambi_constant_primitive, &(ambi_constant_attributes){value}, NULL, 0)
               : value;
}

/* The transposition that most full-size operands come through, if it is better done afterwards.
 * In a tie, images go channels-last, as the next convolution will want them. */
static const ambi_dims *shared_transposition(ambi_tensor *const *in, int count,
                                             const ambi_dims *shape) {
    const ambi_array full = {.ndim = (int)shape->count, .shape = shape->at};
    const ambi_node *chosen = NULL;
    int votes = 0;
    for (int i = 0; i < count; i++) {
        if (!ambi_same_shape(&in[i]->array, &full))
            continue;
        const ambi_node *node = made_by(in[i], &ambi_transpose_primitive);
        chosen = chosen ? chosen : node;
        votes +=
            node && ambi_attributes_equal(node->primitive, node->attributes, chosen->attributes)
                ? 1
                : -1;
    }
    return chosen && (votes > 0 || (votes == 0 && shape->count >= 4))
               ? ambi_view_dims(chosen->attributes)
               : NULL;
}

static ambi_tensor *untranspose(node_index *known, ambi_tensor *x, const ambi_dims *axes) {
    if (ambi_ndim(x) == 0)
        return x;
    ambi_dims shape = {axes->count, {0}};
    for (int64_t i = 0, axis = ambi_ndim(x) - axes->count; i < axes->count; i++, axis++)
        shape.at[i] = axis < 0 ? 1 : x->array.shape[axis];
    if (ambi_ndim(x) < axes->count)
        x = to_shape(known, &ambi_reshape_primitive, x, &shape);
    return transpose(known, x, ambi_inverse_axes(axes));
}

static ambi_tensor *elementwise(node_index *known, const ambi_node *node,
                                ambi_tensor *const *given) {
    ambi_tensor *in[3];
    ambi_array types[3];
    for (int i = 0; i < node->in_count; i++) {
        const ambi_node *spread = made_by(given[i], &ambi_broadcast_primitive);
        in[i] = spread ? input_of(spread) : given[i];
        types[i] = in[i]->array;
    }
    ambi_tensor *result = fold(known, node, in);
    ambi_dims shape;
    if (!result && ambi_broadcast_shapes(node->primitive->name, types, node->in_count, &shape)) {
        const ambi_dims *axes = shared_transposition(in, node->in_count, &shape);
        for (int i = 0; axes && i < node->in_count; i++)
            in[i] = untranspose(known, in[i], axes);
        result = emit(known, node->primitive, node->attributes, in, node->in_count);
        result = axes ? transpose(known, result, *axes) : result;
    }
    shape = ambi_array_shape(&node->out[0]->type);
    return result ? to_shape(known, &ambi_broadcast_primitive, result, &shape) : ambi_poison();
}

static ambi_tensor *reduce(node_index *known, const ambi_node *node, ambi_tensor *x) {
    const ambi_node *before = made_by(x, &ambi_transpose_primitive);
    if (!before)
        return emit(known, node->primitive, node->attributes, &x, 1);
    const ambi_dims *axes = ambi_view_dims(before->attributes);
    ambi_reduce_attributes moved = *(const ambi_reduce_attributes *)node->attributes;
    int64_t reduced = moved.axes;
    moved.axes = 0;
    for (int i = 0; i < axes->count; i++)
        moved.axes |= (reduced >> i & 1) << axes->at[i];
    x = input_of(before);
    return transpose(known, emit(known, node->primitive, &moved, &x, 1), *axes);
}

static void simplify_node(void *context, const ambi_node *node, const void *attributes,
                          ambi_tensor *const *in, ambi_tensor **out) {
    node_index *known = context;
    const ambi_primitive *primitive = node->primitive;
    if (primitive->flags & AMBI_PASSES_THROUGH || primitive == &ambi_copy_elementwise.primitive) {
        for (int i = 0; i < node->out_count; i++)
            out[i] = in[i];
    } else if (primitive == &ambi_reshape_primitive || primitive == &ambi_broadcast_primitive) {
        *out = to_shape(known, primitive, in[0], ambi_view_dims(attributes));
    } else if (primitive == &ambi_transpose_primitive) {
        *out = transpose(known, in[0], *ambi_view_dims(attributes));
    } else if ((primitive == &ambi_slice_primitive || primitive == &ambi_slice_update_primitive) &&
               covers_axis(attributes, in[0])) {
        *out = in[node->in_count - 1];
    } else if (primitive->flags & AMBI_ELEMENTWISE) {
        *out = elementwise(known, node, in);
    } else if (primitive == &ambi_sum_primitive || primitive == &ambi_max_primitive ||
               primitive == &ambi_min_primitive) {
        *out = reduce(known, node, in[0]);
    } else {
        emit_many(known, primitive, attributes, in, node->in_count, out, node->out_count);
    }
}

/* A slice that is still needed after its base is updated would pin the whole old base, and a loop
 * that fills a buffer row by row would keep every version of it. Such a slice is copied. */

typedef struct {
    int last_use;    /* of the value or a view of it */
    int overwritten; /* the position of the last node that could run in place on it, or 0 */
} lifetime;

static lifetime *find_lifetimes(const ambi_program *program) {
    const ambi_block *block = &program->block;
    lifetime *lives = AMBI_TEMPORARY(lifetime, program->value_count);
    for (int i = 0; lives && i < block->outputs.count; i++)
        lives[block->outputs.at[i]->id].last_use = block->nodes.count;
    for (int n = block->nodes.count - 1; lives && n >= 0; n--) {
        const ambi_node *node = block->nodes.at[n];
        int use = node->primitive->view ? lives[node->out[0]->id].last_use : n;
        for (int i = 0; i < node->in_count; i++) {
            lifetime *input = &lives[node->in[i]->id];
            input->last_use = use > input->last_use ? use : input->last_use;
            if (i == 0 && node->primitive->in_place[0] & AMBI_READS_IN(0) && !input->overwritten)
                input->overwritten = n;
        }
    }
    return lives;
}

static void release_bases(void *context, const ambi_node *node, const void *attributes,
                          ambi_tensor *const *in, ambi_tensor **out) {
    const lifetime *lives = context;
    ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
    int overwritten =
        node->primitive == &ambi_slice_primitive ? lives[node->in[0]->id].overwritten : 0;
    if (overwritten && lives[node->out[0]->id].last_use >= overwritten)
        *out = ambi_copy(*out);
}

ambi_program *ambi_simplify(const ambi_program *program) {
    node_index known = {0};
    const ambi_program *simplified = ambi_rewrite(program, simplify_node, &known);
    ambi_map_free(&known);
    /* The second replay also drops the nodes that the first made needless. */
    return simplified ? ambi_rewrite(simplified, release_bases, find_lifetimes(simplified)) : NULL;
}
