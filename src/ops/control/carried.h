/* What a loop may carry from turn to turn, and what its tries have learnt about that. */
#pragma once

#include "dispatch/aliases.h"
#include "dispatch/region.h"

typedef enum {
    AMBI_CARRIED_NAME,     /* one of the caller's */
    AMBI_CARRIED_WRITTEN,  /* an older tensor that the body writes to */
    AMBI_CARRIED_GRADIENT, /* of an older slot; its presence comes next */
    AMBI_CARRIED_PRESENCE,
} ambi_carried_kind;

/* Pointers to objects are owned. */
typedef struct {
    ambi_carried_kind kind;
    ambi_grad_slot *slot;
    ambi_tensor *given;    /* before the loop; may be NULL */
    ambi_tensor *prepared; /* the same, as ambi_prepare gave it */
    ambi_tensor *start;    /* the node's input */

    bool changes; /* so it is an input and an output of the body */
    bool has_history, recorded, strong;
    uint32_t varying;      /* the axes whose sizes change */
    ambi_tensor *example;  /* what the body gave, if nothing was given before */
    ambi_tag *tag;         /* shared by all that may be this in a later turn */
    ambi_aliases *initial; /* the tags of `given` */
    ambi_aliases *learnt;  /* those of what the body hands on */

    /* Of the current try: */
    ambi_tensor *inner; /* what the turn begins with */
    ambi_edge history;  /* that one's; not owned, and only compared */
    ambi_value *input, *output;
} ambi_carried;

void ambi_carried_release(ambi_carried *carried);

/* Makes `start`, before a try. */
void ambi_carried_prepare(ambi_carried *carried, const ambi_region *region);

/* Makes `inner` and `input`, in the try's region. */
void ambi_carried_begin(ambi_carried *carried);

/* Compares `next` with what was assumed, and returns whether there was something to learn. It only
 * looks at `next`, which may be of a closed region. */
bool ambi_carried_learn(ambi_carried *carried, const ambi_tensor *next, bool has_history);

/* Learns which tensors each name may be in a later turn, given what the body hands on, which is
 * prepared or NULL. Returns whether any may be more than was assumed. */
bool ambi_carried_learn_aliases(ambi_carried *names, ambi_tensor *const *next, int count);

/* Gives `x` the tags that the name has after some turns; with `or_none`, after none too. */
void ambi_carried_tag(const ambi_carried *name, ambi_tensor *x, bool or_none);
