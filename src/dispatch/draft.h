/* Drafts: traces that outlive the code that builds them.
 *
 * A thread switches to a draft and away from it as often as it likes, and declares arguments at any
 * time. A draft never ends. Finishing it gives a program of what has been recorded so far, for some
 * results, and leaves it ready for more. Only one thread at a time may have switched to it.
 *
 * ops/state/variables.h adds the variables that are made in a draft. */
#pragma once

#include "dispatch/trace.h"

/* Pointers to objects are owned. */
typedef struct ambi_draft {
    ambi_object object;
    ambi_trace *trace;
    struct ambi_draft *startup; /* takes the initializers; set only while this draft is current */

    /* If it has a seed, its programs draw from `stream` where the trace reads `replaced`. */
    ambi_tensor *stream, *replaced;
    uint64_t seed, seedings;
    AMBI_LIST(ambi_tensor *) keys; /* of the initializers that follow its seed */

    AMBI_LIST(struct ambi_variable *) variables; /* made while it was current, or the startup */
    AMBI_LIST(struct ambi_variable *) pending;   /* whose initializers it has yet to record */
    ambi_map reset_ports;   /* by position + 1: parameters that each run sets before using them */
    ambi_map private_ports; /* by position + 1: the tensors that only initializers read */
} ambi_draft;

/* An empty draft that belongs to the scope, or NULL after an error. */
ambi_draft *ambi_draft_new(ambi_location (*locate)(void));

/* The draft that this thread's operations go to, or NULL. A trace inside a draft is not one. */
static inline ambi_draft *ambi_current_draft(void) {
    return ambi_context.trace ? ambi_context.trace->draft : NULL;
}

/* Sends this thread's operations to `draft`, or with NULL makes them eager. It fails in any other
 * trace. `startup` may be NULL. */
void ambi_draft_switch(ambi_draft *draft, ambi_draft *startup);

/* A number that changes whenever finishing the draft would give another program. */
uint64_t ambi_draft_revision(const ambi_draft *draft);

/* To be called before lazy `target` of the current draft is given `value`. */
void ambi_draft_note_write(ambi_tensor *target, ambi_tensor *value);

/* The other functions act on the current draft. Each gives a program that belongs to the scope, or
 * NULL after an error. */

/* What the results and the effects need. Each result is a tensor of its own, with no history. The
 * arguments are those set in `fed`, and are never written; it fails if another is needed. */
ambi_program *ambi_draft_finish(ambi_tensor *const *results, int count, const bool *fed);

/* Every node and every argument. Its results are the values that nothing reads. */
ambi_program *ambi_draft_whole(void);

/* What computes lazy `x`, with no effects. Each port is an argument, and has the variable that it
 * stands for. It fails if `x` depends on anything but variables. */
ambi_program *ambi_draft_formula(ambi_tensor *x);
