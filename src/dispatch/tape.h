/* The autograd stage: the tape, which is a graph of nodes owned by the tensors that lead to it.
 *
 * A node keeps handles of its own on the values that its gradient rule reads. They are listed with
 * their storage, so that a write can move them to a copy first. */
#pragma once

#include <ambi/autograd.h>

#include "base/containers.h"
#include "ir/primitive.h"
#include "tensor/tensor.h"

typedef struct ambi_saved {
    ambi_tensor *tensor;             /* a ghost if no rule reads it */
    struct ambi_saved *next, **link; /* in the storage's list, if `link` is set */
    const void *listed_with; /* that storage's address, which stays if a write moves the value */
} ambi_saved;

typedef struct ambi_tape_node {
    ambi_object object;
    const ambi_primitive *primitive; /* NULL for a leaf */
    void *attributes;
    int64_t sequence; /* greater than that of every node before it */
    int in_count, out_count;
    int region;             /* the block of a trace that it was made in */
    bool boundary;          /* has no primitive, but stands for history from outside the trace, or
                               from the turns before in a loop */
    bool has_data;          /* some saved value is more than a ghost */
    bool freed;             /* that data is gone */
    bool kept;              /* no pass frees it, as it stands for graphs that may be separate */
    bool promised;          /* a user was told that an output requires gradients */
    bool named;             /* the start of a turn, for a tensor that a variable carries; then: */
    bool crossed, sought;   /* a pass took it to be independent of another; or another of it */
    bool trusted, lasts;    /* an answer took each turn to have a history here; that is checked */
    ambi_edge first;        /* the history that it has in the first turn */
    ambi_edge *edges;       /* for each input; its node is NULL where no gradient is needed */
    ambi_saved *saved;      /* the inputs, then the outputs */
    ambi_grad_slot **slots; /* for each output, or NULL */
} ambi_tape_node;

/* Makes a new node the history of the floating outputs, if recording is on and an input has one. */
void ambi_tape_record(const ambi_primitive *primitive, const void *attributes,
                      ambi_tensor *const *inputs, int input_count, ambi_tensor *const *outputs,
                      int output_count);

/* Lets go of the node's saved data, unless the node is older than the open block of a trace: that
 * block may not run, or may run again. */
void ambi_tape_free(ambi_tape_node *node);

/* Whether a backward pass from `edge` would meet `sought`, or if that is NULL, a node whose data is
 * gone. `verdicts` remembers nodes from call to call. */
bool ambi_tape_meets(ambi_edge edge, const ambi_tape_node *sought, ambi_map *verdicts);

/* The slot of `x`, made if need be. NULL after an error. */
ambi_grad_slot *ambi_slot_of(ambi_tensor *x);

/* Makes the history of `x` its leaf node, which delivers to its slot. */
void ambi_start_history(ambi_tensor *x);

/* Makes a new boundary node the history of `x`. */
void ambi_set_boundary(ambi_tensor *x);

/* Notes that `x` may eagerly be `first` itself. If it has such a history, that becomes its `leaf`.
 */
void ambi_note_first_turn(ambi_tensor *x, const ambi_tensor *first);

/* Replaces the history of `x`. A retained gradient follows. */
void ambi_set_history(ambi_tensor *x, ambi_edge history);

static inline bool ambi_is_leaf_node(const ambi_tape_node *node) {
    return !node->primitive && !node->boundary;
}

/* To be called before lazy `x` is used, if it has `only_if`: the program fails unless that holds.
 */
extern const ambi_primitive ambi_presence_check_primitive;
void ambi_require_presence(ambi_tensor *x);

/* To be called before the memory of concrete `x` is written. */
void ambi_before_write(const ambi_tensor *x);
