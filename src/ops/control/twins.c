#include "ops/control/twins.h"

#include <string.h>

#include "dispatch/trace.h"
#include "ir/attributes.h"
#include "ops/autograd/presence.h"
#include "ops/ops.h"

static const ambi_primitive seat_primitive = {.name = "seat", .flags = AMBI_DEFINES_SIZES};

int ambi_node_position(void) {
    return ambi_context.trace->program->block.nodes.count;
}

void ambi_note_twin(const ambi_pullback *back, int first, ambi_tensor *const *outputs) {
    ambi_value **values = ambi_arena_new(&ambi_context.trace->program->arena,
                                         (size_t)back->out_count * sizeof(ambi_value *));
    for (int i = 0; values && i < back->out_count; i++)
        values[i] = ambi_prepare(outputs[i])->value;
    if (ambi_ok())
        (void)AMBI_PUSH(
            back->flow->nesting->twins,
            (ambi_twin){back->out[0]->value->producer, first, ambi_node_position(), values});
}

/* Rules run newest first, so the twins are listed in the opposite order to their nodes. */
int ambi_seat_twins(ambi_program *program, const ambi_nesting *nesting) {
    ambi_node_list *nodes = &program->block.nodes;
    ambi_node **old = AMBI_TEMPORARY(ambi_node *, nodes->count);
    if (!old || nesting->twins.count == 0)
        return 0;
    memcpy(old, nodes->at, (size_t)nodes->count * sizeof(ambi_node *));
    int count = 0, moved = 0, next = nesting->twins.count - 1;
    for (int n = 0; n < nodes->count; n++) {
        const ambi_twin *twin = next >= 0 ? &nesting->twins.at[next] : NULL;
        if (twin && twin->node == old[n]) {
            for (int i = twin->first; i < twin->end; i++, moved++) {
                nodes->at[count++] = old[i];
                old[i] = NULL;
            }
            ambi_attributes_release(twin->node->primitive, twin->node->attributes);
            twin->node->primitive = &seat_primitive;
            twin->node->in = twin->outputs;
            twin->node->in_count = twin->node->out_count;
            next--;
        }
        if (old[n])
            nodes->at[count++] = old[n];
    }
    return moved;
}

void ambi_replay_seated(void *context, const ambi_node *node, const void *attributes,
                        ambi_tensor *const *in, ambi_tensor **out) {
    (void)context;
    if (node->primitive == &seat_primitive)
        memcpy(out, in, (size_t)node->out_count * sizeof(ambi_tensor *));
    else
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
}
