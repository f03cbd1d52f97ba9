/* Reference-counted objects and the scopes that own them.
 *
 * An object starts with an ambi_object. Its `destroy` releases what it holds; the memory is then
 * freed. Releases made by a destructor are queued, so a chain of any length needs no stack. */
#pragma once

#include <stdatomic.h>

#include "base/context.h"

struct ambi_object {
    union {
        _Atomic int64_t references;
        ambi_object *next_dying;
    };
    void (*destroy)(void *self); /* NULL for a static object, which is never counted */
};

/* Zeroed memory with one reference, which the caller owns. NULL after an error. */
void *ambi_object_new(size_t size, void (*destroy)(void *self));

/* Gives the caller's reference to the innermost scope. Returns `object`, or NULL if that failed. */
void *ambi_scope_adopt(void *object);

/* Adds a reference that belongs to the innermost scope. */
static inline void *ambi_scope_hold(void *object) {
    return ambi_scope_adopt(ambi_retain(object));
}

/* Closes `scope` and hands `count` tensors, any of them NULL, to the scope around it. */
void ambi_scope_return_many(ambi_scope scope, ambi_tensor *const *results, int count);

/* The same for one object of any kind, or NULL, which it returns. */
void *ambi_scope_keep(ambi_scope scope, void *object);

/* A zeroed array that belongs to the innermost scope. NULL if memory ran out. */
void *ambi_temporary(int64_t count, size_t size);
#define AMBI_TEMPORARY(type, count) ((type *)ambi_temporary(count, sizeof(type)))

/* Makes the owning pointer `field` hold `object`, releasing what it held. */
#define AMBI_REPLACE(field, object)                                                                \
    do {                                                                                           \
        void *replaced_ = (field);                                                                 \
        (field) = ambi_retain(object);                                                             \
        ambi_release(replaced_);                                                                   \
    } while (0)

static inline bool ambi_is_unshared(const void *object) {
    return atomic_load_explicit(&((ambi_object *)object)->references, memory_order_acquire) == 1;
}
