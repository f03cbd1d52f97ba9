/* Rewriting a program into the few primitives that ONNX has a counterpart for.
 *
 * Every rule keeps a node's meaning, up to rounding and the sign of a zero. An expansion is applied
 * until none applies. A guard is applied once, as it may use the primitive that it guards: it keeps
 * from it the operands on which ONNX's counterpart differs, such as NaN. A node that no rule takes
 * stays, and python/ambi/onnx/_export/rules.py either has its counterpart or reports it. */
#pragma once

#include "dispatch/trace.h"
#include "ir/program.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"
#include "ops/primitives/elementwise.h" /* whose table has an ADD of its own */

/* A node that is being replayed. */
typedef struct {
    const ambi_node *node;
    const void *attributes;
    ambi_tensor *const *in;
    ambi_tensor **out;
    const int *uses; /* by value; an output that has none need not be stored */
} ambi_site;

/* A table of these ends with an empty one. */
typedef struct {
    const char *primitive;
    /* Gives the first output in any dtype, and stores the others; or gives NULL to keep the node.
     * If there are no outputs, any tensor says that the node was replaced. */
    ambi_tensor *(*rewrite)(const ambi_site *site);
} ambi_lowering_rule;

extern const ambi_lowering_rule ambi_array_expansions[], ambi_layer_expansions[], ambi_guards[];

/* The expansion of any elementwise node. */
ambi_tensor *ambi_expand_formula(const ambi_site *site);

/* A simplified program with the same inputs, whose outputs are the results of `program`, and which
 * writes and prints nothing. It is only for reading. It belongs to the scope. */
ambi_program *ambi_lower_for_export(const ambi_program *program);

static inline bool ambi_is_wanted(const ambi_site *site, int output) {
    return site->uses[site->node->out[output]->id] > 0;
}

/* An integer attribute, by its name in the schema. */
ambi_dim ambi_attribute_of(const ambi_site *site, const char *name);

/* The value of a 0-d constant, and otherwise NaN. */
double ambi_constant_value(const ambi_tensor *x);

/* The node itself, on other inputs. */
static inline ambi_tensor *ambi_apply_again(const ambi_site *site, ambi_tensor *const *in,
                                            int count) {
    return ambi_apply(site->node->primitive, site->attributes, in, count);
}

/* `x` with the axes that are set in `axes` merged into one, which comes last. */
ambi_tensor *ambi_merge_axes(ambi_tensor *x, int64_t axes);

/* A value for each row of that, in the shape of a reduction of `x` that keeps its axes. */
ambi_tensor *ambi_as_reduced(ambi_tensor *values, const ambi_tensor *x, int64_t axes);

/* 0, 1, ... along the first of `ndim` axes. */
ambi_tensor *ambi_positions(ambi_dim count, int ndim);

/* The words that formulas are written in. */
#define ADD ambi_add
#define SUB ambi_subtract
#define MUL ambi_multiply
#define DIV ambi_divide
#define IF ambi_where
#define OR ambi_bitwise_or
#define AND ambi_bitwise_and
#define K ambi_scalar
#define N ambi_dim_scalar
