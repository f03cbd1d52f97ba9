/* One walk in program order. A node joins the open groups that make its inputs, and closes those
 * that it cannot join. A group therefore has no reader before its last node, so running it there
 * makes no cycle. */
#include "compiler/fusion/groups.h"

#include "base/error.h"
#include "ir/attributes.h"
#include "kernels/loop.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/reduce.h"

/* A fused reduction keeps its row in cache, and sums it in vector lanes, not pairwise. */
enum { LONGEST_ROW = 8192 };

static bool is_fusable_elementwise(const ambi_node *node) {
    for (int i = 0; i < node->in_count; i++)
        if (ambi_is_kind(node->in[i]->type.dtype, AMBI_COMPLEX))
            return false;
    /* A copy that simplification has left is there to happen where it stands. */
    return node->primitive->flags & AMBI_ELEMENTWISE &&
           node->primitive != &ambi_copy_elementwise.primitive &&
           !ambi_is_kind(node->out[0]->type.dtype, AMBI_COMPLEX);
}

static bool has_short_rows(const ambi_array *type) {
    return type->ndim > 0 && type->shape[type->ndim - 1] > 1 &&
           type->shape[type->ndim - 1] <= LONGEST_ROW && ambi_is_kind(type->dtype, AMBI_REAL);
}

static bool is_row_reduction(const ambi_node *node) {
    if (node->primitive != &ambi_sum_primitive && node->primitive != &ambi_max_primitive &&
        node->primitive != &ambi_min_primitive)
        return false;
    const ambi_array *input = &node->in[0]->type;
    return has_short_rows(input) &&
           ambi_dtypes[input->dtype].lane == ambi_dtypes[node->out[0]->type.dtype].lane &&
           ((const ambi_reduce_attributes *)node->attributes)->axes == 1 << (input->ndim - 1);
}

/* An anchor's kernel is called from the loop's, which is not told the symbols' values. */
static bool is_anchor(const ambi_node *node) {
    return node->primitive->flags & AMBI_TAKES_EPILOGUE && node->out[0]->type.ndim > 0 &&
           !ambi_attributes_have_symbols(node->primitive, node->attributes);
}

static bool is_epilogue(const ambi_value *value, int depth) {
    const ambi_node *node = value->producer;
    if (!node || depth == 0 || !is_fusable_elementwise(node))
        return node && is_anchor(node);
    for (int i = 0; i < node->in_count; i++)
        if (ambi_same_shape(&node->in[i]->type, &value->type) &&
            is_epilogue(node->in[i], depth - 1))
            return true;
    return false;
}

bool ambi_joins_input_loop(const ambi_node *node) {
    if (!(node->primitive->flags & AMBI_ROW_COMPOSITE))
        return false;
    const ambi_value *input = node->in[0];
    return has_short_rows(&input->type) && input->producer &&
           is_fusable_elementwise(input->producer) && !is_epilogue(input, 4);
}

static int root_of(ambi_group *groups, int group) {
    while (group >= 0 && groups[group].merged != group)
        group = groups[group].merged;
    return group;
}

static bool is_one_per_row(const ambi_array *type, const ambi_array *shape) {
    ambi_array outer = *type, rows = *shape;
    outer.ndim--;
    rows.ndim--;
    return type->ndim > 0 && type->shape[outer.ndim] == 1 && ambi_same_shape(&outer, &rows);
}

/* `own` is the group of `node` so far; its shape is settled once it has joined another. */
static bool may_join(const ambi_node *node, const ambi_group *own, const ambi_group *other) {
    if (other->closed || own->size + other->size > AMBI_MAX_OPERANDS ||
        (own->anchor && other->anchor) ||
        ((own->anchor || other->anchor) && (own->reduces || other->reduces)))
        return false;
    return ambi_same_shape(own->shape, other->shape) ||
           (own->nodes == 1 && !own->reduces && other->reduces &&
            is_one_per_row(&node->out[0]->type, other->shape));
}

static void join(ambi_group *own, ambi_group *other) {
    other->merged = own->merged;
    own->size += other->size;
    own->nodes += other->nodes;
    own->shape = other->shape;
    own->anchor = own->anchor ? own->anchor : other->anchor;
    own->reduces |= other->reduces;
}

static void place_node(ambi_grouping *grouping, const ambi_node *node, int position) {
    ambi_group *own = &grouping->groups[position];
    const ambi_array *result = node->out_count ? &node->out[0]->type : NULL;
    bool reduces = is_row_reduction(node), joins = reduces || is_fusable_elementwise(node);
    *own = (ambi_group){.merged = position,
                        .last = position,
                        .size = 1 + node->in_count,
                        .nodes = 1,
                        .shape = reduces ? &node->in[0]->type : result,
                        .anchor = is_anchor(node) ? node : NULL,
                        .reduces = reduces};
    for (int i = 0; i < node->in_count; i++) {
        int other = root_of(grouping->groups, grouping->group_of[node->in[i]->id]);
        if (other >= 0 && other != position && joins &&
            may_join(node, own, &grouping->groups[other]))
            join(own, &grouping->groups[other]);
        else if (other >= 0 && other != position)
            grouping->groups[other].closed = true;
        own->size -= root_of(grouping->groups, other) == position; /* that input is no operand */
    }
    if (joins || own->anchor)
        grouping->group_of[node->out[0]->id] = position;
}

ambi_grouping ambi_find_groups(const ambi_program *program) {
    const ambi_block *block = &program->block;
    ambi_grouping grouping = {AMBI_TEMPORARY(ambi_group, block->nodes.count),
                              AMBI_TEMPORARY(int, program->value_count)};
    if (!ambi_ok())
        return grouping;
    for (int id = 0; id < program->value_count; id++)
        grouping.group_of[id] = -1;
    for (int i = 0; i < block->nodes.count; i++)
        place_node(&grouping, block->nodes.at[i], i);
    for (int id = 0; id < program->value_count; id++) {
        int group = root_of(grouping.groups, grouping.group_of[id]);
        grouping.group_of[id] = group >= 0 && grouping.groups[group].nodes > 1 ? group : -1;
    }
    return grouping;
}
