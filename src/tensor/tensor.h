/* The tensor: a handle whose value and history may change.
 *
 * A tensor has at most one of `storage` (it is concrete), `piece` (it is global), `value` (it is
 * lazy) and `recipe` (it is undetermined). With none it is a ghost: a shape and a dtype that the
 * tape keeps in place of data that no gradient reads. A lazy or a global tensor has the strides
 * that it would have if it were concrete, so that the same calls make views. Pointers to objects
 * are owned unless they say otherwise. */
#pragma once

#include <ambi/autograd.h>

#include "base/error.h"
#include "base/locks.h"
#include "base/object.h"
#include "kernels/array.h"
#include "tensor/sharding.h"
#include "tensor/storage.h"

/* Where a gradient goes: an output of a node on the tape. */
typedef struct {
    struct ambi_tape_node *node;
    int output;
} ambi_edge;

/* Where a tensor's gradient is kept. The tape shares it, and so need not keep the tensor. */
typedef struct {
    ambi_object object;
    ambi_grad_req request;
    ambi_tensor *gradient;
    const ambi_sharding *sharding; /* the tensor's, and so the gradient's */
    _Atomic bool orphaned;         /* the tensor is gone, so deliveries are dropped */
    ambi_turn delivery;            /* as passes on several threads may reach one leaf */

    /* In a trace: */
    ambi_tensor *present;    /* a lazy bool, if only a run can tell whether there is a gradient */
    int port;                /* whose tensor's slot this stands for, or -1 */
    bool unread;             /* the gradient is still the one that the call begins with */
    bool used, changed_late; /* it was recorded as an operand; then its request was changed */
    bool assigned, cut;      /* the trace has replaced the gradient, or cut the history */
    int region;              /* that of its tensor */
} ambi_grad_slot;

struct ambi_tensor {
    ambi_object object;
    ambi_array array; /* its shape and strides point into `dims` */

    ambi_storage *storage;
    struct ambi_value *value; /* belongs to `program` */
    struct ambi_program *program;
    struct ambi_recipe *_Atomic recipe; /* see dispatch/determine.h */
    ambi_tensor *piece;                 /* a handle of its own; lazy while a program is lowered */
    const ambi_sharding *sharding; /* NULL if it is local. A lazy tensor's is with its value. */

    ambi_edge history;           /* its node is NULL unless the tensor requires gradients */
    struct ambi_tape_node *leaf; /* its node whenever it is a leaf, so that freezing loses no use */
    ambi_grad_slot *slot;        /* holds its gradient */

    ambi_tensor *only_if; /* a lazy bool, for a view of a gradient that may turn out to be none */

    struct ambi_view *view; /* how it was taken from another tensor */
    int64_t generation;     /* of a base, counts changes of value or history; of a view, the
                               base's count when the view last caught up */

    struct ambi_aliases *aliases; /* of a lazy base that may share memory with others eagerly */
    int region;                   /* the block of a trace that it was made in (dispatch/region.h) */

    bool weak;    /* a scalar that takes the dtype of the operands beside it */
    bool literal; /* never changes, so a program takes it as a constant */
    bool read_only;
    bool per_rank;          /* it may differ from rank to rank, so it cannot meet a global tensor */
    bool zeros;             /* it is read-only, and known to be zeros, which are so in any layout */
    bool is_stream;         /* it is the state of a generator */
    _Atomic bool has_views; /* or has had; threads that only read the tensor set it */
    bool write_recorded;    /* a write has changed its history */
    void *wrapper;          /* the object that stands for it in a language binding; not owned */
    ambi_dim dims[];
};

/* What a failed function returns: 0-d, float32, with no data. */
ambi_tensor *ambi_poison(void);

/* Records an error and gives poison: `return AMBI_RAISE(AMBI_VALUE_ERROR, "...", ...);` */
#define AMBI_RAISE(...) (ambi_fail(__VA_ARGS__), ambi_poison())

/* Like all functions that return tensors, these give the result to the innermost scope. None of
 * them is recorded or traced. */

/* A ghost with dense strides. */
ambi_tensor *ambi_tensor_ghost(ambi_dtype dtype, const ambi_dim *shape, int ndim);

/* A dense tensor with storage of its own. */
ambi_tensor *ambi_tensor_new(ambi_dtype dtype, const ambi_dim *shape, int ndim, bool zeroed);

/* A new handle on the same data, with no history and no link to a base. */
ambi_tensor *ambi_tensor_alias(const ambi_tensor *x);

/* A dense copy of concrete memory. */
ambi_tensor *ambi_tensor_clone(const ambi_array *array, ambi_dtype dtype);

/* A read-only copy, in which an axis of stride 0 still takes no memory. */
ambi_tensor *ambi_tensor_snapshot(const ambi_array *array);

/* A concrete tensor on the caller's memory. */
ambi_tensor *ambi_tensor_wrap(const ambi_memory *memory);

/* Gives `x` the data, dtype and layout of `source`, which has the same rank. */
void ambi_tensor_take_data(ambi_tensor *x, const ambi_tensor *source);

/* A global tensor of this shape, with a new handle on `piece`. For NULL, a handle on `piece`. */
ambi_tensor *ambi_tensor_of_piece(const ambi_tensor *piece, const ambi_dims *shape,
                                  const ambi_sharding *sharding);

/* What this rank has of `x`. */
static inline ambi_tensor *ambi_own_part(const ambi_tensor *x) {
    return x->piece ? x->piece : (ambi_tensor *)x;
}

static inline ambi_dim *ambi_tensor_strides(ambi_tensor *x) {
    return x->dims + x->array.ndim;
}
