/* Gradient rules that users supply. The rule is a node, so that programs keep it. */
#include "ops/autograd/custom.h"

#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "ops/autograd/backward.h"
#include "ops/control/blocks.h"
#include "ops/global/layouts.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

typedef struct {
    ambi_object object;
    ambi_gradient_rule rule;
} kept_rule;

typedef struct {
    kept_rule *kept;
} custom_attributes;

static void destroy_rule(void *self) {
    const ambi_gradient_rule *rule = &((kept_rule *)self)->rule;
    if (rule->release)
        rule->release(rule->context);
}

/* The node's inputs are the outputs as they were computed, then the user's inputs. */
static void run_rule(const ambi_pullback *back, ambi_tensor **gradients) {
    const kept_rule *kept = ((const custom_attributes *)back->attributes)->kept;
    if (!kept) {
        ambi_fail(AMBI_RUNTIME_ERROR, "backward: the program came from a file, which cannot hold "
                                      "the code of its custom gradient rule");
        return;
    }
    const ambi_gradient_rule *rule = &kept->rule;
    int skipped = back->out_count;
    /* The rule gets copies, which it may keep or overwrite. */
    ambi_tensor **heads = AMBI_TEMPORARY(ambi_tensor *, back->out_count);
    for (int i = 0; heads && i < back->out_count; i++)
        heads[i] = back->heads[i] ? ambi_copy(back->heads[i]) : NULL;
    if (ambi_ok())
        rule->backward(rule->context, back->in + skipped, back->out, heads, back->needed + skipped,
                       gradients + skipped);
    for (int i = skipped; i < back->in_count && ambi_ok(); i++)
        if (gradients[i] && back->needed[i])
            ambi_require_mixable("a custom gradient", gradients[i], back->in[i]);
}

/* Unlike other rules, it must not run without a head: it may print, draw, or check what it gets. */
static void custom_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    if (!back->flow->present) {
        run_rule(back, gradients);
        return;
    }
    ambi_tensor **found = AMBI_TEMPORARY(ambi_tensor *, 2 * back->in_count);
    ambi_branches *branches = ambi_branches_new(back->flow->present);
    if (!found || !branches)
        return;
    ambi_branches_enter(branches, true);
    run_rule(back, found);
    for (int i = 0; i < back->in_count; i++)
        found[i] = found[i] && back->needed[i]
                       ? ambi_fit_gradient(back->primitive->name, found[i], back->in[i])
                       : NULL;
    ambi_branches_leave(branches);
    ambi_branches_enter(branches, false);
    for (int i = 0; i < back->in_count; i++)
        if (found[i])
            found[back->in_count + i] =
                ambi_zeros_view(ambi_shape(back->in[i]), ambi_dtype_of(back->in[i]));
    ambi_branches_leave(branches);
    ambi_branches_merge(branches, found, found + back->in_count, back->in_count, gradients);
}

const ambi_primitive ambi_custom_primitive = {
    .name = "custom_gradient",
    .fields = (const ambi_field[]){{"rule", AMBI_FIELD_OBJECT}, {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = AMBI_ANY_COUNT,
    .flags = AMBI_PASSES_THROUGH | AMBI_OPAQUE_GRADIENT,
    .infer = ambi_infer_like_inputs,
    .gradient = custom_gradient,
    .reads = {AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL, AMBI_READS_ALL},
};

void ambi_custom_gradient(const ambi_gradient_rule *rule, ambi_tensor *const *inputs,
                          int input_count, ambi_tensor **outputs, int output_count) {
    AMBI_REQUIRE_UNSET("custom_gradient", rule->reserved);
    ambi_scope scope = ambi_scope_open();
    kept_rule *kept = ambi_scope_adopt(ambi_object_new(sizeof *kept, destroy_rule));
    if (kept)
        kept->rule = *rule;
    else if (rule->release)
        rule->release(rule->context);
    ambi_tensor **operands = AMBI_TEMPORARY(ambi_tensor *, output_count + input_count);
    /* The results are copies, as a write to one must not reach an input that it was a view of. */
    for (int i = 0; operands && i < output_count + input_count; i++)
        operands[i] =
            i < output_count ? ambi_copy(ambi_detach(outputs[i])) : inputs[i - output_count];
    ambi_apply_many(&ambi_custom_primitive, &(custom_attributes){kept}, operands,
                    output_count + input_count, outputs, output_count);
    ambi_scope_return_many(scope, outputs, output_count);
}

bool ambi_is_opaque(const ambi_primitive *primitive, const void *attributes) {
    const ambi_program *nested;
    for (int i = 0; (nested = ambi_attributes_program(primitive, attributes, i)); i++)
        if (ambi_has_opaque_gradient(nested))
            return true;
    return primitive->flags & AMBI_OPAQUE_GRADIENT;
}

bool ambi_has_opaque_gradient(const ambi_program *program) {
    const ambi_node_list *nodes = &program->block.nodes;
    for (int n = 0; n < nodes->count; n++)
        if (ambi_is_opaque(nodes->at[n]->primitive, nodes->at[n]->attributes))
            return true;
    return false;
}
