/* f(a @ b)[rows] = f(a[rows] @ b), if nothing reads the other rows. So a language model that is
 * asked for the scores at its last position computes no others. */
#include "compiler/native/native.h"
#include "dispatch/extract.h"
#include "dispatch/trace.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/views.h"

enum { MOST_STEPS = 8, MOST_OPERANDS = 3 };

typedef struct {
    ambi_survey *block;
    bool *changed;
    ambi_map unshared; /* the new values that have one reader, by address */
} narrower;

/* Here a slice's axis counts from the end, and so holds for operands that broadcast too. */
static ambi_dim size_along(const ambi_value *value, int64_t axis) {
    return value->type.ndim + axis < 0 ? 1 : value->type.shape[value->type.ndim + axis];
}

static ambi_tensor *take(ambi_value *value, ambi_slice_attributes slice) {
    slice.axis += value->type.ndim;
    return ambi_apply(&ambi_slice_primitive, &slice, AMBI_TENSORS(ambi_trace_tensor(value)));
}

static ambi_tensor *take_unless_broadcast(ambi_value *value, ambi_slice_attributes slice) {
    return size_along(value, slice.axis) == 1 ? ambi_trace_tensor(value) : take(value, slice);
}

/* Sizes that only a run can show to be equal are left alone. */
static bool operands_align(const ambi_node *node, int64_t axis) {
    for (int i = 0; i < node->in_count; i++) {
        ambi_dim size = size_along(node->in[i], axis);
        if (size != 1 && size != size_along(node->out[0], axis))
            return false;
    }
    return true;
}

static ambi_tensor *narrow(narrower *n, const ambi_value *value, ambi_slice_attributes slice,
                           int steps);

static ambi_tensor *narrow_product(const ambi_node *node, ambi_slice_attributes slice) {
    ambi_tensor *in[2];
    if (slice.axis == -2) {
        slice.axis = ((const ambi_matmul_attributes *)node->attributes)->transpose_a ? -1 : -2;
        in[0] = take(node->in[0], slice);
        in[1] = ambi_trace_tensor(node->in[1]);
    } else if (operands_align(node, slice.axis)) {
        for (int i = 0; i < 2; i++)
            in[i] = take_unless_broadcast(node->in[i], slice);
    } else {
        return NULL;
    }
    return ambi_apply(node->primitive, node->attributes, in, 2);
}

static ambi_tensor *narrow_elementwise(narrower *n, const ambi_node *node,
                                       ambi_slice_attributes slice, int steps) {
    ambi_tensor *in[MOST_OPERANDS];
    bool gains = false;
    if (node->in_count > MOST_OPERANDS || !operands_align(node, slice.axis))
        return NULL;
    for (int i = 0; i < node->in_count; i++)
        gains |= (in[i] = narrow(n, node->in[i], slice, steps)) != NULL;
    if (!gains)
        return NULL;
    for (int i = 0; i < node->in_count; i++)
        in[i] = in[i] ? in[i] : take_unless_broadcast(node->in[i], slice);
    return ambi_apply(node->primitive, node->attributes, in, node->in_count);
}

static ambi_tensor *narrow_reshape(narrower *n, const ambi_node *node, ambi_slice_attributes slice,
                                   int steps) {
    for (int64_t axis = slice.axis; axis < 0; axis++)
        if (size_along(node->in[0], axis) != size_along(node->out[0], axis))
            return NULL;
    ambi_tensor *x = narrow(n, node->in[0], slice, steps);
    ambi_dims shape = ambi_array_shape(&node->out[0]->type);
    shape.at[shape.count + slice.axis] = slice.count;
    return x ? ambi_apply(node->primitive, &shape, &x, 1) : NULL;
}

/* The slice of a value, made from a narrower product, or NULL. */
static ambi_tensor *narrow(narrower *n, const ambi_value *value, ambi_slice_attributes slice,
                           int steps) {
    const ambi_node *node = value->producer;
    if (steps == 0 || size_along(value, slice.axis) == 1 ||
        ambi_map_get(&n->unshared, (uintptr_t)value) != 1)
        return NULL;
    ambi_tensor *part = NULL;
    if (node->primitive == &ambi_matmul_primitive)
        part = narrow_product(node, slice);
    else if (node->primitive->flags & AMBI_ELEMENTWISE)
        part = narrow_elementwise(n, node, slice, steps - 1);
    else if (node->primitive == &ambi_reshape_primitive)
        part = narrow_reshape(n, node, slice, steps - 1);
    if (part && ambi_ok())
        ambi_map_set(&n->unshared, (uintptr_t)part->value, 1);
    return part;
}

bool ambi_may_narrow(const ambi_node *node) {
    if (node->primitive != &ambi_slice_primitive || !node->in[0]->producer)
        return false;
    const ambi_primitive *before = node->in[0]->producer->primitive;
    return ((const ambi_slice_attributes *)node->attributes)->axis < node->in[0]->type.ndim - 1 &&
           (before == &ambi_matmul_primitive || before == &ambi_reshape_primitive ||
            before->flags & AMBI_ELEMENTWISE);
}

static void narrow_node(void *context, const ambi_node *node, const void *attributes,
                        ambi_tensor *const *in, ambi_tensor **out) {
    narrower *n = context;
    ambi_tensor *part = NULL;
    if (ambi_may_narrow(node) && ambi_ok()) {
        ambi_slice_attributes slice = *(const ambi_slice_attributes *)attributes;
        slice.axis -= ambi_ndim(in[0]);
        part = narrow(n, in[0]->value, slice, MOST_STEPS);
    }
    if (part) {
        *out = part;
        *n->changed = true;
    } else {
        ambi_attribute_buffer buffer;
        attributes = ambi_pass_over_blocks(n->block, node, attributes, ambi_narrow_products,
                                           n->changed, &buffer);
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
    }
    if (node->out_count == 1 && ambi_ok() && (*out)->value->producer)
        ambi_map_set(&n->unshared, (uintptr_t)(*out)->value,
                     ambi_facts_of(n->block, node->out[0])->uses == 1);
}

ambi_program *ambi_narrow_products(void *changed, ambi_survey *block) {
    narrower n = {block, changed};
    ambi_program *program = ambi_rewrite(block->program, narrow_node, &n);
    ambi_map_free(&n.unshared);
    return program;
}
