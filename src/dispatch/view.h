/* How writes become values.
 *
 * A view remembers its parent and how it was taken. A write through it gives each tensor up to the
 * base a new history and, in a trace, a new value. Other views of that base catch up when they are
 * next used, by being taken again. Eager and traced writes share all of this.
 *
 * A view of a global tensor is *remote* if its pieces are not views of the base's, as when a slice
 * of a split axis has been spread over the ranks again. Its data then takes the same two ways. */
#pragma once

#include "ir/primitive.h"
#include "tensor/tensor.h"

typedef struct ambi_view {
    ambi_object object;
    ambi_tensor *parent;
    ambi_tensor *base; /* at the end of the chain of parents, which keeps it alive */
    const ambi_primitive *primitive;
    bool detached; /* gradients do not flow to the parent; the view has a history of its own */
    ambi_tensor *source; /* if it is remote, the nearest parent that is not */
    int64_t seen;        /* the shared writes of that one's memory, when the view last caught up */
    int64_t attributes[];
} ambi_view;

static inline ambi_tensor *ambi_base_of(ambi_tensor *x) {
    return x->view ? x->view->base : x;
}

/* The tensor whose history a write through `x` changes: the base, or the nearest detached view. */
ambi_tensor *ambi_history_owner(ambi_tensor *x);

void ambi_view_link(ambi_tensor *view, ambi_tensor *parent, const ambi_primitive *primitive,
                    const void *attributes, bool moved);

static inline bool ambi_is_remote(const ambi_tensor *x) {
    return x->view && x->view->source;
}

/* The views from just below `ancestor` down to `x`, in an array that belongs to the scope. */
ambi_tensor **ambi_view_chain(ambi_tensor *x, const ambi_tensor *ancestor, int *count);

/* With ambi_context.shapes_only set, a remote view's data waits, and no other rank is needed. */
void ambi_view_catch_up(ambi_tensor *x);

/* Records that `target` now has the value of `written`, a new tensor of the same type. Eagerly this
 * changes only histories, and is called with ambi_context.shapes_only set. */
void ambi_view_write(ambi_tensor *target, ambi_tensor *written);
