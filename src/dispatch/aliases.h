/* Lazy tensors that are separate values in the program, and might share memory eagerly.
 *
 * The result of a branch, what a loop carries, and an item of a tensor array are copies of tensors
 * that they would eagerly be. Such tensors share a tag. After a write to one, the others could be
 * out of date, so using them is refused. A tag of a tensor from outside is pinned: it could be read
 * after the call, so the write itself is refused. */
#pragma once

#include "base/containers.h"
#include "tensor/tensor.h"

typedef struct {
    ambi_object object;
    int64_t written; /* when a tensor with this tag last was */
    int region;      /* in which the tensor that it was made for was made */
    bool pinned;
    bool keeps_gradient; /* a tensor that it stands for has a gradient, or a request for one */
} ambi_tag;

typedef struct ambi_aliases {
    ambi_object object;
    AMBI_LIST(ambi_tag *) tags; /* owned */
    ambi_map index;
    ambi_tag *own;   /* among them, if another tensor stands for this one */
    int64_t current; /* when the tensor was made or last written */
} ambi_aliases;

/* Notes that `copy`, a new lazy tensor, might eagerly share memory with `source`. */
void ambi_may_alias(ambi_tensor *copy, ambi_tensor *source);

/* The same without the tag of `source` itself: `copy` replaces it, as a longer tensor array does.
 */
void ambi_inherit_aliases(ambi_tensor *copy, ambi_tensor *source);

/* A tag of the current region, which belongs to the scope. */
ambi_tag *ambi_tag_new(void);

/* Returns whether `aliases`, which is made if NULL, lacked the tag. */
bool ambi_aliases_add(ambi_aliases **aliases, ambi_tag *tag);
/* Adds those that a copy of lazy `source` needs. */
void ambi_aliases_take(ambi_aliases **aliases, ambi_tensor *source);
bool ambi_aliases_have(const ambi_aliases *aliases, const ambi_tag *tag);

/* The clock, which each write to a tensor with tags advances. */
int64_t ambi_aliases_time(void);

/* For a tensor that has been given a value that is up to date. */
void ambi_aliases_renew(ambi_tensor *base);

/* Each fails where the program could not do what the eager code does. `base` is no view. */
void ambi_aliases_check_read(const ambi_tensor *base);
void ambi_aliases_note_write(ambi_tensor *base);
void ambi_aliases_check_gradient_access(const ambi_tensor *x);
