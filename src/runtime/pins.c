/* A slice that is still needed after its base is updated would pin the whole old base, so that the
 * update could not be in place, and a loop that fills a buffer row by row would take quadratic
 * time. Such a slice is copied. */
#include "base/error.h"
#include "ops/primitives/control.h"
#include "ops/primitives/views.h"
#include "runtime/planner.h"

typedef struct {
    int last_use;    /* of the value or a view of it */
    int overwritten; /* the position plus 1 of the last node that could run in place on it, or 0 */
} usage;

static const usage *find_usage(const ambi_program *program);

static const usage *usage_of(const usage *all, const ambi_program *block, int input) {
    return &all[block->block.inputs.at[input]->id];
}

static void mark_overwritten(const ambi_node *node, int position, usage *usages) {
    bool is_cond = ambi_is_branch(node);
    const ambi_cond_attributes *sides = node->attributes;
    const usage *on_true = is_cond ? find_usage(sides->on_true) : NULL;
    const usage *on_false = is_cond ? find_usage(sides->on_false) : NULL;
    for (int i = 0; i < node->in_count && ambi_ok(); i++) {
        bool overwrites = i == 0 && (node->primitive->in_place[0] & AMBI_READS_IN(0) ||
                                     node->primitive->flags & AMBI_RESIZES);
        if (is_cond && i > 0)
            overwrites = usage_of(on_true, sides->on_true, i - 1)->overwritten ||
                         usage_of(on_false, sides->on_false, i - 1)->overwritten;
        else if (ambi_is_loop(node))
            overwrites = i <= ((const ambi_while_attributes *)node->attributes)->carried;
        if (overwrites && !usages[node->in[i]->id].overwritten)
            usages[node->in[i]->id].overwritten = position + 1;
    }
}

static const usage *find_usage(const ambi_program *program) {
    const ambi_block *block = &program->block;
    usage *usages = AMBI_TEMPORARY(usage, program->value_count);
    for (int i = 0; usages && i < block->outputs.count; i++)
        usages[block->outputs.at[i]->id].last_use = block->nodes.count;
    for (int n = block->nodes.count - 1; n >= 0 && ambi_ok(); n--) {
        const ambi_node *node = block->nodes.at[n];
        usage use = node->primitive->view ? usages[node->out[0]->id] : (usage){n};
        for (int i = 0; i < node->in_count; i++) {
            usage *input = &usages[node->in[i]->id];
            input->last_use = use.last_use > input->last_use ? use.last_use : input->last_use;
            if (node->primitive == &ambi_reshape_primitive && use.overwritten > input->overwritten)
                input->overwritten = use.overwritten;
        }
        mark_overwritten(node, n, usages);
    }
    return usages;
}

const bool *ambi_find_pinning_slices(const ambi_program *program) {
    bool *pins = AMBI_TEMPORARY(bool, program->value_count);
    ambi_scope scope = ambi_scope_open();
    const usage *usages = find_usage(program);
    for (int n = 0; n < program->block.nodes.count && ambi_ok(); n++) {
        const ambi_node *node = program->block.nodes.at[n];
        if (node->primitive != &ambi_slice_primitive)
            continue;
        const ambi_value *base = node->in[0];
        while (base->producer && base->producer->primitive->view &&
               base->producer->primitive != &ambi_slice_primitive)
            base = base->producer->in[0];
        int overwritten = usages[base->id].overwritten;
        pins[node->out[0]->id] =
            overwritten && usages[node->out[0]->id].last_use + 1 >= overwritten;
    }
    ambi_scope_close(scope);
    return pins;
}
