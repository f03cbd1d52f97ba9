/* Gradients that may turn out not to be there.
 *
 * Eagerly, a value that no result depends on gets no gradient, and no rule runs for it. In a
 * program that can hang on a branch or on a number of turns, so a gradient has a flag. Zeros would
 * not do: a rule turns them into NaN where it meets an infinity, and an optimizer acts on them.
 * Rules run whatever the flag says. Their results are masked only where they meet others. */
#pragma once

#include "ir/primitive.h"

typedef struct {
    ambi_tensor *value;   /* NULL if there surely is none */
    ambi_tensor *present; /* NULL if there surely is one; else a lazy 0-d bool */
    bool unmasked;        /* if it is not there, `value` may be anything; otherwise it is zeros */
} ambi_gradient;

typedef enum { AMBI_ABSENT, AMBI_PRESENT, AMBI_UNDECIDED } ambi_presence_kind;

static inline ambi_presence_kind ambi_presence_of(ambi_gradient gradient) {
    return !gradient.value ? AMBI_ABSENT : gradient.present ? AMBI_UNDECIDED : AMBI_PRESENT;
}

/* Whether it is there, as a 0-d bool. */
ambi_tensor *ambi_presence_flag(ambi_gradient gradient);

/* Whether two values of `present` are known to agree. */
bool ambi_same_presence(const ambi_tensor *a, const ambi_tensor *b);

/* The `present` of the sum of two gradients. */
ambi_tensor *ambi_either_present(ambi_tensor *a, ambi_tensor *b);

/* The same gradient, with zeros if it is not there. Then no higher derivative gets through. */
ambi_gradient ambi_masked(ambi_gradient gradient);

/* Where the gradient for one of a rule's inputs goes. */
typedef struct {
    ambi_gradient gradient; /* a rule may store it here, in place of a tensor */
    ambi_gradient *total;   /* the sum so far, which is owned; NULL if none is needed */
} ambi_outlet;

/* What the engine shows of itself to a rule that knows about presence. */
typedef struct ambi_flow {
    const struct ambi_tape_node *node;
    const ambi_gradient *heads; /* masked, if there are several */
    ambi_tensor *present;       /* whether any of them is; NULL if one surely is */
    const bool *asked;          /* by output: its own gradient is a result of the pass */
    ambi_outlet *inputs;
    struct ambi_nesting *nesting; /* if the pass is that of a block (ops/control/twins.h) */
    bool dead_end; /* a rule sets it if, on the path that was taken, its outputs had no history */
} ambi_flow;

/* Moves an input's sum so far to the scope, masked. The rule must include it in its result. That
 * lets a block add to a few rows of it, where a result of its own would be a whole tensor. */
ambi_gradient ambi_take_total(const ambi_pullback *back, int input);

/* Items that are stored in one tensor would share one flag. So each is stored with a token, and
 * read with it: the gradient of the token then tells whether the item has one. Both functions give
 * the value of `x`, and cost nothing unless it is differentiated. Each is the other's gradient. */

/* For an item on its way in. The token is a 0-d float32. */
ambi_tensor *ambi_witness(ambi_tensor *x, ambi_tensor **token);

/* For what was read, with the tokens of its items in any shape. */
ambi_tensor *ambi_witnessed(ambi_tensor *x, ambi_tensor *tokens);

/* Whether it is that of ambi_witnessed. */
bool ambi_reads_items(const ambi_primitive *primitive);

/* Whether a node on the tape is the copy that a read of one item ends with. */
bool ambi_reads_item(const struct ambi_tape_node *node);
