#include "base/object.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

void *ambi_object_new(size_t size, void (*destroy)(void *self)) {
    ambi_object *object = ambi_allocate(size);
    if (!object)
        return NULL;
    memset(object, 0, size);
    atomic_init(&object->references, 1);
    object->destroy = destroy;
    return object;
}

void *ambi_retain(void *object) {
    ambi_object *self = object;
    if (self && self->destroy)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return object;
}

void ambi_release(void *object) {
    ambi_object *self = object;
    if (!self || !self->destroy)
        return;
    /* The only holder races with nobody, and can skip the atomic write. */
    if (!ambi_is_unshared(self) &&
        atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    self->next_dying = ambi_context.dying;
    ambi_context.dying = self;
    if (ambi_context.destroying)
        return;
    ambi_context.destroying = true;
    while ((self = ambi_context.dying)) {
        ambi_context.dying = self->next_dying;
        self->destroy(self);
        free(self);
    }
    ambi_context.destroying = false;
}

static pthread_key_t thread_exit_key;

static void close_thread(void *unused) {
    (void)unused;
    ambi_scope_close(0);
    free(ambi_context.owned);
    ambi_context.owned = NULL;
    ambi_context.owned_capacity = 0;
}

static void make_thread_exit_key(void) {
    pthread_key_create(&thread_exit_key, close_thread);
}

static bool grow_scope_stack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_thread_exit_key);
    if (!ambi_context.owned && pthread_setspecific(thread_exit_key, &ambi_context) == ENOMEM) {
        ambi_fail(AMBI_MEMORY_ERROR, "cannot allocate a thread's state");
        return false;
    }
    size_t capacity = ambi_context.owned_capacity ? 2 * ambi_context.owned_capacity : 256;
    ambi_object **owned = ambi_reallocate(ambi_context.owned, capacity * sizeof(ambi_object *));
    if (!owned)
        return false;
    ambi_context.owned = owned;
    ambi_context.owned_capacity = capacity;
    return true;
}

void *ambi_scope_adopt(void *object) {
    if (!object)
        return NULL;
    if (ambi_context.owned_count == ambi_context.owned_capacity && !grow_scope_stack()) {
        ambi_release(object);
        return NULL;
    }
    ambi_context.owned[ambi_context.owned_count++] = object;
    return object;
}

ambi_scope ambi_scope_open(void) {
    return ambi_context.owned_count;
}

void ambi_scope_close(ambi_scope scope) {
    while (ambi_context.owned_count > scope)
        ambi_release(ambi_context.owned[--ambi_context.owned_count]);
}

/* Moves the scope's own reference to `object` to the scope's bottom, and shrinks the scope past it.
 * This allocates nothing, so a result cannot be lost on its way out. */
static bool move_outward(ambi_scope *scope, void *object) {
    for (size_t i = ambi_context.owned_count; i > *scope; i--) {
        if (ambi_context.owned[i - 1] == object) {
            ambi_context.owned[i - 1] = ambi_context.owned[*scope];
            ambi_context.owned[(*scope)++] = object;
            return true;
        }
    }
    return false;
}

void ambi_scope_return_many(ambi_scope scope, ambi_tensor *const *results, int count) {
    for (int i = 0; i < count; i++) {
        void *result = results[i];
        if (!result || move_outward(&scope, result))
            continue;
        /* It is not this scope's, but what keeps it alive may be. Without room to hold it, leave
         * the scope for the one around it to close. */
        if (!ambi_scope_hold(result))
            return;
        move_outward(&scope, result);
    }
    ambi_scope_close(scope);
}

ambi_tensor *ambi_scope_return(ambi_scope scope, ambi_tensor *result) {
    ambi_scope_return_many(scope, &result, 1);
    return result;
}

void *ambi_scope_keep(ambi_scope scope, void *object) {
    ambi_scope_return_many(scope, (ambi_tensor *[]){object}, 1);
    return object;
}

void ambi_drop(void *object) {
    for (size_t i = ambi_context.owned_count; object && i > 0; i--) {
        if (ambi_context.owned[i - 1] == object) {
            ambi_context.owned[i - 1] = NULL;
            ambi_release(object);
            return;
        }
    }
}

static void holds_nothing(void *self) {
    (void)self;
}

void *ambi_temporary(int64_t count, size_t size) {
    size_t bytes;
    if (count < 0 || __builtin_mul_overflow((size_t)count, size, &bytes) || bytes > SIZE_MAX / 2) {
        ambi_fail(AMBI_MEMORY_ERROR, "cannot allocate %lld items", (long long)count);
        return NULL;
    }
    ambi_object *block = ambi_scope_adopt(ambi_object_new(sizeof *block + bytes, holds_nothing));
    return block ? block + 1 : NULL;
}
