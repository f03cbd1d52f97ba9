/* A backend's pass over a whole program: a replay in which it may replace each node. */
#include "compiler/backends/target.h"
#include "dispatch/apply.h"
#include "dispatch/extract.h"
#include "dispatch/trace.h"

typedef struct {
    ambi_target *target;
    bool changed;
} pass;

typedef struct {
    pass *pass;
    ambi_survey *block;
    ambi_tensor **tensors; /* by value; owned */
} rewriter;

static ambi_program *rewrite_block(void *context, ambi_survey *block);

static void check_replacement(const ambi_target *target, const ambi_node *node, ambi_tensor *old,
                              ambi_tensor *replacement) {
    const ambi_array *wanted = &old->array, *given = &replacement->array;
    if (ambi_ok() && (wanted->dtype != given->dtype || !ambi_same_shape(wanted, given)))
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "the backend '%s' replaced a %s node, which gives %s with shape %s, by %s with "
                  "shape %s",
                  target->name, node->primitive->name, ambi_dtype_name(wanted->dtype),
                  AMBI_SHAPE_TEXT(wanted), ambi_dtype_name(given->dtype), AMBI_SHAPE_TEXT(given));
}

static void rewrite_node(void *context, const ambi_node *node, const void *attributes,
                         ambi_tensor *const *in, ambi_tensor **out) {
    const rewriter *r = context;
    ambi_target *target = r->pass->target;
    ambi_attribute_buffer buffer;
    attributes = ambi_pass_over_blocks(r->block, node, attributes, rewrite_block, r->pass, &buffer);
    ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
    for (int i = 0; i < node->in_count && ambi_ok(); i++)
        if (!r->tensors[node->in[i]->id])
            r->tensors[node->in[i]->id] = ambi_retain(in[i]);
    ambi_tensor **made =
        ambi_ok() && ambi_is_offered(node) ? AMBI_TEMPORARY(ambi_tensor *, node->out_count) : NULL;
    if (!made || !target->rewrite(target, r->block, ambi_facts_of(r->block, node->out[0])->producer,
                                  r->tensors, made))
        return;
    for (int i = 0; i < node->out_count; i++) {
        made[i] = ambi_prepare(made[i]);
        check_replacement(target, node, out[i], made[i]);
        out[i] = ambi_ok() ? ambi_trace_tensor(made[i]->value) : ambi_poison();
    }
    r->pass->changed = true;
}

static ambi_program *rewrite_block(void *context, ambi_survey *block) {
    int count = block->program->value_count;
    rewriter r = {context, block, AMBI_TEMPORARY(ambi_tensor *, count)};
    ambi_program *program = r.tensors ? ambi_rewrite(block->program, rewrite_node, &r) : NULL;
    for (int id = 0; r.tensors && id < count; id++)
        ambi_release(r.tensors[id]);
    ambi_release(block->view);
    return program;
}

ambi_program *ambi_rewrite_for(const ambi_program *program, ambi_target *target, bool *changed) {
    pass whole = {target};
    ambi_program *rewritten = ambi_run_pass(program, rewrite_block, &whole);
    *changed |= whole.changed;
    return rewritten;
}
