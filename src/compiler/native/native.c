#include "compiler/native/native.h"

#include <string.h>
#include <strings.h>

#include "compiler/simplify/simplify.h"
#include "dispatch/extract.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/pool.h"
#include "ops/primitives/reduce.h"

static const ambi_node *node_at(const ambi_survey *block, int position) {
    return block->program->block.nodes.at[position];
}

/* The target */

static bool rewrite(ambi_target *self, ambi_survey *block, int position,
                    ambi_tensor *const *tensors, ambi_tensor **out) {
    const ambi_node *node = node_at(block, position);
    if (node->out_count == 1 && !(*out = ambi_recognize_idiom(block, node, tensors)) &&
        ((const ambi_native *)self)->folds)
        *out = ambi_fold_scaling(block, node, tensors);
    return *out != NULL;
}

/* What is fused or tuned. The rest would run on the same kernels, and is left to later backends. */
static bool is_taken(const ambi_primitive *primitive) {
    static const ambi_primitive *const others[] = {
        &ambi_sum_primitive,       &ambi_max_primitive,      &ambi_min_primitive,
        &ambi_attention_primitive, &ambi_max_pool_primitive, &ambi_avg_pool_primitive};
    for (int i = 0; i < AMBI_COUNT(others); i++)
        if (primitive == others[i])
            return true;
    return primitive->view ||
           primitive->flags & (AMBI_ELEMENTWISE | AMBI_TAKES_EPILOGUE | AMBI_ROW_COMPOSITE);
}

static void select_nodes(ambi_target *self, ambi_survey *block, ambi_selection *selection) {
    (void)self;
    for (int n = 0; n < block->program->block.nodes.count; n++)
        if (is_taken(node_at(block, n)->primitive))
            ambi_take_nodes(selection, &n, 1);
}

ambi_native ambi_native_target(bool folds) {
    return (ambi_native){{"native", .rewrite = rewrite, .select = select_nodes}, folds};
}

const char *const ambi_native_options[] = {"fold_batch_norm", NULL};

ambi_target *ambi_native_new(const char *const *options) {
    ambi_native *native = AMBI_TEMPORARY(ambi_native, 1);
    if (native)
        *native = ambi_native_target(true);
    for (; native && *options; options += 2) {
        if (strcmp(*options, *ambi_native_options) != 0)
            continue;
        native->folds = strcasecmp(options[1], "true") == 0;
        if (!native->folds && strcasecmp(options[1], "false") != 0)
            ambi_fail(AMBI_VALUE_ERROR, "the option '%s' is true or false, not '%s'", options[0],
                      AMBI_NAME_TEXT(options[1]));
    }
    return ambi_ok() ? &native->target : NULL;
}

/* Every compiled program. Folding is left out, as it can turn an infinity into NaN. */

static bool rewrite_for_running(ambi_target *self, ambi_survey *block, int position,
                                ambi_tensor *const *tensors, ambi_tensor **out) {
    const ambi_node *node = node_at(block, position);
    return rewrite(self, block, position, tensors, out) ||
           (node->out_count == 1 && (*out = ambi_pack_weights(block, node, tensors)));
}

/* A view costs nothing, and is set apart only for a node that is, or to be dense for a backend. */
static void select_weights(ambi_target *self, ambi_survey *block, ambi_selection *selection) {
    (void)self;
    bool *wanted = AMBI_TEMPORARY(bool, block->program->value_count);
    for (int n = block->program->block.nodes.count - 1; wanted && n >= 0; n--) {
        const ambi_node *node = node_at(block, n);
        bool taken = node->out_count && ambi_facts_of(block, node->out[0])->is_weight &&
                     (!node->primitive->view || wanted[node->out[0]->id]);
        if (taken)
            ambi_take_nodes(selection, &n, 1);
        for (int i = 0; i < node->in_count; i++)
            wanted[node->in[i]->id] |= taken || node->primitive == &ambi_partition_primitive;
    }
}

static bool has_node(const ambi_program *program, bool (*test)(const ambi_node *node)) {
    for (int n = 0; n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        const ambi_program *block;
        if (test(node))
            return true;
        for (int i = 0; (block = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            if (has_node(block, test))
                return true;
    }
    return false;
}

static bool is_partition(const ambi_node *node) {
    return node->primitive == &ambi_partition_primitive;
}

/* Every rule needs one of these, and small programs are common. */
static bool may_be_rewritten(const ambi_node *node) {
    return node->primitive->flags & AMBI_TAKES_EPILOGUE || node->primitive == &ambi_sum_primitive;
}

static ambi_program *with_narrow_products(ambi_program *program) {
    if (!program || !has_node(program, ambi_may_narrow) || !has_node(program, may_be_rewritten))
        return program;
    bool changed = false;
    ambi_program *narrowed = ambi_run_pass(program, ambi_narrow_products, &changed);
    return changed || !narrowed ? ambi_simplify(narrowed) : program;
}

ambi_program *ambi_prepare_for_native(ambi_program *program) {
    program = with_narrow_products(program);
    ambi_native native = ambi_native_target(false);
    native.target.rewrite = rewrite_for_running;
    bool changed = false;
    ambi_program *rewritten = program && has_node(program, may_be_rewritten)
                                  ? ambi_rewrite_for(program, &native.target, &changed)
                                  : NULL;
    program = changed ? ambi_simplify(rewritten) : program;
    if (!program || !ambi_ok())
        return NULL;
    if (!changed && !has_node(program, is_partition))
        return program;
    return ambi_partition_for(program, &(ambi_target){"native", .select = select_weights},
                              &ambi_derive_primitive);
}
