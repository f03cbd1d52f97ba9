/* The built-in backend. Its subgraphs have no runner: they are left to the rest of the compiler.
 *
 *     native.c    the target, and the passes that every compiled program goes through
 *     idioms.c    attention, softmax and normalisation that were written out by hand
 *     folding.c   batch norm, folded into the convolution before it
 *     narrowing.c products of which only some rows are read
 *     packing.c   products and convolutions on weights that were packed beforehand */
#pragma once

#include "compiler/backends/target.h"

typedef struct {
    ambi_target target;
    bool folds;
} ambi_native;

ambi_native ambi_native_target(bool folds);

/* The same from names and values in turn, of which it reads those in `ambi_native_options`. It
 * belongs to the scope; it is NULL after an error. */
ambi_target *ambi_native_new(const char *const *options);
extern const char *const ambi_native_options[];

/* For a simplified program that is about to be fused: narrows products, recognises idioms, packs
 * weights, and sets apart what is computed from weights alone. It may return the program itself. */
ambi_program *ambi_prepare_for_native(ambi_program *program);

/* The rewrites. Each is given a node with one output, and `tensors` as a target's `rewrite` is. It
 * gives a replacement, or NULL. */
typedef ambi_tensor *ambi_native_rule(const ambi_survey *block, const ambi_node *node,
                                      ambi_tensor *const *tensors);
ambi_native_rule ambi_recognize_idiom, ambi_fold_scaling, ambi_pack_weights;

/* A block pass that leaves the nodes that it has made needless, and sets the bool `changed` if it
 * did. It has work only where there is a node that may narrow. */
ambi_program *ambi_narrow_products(void *changed, ambi_survey *block);
bool ambi_may_narrow(const ambi_node *node);

/* The node that makes `value`, if it is one of `primitive` and a rewrite may go around it. An
 * output is spared, as users can ask for the gradient of one result by another. */
static inline const ambi_node *ambi_inner_node(const ambi_survey *block, const ambi_value *value,
                                               const ambi_primitive *primitive) {
    const ambi_node *node = value ? value->producer : NULL;
    return node && node->primitive == primitive && !ambi_facts_of(block, value)->is_output ? node
                                                                                           : NULL;
}
