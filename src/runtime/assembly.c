/* slice_update and concatenate, as copies of their parts into views of their result.
 *
 * In a block, which is likely to run often, a part is computed right there if it can be. The result
 * then comes into being early, with the first such part. */
#include "base/error.h"
#include "ops/primitives/views.h"
#include "runtime/planner.h"

static bool is_update(const ambi_node *node) {
    return node->primitive == &ambi_slice_update_primitive;
}

bool ambi_is_assembly(const ambi_node *node) {
    return is_update(node) || node->primitive == &ambi_concatenate_primitive;
}

/* Which values are computed in place */

typedef struct {
    int position; /* of its producer, plus 1 */
    int uses;
    bool leaves; /* the block gives it, or a view of it */
} facts;

static const facts *find_facts(const ambi_program *program) {
    const ambi_block *block = &program->block;
    facts *of = AMBI_TEMPORARY(facts, program->value_count);
    for (int i = 0; of && i < block->outputs.count; i++) {
        of[block->outputs.at[i]->id].uses++;
        of[block->outputs.at[i]->id].leaves = true;
    }
    for (int n = block->nodes.count - 1; of && n >= 0; n--) {
        const ambi_node *node = block->nodes.at[n];
        for (int i = 0; i < node->out_count; i++)
            of[node->out[i]->id].position = n + 1;
        for (int i = 0; i < node->in_count; i++) {
            of[node->in[i]->id].uses++;
            of[node->in[i]->id].leaves |= node->primitive->view && of[node->out[0]->id].leaves;
        }
    }
    return of;
}

static int64_t axis_of(const ambi_node *node) {
    return is_update(node) ? ((const ambi_slice_attributes *)node->attributes)->axis
                           : ((const ambi_concatenate_attributes *)node->attributes)->axis;
}

static bool has_dense_parts(const ambi_node *node) {
    return axis_of(node) == 0 &&
           (!is_update(node) || ((const ambi_slice_attributes *)node->attributes)->step == 1);
}

static ambi_value *source_of(const ambi_node *node, int part) {
    ambi_value *value = node->in[part];
    while (has_dense_parts(node) && value->producer &&
           value->producer->primitive == &ambi_reshape_primitive)
        value = value->producer->in[0];
    return value;
}

/* A part that is read later must not keep a large result from being updated in place. */
static bool may_lie_in(const facts *of, const ambi_value *value, const ambi_node *node) {
    const ambi_primitive *maker = value->producer->primitive;
    const facts *result = &of[node->out[0]->id], *base = &of[node->in[0]->id];
    if (maker->view || maker->flags & AMBI_RESIZES || maker->in_place[0] ||
        value->producer->in_count == 0 || of[value->id].leaves)
        return false;
    /* Only the strided iterator writes to memory that is not dense. */
    if (!has_dense_parts(node) && !(maker->flags & (AMBI_ELEMENTWISE | AMBI_OVERWRITES_ANY)))
        return false;
    if (!is_update(node))
        return of[value->id].uses == 1;
    return base->uses == 1 && base->position == 0 && result->uses == 1 && result->leaves;
}

const ambi_destination *ambi_find_destinations(const ambi_program *program, bool is_nested) {
    ambi_destination *destinations = AMBI_TEMPORARY(ambi_destination, program->value_count);
    const facts *of = is_nested ? find_facts(program) : NULL;
    /* The sizes of a result are known, and checked, only from here on. */
    int checked = 0;
    for (int n = 0; of && destinations && n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        if (node->primitive->flags & (AMBI_EFFECT | AMBI_DEFINES_SIZES))
            checked = n + 1;
        for (int part = is_update(node); ambi_is_assembly(node) && part < node->in_count; part++) {
            const ambi_value *value = source_of(node, part);
            if (of[value->id].position > checked && !destinations[value->id].node &&
                may_lie_in(of, value, node))
                destinations[value->id] = (ambi_destination){node, part};
        }
    }
    return destinations;
}

/* Planning */

static ambi_memory_place result_of(ambi_frame *frame, const ambi_node *node) {
    ambi_memory_place *result = &frame->places[node->out[0]->id];
    if (result->array.strides || !ambi_ok())
        return *result;
    if (is_update(node)) {
        *result = ambi_emit_move(frame, -1, frame->places[node->in[0]->id]);
    } else {
        *result = ambi_output_place(frame, node->out[0]);
        if (result->whole)
            ambi_emit_birth(frame, result);
    }
    return *result;
}

static ambi_memory_place part_of(ambi_frame *frame, const ambi_node *node, int part,
                                 ambi_dim start) {
    ambi_memory_place whole = result_of(frame, node);
    const ambi_value *value = node->in[part];
    ambi_slice_attributes slice = {axis_of(node), 0, value->type.shape[axis_of(node)], 1};
    if (is_update(node))
        slice = *(const ambi_slice_attributes *)node->attributes;
    slice.start = is_update(node) ? ambi_frame_size(frame, slice.start) : start;
    slice.count = ambi_frame_size(frame, slice.count);
    ambi_try_view(frame, &ambi_slice_primitive, &slice, value, &whole);
    whole.whole = false;
    return whole;
}

static ambi_dim start_after(ambi_frame *frame, const ambi_node *node, int part, ambi_dim start) {
    return ambi_dim_add(start, ambi_frame_size(frame, node->in[part]->type.shape[axis_of(node)]));
}

ambi_memory_place ambi_output_place(ambi_frame *frame, const ambi_value *value) {
    ambi_destination to = frame->destinations[value->id];
    ambi_array type = ambi_frame_type(frame, value);
    if (!to.node)
        return ambi_new_place(frame, &type);
    ambi_dim start = 0;
    for (int part = 0; part < to.part; part++)
        start = start_after(frame, to.node, part, start);
    ambi_memory_place place = part_of(frame, to.node, to.part, start);
    if (has_dense_parts(to.node))
        place.array = ambi_place_in(frame, place.buffer, &type).array;
    return place;
}

void ambi_plan_assembly(ambi_frame *frame, const ambi_node *node) {
    ambi_dim start = 0;
    for (int part = is_update(node); part < node->in_count && ambi_ok(); part++) {
        ambi_destination made = frame->destinations[source_of(node, part)->id];
        if (made.node != node || made.part != part)
            ambi_emit_copy(frame, part_of(frame, node, part, start),
                           frame->places[node->in[part]->id]);
        start = start_after(frame, node, part, start);
    }
}
