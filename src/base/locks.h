/* Two ways for the library's threads to exclude each other, which survive `fork`. Only the
 * transport and the runners of plug-ins have mutexes of their own. */
#pragma once

#include <ambi/base.h>

/* Locks, for short work.
 *
 * `fork` waits for all of them, so a child finds none taken and nothing half changed. A thread that
 * holds one never lets go of an interpreter's lock (blocking.h), so it cannot be waited for by the
 * thread that has that. It must not call into the interpreter either. */

/* What a lock guards, in the only order in which one may be taken while another is held. */
typedef enum {
    AMBI_LOCK_GENERATOR, /* the state of any generator */
    AMBI_LOCK_RECIPE,    /* a tensor's change from undetermined to concrete */
    AMBI_LOCK_DERIVED,   /* what an executable keeps of its weights */
    AMBI_LOCK_SAVED,     /* a storage's list of the values on tapes */
    AMBI_LOCK_INTERNED,  /* tables that only grow */
    AMBI_LOCK_LOADER,    /* the dynamic loader, which does not guard itself against fork */
    AMBI_LOCK_BUFFERS,   /* the allocator's cache */
    AMBI_LOCK_KINDS,
} ambi_lock_kind;

/* `owner` is only an address, or NULL if there is just one. Many owners share each lock, so a
 * thread holds at most one of a kind. */
void ambi_lock(ambi_lock_kind kind, const void *owner);
void ambi_unlock(ambi_lock_kind kind, const void *owner);

/* Turns, for work of any length. Zero is free.
 *
 * Other threads run during the wait and the work. `fork` does not wait, and a child finds every
 * turn free, so the work must leave nothing unusable if it is cut off. */
typedef _Atomic uint32_t ambi_turn;

bool ambi_try_turn(ambi_turn *turn);

/* False if the wait was interrupted or cancelled, which is an error. No lock may be held. */
bool ambi_take_turn(ambi_turn *turn);
void ambi_end_turn(ambi_turn *turn);
