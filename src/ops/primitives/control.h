/* The primitives of control flow.
 *
 * Their blocks are closed programs (dispatch/extract.h): they have symbols of their own, all bound
 * from their inputs' shapes, and their ports are plain arguments. A size that no other input has
 * comes in on a carrier (dispatch/markers.h).
 *
 * These three define sizes: where the shape rule cannot tell a size of an output, it is a new free
 * symbol, which has its value once the node has run. */
#pragma once

#include "ir/program.h"

/* For a shape rule: the block's sizes in terms of the node's, or NULL after an error. An unset size
 * of `in` stands for any. What the block requires of its sizes is not required here, as it may
 * never run. */
ambi_dim *ambi_bind_block(const char *name, const ambi_program *program, const ambi_array *in,
                          int count);

/* cond(predicate, inputs...) gives the outputs of one block. Both take all the inputs. */
typedef struct {
    ambi_program *on_true, *on_false;
} ambi_cond_attributes;

extern const ambi_primitive ambi_cond_primitive;

/* while(go, carried..., captured...) gives (a carrier of the number of turns, carried...).
 * body(a carrier of the turn's number, carried..., captured...) gives (go, carried...).
 *
 * A turn is made while `go` is true and fewer than `limit` have been. A carried size that the body
 * changes is, in the body's input, a free symbol that no other input has. */
typedef struct {
    ambi_program *body;
    int64_t carried;
    ambi_dim limit; /* AMBI_DIM_LIMIT for none */
} ambi_while_attributes;

extern const ambi_primitive ambi_while_primitive;

static inline bool ambi_is_loop(const ambi_node *node) {
    return node->primitive == &ambi_while_primitive;
}

static inline bool ambi_is_branch(const ambi_node *node) {
    return node->primitive == &ambi_cond_primitive;
}

static inline bool ambi_has_blocks(const ambi_node *node) {
    return ambi_is_loop(node) || ambi_is_branch(node);
}

/* Whether the body changes this size of carried value `index`. */
static inline bool ambi_size_varies(const ambi_program *body, int index, int axis) {
    return body->block.inputs.at[1 + index]->type.shape[axis] !=
           body->block.outputs.at[1 + index]->type.shape[axis];
}

/* Whether the body always asks for another turn, so that only the limit ends the loop. */
bool ambi_body_always_goes(const ambi_program *body);

/* extent(v), of a 0-d int64, gives a bool tensor of shape (max(v, 0), max(-v, 0), 0). */
extern const ambi_primitive ambi_extent_primitive;

/* Stores those three sizes, or fails if the value is too large for a size. */
bool ambi_extent_shape(int64_t value, int64_t *shape);
