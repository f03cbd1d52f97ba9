/* A block traced together with its backward pass, and cut in two.
 *
 * The forward part gives the block's outputs, and the *residuals*: what the backward part reads and
 * cannot have for nothing. A gradient rule replays each part in a block of its own, and brings the
 * residuals from one to the other. Neither part has effects.
 *
 * Arrays are indexed as the block's inputs, or as its outputs. Gradients that go in are masked, as
 * are those that come out. A joint belongs to the scope, and is NULL after an error. */
#pragma once

#include "ops/autograd/presence.h"
#include "ops/primitives/control.h"

typedef struct {
    ambi_program *block;
    const ambi_while_attributes *loop; /* whose body it is, or NULL */
    bool repeated;                     /* the node is in a loop that is being differentiated */
    const bool *needed;                /* by input */
    const ambi_presence_kind *heads;   /* by output */
    const ambi_presence_kind *totals;  /* by input: of the sums that its gradients are added to */
} ambi_joint_request;

/* Where a gradient is in the joint program. Either may be NULL, as in ambi_gradient. */
typedef struct {
    ambi_value *value, *present;
} ambi_joint_gradient;

/* A term that an input's sum still lacks: left.T @ right, of the rows that all turns gave for two
 * of the factors. */
typedef struct {
    int input, left, right;
} ambi_deferred_product;

typedef struct {
    ambi_joint_request request;
    ambi_program *program;
    int input_count, output_count;
    int forward_nodes; /* how many of the first nodes are the block's own, or their twins */
    ambi_value **in, **out;
    ambi_joint_gradient *heads, *totals, *results;
    bool *reaches; /* by input: the backward part adds something to its sum */

    ambi_deferred_product *products;
    ambi_value **factors; /* matrices, whose shapes do not vary */
    int product_count, factor_count;

    /* The first residuals are sizes, as 0-d integers: the values of `saved_sizes`. */
    ambi_value **residuals;
    ambi_dim *saved_sizes;
    int residual_count, size_count;
    bool *varies; /* by symbol: it may differ from turn to turn, or depends on data */
} ambi_joint;

ambi_joint *ambi_joint_new(const ambi_joint_request *request);

/* Of an input's sum, after the backward part. */
ambi_presence_kind ambi_joint_presence(const ambi_joint *joint, int input);

/* Whether this size of an input may differ from turn to turn. */
static inline bool ambi_joint_input_varies(const ambi_joint *joint, int input, int axis) {
    const ambi_while_attributes *loop = joint->request.loop;
    return loop && input <= loop->carried &&
           (input == 0 || ambi_size_varies(loop->body, input - 1, axis));
}

/* `out` may be NULL, if only the residuals are wanted. */
void ambi_joint_forward(const ambi_joint *joint, ambi_tensor *const *in, ambi_tensor **out,
                        ambi_tensor **residuals);

/* The values of those of the joint's symbols that do not vary. They belong to the scope. */
ambi_dim *ambi_joint_sizes(const ambi_joint *joint, ambi_tensor *const *in);

/* ambi_to_dim for a size that is not negative. */
ambi_dim ambi_saved_size(ambi_tensor *size);

/* Adds the sizes that are among the residuals. */
void ambi_joint_recall_sizes(const ambi_joint *joint, ambi_dim *sizes,
                             ambi_tensor *const *residuals);

/* Stores the shape of one of the joint's values. False if `sizes` do not tell it. */
bool ambi_joint_shape(const ambi_joint *joint, const ambi_value *value, ambi_dim *sizes,
                      ambi_dims *shape);

/* Adds to `totals`, and stores the factors. `in` has NULL for what a loop carries. Residuals and
 * gradients may come in any shape with the right number of elements. */
void ambi_joint_backward(const ambi_joint *joint, ambi_tensor *const *in, ambi_dim *sizes,
                         ambi_tensor *const *residuals, const ambi_gradient *heads,
                         ambi_gradient *totals, ambi_tensor **factors);

/* `x`, reshaped unless its shape is known to be this one. */
ambi_tensor *ambi_in_shape(ambi_tensor *x, ambi_dims shape);

/* The last steps in the joint's trace: products.c, for a loop, and residuals.c. */
void ambi_joint_defer_products(ambi_joint *joint);
void ambi_joint_cut(ambi_joint *joint);
