/* Where one node on the tape differs from the many that its block would eagerly leave there. */
#include "ops/control/gradients.h"

#include "dispatch/tape.h"
#include "ir/attributes.h"
#include "ops/autograd/presence.h"
#include "ops/primitives/control.h"

/* A block of the node, with its inputs numbered as the node's, as its outputs are. */
typedef struct {
    const ambi_program *program;
    int first_input; /* of the node, that the block has */
    int carried;     /* outputs 1 to this one are the next turn's inputs */
} walk;

static bool find_block(const ambi_pullback *back, int index, walk *w) {
    bool loops = back->primitive == &ambi_while_primitive;
    *w = (walk){ambi_attributes_program(back->primitive, back->attributes, index), !loops,
                loops ? back->out_count - 1 : 0};
    return w->program != NULL;
}

static bool any_marked(ambi_value *const *values, int count, const bool *marks) {
    for (int i = 0; i < count; i++)
        if (marks[values[i]->id])
            return true;
    return false;
}

/* Returns whether that marked anything new. */
static bool mark_all(ambi_value *const *values, int count, bool *marks) {
    bool grew = false;
    for (int i = 0; i < count; i++) {
        grew |= values[i]->differentiable && !marks[values[i]->id];
        marks[values[i]->id] |= values[i]->differentiable;
    }
    return grew;
}

/* Marks what is computed from the marked values, in a way that has a gradient. */
static void spread_forward(const walk *w, bool *marks) {
    const ambi_block *block = &w->program->block;
    for (bool grew = true; grew;) {
        for (int n = 0; n < block->nodes.count; n++) {
            const ambi_node *node = block->nodes.at[n];
            if (any_marked(node->in, node->in_count, marks))
                mark_all(node->out, node->out_count, marks);
        }
        grew = false;
        for (int i = 1; i <= w->carried; i++)
            grew |= marks[block->outputs.at[i]->id] && mark_all(&block->inputs.at[i], 1, marks);
    }
}

static void spread_backward(const walk *w, bool *marks) {
    const ambi_block *block = &w->program->block;
    for (bool grew = true; grew;) {
        for (int n = block->nodes.count - 1; n >= 0; n--) {
            const ambi_node *node = block->nodes.at[n];
            if (any_marked(node->out, node->out_count, marks))
                mark_all(node->in, node->in_count, marks);
        }
        grew = false;
        for (int i = 1; i <= w->carried; i++)
            grew |= marks[block->inputs.at[i]->id] && mark_all(&block->outputs.at[i], 1, marks);
    }
}

static bool feeds_another_head(const ambi_pullback *back, walk w, int output) {
    ambi_value *const *outputs = w.program->block.outputs.at;
    bool *marks = AMBI_TEMPORARY(bool, w.program->value_count);
    if (!marks)
        return false;
    w.carried = 0; /* the outputs are those of the last turn */
    mark_all(&outputs[output], 1, marks);
    spread_forward(&w, marks);
    for (int i = 0; i < back->out_count; i++)
        if (i != output && back->heads[i] && marks[outputs[i]->id])
            return true;
    return false;
}

void ambi_control_complete_heads(const ambi_pullback *back, ambi_tensor **gradients) {
    (void)gradients;
    walk w;
    for (int index = 0; find_block(back, index, &w); index++)
        for (int i = 0; i < back->out_count && ambi_ok(); i++)
            if (back->flow->asked[i] && feeds_another_head(back, w, i))
                ambi_fail(AMBI_CONVERSION_ERROR,
                          "grad: a tensor from a branch or a loop on tensors' values is also used "
                          "in it, which its gradient would miss; take the gradient in there, or "
                          "move that use after it");
}

static bool saves_values(const ambi_node *node, const bool *recorded) {
    for (int i = 0; i < node->in_count; i++)
        if (recorded[node->in[i]->id] &&
            (!node->primitive->gradient || node->primitive->reads[i < 3 ? i : 3]))
            return true;
    return false;
}

static bool spends_block(const ambi_pullback *back, const walk *w) {
    const ambi_block *block = &w->program->block;
    bool *recorded = AMBI_TEMPORARY(bool, 4 * w->program->value_count);
    if (!recorded)
        return false;
    bool *needed = recorded + w->program->value_count, *headed = needed + w->program->value_count;
    bool *spent = headed + w->program->value_count;
    for (int i = 0; i < block->inputs.count; i++) {
        recorded[block->inputs.at[i]->id] =
            back->flow->node->edges[w->first_input + i].node != NULL;
        needed[block->inputs.at[i]->id] = back->needed[w->first_input + i];
    }
    for (int i = 0; i < back->out_count; i++)
        headed[block->outputs.at[i]->id] |= back->heads[i] != NULL;
    spread_forward(w, recorded);
    spread_forward(w, needed);
    spread_backward(w, headed);
    for (int n = 0; n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        if (any_marked(node->out, node->out_count, headed) &&
            any_marked(node->in, node->in_count, needed) && saves_values(node, recorded))
            mark_all(node->out, node->out_count, spent);
    }
    spread_forward(w, spent);
    for (int i = 0; i < back->out_count; i++)
        if (recorded[block->outputs.at[i]->id] && !spent[block->outputs.at[i]->id])
            return false;
    return true;
}

bool ambi_spends_every_output(const ambi_pullback *back) {
    walk w;
    for (int index = 0; find_block(back, index, &w); index++)
        if (!spends_block(back, &w))
            return false;
    return true;
}
